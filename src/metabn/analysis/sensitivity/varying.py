"""The range over which each number is varied, and the answers for those that are not chances."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from math import hypot, inf
from numbers import Real
from typing import NamedTuple

import numpy as np

from metabn.analysis.sensitivity.parameters import in_chances
from metabn.analysis.sensitivity.subjects import Figure, Subject
from metabn.errors import Error, EvidenceError
from metabn.inference import costs
from metabn.model import Floats
from metabn.model.parts.settings import Setting
from metabn.results.ranked import Row

_SECONDS = 20  # of estimated work on numbers that the user did not name
_FEWEST = 8  # of them, however long those take
_STEP = 1e-4  # of a number's size, for an exact slope


class Reach(NamedTuple):
    """A chance moves by `spread` at most, and it and its complement by `factor` at most."""

    spread: float
    factor: float | None
    share: float  # of its size, by which any other number moves

    @classmethod
    def of(cls, spread: float | None, factor: float | None) -> Reach:
        if factor is not None and not (isinstance(factor, Real) and 1 <= factor < inf):
            raise EvidenceError(f"The factor is a number of 1 or more, not {factor!r}.")
        if spread is not None:
            return cls(spread := as_chance(spread, "The spread"), factor, spread)
        return cls(0.1, 2.0, 0.1) if factor is None else cls(1.0, factor, 0.1)

    def ends(self, p: Floats) -> Floats:
        down, up = np.minimum(self.spread, [p, 1 - p])
        if factor := self.factor:
            down = np.minimum(down, np.minimum(p * (1 - 1 / factor), (1 - p) * (factor - 1)))
            up = np.minimum(up, np.minimum((1 - p) * (1 - 1 / factor), p * (factor - 1)))
        return np.asarray(np.clip([p - down, p + up], 0, 1))

    def widths(self, p: Floats) -> Floats | float:
        """What slopes are weighed by, in a ranking."""
        return np.ptp(self.ends(p), axis=0) if self.factor else 2 * self.spread or 1.0

    def __str__(self) -> str:
        limits = [f"by ±{self.spread:g}"] * (self.spread < 1 or not self.factor)
        limits += [f"by a factor of {self.factor:g}"] if self.factor else []
        return " or ".join(limits) + (", whichever is less" if limits[1:] else "")


class Dial:
    """One setting of one variable. Each value of it is a question to another model."""

    def __init__(self, subject: Subject, v: int, setting: Setting) -> None:
        self._subject, self._v, self._setting = subject, v, setting
        self.value, self.at = setting.value, cache(self._at)

    def _at(self, x: float) -> Figure:
        subject = self._subject
        return subject.after(subject.answers.model.replaced({self._v: self._setting.changed(x)}))

    def towards(self, step: float) -> float:
        """As much of the way as gives a valid model."""
        for share in 0.5 ** np.arange(14) if step else ():
            with suppress(Error):
                self.at(x := self.value + step * float(share))
                return x
        return self.value

    def row(self, reach: Reach) -> Row | None:
        subject, size = self._subject, abs(self.value)
        low, high = (self.towards(sign * reach.share * size) for sign in (-1, 1))
        near = (low, high)
        if subject.case.exact or low == high:
            near = (self.towards(-(step := _STEP * (size or 1))), self.towards(step))
        if not (run := near[1] - near[0]):
            return None
        before, after = map(self.at, near)
        rise = after.value - before.value
        answers = [self.at(x).value if x != self.value else subject.value for x in (low, high)]
        name = subject.answers.model.names[self._v]
        return {
            "parameter": f"{name}: {self._setting.words}",
            **{"variable": name, "state": None, "row": {}, "candidate": {}},
            "value": self.value,
            "derivative": rise / run if abs(rise) > 1e-13 * abs(after.value) else 0.0,
            **{"value_low": low, "value_high": high, "at_low": answers[0], "at_high": answers[1]},
            **{"low": min(answers), "high": max(answers)},
            "stderr": hypot(before.value_error, after.value_error) / run,
        }


def dials(
    subject: Subject, among: Collection[int], named: bool, skipped: list[str]
) -> Iterator[Dial]:
    """Those that bear on the answer, nearest first. Unless `named`, only as many as are quick."""
    model, case = subject.answers.model, subject.case
    asked = [*subject.asked, *subject.evidence.variables]
    bearing = set(model.ancestry(asked, model.lowering(subject.evidence.known)))
    seconds = case.spent + 4 * costs.rebuild_seconds(len(model.names))
    room = inf if named else max(_FEWEST, _SECONDS / seconds)
    for v in reversed(model.order):
        if v in among and v in bearing:
            each = model.distributions[v]
            fits = len(settings := each.settings) <= room
            room -= len(settings) * fits
            hidden = [c for c in each.cores if c.free_parameters and not c.settings]
            if not fits or any(v not in subject.own or not in_chances(c) for c in hidden):
                skipped.insert(0, model.names[v])
            yield from (Dial(subject, v, setting) for setting in settings if fits)


def as_chance(number: object, what: str) -> float:
    if not isinstance(number, Real) or not 0 <= float(number) <= 1:
        raise EvidenceError(f"{what} is between 0 and 1, not {number!r}.")
    return float(number)
