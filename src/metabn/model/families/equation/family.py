"""The Equation family."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from math import prod
from typing import Any, Self

import numpy as np
lazy from numpy.random import Generator

from metabn.errors import Intractable, ModelError, listing
from metabn.model.columns import POINT, Column, Realised, is_lenient, log_match
from metabn.model.distribution import Distribution, Measure
from metabn.model.factor import Factor, Floats
from metabn.model.families.equation import binding, meaning
from metabn.model.families.equation.named import DISTRIBUTIONS
from metabn.model.families.equation.stepwise import SMALL, Steps
from metabn.model.families.equation.syntax import (
    RANDOM_SUM,
    Term,
    call,
    parse,
    respelt,
    splits_a_number,
)
from metabn.model.parts.computed import Computed
from metabn.model.parts.normal import log_density as normal_log_density
from metabn.model.parts.slips import slip, state_made
from metabn.model.variable import Variable, as_names
from metabn.model.views import Linear, Lowering
lazy from metabn.model.families.equation.editing import typed_numbers
lazy from metabn.model.parts.settings import Setting


class Equation(Computed):
    """An expression, as `text`, over parents and named distributions.

    With `states` the variable is discrete, and the expression gives one of them. A true test gives
    the first of two, unless `makes` names the other, or they are numbers or words such as "yes".

    >>> mb.Equation("Uniform(0.7, 1.9) * Load").parents
    ('Load',)
    """

    kind = "equation"
    _bound: Term
    _tossed: Term  # the same, for columns that settle its coins
    _weighable: Measure | meaning.Mixed = None  # its measure, once its other sources are known
    _sum_of_normals = False
    _values: Floats  # the number that stands for each of its states

    def __init__(
        self, text: str, *, states: Iterable[object] | None = None, makes: str | None = None
    ) -> None:
        if not isinstance(text, str):
            raise ModelError(f"An Equation takes text, not {text!r:.60}.")
        self.text = text
        self._tree = parse(text)
        if re.search(r"\d,\d{3}(?!\d)", text) and splits_a_number(self._tree):
            slip(f"A comma separates arguments, so write the numbers in {text!r:.200} without any.")
        self.parents = self._tree.names
        self.states = () if states is None else as_names(states)
        by_truth = len(self.states) == 2 and binding.state_numbers(self.states) is None
        is_test = by_truth and not binding.names_states(self._tree)
        self.makes = state_made(self.states, makes) if is_test or makes else None

    def bind(self, variables: Mapping[str, Variable]) -> None:
        self._reals = {name for name in self.parents if variables[name].domain == "reals"}
        self._scored = {name for name in self.parents if variables[name].scale}
        continuous = [name for name in self.parents if not variables[name].states]
        if self.states:
            values = binding.state_numbers(self.states)
            # Other states get numbers that no arithmetic gives, but a true test picks the first.
            others = (
                [1.0, 0.0] if len(self.states) == 2 else np.arange(1, len(self.states) + 1) * 1e300
            )
            self._values = np.array(others) if values is None else values
            if self.makes and len(self.states) == 2:
                self._values = np.array([float(state == self.makes) for state in self.states])
            own = Variable("the equation", self.states)
            tree = binding.as_state(self._tree, own, self._values, variables)
        else:
            tree = binding.as_number(self._tree, variables)
            self.domain = "counts" if binding.is_count(tree, variables) else "reals"
        self._bound = binding.numbered(tree, positions := itertools.count())
        self.sources, coins = next(positions), dict[str, float]()
        self.draw_seconds = 2e-8 + 3e-9 * len(self.text) + 3e-8 * binding.summed_terms(self._bound)
        self._tossed, self.coins = binding.tossed(self._bound, coins), frozendict(coins)
        found = meaning.measure(self._bound, () if self.states else continuous)
        self.measure = None if found == "mixed" or (self.states and found != "mass") else found
        self.weighs_by_sources = not self.measure and (bool(self.states) or found != "mixed")
        if not self.states:
            self.is_gaussian = self._is_normal()
            self._sum_of_normals = self.is_gaussian and self._adds_normals()
            self.measure = "density" if self._sum_of_normals else self.measure
            self.weighs_by_sources &= not self._sum_of_normals
            self._weighable = meaning.measure(self._bound, continuous, given_sources=True)
            self.keeps_rank = self.sources == 1 and self.measure == "density"
        if not self.parents and not self._tree.random:
            value = self.draw({}, 1, np.random.default_rng(0))[0]
            self.constant = None if self.states else float(value)

    def with_noise_apart(
        self, fresh: Callable[[], str], variables: Mapping[str, Variable]
    ) -> tuple[Distribution, dict[str, Distribution]]:
        """One term stays if that leaves it a density, by which a finding on it can be weighed."""
        if self.states and self.measure and not self.coins:
            return self, {}
        for kept in [*(() if self.states else reversed(range(self.sources))), None]:
            parts: dict[str, Distribution] = {}
            rest = self._as(self._apart(self._tree, kept, itertools.count(), fresh, parts))
            rest.states, rest.makes = self.states, self.makes
            known = {**variables, **{n: Variable(n, each.states) for n, each in parts.items()}}
            if kept is None or rest.checked(known).measure == "density":
                break
        return rest, parts

    def _apart(
        self,
        node: Term,
        kept: int | None,
        positions: Iterator[int],
        fresh: Callable[[], str],
        parts: dict[str, Distribution],
    ) -> Term:
        if not node.random:
            return node
        if node.op != RANDOM_SUM:
            args = [self._apart(arg, kept, positions, fresh, parts) for arg in node.args]
            node = call(node.op, *args)
            if node.op not in DISTRIBUTIONS or next(positions) == kept:
                return node
        parts[name := fresh()] = part = self._as(node)
        part.states = ("0", "1") if node.op == "bernoulli" else ()
        return Term("name", value=name, names=(name,))

    def _as(self, tree: Term) -> Equation:
        """Another, which is yet to be bound, and whose errors quote this one."""
        other = Equation("0")._thawed()
        other.text, other._tree, other.parents = self.text, tree, tree.names
        return other

    def _with_tree(self, tree: Term) -> Self:
        other = self._thawed()
        other._tree, other.parents = tree, tree.names
        return other

    @property
    def settings(self) -> list[Setting]:
        def changed(tree_with: Callable[[float], Term], value: float) -> Distribution:
            return self._with_tree(tree_with(value))

        found = typed_numbers(self._tree, self._reals)
        return [Setting(words, x, partial(changed, tree_with)) for words, x, tree_with in found]

    def renamed(self, names: Mapping[str, str]) -> Equation:
        return Equation(respelt(self.text, names), states=self.states or None, makes=self.makes)

    def expression(self) -> Term:
        return self._bound

    def arguments(self) -> dict[str, Any]:
        given = {"text": self.text, "states": list(self.states), "makes": self.makes}
        return {key: value for key, value in given.items() if value}

    @property
    def free_parameters(self) -> int:
        return 0

    @np.errstate(all="ignore")
    def draw(self, columns: Mapping[str, Column], count: int, rng: Generator) -> Column:
        values = meaning.evaluate(self._form(columns), columns, meaning.drawing(count, rng))
        self._require(np.isfinite(values), columns, "is not a finite number")
        return self._coded(np.broadcast_to(values, count), columns)[0]

    @np.errstate(all="ignore")
    def realise(self, columns: Mapping[str, Column], sources: Floats, rng: Generator) -> Realised:
        values = meaning.evaluate(self._form(columns), columns, meaning.from_sources(sources))
        self._require(~np.isnan(values), columns, "is not a finite number")
        return self._coded(values, columns)

    @np.errstate(all="ignore")
    def weigh(self, own: Column, columns: Mapping[str, Column], sources: Floats) -> Floats:
        tree, chance = self._form(columns), meaning.from_sources(sources)
        if self.measure and (self.states or self._sum_of_normals):
            return self.log_density(own, columns)
        if self.states or (self.domain == "counts" and not self._weighable):
            return self._match(own, columns, chance)
        if not self._weighable:
            raise Intractable("Its equation has no density.")
        logs = meaning.log_density(
            tree, own, columns, chance, POINT if self._weighable == "mixed" else 0
        )
        self._require(logs < np.inf, columns, "has no density at the observed value")
        return logs

    @np.errstate(all="ignore")
    def distance(self, own: Column, columns: Mapping[str, Column], sources: Floats) -> Floats:
        wanted = self._values[own] if self.states else own
        return meaning.distance(self._form(columns), wanted, columns, meaning.from_sources(sources))

    def factors(self, child: int, lowering: Lowering) -> list[Factor]:
        unseen = [lowering.ids[name] for name in self.parents if lowering.value(name) is None]
        if (
            self.states
            and not self.sources
            and prod(lowering.sizes[v] for v in unseen) > 64 * SMALL
        ):
            with np.errstate(all="ignore"):
                return Steps(lowering).factors(self._bound, child, self._values)
        return super().factors(child, lowering)

    def _form(self, columns: Mapping[str, Column]) -> Term:
        return self._tossed if self.coins and next(iter(self.coins)) in columns else self._bound

    def _coded(self, values: Floats, columns: Mapping[str, Column]) -> Realised:
        if not self.states:
            return values, np.where(np.isnan(values), np.nan, 0.0)
        matches = log_match(values[..., None], self._values) == 0
        self._require(found := matches.any(axis=-1), columns, f"is none of {listing(self.states)}")
        return np.asarray(matches.argmax(axis=-1)), np.where(found, 0.0, np.nan)

    def _match(self, own: Column, columns: Mapping[str, Column], chance: meaning.Chance) -> Floats:
        values, logs = self._coded(meaning.evaluate(self._form(columns), columns, chance), columns)
        return np.where(values == own, logs, logs - np.inf)

    @np.errstate(all="ignore")
    def log_rows(self, columns: Mapping[str, Column]) -> Floats:
        if self.measure is None:
            raise Intractable("The chances of its equation's states can only be sampled.")
        widened = {name: columns[name][..., None] for name in self.parents}
        rows = meaning.log_density(self._bound, self._values, widened)
        whole = np.abs(np.exp(rows).sum(axis=-1) - 1) < 1e-9
        self._require(whole, columns, f"may be none of {listing(self.states)}")
        return np.where(whole[..., None], rows, np.nan)

    @np.errstate(all="ignore")
    def log_density(self, own: Column, columns: Mapping[str, Column]) -> Floats:
        if self.states:
            return super().log_density(own, columns)
        if self.measure is None:
            raise Intractable("Its equation has no density.")
        if self._sum_of_normals:
            form = self.linear(columns)
            logs = normal_log_density(own, form.mean, form.sd)
        else:
            logs = meaning.log_density(self._bound, own, columns)
        self._require(logs < np.inf, columns, "has no density at the observed value")
        return logs

    @np.errstate(all="ignore")
    def linear(self, columns: Mapping[str, Column]) -> Linear:
        if scored := [name for name in self._scored if name not in columns]:
            raise Intractable(f"It is not linear in the score of {listing(sorted(scored))}.")
        form = meaning.linear(self._form(columns), columns)
        total = form.mean + form.sd + sum(form.slopes.values())
        self._require(np.isfinite(total), columns, "is not a finite number")
        return form

    @np.errstate(all="ignore")
    def _is_normal(self) -> bool:
        with suppress(Intractable):
            meaning.linear(self._bound, dict.fromkeys(self.parents, np.zeros(0, np.intp)))
            return self._bound.random
        return False

    def _adds_normals(self) -> bool:
        """Whether it has noise in every case, in several terms that `log_density` cannot undo."""
        return self.measure is None and meaning.always_random(self._bound)

    def _require(self, fine: Any, columns: Mapping[str, Column], fault: str) -> None:
        if np.all(fine) or is_lenient():
            return
        present = [name for name in self.parents if name in columns]
        fine, *values = np.broadcast_arrays(fine, *[columns[name] for name in present])
        numbers = [
            f"{name}={column.flat[fine.argmin()]:.6g}"
            for name, column in zip(present, values, strict=True)
            if column.dtype.kind == "f"
        ]
        where = f" where {listing(numbers)}" if numbers else ""
        raise ModelError(
            f"The equation {self.text!r:.200} {fault}{where}.{binding.misused(self._bound)}"
        )
