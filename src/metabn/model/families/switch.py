"""A distribution that a selector picks from several candidates."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
lazy from numpy.random import Generator

from metabn.errors import Error, ModelError, TooLarge
from metabn.model.columns import POINT, Column, Realised
from metabn.model.distribution import Distribution
from metabn.model.experience import Pulls
from metabn.model.factor import Factor, Floats
from metabn.model.families.table import Table
from metabn.model.parts.arguments import by_tuple, in_order, nested, read_only, row_name
from metabn.model.parts.gating import Branch, gated
from metabn.model.prior import Alike, Prior, Statistics
from metabn.model.variable import Variable, as_names, check_distinct
from metabn.model.views import Linear, Lowering

MOST_NESTED = 30  # switches within switches


class Switch(Distribution):
    """The state of `selector` picks one of the `candidates`. A list of selectors takes tuple keys.

    Candidates may have different parents and be of any family, but share one set of states.

    >>> cost = mb.Switch("Site", {"a": mb.Gaussian(5, 1), "b": mb.Equation("Uniform(2, 9)")})
    """

    kind = "switch"

    def __init__(self, selector: str | Iterable[str], candidates: Mapping[Any, Any]) -> None:
        self.selector = as_names(selector)
        if not self.selector or not isinstance(candidates, Mapping):
            raise ModelError(
                "A Switch takes a selector, and a mapping of its states to candidates."
            )
        self._candidates: dict[tuple[Any, ...], Distribution] = {}
        for key, each in by_tuple(candidates, len(self.selector)):
            if not isinstance(each, Distribution):
                raise ModelError(f"The candidate {key} of {selector!r} is not a distribution.")
            if self._candidates.setdefault(key, each) is not each:
                raise ModelError(f"The candidate {key} of {selector!r} is given twice.")
        # A candidate that serves several states is one option, and is computed once.
        self.options = tuple({id(each): each for each in self._candidates.values()}.values())
        if not self.options:
            raise ModelError(f"The Switch on {selector!r} has no candidates.")
        self._depth: int = 1 + max(getattr(each, "_depth", 0) for each in self.options)
        if self._depth > MOST_NESTED:
            raise TooLarge(f"Switches may be nested {MOST_NESTED} deep at most.")
        first = self.options[0]
        self.states, self.domain = first.states, first.domain
        self.role, self.agent, self.scale = first.role, first.agent, first.scale
        self.piles = first.piles
        self.parents = self._gather("parents")
        self.selectors = self._gather("selectors")
        self.watches = self._gather("watches")

    @property
    def candidates(self) -> Mapping[Any, Distribution]:
        return {key if len(key) > 1 else key[0]: each for key, each in self._candidates.items()}

    @property
    def free_parameters(self) -> int:
        return sum(each.free_parameters for each in self.options)

    def arguments(self) -> dict[str, Any]:
        selector = self.selector[0] if len(self.selector) == 1 else list(self.selector)
        return {"selector": selector, "candidates": nested(self._candidates.items())}

    def bind(self, variables: Mapping[str, Variable]) -> None:
        check_distinct(self.selector, "selector")
        selectors = [variables[name] for name in self.selector]
        for selector in selectors:
            if not selector.states:
                raise ModelError(f"The selector {selector.name!r} must be discrete.")
        ordered = in_order(self._candidates, selectors, "candidate")
        if any(each.role == "decision" for each in ordered):
            raise ModelError("A decision cannot be a candidate of a Switch.")
        if any((each.role, each.agent) != (self.role, self.agent) for each in ordered):
            raise ModelError("Its candidates must all be one agent's utilities.")
        if any(each.scale != self.scale for each in ordered):
            raise ModelError("Its candidates must all have the same scale.")
        if any(each.piles != self.piles for each in ordered):
            raise ModelError("If one candidate is a Hurdle, all must be, on the same values.")
        numbers: dict[int, int] = {}
        options: list[Distribution] = []
        for place, each in enumerate(ordered):
            if numbers.setdefault(id(each), len(numbers)) == len(options):
                where = row_name(selectors, place, "candidate")
                options.append(self._bind_option(each, variables, where))
        shape = [len(selector.states) for selector in selectors]
        self.choice = read_only(np.reshape([numbers[id(each)] for each in ordered], shape))
        # The user's order is kept, as the first candidate sets the order of the states.
        given, self._candidates, self.options = self._candidates, {}, tuple(options)
        for key, each in given.items():
            states = [s.states[s.code(label)] for s, label in zip(selectors, key, strict=True)]
            self._candidates[tuple(states)] = options[numbers[id(each)]]
        if any(option.domain != self.domain for option in options):
            self.domain = None
        measures = {option.measure for option in self.options}
        self.measure = measures.pop() if len(measures) == 1 else None
        self.iterative = any(option.iterative for option in self.options)
        self.ends = min(o.ends[0] for o in options), max(o.ends[1] for o in options)
        self.is_gaussian = all(option.is_gaussian for option in self.options)
        self.sources = max(option.sources for option in self.options)
        self.weighs_by_sources = any(option.weighs_by_sources for option in self.options)
        self.coins = frozendict(pair for option in self.options for pair in option.coins.items())
        self.draw_seconds = 4e-8 + max(option.draw_seconds for option in self.options)

    def with_noise_apart(
        self, fresh: Callable[[], str], variables: Mapping[str, Variable]
    ) -> tuple[Distribution, dict[str, Distribution]]:
        """That holds only as long as the selectors stay as they are."""
        options, parts = [], dict[str, Distribution]()
        for option in self.options:
            rest, more = option.with_noise_apart(fresh, variables)
            parts |= more
            if self.states:  # which lets each have parents of its own
                parts[name := fresh()] = rest
                same = np.equal.outer(option.states, self.states) * 1.0
                rest = Table(same, states=self.states, parents=[name])
            options.append(rest)
        return self.of_pieces(options), parts

    def renamed(self, names: Mapping[str, str]) -> Switch:
        other = self.of_pieces([each.renamed(names) for each in self.options])
        return Switch([names.get(p, p) for p in self.selector], other._candidates)

    def resolve(self, states: Mapping[str, str]) -> Distribution:
        free = [name for name in self.selector if name not in states]
        left = {}
        for key, each in self._candidates.items():
            labelled = dict(zip(self.selector, key, strict=True))
            if all(states.get(name, state) == state for name, state in labelled.items()):
                left[tuple(labelled[name] for name in free)] = each.resolve(states)
        return Switch(free, left) if free else left[()]

    def active_parents(self, lowering: Lowering) -> tuple[str, ...]:
        live = (self.options[i] for i in set(self._open(lowering)[1].flat))
        return (*self.selector, *[name for each in live for name in each.active_parents(lowering)])

    def factors(self, child: int, lowering: Lowering) -> list[Factor]:
        scope, choice = self._open(lowering)
        branches = []
        for i in sorted(set(choice.flat)):
            first_helper = len(lowering.sizes)
            factors = self._option_factors(i, child, lowering)
            branches.append(Branch(choice == i, factors, range(first_helper, len(lowering.sizes))))
        return branches[0].factors if len(branches) == 1 else gated(scope, branches, lowering)

    def log_density(self, own: Column, columns: Mapping[str, Column]) -> Floats:
        return self._by_option(
            own, columns, np.zeros(0), lambda each, x, part, _: each.log_density(x, part)
        )

    def weigh(self, own: Column, columns: Mapping[str, Column], sources: Floats) -> Floats:
        def weigh(each: Distribution, *arguments: Any) -> Floats:
            point = not self.states and not self.measure and each.measure == "mass"
            return each.weigh(*arguments) + (POINT if point else 0)

        return self._by_option(own, columns, sources, weigh)

    def distance(self, own: Column, columns: Mapping[str, Column], sources: Floats) -> Floats:
        return self._by_option(own, columns, sources, lambda each, *rest: each.distance(*rest))

    def realise(self, columns: Mapping[str, Column], sources: Floats, rng: Generator) -> Realised:
        shape = self._shape(columns, sources.shape[1:])
        values, logs = np.zeros(shape, np.intp if self.states else np.float64), np.zeros(shape)
        for i, chosen, part in self.split(columns, shape):
            found, logs[chosen] = self.options[i].realise(part, _chosen(sources, chosen), rng)
            values[chosen] = self.recoding(i).argsort()[found] if self.states else found
        return values, logs

    def _by_option(
        self,
        own: Column,
        columns: Mapping[str, Column],
        sources: Floats,
        ask: Callable[..., Floats],
    ) -> Floats:
        found = np.zeros(self._shape(columns, own.shape, sources.shape[1:]))
        for i, chosen, part in self.split(columns, found.shape):
            values = np.broadcast_to(own, found.shape)[chosen]
            values = self.recoding(i)[values] if self.states else values
            found[chosen] = ask(self.options[i], values, part, _chosen(sources, chosen))
        return found

    def _shape(self, columns: Mapping[str, Column], *more: tuple[int, ...]) -> tuple[int, ...]:
        names = (*self.parents, *self.coins)
        return np.broadcast_shapes(*more, *[columns[n].shape for n in names if n in columns])

    def linear(self, columns: Mapping[str, Column]) -> Linear:
        picks = self.choice[tuple([columns[name] for name in self.selector])]
        form = Linear(0.0, 0.0, {})
        for i in np.unique(picks).tolist():
            form = self.options[i].linear(columns).where(picks == i, form)
        return form

    def draw(self, columns: Mapping[str, Column], count: int, rng: Generator) -> Column:
        values = np.zeros(count, np.intp if self.states else np.float64)
        for i, chosen, part in self.split(columns, (count,)):
            drawn = self.options[i].draw(part, int(chosen.sum()), rng)
            values[chosen] = self.recoding(i).argsort()[drawn] if self.states else drawn
        return values

    def statistics(
        self, own: Column, columns: Mapping[str, Column], weights: Floats | None, prior: Prior
    ) -> Statistics:
        found = []
        picks = self.choice[tuple([columns[name] for name in self.selector])]
        for i, (option, told) in enumerate(
            zip(self.options, prior.shared_out(len(self.options)), strict=True)
        ):
            rows = np.flatnonzero(picks == i)
            values = self.recoding(i)[own[rows]] if self.states else own[rows]
            part = {name: columns[name][rows] for name in option.parents}
            found.append(
                option.statistics(values, part, None if weights is None else weights[rows], told)
            )
        return [found, np.bincount(np.ravel(picks), weights, len(self.options))]

    def refit(self, statistics: Statistics, prior: Prior) -> Switch:
        each = zip(self.options, statistics[0], prior.shared_out(len(self.options)), strict=True)
        return self.of_pieces([option.refit(own, part) for option, own, part in each])

    def suited(self, alike: Alike, prior: Prior) -> list[Prior]:
        return [each._suited(statistics[0], prior) for each, statistics in alike]

    def keeping(self, before: Self, statistics: Statistics) -> tuple[Switch, list[str]]:
        options, names = [], []
        labels = {id(each): ", ".join(key) for key, each in self._candidates.items()}
        for new, old, own, rows in zip(self.options, before.options, *statistics, strict=True):
            name = f"candidate for {labels[id(new)]}"
            option, parts = new.keeping(old, own) if rows else (old, [])
            names += [f"{part} in the {name}" for part in parts] if rows else [name]
            options.append(option)
        return self.of_pieces(options), names

    def log_prior(self, prior: Prior) -> float:
        each = zip(self.options, prior.shared_out(len(self.options)), strict=True)
        return sum(option.log_prior(part) for option, part in each)

    def experienced(self, statistics: Statistics, rows: float, prior: Prior) -> Switch:
        each = zip(self.options, *statistics, prior.shared_out(len(self.options)), strict=True)
        return self.of_pieces([option.experienced(*rest) for option, *rest in each])

    def influence(self, pulls: Pulls) -> list[Any]:
        picks, found = self.choice[tuple([pulls.columns[name] for name in self.selector])], []
        for i, option in enumerate(self.options):
            if any(core.experience for core in option.cores):
                own = pulls.own[rows := np.flatnonzero(picks == i)]
                own = self.recoding(i)[own] if self.states else own
                found += option.influence(pulls.among(rows, own))
        return found

    def _suited(self, statistics: Statistics, prior: Prior) -> Prior:
        """Candidates of one shape lean on each other."""
        pairs, prior = list(zip(self.options, statistics, strict=True)), prior._replace(parts=())
        if len({_shape_of(each) for each in self.options}) == 1:
            return prior._replace(parts=tuple(self.options[0].suited(pairs, prior)))
        return prior._replace(parts=tuple([pair[0].suited([pair], prior)[0] for pair in pairs]))

    def restart(self, prior: Prior, rng: Generator | None) -> Switch:
        return self.of_pieces([each.restart(prior, rng) for each in self.options])

    def of_pieces(self, parts: Sequence[Distribution]) -> Switch:
        new = dict(zip(map(id, self.options), parts, strict=True))
        return Switch(self.selector, {key: new[id(each)] for key, each in self._candidates.items()})

    def split(
        self, columns: Mapping[str, Column], shape: tuple[int, ...]
    ) -> Iterator[tuple[int, Column, dict[str, Column]]]:
        """Each option in use, with a mask of the cases that pick it and their parents' columns."""
        picks = self.choice[tuple([columns[name] for name in self.selector])]
        for i in np.flatnonzero(np.bincount(np.ravel(picks))).tolist():
            chosen = np.broadcast_to(picks == i, shape)
            parents = [name for name in (*self.options[i].parents, *self.coins) if name in columns]
            yield i, chosen, {p: np.broadcast_to(columns[p], shape)[chosen] for p in parents}

    def recoding(self, option: int) -> Column:
        """For each of our states, its code in an option, which may list them in another order."""
        return np.array([self.options[option].states.index(state) for state in self.states])

    def _gather(self, attribute: str) -> tuple[str, ...]:
        names = [name for each in self.options for name in getattr(each, attribute)]
        return tuple(dict.fromkeys([*self.selector, *names]))

    def _bind_option(
        self, option: Distribution, variables: Mapping[str, Variable], where: str
    ) -> Distribution:
        try:
            bound = option.checked(variables)
        except Error as error:
            raise type(error)(f"In the {where}: {error}") from None
        if set(option.states) != set(self.states):
            theirs, ours = (
                list(each.states) or "none, being continuous" for each in (option, self)
            )
            raise ModelError(f"The {where} has the states {theirs}, but the first has {ours}.")
        return bound

    def _open(self, lowering: Lowering) -> tuple[tuple[int, ...], Column]:
        """The unobserved selectors, and the option for each combination of their states."""
        seen = [lowering.value(name) for name in self.selector]
        scope = [
            lowering.ids[n] for n, code in zip(self.selector, seen, strict=True) if code is None
        ]
        at = [slice(None) if code is None else int(code) for code in seen]
        return tuple(scope), self.choice[(*at, ...)]

    def _option_factors(self, i: int, child: int, lowering: Lowering) -> list[Factor]:
        option = self.options[i]
        if option.states == self.states:
            return option.factors(child, lowering)
        codes, known = self.recoding(i), dict(lowering.known)
        if child in known:
            known[child] = int(codes[int(known[child])])
        factors = option.factors(child, Lowering(lowering.ids, lowering.sizes, known))
        return [factor.reordered(child, codes) for factor in factors]


def _chosen(sources: Floats, chosen: Column) -> Floats:
    """The sources of the chosen cases."""
    rows = [np.broadcast_to(each, chosen.shape)[chosen] for each in sources]
    return np.reshape(rows, (len(rows), int(chosen.sum())))


def _shape_of(option: Distribution) -> object:
    return type(option), option.parents, option.states, option.free_parameters
