"""Discrete children of continuous parents: logit, probit and softmax."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
lazy from scipy.linalg import block_diag

from metabn.errors import ModelError
from metabn.model.columns import Column
from metabn.model.experience import Experience
from metabn.model.factor import Floats, log_sum
from metabn.model.parts import normal
from metabn.model.parts.arguments import as_mapping, plain
from metabn.model.parts.computed import Computed
from metabn.model.parts.predictor import (
    Inputs,
    Predictor,
    as_terms,
    parents_in,
    plain_terms,
    renamed_in,
    zero_weights,
)
from metabn.model.parts.regression import Regression, Weighted
from metabn.model.prior import Prior, Statistics
from metabn.model.variable import Variable, as_names
lazy from metabn.model.parts.design import Design
lazy from metabn.model.parts.shrinkage import Layout, states_root


class _Link(Regression, Computed):
    domain, adjustable = "categories", ("intercept", "weights", "terms")

    def __init__(
        self,
        intercept: float,
        weights: Mapping[Any, Any],
        *,
        states: Iterable[object] = ("yes", "no"),
        terms: Iterable[Any] = (),
        cases: float | None = None,
    ) -> None:
        super().__init__(intercept, weights, cases=cases)
        self.terms = as_terms(terms)
        self.parents = parents_in(self.weights, self.terms)
        self.states = as_names(states)
        if len(self.states) != 2:
            raise ModelError(f"A {type(self).__name__} has two states; for more, use Softmax.")

    @classmethod
    def blank(cls, child: Variable, parents: Sequence[Variable]) -> Self:
        return cls(0, zero_weights(parents), states=child.states)

    def arguments(self) -> dict[str, Any]:
        numbers = {"intercept": self.intercept, "weights": plain(self.weights)}
        return {**numbers, "states": list(self.states), **plain_terms(self.terms)}

    def log_rows(self, columns: Mapping[str, Column]) -> Floats:
        score = self.predictor(columns)
        return self._log_link(np.stack([score, -score], axis=-1))

    def log_density(self, own: Column, columns: Mapping[str, Column]) -> Floats:
        return self._log_link(np.asarray(self.predictor(columns) * (1 - 2 * own)))

    def derivatives(self, own: Column, score: Floats) -> tuple[Floats, Floats]:
        sign = 1 - 2 * own  # the link is symmetric, so the second state mirrors the first
        slope, bend = self._derivatives(np.asarray(score * sign))
        return slope * sign, bend

    @abstractmethod
    def _log_link(self, score: Floats) -> Floats: ...

    @abstractmethod
    def _derivatives(self, score: Floats) -> tuple[Floats, Floats]:
        """The first derivative of `_log_link`, and minus the second."""


class Logit(_Link):
    """The first of two `states` has the chance 1 / (1 + e^-s), for s = `intercept` + `weights`.

    `terms` add curves and interactions to s, and `cases` its experience, as in a `Gaussian`.

    >>> buys = mb.Logit(6, {"Cost": -1, "Sale": {"yes": 2}})
    """

    kind, log_concave = "logit", True

    def _log_link(self, score: Floats) -> Floats:
        return np.asarray(np.minimum(score, 0) - np.log1p(np.exp(-np.abs(score))))

    def _derivatives(self, score: Floats) -> tuple[Floats, Floats]:
        miss = np.exp(self._log_link(-score))
        return miss, miss * (1 - miss)


class Probit(_Link):
    """The first of two `states` has the standard normal cdf of `intercept` + `weights`.

    `terms` add curves and interactions, and `cases` its experience, as in a `Gaussian`.

    >>> buys = mb.Probit(6, {"Cost": -1})
    """

    kind, log_concave = "probit", True

    def _log_link(self, score: Floats) -> Floats:
        return normal.log_cdf(score)

    def _derivatives(self, score: Floats) -> tuple[Floats, Floats]:
        ratio = np.exp(-0.5 * score**2 - normal.LOG_ROOT_TAU - normal.log_cdf(score))
        return ratio, np.clip(ratio * (ratio + score), 0, 1)


class Softmax(Weighted, Computed):
    """`scores` is `{state: (intercept, weights)}`; a state's chance is in proportion to e^score.

    A third item may give a state's terms, and `cases` its experience, as in a `Gaussian`.

    >>> mode = mb.Softmax({"walk": (2, {"Distance": -1}), "bus": (0, {}), "car": (-1, {})})
    """

    kind, domain, adjustable = "softmax", "categories", ("scores",)
    log_concave = True

    def __init__(self, scores: Mapping[Any, Any], *, cases: float | None = None) -> None:
        self.experience = Experience.stated(cases)
        pairs, self._terms = {}, []
        for state, score in as_mapping(scores, "A Softmax").items():
            if isinstance(score, Mapping) and score.keys() - {"terms"} == {"intercept", "weights"}:
                score = score["intercept"], score["weights"], score.get("terms", ())
            if not isinstance(score, Sequence) or len(score) not in (2, 3):
                raise ModelError(
                    f"The state {state!r} needs an intercept and weights, not {score!r:.200}."
                )
            pairs[state] = score[0], as_mapping(score[1], f"The weights of {state!r}")
            self._terms.append(as_terms(score[2] if len(score) > 2 else ()))
        self.scores, self.states = frozendict(pairs), as_names(pairs)
        each = map(parents_in, [weights for _, weights in pairs.values()], self._terms)
        self.parents = tuple(dict.fromkeys(name for names in each for name in names))
        if len(self.states) < 2:
            raise ModelError("A Softmax needs two or more states.")

    def bind(self, variables: Mapping[str, Variable]) -> None:
        given = zip(self.scores.values(), self._terms, strict=True)
        self._predictors = [Predictor(b, w, variables, terms) for (b, w), terms in given]
        pairs = [(each.intercept, each.weights) for each in self.predictors]
        self.scores = frozendict(zip(self.states, pairs, strict=True))
        self._terms = [each.terms for each in self.predictors]
        self._variables = {name: variables[name] for name in self.parents}
        self.log_concave = not any(each.curved for each in self.predictors)
        shapes = [(p.listed, [*p.slopes], [parts for _, parts in p.terms]) for p in self.predictors]
        self._alike = all(shape == shapes[0] for shape in shapes)
        self._check_experience()

    @property
    def predictors(self) -> list[Predictor]:
        return self._predictors

    def arguments(self) -> dict[str, Any]:
        given = zip(self.scores.items(), self._terms, strict=True)
        return {
            "scores": {
                state: {"intercept": b, "weights": plain(w), **plain_terms(terms)}
                for (state, (b, w)), terms in given
            }
        }

    @classmethod
    def blank(cls, child: Variable, parents: Sequence[Variable]) -> Self:
        return cls(dict.fromkeys(child.states, (0, zero_weights(parents))))

    @property
    def free_parameters(self) -> int:
        counts = [each.free_parameters for each in self.predictors]
        return sum(counts) - min(counts)

    def renamed(self, names: Mapping[str, str]) -> Softmax:
        scores = self.arguments()["scores"]
        return Softmax({state: renamed_in(each, names) for state, each in scores.items()})

    def log_rows(self, columns: Mapping[str, Column]) -> Floats:
        inputs = Inputs(self._variables, columns)
        scores = np.array(np.broadcast_arrays(*[each(columns, inputs) for each in self.predictors]))
        scores -= scores.max(axis=0)
        return np.asarray(np.moveaxis(scores - np.log(np.exp(scores).sum(axis=0)), 0, -1))

    def statistics(
        self, own: Column, columns: Mapping[str, Column], weights: Floats | None, prior: Prior
    ) -> Statistics:
        designs = self.designs(prior)
        matrices = [d.matrix(columns, len(own)) for d in designs[: 1 if self._alike else None]]
        matrices *= len(designs) // len(matrices)
        scores = np.array([d.coefficients @ x for d, x in zip(designs, matrices, strict=True)])
        chances = np.exp(scores - log_sum(scores, axis=0))
        roots = np.ones(len(own)) if weights is None else np.sqrt(weights)
        expected = np.vstack([x * (p * roots) for x, p in zip(matrices, chances, strict=True)])
        gradient, curvature, at = [], -(expected @ expected.T), 0
        for state, terms in enumerate(matrices):
            block = slice(at, at := at + len(terms))
            curvature[block, block] += expected[block] * roots @ terms.T
            gradient.append(terms @ (((own == state) - chances[state]) * roots**2))
        return [np.concatenate(gradient), curvature]

    def residuals(self, own: Column, columns: Mapping[str, Column]) -> Floats:
        return np.asarray(
            ((own[:, None] == np.arange(len(self.states))) - np.exp(self.log_rows(columns))).T
        )

    def layout(self, prior: Prior) -> Layout:
        size, designs = len(self.states), self.designs(prior)
        if self._alike:  # a parent's weights then have one variance in all states
            root, groups, sorts, names = designs[0].layout
            across = states_root(size, prior.name in prior.ordered, tuple(range(size)))
            return Layout(
                np.asarray(np.kron(across, root), np.float64), np.tile(groups, size), sorts, names
            )
        roots, each, every, _ = zip(*[design.layout for design in designs], strict=True)
        starts = np.cumsum([0, *map(len, every)])
        groups = np.concatenate([own + start for own, start in zip(each, starts, strict=False)])
        return Layout(block_diag(*roots), groups, np.concatenate(every))

    def with_coefficients(self, coefficients: Floats, prior: Prior) -> Softmax:
        designs = self.designs(prior)
        parts = np.split(coefficients, np.cumsum([design.width for design in designs])[:-1])
        return Softmax(dict(zip(self.states, map(Design.arguments, designs, parts), strict=True)))
