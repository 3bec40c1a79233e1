"""The few shapes that every picture is made of. Units are points, and y runs downwards.

Colours are names in a theme. A `role` lets the page find a shape and change it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from textwrap import wrap
from typing import Literal, NamedTuple
from unicodedata import east_asian_width

from metabn.reporting import printable

Point = tuple[float, float]

MARGIN = 20
_WIDTHS = {
    **dict.fromkeys("ijlftrI .,:;'!|()[]/\\-", 0.31),
    **dict.fromkeys("mwMW%@…←", 0.95),
}


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self) -> Point:
        return self.x + self.width / 2, self.y + self.height / 2


@dataclass(kw_only=True)
class Painted:
    fill: str = ""
    stroke: str = ""
    weight: float = 1
    dashed: bool = False
    role: str = ""


@dataclass
class Rectangle(Painted):
    box: Box
    radius: float = 0


@dataclass
class Ellipse(Painted):
    box: Box


@dataclass
class Polygon(Painted):
    points: Sequence[Point]


@dataclass
class Spline(Painted):
    points: Sequence[Point]  # a start, and three more for each cubic piece


@dataclass
class Text:
    x: float
    y: float  # the baseline
    text: str
    size: float = 11
    anchor: Literal["start", "middle", "end"] = "start"
    fill: str = "ink"
    bold: bool = False
    role: str = ""


@dataclass
class Group:
    shapes: Sequence[Shape]
    role: str = ""
    title: str = ""
    data: Mapping[str, object] = field(default_factory=dict)


Shape = Rectangle | Ellipse | Polygon | Spline | Text | Group


class Scene(NamedTuple):
    frame: Box
    shapes: Sequence[Shape]

    def cropped(self, frame: Box) -> Scene:
        """A part of it. Text below the frame goes, or it could show through a caption."""
        bottom = frame.y + frame.height
        shapes = flattened(self.shapes)
        return Scene(frame, [s for s in shapes if not isinstance(s, Text) or s.y < bottom])

    def captioned(self, sentences: Sequence[str]) -> Scene:
        """The same, with these sentences in a strip below it."""
        if not sentences:
            return self
        x, y, width, height = self.frame
        widened = max(width, 360)
        letters = min(200, int((widened - 2 * MARGIN) / 6.2))
        lines = [line for each in sentences for line in wrap(printable(each), letters)]
        x, strip = x - (widened - width) / 2, 16 * len(lines) + MARGIN
        texts = [
            Text(x + MARGIN, y + height + 16 * (i + 1), line, fill="muted")
            for i, line in enumerate(lines)
        ]
        cover = Rectangle(Box(x, y + height, widened, strip), fill="paper")
        return Scene(Box(x, y, widened, height + strip), [*self.shapes, cover, *texts])


def flattened(shapes: Sequence[Shape]) -> Iterator[Shape]:
    for shape in shapes:
        yield from flattened(shape.shapes) if isinstance(shape, Group) else [shape]


def shortened(text: str, most: int = 36) -> str:
    """One line of a user's text. Names often differ only at their ends, so the middle goes."""
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def text_width(text: str, size: float = 11) -> float:
    """A generous estimate for Helvetica, as the reader's font cannot be measured from here."""
    return size * sum(
        _WIDTHS.get(c) or (1 if east_asian_width(c) in "WF" else 0.72 if c.isupper() else 0.57)
        for c in text
    )
