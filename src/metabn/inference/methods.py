"""The methods that can answer a question, and the rule for trying them in turn."""

from collections.abc import Callable, Sequence
from math import inf
from numbers import Integral, Real
from typing import Any, NamedTuple, Protocol

import numpy as np

from metabn.errors import EvidenceError, TooLarge, suggestion
from metabn.model import Evidence, Floats, Scope
from metabn.results.posterior import Marginals, Posterior

EXACT = ("auto", "enumeration", "elimination", "junction-tree")
SAMPLERS = ("rejection", "weighting", "gibbs", "importance")
METHODS = (*EXACT, "integration", *SAMPLERS)

PRECISION = 0.01
SECONDS = 10  # of estimated work, after which an answer keeps the error that it has
RAREST = 1e-9  # chance that is held to the precision; one below it gets the same absolute error


class How(NamedTuple):
    """All but `method` matter only if the answer is not exact.

    An answer is precise when two standard errors are within `precision` of its own size.
    """

    method: str = "auto"
    samples: int | None = None
    seed: int | None = None
    precision: float = PRECISION

    @property
    def seconds(self) -> float:
        """Whoever asks for more digits will wait longer for them."""
        return SECONDS if self.precision >= PRECISION else 6 * SECONDS

    def for_chances(self, chances: Floats) -> Floats:
        """The standard errors that would do."""
        return np.asarray(np.maximum(chances, RAREST) * (self.precision / 2))

    def for_moments(self, moments: Floats) -> Floats:
        """The same for a mean, a mean absolute deviation and a variance, or the first of those."""
        if not len(moments):
            return moments
        size = size_of(moments[0], moments[1])
        return np.asarray(np.array([size, inf, *(8 * moments[2:])]) * (self.precision / 2))


def size_of(mean: Any, deviation: float) -> Any:
    """What the precision of a mean is a share of. A mean of 0 has no size of its own."""
    return np.maximum(np.abs(mean), 0.2 * deviation)


def how_from(method: str, samples: int | None, seed: int | None, precision: float) -> How:
    """A user's options, checked."""
    if precision is not PRECISION and not (
        isinstance(precision, Real) and 1e-6 <= precision <= 0.5
    ):
        raise EvidenceError(f"The precision is a share from 1e-6 to 0.5, not {precision!r}.")
    return How(
        method,
        samples if samples is None else whole(samples, "number of samples", 1),
        seed,
        precision,
    )


class Method(Protocol):
    """It gives None for impossible evidence, and raises `TooLarge` if it cannot run."""

    def posterior(self, target: int, evidence: Evidence, how: How) -> Posterior | None: ...

    def joint(self, targets: Scope, evidence: Evidence, how: How) -> Posterior | None: ...

    def marginals(self, evidence: Evidence, how: How) -> Marginals | None: ...

    def log_probability(self, evidence: Evidence, how: How) -> float: ...


def method_named[M](name: str, exact: M, integrated: M, sampled: M) -> M:
    if name not in METHODS:
        raise EvidenceError(f"There is no method {name!r}. {suggestion(name, METHODS)}")
    return exact if name in EXACT else integrated if name == "integration" else sampled


def in_turn[M, Answer](
    methods: Sequence[M], ask: Callable[[M], Answer], past: type[TooLarge] = TooLarge
) -> Answer:
    """The answer of the first method that does not refuse with the error `past`."""
    for method in methods[:-1]:
        try:
            return ask(method)
        except past:
            pass
    return ask(methods[-1])


def whole(number: object, what: str, least: int) -> int:
    if isinstance(number, float) and number.is_integer():
        number = int(number)
    if not isinstance(number, Integral) or int(number) < least:
        raise EvidenceError(
            f"The {what} must be a whole number of {least} or more, not {number!r}."
        )
    return int(number)
