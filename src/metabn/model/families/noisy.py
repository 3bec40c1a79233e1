"""Noisy gates: each cause acts on its own, and the strongest effect wins."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from math import prod
from typing import Any, Self

import numpy as np
lazy from numpy.random import Generator
lazy from scipy.linalg import block_diag

from metabn.errors import ModelError
from metabn.model.columns import Column
from metabn.model.distribution import Distribution
from metabn.model.experience import Experience, Pulls, definite, precision_of, whitened
from metabn.model.factor import Factor, Floats, log
from metabn.model.families.table import Table
from metabn.model.parts.arguments import as_mapping, as_number, by_state, plain, read_only
from metabn.model.parts.computed import Computed
from metabn.model.parts.slips import state_made
from metabn.model.prior import Prior, Statistics
from metabn.model.variable import Variable, as_names
from metabn.model.views import Causes, Lowering
lazy from metabn.model.parts.shrinkage import Belief

_SMALL = 64  # cells, up to which the table is quicker than a chain of helpers


class Gate(Computed):
    """Levels run from strongest to absent. Nothing here subtracts one probability from another."""

    iterative = True
    _reversed = False  # whether the states run from absent to strongest instead
    _stated_levels: int | None = None  # how many of them users give a chance for; None is all
    _effects: list[Floats]  # once bound: for each parent, the chance of each level by its state
    _listed: list[tuple[int, str, int]]  # each cause: its parent's place, its state, and its code
    _leak_row: Floats
    _passing: list[Floats]

    def __init__(
        self,
        causes: Mapping[Any, Any],
        leak: Any,
        states: Iterable[object],
        makes: object,
        cases: Any,
    ) -> None:
        self.experience = Experience.stated(cases)
        self.states = as_names(states)
        self._causes = dict(as_mapping(causes, "A gate's causes"))
        self._leak = as_mapping(leak, "The leak") if isinstance(leak, Mapping) else leak
        self.parents = as_names(self._causes)
        if not self.states:
            raise ModelError("A gate needs states.")
        self.makes = state_made(self.states, makes, fine_is_no=not self._reversed)
        self._reversed ^= self.makes not in (None, self.states[0])

    def bind(self, variables: Mapping[str, Variable]) -> None:
        given_causes = self._causes.values()
        self._effects, self._causes, self._listed = [], {}, []
        for name, given in zip(self.parents, given_causes, strict=True):
            parent = variables[name]
            effects = np.zeros((len(parent.states), len(self.states)))
            effects[:, -1] = 1
            listed = by_state(given, parent)
            for code, effect in listed.items():
                effects[code] = self._effect(effect, f"the cause {name}={parent.states[code]}")
            self._listed += [(len(self._effects), parent.states[code], code) for code in listed]
            self._effects.append(effects)
            self._causes[name] = {parent.states[c]: self._plain(effects[c]) for c in listed}
        self._leak_row = self._effect(self._leak, "the leak")
        self._leak = self._plain(self._leak_row)
        self._passing = [_log_passing(rows) for rows in (self._leak_row, *self._effects)]
        if self.experience:
            self.experience.check(self._rates.size)

    def arguments(self) -> dict[str, Any]:
        return {
            "states": list(self.states),
            "leak": plain(self._leak),
            "causes": plain(self._causes),
        } | ({"makes": self.makes} if self.makes else {})

    @property
    def free_parameters(self) -> int:
        rows = sum(map(len, self._causes.values())) + int(self._leak_row[-1] < 1)
        return rows * (len(self.states) - 1)

    def renamed(self, names: Mapping[str, str]) -> Self:
        causes = {names.get(name, name): each for name, each in self._causes.items()}
        return type(self)(**self.arguments() | {"causes": causes}).with_states(self.states)

    def log_rows(self, columns: Mapping[str, Column]) -> Floats:
        passing = self._passing[0]
        for name, table in zip(self.parents, self._passing[1:], strict=True):
            passing = passing + table.take(columns[name], axis=0)
        return self.rows_from(passing)

    def rows_from(self, passing: Floats) -> Floats:
        """Log rows, from the log chance of falling short of each level once short of the last."""
        logs = np.zeros((*passing.shape[:-1], len(self.states)))
        logs[..., 1:] = passing.cumsum(axis=-1)
        logs[..., :-1] += log(-np.expm1(passing))
        return self.in_state_order(logs)

    def in_state_order(self, levels: Column) -> Column:
        """The last axis, from strongest first to the order of the states, or back."""
        return levels[..., ::-1] if self._reversed else levels

    @property
    def causes(self) -> Causes:
        effects = [self._leak_row, *self._effects]
        stated = [np.zeros(rows.shape, bool) for rows in effects]
        stated[0][: self._stated_levels] = True
        for parent, _, code in self._listed:
            stated[parent + 1][code, : self._stated_levels] = True
        short = [passing.cumsum(axis=-1) for passing in self._passing]
        order = self.in_state_order(np.arange(len(self.states)))
        return Causes(list(map(read_only, effects)), stated, short, order)

    def with_noise_apart(
        self, fresh: Callable[[], str], variables: Mapping[str, Variable]
    ) -> tuple[Distribution, dict[str, Distribution]]:
        levels = np.arange(len(self.states))
        stronger = np.minimum.outer(levels, levels)[..., None] == levels
        parts: dict[str, Distribution] = {(level := fresh()): Table(self._leak_row, states=levels)}
        for name, effects in zip(self.parents, self._effects, strict=True):
            parts[own := fresh()] = Table(effects, states=levels, parents=[name])
            before, level = level, fresh()
            parts[level] = Table(stronger * 1.0, states=levels, parents=[before, own])
        same = self.in_state_order(np.eye(len(levels)))
        return Table(same, states=self.states, parents=[level]), parts

    def factors(self, child: int, lowering: Lowering) -> list[Factor]:
        count = len(self.states)
        so_far, causes = self._passing[0], []
        for i, name in enumerate(self.parents):
            if (code := lowering.value(name)) is None:
                causes.append((lowering.ids[name], self._effects[i]))
            else:
                so_far = so_far + self._passing[i + 1][int(code)]
        if lowering.known.get(child) == (0 if self._reversed else count - 1):
            # An absent effect means that every cause failed, each on its own.
            failed = [Factor((v,), effects[:, -1]) for v, effects in causes]
            return [Factor.from_logs((), np.asarray(so_far.sum())), *failed]
        if len(causes) < 2 or count * prod([len(effects) for _, effects in causes]) <= _SMALL:
            return super().factors(child, lowering)
        start = self.rows_from(so_far)
        level = lowering.helper(count)  # the strongest effect so far
        factors = [Factor.from_logs((level,), self.in_state_order(start))]
        for i, (v, effects) in enumerate(causes, 1):
            step = _stronger(effects)
            after = child if i == len(causes) else lowering.helper(count)
            factors.append(
                Factor((level, v, after), self.in_state_order(step) if after == child else step)
            )
            level = after
        return factors

    def statistics(
        self, own: Column, columns: Mapping[str, Column], weights: Floats | None, prior: Prior
    ) -> Statistics:
        """Each level is a noisy-OR of its own, among the rows that are no stronger."""
        (terms, level), found = self._terms(own, columns), []
        for k, rates in enumerate(self._rates):
            slope, bend = _stop_derivatives(rates @ terms)
            weighted = terms * (level >= k) if weights is None else terms * ((level >= k) * weights)
            found.append(
                [
                    weighted @ np.where(level == k, slope, -1),
                    weighted * ((level == k) * bend) @ terms.T,
                ]
            )
        return found

    def refit(self, statistics: Statistics, prior: Prior) -> Self:
        if prior.belief:  # which is about the logarithms of the rates
            (centre, ridge, _), at = prior.belief, np.log(self._rates).ravel()
            gradient, curvature = self._in_logs(statistics)
            curvature += ridge + np.diag(np.maximum(-gradient, 0))
            step = np.linalg.solve(curvature, gradient - ridge @ (at - centre))
            step *= prior.step / max(1, np.abs(step).max() / 8)
            return self._from_rates(np.exp(at + step).reshape(self._rates.shape))
        moved, imagined = [], _imagined(prior)
        for rates, (gradient, curvature) in zip(self._rates, statistics, strict=True):
            slope, bend = _stop_derivatives(rates)
            gradient = gradient + imagined * (slope - 1)
            # Bending by the pull towards zero keeps a rate from overshooting it.
            bend = imagined * bend + np.maximum(-gradient, 0) / rates + 1e-9
            step = np.linalg.solve(curvature + np.diag(bend), gradient)
            moved.append(np.clip(rates + prior.step * step, rates / 10, rates + 3))
        return self._from_rates(np.array(moved))

    def experienced(self, statistics: Statistics, rows: float, prior: Prior) -> Self:
        rates, past = self._rates.ravel(), prior.past.cases if prior.past else 0
        imagined = np.maximum(_imagined(prior) * _stop_derivatives(rates)[1] * rates**2, 0.25)
        ridge = prior.belief.ridge if prior.belief else np.diag(imagined)
        precision = definite(self._in_logs(statistics)[1] + ridge)
        return self.with_experience(Experience(float(rows + past), precision))

    def with_usual(self, rows: Mapping[str, Column], prior: Prior, rng: Generator) -> Self:
        """Each chance rests on that many cases in which its cause acted alone."""
        if not self.experience or self.experience.precision is not None:
            return self
        rates = self._rates.ravel()
        precision = np.diag(max(self.cases, 1e-9) * rates**2 * _stop_derivatives(rates)[0])
        return self.with_experience(self.experience._replace(precision=precision))

    def as_prior(self, prior: Prior) -> Prior:
        belief = Belief(np.log(self._rates).ravel(), precision_of(self.experience))
        return prior._replace(belief=belief, past=self.experience)

    def influence(self, pulls: Pulls) -> list[Any]:
        (terms, level), slopes = self._terms(pulls.own, pulls.columns), []
        for k, rates in enumerate(self._rates):
            own = np.where(level == k, _stop_derivatives(rates @ terms)[0], -1.0 * (level > k))
            slopes.append(pulls.summed(terms * own) * rates)
        return [whitened(np.hstack(slopes), self.experience)]

    def _terms(self, own: Column, columns: Mapping[str, Column]) -> tuple[Floats, Column]:
        """Whether the leak and each listed cause is active in each row, and that row's level."""
        active = [columns[self.parents[i]] == code for i, _, code in self._listed]
        level = len(self.states) - 1 - own if self._reversed else own
        return np.array([np.ones(len(own)), *active]), level

    def _in_logs(self, statistics: Statistics) -> tuple[Floats, Floats]:
        """The gradient and curvature by the logarithms of all the rates."""
        (gradients, curvatures), rates = zip(*statistics, strict=True), self._rates.ravel()
        return np.concatenate(gradients) * rates, block_diag(*curvatures) * np.outer(rates, rates)

    def log_prior(self, prior: Prior) -> float:
        if prior.belief:
            gaps = np.log(self._rates).ravel() - prior.belief.centre
            return -0.5 * float(gaps @ prior.belief.ridge @ gaps)
        return _imagined(prior) * float((log(-np.expm1(-self._rates)) - self._rates).sum())

    def restart(self, prior: Prior, rng: Generator | None) -> Self:
        scale = 1 / np.sqrt(self._rates.shape[1])
        return self._from_rates(
            scale
            * (rng.uniform(0.1, 1.5, self._rates.shape) if rng else np.full(self._rates.shape, 0.5))
        )

    @property
    def _rates(self) -> Floats:
        """By level, for the leak and each listed cause: minus the log chance of falling short."""
        rows = [self._passing[0], *[self._passing[i + 1][code] for i, _, code in self._listed]]
        return np.clip(-np.array(rows).T, 1e-12, 30)

    def _from_rates(self, rates: Floats) -> Self:
        reached = np.exp(-np.cumsum(np.vstack([np.zeros(rates.shape[1]), rates]), axis=0))
        leak, *effects = (reached * np.vstack([-np.expm1(-rates), np.ones(rates.shape[1])])).T
        changed = self._thawed()
        changed.experience = None
        changed._leak, changed._causes = self._plain(leak), {name: {} for name in self.parents}
        for (i, state, _), effect in zip(self._listed, effects, strict=True):
            changed._causes[self.parents[i]][state] = self._plain(effect)
        return changed

    @abstractmethod
    def _effect(self, given: Any, what: str) -> Floats:
        """The chance of each level, from what the user gave for one cause."""

    @abstractmethod
    def _plain(self, effect: Floats) -> Any:
        """The reverse of `_effect`."""


class _Binary(Gate):
    _stated_levels = 1

    def __init__(
        self,
        causes: Mapping[Any, Any],
        *,
        leak: float = 0.0,
        states: Iterable[object] = ("yes", "no"),
        makes: str | None = None,
        cases: float | None = None,
    ) -> None:
        super().__init__(causes, leak, states, makes, cases)

    def _effect(self, given: Any, what: str) -> Floats:
        if len(self.states) != 2:
            raise ModelError(f"A {type(self).__name__} has two states, not {list(self.states)}.")
        chance = _chance(given, what)
        return np.array([chance, 1 - chance])

    def _plain(self, effect: Floats) -> Any:
        return float(effect[0])


class NoisyOr(_Binary):
    """`causes` is `{parent: {state: p}}`: each alone makes the first of `states` with chance `p`.

    `leak` is one more cause that is always present. `makes` may name the other state instead.
    Each chance weighs as much as `cases` cases.

    >>> fever = mb.NoisyOr({"Cold": {"yes": 0.4}, "Flu": {"yes": 0.8}}, leak=0.01)
    """

    kind = "noisy-or"


class NoisyAnd(_Binary):
    """`causes` is `{parent: {state: p}}`: each alone prevents the first of `states` with chance
    `p`.

    `leak` prevents it regardless. `makes` may name the other state as the one that needs them all.
    Each chance weighs as much as `cases` cases.

    >>> starts = mb.NoisyAnd({"Battery": {"flat": 0.95}, "Fuel": {"none": 1}}, leak=0.001)
    """

    kind = "noisy-and"
    _reversed = True


class NoisyMax(Gate):
    """`causes` is `{parent: {state: {level: p}}}`, with `states` from strongest to absent.

    What is left of each row, and of `leak`, is the chance of the absent state. `makes` may name
    the last state as the strongest instead. Each chance weighs as much as `cases` cases.

    >>> fever = mb.NoisyMax({"Flu": {"yes": {"high": 0.5}}}, states=["high", "mild", "none"])
    """

    kind = "noisy-max"

    def __init__(
        self,
        causes: Mapping[Any, Any],
        *,
        states: Iterable[object],
        leak: Mapping[Any, float] | None = None,
        makes: str | None = None,
        cases: float | None = None,
    ) -> None:
        super().__init__(causes, {} if leak is None else leak, states, makes, cases)

    @property
    def _levels(self) -> tuple[str, ...]:
        return self.states[::-1] if self._reversed else self.states

    def _effect(self, given: Any, what: str) -> Floats:
        row = np.zeros(len(self.states))
        listed = by_state(given, Variable(f"the effect of {what}", self._levels))
        for code, chance in listed.items():
            row[code] = _chance(chance, what)
        whole = len(row) - 1 in listed
        if row.sum() > 1 + 1e-9 or (whole and row.sum() < 1 - 1e-9):
            raise ModelError(f"The chances for {what} sum to {row.sum():.6g}.")
        if not whole:
            left = 1 - row.sum()
            row[-1] = left if left > 1e-15 else 0  # any less is the rounding of a sum of 1
        return row

    def _plain(self, effect: Floats) -> Any:
        listed = {state: p for state, p in zip(self._levels, effect.tolist(), strict=True) if p}
        implied = {state: p for state, p in listed.items() if state != self._levels[-1]}
        return implied if np.array_equal(self._effect(implied, ""), effect) else listed


def _chance(given: object, what: str) -> float:
    if not 0 <= (chance := as_number(given, f"The chance for {what}")) <= 1:
        raise ModelError(f"The chance for {what} is {chance}, which is not between 0 and 1.")
    return chance


def _imagined(prior: Prior) -> float:
    """Rows in which one cause alone had its effect, and as many in which it did not."""
    return max(prior.strength, 1e-6)


def _stop_derivatives(rates: Floats) -> tuple[Floats, Floats]:
    """The first derivative of log(1 - e^-rate), and minus the second."""
    slope = 1 / np.expm1(np.minimum(rates, 700))
    return slope, slope * (1 + slope)


def _at_most(effects: Floats) -> Floats:
    """The chance of each level or a weaker one."""
    return effects[..., ::-1].cumsum(axis=-1)[..., ::-1]


def _log_passing(effects: Floats) -> Floats:
    """The log chance of being weaker than each level, given no stronger than it."""
    at_most = _at_most(effects)
    here = np.maximum(at_most[..., :-1], 1e-300)
    stops = effects[..., :-1] / here
    return np.where(stops < 0.5, np.log1p(-np.minimum(stops, 0.5)), log(at_most[..., 1:] / here))


def _stronger(effects: Floats) -> Floats:
    """P(new level | level so far, the parent's state)."""
    old, new = np.indices((effects.shape[1],) * 2)[:, :, None, :]
    return np.asarray(np.where(new < old, effects, (new == old) * np.minimum(_at_most(effects), 1)))
