"""A distribution that any Python function computes."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
lazy from numpy.random import Generator

from metabn.errors import ModelError
from metabn.model.columns import Column, Realised
from metabn.model.distribution import Distribution
from metabn.model.factor import Floats, log
from metabn.model.parts import normal
from metabn.model.parts.arguments import as_number, by_state, normalised
from metabn.model.parts.computed import Computed
from metabn.model.variable import Variable, as_names


class Function(Computed):
    """`fn` takes the values of the `parents` in order: state names, and floats if continuous.

    With `states` it returns `{state: p}`. Without, it returns a SciPy distribution.

    >>> hot = mb.Function(lambda t: {t > 30: 1}, parents=["Heat"], states=[True, False])
    """

    kind = "function"  # though a file cannot hold the code that it needs
    _variables: list[Variable]  # once bound

    def __init__(
        self,
        fn: Callable[..., Any],
        *,
        parents: Iterable[object],
        states: Iterable[object] | None = None,
    ) -> None:
        if not callable(fn):
            raise ModelError(f"A Function needs something to call, not {fn!r}.")
        self.fn = fn
        self.parents = as_names(parents)
        self.states = () if states is None else as_names(states)
        self._counts: list[bool] = []  # whether it returns whole numbers, once it has been called

    def bind(self, variables: Mapping[str, Variable]) -> None:
        self._variables = [variables[name] for name in self.parents]
        self.measure = "mass" if self.states else "density"
        if not all(variable.states for variable in self._variables):  # a call for every case
            self.draw_seconds = 2e-5 if self.states else 5e-4

    def arguments(self) -> dict[str, Any]:
        raise ModelError(
            "A Function is Python code, and a model file never runs code. Write it as an Equation."
        )

    def renamed(self, names: Mapping[str, str]) -> Function:
        parents = [names.get(p, p) for p in self.parents]
        return Function(self.fn, parents=parents, states=self.states or None)

    def describe(self) -> Mapping[str, Any]:
        return {}

    @property
    def free_parameters(self) -> int:
        return 0

    def log_rows(self, columns: Mapping[str, Column]) -> Floats:
        shape = self._shape(columns)
        rows = np.zeros((int(np.prod(shape)), len(self.states)))
        own = Variable("its result", self.states)
        for cases, result, values in self._results(columns, shape):
            try:
                for code, p in by_state(result, own).items():
                    rows[cases, code] = as_number(p, "A probability")
                rows[cases] = normalised(rows[cases[0]], [])
            except ModelError as error:
                raise ModelError(
                    f"Given {values}, the function returned {result!r}. {error}"
                ) from None
        return log(rows).reshape(*shape, -1)

    def log_density(self, own: Column, columns: Mapping[str, Column]) -> Floats:
        if self.states:
            return super().log_density(own, columns)
        shape = np.broadcast_shapes(self._shape(columns), own.shape)
        values = np.broadcast_to(own, shape).ravel()
        logs = np.zeros(len(values))
        for cases, result in self._distributions(columns, shape):
            logs[cases] = (result.logpmf if self._counts[0] else result.logpdf)(values[cases])
        return logs.reshape(shape)

    def draw(self, columns: Mapping[str, Column], count: int, rng: Generator) -> Column:
        if self.states:
            return super().draw(columns, count, rng)
        values = np.zeros(count)
        for cases, result in self._distributions(columns, (count,)):
            if hasattr(result, "rvs"):
                values[cases] = result.rvs(size=len(cases), random_state=rng)
            else:
                values[cases] = result.sample(len(cases), rng=rng)
        return values

    def realise(self, columns: Mapping[str, Column], sources: Floats, rng: Generator) -> Realised:
        if self.states:
            return super().realise(columns, sources, rng)
        shape = np.broadcast_shapes(self._shape(columns), sources[0].shape)
        z = np.broadcast_to(sources[0], shape).ravel()
        values, tail = np.zeros(len(z)), normal.cdf(-np.abs(z))
        for cases, result in self._distributions(columns, shape):
            inverses = (
                (result.ppf, result.isf) if hasattr(result, "rvs") else (result.icdf, result.iccdf)
            )
            for inverse, side in zip(
                inverses, (cases[z[cases] < 0], cases[z[cases] >= 0]), strict=True
            ):
                values[side] = inverse(tail[side]) if len(side) else ()
        return values.reshape(shape), np.where(np.isnan(values), np.nan, 0.0).reshape(shape)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Function):
            return False if isinstance(other, Distribution) else NotImplemented
        return (self.fn, self.parents, self.states) == (other.fn, other.parents, other.states)

    def _shape(self, columns: Mapping[str, Column]) -> tuple[int, ...]:
        return np.broadcast_shapes(*[columns[name].shape for name in self.parents])

    def _distributions(
        self, columns: Mapping[str, Column], shape: tuple[int, ...]
    ) -> Iterator[tuple[Column, Any]]:
        for cases, result, values in self._results(columns, shape):
            if not (
                hasattr(result, "cdf") and (hasattr(result, "rvs") or hasattr(result, "sample"))
            ):
                raise ModelError(
                    f"Given {values}, the function returned {result!r}. It must return a SciPy "
                    "distribution, or else {state: p} with states=[...]."
                )
            counts = hasattr(result, "logpmf") and (
                hasattr(result, "rvs") or result.pmf(result.median()) > 0
            )
            self._counts[:] = self._counts or [counts]
            if counts != self._counts[0]:
                raise ModelError("The function must return densities always, or counts always.")
            yield cases, result

    def _results(
        self, columns: Mapping[str, Column], shape: tuple[int, ...]
    ) -> Iterator[tuple[Column, Any, list[Any]]]:
        """One call for each distinct combination of the parents: (its cases, result, values)."""
        table = np.zeros((int(np.prod(shape)), len(self.parents) + 1))
        for i, name in enumerate(self.parents):
            table[:, i] = np.broadcast_to(columns[name], shape).ravel()
        order = np.lexsort(table.T)
        starts = np.flatnonzero(np.diff(table[order], axis=0).any(axis=1)) + 1
        for cases in np.split(order, starts) if len(order) else ():
            row = zip(self._variables, table[cases[0]].tolist(), strict=False)
            values = [variable.states[int(x)] if variable.states else x for variable, x in row]
            yield cases, self.fn(*values), values
