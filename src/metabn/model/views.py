"""The forms in which a family shows itself to the engines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np

from metabn.errors import Intractable, TooLarge
from metabn.model.columns import Column
from metabn.model.factor import MOST_CELLS, Floats, Scope


class Linear(NamedTuple):
    """mean + the sum of slope * parent + Gaussian noise. Each is a number or an array of cases."""

    mean: Any
    sd: Any
    slopes: dict[str, Any]

    def plus(self, other: Linear) -> Linear:
        slopes = self.slopes | {n: w + self.slopes.get(n, 0) for n, w in other.slopes.items()}
        return Linear(self.mean + other.mean, np.hypot(self.sd, other.sd), slopes)

    def times(self, scale: Any) -> Linear:
        slopes = {name: w * scale for name, w in self.slopes.items()}
        return Linear(self.mean * scale, self.sd * np.abs(scale), slopes)

    def where(self, chosen: Column, other: Linear) -> Linear:
        slopes = {
            name: np.where(chosen, self.slopes.get(name, 0), other.slopes.get(name, 0))
            for name in self.slopes | other.slopes
        }
        return Linear(
            np.where(chosen, self.mean, other.mean), np.where(chosen, self.sd, other.sd), slopes
        )


@dataclass(slots=True)
class Lowering:
    """What a family may know and do while it turns itself into factors."""

    ids: Mapping[str, int]
    sizes: list[int]  # the number of states of each variable, helpers included
    known: Mapping[int, float]  # observed state codes and numbers

    def value(self, name: str) -> float | None:
        """What was observed of a variable, if anything."""
        return self.known.get(self.ids[name])

    def spanning(self, names: Sequence[str]) -> tuple[Scope, dict[str, Column]]:
        """The unobserved variables among these, and columns that span all their combinations."""
        columns = {n: np.asarray(x) for n in names if (x := self.value(n)) is not None}
        free = [name for name in names if name not in columns]
        scope = tuple([self.ids[name] for name in free])
        shape = [self.sizes[v] for v in scope]
        if 0 in shape:
            name = free[shape.index(0)]
            raise Intractable(f"It depends on the continuous {name!r}, which is not observed.")
        if prod(shape) > MOST_CELLS or len(scope) > 30:
            raise TooLarge(f"Its {len(scope)} unobserved parents have too many combinations.")
        return scope, columns | dict(zip(free, np.indices(shape, sparse=True), strict=True))

    def helper(self, size: int) -> int:
        """A new hidden variable. Its factors must sum to 1 over it."""
        self.sizes.append(size)
        return len(self.sizes) - 1


class Causes(NamedTuple):
    """A variable that takes the strongest of the effects that a leak and each parent have alone.

    Each list starts with the leak. The last axis runs over levels, from strongest to absent.
    """

    effects: list[Floats]  # the chance of each level, by the parent's state
    stated: list[Column]  # masks of the cells of `effects` that are parameters
    log_short_of: list[Floats]  # the log chance of not reaching each level but the last
    order: Column  # the level of each state, and equally the state of each level


class Vote(NamedTuple):
    """A variable that has the state `made` if `k` or more parents are in a state that counts."""

    k: int
    counted: Mapping[str, tuple[bool, ...]]  # for each parent, by state
    made: int
