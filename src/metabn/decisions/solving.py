"""The best policy, and what knowing more would add to it."""

from collections.abc import Sequence
from typing import overload

from metabn.decisions.diagram import Diagram, decision_id
from metabn.decisions.optimum import Optimum
from metabn.decisions.solution import Solution
from metabn.errors import EvidenceError, ModelError
from metabn.inference.answers import Answers
from metabn.inference.methods import PRECISION, how_from
from metabn.model import Evidence, Findings
from metabn.network import Network
from metabn.reporting import Report, show
from metabn.results.posterior import Sampled
from metabn.results.ranked import Ranking


def solve(
    net: Network,
    given: Findings | None = None,
    *,
    do: Findings | None = None,
    risk_tolerance: float | None = None,
    recall: bool | None = None,
    samples: int | None = None,
    seed: int | None = None,
    precision: float = PRECISION,
) -> Solution:
    """The policies for `net` that maximise the expected sum of utilities.

    `given` holds what is known from the start, and the choices that are already made. With a
    `risk_tolerance` R they maximise the mean of -exp(-total / R) instead. Unless `recall` is false
    here or in the network, a decision recalls all that earlier ones knew.
    `do`, `samples`, `seed` and `precision` are as for `query`.

    >>> round(mb.solve(mb.example("wildcatter")).expected_utility, 6)
    22.5
    """
    answers, evidence = net.situation(given, do)
    how = how_from("auto", samples, seed, precision)
    diagram = diagram_of(net, answers, evidence, recall, risk_tolerance)
    needs, net = diagram.needs({}), net.with_answers(answers) if do else net
    return Solution(net, diagram, needs, Optimum(answers, diagram, needs, how), how)


def diagram_of(
    net: Network, answers: Answers, evidence: Evidence, recall: bool | None, tolerance: float | None
) -> Diagram:
    return Diagram(answers.model, evidence, net.recall if recall is None else recall, tolerance)


class Prices(Ranking):
    """What it is worth to know each variable before one decision."""

    def report(self, most: int = 20) -> Report:
        about = self._about
        aim = "a certainty equivalent" if about["risk_tolerance"] else "an expected utility"
        title = f"What knowing each variable before {about['before']} adds to {aim} of "
        title += f"{show(about['certainty_equivalent'])}{'' if about['exact'] else ' (sampled)'}"
        cells = [[row["variable"], show(row["value"], row["stderr"])] for row in self.rows[:most]]
        empty = [] if cells else ["Nothing more can be known by then."]
        return Report(title, *empty, self._table(["Variable", "Worth"], cells))


@overload
def value_of_information(
    net: Network,
    variable: str | Sequence[str],
    before: str | None = None,
    given: Findings | None = None,
    *,
    do: Findings | None = None,
    risk_tolerance: float | None = None,
    recall: bool | None = None,
    samples: int | None = None,
    seed: int | None = None,
    precision: float = PRECISION,
) -> float: ...
@overload
def value_of_information(
    net: Network,
    variable: None = None,
    before: str | None = None,
    given: Findings | None = None,
    *,
    do: Findings | None = None,
    risk_tolerance: float | None = None,
    recall: bool | None = None,
    samples: int | None = None,
    seed: int | None = None,
    precision: float = PRECISION,
) -> Prices: ...
def value_of_information(
    net: Network,
    variable: str | Sequence[str] | None = None,
    before: str | None = None,
    given: Findings | None = None,
    *,
    do: Findings | None = None,
    risk_tolerance: float | None = None,
    recall: bool | None = None,
    samples: int | None = None,
    seed: int | None = None,
    precision: float = PRECISION,
) -> float | Prices:
    """The rise in expected utility from knowing a `variable` of `net`, or a list, before a
    decision.

    `before` is the first open decision by default. With no variable, it ranks every discrete one
    that could be known in time. With a `risk_tolerance` it is the rise in the certainty equivalent,
    which is the most that is worth paying.
    See `solve` for `given`, `do`, `recall`, `samples`, `seed` and `precision`.

    >>> round(mb.value_of_information(mb.example("wildcatter"), "Oil"), 6)
    32.5
    """
    answers, evidence = net.situation(given, do)
    model, how = answers.model, how_from("auto", samples, seed, precision)
    diagram = diagram_of(net, answers, evidence, recall, risk_tolerance)
    decision = _open_decision(diagram, before)
    before = model.names[decision]
    later = model.graph.descendants(before) | {before}
    asked = () if variable is None else model.scope(variable)
    for v in asked:
        if v in model.utilities or model.names[v] in later:
            reason = "is a utility" if v in model.utilities else "does not come before it"
            raise ModelError(f"{model.names[v]!r} cannot be known at {before!r}: it {reason}.")
    needs = diagram.needs({})
    base = Optimum(answers, diagram, needs, how)

    def gain(variables: Sequence[int]) -> float:
        return base.gain(diagram.needs({decision: variables}))

    if asked:
        return gain(asked)
    known = diagram.known_at(decision).union(diagram.lowering.known)
    gains = {
        name: gain([v])
        for v, name in enumerate(model.names)
        if model.sizes[v] and v not in known and name not in later
    }
    rows = [
        {"variable": name, "value": float(value), "stderr": getattr(value, "stderr", 0.0)}
        for name, value in sorted(gains.items(), key=lambda item: -item[1])
    ]
    exact = base.exact and not any(isinstance(value, Sampled) for value in gains.values())
    about = {"before": before, "expected_utility": base.mean, "exact": exact}
    about |= {"certainty_equivalent": base.value, "risk_tolerance": diagram.tolerance}
    return Prices(("variable", "value", "stderr"), rows, **about)


def _open_decision(diagram: Diagram, name: str | None) -> int:
    if not diagram.decisions:
        raise EvidenceError("No decision is left open, so information has no use.")
    decision = diagram.decisions[0] if name is None else decision_id(diagram.model, name)
    if decision not in diagram.decisions:
        raise EvidenceError(f"{name!r} is already decided, so information has no use there.")
    return decision
