"""The choice of a route for each row, and the answers that all routes give."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from math import prod
from time import perf_counter
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from metabn.errors import TooLarge
from metabn.inference import costs
from metabn.inference.batch.cluster import Cluster
from metabn.inference.batch.lanes import Lanes
from metabn.inference.batch.needs import Mask, linear_variables, needs_of
from metabn.inference.batch.numerical import Effort, NumericalCluster
from metabn.inference.batch.outline import Outline
from metabn.inference.batch.sheet import Sheet
from metabn.model import Column, Floats, Model, Rows, Scope
from metabn.threads import in_parallel, thread_count

_MOST_DENSE = 2048  # combinations of a cluster, above which rows are split by their gaps
_BLOCK_POINTS = 1_000_000  # of a block's numerical cases together


class Job(NamedTuple):
    outline: Outline
    positions: Column
    numerical: bool


class Router:
    """Sends rows to the compiled lanes, to NumPy sheets, or back to be answered one by one."""

    def __init__(
        self, model: Model, memory: int, learning: bool = False, apart: bool = False
    ) -> None:
        self._apart = apart
        self.model, self.memory, self.learning = model, memory // thread_count(), learning
        self.linear = linear_variables(model)
        self._plain = model.is_plain
        self._lanes: dict[Scope, Lanes | None] = {}
        odd = [v for v, each in enumerate(model.distributions) if v not in self.linear]
        self.may_sample = any(
            not model.distributions[v].measure
            or not all(model.sizes[u] for u in (v, *model.parents[v]))
            for v in odd
        )

    def lanes(
        self, rows: Rows[int], wanted: Collection[int], including: Collection[int] = ()
    ) -> Lanes | None:
        """The compiled plan, if it is the quickest way to these rows' answers."""
        seen = tuple(sorted({*rows.columns, *wanted}))
        variables = self._variables([*seen, *including])
        gaps = len(variables) - len(rows.complete)
        if (
            not self._plain
            or gaps < (1 if self.learning else 3)
            or not seen
            or max(self.model.sizes) > 30_000
        ):
            return None
        seconds = np.inf
        with suppress(TooLarge):
            outline = self._outline(variables, rows)
            plan, blocks = outline.plan(), -(-rows.size // outline.block_size(self.memory))
            seconds = costs.sheet_seconds(
                rows.size, sum(plan.work), outline.row_cells, len(plan.steps), blocks
            )
        if seconds < max(
            costs.FEWEST_LANED_SECONDS, costs.numba_seconds() - costs.ROWS_LEDGER.spent
        ):
            return None
        if seen not in self._lanes:
            lanes = None
            with suppress(TooLarge):
                lanes = Lanes(self.model, variables, seen, self.memory, self.learning)
            self._lanes = {seen: lanes}  # one at a time, as each may be large
        lanes = self._lanes.get(seen)
        if lanes is None or lanes.row_seconds * rows.size + lanes.price > seconds:
            return None
        lanes.calibrate(rows[:8])
        return lanes

    def in_lanes[Result](
        self, lanes: Lanes, size: int, work: Callable[[slice], Result]
    ) -> Iterator[Result]:
        """Split rows into slices that are soon done, but long beside the cost of starting one."""
        seconds = costs.slice_seconds(len(lanes.factors))
        step = int(np.clip(seconds / lanes.row_seconds, 4 * lanes.lanes, 12_800))
        step -= step % lanes.lanes
        return in_parallel(work, [slice(at, at + step) for at in range(0, size, step)])

    def in_sheets[Result](
        self,
        rows: Rows[int],
        wanted: Collection[int],
        work: Callable[[Column, Sheet, Generator], Result],
        effort: Effort,
        seed: Sequence[int],
        maximise: Scope = (),
        including: Collection[int] = (),
    ) -> tuple[list[tuple[Column, Result]], Column]:
        """(positions, result) for each block, and the rows that are left to be answered alone."""
        start, every = perf_counter(), np.arange(rows.size)
        groups, alone = [(every, False)], [every[:0]]
        if not self._plain:
            needs = needs_of(self.model, self.linear, rows, wanted)
            groups = [
                (every[~needs.numerical & ~needs.alone], False),
                (every[needs.numerical], True),
            ]
            alone = [every[needs.alone]]
        jobs, variables = [], self._variables([*rows.columns, *wanted, *including])
        while groups:
            group, numerical = groups.pop()
            if not len(group):
                continue
            some = rows if len(group) == rows.size else rows[group]
            outline = self._outline(variables, some, numerical)
            if (side := self._split(outline, some)) is not None:
                groups += [(group[side], numerical), (group[~side], numerical)]
                continue
            try:
                step = outline.block_size(
                    self.memory, tuple(v for v in maximise if v in outline.open)
                )
                blocks = np.arange(len(group)) // step
                if numerical:
                    blocks += self._points(outline, some, effort).cumsum() // _BLOCK_POINTS
                ends = np.flatnonzero(np.diff(blocks)) + 1
                jobs += [Job(outline, each, numerical) for each in np.split(group, ends)]
            except TooLarge:
                alone.append(group)

        def solve(job: Job) -> tuple[Column, Result]:
            rng = np.random.default_rng([*seed, int(job.positions[0])])
            sheet = self._sheet(job, rows[job.positions], wanted, effort, rng)
            return job.positions, work(job.positions, sheet, rng)

        results = list(in_parallel(solve, jobs))
        if self._plain:  # lanes could have served these rows
            costs.ROWS_LEDGER.charge(start)
        return results, np.concatenate(alone)

    def seconds(self, rows: Rows[int], wanted: Collection[int], effort: Effort) -> Floats:
        """Roughly what each of these numerical rows would take."""
        variables = self._variables([*rows.columns, *wanted])
        outline = self._outline(variables, rows, True)
        own = [self.model.distributions[v] for members, _ in outline.clusters for v in members]
        each = costs.case_seconds(sum(d.draw_seconds for d in own), len(own))
        return each * self._points(outline, rows, effort, np.inf)

    def _sheet(
        self, job: Job, rows: Rows[int], wanted: Collection[int], effort: Effort, rng: Generator
    ) -> Sheet:
        model, linear, rows.complete = self.model, self.linear, job.outline.complete
        needed: dict[int, Mask] = {}
        if not self._plain:
            needed = dict.fromkeys(model.order, np.zeros(rows.size, bool))
            needed |= needs_of(model, linear, rows, wanted).needed
        watched = model.order if self.learning else wanted
        clusters = [
            Cluster(model, members, scope, rows, needed)
            if linear.issuperset(members)
            else NumericalCluster(model, members, scope, rows, needed, linear, watched, effort, rng)
            for members, scope in job.outline.clusters
        ]
        return Sheet(job.outline, rows, needed, clusters)

    def _split(self, outline: Outline, rows: Rows[int]) -> Mask | None:
        """Rows that know a neighbour of a wide cluster need not span its states."""
        for _, scope in outline.clusters:
            cells = prod([self.model.sizes[v] for v in scope])
            if cells > _MOST_DENSE and rows.size * cells > 1e6:
                known = max(map(rows.known, scope), key=np.count_nonzero)
                if known.any():
                    return known
        return None

    def _points(
        self, outline: Outline, rows: Rows[int], effort: Effort, room: float | None = None
    ) -> Column:
        """For each row, in all its cases."""
        model, points = self.model, np.zeros(rows.size)
        for members, scope in outline.clusters:
            if not self.linear.issuperset(members):
                cases = np.prod(
                    [np.where(rows.known(v), 1.0, model.sizes[v]) for v in scope], axis=0
                )
                points += cases * effort.points_for(model, members, self.linear)
        if 64 * points.max() > (room or self.memory):
            raise TooLarge("The empty cells have too many combinations to integrate for each.")
        return np.minimum(points, 1e15).astype(np.intp)

    def _variables(self, seen: Collection[int]) -> list[int]:
        return self.model.ancestry(seen, self.model.lowering({}))

    def _outline(self, variables: list[int], rows: Rows[int], numerical: bool = False) -> Outline:
        return Outline(
            self.model, self.linear, variables, rows.complete, self.learning, numerical, self._apart
        )
