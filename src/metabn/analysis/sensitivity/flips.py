"""Where the best choice flips, as one number moves.

A policy's worth is linear in a chance or a utility, so the best worth is convex. A policy that is
best at two values is best between them. If those differ, the place to look is where they cross.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import brentq

from metabn.analysis.sensitivity.subjects import Worth
from metabn.decisions.induction import Run
from metabn.decisions.optimum import Optimum
from metabn.decisions.stakes import Numbers
from metabn.inference.exact.elimination import Problem
from metabn.model import Factor
from metabn.results.mixture import jackknife

_MOST_BENDS = 12  # deep, in the search for the first


class Point(NamedTuple):
    """The problem at one value of a number. A chance is `moved` in the factors of the first."""

    optimum: Optimum
    moved: tuple[int, Factor] | None = None

    def best(self) -> Run:
        own = self.optimum
        return own.solver.best(self._with(own.numbers)) if self.moved else own.best

    def following(self, run: Run, numbers: Numbers | None = None) -> Run:
        return self.optimum.solver.following(
            run.choices, self._with(numbers or self.optimum.numbers)
        )

    def gap_error(self, a: Run, b: Run) -> float:
        """The standard error of the difference between two policies."""
        stakes = self.optimum.stakes
        replicas = [] if stakes.case.exact else map(stakes.numbers, stakes.case.views())
        gaps = [self.following(a, n).value - self.following(b, n).value for n in replicas]
        return float(jackknife(np.array(gaps))) if gaps else 0.0

    def _with(self, numbers: Numbers) -> Numbers:
        if not self.moved:
            return numbers
        factors = numbers.problem.factors.copy()
        factors[self.moved[0]] = self.moved[1]
        return numbers._replace(problem=Problem(factors, numbers.problem.sizes))


class Flip(NamedTuple):
    value: float
    choice: str  # what is then chosen, and where
    error: float


class Flips:
    """`path` gives the problem at each value. A `rough` one is costly, and has noise."""

    def __init__(
        self, subject: Worth, decision: int, path: Callable[[float], Point], rough: bool
    ) -> None:
        self._subject, self._decision, self._path, self._rough = subject, decision, path, rough

    def first(self, start: float, here: Run, end: float, depth: int = _MOST_BENDS) -> Flip | None:
        """On the way from `start`, where the policies of `here` are best, to `end`."""
        if start == end or not self._beats(there := self._path(end).best(), here, end):
            return None

        def gap(x: float) -> float:
            point = self._path(x)
            return point.following(there).value - point.following(here).value

        x, span = start, end - start
        if gap(start) < 0:
            close = 1e-3 * abs(span) * self._rough or 1e-300
            x = brentq(gap, start, end, xtol=close, rtol=1e-10, disp=False)
        middle = (point := self._path(x)).best()
        if depth and self._beats(middle, here, x) and self._beats(middle, there, x):
            return self.first(start, here, x, depth - 1) or self.first(x, middle, end, depth - 1)
        if not (choice := self._change(point.following(here), point.following(there))):
            return None
        if self._subject.case.exact:
            return Flip(x, choice, 0.0)
        near = x + 0.02 * span * (-1 if abs(x - start) > 0.02 * abs(span) else 1)
        slope = (gap(near) - gap(x)) / (near - x) or np.nan
        left = gap(x) / slope  # of the way to the root
        error = np.hypot(point.gap_error(here, there) / slope, left / 2)
        return (
            Flip(x - left, choice, float(error))
            if error < abs(span)
            else Flip(x, choice, abs(span))
        )

    def _beats(self, best: Run, other: Run, x: float) -> bool:
        value, scale = self._path(x).following(other).value, self._subject.diagram.tolerance or 0
        return best.value - value > 1e-11 * (abs(value) + abs(best.value) + scale / 100)

    def _change(self, old: Run, new: Run) -> str:
        """In the likeliest situation where they differ; or in any, if they share none."""
        needs, model = self._subject.needs, self._subject.diagram.model
        before, after = (each.prospects[list(needs).index(self._decision)] for each in (old, new))
        shared = (before.chances > 0) & (after.chances > 0)
        chances = after.chances * (
            shared & (before.choices != after.choices) if shared.any() else 1
        )
        if not np.any(chances):
            return ""
        at = np.unravel_index(np.argmax(chances), np.shape(chances))
        seen = zip([model.variables[v] for v in needs[self._decision]], at, strict=True)
        when = ", ".join(f"{each.name}={each.states[code]}" for each, code in seen)
        option = model.variables[self._decision].states[after.choices[at]]
        return f"{option} when {when}" if when else option
