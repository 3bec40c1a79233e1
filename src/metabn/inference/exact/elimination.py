"""Variable elimination: a small plan for one question, on the part of the network that matters."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from metabn.inference.contraction.primitives import Semiring
from metabn.inference.contraction.schedule import Joint, Schedule, normalised
from metabn.inference.contraction.shrinking import Shrinker
from metabn.inference.contraction.underflow import reliably
from metabn.model import Evidence, Factor, Floats, Model, Scope
lazy from metabn.inference.contraction.plan import make_plan


class Problem(NamedTuple):
    """A product of factors, with the observed variables already fixed."""

    factors: list[Factor]
    sizes: list[int]

    def around(self, variables: Scope) -> Problem:
        """The factors that are connected to these variables. The rest only scale the answer."""
        return self._reach(self._holders(), variables)

    def parts(self, apart: Collection[int] = ()) -> Iterator[Problem]:
        """Groups of factors that share no variable, but for those in `apart`."""
        holders = {v: held for v, held in self._holders().items() if v not in apart}
        for factor in self.factors:
            if all(v in apart for v in factor.scope):
                yield Problem([factor], self.sizes)
        while holders:
            yield self._reach(holders, (next(reversed(holders)),))

    def _holders(self) -> dict[int, list[int]]:
        holders: dict[int, list[int]] = {}
        for i, factor in enumerate(self.factors):
            for v in factor.scope:
                holders.setdefault(v, []).append(i)
        return holders

    def _reach(self, holders: dict[int, list[int]], start: Scope) -> Problem:
        """The factors that `holders` links to these variables, which are taken out of it."""
        reached, found = list(start), set()
        for v in reached:
            for i in holders.pop(v, ()):
                if i not in found:
                    found.add(i)
                    reached += self.factors[i].scope
        return Problem([self.factors[i] for i in sorted(found)], self.sizes)


def pose(
    model: Model, variables: Iterable[int], evidence: Evidence, outside: Collection[int] = ()
) -> Problem:
    """The factors that bear on these variables, or on whether the evidence is possible.

    The distributions of the variables in `outside` are left out.
    """
    lowering = model.lowering(evidence.known)
    fixed = model.constants | evidence.states
    factors = [
        factor.given(fixed)
        for v in model.ancestry([*variables, *evidence.variables], lowering)
        if model.sizes[v] and v not in outside
        for factor in model.factors(v, lowering)
    ]
    factors += [factor.given(fixed) for factor in evidence.weights.values()]
    return Problem(factors, lowering.sizes)


def widened(joint: Joint, targets: Scope, fixed: Mapping[int, int], sizes: Sequence[int]) -> Joint:
    """A joint over the unobserved targets, given an axis for each observed one too."""
    if joint.values.ndim == len(targets):
        return joint
    values = np.zeros([sizes[v] for v in targets])
    values[tuple([fixed.get(v, slice(None)) for v in targets])] = joint.values
    return Joint(values, joint.log_total)


class Eliminator:
    """Plans for one network, remembered by shape so that a repeated kind of question reuses one."""

    def __init__(self, model: Model, memory: int) -> None:
        own = model.sizes

        @lru_cache(maxsize=32)
        def schedule(
            scopes: tuple[Scope, ...], helpers: Scope, keep: Scope, maximise: Scope
        ) -> Schedule:
            sizes = [*own, *helpers] if helpers else own
            plan = make_plan(scopes, sizes, keep=keep, maximise=maximise)
            cuttable = set(maximise or (plan.rank if plan else ())).difference(keep)
            return Schedule(plan, memory, cuttable)

        self._schedule, self._shrinker = schedule, Shrinker(own)
        self._model, self._variables = model, len(own)

    def joint(self, problem: Problem, targets: Scope, evidence: Evidence) -> Joint:
        """The posterior of the targets, observed ones included."""
        fixed = self._model.constants | evidence.states
        free = tuple([v for v in targets if v not in fixed])
        return widened(
            self.schedule(problem, free).joint(problem.factors), targets, fixed, problem.sizes
        )

    def quick(self, problem: Problem, keep: Scope, seconds: float) -> Joint | None:
        """The posterior of unobserved variables, or None if it would take longer than this."""
        rest = problem
        if len(problem.sizes) == self._variables:
            rest = Problem(self._shrinker.shrink(problem.factors, keep), problem.sizes)
        finished = len(rest.factors) == 1 and rest.factors[0].scope == keep
        schedule = None if finished else self.schedule(rest, keep)
        if schedule and schedule.seconds > seconds:
            return None

        def run(semiring: Semiring) -> tuple[Floats, float]:
            if semiring == "log":  # shrinking multiplied plain numbers, so start afresh
                values = self.schedule(problem, keep).total(problem.factors, semiring)
            else:
                values = (
                    schedule.total(rest.factors, semiring) if schedule else rest.factors[0].values
                )
            return normalised(values, semiring)

        return Joint(*reliably(run))

    def best(
        self, problem: Problem, over: Scope, evidence: Evidence
    ) -> tuple[dict[int, int], float]:
        """The best states of these variables, and the log of the product there."""
        fixed = self._model.constants | evidence.states
        free = tuple([v for v in over if v not in fixed])
        states, best = self.schedule(problem, maximise=free).best(problem.factors)
        return fixed | states, best

    def schedule(self, problem: Problem, keep: Scope = (), maximise: Scope = ()) -> Schedule:
        scopes = tuple([factor.scope for factor in problem.factors])
        return self._schedule(scopes, tuple(problem.sizes[self._variables :]), keep, maximise)
