"""One pass over the rows: each family's statistics, observed or expected."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator

from metabn.errors import DataError, TooLarge, listing
from metabn.inference.batch.numerical import Effort
from metabn.inference.batch.router import Router
from metabn.inference.batch.sheet import Sheet
from metabn.model import Column, Floats, Model, Prior, Rows, Statistics

_POINTS = (256, 2048, 16_384)  # for each case of a numerical row, until enough of them count

Priors = Mapping[int, Prior]  # for each variable that is being fitted


@dataclass
class Pass:
    statistics: dict[int, Statistics] = field(default_factory=dict)
    log_likelihood: float = 0.0
    sampled: int = 0
    impossible: list[str] = field(default_factory=list)  # where, for the first few such rows
    rows: dict[int, float] = field(default_factory=dict)  # behind each family, where they differ


def total(passes: Iterable[Pass]) -> Pass:
    whole = Pass()
    for each in passes:
        for v, more in each.statistics.items():
            whole.statistics[v] = _sum(whole.statistics[v], more) if v in whole.statistics else more
        for v, count in each.rows.items():
            whole.rows[v] = whole.rows.get(v, 0) + count
        whole.log_likelihood += each.log_likelihood
        whole.sampled += each.sampled
        whole.impossible = (whole.impossible + each.impossible)[:5]
    return whole


def _sum(a: Any, b: Any) -> Any:
    return [_sum(x, y) for x, y in zip(a, b, strict=True)] if isinstance(a, list | tuple) else a + b


def of_family(model: Model, v: int, rows: Rows[int], prior: Prior, scored: bool = False) -> Pass:
    """From whole rows of one variable and its parents."""
    values, weights = rows.columns, rows.weights
    columns = {model.names[u]: column for u, column in values.items()}
    distribution, own = model.distributions[v], values[v]
    found = Pass({v: distribution.statistics(own, columns, weights, prior)})
    if scored and len(own):
        logs = distribution.log_density(own, columns)
        found.log_likelihood = float(
            logs.sum() if weights is None else weights[weights > 0] @ logs[weights > 0]
        )
    return found


def observed(model: Model, priors: Priors, scored: bool, block: Rows[str]) -> Pass:
    """From the rows in which each whole family is known."""
    found = Pass()
    for v, prior in priors.items():
        names = [*model.distributions[v].parents, model.names[v]]
        if all(name in block.columns for name in names):
            rows = block.knowing(names).numbered(model)
            costly = model.distributions[v].iterative  # for each row, which a count is not
            one = of_family(model, v, rows.merged() if costly else rows, prior, scored)
            found.statistics |= one.statistics
            found.log_likelihood += one.log_likelihood
    return found


def ruled_out(model: Model, priors: Priors, block: Rows[str]) -> list[str]:
    """The first row of each variable that its family cannot give."""
    found = []
    for name in [model.names[v] for v in priors]:
        each = model.distributions[model.ids[name]]
        if block.columns.keys() >= (family := {*each.parents, name}):
            whole = np.flatnonzero(np.all([block.known(n) for n in family], axis=0))
            logs = each.log_density(block.columns[name][whole], block[whole].columns)
            found += [f"{name!r} in row {block.start + r}" for r in whole[~np.isfinite(logs)][:1]]
    return found


def expected(model: Model, priors: Priors, memory: int, seed: int, block: Rows[str]) -> Pass:
    """From every row, with its unknown cells spread over their posterior."""
    router, rows = Router(model, memory, learning=True), block.numbered(model)
    weights = np.ones(block.size) if block.weights is None else block.weights
    left, passes = np.flatnonzero(weights), []
    if lanes := router.lanes(rows, (), including=priors):
        totals = np.empty(block.size)

        def count(at: slice) -> dict[int, Floats]:
            totals[at], _, counts = lanes.totals(rows[at], weights=weights[at])
            return counts

        parts = list(router.in_lanes(lanes, block.size, count))
        for v, prior in priors.items():
            counts = np.sum([part[v] for part in parts], axis=0)
            cells = np.nonzero(counts)
            values = dict(zip((*model.parents[v], v), cells, strict=True))
            passes.append(of_family(model, v, Rows(values, len(cells[0]), counts[cells]), prior))
        trusted = ~np.isnan(totals)
        passes.append(Pass(log_likelihood=float(weights[trusted] @ totals[trusted])))
        left = left[~trusted[left]]

    def solve(at: Column, sheet: Sheet, _: Generator) -> tuple[Pass, Column]:
        kept = sheet.trusted | (points == _POINTS[-1])
        own, logs = weights[left[at]] * kept, np.where(kept, sheet.log_totals, 0)
        places = [f"row {block.start + row}" for row in left[at[logs == -np.inf]][:5]]
        summary = Pass({}, float(own @ logs), 0 if sheet.is_exact else int(kept.sum()), places)
        families = [of_family(model, v, f, priors[v]) for v, f, _ in sheet.families(priors, own)]
        return total([summary, *families]), left[at[~kept]]

    for points in _POINTS:
        if not len(left):
            break
        some = rows if len(left) == block.size else rows[left]
        results, alone = router.in_sheets(
            some, (), solve, Effort(points), [seed, block.start], including=priors
        )
        if len(alone):
            raise _refusal(model, some)
        passes += [found for _, (found, _) in results]
        left = np.concatenate([again for _, (_, again) in results])
    return total(passes)


def _refusal(model: Model, rows: Rows[int]) -> Exception:
    if names := [model.names[v] for v in rows.columns if not model.distributions[v].measure]:
        return DataError(
            f"EM cannot weigh {listing(names)}, for lack of a density. Leave the column out."
        )
    return TooLarge(
        "The empty cells tie too many variables together for EM within the memory budget."
    )
