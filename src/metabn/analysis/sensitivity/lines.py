"""How an answer moves with each chance, from the derivatives by the cells of the tables.

The answer is A / (A + B): for a chance, the probabilities of the evidence with the target's state
and with any other. Both are linear in an entry while the rest of its row changes in proportion, so
their derivatives give the whole curve, not just its slope.
"""

from typing import NamedTuple

import numpy as np

from metabn.analysis.sensitivity.parameters import Chances
from metabn.model import Column, Floats


class Lines(NamedTuple):
    """For each cell of every block, end to end: its value, and (A, B) if it were 0 or 1."""

    values: Floats
    at_zero: Floats
    at_one: Floats
    derivatives: Floats
    errors: Floats  # of those
    answer: float
    unit: float = 1.0  # in which a mean is measured

    def at(self, cells: Column, x: Floats) -> Floats:
        """Where the evidence becomes impossible, the limit is the answer as it stands."""
        a, b = (1 - x) * self.at_zero[:, cells] + x * self.at_one[:, cells]
        shares = np.divide(a, a + b, out=np.full(len(a), self.answer), where=a + b > 0)
        return np.asarray(self.unit * shares)


def lines_from(blocks: list[Chances], shares: Floats, cells: Floats) -> Lines:
    """From (A, B) and their derivatives by every cell."""
    values = np.concatenate([np.empty(0), *[block.rows.ravel() for block in blocks]])
    heights = np.array([block.rows.size // len(block.states) for block in blocks], np.intp)
    block_of_row = np.repeat(np.arange(len(blocks)), heights)
    widths = np.array([len(block.states) for block in blocks], np.intp)[block_of_row]
    row = np.repeat(np.arange(len(widths)), widths)
    # As an entry falls to 0, the others share its mass: in proportion, or equally if all are 0.
    weights = _others(values, row)
    if len(lone := np.flatnonzero(weights == 0)):
        weights[lone] = np.maximum(widths[row[lone]] - 1, 1)
    at_zero, at_one, rises = np.empty((3, *cells.shape))
    for side, slope in enumerate(cells):
        mass = slope * values
        fallen = _others(mass, row)
        fallen[lone] = _others(slope, row)[lone]
        fallen /= weights
        by_row = np.bincount(row, mass)
        elsewhere = _others(by_row, block_of_row)
        unused = np.bincount(block_of_row[row], np.abs(mass)) == 0  # unless by a zero entry
        elsewhere[unused[block_of_row]] = shares[side]
        at_zero[side], at_one[side] = elsewhere[row] + fallen, elsewhere[row] + slope
        rises[side] = slope - fallen
    derivatives = rises[0] * shares[1] - rises[1] * shares[0]
    noise = 1e-14 * (np.abs(cells[0] * shares[1]) + np.abs(cells[1] * shares[0]))
    derivatives[np.abs(derivatives) <= noise] = 0
    return Lines(values, at_zero, at_one, derivatives, np.zeros(len(values)), shares[0])


def _others(values: Column, group: Column) -> Floats:
    """For each value, the sum of the rest of its group. One that dominates is not subtracted."""
    totals = np.bincount(group, values).astype(np.float64, copy=False)[group]
    large = np.abs(values) > 0.75 * np.bincount(group, np.abs(values))[group]
    return np.where(large, np.bincount(group, values * ~large)[group], totals - values)
