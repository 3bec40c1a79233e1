"""The distributions that an equation can name.

Each can be written as a rising function of one standard normal number, its source. That function
keeps its precision far into both tails, which is how numerical integration reaches rare cases.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
lazy from scipy import special

from metabn.model.factor import ROUNDING, Floats
from metabn.model.families.equation import percentiles
from metabn.model.parts.normal import log_between, log_density as normal_log_density

_GRID = np.linspace(-37, 37, 74 * 16 + 1)  # sources at which a slow quantile is tabulated


class Named(NamedTuple):
    """Each function takes the distribution's arguments last."""

    example: tuple[float, ...]  # valid arguments, which stand in for invalid ones; or any number
    valid: Callable[..., Any]
    draw: Callable[..., Any] | None  # takes the generator first; without it, `at` serves
    at: Callable[..., Any]  # takes the source first
    log_density: Callable[..., Any]  # takes the value first
    counts: bool = False


def _by_tail(lower: Callable[..., Any], upper: Callable[..., Any]) -> Callable[..., Floats]:
    """A quantile from the inverses of the cdf and of its complement, each in its own tail."""

    def at(z: Floats, *arguments: Floats) -> Floats:
        z, *full = np.broadcast_arrays(z, *arguments)
        values, tail = np.empty(z.shape), special.ndtr(-np.abs(z))
        for side, inverse in ((z < 0, lower), (z >= 0, upper)):
            values[side] = inverse(*[each[side] for each in full], tail[side])
        return values

    return at


def _truncated(z: Floats, mean: Floats, sd: Floats, low: Floats, high: Floats) -> Floats:
    """From the logarithm of the chance below it or above it, whichever is the smaller."""
    a, b = (low - mean) / sd, (high - mean) / sd
    mass = log_between(a, b)
    below = np.logaddexp(special.log_ndtr(a), mass + special.log_ndtr(z))
    above = np.logaddexp(special.log_ndtr(-b), mass + special.log_ndtr(-z))
    score = np.where(below < above, 1, -1) * special.ndtri_exp(np.minimum(below, above))
    return np.asarray(np.clip(mean + sd * score, low, high))


def _by_arguments(
    quickly: Callable[..., Floats], at: Callable[..., Floats]
) -> Callable[..., Floats]:
    """Use the quick form where many sources share each of a few sets of arguments."""

    def choose(z: Floats, *arguments: Floats) -> Floats:
        shape = np.broadcast(z, *arguments).shape
        if z.size < len(_GRID) or any(np.shape(each)[-1:] > (1,) for each in arguments):
            return at(z, *arguments)
        sets = np.array([np.broadcast_to(each, (*shape[:-1], 1)).ravel() for each in arguments]).T
        distinct, which = np.unique(sets, axis=0, return_inverse=True)
        if len(distinct) > 64:
            return at(z, *arguments)
        values = np.array(np.broadcast_to(z, shape)).reshape(len(sets), -1)
        for i, given in enumerate(distinct.tolist()):
            values[which == i] = quickly(values[which == i], *given)
        return values.reshape(shape)

    return choose


def _tabulated(at: Callable[..., Floats]) -> Callable[..., Floats]:
    """The same, by a cubic through its logarithms."""

    @lru_cache(maxsize=256)
    def table(*arguments: float) -> Floats:
        return np.asarray(np.log(at(_GRID, *arguments)))

    def quickly(z: Floats, *arguments: float) -> Floats:
        place = (np.clip(z, -36, 36) - _GRID[0]) * 16
        logs, i = table(*arguments), place.astype(np.intp)
        a, b, c, d, t = logs[i - 1], logs[i], logs[i + 1], logs[i + 2], place - i
        bend = t * (t - 1) / 6 * ((2 - t) * (a - 2 * b + c) + (t + 1) * (b - 2 * c + d))
        values = np.exp(b + t * (c - b) + bend)
        rough = ~(np.abs(a - 3 * b + 3 * c - d) < 2e-4) | (np.abs(z) > 36)
        values[rough] = at(z[rough], *arguments)
        return np.asarray(values)

    return _by_arguments(quickly, at)


def _count(z: Floats, mean: Floats, sd: Floats, most: Any, tails: Any, *arguments: Any) -> Floats:
    """The least count whose cdf reaches the source's, by bisection. `tails` is (cdf, 1 - cdf)."""
    z, mean, sd, most, *arguments = np.broadcast_arrays(z, mean, sd, most, *arguments)  # type: ignore[assignment]
    counts, tail = np.empty(z.shape), special.ndtr(-np.abs(z))
    for side, sign, chance in ((z < 0, 1, tails[0]), (z >= 0, -1, tails[1])):
        centre, reach = (mean + sd * z)[side], 2 + z[side] ** 2 / 2  # skew shifts it less than this
        low = np.clip(np.floor(centre - reach), 0, most[side]) - 1
        high, own = np.clip(np.ceil(centre + reach), 0, most[side]), [a[side] for a in arguments]
        goal = tail[side]
        while len(at := np.flatnonzero(high - low > np.maximum(1, 1e-15 * high))):
            middle = np.floor((low[at] + high[at]) / 2)
            reached = sign * (chance(middle, *[each[at] for each in own]) - goal[at]) >= 0
            high[at[reached]], low[at[~reached]] = middle[reached], middle[~reached]
        counts[side] = high
    return counts


def _stepped(at: Callable[..., Floats], cdfs: Any) -> Callable[..., Floats]:
    """The same for a count, from the sources at which it steps up."""

    @lru_cache(maxsize=256)
    def steps(*arguments: float) -> Floats | None:
        if not (most := at(np.array([37.0]), *arguments)[0]) < 2000:
            return None
        below, above = (cdf(np.arange(most), *arguments) for cdf in cdfs)
        return np.asarray(np.where(below < 0.5, special.ndtri(below), -special.ndtri(above)))

    def quickly(z: Floats, *arguments: float) -> Floats:
        edges = steps(*arguments)
        return at(z, *arguments) if edges is None else edges.searchsorted(z).astype(np.float64)

    return _by_arguments(quickly, at)


def _within(fine: Any, logs: Floats) -> Floats:
    return np.where(fine, logs, -np.inf)


def _is_count(x: Floats) -> Any:
    return (x >= 0) & (x % 1 == 0)


def _uniform(z: Floats, low: Floats, high: Floats) -> Floats:
    """It never reaches an end, where an inverse cdf that a user wrote would be infinite."""
    step = (high - low) * special.ndtr(-abs(z))
    margin = np.minimum(2 * ROUNDING * np.abs(np.broadcast_arrays(low, high)), 1e-9 * (high - low))
    inside = low + margin[0], high - margin[1]
    return np.asarray(np.clip(np.where(z < 0, low + step, high - step), *inside))


def _triangular(z: Floats, low: Floats, mode: Floats, high: Floats) -> Floats:
    below, above, width = special.ndtr(z), special.ndtr(-z), high - low
    rising = below * width < mode - low
    left, right = np.sqrt(below * width * (mode - low)), np.sqrt(above * width * (high - mode))
    return np.where(rising, low + left, high - right)


def _triangle(x: Floats, low: Floats, mode: Floats, high: Floats) -> Floats:
    height = np.where(x < mode, (x - low) / (mode - low), (high - x) / (high - mode))
    height = np.where(x == mode, 1, height)
    return _within((low <= x) & (x <= high), np.log(2 * height / (high - low)))


def _binomial(x: Floats, n: Floats, p: Floats) -> Floats:
    ways = -np.log1p(n) - special.betaln(x + 1, n - x + 1)
    logs = ways + special.xlogy(x, p) + special.xlog1py(n - x, -p)
    return _within(_is_count(x) & (x <= n), logs)


def _gamma(x: Floats, shape: Floats, scale: Floats) -> Floats:
    logs = special.xlogy(shape - 1, x / scale) - x / scale - special.gammaln(shape) - np.log(scale)
    return _within(x >= 0, logs)


def _weibull(x: Floats, shape: Floats, scale: Floats) -> Floats:
    logs = np.log(shape / scale) + special.xlogy(shape - 1, x / scale) - (x / scale) ** shape
    return _within(x >= 0, logs)


def _beta(x: Floats, a: Floats, b: Floats) -> Floats:
    logs = special.xlogy(a - 1, x) + special.xlog1py(b - 1, -x) - special.betaln(a, b)
    return _within((x >= 0) & (x <= 1), logs)


def _student(x: Floats, degrees: Floats) -> Floats:
    scale = 0.5 * np.log(degrees) + special.betaln(0.5, degrees / 2)
    return np.asarray(-(degrees + 1) * np.log(np.hypot(1, x / np.sqrt(degrees))) - scale)


_standard_gamma = _tabulated(
    _by_tail(lambda a, p: special.gammaincinv(a, p), lambda a, p: special.gammainccinv(a, p))
)
_standard_beta = _tabulated(
    _by_tail(
        lambda a, b, p: special.betaincinv(a, b, p), lambda a, b, p: special.betainccinv(a, b, p)
    )
)


def _pert_shapes(low: Floats, mode: Floats, high: Floats) -> tuple[Floats, Floats]:
    return 1 + 4 * (mode - low) / (high - low), 1 + 4 * (high - mode) / (high - low)


def _student_at(z: Floats, degrees: Floats) -> Floats:
    # SciPy's inverse gives up far out, where the tail is a pure power.
    logs = special.log_ndtr(-np.abs(z)) + np.log(degrees) + special.betaln(0.5, degrees / 2)
    power = np.sqrt(degrees) * np.exp(-logs / degrees)
    near = -special.stdtrit(degrees, special.ndtr(-np.abs(z)))
    return np.asarray(np.sign(z) * np.where(power > 1e8 * np.sqrt(degrees), power, near))


_POISSON_TAILS = (lambda k, rate: special.pdtr(k, rate), lambda k, rate: special.pdtrc(k, rate))
_BINOMIAL_TAILS = (
    lambda k, n, p: special.betaincc(k + 1, n - k, p),
    lambda k, n, p: special.betainc(k + 1, n - k, p),
)

DISTRIBUTIONS = {
    "normal": Named(
        (0, 1),
        lambda mean, sd: sd >= 0,
        lambda rng, mean, sd: rng.normal(mean, sd),
        lambda z, mean, sd: mean + sd * z,
        normal_log_density,
    ),
    "truncnormal": Named(
        (0, 1, 0, 1),
        lambda mean, sd, low, high: (sd > 0) & (low < high),
        None,
        _truncated,
        lambda x, mean, sd, low, high: _within(
            (low <= x) & (x <= high),
            normal_log_density(x, mean, sd) - log_between((low - mean) / sd, (high - mean) / sd),
        ),
    ),
    "lognormal": Named(
        (0, 1),
        lambda mu, sigma: sigma >= 0,
        lambda rng, mu, sigma: rng.lognormal(mu, sigma),
        lambda z, mu, sigma: np.exp(mu + sigma * z),
        lambda x, mu, sigma: _within(x > 0, normal_log_density(np.log(x), mu, sigma) - np.log(x)),
    ),
    "uniform": Named(
        (0, 1),
        lambda low, high: (low <= high) & np.isfinite(high - low),
        lambda rng, low, high: rng.uniform(low, high),
        _uniform,
        lambda x, low, high: _within((low <= x) & (x <= high), -np.log(high - low)),
    ),
    "triangular": Named(
        (0, 0, 1),
        lambda low, mode, high: (low <= mode) & (mode <= high) & (low < high),
        lambda rng, low, mode, high: rng.triangular(low, mode, high),
        _triangular,
        _triangle,
    ),
    "pert": Named(
        (0, 0, 1),
        lambda low, mode, high: (low <= mode) & (mode <= high) & (low < high),
        lambda rng, low, mode, high: low + (high - low) * rng.beta(*_pert_shapes(low, mode, high)),
        lambda z, low, mode, high: (
            low + (high - low) * _standard_beta(z, *_pert_shapes(low, mode, high))
        ),
        lambda x, low, mode, high: (
            _beta((x - low) / (high - low), *_pert_shapes(low, mode, high)) - np.log(high - low)
        ),
    ),
    "percentiles": Named(
        (),
        percentiles.valid,
        None,
        percentiles.at,
        percentiles.log_density,
    ),
    "exponential": Named(
        (1,),
        lambda rate: rate > 0,
        lambda rng, rate: rng.exponential(1 / rate),
        lambda z, rate: -special.log_ndtr(-z) / rate,
        lambda x, rate: _within(x >= 0, np.log(rate) - rate * x),
    ),
    "pareto": Named(
        (1, 1),
        lambda shape, low: (shape > 0) & (low > 0),
        None,
        lambda z, shape, low: low * np.exp(-special.log_ndtr(-z) / shape),
        lambda x, shape, low: _within(x >= low, np.log(shape / x) + shape * np.log(low / x)),
    ),
    "gamma": Named(
        (1, 1),
        lambda shape, scale: (shape > 0) & (scale > 0),
        lambda rng, shape, scale: rng.gamma(shape, scale),
        lambda z, shape, scale: scale * _standard_gamma(z, shape),
        _gamma,
    ),
    "weibull": Named(
        (1, 1),
        lambda shape, scale: (shape > 0) & (scale > 0),
        lambda rng, shape, scale: scale * rng.weibull(shape),
        lambda z, shape, scale: scale * (-special.log_ndtr(-z)) ** (1 / shape),
        _weibull,
    ),
    "beta": Named(
        (1, 1),
        lambda a, b: (a > 0) & (b > 0),
        lambda rng, a, b: rng.beta(a, b),
        _standard_beta,
        _beta,
    ),
    "studentt": Named(
        (1,),
        lambda degrees: degrees > 0,
        lambda rng, degrees: rng.standard_t(degrees),
        _student_at,
        _student,
    ),
    "bernoulli": Named(
        (0,),
        lambda p: (p >= 0) & (p <= 1),
        lambda rng, p: rng.random(p.shape) < p,
        lambda z, p: z > -special.ndtri(p),
        lambda x, p: _binomial(x, np.ones(()), p),
        counts=True,
    ),
    "binomial": Named(
        (1, 0),
        lambda n, p: (n >= 0) & (n < 1e18) & (n % 1 == 0) & (p >= 0) & (p <= 1),
        lambda rng, n, p: rng.binomial(n.astype(np.int64), p),
        _stepped(
            lambda z, n, p: _count(z, n * p, np.sqrt(n * p * (1 - p)), n, _BINOMIAL_TAILS, n, p),
            _BINOMIAL_TAILS,
        ),
        _binomial,
        counts=True,
    ),
    "poisson": Named(
        (1,),
        lambda rate: (rate >= 0) & (rate < 1e18),
        lambda rng, rate: rng.poisson(rate),
        _stepped(
            lambda z, rate: _count(z, rate, np.sqrt(rate), np.inf, _POISSON_TAILS, rate),
            _POISSON_TAILS,
        ),
        lambda x, rate: _within(
            _is_count(x), special.xlogy(x, rate) - rate - special.gammaln(x + 1)
        ),
        counts=True,
    ),
}
