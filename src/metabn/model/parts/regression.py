"""What the families with weights share when they are fitted."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
lazy from numpy.random import Generator

from metabn.model.columns import Column
from metabn.model.distribution import Distribution
from metabn.model.experience import Experience, Pulls, definite, precision_of, whitened
from metabn.model.factor import Floats
from metabn.model.parts.arguments import as_mapping
from metabn.model.parts.predictor import Predictor, Terms, renamed_in, zero_weights
from metabn.model.prior import Alike, Imagined, Prior, Statistics
from metabn.model.variable import Variable, as_names
lazy from metabn.model.parts.design import Design
lazy from metabn.model.parts.shrinkage import Belief, Layout, Quadratic, centred

_BORROWED = (0.01, 30.0)  # the most precision that a level and a weight take from other candidates
_SCARCE = 4  # rows for each coefficient
_LONGEST_MOVE = 8.0  # of a standardised weight; far from the top, Newton's step can be vast


class Weighted(Distribution):
    """A family whose numbers are standardised coefficients, with a Gaussian prior.

    By default its statistics are the gradient and the curvature of its log likelihood.
    """

    iterative = True
    unit = 1.0  # the usual variance of its score, beside that of a logit
    predictor: Predictor  # once bound

    @abstractmethod
    def with_coefficients(self, coefficients: Floats, prior: Prior) -> Self: ...

    @abstractmethod
    def residuals(self, own: Column, columns: Mapping[str, Column]) -> Floats:
        """By score and row: how much each row pulls on that score."""

    @property
    def predictors(self) -> list[Predictor]:
        """One for each of its scores."""
        return [self.predictor]

    def renamed(self, names: Mapping[str, str]) -> Distribution:
        return type(self)(**renamed_in(self.arguments(), names))

    def designs(self, prior: Prior) -> list[Design]:
        return [Design(each, prior) for each in self.predictors]

    def coefficients(self, prior: Prior) -> Floats:
        return np.concatenate([design.coefficients for design in self.designs(prior)])

    def layout(self, prior: Prior) -> Layout:
        return self.designs(prior)[0].layout

    def quadratic(self, statistics: Statistics, prior: Prior) -> Quadratic:
        gradient, curvature = statistics
        return Quadratic(gradient + curvature @ self.coefficients(prior), curvature)

    def suited(self, alike: Alike, prior: Prior) -> list[Prior]:
        quadratics = [each.quadratic(statistics, prior) for each, statistics in alike]
        belief = centred(quadratics, self.layout(prior), self.unit, prior.belief)
        return [prior._replace(belief=belief)] * len(alike)

    def refit(self, statistics: Statistics, prior: Prior) -> Self:
        (gradient, curvature), at = statistics, self.coefficients(prior)
        centre, ridge = self.belief(prior)
        move = np.linalg.solve(curvature + ridge, gradient - ridge @ (at - centre))
        move *= prior.step / max(1, np.abs(move).max() / _LONGEST_MOVE)
        return self.with_coefficients(at + move, prior)

    def keeping(self, before: Self, statistics: Statistics) -> tuple[Distribution, list[str]]:
        """A parent's state that no row had stays as far from its other states as it was."""
        plain, names, level = Prior("", 0.0, {}, 1), [], 0
        counts = self.quadratic(statistics, plain).curvature.diagonal()
        new, old = self.coefficients(plain), before.coefficients(plain)
        for each in self.predictors:
            end = level + 1 + len(each.slopes)
            for parent, listed in each.listed.items():
                at = slice(end, end := end + len(listed))
                # The states that are not listed come first, as one whose weight is 0.
                rest = [s for s in each.variables[parent].states if s not in listed]
                has_rest = counts[level] - counts[at].sum() > 1e-9 * counts[level]
                seen = np.append(has_rest, counts[at] > 0)
                states = zip([rest, *[[s] for s in listed]], seen, strict=True)
                unseen = [f"{parent}={s}" for some, is_seen in states for s in some if not is_seen]
                if unseen and seen.any():
                    now, then = np.append(0, new[at]), np.append(0, old[at])
                    now = np.where(seen, now, then + (now - then)[seen].mean())
                    new[level], new[at] = new[level] + now[0], now[1:] - now[0]
                    names += [f"weight of {state}" for state in unseen]
            level += each.width
        return self._moved(new, plain) if names else self, list(dict.fromkeys(names))

    def _moved(self, coefficients: Floats, prior: Prior) -> Distribution:
        """With any numbers that are not coefficients as they are."""
        return self.with_coefficients(coefficients, prior)

    def log_prior(self, prior: Prior) -> float:
        centre, ridge = self.belief(prior)
        gaps = self.coefficients(prior) - centre
        return -0.5 * float(gaps @ ridge @ gaps)

    def restart(self, prior: Prior, rng: Generator | None) -> Self:
        width = sum(design.width for design in self.designs(prior))
        start = np.zeros(width) if rng is None else 0.7 * rng.standard_normal(width)
        return self.with_coefficients(start, prior)

    def log_marginal(self, sums: Statistics, rows: Floats, imagined: Imagined) -> Floats:
        """To second order around the fit to all groups together."""
        gradient, curvature = sums
        prior = imagined.rows * imagined.typical[1] + 0.2 * np.eye(gradient.shape[-1])
        curvature = curvature + prior
        rise = (gradient * np.linalg.solve(curvature, gradient[..., None])[..., 0]).sum(axis=-1)
        return np.asarray(
            (rise - np.linalg.slogdet(curvature)[1] + np.linalg.slogdet(prior)[1]) / 2
        )

    def experienced(self, statistics: Statistics, rows: float, prior: Prior) -> Self:
        ridge = self._past_ridge(prior)
        if prior.belief and prior.belief.variances is None and not prior.past:
            # It leans on its like, whose centre is itself unsure.
            ridge = np.diag(np.minimum(ridge.diagonal(), self.layout(prior).gaps(*_BORROWED)))
        precision = self.quadratic(statistics, prior).curvature + ridge
        if prior.belief and not prior.past:
            gaps = self.coefficients(prior) - prior.belief.centre
            precision = _unshrunk(precision, ridge, gaps, rows)
        names = [prior.name, *self.parents]
        units = frozendict({name: prior.scales[name] for name in names if name in prior.scales})
        cases = float(rows + (prior.past.cases if prior.past else 0))
        return self.with_experience(Experience(cases, definite(precision), units))

    def with_usual(self, rows: Mapping[str, Column], prior: Prior, rng: Generator) -> Self:
        if not self.experience or self.experience.precision is not None:
            return self
        count = len(rows[prior.name])
        weights = np.full(count, self.cases / count)
        statistics = self.statistics(self.draw(rows, count, rng), rows, weights, prior)
        found = self.experienced(statistics, self.cases, prior).experience
        return self.with_experience(found and found._replace(hidden=self.experience.hidden))

    def as_prior(self, prior: Prior) -> Prior:
        prior = prior._replace(scales=self._units, past=self.experience)
        belief = Belief(self.coefficients(prior), precision_of(self.experience))
        return prior._replace(belief=belief)

    def influence(self, pulls: Pulls) -> list[Any]:
        name = next((name for name in self._units if name not in self.parents), "")
        return self._influence(pulls, Prior(name, 0, self._units, self.cases))

    @property
    def _units(self) -> Mapping[str, tuple[float, float]]:
        return self.experience.units if self.experience else {}

    def _influence(self, pulls: Pulls, prior: Prior) -> list[Any]:
        each = zip(self.designs(prior), self.residuals(pulls.own, pulls.columns), strict=True)
        slopes = [pulls.summed(d.matrix(pulls.columns, len(own)) * own) for d, own in each]
        return [whitened(np.hstack(slopes), self.experience)]

    def _past_ridge(self, prior: Prior) -> Floats:
        return self.belief(prior)[1]

    def _check_experience(self) -> None:
        if self.experience:
            self.experience.check(sum(each.width for each in self.predictors))

    def belief(self, prior: Prior) -> tuple[Floats, Floats]:
        """The mean and precision of the coefficients under this prior."""
        if prior.belief:
            return prior.belief[:2]
        ridge = np.concatenate([design.ridge for design in self.designs(prior)])
        return np.zeros(len(ridge)), np.diag(ridge)


def _unshrunk(precision: Floats, ridge: Floats, gaps: Floats, rows: float) -> Floats:
    """Shrinking hides a small group that stands out, so it counts only where rows are scarce.

    Elsewhere, the distance by which it moved the coefficients is one more doubt about them.
    """
    ridge = ridge * (1 - np.clip(_SCARCE * len(ridge) / max(rows, 1), 0.01, 1) ** 2)
    precision, pull = precision - ridge, ridge @ gaps
    size = pull @ np.linalg.solve(definite(precision), pull)
    return np.asarray(precision - np.outer(pull, pull) / (1 + size * (1 + 1e-6)))


class Regression(Weighted):
    """The base of a family that depends on its parents through one weighted sum, its score.

    A subclass gives `log_density`, `draw` and `derivatives`, and reads each case's score from
    `self.predictor(columns)`. Checking, saving, fitting and learning come with the base.

    Args:
        intercept: The score where every weight adds nothing.
        weights: `{continuous parent: w, discrete parent: {state: w}}`.
        cases: How many cases the numbers weigh as.

    >>> isinstance(mb.Logit(0.5, {"Dose": 2.0}), mb.Regression)
    True
    """

    terms: Terms = ()

    def __init__(
        self,
        intercept: float,
        weights: Mapping[Any, Any] = frozendict(),
        *,
        cases: float | None = None,
    ) -> None:
        self.experience = Experience.stated(cases)
        self.intercept, self.weights = intercept, as_mapping(weights, "The weights")
        self.parents = as_names(self.weights)

    @abstractmethod
    def derivatives(self, own: Column, score: Floats) -> tuple[Floats, Floats]:
        """The first derivative of `log_density` by the score, and minus the second."""

    @classmethod
    def blank(cls, child: Variable, parents: Sequence[Variable]) -> Self:
        return cls(0, zero_weights(parents))

    def bind(self, variables: Mapping[str, Variable]) -> None:
        self.predictor = each = Predictor(self.intercept, self.weights, variables, self.terms)
        self.intercept, self.weights, self.terms = each.intercept, each.weights, each.terms
        self.log_concave = self.log_concave and not each.curved
        self._check_experience()

    @property
    def free_parameters(self) -> int:
        return self.predictor.free_parameters

    def statistics(
        self, own: Column, columns: Mapping[str, Column], weights: Floats | None, prior: Prior
    ) -> Statistics:
        design = Design(self.predictor, prior)
        terms = design.matrix(columns, len(own))
        slope, bend = self.derivatives(own, design.coefficients @ terms)
        weighted = terms if weights is None else terms * weights
        return [weighted @ slope, weighted * bend @ terms.T]

    def residuals(self, own: Column, columns: Mapping[str, Column]) -> Floats:
        return self.derivatives(own, np.broadcast_to(self.predictor(columns), len(own)))[0][None]

    def with_coefficients(self, coefficients: Floats, prior: Prior) -> Self:
        return type(self)(
            **self.arguments() | Design(self.predictor, prior).arguments(coefficients)
        )
