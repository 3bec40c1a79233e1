"""A group of variables as a function of standard normal sources."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from metabn.errors import OWN_FILES, EvidenceError, Intractable, ModelError
from metabn.inference import costs
from metabn.inference.gaussian.component import Combinations, neighbours
from metabn.inference.gaussian.system import System
from metabn.inference.integration.grouping import USUAL, Dependence, Group
from metabn.model import POINT, Between, Column, Floats, Lowering, lenient, log_sum
from metabn.model.parts import normal

_MOST_APART = 30  # Gaussians that may be drawn without the rest of their system
_NARROW = 0.02  # of a variable's spread: an interval below this is drawn in, and not waited for
# Far tails reach cases in which an equation is undefined, such as the root of a negative number.
_UNDEFINED_WARNS, _UNDEFINED_FAILS = 1e-9, 1e-5


class Evaluation(NamedTuple):
    """Arrays by combination and point."""

    logs: Floats  # NaN where a distribution is undefined
    values: dict[int, Column]
    gaps: Floats  # in a search: how far from possible, and then `logs` leaves that part out


class Integrand:
    """Linear Gaussians at its top are conditioned exactly; other members follow from sources."""

    def __init__(
        self,
        graph: Dependence,
        group: Group,
        watched: Collection[int],
        numbering: Lowering | None,
        memory: int,
    ) -> None:
        """`numbering` gives its coins helper variables. Without it, they are sources."""
        self.model, self.evidence, self.members = graph.model, graph.evidence, group.members
        model, lowering = self.model, numbering or graph.lowering()
        self.hidden = [
            v for v in self.members if v in group.drawn or not (model.sizes[v] or v in graph.known)
        ]
        self.watched = [v for v in self.hidden if v in watched]
        hidden = {model.names[v] for v in self.hidden}
        names = [name for name in neighbours(model, self.members, lowering) if name not in hidden]
        room = USUAL / np.prod([model.sizes[v] for v in graph.scope(*group)], dtype=float)
        tossing: list[int] = []
        for v in self.members if numbering else ():
            if 1 < (outcomes := 2 ** len(model.distributions[v].coins)) <= room:
                tossing, room = [*tossing, v], room / outcomes
        self.cases = Combinations(model, names, tossing, lowering)
        self._arrange(graph, group, (), memory)
        if narrow := self._narrow_intervals():
            self._arrange(graph, group, narrow, memory)

    def __call__(
        self,
        z: Floats,
        picks: Column,
        rng: Generator,
        searching: bool = False,
        strict: bool = False,
    ) -> Evaluation:
        """At these points, for the combinations of `picks`, which broadcasts against them."""
        model, cases, values = self.model, self.cases, dict[int, Column]()
        columns = {name: c[picks] if c.ndim else c for name, c in cases.columns.items()}
        logs, gaps = self._log_base[picks], np.zeros(())

        def noise(place: int) -> Floats:
            at = self._core_sources.get(place)
            return np.asarray(rng.standard_normal(z.shape[1]) if at is None else z[at])

        def add(term: Floats, distance: Floats | None) -> None:
            nonlocal logs, gaps
            if distance is not None and (missed := term == -np.inf).any():
                sizes = np.broadcast_to(distance, np.broadcast_shapes(distance.shape, missed.shape))
                finite = sizes[(sizes > 0) & (sizes < np.inf)]
                usual = (
                    finite[np.argpartition(finite, len(finite) // 2)[len(finite) // 2]]
                    if len(finite) and self._hard > 1
                    else 1
                )
                gaps = gaps + np.where(missed, np.fmax(distance / usual, 1e-300), 0)
                term = np.where(missed, 0, term)
            if term.ndim or term:
                logs = np.where(logs == -np.inf, logs, logs + term)

        with np.errstate(all="ignore") if strict else lenient():
            if self._core:
                values = self._core.values(picks, noise, self._first_needed)
                columns |= {model.names[v]: each for v, each in values.items()}
            for v in self.members:
                name, each = model.names[v], model.distributions[v]
                own = (
                    columns | {n: c[picks] for n, c in cases.coins[v].items()}
                    if v in cases.coins
                    else columns
                )
                sources = z[self._sources[v]] if v in self._sources else np.zeros((each.sources, 1))
                between = self.evidence.intervals.get(v)
                with self._blaming(v):
                    if v in self._narrow and between:
                        width = between.high - between.low
                        columns[name] = values[v] = between.low + width * normal.cdf(sources[0])
                        add(each.log_density(values[v], own) + np.log(width), None)
                    elif v in self._realised:
                        values[v], weights = each.realise(own, sources, rng)
                        columns[name] = values[v]
                        add(weights, None)
                    elif v in self._weighed:
                        term = each.weigh(columns[name], own, sources)
                        add(term, each.distance(columns[name], own, sources) if searching else None)
                if between and v not in self._narrow:
                    beyond = _beyond(between, columns[name])
                    add(np.where(beyond > 0, -np.inf, 0), beyond if searching else None)
                if v in self.evidence.weights and v in values:
                    add(
                        self.evidence.weights[v].logs()[values[v]],
                        np.ones(()) if searching else None,
                    )
        shape = np.broadcast_shapes(picks.shape, z.shape[1:])
        shown = {v: np.broadcast_to(values[v], shape) for v in self.watched}
        return Evaluation(np.broadcast_to(logs, shape), shown, np.broadcast_to(gaps, shape))

    def without_points(self, logs: Floats) -> Floats:
        """The cases that match the most point masses, less what made them outweigh the rest."""
        if not self.has_points:
            return logs
        matched = np.maximum(logs / POINT, 0).round()
        return np.where(matched == np.nanmax(matched), logs - POINT * matched, -np.inf)

    def require_defined(self, z: Floats, prior: Floats, undefined: Column, rng: Generator) -> None:
        """Raise the distribution's own error, or warn, unless it is undefined only very rarely."""
        chances = log_sum(np.where(undefined, prior, -np.inf), axis=1) - np.log(len(prior))
        if (chance := np.exp(chances.max())) < _UNDEFINED_WARNS:
            return
        worst = chances.argmax(keepdims=True)
        try:
            self(
                z[:, [np.where(undefined[worst[0]], prior, -np.inf).argmax()]],
                worst,
                rng,
                strict=True,
            )
        except ModelError as error:
            if chance > _UNDEFINED_FAILS:
                raise
            warnings.warn(
                f"{error} Such cases, of chance about {chance:.0e}, are left out.",
                skip_file_prefixes=OWN_FILES,
            )
        else:
            if chance > _UNDEFINED_FAILS:
                raise ModelError(
                    f"A density near {self.model.names[self.members[-1]]!r} is not a number."
                )

    def _arrange(
        self, graph: Dependence, group: Group, narrow: Collection[int], memory: int
    ) -> None:
        model, cases, hidden = self.model, self.cases, set(self.hidden)
        core: dict[int, None] = {}
        unsettled = set(group.drawn)
        for v in self.members:
            if v not in narrow and graph.is_linear(v, unsettled, v in cases.coins):
                core[v] = None
            elif v in hidden:
                unsettled.add(v)
        self._narrow, self._realised = narrow, hidden - core.keys()
        self._weighed = set(self.members) - hidden - core.keys()
        self._hard = len(self._weighed) + sum(v in self.evidence.intervals for v in self.members)
        self._core, self._log_base, self._core_sources = None, cases.log_prior, dict[int, int]()
        self.has_points = any(
            not model.distributions[v].measure and not model.sizes[v] for v in self._weighed
        )
        if core:
            needed = {u for v in self.members if v not in core for u in graph.parents[v]}
            needed.update(self.evidence.intervals, self.watched if len(self.watched) == 1 else ())
            needed &= hidden & core.keys()
            last = needed if len(needed) <= _MOST_APART else ()
            system = System(model, {v: cases.of(v) for v in core}, cases.count, memory, last)
            self._core = solved = system.solve()
            self._log_base = self._log_base + solved.log_likelihood + POINT * solved.certainties
            self.has_points |= bool(solved.certainties.any())
            first = min([solved.places[v] for v in needed], default=len(solved.places))
            noisy = [j for j in reversed(range(first, len(solved.places))) if solved.is_noisy(j)]
            self._core_sources = {j: i for i, j in enumerate(noisy)}
            self._first_needed = min(
                [first, *[solved.places[v] for v in self.watched if v in core]]
            )
        self.width, self._sources = len(self._core_sources), dict[int, slice]()
        for v in self.members:
            each = model.distributions[v]
            if v in self._realised or (v in self._weighed and each.weighs_by_sources):
                count = max(each.sources, int(v in narrow))
                self._sources[v], self.width = (
                    slice(self.width, self.width + count),
                    self.width + count,
                )
        self.is_random = bool(self.width or (core and self._first_needed < first))
        self.has_tests = any(  # which may hold in a narrow band only
            v in self.evidence.intervals
            or (v in self._weighed and model.sizes[v] and not model.distributions[v].log_concave)
            for v in self.members
        )
        self.is_bounded = not any(v in self.evidence.numbers for v in self.members)
        own = sum(model.distributions[v].draw_seconds for v in self._realised | self._weighed)
        drawn = len(self._core.places) - self._first_needed if self._core else 0
        self.seconds = costs.integrand_seconds(own, drawn)

    def _narrow_intervals(self) -> list[int]:
        intervals, distributions = self.evidence.intervals, self.model.distributions
        if not (
            bounded := [
                v for v in self.hidden if v in intervals and distributions[v].measure == "density"
            ]
        ):
            return []
        rng, watched, self.watched = np.random.default_rng(0), self.watched, bounded
        picks = np.arange(64) % self.cases.count
        values, self.watched = (
            self(rng.standard_normal((self.width, 64)), picks, rng).values,
            watched,
        )
        spreads = {v: np.ptp(np.quantile(np.nan_to_num(values[v]), [0.25, 0.75])) for v in bounded}
        return [v for v in bounded if intervals[v].high - intervals[v].low < _NARROW * spreads[v]]

    @contextmanager
    def _blaming(self, v: int) -> Iterator[None]:
        try:
            with self.model.blaming(v):
                yield
        except Intractable:
            raise no_density(self.model.names[v]) from None


def no_density(name: str) -> EvidenceError:
    return EvidenceError(
        f"{name!r} has no density to weigh a number by: it mixes several random terms or, at least "
        "at times, is determined by its parents. Give an interval instead: Between(low, high), or "
        "low..high in a command."
    )


def _beyond(between: Between, values: Floats) -> Floats:
    return np.asarray(np.maximum(np.maximum(between.low - values, values - between.high), 0))
