"""Results as a reader meets them, in the page and in a report: under the captions of variables."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from metabn.analysis.explanation import explain
from metabn.decisions import solve, value_of_information
from metabn.editing.cells import REST
from metabn.editing.draft import Draft
from metabn.editing.forms.kinds import FORMS
from metabn.editing.sheets import Sheet
from metabn.errors import Error
from metabn.inference.choices import waiting
from metabn.learning.sites.differences import differences_of
from metabn.meta.metanetwork import Metanetwork
from metabn.model import Findings
from metabn.network import Network
from metabn.reporting import Report, Section
from metabn.view.pictures.nodes import told_apart

EVERY_ROW = 10_000

# What the library advises a programmer, and what someone at the page can do instead.
_ADVICE = {
    r"Give one choice for each as a finding, .*": "Choose an option there first.",
    r"Give an interval instead: .*": "Give a range instead, such as 5..7.",
    r"To take the network as causal .*": "To take it as causal, start metabn with --causal.",
    r"(, or let each see only what it knows) with recall=False \(--no-recall\)": r"\1",
    r"in the `knows` of": "among the parents of",
    r"To spend more time on a variable, .*": "",
}


def plainly(message: str) -> str:
    for advice, instead in _ADVICE.items():
        message = re.sub(advice, instead, message)
    return message


def titles_of(net: Any) -> dict[str, str]:
    labels = told_apart(net.labels, net)
    return {name: each.caption for name, each in labels.items() if each.caption not in ("", name)}


def by_caption(net: Network) -> tuple[Network, dict[str, str]]:
    """The network with captions for names, and the new name of each variable that has one."""
    if not (titles := titles_of(net)):
        return net, {}
    draft, names = Draft(net), {}
    for name, title in titles.items():
        with suppress(Error):  # it keeps its name where the caption cannot be one
            draft = draft.rename(name, new := " ".join(title.replace("`", "'").split()))
            names[name] = new
    named: Network = draft.contents.outcome[0]  # type: ignore[assignment]
    return (named, names) if len(named) == len(net) else (net, {})


def outcomes(net: Network, most: int = 4) -> list[str]:
    """The variables to report on if none are named: decisions, and where most arcs lead."""
    last = [name for name in net if not net.graph.children(name) and net[name].role != "decision"]
    last.sort(key=lambda name: -len(net.graph.ancestors(name)))
    return [name for name in net if net[name].role == "decision"][:most] + last[:most]


def deciding(net: Network, given: Findings, do: Findings, **options: Any) -> tuple[Network, Any]:
    """The network in which any open decisions follow the best policy, and what is left to force."""
    answers, evidence = net.situation(given, do or None)
    if answers.model.utilities and waiting(answers.model, evidence):
        return solve(net, given, do=do or None, **options).network, None
    return net, do or None


def why(
    net: Network, target: str, given: Findings, do: Findings, state: str | None, **options: Any
) -> Report:
    tolerance = options.pop("risk_tolerance", None)
    asked, forced = deciding(net, given, do, risk_tolerance=tolerance, **options)
    found = explain(asked, target, given, do=forced, state=state, **options)
    return Report(
        *found.report(EVERY_ROW).sections,
        "" if len(found) else "Observe something to see what moves it.",
        "What is forced stays so in all these figures." if do else "",
        "Open decisions keep to the policy that is best now." if asked is not net else "",
    )


def decision(net: Network, given: Findings, do: Findings, **options: Any) -> Report:
    best = solve(net, given, do=do or None, **options)
    sections = best.report(outcomes=False).sections
    if best.policy:
        prices = value_of_information(net, given=given, do=do or None, **options)
        sections += prices.report(EVERY_ROW).sections
    return Report(*sections)


def sites(net: Network) -> Report:
    if not (isinstance(net, Metanetwork) and net.contexts):
        return Report("This model was not learned from several sites.")
    return Report(*differences_of(net).on_differences() or ["Nothing differs."])


def definition(sheets: list[Sheet], titles: Mapping[str, str], most: int = EVERY_ROW) -> Report:
    """Every number of one variable."""
    parts: list[Section | str] = []
    for sheet in sheets:
        kind = FORMS[sheet.kind].title
        heading = f"{sheet.title}: {kind}" if sheet.title else kind
        fields = [[each.label, each.value] for each in sheet.fields if each.value not in (None, "")]
        if sheet.columns:
            sums = sheet.sums or [None] * len(sheet.cells)
            rows = [
                [
                    *key,
                    *[
                        round(1 - total, 15)
                        if x == REST and total is not None
                        else ""
                        if x is None
                        else x
                        for x in cells
                    ],
                ]
                for key, cells, total in zip(sheet.rows[:most], sheet.cells, sums, strict=False)
            ]
            head = [*[titles.get(name, name) for name in sheet.heads], *sheet.columns]
            parts.append(Section(heading, head, rows, len(sheet.cells) - len(rows), "more rows"))
        if fields or not sheet.columns:
            parts.append(Section("" if sheet.columns else heading, rows=fields))
    return Report(*parts)
