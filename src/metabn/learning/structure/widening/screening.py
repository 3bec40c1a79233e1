"""A quick look for the variables that are worth weighing as parents."""

from collections.abc import Mapping, Sequence
from itertools import compress
from math import prod

import numpy as np

from metabn.learning.structure.widening.weighing import MOST_CELLS
from metabn.model import Column, Floats, Variable
from metabn.model.parts.picking import row_of

MOST_WEIGHTS = 1000  # of one family
_USUAL_WEIGHTS = 80  # for each state and one more, unless the variable is the target


class Screen:
    """How much of what the clear parents leave unexplained goes with each other variable."""

    def __init__(
        self, variables: Sequence[Variable], columns: Mapping[str, Column], count: int
    ) -> None:
        self._sizes = [len(each.states) for each in variables]
        self._columns = [columns[each.name][:: 1 + count // 6000] for each in variables]
        self._is_discrete = all(self._sizes)
        parts = [
            column == np.arange(1, size)[:, None]
            if size
            else ((column - column.mean()) / (column.std() or 1))[None]
            for column, size in zip(self._columns, self._sizes, strict=True)
        ]
        self._starts = np.cumsum([0, *map(len, parts)])
        self._design = np.concatenate(parts, dtype=np.float32)
        self._design -= self._design.mean(axis=1, keepdims=True)
        self._squares = np.square(self._design)
        self._variances = self._squares.mean(axis=1)

    def promising(
        self, clear: Sequence[Sequence[int]], others: Mapping[int, list[int]]
    ) -> Mapping[int, list[int]]:
        """For each variable, the `others` that its table may have missed.

        Where most tables missed nothing, as in a true network of tables, that spares much work.
        """
        if not self._is_discrete or not (others := {v: us for v, us in others.items() if us}):
            return others
        together, each = {}, {}  # in standard deviations
        for v, us in others.items():
            excess = self._excess(v, clear[v])[us]
            freedom = (self._sizes[v] - 1) * (np.array(self._sizes)[us] - 1)
            together[v] = excess.sum() / np.sqrt(2 * freedom.sum())
            each[v] = excess / np.sqrt(2 * freedom)
        if np.quantile(list(together.values()), 0.75) < 2:
            return {v: list(compress(us, each[v] > 7)) for v, us in others.items()}
        return {v: us for v, us in others.items() if together[v] > 1 or each[v].max() > 7}

    def best(self, v: int, clear: Sequence[int], others: list[int], is_target: bool) -> list[int]:
        """Those that are most promising, as far as there is room for their weights."""
        lanes, widths = self._sizes[v] if self._sizes[v] > 2 else 1, np.diff(self._starts)
        most = MOST_WEIGHTS if is_target else min(_USUAL_WEIGHTS * (1 + lanes), MOST_WEIGHTS)
        room = most // lanes - widths[list(clear)].sum() - 1
        if widths[others].sum() <= room:
            return others
        excess, kept = self._excess(v, clear), list[int]()
        for u in sorted(others, key=lambda u: -excess[u] / np.sqrt(widths[u])):
            if widths[u] <= room or (not kept and lanes == 1 and widths[u] < MOST_WEIGHTS):
                kept.append(u)
                room -= widths[u]
        return kept

    def _excess(self, v: int, clear: Sequence[int]) -> Floats:
        """For each variable, about the score test's statistic less its freedom."""
        own, shape = (
            self._design[self._starts[v] : self._starts[v + 1]],
            [self._sizes[u] for u in clear],
        )
        if 0 < prod(shape) <= MOST_CELLS:
            cells = np.broadcast_to(row_of([self._columns[u] for u in clear], shape), own.shape[1])
            counts = np.maximum(np.bincount(cells), 1)
            left = own - np.array(
                [(np.bincount(cells, each) / counts)[cells] for each in own], np.float32
            )
        else:
            above = np.concatenate(
                [self._design[self._starts[u] : self._starts[u + 1]] for u in clear]
            )
            left = own - np.linalg.lstsq(above @ above.T, above @ own.T)[0].T @ above
        squares = np.square(left)  # two rare states may never meet, yet they could have
        usual = np.outer(self._variances, squares.sum(axis=1)) + 1e-6
        tests = np.square(self._design @ left.T) / np.maximum(self._squares @ squares.T, usual)
        sums = np.append(0, (tests - 1).sum(axis=1).cumsum())
        return np.asarray(np.diff(sums[self._starts]))
