"""One variable's candidates: the groups of contexts, and the prior that each group's is given.

A group's prior is a few imagined rows that look like all contexts together, so a group with little
data stays near the pool, and one with plenty departs from it.
"""

from collections.abc import Sequence
from functools import partial
from math import log, prod
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, softmax

from metabn.errors import TooLarge
from metabn.learning.sites.evidence import doubts
from metabn.learning.sites.grouping import memberships, partition, sums_of
from metabn.model import Column, Distribution, Floats, Imagined, Prior, Rows, Statistics
from metabn.model.fitting import Family
from metabn.model.parts.picking import alike_rows, generator, row_of
from metabn.model.parts.regression import Weighted
from metabn.model.parts.shrinkage import LEVEL

_FLAT = (0.05, 0.1, 0.2, 0.5, 1.0, 2.0)  # counts that may be added to every cell
_POOLED = (0.0, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0)  # imagined rows for each row of a table
_FLUKES = 0.015  # the chance, for each test, that some variable passes it by luck
_MOST_CELLS = 50_000_000


class Variants(NamedTuple):
    labels: Column  # each context's group
    beliefs: Floats  # by context and group
    strength: float | None = None  # unless the family suits its own prior
    imagined: Rows[str] | None = None  # with each row's group in the column ""


def variants(
    name: str,
    pooled: Distribution,
    prior: Prior,
    block: Rows[str],
    contexts: Column,
    count: int,
    rivals: int,
) -> Variants:
    """`block` holds the whole family, and `contexts` numbers each row's context.

    `rivals` is the number of variables that are compared in this way.
    """
    weights = np.ones(block.size) if block.weights is None else block.weights
    if pieces := pooled.pieces(block.columns[name]):
        each = []
        for (part, own, at), own_prior in zip(pieces, prior.shared_out(len(pieces)), strict=True):
            rows = block[at].with_columns(block[at].columns | {name: own})
            each.append(
                variants(name, part, own_prior, rows, contexts[at], count, 2 * rivals).labels
            )
        labels = alike_rows(each, count)[1]
        return Variants(labels, np.eye(labels.max() + 1)[labels])
    if pooled.array is not None:
        return _of_table(
            [*pooled.parents, name],
            pooled.array.shape,
            block,
            weights,
            contexts,
            count,
            log(rivals),
        )
    level = shape = True
    if isinstance(pooled, Weighted):
        family = Family({}, block.columns[name], block.columns)
        level, shape = (each < _FLUKES / rivals for each in doubts(pooled, family, prior, contexts))
        if not (level or shape):
            return Variants(np.zeros(count, np.intp), np.ones((count, 1)))
    order = np.argsort(contexts, kind="stable")
    parts = [
        block[rows]
        for rows in np.split(order, np.searchsorted(contexts[order], np.arange(1, count)))
    ]
    sums = [
        pooled.statistics(part.columns[name], part.columns, part.weights, prior) for part in parts
    ]
    sizes = np.bincount(contexts, weights, count).astype(np.float64)
    statistics = np.array(
        [np.concatenate([[n], *map(np.ravel, s)]) for n, s in zip(sizes, sums, strict=True)]
    )
    shapes, typical = (
        [np.shape(each) for each in sums[0]],
        statistics.sum(axis=0) / max(sizes.sum(), 1e-9),
    )

    def unpacked(flat: Floats) -> Statistics:
        pieces = np.split(flat[..., 1:], np.cumsum(list(map(prod, shapes)))[:-1], axis=-1)
        return [x.reshape(flat.shape[:-1] + own) for x, own in zip(pieces, shapes, strict=True)]

    def marginal(imagined_rows: float, flat: Floats) -> Floats:
        imagined = Imagined(imagined_rows, unpacked(typical))
        return pooled.log_marginal(unpacked(flat), flat[..., 0], imagined)

    fewest = np.size(sums[0][0], 0) + 1.0 if shapes[0] else 2.0  # rows that settle every term
    if isinstance(pooled, Weighted):
        options = [_by_level(pooled, sums, prior, sizes)] if level else []
        options += [partition(statistics, partial(marginal, fewest), sizes)] if shape else []
        labels, _ = max(options, key=lambda option: option[1])
        return Variants(labels, np.eye(labels.max() + 1)[labels])
    labels, _ = partition(statistics, partial(marginal, fewest), sizes, log(rivals))
    grid = fewest * np.array([0.3, 1, 3, 10])
    strengths = grid[np.argmax([marginal(s, sums_of(statistics, labels)) for s in grid], axis=0)]
    some = np.linspace(0, block.size - 1, min(block.size, max(100, 4000 // len(strengths)))).astype(
        np.intp
    )
    rows = block[np.tile(some, len(strengths))]
    shares = np.outer(strengths, weights[some] / max(weights[some].sum(), 1e-300)).ravel()
    imagined = Rows(
        rows.columns | {"": np.arange(len(strengths)).repeat(len(some))}, rows.size, shares
    )
    return Variants(labels, np.eye(len(strengths))[labels], prior.strength, imagined)


def _by_level(
    pooled: Weighted, sums: list[Statistics], prior: Prior, sizes: Floats
) -> tuple[Column, float]:
    """Groups that share their slopes."""
    layout, at = pooled.layout(prior), pooled.coefficients(prior)
    levels = np.flatnonzero(layout.sorts[layout.groups] == LEVEL)
    quadratics = [pooled.quadratic(each, prior) for each in sums]
    flat = np.array(
        [np.append((b - h @ at)[levels], h[np.ix_(levels, levels)]) for b, h in quadratics]
    )

    def marginal(flat: Floats) -> Floats:
        pulls, width = flat[..., : len(levels)], len(levels)
        inner = np.eye(width) + pooled.unit * flat[..., width:].reshape(*pulls.shape, width)
        rise = pooled.unit * (pulls * np.linalg.solve(inner, pulls[..., None])[..., 0]).sum(axis=-1)
        return np.asarray((rise - np.linalg.slogdet(inner)[1]) / 2)

    return partition(flat, marginal, sizes)


def _smoothing(counts: Floats) -> float:
    """The count to add to every cell, by how well each row is predicted from the rest."""
    if counts.sum() < 2:
        return 1.0
    return max(_FLAT, key=lambda flat: float(_left_out(counts, flat, 0, 0).sum()))


def _of_table(
    names: Sequence[str],
    shape: tuple[int, ...],
    block: Rows[str],
    weights: Floats,
    contexts: Column,
    count: int,
    doubt: float,
) -> Variants:
    seen, rows = np.unique(
        np.broadcast_to(row_of([block.columns[n] for n in names], shape[:-1]), block.size),
        return_inverse=True,
    )
    cells = (count, len(seen), shape[-1])
    if prod(cells) > _MOST_CELLS:
        raise TooLarge(f"{names[-1]!r} has too many rows to compare between {count:,} contexts.")
    places = row_of([contexts, rows, block.columns[names[-1]]], cells)
    counts = np.bincount(places, weights, prod(cells)).reshape(cells).astype(np.float64)
    flat, sizes, pool = counts.reshape(count, -1), counts.sum(axis=(1, 2)), counts.sum(axis=0)
    add = _smoothing(pool)
    marginals = [partial(_dirichlet, add + s * _rows(pool + add)) for s in (0.0, 2.0 * shape[-1])]
    options = [(*partition(flat, marginal, sizes, doubt), marginal) for marginal in marginals]
    labels, gain, marginal = max(options, key=lambda option: option[1])

    def dealt(labels: Column) -> Floats:
        """The counts, with each group's rows dealt to its contexts at random."""
        others, keys = np.empty_like(contexts), generator(0).random(len(contexts))
        others[np.argsort(labels[contexts] + keys)] = contexts[
            np.argsort(labels[contexts], kind="stable")
        ]
        places = row_of([others, rows, block.columns[names[-1]]], cells)
        return np.bincount(places, weights, prod(cells)).reshape(cells).astype(np.float64)

    # In a balanced design, such as a panel, any split at all seems to gain.
    if (
        gain
        and gain < 2 * partition(dealt(0 * labels).reshape(count, -1), marginal, sizes)[1] + doubt
    ):
        labels = 0 * labels
    beliefs = softmax(memberships(flat, marginal, labels), axis=1)
    beliefs = _rows(np.where(beliefs < 0.02 * beliefs.max(axis=1, keepdims=True), 0, beliefs))
    groups = sums_of(flat, labels).reshape(-1, *cells[1:])
    if len(groups) == 1:
        strength = 0.0
    else:
        tried = [(f, s) for f in _FLAT for s in _POOLED]
        add, strength = max(
            tried, key=lambda t: _left_out(groups, t[0], t[1], _without_one(pool, t[0], 0, 0)).sum()
        )
    extra = np.broadcast_to(strength * _rows(pool + add), groups.shape)

    # A context whose own rows are predicted clearly better by itself leaves its group.
    def gains_of(counts: Floats) -> dict[float, Floats]:
        staying = (counts * np.log(centres)).sum(axis=(1, 2))
        return {s: _left_out(counts, 0, s, centres).sum(axis=(1, 2)) - staying for s in _POOLED[2:]}

    centres = _without_one(groups, add, strength, _without_one(pool, add, 0, 0))[labels]
    gains, clear = gains_of(counts), 4 + doubt + 0.3 * np.sqrt(count)
    own = max(gains, key=lambda s: gains[s].sum())
    if gains[own].sum() > clear and gains[own].sum() > clear + 2 * max(
        0, gains_of(dealt(labels))[own].sum()
    ):
        leaving = np.flatnonzero((gains[own] > 0.5) & (np.bincount(labels)[labels] > 1))
        extra = np.concatenate([extra, own * _rows(groups + extra + add)[labels[leaving]]])
        labels = labels.copy()
        labels[leaving] = len(groups) + np.arange(len(leaving))
        used, labels = np.unique(labels, return_inverse=True)
        extra, beliefs = extra[used], np.eye(len(used))[labels]
    if not labels.any():
        return Variants(labels, beliefs)
    group, row, state = np.nonzero(extra)
    parents = np.unravel_index(seen[row], shape[:-1]) if len(shape) > 1 else ()
    columns = dict(zip([*names, ""], [*parents, state, group], strict=True))
    return Variants(labels, beliefs, add, Rows(columns, len(group), extra[group, row, state]))


def _rows(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))


def _without_one(counts: Floats, flat: float, strength: float, centre: Floats | float) -> Floats:
    """Each cell's chance, estimated with one of its own rows left out."""
    out = np.minimum(counts, 1)
    total = counts.sum(axis=-1, keepdims=True) - out + flat * counts.shape[-1] + strength
    return np.asarray((counts - out + flat + strength * centre) / total)


def _left_out(counts: Floats, flat: float, strength: float, centre: Floats | float) -> Floats:
    return np.asarray(counts * np.log(_without_one(counts, flat, strength, centre)))


def _dirichlet(prior: Floats, statistics: Floats) -> Floats:
    counts, totals = statistics.reshape(*statistics.shape[:-1], *prior.shape), prior.sum(axis=-1)
    cells = gammaln(counts + prior).sum(axis=(-1, -2)) - gammaln(prior).sum()
    return np.asarray(
        cells - gammaln(counts.sum(axis=-1) + totals).sum(axis=-1) + gammaln(totals).sum()
    )
