"""How the groups of contexts differ, in words."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from metabn.errors import listing
from metabn.learning.report import FitReport
from metabn.meta.metanetwork import Metanetwork
from metabn.model import Column, Distribution, Floats, Prior, Rows, log_sum
from metabn.model.parts.picking import alike_rows, generator
from metabn.model.parts.regression import Weighted
from metabn.model.parts.shrinkage import WEIGHT
from metabn.reporting import amount

_MOST_ROWS, _MOST_NAMED = 2000, 3
_LEAST_SLOPE = 0.1  # of a standardised weight: candidates that are closer share it


def differences_of(network: Metanetwork) -> FitReport:
    """As `learn` reported them or, for a model from a file, from cases that it draws."""
    if network.report and network.report.differences:
        return cast(FitReport, network.report)
    report, columns = FitReport(0), network.model.drawn(_MOST_ROWS, generator(0))
    describe(network, Rows(columns, _MOST_ROWS), report)
    return report


def describe(network: Metanetwork, whole: Rows[str], into: FitReport | None = None) -> None:
    """Add to the report. Every candidate is tried on the same rows, so only mechanisms differ."""
    some = np.linspace(0, whole.size - 1, min(whole.size, _MOST_ROWS)).astype(np.intp)
    report = into or network.report
    sample, lines = whole[some], {}
    for name, groups in network.candidates_by_group().items():
        candidates, members = zip(*groups, strict=True)
        places = _places(network, name, members, whole)
        counts = np.bincount(places, minlength=len(groups))
        report.strengths[name] = _strength(candidates, sample, name, places[some], counts)
        phrases = (_of_states if candidates[0].states else _of_numbers)(
            network, name, candidates, sample
        )
        common = set.intersection(*[set(each.parents) for each in candidates])
        local = [[p for p in each.parents if p not in common] for each in candidates]
        each = zip(members, counts, phrases, _slopes(name, candidates, sample), local, strict=True)
        lines[name] = [
            f"{listing(map(_words, group), 8)}: {phrase}{slopes}"
            + (f"; here it also depends on {listing(own)}" if own else "")
            + f" ({count:,} rows)" * bool(report.rows)
            for group, count, phrase, slopes, own in each
        ]
    ranked = sorted(lines, key=lambda name: -report.strengths[name])
    report.differences = {name: lines[name] for name in ranked}
    report.strengths = {name: report.strengths[name] for name in ranked}
    report.shared = [name for name in network.levels[0] if name not in lines]


def _words(context: Any) -> str:
    return "/".join(context) if isinstance(context, tuple) else str(context)


def _places(
    network: Metanetwork, name: str, members: Sequence[list[Any]], rows: Rows[str]
) -> Column:
    """Each row's group."""
    columns = [
        network.model.variables[network.model.ids[n]]
        for n in network.contexts or network[name].selector
    ]
    table = np.zeros([len(each.states) for each in columns], np.intp)
    for group, contexts in enumerate(members):
        for context in contexts:
            values = context if isinstance(context, tuple) else (context,)
            table[*[each.codes[value] for each, value in zip(columns, values, strict=True)]] = group
    return np.asarray(table[*[rows.columns[each.name] for each in columns]])


def _strength(
    candidates: Sequence[Distribution], rows: Rows[str], name: str, places: Column, counts: Column
) -> float:
    """How many nats a row gains from knowing its group."""
    logs = np.array([each.log_density(rows.columns[name], rows.columns) for each in candidates])
    mixed = log_sum(logs + np.log((counts + 1e-9) / counts.sum())[:, None], axis=0)
    return max(0.0, float(np.mean(logs[places, np.arange(rows.size)] - mixed)))


def _alike(candidates: Sequence[Distribution]) -> tuple[list[str], str]:
    parents = list(dict.fromkeys(parent for each in candidates for parent in each.parents))
    return parents, f", for the same {listing(parents, 4)}" if parents else ""


def _of_numbers(
    network: Metanetwork, name: str, candidates: Sequence[Distribution], rows: Rows[str]
) -> list[str]:
    phrases, rows = [], rows[np.arange(rows.size).repeat(2 * max(5, 10_000 // rows.size))]
    for each in candidates:
        if each.is_gaussian and not getattr(each, "terms", ()):
            form = each.linear(rows.columns)
            mean, sd = np.mean(form.mean), np.mean(form.sd)
        else:  # two draws for the same parents show the spread
            draws = each.draw(rows.columns, rows.size, generator(0))
            mean, sd = draws.mean(), np.sqrt(np.square(draws[::2] - draws[1::2]).mean() / 2)
        phrases.append(
            f"mean {amount(float(mean), 3)}, sd {amount(float(sd), 2)}{_alike(candidates)[1]}"
        )
    return phrases


def _of_states(
    network: Metanetwork, name: str, candidates: Sequence[Distribution], rows: Rows[str]
) -> list[str]:
    states, (parents, alike) = candidates[0].states, _alike(candidates)
    columns, own = {p: rows.columns[p][:, None] for p in parents}, np.arange(len(states))
    shape = rows.size, len(states)
    chances = np.array(
        [np.broadcast_to(np.exp(each.log_density(own, columns)), shape) for each in candidates]
    )
    shown = _telling(chances)
    phrases = [
        f"{name} is " + ", ".join(f"{states[k]} in {each[:, k].mean():.0%}" for k in shown) + alike
        for each in chances
    ]
    if parents and all(map(network.states, parents)):  # the row in which they differ most
        common = alike_rows([rows.columns[p] for p in parents], rows.size)[1]
        spread = np.ptp(chances[..., shown[0]], axis=0)
        row = int((common == np.bincount(common, spread).argmax()).argmax())
        where = listing((f"{p}={network.states(p)[rows.columns[p][row]]}" for p in parents), 4)
        word = f"{states[shown[0]]} in " if len(shown) > 1 else ""
        phrases = [
            f"{text}; {word}{each[row, shown[0]]:.0%} where {where}"
            for text, each in zip(phrases, chances, strict=True)
        ]
    return phrases


def _telling(chances: Floats) -> list[int]:
    """A few states, by which every two groups can be told apart."""
    gaps = np.array(
        [np.abs(a - b).mean(axis=0) for i, a in enumerate(chances[:12]) for b in chances[:i]]
    )
    gaps, shown = (
        gaps.reshape(-1, chances.shape[2]),
        [int(np.ptp(chances, axis=0).mean(axis=0).round(9).argmax())],
    )
    while len(shown) < max(_MOST_NAMED, min(len(chances), 8)) and len(
        left := gaps[gaps[:, shown].max(axis=1) < 0.5 * gaps.max(axis=1)]
    ):
        shown.append(int(left.sum(axis=0).argmax()))
    return shown


def _slopes(name: str, candidates: Sequence[Distribution], rows: Rows[str]) -> list[str]:
    """The weights of the continuous parents in which they differ most."""
    weighted = [each for each in candidates if isinstance(each, Weighted)]
    if len(weighted) < len(candidates):
        return [""] * len(candidates)
    numbers = {n: c for n, c in rows.columns.items() if c.dtype.kind == "f"}
    prior = Prior(name, 1.0, {n: (c.mean(), c.std() or 1.0) for n, c in numbers.items()}, rows.size)
    layout = weighted[0].layout(prior)
    spreads = np.ptp([each.coefficients(prior) for each in weighted], axis=0)
    lanes, gaps = len(weighted[0].designs(prior)), {}
    for group in np.flatnonzero(layout.sorts == WEIGHT).tolist():
        at = int(np.argmax(spreads * (layout.groups == group)))
        gaps[layout.names[group][0]] = spreads[at], at * lanes // len(spreads)
    names = sorted((n for n in gaps if gaps[n][0] > _LEAST_SLOPE), key=lambda n: -gaps[n][0])
    return [
        "".join(f"; {_weight(weighted, each, n, gaps[n][1])}" for n in names[:_MOST_NAMED])
        for each in weighted
    ]


def _weight(candidates: Sequence[Weighted], candidate: Weighted, parent: str, lane: int) -> str:
    """`lane` is the state whose score differs most, if each has one."""
    predictor = candidate.predictors[lane]
    towards = f" towards {candidate.states[lane]}" if candidate.states else ""
    if parent in predictor.listed:
        code = int(
            np.ptp([each.predictors[lane].shifts[parent] for each in candidates], axis=0).argmax()
        )
        state = predictor.variables[parent].states[code]
        return f"{predictor.shifts[parent][code]:+.3g}{towards} where {parent}={state}"
    slope = f"{predictor.slopes[parent]:+.3g}{towards}"
    if candidate.scale or predictor.variables[parent].scale:
        return f"slope {slope} on {parent}, in scores"
    return f"{slope} for each unit of {parent}"
