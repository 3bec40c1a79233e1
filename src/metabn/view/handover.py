"""`mb.report`: one HTML file for someone who has to sign off on a model."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date
from functools import partial
from html import escape
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

from metabn import __version__
from metabn.analysis.comparison import compare
from metabn.analysis.sensitivity.asking import sensitivity
from metabn.editing.draft import Draft
from metabn.errors import Error, FormatError, ModelError
from metabn.formats import write_bytes
from metabn.inference.methods import PRECISION
from metabn.model import Findings, as_names
from metabn.network import Network
from metabn.reporting import Report, Section
from metabn.reporting.escaping import Markup, html
from metabn.view import reading
from metabn.view.pictures.drawing import draw
from metabn.view.pictures.nodes import sentence
from metabn.view.pictures.shapes import Scene
from metabn.view.pictures.svg import svg
from metabn.view.pictures.themes import theme_named

_MOST_NUMBERS = 10  # in a table of sensitivities
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"

type Parts = Iterator[Markup]


def report(
    net: Any,
    path: str | PathLike[str],
    targets: str | Iterable[str] | None = None,
    scenarios: Mapping[str, Findings] | None = None,
    *,
    given: Findings | None = None,
    do: Findings | None = None,
    steps: int = 10,
    risk_tolerance: float | None = None,
    recall: bool | None = None,
    samples: int | None = None,
    seed: int | None = None,
    precision: float = PRECISION,
) -> None:
    """Write to `path` one page that holds `net`, its answers and all its assumptions.

    The `targets` are by default the decisions and the main variables without children, and the
    `scenarios` the network's own. The diagram, the sensitivities and the decision take `given`,
    and all take `do`. A network over time runs for so many `steps`. See `solve` for
    `risk_tolerance` and `recall`, and `query` for `samples`, `seed` and `precision`.

    >>> mb.report(mb.example("asia"), "asia.html", "lung", {"smoker": {"smoke": "yes"}})
    """
    if (path := Path(path)).suffix.lower() not in (".html", ".htm"):
        raise FormatError(f"A report is one HTML file, so {path} must end in .html.")
    text = report_html(
        net,
        targets=targets,
        scenarios=scenarios,
        given=given,
        do=do,
        steps=steps,
        risk_tolerance=risk_tolerance,
        recall=recall,
        samples=samples,
        seed=seed,
        precision=precision,
    )
    write_bytes(path, text.encode())


def report_html(
    model: Any,
    *,
    targets: str | Iterable[str] | None,
    scenarios: Mapping[str, Findings] | None = None,
    given: Findings | None,
    do: Findings | None,
    steps: int,
    diagram: Scene | None = None,
    recall: bool | None = None,
    **options: Any,
) -> str:
    draft, over_time = Draft(model), not isinstance(model, Network)
    if not draft.variables:
        raise ModelError("There is nothing to report: the model has no variables.")
    net: Network = model.unroll(steps) if over_time else model.with_memory(model.memory)
    net = net if scenarios is None else net.with_scenarios(scenarios)
    net.recall = net.recall if recall is None else recall
    net.situation(given, do or None)  # so that a slip is an error, and not a remark in the report
    if targets is not None:
        last = [f"{n}[{steps - 1}]" if over_time and n not in net else n for n in as_names(targets)]
        targets = [net.variables[v] for v in net.model.scope(last)]
    named, names = reading.by_caption(net)
    asked = [names.get(n, n) for n in targets] if targets else reading.outcomes(named)
    given_, do_ = (
        {names.get(str(n), str(n)): x for n, x in (each or {}).items()} for each in (given, do)
    )
    writer = _Writer(named, asked, given_, do_, options)

    def picture() -> Parts:
        sampling = {key: x for key, x in options.items() if key != "risk_tolerance"}
        if diagram:
            yield _figure(svg(diagram, theme_named("light")))
        elif over_time:
            yield _figure(draw(model).svg)
        else:
            shown, forced = reading.deciding(net, given or {}, do or {}, **options)
            yield _figure(draw(shown, given, do=forced, **sampling).svg)

    chapters: dict[str, Callable[[], Parts]] = {
        "The model": picture,
        "Scenarios": writer.scenarios,
        "Why": writer.reasons,
        "What it is sensitive to": writer.sensitivities,
        "The decision": writer.decision,
        "What differs between sites": writer.sites,
        "Assumptions": lambda: _assumptions(draft, reading.titles_of(model)),
    }
    written = {title: parts for title, write in chapters.items() if (parts := _attempt(write))}
    links = [html(t'<a href="#s{i}">{title}</a>') for i, title in enumerate(written)]
    body = [
        html(t'<section id="s{i}"><h2>{title}</h2>{parts}</section>')
        for i, (title, parts) in enumerate(written.items())
    ]
    title = net.title or "Report"
    about = f"{len(model):,} variables. Written by metabn {__version__} on {date.today()}."
    lines = [*model.note.splitlines(), *sentence("Given", given_), *sentence("Forced", do_)]
    lines += [f"The answers are for step {steps - 1}, counting from 0."] * over_time
    style = Markup((files(__package__) / "handover.css").read_text())
    return html(
        t"""<!doctype html><html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{Markup(escape(title))}</title><style>{style}</style></head><body>
<header><h1>{title}</h1>{_paragraphs(lines)}<p class="about">{about}</p><nav>{links}</nav></header>
{body}</body></html>"""
    )


class _Writer:
    def __init__(
        self,
        net: Network,
        targets: list[str],
        given: Findings,
        do: Findings,
        options: dict[str, Any],
    ) -> None:
        self._net, self._targets, self._given, self._do, self._options = (
            net,
            targets,
            given,
            do,
            options,
        )
        own = {"As given" if given else "No findings": given}
        self._cases: dict[str, Findings] = {
            **({} if dict(given) in map(dict, net.scenarios.values()) else own),
            **net.scenarios,
        }

    def scenarios(self) -> Parts:
        found = compare(self._net, self._cases, self._targets, do=self._do or None, **self._options)
        yield _shown(found.report())
        rows = [[name, *sentence("Given", each)] for name, each in self._cases.items() if each]
        yield _shown(Report(Section("What each scenario assumes", ["Scenario", "Findings"], rows)))

    def reasons(self) -> Parts:
        for name, given in self._cases.items():
            for target in self._targets if given else ():
                if target not in given and self._net[target].role != "decision":
                    yield html(t"<h3>{target}, in {name}</h3>")
                    yield from _attempt(partial(self._reason, target, given))

    def sensitivities(self) -> Parts:
        for target in self._targets:
            if target not in {**self._given, **self._do} and self._net[target].role != "decision":
                yield html(t"<h3>{target}</h3>")
                yield from _attempt(partial(self._sensitivity, target))

    def decision(self) -> Parts:
        net, fixed = self._net, {**self._given, **self._do}
        undecided = [name for name in net if net[name].role == "decision" and name not in fixed]
        if undecided and net.model.utilities:
            yield _shown(reading.decision(net, self._given, self._do, **self._options))
            for name in [name for name in undecided if name in self._targets] or undecided[:1]:
                yield html(t"<h3>Where {name} flips</h3>")
                yield from _attempt(partial(self._sensitivity, name))

    def sites(self) -> Parts:
        if self._net.contexts:
            yield _shown(reading.sites(self._net))

    def _reason(self, target: str, given: Findings) -> Parts:
        yield _shown(reading.why(self._net, target, given, self._do, None, **self._options))

    def _sensitivity(self, target: str) -> Parts:
        net, do, decides = self._net, self._do or None, self._net[target].role == "decision"
        if not decides and net.states(target):
            net, do = reading.deciding(net, self._given, self._do, **self._options)
        found = sensitivity(net, target, self._given, do=do, **self._options)
        yield _shown(found.report(_MOST_NUMBERS)) if decides else _figure(draw(found).svg)


def _assumptions(draft: Draft, titles: Mapping[str, str]) -> Parts:
    for name, entry in draft.contents.entries.items():
        label, parents = entry.label, [titles.get(each, each) for each in entry.definition.parents]
        lines = [f"In the model file it is {name}."] * (name in titles)
        lines += [f"It depends on {', '.join(parents)}."] * bool(parents)
        note = [html(t'<p class="note">{line}</p>') for line in label.note.splitlines()]
        parts = [*note, *_paragraphs(lines), *_attempt(partial(_numbers, draft, name, titles))]
        yield html(t"<article><h3>{titles.get(name, name)}</h3>{parts}</article>")


def _numbers(draft: Draft, name: str, titles: Mapping[str, str]) -> Parts:
    yield _shown(reading.definition(draft.sheets(name), titles))


def _attempt(write: Callable[[], Iterable[Markup]]) -> list[Markup]:
    """A part that cannot be worked out says why, and so does any warning."""
    parts: list[Markup] = []
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as said:
        try:
            parts.extend(write())
        except Error as error:
            reason = reading.plainly(str(error))
            parts.append(html(t'<p class="gap">This could not be worked out. {reason}</p>'))
    return parts + _paragraphs(dict.fromkeys(str(each.message) for each in said or ()))


def _shown(found: Report) -> Markup:
    parts = [each._replace(title=reading.plainly(each.title)).html() for each in found.sections]
    return html(t"{parts}")


def _figure(picture: str) -> Markup:
    return html(t"<figure>{Markup(picture)}</figure>")


def _paragraphs(lines: Iterable[str]) -> list[Markup]:
    return [html(t"<p>{line}</p>") for line in lines]
