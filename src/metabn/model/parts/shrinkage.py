"""How far to shrink weights: as far as makes the rows most probable, with the weights summed out.

The log likelihood is taken to second order. Each parent's weights have a variance of their own,
which is drawn towards that of all parents. Curves and pairs have theirs likewise.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from metabn.model.columns import Column
from metabn.model.factor import Floats

LEVEL, WEIGHT, CURVE, PAIR = range(4)

_USUAL = np.array([100.0, 0.3, 0.02, 0.004])  # the variance of each sort, before any row is seen
_HABIT = 1.0  # imagined weights, by which the variance of a sort leans on the usual
_KINSHIP = 6.0  # imagined weights, by which a group's variance leans on that of its sort
# Variances of how far a candidate lies from the centre of its like, in its level and its weights.
LEVEL_GAPS = (0.01, 0.1, 1.0, 100.0)
WEIGHT_GAPS = (1e-9, 0.003, 0.02, 0.1, 1.0, 100.0)


class Quadratic(NamedTuple):
    """A log likelihood of `pull @ x - x @ curvature @ x / 2`."""

    pull: Floats
    curvature: Floats

    def blurred(self, variances: Floats) -> tuple[Quadratic, float]:
        """Of the centre, if the coefficients lie around it with these variances; and a constant."""
        sds, unit = np.sqrt(variances), np.eye(len(variances))
        inner, both = unit + sds[:, None] * self.curvature * sds, np.column_stack(self)
        solved = np.linalg.solve(inner := firm(inner), sds[:, None] * both)
        constant = (sds * self.pull) @ solved[:, 0] - np.linalg.slogdet(inner)[1]
        solved /= sds[:, None]
        return Quadratic(solved[:, 0], (solved[:, 1:] + solved[:, 1:].T) / 2), float(constant / 2)


class Layout(NamedTuple):
    """The coefficients are `root` times independent numbers, each with its group's variance."""

    root: Floats
    groups: Column  # of each number
    sorts: Column  # of each group
    names: Sequence[tuple[str, ...]] = ()  # the parents in each group

    def among(self, quadratic: Quadratic, kept: Column) -> tuple[Quadratic, Layout]:
        """With the coefficients of all other groups held at 0. `kept` is a mask of groups."""
        at, numbers = np.flatnonzero(kept[self.groups]), kept.cumsum() - 1
        part = Layout(self.root[np.ix_(at, at)], numbers[self.groups[at]], self.sorts[kept])
        return Quadratic(quadratic.pull[at], quadratic.curvature[np.ix_(at, at)]), part

    def gaps(self, level: float, weights: float) -> Floats:
        return np.where(self.sorts[self.groups] == LEVEL, level, weights)


class Shrunk(NamedTuple):
    coefficients: Floats
    variances: Floats  # of each group
    worths: Floats  # the log evidence that each group adds, given the others
    freedom: float  # the coefficients that the rows settle
    log_evidence: float


@lru_cache(maxsize=256)
def states_root(size: int, ordered: bool, listed: tuple[int, ...]) -> Floats:
    """For the weights of the listed states, beside that of the first state that is not listed.

    No state is special. If they are ordered, a trend and a bend are likelier than a jump.
    """
    covariance = np.eye(size)
    if ordered and size > 2:
        ranks = (np.arange(size) - (size - 1) / 2) / np.arange(size).std()
        near = np.exp(-0.5 * np.subtract.outer(ranks, ranks) ** 2)
        covariance = 0.12 * covariance + 0.4 * near + 0.7 * np.outer(ranks, ranks)
    contrasts = np.eye(size)[list(listed)]
    if others := set(range(size)).difference(listed):
        contrasts[:, min(others)] = -1
    return np.linalg.cholesky(contrasts @ covariance @ contrasts.T)


def firm(matrix: Floats) -> Floats:
    """So that it can be inverted, even if two parents are the same and fit without any noise."""
    return matrix + np.diag(1e-13 * matrix.diagonal())


def shrunk(
    quadratic: Quadratic,
    layout: Layout,
    unit: float = 1.0,
    start: Floats | None = None,
    rounds: int = 6,
    hasty: bool = False,
) -> Shrunk:
    """MacKay's fixed point. `unit` is the variance of the score, beside that of a logit's.

    If `hasty`, only the variances are those of the last round, and there is no evidence.
    """
    root, groups, sorts, _ = layout
    pull, curvature = root.T @ quadratic.pull, root.T @ quadratic.curvature @ root
    usual = _USUAL * np.where(np.arange(4) == LEVEL, 1, unit)
    variances, shared = usual[sorts] if start is None else start, usual
    for number in range(rounds + (not hasty)):
        sds = np.sqrt(variances[groups])
        inner = np.eye(len(sds)) + sds[:, None] * curvature * sds
        inverse = np.linalg.inv(inner := firm(inner))
        standard, left = inverse @ (sds * pull), np.clip(inverse.diagonal(), 1e-300, 1)
        sizes, settled = np.bincount(groups, (sds * standard) ** 2), np.bincount(groups, 1 - left)
        if number < rounds:
            for _ in range(3):
                trust = _KINSHIP * shared[sorts] / (sizes + _KINSHIP * shared[sorts])
                trust *= (settled + _KINSHIP) / _KINSHIP  # a group that stands out counts less
                seen, count = np.bincount(sorts, trust * sizes, 4), np.bincount(sorts, settled, 4)
                shared = (seen + _HABIT * usual) / (count + _HABIT)
            variances = (sizes + _KINSHIP * shared[sorts]) / (settled + _KINSHIP)
            variances[sorts == LEVEL] = usual[LEVEL]
    worths = np.bincount(groups, (standard**2 / left + np.log(left)) / 2)
    log_evidence = np.nan if hasty else ((sds * pull) @ standard - np.linalg.slogdet(inner)[1]) / 2
    return Shrunk(root @ (sds * standard), variances, worths, settled.sum(), float(log_evidence))


class Belief(NamedTuple):
    """A Gaussian prior of the coefficients, and the groups' variances that it came from."""

    centre: Floats
    ridge: Floats
    variances: Floats | None = None


def centred(
    quadratics: Sequence[Quadratic], layout: Layout, unit: float, before: Belief | None = None
) -> Belief:
    """A prior that suits all of these. One from `before` is a start."""
    if len(quadratics) == 1:
        known = before and before.variances
        variances = shrunk(
            quadratics[0], layout, unit, known, 3 if known is None else 1, True
        ).variances
        inverse = np.linalg.inv(layout.root)
        ridge = inverse.T / variances[layout.groups] @ inverse
        return Belief(np.zeros(len(ridge)), ridge, variances)
    pooled = _summed(quadratics)
    start = shrunk(pooled, layout, unit).variances

    def tried(level: float, weights: float, rounds: int = 0) -> tuple[float, Floats]:
        parts, constants = zip(
            *[q.blurred(layout.gaps(level, weights)) for q in quadratics], strict=True
        )
        whole = _summed(parts)
        found = shrunk(whole, layout, unit, start, rounds)
        own = weights != WEIGHT_GAPS[0]  # slopes are shared unless the rows clearly say otherwise
        return found.log_evidence + sum(constants) - 2.0 * own, found.coefficients

    weights = max(WEIGHT_GAPS, key=lambda each: tried(max(1.0, each), each)[0])
    level = max(LEVEL_GAPS, key=lambda each: tried(each, weights)[0])
    return Belief(tried(level, weights, 4)[1], np.diag(1 / layout.gaps(level, weights)))


def _summed(quadratics: Sequence[Quadratic]) -> Quadratic:
    return Quadratic(*[np.sum(each, axis=0) for each in zip(*quadratics, strict=True)])
