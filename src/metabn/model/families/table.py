"""The conditional probability table."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from functools import cached_property
from math import fsum, prod
from typing import Any, Self

import numpy as np
lazy from numpy.random import Generator

from metabn.errors import ModelError, TooLarge, listing
from metabn.model.columns import Column
from metabn.model.distribution import Distribution
from metabn.model.experience import Experience, Pulls
from metabn.model.factor import MOST_CELLS, Factor, Floats, log, log_sum
from metabn.model.parts.arguments import (
    as_floats,
    by_tuple,
    in_order,
    nested,
    normalised,
    read_only,
    row_keys,
    row_name,
)
from metabn.model.prior import Alike, Prior, Statistics
from metabn.model.variable import Variable, as_names
from metabn.model.views import Lowering
lazy from metabn.model.parts.picking import Picker, count_cells, row_of
lazy from metabn.model.parts.slips import mistyped_row, slip
lazy from metabn.model.parts.smoothing import imagined_counts

_CACHED = ("_log_cells", "_picker")
_UNSEEN = 0.5  # cases, that intervals allow a state which was hardly seen
_MOST_IMAGINED = 2.0  # cases in a row, that count towards its experience
_MOST_FITTED = 20_000_000  # cells; fitting holds several arrays of that size


class Table(Distribution):
    """One row of probabilities for each combination of the states of its `parents`.

    `rows` is `{state: p}` for a root, `{parent state or tuple of them: row}`, or an array with
    the axes (parents..., own states). A row is `{state: p}`, or a list in the order of `states`.
    One entry of a row may be "rest". With `logs`, the rows hold natural logarithms.
    `cases` says how many cases a row's numbers weigh as: one number, or one for each row.
    It is checked when a network is built, so that an error can name the variable.

    >>> wet = mb.Table([[0.9, 0.1], [0.2, 0.8]], states=["yes", "no"], parents=["Rain"])
    """

    kind, domain, watches = "table", "categories", ()
    static = True
    draw_seconds = 5e-9

    def __init__(
        self,
        rows: Any,
        *,
        states: Iterable[object] | None = None,
        parents: Iterable[object] = (),
        logs: bool = False,
        cases: Any = None,
    ) -> None:
        self.experience = Experience.stated(cases)
        self.parents = as_names(parents)
        self._rows = snapshot(rows)
        self._given_logs = logs
        self.states = self._named_states() if states is None else as_names(states)
        self._axes: tuple[tuple[str, ...], ...] | None = None  # the parents' states, once bound
        self._logs: Floats | None = None

    @property
    def array(self) -> Floats:
        """The probabilities, read-only, with the axes (parents..., own states)."""
        if self._axes is None:
            if self.parents:
                raise ModelError("Take the table from a network, which knows its parents' states.")
            return self.checked({}).array
        rows: Floats = self._rows
        return read_only(rows)

    @property
    def logs(self) -> Floats:
        """The natural logarithms of `array`."""
        return log(self.array) if self._logs is None else self._logs.copy()

    @property
    def exact_logs(self) -> Floats | None:
        """The logarithms, if `array` cannot hold every probability."""
        return None if self._logs is None else read_only(self._logs)

    @property
    def free_parameters(self) -> int:
        return prod(self.array.shape[:-1]) * (len(self.states) - 1)

    def arguments(self) -> dict[str, Any]:
        numbers = self.array if self._logs is None else self._logs
        rows: Any = numbers.reshape(-1, len(self.states)).tolist()
        if self._logs is not None:  # JSON has no infinity
            rows = [[x if x > -np.inf else "-inf" for x in row] for row in rows]
        arguments: dict[str, Any] = {"states": list(self.states)}
        if self.parents:
            arguments["parents"] = list(self.parents)
        if self._logs is not None:
            arguments["logs"] = True
        labelled = nested(zip(row_keys(self._axes), rows, strict=True)) if self._axes else rows[0]
        return {**arguments, "rows": labelled}

    def stated_experience(self) -> dict[str, Any]:
        found = super().stated_experience()
        for key, shape in (("cases", (-1,)), ("counted", (-1, len(self.states)))):
            if isinstance(numbers := getattr(self.experience, key, None), np.ndarray):
                rows = numbers.reshape(shape).tolist()
                found[key] = nested(zip(row_keys(self._axes or ()), rows, strict=True))
        return found

    def checked(self, variables: Mapping[str, Variable]) -> Self:
        if self._axes == tuple([variables[name].states for name in self.parents]):
            return self
        return super().checked(variables)

    def bind(self, variables: Mapping[str, Variable]) -> None:
        parents = [variables[name] for name in self.parents]
        if not self.states:
            raise ModelError("Name the table's states, with states=[...] or {state: p} rows.")
        for parent in parents:
            if not parent.states:
                raise ModelError(f"A table cannot have the continuous parent {parent.name!r}.")
        if self._axes is None:
            rows = self._as_array(parents)
            if self._given_logs:
                if np.any((rows < -700) & (rows > -np.inf)):
                    self._logs = rows
                rows = np.exp(np.minimum(rows, 700))
            by_hand, self._rows = not isinstance(self._rows, np.ndarray), normalised(rows, parents)
            if by_hand and (row := mistyped_row(rows)) is not None:
                total = rows.reshape(-1, len(self.states))[row].sum()
                slip(
                    f"The {row_name(parents, row)} sums to {total:.9g}, which is off by as much as "
                    'one of its entries. Write "rest" for the largest.'
                )
            if self._logs is not None and np.abs(shift := log_sum(self._logs, -1)).max() > 1e-13:
                self._logs = self._logs - shift[..., None]
        else:
            at = np.ix_(*map(positions_of, self._axes, parents))
            self._rows, self._logs = self._rows[at], None if self._logs is None else self._logs[at]
            for stale in _CACHED:
                vars(self).pop(stale, None)
        if past := self.experience:
            cases, counted = (
                x[at] if self._axes and np.ndim(x) else x for x in (past.cases, past.counted)
            )
            cases = cases if isinstance(cases, float) else _by_row(cases, parents, ())
            counted = (
                counted
                if isinstance(counted, bool)
                else _by_row(counted, parents, (len(self.states),))
            )
            self.experience = past._replace(cases=cases, counted=counted)
        self._axes = tuple([parent.states for parent in parents])

    @classmethod
    def blank(cls, child: Variable, parents: Sequence[Variable]) -> Table:
        shape = [len(each.states) for each in (*parents, child)]
        if 0 in shape:
            raise ModelError("A table and its parents must be discrete.")
        if prod(shape) > _MOST_FITTED:
            raise TooLarge(
                f"It has {len(parents)} parents, so its table would hold {prod(shape):.3g} "
                f"numbers; the limit is {_MOST_FITTED:,}. Use a gate or a Softmax."
            )
        names = [parent.name for parent in parents]
        return cls(np.full(shape, 1 / shape[-1]), states=child.states, parents=names)

    def renamed(self, names: Mapping[str, str]) -> Table:
        other = self.with_experience(None)._thawed()
        other.parents, other._frozen = tuple([names.get(p, p) for p in self.parents]), True
        return other

    def factors(self, child: int, lowering: Lowering) -> list[Factor]:
        scope = (*[lowering.ids[name] for name in self.parents], child)
        return [Factor(scope, self._rows, self._logs)]

    def log_density(self, own: Column, columns: Mapping[str, Column]) -> Floats:
        cell = row_of([*[columns[name] for name in self.parents], own], self._rows.shape)
        return np.asarray(self._log_cells.take(cell))

    def draw(self, columns: Mapping[str, Column], count: int, rng: Generator) -> Column:
        row = row_of([columns[name] for name in self.parents], self._rows.shape[:-1])
        return self._picker.draw(row, count, rng)

    def statistics(
        self, own: Column, columns: Mapping[str, Column], weights: Floats | None, prior: Prior
    ) -> Statistics:
        cells = row_of([*[columns[name] for name in self.parents], own], self._rows.shape)
        return [count_cells(cells, weights, self._rows.size)]

    def refit(self, statistics: Statistics, prior: Prior) -> Table:
        counts = statistics[0].reshape(self._rows.shape) + _imagined(prior)
        counts[counts.sum(axis=-1) == 0] = 1  # a row that was never seen is uniform
        return self._like(counts / counts.sum(axis=-1, keepdims=True))

    def log_prior(self, prior: Prior) -> float:
        counts = np.ravel(_imagined(prior))
        return float((counts * np.where(counts > 0, self._log_cells, 0)).sum())

    def suited(self, alike: Alike, prior: Prior) -> list[Prior]:
        each = [counts.reshape(self._rows.shape).astype(np.float64) for _, (counts,) in alike]
        return [prior._replace(counts=imagined_counts(counts)) for counts in each]

    def keeping(self, before: Self, statistics: Statistics) -> tuple[Table, list[str]]:
        unseen = statistics[0].reshape(self._rows.shape).sum(axis=-1) == 0
        if not unseen.any():
            return self, []
        parents = list(map(Variable, self.parents, self._axes or ()))
        names = [row_name(parents, row) for row in np.flatnonzero(unseen)[:1000].tolist()]
        return self._like(np.where(unseen[..., None], before.array, self._rows)), names

    def experienced(self, statistics: Statistics, rows: float, prior: Prior) -> Table:
        seen, past = statistics[0].reshape(self._rows.shape), prior.past
        imagined: Any = _imagined(prior)
        counted: Any = past.counted if past else True
        if np.ndim(counted):
            counted = counted + seen
        elif prior.counts is not None and not past:  # they were made from these very rows
            imagined = imagined / np.maximum(
                imagined.sum(axis=-1, keepdims=True) / _MOST_IMAGINED, 1
            )
            shown = seen.any(axis=-1, keepdims=True)  # of any other row, nothing is known
            counted = (seen + imagined * shown).round(6) if self.parents else True
        cases = (seen + imagined).sum(axis=-1)
        return self.with_experience(
            Experience(read_only(cases) if cases.ndim else float(cases), counted=counted)
        )

    def allowing_unseen(self) -> Table:
        if not self.experience or (counted := self.experience.counted) is False:
            return self
        counts = self._rows * np.maximum(self.cases, 2)[..., None] if counted is True else counted
        if counts.min() >= (least := min(_UNSEEN, 2 / len(self.states))) and counted is True:
            return self
        counts = np.maximum(counts, least)
        return self._like(counts / counts.sum(axis=-1, keepdims=True), self.experience)

    def as_prior(self, prior: Prior) -> Prior:
        # A sliver keeps a row that weighs nothing as it is, until a case falls in it.
        counts = np.maximum(self.cases, 1e-12)[..., None] * self._rows
        return prior._replace(counts=counts, past=self.experience)

    def influence(self, pulls: Pulls) -> list[Any]:
        rows: Any = 0
        for name, size in zip(self.parents, self._rows.shape, strict=False):
            rows = rows * size + pulls.columns[name].astype(np.intp, copy=False)
        roots = np.sqrt(self._rows + 1e-300).reshape(-1, len(self.states))
        return [
            pulls.by_row(rows, roots, np.sqrt(np.ravel(self.cases) + np.ones(len(roots)))[:, None])
        ]

    def restart(self, prior: Prior, rng: Generator | None) -> Table:
        *shape, size = self._rows.shape
        return self._like(
            rng.dirichlet([2] * size, shape) if rng else np.full((*shape, size), 1 / size)
        )

    def _like(self, rows: Floats, experience: Experience | None = None) -> Table:
        """With other rows, which are known to fit and to sum to 1, so that it stays bound."""
        copy = self._thawed()
        for stale in _CACHED:
            vars(copy).pop(stale, None)
        vars(copy).update(_rows=rows, _logs=None, experience=experience, _frozen=True)
        return copy

    @cached_property
    def _log_cells(self) -> Floats:
        return (log(self._rows) if self._logs is None else self._logs).ravel()

    @cached_property
    def _picker(self) -> Picker:
        return Picker(self._rows.reshape(-1, len(self.states)))

    def _named_states(self) -> tuple[str, ...]:
        if not isinstance(self._rows, dict):
            return ()
        depth = len(self.parents)
        rows = [row for _, row in by_tuple(self._rows, depth)] if depth else [self._rows]
        named = [as_names(row) for row in rows if isinstance(row, dict)]
        return named[0] if named else ()

    def _as_array(self, parents: list[Variable]) -> Floats:
        shape = (*[len(parent.states) for parent in parents], len(self.states))
        rows = self._rows
        if isinstance(rows, dict):
            ordered = in_order(rows, parents) if parents else [rows]
            own = Variable("it", self.states)
            return np.array([_row(row, own, parents, i) for i, row in enumerate(ordered)]).reshape(
                shape
            )
        array = rows if _is_floats(rows) else as_floats(_with_rests(rows), "The table")
        if array.shape != shape:
            raise ModelError(
                f"The table has the shape {array.shape}, but needs {shape}: one axis for each of "
                f"{listing([*self.parents, 'its own states'])}."
            )
        return array

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Table):
            return NotImplemented
        return (
            (self.parents, self.states, self._axes) == (other.parents, other.states, other._axes)
            and np.array_equal(self._rows, other._rows)
            and np.array_equal(self._logs, other._logs)  # type: ignore[arg-type]
        )


def tabulate(distribution: Distribution, variables: Mapping[str, Variable]) -> Table:
    """A bound, discrete distribution of any family, written out as the table that it equals."""
    if isinstance(distribution, Table):
        return distribution
    if distribution.role == "decision":
        raise ModelError("A decision has no table.")
    names, states = distribution.parents, distribution.states
    shape = [*[len(variables[name].states) for name in names], len(states)]
    if 0 in shape:
        raise ModelError("A continuous variable, or the child of one, has no table.")
    if prod(shape) > MOST_CELLS:
        raise TooLarge(f"As a table it would pass the limit of {MOST_CELLS:,} numbers.")
    *axes, own = np.indices(shape, sparse=True)
    logs = distribution.log_density(own, dict(zip(names, axes, strict=True)))
    table = Table(np.broadcast_to(logs, shape), states=states, parents=names, logs=True)
    return table.checked(variables)


def _by_row(cases: Any, parents: list[Variable], each: tuple[int, ...]) -> Floats:
    shape = (*[len(parent.states) for parent in parents], *each)
    if isinstance(cases, dict) and parents:
        cases = as_floats(in_order(cases, parents, "number of cases"), "`cases`").reshape(-1)
        cases = cases.reshape(shape) if cases.size == prod(shape) else cases
    if isinstance(cases, dict) or cases.shape != shape:
        rows = f"`cases` is one number, or one for each of its {prod(shape):,} rows."
        raise ModelError("`counted` does not fit its rows. Delete it." if each else rows)
    return read_only(np.asarray(cases))


def _imagined(prior: Prior) -> Floats | float:
    return float(prior.strength) if prior.counts is None else prior.counts


def _is_floats(rows: object) -> bool:
    return isinstance(rows, np.ndarray) and rows.dtype == np.float64


def snapshot(rows: Any) -> Any:
    """A copy that later changes to the user's object cannot reach."""
    if hasattr(rows, "columns"):  # a data frame's labels must not be read by position
        return {key: dict(row) for key, row in rows.iterrows()}
    if hasattr(rows, "items"):
        return {key: snapshot(row) for key, row in rows.items()}
    if isinstance(rows, np.ndarray):
        return np.array(rows, order="C")
    return rows if isinstance(rows, float | int) else deepcopy(rows)


def _with_rests(rows: Any) -> Any:
    """In nested lists, "rest" stands for what the other entries of its row leave."""
    if not isinstance(rows, list | tuple) or not rows:
        return rows
    if isinstance(rows[0], list | tuple):
        return list(map(_with_rests, rows))
    if (
        len(others := [x for x in rows if not (isinstance(x, str) and x == "rest")])
        != len(rows) - 1
    ):
        return rows
    rest = 1 - fsum(as_floats(others, "A row").ravel())
    return [
        (0.0 if -1e-12 < rest < 0 else rest) if isinstance(x, str) and x == "rest" else x
        for x in rows
    ]


def _row(row: object, own: Variable, parents: list[Variable], place: int) -> Floats:
    where = f"The {row_name(parents, place)}"
    if isinstance(row, dict):
        try:
            row = in_order(row, [own], "probability")
        except ModelError as error:
            raise ModelError(f"{where} must give each of {list(own.states)}. {error}") from None
    numbers = as_floats(_with_rests(row), where)
    if numbers.shape != (len(own.states),):
        raise ModelError(f"{where} needs {len(own.states)} numbers, for {listing(own.states)}.")
    return numbers


def positions_of(before: tuple[str, ...], parent: Variable) -> list[int]:
    if set(before) != set(parent.states):
        raise ModelError(
            f"The table has rows for the states {list(before)} of {parent.name!r}, "
            f"which now has {list(parent.states)}."
        )
    positions = {state: position for position, state in enumerate(before)}
    return [positions[state] for state in parent.states]
