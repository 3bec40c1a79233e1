"""The family that a variable's rows support, once its parents are known."""

from collections.abc import Sequence
from itertools import compress
from math import log, prod
from typing import Any

import numpy as np

from metabn.learning.parameters.templates import (
    MOST_GROUPS,
    by_group,
    enough_in_each,
    template,
    weighted,
)
from metabn.model import Distribution, Floats, Rows, Variable
from metabn.model.parts.picking import row_of

_FEW_CELLS = 300  # up to which a table serves, however few the rows
_LEAST_BEND = 0.2  # of what lines leave unexplained; a curve costs exact answers
_LEAST_FOR_STATE = 0.03  # the same, of whether a variable is in one state
_LEAST_CROSSING = 0.1  # the same, for slopes that differ between groups
_MOST_CROSSED = 5000  # numbers times states
_MOST_ROWS = 3000  # in which those are sought
LEAST_GAIN = 0.04  # nats a row, below which groups are not worth their own lines


def chosen_family(child: Variable, parents: Sequence[Variable], rows: Rows[str]) -> Distribution:
    family = [*parents, child]
    if child.family or not all(each.name in rows.columns for each in family):
        return template(child, parents)
    if child.states:
        cells = prod([len(each.states) for each in family])
        sparse = len(parents) > 2 and len(child.states) > 1 and cells > max(_FEW_CELLS, rows.size)
        if cells:
            return weighted(child, parents) if sparse else template(child, parents)
    rows = rows.knowing([each.name for each in family])
    if bent := curved(child, parents, parents, rows):
        terms = [[0.0, part] for p in bent for part in hinges(p.name, scores_of(p, rows))]
        return weighted(child, parents, terms)
    if child.states:
        return template(child, parents)
    groups = _groups(child, parents, rows)
    return by_group(child, parents, groups) if groups else weighted(child, parents)


def scores_of(variable: Variable, rows: Rows[str]) -> Floats:
    column = rows.columns[variable.name]
    return variable.scale.score(column) if variable.scale else column


def curved(
    child: Variable, parents: Sequence[Variable], others: Sequence[Variable], rows: Rows[str]
) -> list[Variable]:
    """The numbers among `others` that bend a variable beyond what straight `parents` explain."""
    others = [each for each in others if not each.states]
    if not others or rows.size < 100 or (child.scale and child.scale.has_piles):
        return []
    if child.states:
        return [each for each in others if _comes_at_both_ends(child, each, rows)]
    rows = rows[:: 1 + rows.size // _MOST_ROWS]
    own, *numbers = _standardised([scores_of(each, rows) for each in (child, *others)])
    both = _left_by(parents, rows, _standardised([own, *np.minimum(np.abs(numbers), 3)]))
    shares = np.square(both[1:] @ both[0]) / (
        np.square(both[1:]).sum(axis=1) * (both[0] @ both[0]) + 1e-9
    )
    return list(compress(others, shares > _LEAST_BEND + 20 / rows.size))


def crossing(
    child: Variable, parents: Sequence[Variable], others: Sequence[Variable], rows: Rows[str]
) -> list[Variable]:
    """Those of `others` that it takes to see a number's slopes differ between some groups."""
    numbers = [each for each in (*parents, *others) if not each.states]
    groups = [each for each in (*parents, *others) if 1 < len(each.states) <= MOST_GROUPS]
    states = [(each, k) for each in groups for k in range(len(each.states))]
    if child.states or rows.size < 100 or not 0 < len(numbers) * len(states) <= _MOST_CROSSED:
        return []
    rows = rows[:: 1 + rows.size // _MOST_ROWS]
    own, *scores = _standardised([scores_of(each, rows) for each in (child, *numbers)])
    left = _standardised([*_left_by(parents, rows, own[None])])
    members = _standardised([rows.columns[each.name] == k for each, k in states])
    shares = np.square(np.clip(scores * left, -6, 6) @ members.T / rows.size)
    number, state = np.unravel_index(shares.argmax(), shares.shape)
    pair = [numbers[number], states[state][0]]
    is_clear = shares.max() > _LEAST_CROSSING + 20 / rows.size
    return [each for each in pair if is_clear and each in others]


def _left_by(parents: Sequence[Variable], rows: Rows[str], columns: Floats) -> Floats:
    """What straight lines in the parents leave of centred columns; nothing, if they are many."""
    lines = []
    for each in parents:
        scores = scores_of(each, rows)
        lines += [scores == k for k in range(1, len(each.states))] if each.states else [scores]
    if not 0 < len(lines) <= min(200, rows.size / 5):
        return columns * (not lines)
    design = _standardised(lines)
    moments = design @ design.T + 1e-6 * np.eye(len(lines))
    return np.asarray(columns - np.linalg.solve(moments, design @ columns.T).T @ design)


def _comes_at_both_ends(child: Variable, number: Variable, rows: Rows[str]) -> bool:
    """Or only in the middle, whether some state does. A logit bends for a state at one end."""
    rows = rows[:: 1 + rows.size // _MOST_ROWS]
    scores, codes = _standardised([scores_of(number, rows)])[0], rows.columns[child.name]
    counts = np.bincount(codes)
    line, bend = (
        np.bincount(codes, each) ** 2 / (counts * (rows.size - counts) + 1e-9)
        for each in (scores, _standardised([np.minimum(np.abs(scores), 3)])[0])
    )
    return bool(np.any(bend > line + _LEAST_FOR_STATE + 20 / rows.size))


def hinges(name: str, scores: Floats) -> list[list[Any]]:
    """The parts from which a curve in this parent is made."""
    count = 3 if len(scores) < 700 else 5 if len(scores) < 3000 else 9
    knots = {tidy(x, scores) for x in np.quantile(scores, (np.arange(count) + 0.5) / count)}
    middle, low, high = tidy(scores.mean(), scores), scores.min(), scores.max()
    return [[name, "above" if x >= middle else "below", x] for x in sorted(knots) if low < x < high]


def tidy(x: float, column: Floats) -> float:
    """To a hundredth of the column's spread."""
    return round(float(x), 2 - int(np.floor(np.log10(column.std() or 1))))


def _standardised(columns: Sequence[Floats]) -> Floats:
    gaps = np.array(columns, np.float64)
    gaps -= gaps.mean(axis=1, keepdims=True)
    return np.asarray(gaps / (gaps.std(axis=1, keepdims=True) + 1e-300))


def _groups(child: Variable, parents: Sequence[Variable], rows: Rows[str]) -> list[Variable]:
    """The discrete parents, if any, whose states clearly differ in slopes or in spread."""
    discrete = [parent for parent in parents if len(parent.states) > 1]
    options = [[each] for each in discrete] + [discrete] * (len(discrete) > 1)
    options = [each for each in options if prod([len(p.states) for p in each]) <= MOST_GROUPS]
    if not options or rows.size < 8 or (child.scale and child.scale.has_piles):
        return []
    *numbers, own = _standardised([scores_of(v, rows) for v in (*parents, child) if not v.states])
    states = {p: [rows.columns[p.name] == k for k in range(1, len(p.states))] for p in discrete}

    def score(groups: list[Variable]) -> float:
        others = [each for p in discrete if p not in groups for each in states[p]]
        design, sizes = (
            np.array([np.ones(rows.size), *numbers, *others, own]),
            [len(p.states) for p in groups],
        )
        places = np.broadcast_to(row_of([rows.columns[p.name] for p in groups], sizes), rows.size)
        counts = np.bincount(places, minlength=prod(sizes))
        if groups and not enough_in_each(counts, len(design)):
            return -np.inf
        parts = np.split(design[:, places.argsort(kind="stable")], counts.cumsum()[:-1], axis=1)
        moments = np.array([part @ part.T for part in parts]) + 1e-11 * rows.size * np.eye(
            len(design)
        )
        left = np.linalg.cholesky(moments)[:, -1, -1] ** 2
        if (
            groups and left.min() < 1e-10 * rows.size < left.max()
        ):  # a constant group is no Gaussian
            left = np.maximum(left, left.sum() * counts / counts.sum() / 4)
        return float(-counts @ np.log(left / counts) - log(rows.size) * moments[..., 0].size) / 2

    gain, best = max((score(each), i) for i, each in enumerate(options))
    return options[best] if gain > score([]) + LEAST_GAIN * rows.size + 3 else []
