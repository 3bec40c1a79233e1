"""A table of results, with the most important row first."""

from collections.abc import Iterator, Sequence
from typing import Any, overload

lazy import pandas as pd

from metabn.errors import UnknownName, suggestion
from metabn.reporting import Report, Reported, Section, show

Row = dict[str, Any]

MOST_SHOWN = 20  # rows of a printed table


class Ranking(Reported):
    """`table[0]` is a row and `table["name"]` a column; `to_pandas()` is the whole."""

    def __init__(self, fields: Sequence[str], rows: Sequence[Row], **about: Any) -> None:
        self.fields, self.rows, self._about = tuple(fields), rows, about

    def to_dict(self) -> dict[str, Any]:
        return {**self._about, "rows": list(self.rows)}

    def to_pandas(self) -> pd.DataFrame:
        frame = pd.DataFrame(list(self.rows), columns=list(self.fields))
        frame.attrs.update(self._about.items())
        return frame

    def report(self, most: int = MOST_SHOWN) -> Report:
        """The first rows, for people."""
        cells = [[show(value) for value in row.values()] for row in self.rows[:most]]
        return Report(self._table([name.capitalize() for name in self.fields], cells))

    def _table(self, head: list[str], cells: list[list[str]]) -> Section:
        return Section("", head, cells, len(self) - len(cells))

    @overload
    def __getitem__(self, key: int) -> Row: ...
    @overload
    def __getitem__(self, key: slice) -> Sequence[Row]: ...
    @overload
    def __getitem__(self, key: str) -> list[Any]: ...
    def __getitem__(self, key: int | slice | str) -> Any:
        if not isinstance(key, str):
            return self.rows[key]
        if key not in self.fields:
            raise UnknownName(f"There is no column {key!r}. {suggestion(key, self.fields)}")
        return [row[key] for row in self.rows]

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)
