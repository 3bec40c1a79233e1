"""The linear Gaussian distribution, of a number itself or of its score."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
lazy from numpy.random import Generator
lazy from scipy.special import gammaln, stdtrit

from metabn.errors import Intractable, ModelError, listing
from metabn.model.columns import Column, Realised, log_match
from metabn.model.experience import Experience, Pulls, whitened
from metabn.model.factor import Floats
from metabn.model.parts import normal
from metabn.model.parts.arguments import as_mapping, as_number, plain
from metabn.model.parts.predictor import Predictor, as_terms, parents_in, plain_terms, zero_weights
from metabn.model.parts.regression import Weighted
from metabn.model.prior import Alike, Imagined, Prior, Statistics
from metabn.model.scale import Scale
from metabn.model.variable import Variable
from metabn.model.views import Linear
lazy from metabn.model.families.equation.syntax import Term, call, number
lazy from metabn.model.parts import least_squares
lazy from metabn.model.parts.design import Design
lazy from metabn.model.parts.shrinkage import Quadratic


class Gaussian(Weighted):
    """`weights` is `{continuous parent: w, discrete parent: {state: w}}`, added to `mean`.

    `sd` is a standard deviation, and may be 0. Each of `terms` adds a weight times one or two
    parts, such as `[0.5, ["Age", "above", 40], ["Sex", "is", "m"]]`. With a `scale`, all this gives
    a score, which the scale turns into the value; its children then weigh that score. Its numbers
    weigh as much as `cases` cases, in intervals and in `adapt`.

    >>> cost = mb.Gaussian(5, 1, weights={"Harvest": -0.5, "Subsidy": {"yes": 2}})
    """

    kind, adjustable = "gaussian", ("mean", "sd", "weights", "terms")
    domain, keeps_rank = "reals", True
    is_gaussian, iterative, unit = True, False, 0.3

    def __init__(
        self,
        mean: float,
        sd: float,
        *,
        weights: Mapping[Any, Any] | None = None,
        terms: Iterable[Any] = (),
        scale: Scale | Mapping[str, Any] | None = None,
        cases: float | None = None,
    ) -> None:
        self.experience = Experience.stated(cases)
        self.mean, self.sd, self.terms = mean, sd, as_terms(terms)
        self.weights = as_mapping({} if weights is None else weights, "The weights")
        self.parents = parents_in(self.weights, self.terms)
        self.scale = None if scale is None else Scale.of(scale)

    def bind(self, variables: Mapping[str, Variable]) -> None:
        self.predictor = predictor = Predictor(self.mean, self.weights, variables, self.terms)
        self.mean, self.weights, self.terms = (
            predictor.intercept,
            predictor.weights,
            predictor.terms,
        )
        self.sd = as_number(self.sd, "The standard deviation")
        if self.sd < 0:
            raise ModelError(f"The standard deviation is {self.sd}, but cannot be negative.")
        self.is_gaussian, self.iterative = not self.scale, bool(self.scale and self.scale.has_piles)
        self.ends = self.scale.ends if self.scale else self.ends
        if self.sd:
            self.measure = "mass" if self.iterative else "density"
        else:
            self.measure = None if predictor.slopes or predictor.curved else "mass"
        self.sources = 1 if self.sd else 0
        self.constant = None if self.sd or self.parents else float(self._value(self.mean))
        self._check_experience()
        if self.experience and not self.sd:
            raise ModelError("With an sd of 0, one case settles it, so it takes no `cases`.")

    def arguments(self) -> dict[str, Any]:
        weights = {"weights": plain(self.weights)} if self.weights else {}
        scale = {"scale": self.scale.arguments()} if self.scale else {}
        return {"mean": self.mean, "sd": self.sd, **weights, **plain_terms(self.terms), **scale}

    @property
    def free_parameters(self) -> int:
        return self.predictor.free_parameters + 1

    def linear(self, columns: Mapping[str, Column]) -> Linear:
        if self.iterative:
            raise Intractable("It has piles on single values.")
        if curved := [name for name in self.predictor.curved if name not in columns]:
            raise Intractable(f"It is not linear in {listing(sorted(curved))}.")
        slopes = {name: w for name, w in self.predictor.slopes.items() if name not in columns}
        return Linear(self.predictor(columns), self.sd, slopes)

    def log_density(self, own: Column, columns: Mapping[str, Column]) -> Floats:
        mean, scale = self.predictor(columns), self.scale
        if not self.sd:
            return log_match(own, self._value(mean))
        if not scale:
            return normal.log_density(own, mean, self.sd)
        if not self.iterative:
            return normal.log_density(scale.score(own), mean, self.sd) + scale.log_slope(own)
        spans = scale.spans(own)
        low, high = np.broadcast_arrays(*[(end - mean) / self.sd for end in spans])
        if (piled := spans[0] < spans[1]).all():
            return normal.log_between(low, high)
        slopes = np.where(piled, 0, scale.log_slope(own))
        logs = np.array(normal.log_density(low, 0, 1) + (slopes - np.log(self.sd)))
        piled = np.broadcast_to(piled, logs.shape)
        logs[piled] = normal.log_between(low[piled], high[piled])
        return logs

    def draw(self, columns: Mapping[str, Column], count: int, rng: Generator) -> Column:
        return self._value(self.predictor(columns) + self.sd * rng.standard_normal(count))

    def realise(self, columns: Mapping[str, Column], sources: Floats, rng: Generator) -> Realised:
        noise = self.sd * sources[0] if self.sd else 0
        return self._value(self.predictor(columns) + noise), np.zeros(())

    def expression(self) -> Term | None:
        mean, predictor = number(self.mean), self.predictor
        if self.scale or self.terms or any(each.scale for each in predictor.variables.values()):
            return None
        terms = [call("normal", mean, number(self.sd)) if self.sd else mean]
        terms += [call("*", number(w), Term("name", value=p)) for p, w in predictor.slopes.items()]
        terms += [Term("lookup", value=row, names=(p,)) for p, row in predictor.shifts.items()]
        return call("+", *terms) if self.parents else terms[0]

    # Fitting. The statistics are the moments of the design and of the standardised variable.

    @classmethod
    def blank(cls, child: Variable, parents: Sequence[Variable]) -> Gaussian:
        return cls(0, 1, weights=zero_weights(parents), scale=child.scale)

    def statistics(
        self, own: Column, columns: Mapping[str, Column], weights: Floats | None, prior: Prior
    ) -> Statistics:
        design = Design(self.predictor, prior)
        terms, (mean, sd) = design.matrix(columns, len(own), spare=1), self._usual(prior)
        if self.scale and self.iterative:
            means = design.coefficients @ terms[:-1]
            return [least_squares.of_spans(terms, self.scale.spans(own), means, self.sd, weights)]
        terms[-1] = self.scale.score(own) if self.scale else (own - mean) / sd
        return [(terms if weights is None else terms * weights) @ terms.T]

    def residuals(self, own: Column, columns: Mapping[str, Column]) -> Floats:
        scores = self.scale.score(own) if self.scale else own
        return np.asarray(scores - self.predictor(columns))[None]

    def coefficients(self, prior: Prior) -> Floats:
        found, (mean, sd) = super().coefficients(prior), self._usual(prior)
        found[0] -= mean
        return found / sd

    def with_coefficients(
        self, coefficients: Floats, prior: Prior, spread: float = 1.0
    ) -> Gaussian:
        mean, sd = self._usual(prior)
        found = Design(self.predictor, prior).arguments(coefficients * sd)
        return Gaussian(mean + found.pop("intercept"), spread * sd, scale=self.scale, **found)

    def _moved(self, coefficients: Floats, prior: Prior) -> Gaussian:
        return self.with_coefficients(coefficients, prior, self.variance(prior) ** 0.5)

    def quadratic(self, statistics: Statistics, prior: Prior) -> Quadratic:
        return least_squares.quadratic(statistics[0], self.variance(prior))

    def variance(self, prior: Prior) -> float:
        """Of its noise, in standardised units."""
        return (self.sd / self._usual(prior)[1]) ** 2

    def suited(self, alike: Alike, prior: Prior) -> list[Prior]:
        moments = [statistics[0] for _, statistics in alike]
        now = [each.variance(prior) for each, _ in alike] if self.iterative else None
        return least_squares.suited(moments, self.layout(prior), self.unit, prior, now)

    def refit(self, statistics: Statistics, prior: Prior) -> Gaussian:
        if not self.iterative:
            coefficients, variance = least_squares.solved(statistics[0], prior)
            return self.with_coefficients(coefficients, prior, variance**0.5)
        at, now = self.coefficients(prior), self.variance(prior)
        coefficients, variance = least_squares.solved(statistics[0], prior, (at, now))
        step = prior.step / max(1, np.abs(coefficients - at).max() / 3)
        spread = now**0.5 * float(np.clip(variance / now, 0.2, 4)) ** (step / 2)
        return self.with_coefficients(at + step * (coefficients - at), prior, spread)

    def log_prior(self, prior: Prior) -> float:
        return least_squares.log_prior(self.coefficients(prior), self.variance(prior), prior)

    def log_marginal(self, sums: Statistics, rows: Floats, imagined: Imagined) -> Floats:
        """The normal-Wishart one, from the moments of the terms and the variable itself."""
        if self.iterative:
            usual = imagined.typical[0]
            at = np.linalg.solve(usual[:-1, :-1] + 1e-4 * np.eye(len(usual) - 1), usual[:-1, -1])
            ours, typical = (
                least_squares.slopes_at(each[0], at, self.sd**2)
                for each in (sums, imagined.typical)
            )
            return super().log_marginal(ours, rows, imagined._replace(typical=typical))
        prior = imagined.rows * (imagined.typical[0] + 1e-6 * np.eye(sums[0].shape[-1]))

        def normaliser(moments: Floats, count: Floats | float) -> Floats:
            logs, half = np.log(np.linalg.cholesky(moments).diagonal(0, -1, -2)), (count + 1e-9) / 2
            return np.asarray(gammaln(half) - 2 * half * logs[..., -1] - logs[..., :-1].sum(-1))

        return normaliser(sums[0] + prior, rows + imagined.rows) - normaliser(prior, imagined.rows)

    def as_prior(self, prior: Prior) -> Prior:
        prior = super().as_prior(prior)
        return prior._replace(spread=(max(self.cases, 1e-9), self.variance(prior)))

    def _past_ridge(self, prior: Prior) -> Floats:
        """The cases that it has seen say less, if the noise has proved larger."""
        share = prior.spread[1] / self.variance(prior) if prior.past and prior.spread else 1
        return share * self.belief(prior)[1]

    def _influence(self, pulls: Pulls, prior: Prior) -> list[Any]:
        means = self.predictor(pulls.columns)
        own = self.scale.spans(pulls.own) if self.scale else (pulls.own, pulls.own)
        first, left = least_squares.standardised(own, means, self.sd)
        terms = Design(self.predictor, prior).matrix(pulls.columns, len(first))
        slopes = pulls.summed(terms * first) / self.variance(prior) ** 0.5
        by_spread = pulls.summed((first**2 + left - 1)[None]) / max(2 * self.cases, 1) ** 0.5
        # Its sd is itself a guess, so the doubt grows to what Student's t gives at 95%.
        freedom = max(self.cases - len(terms), 1)
        wider = stdtrit(freedom, 0.975) / stdtrit(np.inf, 0.975)
        return [wider * whitened(slopes, self.experience), wider * by_spread]

    def _usual(self, prior: Prior) -> tuple[float, float]:
        return (0.0, 1.0) if self.scale else prior.scales.get(prior.name, (0.0, 1.0))

    def _value(self, scores: Any) -> Floats:
        return self.scale.value(scores) if self.scale else np.asarray(scores)
