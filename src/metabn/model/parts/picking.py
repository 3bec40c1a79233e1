"""Drawing states from rows of weights."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
lazy from numpy.random import Generator

from metabn.model.columns import Column
from metabn.model.factor import Floats

_BELOW_ONE = np.nextafter(1, 0)


def generator(*seed: int) -> Generator:
    """Unlike NumPy's for the same seed, with which the user may have made the very rows at hand."""
    return np.random.default_rng([0x6D657461626E, *seed])


def row_of(columns: Iterable[Column], sizes: Sequence[int]) -> Column:
    """Each case's place in a table of this shape. The columns broadcast."""
    cells = prod(sizes)
    dtype = np.int8 if cells < 1 << 7 else np.int16 if cells < 1 << 15 else np.intp
    row: Column | None = None
    for column, size in zip(columns, sizes, strict=False):
        codes = np.asarray(column, dtype)
        row = codes if row is None else row * size + codes
    return np.zeros((), dtype) if row is None else np.asarray(row)


def alike_rows(columns: Iterable[Column], size: int) -> tuple[Column, Column]:
    """One example of each distinct row of codes, in their order; and which each row is like."""
    keys, span = np.zeros(size, np.int64), 1
    for column in columns:
        if span > 1 << 40:  # before the keys can overflow
            keys, span = np.unique(keys, return_inverse=True)[1], size
        states = int(column.max(initial=0)) + 1
        keys, span = keys * states + column, span * states
    if span > 8 * size:
        keys, span = np.unique(keys, return_inverse=True)[1], size
    examples = np.full(span, -1)
    examples[keys] = np.arange(size)
    return examples[examples >= 0], ((examples >= 0).cumsum() - 1)[keys]


def count_cells(cells: Column, weights: Floats | None, size: int) -> Column:
    """How much weight falls in each cell."""
    if weights is None and size <= 20 and cells.itemsize == 1:  # byte comparisons are very quick
        return np.array([np.count_nonzero(cells == code) for code in range(size)])
    return np.bincount(cells, weights, size)


class Picker:
    """A state of weight 0 is never drawn. A row of all zeros gives state 0."""

    def __init__(self, weights: Floats) -> None:
        sums = weights.cumsum(axis=1)
        totals = sums[:, -1:]
        self._bounds = np.divide(sums, totals, out=np.ones(sums.shape), where=totals > 0)[:, :-1]
        self.dtype = np.min_scalar_type(-weights.shape[1])

    def draw(self, row: Column, count: int, rng: Generator) -> Column:
        """One state for each of `count` cases, from that case's row."""
        if count < max(2048, 64 * len(self._bounds)):
            return self._search(row, rng.random(count))
        # One random byte settles nearly every draw. The rest get the remaining digits.
        byte = rng.bit_generator.random_raw(count // 8 + 1).view(np.uint8)[:count]
        index = np.uint16 if len(self._bounds) <= 256 else np.intp  # narrow sums are quicker
        start: Any = row.astype(index) * 256
        codes: Column = self._by_byte.take(start + byte)
        unsure = np.flatnonzero(codes < 0)
        uniform = np.minimum((byte[unsure] + rng.random(len(unsure))) / 256, _BELOW_ONE)
        codes[unsure] = self._search(row[unsure] if row.ndim else row, uniform)
        return codes

    def _search(self, row: Column, uniform: Floats) -> Column:
        if len(uniform) < 32 * self._bounds.shape[1]:
            return np.asarray((self._bounds[row] <= uniform[:, None]).sum(axis=1), self.dtype)
        codes = np.zeros(len(uniform), self.dtype)
        for bound in self._bounds.T:
            codes += bound[row] <= uniform
        return codes

    @cached_property
    def _by_byte(self) -> Column:
        """For each row and first byte, the state; or -1 where a bound falls within that byte."""
        rows = np.arange(len(self._bounds))[:, None]
        scaled = self._bounds * 256
        steps = np.zeros((len(rows), 257), self.dtype)
        np.add.at(steps, (rows, np.ceil(scaled).astype(np.intp)), 1)
        codes = steps.cumsum(axis=1, dtype=self.dtype)
        codes[rows, np.where(scaled % 1 > 0, scaled.astype(np.intp), 256)] = -1
        return np.ascontiguousarray(codes[:, :256]).ravel()


def pick_each(logs: Floats, rng: Generator) -> Column:
    """One state from each row of log weights."""
    top = np.nan_to_num(logs.max(axis=1, keepdims=True), neginf=0)
    return Picker(np.exp(logs - top)).draw(np.arange(len(logs)), len(logs), rng)
