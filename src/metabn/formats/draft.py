"""The network that a reader is putting together, with the checks that all formats share."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from metabn.errors import FormatError, ModelError, TooLarge, listing, suggestion
from metabn.formats.numbers import check_count, read_numbers
from metabn.formats.place import Place
from metabn.formats.sums import as_probabilities
from metabn.model import (
    Distribution,
    Experience,
    Floats,
    Label,
    States,
    Variable,
    as_names,
    check_distinct,
)
from metabn.model.families.table import Table
from metabn.network import Network
lazy from metabn.model.families.decision import Decision
lazy from metabn.model.families.utility import Utility

MOST_CELLS = 100_000_000  # in all the tables of a file
MOST_PARENTS = 59  # of a table, as NumPy limits the axes of an array

_BLANK = Label()


class Draft:
    """Variables are declared first and defined afterwards, so a file may have any order."""

    def __init__(self) -> None:
        self.variables: dict[str, Variable] = {}
        self.distributions: dict[str, Distribution] = {}
        self._labels: dict[str, Label] = {}
        self.places: dict[str, Place] = {}
        self._remarks: dict[str, list[str]] = {}
        self._cells = 0
        # Unrolled models and pedigrees repeat a few tables many times.
        self.numbers = lru_cache(maxsize=256)(read_numbers)

    def declare(
        self, name: str, states: Sequence[str] | None, place: Place, label: Label = _BLANK
    ) -> None:
        """A continuous variable or a utility has None for its states."""
        if name in self.variables:
            raise ModelError("The variable is declared twice.")
        if states is not None and not states:
            raise ModelError("It lists no states.")
        variable = Variable(name, as_names(states or ()))
        check_distinct(variable.states, "state")
        self.variables[name], self.places[name] = variable, place
        if label.caption == name:  # the default of most programs
            label = label._replace(caption="")
        if label != _BLANK:
            self._labels[name] = label

    def find(self, names: Sequence[str]) -> list[Variable]:
        for name in names:
            if name not in self.variables:
                hint = suggestion(name, self.variables)
                raise ModelError(f"There is no variable {name!r:.200}. {hint}")
        check_distinct(tuple(names), "variable")
        return [self.variables[name] for name in names]

    def discrete(self, names: Sequence[str]) -> list[Variable]:
        variables = self.find(names)
        for variable in variables:
            if not variable.states:
                raise ModelError(f"Its table cannot depend on {variable.name!r}, with no states.")
        return variables

    def shape(self, name: str, parents: Sequence[str]) -> list[int]:
        """The axes of a table, once it is known to be within the limits."""
        own, *_ = self.find([name, *parents])
        if len(parents) > MOST_PARENTS:
            raise TooLarge(f"The table of {name!r} passes the limit of {MOST_PARENTS} parents.")
        shape = [len(each.states) for each in (*self.discrete(parents), own) if each.states]
        if self._cells + prod(shape) > MOST_CELLS:
            raise TooLarge(f"With {name!r} the tables pass the limit of {MOST_CELLS:,} numbers.")
        return shape

    def define(self, name: str, distribution: Distribution) -> None:
        self.find([name, *distribution.parents])
        bound = distribution.checked(self.variables)
        if (first := self.distributions.setdefault(name, bound)) is not bound and first != bound:
            raise ModelError(f"{name!r} has a table already.")
        if bound.array is not None:
            self._cells += bound.array.size

    def table(
        self, name: str, parents: Sequence[str], numbers: Floats, *, weights: bool = False
    ) -> None:
        """From numbers in which the child changes fastest, and then the last parent."""
        rows = self.shaped(name, parents, numbers)
        rows = as_probabilities(rows, name, self.find(parents), weights=weights)
        self.define(name, Table(rows, states=self.variables[name].states, parents=parents))

    def count(self, name: str, numbers: Floats) -> None:
        """The cases behind each row of a table, or one number for all."""
        if len(numbers) and (table := self.distributions[name]).static:
            rows = self.shape(name, table.parents)[:-1]
            if len(numbers) > 1:
                check_count(len(numbers), prod(rows), "counts of cases")
            cases = np.maximum(numbers, 0).reshape(rows) if len(numbers) > 1 else max(numbers[0], 0)
            self.distributions[name] = table.with_experience(Experience.stated(cases))

    def deterministic(self, name: str, parents: Sequence[str], results: Sequence[str]) -> None:
        """From the resulting state for each combination of the parents' states."""
        *rows, width = self.shape(name, parents)
        check_count(len(results), prod(rows), "resulting states")
        codes = {state: self.variables[name].code(state, ModelError) for state in set(results)}
        chosen = np.array([codes[state] for state in results])
        self.table(name, parents, (chosen[:, None] == np.arange(width)) * 1.0)

    def utility(self, name: str, parents: Sequence[str], numbers: Floats) -> None:
        self.define(name, Utility(self.shaped(name, parents, numbers), parents=parents))

    def decision(self, name: str, parents: Sequence[str]) -> None:
        self.define(name, Decision(self.variables[name].states, knows=parents))

    def shaped(self, name: str, parents: Sequence[str], numbers: Floats) -> Floats:
        shape = self.shape(name, parents)
        check_count(numbers.size, prod(shape))
        return numbers.reshape(shape)

    def remark(self, message: str, name: str) -> None:
        """Warn once for all the variables to which a message applies. They replace its `{}`."""
        self._remarks.setdefault(message, []).append(name)

    def saved_finding(self, name: str) -> None:
        self.remark("The findings saved on {} were not entered. Give them as evidence.", name)

    def network(
        self, title: str = "", note: str = "", scenarios: Mapping[str, Any] | None = None
    ) -> Network:
        if not self.variables:
            raise FormatError("It declares no variable. Is it empty, or in another format?")
        for name, place in self.places.items():
            if name not in self.distributions:
                raise place.error(f"{name!r} has no table. Is the file cut short?")
        distributions = {name: self.distributions[name] for name in self.variables}
        network = Network(
            distributions, title=title, note=note, labels=self._labels, scenarios=scenarios
        )
        self.warn()
        return network

    def warn(self) -> None:
        """Remarks wait until the whole file is known to be good."""
        for message, names in self._remarks.items():
            warnings.warn(message.replace("{}", listing(names), 1), stacklevel=5)
        self._remarks.clear()

    def withdraw(self, name: str) -> None:
        """Leave out a node whose meaning has passed into others."""
        for mapping in (self.variables, self.places, self._labels):
            mapping.pop(name, None)


def with_meanings(
    names: Sequence[str], captions: Sequence[str], numbers: Sequence[float], are_edges: bool
) -> Sequence[str]:
    """Captions and numbers that do not fit the states change no chance, and are left out."""
    captions = captions if len(captions) == len(names) and any(captions) else ()
    with suppress(ModelError):
        if numbers:
            given = {"edges" if are_edges else "values": numbers}
            return States(names, captions=captions, **given)
    return States(names, captions=captions) if captions else names


def unnamed(count: int) -> list[str]:
    """Names for states that a file only counts."""
    return [f"#{code}" for code in range(count)]
