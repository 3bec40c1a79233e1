"""Backward induction, as one run of a plan.

Each policy is an input of the plan, a table of ones and zeros, that is filled in when the run
reaches its decision. The derivatives by its cells then give what every option is worth.
"""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from math import nan
from typing import NamedTuple

import numpy as np

from metabn.decisions.diagram import Needs
from metabn.decisions.expectations import Expectations
from metabn.decisions.stakes import Numbers
from metabn.errors import TooLarge
from metabn.inference.contraction.budget import condition, show_memory
from metabn.inference.contraction.plan import Plan, make_plan
from metabn.inference.contraction.primitives import Semiring
from metabn.inference.contraction.underflow import reliably
from metabn.model import Column, Floats, Scope, spread


class Prospects(NamedTuple):
    """A decision's situations, with an axis for each variable that it needs."""

    choices: Column
    chances: Floats
    utilities: Floats  # with a last axis for the options
    errors: Floats | None = None


class Run:
    """Some policies, with their `value`. That is NaN if the evidence is impossible."""

    def __init__(
        self, passes: Expectations, tables: list[Floats], choices: list[Column], proven: bool
    ) -> None:
        self._passes, self._tables, self.choices, self.proven = passes, tables, choices, proven
        self.total = float(tables[-1][0])
        self.value = float(passes.means(tables[-1])) if passes.possible(tables[-1]) else nan

    @cached_property
    def prospects(self) -> list[Prospects]:
        found = self._by_cell(range(len(self.choices)))
        return [
            Prospects(choices, chances[..., 0], means)
            for choices, (chances, means) in zip(self.choices, found, strict=True)
        ]

    def slopes(self, factors: Sequence[int], count: int) -> list[tuple[Floats, Floats]]:
        """For each cell of some of the `count` factors: its weight in the total, and its worth."""
        return self._by_cell([self._passes.plan.inputs - 1 - count + i for i in factors])

    def _by_cell(self, inputs: Sequence[int]) -> list[tuple[Floats, Floats]]:
        passes, total = self._passes, self._tables[-1][0]
        slopes = passes.backward(self._tables, passes.plan.leading_to(inputs))
        return [(passes.chances(slopes[t], total), passes.means(slopes[t])) for t in inputs]


class Induction:
    """A plan for numbers of one shape. Unless it is `staged`, it can only follow given policies.

    `runs` says how much a good plan is worth searching for.
    """

    def __init__(
        self, needs: Needs, numbers: Numbers, memory: int, staged: bool = True, runs: float = 1
    ) -> None:
        self.families = [(*needs[d], d) for d in needs]  # of the policies, the first inputs
        self._memory, stages, placed = memory, list[set[int]](), set[int]()
        for d, family in zip(needs, self.families, strict=True) if staged else ():
            stages += [set(needs[d]) - placed, {d}]
            placed.update(family)
        self.plan = make_plan(
            scopes_of(self.families, numbers),
            numbers.problem.sizes,
            stages=stages[::-1],
            closers=range(len(stages) // 2),
            runs=runs,
        )
        self.passes = cache(self._passes)

    def best(self, numbers: Numbers, tolerance: float | None, recall: bool) -> Run:
        """Without `recall` they are proven only if no earlier policy could change a choice."""
        return in_safe_numbers(partial(self._induce, numbers, recall), self.passes, tolerance)

    def following(
        self, choices: list[Column], numbers: Numbers, tolerance: float | None, proven: bool = False
    ) -> Run:
        def run(passes: Expectations) -> Run:
            policies = map(partial(as_policy, passes.plan), choices, self.families)
            return Run(passes, passes.forward(passes.start(policies, numbers)), choices, proven)

        return in_safe_numbers(run, self.passes, tolerance)

    def _induce(self, numbers: Numbers, recall: bool, passes: Expectations) -> Run:
        plan, choices, proven = passes.plan, list[Column](), True
        tables = passes.start([np.ones(())] * len(self.families), numbers)
        tables += [passes.unit] * len(plan.steps)
        done = plan.inputs
        for t, family in reversed(list(enumerate(self.families))):
            passes.redo(tables, range(done, done := plan.feeds[t]))
            other = sum(plan.steps[done - plan.inputs]) - t
            table, scope = tables[other], plan.scopes[other]
            unseen = tuple([i for i, v in enumerate(scope, 1) if v not in family])
            means = passes.means(passes.summed(table, unseen))
            means = spread(means, tuple([v for v in scope if v in family]), family)
            shape = [plan.sizes[v] for v in family[:-1]]
            choices.append(np.broadcast_to(passes.best(means).argmax(axis=-1), shape))
            tables[t] = passes.plain(policy := as_policy(plan, choices[-1], family))
            if unseen and proven and not recall:
                wider = (*[v for v in scope if v not in family], *family)
                good = passes.best(spread(passes.means(table), scope, wider))
                proven = bool((good | (policy == 0)).all())
        passes.redo(tables, range(done, len(tables)))
        return Run(passes, tables, choices[::-1], proven)

    def _passes(self, semiring: Semiring, tolerance: float | None) -> Expectations:
        """A policy must be the same in every slice, so a plan that is too large cannot be cut."""
        plan, copies = self.plan, 3 if semiring == "sum" else 4
        if plan and condition(plan, self._memory // copies, ()):
            return Expectations(plan, semiring, tolerance)
        need = f"{show_memory(plan.memory * copies)} of memory" if plan else "far more"
        raise TooLarge(
            f"The best policy is out of reach: it needs {need}, and the budget is "
            f"{show_memory(self._memory)} and a few minutes. Give some choices or findings, let "
            "the decisions know less (recall=False, --no-recall), or raise the budget "
            "(with_memory, --memory)."
        )


def scopes_of(policies: Sequence[Scope], numbers: Numbers) -> list[Scope]:
    return [*policies, *[each.scope for each in (*numbers.payoffs, *numbers.problem.factors)]]


def as_policy(plan: Plan, choices: Column, family: Scope) -> Floats:
    return np.asarray(choices[..., None] == np.arange(plan.sizes[family[-1]]), np.float64)


def in_safe_numbers(
    run: Callable[[Expectations], Run],
    passes: Callable[[Semiring, float | None], Expectations],
    tolerance: float | None,
) -> Run:
    if tolerance:
        return run(passes("log", tolerance))
    return reliably(lambda semiring: (found := run(passes(semiring, None)), found.total))[0]
