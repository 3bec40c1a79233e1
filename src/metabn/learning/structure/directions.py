"""What a learned graph leaves open: arcs that could as well turn round, and arcs it lacks."""

from collections.abc import Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from math import log, sqrt

import numpy as np

from metabn.graph.equivalence import Pdag, apply_meek_rules, cpdag
from metabn.graph.links import reach
from metabn.learning.structure.constraints import Constraints
from metabn.learning.structure.scores import Scores, members

_CLEAR = 3.0  # nats, by which the rows must favour a direction
_LUCK = 1.5  # nats more, times the root of the parameters by which the two graphs differ


def undecided(
    parents: Mapping[str, Sequence[str]],
    masks: Sequence[int],
    scores: Scores,
    rules: Constraints,
    is_free: bool,
) -> list[tuple[str, str]]:
    """The arcs whose direction neither the rows nor the user's rules settle.

    Only clear parents count as evidence, groupings of contexts among them. There is none unless
    the search `is_free`, and did not arrange the graph around one variable.
    """
    clear = {str(v): list(map(str, members(mask))) for v, mask in enumerate(masks)}
    graph = {u: list[str]() for each in clear.values() for u in each} | clear
    apply_meek_rules(pdag := rules.oriented(cpdag(graph)))
    if is_free and (
        doubted := {arc for arc in pdag.arcs if _could_turn(arc, graph, masks, scores)}
    ):
        apply_meek_rules(pdag := rules.oriented(cpdag(graph, doubted)), doubted)
    arcs = {
        (str(rules.id(p)), str(rules.id(name))): (p, name)
        for name, each in parents.items()
        for p in each
    }
    stated = rules.oriented(Pdag(clear, edges=arcs))
    below = {v: reach(pdag.children, [v]) if is_free else () for v in clear}
    return [arc for (a, b), arc in arcs.items() if b in stated.neighbours[a] and b not in below[a]]


def short_of_parents(
    masks: Sequence[int], scores: Scores, rules: Constraints, most: int
) -> Iterator[int]:
    """Those that have the `most` parents allowed, and would clearly gain from one more."""
    below = [1 << v for v in range(rules.count)]  # each one's descendants, and itself
    parents = {v: members(mask & rules.ordinary) for v, mask in enumerate(masks)}
    for v in reversed(list(TopologicalSorter(parents).static_order())):
        for u in members(masks[v] & rules.ordinary):
            below[u] |= below[v]
    for v, mask in enumerate(masks):
        if (mask & rules.ordinary).bit_count() >= most:
            others = list(members(rules.allowed[v] & rules.ordinary & ~mask & ~below[v]))
            if np.any(scores.with_each(v, mask, others) > scores.of(v, mask) + _CLEAR):
                yield v


def _could_turn(
    arc: tuple[str, str], graph: Mapping[str, list[str]], masks: Sequence[int], scores: Scores
) -> bool:
    """Whether turning it round would give another claim, which fits about as well.

    A score prefers the graph with fewer numbers, and that is no evidence of which is the cause. So
    each number here costs only the half nat that it gains by luck.
    """
    u, v = map(int, arc)
    if max(u, v) >= len(masks) or masks[u] == masks[v] & ~(1 << u):
        return False
    gain, extra = 0.0, 0
    for child, after in ((u, masks[u] | 1 << v), (v, masks[v] & ~(1 << u))):
        gain += scores.of(child, after) - scores.of(child, masks[child])
        extra += scores.count(child, after) - scores.count(child, masks[child])
    gain += extra * (log(scores.rows) - 1) / 2
    if not gain > -_CLEAR - _LUCK * sqrt(abs(extra)):
        return False
    return arc[0] not in reach(graph, set(graph[arc[1]]) - {arc[0]})  # or it would close a cycle
