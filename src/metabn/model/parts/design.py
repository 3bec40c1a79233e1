"""A predictor's weights as standardised coefficients, which is how they are fitted."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np

from metabn.model.columns import Column
from metabn.model.factor import Floats
from metabn.model.parts.predictor import Inputs, Predictor, plain_terms
from metabn.model.parts.shrinkage import CURVE, LEVEL, PAIR, WEIGHT, Layout, states_root
from metabn.model.prior import Prior

_WEIGHT_SD = 2.5  # of a standardised weight, under a prior of strength 1
_INTERCEPT_SD = 10.0


class Design:
    """Its columns are 1, the continuous parents, the listed states, and then the terms."""

    def __init__(self, predictor: Predictor, prior: Prior) -> None:
        self._predictor, self._prior = predictor, prior
        scales = {
            name: (0.0, 1.0) if each.scale or each.states else prior.scales.get(name, (0.0, 1.0))
            for name, each in predictor.variables.items()
        }
        self._scales = {name: scales[name] for name in predictor.slopes}
        self._states = [
            (n, s, c) for n, codes in predictor.listed.items() for s, c in codes.items()
        ]
        self._units = [prod([scales[p.name][1] for p in parts]) for _, parts in predictor.terms]
        self.width = predictor.width

    def matrix(self, columns: Mapping[str, Column], count: int, spare: int = 0) -> Floats:
        """By column and row, with `spare` more columns left to fill."""
        inputs, found = (
            Inputs(self._predictor.variables, columns),
            np.empty((self.width + spare, count)),
        )
        found[0], at = 1, 1
        for name, (mean, sd) in self._scales.items():
            found[at], at = (inputs[name] - mean) / sd, at + 1
        for name, codes in self._predictor.listed.items():
            found[at : at + len(codes)] = columns[name] == np.array([*codes.values()], int)[:, None]
            at += len(codes)
        for i, ((_, parts), unit) in enumerate(
            zip(self._predictor.terms, self._units, strict=True)
        ):
            found[at + i] = prod([inputs[part] for part in parts], start=1 / unit)
        return found

    @property
    def coefficients(self) -> Floats:
        predictor, scales = self._predictor, self._scales
        at_means = predictor.intercept + sum(w * scales[n][0] for n, w in predictor.slopes.items())
        slopes = [w * scales[name][1] for name, w in predictor.slopes.items()]
        shifts = [predictor.shifts[name][code] for name, _, code in self._states]
        terms = [w * unit for (w, _), unit in zip(predictor.terms, self._units, strict=True)]
        return np.array([at_means, *slopes, *shifts, *terms])

    def arguments(self, coefficients: Floats) -> dict[str, Any]:
        """The intercept, weights and terms that these coefficients stand for."""
        intercept, *rest = coefficients.tolist()
        weights: dict[str, Any] = {name: {} for name in self._predictor.weights}
        values = iter(rest)
        for name, (mean, sd) in self._scales.items():
            weights[name] = next(values) / sd
            intercept -= mean * weights[name]
        for name, state, _ in self._states:
            weights[name][state] = next(values)
        pairs = zip(self._predictor.terms, self._units, values, strict=True)
        terms = tuple([(value / unit, parts) for (_, parts), unit, value in pairs])
        return {"intercept": intercept, "weights": weights, **plain_terms(terms)}

    @property
    def ridge(self) -> Floats:
        """The precision of each coefficient, under a prior that was not suited to the rows."""
        sds = np.array([_INTERCEPT_SD, *[_WEIGHT_SD] * (self.width - 1)])
        return np.asarray(np.maximum(self._prior.strength / sds**2, 1e-6))

    @property
    def layout(self) -> Layout:
        predictor, root = self._predictor, np.eye(self.width)
        keys: list[tuple[int, tuple[str, ...]]] = [
            (LEVEL, ()),
            *[(WEIGHT, (name,)) for name in self._scales],
        ]
        for name, listed in predictor.listed.items():
            block = slice(len(keys), len(keys) + len(listed))
            size, ordered = len(predictor.shifts[name]), name in self._prior.ordered
            root[block, block] = states_root(size, ordered, tuple(listed.values()))
            keys += [(WEIGHT, (name,))] * len(listed)
        for _, parts in predictor.terms:
            keys.append((CURVE if len(parts) == 1 else PAIR, tuple([p.name for p in parts])))
        numbers = {key: i for i, key in enumerate(dict.fromkeys(keys))}
        sorts, names = zip(*numbers, strict=True)
        return Layout(root, np.array([numbers[key] for key in keys]), np.array(sorts), names)
