"""The sum of a random number of terms that are drawn separately, such as a year's losses.

Integration reaches a rare sum only through sources, and there cannot be one for every term. So a
few sources set the terms that lie furthest out, which make a heavy tail, and one shifts all the
others together, which makes a light one. Plain noise does the rest, and the sum is exactly right.
"""

from collections.abc import Callable, Sequence
from zlib import crc32

import numpy as np
lazy from numpy.random import Generator
lazy from scipy import special

from metabn.model.columns import Column
from metabn.model.factor import Floats

EXTREMES = 3
SOURCES = EXTREMES + 1  # for each source of one term
MOST_TERMS = 100_000
_BLOCK = 200_000  # terms at a time


def totals(
    counts: Floats,
    columns: Sequence[Floats],
    sources: Floats,
    term: Callable[[list[Floats], Floats], Floats],
) -> Floats:
    """`term` takes the columns and its own sources. An invalid count gives NaN."""
    shape = np.broadcast_shapes(counts.shape, sources.shape[1:], *[c.shape for c in columns])

    def flat(values: Floats) -> Floats:
        return np.broadcast_to(values, shape).ravel()

    valid = flat((counts >= 0) & (counts <= MOST_TERMS) & (counts % 1 == 0))
    sizes = np.where(valid, flat(counts), 0).astype(np.intp)
    steering = np.array([flat(each) for each in sources]).reshape(-1, SOURCES, len(sizes))
    columns = [flat(each) if each.ndim else each for each in columns]
    # The same sources give the same noise, so that every reading of a case agrees.
    rng, sums = np.random.default_rng(crc32(steering[0, 0].tobytes())), np.where(valid, 0.0, np.nan)
    live = np.flatnonzero(sizes)
    breaks = np.flatnonzero(np.diff(sizes[live].cumsum() // _BLOCK)) + 1
    for cases in np.split(live, breaks) if len(live) else ():
        own = sizes[cases]
        scores = np.array([_scores(own, each[:, cases], rng) for each in steering])
        for row in scores[1:]:  # or the extremes of different sources would always meet
            row[:] = row[np.argsort(np.arange(len(own)).repeat(own) + rng.random(len(row)))]
        values = term([c[cases].repeat(own) if c.ndim else c for c in columns], scores)
        sums[cases] = np.add.reduceat(values, own.cumsum() - own)
    return sums.reshape(shape)


def _scores(sizes: Column, sources: Floats, rng: Generator) -> Floats:
    """For each case, this many independent standard normal numbers, end to end."""
    starts, shift = sizes.cumsum() - sizes, sources[EXTREMES]
    scores = rng.standard_normal(sizes.sum())
    places = [starts[sizes > i] + i for i in range(EXTREMES)]
    scores[np.concatenate(places)] = 0
    rest = np.maximum(sizes - EXTREMES, 1)
    scores += (shift / np.sqrt(rest) - np.add.reduceat(scores, starts) / rest).repeat(sizes)
    # The log of the chance of lying nearer to 0 than each extreme, by Renyi's representation.
    shares = np.log1p(-2 * special.ndtr(-np.abs(sources[:EXTREMES])))
    inside = (shares / np.maximum(sizes - np.arange(EXTREMES)[:, None], 1)).cumsum(axis=0)
    reach = np.minimum(-special.ndtri(-np.expm1(inside) / 2), 38)
    limits = reach[-1].repeat(sizes)
    beyond = np.flatnonzero(np.abs(scores) > limits)
    inner = special.erf(limits[beyond] / np.sqrt(2)) * rng.uniform(-1, 1, len(beyond))
    scores[beyond] = np.sqrt(2) * special.erfinv(inner)
    for i, at in enumerate(places):
        scores[at] = np.copysign(reach[i], sources[i])[sizes > i]
    return np.asarray(scores)
