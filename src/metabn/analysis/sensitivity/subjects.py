"""What a sensitivity is about: the chance of a state, a mean, or the worth of a decision."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from metabn.analysis.sensitivity.lines import Lines, lines_from
from metabn.analysis.sensitivity.parameters import Parameters, openable
from metabn.decisions.diagram import Diagram
from metabn.decisions.optimum import Optimum, stakes_of
from metabn.decisions.stakes import unused
from metabn.errors import TooLarge
from metabn.inference.answers import Answers
from metabn.inference.exact.elimination import Problem
from metabn.inference.integration.integrated import Integrated, View
from metabn.inference.methods import How
from metabn.model import Evidence, Factor, Floats, Model
from metabn.model.families.utility import Utility


class Figure(Protocol):
    value: float
    value_error: float


@dataclass
class _Plain:
    value: float
    value_error: float


class Subject:
    """It has `lines` for the chances of some variables, and is asked anew for other numbers."""

    case: Integrated
    parameters: Parameters
    asked: Collection[int]  # the variables that the answer is read from
    lines: Lines
    value: float
    error: float
    _least = 0.0  # the size against which the error of a smaller figure is measured

    def __init__(
        self, answers: Answers, evidence: Evidence, how: How, among: Collection[int]
    ) -> None:
        self.answers, self.evidence, self.how = answers, evidence, how
        self.own = openable(answers.model, evidence, among)

    def after(self, model: Model) -> Figure:
        """The answer from a model with other numbers."""
        raise NotImplementedError

    def _settle(self, work: Callable[[View], Lines]) -> None:
        def read(view: View) -> Floats:
            lines = work(view)
            self.lines = lines if view.pooled else self.lines
            return np.append(lines.answer * lines.unit, lines.derivatives)

        def allowed(values: Floats) -> Floats:
            sizes = np.abs(values)
            sizes[1:] = np.maximum(sizes[1:], 0.2 * sizes[1:].max(initial=0))
            return self.how.for_chances(np.maximum(sizes, self._least))

        if not self.case.is_possible(found := self.case.settle(read, allowed)):
            self.answers.require_possible(-np.inf, self.evidence)
        self.lines = self.lines._replace(errors=found.errors[1:])
        self.value, self.error = float(found.values[0]), float(found.errors[0])


class Chance(Subject):
    def __init__(
        self,
        answers: Answers,
        evidence: Evidence,
        how: How,
        among: Collection[int],
        t: int,
        code: int,
    ) -> None:
        super().__init__(answers, evidence, how, among)
        model, memory, self._target, self._code = answers.model, answers.memory, t, code
        self.asked = [t]
        self.case = Integrated(
            model, [t], evidence, memory, how, kept=[t], outside=self.own, whole=True
        )
        self.parameters = Parameters(model, self.own, self.case, evidence, memory)
        self._settle(self._lines)

    def after(self, model: Model) -> Figure:
        found = Answers(model, self.answers.memory).query(self._target, self.evidence, self.how)
        state = model.variables[self._target].states[self._code]
        return _Plain(found[state], found.stderr(state))

    def _lines(self, view: View) -> Lines:
        """From one propagation with the target's state, and one with any other."""
        parameters, t = self.parameters, self._target
        factors = parameters.given + view.problem.factors
        hit = np.arange(parameters.sizes[t]) == self._code
        cases = [
            [*factors, Factor((t,), side * 1.0).given(parameters.fixed)] for side in (hit, ~hit)
        ]
        schedule = self.answers.eliminator.schedule(Problem(cases[0], parameters.sizes))
        shares, found, log_total = schedule.slopes(cases, list(parameters.homes.values()))
        if log_total == -np.inf:
            shares, found = np.full(2, np.nan), np.zeros(found.shape)
        if found.max(initial=0) > 1e300:
            raise TooLarge("The evidence is so unlikely that some derivatives overflow a float.")
        return lines_from(parameters.blocks, shares, parameters.widened(found))


class Worth(Subject):
    """What the best policies are worth. `pose` makes the diagram of a model."""

    def __init__(
        self,
        answers: Answers,
        evidence: Evidence,
        how: How,
        among: Collection[int],
        asked: Collection[int],
        pose: Callable[[Model], Diagram],
    ) -> None:
        super().__init__(answers, evidence, how, among)
        self._pose, self.diagram = pose, (diagram := pose(answers.model))
        self.needs = diagram.needs({})
        self.asked = [*asked, *[v for each in self.needs.values() for v in each]]
        stakes = stakes_of(diagram, [self.needs], answers.memory, how, self.own)
        self.case = stakes.case
        self.parameters = Parameters(
            diagram.model, self.own, self.case, diagram.evidence, answers.memory
        )
        stakes.first = self.parameters.given
        self.optimum = best = Optimum(answers, diagram, self.needs, how, stakes)
        self._unit = best.numbers.size or 1.0
        self._least = 2 * best.value_error / how.precision
        self._settle(self._lines)
        best.numbers = stakes.numbers(self.case.view())  # which may have gained points

    def after(self, model: Model) -> Optimum:
        return Optimum(self.answers, self._pose(model), self.needs, self.how)

    def _lines(self, view: View) -> Lines:
        """A is the mean in some unit, and B the rest of 1. Under a tolerance only slopes hold."""
        best, parameters, tolerance = self.optimum, self.parameters, self.diagram.tolerance
        numbers = best.stakes.numbers(view)
        run = best.solver.following(best.best.choices, numbers)
        found = run.slopes(list(parameters.homes.values()), len(numbers.problem.factors))
        weights, worths = (
            np.concatenate([np.empty(0), *[each[i].ravel() for each in found]]) for i in (0, 1)
        )
        if tolerance:
            unit, share = -tolerance, 0.0
            shares = np.expm1(np.minimum((run.value - worths) / tolerance, 600))
        else:
            unit, share, shares = self._unit, run.value / self._unit, worths / self._unit
        cells = parameters.widened(np.array([weights * shares, weights * (1 - shares)]))
        lines = lines_from(parameters.blocks, np.array([share, 1 - share]), cells)
        return lines._replace(
            derivatives=lines.derivatives * unit, answer=run.value / unit, unit=unit
        )


def only_worth(model: Model, evidence: Evidence, target: int) -> Diagram:
    """A diagram with nothing to decide, whose expected utility is the target's mean."""
    distributions = dict(zip(model.names, model.distributions, strict=True))
    for u in model.utilities.keys() - {target}:
        distributions[model.names[u]] = model.distributions[u].as_chance()
    if target not in model.utilities:
        name = model.names[target]
        distributions[unused(f"the mean of {name}", distributions)] = Utility.of(name)
    idle = {d: 0 for d in model.decisions if d not in evidence.states}
    return Diagram(Model(distributions), evidence.with_states(idle), True, None)
