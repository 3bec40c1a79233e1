"""Where to put the points: a mixture of densities over standard normal sources.

Each part maps a randomly shifted lattice to its own density. In few dimensions that makes it a
quadrature rule, and in many it is importance sampling. Independent shifts give the error.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from metabn.model import Floats, log, log_sum
from metabn.model.parts.normal import LOG_ROOT_TAU

_STEPS = np.sqrt([1.25, 2, 3, 7, 11, 13, 17, 19, 23, 29, 31]) + (
    [0.5] + [0] * 10
)  # golden, then roots
_TAIL_SCALE = 5.0  # of the Laplace density that reaches into one source's tails
EDGES = np.linspace(-12, 12, 97)  # of the bins of a tilted source
_BIN = EDGES[1] - EDGES[0]
BIN_CHANCES = np.abs(np.diff(ndtr(-np.abs(EDGES))))


class Points(NamedTuple):
    """Makes `sets` independent sets of `each` points. As lattices, each set is evenly spread."""

    sets: int
    each: int
    rng: Generator
    even: bool = True  # or else plainly random

    def uniform(self, width: int) -> Floats:
        """By source, set and point."""
        values = self.rng.random((width, self.sets, self.each))
        if self.even:
            steps = np.append(1 / self.each, _STEPS)[:width, None, None]
            even = values[: len(steps), :, :1] + steps * np.arange(self.each)
            values[: len(steps)] = np.abs(2 * (even - np.floor(even)) - 1)  # folded, to be periodic
        return np.clip(values, 1e-16, 1 - 1e-16, out=values)

    def normal(self, width: int) -> Floats:
        even = min(width, len(_STEPS) + 1)
        rest = self.rng.standard_normal((width - even, self.sets, self.each))
        return np.concatenate([ndtri(self.uniform(even)), rest])


class Part(Protocol):
    def draw(self, width: int, points: Points) -> Floats: ...

    def log_ratio(self, z: Floats, squares: Floats) -> Floats:
        """The log of its density over the standard normal one. `squares` sums z² for each point."""


class Scaled(NamedTuple):
    """Every source with this sd. A wide one meets causes that are rare only together."""

    sd: float

    def draw(self, width: int, points: Points) -> Floats:
        return self.sd * points.normal(width)

    def log_ratio(self, z: Floats, squares: Floats) -> Floats:
        return np.asarray(0.5 * (1 - self.sd**-2) * squares - len(z) * np.log(self.sd))


class OneTail:
    """One source, each in its turn, goes far into either tail."""

    def draw(self, width: int, points: Points) -> Floats:
        # One lattice for all: two would run in step, and their points would stay on one line.
        both = points.normal(1 + width)
        z, place = both[1:], np.minimum(ndtr(both[0]), 1 - 1e-15) * width
        chosen = place.astype(np.intp)
        np.put_along_axis(z, chosen[None], _TAIL_SCALE * _laplace(place - chosen)[None], 0)
        return z

    def log_ratio(self, z: Floats, squares: Floats) -> Floats:
        size = np.abs(z)
        logs = log_sum(size * (0.5 * size - 1 / _TAIL_SCALE), axis=0)
        return np.asarray(logs + LOG_ROOT_TAU - np.log(2 * _TAIL_SCALE * len(z)))


class Bump(NamedTuple):
    """A Gaussian with its own sds along a few `axes`. If `heavy`, those have Laplace tails."""

    mean: Floats
    axes: Floats  # orthonormal rows
    sds: Floats
    heavy: bool

    def draw(self, width: int, points: Points) -> Floats:
        even, rank = points.uniform(len(self.sds)), len(self.sds)
        along = (_laplace(even) if self.heavy else ndtri(even)).reshape(rank, -1) * self.sds[
            :, None
        ]
        z = self.mean[:, None] + self.axes.T @ along
        if rank < width:
            noise = points.rng.standard_normal(z.shape)
            z += noise - self.axes.T @ (self.axes @ noise)
        return np.asarray(z.reshape(width, points.sets, points.each))

    def log_ratio(self, z: Floats, squares: Floats) -> Floats:
        along = self.axes @ z - (self.axes @ self.mean)[:, None]
        logs = 0.5 * squares - np.log(self.sds).sum()
        if len(self.sds) < len(z):
            across = squares - 2 * self.mean @ z + self.mean @ self.mean
            logs -= 0.5 * (across - np.einsum("ij,ij->j", along, along))
        along /= self.sds[:, None]
        if self.heavy:
            return np.asarray(
                logs - np.abs(along).sum(axis=0) + len(along) * (LOG_ROOT_TAU - np.log(2))
            )
        return np.asarray(logs - 0.5 * np.einsum("ij,ij->j", along, along))


class Tilted(NamedTuple):
    """Some sources follow a histogram each. It suits causes of which any few will do."""

    sources: Sequence[int]
    chances: Floats  # by source and bin

    def draw(self, width: int, points: Points) -> Floats:
        z = points.rng.standard_normal((width, points.sets, points.each))
        for i, even, chances in zip(
            self.sources, points.uniform(len(self.sources)), self.chances, strict=True
        ):
            z[i] = np.interp(even, np.append(0, chances.cumsum()), EDGES)
        return z

    def log_ratio(self, z: Floats, squares: Floats) -> Floats:
        return np.asarray(_binned_log_ratios(self.chances, z[list(self.sources)]).sum(axis=0))


class OneOf(NamedTuple):
    """One source follows a histogram. It suits causes of which a single one will do."""

    chances: Floats  # of each source and bin, which add up to 1 together

    def draw(self, width: int, points: Points) -> Floats:
        z, (even,) = (
            points.rng.standard_normal((width, points.sets, points.each)),
            points.uniform(1),
        )
        ends = np.append(0, self.chances.cumsum())
        cells = np.clip(ends.searchsorted(even * ends[-1], "right") - 1, 0, self.chances.size - 1)
        source, bins = np.divmod(cells, len(BIN_CHANCES))
        within = (even * ends[-1] - ends[cells]) / self.chances.flat[cells]
        np.put_along_axis(z, source[None], (EDGES[bins] + _BIN * within)[None], 0)
        return z

    def log_ratio(self, z: Floats, squares: Floats) -> Floats:
        return log_sum(_binned_log_ratios(self.chances, z), axis=0)


def _binned_log_ratios(chances: Floats, z: Floats) -> Floats:
    bins = np.clip((z - EDGES[0]) / _BIN + 1, 0, len(EDGES)).astype(np.intp)
    table = np.pad(log(chances / _BIN) + LOG_ROOT_TAU, [(0, 0), (1, 1)], constant_values=-np.inf)
    bins += table.shape[1] * np.arange(len(z))[:, None]
    return np.asarray(table.take(bins) + 0.5 * z * z)


Shares = list[tuple[float, Part]]

# What reaches every tail without knowing anything of the integrand.
BLIND: Shares = [(0.45, Scaled(1)), (0.3, OneTail()), (0.18, Scaled(2.5)), (0.07, Scaled(5))]


def scaled(shares: Shares, total: float) -> Shares:
    return [(total * share, part) for share, part in shares]


def place(shares: Shares, width: int, points: Points) -> tuple[Floats, Floats]:
    """About this many points, by source and then set by set, and the log weight of each.

    Every part gets its share of each set, and each point is weighed against the whole mixture.
    """
    if not width:
        return np.zeros((0, points.sets * points.each)), np.zeros(points.sets * points.each)
    counts = np.array([max(1, round(share * points.each)) for share, _ in shares])
    parts = [
        part.draw(width, points._replace(each=n))
        for n, (_, part) in zip(counts, shares, strict=True)
    ]
    z = np.concatenate(parts, axis=2).reshape(width, -1)
    return z, -log_mixture(
        [(n / counts.sum(), part) for n, (_, part) in zip(counts, shares, strict=True)], z
    )


def log_mixture(shares: Shares, z: Floats) -> Floats:
    squares = np.einsum("ij,ij->j", z, z)
    return log_sum(np.array([np.log(s) + part.log_ratio(z, squares) for s, part in shares]), axis=0)


def _laplace(uniform: Floats) -> Floats:
    return np.asarray(
        np.sign(0.5 - uniform) * np.log(np.maximum(1 - np.abs(2 * uniform - 1), 1e-16))
    )
