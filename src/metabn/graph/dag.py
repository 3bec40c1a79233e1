"""A directed acyclic graph over named variables."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, Self

lazy import networkx as nx

from metabn.errors import EvidenceError, ModelError, NotIdentified, UnknownName, suggestion
from metabn.graph.links import Links, reach
from metabn.reporting import Displayed
lazy from metabn.graph import claims, equivalence, separation
lazy from metabn.graph.identification import Identified, identify
lazy from metabn.graph.paths import Path, explained

Nodes = str | Iterable[object]
# networkx takes no subscripts when it runs, and aliases are never evaluated.
type Directed = nx.DiGraph[Any]
type Undirected = nx.Graph[str]


class Dag(Displayed):
    """An immutable graph, given as (parent, child) `arcs` and any `nodes` that have none.

    Where a method takes `x`, `y` or `given`, each is one name or several.

    >>> dag = mb.Dag([("A", "B"), ("C", "B")])
    >>> dag.d_separated("A", "C"), dag.d_separated("A", "C", given="B"), dag.parents("B")
    (True, False, ('A', 'C'))
    """

    undecided: tuple[tuple[str, str], ...] | None = None  # arcs, if it is a learned network's
    short: tuple[str, ...] = ()  # as in that network's `Origin`

    # Of a network's graph: the parents that are left to each variable, given some findings.
    narrowed: Callable[[Mapping[Any, Any]], Mapping[str, Sequence[str]]] | None = None

    def __init__(self, arcs: Iterable[tuple[object, object]], nodes: Iterable[object] = ()) -> None:
        parents: dict[str, dict[str, None]] = {str(node): {} for node in nodes}
        for arc in arcs:
            if isinstance(arc, str) or len(arc) != 2:
                raise ModelError(f"An arc is a (parent, child) pair, not {arc!r}.")
            parent, child = map(str, arc)
            parents.setdefault(parent, {})
            parents.setdefault(child, {})[parent] = None
        self._parents = {node: tuple(above) for node, above in parents.items()}
        try:
            self._order = tuple(TopologicalSorter(self._parents).static_order())
        except CycleError as cycle:
            path = " -> ".join(cycle.args[1][:50])
            raise ModelError(f"The arcs form a cycle: {path}.") from None

    @property
    def nodes(self) -> tuple[str, ...]:
        """The variables, in the order of their declaration."""
        return tuple(self._parents)

    @property
    def arcs(self) -> tuple[tuple[str, str], ...]:
        """Every (parent, child) pair."""
        return tuple((parent, child) for child, above in self._parents.items() for parent in above)

    @property
    def order(self) -> tuple[str, ...]:
        """The variables, each after its parents."""
        return self._order

    def parents(self, node: str) -> tuple[str, ...]:
        """The variables with an arc into `node`."""
        return self._parents[self._name(node)]

    def children(self, node: str) -> tuple[str, ...]:
        """The variables with an arc from `node`."""
        return self._links.children[self._name(node)]

    def ancestors(self, node: str) -> set[str]:
        """The variables with a directed path to `node`."""
        return reach(self._parents, self.parents(node))

    def descendants(self, node: str) -> set[str]:
        """The variables with a directed path from `node`."""
        return reach(self._links.children, self.children(node))

    def non_descendants(self, node: str) -> set[str]:
        """All variables but `node` and its descendants."""
        return self._parents.keys() - self.descendants(node) - {str(node)}

    def markov_blanket(self, node: str) -> set[str]:
        """The parents, the children and their other parents, which shield `node` from the rest."""
        children = self.children(node)
        return {*self.parents(node), *children}.union(*map(self.parents, children)) - {str(node)}

    def within(self, context: Mapping[Any, Any]) -> Dag:
        """A network's graph, without the arcs that do not hold in this `context`.

        Where a method takes `given`, such a mapping drops them too.

        >>> graph = mb.example("work").graph.within({})
        """
        if not (self.narrowed and context):
            return self
        parents = self.narrowed(context)
        arcs = [(parent, name) for name, above in parents.items() for parent in above]
        with suppress(ModelError):
            return Dag(arcs, parents)
        return type(self)(arcs, parents)

    def d_separated(self, x: Nodes, y: Nodes, given: Nodes = ()) -> bool:
        """Whether the graph makes `x` independent of `y`, once `given` is known."""
        return separation.open_path(self._given(given), *self._apart(x, y, given)) is None

    def paths(self, x: Nodes, y: Nodes, given: Nodes = ()) -> Iterator[Path]:
        """The paths between `x` and `y`. If any is open once `given` is known, the first is."""
        return explained(self._given(given), *self._apart(x, y, given))

    def minimal_separator(self, x: Nodes, y: Nodes, given: Nodes = ()) -> set[str] | None:
        """A least set that, with `given`, separates `x` and `y`; None if nothing can."""
        return separation.minimal_separator(self._given(given), *self._apart(x, y, given))

    def relevant(self, node: str, among: Nodes) -> set[str]:
        """The fewest of `among` that, once known, separate `node` from the rest of them."""
        (name,), others, _ = self._apart(node, among, (), may_be_empty=True)
        return separation.boundary(self._links, name, others)

    def identify(self, treatment: str, outcome: str, hidden: Nodes = ()) -> Identified:
        """How the effect of `treatment` on `outcome` follows from all but the `hidden` variables.

        It raises `NotIdentified` if it does not.

        >>> mb.Dag([("Z", "X"), ("Z", "Y"), ("X", "Y")]).identify("X", "Y")
        Adjust for Z.
        """
        (x,), (y,), _ = self._apart(treatment, outcome, ())
        if both := {x, y}.intersection(unseen := self._names(hidden)):
            raise NotIdentified(f"{min(both)!r} is hidden, so no data can show this effect.")
        return identify(self._links, self._order, x, y, set(unseen))

    def independences(self) -> Iterator[claims.Independence]:
        """Each variable is independent of its non-descendants, given its parents."""
        return claims.local_independences(self._links)

    def factorisation(self) -> str:
        """The joint distribution as a formula."""
        return claims.factorisation(self._links, self._order)

    def cpdag(self) -> equivalence.Pdag:
        """The equivalence class: an arc keeps its direction only if every member agrees on it."""
        return equivalence.cpdag(self._parents)

    def equivalent(self, other: Dag) -> bool:
        """Whether `other`, over the same variables, states the same independences."""
        other = as_dag(other)
        for one, another in ((self, other), (other, self)):
            one._names(another.nodes)
        return self.cpdag() == other.cpdag()

    def moral_graph(self) -> Undirected:
        """The undirected graph in which the parents of each variable are joined as well."""
        graph: nx.Graph[str] = nx.moral_graph(self.to_networkx())
        return graph

    def to_networkx(self) -> Directed:
        """The same graph, as a networkx DiGraph."""
        return self._links.to_networkx()

    @classmethod
    def from_networkx(cls, graph: Directed) -> Self:
        """The arcs and nodes of a networkx `graph`."""
        if not graph.is_directed():
            raise ModelError("A Dag needs a directed graph, such as a networkx DiGraph.")
        return cls(graph.edges(), graph.nodes)

    def __eq__(self, other: object) -> bool:
        return self._identity == other._identity if isinstance(other, Dag) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._identity)

    def __repr__(self) -> str:
        return f"<Dag of {len(self._parents):,} nodes and {len(self.arcs):,} arcs>"

    @property
    def _identity(self) -> tuple[frozenset[str], frozenset[tuple[str, str]]]:
        return frozenset(self._parents), frozenset(self.arcs)

    @cached_property
    def _links(self) -> Links:
        return Links.of(self._parents)

    def _given(self, given: Nodes) -> Links:
        return (self.within(given) if isinstance(given, Mapping) else self)._links

    def _name(self, node: object) -> str:
        if (name := str(node)) not in self._parents:
            raise UnknownName(f"There is no variable {node!r}. {suggestion(node, self._parents)}")
        return name

    def _names(self, nodes: Nodes) -> list[str]:
        if isinstance(nodes, str) or not isinstance(nodes, Iterable):
            return [self._name(nodes)]
        names = dict.fromkeys(map(self._name, nodes))
        return sorted(names) if isinstance(nodes, set | frozenset) else list(names)

    def _apart(
        self, x: Nodes, y: Nodes, given: Nodes | None, may_be_empty: bool = False
    ) -> tuple[list[str], list[str], list[str]]:
        """The three parts of a question about separation, checked."""
        xs, ys, known = self._names(x), self._names(y), self._names(() if given is None else given)
        if not (may_be_empty or (xs and ys)):
            raise EvidenceError("Name at least one variable on each side.")
        if both := set(xs).intersection(ys):
            raise EvidenceError(f"{min(both)!r} is on both sides of the question.")
        if both := {*xs, *ys}.intersection(known):
            raise EvidenceError(f"{min(both)!r} is both asked about and given.")
        return xs, ys, known


def as_dag(structure: object) -> Dag:
    """A graph, or the graph of a network."""
    if not isinstance(graph := getattr(structure, "graph", structure), Dag):
        raise ModelError(f"Expected a Dag or a network, not a {type(structure).__name__}.")
    return graph
