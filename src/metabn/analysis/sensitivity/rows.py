"""The rows of a sensitivity, in order. A large network has too many to put all into words."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from metabn.analysis.sensitivity.parameters import describe
from metabn.analysis.sensitivity.subjects import Subject
from metabn.analysis.sensitivity.varying import Dial, Reach, as_chance
from metabn.model import Column, log
from metabn.model.parts.arguments import as_number
from metabn.results.ranked import Row

NUMBERS = ("value", "derivative", "value_low", "value_high", "at_low", "at_high", "low", "high")
FIELDS = ("parameter", "variable", "state", "row", "candidate", *NUMBERS, "stderr")


class Rows(Sequence[Row]):
    """Items are numbered: first every cell of the blocks, and then the `others`."""

    def __init__(self, subject: Subject, reach: Reach, others: list[tuple[Dial, Row]]) -> None:
        self._model, self._blocks = subject.answers.model, subject.parameters.blocks
        self._lines, self._reach, self.others = (lines := subject.lines), reach, others
        self._starts = np.cumsum([0, *[block.rows.size for block in self._blocks]])
        stated = np.ones(len(lines.values) + len(others), bool)
        for block, start in zip(self._blocks, self._starts.tolist(), strict=False):
            if block.stated is not None or len(block.states) == 1:
                mask = False if len(block.states) == 1 else np.ravel(block.stated)  # type: ignore[arg-type]
                stated[start : start + block.rows.size] = mask
        swings = np.append(
            np.abs(lines.derivatives) * reach.widths(lines.values),
            [row["high"] - row["low"] for _, row in others],
        )
        items = np.flatnonzero(stated)
        sizes = log(swings[items]).round(6 if reach.factor else 9)  # so that rounding breaks no tie
        self.items = items[np.argsort(-sizes, kind="stable")]

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, at: Any) -> Any:
        rows = list(self.worded(np.atleast_1d(self.items[at])))
        return rows if isinstance(at, slice) else rows[0]

    def __iter__(self) -> Iterator[Row]:
        return self.worded(self.items)

    @property
    def unmirrored(self) -> Column:
        """The items, less the second entry of each row of two."""
        homes, places = self.locate(self.items)
        widths = np.array([*[len(block.states) for block in self._blocks], 0])
        return np.asarray(self.items[(widths[homes] != 2) | (places % 2 == 0)])

    def top(self, count: int) -> list[Row]:
        return list(self.worded(self.unmirrored[:count]))

    def answer_at(self, rank: int, value: float) -> float:
        if (other := int(self.items[rank] - self._starts[-1])) >= 0:
            return self.others[other][0].at(as_number(value, "A parameter")).value
        x = np.array([as_chance(value, "A parameter")])
        return float(self._lines.at(self.items[[rank]], x)[0])

    def locate(self, items: Column) -> tuple[Column, Column]:
        """The block of each and its place there. The others count as one more block."""
        homes = self._starts.searchsorted(items, "right") - 1
        return homes, items - self._starts[homes]

    def worded(self, items: Column) -> Iterator[Row]:
        lines, cells = self._lines, items[items < self._starts[-1]]
        ends = self._reach.ends(values := lines.values[cells])
        answers = [lines.at(cells, end) for end in ends]
        numbers = [values, lines.derivatives[cells], *ends, *answers, *np.sort(answers, 0)]
        figures = iter(np.transpose([*numbers, lines.errors[cells]]))
        for home, place in zip(*self.locate(items), strict=True):
            if home == len(self._blocks):
                yield dict(self.others[place][1])
            else:
                words = describe(self._model, self._blocks[home], int(place))
                yield {**words, **dict(zip(FIELDS[5:], next(figures).tolist(), strict=True))}
