"""What a family is given, and gives, when it is fitted."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from metabn.model.experience import Experience
from metabn.model.factor import Floats
lazy from metabn.model.parts.shrinkage import Belief

# A NamedTuple works out its annotations at once, but an alias waits.
type _Belief = Belief | None
type _Parts = tuple[Prior, ...]


class Prior(NamedTuple):
    """What a family is told when it is fitted."""

    name: str  # of its variable
    strength: float  # imagined rows for each cell; 0 is maximum likelihood
    scales: Mapping[str, tuple[float, float]]  # the mean and sd of each continuous column
    rows: float
    step: float = 1.0  # the share of a Newton step to take
    ordered: frozenset[str] = frozenset()  # the variables whose states are in a rising order

    # What a family may put in place of `strength`, once it has seen the rows.
    counts: Floats | None = None  # imagined, for each cell of a table
    belief: _Belief = None  # about standardised weights
    spread: tuple[float, float] | None = None  # imagined rows, and their standardised variance
    parts: _Parts = ()  # for each of a switch's options, or of a family's pieces

    past: Experience | None = None  # if those stand for cases that were really seen

    def shared_out(self, count: int) -> list[Prior]:
        """One for each of this many parts."""
        return [each._replace(step=self.step) for each in self.parts or [self] * count]


Statistics = list[Any]  # arrays, or lists of them, that add up over rows
type Alike = Sequence[tuple[Any, Statistics]]  # distributions of one shape, with their statistics


class Imagined(NamedTuple):
    """A prior for a group of rows: this many more rows, that look like all groups together."""

    rows: float
    typical: Statistics  # of one row
