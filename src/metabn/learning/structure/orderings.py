"""The default search, over orderings of the variables.

An ordering gives each variable the best parents that greedy growing and shrinking find before it.
Moving one variable can reverse many arcs at once, which is what stops plain hill climbing. Each
restart turns a few arcs along a path and repairs the rest, and is undone if it loses.
"""

from ctypes import CFUNCTYPE, c_double, c_int64
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from math import comb, inf

import numpy as np

from metabn.errors import TooLarge
from metabn.learning.structure.constraints import Constraints
from metabn.learning.structure.counting import Ints
from metabn.learning.structure.moves import (
    BEFORE,
    CHOOSE,
    MOST_CANDIDATES,
    MOVE,
    ORDER,
    PARENTS,
    TIE,
    Space,
    improve,
)
from metabn.learning.structure.scores import Scores, members
from metabn.model import Column, Floats
from metabn.progress import Progress

_FIRST_CANDIDATES, _MORE_CANDIDATES = 4, 3
_MOST_TURNS = 6  # of arcs, in one restart
_MOST_PAIRS = 1500  # of unrelated parents, up to which each is tried
_AT_ONCE = 100  # restarts, between which Ctrl-C is noticed
_FEW_ROWS = 4000, 10_000  # a quarter of the rows, at least and at most, is searched first
_CALLBACK = CFUNCTYPE(c_double, c_int64, c_int64)


def search_orderings(scores: Scores, rules: Constraints, restarts: int, seed: int) -> list[int]:
    """Each variable's parents. `restarts` is the number for each variable."""
    rng = np.random.default_rng(seed)
    few = min(scores.rows // 4, _FEW_ROWS[1])
    thin = few >= _FEW_ROWS[0] and max(scores.sizes) ** 3 < few  # or it could afford too few arcs
    search = _Search(
        scores.of_rows(rng.choice(scores.rows, few, False)) if thin else scores, rules, rng
    )
    search.widen(_FIRST_CANDIDATES)
    search.run(restarts, None)
    if thin:  # all rows then decide, and the search goes on wherever they disagree
        search.rescore(scores)
        search.run(restarts, search.state[PARENTS].copy())
    search.try_pairs()
    search.try_all_pairs()
    return search.parents


class _Search:
    def __init__(self, scores: Scores, rules: Constraints, rng: np.random.Generator) -> None:
        self.scores, self.rules, self.rng = scores, rules, rng
        count, everything = rules.count, len(scores.sizes)
        places = 1 << min(22, (count * 2000).bit_length())
        self.space = space = Space(
            np.zeros((count, MOST_CANDIDATES), np.int64),
            np.full((count, everything), -1, np.int8),
            np.zeros(count, np.int64),
            np.zeros(count, np.int64),
            np.array([(1 + tier) * (rules.tiered >> v & 1) for v, tier in enumerate(rules.tiers)]),
            np.zeros(count, np.int64),
            rules.most,
            rng.integers(1, 1 << 63, (everything, 3)),
            np.zeros((places, 2), np.int64),
            np.zeros(places),
        )
        self.state, self.values = np.zeros((3, count), np.int64), np.zeros(count)
        flags = b"".join(each.to_bytes(everything // 8 + 1, "little") for each in rules.allowed)
        bits = np.unpackbits(np.frombuffer(flags, np.uint8), bitorder="little")
        self._allowed = bits.reshape(count, -1)[:, :everything].view(bool)
        self._failure: BaseException | None = None
        self._callback = _CALLBACK(self._mixed)
        self._widened: dict[int, int] = {}  # the parents beside which no candidate is missing
        for v, required in enumerate(rules.required):
            if required.bit_count() > MOST_CANDIDATES:
                raise TooLarge(f"A variable may have at most {MOST_CANDIDATES} required parents.")
            for u in members(required):
                self._offer(u, v)
            space.required[v] = self.state[PARENTS, v] = (1 << required.bit_count()) - 1

    @property
    def parents(self) -> list[int]:
        return [self._set(v, bits) for v, bits in enumerate(self.state[PARENTS].tolist())]

    def run(self, restarts: int, trusted: Ints | None) -> None:
        """Variables that still have their `trusted` parents are left in peace."""
        count, rng = self.rules.count, self.rng
        with Progress("Searching graphs") as progress:
            for number in range(restarts + 10):
                grew = (number % 3 == 0 or number >= restarts) and self.widen(_MORE_CANDIDATES)
                before = self.values.sum()
                self.settle(all_move=trusted is None)
                grew |= bool(self.values.sum() > before + TIE)  # then other candidates may gain
                if (number >= restarts and not grew) or (number and self._is_dense):
                    break
                doubted = np.arange(count)
                if trusted is not None:
                    doubted = doubted[trusted != self.state[PARENTS]]
                kicks = rng.random(
                    (
                        len(doubted) if number < restarts and not self._is_dense else 0,
                        1 + _MOST_TURNS,
                    )
                )
                kicks[:, 0] = rng.permutation(doubted)[: len(kicks)]
                kicks[:, 2:] = 2 * kicks[:, 2:] - 1  # each further turn has an even chance
                for at in range(0, len(kicks), _AT_ONCE):
                    self.improve(kicks[at : at + _AT_ONCE], 0)
                    progress.update(number * count + at, restarts * count)

    @property
    def _is_dense(self) -> bool:
        """Then no one graph stands out, and weighing all parents does more than searching on."""
        arcs = np.bitwise_count(self.state[PARENTS]).sum()
        return bool(self.scores.kind == "auto" and arcs > 2.4 * self.rules.count)

    def rescore(self, scores: Scores) -> None:
        self.scores, self._widened = scores, {}
        self.space.memory[:] = 0

    def widen(self, most: int) -> bool:
        """Add the candidates that would gain most beside the present parents."""
        space, before = self.space, self.space.lengths.sum()
        for v, parents in enumerate(self.parents):
            if self._widened.get(v) == parents:
                continue
            gaining = self._gaining(v, parents, space.slots[v] < 0)
            for u in gaining[:most]:
                self._offer(u, v)
                self._offer(v, u)
            if len(gaining) <= most:
                self._widened[v] = parents
            for u in members(parents):  # reversing an arc needs the other parents too
                for w in members(parents):
                    self._offer(w, u)
        return bool(space.lengths.sum() > before)

    def try_pairs(self) -> None:
        """Two parents may tell much together and hardly anything apart, so neither is taken.

        What gives them away is a weak dependence for which the graph has no path.
        """
        above, offered = self._ancestries(), []
        for v in range(self.rules.count):
            apart = np.array([not each & above[v] for each in above])
            for u in self._gaining(v, 0, apart)[:_MORE_CANDIDATES]:
                for w in self._gaining(v, 1 << u, apart & (np.arange(len(above)) != u))[:1]:
                    self._offer(u, v)
                    self._offer(w, v)
                    offered.append(above[v])
        for late in dict.fromkeys(offered):
            self.settle(True, late)
        if offered:
            self.run(0, None)

    def try_all_pairs(self) -> None:
        """Where they tell nothing at all apart, only trying each pair of categories finds them."""
        rules, scores, above = self.rules, self.scores, self._ancestries()
        tables = np.array([size > 1 for size in scores.sizes])
        tables &= [not any(rules.tiers) or bool(rules.tiered >> u & 1) for u in range(len(tables))]
        tried = 0
        for v in np.flatnonzero(tables[: rules.count]).tolist():
            parents = self._set(v, int(self.state[PARENTS, v]))
            apart = tables & self._allowed[v] & [not each & above[v] for each in above]
            if (tried := tried + comb(int(apart.sum()), 2)) > _MOST_PAIRS:
                return
            if not scores.is_table(v, parents) or parents.bit_count() + 2 > rules.most:
                continue
            for u in np.flatnonzero(apart).tolist():
                apart[u] = False
                others = np.flatnonzero(apart)
                found = scores.with_each(v, parents | 1 << u, others)
                if np.any(found > scores.of(v, parents) + TIE):
                    self._adopt(v, u, int(others[found.argmax()]))
                    above = self._ancestries()
                    break

    def _adopt(self, v: int, *more: int) -> None:
        if self.space.lengths[v] + len(more) <= MOST_CANDIDATES:
            for u in more:
                self._offer(u, v)
                self.state[PARENTS, v] |= 1 << int(self.space.slots[v, u])
            self.run(0, None)

    def _ancestries(self) -> list[int]:
        """Each variable's ancestors, and itself."""
        above, parents = [1 << u for u in range(len(self.space.keys))], self.parents
        for v in self.state[ORDER].tolist():
            for u in members(parents[v]):
                above[v] |= above[u]
        return above

    def _gaining(self, v: int, parents: int, among: Column) -> list[int]:
        """Those that would gain as one more parent, the best first."""
        others = np.flatnonzero(among & self._allowed[v])
        gains = self.scores.with_each(v, parents, others) - self.scores.of(v, parents)
        order = np.argsort(-gains, kind="stable")
        return list(others[order[gains[order] > TIE]].tolist())

    def settle(self, all_move: bool, late: int = 0) -> None:
        """Start from a random ordering that agrees with the graph, so only its arcs hinder.

        The variables in `late` come after as many others as they can.
        """
        rules, space, state = self.rules, self.space, self.state
        changed = space.hints != state[PARENTS]
        space.hints[:] = state[PARENTS]
        space.keys[: rules.count, 2] += changed * self.rng.integers(1 << 62, size=rules.count)
        sorter = TopologicalSorter(
            {v: members(p & rules.ordinary) for v, p in enumerate(self.parents)}
        )
        sorter.prepare()
        ready: list[tuple[int, float, int]] = []
        for place in range(rules.count):
            for v in sorter.get_ready():
                heappush(ready, (rules.tiers[v], (late >> v & 1) + self.rng.random(), v))
            state[ORDER, place] = v = heappop(ready)[2]
            sorter.done(v)
        position = np.full(len(space.keys), -1)
        position[state[ORDER]] = np.arange(rules.count)
        bits = np.arange(MOST_CANDIDATES)
        earlier = position[space.candidates] < position[: rules.count, None]
        state[BEFORE] = ((earlier & (bits < space.lengths[:, None])) << bits).sum(axis=1)
        self.improve(np.zeros((0, 0)), MOVE if all_move else CHOOSE)

    def improve(self, kicks: Floats, mark: int) -> None:
        stale = np.full(self.rules.count, mark)
        self.scores.running(improve)(
            self.scores.packed, self.space, self._callback, self.state, self.values, stale, kicks
        )
        if self._failure:
            raise self._failure

    def _offer(self, u: int, v: int) -> None:
        space = self.space
        wanted = v < self.rules.count and self._allowed[v, u] and space.slots[v, u] < 0
        if wanted and (length := space.lengths[v]) < MOST_CANDIDATES:
            space.candidates[v, length], space.slots[v, u] = u, length
            space.lengths[v] += 1

    def _set(self, v: int, bits: int) -> int:
        return sum(1 << int(self.space.candidates[v, i]) for i in members(bits))

    def _mixed(self, v: int, bits: int) -> float:
        """No exception can pass through compiled code, so it waits until that has ended."""
        try:
            return -inf if self._failure else self.scores.of(v, self._set(v, bits))
        except BaseException as error:
            self._failure = error
            return -inf
