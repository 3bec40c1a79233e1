"""Variables whose candidates' arcs form a cycle, though in no one context."""

from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import product
from math import prod
from typing import NamedTuple

from metabn.errors import TooLarge, listing
from metabn.model.columns import Column
from metabn.model.distribution import Distribution
from metabn.model.factor import Floats
from metabn.model.parts.computed import Computed
from metabn.model.variable import Variable

_MOST_CONTEXTS = 10_000

type Context = dict[str, str]


class Case(NamedTuple):
    context: Context
    distributions: dict[str, Distribution]  # with parents first, unless there is a `cycle`
    cycle: Sequence[str] = ()


class Knot(NamedTuple):
    members: Sequence[str]
    selectors: Sequence[str]
    cases: list[Case]

    @classmethod
    def of(cls, members: Mapping[str, Distribution], variables: Mapping[str, Variable]) -> Knot:
        selectors = list(
            dict.fromkeys(name for each in members.values() for name in each.selectors)
        )
        outer = [name for name in selectors if name not in members]
        if prod(len(variables[name].states) for name in outer) > _MOST_CONTEXTS:
            raise TooLarge(f"{listing(outer)} choose among over {_MOST_CONTEXTS:,} graphs.")
        return cls(
            list(members),
            outer,
            list(_cases(members, [variables[name] for name in outer], variables)),
        )


def cycle_in(context: Context, cycle: Sequence[str]) -> str:
    where = (
        f" where {listing(f'{name}={state}' for name, state in context.items())}" if context else ""
    )
    return f"The arcs form a cycle{where}: {' -> '.join(cycle[:50])}."


def _cases(
    members: Mapping[str, Distribution],
    selectors: Sequence[Variable],
    variables: Mapping[str, Variable],
) -> Iterator[Case]:
    for states in product(*[each.states for each in selectors]):
        context = {each.name: state for each, state in zip(selectors, states, strict=True)}
        own = {
            name: _in_order(each.resolve(context).checked(variables), each)
            for name, each in members.items()
        }
        sorter = TopologicalSorter(
            {n: [p for p in each.parents if p in own] for n, each in own.items()}
        )
        try:
            yield Case(context, {name: own[name] for name in sorter.static_order()})
        except CycleError as error:
            yield Case(context, own, error.args[1])


def _in_order(candidate: Distribution, switch: Distribution) -> Distribution:
    """It may list the states in another order."""
    return candidate if candidate.states == switch.states else Reordered(candidate, switch.states)


class Reordered(Computed):
    free_parameters = 0

    def __init__(self, inner: Distribution, states: tuple[str, ...]) -> None:
        self.inner, self.parents, self.states = inner, inner.parents, states

    def log_rows(self, columns: Mapping[str, Column]) -> Floats:
        return self.inner.log_rows(columns)[..., list(map(self.inner.states.index, self.states))]
