"""Nodes, arcs and levels, put together as one scene."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import NamedTuple

from metabn.view.pictures.cards import card, outline
from metabn.view.pictures.layout import Arrangement, Route, lay_out
from metabn.view.pictures.nodes import Node
from metabn.view.pictures.shapes import Box, Group, Polygon, Rectangle, Scene, Shape, Spline, Text


class Pen(NamedTuple):
    colour: str
    weight: float = 1.2
    dashed: bool = False


class Arc(NamedTuple):
    parent: int
    child: int
    pen: Pen


Pens = Mapping[frozenset[str], Pen]  # for some arcs, by their two ends


def arcs_of(nodes: Sequence[Node], pens: Pens | None = None) -> list[Arc]:
    numbers = {node.name: v for v, node in enumerate(nodes)}
    return [
        Arc(
            numbers[parent],
            v,
            (pens or {}).get(frozenset((parent, node.name)), pen_of(parent, node)),
        )
        for v, node in enumerate(nodes)
        for parent in node.parents
    ]


def arranged(nodes: Sequence[Node]) -> Arrangement:
    return lay_out(list(map(outline, nodes)), [arc[:2] for arc in arcs_of(nodes)])


def diagram(nodes: Sequence[Node], arcs: Sequence[Arc], layout: Arrangement) -> Scene:
    frame, bands = bands_of(nodes, layout)
    arrows = map(arrow_of, arcs, layout.routes)
    cards = map(card, nodes, layout.boxes, range(len(nodes)))
    return Scene(frame, [*bands, *arrows, *cards])


def legend(nodes: Sequence[Node]) -> list[str]:
    return ["Ticks and dashed curves show the prior."] * any(node.prior for node in nodes)


def level_name(level: int) -> str:
    return ["Predictive", "Contextual", f"Level {level}"][min(level, 2)]


def pen_of(parent: str, child: Node) -> Pen:
    if child.mark == "forced":
        return Pen("border", 0.6, dashed=True)
    if parent in child.selectors:
        return Pen("choice", 2, dashed=True)
    return Pen("arc", dashed=child.kind == "decision")


def arrow_of(arc: Arc, route: Route) -> Group:
    (x, y), (tip_x, tip_y), pen = route.spline[-1], route.tip, arc.pen
    across, down = 0.42 * (tip_y - y), 0.42 * (x - tip_x)
    head = [route.tip, (x + across, y + down), (x - across, y - down)]
    line = Spline(route.spline, stroke=pen.colour, weight=pen.weight, dashed=pen.dashed)
    ends = {"parent": arc.parent, "child": arc.child}
    return Group([line, Polygon(head, fill=pen.colour)], "arc", data=ends)


def bands_of(nodes: Sequence[Node], layout: Arrangement) -> tuple[Box, list[Shape]]:
    """A named band behind each level of a metanetwork, and the frame that has room for them."""
    levels = sorted({node.level for node in nodes})
    if len(levels) < 2:
        return layout.frame, []
    x, y, width, height = layout.frame
    shapes: list[Shape] = []
    below = inf
    for level in levels:
        boxes = [box for box, n in zip(layout.boxes, nodes, strict=True) if n.level == level]
        top, bottom = min(b.y for b in boxes) - 16, max(b.y + b.height for b in boxes) + 16
        if bottom - 32 > below:  # they have been moved in among each other
            return layout.frame, []
        below = top
        shapes += [
            Rectangle(Box(x - 84, top, width + 84, bottom - top), 12, fill="band"),
            Text(x - 70, top + 24, level_name(level), 12, fill="muted", bold=True),
        ]
    return Box(x - 100, y - 12, width + 116, height + 24), shapes
