"""The page's side panels."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from metabn.analysis.comparison import compare
from metabn.analysis.information import next_test
from metabn.analysis.sensitivity.asking import sensitivity
from metabn.errors import EvidenceError
from metabn.network import Network
from metabn.reporting import Report
from metabn.view import reading
from metabn.view.page.question import Question
from metabn.view.page.version import SAMPLES, Version

_MOST_SHOWN = 15
_SAMPLING: dict[str, Any] = {"samples": SAMPLES, "seed": 0}


class Asked(NamedTuple):
    """A question, under the names that people know."""

    net: Network
    given: dict[str, Any]
    do: dict[str, Any]
    name: Callable[[str], str]
    question: Question

    @property
    def target(self) -> str:
        return self.name(self.question.target)

    @property
    def options(self) -> dict[str, Any]:
        return {"risk_tolerance": self.question.risk_tolerance, **_SAMPLING}


_by_caption = lru_cache(2)(lambda version, steps: reading.by_caption(version.network(steps)))


def asked(version: Version, question: Question) -> Asked:
    plain, given, do, _ = version.findings(question)
    plain.situation(given, do or None)  # which refuses what its data cannot settle
    net, names = _by_caption(version, question.steps if version.contents.is_dynamic else 0)

    def name(variable: str) -> str:
        if (own := version.at(variable, question.step)) not in plain and variable in version.faces:
            raise EvidenceError(
                f"{variable!r} has no answers until it and its causes are finished."
            )
        return names.get(own, own)

    given, do = ({names.get(n, n): x for n, x in each.items()} for each in (given, do))
    return Asked(net, given, do, name, question)


def _why(it: Asked) -> Report:
    return reading.why(it.net, it.target, it.given, it.do, it.question.get("state"), **it.options)


def _next(it: Asked) -> Report:
    net, do = reading.deciding(it.net, it.given, it.do, **it.options)
    if not net.states(it.target):
        return Report("Choose a variable with states, to see what would tell most about it.")
    return next_test(net, it.target, it.given, do=do, **_SAMPLING).report(_MOST_SHOWN)


def _sensitivity(it: Asked) -> Report:
    net, do, role = it.net, it.do or None, it.net[it.target].role
    if role == "chance" and net.states(it.target):
        net, do = reading.deciding(net, it.given, it.do, **it.options)
    state = it.question.get("state") if role == "chance" else None
    return sensitivity(net, it.target, it.given, do=do, state=state, **it.options).report(
        _MOST_SHOWN
    )


def _decision(it: Asked) -> Report:
    return reading.decision(it.net, it.given, it.do, **it.options)


def _scenarios(it: Asked) -> Report:
    """Beside them stand the findings that are set now, unless those are one of them."""
    scenarios, targets = dict(it.net.scenarios), [*map(it.name, it.question.get("targets", ()))]
    if it.given not in map(dict, scenarios.values()):
        scenarios = {"(now)" if it.given else "(no findings)": it.given, **scenarios}  # type: ignore[dict-item]
    targets = targets or reading.outcomes(it.net)
    return compare(it.net, scenarios, targets, do=it.do or None, **it.options).report()


PANELS: dict[str, Callable[[Asked], Report]] = {
    "why": _why,
    "next": _next,
    "sensitivity": _sensitivity,
    "decision": _decision,
    "scenarios": _scenarios,
    "sites": lambda it: reading.sites(it.net),
}
