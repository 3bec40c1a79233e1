"""What the user knows about the graph before seeing the data."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from metabn.errors import ModelError, suggestion
from metabn.graph.dag import Dag
from metabn.graph.equivalence import Pdag
from metabn.model import as_names

Arcs = Iterable[tuple[str, str]]


class Knowledge(NamedTuple):
    required: Arcs = ()
    forbidden: Arcs = ()
    tiers: Iterable[Iterable[str]] = ()
    max_parents: int | None = None


class Constraints:
    """For each variable, sets of parents as bits. Sources come last, and can only be parents."""

    def __init__(self, names: Sequence[str], knowledge: Knowledge, sources: int = 0) -> None:
        self.count, self._ids = len(names), {name: v for v, name in enumerate(names)}
        everything = (1 << self.count + sources) - 1
        self.ordinary = (1 << self.count) - 1
        self.allowed = [everything ^ 1 << v for v in range(self.count)]
        self.required = [0] * self.count
        self.most = self.count if knowledge.max_parents is None else knowledge.max_parents
        self.tiers = [0] * self.count
        later, tiers = 0, [[self.id(name) for name in as_names(tier)] for tier in knowledge.tiers]
        for number, tier in reversed(list(enumerate(tiers))):
            for v in tier:
                if later >> v & 1:
                    raise ModelError(f"{names[v]!r} is in two tiers.")
                self.allowed[v] &= ~later
                self.tiers[v] = number
            later |= sum(1 << v for v in set(tier))
        self.tiered = later  # the set of those that are in any
        for parent, child in self._arcs(knowledge.forbidden):
            self.allowed[child] &= ~(1 << parent)
        Dag(knowledge.required)  # refuses a cycle
        for parent, child in self._arcs(knowledge.required):
            if not self.allowed[child] >> parent & 1:
                raise ModelError(
                    f"The arc {names[parent]} -> {names[child]} is required, but also ruled out."
                )
            self.required[child] |= 1 << parent
            if self.required[child].bit_count() > self.most:
                raise ModelError(f"{names[child]!r} has more required parents than max_parents.")

    def spare(self, target: int | None) -> None:
        """Give a target no child that could be its parent, so that it can follow those."""
        if target is not None:
            for v in range(self.count):
                if self.allowed[target] >> v & 1:
                    self.allowed[v] &= ~(1 << target) | self.required[v]

    def oriented(self, pdag: Pdag) -> Pdag:
        """Direct the edges that can go only one way. Its nodes are the variables' numbers."""
        for edge in pdag.edges:
            for tail, head in (edge, edge[::-1]):
                a, b = int(tail), int(head)
                forced = a >= self.count or not self.allowed[a] >> b & 1
                if b < self.count and (forced or self.required[b] >> a & 1):
                    pdag.orient(tail, head)
        return pdag

    def _arcs(self, arcs: Arcs) -> list[tuple[int, int]]:
        if bad := [arc for arc in arcs if isinstance(arc, str) or len(arc) != 2]:
            raise ModelError(f"An arc is a (parent, child) pair, not {bad[0]!r}.")
        return [(self.id(parent), self.id(child)) for parent, child in arcs]

    def id(self, name: str) -> int:
        if str(name) not in self._ids:
            raise ModelError(f"There is no variable {name!r}. {suggestion(name, self._ids)}")
        return self._ids[str(name)]
