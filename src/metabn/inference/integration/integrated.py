"""A question whose numerical factors are refined until its answer is as precise as was asked.

Any answer is a function of the factors. Its error comes from working it out again with each set
of points left out in turn, so every plan gets an error without knowing of integration.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from metabn.errors import Intractable, TooFewSamples, TooLarge, listing
from metabn.inference.exact.elimination import Problem
from metabn.inference.gaussian.conditional import Conditional
from metabn.inference.integration.grouping import Dependence
from metabn.inference.methods import How
from metabn.model import Evidence, Factor, Floats, Model
from metabn.progress import Progress
from metabn.results.mixture import REPLICAS, jackknife
lazy from metabn.inference.integration.integral import TRUSTED, Cell, Integral
lazy from metabn.inference.integration.integrand import Integrand
lazy from metabn.inference.sampling.blocks import Streams

_FIRST = 8192  # points
_AT_ONCE = 6  # searches between two measurements
_MOST_WEIGHED = 48  # cells whose influence on the answer is tried


class View(NamedTuple):
    """One version of the numerical factors, and the problem that they make."""

    problem: Problem
    log_scale: float
    tables: list[Floats]
    pooled: bool  # it has all the points, as they are


class Settled(NamedTuple):
    values: Floats
    errors: Floats
    replicas: Floats  # the values with each set of points left out


Read = Callable[[View], Floats]
Allowed = Callable[[Floats], Floats]  # from values to the standard errors that would do


class Integrated:
    """Like `Conditional`, for any families, and only for the parts that these variables are in.

    The discrete variables that are `kept` stay in the problem. The values of those that are
    `watched` are recorded, if they are integrated. With `whole`, it holds all the findings.
    """

    def __init__(
        self,
        model: Model,
        variables: Collection[int],
        evidence: Evidence,
        memory: int,
        how: How,
        *,
        kept: Collection[int] = (),
        watched: Collection[int] = (),
        outside: Collection[int] = (),
        whole: bool = False,
    ) -> None:
        self.model, self.how, self.exact = model, how, True
        self.integrals: list[Integral] = []
        if model.knots:  # no order of the variables suits every context
            try:
                self.closed = Conditional(model, variables, evidence, memory, outside)
            except Intractable as error:
                raise Intractable(
                    f"{error} As its arcs differ by context, ask `in_context`."
                ) from None
            self.variables = self.closed.variables
            return
        if whole and not watched:
            with suppress(TooLarge):  # most such questions need no integral at all
                self.closed = Conditional(model, variables, evidence, memory, outside)
                self.variables = self.closed.variables
                return
        seen = set(evidence.variables)
        graph, asked = (
            Dependence(model, variables, evidence),
            {*variables, *(seen if whole else ())},
        )
        self.variables = sorted(
            v for part in graph.parts() if asked.intersection(part) for v in part
        )
        apart = [v for v in graph.parents.keys() - self.variables if v in seen]
        groups = graph.groups(self.variables, memory, watched, kept, outside)
        drawn = {v for group in groups for v in group.drawn}
        gone = {
            *outside,
            *(graph.parents.keys() - self.variables),
            *[v for g in groups for v in g.members],
        }
        weights = {v: w for v, w in evidence.weights.items() if v not in drawn and v not in apart}
        self.closed = Conditional(
            model, variables, replace(evidence, weights=weights), memory, gone
        )
        numbering = graph.lowering()
        numbering.sizes = self.closed.problem.sizes
        if groups:
            streams, room = Streams(how.seed), memory // len(groups)
            integrands = [Integrand(graph, each, watched, numbering, room) for each in groups]
            self.integrals = [Integral(each, streams, room) for each in integrands]
        self.exact = not any(each.integrand.is_random for each in self.integrals)
        self._points = how.samples or int(np.clip(1 / max(self._seconds, 1e-9), 1024, _FIRST))
        self._measure()

    @property
    def effective_samples(self) -> float:
        return min((float(each.table.worth[0].max()) for each in self.integrals), default=np.inf)

    def view(self, tables: Sequence[Floats] | None = None) -> View:
        pooled = tables is None
        tables = [each.table.logs for each in self.integrals] if tables is None else list(tables)
        factors, log_scale = [], self.closed.log_scale
        for each, table in zip(self.integrals, tables, strict=True):
            top = float(table[0].max()) if table[0].max() > -np.inf else 0.0
            factors.append(
                Factor.from_logs(each.cases.scope, (table[0] - top).reshape(each.cases.shape))
            )
            log_scale += top
        return View(
            Problem(self.closed.problem.factors + factors, self.closed.problem.sizes),
            log_scale,
            tables,
            pooled,
        )

    def views(self) -> list[View]:
        """One with each set of points left out."""
        return [
            self.view([each.table.replicas[r] for each in self.integrals]) for r in range(REPLICAS)
        ]

    def settle(self, read: Read, allowed: Allowed) -> Settled:
        """What `read` gives, with its errors. It gives NaN if the evidence seems impossible."""
        if self.exact:
            values = read(self.view())
            return Settled(values, np.zeros(values.shape), np.tile(values, (REPLICAS, 1)))
        deadline, before = self.spent + self.how.seconds, None
        effort, searched_at = 1, np.inf  # the last search to improve, and the shortfall before it
        with Progress("Integrating") as progress:
            while True:
                progress.update(self._points)
                values, late = read(self.view()), self.spent > deadline
                limits, doubts = np.maximum(allowed(values), 1e-300), self._doubts()
                if not late and (cells := self._unexplored(doubts, read, values, limits)):
                    self._search(cells, afresh=True)
                    continue
                replicas = np.array([read(view) for view in self.views()])
                if np.isnan(values).any():
                    return Settled(values, jackknife(replicas), replicas)
                shift = self._shift(doubts, read, values)
                found = Settled(values, np.hypot(jackknife(replicas), shift), replicas)
                clash, before = _clash(found, before, limits), found
                shortfall = float(np.nan_to_num(found.errors / limits, nan=1e3).max(initial=0))
                needed = self._points * 1.3 * min(shortfall, 1e3) ** 2
                mattering = [] if late else self._mattering(read, values, limits)
                poor = [(e, cell) for e, cell in mattering if e.table.worth[cell] < e.points / 4]
                hope = shortfall < 0.85 * searched_at or any(c not in e.fitted for e, c in poor)
                pays = hope and needed * self._seconds > 0.05 * effort
                if once := [(e, cell) for e, cell in mattering if e.is_unchecked(cell)]:
                    self._search(once[:_AT_ONCE], afresh=True)  # one search may sit in one mode
                elif shortfall <= 1 and not clash.any():
                    break
                elif poor and effort < 16 and (pays or clash.any()):
                    effort, searched_at = 2 * effort, shortfall
                    self._search(poor[:_AT_ONCE], bool(clash.any()), effort)
                elif (points := self._more(needed, deadline)) > self._points:
                    searched_at *= np.sqrt(self._points / points)
                    self._points = points
                    self._measure()
                else:
                    break
        unfound = {each: None for each, cell, _ in doubts if each.table.worth[cell]}
        if unfound and np.any(shift > 30 * limits * max(1, 0.01 / self.how.precision)):
            names = listing((self.model.names[each.integrand.members[-1]] for each in unfound), 4)
            raise TooFewSamples(
                f"Too few samples counted: the cases that matter around {names} could not be found "
                "in time. Widen any sharp findings there, or allow more with `samples`."
            )
        return found._replace(errors=np.maximum(found.errors, clash))

    def is_possible(self, found: Settled) -> bool:
        """False if the evidence is impossible. Integrals cannot prove that, so they refuse."""
        if not np.isnan(found.values).any():
            return True
        if self.exact:
            return False
        raise TooFewSamples(
            "Too few samples counted: no case was found that fits the findings, which may be "
            "impossible. Check them, or give wider intervals."
        )

    @property
    def spent(self) -> float:
        """Seconds of work so far, as estimated."""
        return sum(each.spent for each in self.integrals)

    @property
    def _seconds(self) -> float:
        return sum(each.seconds for each in self.integrals)

    def _measure(self, integrals: Iterable[Integral] | None = None) -> None:
        for each in self.integrals if integrals is None else integrals:
            each.measure(min(self._points, each.most_points))

    def _more(self, needed: float, deadline: float) -> int:
        """The next count of points, if the user has left that to us and time and memory allow."""
        room = min(
            (deadline - self.spent) / self._seconds,
            max(each.most_points for each in self.integrals),
        )
        points = int(min(max(needed, 2 * self._points), 16 * self._points, room))
        return points if not self.how.samples and points > 1.3 * self._points else 0

    def _search(self, cells: list[tuple[Integral, Cell]], afresh: bool, effort: int = 1) -> None:
        for integral, cell in cells:
            integral.search(cell, afresh, effort)
        self._measure(dict.fromkeys(each for each, cell in cells if any(each.fitted[cell])))

    def _doubts(self) -> list[tuple[Integral, Cell, float]]:
        """The cells that too few points count in, each with the log of what it might really be."""
        doubts = []
        for each in self.integrals:
            logs, _, worth = each.table
            for row, combination in np.argwhere(worth < TRUSTED).tolist():
                cell, unseen = (row, combination), np.log(5 / each.points)
                if row and logs[0, combination] == -np.inf:
                    continue
                if cell in each.fitted:
                    unseen = (
                        each.log_bounds.get(cell, -np.inf) if logs[cell] == -np.inf else -np.inf
                    )
                elif row:
                    unseen += logs[row].max() if logs[row].max() > 0 else 0
                elif not each.integrand.is_bounded:  # a narrow density may be of any height
                    unseen = max(logs[0].max() + 20, 0)
                if (
                    guess := max(unseen, logs[cell] + np.log1p(3 / np.sqrt(worth[cell] + 0.1)))
                ) > -np.inf:
                    doubts.append((each, cell, guess))
        return doubts

    def _shift(
        self, changes: Sequence[tuple[Integral, Cell, float]], read: Read, values: Floats
    ) -> Floats:
        """How far the answer would move if some cells had these logs."""
        if not changes:
            return np.zeros(values.shape)
        tables = {each: each.table.logs.copy() for each in self.integrals}
        for integral, (row, combination), guess in changes:
            table = tables[integral][:, combination]
            if not row and table[0] > -np.inf:  # what it has missed may add to no function
                table[1:] -= guess - table[0]
            table[row] = guess
        return np.nan_to_num(np.abs(read(self.view(list(tables.values()))) - values), nan=np.inf)

    def _unexplored(
        self, doubts: list[tuple[Integral, Cell, float]], read: Read, values: Floats, limits: Floats
    ) -> list[tuple[Integral, Cell]]:
        """The next few doubtful cells that have not been searched, and that could matter."""
        found = []
        for integral, cell, guess in doubts:
            if cell not in integral.fitted:
                shift = self._shift([(integral, cell, guess)], read, values)
                if not np.all(shift <= limits / (3 * np.sqrt(len(doubts)))):
                    found.append((integral, cell))
            if len(found) == _AT_ONCE:
                break
        return found

    def _mattering(self, read: Read, values: Floats, limits: Floats) -> list[tuple[Integral, Cell]]:
        """The cells whose errors bear most on the answer, the worst first."""
        cells: list[tuple[float, Integral, Cell]] = [
            (worth, each, (cell[0], cell[1]))
            for each in self.integrals
            for cell in map(tuple, np.argwhere(each.table.logs > -np.inf).tolist())
            if (worth := float(each.table.worth[cell])) < each.points / 4
            or cell in each.fitted
            or each.is_unchecked((cell[0], cell[1]))
        ]
        cells.sort(key=lambda item: item[2] in item[1].fitted, reverse=True)
        ranked = []
        for worth, each, cell in cells[:_MOST_WEIGHED]:
            guess = each.table.logs[cell] + 1 / np.sqrt(max(worth, 1))
            if each.is_unchecked(cell):  # it may hold what one more point would
                guess = max(guess, -np.log(each.points))
            share = float((self._shift([(each, cell, guess)], read, values) / limits).max())
            each.claims[cell] = min(share, 1e100) * np.sqrt(each.allotted.get(cell, 0.1))
            ranked.append((share, each, cell))
        ranked.sort(key=lambda item: -item[0])
        return [(each, cell) for share, each, cell in ranked if share > 0.2 * max(ranked[0][0], 1)]


def _clash(found: Settled, before: Settled | None, limits: Floats) -> Floats:
    """How far two answers from different points are apart, where their errors cannot explain it."""
    if before is None:
        return np.zeros(())
    gap = np.abs(found.values - before.values)
    return np.where(gap > 5 * np.hypot(found.errors, before.errors) + 0.1 * limits, gap, 0)
