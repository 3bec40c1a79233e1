"""Findings as users give them, checked and coded for the engines."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from math import inf
from numbers import Real
from typing import Any

import numpy as np

from metabn.errors import EvidenceError, ModelError
from metabn.model.factor import Factor, Floats, log
from metabn.model.model import Model
from metabn.model.parts.arguments import as_floats, in_order
from metabn.model.states import as_states
from metabn.model.variable import Variable

Findings = Mapping[Any, Any]


class Likelihood:
    """An uncertain finding, such as a sensor's: the `weights` say how likely each state makes it.

    >>> posterior = mb.example("asia").query("lung", {"xray": mb.Likelihood({"yes": 9, "no": 2})})
    """

    def __init__(self, weights: Mapping[Any, float]) -> None:
        if not hasattr(weights, "items"):
            raise EvidenceError(f"A likelihood maps each state to a weight; {weights!r} does not.")
        self.weights = dict(weights.items())

    def __repr__(self) -> str:
        return f"Likelihood({self.weights})"


class Between:
    """A finding that a continuous variable lies from `low` to `high`. An end may be None.

    >>> posterior = mb.example("harvest").query("Subsidy", {"Cost": mb.Between(8, None)})
    """

    def __init__(self, low: float | None, high: float | None) -> None:
        ends = -inf if low is None else low, inf if high is None else high
        if not all(isinstance(end, Real) for end in ends) or not ends[0] < ends[1]:
            raise EvidenceError(
                f"Between needs two numbers, the lower first; got {low!r}, {high!r}."
            )
        self.low, self.high = map(float, ends)

    def __repr__(self) -> str:
        return f"Between({self.low}, {self.high})"


@dataclass(slots=True)
class Evidence:
    """Checked findings, by variable position."""

    states: dict[int, int] = field(default_factory=dict)
    weights: dict[int, Factor] = field(default_factory=dict)  # each scaled to a maximum of 1
    numbers: dict[int, float] = field(default_factory=dict)
    intervals: dict[int, Between] = field(default_factory=dict)
    log_scale: float = 0.0  # what the scaling of the weights took away

    @property
    def variables(self) -> list[int]:
        return [*self.states, *self.weights, *self.numbers, *self.intervals]

    @property
    def known(self) -> Mapping[int, float]:
        """The variables whose value is certain."""
        return {**self.states, **self.numbers} if self.numbers else self.states

    def only(self, variables: Iterable[int]) -> Evidence:
        """The findings on these variables, up to scale."""
        kept = set(variables)
        kinds: list[dict[int, Any]] = [self.states, self.weights, self.numbers, self.intervals]
        states, weights, numbers, intervals = (
            {v: kind[v] for v in kind if v in kept} for kind in kinds
        )
        return Evidence(states, weights, numbers, intervals)

    def with_states(self, states: dict[int, int]) -> Evidence:
        """The same once these variables are certain too, up to scale."""
        weights = {v: each for v, each in self.weights.items() if v not in states}
        return replace(self, states=self.states | states, weights=weights)

    def describe(self, v: int, variable: Variable) -> str:
        """One finding in words."""
        shown = as_states(variable.states).shown
        if v in self.known:
            value = shown[self.states[v]] if v in self.states else f"{self.numbers[v]:g}"
            return f"{variable.name}={value}"
        if between := self.intervals.get(v):
            return f"{variable.name} between {between.low:g} and {between.high:g}"
        allowed = np.flatnonzero(self.weights[v].logs() > -np.inf)
        return f"{variable.name} in {{{', '.join(shown[code] for code in allowed)}}}"


def read_evidence(model: Model, findings: Findings | None) -> Evidence:
    """Check a user's findings against the model."""
    evidence = Evidence({}, {}, {}, {})
    if findings is None:
        return evidence
    if not hasattr(findings, "items"):
        raise EvidenceError(f"Evidence maps variables to findings; {findings!r} does not.")
    ids, variables, states = model.ids, model.variables, evidence.states
    for name, finding in findings.items():
        moderate = type(finding) is float and -1e150 < finding < 1e150
        if moderate and variables[v := model.id(name)].domain == "reals" and v not in model.scales:
            evidence.numbers[v] = finding
            continue
        try:  # exact names are by far the most common, and this loop is on every query's path
            v = ids[name]
            states[v] = variables[v].codes[finding]
        except KeyError, TypeError:
            v = model.id(name)
            _add(evidence, v, variables[v], finding)
    count = len(findings)
    if len(states) + len(evidence.numbers) < count and len(set(evidence.variables)) < count:
        raise EvidenceError(f"The findings {list(findings)} name a variable twice.")
    return evidence


def typed_amount(name: str, text: str) -> float | Between:
    """A finding on a continuous variable, as people type it."""
    text = text.strip().replace("\N{EN DASH}", "-").replace("\N{MINUS SIGN}", "-")
    text = re.sub(r"^<=?(.*)", r"..\1", re.sub(r"^>=?(.*)", r"\1..", text))
    ends = (
        re.split(r"\.\.|\s+to\s+|(?<=[\d.])\s*-", text, maxsplit=1) if "..." not in text else [text]
    )
    try:
        low, *high = (float(end) if end.strip() or not ends[1:] else None for end in ends)
    except ValueError:
        raise EvidenceError(
            f"{name!r} is continuous: type a number such as 2.5, or a range such as 2..3, "
            f"2.. or ..3; not {text!r}."
        ) from None
    if high and low is not None and high[0] is not None and not low < high[0]:
        raise EvidenceError(f"A range of {name!r} takes its lower end first; {text!r} does not.")
    return Between(low, high[0]) if high else low or 0.0


def _add(evidence: Evidence, v: int, variable: Variable, finding: object) -> None:
    if not variable.states:
        if isinstance(finding, Between):
            evidence.intervals[v] = finding
        elif isinstance(finding, Real) and not isinstance(finding, bool) and _moderate(finding):
            if variable.excludes(float(finding)):
                raise EvidenceError(f"{variable.name!r}: {finding!r} is not a count.")
            variable.warn_if_beyond(float(finding))
            evidence.numbers[v] = float(finding)
        else:
            raise EvidenceError(
                f"{variable.name!r} is continuous: give a finite number or Between(low, high), "
                f"not {finding!r}."
            )
    elif isinstance(finding, Between):
        raise EvidenceError(f"{variable.name!r} is discrete: give a set of states, not {finding}.")
    elif isinstance(finding, Likelihood):
        logs = log(_weights(variable, finding))
        evidence.weights[v] = Factor.from_logs((v,), logs - logs.max())
        evidence.log_scale += float(logs.max())
    elif isinstance(finding, set | frozenset | list | tuple):
        codes = {variable.code(state) for state in finding}
        if not codes:
            raise EvidenceError(f"The set of states for {variable.name!r} is empty.")
        if len(codes) == 1:
            evidence.states[v] = codes.pop()
        else:
            allowed = [float(code in codes) for code in range(len(variable.states))]
            evidence.weights[v] = Factor((v,), np.array(allowed))
    elif isinstance(finding, Mapping):
        raise EvidenceError(f"To weigh the states of {variable.name!r}, use Likelihood({finding}).")
    elif finding is None:  # it must not pass for a state that is named "None"
        raise EvidenceError(f"The finding for {variable.name!r} is None. Leave it out if unknown.")
    else:
        evidence.states[v] = variable.code(finding)


def _weights(variable: Variable, finding: Likelihood) -> Floats:
    what = f"The likelihood for {variable.name!r}"
    try:
        weights = as_floats(in_order(finding.weights, [variable], "weight"), "It")
    except ModelError as error:
        raise EvidenceError(f"{what} must weigh every state. {error}") from None
    if weights.ndim != 1 or not np.all(np.isfinite(weights) & (weights >= 0)) or not weights.any():
        raise EvidenceError(
            f"{what} needs finite weights of 0 or more, not all 0; it has {finding.weights}."
        )
    return weights


def _moderate(number: Any) -> bool:
    return bool(abs(number) < 1e150)  # so that its square is finite
