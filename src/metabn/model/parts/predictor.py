"""An intercept plus weighted parents, as Gaussian, logit, probit and softmax nodes use."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from metabn.errors import ModelError
from metabn.model.columns import Column
from metabn.model.factor import Floats
from metabn.model.parts.arguments import as_mapping, as_number, by_state
from metabn.model.variable import Variable, is_list

_WORDS = ("above", "below", "minus", "is")
_FORM = 'a weight and one or two parts, such as [0.5, ["Age", "above", 40], ["Sex", "is", "m"]]'


class Part(NamedTuple):
    """Of a term: how far a number is above or below `at`, or less that; or 1 in one state."""

    name: str
    word: str
    at: Any


Terms = tuple[tuple[float, tuple[Part, ...]], ...]


def as_terms(given: Iterable[Any]) -> Terms:
    """From the lists that users write."""
    terms = []
    for term in given if is_list(given) else [[]]:
        try:
            weight, *rest = term
            parts = tuple([Part(str(name), word, at) for name, word, at in rest])
        except TypeError, ValueError:
            parts = ()
        if not 1 <= len(parts) <= 2 or any(part.word not in _WORDS for part in parts):
            raise ModelError(f"A term is {_FORM}, with the words {_WORDS}; not {term!r:.80}.")
        terms.append((as_number(weight, "A term's weight"), parts))
    return tuple(terms)


def plain_terms(terms: Terms) -> dict[str, Any]:
    """The reverse, as a constructor's argument, which is left out if there are none."""
    return {"terms": [[w, *map(list, parts)] for w, parts in terms]} if terms else {}


def parents_in(weights: Iterable[object], terms: Terms) -> tuple[str, ...]:
    more = dict.fromkeys(part.name for _, parts in terms for part in parts)
    return (*(own := [*map(str, weights)]), *[name for name in more if name not in own])


class Inputs(dict[Any, Column]):
    """Parents' scores by name, and parts of terms, each worked out once."""

    def __init__(self, variables: Mapping[str, Variable], columns: Mapping[str, Column]) -> None:
        self.variables, self.columns = variables, columns

    def __missing__(self, key: str | Part) -> Column:
        if isinstance(key, str):
            scale = self.variables[key].scale
            found = scale.score(self.columns[key]) if scale else self.columns[key]
        elif key.word == "is":
            found = self.columns[key.name] == self.variables[key.name].codes[key.at]
        elif key.word == "minus":
            found = self[key.name] - key.at
        else:
            gap = self[key.name] - key.at
            found = np.maximum(gap if key.word == "above" else -gap, 0)
        self[key] = found
        return found


class Predictor:
    """Checked weights: a number for a continuous parent, `{state: w}` for a discrete one."""

    def __init__(
        self,
        intercept: object,
        weights: Mapping[Any, Any],
        variables: Mapping[str, Variable],
        terms: Terms = (),
    ) -> None:
        self.intercept = as_number(intercept, "The mean or intercept")
        self.variables = {name: variables[name] for name in parents_in(weights, terms)}
        self.slopes: dict[str, float] = {}
        self.shifts: dict[str, Floats] = {}  # states that are not listed add nothing
        self.listed: dict[str, dict[str, int]] = {}  # those states, with their codes
        checked: dict[str, Any] = {}
        for key, weight in weights.items():
            parent = variables[name := str(key)]
            what = f"The weight of {name!r}"
            if not parent.states:
                checked[name] = self.slopes[name] = as_number(
                    weight, f"{what}, a continuous parent,"
                )
                continue
            if not isinstance(weight, Mapping):
                raise ModelError(f"{what}, a discrete parent, must be {{state: weight}}.")
            listed = {code: as_number(w, what) for code, w in by_state(weight, parent).items()}
            self.shifts[name] = np.array([listed.get(c, 0.0) for c in range(len(parent.states))])
            self.listed[name] = {parent.states[code]: code for code in listed}
            checked[name] = {parent.states[code]: w for code, w in listed.items()}
        self.weights = as_mapping(checked, "The weights")
        self.terms = tuple([(w, tuple(map(self._checked, parts))) for w, parts in terms])
        # The continuous parents in which it is not linear.
        self.curved = {p.name for _, parts in self.terms for p in parts if p.word != "is"}

    @property
    def free_parameters(self) -> int:
        shifts = (min(len(self.weights[name]), len(row) - 1) for name, row in self.shifts.items())
        return 1 + len(self.slopes) + sum(shifts) + len(self.terms)

    @property
    def width(self) -> int:
        """How many coefficients it has."""
        return 1 + len(self.slopes) + sum(map(len, self.listed.values())) + len(self.terms)

    def __call__(self, columns: Mapping[str, Column], inputs: Inputs | None = None) -> Floats:
        """The sum, leaving out the weight of any continuous parent that has no column."""
        inputs = Inputs(self.variables, columns) if inputs is None else inputs
        sums = {(): np.asarray(self.intercept)}  # by shape, so that few additions are broadcast

        def add(term: Any) -> None:
            sums[term.shape] = sums[term.shape] + term if term.shape in sums else term

        for name, row in self.shifts.items():
            add(row.take(columns[name]))
        for name, slope in self.slopes.items():
            if name in columns:
                add(np.multiply(slope, inputs[name]))
        for weight, (first, *rest) in self.terms:
            add(
                np.multiply(weight, inputs[first]) * inputs[rest[0]]
                if rest
                else np.multiply(weight, inputs[first])
            )
        total, *others = sorted(sums.values(), key=np.size)
        return np.asarray(sum(others, total))

    def _checked(self, part: Part) -> Part:
        parent = self.variables[part.name]
        if bool(parent.states) != (part.word == "is"):
            kind, words = ("discrete", '"is"') if parent.states else ("continuous", _WORDS[:3])
            raise ModelError(f"{part.name!r} is {kind}, so a term takes it with {words}.")
        if parent.states:
            return part._replace(at=parent.states[parent.code(part.at, ModelError)])
        return part._replace(at=as_number(part.at, f"The point of {part.name!r} in a term"))


def zero_weights(parents: Sequence[Variable]) -> dict[str, Any]:
    """A weight for each continuous parent, and for each state of a discrete one but its first."""
    return {p.name: dict.fromkeys(p.states[1:], 0.0) if p.states else 0.0 for p in parents}


def renamed_in(arguments: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """A score's plain arguments, with other names for some parents."""
    found = {
        **arguments,
        "weights": {names.get(p, p): w for p, w in arguments.get("weights", {}).items()},
    }
    if terms := arguments.get("terms"):
        found["terms"] = [
            [w, *[[names.get(p, p), *rest] for p, *rest in parts]] for w, *parts in terms
        ]
    return found
