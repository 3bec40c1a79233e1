"""The junction tree: one plan for a whole network, that serves any evidence.

Each variable has an indicator, a vector of weights through which its finding enters. The
indicator times the derivative of the total by it is the variable's joint with the evidence.
"""

from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property, partial
from math import prod

import numpy as np

from metabn.inference import costs
from metabn.inference.contraction.passes import Passes
from metabn.inference.contraction.plan import make_plan
from metabn.inference.contraction.primitives import Semiring
from metabn.inference.contraction.schedule import Joint, Schedule
from metabn.inference.contraction.underflow import ARITHMETIC, reliably, shares
from metabn.inference.exact.elimination import Problem
from metabn.model import Evidence, Factor, Floats, Model
lazy from metabn.inference.exact.program import Program

_MOST_COMPILED_WORK = 2e9  # a kernel cannot be interrupted, so it gets a few seconds at most


class Tree:
    """Marginals of `variables`, as one flat array that is laid out by the model's offsets."""

    def __init__(
        self, model: Model, variables: Sequence[int], problem: Problem, memory: int, runs: float = 1
    ) -> None:
        self.model, self.memory = model, memory
        self.variables = variables
        self.slots = {v: slot for slot, v in enumerate(variables)}
        ones = {size: np.ones(size) for size in set(model.sizes)}
        self.factors = [Factor((v,), ones[model.sizes[v]]) for v in variables] + problem.factors
        scopes = [factor.scope for factor in self.factors]
        plan = make_plan(scopes, problem.sizes, hosts=hosts(self.factors, variables), runs=runs)
        self.schedule = Schedule(plan, memory, plan.rank if plan else ())
        self.plan = self.schedule.plan
        self.program: Program | None = None
        self._prior: list[Floats] | None = None
        self._runs = 0
        self._one_hot: dict[tuple[int, int], Factor] = {}

    @property
    def compilable(self) -> bool:
        return not self.schedule.conditioned.cutset and sum(self.plan.work) < _MOST_COMPILED_WORK

    def compile(self, flexible: bool = False) -> None:
        self.program = Program(
            self.model, self.variables, self.factors, self.plan, self.memory, flexible
        )
        self._prior = None

    def for_model(self, model: Model, problem: Problem) -> Tree | None:
        """The same plan for other numbers, if no factor has gained a variable."""
        count, sizes = len(self.variables), problem.sizes
        pairs = list(zip(self.factors[count:], problem.factors, strict=False))
        if sizes != self.plan.sizes or model.sizes != self.model.sizes:
            return None
        if len(self.factors) != count + len(problem.factors):
            return None
        if not all(new.scope == old.scope or {*new.scope} <= {*old.scope} for old, new in pairs):
            return None
        other = copy(self)
        other.model, other._prior, other._runs = model, None, 0
        other.factors = self.factors[:count] + [new.over(old.scope, sizes) for old, new in pairs]
        flexible = self.program and self.program.flexible
        other.program = (
            self.program.for_factors(other.factors) if self.program and flexible else None
        )
        return other

    @property
    def full_seconds(self) -> float:
        """Roughly how long all marginals take."""
        return self.program.seconds if self.program else 2 * self.schedule.seconds

    def loses_to_tailoring(self, evidence: Evidence) -> bool:
        """Whether these findings cut its cliques so far that a new tree would be done sooner."""
        price, sizes = costs.tree_seconds(len(self.variables)), self.plan.sizes
        own = 2 * self.full_seconds  # that allows for skipped steps, and here all are wanted
        if own < price:
            return False
        left = sum(
            work // prod([sizes[v] for v in clique.intersection(evidence.states)])
            for work, clique in self._cliques
        )
        return price + costs.pass_seconds(0, left) < own

    def seconds(self, variables: Iterable[int]) -> float:
        """Roughly how long one target takes, with findings on the rest of these variables."""
        if self.program:
            return self.program.seconds
        paths = self._path_seconds
        return min(
            self.full_seconds, costs.SHARED_PATHS * sum([paths[self.slots[v]] for v in variables])
        )

    def marginals(self, evidence: Evidence, targets: Sequence[int] | None = None) -> Joint:
        """The posteriors of all variables, or of just the targets."""
        run = self.program.run if self.program else self._run
        values, total = reliably(partial(run, evidence, targets))
        return Joint(np.minimum(values, 1.0), total)  # rounding may leave a certainty above 1

    def _run(
        self, evidence: Evidence, targets: Sequence[int] | None, semiring: Semiring
    ) -> tuple[Floats, float]:
        """The normalised marginals, and the total in this semiring."""
        passes, offsets = self.schedule.passes(semiring), self.model.offsets
        add, times, zero, _ = ARITHMETIC[semiring]
        flat, total = np.full(offsets[-1], zero), zero
        findings = {v: self._indicator(v, code) for v, code in evidence.states.items()}
        findings.update(evidence.weights)
        if targets is None:
            targets, wanted = self.variables, self._all_wanted
        else:
            wanted = self.plan.leading_to([self.slots[v] for v in targets])
        for cut, tables in self._sweeps(passes, findings):
            total = float(add(total, tables[-1]))
            if tables[-1] > zero:
                slopes = passes.backward(tables, wanted)
                for v in targets:
                    start, slot = offsets[v], self.slots[v]
                    part = flat[start + cut[v] :][:1] if v in cut else flat[start : offsets[v + 1]]
                    part[:] = add(part, times(slopes[slot], tables[slot]))
                del slopes
        return shares(flat, total, semiring), total

    def _sweeps(
        self, passes: Passes, findings: dict[int, Factor]
    ) -> Iterable[tuple[dict[int, int], list[Floats]]]:
        self._runs += 1
        if passes.semiring == "sum" and not self.schedule.conditioned.cutset and self._runs > 1:
            if self._prior is None and 2 * self.plan.memory < self.memory:
                self._prior = passes.forward(passes.inputs(self.factors, {}))
            if prior := self._prior:  # only the steps above a finding differ from the prior's
                tables = prior.copy()
                for v, factor in findings.items():
                    tables[self.slots[v]] = factor.values
                passes.redo(tables, sorted(self.plan.above([self.slots[v] for v in findings])))
                return [({}, tables)]
        factors = self.factors.copy()
        for v, factor in findings.items():
            factors[self.slots[v]] = factor
        return self.schedule.sweeps(factors, passes.semiring)

    def _indicator(self, v: int, code: int) -> Factor:
        if (factor := self._one_hot.get((v, code))) is None:
            values = (np.arange(self.model.sizes[v]) == code).astype(np.float64)
            factor = self._one_hot[v, code] = Factor((v,), values)
        return factor

    @cached_property
    def _cliques(self) -> list[tuple[int, set[int]]]:
        scopes, pairs = self.plan.scopes, zip(self.plan.work, self.plan.steps, strict=True)
        return [(work, {*scopes[a], *scopes[b]}) for work, (a, b) in pairs]

    @cached_property
    def _all_wanted(self) -> list[int]:
        return self.plan.leading_to(range(len(self.variables)))

    @cached_property
    def _path_seconds(self) -> list[float]:
        plan = self.plan
        seconds = [0.0] * len(plan.scopes)
        for step in reversed(range(len(plan.steps))):
            a, b = plan.steps[step]
            seconds[a] = seconds[b] = seconds[plan.inputs + step] + costs.redo_seconds(
                plan.work[step]
            )
        return seconds


def hosts(factors: Sequence[Factor], variables: Sequence[int]) -> list[tuple[int, int]]:
    """Pair each indicator, which come first, with the smallest factor that holds its variable."""
    by_size = sorted(range(len(variables), len(factors)), key=lambda t: -factors[t].values.size)
    smallest = {v: t for t in by_size for v in factors[t].scope}
    return [(slot, smallest[v]) for slot, v in enumerate(variables) if v in smallest]
