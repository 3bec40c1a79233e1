"""What each parent is worth to a variable, from one fit on all of them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import compress
from math import prod
from typing import Any

import numpy as np

from metabn.learning.parameters.choosing import chosen_family, scores_of
from metabn.learning.parameters.templates import weighted
from metabn.learning.structure.constraints import Constraints
from metabn.learning.structure.scores import members
from metabn.model import Column, Distribution, Floats, Prior, Rows, Variable
from metabn.model.fitting import Family
from metabn.model.parts.picking import row_of
from metabn.model.parts.regression import Weighted
from metabn.model.parts.shrinkage import LEVEL, WEIGHT, Shrunk, shrunk
from metabn.model.parts.smoothing import left_out

MOST_CELLS = 100_000  # of a table
DOUBT = 25  # nats, over the number of rows: evidence from few rows flatters the larger family


class Weighing:
    """One variable's additive family on many parents, to second order around its best fit."""

    def __init__(self, blank: Weighted, family: Family, prior: Prior, steps: int) -> None:
        fitted, prior = family.fitted(blank, prior, steps, suiting=steps)
        self._unit = fitted.unit
        self._quadratic = fitted.quadratic(family.statistics(fitted, prior), prior)
        self.layout, at = fitted.layout(prior), fitted.coefficients(prior)
        self._offset = family.log_likelihood(fitted) - self._height(at)
        self.whole = shrunk(
            self._quadratic, self.layout, fitted.unit, prior.belief and prior.belief.variances, 1
        )

    def of(self, kept: Column) -> Shrunk:
        """With only these groups of weights, and the level."""
        kept = kept | (self.layout.sorts == LEVEL)
        part = self.layout.among(self._quadratic, kept)
        return shrunk(*part, self._unit, self.whole.variances[kept], rounds=2)

    def held_out(self, kept: Column) -> float:
        """About the log likelihood that each row would have if it were left out."""
        found, at = self.of(kept), np.zeros(len(self.layout.groups))
        at[(kept | (self.layout.sorts == LEVEL))[self.layout.groups]] = found.coefficients
        return self._offset + self._height(at) - found.freedom

    def groups_of(self, parents: Iterable[Variable]) -> Column:
        """Their plain weights, without curves or pairs."""
        wanted = {(each.name,) for each in parents}
        own = np.array([each in wanted for each in self.layout.names])
        return np.asarray(own & (self.layout.sorts == WEIGHT))

    def names_in(self, kept: Column) -> set[str]:
        return {name for names in compress(self.layout.names, kept) for name in names}

    def ranked(self, first: Column) -> list[int]:
        """The groups of plain weights: those in `first`, and then the best."""
        order = np.argsort(-self.whole.worths - 1e9 * first)
        return list(order[self.layout.sorts[order] == WEIGHT].tolist())

    def _height(self, at: Floats) -> float:
        return float(at @ (self._quadratic.pull - self._quadratic.curvature @ at / 2))


class Weigher:
    """Whole rows, by which families are compared. Variables past `rules.count` group contexts."""

    def __init__(
        self,
        variables: Sequence[Variable],
        rows: Rows[str],
        seen: Mapping[str, Column],
        rules: Constraints,
        ordered: frozenset[str],
    ) -> None:
        """`seen` masks the rows in which each variable was observed, and not filled in."""
        self.variables, self.rows, self.seen, self.rules = variables, rows, seen, rules
        self._ordered = ordered
        # Numbers are held as scores, so that no scale is worked out again.
        self.plain = {each.name: Variable(each.name, each.states) for each in variables}
        self.columns = {each.name: scores_of(each, rows) for each in variables}
        self.scored = rows.with_columns(self.columns)
        numbers = {each.name: self.columns[each.name] for each in variables if not each.states}
        self._scales = {n: (float(c.mean()), float(c.std()) or 1.0) for n, c in numbers.items()}

    def weighing(
        self, child: Variable, parents: Sequence[Variable], terms: Sequence[Any] = ()
    ) -> Weighing:
        name, seen, names = child.name, self.seen[child.name], [each.name for each in parents]
        rows = slice(None) if seen.all() else seen
        some = Rows({n: self.columns[n][rows] for n in (*names, name)}, int(seen.sum())).merged()
        family = Family(self.plain, some.columns[name], some.columns, weights=some.weights)
        blank = weighted(self.plain[name], [self.plain[n] for n in names], terms)
        prior = Prior(name, 1.0, self._scales, int(seen.sum()), ordered=self._ordered)
        return Weighing(blank, family, prior, 5 if terms else 3)

    def as_table(self, child: Variable, parents: Sequence[Variable]) -> float:
        """The log likelihood of a table, with each row left out in turn."""
        shape, seen = [len(each.states) for each in (*parents, child)], self.seen[child.name]
        if not 0 < prod(shape) <= MOST_CELLS:
            return -np.inf
        cells = row_of([self.columns[each.name][seen] for each in (*parents, child)], shape)
        return left_out(np.bincount(cells, minlength=prod(shape)).reshape(shape).astype(np.float64))

    def chosen(self, child: Variable, parents: Sequence[Variable]) -> Distribution:
        return chosen_family(child, self.real(parents), self.rows)

    def real(self, parents: Sequence[Variable]) -> list[Variable]:
        """Groups of contexts are weighed like parents, but act through switches."""
        return [each for each in parents if each not in self.variables[self.rules.count :]]

    def as_plain(self, variables: Iterable[Variable]) -> list[Variable]:
        return [self.plain[each.name] for each in variables]

    def required(self, v: int) -> list[Variable]:
        return self.at(members(self.rules.required[v]))

    def at(self, numbers: Iterable[int]) -> list[Variable]:
        return [self.variables[v] for v in numbers]

    def named(self, names: Collection[str]) -> list[Variable]:
        return [each for each in self.variables if each.name in names]
