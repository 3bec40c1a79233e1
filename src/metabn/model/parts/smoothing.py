"""The imagined counts of a table, by how well each row of data is predicted from the rest.

They lean towards a simpler model of the same parents, in which each parent acts on its own.
"""

import numpy as np

from metabn.model.factor import Floats

_STRENGTHS = np.array([0.02, 0.1, 0.3, 1, 2, 4, 8, 16, 40, 120, 500])  # rows, for each row
_DOUBTS = 0.25 * np.log(_STRENGTHS / 6) ** 2  # so that a few lucky rows give no certainty
# How much the parents count: below 1 where they repeat each other.
_POWERS = np.array([0.0, 0.4, 0.7, 1.0])
_PLENTY = 200  # rows for each cell, beyond which the choice cannot matter


def left_out(counts: Floats) -> float:
    """The log likelihood of each row of data, under the table that the others give."""
    return _smoothed(counts, always=True)[1]


def imagined_counts(counts: Floats) -> Floats:
    return _smoothed(counts, always=False)[0]


def _smoothed(counts: Floats, always: bool) -> tuple[Floats, float]:
    size, width = counts.shape[-1], counts.ndim - 1
    if not width or counts.sum() < 3 or counts.min() > _PLENTY:
        flat = np.full(counts.shape, min(1.0, 2 / size))
        if not always:
            return flat, 0.0
        others = np.maximum(counts + flat - 1, flat) / np.maximum(
            (counts + flat).sum(-1, keepdims=True) - 1, 1
        )
        return flat, float((counts * np.log(others)).sum())
    *parents, states = cells = np.nonzero(counts)
    own, out = counts[cells], np.zeros((len(states), size))
    out[np.arange(len(states)), states] = gone = np.minimum(own, 1)
    margins = [counts.sum(axis=tuple(set(range(width)) - {i})) for i in range(width)]
    overall = margins[0].sum(axis=0)
    base = _shares(overall - out + 2 / size)
    totals, strengths = counts.sum(axis=-1)[*parents] - gone, _STRENGTHS[:, None]
    powers, centres = _POWERS[:1], base[None]
    if width > 1:  # a parent on its own would be the table itself
        lifts = sum(_lift(each[at] - out, base) for each, at in zip(margins, parents, strict=True))
        powers, centres = _POWERS, _shares(base * np.exp(_POWERS[:, None, None] * lifts))
    centres = centres[:, None, np.arange(len(states)), states]
    fits = np.log((own - gone + strengths * centres) / (totals + strengths)) @ own - _DOUBTS
    best, place = divmod(int(fits[::-1].argmax()), len(_STRENGTHS))
    fit, power, strength = fits[-1 - best, place], powers[-1 - best], _STRENGTHS[place]
    base = _shares(overall + 2 / size)
    logs = np.zeros(counts.shape) + np.log(base)
    for i, each in enumerate(margins if power else ()):
        logs += power * _lift(each, base).reshape(-1, *[1] * (width - 1 - i), size)
    return strength * _shares(np.exp(logs) + 1e-12), float(fit)


def _lift(counts: Floats, base: Floats) -> Floats:
    """How much one parent's state raises the log chance of each of the variable's."""
    return np.log(_shares(np.maximum(counts, 0) + 4 * base) / base)


def _shares(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))
