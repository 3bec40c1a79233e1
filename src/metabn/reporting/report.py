"""What people are shown of a result, apart from where they see it."""

from collections.abc import Sequence
from importlib import import_module
from math import isfinite
from typing import Any, NamedTuple

from metabn.reporting.words import printable, show_probability, with_error
lazy from metabn.reporting.escaping import Markup, html

_BAR = 30  # characters for a probability of 1
_EIGHTHS = " ▏▎▍▌▋▊▉"
_WIDEST = 56  # characters; one very long cell does not widen every row


class Section(NamedTuple):
    """A titled table, list or bar chart. With no rows, it is a sentence."""

    title: str = ""
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[Any]] = ()
    more: int = 0  # rows that are left out
    left_out: str = "more"  # what to call those
    bars: Sequence[float] | None = None  # a length between 0 and 1 for each row

    @property
    def remainder(self) -> list[str]:
        return [f"and {self.more:,} {self.left_out}"] if self.more > 0 else []

    def text(self) -> list[str]:
        cells = [[printable(str(x)) for x in row] for row in [self.columns, *self.rows] if row]
        widths = [min(_WIDEST, max(map(len, column))) for column in zip(*cells, strict=True)]
        for row, length in zip(cells, self.bars or (), strict=False):
            whole, part = divmod(round(length * _BAR * 8), 8)
            row[-1] = f"{row[-1]:<{widths[-1]}}  {'█' * whole}{_EIGHTHS[part]}"
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells] + self.remainder
        return [printable(self.title), *[f"  {line}" for line in lines]] if self.title else lines

    def html(self) -> Markup:
        if not self.rows:
            return html(t"<p>{self.title}</p>")
        cells = [[html(t"<td>{cell}</td>") for cell in row] for row in self.rows]
        for row, length in zip(cells, self.bars or (), strict=False):
            style = f"width:{120 * length:.1f}px;height:0.9em;background:#3b8fd4"
            row.append(html(t'<td><div style="{style}"></div></td>'))
        head = [html(t"<th>{name}</th>") for name in self.columns]
        body = [html(t"<thead><tr>{head}</tr></thead>")] * bool(head)
        body += [html(t"<tr>{row}</tr>") for row in cells]
        rest = [html(t"<p><small>{line}</small></p>") for line in self.remainder]
        return html(t"<table><caption><b>{self.title}</b></caption>{body}</table>{rest}")

    def json(self) -> dict[str, Any]:
        rows = [
            [str(x) if isinstance(x, float) and not isfinite(x) else x for x in row]
            for row in self.rows
        ]
        return {"title": self.title, "columns": self.columns, "rows": rows, "more": self.more}


def bars(
    title: str, rows: Sequence[tuple[str, float]], errors: Sequence[float] | None = None
) -> Section:
    """A bar for each (label, probability), with its standard error if there are any."""
    spelt = (
        [f"{e:.4f}" if e >= 1e-3 else f"{e:.2g}" for e in errors] if errors else [""] * len(rows)
    )
    cells = [
        [label, with_error(f"{show_probability(p):>6}", error)]
        for (label, p), error in zip(rows, spelt, strict=False)
    ]
    return Section(title, rows=cells, bars=[p for _, p in rows])


class Report:
    """Sections in order. A string is a sentence, and a table with no rows is left out."""

    def __init__(self, *parts: Section | str) -> None:
        sections = (Section(part) if isinstance(part, str) else part for part in parts if part)
        self.sections = [each for each in sections if each.rows or not each.columns]

    def text(self) -> str:
        lines: list[str] = []
        for i, section in enumerate(self.sections):
            before = self.sections[i - 1]
            first_chart = section.bars is not None and before.bars is None
            if i and (section.columns or before.columns or first_chart):
                lines.append("")
            lines += section.text()
        return "\n".join(lines)

    def html(self) -> Markup:
        parts = [html(t"<div>{section.html()}</div>") for section in self.sections]
        charts = all(section.bars is not None for section in self.sections)
        style = "display:flex;flex-wrap:wrap;gap:1em 2em" if charts else ""
        return html(t'<div style="{style}">{parts}</div>')

    def json(self) -> list[dict[str, Any]]:
        return [section.json() for section in self.sections]


class Displayed:
    """A mixin for what users hold. Jupyter shows it as a picture, bars or a table."""

    __slots__ = ()

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        # The notebook display lives far above every layer that uses this.
        bundle: dict[str, str] = import_module("metabn.view.notebook").bundle(self)
        return bundle


class Reported(Displayed):
    """A result, which prints as its report."""

    __slots__ = ()

    def report(self) -> Report:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.report().text()
