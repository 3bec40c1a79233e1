"""A checked dynamic network: the distributions of each first step, and of all later ones."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
lazy from numpy.random import Generator

from metabn.errors import Error, ModelError, TooLarge, UnknownName, listing, suggestion
from metabn.graph.dag import Dag
from metabn.graph.links import reach
from metabn.graph.origin import Origin
from metabn.model.columns import Column
from metabn.model.distribution import Distribution
from metabn.model.factor import Floats
from metabn.model.families.table import Table
from metabn.model.knots import cycle_in
from metabn.model.model import Model
from metabn.model.variable import Variable, check_distinct

MOST_LAG = 1000

_LAGGED = re.compile(r"(?s)(.+)\[t-([1-9][0-9]{0,8})\]")

type Key = tuple[str, int]  # a variable, and how many steps back
type Starts = Mapping[Any, Distribution | Sequence[Distribution]]


@cache
def key_of(parent: str) -> Key:
    found = _LAGGED.fullmatch(parent)
    return (found[1], int(found[2])) if found else (parent, 0)


def lagged(name: str, lag: int) -> str:
    return f"{name}[t-{lag}]" if lag else name


class Given(Distribution):
    """Stands for a value that comes from elsewhere, such as an earlier step."""

    parents, free_parameters = (), 0

    def __init__(self, like: Distribution | Variable) -> None:
        self.states, self.scale = like.states, like.scale

    def log_density(self, own: Column, columns: Mapping[str, Column]) -> Floats:
        return np.zeros(np.shape(own))

    def draw(self, columns: Mapping[str, Column], count: int, rng: Generator) -> Column:
        return np.zeros(count, np.intp if self.states else np.float64)


class Turn(NamedTuple):
    """A distribution to draw from, in the cases where these selectors have these codes."""

    name: str
    distribution: Distribution
    context: Mapping[str, int]


class Process:
    """`stages[j]` holds at step j, and the last one from then on. The first has `once` too."""

    origin = Origin()  # what its data left open about causes within a step

    def __init__(
        self, steps: Mapping[Any, Distribution], start: Starts, once: Mapping[Any, Distribution]
    ) -> None:
        for what, given in (("distributions", steps), ("`start`", start), ("`once`", once)):
            if not isinstance(given, Mapping):
                raise ModelError(f"A dynamic network's {what} must map names to distributions.")
        self.names = (*map(str, steps), *map(str, once))
        check_distinct(self.names, "variable")
        every = dict(zip(self.names, [*steps.values(), *once.values()], strict=True))
        firsts: dict[str, list[Any]] = {
            str(n): list(x) if isinstance(x, list | tuple) else [x] for n, x in start.items()
        }
        self.once = frozenset(self.names[len(steps) :])
        self.reach = dict.fromkeys(self.names, 0)  # the longest lag at which each is a parent
        self._check(every, firsts)
        self.lengths = lengths = {
            n: max(len(each), _longest(every[n])) for n, each in firsts.items()
        }
        self.depth = max([*lengths.values(), *self.reach.values(), int(bool(once))])
        self.stages: list[dict[str, Distribution]] = []
        self.turns: list[list[Turn]] = []  # the same, with parents first
        self.variables: dict[str, Variable] = {}
        before, model = None, None
        for step in reversed(range(self.depth + 1)):
            own = every | {
                n: each[min(step, len(each) - 1)] for n, each in firsts.items() if step < lengths[n]
            }
            if model is None or list(map(id, own.values())) != before:
                model, before = self._bound(own, every, step), list(map(id, own.values()))
            self.variables = self.variables or dict(zip(self.names, model.variables, strict=False))
            names = [n for n in self.names if not step or n not in self.once]
            self.stages.insert(0, {n: model.distributions[model.ids[n]] for n in names})
            turns = [Turn(model.names[v], each, context) for v, each, context in model.turns]
            self.turns.insert(0, [turn for turn in turns if turn.name in self.stages[0]])
        self.start = {
            n: [stage[n] for stage in self.stages[: len(each)]] for n, each in firsts.items()
        }

    @property
    def graph(self) -> Dag:
        every = {name: self.stages[0 if name in self.once else -1][name] for name in self.names}
        return Dag([(p, name) for name, each in every.items() for p in each.parents], every)

    def variable(self, name: object) -> Variable:
        if (found := self.variables.get(str(name))) is None:
            raise UnknownName(f"There is no variable {name!r}. {suggestion(name, self.names)}")
        return found

    def parts(
        self,
    ) -> tuple[dict[str, Distribution], dict[str, list[Distribution]], dict[str, Distribution]]:
        """The arguments that build it."""
        once = {name: self.stages[0][name] for name in self.names if name in self.once}
        return (
            {n: each for n, each in self.stages[-1].items() if n not in once},
            dict(self.start),
            once,
        )

    def above(self, names: Iterable[str]) -> list[str]:
        """These variables, and all that can affect them at any step."""
        found = reach({name: self.causes(name) for name in self.names}, names)
        return [name for name in self.names if name in found]

    def causes(self, name: str) -> set[str]:
        """Its parents at any step. What a decision knows has no bearing on any probability."""
        own = [stage[name] for stage in self.stages if name in stage]
        return {key_of(p)[0] for each in own if each.role != "decision" for p in each.parents}

    def _check(
        self, every: Mapping[str, Distribution], firsts: Mapping[str, list[Distribution]]
    ) -> None:
        if len(self.once) == len(self.names):
            raise ModelError("A dynamic network needs a variable that changes over time.")
        for name, own in firsts.items():
            if name not in every or name in self.once or not own:
                raise ModelError(
                    f"`start` names {name!r}, but has no distribution of a step for it."
                )
        for name, regular in every.items():
            if key_of(name)[1]:
                raise ModelError(f"The name {name!r} reads as a lag. Only parents have those.")
            for step, each in [(MOST_LAG, regular), *enumerate(firsts.get(name, ()))]:
                if not isinstance(each, Distribution):
                    raise ModelError(f"{name!r} needs a distribution, not a {type(each).__name__}.")
                for parent, lag in map(key_of, each.parents):
                    self._check_arc(parent, lag, name, step)
                    self.reach[parent] = max(self.reach[parent], lag)
            if _longest(regular) and name not in firsts:
                raise ModelError(f"{name!r} looks back in time, so give its first step in `start`.")

    def _check_arc(self, parent: str, lag: int, name: str, step: int) -> None:
        if parent not in self.reach:
            hint = (
                "An earlier step is written as in 'X[t-1]'."
                if "[" in parent
                else suggestion(parent, self.names)
            )
            raise ModelError(f"{name!r} has the unknown parent {parent!r}. {hint}")
        if lag > MOST_LAG:
            raise TooLarge(f"A lag may be {MOST_LAG:,} steps at most.")
        if lag > step:
            raise ModelError(
                f"At step {step}, {name!r} cannot have the parent {lagged(parent, lag)!r}."
            )
        if lag and parent in self.once:
            raise ModelError(f"{parent!r} exists once, so {name!r} takes it without a lag.")
        if name in self.once and parent not in self.once:
            raise ModelError(
                f"{name!r} exists once, so {parent!r}, which changes, cannot be its parent."
            )

    def _bound(
        self, own: Mapping[str, Distribution], every: Mapping[str, Distribution], step: int
    ) -> Model:
        earlier = {p: key_of(p) for each in own.values() for p in each.parents}
        given = {p: Given(every[name]) for p, (name, lag) in earlier.items() if lag}
        try:
            model = Model({**own, **given})
            changes = {
                v: _like(each, every[name], name)
                for v, (name, each) in enumerate(zip(own, model.distributions, strict=False))
            }
            if changes := {
                v: each for v, each in changes.items() if each is not model.distributions[v]
            }:
                model = Model(
                    {**own, **given} | {model.names[v]: each for v, each in changes.items()}
                )
            for context, cycle in model.cycles:
                raise ModelError(cycle_in(context, cycle))
        except Error as error:
            raise type(error)(
                f"{f'At step {step}: ' if step < self.depth else ''}{error}"
            ) from None
        return model


def _longest(distribution: Distribution) -> int:
    return max([key_of(parent)[1] for parent in distribution.parents], default=0)


def _like(first: Distribution, regular: Distribution, name: str) -> Distribution:
    """A first step's distribution, with the states of all the others."""
    if (first.scale, first.role, set(first.states)) != (
        regular.scale,
        regular.role,
        set(regular.states),
    ):
        need = (
            f"the states {listing(regular.states)}"
            if regular.states
            else "no states, and the same scale"
        )
        raise ModelError(f"{name!r} must be as at later steps, with {need}.")
    if first.states == regular.states:
        return first
    if not first.static or first.array is None:
        raise ModelError(f"{name!r} must list its states in one order: {listing(regular.states)}.")
    rows = first.array[..., list(map(first.states.index, regular.states))]
    return Table(rows, states=regular.states, parents=first.parents, cases=first.cases)
