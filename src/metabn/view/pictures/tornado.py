"""A sensitivity as a tornado: how far the answer swings with each parameter, widest first."""

from metabn.analysis.sensitivity.decided import is_within
from metabn.analysis.sensitivity.result import Sensitivity, flips_of
from metabn.reporting import amount, with_error
from metabn.view.pictures.shapes import (
    MARGIN,
    Box,
    Group,
    Rectangle,
    Scene,
    Shape,
    Text,
    shortened,
    text_width,
)

_BARS, _ROW, _WIDTH, _FIGURES, _TOP = 12, 26, 340, 64, 72
_ENDS = {"at_low": "given-soft", "at_high": "belief"}  # apart in lightness as well as hue


def tornado(found: Sensitivity) -> Scene:
    rows = [row for row in found.top(_BARS) if row["high"] > row["low"]]
    rows.sort(key=lambda row: row["low"] - row["high"])
    labels = [f"{shortened(row['parameter'], 80)} = {amount(row['value'])}" for row in rows]
    left = MARGIN + max(map(text_width, labels), default=0) + _FIGURES
    reach = [found.answer, *[row[end] for row in rows for end in _ENDS]]
    low, span = min(reach), max(reach) - min(reach) or 1

    def place(p: float) -> float:
        return float(left + _WIDTH * (p - low) / span)

    middle, beside = place(found.answer), 0.0
    title = shortened(
        f"{found.subject} = {with_error(found.figure(found.answer), found.stderr)}", 80
    )
    shapes: list[Shape] = [Text(MARGIN, 32, title, 14, bold=True)]
    for i, (colour, verb) in enumerate(zip(_ENDS.values(), ("lowered", "raised"), strict=True)):
        x = MARGIN + 210 * i
        key = f"parameter {verb}"
        shapes += [Rectangle(Box(x, 45, 12, 12), 2, fill=colour), Text(x + 18, 55, key)]
    for i, (row, label) in enumerate(zip(rows, labels, strict=True)):
        y = _TOP + i * _ROW
        parts: list[Shape] = [Text(MARGIN, y + 14, label)]
        for end, colour in _ENDS.items():
            start, stop = sorted([middle, place(row[end])])
            parts.append(Rectangle(Box(start, y, stop - start, _ROW - 6), fill=colour))
        parts += [
            Text(place(row["low"]) - 5, y + 14, found.figure(row["low"]), 10, "end", "muted"),
            Text(place(row["high"]) + 5, y + 14, found.figure(row["high"]), 10, fill="muted"),
        ]
        if is_within(row):
            flips = f"flips {shortened(flips_of(row), 70)}"
            parts.append(Text(left + _WIDTH + _FIGURES + 8, y + 14, flips, 10, bold=True))
            beside = max(beside, 1.1 * text_width(flips, 10) + 8)
        shapes.append(Group(parts, title=row["parameter"]))
    height = len(rows) * _ROW
    shapes.append(Rectangle(Box(middle - 0.5, _TOP - 3, 1, height), fill="ink"))
    notes = [f"The {len(rows)} that matter most."] * bool(rows) + found.remarks(rows)
    width = max(
        left + _WIDTH + _FIGURES + beside + MARGIN, 1.1 * text_width(title, 14) + 2 * MARGIN
    )
    return Scene(Box(0, 0, width, _TOP + height), shapes).captioned(notes)
