"""The compiled moves of the search over orderings.

A variable's parents are bits over its own short list of candidates. Results are remembered under
the XOR of random keys, in a table where a new entry simply replaces the one in its place.
"""

from collections.abc import Callable
from math import inf
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from metabn.compiling import kernel
from metabn.learning.structure.additive import additive
from metabn.learning.structure.counting import Ints, Packed, worths
from metabn.model import Floats

TIE = 1e-6
MOST_CANDIDATES = 62

Mixed = Callable[[int, int], float]  # the score of a family that is no table, from Python

# numba compiles a function anew for each literal that it is called with, but not for this.
_plain = cast(Callable[[int], int], np.int64)


class Space(NamedTuple):
    """Sources are numbered after the variables. They precede all, and count towards no limit."""

    candidates: Ints  # by variable and bit
    slots: NDArray[np.int8]  # the reverse: by variable and candidate, its bit or -1
    lengths: Ints  # of each list of candidates
    required: Ints
    tiers: Ints  # from 1, or 0 for none
    hints: Ints  # the best parents so far, which greedy growing may not find again
    most: int  # parents
    keys: Ints  # for each variable: as a member of a set, as a child, and as a chooser
    memory: Ints  # rows of a key and, for a choice, its parents
    values: Floats  # beside `memory`


# The rows of a state.
ORDER, BEFORE, PARENTS = range(3)
# What a stale variable must do: choose its parents anew, or also try to move.
CHOOSE, MOVE = 1, 2


@kernel
def _score(data: Packed, space: Space, mixed: Mixed, v: int, parents: int, added: int) -> float:
    """Of the parents with one more candidate, or -1 for none. Tables score all candidates then."""
    keys, memory, values, last = space.keys, space.memory, space.values, len(space.memory) - 1
    family, extras = np.empty(MOST_CANDIDATES + 1, np.int64), np.empty(MOST_CANDIDATES, np.int64)
    size, key, is_table = 0, 0, data.sizes[v] > 0
    for i in range(space.lengths[v]):
        if parents >> i & 1:
            u = family[size] = space.candidates[v, i]
            size, key, is_table = size + 1, key ^ keys[u, 0], is_table and data.sizes[u] > 0
    family[size] = v
    extras[0] = extra = space.candidates[v, added] if added >= 0 else -1
    above = key ^ (keys[extra, 0] if added >= 0 else 0)
    whole, own = above ^ keys[v, 0], above ^ keys[v, 1]
    is_table = is_table and (added < 0 or data.sizes[extra] > 0)
    if not is_table and data.foreign[v]:
        score = mixed(v, parents | (1 << added if added >= 0 else 0))
    elif not is_table:
        if added >= 0:
            family[size], family[size + 1], size = extra, v, size + 1
        score = additive(data, family[: size + 1])
    elif above and memory[whole & last, 0] == whole and memory[above & last, 0] == above:
        score = values[whole & last] - values[above & last]
    else:
        count = 1
        for i in range(space.lengths[v] if added >= 0 else 0):
            u = space.candidates[v, i]
            each = key ^ keys[u, 0] ^ keys[v, 0]
            if i != added and data.sizes[u] and not parents >> i & 1:
                extras[count] = u
                count += memory[each & last, 0] != each
        found = worths(data, family[: size + 1], extras[:count])
        for j in range(count):
            above = key ^ (keys[extras[j], 0] if added >= 0 else 0)
            for side, each in enumerate((above ^ keys[v, 0], above)):
                if found[j, 0] > -inf:
                    memory[each & last, 0], values[each & last] = each, found[j, side]
        score = found[0, 0] - found[0, 1]
    memory[own & last, 0], values[own & last] = own, score
    return score


@kernel
def _choose(data: Packed, space: Space, mixed: Mixed, v: int, allowed: int) -> int:
    """Find the best parents among those allowed, and give the place where they are remembered."""
    keys, memory, values, last = space.keys, space.memory, space.values, len(space.memory) - 1
    choice = (allowed * 0x2545F4914F6CDD1D + keys[v, 2]) * 0x2545F4914F6CDD1D
    place: int = (choice ^ choice >> 32) & last
    if memory[place, 0] == choice:
        return place
    required, count = space.required[v], len(space.lengths)
    best, chosen = -inf, required
    for parents in (required, space.hints[v] & allowed | required):
        if best > -inf and parents in (required, chosen):
            break
        score, step = -inf, _plain(0)
        while step >= 0:  # add or remove the one that gains most
            key, room, step = keys[v, 1], space.most, _plain(-1)
            for i in range(space.lengths[v]):
                if parents >> i & 1:
                    key ^= keys[space.candidates[v, i], 0]
                    room -= space.candidates[v, i] < count
            if score == -inf:
                known = memory[key & last, 0] == key
                score = (
                    values[key & last] if known else _score(data, space, mixed, v, parents, step)
                )
            for i in range(space.lengths[v]):
                u, held = space.candidates[v, i], parents >> i & 1
                if (allowed & ~required) >> i & 1 and (held or room > 0 or u >= count):
                    each = key ^ keys[u, 0]
                    other = values[each & last]
                    if memory[each & last, 0] != each:
                        other = _score(
                            data, space, mixed, v, parents & ~(1 << i), -1 if held else i
                        )
                    if other > score + TIE:
                        score, step = other, i
            parents ^= 1 << step if step >= 0 else 0
        if score > best:
            best, chosen = score, parents
    memory[place, 0], memory[place, 1], values[place] = choice, chosen, best
    return place


@kernel
def _shift(slots: NDArray[np.int8], state: Ints, stale: Ints, start: int, end: int) -> None:
    """Move the variable at one place to another, and mark those whose choice that changes."""
    v, step = state[ORDER, start], 1 if end > start else -1
    for place in range(start, end, step):
        u = state[ORDER, place] = state[ORDER, place + step]
        for child, parent in ((u, v), (v, u)):
            if slots[child, parent] >= 0:
                state[BEFORE, child] ^= 1 << np.int64(slots[child, parent])
                stale[child] = CHOOSE
    state[ORDER, end] = v


@kernel
def _may_not_pass(space: Space, v: int, u: int) -> bool:
    """Tiers keep their order, so no path leads back through a variable that is in none."""
    return bool(0 < space.tiers[v] != space.tiers[u] > 0)


@kernel
def _best_place(data: Packed, space: Space, mixed: Mixed, state: Ints, start: int) -> int:
    """For the variable at `start`, which stays there unless it gains."""
    v, best, found, values = state[ORDER, start], TIE, start, space.values
    slots, here = space.slots, values[_choose(data, space, mixed, v, state[BEFORE, v])]
    for step in (-1, 1):
        allowed, others = state[BEFORE, v], 0.0
        for place in range(start + step, -1 if step < 0 else state.shape[1], step):
            u = state[ORDER, place]
            if _may_not_pass(space, v, u):
                break
            mine, theirs = np.int64(slots[v, u]), np.int64(slots[u, v])
            if mine >= 0:
                if space.required[v] >> mine & 1:
                    break
                allowed ^= 1 << mine
            if theirs >= 0:
                if space.required[u] >> theirs & 1:
                    break
                others -= values[_choose(data, space, mixed, u, state[BEFORE, u])]
                others += values[_choose(data, space, mixed, u, state[BEFORE, u] ^ 1 << theirs)]
            if mine >= 0 or theirs >= 0:
                gain = others + values[_choose(data, space, mixed, v, allowed)] - here
                if gain > best:
                    best, found = gain + TIE, place
    return found


@kernel
def _has(space: Space, masks: Ints, child: int, parent: int) -> bool:
    slot = np.int64(space.slots[child, parent])
    return bool(slot >= 0 and masks[child] >> slot & 1)


@kernel
def _turn(space: Space, state: Ints, stale: Ints, v: int, chance: float) -> int:
    """Reverse a random arc into a variable or into a child of it, and give its former tail.

    The arc's head goes just before its tail, along with its ancestors that lie between them.
    """
    order, start, end, seen = state[ORDER], _plain(0), _plain(0), 0
    for head in range(len(order)):
        if order[head] == v or _has(space, state[PARENTS], order[head], v):
            for tail in range(head):
                if _has(space, state[PARENTS], order[head], order[tail]):
                    seen += 1
                    chance *= seen  # what is left of it after each use is uniform again
                    if chance < 1:
                        start, end = tail, head
                    else:
                        chance = (chance - 1) / (seen - 1)
    moving, count = np.empty(end - start + 1, np.int64), 1
    moving[0] = end
    for place in range(end - 1, start - 1, -1):
        for j in range(count):
            if _may_not_pass(space, order[moving[j]], order[place]):
                return v
        for j in range(count):
            child = order[moving[j]]
            if place == start and _has(space, space.required, child, order[start]):
                return v
            if place > start and _has(space, state[PARENTS], child, order[place]):
                moving[count], count = place, count + 1
                break
    tail = int(order[start]) if seen else v
    for j in range(count):
        _shift(space.slots, state, stale, moving[count - 1 - j], start + j)
    return tail


@kernel
def _settle(
    data: Packed, space: Space, mixed: Mixed, state: Ints, scores: Floats, stale: Ints
) -> None:
    """Stale variables choose their parents anew. Wherever those change, variables try to move."""
    count, waiting = len(scores), np.zeros(len(space.keys), np.int64)
    place, idle = _plain(0), 0
    while idle <= count:
        for v in range(0 if idle else count):
            if stale[v]:
                at = _choose(data, space, mixed, v, state[BEFORE, v])
                old, parents, scores[v] = state[PARENTS, v], space.memory[at, 1], space.values[at]
                if parents != old or stale[v] == MOVE:
                    waiting[v], state[PARENTS, v] = 1, parents
                    for i in range(space.lengths[v]):
                        waiting[space.candidates[v, i]] |= (parents | old) >> i & 1
                stale[v] = 0
        place, idle = (place + 1) % count, idle + 1
        if waiting[state[ORDER, place]]:
            waiting[state[ORDER, place]] = 0
            end = _best_place(data, space, mixed, state, place)
            if end != place:
                _shift(space.slots, state, stale, place, end)
                idle = 0


@kernel
def improve(
    data: Packed,
    space: Space,
    mixed: Mixed,
    state: Ints,
    scores: Floats,
    stale: Ints,
    kicks: Floats,
) -> None:
    """Settle, and again after each kick. A kick that loses in the end is undone.

    A kick is a variable, and then a random number for each arc to turn, or one below 0. Each turn
    goes on from the tail of the last, so a kick can reverse a chain.
    """
    _settle(data, space, mixed, state, scores, stale)
    for kick in range(len(kicks)):
        kept, kept_scores, gain = state.copy(), scores.copy(), 0.0
        v = int(kicks[kick, 0])
        for turn in range(1, kicks.shape[1]):
            if kicks[kick, turn] >= 0:
                v = _turn(space, state, stale, v, kicks[kick, turn])
        _settle(data, space, mixed, state, scores, stale)
        for v in range(len(scores)):
            gain += scores[v] - kept_scores[v]
        for v in range(0 if gain >= -TIE else len(scores)):
            scores[v] = kept_scores[v]
            for row in range(len(state)):
                state[row, v] = kept[row, v]
