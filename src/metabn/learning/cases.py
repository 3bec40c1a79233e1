"""Coded rows that can be gone through again and again: in memory, in a file, or on a cluster."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from metabn.data import Batch, Unknown, open_table
from metabn.data.partitions import Parts, is_partitioned
from metabn.errors import DataError, listing
from metabn.model import Rows, Variable
from metabn.model.parts.picking import generator
from metabn.progress import Progress

_BLOCK = 1 << 18
_HASHED = 4  # columns, which are enough to tell two tables apart
_MOST_KEPT = 400_000_000  # bytes of codes; a larger table is read anew in each pass


class Survey(NamedTuple):
    rows: int
    weight: float
    empty: dict[str, int]  # cells, in each variable that has a column
    scales: dict[str, tuple[float, float]]  # the mean and sd of each continuous one
    digest: str  # by which the same rows are known again, in any order


class Cases:
    """A table, as blocks of rows."""

    def __init__(self, blocks: list[Rows[str]] | None = None) -> None:
        self._kept = blocks
        self._source: Any = None
        self._parts: Parts[Rows[str]] | None = None
        self._code: Callable[[Batch, int], Rows[str]]

    @classmethod
    def of(
        cls, data: Any, variables: Sequence[Variable], weights: str | None, unknown: Unknown
    ) -> Cases:
        cases = cls()
        if is_partitioned(data):
            cases._parts = Parts(data, partial(_coded, variables, weights, unknown))
        else:
            cases._source = open_table(data)
            cases._code = partial(_coded, variables, weights or cases._source.weights, unknown)
        return cases

    def map[Result](self, work: Callable[[Rows[str]], Result]) -> Iterator[Result]:
        """`work` must pickle, as it may run on another machine."""
        if self._parts:
            return iter(self._parts.map(work))
        return map(work, self._kept if self._kept is not None else self._read())

    def whole(self) -> Rows[str]:
        """Every row, in memory."""
        return self._joined(_itself)

    def sample(self, most: int, rows: int, seed: int) -> Rows[str]:
        """All of the table's `rows` or, if they are more, about `most` of them at random."""
        return self._joined(partial(_thinned, most / rows, seed) if rows > most else _itself)

    def _joined(self, work: Callable[[Rows[str]], Rows[str]]) -> Rows[str]:
        blocks = list(self.map(work))
        columns = {
            name: np.concatenate([b.columns[name] for b in blocks]) for name in blocks[0].columns
        }
        weights = [block.weights for block in blocks if block.weights is not None]
        return Rows(
            columns, sum(b.size for b in blocks), np.concatenate(weights) if weights else None
        )

    def survey(self) -> Survey:
        sizes, weights, empties, moments, hashes = zip(*self.map(_survey), strict=True)
        if not sum(weights):
            raise DataError("The table has no rows, or none with any weight.")
        empty = {name: sum(each[name] for each in empties) for name in empties[0]}
        scales = {name: _scale([each[name] for each in moments]) for name in moments[0]}
        if self._parts and sum(sizes) * (len(empty) + 7 * len(scales)) < _MOST_KEPT:
            self._parts.keep()
        return Survey(
            sum(sizes),
            sum(weights),
            empty,
            scales,
            f"{(sum(hashes) + round(sum(weights))) % 2**64:x}",
        )

    def _read(self) -> Iterator[Rows[str]]:
        kept: list[Rows[str]] | None = []
        held = 0
        with Progress("Reading rows") as progress:
            for batch in self._source.batches(_BLOCK):
                block = self._code(batch, batch.start)
                held += sum(column.nbytes for column in block.columns.values())
                kept = [*kept, block] if kept is not None and held < _MOST_KEPT else None
                progress.update(batch.start + len(batch), self._source.size)
                yield block
        self._kept = kept


def _coded(
    variables: Sequence[Variable], weights: str | None, unknown: Unknown, batch: Batch, start: int
) -> Rows[str]:
    columns = batch.encode(variables, unknown)
    if not columns:
        raise DataError(
            f"None of the columns ({listing(batch.columns, 6)}) is a variable "
            f"({listing((each.name for each in variables), 6)})."
        )
    return Rows(columns, len(batch), None if weights is None else batch.weights(weights), start)


def _itself(block: Rows[str]) -> Rows[str]:
    return block


def _thinned(share: float, seed: int, block: Rows[str]) -> Rows[str]:
    return block[np.flatnonzero(generator(seed, block.start).random(block.size) < share)]


def _survey(
    block: Rows[str],
) -> tuple[int, float, dict[str, int], Mapping[str, tuple[float, ...]], int]:
    empty, moments = {}, {}
    for name, column in block.columns.items():
        if column.dtype.kind != "f":
            empty[name] = int(np.count_nonzero(column < 0))
            continue
        known = block.knowing([name])
        values, empty[name] = known.columns[name], block.size - known.size
        weights = np.ones(known.size) if known.weights is None else known.weights
        total = float(weights.sum())
        mean = float(weights @ values / total) if total else 0.0
        moments[name] = total, mean, float(weights @ np.square(values - mean))
    return (
        block.size,
        block.size if block.weights is None else float(block.weights.sum()),
        empty,
        moments,
        _hashed(block),
    )


def _hashed(block: Rows[str]) -> int:
    mixed = np.zeros(block.size, np.uint64)
    for name in sorted(block.columns)[:_HASHED]:
        column = block.columns[name]
        cells = (
            np.nan_to_num(column).astype(np.float32).view(np.int32)
            if column.dtype.kind == "f"
            else column
        )
        mixed += cells.astype(np.uint64)
        mixed *= np.uint64(0x9E3779B97F4A7C15)
    return int(((mixed ^ mixed >> np.uint64(29)) * mixed).sum())


def _scale(parts: Sequence[tuple[float, ...]]) -> tuple[float, float]:
    totals, means, squares = np.array(parts).T
    if not totals.sum():
        return 0.0, 1.0
    mean = float(totals @ means / totals.sum())
    sd = float(np.sqrt((squares.sum() + totals @ np.square(means - mean)) / totals.sum()))
    return mean, sd if sd > 1e-13 * abs(mean) else 1e-3 * max(abs(mean), 1)  # a constant column
