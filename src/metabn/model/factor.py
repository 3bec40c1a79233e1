"""Factors: what every discrete distribution is lowered to for exact inference."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Scope = tuple[int, ...]

ROUNDING = 1e-14  # numbers that differ by less than this share are the same
MOST_CELLS = 50_000_000  # in a table that the library builds for a model


def spread[Array: NDArray[Any]](table: Array, scope: Scope, union: Scope) -> Array:
    """A view of the table that broadcasts over the axes of `union`."""
    ordered = table.transpose([scope.index(v) for v in union if v in scope])
    return cast(Array, ordered[(*[_ALL if v in scope else None for v in union], ...)])


def log(values: Floats) -> Floats:
    """The natural logarithm, which is quietly -inf at zero."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(values))


def log_sum(logs: Floats, axis: int | tuple[int, ...] | None = None) -> Floats:
    """The logarithm of a sum of numbers that are given by their logarithms."""
    top = np.max(logs, axis=axis, keepdims=True)
    top = np.where(np.isfinite(top), top, 0.0)
    return np.asarray(log(np.exp(logs - top).sum(axis=axis)) + np.squeeze(top, axis=axis))


class Factor(NamedTuple):
    """An array of numbers in [0, 1] with one axis for each variable of its scope."""

    scope: Scope
    values: Floats
    exact_logs: Floats | None = None  # kept where a value may be too small for a float

    @classmethod
    def from_logs(cls, scope: Scope, logs: Floats) -> Self:
        return cls(scope, np.asarray(np.exp(logs)), np.asarray(logs))

    def logs(self) -> Floats:
        return log(self.values) if self.exact_logs is None else self.exact_logs

    def given(self, states: Mapping[int, int]) -> Factor:
        """The part of the factor where these variables have these states."""
        if states.keys().isdisjoint(self.scope):
            return self
        at = (*[states.get(v, _ALL) for v in self.scope], ...)
        scope = tuple([v for v in self.scope if v not in states])
        logs = self.exact_logs
        return Factor(scope, self.values[at], None if logs is None else logs[at])

    def over(self, scope: Scope, sizes: Sequence[int]) -> Factor:
        """The factor over a scope that holds its own."""
        if scope == self.scope:
            return self

        def wide(cells: Floats) -> Floats:
            return spread(cells, self.scope, scope) + np.zeros([sizes[v] for v in scope])

        logs = self.exact_logs
        return Factor(scope, wide(self.values), None if logs is None else wide(logs))

    def reordered(self, v: int, codes: NDArray[Any]) -> Factor:
        """The factor with the states of `v` taken in this order."""
        if v not in self.scope:
            return self
        axis, logs = self.scope.index(v), self.exact_logs
        values = self.values.take(codes, axis)
        return Factor(self.scope, values, None if logs is None else logs.take(codes, axis))


_ALL = slice(None)
