"""What a graph that came from data leaves open about causes."""

from collections.abc import Collection
from typing import NamedTuple

from metabn.errors import NotIdentified, listing
from metabn.graph.dag import Dag
from metabn.graph.links import Links, reach
lazy from metabn.graph.identification import Confounding
lazy from metabn.graph.separation import open_path

TRUST = "To take the network as causal as it stands, use its `as_causal()` (--causal)."


class Origin(NamedTuple):
    """The default is that of a network that its user wrote."""

    undecided: tuple[tuple[str, str], ...] | None = None  # arcs, if the graph was learned
    hidden: tuple[str, ...] = ()  # variables that were fitted, though no row showed them
    rows: str = ""  # a digest of those that it was fitted to
    short: tuple[str, ...] = ()  # variables that were allowed fewer parents than the rows call for

    @property
    def leaves_doubt(self) -> bool:
        return bool(self.undecided or self.hidden or self.short)

    def within(self, graph: Dag) -> Origin:
        """For a graph that has changed. An arc that was only turned round is still undecided."""
        if not self.leaves_doubt:
            return self
        pairs, nodes = set(map(frozenset, self.undecided or ())), set(graph.nodes)
        arcs = self.undecided and tuple([arc for arc in graph.arcs if frozenset(arc) in pairs])
        hidden, short = (tuple(filter(nodes.__contains__, x)) for x in (self.hidden, self.short))
        return self._replace(undecided=arcs, hidden=hidden, short=short)

    def check(
        self,
        graph: Dag,
        forced: Collection[str],
        targets: Collection[str],
        given: Collection[str],
        known: Collection[str] = (),
    ) -> None:
        """Refuse a question on which equally good models disagree.

        `given` are the variables with any finding, and `known` those among them with a sure one.
        """
        links = Links.of({name: graph.parents(name) for name in graph.nodes})
        known = known if targets else ()  # with none, it asks how likely the findings are
        if open_ := {*targets, *given}.difference(forced, known):
            self._check_directions(links, forced, open_, known)
            if short := sorted(reach(links.parents, [*forced, *open_, *known]) & {*self.short}):
                raise NotIdentified(
                    f"Learning allowed {listing(short)} fewer parents than the rows call for, so a "
                    f"common cause may be missing. Learn without `max_parents` or a tree. {TRUST}"
                )
            self._check_hidden(links, graph.order, forced, open_, known)

    def _check_directions(
        self, links: Links, forced: Collection[str], targets: set[str], known: Collection[str]
    ) -> None:
        beside: dict[str, list[str]] = {name: [] for name in links.parents}
        for a, b in self.undecided or ():
            beside[a].append(b)
            beside[b].append(a)
        sideways = {name: set(each).difference(forced) for name, each in beside.items()}
        onwards = {
            name: each.union(links.children[name]).difference(forced)
            for name, each in sideways.items()
        }
        cut = links.without((parent, name) for name in forced for parent in links.parents[name])
        for name in forced:
            for other in sorted(sideways[name]):
                if reach(onwards, [other]).isdisjoint([*targets, *known]):
                    continue
                # The distributions of these may be others, so the answer must not rest on them.
                unsure = reach(sideways | dict.fromkeys(known, ()), [other])
                above = {p for each in unsure for p in cut.parents[each] if p not in beside[each]}
                unseen = sorted((unsure | above).difference(known, forced))
                if targets.intersection(unseen) or open_path(
                    cut, unseen, sorted(targets), [*known, *forced]
                ):
                    raise NotIdentified(
                        f"The rows that this graph was learned from fit {name} -> {other} as well "
                        f"as {other} -> {name}, and the effect of setting {name} depends on which "
                        f"it is. Say so when you learn it, with `tiers` or `required`. {TRUST}"
                    )

    def _check_hidden(
        self,
        links: Links,
        order: Collection[str],
        forced: Collection[str],
        targets: set[str],
        known: Collection[str],
    ) -> None:
        if not self.hidden:
            return
        if both := sorted({*forced, *targets, *known}.intersection(self.hidden)):
            raise NotIdentified(
                f"{listing(both)} was never observed, so equally good fits disagree on what it "
                f"means, and `do` cannot name it or ask about it. {TRUST}"
            )
        # A finding that says no more than setting it would counts as set.
        setting, seen = set(forced), set(known)
        for name in sorted(known):
            into = [(parent, each) for each in setting for parent in links.parents[each]]
            cut = links.without([*into, *[(name, child) for child in links.children[name]]])
            if not open_path(cut, [name], sorted(targets), sorted(setting | seen - {name})):
                setting.add(name)
                seen.remove(name)
        try:
            Confounding(links, list(order), self.hidden).formula(setting, targets | seen)
        except NotIdentified as error:
            raise NotIdentified(f"{error} Fits that are equally good disagree. {TRUST}") from None
