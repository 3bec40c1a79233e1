"""Where each variable is on the page. An edit moves nothing that it was not asked to."""

from collections.abc import Mapping, Sequence

from metabn.editing.entry import Entry
from metabn.view.pictures.diagram import arcs_of, arranged
from metabn.view.pictures.layout import Footprint, Route, straight
from metabn.view.pictures.nodes import Node
from metabn.view.pictures.shapes import Box, Point


class Placement:
    """The layout of a draft as it was opened, and the map between saved positions and the page.

    Variables are known by the names that they had then, so a rename keeps its place.
    """

    def __init__(self, nodes: Sequence[Node], entries: Mapping[str, Entry]) -> None:
        layout = arranged(nodes)
        self._spread, self.uses_positions = layout.spread or 1.0, bool(layout.spread or not nodes)
        self._first = {
            _key(node.name, entries[node.name]): (node.label.position, box)
            for node, box in zip(nodes, layout.boxes, strict=True)
        }
        self._routes = {
            (layout.boxes[arc.parent], layout.boxes[arc.child]): route
            for arc, route in zip(arcs_of(nodes), layout.routes, strict=True)
        }
        self._origins: dict[int, Point] = {}  # where each sheet has its (0, 0)
        for node, box in zip(nodes, layout.boxes, strict=True):
            if layout.spread and (at := node.label.position):
                x, y = box.centre
                self._origins[node.sheet] = x - at[0] * self._spread, y - at[1] * self._spread

    def box(self, node: Node, entry: Entry, size: Footprint) -> Box:
        at = node.label.position
        before, first = self._first.get(_key(node.name, entry), (None, None))
        if first and at == before:
            if size[1:3] == first[2:]:
                return first
            x, y = first.centre[0], first.y + size.height / 2  # it grows downwards
        else:
            origin, at = self._origins.get(node.sheet, (0, 0)), at or (0, 0)
            x, y = origin[0] + at[0] * self._spread, origin[1] + at[1] * self._spread
        return Box(x - size.width / 2, y - size.height / 2, size.width, size.height)

    def position(self, centre: Sequence[float], sheet: int = 0) -> Point:
        """What to save for a point on the page."""
        (x, y), origin = centre, self._origins.get(sheet, (0, 0))
        return round((x - origin[0]) / self._spread, 1), round((y - origin[1]) / self._spread, 1)

    def route(self, parent: Box, child: Box) -> Route:
        return self._routes.get((parent, child)) or straight(parent, child)


def _key(name: str, entry: Entry) -> tuple[bool, str]:
    return bool(entry.born), entry.born or name
