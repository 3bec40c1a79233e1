"""Where each table of a plan lives in the kernels' buffers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metabn.inference import costs
from metabn.inference.contraction.loops import (
    Loop,
    Mask,
    Offsets,
    axes_of,
    dense_loop,
    live_cells,
    sparse_loop,
)
from metabn.inference.contraction.plan import Plan
from metabn.model import Factor, Floats, spread

_ROW_BYTES = 36  # a row of offsets, and the copies that are made while the rows are gathered


class Layout:
    """The arrays that `kernels` reads.

    Both buffers start with the indicators, at `places`, whose last entry is where they end. With no
    `factors`, as in learning, no cell is taken to be zero and each factor's derivatives are kept.
    """

    def __init__(
        self,
        plan: Plan,
        factors: Sequence[Factor] | None,
        places: Sequence[int],
        memory: int,
    ) -> None:
        self._plan, self._indicators = plan, len(places) - 1
        live: list[Mask | None] = [None] * len(plan.scopes)
        if factors is not None:
            live = live_cells(plan, [*[each.logs() > -np.inf for each in factors], np.array(True)])
        self.order = order = _depth_first(plan)
        room = (memory - plan.memory) // _ROW_BYTES
        tables, loops, listed = self._choose_loops(order, live, room)
        self._kept = self._pack(tables, loops, listed, live)
        cells = [
            int(self._kept[t].sum()) if t in self._kept else n for t, n in enumerate(plan.cells)
        ]

        self.starts = starts = [*places[:-1], *[0] * (len(cells) - self._indicators)]
        self._values = places[-1]
        for t in (*range(self._indicators, plan.inputs), *order):
            starts[t] = self._values
            self._values += cells[t]
        lasting = plan.inputs if factors is None else self._indicators
        slopes, self.slopes = self._place_slopes(order, cells, lasting)

        lists = _Lists()
        rows = []
        for trio, loop in zip(tables, loops, strict=True):
            where = [column[t] for column in (starts, slopes, cells) for t in trio]
            rows.append([*where, *lists.add(loop.outer), *lists.add(loop.inner), *loop[2:]])
        self.steps = np.array(rows, np.uint64)
        self.offsets = np.concatenate(lists.arrays)
        step_of = {c: step for step, c in enumerate(order)} | {-1: -1}
        self.feeds = np.array([step_of[plan.feeds[c]] for c in order])
        self.entries = [step_of[plan.feeds[t]] for t in range(plan.inputs)]
        self.seconds = costs.forward_seconds(
            sum(loop.seconds for loop in loops), len(loops), self._values
        )

    def initial(self, factors: Sequence[Factor], logs: bool) -> Floats:
        """A buffer of values that holds the factors, or their logarithms."""
        values = np.zeros(self._values)
        for t in range(self._indicators, len(factors)):
            self.write(values, t, factors[t], logs)
        values[self.starts[len(factors)]] = 0.0 if logs else 1.0
        return values

    def write(self, values: Floats, t: int, factor: Factor, logs: bool) -> None:
        cells = self._stored(factor.logs() if logs else factor.values, t)
        if t in self._kept:
            cells = cells[self._kept[t]]
        values[self.starts[t] : self.starts[t] + len(cells)] = cells

    def table(self, buffer: Floats, t: int) -> Floats:
        """An unpacked input's part of a buffer, with its axes in the order of its scope."""
        plan, start = self._plan, self.starts[t]
        stored = tuple(sorted(plan.scopes[t], key=plan.rank.__getitem__))
        cells = buffer[start : start + plan.cells[t]].reshape([plan.sizes[v] for v in stored])
        return spread(cells, stored, plan.scopes[t])

    def _stored(self, table: Floats | Mask, t: int) -> NDArray[Any]:
        """A table's cells in the order of storage."""
        scope = self._plan.scopes[t]
        return spread(table, scope, tuple(sorted(scope, key=self._plan.rank.__getitem__))).ravel()

    def _choose_loops(
        self, order: list[int], live: list[Mask | None], room: int
    ) -> tuple[list[tuple[int, int, int]], list[Loop], set[int]]:
        plan = self._plan
        tables, loops, listed = [], [], set()
        for c in order:
            a, b = plan.steps[c - plan.inputs]
            axes = axes_of(plan, (c, a, b))
            if axes and not axes[-1][2]:  # the first operand must be the one that moves in a run
                a, b = b, a
                axes = axes_of(plan, (c, a, b))
            loop = dense_loop(axes)
            if sparse := sparse_loop(plan, (c, a, b), live, loop, room):
                loop = sparse
                room -= len(loop.inner)
                if loop.run == 1:
                    listed.add(c)
            tables.append((c, a, b))
            loops.append(loop)
        return tables, loops, listed

    def _pack(
        self,
        tables: list[tuple[int, int, int]],
        loops: list[Loop],
        listed: set[int],
        live: list[Mask | None],
    ) -> dict[int, Mask]:
        """Store only the live cells of each table that is reached through lists alone."""
        plan = self._plan
        kept = {
            t: self._stored(mask, t).astype(bool)
            for t, mask in enumerate(live)
            if mask is not None
            and t >= self._indicators
            and plan.feeds[t] in listed
            and (t < plan.inputs or t in listed)
        }
        for trio, loop in zip(tables, loops, strict=True):
            for column, t in enumerate(trio):
                if t in kept:
                    packed = np.cumsum(kept[t], dtype=np.uint32)
                    loop.inner[:, column] = packed[loop.inner[:, column]] - 1
        return kept

    def _place_slopes(
        self, order: list[int], cells: list[int], lasting: int
    ) -> tuple[list[int], int]:
        """Most derivatives are short-lived: a step reads one stack and pushes onto the other."""
        plan, start = self._plan, self.starts[min(lasting, self._plan.inputs - 1)] + 1
        side, place = [0] * len(cells), [0] * len(cells)
        height, tallest = [cells[-1], 0], [cells[-1], 0]
        for c in reversed(order):
            height[side[c]] = place[c]
            for t in plan.steps[c - plan.inputs]:
                if t >= plan.inputs:
                    side[t] = other = 1 - side[c]
                    place[t] = height[other]
                    height[other] += cells[t]
                    tallest[other] = max(tallest[other], height[other])
        bases = (start, start + tallest[0])
        scratch = start + sum(tallest)  # for inputs whose derivatives nothing reads
        slopes = [bases[side[t]] + place[t] for t in range(len(cells))]
        slopes[:lasting] = self.starts[:lasting]
        slopes[lasting : plan.inputs] = [scratch] * (plan.inputs - lasting)
        return slopes, scratch + max(cells[: plan.inputs])


def _depth_first(plan: Plan) -> list[int]:
    """The results, each straight after the subtrees of its operands, while they are in cache."""
    order, waiting = [], [len(plan.scopes) - 1]
    while waiting:
        order.append(c := waiting.pop())
        waiting += [t for t in plan.steps[c - plan.inputs] if t >= plan.inputs]
    return order[::-1]


class _Lists:
    """Lists of offsets, each stored once: networks often repeat a structure many times."""

    def __init__(self) -> None:
        self.arrays: list[Offsets] = []
        self._spans: dict[bytes, tuple[int, int]] = {}
        self._end = 0

    def add(self, rows: Offsets) -> tuple[int, int]:
        key = rows.tobytes()
        if key not in self._spans:
            self._spans[key] = self._end, self._end + len(rows)
            self._end += len(rows)
            self.arrays.append(rows)
        return self._spans[key]
