"""A step's compiled plan, repeated along a series.

Each step runs one of a few programs, which share the buffers. It takes the message of the step
before, and the cells that its own row gives, from the pool.
"""

from math import exp, inf, log

import numpy as np

from metabn.compiling import kernel
from metabn.inference.contraction.kernels import (
    Ints,
    Offsets,
    Steps,
    log_backward,
    log_forward,
    sum_backward,
    sum_forward,
)
from metabn.inference.contraction.underflow import TRUSTED
from metabn.model import Floats

# The columns of a program. Its places are where a message's cells lie in the buffers.
STEP, STEP_END, IN_PLACES, IN_CELLS, OUT_PLACES, OUT_CELLS, TO_SLOPES = range(7)
OWN, OWN_CELLS, MORE, MORE_CELLS, SHARED, SHARED_END, READ, READ_END, READS_INPUTS = range(7, 16)
IS_MATRIX = 16  # its plan is the message, times the shared matrix, times the row's own cells
# What it does with the cells: sums of products, the same in logarithms, or maxima.
SUMS, LOGS, MAXIMA = range(3)

Programs = tuple[Ints, Steps, Offsets, Ints, Ints]  # also the places, and the cells to read
Walk = tuple[Ints, Ints, Ints]  # each step's program, its two places in the pool, and its age
Buffers = tuple[Floats, Floats, Floats]  # values, derivatives and the pool


@kernel
def _take(table: Ints, p: int, starts: Ints, t: int, pool: Floats, v: Floats) -> None:
    """Copy the cells of row `t` to where program `p` reads them."""
    for i in range(table[p, OWN_CELLS]):
        v[table[p, OWN] + i] = pool[starts[t, 0] + i]
    for i in range(table[p, MORE_CELLS]):
        v[table[p, MORE] + i] = pool[starts[t, 1] + i]


@kernel
def walk(
    programs: Programs,
    path: Walk,
    buffers: Buffers,
    mode: int,
    least: float,
    message: Floats,
    results: tuple[Floats, Floats, Floats],
) -> bool:
    """Forwards, from a first `message` to the last. It gives whether nothing fell below `least`.

    The results are each step's log total, its readings and, if there is room, its message.
    """
    (table, steps, offsets, places, reads), (which, starts, ages), (v, d, pool) = (
        programs,
        path,
        buffers,
    )
    logs, readings, messages = results
    flags, at, done = np.ones(len(steps), np.int64), 0, 0
    for t in range(len(which)):
        p = which[t]
        if t < done:
            continue
        if table[p, IS_MATRIX] and mode == SUMS:
            done = t
            while done < len(which) and which[done] == p:
                done += 1
            if not _glide(table[p], starts[t:done], buffers, least, message, results, t, at):
                return False
            at += (done - t) * table[p, IN_CELLS]
            continue
        if ages[t] == 0:
            message[0] = 1.0 if mode == SUMS else 0.0
        for i in range(table[p, IN_CELLS]):
            v[places[table[p, IN_PLACES] + i]] = message[i]
        if len(messages):
            for i in range(table[p, IN_CELLS]):
                messages[at + i] = message[i]
            at += table[p, IN_CELLS]
        _take(table, p, starts, t, pool, v)
        own, out, cells = (
            steps[table[p, STEP] : table[p, STEP_END]],
            table[p, OUT_PLACES],
            table[p, OUT_CELLS],
        )
        flags[: len(own)] = 1
        if mode == SUMS:
            sum_forward(own, offsets, v, flags)
            total = 0.0
            for i in range(cells):
                total += v[places[out + i]]
            if not total > TRUSTED:
                return False
            for i in range(cells):
                message[i] = v[places[out + i]] / total
                if 0 < message[i] < least:
                    return False
            logs[t] = log(total)
        else:
            log_forward(own, offsets, v, flags, mode == MAXIMA)
            top, total = -inf, 0.0
            for i in range(cells):
                top = max(top, v[places[out + i]])
            for i in range(cells):
                total += exp(v[places[out + i]] - top) if top > -inf else 1.0
            logs[t] = top + log(total)
            for i in range(cells):
                message[i] = v[places[out + i]] - logs[t] if top > -inf else -log(total)
        if len(messages) or table[p, READ] == table[p, READ_END]:
            continue
        for again in range(1 + table[p, READS_INPUTS]):  # the way down reuses the result's place
            if again and mode == SUMS:
                flags[: len(own)] = 1
                sum_backward(own, offsets, v, d, flags)
            elif again:
                log_backward(own, offsets, v, d, False)
            for i in range(cells):
                slope = 1 / total if mode == SUMS else exp(message[i])
                d[places[out + i] + table[p, TO_SLOPES]] = slope
        for i in range(table[p, READ], table[p, READ_END]):
            readings[t, reads[i, 2]] += d[reads[i, 1]] * (v[reads[i, 0]] if mode == SUMS else 1.0)
    return True


@kernel
def walk_back(
    programs: Programs,
    path: Walk,
    buffers: Buffers,
    mode: int,
    messages: Floats,
    results: tuple[Floats, Floats, Floats],
) -> None:
    """Each step is done again, and passes the posterior of its result down to its inputs.

    The results are the readings and, if there is room, the sums of the posteriors of the pool's
    cells and of the shared ones.
    """
    (table, steps, offsets, places, reads), (which, starts, ages), (v, d, pool) = (
        programs,
        path,
        buffers,
    )
    readings, counts, sums = results
    flags, at = np.ones(len(steps), np.int64), len(messages)
    shares = np.empty(max(table[:, OUT_CELLS].max(), table[:, IN_CELLS].max()))
    done = len(which)
    for t in range(len(which) - 1, -1, -1):
        p = which[t]
        if t >= done:
            continue
        if table[p, IS_MATRIX] and mode == SUMS and t + 1 < len(which) and ages[t + 1]:
            done = t
            while done and which[done - 1] == p:
                done -= 1
            at -= (t + 1 - done) * table[p, IN_CELLS]
            _glide_back(
                table[p], starts[done : t + 1], buffers, messages[at:], shares, results, done
            )
            continue
        at -= table[p, IN_CELLS]
        for i in range(table[p, IN_CELLS]):
            v[places[table[p, IN_PLACES] + i]] = messages[at + i]
        _take(table, p, starts, t, pool, v)
        own, out, cells = (
            steps[table[p, STEP] : table[p, STEP_END]],
            table[p, OUT_PLACES],
            table[p, OUT_CELLS],
        )
        flags[: len(own)] = 1
        if mode == SUMS:
            sum_forward(own, offsets, v, flags)
        else:
            log_forward(own, offsets, v, flags, mode == MAXIMA)
        if t + 1 == len(which) or ages[t + 1] == 0:  # the end is as the filter has it
            _last(v[places[out : out + cells]], mode, shares)
        plain = mode == SUMS
        for i in range(cells):
            if plain and shares[i]:
                shares[i] /= v[places[out + i]]
            d[places[out + i] + table[p, TO_SLOPES]] = shares[i]
        if plain:
            flags[: len(own)] = 1
            sum_backward(own, offsets, v, d, flags)
        else:
            log_backward(own, offsets, v, d, mode == MAXIMA)
        for i in range(cells):  # the way down has reused their place
            d[places[out + i] + table[p, TO_SLOPES]] = shares[i]
        for i in range(table[p, READ], table[p, READ_END]):
            readings[t, reads[i, 2]] += d[reads[i, 1]] * (v[reads[i, 0]] if plain else 1.0)
        for i in range(table[p, IN_CELLS]):
            cell = places[table[p, IN_PLACES] + i]
            shares[i] = d[cell] * (v[cell] if plain else 1.0)
        if len(sums):
            for side in range(2):
                first = table[p, OWN + 2 * side]
                for i in range(table[p, OWN_CELLS + 2 * side]):
                    counts[starts[t, side] + i] += d[first + i] * (v[first + i] if plain else 1.0)
            for cell in range(table[p, SHARED], table[p, SHARED_END]):
                sums[cell] += d[cell] * (v[cell] if plain else 1.0)


@kernel
def _matrix(program: Ints, buffer: Floats) -> Floats:
    """By the old state and the new. `IS_MATRIX` is 2 if it is stored the other way."""
    size = program[IN_CELLS]
    cells = buffer[program[SHARED] : program[SHARED_END]].reshape((size, size))
    return cells.copy() if program[IS_MATRIX] == 1 else cells.T.copy()


@kernel
def _glide(
    program: Ints,
    starts: Ints,
    buffers: Buffers,
    least: float,
    message: Floats,
    results: tuple[Floats, Floats, Floats],
    first: int,
    at: int,
) -> bool:
    """`walk` for a run of matrix steps, which are too small to bear the cost of a plan."""
    matrix, pool, side = _matrix(program, buffers[0]), buffers[2], int(program[OWN_CELLS] == 0)
    (logs, readings, messages), size, cells = results, len(matrix), np.empty(len(matrix))
    for t in range(len(starts)):
        for j in range(size):
            cells[j] = 0.0
        for i in range(size):
            weight = message[i]
            for j in range(size):
                cells[j] += weight * matrix[i, j]
        total, own = 0.0, np.uint64(starts[t, side])
        for j in range(size):
            cells[j] *= pool[own + np.uint64(j)]
            total += cells[j]
        if not total > TRUSTED:
            return False
        logs[first + t], share = log(total), 1 / total
        for j in range(size):
            if len(messages):
                messages[at + t * size + j] = message[j]
            message[j] = cells[j] * share
            if 0 < message[j] < least:
                return False
        for j in range(0 if len(messages) else readings.shape[1]):
            readings[first + t, j] = message[j]
    return True


@kernel
def _glide_back(
    program: Ints,
    starts: Ints,
    buffers: Buffers,
    messages: Floats,
    shares: Floats,
    results: tuple[Floats, Floats, Floats],
    first: int,
) -> None:
    matrix, pool, side = _matrix(program, buffers[0]), buffers[2], int(program[OWN_CELLS] == 0)
    (readings, counts, sums), size = results, len(matrix)
    slopes, pairs, turned = np.empty(size), np.zeros((size, size)), matrix.T.copy()
    for t in range(len(starts) - 1, -1, -1):
        own, at, total = starts[t, side], t * size, 0.0
        for j in range(readings.shape[1]):
            readings[first + t, j] = shares[j]
        for j in range(size):
            if len(sums):
                counts[own + j] += shares[j]
            slopes[j] = shares[j] * (pool[own + j] / messages[at + size + j]) if shares[j] else 0.0
            shares[j] = 0.0
        for j in range(size):
            slope = slopes[j]
            for i in range(size):
                shares[i] += slope * turned[j, i]
        for i in range(size):
            shares[i] *= messages[at + i]
            total += shares[i]
        scale = 1 / total
        for i in range(size):
            shares[i] *= scale
        for i in range(size if len(sums) else 0):
            weight = messages[at + i] * scale
            for j in range(size):
                pairs[i, j] += weight * slopes[j]
    if len(sums):
        pairs *= matrix
        stored = pairs if program[IS_MATRIX] == 1 else pairs.T.copy()
        sums[program[SHARED] : program[SHARED_END]] += stored.ravel()


@kernel
def _last(cells: Floats, mode: int, shares: Floats) -> None:
    if mode == MAXIMA:
        best, shares[:] = cells.argmax(), 0.0
        shares[best] = 1.0
        return
    if mode == LOGS:
        cells = np.exp(cells - max(cells.max(), -1e300))
    shares[: len(cells)] = cells / max(cells.sum(), 1e-300)
