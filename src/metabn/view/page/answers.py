"""The requests that the page makes, by name."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from metabn.editing.forms.kinds import FORMS
from metabn.errors import Error, EvidenceError, FormatError
from metabn.view import reading
from metabn.view.handover import report_html
from metabn.view.page import panels
from metabn.view.page.question import Question
from metabn.view.page.session import Session
from metabn.view.page.version import Version
from metabn.view.pictures.diagram import legend
from metabn.view.pictures.nodes import sentence
from metabn.view.pictures.svg import png, svg
from metabn.view.pictures.themes import VARIABLES, theme_named

type Answer = Callable[[Question], Any]


def answers(session: Session) -> dict[str, Answer]:
    def about(ask: Callable[[Version, Question], Any]) -> Answer:
        return lambda question: _in_plain_words(ask, session.version(question), question)

    def panel(name: str, version: Version, question: Question) -> Any:
        sections = panels.PANELS[name](panels.asked(version, question)).json()
        return [each | {"title": reading.plainly(each["title"])} for each in sections]

    kinds = [[kind, form.title] for kind, form in FORMS.items() if kind]
    return {
        "status": lambda _: session.status() | {"kinds": kinds},
        "view": about(session.shown),
        "edit": session.edit,
        "save": session.save,
        "download": session.download,
        "network": about(_network),
        "beliefs": about(Version.beliefs),
        "sheets": about(_sheets),
        "node": about(lambda v, q: reading.definition(v.draft.sheets(q.target), v.titles).json()),
        "picture": about(_picture),
        "report": about(_report),
        **{name: about(partial(panel, name)) for name in panels.PANELS},
    }


def _in_plain_words(
    ask: Callable[[Version, Question], Any], version: Version, question: Question
) -> Any:
    try:
        return ask(version, question)
    except Error as error:
        message, titles = reading.plainly(str(error)), version.titles
        if titles:  # a name stands in quotes, or before a state or its options
            names = "|".join(map(re.escape, titles))
            pattern = rf"(?<=')({names})(?=')|(?<![\w'])({names})(?==| \()"
            message = re.sub(pattern, lambda found: titles[found[0]], message)
        raise type(error)(message) from None


def _network(version: Version, question: Question) -> Any:
    scene, nodes, _ = version.scene(question)
    keys = ("name", "caption", "note", "kind", "level", "states", "parents", "candidates", "box")
    items = [item for _, item in version.items.values()]
    return {
        **{
            key: x
            for key, x in version.view(version).items()
            if key in ("model", "title", "note", "has_cases")
        },
        "svg": svg(scene, VARIABLES),
        "nodes": [
            {key: item[key] for key in keys} | {"prior": node.belief}
            for item, node in zip(items, nodes, strict=True)
        ],
    }


def _sheets(version: Version, question: Question) -> Any:
    return [
        sheet._asdict() | {"fields": [field._asdict() for field in sheet.fields]}
        for sheet in version.draft.sheets(question.target)
    ]


def _picture(version: Version, question: Question) -> tuple[bytes, str, list[str]]:
    theme, format = theme_named(question.get("theme", "light")), question.get("format", "svg")
    if format not in ("svg", "png"):
        raise FormatError(f"A picture is svg or png, not {format!r}.")
    scene, nodes, notes = version.scene(question)
    _, given, do, _ = version.findings(question)
    scene = scene.cropped(question.frame) if question.frame else scene
    scene = scene.captioned(
        [*sentence("Given", given), *sentence("Forced", do), *notes, *legend(nodes)]
    )
    if format == "png":
        return png(scene, theme), "image/png", []
    return svg(scene, theme).encode(), "image/svg+xml", []


def _report(version: Version, question: Question) -> tuple[bytes, str, list[str]]:
    _, given, do, _ = version.findings(question)
    if not all(isinstance(each, str) for each in question.get("targets", ())):
        raise EvidenceError("The `targets` are names.")
    text = report_html(
        version.draft.network,
        targets=question.get("targets") or None,
        given=given,
        do=do,
        steps=question.steps,
        diagram=version.scene(question)[0],
        risk_tolerance=question.risk_tolerance,
        seed=0,
    )
    return text.encode(), "text/html", []
