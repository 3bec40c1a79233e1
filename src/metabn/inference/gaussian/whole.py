"""A network of Gaussians alone, held as one system that each question conditions."""

from collections.abc import Callable
from functools import cached_property
from math import inf

import numpy as np

from metabn.errors import TooLarge
from metabn.inference.gaussian.system import System
from metabn.model import Evidence, Floats, Model
from metabn.results.mixture import Mixture, Normal

_MOST_VARIABLES = 500  # beyond this, pruning for each question is quicker
_MOST_FINDINGS = 40  # for a projection
_LEAST_SHARE = 1e-3  # of its prior variance that a variable must keep, or that would lose digits


class Whole:
    """Its answers are None where the evidence is impossible."""

    def __init__(self, model: Model, memory: int) -> None:
        if len(model.continuous) < len(model.names) or len(model.names) > _MOST_VARIABLES:
            raise TooLarge("The network is not one small Gaussian.")
        self._system = System(model, {v: {} for v in model.order}, 1, memory)

    def log_total(self, evidence: Evidence) -> float:
        return float(self._system.solve(evidence.numbers).log_likelihood[0])

    def mixtures(self, evidence: Evidence) -> Callable[[int], Mixture] | None:
        """A way to get any variable's posterior."""
        if not (moments := self._projected(evidence.numbers)):
            solved = self._system.solve(evidence.numbers)
            if solved.log_likelihood[0] == -inf:
                return None
            moments = solved.moments[0][0], solved.moments[1][0]
        (means, sds), places = (each.tolist() for each in moments), self._system.places

        def mixture(v: int) -> Mixture:
            plain, scale = Normal(means[places[v]], sds[places[v]]), self._system.scales.get(v)
            if scale and v in evidence.numbers:
                return Normal(evidence.numbers[v], 0.0)
            return Mixture(plain.weights, plain.means, plain.sds, scale) if scale else plain

        return mixture

    @cached_property
    def _prior(self) -> tuple[Floats, Floats, Floats] | None:
        """By place: each variable's mean, its weights on independent noises, and its sd."""
        system, size = self._system, len(self._system.places)
        if system.scales or min(system.places, default=-1) < 0:
            return None
        solved, noises = system.solve(), np.eye(size, size + 1)
        with np.errstate(all="ignore"):
            values = np.array(
                [*solved.values(np.zeros(size + 1, np.intp), noises.__getitem__).values()]
            )
            means, weights = values[:, -1], values[:, :-1] - values[:, -1:]
            sds = np.sqrt(np.square(weights).sum(axis=1))
        least, most = sds.min(initial=1e50), (np.abs(means) + sds).max(initial=0)
        return (means, weights, sds) if 1e-50 < most * _LEAST_SHARE < least < 1e50 else None

    def _projected(self, numbers: dict[int, float]) -> tuple[Floats, Floats] | None:
        """The means and sds by a few dense products, if all are well scaled."""
        if not numbers or len(numbers) > _MOST_FINDINGS or not (prior := self._prior):
            return None
        (means, weights, sds), values = prior, np.array([*numbers.values()])
        seen = np.array([self._system.places[v] for v in numbers])
        basis, triangle = np.linalg.qr(weights[seen].T)
        along = weights @ basis
        left = np.square(sds) - np.square(along).sum(axis=1)
        left[seen] = np.square(triangle.diagonal())  # what each had left when it was seen
        if np.any(left < np.square(sds) * _LEAST_SHARE):
            return None
        means = means + along @ np.linalg.solve(triangle.T, values - means[seen])
        means[seen], left[seen] = values, 0.0
        return means, np.sqrt(left)
