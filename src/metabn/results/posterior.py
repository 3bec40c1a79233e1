"""The answers that users hold."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from itertools import islice, product
from math import exp, fsum, inf, sqrt
from typing import Any, NamedTuple, Self

import numpy as np
lazy import pandas as pd

from metabn.errors import EvidenceError, TooLarge, TooSmall, UnknownName
from metabn.model import Floats, Model, Variable, as_states
from metabn.reporting import Report, Reported, amount, bars, span, with_error
lazy from metabn.results.intervals import Interval
lazy from metabn.spelling import PLAIN

type Series = pd.Series[float]
type _Ranges = Interval | None  # a NamedTuple would import it at once, but an alias waits

_MOST_SHOWN = 60  # rows of a printed answer


class NoMean(EvidenceError, AttributeError):
    """So that `hasattr` tells whether a posterior has a mean."""


class Provenance(NamedTuple):
    """How an answer was reached."""

    method: str
    exact: bool = True
    errors: list[float] | None = None
    effective_samples: float | None = None
    r_hat: float | None = None
    precision: float = 0.01  # that was asked for
    interval: _Ranges = None


class Posterior(Reported, Mapping[Any, float]):
    """The probability of each state of a variable, given the evidence. Questions return these.

    It is made of a `variable`, the `values` of its states, and the `source` that gave them.

    >>> smoke = mb.example("asia").query("smoke")
    >>> smoke["yes"], smoke.exact, smoke.stderr("yes"), smoke.to_dict()
    (0.5, True, 0.0, {'yes': 0.5, 'no': 0.5})
    """

    __slots__ = ("_source", "_values", "_variable")

    def __init__(self, variable: Variable, values: list[float], source: Provenance) -> None:
        self._variable = variable
        self._values = values
        self._source = source

    @property
    def name(self) -> str:
        return self._variable.name

    @property
    def method(self) -> str:
        """The method that gave the answer, which is never "auto"."""
        return self._source.method

    @property
    def exact(self) -> bool:
        return self._source.exact

    @property
    def effective_samples(self) -> float | None:
        """How many independent cases a sampled answer is worth."""
        return self._source.effective_samples

    @property
    def r_hat(self) -> float | None:
        """How far the chains of a Gibbs answer disagree; 1 is perfect."""
        return self._source.r_hat

    @property
    def mean(self) -> float:
        """Of states that are numbers or intervals. An interval counts as its middle."""
        return fsum(p * x for p, x in self._numbered())

    @property
    def sd(self) -> float:
        """The standard deviation of the same numbers."""
        mean = self.mean
        return sqrt(fsum(p * (x - mean) ** 2 for p, x in self._numbered()))

    def _numbered(self) -> list[tuple[float, float]]:
        states = as_states(self._variable.states)
        if not (numbers := states.numbers):
            if not states or not all(map(PLAIN.fullmatch, states)):
                raise NoMean(f"The states of {self.name!r} are not numbers, so it has no mean.")
            numbers = tuple(map(float, states))
        pairs = [(p, x) for p, x in zip(self._values, numbers, strict=True) if p]
        if not all(abs(x) < inf for _, x in pairs):
            raise NoMean(
                f"{self.name!r} has an open interval. For a mean, give its states `values`."
            )
        return pairs

    def stderr(self, state: Any = None) -> float:
        """The standard error of the probability of a `state`, which is 0 if it is exact."""
        place, errors = self._place(state), self._source.errors
        return errors[place] if errors else 0.0

    def interval(self, state: Any = None) -> tuple[float, float]:
        """How far limited data leaves the chance of a `state` open, or a continuous mean.

        The question must have been asked with `interval=`.

        >>> coin = mb.Network({"Coin": mb.Table({"heads": 0.5, "tails": 0.5}, cases=100)})
        >>> [round(end, 2) for end in coin.query("Coin", interval=0.95).interval("heads")]
        [0.4, 0.6]
        """
        if not (found := self._source.interval):
            raise EvidenceError("Ask with an interval, as in query(..., interval=0.95).")
        if state is None and len(self):
            raise EvidenceError(f"{self.name!r} is discrete, so name one of its states.")
        place = 0 if state is None else self._place(state)
        return found.low[place], found.high[place]

    @property
    def intervals(self) -> Interval | None:
        """Their `level`, every `low` and `high`, and the variables that were taken as `certain`."""
        return self._source.interval

    def with_intervals(self, intervals: Interval) -> Self:
        """A copy that has these `intervals`."""
        other = copy(self)
        other._source = self._source._replace(interval=intervals)
        return other

    def errors(self) -> dict[Any, float]:
        """Every standard error, in the shape of `to_dict`."""
        return dict(zip(self, self._source.errors or [0.0] * len(self), strict=True))

    def to_dict(self) -> dict[Any, float]:
        """The probability of each state."""
        return dict(zip(self._variable.states, self._values))  # noqa: B905 (strict is slower)

    def to_numpy(self) -> Floats:
        """The probabilities, with an axis for each variable."""
        return np.array(self._values)

    def to_pandas(self) -> Series:
        """The probabilities, indexed by state."""
        return pd.Series(self._values, index=self._index(), name="p")

    def __getitem__(self, state: Any) -> float:
        return self._values[self._place(state)]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._variable.states)

    def __len__(self) -> int:
        return len(self._values)

    def chart(self, most: int | None = None) -> str:
        """A bar for each state, or for the first `most`."""
        return self.report(most).text()

    def report(self, most: int | None = _MOST_SHOWN) -> Report:
        """What it prints as: bars for the first `most` states."""
        rows, title = list(islice(zip(self._labels(), self._values, strict=True), most)), self.name
        if as_states(self._variable.states).numbers and hasattr(self, "mean"):
            title += f": mean {amount(self.mean, 4)}"
        chart = bars(title + self._caveat(), rows, self._source.errors)
        if found := self.intervals:
            ranges = map(span, found.low, found.high)
            cells = [[*row, text] for row, text in zip(chart.rows, ranges, strict=False)]
            chart = chart._replace(rows=cells)
        return Report(chart._replace(more=len(self) - len(rows)), found.note if found else "")

    def _caveat(self) -> str:
        if self.exact:
            return ""
        return f"  (sampled: {self.method}, {self.effective_samples:,.0f} effective samples)"

    def _place(self, state: Any) -> int:
        return self._variable.code(state)

    def _labels(self) -> Iterable[str]:
        return as_states(self._variable.states).shown

    def _index(self) -> pd.Index[Any]:
        return pd.Index(self._variable.states, name=self.name)


class JointPosterior(Posterior):
    """The probability of each combination of states, indexed by tuples."""

    __slots__ = ("_variables",)

    def __init__(
        self, variables: Sequence[Variable], values: list[float], source: Provenance
    ) -> None:
        super().__init__(Variable(", ".join(v.name for v in variables), ()), values, source)
        self._variables = variables

    def to_dict(self) -> dict[Any, float]:
        return dict(zip(self, self._values, strict=True))

    def to_numpy(self) -> Floats:
        return np.reshape(self._values, [len(variable.states) for variable in self._variables])

    def __iter__(self) -> Iterator[Any]:
        return product(*[variable.states for variable in self._variables])

    def _place(self, state: Any) -> int:
        states = state if isinstance(state, tuple) else (state,)
        if len(states) != len(self._variables):
            raise UnknownName(f"Give one state for each of {self.name}, not {state!r}.")
        place = 0
        for variable, one in zip(self._variables, states, strict=True):
            place = place * len(variable.states) + variable.code(one)
        return place

    def _labels(self) -> Iterable[str]:
        return map(", ".join, product(*[as_states(each.states).shown for each in self._variables]))

    def _index(self) -> pd.Index[Any]:
        names = [variable.name for variable in self._variables]
        return pd.MultiIndex.from_product([v.states for v in self._variables], names=names)


class Marginals(Reported, Mapping[str, Posterior]):
    """Every variable's posterior."""

    __slots__ = ("_model", "_posteriors")

    def __init__(self, model: Model, posteriors: Sequence[Posterior]) -> None:
        self._model, self._posteriors = model, posteriors

    def __getitem__(self, name: str) -> Posterior:
        return self._posteriors[self._model.id(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._model.names)

    def __len__(self) -> int:
        return len(self._model.names)

    def report(self) -> Report:
        charts = together([self[name] for name in islice(self, _MOST_SHOWN)], _MOST_SHOWN)
        more = len(self) - _MOST_SHOWN
        return Report(*charts.sections, f"and {more:,} more variables" if more > 0 else "")


def together(posteriors: Sequence[Posterior], most: int | None = None) -> Report:
    """Their charts, and one note on all their intervals."""
    charts = [each.report(most).sections[0] for each in posteriors]
    return Report(*charts, note_on(posteriors))


def note_on(posteriors: Iterable[Posterior]) -> str:
    found = [each.intervals for each in posteriors if each.intervals]
    certain = list(dict.fromkeys(name for each in found for name in each.certain))
    return found[0]._replace(certain=certain).note if found else ""


class RangedMarginals(Marginals):
    """Each posterior gets its intervals when it is first fetched."""

    __slots__ = ("_fetch", "_plain")

    def __init__(self, plain: Marginals, ranged: Callable[[Posterior], Posterior]) -> None:
        self._plain, self._fetch = plain, cache(lambda name: ranged(plain[name]))

    def __getitem__(self, name: str) -> Posterior:
        return self._fetch(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._plain)

    def __len__(self) -> int:
        return len(self._plain)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class FlatMarginals(Marginals):
    """All are computed, in one flat array; each is wrapped when it is fetched."""

    __slots__ = ("_source", "_values")

    def __init__(self, model: Model, flat: Floats, source: Provenance) -> None:
        self._model = model
        self._values: list[float] = flat.tolist()
        self._source = source

    def __getitem__(self, name: str) -> Posterior:
        try:
            variable, part = self._model.places[name]
        except KeyError:
            variable, part = self._model.places[self._model.names[self._model.id(name)]]
        return Posterior(variable, self._values[part], self._source)


class Sampled(float):
    """A number that was estimated by sampling. It prints with its standard error."""

    exact = False
    stderr: float
    effective_samples: float
    method: str

    def __new__(
        cls, value: float, stderr: float = 0, effective: float = 0, method: str = ""
    ) -> Self:
        self = super().__new__(cls, value)
        self.stderr, self.effective_samples, self.method = stderr, effective, method
        return self

    def __repr__(self) -> str:
        return with_error(f"{float(self):.6g}", f"{self.stderr:.2g}") + " (sampled)"


@dataclass(frozen=True)
class Assignment:
    """The most probable states of some variables, taken together."""

    states: dict[str, str]
    log_probability: float

    @property
    def probability(self) -> float:
        """The chance of this assignment, given the evidence."""
        return probability_from(self.log_probability)


def probability_from(log_probability: float) -> float:
    """A probability from its logarithm, never rounded to 0."""
    if log_probability > 709:
        raise TooLarge(f"The density is e^{float(log_probability):.6g}. Use log_probability.")
    probability = exp(log_probability)
    if probability < sys.float_info.min and log_probability > -inf:
        raise TooSmall(
            f"The probability is e^{log_probability:.6g}, too small for a float. "
            "Use log_probability."
        )
    if isinstance(log := log_probability, Sampled):
        return Sampled(probability, probability * log.stderr, log.effective_samples, log.method)
    return probability
