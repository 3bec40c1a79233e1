"""Factors for a choice among branches, at about the cost of their sum.

A branch's factors keep their values where it is chosen and are neutral elsewhere, so the product
over all branches is the chosen one's. No factor ever holds the parents of two unlike branches.
"""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from metabn.errors import TooLarge
from metabn.model.columns import Column
from metabn.model.factor import MOST_CELLS, Factor, Scope, log, spread
from metabn.model.views import Lowering

_SMALL = 256  # cells, up to which one table is quicker than several


class Branch(NamedTuple):
    chosen: Column  # a mask over the selectors' states
    factors: list[Factor]
    helpers: range


def gated(selectors: Scope, branches: Sequence[Branch], lowering: Lowering) -> list[Factor]:
    """The factors of whichever branch the selectors choose."""
    sizes = lowering.sizes
    combinations = branches[0].chosen.size
    alike: dict[frozenset[int], list[Branch]] = {}
    alone = []
    for branch in branches:
        if len(branch.factors) == 1 and not branch.helpers:
            alike.setdefault(frozenset(branch.factors[0].scope), []).append(branch)
        else:
            alone.append(branch)
    if alike:
        apart = sum(prod([sizes[v] for v in scope]) for scope in alike)
        union = frozenset().union(*alike)
        if prod([sizes[v] for v in union]) <= max(apart, _SMALL / combinations):
            alike = {union: [branch for group in alike.values() for branch in group]}
    factors = []
    for group in alike.values():
        if len(group) > 1:
            factors.append(_stack(selectors, [(b.chosen, b.factors[0]) for b in group], (), sizes))
        else:
            alone += group
    for chosen, own, helpers in alone:
        gate = selectors
        if combinations > 3:  # a yes-or-no flag spares the branch a copy for every other state
            gate = (lowering.helper(2),)
            factors.append(Factor(selectors + gate, np.stack([~chosen, chosen], -1) * 1.0))
            chosen = np.array([False, True])
        factors += [_stack(gate, [(chosen, factor)], helpers, sizes) for factor in own]
    return factors


def _stack(
    gate: Scope, parts: Sequence[tuple[Column, Factor]], helpers: Sequence[int], sizes: list[int]
) -> Factor:
    """One factor that equals each part where its mask holds. Elsewhere helpers rest at state 0."""
    scope = tuple(dict.fromkeys([*gate, *[v for _, factor in parts for v in factor.scope]]))
    shape = [sizes[v] for v in scope]
    if prod(shape) > MOST_CELLS:
        raise TooLarge(f"A switch's candidates would pass the limit of {MOST_CELLS:,} numbers.")
    cells = np.zeros(shape)
    cells[tuple([0 if v in helpers else slice(None) for v in scope])] = 1
    in_logs = any(factor.exact_logs is not None for _, factor in parts)
    if in_logs:
        cells = log(cells)
    for mask, factor in parts:
        part = spread(factor.logs() if in_logs else factor.values, factor.scope, scope)
        np.copyto(cells, part, where=spread(mask, gate, scope))
    return Factor.from_logs(scope, cells) if in_logs else Factor(scope, cells)
