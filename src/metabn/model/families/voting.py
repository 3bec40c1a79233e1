"""The voting gate of fault trees, of which AND and OR are the two ends."""

from collections.abc import Iterable, Mapping
from functools import cache
from math import prod
from numbers import Integral
from typing import Any

import numpy as np

from metabn.errors import ModelError, TooLarge
from metabn.model.columns import Column
from metabn.model.factor import MOST_CELLS, Factor, Floats, log
from metabn.model.parts.arguments import as_mapping, read_only
from metabn.model.parts.computed import Computed
from metabn.model.parts.slips import state_made
from metabn.model.variable import Variable, as_names, is_list
from metabn.model.views import Lowering, Vote

_SMALL = 64  # combinations, up to which the table is quicker than a running count


class AtLeast(Computed):
    """The first of `states` holds if at least `k` of the `inputs` are in their listed state.

    `inputs` is `{parent: a state, or a list of them}`. `makes` may name the other state instead.

    >>> trip = mb.AtLeast(2, {"A": "failed", "B": "failed", "C": ["failed", "stuck"]})
    """

    kind, sources, free_parameters = "at-least", 0, 0

    def __init__(
        self,
        k: int,
        inputs: Mapping[Any, Any],
        *,
        states: Iterable[object] = ("yes", "no"),
        makes: str | None = None,
    ) -> None:
        self.inputs = as_mapping(inputs, "A gate's inputs")
        self.parents, self.states = as_names(self.inputs), as_names(states)
        if not isinstance(k, Integral) or not 1 <= int(k) <= len(self.parents):
            raise ModelError(
                f"`k` is a whole number from 1 to its {len(self.parents)} inputs, not {k!r:.60}."
            )
        if len(self.states) != 2:
            raise ModelError(f"An AtLeast has two states, not {list(self.states)}.")
        self.k: int = int(k)
        self.makes: str | None = state_made(self.states, makes)

    def bind(self, variables: Mapping[str, Variable]) -> None:
        self._counted: dict[str, tuple[bool, ...]] = {}
        spelt = {}
        for name, given in zip(self.parents, self.inputs.values(), strict=True):
            if not (parent := variables[name]).states:
                raise ModelError(f"{name!r} is continuous, so it has no state to count.")
            listed = given if is_list(given) else [given]
            if not (codes := sorted({parent.code(state, ModelError) for state in listed})):
                raise ModelError(f"List a state of {name!r} to count.")
            self._counted[name] = tuple([code in codes for code in range(len(parent.states))])
            states = tuple([parent.states[code] for code in codes])
            spelt[name] = states if len(states) > 1 else states[0]
        self.inputs, self._made = frozendict(spelt), int(self.makes == self.states[1])

    def arguments(self) -> dict[str, Any]:
        return {key: each for key, each in super().arguments().items() if each is not None}

    def renamed(self, names: Mapping[str, str]) -> AtLeast:
        inputs = {names.get(name, name): each for name, each in self.inputs.items()}
        return AtLeast(self.k, inputs, states=self.states, makes=self.makes)

    @property
    def vote(self) -> Vote:
        return Vote(self.k, self._counted, self._made)

    def log_rows(self, columns: Mapping[str, Column]) -> Floats:
        count = sum(np.take(counted, columns[name]) for name, counted in self._counted.items())
        return log(np.equal.outer(count >= self.k, np.arange(2) == self._made) * 1.0)

    def realise(self, columns: Mapping[str, Column], sources: Floats, rng: Any) -> Any:
        return self.log_rows(columns).argmax(axis=-1), np.zeros(())

    def factors(self, child: int, lowering: Lowering) -> list[Factor]:
        """A running count, which stops at `k`."""
        needed, made, unseen = self.k, self._made, {}
        for name, counted in self._counted.items():
            if (code := lowering.value(name)) is None:
                unseen[lowering.ids[name]] = counted
            else:
                needed -= counted[int(code)]
        if not 0 < needed <= len(unseen):
            return [Factor((child,), np.eye(2)[made if needed <= 0 else 1 - made])]
        if prod(map(len, unseen.values())) <= _SMALL:
            return super().factors(child, lowering)
        if 2 * needed > len(unseen) + 1:  # fewer of the other kind settle it
            unseen = {v: tuple([not each for each in counted]) for v, counted in unseen.items()}
            needed, made = len(unseen) - needed + 1, 1 - made
        count = lowering.helper(needed + 1)
        factors = [Factor((count,), np.eye(1, needed + 1)[0])]
        step = cache(_step)  # inputs that are alike share one array
        for v, counted in unseen.items():
            before, count = count, lowering.helper(needed + 1)
            factors.append(Factor((before, v, count), step(needed, counted)))
        reached = np.equal.outer(np.arange(needed + 1) == needed, np.arange(2) == made)
        return [*factors, Factor((count, child), reached * 1.0)]


def _step(most: int, counted: tuple[bool, ...]) -> Floats:
    """P(new count | count so far, the parent's state)."""
    if most**2 * len(counted) > MOST_CELLS:
        raise TooLarge(f"Counting to {most:,} would pass the limit of {MOST_CELLS:,} numbers.")
    counts = np.arange(most + 1)
    return read_only(np.equal.outer(np.minimum(np.add.outer(counts, counted), most), counts) * 1.0)
