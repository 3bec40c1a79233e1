"""The rows of a decision's sensitivity. The diagram is solved anew for each figure."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import cast

from metabn.analysis.sensitivity.flips import Flips, Point
from metabn.analysis.sensitivity.rows import Rows
from metabn.analysis.sensitivity.subjects import Worth
from metabn.analysis.sensitivity.varying import Dial, as_chance
from metabn.decisions.optimum import Optimum
from metabn.errors import TooLarge
from metabn.model.parts.arguments import as_number
from metabn.progress import Progress
from metabn.results.ranked import Row

FLIPS = [
    f"{what}_{side}"
    for side in ("below", "above")
    for what in ("flip", "choice", "stderr", "tried")
]

_MOST_NUMBERS = 5000
_FAR = 100  # times its size, that a number other than a chance is moved in search of a flip


class Decided(list[Row]):
    """Numbers whose range holds a flip come first. Entries of 0 and 1 are taken as certain."""

    def __init__(self, subject: Worth, decision: int, rows: Rows) -> None:
        self._subject, self._decision = subject, decision
        parameters, items = subject.parameters, rows.unmirrored
        chosen = [
            (home, place, row)
            for home, place, row in zip(*rows.locate(items), rows.worded(items), strict=True)
            if home == len(parameters.blocks) or (home in parameters.homes and 0 < row["value"] < 1)
        ]
        if len(chosen) > _MOST_NUMBERS:
            raise TooLarge(
                f"It would solve the diagram for each of {len(chosen):,} numbers, and the limit is "
                f"{_MOST_NUMBERS:,}. Name some variables with `among` (--among)."
            )
        found: list[tuple[Row, Callable[[float], Point]]] = []
        with Progress("Looking for flips") as progress:
            for home, place, row in chosen:
                progress.update(len(found), len(chosen))
                if home == len(parameters.blocks):
                    path = partial(_turned, dial := rows.others[place][0])
                    row |= self._flips(
                        path,
                        dial.value,
                        [self._ends(dial, -1), self._ends(dial, 1)],
                        not subject.case.exact,
                    )
                    dial.at.cache_clear()
                else:
                    path = partial(self._moved, int(home), int(place))
                    ends = [path(row[end]).best().value for end in ("value_low", "value_high")]
                    row |= {
                        "at_low": ends[0],
                        "at_high": ends[1],
                        "low": min(ends),
                        "high": max(ends),
                    }
                    far: list[Iterable[float]] = [
                        [1e-9 * row["value"]],
                        [1 - 1e-9 * (1 - row["value"])],
                    ]
                    row |= self._flips(cache(path), row["value"], far, False)
                found.append((row, path))
        found.sort(key=lambda pair: (not is_within(pair[0]), pair[0]["low"] - pair[0]["high"]))
        super().__init__(row for row, _ in found)
        self._paths = [path for _, path in found]

    def top(self, count: int) -> list[Row]:
        return self[:count]

    def answer_at(self, rank: int, value: float) -> float:
        check = as_number if self[rank]["state"] is None else as_chance
        return self._paths[rank](check(value, "A parameter")).best().value

    def _moved(self, block: int, cell: int, x: float) -> Point:
        return Point(self._subject.optimum, self._subject.parameters.moved(block, cell, x))

    def _ends(self, dial: Dial, sign: int) -> Iterator[float]:
        """Further and further away. An integrated number stops short of 0."""
        size = abs(dial.value) or self._subject.optimum.numbers.size
        outwards = (0.999, 9) if sign * dial.value >= 0 else (0.999,)
        for times in (_FAR,) if self._subject.case.exact else outwards:
            yield dial.towards(sign * times * size)

    def _flips(
        self, path: Callable[[float], Point], value: float, ends: list[Iterable[float]], rough: bool
    ) -> Row:
        search, cells = Flips(self._subject, self._decision, path, rough), list[object]()
        for side in ends:
            start, flip = value, None
            for end in side:
                if flip := search.first(start, path(start).best(), start := end):
                    break
            cells += [*(flip or (None,) * 3), start]
        return dict(zip(FLIPS, cells, strict=True))


def _turned(dial: Dial, x: float) -> Point:
    return Point(cast(Optimum, dial.at(x)))


def is_within(row: Row) -> bool:
    """Whether the choice flips within the range that the number is varied over."""
    flips = row.get("flip_below"), row.get("flip_above")
    return any(x is not None and row["value_low"] <= x <= row["value_high"] for x in flips)
