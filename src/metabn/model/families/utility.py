"""What an outcome is worth."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from metabn.errors import ModelError, listing
from metabn.model.distribution import Distribution
from metabn.model.factor import Floats
from metabn.model.families.equation import Equation
from metabn.model.families.equation.syntax import Term, respelt
from metabn.model.families.table import positions_of, snapshot
from metabn.model.parts.arguments import (
    as_floats,
    as_number,
    in_order,
    nested,
    read_only,
    row_keys,
    row_name,
)
from metabn.model.variable import Variable, as_names
lazy from metabn.model.families.equation.editing import addends
lazy from metabn.model.parts.settings import Setting

_LARGEST = 1e100  # so that sums and squares of utilities stay finite


class Utility(Equation):
    """What an outcome is worth. An `agent`'s utilities add up.

    `rows` is `{parent state or tuple of them: number}`, or an array with an axis for each of the
    `parents`. In place of both it may be an equation, also as `text`, over parents of any kind.
    To a plain query it is a continuous variable, whose mean is the expected utility.

    >>> fee = mb.Utility({"yes": -10, "no": 0}, parents=["Test"])
    >>> gain = mb.Utility("-Cost - 5 * Test")
    """

    kind = role = "utility"
    is_gaussian = True  # a table is, with no noise
    draw_seconds, sources = 5e-9, 0

    def __init__(
        self,
        rows: Any = None,
        *,
        parents: Iterable[object] = (),
        agent: str | None = None,
        text: str | None = None,
    ) -> None:
        rows, text = (None, rows) if isinstance(rows, str) and text is None else (rows, text)
        if (rows is None) == (text is None):
            raise ModelError("A utility takes either `rows` or the `text` of an equation.")
        self.agent = agent
        self._rows: Any = None if rows is None else snapshot(rows)
        self._axes: tuple[tuple[str, ...], ...] | None = None  # the parents' states, once bound
        if text is None:
            self.parents, self.text = as_names(parents), ""
            return
        super().__init__(text)
        if (listed := as_names(parents)) and set(listed) != set(self.parents):
            raise ModelError(f"Its equation names {list(self.parents)}, not {list(listed)}.")

    @classmethod
    def of(cls, name: str) -> Utility:
        """The one that equals a variable, whatever its name."""
        return cls(text="value")._with_tree(Term("name", value=name, names=(name,)))

    @property
    def array(self) -> Floats | None:
        """The utilities, read-only, with an axis for each parent. An equation has none."""
        if self.text:
            return None
        if self._axes is None:
            raise ModelError("Take the utility from a network, which knows its parents' states.")
        return read_only(np.asarray(self._rows))

    @property
    def free_parameters(self) -> int:
        return 0 if self.array is None else self.array.size

    def arguments(self) -> dict[str, Any]:
        owner = {} if self.agent is None else {"agent": self.agent}
        if self.array is None:
            return {**owner, "text": self.text}
        numbers = self.array.ravel().tolist()
        rows = nested(zip(row_keys(self._axes), numbers, strict=True)) if self._axes else numbers[0]
        return {**owner, "parents": list(self.parents), "rows": rows}

    def renamed(self, names: Mapping[str, str]) -> Utility:
        if self.text:
            return Utility(respelt(self.text, names), agent=self.agent)
        return Utility(
            self.array, parents=[names.get(p, p) for p in self.parents], agent=self.agent
        )

    def bind(self, variables: Mapping[str, Variable]) -> None:
        if not isinstance(self.agent, str | None):
            raise ModelError(f"An agent is named by text, not by {self.agent!r:.60}.")
        if self.text:
            return super().bind(variables)
        parents = [variables[name] for name in self.parents]
        if continuous := [parent.name for parent in parents if not parent.states]:
            raise ModelError(
                f"A table of utilities cannot have the continuous parent {continuous[0]!r}. "
                f'Write an equation instead, such as Utility("-{continuous[0]}").'
            )
        axes = tuple([parent.states for parent in parents])
        if self._axes is None:
            self._rows = self._as_array(parents)
        elif self._axes != axes:
            self._rows = self._rows[np.ix_(*map(positions_of, self._axes, parents))]
        self._axes, self._scored = axes, set()
        self._tree = self._bound = Term("lookup", value=self._rows, names=self.parents)
        return None

    @property
    def settings(self) -> list[Setting]:
        if (array := self.array) is None:
            return super().settings

        def changed(cell: int, value: float) -> Utility:
            (rows := array.copy()).flat[cell] = value
            return Utility(rows, parents=self.parents, agent=self.agent)

        parents = list(map(Variable, self.parents, self._axes or ()))
        return [
            Setting(row_name(parents, cell, "utility"), value, partial(changed, cell))
            for cell, value in enumerate(array.ravel().tolist())
        ]

    def addends(self, others: Mapping[str, Distribution]) -> list[Distribution]:
        if not self.text:
            return [self]
        sums = {
            name: each._tree
            for name, each in others.items()
            if isinstance(each, Equation) and not (each.states or each.sources)
        }
        return [self._with_tree(each) for each in addends(self._tree, sums)]

    def with_noise_apart(
        self, fresh: Callable[[], str], variables: Mapping[str, Variable]
    ) -> tuple[Distribution, dict[str, Distribution]]:
        return super().with_noise_apart(fresh, variables) if self.sources else (self, {})

    def _as_array(self, parents: list[Variable]) -> Floats:
        shape, rows = tuple([len(parent.states) for parent in parents]), self._rows
        if isinstance(rows, dict) and parents:
            numbers = enumerate(in_order(rows, parents, "utility"))
            rows = [as_number(x, f"The {row_name(parents, i, 'utility')}") for i, x in numbers]
            rows = np.reshape(rows, shape)
        array = as_floats(rows, "A utility")
        if array.shape != shape:
            axes = f"one axis for each of {listing(self.parents)}" if parents else "one number"
            raise ModelError(f"The utilities have the shape {array.shape}, not {shape}: {axes}.")
        if len(bad := np.flatnonzero(~(np.abs(array) < _LARGEST))):
            raise ModelError(
                f"The {row_name(parents, int(bad[0]), 'utility')} is {array.flat[bad[0]]}, but "
                f"must be a finite number, within ±{_LARGEST:g}."
            )
        return array
