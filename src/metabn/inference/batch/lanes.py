"""Rows of discrete findings on the compiled primitives, several side by side in each step."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from math import log
from typing import Any, NamedTuple

import numpy as np

from metabn.errors import TooLarge
from metabn.inference import costs
from metabn.inference.batch.outline import family_factors
from metabn.inference.contraction.layout import Layout
from metabn.inference.contraction.plan import Plan, make_plan
from metabn.inference.contraction.underflow import TRUSTED
from metabn.inference.exact.tree import hosts
from metabn.model import Column, Factor, Floats, Model, Rows, Scope
lazy from metabn.inference.contraction import kernels
lazy from metabn.inference.contraction.kernels import SAFE

_CACHED_CELLS = 200_000  # as many lanes are used as keep the tables about this small
_MOST_LANED = 500_000  # cells of a tree, above which rows may go one at a time


class Totals(NamedTuple):
    logs: Floats  # of each row's total; NaN for one that may have underflowed, and is left out
    posteriors: Floats  # of the target, by state and row
    counts: dict[int, Floats]  # expected, for each family


@lru_cache(maxsize=8)
def _plan(scopes: tuple[Scope, ...], sizes: Scope, pairs: tuple[tuple[int, int], ...]) -> Plan:
    plan = make_plan(scopes, sizes, keep=(len(sizes) - 1,), hosts=pairs, runs=300)
    if plan is None:
        raise TooLarge("The network is too large for one tree.")
    return plan


def _places(plan: Plan, seen: int) -> list[int]:
    return [0, *accumulate(plan.cells[:seen])]


@lru_cache(maxsize=1)
def _learning_layout(shape: tuple[Any, ...], seen: int, memory: int) -> Layout:
    """It is the same whatever the tables hold, so each step of EM reuses it."""
    return Layout(plan := _plan(*shape), None, _places(plan, seen), memory)


class Lanes:
    """It is planned when it is made, and compiled when it is first run."""

    def __init__(
        self,
        model: Model,
        variables: Sequence[int],
        seen: Sequence[int],
        memory: int,
        learning: bool,
    ) -> None:
        """`seen` are the variables that rows may give, or ask about."""
        self.model, self.seen, self.memory, self.learning = model, seen, memory, learning
        lowering = model.lowering({})
        owned = [(v, f) for v in variables for f in family_factors(model, v, lowering, learning)]
        self._owners = {v: t for t, (v, _) in enumerate(owned, len(seen))}
        lane, own = len(lowering.sizes), [factor for _, factor in owned]
        scopes = (*[(v, lane) for v in seen], *[factor.scope for factor in own])
        pairs = tuple(hosts([*own[:1] * len(seen), *own], seen))
        cells = sum(_plan(scopes, (*lowering.sizes, 8), pairs).cells) // 8
        self.lanes = int(np.clip(_CACHED_CELLS // cells // 8 * 8, 8, 128))
        # One row at a time beats NumPy's matrix products only where zeros can be left out.
        zeros = sum(f.values.size - np.count_nonzero(f.values) for f in own)
        if cells > _MOST_LANED and not learning and 3 * zeros > sum(f.values.size for f in own):
            self.lanes = 1
        self._shape = scopes, (*lowering.sizes, self.lanes), pairs
        self.plan = _plan(*self._shape)
        if 4 * self.plan.memory > memory or sum(self.plan.work) > 5e8:
            raise TooLarge("The tree is too large to run for several rows at once.")
        self.row_seconds = costs.lane_seconds(sum(self.plan.work), len(self.plan.steps), self.lanes)
        self.maximises = lane == len(model.names) and len(seen) == len(variables)
        ones = [Factor((v, lane), np.ones((model.sizes[v], self.lanes))) for v in seen]
        self.factors = ones + own
        self._layout: Layout | None = None
        self._widths = np.zeros(0, np.int64)  # the lanes of each result, if they are rescaled

    @property
    def price(self) -> float:
        """Roughly the seconds that compiling will take."""
        if self._layout or self.learning:
            return 0.0
        return costs.layout_seconds(sum(self.plan.work) // self.lanes)

    def compile(self) -> Layout:
        if self._layout is None and self.learning:
            self._layout = _learning_layout(self._shape, len(self.seen), self.memory)
        elif self._layout is None:
            self._layout = Layout(
                self.plan, self.factors, _places(self.plan, len(self.seen)), self.memory
            )
        return self._layout

    def totals(
        self, rows: Rows[int], target: int | None = None, weights: Floats | None = None
    ) -> Totals:
        """With `weights`, the expected counts too."""
        layout, program, buffers = self._ready(logs=False)
        wanted, start = program[-1], 0
        if weights is not None:
            wanted[:] = 1
        elif target is not None:
            kernels.mark(layout.feeds, layout.entries[slot := self.seen.index(target)], wanted)
            start = layout.starts[slot]
        states = 0 if target is None else self.model.sizes[target]
        summed = 0 if weights is None else layout.starts[len(self.factors)]
        results = np.empty(rows.size), np.empty((states, rows.size)), np.zeros(summed)
        scale = np.ones(rows.size) if weights is None else np.array(weights, np.float64)
        kernels.sum_rows(
            program, self._codes(rows), scale, buffers, results, start, self._widths, TRUSTED
        )
        owners = {} if weights is None else self._owners
        counts = {
            v: layout.table(results[2], t) * self.factors[t].values for v, t in owners.items()
        }
        return Totals(results[0], results[1], counts)

    def best(self, rows: Rows[int]) -> tuple[dict[int, Column], Floats]:
        _, program, buffers = self._ready(logs=True)
        codes, totals = self._codes(rows), np.empty(rows.size)
        kernels.best_rows(program, codes, buffers, totals)
        return dict(zip(self.seen, codes, strict=True)), totals

    def calibrate(self, rows: Rows[int]) -> None:
        """Rescale from now on, if these rows are so wide that their totals come near underflow."""
        plan, lane, order = self.plan, len(self.plan.sizes) - 1, self.compile().order
        wide = sum(log(self.model.sizes[v]) for v in self.seen) > -log(TRUSTED)
        if not wide or len(self._widths) or np.all(self.totals(rows).logs > 0.9 * log(TRUSTED)):
            return
        if not any(np.any((f.values < SAFE) & (f.logs() > -np.inf)) for f in self.factors):
            self._widths = np.array([self.lanes if lane in plan.scopes[c] else 1 for c in order])

    def _codes(self, rows: Rows[int]) -> Column:
        codes = np.empty((len(self.seen), rows.size), np.int16)
        for i, v in enumerate(self.seen):
            codes[i] = rows.columns.get(v, -1)
        return codes

    def _ready(self, logs: bool) -> tuple[Layout, Any, tuple[Floats, Floats]]:
        layout = self.compile()
        sizes = [self.model.sizes[v] for v in self.seen]
        slots = np.array(
            list(zip(range(len(sizes)), layout.starts, sizes, layout.entries, strict=False))
        )
        program = layout.steps, layout.offsets, slots, np.zeros(len(layout.steps), np.int64)
        return layout, program, (layout.initial(self.factors, logs), np.zeros(layout.slopes))
