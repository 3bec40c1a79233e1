"""Where the nodes and arcs go. Graphviz sees only numbered outlines, never a user's text."""

from collections.abc import Iterator, Sequence
from math import hypot
from typing import NamedTuple

import numpy as np
lazy from pygraphviz import AGraph

from metabn.view.extras import require
from metabn.view.pictures.shapes import MARGIN, Box, Point

_GAP, _LEAST_GAP = 26, 20
_MOST_ROUTED = 120  # nodes at saved positions; beyond it, steering arcs around them is slow
_SPRUNG = range(300, 3000)  # nodes: in rows they would be a thin strip; more make springs slow
_MOST_SPREAD = 12  # saved positions that need more than this are a heap, not a drawing


class Footprint(NamedTuple):
    shape: str  # as Graphviz names it
    width: float
    height: float
    level: int
    position: Point | None
    sheet: int = 0  # positions on different sheets are unrelated


class Route(NamedTuple):
    spline: list[Point]
    tip: Point


class Arrangement(NamedTuple):
    frame: Box
    boxes: list[Box]
    routes: list[Route]
    spread: float | None = None  # by which the saved positions were stretched, if they were used


def lay_out(outlines: Sequence[Footprint], arcs: Sequence[tuple[int, int]]) -> Arrangement:
    require("draw")
    graph = AGraph(directed=True, nodesep=_GAP / 72, ranksep=0.45)
    graph.node_attr.update(label="", fixedsize=True)
    graph.edge_attr.update(arrowsize=0.8)
    for v, each in enumerate(outlines):
        graph.add_node(v, shape=each.shape, width=each.width / 72, height=each.height / 72)
    graph.add_edges_from(arcs)
    saved, spread = _saved_positions(outlines)
    if saved:
        for v, (x, y) in enumerate(saved):
            graph.get_node(v).attr["pos"] = f"{x},{-y}"
        graph.graph_attr["splines"] = "true" if len(saved) <= _MOST_ROUTED else "line"
        graph.layout("nop")
    elif len(outlines) in _SPRUNG and not any(each.level for each in outlines):
        graph.graph_attr.update(mode="sgd", overlap="vpsc", sep="+22")
        graph.edge_attr["len"] = 8
        graph.layout("neato")
    else:
        graph.node_attr.update(width=0.01, height=0.01)  # for the dividers
        graph.add_edges_from(stacking([each.level for each in outlines]), weight=0)
        if len(arcs) > 300:  # bound the search
            graph.graph_attr.update(nslimit=2, mclimit=0.5, splines="line")
        graph.layout("dot")
    boxes = []
    for v, each in enumerate(outlines):
        x, y = _point(graph.get_node(v).attr["pos"])
        boxes.append(Box(x - each.width / 2, y - each.height / 2, each.width, each.height))
    routes = [_route(graph.get_edge(*arc).attr["pos"]) for arc in arcs]
    return Arrangement(frame_of(boxes, routes), boxes, routes, spread if saved else None)


def straight(start: Box, end: Box) -> Route:
    """From the edge of one box to that of the other, or a loop if they are the same."""
    (x, y), (u, v) = start.centre, end.centre
    if start == end:
        x += start.width / 2
        return Route(
            [(x, y - 12), (x + 42, y - 30), (x + 48, y + 30), (x + 8, y + 15)], (x, y + 12)
        )
    across, down = u - x or 1e-9, v - y or 1e-9
    first, last = (min(b.width / abs(across), b.height / abs(down)) / 2 for b in (start, end))
    shares = first, first, *[1 - last - 9 / hypot(across, down)] * 2, 1 - last
    *spline, tip = [(x + across * share, y + down * share) for share in shares]
    return Route(spline, tip)


def stacking(levels: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Unseen arcs that keep each level wholly above the next, through nodes numbered below 0."""
    top = max(levels, default=0)
    for v, level in enumerate(levels):
        if level > 0:
            yield v, -level
        if level < top:
            yield -level - 1, v


def _saved_positions(outlines: Sequence[Footprint]) -> tuple[list[Point], float]:
    """The model's own arrangement, spread until no nodes overlap; or none, if it is of no use."""
    if not outlines or any(each.position is None for each in outlines):
        return [], 1.0
    centres = np.array([each.position for each in outlines])
    sizes = np.array([(each.width + _LEAST_GAP, each.height + _LEAST_GAP) for each in outlines])
    sheets, spread = np.array([each.sheet for each in outlines]), 1.0
    with np.errstate(all="ignore"):
        for v in range(1, len(outlines)):
            needs = (sizes[:v] + sizes[v]) / 2 / np.abs(centres[:v] - centres[v])
            spread = max(spread, needs.min(axis=1).max(where=sheets[:v] == sheets[v], initial=0))
        top = 0.0
        for sheet in np.unique(sheets):  # one below the other
            own, half = centres[sheets == sheet] * spread, sizes[sheets == sheet] / 2
            centres[sheets == sheet] = own = own - (own - half).min(axis=0) + (0, top)
            top = (own + half)[:, 1].max() + 3 * _GAP
    usable = spread <= _MOST_SPREAD and centres.max() < 1e6
    return [(x, y) for x, y in centres.tolist()] if usable else [], float(spread)


def frame_of(boxes: list[Box], routes: list[Route]) -> Box:
    points = [p for x, y, w, h in boxes for p in ((x, y), (x + w, y + h))]
    xs, ys = zip(*points or [(0, 0)], *[p for each in routes for p in each.spline], strict=True)
    left, top = min(xs) - MARGIN, min(ys) - MARGIN
    return Box(left, top, max(xs) + MARGIN - left, max(ys) + MARGIN - top)


def _route(text: str) -> Route:
    tip, *spline = map(_point, text.removeprefix("e,").split())
    return Route(spline, tip)


def _point(text: str) -> Point:
    x, y = map(float, text.split(","))
    return x, -y
