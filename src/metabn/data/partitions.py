"""Dask data frames, whose partitions are tables that may live on other machines."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from operator import call
from typing import Any

lazy import dask

from metabn.data.batch import Batch
from metabn.data.table import DataTable, open_table
lazy from metabn.data.caveats import on_worker


def is_partitioned(source: object) -> bool:
    dask = sys.modules.get("dask.dataframe")
    return dask is not None and isinstance(source, dask.DataFrame)


def map_frames(source: Any, work: Callable[[Any], Any]) -> Any:
    """A lazy frame of `work`'s result for each partition."""
    (meta := work(source._meta)).attrs.clear()
    return source.map_partitions(partial(on_worker, work, meta), meta=meta, enforce_metadata=False)


class Parts[Part]:
    """What `code` makes of each partition and its number. Work on them is done where they are."""

    def __init__(self, source: Any, code: Callable[[Batch, int], Part]) -> None:
        shared, run = dask.delayed(code, traverse=False), dask.delayed(_on_partition)
        self._parts = [run(shared, part, i) for i, part in enumerate(source.to_delayed())]

    def keep(self) -> None:
        """In their machines' memory, so that they are not made anew each time."""
        self._parts = list(dask.persist(*self._parts))

    def map[Result](self, work: Callable[[Part], Result]) -> list[Result]:
        shared, run = dask.delayed(work, traverse=False), dask.delayed(call)
        return list(dask.compute(*[run(shared, part) for part in self._parts]))


def in_turn(source: Any) -> DataTable:
    """The partitions as one table, fetched one at a time."""

    def read(rows: int) -> Iterator[Batch]:
        for part in source.partitions:
            yield from open_table(part.compute()).batches(rows)

    return DataTable([str(name) for name in source.columns], read, None)


def _on_partition[Result](work: Callable[[Batch, int], Result], frame: Any, number: int) -> Result:
    return work(open_table(frame).whole(), number)
