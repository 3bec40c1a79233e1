"""How a real column's values map to the scores on which it is Gaussian."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from metabn.errors import ModelError
from metabn.model.factor import Floats, log
from metabn.model.parts.arguments import as_number
lazy from metabn.model.parts import normal

Numbers = Literal["real", "rounded", "counted"]

_MOST_KNOTS = 10_000
_REACH = 1e6  # scores, by which the first and the last line go on


class Scale:
    """Straight lines through pairs of `values` and `scores`, which go on past both ends.

    A value that is given twice is a pile: it has the chance of all the scores between its two. A
    pile at an end takes the whole tail, so the variable never passes it. `numbers` is "real",
    "rounded" (continuous, but written in whole numbers) or "counted" (each whole number is a pile).
    `cases` counts the rows whose quantiles it is, if it was learned.

    >>> rain = mb.Gaussian(0, 1, scale=mb.Scale([0, 0, 5, 40], [-1, 0.2, 1, 2.5]))
    """

    def __init__(
        self,
        values: Iterable[float],
        scores: Iterable[float],
        numbers: Numbers = "real",
        cases: float | None = None,
    ) -> None:
        self._cases = None if cases is None else as_number(cases, "A scale's `cases`")
        if self._cases is not None and not self._cases >= 1:
            raise ModelError(f"A scale's `cases` are 1 or more, not {cases!r}.")
        try:
            x, z = (np.array(list(each), np.float64) for each in (values, scores))
        except TypeError, ValueError, OverflowError:
            raise ModelError("A scale's values and scores must be lists of numbers.") from None
        if x.ndim != 1 or x.shape != z.shape or not 2 <= len(x) <= _MOST_KNOTS:
            raise ModelError(f"A scale has as many values as scores, from 2 to {_MOST_KNOTS:,}.")
        if not (np.abs([x, z]).max() < 1e150 and np.diff(z).min() > 0 <= np.diff(x).min()):
            raise ModelError("A scale's scores must rise, and its values must never fall.")
        if x[0] == x[-1] or np.any(x[2:] == x[:-2]):
            raise ModelError("A scale needs two different values, and has none more than twice.")
        if numbers not in ("real", "rounded", "counted"):
            raise ModelError(f'`numbers` is "real", "rounded" or "counted", not {numbers!r:.40}.')
        self._x, self._z, self._numbers = x, z, numbers
        self._rates = rates = np.diff(x) / np.diff(z)  # of the value, for each unit of score
        self._far_x = np.concatenate([[x[0] - _REACH * rates[0]], x, [x[-1] + _REACH * rates[-1]]])
        self._far_z = np.concatenate([[z[0] - _REACH], z, [z[-1] + _REACH]])
        knots = zip(pairwise(x.tolist()), pairwise(z.tolist()), strict=True)
        self._piles = {a: ends for (a, b), ends in knots if a == b}
        if numbers == "rounded" and self._piles:
            raise ModelError('Whole numbers with a pile are "counted", not "rounded".')

    @classmethod
    def of(cls, given: object) -> Scale:
        """From itself, or from its arguments as a model file holds them."""
        if isinstance(given, Scale):
            return given
        if isinstance(given, Mapping) and given.keys() - {"numbers", "cases"} == {
            "values",
            "scores",
        }:
            return cls(**given)
        raise ModelError(f"A scale has values, scores and perhaps numbers, not {given!r:.60}.")

    def arguments(self) -> dict[str, Any]:
        """As its constructor takes them."""
        numbers = {} if self._numbers == "real" else {"numbers": self._numbers}
        cases = {"cases": self._cases} if self._cases else {}
        return {"values": self._x.tolist(), "scores": self._z.tolist(), **numbers, **cases}

    @property
    def cases(self) -> float | None:
        """How many rows it was learned from, or None if it was stated."""
        return self._cases

    @property
    def is_whole(self) -> bool:
        """Whether it is written in whole numbers."""
        return self._numbers != "real"

    @property
    def has_piles(self) -> bool:
        """Whether some single values have a chance of their own."""
        return bool(self._piles) or self._numbers == "counted"

    def score(self, values: Any) -> Floats:
        """What children weigh for these `values`. A pile has the middle of its two scores.

        >>> float(mb.Scale([0, 10], [-1, 1]).score(5))
        0.0
        """
        if len(self._x) == 2:
            return np.asarray(self._z[0] + (values - self._x[0]) / self._rates[0])
        scores = np.asarray(np.interp(values, self._far_x, self._far_z))
        for pile, (low, high) in self._piles.items():
            np.copyto(scores, (low + high) / 2, where=self._on(pile, values))
        return scores

    def value(self, scores: Any) -> Floats:
        """The values that these `scores` give.

        >>> float(mb.Scale([0, 10], [-1, 1]).value(0))
        5.0
        """
        if len(self._x) == 2:
            values = self._x[0] + (scores - self._z[0]) * self._rates[0]
        else:
            values = np.interp(scores, self._far_z, self._far_x)
        return np.asarray(np.round(values) + 0.0 if self._numbers == "counted" else values)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Scale) and self.arguments() == other.arguments())

    def __hash__(self) -> int:
        return hash(self._x.tobytes())

    def __repr__(self) -> str:
        return f"<Scale of {len(self._x)} values, from {self._x[0]:g} to {self._x[-1]:g}>"

    # What follows is for the families and engines.

    def summary(self) -> str:
        """In a few words."""
        words = {"real": [], "rounded": ["whole numbers"], "counted": ["counts"]}[self._numbers]
        piles = [f"{pile:g}" for pile in self._piles if self._numbers != "counted"]
        words += [f"piled on {', '.join(piles)}"] if piles else []
        return ", ".join(words + (["on a scale of its own"] if len(self._x) > 2 else []))

    @property
    def ends(self) -> tuple[float, float]:
        """The least and the largest value. Without a pile there, it has no end."""
        low, high = self._x[[0, -1]].tolist()
        return low if low in self._piles else -np.inf, high if high in self._piles else np.inf

    def spans(self, values: Floats) -> tuple[Floats, Floats]:
        """The lowest and highest score that give each value. Off the piles they are the same."""
        half = 0.5 if self._numbers == "counted" else 0.0
        low = np.array(np.interp(values - half, self._far_x, self._far_z))
        high = np.array(np.interp(values + half, self._far_x, self._far_z) if half else low)
        for pile, ends in self._piles.items():
            first, last, on = pile == self._x[0], pile == self._x[-1], self._on(pile, values)
            if half and (first or last):  # whatever lies beyond an end counts as that end
                inner = np.interp(pile + (half if first else -half), self._far_x, self._far_z)
                np.copyto(high if first else low, inner, where=on)
                on = self._on(pile, values + (-half if first else half))
                np.copyto(low if first else high, -np.inf if first else np.inf, where=on)
            elif not half:
                np.copyto(low, -np.inf if first else ends[0], where=on)
                np.copyto(high, np.inf if last else ends[1], where=on)
        return low, high

    def log_slope(self, values: Any) -> Floats:
        """Of the score by the value, which turns a density of scores into one of values."""
        return np.asarray(-log(self._rates)[self._x[1:-1].searchsorted(values, "right")])

    def beyond(self, means: Floats, sds: Floats, start: Any, sign: int, power: int) -> Floats:
        """Under each Gaussian score: the mean of the value's excess over its own at `start`.

        The excess is a sum of hinges, whose moments are known. It needs a scale with no piles.
        """
        means, sds, start = (np.asarray(each)[..., None] for each in (means, sds, start))
        rates, inner = self._rates[::sign], sign * self._z[1:-1][::sign]
        hinges = np.maximum(np.append(-np.inf, inner), sign * start)
        first, changes = normal.excess(sign * means - hinges, sds, 1), np.diff(rates, prepend=0)
        if power == 1:
            return np.asarray(first @ changes)
        offsets = sign * (self.value(sign * hinges) - self.value(start))
        second = normal.excess(sign * means - hinges, sds, 2) @ np.diff(rates**2, prepend=0)
        return np.asarray(np.maximum(second + 2 * (offsets * first) @ changes, 0))

    def moments(self, means: Floats, sds: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of the value, under each Gaussian score."""
        up, down, *squares = (self.beyond(means, sds, means, s, k) for k in (1, 2) for s in (1, -1))
        return self.value(means) + up - down, np.maximum(sum(squares) - (up - down) ** 2, 0)

    def _on(self, pile: float, values: Any) -> Any:
        if pile == self._x[0]:
            return values <= pile
        return values >= pile if pile == self._x[-1] else values == pile
