"""Utilities as tables over discrete variables, whatever they depend on.

Given its discrete neighbours, a group of continuous variables is independent of everything else.
So a utility within the group counts as its mean for each combination of those, or under a risk
tolerance as its certainty equivalent.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from metabn.errors import ModelError, TooFewSamples
from metabn.inference.exact.elimination import Problem
from metabn.inference.gaussian.component import Component
from metabn.inference.integration.integrated import Integrated, View
from metabn.inference.methods import RAREST, How
from metabn.model import Column, Distribution, Evidence, Factor, Floats, Lowering, Model
from metabn.model.families.gaussian import Gaussian
from metabn.model.parts import normal
from metabn.results.mixture import Mixture, Tail
lazy from metabn.inference.integration.integral import Integral

_LARGEST_LOG = 600.0
_REACH = np.arange(6.0, 37, 2)  # of a source, in the search for a far tail


class Numbers(NamedTuple):
    """One version of a problem's numbers. A payoff may have any sign or size."""

    problem: Problem
    payoffs: list[Factor]  # what the choices go by
    means: list[Factor]  # the same, with no regard for risk

    @property
    def size(self) -> float:
        """An amount that no expected total passes."""
        return sum(float(np.abs(each.values).max()) for each in self.means)

    @property
    def negligible(self) -> float:
        """An amount that only a chance too rare to be held to any precision could make."""
        return RAREST * self.size


class _Dread(NamedTuple):
    """The exponential disutility of an amount."""

    tolerance: float

    def __call__(self, values: Floats) -> Floats:
        return np.exp(np.minimum(-values / self.tolerance, 690))

    def gap(self, values: Floats) -> Floats:
        return np.maximum(values, 0)


class Stakes:
    """The `wanted` variables stay in the problem, but not the distributions of those `outside`."""

    def __init__(
        self,
        model: Model,
        evidence: Evidence,
        utilities: Iterable[int],
        memory: int,
        how: How,
        *,
        wanted: Collection[int],
        outside: Collection[int],
        tolerance: float | None = None,
    ) -> None:
        lowering = model.lowering({**model.constants, **evidence.known})
        found = {u: payoff(model, u, lowering) for u in utilities}
        self._tables = {u: each for u, each in found.items() if each}
        self._tolerance, uncertain = tolerance, [u for u in found if u not in self._tables]
        kept = {*wanted, *[v for each in self._tables.values() for v in each.scope]}
        while True:
            self.case = case = Integrated(
                model,
                kept.union(uncertain),
                evidence,
                memory,
                how,
                kept=kept,
                watched=uncertain,
                outside=outside,
                whole=True,
            )
            homes: list[tuple[Integral | Component, list[int]]] = [
                *[(each, each.integrand.watched) for each in case.integrals],
                *[(c, [u for u in c.hidden if u in uncertain]) for c in case.closed.components],
            ]
            if tolerance is None or all(len(own) < 2 for _, own in homes):
                break
            model, uncertain = _summed(model, [own for _, own in homes if own])
        self.first: list[Factor] = []  # any that stand in for the distributions outside
        self._homes = {u: home for home, own in homes for u in own}
        self.utilities = [*self._tables, *self._homes]  # in the order of the payoffs
        self._tails: dict[int, tuple[Column, Floats]] = {}  # what each adds, where it can be
        self._rows = {
            u: self._watch(u, home)
            for u, home in self._homes.items()
            if not isinstance(home, Component)
        }
        for each in case.integrals if self._rows else ():
            each.tabulate()

    def numbers(self, view: View) -> Numbers:
        payoffs, means = [*self._tables.values()], [*self._tables.values()]
        for u, home in self._homes.items():
            for found, values in zip((payoffs, means), self._worth(u, view), strict=True):
                found.append(Factor(home.cases.scope, values.reshape(home.cases.shape)))
        factors, sizes = view.problem
        return Numbers(Problem(self.first + factors, sizes), payoffs, means)

    def _watch(self, u: int, home: Integral) -> int:
        """Add the functions that give a utility's worth, and return the row of the first."""
        row, name = len(home.functions) + 1, self.case.model.names[u]
        possible, tolerance = home.weights.any(axis=(1, 2)), self._tolerance
        if home.diverges(u, [1], possible)[0]:
            raise TooFewSamples(f"The tail of {name!r} is so heavy that it has no mean to go by.")
        samples = [
            Mixture(w + 1e-300, x) for w, x in zip(home.weights, home.values[u], strict=True)
        ]
        home.functions += [(u, Tail(0, 1, 1)), (u, Tail(0, -1, 1))]
        middles = np.array([each.rough_median() for each in samples])
        home.origins |= {row: middles, row + 1: middles}
        if tolerance is not None:
            home.functions.append((u, _Dread(tolerance)))
            home.origins[row + 2] = np.array([each.quantile(1e-3) for each in samples])
            values, logs = home.along_axes(u, _REACH)
            losses = (home.origins[row + 2][:, None, None] - values) / tolerance
            with np.errstate(invalid="ignore"):
                logs = logs - home.table.logs[0, :, None, None] + normal.log_cdf(-_REACH) + losses
            logs = np.nan_to_num(logs[possible], nan=-np.inf)
            if np.any((logs[..., -1] > -20) & (logs[..., -1] > logs[..., -2])):
                raise _unbounded(name)
            self._tails[u] = possible, logs.max(axis=(1, 2), initial=-np.inf)
            if self._tails[u][1].max(initial=0) > _LARGEST_LOG:
                raise _unbounded(name)
        return row

    def require_tails(self) -> None:
        """A far tail may outweigh all that the integral has found."""
        for u, (possible, logs) in self._tails.items():
            found = self._homes[u].table.logs[self._rows[u] + 2]  # type: ignore[union-attr]
            if np.any(logs > found[possible] + 3):
                raise _unbounded(self.case.model.names[u])

    def _worth(self, u: int, view: View) -> tuple[Floats, Floats]:
        home, tolerance = self._homes[u], self._tolerance
        if isinstance(home, Component):
            means, sds = home.moments(u)
            return means - (sds**2 / (2 * tolerance) if tolerance else 0), means
        row, table = self._rows[u], view.tables[self.case.integrals.index(home)]
        gains, losses = np.exp(np.minimum(table[row : row + 2], 690))
        means = home.origins[row] + gains - losses
        if tolerance is None:
            return means, means
        if view.pooled and table[row + 2].max() > _LARGEST_LOG:
            raise _unbounded(self.case.model.names[u])
        return np.minimum(home.origins[row + 2] - tolerance * table[row + 2], means), means


def payoff(model: Model, utility: int, lowering: Lowering) -> Factor | None:
    """A utility's numbers over its unobserved parents; None unless those settle it."""
    distribution = model.distributions[utility]
    if distribution.array is not None:
        return Factor(model.parents[utility], distribution.array).given(lowering.known)  # type: ignore[arg-type]
    if utility in lowering.known:
        return Factor((), np.asarray(lowering.known[utility]))
    names = tuple(dict.fromkeys(distribution.active_parents(lowering)))
    parents = [model.ids[name] for name in names]
    if distribution.sources or not all(model.sizes[v] or v in lowering.known for v in parents):
        return None
    with model.blaming(utility):
        scope, columns = lowering.spanning(names)
        columns = {
            n: x.astype(np.intp) if model.sizes[model.ids[n]] else x for n, x in columns.items()
        }
        values = distribution.linear(columns).mean
    return Factor(scope, np.broadcast_to(values, [model.sizes[v] for v in scope]))


def itemised(model: Model, evidence: Evidence) -> tuple[Model, dict[int, int]]:
    """The model with a utility for each addend of an equation, and the one that each came from.

    A sum over many variables is then many small tables. The old variables keep their positions.
    """
    owners = {u: u for u in model.utilities}
    if all(model.distributions[u].array is not None for u in owners):
        return model, owners
    distributions, known = dict(zip(model.names, model.distributions, strict=True)), evidence.known
    others = {name: each for name, each in distributions.items() if model.ids[name] not in known}
    for u in model.utilities.keys() - evidence.variables:
        distributions[name := model.names[u]], *rest = model.distributions[u].addends(others)
        for i, each in enumerate(rest, 2):
            owners[len(distributions)] = u
            distributions[unused(f"{name} (term {i})", distributions)] = each
    return Model(distributions), owners


def unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "'"
    return name


def _summed(model: Model, groups: Sequence[list[int]]) -> tuple[Model, list[int]]:
    """The model with a total for each group of utilities whose risks are linked, and the totals."""
    distributions: dict[str, Distribution] = dict(
        zip(model.names, model.distributions, strict=True)
    )
    totals = []
    for group in groups:
        names = [model.names[u] for u in group]
        distributions |= {name: distributions[name].as_chance() for name in names}
        totals.append(len(distributions))
        total = Gaussian(0, 0, weights=dict.fromkeys(names, 1))
        distributions[unused(f"{names[0]} (terms)", distributions)] = total
    return Model(distributions), totals


def _unbounded(name: str) -> ModelError:
    return ModelError(
        f"At this risk tolerance the worst losses in {name.partition(' (term')[0]!r} outweigh all "
        "else, however unlikely they are, as a lognormal's always do. State the most that can be "
        "lost, as in min(Loss, 1e7), within a few hundred times the tolerance."
    )
