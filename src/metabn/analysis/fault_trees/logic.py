"""Which variables are logical gates, and as what formula."""

from math import prod
from typing import NamedTuple

import numpy as np

from metabn.model import Column, Distribution, Model
from metabn.model.families.table import tabulate
from metabn.model.views import Vote

_MOST_ROWS = 1 << 14  # of a table that is searched for logic


class Is(NamedTuple):
    variable: int
    state: int


class Some(NamedTuple):
    """It holds if at least `k` of its parts do."""

    k: int
    parts: tuple[Is | Some, ...]


def vote_of(each: Distribution) -> Vote | None:
    """Noisy gates that are sure of every cause, and have no leak, are votes too."""
    if each.vote or len(each.states) != 2 or not (causes := each.causes):
        return each.vote
    leak, *effects = [rows[..., 0] for rows in causes.effects]
    if leak or any(((chances > 0) & (chances < 1)).any() for chances in effects):
        return None
    counted = {name: tuple(c == 1) for name, c in zip(each.parents, effects, strict=True)}
    return Vote(1, counted, int(causes.order[0]))


def formula(model: Model, v: int, state: int) -> Some | None:
    """What gives a two-state variable this state; None unless its parents settle that in order."""
    each, parents = model.distributions[v], model.parents[v]
    if model.sizes[v] != 2 or not parents or not all(model.sizes[u] for u in parents):
        return None
    if vote := vote_of(each):
        made = state == vote.made
        parts = [_among(model.ids[n], np.equal(c, made)) for n, c in vote.counted.items()]
        return Some(vote.k if made else len(parts) - vote.k + 1, tuple(parts))
    if not each.measure or prod([model.sizes[u] for u in parents]) > _MOST_ROWS:
        return None
    chances = tabulate(each, {model.names[u]: model.variables[u] for u in parents}).array[
        ..., state
    ]
    return _of_table(chances == 1, parents) if np.isin(chances, (0, 1)).all() else None


def _of_table(holds: Column, parents: tuple[int, ...]) -> Some | None:
    """An OR of ANDs, if each parent has one set of states that helps and never hinders."""
    inputs = []
    for axis, u in enumerate(parents):
        slices = np.moveaxis(holds, axis, 0).reshape(holds.shape[axis], -1)
        worst, best = slices.all(axis=0), slices.any(axis=0)
        hinders, helps = (slices == worst).all(axis=1), (slices == best).all(axis=1)
        if not (hinders.any() and helps.any() and (hinders | helps).all()):
            return None
        holds = holds.take([hinders.argmax(), helps.argmax()], axis)
        inputs.append(_among(u, helps))
    least = holds.copy()
    for axis in range(holds.ndim):
        np.moveaxis(least, axis, 0)[1] &= ~np.moveaxis(holds, axis, 0)[0]
    ways = [tuple([inputs[i] for i in np.flatnonzero(row)]) for row in np.argwhere(least)]
    return Some(1, tuple([Some(len(way), way) for way in ways]))


def _among(v: int, states: Column) -> Is | Some:
    parts = tuple([Is(v, state) for state in np.flatnonzero(states).tolist()])
    return parts[0] if len(parts) == 1 else Some(1, parts)
