"""How well each set of parents explains a variable. A set is an integer with a bit for each."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from math import log, prod

import numpy as np

from metabn.learning.cases import Cases
from metabn.learning.parameters.estimation import Estimator, Settings
from metabn.learning.parameters.templates import template
from metabn.learning.structure.additive import additive, with_covariance
from metabn.learning.structure.counting import packed, worths
from metabn.learning.structure.mixed import Mixed
from metabn.learning.structure.starting import runnable
from metabn.model import Column, Floats, Model, Rows, Variable
from metabn.model.families.gaussian import Gaussian

_IMAGINED = 1.0  # rows, for BDeu
_DOUBT = 80.0  # nats for each arc, over the number of rows: BIC is too eager on few


def members(mask: int) -> Iterator[int]:
    while mask:
        low = mask & -mask
        yield low.bit_length() - 1
        mask ^= low


class Scores:
    """On rows that have no empty cell. Each is computed once.

    "auto" is BIC with a further price on each arc, since the best of many candidates gains by luck.
    """

    def __init__(self, variables: Sequence[Variable], columns: Sequence[Column], kind: str) -> None:
        self._variables, self.kind = variables, kind
        self.sizes = [len(variable.states) for variable in variables]
        self.columns, self.rows, self.bayesian = columns, len(columns[0]), kind == "bdeu"
        self.known: list[dict[int, float]] = [{} for _ in variables]
        self._price = log(len(variables)) + _DOUBT / self.rows if kind == "auto" else 0.0
        self.packed = packed(self.sizes, columns, _IMAGINED if self.bayesian else 0.0, self._price)
        self._continuous = sum(1 << v for v, size in enumerate(self.sizes) if not size)
        if kind == "auto" and self._continuous:
            named = list(map(self._is_named, range(len(variables))))
            self.packed = with_covariance(self.packed, columns, named)

    def running[**P, R](self, kernel: Callable[P, R]) -> Callable[P, R]:
        return runnable(kernel, len(self.sizes), self.rows)

    def of_rows(self, rows: Column) -> Scores:
        return Scores(self._variables, [column[rows] for column in self.columns], self.kind)

    def of(self, child: int, parents: int) -> float:
        if (score := self.known[child].get(parents)) is None:
            if self.is_table(child, parents):
                score = float(self._tables(child, parents, np.array([-1]))[0])
            elif self._is_named(child):
                fit, count = self.likelihood(child, parents)
                score = fit - 0.5 * log(self.rows) * count - self._price * parents.bit_count()
            elif self.kind == "auto":
                score = self.running(additive)(self.packed, np.array([*members(parents), child]))
            else:
                score = self.mixed.best(child, list(members(parents)))[0]
            self.known[child][parents] = score
        return score

    def with_each(self, child: int, parents: int, extras: Sequence[int] | Column) -> Floats:
        """The scores with one more parent."""
        scores, more = np.empty(len(extras)), np.array(extras, np.int64)
        tables = (self.packed.sizes[more] > 0) & self.is_table(child, parents)
        if tables.any():
            scores[tables] = self._tables(child, parents, more[tables])
        scores[~tables] = [self.of(child, parents | 1 << v) for v in more[~tables].tolist()]
        return scores

    def is_table(self, child: int, parents: int) -> bool:
        return not (parents | 1 << child) & self._continuous

    def likelihood(self, child: int, parents: int) -> tuple[float, int]:
        """The log likelihood and the free parameters, with additive effects. It needs BIC."""
        if self._is_named(child):
            family = [*members(parents), child]
            return _fitted([self._variables[v] for v in family], [self.columns[v] for v in family])
        if not self.is_table(child, parents):
            return self.mixed.likelihood(child, list(members(parents)))
        count = self.count(child, parents)
        return self.of(child, parents) + 0.5 * log(self.rows) * count, count

    def count(self, child: int, parents: int) -> int:
        """The free parameters of a table over the discrete members, and of the numbers' weights."""
        sizes, size = [self.sizes[v] for v in members(parents)], self.sizes[child]
        if not size:
            return 2 + sum(each - 1 if each else 1 for each in sizes)
        return (prod(filter(None, sizes)) + sizes.count(0)) * (size - 1)

    @cached_property
    def mixed(self) -> Mixed:
        return Mixed(self.sizes, self.columns, self.bayesian, lambda v: self.of(v, 0))

    def _is_named(self, child: int) -> bool:
        """Whether it is a number in a family of the user's choice, which only fitting can score."""
        return self._variables[child].family not in (None, Gaussian) and not self.sizes[child]

    def _tables(self, child: int, parents: int, extras: Column) -> Floats:
        found = self.running(worths)(self.packed, np.array([*members(parents), child]), extras)
        return found[:, 0] - found[:, 1]


def _fitted(family: list[Variable], columns: list[Column]) -> tuple[float, int]:
    """The log likelihood and free parameters of the last variable, given the others."""
    *parents, child = [Variable(str(i), v.states, v.domain) for i, v in enumerate(family)]
    child.family = family[-1].family
    model = Model(
        {p.name: template(p, []) for p in parents} | {child.name: template(child, parents)}
    )
    rows = Rows(dict(zip(model.names, columns, strict=True)), len(columns[0]))
    settings = Settings(prior=1.0, max_iter=50, tol=1e-6, restarts=0, seed=0, memory=0)
    run = Estimator(model, Cases([rows]), settings, fixed=range(len(parents))).run(informed=False)
    best = run.model.distributions[-1]
    return float(best.log_density(columns[-1], rows.columns).sum()), best.free_parameters
