"""Values from standard normal sources, for families that have no quantile function."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.special import log_ndtr, ndtr

from metabn.model.columns import Realised
from metabn.model.factor import Floats
from metabn.model.parts import normal

_BULK = 1.5  # sources within this keep a plain draw


def rarest_last(log_rows: Floats, source: Floats) -> Realised:
    """A state for each case. The larger the source, the rarer the state."""
    order = np.argsort(log_rows, axis=-1, kind="stable")
    rarer = np.logaddexp.accumulate(np.take_along_axis(log_rows, order, -1), axis=-1)[..., :-1]
    places = (rarer <= log_ndtr(-source)[..., None]).sum(axis=-1, keepdims=True)
    order = np.broadcast_to(order, (*places.shape[:-1], order.shape[-1]))
    return np.take_along_axis(order, places, -1)[..., 0], np.exp(log_rows).sum(axis=-1) * 0


def stretched(
    draws: Floats,
    source: Floats,
    log_density: Callable[[Floats], Floats],
    whole: bool,
    rng: Generator,
) -> Realised:
    """The first draw covers the range that the others suggest; large sources cover the rest.

    A count is first spread over the unit around it, which makes its mass a density.
    """
    centre, reach = (
        np.median(draws[1:], axis=0),
        2 * np.ptp(draws[1:], axis=0) + (1 if whole else 0),
    )
    plain = draws[0] + (rng.uniform(-0.5, 0.5, centre.shape) if whole else 0)
    kept = np.where(np.abs(plain - centre) <= reach, -np.log(1 - 2 * ndtr(-_BULK)), -np.inf)
    beyond = np.maximum(np.abs(source) - _BULK, 0)
    growth = beyond + beyond**2 / 4  # quick enough to outrun a tail that is a power
    far = centre + np.sign(source) * reach * np.exp(np.minimum(growth, 600))
    far = np.round(far) if whole else far
    slope = np.log(reach) + growth + np.log1p(beyond / 2)
    logs = np.nan_to_num(log_density(far), nan=-np.inf, posinf=-np.inf, neginf=-np.inf)
    logs = np.where(beyond > 0, logs + slope - normal.log_density(source, 0, 1), kept)
    return np.where((beyond > 0) & (logs > -np.inf), far, draws[0]), logs
