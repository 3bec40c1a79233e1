"""What a learned scale adds to the doubt about a mean.

A scale is a column's own quantiles, so its shape is as much luck as the numbers fitted on it. That
matters in a long tail, where a sample that misses the few large values also looks too sure.
"""

import numpy as np

from metabn.model import Floats, Scale

_SCORES = np.linspace(-5, 5, 101)
_ROUNDS = 6
_HIDDEN = 2  # times the skew that it shows, which a long tail has when its sample looks too sure
_BLOCK = 10_000  # answers at a time
_WIDTHS = 0.2, 1.0  # of a score, between which the doubt is worked out


def from_scale(scale: Scale, cases: float, answers: Floats) -> tuple[Floats, Floats]:
    """For rows of a mean and an sd: the variance that it adds, and the skewness of the estimate."""
    values, usual = scale.value(_SCORES), _gaussians(np.zeros(1), np.ones(1))[0]
    plain = np.array([_SCORES**0, _SCORES, (_SCORES**2 - 1) / np.sqrt(2)])  # a level and a spread
    # Past where a few such samples reach, a scale is cautious rather than learned.
    steps = np.gradient(values) * (usual > 0.1 / cases)
    variances, skews = [], []
    for block in np.split(answers, range(_BLOCK, len(answers), _BLOCK)):
        ratios = _matching(scale, values, *np.nan_to_num(block, posinf=0).T) / usual
        # How far one case at each score moves the mean, through all the quantiles below it.
        pulls = np.cumsum(ratios * steps, axis=1)
        pulls -= (pulls @ usual)[:, None]
        whole = np.square(pulls) @ usual
        variances.append(np.maximum(whole - np.square(pulls * usual @ plain.T).sum(axis=1), 0))
        skews.append((pulls / np.sqrt(whole[:, None] + 1e-300)) ** 3 @ usual)
    return np.concatenate(variances) / cases, np.concatenate(skews) * _HIDDEN / np.sqrt(cases)


def _matching(scale: Scale, values: Floats, means: Floats, sds: Floats) -> Floats:
    """The Gaussian scores whose values have about these means and sds."""
    centres, widths = scale.score(means), np.ones(len(means))
    for _ in range(_ROUNDS):
        chances = _gaussians(centres, widths)
        found = chances @ values
        spread = np.sqrt((chances * np.square(values - found[:, None])).sum(axis=1)) + 1e-300
        centres = centres + (scale.score(means) - scale.score(found)).clip(-1, 1)
        widths = (widths * np.sqrt(sds / spread)).clip(*_WIDTHS)
    return _gaussians(centres, widths)


def _gaussians(centres: Floats, widths: Floats) -> Floats:
    heights = np.exp(-0.5 * np.square((_SCORES - centres.clip(-4, 4)[:, None]) / widths[:, None]))
    return np.asarray(heights / heights.sum(axis=1, keepdims=True))
