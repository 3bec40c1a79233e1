"""Cells that the rest of their row makes hard to believe."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from metabn.assessment.sample import Sample
from metabn.model import Column, Floats, log, log_sum

_LEAST = np.log(50)  # surprise, of a cell that is worth a look
_MOST_EACH = 1000  # cells of one variable
_DRAWS = 16


class Oddity(NamedTuple):
    """`surprise` is the log of how much likelier the value is as a slip than under the model."""

    surprise: float
    row: int
    v: int
    expected: float  # a code or a number


def oddities(sample: Sample) -> list[Oddity]:
    """The oddest first."""
    return sorted(
        (each for v in sample.judged for each in _of(sample, v)), key=lambda each: -each.surprise
    )


def _of(sample: Sample, v: int) -> Iterator[Oddity]:
    model, own = sample.model, sample.own(v)
    children = [
        c
        for c in map(model.id, model.graph.children(model.names[v]))
        if model.distributions[c].measure and c not in model.decisions
    ]

    def below(values: Column) -> Floats:
        return sum((sample.logs_with(c, v, values) for c in children), np.zeros(sample.size))

    if size := model.sizes[v]:
        values = np.arange(size)[:, None].repeat(sample.size, axis=1)
        logs = log(sample.chances(v).T) + np.array([below(each) for each in values])
        actual, rest = logs[own, np.arange(sample.size)], log_sum(logs, axis=0)
        # A slip leans to the common states, so that a value is not odd just for being rare.
        slip = np.log(np.bincount(own)[own] / sample.size / size) / 2
    else:
        values = np.array([sample.drawn(v) for _ in range(_DRAWS)])
        logs, mine = np.array([below(each) for each in values]), below(own)
        actual, slip = sample.logs(v) + mine, _as_a_slip(own, own[sample.seen[v]])
        rest = log_sum(np.vstack([logs, mine]), axis=0) - np.log(_DRAWS + 1)
    with np.errstate(invalid="ignore"):
        surprises = np.where(sample.seen[v] & (rest > -np.inf), slip + rest - actual, 0)
    at = np.flatnonzero(surprises > _LEAST)
    at = at[np.argsort(-surprises[at], kind="stable")[:_MOST_EACH]]
    expected = values[logs[:, at].argmax(axis=0), at]
    if not size:
        weights = np.exp(logs[:, at] - np.maximum(logs[:, at].max(axis=0), -1e300)) + 1e-300
        expected = np.average(values[:, at], axis=0, weights=weights) if len(at) else expected
    return map(Oddity, surprises[at].tolist(), at.tolist(), [v] * len(at), expected.tolist())


def _as_a_slip(own: Floats, seen: Floats) -> Floats:
    """A slip is any common value, or else a draw from a Cauchy distribution around the column."""
    low, middle, high = np.quantile(seen, [0.1, 0.5, 0.9])
    width = (high - low) / 2 or float(seen.std()) or 1.0
    _, places, counts = np.unique(own, return_inverse=True, return_counts=True)
    spread = -np.log(np.pi * width) - 2 * np.log(np.hypot(1, (own - middle) / width))
    shares = counts[places] / len(own)
    return np.asarray(np.where(shares > 0.05, np.minimum(np.log(shares), spread), spread))
