"""The face of one node. Its size ignores the evidence, so that the page is laid out only once."""

from collections.abc import Sequence
from itertools import compress
from textwrap import wrap
from typing import Literal

from metabn.reporting import printable
from metabn.view.pictures.beliefs import Belief
from metabn.view.pictures.layout import Footprint
from metabn.view.pictures.nodes import Node
from metabn.view.pictures.shapes import (
    Box,
    Ellipse,
    Group,
    Point,
    Polygon,
    Rectangle,
    Shape,
    Text,
    shortened,
    text_width,
)

_HEAD, _ROW, _PLOT, _PAD = 27, 20, 76, 7
_LINE, _TITLE, _LABEL = 14, 30, 64  # the height of a title's line, and letters in that and a state
_NUMBERS = 88  # room for a probability, and its change or its error


def outline(node: Node) -> Footprint:
    lines = _title_lines(node)
    title, more = 1.08 * max(text_width(line, 12) for line in lines), _LINE * (len(lines) - 1)
    if node.kind == "bare":
        shape, width, height = "ellipse", max(1.15 * title + 34, 96 * node.blocks), 42
    elif node.kind == "utility":
        shape, width, height = "hexagon", max(170, 1.3 * title + 44), 56
    else:
        labels = [text_width(shortened(each, _LABEL)) for each in (*node.states, *node.candidates)]
        shape, width = "box", max(title + 66, *[w + _NUMBERS + 24 for w in labels], 150)
        width = width if node.states else max(width, 204)
        height = _HEAD + (_ROW * len(node.states) or _PLOT) + _PAD - 2
        height += _ROW * (len(node.candidates) + 1) if node.candidates else 0
    return Footprint(
        shape, round(width), height + more, node.level, node.label.position, node.sheet
    )


def _title_lines(node: Node) -> list[str]:
    """A caption is a phrase, so it is wrapped and not cut."""
    return wrap(printable(node.title), _TITLE, max_lines=6, placeholder=" …") or [""]


def _title(node: Node, x: float, y: float, anchor: Literal["start", "middle"]) -> list[Shape]:
    lines = enumerate(_title_lines(node))
    return [Text(x, y + _LINE * i, line, 12, anchor, bold=True, role="name") for i, line in lines]


def card(node: Node, box: Box, number: int) -> Group:
    face = {"bare": _bare, "utility": _utility}.get(node.kind, _ordinary)
    return Group(face(node, box), f"node {node.kind}", node.name, {"node": number})


def _bare(node: Node, box: Box) -> list[Shape]:
    colour = {"asked": "belief"}.get(node.mark, node.mark)
    x, y = box.x + box.width / 2, box.y + box.height / 2
    fill, stroke = (f"{colour}-soft", colour) if colour else ("card", "border")
    note = ", ".join(compress(("given", "blocks"), (node.mark == "given", node.blocks)))
    return [
        Ellipse(box, fill=fill, stroke=stroke, weight=2 if colour else 1, dashed=node.blocks),
        *_title(node, x, y + (0 if note else 4) - (more := (box.height - 42) / 2), "middle"),
        Text(x, y + 11 + more, note, 9, "middle", "muted"),
    ]


def _utility(node: Node, box: Box) -> list[Shape]:
    x, y, width, height = box
    corners = [(0, 0.5), (0.25, 0), (0.75, 0), (1, 0.5), (0.75, 1), (0.25, 1)]
    points = [(x + a * width, y + b * height) for a, b in corners]
    summary = node.belief.get("summary", "?")
    return [
        Polygon(points, fill="choice-soft", stroke="choice", weight=1.5, role="outline"),
        *_title(node, x + width / 2, y + 24, "middle"),
        Text(x + width / 2, y + height - 16, summary, anchor="middle", role="summary"),
    ]


def _ordinary(node: Node, box: Box) -> list[Shape]:
    x, y, width, _ = box
    decides = node.kind == "decision"
    border = Rectangle(box, 0 if decides else 10, fill="card", role="outline")
    border.stroke = node.mark or ("choice" if decides else "border")
    border.weight = 2 if node.mark or decides else 1
    shapes: list[Shape] = [
        border,
        *_title(node, x + _PAD + 4, y + 18, "start"),
        Text(x + width - 11, y + 18, node.mark, 10, "end", node.mark or "muted", role="mark"),
    ]
    head = _HEAD + _LINE * (len(_title_lines(node)) - 1)
    x, y, width, colour = x + _PAD, y + head, width - 2 * _PAD, node.mark or "belief"
    if node.states:
        rows = _rows(node.states, node.belief, node.prior, Box(x, y, width, _ROW), colour)
        shapes.append(Group(rows, "states"))
    else:
        shapes += _plot(node.belief, Box(x, y, width, _PLOT), colour)
    if node.candidates:
        y += _ROW * (len(node.states) + 1) + (0 if node.states else _PLOT)
        now, prior = (each.get("candidates", {}) for each in (node.belief, node.prior))
        rows = _rows(node.candidates, now, prior, Box(x, y, width, _ROW), "choice")
        shapes += [Text(x + 4, y - 6, "candidates", 10, fill="choice"), Group(rows, "candidates")]
    return shapes


def _rows(labels: Sequence[str], now: Belief, prior: Belief, box: Box, colour: str) -> list[Shape]:
    x, top, width, step = box
    rows: list[Shape] = []
    for i, label in enumerate(labels):
        y, height = top + i * step, step - 2
        p, text = (now["p"][i], now["text"][i]) if "p" in now else (0, "?")
        change = now["change"][i] if "change" in now else ""
        tick = Box(x, y + height - 3, 0, 4)
        if "p" in prior:
            tick = tick._replace(x=x + (width - 2) * prior["p"][i], width=2)
        low, high = now["intervals"][i] if "intervals" in now else (0, 0)
        shapes: list[Shape] = [
            Rectangle(Box(x, y, width, height), 3, fill="track", role="track"),
            Rectangle(Box(x, y, width * p, height), 3, fill=f"{colour}-soft", role="bar"),
            Rectangle(Box(x + width * low, y, width * (high - low), 2), fill=colour, role="range"),
            Rectangle(tick, fill="ink", role="tick"),
            Text(x + 4, y + 13, shortened(label, _LABEL)),
            Text(x + width - 48, y + 13, change, 10, "end", "muted", role="change"),
            Text(x + width - 4, y + 13, text, anchor="end", role="value"),
        ]
        rows.append(Group(shapes, "row"))
    return rows


def _plot(now: Belief, box: Box, colour: str) -> list[Shape]:
    x, y, width, height = box
    area = Box(x, y + 16, width, height - 30)
    curve = now.get("curve")
    heights, prior = (curve["heights"], curve["prior"]) if curve else ([], [])
    low, high = curve["ends"] if curve else ("", "")
    return [
        Text(x + 4, y + 9, now.get("summary", "?"), role="summary"),
        Rectangle(area, fill="track", role="plot"),
        Polygon(_under(heights, area), fill=f"{colour}-soft", stroke=colour, role="curve"),
        Polygon(_under(prior, area), stroke="muted", dashed=True, role="prior"),
        Text(x + 2, y + height - 3, low, 9, fill="muted", role="low"),
        Text(x + width - 2, y + height - 3, high, 9, "end", "muted", role="high"),
    ]


def _under(heights: Sequence[float], area: Box) -> list[Point]:
    x, y, width, height = area
    tops = [
        (x + width * (i + 0.5) / len(heights), y + height * (1 - h)) for i, h in enumerate(heights)
    ]
    return [(x, y + height), *tops, (x + width, y + height)] if tops else []
