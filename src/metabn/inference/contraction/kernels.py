"""The compiled primitives: a plan's steps as loops over one flat buffer.

A step forms `values[c] += values[a] * values[b]` for each (c, a, b) that is the sum of one outer
and one inner row of `offsets`, and for the `RUN` cells that follow it. Indices are unsigned, which
spares numba a check for negative ones. Helpers stay in this file, since the cache is per file.
"""

from math import exp, inf, log, log1p, nan

import numpy as np
from numpy.typing import NDArray

from metabn.compiling import kernel
from metabn.model import Floats

Steps = NDArray[np.uint64]
Offsets = NDArray[np.uint32]
Ints = NDArray[np.int64]

# The columns of a step. C, A and B are where its tables start, and *_SLOPE their derivatives.
C, A, B, C_SLOPE, A_SLOPE, B_SLOPE, C_CELLS, A_CELLS, B_CELLS = range(9)
OUTER, OUTER_END, INNER, INNER_END, RUN, B_MOVES = range(9, 15)
# The columns of an indicator.
VARIABLE, START, SIZE, STEP = range(4)

SAFE = 1e-140  # the product of two such numbers is far from underflow


@kernel
def mark(feeds: Ints, step: int, marks: Ints) -> None:
    """Mark a step and all that it feeds, up to the root."""
    while step >= 0 and not marks[step]:
        marks[step] = 1
        step = feeds[step]


@kernel
def enter(
    codes: Ints, weights: Floats, zero: float, slots: Ints, feeds: Ints, values: Floats, stale: Ints
) -> None:
    """Write the findings into the indicators, and mark the steps that a change reaches."""
    for i in range(len(slots)):
        code, start = codes[slots[i, VARIABLE]], slots[i, START]
        for state in range(slots[i, SIZE]):
            weight = weights[start + state] if code < 0 or code == state else zero
            if values[start + state] != weight:
                values[start + state] = weight
                mark(feeds, slots[i, STEP], stale)


@kernel
def _fill(array: Floats, start: np.uint64, count: np.uint64, value: float) -> None:
    for i in range(count):
        array[start + np.uint64(i)] = value


@kernel
def _add_logs(x: float, y: float) -> float:
    if x < y:
        x, y = y, x
    return x if y == -inf else x + log1p(exp(y - x))


@kernel
def sum_forward(steps: Steps, offsets: Offsets, v: Floats, stale: Ints) -> float:
    """Redo the stale steps, and give the total."""
    for s in range(len(steps)):
        if not stale[s]:
            continue
        stale[s] = 0
        run, first, last = steps[s, RUN], steps[s, INNER], steps[s, INNER_END]
        moves = steps[s, B_MOVES]
        _fill(v, steps[s, C], steps[s, C_CELLS], 0.0)
        for i in range(steps[s, OUTER], steps[s, OUTER_END]):
            c0 = steps[s, C] + offsets[i, 0]
            a0 = steps[s, A] + offsets[i, 1]
            b0 = steps[s, B] + offsets[i, 2]
            if run == 1:
                for j in range(first, last):
                    v[c0 + offsets[j, 0]] += v[a0 + offsets[j, 1]] * v[b0 + offsets[j, 2]]
                continue
            for j in range(first, last):
                c, a, b = c0 + offsets[j, 0], a0 + offsets[j, 1], b0 + offsets[j, 2]
                if moves:
                    for k in range(run):
                        v[c + k] += v[a + k] * v[b + k]
                elif v[b] != 0:
                    weight = v[b]
                    for k in range(run):
                        v[c + k] += v[a + k] * weight
    total: float = v[steps[-1, C]]
    return total


@kernel
def sum_backward(steps: Steps, offsets: Offsets, v: Floats, d: Floats, wanted: Ints) -> None:
    """Pass the root's derivatives down the wanted steps, to the cells that are not zero."""
    for s in range(len(steps) - 1, -1, -1):
        if not wanted[s]:
            continue
        run, first, last = steps[s, RUN], steps[s, INNER], steps[s, INNER_END]
        moves = steps[s, B_MOVES]
        _fill(d, steps[s, A_SLOPE], steps[s, A_CELLS], 0.0)
        _fill(d, steps[s, B_SLOPE], steps[s, B_CELLS], 0.0)
        for i in range(steps[s, OUTER], steps[s, OUTER_END]):
            dc = steps[s, C_SLOPE] + offsets[i, 0]
            a0, da = steps[s, A] + offsets[i, 1], steps[s, A_SLOPE] + offsets[i, 1]
            b0, db = steps[s, B] + offsets[i, 2], steps[s, B_SLOPE] + offsets[i, 2]
            if run == 1:
                for j in range(first, last):
                    slope, a, b = d[dc + offsets[j, 0]], offsets[j, 1], offsets[j, 2]
                    x, y = v[a0 + a], v[b0 + b]
                    d[da + a] += slope * y
                    d[db + b] += slope * x
                continue
            for j in range(first, last):
                c, a, b = dc + offsets[j, 0], offsets[j, 1], offsets[j, 2]
                if moves:
                    for k in range(run):
                        d[da + a + k] += d[c + k] * v[b0 + b + k]
                    for k in range(run):
                        d[db + b + k] += d[c + k] * v[a0 + a + k]
                elif v[b0 + b] != 0:
                    weight, total = v[b0 + b], 0.0
                    for k in range(run):
                        slope = d[c + k]
                        total += slope * v[a0 + a + k]
                        d[da + a + k] += slope * weight
                    d[db + b] += total


@kernel
def log_forward(steps: Steps, offsets: Offsets, v: Floats, stale: Ints, maximise: bool) -> float:
    """`sum_forward` on logarithms, or with the maximum in place of the sum."""
    for s in range(len(steps)):
        if not stale[s]:
            continue
        stale[s] = 0
        _fill(v, steps[s, C], steps[s, C_CELLS], -inf)
        for i in range(steps[s, OUTER], steps[s, OUTER_END]):
            for j in range(steps[s, INNER], steps[s, INNER_END]):
                c = steps[s, C] + offsets[i, 0] + offsets[j, 0]
                a = steps[s, A] + offsets[i, 1] + offsets[j, 1]
                b = steps[s, B] + offsets[i, 2] + offsets[j, 2]
                for k in range(steps[s, RUN]):
                    term = v[a + k] + v[b + k * steps[s, B_MOVES]]
                    v[c + k] = max(v[c + k], term) if maximise else _add_logs(v[c + k], term)
    total: float = v[steps[-1, C]]
    return total


@kernel
def log_backward(steps: Steps, offsets: Offsets, v: Floats, d: Floats, maximise: bool) -> None:
    """Pass the posterior of each table's cells down to its operands.

    After a maximising pass, the whole weight follows the first best cell instead.
    """
    for s in range(len(steps) - 1, -1, -1):
        _fill(d, steps[s, A_SLOPE], steps[s, A_CELLS], 0.0)
        _fill(d, steps[s, B_SLOPE], steps[s, B_CELLS], 0.0)
        for i in range(steps[s, OUTER], steps[s, OUTER_END]):
            for j in range(steps[s, INNER], steps[s, INNER_END]):
                for k in range(steps[s, RUN]):
                    c = k + offsets[i, 0] + offsets[j, 0]
                    share = d[steps[s, C_SLOPE] + c]
                    if share == 0:
                        continue
                    a = k + offsets[i, 1] + offsets[j, 1]
                    b = k * steps[s, B_MOVES] + offsets[i, 2] + offsets[j, 2]
                    term, total = v[steps[s, A] + a] + v[steps[s, B] + b], v[steps[s, C] + c]
                    if not maximise:
                        share *= exp(term - total)
                    elif term == total:
                        d[steps[s, C_SLOPE] + c] = 0.0
                    else:
                        continue
                    d[steps[s, A_SLOPE] + a] += share
                    d[steps[s, B_SLOPE] + b] += share


@kernel
def enter_lanes(
    codes: Ints, first: int, lanes: int, logs: bool, slots: Ints, values: Floats
) -> None:
    """Write one row of findings into each lane. Lanes past the last row know nothing."""
    one, zero = (0.0, -inf) if logs else (1.0, 0.0)
    count = min(lanes, codes.shape[1] - first)
    for i in range(len(slots)):
        column = codes[slots[i, VARIABLE], first : first + count]
        for state in range(slots[i, SIZE]):
            cells = values[slots[i, START] + state * lanes :]
            for k in range(count):
                cells[k] = one if (column[k] < 0) | (column[k] == state) else zero
            for k in range(count, lanes):
                cells[k] = one


@kernel
def _rescale(cells: Floats, widths: int, scales: Floats, logs: Floats, range_: Floats) -> None:
    """Keep each lane of a table near 1, and add what that takes away to `logs`.

    A lane gets NaN there if a cell is so small that its product with another might underflow.
    """
    for k in range(widths):
        range_[0, k], range_[1, k] = 1.0, 0.0
    for start in range(0, len(cells), widths):
        part = cells[start : start + widths]
        for k in range(widths):
            range_[0, k] = min(range_[0, k], part[k] if part[k] > 0 else 1.0)
            range_[1, k] = max(range_[1, k], part[k])
    for k in range(len(logs)):
        least, most, scales[k] = range_[0, k * (widths > 1)], range_[1, k * (widths > 1)], 1.0
        if least < SAFE:
            logs[k] = nan
        elif widths > 1 and most > 0 and not 1e-20 < most < 1e20:
            logs[k], scales[k] = logs[k] + log(most), 1 / most
            for cell in range(k, len(cells), widths):
                cells[cell] *= scales[k]


@kernel
def sum_rows(
    program: tuple[Steps, Offsets, Ints, Ints],
    codes: Ints,
    weights: Floats,
    buffers: tuple[Floats, Floats],
    results: tuple[Floats, Floats, Floats],
    marginal: int,
    widths: Ints,
    trusted: float,
) -> None:
    """Run a plan whose last variable is the lane over many rows.

    It gives each row's log total, or NaN if that may have underflowed; its posterior at the
    indicator that starts at `marginal`; and the weighted sums of the derivatives of the log totals,
    by each of the buffer's first cells. Given the lanes of each step's result, it rescales them.
    """
    (steps, offsets, slots, wanted), (v, d), (totals, posteriors, sums) = program, buffers, results
    lanes, root, seed = int(steps[-1, C_CELLS]), int(steps[-1, C]), int(steps[-1, C_SLOPE])
    stale, stride = np.empty(len(steps), np.int64), 1 if len(widths) else len(steps)
    scales, logs, range_ = np.empty((len(widths), lanes)), np.empty(lanes), np.empty((2, lanes))
    factors = slots[-1, START] + slots[-1, SIZE] * lanes
    for first in range(0, len(totals), lanes):
        count = min(lanes, len(totals) - first)
        enter_lanes(codes, first, lanes, False, slots, v)
        stale[:], logs[:] = 1, 0.0
        for s in range(0, len(steps), stride):
            sum_forward(steps[s : s + stride], offsets, v, stale[s : s + stride])
            if len(widths):
                cells = v[steps[s, C] : steps[s, C] + steps[s, C_CELLS]]
                _rescale(cells, widths[s], scales[s], logs, range_)
        for k in range(lanes):
            counts = k < count and v[root + k] > trusted and logs[k] == logs[k]
            d[seed + k] = weights[first + k] / v[root + k] if counts else 0
            if k < count:
                totals[first + k] = log(v[root + k]) + logs[k] if counts else nan
        for s in range(len(steps) - stride, -1, -stride):
            if len(widths) and wanted[s] and widths[s] > 1:
                cells = d[steps[s, C_SLOPE] : steps[s, C_SLOPE] + steps[s, C_CELLS]]
                for k in range(lanes):
                    for cell in range(k, len(cells) if scales[s, k] != 1 else 0, lanes):
                        cells[cell] *= scales[s, k]
            sum_backward(steps[s : s + stride], offsets, v, d, wanted[s : s + stride])
        for state in range(len(posteriors)):
            at = marginal + state * lanes
            for k in range(count):
                posteriors[state, first + k] = v[at + k] * d[at + k]
        for cell in range(factors, len(sums)):
            sums[cell] += d[cell]


@kernel
def best_rows(
    program: tuple[Steps, Offsets, Ints, Ints],
    codes: Ints,
    buffers: tuple[Floats, Floats],
    totals: Floats,
) -> None:
    """Replace each row's unknown codes by its best joint states, and give their log probability."""
    (steps, offsets, slots, _), (v, d) = program, buffers
    lanes, root, seed = int(steps[-1, C_CELLS]), int(steps[-1, C]), int(steps[-1, C_SLOPE])
    stale = np.empty(len(steps), np.int64)
    for first in range(0, len(totals), lanes):
        enter_lanes(codes, first, lanes, True, slots, v)
        stale[:] = 1
        log_forward(steps, offsets, v, stale, True)
        for k in range(lanes):
            d[seed + k] = v[root + k] > -inf
        log_backward(steps, offsets, v, d, True)
        for k in range(min(lanes, len(totals) - first)):
            totals[first + k] = v[root + k]
            for i in range(len(slots)):
                for state in range(slots[i, SIZE]):
                    if d[slots[i, START] + state * lanes + k] > 0:
                        codes[slots[i, VARIABLE], first + k] = state
