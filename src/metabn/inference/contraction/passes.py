"""Running a plan with the NumPy primitives."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from metabn.inference.contraction.plan import Plan
from metabn.inference.contraction.primitives import Product, Semiring, product
from metabn.model import Column, Factor, Floats


class Passes:
    """The forward and backward passes of one plan, in one semiring."""

    def __init__(self, plan: Plan, semiring: Semiring) -> None:
        self.plan = plan
        self.semiring: Semiring = semiring
        self.unit = np.array(float(semiring == "sum"))
        self._forward = [
            self._product(a, b, c, c) for c, (a, b) in enumerate(plan.steps, plan.inputs)
        ]
        self._backward: dict[int, tuple[Product, int]] = {}

    def inputs(self, factors: Iterable[Factor], cut: Mapping[int, int]) -> list[Floats]:
        """The tables that the plan starts from, where the cutset has these states."""
        if cut:
            factors = [factor.given(cut) for factor in factors]
        if self.semiring == "sum":
            return [*[factor.values for factor in factors], self.unit]
        return [*[factor.logs() for factor in factors], self.unit]

    def forward(self, tables: list[Floats]) -> list[Floats]:
        """Extend the inputs with every step's result. The last is the answer."""
        for multiply, (a, b) in zip(self._forward, self.plan.steps, strict=True):
            tables.append(multiply(tables[a], tables[b]))
        return tables

    def redo(self, tables: list[Floats], stale: Iterable[int]) -> None:
        """Make these results anew, in this order, after some inputs have changed."""
        steps, products, first = self.plan.steps, self._forward, self.plan.inputs
        for c in stale:
            a, b = steps[c - first]
            tables[c] = products[c - first](tables[a], tables[b])

    def backward(
        self, tables: Sequence[Floats], wanted: Iterable[int], root: Floats | None = None
    ) -> dict[int, Floats]:
        """Derivatives of the total by the `wanted` inputs.

        `wanted` also holds the results that they feed, each table after the one that it feeds.
        If the last result keeps variables, `root` weighs its cells.
        """
        feeds = self.plan.feeds
        slopes = {len(tables) - 1: self.unit if root is None else root}
        pending = None
        for t in wanted:
            c = feeds[t]
            if pending is not None and pending != c:
                del slopes[pending]  # both its operands are done: free it
            pending = c
            slopes[t] = self.slope(tables, t, slopes[c])
        return slopes

    def slope(self, tables: Sequence[Floats], t: int, above: Floats) -> Floats:
        """The derivative by one table, from that by the result that it feeds."""
        if (known := self._backward.get(t)) is None:
            c = self.plan.feeds[t]
            other = sum(self.plan.steps[c - self.plan.inputs]) - t
            known = self._backward[t] = self._product(c, other, t, c), other
        return known[0](above, tables[known[1]])

    def trace(
        self,
        tables: Sequence[Floats],
        choose: Callable[[Floats], Column],
        steps: Sequence[int],
        start: Mapping[int, Column] | None = None,
    ) -> dict[int, Column]:
        """Give a state to each variable that these steps eliminate, going back from the root.

        `choose` takes rows of log weights, one for each case, and picks a column in each.
        """
        plan, first = self.plan, self.plan.inputs
        states = dict(start or {})
        for step in reversed(steps):
            a, b = plan.steps[step]
            kept = plan.scopes[first + step]
            if free := [v for v in dict.fromkeys(plan.scopes[a] + plan.scopes[b]) if v not in kept]:
                shape = [plan.sizes[v] for v in free]
                at = {v: states[v][:, None] for v in kept}
                at.update(zip(free, np.indices(shape).reshape(len(free), 1, -1), strict=True))
                x, y = (tables[t][tuple([at[v] for v in plan.scopes[t]])] for t in (a, b))
                picks = choose(x * y if self.semiring == "sum" else x + y)
                states.update(zip(free, np.unravel_index(picks, shape), strict=True))
        return states

    def _product(self, a: int, b: int, out: int, result: int) -> Product:
        plan, semiring = self.plan, self.semiring
        step, scopes = result - plan.inputs, plan.scopes
        if semiring == "max" and step < plan.sums:
            semiring = "log"
        return product(scopes[a], scopes[b], scopes[out], plan.sizes, plan.work[step], semiring)
