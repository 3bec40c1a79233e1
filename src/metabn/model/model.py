"""A checked network with its variables numbered, as the engines see it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
lazy from numpy.random import Generator

from metabn.errors import (
    Error,
    EvidenceError,
    Intractable,
    ModelError,
    TooLarge,
    UnknownName,
    suggestion,
)
from metabn.graph.dag import Dag
from metabn.model.columns import Column
from metabn.model.distribution import Distribution
from metabn.model.factor import Factor, Scope
from metabn.model.states import States
from metabn.model.variable import Variable, check_distinct, is_list
from metabn.model.views import Lowering
lazy from metabn.graph.multinet import Multinet
lazy from metabn.model.knots import Knot, cycle_in

_MOST_REMEMBERED = 5000


class Model:
    """Bound distributions, addressed by position in the order of declaration."""

    def __init__(self, distributions: Mapping[Any, Distribution]) -> None:
        if not isinstance(distributions, Mapping):
            raise ModelError("A network is built from a mapping of names to distributions.")
        self.names = tuple(map(str, distributions))
        check_distinct(self.names, "variable")
        self.ids = {name: v for v, name in enumerate(self.names)}
        given = dict(zip(self.names, distributions.values(), strict=True))
        for name, distribution in given.items():
            self._check_declaration(name, distribution)
        arcs, tangled = (
            [(parent, name) for name, each in given.items() for parent in each.parents],
            [],
        )
        try:
            self.graph = Dag(arcs, self.names)
        except ModelError:
            if not any(each.selectors for each in given.values()):
                raise
            self.graph = Multinet(arcs, self.names)
            tangled = self.graph.knots
        self.decisions = [self.ids[n] for n, each in given.items() if each.role == "decision"]
        self.utilities = {self.ids[n]: d.agent for n, d in given.items() if d.role == "utility"}
        for name in [self.names[v] for v in self.utilities]:
            for child in self.graph.children(name):
                raise ModelError(f"The utility {name!r} cannot have children, but has {child!r}.")
        variables = {n: Variable(n, d.states, d.domain) for n, d in given.items()}
        bound = {}
        self.scales = {self.ids[name]: each.scale for name, each in given.items() if each.scale}
        for v, scale in self.scales.items():
            variables[self.names[v]].scale = scale
        for name in self.graph.order:  # an equation learns its domain from its parents'
            bound[name] = each = _bind(name, given[name], variables)
            variables[name].ends = each.ends
            variables[name].domain = each.domain or variables[name].domain

        self.knots = [Knot.of({name: bound[name] for name in each}, variables) for each in tangled]
        # These contexts must be impossible, which it takes inference to tell.
        self.cycles = [(c.context, c.cycle) for knot in self.knots for c in knot.cases if c.cycle]
        for knot in self.knots:
            if all(case.cycle for case in knot.cases):
                raise ModelError(cycle_in(knot.cases[0].context, knot.cases[0].cycle))
        self.graph.narrowed = partial(_narrowed, bound, variables)
        self.variables = list(variables.values())
        self.distributions = [bound[name] for name in self.names]
        self.parents = [tuple([self.ids[p] for p in each.parents]) for each in self.distributions]
        for v in self.decisions:  # what a decision knows has no bearing on any probability
            self.parents[v] = ()
        self.order = [self.ids[name] for name in self.graph.order]
        self.ranks = {v: rank for rank, v in enumerate(self.order)}
        self.sizes = [len(variable.states) for variable in self.variables]
        self.offsets = [0, *accumulate(self.sizes)]  # into a flat array of every state
        self.places = {
            variable.name: (variable, slice(start, start + len(variable.states)))
            for variable, start in zip(self.variables, self.offsets, strict=False)
        }
        self.constants = {v: 0 for v, size in enumerate(self.sizes) if size == 1}
        self.continuous = [v for v, size in enumerate(self.sizes) if not size]
        numbers = ((v, self.distributions[v].constant) for v in self.continuous)
        self.numbers = {v: number for v, number in numbers if number is not None}
        # Whether every variable has factors, whatever is observed.
        self.is_plain = not self.continuous and all(each.measure for each in self.distributions)
        self._lowered: dict[tuple[float | None, ...], list[Factor]] = {}
        blind = Lowering(self.ids, self.sizes, {})
        self._factors = [
            each.factors(v, blind) if each.static else None
            for v, each in enumerate(self.distributions)
        ]

    @property
    def turns(self) -> list[tuple[int, Distribution, dict[str, int]]]:
        """What to draw, parents first, each in the cases where some selectors have these codes."""
        homes = {name: knot for knot in self.knots for name in knot.members}
        turns: list[tuple[int, Distribution, dict[str, int]]] = []
        for v in self.order:
            if not (knot := homes.get(self.names[v])):
                turns.append((v, self.distributions[v], {}))
            elif knot.members[0] == self.names[v]:
                for context, own, _ in [case for case in knot.cases if not case.cycle]:
                    codes = {n: self.variables[self.ids[n]].codes[s] for n, s in context.items()}
                    turns += [(self.ids[name], each, codes) for name, each in own.items()]
        return turns

    def drawn(self, count: int, rng: Generator) -> dict[str, Column]:
        """Cases with no findings. Decisions take each choice equally often."""
        columns: dict[str, Column] = {}
        for v, each, context in self.turns:
            name = self.names[v]
            if each.role == "decision":
                columns[name] = rng.integers(self.sizes[v], size=count)
            elif not context:
                columns[name] = each.draw(columns, count, rng)
            else:
                at = np.all([columns[n] == code for n, code in context.items()], axis=0)
                own = columns.setdefault(name, np.zeros(count, np.intp if self.sizes[v] else float))
                own[at] = each.draw({n: columns[n][at] for n in each.parents}, int(at.sum()), rng)
        return columns

    def id(self, name: object) -> int:
        """The position of a variable that a user named."""
        if (v := self.ids.get(str(name))) is None:
            raise UnknownName(f"There is no variable {name!r}. {suggestion(name, self.names)}")
        return v

    def scope(self, names: object) -> Scope:
        """The positions of one variable that a user named, or of a list of them."""
        if isinstance(names, Mapping) and not all(
            isinstance(x, Distribution) for x in names.values()
        ):
            raise EvidenceError(f"Expected variables, not {names}. Findings go in `given`.")
        if isinstance(names, set | frozenset):
            raise EvidenceError("The order of the variables matters: give a list, not a set.")
        listed = list(names) if is_list(names) else [names]
        ids = tuple(map(self.id, listed))
        if not ids or len(set(ids)) < len(ids):
            raise EvidenceError(f"Name at least one variable, and none twice; got {listed}.")
        return ids

    def replaced(self, changes: Mapping[int, Distribution]) -> Model:
        """The model in which these variables have other distributions."""
        distributions = dict(zip(self.names, self.distributions, strict=True))
        for v, new in changes.items():
            old = self.variables[v].states
            plain = isinstance(new, Distribution) and not isinstance(new.states, States)
            if isinstance(old, States) and old.arguments() and plain:
                with self.blaming(v):
                    distributions[self.names[v]] = new.with_states(old.passed_to(new.states))
            else:
                distributions[self.names[v]] = new
        return Model(distributions)

    def with_numbers(self, changes: Mapping[int, Distribution]) -> Model:
        """A quicker `replaced`, for distributions that have the shapes of those before."""
        model, blind = copy(self), Lowering(self.ids, self.sizes, {})
        model.distributions, model._factors = self.distributions.copy(), self._factors.copy()
        model._lowered = {}
        for v, new in changes.items():
            variables = {self.names[u]: self.variables[u] for u in self.parents[v]}
            if isinstance(states := self.variables[v].states, States) and new.states is not states:
                new = new.with_states(states)
            model.distributions[v] = new = new.checked(variables)
            model._factors[v] = new.factors(v, blind) if new.static else None
        return model

    def lowering(self, known: Mapping[int, float]) -> Lowering:
        known = {**self.numbers, **known} if self.numbers else known
        return Lowering(self.ids, self.sizes.copy(), known)

    @contextmanager
    def blaming(self, v: int) -> Iterator[None]:
        """Name the variable in any error from its distribution."""
        try:
            yield
        except Intractable as error:
            raise Intractable(f"No exact method applies to {self.names[v]!r}. {error}") from None
        except (ModelError, TooLarge) as error:
            raise type(error)(f"{self.names[v]!r}: {error}") from None

    def factors(self, v: int, lowering: Lowering) -> list[Factor]:
        """A variable's factors, remembered for the findings that they depend on."""
        if factors := self._factors[v]:
            return factors
        distribution, known, ids = self.distributions[v], lowering.known, self.ids
        key = (v, known.get(v), *[known.get(ids[name]) for name in distribution.watches])
        if (factors := self._lowered.get(key)) is None:
            variables = len(lowering.sizes)
            with self.blaming(v):
                factors = distribution.factors(v, lowering)
            if len(lowering.sizes) == variables and sum(f.values.size for f in factors) < 10_000:
                if len(self._lowered) > _MOST_REMEMBERED:
                    self._lowered.clear()
                self._lowered[key] = factors
        return factors

    def ancestry(self, variables: Iterable[int], lowering: Lowering) -> list[int]:
        """These variables and all that can affect them. The rest sum to 1, and can be left out."""
        found = set(variables)
        waiting = list(found)
        for v in waiting:
            parents: Iterable[int] = self.parents[v]
            if self._factors[v] is None:
                parents = [self.ids[p] for p in self.distributions[v].active_parents(lowering)]
            for parent in parents:
                if parent not in found:
                    found.add(parent)
                    waiting.append(parent)
        return sorted(found)

    def _check_declaration(self, name: str, distribution: object) -> None:
        if not isinstance(distribution, Distribution):
            kind = type(distribution).__name__
            raise ModelError(f"{name!r} needs a distribution, such as a Table, not a {kind}.")
        for parent in distribution.parents:
            if parent not in self.ids:
                hint = suggestion(parent, self.names)
                raise ModelError(f"{name!r} has the unknown parent {parent!r}. {hint}")


def _narrowed(
    bound: Mapping[str, Distribution],
    variables: Mapping[str, Variable],
    findings: Mapping[Any, Any],
) -> dict[str, tuple[str, ...]]:
    """A selector stays a parent."""
    states = {}
    for name, finding in findings.items():
        if (variable := variables.get(str(name))) is None:
            raise UnknownName(f"There is no variable {name!r}. {suggestion(name, variables)}")
        if variable.states and finding is not None:
            states[variable.name] = variable.states[variable.code(finding)]
    kept = {
        name: {*bound[name].resolve(states).parents, *bound[name].selector} for name in variables
    }
    return {
        name: tuple(filter(own.__contains__, bound[name].parents)) for name, own in kept.items()
    }


def _bind(name: str, distribution: Distribution, variables: Mapping[str, Variable]) -> Distribution:
    try:
        return distribution.checked(variables)
    except Error as error:
        kind = TooLarge if isinstance(error, TooLarge) else ModelError
        raise kind(f"{name!r}: {error}") from None
