"""Coded rows: the one container that tables, fitting and samplers hand to each other."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metabn.model.columns import Column, is_unknown
from metabn.model.evidence import Evidence
from metabn.model.factor import Floats
from metabn.model.model import Model
from metabn.model.parts.picking import alike_rows

_FEW = 1000  # rows


@dataclass(eq=False)
class Rows[Key: (str, int)]:
    """A column for each variable that has one, by name or by position in a model.

    A column holds codes with -1 for unknown, or floats with NaN.
    """

    columns: dict[Key, Column]
    size: int
    weights: Floats | None = None
    start: int = 0  # the place of the first row in its table, or the number of its partition

    def __getitem__(self, at: slice | Column) -> Rows[Key]:
        size = len(range(self.size)[at]) if isinstance(at, slice) else len(at)
        columns = {key: column[at] for key, column in self.columns.items()}
        weights = None if self.weights is None else self.weights[at]
        return Rows(columns, size, weights, self.start)

    def known(self, key: Key) -> Column:
        """A mask of the rows that know this variable."""
        column = self.columns.get(key)
        return np.zeros(self.size, bool) if column is None else ~is_unknown(column)

    @cached_property
    def complete(self) -> frozenset[Key]:
        """The variables that every row knows."""
        return frozenset(key for key, column in self.columns.items() if _is_complete(column))

    def with_columns[Other: (str, int)](self, columns: dict[Other, Column]) -> Rows[Other]:
        return Rows(columns, self.size, self.weights, self.start)

    def without(self, keys: Collection[Key]) -> Rows[Key]:
        return self.with_columns({k: c for k, c in self.columns.items() if k not in keys})

    def knowing(self, keys: Iterable[Key]) -> Rows[Key]:
        """These columns, in the rows that have them all."""
        some = self.with_columns({key: self.columns[key] for key in keys})
        if len(some.complete) == len(some.columns):
            return some
        return some[np.flatnonzero(np.all([some.known(key) for key in some.columns], axis=0))]

    def merged(self) -> Rows[Key]:
        """If they are many whole rows of codes: each once, with the weight of all its like."""
        if self.size < _FEW or any(each.dtype.kind == "f" for each in self.columns.values()):
            return self
        examples, groups = alike_rows(self.columns.values(), self.size)
        weights = np.bincount(groups, self.weights).astype(np.float64)
        some = self[examples]
        return Rows(some.columns, some.size, weights, self.start)

    def repeated(self, most: int) -> Rows[Key]:
        """Without weights: each row as often as it counts, or in proportion to that."""
        if self.weights is None or not (total := self.weights.sum()):
            return self
        are_counts = not np.any(self.weights % 1)
        size = min(most, int(total if are_counts else np.count_nonzero(self.weights)))
        at = self.weights.cumsum().searchsorted((np.arange(size) + 0.5) * (total / size))
        return Rows({key: column[at] for key, column in self.columns.items()}, size)

    def numbered(self: Rows[str], model: Model) -> Rows[int]:
        """The columns that the model has, by position."""
        ids = model.ids
        return self.with_columns({ids[n]: c for n, c in self.columns.items() if n in ids})

    def evidence(self: Rows[int], row: int) -> Evidence:
        cells = {v: column[row].item() for v, column in self.columns.items()}
        states = {v: cell for v, cell in cells.items() if isinstance(cell, int) and cell >= 0}
        numbers = {v: cell for v, cell in cells.items() if isinstance(cell, float) and cell == cell}
        return Evidence(states, numbers=numbers)


def _is_complete(column: Column) -> bool:
    least = column.min(initial=0)
    return bool(least == least if column.dtype.kind == "f" else least >= 0)
