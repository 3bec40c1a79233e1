"""Every variable's family, with the weak parents that the rows support."""

from collections.abc import Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from math import comb, log
from typing import NamedTuple

import numpy as np

from metabn.graph.dag import Dag
from metabn.learning.parameters.choosing import crossing, curved
from metabn.learning.parameters.templates import template, weighted
from metabn.learning.structure.scores import members
from metabn.learning.structure.widening.screening import Screen
from metabn.learning.structure.widening.target import target_family
from metabn.learning.structure.widening.weighing import DOUBT, Weigher, Weighing
from metabn.model import Column, Distribution
from metabn.progress import Progress

MOST_ROWS = 20_000  # on which parents are weighed
_LEAST_ROWS = 12
_ROWS_FOR_WEAK = 90  # with fewer, weak parents are mostly luck
_MANY_STATES = 24


class _Offer(NamedTuple):
    weighing: Weighing
    clear: Column  # the groups of the search's parents
    many: tuple[float, Column]  # the evidence that all candidates add, and those worth keeping
    few: tuple[float, Column]  # the same for the best few, less the price of picking them


def widened(
    weigher: Weigher, masks: Sequence[int], target: int | None, hub: int | None, every: bool
) -> dict[str, Distribution]:
    """`masks` are the search's parents. Unless `every` variable may widen, only the target does."""
    variables, rules, size = weigher.variables, weigher.rules, weigher.rows.size
    clear, last = [list(members(mask)) for mask in masks], hub if target is None else target
    order, screen = list(_in_order(weigher, clear, last)), Screen(variables, weigher.columns, size)
    varied = [v for v in order if len(variables[v].states) != 1]
    candidates = {
        v: [u for u in varied[:place] if rules.allowed[v] >> u & 1 and u not in clear[v]]
        for place, v in enumerate(varied)
        if (every or v == last) and _may_widen(weigher, v)
    }
    roomy = [v for v in candidates if len(clear[v]) < rules.most]
    found: dict[int, Distribution | None] = {}
    if last is not None and last in candidates:
        others = screen.best(last, clear[last], candidates[last], is_target=True)
        found[last] = target_family(weigher, last, clear[last], others, curved=last == target)
    weak = {v: candidates[v] for v in roomy if v != last and size >= _ROWS_FOR_WEAK}
    weak, offers = dict(screen.promising(clear, weak)), {}
    with Progress("Weighing parents") as progress:
        for done, (v, others) in enumerate(weak.items()):
            if others := screen.best(v, clear[v], others, is_target=False):
                offers[v] = _offer(weigher, v, clear[v], others)
            progress.update(done + 1, len(weak))
    for v, kept in _taken(offers, len(variables), size):
        found[v] = _family(weigher, v, clear[v], offers[v].weighing, kept)
    for v in roomy:
        found[v] = _by_many_states(weigher, v, clear[v], candidates[v], found.get(v))
    families = {
        each.name: found.get(v) or weigher.chosen(each, weigher.at(clear[v]))
        for v, each in enumerate(variables[: rules.count])
    }
    for v in roomy if not all(each.states for each in variables) else ():
        if v != last and len(variables[v].states) <= _MANY_STATES:
            families[variables[v].name] = _with_bends(weigher, v, families, last)
    return families


def _with_bends(
    weigher: Weigher, v: int, families: Mapping[str, Distribution], last: int | None
) -> Distribution:
    """The search sees no straight line in a cause that acts in a U, or in slopes that cancel."""
    child, rules = weigher.variables[v], weigher.rules
    own = families[child.name]
    parents = weigher.named(own.parents)
    if len(parents) >= rules.most or (child.scale and child.scale.has_piles):
        return own
    allowed = [u for u in members(rules.allowed[v] & rules.ordinary) if u != last]
    others = [each for each in weigher.at(allowed) if each not in parents]
    plain = weigher.plain[child.name], weigher.as_plain(parents), weigher.as_plain(others)
    for find in (curved, crossing):
        if found := find(*plain, weigher.scored):
            arcs = [(p, name) for name, each in families.items() for p in each.parents]
            below = Dag(arcs, families).descendants(child.name)
            if more := weigher.named([each.name for each in found if each.name not in below]):
                family = weigher.chosen(child, [*parents, *more][: rules.most])
                if find is curved or family.selectors:
                    return family
    return own


def _may_widen(weigher: Weigher, v: int) -> bool:
    each = weigher.variables[v]
    enough = np.count_nonzero(weigher.seen[each.name]) >= _LEAST_ROWS
    return bool(enough and not each.family)


def _in_order(weigher: Weigher, clear: Sequence[Sequence[int]], last: int | None) -> Iterator[int]:
    """Where the graph leaves a choice, many states come first and numbers last."""
    graph = {v: [u for u in each if u < len(clear)] for v, each in enumerate(clear)}
    sorter, ready = TopologicalSorter(graph), list[tuple[bool, int, int, int]]()
    sorter.prepare()
    while sorter.is_active():
        for v in sorter.get_ready():
            heappush(
                ready, (v == last, weigher.rules.tiers[v], -len(weigher.variables[v].states), v)
            )
        yield (v := heappop(ready)[-1])
        sorter.done(v)


def _offer(weigher: Weigher, v: int, clear: list[int], others: list[int]) -> _Offer:
    weighing = weigher.weighing(weigher.variables[v], weigher.at(clear + others))
    own = weighing.groups_of(weigher.at(clear))
    worths, base = weighing.whole.worths, weighing.of(own).log_evidence
    ranked, groups = [i for i in weighing.ranked(own) if not own[i]], np.arange(len(own))
    room, few = weigher.rules.most - len(clear), [(-np.inf, own)]
    for count in (1, 2, 4):
        if count <= min(room, len(ranked)) and worths[ranked[count - 1]] > 1:
            kept = own | np.isin(groups, ranked[:count])
            price = log(comb(len(ranked), count))
            few.append((weighing.of(kept).log_evidence - base - price, kept))
    many = own | (np.isin(groups, ranked[:room]) & (worths > 0))
    best = max(few, key=lambda each: each[0])
    return _Offer(weighing, own, (weighing.whole.log_evidence - base, many), best)


def _taken(offers: Mapping[int, _Offer], count: int, rows: int) -> Iterator[tuple[int, Column]]:
    """Where many variables gain from weak parents, each need not prove it again."""
    gains = sum(max(each.many[0], -1.0) for each in offers.values())
    dense = gains > 6 + 0.3 * len(offers) + 3 * DOUBT / rows
    doubt = 3 + log(count) + DOUBT / rows
    for v, (_, clear, many, few) in offers.items():
        options = [
            (0.0, clear),
            (few[0] - (1 if dense else doubt), few[1]),
            (many[0] - (-1 if dense else doubt), many[1]),
        ]
        gain, kept = max(options, key=lambda each: each[0])
        if gain:
            yield v, kept


def _family(
    weigher: Weigher, v: int, clear: list[int], weighing: Weighing, kept: Column
) -> Distribution:
    """Additive in the kept parents, unless a table predicts as well."""
    child, parents = weigher.variables[v], weigher.named(weighing.names_in(kept))
    if not child.states:
        return weigher.chosen(child, parents)
    own, strong = weigher.at(clear), weighing.names_in(kept & (weighing.whole.worths > 3))
    tables = [
        own,
        [each for each in parents if each in own or each.name in strong],
        [each for each in parents if each.name in strong and each.states],
    ]
    tables = [each for each in tables if set(weigher.required(v)).issubset(each)]
    fits = [weigher.as_table(child, each) for each in tables]
    if max(fits) > weighing.held_out(kept) - 1:
        return template(child, weigher.real(tables[np.argmax(fits)]))
    return weighted(child, weigher.real(parents))


def _by_many_states(
    weigher: Weigher, v: int, clear: list[int], others: list[int], best: Distribution | None
) -> Distribution | None:
    """A parent of many states has too many weights, but its table may settle the matter."""
    child = weigher.variables[v]
    many = [each for each in weigher.at(others) if len(each.states) > _MANY_STATES]
    if not child.states or not many:
        return best
    tables = [[*weigher.required(v), each] for each in many]
    fits = [weigher.as_table(child, each) for each in tables]
    own = weigher.named(best.parents) if best else weigher.at(clear)
    rival = weigher.as_table(child, own)
    if own and rival == -np.inf:
        weighing = weigher.weighing(child, own)
        rival = weighing.held_out(weighing.layout.sorts >= 0)
    return template(child, tables[np.argmax(fits)]) if max(fits) > rival + 8 else best
