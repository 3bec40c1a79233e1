"""One state of the model in the page: how it looks, and what it answers."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache
from secrets import token_hex
from typing import Any, NamedTuple

from metabn.editing.draft import Draft
from metabn.editing.entry import Entry
from metabn.errors import TooFewSamples, listing
from metabn.inference.exact.engine import ExactEngine
from metabn.network import Network
from metabn.view.page.placement import Placement
from metabn.view.page.question import Question
from metabn.view.pictures.beliefs import MOST_CANDIDATES, Belief, BeliefSource
from metabn.view.pictures.cards import card, outline
from metabn.view.pictures.diagram import Arc, Pen, arrow_of, bands_of, diagram, pen_of
from metabn.view.pictures.layout import Arrangement, Footprint, frame_of
from metabn.view.pictures.nodes import Node, candidates_of, told_apart
from metabn.view.pictures.shapes import Box, Scene
from metabn.view.pictures.svg import fragment
from metabn.view.pictures.themes import VARIABLES

SAMPLES = 20_000  # few enough for a click; the page shows the errors

_QUICK = 200  # variables, up to which a prior is never put off
_LAGGED = Pen("choice", 1.6, dashed=True)


class Face(NamedTuple):
    """A node's card, and all that went into it."""

    source: object
    node: Node
    size: Footprint
    svg: str


class Version:
    def __init__(self, draft: Draft, before: Version | None = None, afresh: bool = False) -> None:
        """It takes over what it can of the one `before`, and its layout too unless `afresh`."""
        self.id, self.draft, self.contents = token_hex(8), draft, draft.contents
        entries, old = self.contents.entries, before.faces if before else {}
        self.labels = told_apart({name: each.label for name, each in entries.items()}, entries)
        self.faces: dict[str, Face] = {
            name: self._face(name, each, old.get(name)) for name, each in entries.items()
        }
        self.nodes = [face.node for face in self.faces.values()]
        own = (
            [replace(node, parents=self._now(node.name)) for node in self.nodes]
            if afresh or not before
            else []
        )
        self.placement: Placement = (
            before.placement if before and not afresh else Placement(own, entries)
        )
        self.boxes = {
            name: self.placement.box(face.node, entries[name], face.size)
            for name, face in self.faces.items()
        }
        drawn = before.items if before else {}
        self.items: dict[str, tuple[object, dict[str, Any]]] = {
            name: self._item(name, drawn.get(name)) for name in entries
        }
        self.engine: ExactEngine | None = before.engine if before else None  # the last to answer
        self.network = lru_cache(2)(self._network)
        self._source = lru_cache(4)(self._belief_source)

    def forget(self) -> None:
        """Let go of plans and workspaces. They come back if it is asked again."""
        self.engine = None
        self.network.cache_clear()
        self._source.cache_clear()

    def view(self, since: Version | None) -> dict[str, Any]:
        """What the page draws. Nodes that are as they were `since` another version are left out."""
        contents, known = self.contents, since.items if since else {}
        frame, bands = bands_of(self.nodes, self._arrangement([]))
        built = [
            d
            for each in contents.entries.values()
            for d in each.definition.checked(contents.states)[0]
        ]
        return {
            "model": self.id,
            **{key: getattr(contents, key) for key in ("title", "note", "recall", "is_dynamic")},
            "names": list(self.items),
            "nodes": [
                item for n, (_, item) in self.items.items() if item is not known.get(n, (0, 0))[1]
            ],
            "frame": frame,
            "bands": fragment(bands, VARIABLES),
            "problem": contents.problems.get("", ""),
            "has_cases": any(core.experience for each in built for core in each.cores),
            "has_sites": bool(contents.contexts),
            "scenarios": contents.document_of_scenarios(),
        }

    def at(self, name: str, step: int) -> str:
        """A variable's name in the network that answers."""
        entry = self.contents.entries.get(name)
        return f"{name}[{step}]" if entry and self.contents.is_dynamic and not entry.once else name

    def findings(
        self, question: Question
    ) -> tuple[Network, dict[str, Any], dict[str, Any], list[str]]:
        """The network, what is given and forced, and a note on any that have to wait."""
        net, contents = (
            self.network(question.steps if self.contents.is_dynamic else 0),
            self.contents,
        )
        names = [*question.given, *question.do]
        left = [
            n
            for n in names
            if n not in net and (n in contents.entries or n.rpartition("[")[0] in contents.entries)
        ]
        given, do = (question.read(net, each, left) for each in (question.given, question.do))
        return net, given, do, [f"Findings on {listing(left)} are not used yet."] * bool(left)

    def asking[Answer](self, question: Question, ask: Callable[[BeliefSource], Answer]) -> Answer:
        steps = question.steps if self.contents.is_dynamic else 0
        options = steps, question.interval, question.risk_tolerance
        try:
            return ask(self._source(SAMPLES, *options))
        except TooFewSamples:
            return ask(self._source(None, *options))

    def beliefs(self, question: Question) -> dict[str, Any]:
        """A belief for each node. A `hasty` question does not wait for the prior."""
        net, given, do, notes = self.findings(question)
        if not net:
            return {
                "model": self.id,
                "nodes": [{}] * len(self.nodes),
                "exact": True,
                "notes": notes,
            }

        def ask(source: BeliefSource) -> dict[str, Any]:
            compared = source.has_prior or not question.hasty or len(net) < _QUICK
            now = source.given(given, do, compared)
            places = [net.model.ids.get(self.at(name, question.step)) for name in self.items]
            found = now._asdict() | {"nodes": _picked(now.nodes, places), "model": self.id}
            found["notes"] = [*notes, *now.notes]
            if given or do:
                priors = _picked(source.prior.nodes, places) if compared else None
                found["priors"] = priors and [
                    [p.get("p"), p.get("candidates", {}).get("p")] for p in priors
                ]
            if self.contents.is_dynamic and question.has_target:
                series = [
                    net.model.ids.get(self.at(question.target, t)) for t in range(question.steps)
                ]
                found["series"] = _picked(now.nodes, series)
            return found

        return self.asking(question, ask)

    def scene(self, question: Question) -> tuple[Scene, list[Node], list[str]]:
        """As the page shows it."""
        found, nodes = self.beliefs(question), []
        marks = dict.fromkeys(question.given, "given") | dict.fromkeys(question.do, "forced")
        priors = found.get("priors") or [(None, None)] * len(self.nodes)
        for node, belief, (p, candidates) in zip(self.nodes, found["nodes"], priors, strict=True):
            prior: Any = ({"p": p} if p else {}) | (
                {"candidates": {"p": candidates}} if candidates else {}
            )
            mark = marks.get(self.at(node.name, question.step), "")
            nodes.append(replace(node, belief=belief, prior=prior, mark=mark))
        ids = {name: v for v, name in enumerate(self.items)}
        arcs = [
            Arc(ids[parent], v, pen)
            for v, node in enumerate(nodes)
            for parent, pen in self._pens(node)
        ]
        boxes = list(self.boxes.values())
        routes = [self.placement.route(boxes[arc.parent], boxes[arc.child]) for arc in arcs]
        return diagram(nodes, arcs, self._arrangement(routes)), nodes, found["notes"]

    @cached_property
    def titles(self) -> dict[str, str]:
        """For each variable that people know by its caption."""
        return {n: each.caption for n, each in self.labels.items() if each.caption not in ("", n)}

    def _network(self, steps: int) -> Network:
        whole = self.contents.outcome[0]
        net = whole.with_memory(whole.memory) if isinstance(whole, Network) else whole.unroll(steps)
        engine = net.answers.exact.general
        engine.follow(self.engine or engine)
        self.engine = engine
        return net

    def _belief_source(
        self, samples: int | None, steps: int, interval: float | None, tolerance: float | None
    ) -> BeliefSource:
        # With one seed, an address always shows the same numbers.
        return BeliefSource(
            self.network(steps), samples, 0, interval=interval, risk_tolerance=tolerance
        )

    def _arrangement(self, routes: Any) -> Arrangement:
        boxes = list(self.boxes.values())
        return Arrangement(frame_of(boxes, routes), boxes, routes)

    def _now(self, name: str) -> tuple[str, ...]:
        """Its parents within one step."""
        entries = self.contents.entries
        return tuple([each for each in entries[name].definition.parents if each in entries])

    def _pens(self, node: Node) -> list[tuple[str, Pen]]:
        entries, variable_of = self.contents.entries, self.contents.variable_of
        return [
            (variable_of(p), pen_of(p, node) if p in entries else _LAGGED) for p in node.parents
        ]

    def _face(self, name: str, entry: Entry, old: Face | None) -> Face:
        contents, own, label = self.contents, entry.definition, self.labels[name]
        entries = contents.entries
        selectors = tuple(
            [s for s in own.selectors if s in entries and entries[s].level > entry.level]
        )
        if old and old.source == (entry, label, selectors):
            return old
        built = own.checked(contents.states)[0]
        shown = selectors and built and len(built[0].candidates) <= MOST_CANDIDATES
        node = Node(
            name,
            own.role if own.role != "chance" else "discrete" if own.states else "continuous",
            tuple(own.parents),
            selectors,
            entry.level,
            label,
            own.states.shown,
            candidates_of(built[0]) if shown else (),
            sheet=contents.original.sheets.get(entry.born or "", 0) if contents.original else 0,
        )
        size, looks = outline(node), (node.kind, node.title, node.states, node.candidates)
        if old and looks == (old.node.kind, old.node.title, old.node.states, old.node.candidates):
            return Face((entry, label, selectors), node, size, old.svg)
        shapes = card(node, Box(0, 0, size.width, size.height), 0).shapes
        return Face((entry, label, selectors), node, size, fragment(shapes, VARIABLES))

    def _item(
        self, name: str, old: tuple[object, dict[str, Any]] | None
    ) -> tuple[object, dict[str, Any]]:
        face, box, contents = self.faces[name], self.boxes[name], self.contents
        above = [self.boxes[parent] for parent in contents.links.parents[name]]
        source, node, entry = (face, box, above, self.placement), face.node, contents.entries[name]
        if old and old[0] == source:
            return old
        arcs = [
            {
                "parent": spelt,
                "from": parent,
                "svg": fragment(arrow_of(Arc(0, 0, pen), route).shapes, VARIABLES),
            }
            for spelt, (parent, pen) in zip(node.parents, self._pens(node), strict=True)
            for route in [self.placement.route(self.boxes[parent], box)]
        ]
        return source, {
            **{key: getattr(node, key) for key in ("name", "title", "kind", "level", "candidates")},
            **{"caption": entry.label.caption, "note": entry.label.note, "once": entry.once},
            **{"states": entry.definition.states, "shown": node.states, "parents": node.parents},
            "selectors": entry.definition.selectors,
            **{"box": box, "svg": face.svg, "arcs": arcs},
            "problem": contents.own_problems.get(name, ""),
        }


def _picked(beliefs: list[Belief], places: list[int | None]) -> list[Belief]:
    return [{} if v is None else beliefs[v] for v in places]
