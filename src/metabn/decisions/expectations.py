"""The passes of a plan whose tables carry utility beside probability."""

from collections.abc import Iterable
from math import inf

import numpy as np

from metabn.decisions.stakes import Numbers
from metabn.inference.contraction.passes import Passes
from metabn.inference.contraction.plan import Plan
from metabn.inference.contraction.primitives import Product, Semiring
from metabn.inference.contraction.underflow import ARITHMETIC
from metabn.model import Column, Floats, log, log_sum

_TIE = 1e-13  # options whose worth differs by less than this share tie, and the first wins
_FAINT = 1e-290  # a probability below this has lost its digits


class Expectations(Passes):
    """Tables have a first axis more: probability, and then probability times utility, if any.

    In logarithms, which have no sign, gains and losses take a layer each. Under a `tolerance`,
    which needs logarithms, the second layer is the probability times exp(-utility / tolerance).
    """

    def __init__(self, plan: Plan, semiring: Semiring, tolerance: float | None) -> None:
        self.tolerance, self.linear = tolerance, semiring == "sum"
        super().__init__(plan, semiring)
        self.unit = self.unit[None]

    def start(self, policies: Iterable[Floats], numbers: Numbers) -> list[Floats]:
        """The plan's inputs."""
        factors = [table[None] for table in self.inputs(numbers.problem.factors, {})[:-1]]
        payoffs = [self._layered(each.values) for each in numbers.payoffs]
        return [*map(self.plain, policies), *payoffs, *factors, self.unit]

    def plain(self, chances: Floats) -> Floats:
        return (chances if self.linear else log(chances))[None]

    def summed(self, table: Floats, axes: tuple[int, ...]) -> Floats:
        return (
            np.asarray(table.sum(axes) if self.linear else log_sum(table, axes)) if axes else table
        )

    def possible(self, table: Floats) -> Column:
        return np.asarray(table[0] > (_FAINT if self.linear else -inf))

    def chances(self, table: Floats, total: Floats) -> Floats:
        if self.linear:
            return np.where(self.possible(table), table[0] / total, 0)
        return np.asarray(np.exp(table[0] - total))

    def means(self, table: Floats) -> Floats:
        """The expected utility or certainty equivalent in each cell; 0 where the cell cannot be."""
        if len(table) == 1:
            return np.zeros(table.shape[1:])
        weights = np.where(possible := self.possible(table), table[0], inf)
        if self.linear:
            return np.asarray(table[1] / weights)
        if self.tolerance:
            return np.where(possible, self.tolerance * (weights - np.maximum(table[1], -1e300)), 0)
        gains, losses = np.exp(table[1:] - weights)
        return np.asarray(gains - losses)

    def best(self, means: Floats) -> Column:
        """A mask of the options, along the last axis, that no other beats."""
        top = means.max(axis=-1, keepdims=True)
        return np.asarray(means >= top - _TIE * (np.abs(top) + (self.tolerance or 0) / 10))

    def _layered(self, utilities: Floats) -> Floats:
        ones = np.ones(utilities.shape)
        if self.tolerance:
            return np.array([log(ones), -utilities / self.tolerance])
        if self.linear:
            return np.array([ones, utilities])
        return log(np.array([ones, np.maximum(utilities, 0), np.maximum(-utilities, 0)]))

    def _product(self, a: int, b: int, out: int, result: int) -> Product:
        multiply = super()._product(a, b, out, result)
        add, multiplies = ARITHMETIC[self.semiring].add, bool(self.tolerance)

        def run(x: Floats, y: Floats) -> Floats:
            p = multiply(x[0], y[0])
            if len(x) == len(y) == 1:
                return p[None]
            if multiplies:
                return np.array([p, multiply(x[-1], y[-1])])
            left = [multiply(x[i], y[0]) for i in range(1, len(x))]
            right = [multiply(x[0], y[i]) for i in range(1, len(y))]
            return np.array([p, *(map(add, left, right) if left and right else left or right)])

        return run
