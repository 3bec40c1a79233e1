"""Markov equivalence: partly directed graphs, Meek's rules and the CPDAG."""

from collections.abc import Collection, Iterable, Mapping
from itertools import combinations

type Arcs = Collection[tuple[str, str]]


class Pdag:
    """A graph with both arcs and undirected edges. Searches may change one in place."""

    def __init__(
        self,
        nodes: Iterable[str],
        arcs: Iterable[tuple[str, str]] = (),
        edges: Iterable[tuple[str, str]] = (),
    ) -> None:
        self.parents: dict[str, set[str]] = {node: set() for node in nodes}
        self.children: dict[str, set[str]] = {node: set() for node in self.parents}
        self.neighbours: dict[str, set[str]] = {node: set() for node in self.parents}  # by edges
        for a, b in edges:
            self.neighbours[a].add(b)
            self.neighbours[b].add(a)
        for parent, child in arcs:
            self.orient(parent, child)

    @property
    def arcs(self) -> list[tuple[str, str]]:
        """The (parent, child) pairs, sorted."""
        return sorted((a, b) for a, below in self.children.items() for b in below)

    @property
    def edges(self) -> list[tuple[str, str]]:
        """The undirected pairs, each once, sorted."""
        return sorted((a, b) for a, beside in self.neighbours.items() for b in beside if a < b)

    def adjacent(self, a: str, b: str) -> bool:
        return b in self.neighbours[a] or b in self.parents[a] or b in self.children[a]

    def orient(self, parent: str, child: str) -> None:
        """Put an arc between two nodes, in place of their edge if they have one."""
        self.neighbours[parent].discard(child)
        self.neighbours[child].discard(parent)
        self.children[parent].add(child)
        self.parents[child].add(parent)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Pdag):
            return NotImplemented
        return (self.parents, self.neighbours) == (other.parents, other.neighbours)

    def __repr__(self) -> str:
        return f"<Pdag with arcs {self.arcs} and edges {self.edges}>"


def cpdag(parents: Mapping[str, Collection[str]], doubted: Arcs = ()) -> Pdag:
    """The class of the acyclic graph with these parents: its v-structures, and what they force.

    A `doubted` arc is left undirected, and so it settles no other.
    """
    graph = Pdag(parents, edges=((a, b) for b, above in parents.items() for a in above))
    for child, above in parents.items():
        sure = [a for a in above if (a, child) not in doubted]
        for a in sure:
            if any(a != b and not graph.adjacent(a, b) for b in sure):
                graph.orient(a, child)
    apply_meek_rules(graph, doubted)
    return graph


def apply_meek_rules(graph: Pdag, doubted: Arcs = ()) -> None:
    """Direct every edge whose other direction would force a cycle or a new v-structure."""
    waiting = graph.edges
    while waiting:
        edge = waiting.pop()
        for a, b in (edge, (edge[1], edge[0])):
            is_open = b in graph.neighbours[a] and (a, b) not in doubted and (b, a) not in doubted
            if is_open and _forced(graph, a, b):
                graph.orient(a, b)
                # A new arc can only settle edges at its ends, or at a child of its head.
                near = sorted({a, b, *graph.children[b]})
                waiting += [(c, d) for c in near for d in sorted(graph.neighbours[c])]


def _forced(graph: Pdag, a: str, b: str) -> bool:
    """Whether one of the four rules turns a - b into a -> b."""
    into = graph.parents[b]
    beside = graph.neighbours[a] & into
    return (
        any(not graph.adjacent(c, b) for c in graph.parents[a])
        or not into.isdisjoint(graph.children[a])
        or any(not graph.adjacent(c, d) for c, d in combinations(beside, 2))
        or any(
            not graph.adjacent(c, b)
            for d in into
            if graph.adjacent(a, d)
            for c in graph.parents[d] & graph.neighbours[a]
        )
    )
