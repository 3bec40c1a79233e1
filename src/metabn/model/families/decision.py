"""A variable whose state is chosen, not drawn."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
lazy from numpy.random import Generator

from metabn.errors import ModelError
from metabn.model.columns import Column
from metabn.model.distribution import Distribution
from metabn.model.factor import Factor, Floats
from metabn.model.variable import Variable, as_names
from metabn.model.views import Lowering

_OPEN = "It is a decision, so it has no probabilities. Give its choice as a finding."


class Decision(Distribution):
    """A choice among `states`, made in sight of the variables that it `knows`.

    As a finding it is a choice: it costs no probability and tells nothing about what it knows.

    >>> drill = mb.Decision(["yes", "no"], knows=["Result"])
    """

    kind = role = "decision"

    def __init__(self, states: Iterable[object], *, knows: Iterable[object] = ()) -> None:
        self.states = as_names(states)
        self.parents = as_names(knows)

    @property
    def knows(self) -> tuple[str, ...]:
        return self.parents

    @property
    def free_parameters(self) -> int:
        return 0

    def arguments(self) -> dict[str, Any]:
        return {"states": list(self.states)} | ({"knows": list(self.knows)} if self.knows else {})

    def renamed(self, names: Mapping[str, str]) -> Decision:
        return Decision(self.states, knows=[names.get(p, p) for p in self.parents])

    def bind(self, variables: Mapping[str, Variable]) -> None:
        if not self.states:
            raise ModelError("A decision needs at least one option.")

    def describe(self) -> Mapping[str, Any]:
        return {}

    def active_parents(self, lowering: Lowering) -> tuple[str, ...]:
        return ()

    def factors(self, child: int, lowering: Lowering) -> list[Factor]:
        if child not in lowering.known and len(self.states) > 1:
            raise ModelError(_OPEN)
        return [Factor((child,), np.ones(len(self.states)))]

    def log_density(self, own: Column, columns: Mapping[str, Column]) -> Floats:
        return np.zeros(np.shape(own))

    def draw(self, columns: Mapping[str, Column], count: int, rng: Generator) -> Column:
        if len(self.states) > 1:
            raise ModelError(_OPEN)
        return np.zeros(count, np.intp)
