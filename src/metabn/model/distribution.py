"""The contract that every family of distributions keeps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial, wraps
from inspect import signature
from math import inf, prod
from operator import is_
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
lazy from numpy.random import Generator

from metabn.errors import Intractable, ModelError, TooLarge
from metabn.model.columns import Column, Realised
from metabn.model.experience import Experience, Pulls
from metabn.model.factor import MOST_CELLS, Factor, Floats
from metabn.model.parts.arguments import plain, read_only
from metabn.model.prior import Alike, Imagined, Prior, Statistics
from metabn.model.registry import register
from metabn.model.variable import Domain, Variable, check_distinct
from metabn.model.views import Causes, Linear, Lowering, Vote
lazy from metabn.model.families.equation.syntax import Term
lazy from metabn.model.parts.renamed import Renamed
lazy from metabn.model.parts.settings import Setting, settings_of
lazy from metabn.model.parts.sources import rarest_last, stretched
lazy from metabn.model.scale import Scale

Measure = Literal["density", "mass"] | None
Role = Literal["chance", "decision", "utility"]


class Piece(NamedTuple):
    """A part of a distribution that is fitted on its own, to these values in these rows."""

    distribution: Distribution
    own: Column
    rows: Column


class Distribution(ABC):
    """A variable's distribution given its parents: the base class of every family.

    A subclass that sets `kind` is registered under it, so model files and `learn` can name it.
    It needs `parents`, `log_density`, `draw` and `free_parameters`; the other
    members add exact inference and fitting. An instance is frozen once it is built.

    >>> class Wait(mb.Distribution):
    ...     parents, measure, free_parameters = (), "density", 0
    ...     def log_density(self, own, columns): return -own
    ...     def draw(self, columns, count, rng): return rng.exponential(size=count)
    >>> mb.Network({"Minutes": Wait()}).log_probability({"Minutes": 2.0})
    -2.0
    """

    kind: ClassVar[str] = ""  # its name in model files
    static: ClassVar[bool] = False  # its factors need no helpers and ignore the evidence
    nested: ClassVar[tuple[str, ...]] = ()  # the constructor's arguments that are distributions
    adjustable: ClassVar[tuple[str, ...]] = ()  # those whose numbers `sensitivity` may vary

    parents: tuple[str, ...]
    states: tuple[str, ...] = ()  # none, if its values are numbers
    domain: Domain | None = None  # by default categories if it has states, and reals if not
    scale: Scale | None = None  # if it is set, `linear` is in scores and not in values
    piles: frozenset[float] = frozenset()  # the values of a hurdle that have chances of their own
    ends = (-inf, inf)  # beyond which a number cannot lie
    role: Role = "chance"
    agent: str | None = None  # whose utility it is

    measure: Measure = "mass"  # what `log_density` gives; None if it cannot be had
    constant: float | None = None  # the one value of a continuous variable that has only one
    is_gaussian = False  # whether `linear` applies once all its parents are known
    iterative = False  # whether `refit` takes one step, and not all the way
    draw_seconds = 2e-8  # roughly, for one case

    experience: Experience | None = None  # without it, its numbers are taken as certain

    coins: Mapping[str, float] = frozendict()  # Bernoulli terms, which a column may settle

    # A choice among other distributions fills these in.
    selector: tuple[str, ...] = ()  # the parents that pick among its own candidates
    selectors: tuple[str, ...] = ()  # those, and its candidates' too
    options: tuple[Distribution, ...] = ()  # the distinct candidates
    choice: Column  # the option for each combination of the selector's states

    _frozen = False

    def __init_subclass__(cls) -> None:
        if vars(cls).get("kind"):
            register(cls)
        if "__init__" in vars(cls):
            cls.__init__ = _then_frozen(cls.__init__)  # type: ignore[method-assign]

    @abstractmethod
    def log_density(self, own: Column, columns: Mapping[str, Column]) -> Floats:
        """The log probability or density of each value, given its parents'. Columns broadcast."""

    @abstractmethod
    def draw(self, columns: Mapping[str, Column], count: int, rng: Generator) -> Column:
        """One value for each of `count` cases, given their parents' values."""

    def arguments(self) -> dict[str, Any]:
        """Plain data from which the constructor builds an equal distribution.

        By default, the attributes that are named like the constructor's parameters.
        """
        names = [name for name in signature(type(self)).parameters if name != "cases"]
        if lost := [name for name in names if not hasattr(self, name)]:
            raise ModelError(f"A {type(self).__name__} must keep its {lost[0]!r} as an attribute.")
        return {name: plain(getattr(self, name)) for name in names}

    @property
    @abstractmethod
    def free_parameters(self) -> int:
        """How many numbers it takes to state the bound distribution."""

    def bind(self, variables: Mapping[str, Variable]) -> None:  # noqa: B027
        """Check it against its parents, or raise a `ModelError`.

        This runs on a private copy, so it may set attributes.
        """

    def checked(self, variables: Mapping[str, Variable]) -> Self:
        """A frozen copy that is bound to its parents' states."""
        check_distinct(self.states, "state")
        check_distinct(self.parents, "parent")
        bound = self._thawed()
        bound.bind(variables)
        bound._frozen = True
        return bound

    def with_states(self, states: tuple[str, ...]) -> Self:
        """A copy whose states, of the same names, have these captions, numbers or intervals."""
        copy = self._thawed()
        copy.states, copy._frozen = states, True
        return copy

    # Exact inference.

    def factors(self, child: int, lowering: Lowering) -> list[Factor]:
        """Factors whose product, summed over helpers, is this distribution where `known` holds."""
        if not self.states:
            raise Intractable("It is continuous.")
        scope, columns = lowering.spanning(self.parents)
        shape = [lowering.sizes[v] for v in (*scope, child)]
        if prod(shape) > MOST_CELLS:
            raise TooLarge(f"As a table it would pass the limit of {MOST_CELLS:,} numbers.")
        return [Factor.from_logs((*scope, child), np.broadcast_to(self.log_rows(columns), shape))]

    def log_rows(self, columns: Mapping[str, Column]) -> Floats:
        """The log probability of each state, along a last axis after those of the columns."""
        widened = {name: columns[name][..., None] for name in self.parents if name in columns}
        return self.log_density(np.arange(len(self.states)), widened)

    @cached_property
    def watches(self) -> tuple[str, ...]:
        """The parents whose observed values change its factors."""
        return self.parents

    def linear(self, columns: Mapping[str, Column]) -> Linear:
        """A continuous distribution as a Gaussian, linear in the parents that have no column."""
        raise Intractable("It is not a linear Gaussian.")

    def active_parents(self, lowering: Lowering) -> tuple[str, ...]:
        """The parents that still matter once the evidence is known."""
        return self.parents

    # Numerical integration. Sources are standard normal numbers, along the first axis.

    sources = 1
    log_concave = False  # whether each state's chance is, in its continuous parents
    weighs_by_sources = False  # whether `weigh` reads them

    def realise(self, columns: Mapping[str, Column], sources: Floats, rng: Generator) -> Realised:
        """Its value as a function of its sources, so that rare sources give its rare values."""
        if self.states:
            return rarest_last(self.log_rows(columns), sources[0])
        shape = np.broadcast_shapes(sources[0].shape, *[columns[n].shape for n in self.parents])
        flat = {name: np.broadcast_to(columns[name], shape).ravel() for name in self.parents}
        draws = np.array([self.draw(flat, prod(shape), rng) for _ in range(6)], np.float64)
        draws = draws.reshape(6, *shape)
        if not self.measure:
            return draws[0], np.zeros(())
        density = partial(self.log_density, columns=columns)
        return stretched(draws, sources[0], density, self.domain == "counts", rng)

    def weigh(self, own: Column, columns: Mapping[str, Column], sources: Floats) -> Floats:
        """`log_density` or, if it has none, what that would be were its sources known."""
        if not self.measure:
            raise Intractable("It has no density.")
        return self.log_density(own, columns)

    def distance(self, own: Column, columns: Mapping[str, Column], sources: Floats) -> Floats:
        """Where `weigh` rules a value out, how nearly it allows it. A search can follow this."""
        return np.ones(())

    # Fitting.

    @classmethod
    def blank(cls, child: Variable, parents: Sequence[Variable]) -> Distribution:
        """A member of the family for these variables, whose numbers are yet to be fitted."""
        raise ModelError(f"A {cls.__name__} cannot be built from its parents alone.")

    def statistics(
        self, own: Column, columns: Mapping[str, Column], weights: Floats | None, prior: Prior
    ) -> Statistics:
        """What `refit` needs to know of these complete rows: a list of arrays that add up."""
        return []

    def refit(self, statistics: Statistics, prior: Prior) -> Distribution:
        """The best distribution of this shape or, if it is `iterative`, a better one.

        `prior.strength` is the count of imagined rows, and 0 for maximum likelihood.
        """
        return self

    def suited(self, alike: Alike, prior: Prior) -> list[Prior]:
        """For each of some distributions of this shape, the prior that their rows best support."""
        return [prior] * len(alike)

    def pieces(self, own: Column) -> list[Piece]:
        """Its parts, if it has several whose likelihoods multiply."""
        return []

    def of_pieces(self, parts: Sequence[Distribution]) -> Distribution:
        """With these in place of its `parts`."""
        raise NotImplementedError

    def keeping(self, before: Self, statistics: Statistics) -> tuple[Distribution, list[str]]:
        """With whatever no row bears on as it was `before`, and the names of those parts."""
        return self, []

    def log_prior(self, prior: Prior) -> float:
        """What `refit` adds to the log likelihood, up to a constant."""
        return 0.0

    def restart(self, prior: Prior, rng: Generator | None) -> Distribution:
        """A distribution of this shape to start fitting from: a neutral one, or a random one."""
        return self

    def log_marginal(self, sums: Statistics, rows: Floats, imagined: Imagined) -> Floats:
        """The log marginal likelihood of groups of rows, by which contexts are compared.

        `sums` and `rows` hold each group's `statistics` and size, along leading axes. The prior
        is `imagined.rows` more rows, each with the statistics `imagined.typical`.
        """
        raise NotImplementedError

    @property
    def compares_contexts(self) -> bool:
        """Whether the family has a `log_marginal`."""
        return type(self).log_marginal is not Distribution.log_marginal

    # Experience. A family that has `parts` leaves it to them.

    @property
    def cases(self) -> Any:
        """How many cases its numbers weigh as, or None. A table has a number for each row."""
        return self.experience and self.experience.cases

    def stated_experience(self) -> dict[str, Any]:
        """Its keys in a model file."""
        return self.experience.arguments() if self.experience else {}

    def with_experience(self, experience: Experience | None) -> Self:
        copy = self._thawed()
        copy.experience, copy._frozen = experience, True
        return copy

    def experienced(self, statistics: Statistics, rows: float, prior: Prior) -> Distribution:
        """With the experience of this many rows, and of the prior that it was fitted under."""
        return self.with_experience(Experience(rows + (prior.past.cases if prior.past else 0)))

    def as_prior(self, prior: Prior) -> Prior:
        """The prior under which `refit` goes on from its experience."""
        if not self.parts:
            raise ModelError(f"A {type(self).__name__} cannot go on from what it has seen.")
        return prior._replace(
            parts=tuple(
                [
                    part.as_prior(prior) if any(c.experience for c in part.cores) else prior
                    for part in self.parts
                ]
            )
        )

    def influence(self, pulls: Pulls) -> list[Any]:
        """Matrices, by answer and by independent doubt about its numbers.

        Each cell is how far one standard deviation of that doubt moves that answer.
        """
        raise ModelError(f"A {type(self).__name__} cannot say how sure its numbers are.")

    def allowing_unseen(self) -> Distribution:
        """With no chance so small that its cases could not tell it from a larger one."""
        return self

    def with_usual(self, rows: Mapping[str, Column], prior: Prior, rng: Generator) -> Distribution:
        """With whatever its experience lacks worked out, as if its cases were like these rows."""
        return self

    def renamed(self, names: Mapping[str, str]) -> Distribution:
        """The same, in which some parents have other names. It has no experience."""
        return Renamed(self, names)

    # Counterfactuals.

    keeps_rank = False  # whether a case keeps its one source, when its parents are other

    def with_noise_apart(
        self, fresh: Callable[[], str], variables: Mapping[str, Variable]
    ) -> tuple[Distribution, dict[str, Distribution]]:
        """The same, with each of its independent causes but at most one as a new parent.

        Those come second, by names that `fresh` gives.
        """
        return self, {}

    # What it is made of, for pictures, analyses and other programs' formats.

    @property
    def array(self) -> Floats | None:
        """Its numbers with an axis for each parent, if it is stated as a table."""
        return None

    @property
    def causes(self) -> Causes | None:
        """Its independent causes, if it is a gate."""
        return None

    @property
    def vote(self) -> Vote | None:
        """What it counts, if it is a voting gate."""
        return None

    @property
    def settings(self) -> list[Setting]:
        """Its numbers that are not chances."""
        return settings_of(self)

    def addends(self, others: Mapping[str, Distribution]) -> list[Distribution]:
        """Utilities that add up to this one. They may draw on the definitions of these `others`."""
        return [self]

    def as_chance(self) -> Distribution:
        """A utility as an ordinary number, which may have children."""

        def change(core: Distribution) -> Distribution:
            copy = core._thawed()
            copy.role, copy.agent, copy._frozen = "chance", None, True
            return copy

        return self.with_cores(change)

    @property
    def candidates(self) -> Mapping[Any, Distribution]:
        """What it chooses among, by the state of the selector or a tuple of them."""
        return {}

    @property
    def leaves(self) -> list[Distribution]:
        """Whatever may hold in the end, through any depth of switches."""
        return [leaf for option in self.options for leaf in option.leaves] or [self]

    @property
    def parts(self) -> tuple[Distribution, ...]:
        """The distributions that it holds."""
        return self.options or tuple([getattr(self, name) for name in self.nested])

    @property
    def cores(self) -> list[Distribution]:
        """Whatever holds its numbers, through any depth of `parts`."""
        return [core for part in self.parts for core in part.cores] or [self]

    def with_cores(self, change: Callable[[Distribution], Distribution]) -> Distribution:
        parts = [part.with_cores(change) for part in self.parts]
        if not parts:
            return change(self)
        return self if all(map(is_, parts, self.parts)) else self.of_pieces(parts)

    def resolve(self, states: Mapping[str, str]) -> Distribution:
        """The bound distribution that is left once these selectors have these states."""
        return self

    def expression(self) -> Term | None:
        """A bound, continuous distribution as the tree of an equation, if it has one."""
        return None

    def describe(self) -> Mapping[str, Any]:
        """The parameters that people are shown."""
        return self.arguments()

    def _thawed(self) -> Self:
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), _frozen=False)
        return copy

    def __setattr__(self, name: str, value: object) -> None:
        if self._frozen:
            raise AttributeError(
                f"A {type(self).__name__} is frozen, so its {name!r} cannot change. Build another, "
                "and give it to the network's `replace`."
            )
        object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"A {type(self).__name__} is frozen, so it keeps its {name!r}.")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Distribution):
            return NotImplemented
        same_family = type(self) is type(other)
        return self is other or (same_family and self.arguments() == other.arguments())

    def __repr__(self) -> str:
        states = f" of {list(self.states)}" if self.states else ""
        return f"<{type(self).__name__}{states} given {list(self.parents)}>"


def _then_frozen(init: Callable[..., None]) -> Callable[..., None]:
    @wraps(init)
    def build(self: Distribution, *arguments: object, **options: object) -> None:
        init(self, *arguments, **options)
        if type(self).__init__ is build:  # and not a subclass's, which has yet to finish
            for name, value in vars(self).items():
                if isinstance(value, np.ndarray) and name[0] != "_":  # the caller still holds it
                    vars(self)[name] = read_only(value.copy())
            self._frozen = True

    return build
