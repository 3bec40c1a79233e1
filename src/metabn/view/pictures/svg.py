"""A scene as SVG, and that as PNG."""

from collections.abc import Sequence
from functools import cache
from math import sqrt
from xml.etree.ElementTree import Element, SubElement, tostring

lazy from resvg_py import svg_to_bytes

from metabn.errors import Error
from metabn.reporting import printable
from metabn.view.extras import require
from metabn.view.pictures.shapes import (
    Box,
    Ellipse,
    Group,
    Painted,
    Point,
    Polygon,
    Rectangle,
    Scene,
    Shape,
    Spline,
    Text,
)
from metabn.view.pictures.themes import Theme, theme_named

_FONTS = "Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', 'Noto Sans', sans-serif"
_MOST_PIXELS, _LONGEST_SIDE = 60e6, 32_000  # beyond the second, many viewers give up


def png(scene: Scene, theme: Theme) -> bytes:
    require("draw")
    if not _has_font():
        raise Error(f"A PNG needs one of the fonts {_FONTS}. Install one, or save it as SVG.")
    _, _, width, height = scene.frame
    zoom = min(2, _LONGEST_SIDE / max(width, height), sqrt(_MOST_PIXELS / (width * height)))
    return svg_to_bytes(svg(scene, theme), zoom=zoom)


@cache
def _has_font() -> bool:
    """Without one, resvg leaves all text out in silence."""
    scenes = (Scene(Box(0, 0, 20, 20), [Text(0, 15, text)]) for text in ("M", ""))
    return len({svg_to_bytes(svg(scene, theme_named("light"))) for scene in scenes}) > 1


def svg(scene: Scene, theme: Theme) -> str:
    frame = scene.frame
    root = Element("svg", xmlns="http://www.w3.org/2000/svg")
    _set(root, viewBox=" ".join(map(_number, frame)), width=frame.width, height=frame.height)
    _set(root, font_family=_FONTS, fill="none")
    for shape in [Rectangle(frame, fill="paper"), *scene.shapes]:
        root.append(_element(shape, theme))
    return tostring(root, "unicode")


def fragment(shapes: Sequence[Shape], theme: Theme) -> str:
    """For a place within another picture."""
    return "".join([tostring(_element(shape, theme), "unicode") for shape in shapes])


def _element(shape: Shape, theme: Theme) -> Element:
    match shape:
        case Group():
            element = _set(Element("g"), **{f"data_{key}": x for key, x in shape.data.items()})
            if shape.title:
                SubElement(element, "title").text = printable(shape.title)
            element.extend([_element(each, theme) for each in shape.shapes])
        case Text():
            element = _set(Element("text"), x=shape.x, y=shape.y, font_size=shape.size)
            _set(element, fill=theme[shape.fill], text_anchor=shape.anchor)
            _set(element, font_weight="bold" if shape.bold else None)
            element.text = printable(shape.text)
        case Rectangle():
            element = _set(Element("rect"), **shape.box._asdict(), rx=shape.radius or None)
        case Ellipse(box=(x, y, width, height)):
            element = Element("ellipse")
            _set(element, cx=x + width / 2, cy=y + height / 2, rx=width / 2, ry=height / 2)
        case Polygon():
            element = Element("polygon", points=_points(shape.points))
        case Spline():
            element = Element("path", d=f"M{_points(shape.points[:1])}C{_points(shape.points[1:])}")
    if isinstance(shape, Painted):
        _set(element, fill=theme.get(shape.fill), stroke=theme.get(shape.stroke))
        _set(element, stroke_width=shape.weight if shape.stroke else None)
        _set(element, stroke_dasharray="5 4" if shape.dashed else None)
    return _set(element, **{"class": shape.role or None})


def _set(element: Element, **attributes: object) -> Element:
    for name, value in attributes.items():
        if value is not None:
            text = _number(value) if isinstance(value, float) else str(value)
            element.set(name.replace("_", "-"), text)
    return element


def _points(points: Sequence[Point]) -> str:
    return " ".join(f"{_number(x)},{_number(y)}" for x, y in points)


def _number(x: float) -> str:
    return f"{x:.1f}".removesuffix(".0")
