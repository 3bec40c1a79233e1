"""The page's side panels."""

from itertools import islice, product
from math import prod
from typing import Any

from metabn.analysis.explanation import explain
from metabn.analysis.information import next_test
from metabn.decisions import solve, value_of_information
from metabn.model import Distribution, as_names
from metabn.network import Network
from metabn.reporting import Report, Section
from metabn.view.page.question import Question
from metabn.view.pictures.beliefs import intervened

SAMPLES = 20_000  # few enough for a click; the page shows the errors
_MOST_ROWS, _MOST_TESTS, _MOST_CANDIDATES = 200, 15, 12


def _node(net: Network, question: Question) -> Report:
    return Report(*_definition(net, net[question.target], ""))


def _why(net: Network, question: Question) -> Report:
    net = intervened(net, question.given, question.do)
    found = explain(net, question.target, question.given, samples=SAMPLES, seed=0)
    return Report(
        *found.report(_MOST_ROWS).sections,
        "" if len(found) else "Observe something to see what moves it.",
        "What is forced stays so in all these figures." if question.do else "",
    )


def _next(net: Network, question: Question) -> Report:
    net = intervened(net, question.given, question.do)
    return next_test(net, question.target, question.given, samples=SAMPLES, seed=0).report(
        _MOST_TESTS
    )


def _decision(net: Network, question: Question) -> Report:
    net = intervened(net, question.given, question.do)
    best = solve(net, question.given, samples=SAMPLES, seed=0)
    sections = best.report(outcomes=False).sections
    if best.policy:
        prices = value_of_information(net, given=question.given, samples=SAMPLES, seed=0)
        sections += prices.report(_MOST_ROWS).sections
    return Report(*sections)


def _definition(net: Network, each: Distribution, title: str) -> list[Section | str]:
    """A node's own distribution."""
    title += type(each).__name__
    if each.selector:
        parts: list[Section | str] = [f"{title} on {', '.join(each.selector)}"]
        for key, candidate in islice(each.candidates.items(), _MOST_CANDIDATES):
            parts += _definition(net, candidate, f"If {', '.join(as_names(key))}: ")
        more = len(each.candidates) - _MOST_CANDIDATES
        return [*parts, f"And {more:,} more candidates" if more > 0 else ""]
    if each.array is not None:
        axes, own = [net.states(parent) for parent in each.parents], each.states or ("utility",)
        numbers = each.array.reshape(-1, len(own))[:_MOST_ROWS].tolist()
        rows = [[*key, *row] for row, key in zip(numbers, product(*axes), strict=False)]
        return [Section(title, [*each.parents, *own], rows, prod(map(len, axes)) - len(rows))]
    if not (rows := _flat(each.describe(), ())):
        return [title]
    return [Section(title, ["parameter", "value"], rows[:_MOST_ROWS], len(rows[_MOST_ROWS:]))]


def _flat(value: Any, path: tuple[str, ...]) -> list[list[Any]]:
    if isinstance(value, Distribution):
        value = {"kind": value.kind, **value.describe()}
    if isinstance(value, dict):
        return [row for key, each in value.items() for row in _flat(each, (*path, str(key)))]
    if isinstance(value, list | tuple):
        if any(isinstance(each, dict) for each in value):
            return [row for each in value for row in _flat(each, path)]
        value = ", ".join(map(str, value))
    return [[" / ".join(path), value]]


PANELS = {"node": _node, "why": _why, "next": _next, "decision": _decision}
