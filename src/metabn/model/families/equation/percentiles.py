"""A distribution through stated percentiles: straight lines on normal probability paper.

The arguments are a percent and its value, in turn. A stated end, at 0 or 100, is made endless by a
logarithm first. Without one a tail is normal, and with only the other end it is lognormal.
"""

from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
lazy from scipy import special

from metabn.model.factor import Floats
from metabn.model.parts import normal


class Lines:
    def __init__(self, *arguments: Any) -> None:
        points = {float(p): x for p, x in zip(arguments[::2], arguments[1::2], strict=True)}
        self.low, self.high = points.pop(0, None), points.pop(100, None)
        self.scores = special.ndtri(np.array([*points]) / 100)
        self.knots = [self.opened(x) for x in points.values()]
        gaps = zip(pairwise(self.knots), np.diff(self.scores), strict=True)
        self.slopes = [(b - a) / step for (a, b), step in gaps]

    def opened(self, x: Floats) -> Floats:
        """The value on a scale that has no ends."""
        if self.low is None and self.high is None:
            return x
        above = 0 if self.low is None else np.log(x - self.low)
        return np.asarray(above - (0 if self.high is None else np.log(self.high - x)))

    def closed(self, y: Floats) -> Floats:
        if self.low is None:
            return y if self.high is None else np.asarray(self.high - np.exp(-y))
        share = np.exp(y) if self.high is None else (self.high - self.low) * special.expit(y)
        return np.asarray(self.low + share)


def valid(*arguments: Floats) -> Any:
    return reduce(np.logical_and, [a < b for a, b in pairwise(arguments[1::2])])


def at(z: Floats, *arguments: Floats) -> Floats:
    lines, y = Lines(*arguments), np.zeros(())
    for i, slope in enumerate(lines.slopes):
        y = np.where(
            (z > lines.scores[i]) | (not i), lines.knots[i] + slope * (z - lines.scores[i]), y
        )
    return lines.closed(y)


def log_density(x: Floats, *arguments: Floats) -> Floats:
    lines, logs = Lines(*arguments), np.zeros(())
    y = lines.opened(x)
    for i, slope in enumerate(lines.slopes):
        own = normal.log_density(y, lines.knots[i] - slope * lines.scores[i], slope)
        logs = np.where((y > lines.knots[i]) | (not i), own, logs)
    rates = [1 / np.abs(x - end) for end in (lines.low, lines.high) if end is not None]
    return np.where(np.isfinite(y), logs + np.log(sum(rates) if rates else 1), -np.inf)
