"""Running a plan within a memory budget: once for each combination of a cutset's states."""

import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, reduce
from math import inf
from typing import NamedTuple

import numpy as np

from metabn.errors import OWN_FILES, TooLarge
from metabn.inference import costs
from metabn.inference.contraction.budget import MOST_SECONDS, Conditioned, condition, show_memory
from metabn.inference.contraction.primitives import Semiring
from metabn.inference.contraction.underflow import ARITHMETIC, reliably, shares
from metabn.model import Factor, Floats
lazy from metabn.inference.contraction.passes import Passes
lazy from metabn.inference.contraction.plan import Plan
lazy from metabn.progress import Progress


class Joint(NamedTuple):
    """A posterior, and the log probability of the evidence. If that is -inf, ignore the values."""

    values: Floats
    log_total: float


class Slopes(NamedTuple):
    """All are relative to the sum of the cases' totals. If its log is -inf, ignore the rest."""

    shares: Floats  # the total of each case
    cells: Floats  # for each case, the derivatives by the cells of the wanted factors, end to end
    log_total: float


class Schedule:
    """A plan that fits its memory budget, ready to run on any factors with the planned scopes."""

    def __init__(self, plan: Plan | None, memory: int, cuttable: Collection[int]) -> None:
        fitted = plan and condition(plan, memory, cuttable)
        if not fitted:
            need = f"{show_memory(plan.memory)} of memory" if plan else "far too much memory"
            raise TooLarge(
                f"An exact answer needs {need}. It cannot be split to run within the budget of "
                f"{show_memory(memory)} in about {MOST_SECONDS // 60} minutes. "
                "Ask about fewer variables, or raise the budget (with_memory, --memory).",
            )
        self.conditioned: Conditioned = fitted
        self.plan, self._announced = fitted.plan, False
        self._passes: dict[Semiring, Passes] = {}

    @cached_property
    def seconds(self) -> float:
        return self.conditioned.seconds

    def passes(self, semiring: Semiring) -> Passes:
        if semiring not in self._passes:
            self._passes[semiring] = Passes(self.plan, semiring)
        return self._passes[semiring]

    def sweeps(
        self, factors: Sequence[Factor], semiring: Semiring
    ) -> Iterator[tuple[dict[int, int], list[Floats]]]:
        """Each combination of the cutset's states, with the tables of its forward pass."""
        passes = self.passes(semiring)
        cuts = self.conditioned.assignments()
        if self.seconds > costs.LONG_SECONDS:
            yield from self._slow_sweeps(passes, factors, cuts)
            return
        for cut in cuts:
            yield cut, (tables := passes.forward(passes.inputs(factors, cut)))
            tables.clear()  # before the next pass allocates its own

    def _slow_sweeps(
        self, passes: Passes, factors: Sequence[Factor], cuts: Iterable[dict[int, int]]
    ) -> Iterator[tuple[dict[int, int], list[Floats]]]:
        plan, done = self.plan, 0
        if not self._announced:
            self._announced = True
            warnings.warn(
                f"This exact answer will take about {self.seconds:,.0f} seconds or more, and "
                f'{show_memory(plan.memory)}. To sample instead, use method="importance".',
                skip_file_prefixes=OWN_FILES,
            )
        with Progress("Exact inference") as progress:
            for cut in cuts:
                tables = passes.inputs(factors, cut) + [passes.unit] * len(plan.steps)
                for step, work in enumerate(plan.work, plan.inputs):
                    passes.redo(tables, [step])
                    progress.update(done := done + work, self.conditioned.passes * sum(plan.work))
                yield cut, tables
                tables.clear()

    def total(self, factors: Sequence[Factor], semiring: Semiring) -> Floats:
        """The product, summed down to the kept variables."""
        parts = (tables[-1] for _, tables in self.sweeps(factors, semiring))
        return np.asarray(reduce(ARITHMETIC[semiring].add, parts))

    def joint(self, factors: Sequence[Factor]) -> Joint:
        return Joint(
            *reliably(lambda semiring: normalised(self.total(factors, semiring), semiring))
        )

    def best(self, factors: Sequence[Factor]) -> tuple[dict[int, int], float]:
        """The best states of the maximised variables, and the log of the product there."""
        best: tuple[dict[int, int], float] = {}, -inf
        steps = range(self.plan.sums, len(self.plan.steps))
        for cut, tables in self.sweeps(factors, "max"):
            if tables[-1] > best[1]:
                picks = self.passes("max").trace(tables, lambda rows: rows.argmax(axis=1), steps)
                best = cut | {v: int(pick[0]) for v, pick in picks.items()}, float(tables[-1])
        return best

    def slopes(self, cases: Sequence[Sequence[Factor]], wanted: Sequence[int]) -> Slopes:
        """Derivatives by the cells of some factors, zeros included, for each list of them."""
        path, size = self.plan.leading_to(wanted), sum(cases[0][t].values.size for t in wanted)

        def run(semiring: Semiring) -> tuple[tuple[Floats, Floats], float]:
            add, _, zero, sum_of = ARITHMETIC[semiring]
            totals, cells = np.full(len(cases), zero), np.full((len(cases), size), zero)
            for i, factors in enumerate(cases):
                for cut, tables in self.sweeps(factors, semiring):
                    totals[i] = add(totals[i], tables[-1])
                    found, start = self.passes(semiring).backward(tables, path), 0
                    for t in wanted:
                        scope, values, _ = factors[t]
                        part = cells[i, start : (start := start + values.size)]
                        part = Factor(scope, part.reshape(values.shape)).given(cut).values
                        add(part, found[t], out=part)
                    del found
            total = float(sum_of(totals))
            return (shares(totals, total, semiring), shares(cells, total, semiring)), total

        found, log_total = reliably(run)
        return Slopes(*found, log_total)


def normalised(values: Floats, semiring: Semiring) -> tuple[Floats, float]:
    """The values as probabilities, and their total in this semiring."""
    total = float(ARITHMETIC[semiring].total(values))
    return shares(values, total, semiring), total
