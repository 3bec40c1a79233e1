"""One distribution, fitted to whole rows that are in memory."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from metabn.model.columns import Column
from metabn.model.distribution import Distribution
from metabn.model.factor import Floats, log_sum
from metabn.model.prior import Prior, Statistics
from metabn.model.variable import Variable


class Family(NamedTuple):
    """The rows of a variable and its parents.

    Each row may come in several copies, with its parents' gaps drawn anew. `drawn_under` then
    holds, by row and copy, the variable's log density when they were drawn.
    """

    variables: Mapping[str, Variable]
    own: Column
    columns: Mapping[str, Column]
    drawn_under: Floats | None = None
    weights: Floats | None = None  # of rows that come without copies

    @property
    def size(self) -> int:
        """How many rows there are, whatever they weigh."""
        return len(self.own if self.drawn_under is None else self.drawn_under)

    def statistics(self, bound: Distribution, prior: Prior) -> Statistics:
        weights = self.weights if self.drawn_under is None else self._copies(bound)[1].ravel()
        return bound.statistics(self.own, self.columns, weights, prior)

    def log_likelihood(self, bound: Distribution) -> float:
        """With copies, it is so up to a constant."""
        if self.drawn_under is None:
            logs = bound.log_density(self.own, self.columns)
            return float(logs.sum() if self.weights is None else self.weights @ logs)
        return float(self._copies(bound)[0].sum())

    def _copies(self, bound: Distribution) -> tuple[Floats, Floats]:
        """Each row's log likelihood, and each copy's share in it."""
        assert self.drawn_under is not None
        logs = bound.log_density(self.own, self.columns).reshape(self.drawn_under.shape)
        logs = logs - self.drawn_under + self.drawn_under[:, :1]
        totals = log_sum(logs, axis=1)
        return totals, np.exp(logs - np.maximum(totals, -1e300)[:, None])

    def pieces(self, bound: Distribution) -> list[tuple[Distribution, Family]]:
        """Each part that is fitted on its own, with the first copy of its rows."""
        step, found = len(self.own) // self.size, []
        for part, own, at in bound.pieces(self.own[::step]):
            columns = {name: column[::step][at] for name, column in self.columns.items()}
            weights = None if self.weights is None else self.weights[at]
            found.append((part, Family(self.variables, own, columns, weights=weights)))
        return found

    def remembered(self, bound: Distribution, prior: Prior) -> Distribution:
        """With the experience of these rows, to which it was fitted under this prior."""
        rows = self.size if self.weights is None else float(self.weights.sum())
        return bound.experienced(self.statistics(bound, prior), rows, prior)

    def fitted[D: Distribution](
        self, start: D, prior: Prior, steps: int, suiting: int = 0
    ) -> tuple[D, Prior]:
        """After this many steps, of which the first `suiting` also suit the prior to the rows."""
        bound = start.checked(self.variables)
        for number in range(steps if bound.iterative or self.drawn_under is not None else 1):
            statistics = self.statistics(bound, prior)
            if number < suiting:
                (prior,) = bound.suited([(bound, statistics)], prior)
            bound = bound.refit(statistics, prior).checked(self.variables)  # type: ignore[assignment]
        return bound, prior
