"""From an answer and its variance to the range that limited data leaves open."""

from numbers import Real
from typing import NamedTuple
lazy from statistics import NormalDist

import numpy as np
lazy from scipy.special import betaincinv

from metabn.errors import EvidenceError, listing
from metabn.model import Floats


class Interval(NamedTuple):
    """For each state, or for the mean."""

    level: float
    low: list[float]
    high: list[float]
    certain: list[str]  # the variables that state no `cases`
    has_sites: bool = False

    @property
    def note(self) -> str:
        exact = (
            f", and the numbers of {listing(self.certain, 6)} as certain" if self.certain else ""
        )
        given = "the graph and the grouping of sites" if self.has_sites else "the graph"
        share = f"{100 * self.level:g}%"
        return f"Ranges are {share} intervals for limited data. They take {given} as given{exact}."


def checked_level(level: object) -> float:
    if isinstance(level, bool) or not isinstance(level, Real) or not 0 < float(level) < 1:
        raise EvidenceError(f"An interval is a share between 0 and 1, such as 0.95; not {level!r}.")
    return float(level)


def around_means(
    means: Floats, variances: Floats, skews: Floats, level: float, ends: tuple[float, float]
) -> tuple[Floats, Floats]:
    """The side to which an estimate is skewed reaches further, by its Edgeworth expansion."""
    z = NormalDist().inv_cdf((1 + level) / 2)
    further = (skews * (2 * z**2 + 1) / 6).clip(-2 * z, 2 * z)
    low, high = means + np.sqrt(variances) * [
        np.minimum(further, 0) - z,
        np.maximum(further, 0) + z,
    ]
    return np.clip(low, *ends), np.clip(high, *ends)


@np.errstate(all="ignore")
def around_chances(chances: Floats, variances: Floats, level: float) -> tuple[Floats, Floats]:
    """Of the Beta distribution that has this mean and variance."""
    cases = np.clip(chances * (1 - chances) / variances - 1, 1e-6, 1e300)
    # Quantiles are slow. Many rows are alike, and the second of two states mirrors the first.
    mirrored, rarer = chances > 0.5, np.minimum(chances, 1 - chances)
    pairs, places = np.unique(_coarse(rarer) + 1j * _coarse(cases), return_inverse=True)
    a, b = pairs.real * pairs.imag, (1 - pairs.real) * pairs.imag
    low, high = (betaincinv(a, b, tail)[places] for tail in ((1 - level) / 2, (1 + level) / 2))
    low, high = np.where(mirrored, 1 - high, low), np.where(mirrored, 1 - low, high)
    # With next to no cases a Beta is two spikes, and the lesser would fall outside any interval.
    is_open = (cases < 0.01) & (rarer > 0)  # the variance of a certainty is only rounding
    low, high = np.where(is_open, 0, low), np.where(is_open, 1, high)
    return np.fmin(low, chances), np.fmax(high, chances)


def _coarse(numbers: Floats) -> Floats:
    """Without the last digits, which are only rounding."""
    fractions, powers = np.frexp(numbers)
    return np.asarray(np.ldexp(fractions.round(12), powers))
