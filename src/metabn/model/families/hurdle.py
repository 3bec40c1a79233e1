"""A number that is often one of a few values, for reasons of their own."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
lazy from numpy.random import Generator

from metabn.errors import ModelError
from metabn.model.columns import Column, Realised
from metabn.model.distribution import Distribution, Piece
from metabn.model.experience import Pulls
from metabn.model.factor import Floats
from metabn.model.prior import Alike, Prior, Statistics
from metabn.model.scale import Scale
from metabn.model.variable import Variable
from metabn.spelling import is_number


class Hurdle(Distribution):
    """`which` picks a number that one of its states names or, with its last state, one from `rest`.

    So whether there is a claim, and how large it is, can have different causes. A `scale` only says
    what the variable's children weigh.

    >>> paid = mb.Hurdle(mb.Table({"0": 0.9, "more": 0.1}), mb.Equation("LogNormal(7, 1)"))
    """

    kind, domain = "hurdle", "reals"
    iterative = True
    nested = ("which", "rest")

    def __init__(
        self,
        which: Distribution,
        rest: Distribution,
        scale: Scale | Mapping[str, Any] | None = None,
    ) -> None:
        if not (isinstance(which, Distribution) and isinstance(rest, Distribution)):
            raise ModelError("A Hurdle takes two distributions.")
        if len(which.states) < 2 or rest.states or not all(map(is_number, which.states[:-1])):
            raise ModelError(
                "A Hurdle takes a distribution whose states are numbers, but for the last, and "
                "then a continuous one."
            )
        self.which, self.rest = which, rest
        self.scale = None if scale is None else Scale.of(scale)
        self.parents = tuple(dict.fromkeys([*which.parents, *rest.parents]))
        self._piles = np.array([*map(float, which.states[:-1]), np.nan])
        self.piles = frozenset(self._piles[:-1].tolist())
        if len(self.piles) < len(which.states) - 1:
            raise ModelError(f"The states {list(which.states)} name one number twice.")

    def bind(self, variables: Mapping[str, Variable]) -> None:
        self.which, self.rest = self.which.checked(variables), self.rest.checked(variables)
        if not self.rest.measure or {self.which.role, self.rest.role} != {"chance"}:
            raise ModelError("A Hurdle's parts are chance variables, and the second has a density.")
        self.sources = self.which.sources + self.rest.sources
        self.draw_seconds = 4e-8 + self.which.draw_seconds + self.rest.draw_seconds

    def arguments(self) -> dict[str, Any]:
        scale = {"scale": self.scale.arguments()} if self.scale else {}
        return {"which": self.which, "rest": self.rest, **scale}

    @property
    def free_parameters(self) -> int:
        return self.which.free_parameters + self.rest.free_parameters

    def renamed(self, names: Mapping[str, str]) -> Hurdle:
        return self.of_pieces([part.renamed(names) for part in self.parts])

    def log_density(self, own: Column, columns: Mapping[str, Column]) -> Floats:
        codes, last = self._codes(own), len(self._piles) - 1
        chosen = self.which.log_density(codes, columns)
        if (piled := codes < last).all():
            shapes = [np.shape(columns[name]) for name in self.parents]
            return np.broadcast_to(chosen, np.broadcast_shapes(np.shape(chosen), *shapes))
        return np.asarray(chosen + np.where(piled, 0, self.rest.log_density(own, columns)))

    def draw(self, columns: Mapping[str, Column], count: int, rng: Generator) -> Column:
        return self._either(
            self.which.draw(columns, count, rng), self.rest.draw(columns, count, rng)
        )

    def realise(self, columns: Mapping[str, Column], sources: Floats, rng: Generator) -> Realised:
        codes, logs = self.which.realise(columns, sources[: self.which.sources], rng)
        values, more = self.rest.realise(columns, sources[self.which.sources :], rng)
        return self._either(codes, values), logs + more

    def _codes(self, own: Column) -> Column:
        matches = np.asarray(own)[..., None] == self._piles
        return np.where(matches.any(axis=-1), matches.argmax(axis=-1), len(self._piles) - 1)

    def _either(self, codes: Column, values: Column) -> Column:
        return np.where(codes == len(self._piles) - 1, values, self._piles[codes])

    # Fitting. Each part is fitted on its own.

    def pieces(self, own: Column) -> list[Piece]:
        codes = self._codes(own)
        rest = np.flatnonzero(codes == len(self._piles) - 1)
        return [Piece(self.which, codes, np.arange(len(own))), Piece(self.rest, own[rest], rest)]

    def of_pieces(self, parts: Sequence[Distribution]) -> Hurdle:
        return Hurdle(parts[0], parts[1], self.scale)

    def statistics(
        self, own: Column, columns: Mapping[str, Column], weights: Floats | None, prior: Prior
    ) -> Statistics:
        found: Statistics = []
        for (part, values, rows), told in zip(self.pieces(own), prior.shared_out(2), strict=True):
            some = None if weights is None else weights[rows]
            found.append(
                part.statistics(values, {n: columns[n][rows] for n in part.parents}, some, told)
            )
        return [*found, np.asarray(len(rows) if some is None else some.sum(), np.float64)]

    def refit(self, statistics: Statistics, prior: Prior) -> Hurdle:
        which, rest = prior.shared_out(2)
        return self.of_pieces(
            [self.which.refit(statistics[0], which), self.rest.refit(statistics[1], rest)]
        )

    def suited(self, alike: Alike, prior: Prior) -> list[Prior]:
        which, rest = prior.shared_out(2)
        firsts = self.which.suited([(each.which, own[0]) for each, own in alike], which)
        seconds = self.rest.suited([(each.rest, own[1]) for each, own in alike], rest)
        return [prior._replace(parts=pair) for pair in zip(firsts, seconds, strict=True)]

    def experienced(self, statistics: Statistics, rows: float, prior: Prior) -> Hurdle:
        counts = rows, float(statistics[2])
        each = zip(self.parts, statistics, counts, prior.shared_out(2), strict=False)
        return self.of_pieces(
            [part.experienced(own, count, told) for part, own, count, told in each]
        )

    def influence(self, pulls: Pulls) -> list[Any]:
        return [
            matrix
            for part, own, rows in self.pieces(pulls.own)
            if any(core.experience for core in part.cores)
            for matrix in part.influence(pulls.among(rows, own))
        ]

    def log_prior(self, prior: Prior) -> float:
        which, rest = prior.shared_out(2)
        return self.which.log_prior(which) + self.rest.log_prior(rest)

    def restart(self, prior: Prior, rng: Generator | None) -> Hurdle:
        return self.of_pieces([each.restart(prior, rng) for each in (self.which, self.rest)])

    @property
    def compares_contexts(self) -> bool:
        return all(each.static or each.compares_contexts for each in (self.which, self.rest))
