"""Bayesian metanetworks: stacked networks, in which each level selects the one below."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count
from numbers import Real
from typing import Any, Self

import numpy as np

from metabn.errors import (
    OWN_FILES,
    BadCase,
    DataError,
    EvidenceError,
    ModelError,
    UnknownName,
    listing,
)
from metabn.inference.answers import Answers
from metabn.meta.adaptation import adapted
from metabn.meta.flattening import holding
from metabn.meta.learned import Learned
from metabn.meta.levels import check_contexts, check_levels
from metabn.model.distribution import Distribution
from metabn.model.evidence import Between, Evidence, Findings, Likelihood, read_evidence
from metabn.model.experience import Experience
from metabn.model.model import Model
from metabn.model.parts.arguments import as_number
from metabn.model.variable import Label, as_names, check_distinct
from metabn.network import Network, Targets
from metabn.progress import Progress
lazy from metabn.data import Batch, Unknown, open_table
lazy from metabn.data.cells import is_missing, match_columns, number_of
lazy from metabn.meta.joining import Joining, named_after_members
lazy from metabn.model.parts.picking import alike_rows
lazy from metabn.prediction import coded
lazy from metabn.spelling import text_of

Level = Mapping[Any, Distribution]

_FEW_ROWS = 10  # of a context, in one call of `adapt`


class Metanetwork(Network):
    """A network in levels. The selectors of each level's switches are variables of the next.

    Args:
        predictive: The lowest level, as names with distributions; `contextual` is the next, and any
            `higher` ones follow.
        title: For people, like `note`, `labels` and `scenarios`. See `Network` for `recall`.
        contexts: Learned context columns, in which an unseen value is a new context.
        cases: How many rows it was learned from. With that, `adapt` also refines its candidates.

    >>> cost = mb.Switch("Site", {"a": mb.Gaussian(5, 1), "b": mb.Gaussian(9, 2)})
    >>> meta = mb.Metanetwork({"Cost": cost}, {"Site": mb.Table({"a": 0.5, "b": 0.5})})
    """

    def __init__(
        self,
        predictive: Level,
        contextual: Level | None = None,
        *higher: Level,
        title: str = "",
        note: str = "",
        labels: Mapping[str, Label] | None = None,
        scenarios: Mapping[str, Findings] | None = None,
        recall: bool = True,
        contexts: Iterable[str] = (),
        cases: float | None = None,
    ) -> None:
        levels = (
            [predictive] if contextual is None and not higher else [predictive, contextual, *higher]
        )
        distributions: dict[str, Distribution] = {}
        self._levels: list[int] = []  # of each variable
        names: list[str] = []
        for number, level in enumerate(levels):
            if not isinstance(level, Mapping) or not level:
                raise ModelError(f"Level {number} must map one or more names to distributions.")
            names += map(str, level)
            distributions.update((str(name), each) for name, each in level.items())
            self._levels += [number] * len(level)
        check_distinct(tuple(names), "variable")
        super().__init__(
            distributions, title=title, note=note, labels=labels, scenarios=scenarios, recall=recall
        )
        self.contexts = as_names(contexts)
        self.cases = None if cases is None else as_number(cases, "The number of cases")
        if self.cases is not None and self.cases <= 0:
            raise ModelError(f"The number of cases must be above 0, not {cases!r}.")
        check_levels(self.model, self._levels)
        check_contexts(self.model, self._levels, self.contexts)

    @property
    def levels(self) -> tuple[Mapping[str, Distribution], ...]:
        """The distributions of each level, from the predictive one upwards."""
        levels: list[dict[str, Distribution]] = [{} for _ in range(self._levels[-1] + 1)]
        for (name, distribution), level in zip(self.items(), self._levels, strict=True):
            levels[level][name] = distribution
        return tuple(map(frozendict, levels))

    def add(self, distributions: Mapping[Any, Distribution], level: int = 0) -> Self:
        """A copy with more variables, given as `distributions` by name, on this `level`.

        >>> meta = mb.example("wealth").add({"Era": mb.Table({"old": 0.5, "new": 0.5})}, level=1)
        """
        top = self._levels[-1] + 1
        if level not in range(top + 1):
            raise ModelError(f"The level must be a whole number from 0 to {top}, not {level!r}.")
        return self._stacked(Network(self).add(distributions).model, level)

    def with_model(self, model: Model, report: Any = None) -> Self:
        changed = self._stacked(model, 0)
        changed.report = report
        return changed

    def _stacked(self, model: Model, level: int) -> Self:
        """Around another model, in which any new variable is on this level."""
        known = dict(zip(self.variables, self._levels, strict=True))
        order = sorted(model.names, key=lambda name: known.get(name, level))
        if tuple(order) != model.names:
            model = Model({name: model.distributions[model.ids[name]] for name in order})
        changed = Network.with_model(self, model)
        changed._levels = [known.get(name, level) for name in order]
        changed.contexts = tuple([name for name in self.contexts if name in model.ids])
        for empty in set(range(max(changed._levels, default=0) + 1)).difference(changed._levels):
            raise ModelError(f"Level {empty} would be left with no variable.")
        check_levels(model, changed._levels)
        check_contexts(model, changed._levels, changed.contexts)
        return changed

    @property
    def groups(self) -> dict[str, list[list[Any]]]:
        """For each switched variable of a learned model, the contexts that share each candidate.

        A context is a value of the context column, or a tuple if there are several columns.
        """
        return {
            name: [each for _, each in pairs] for name, pairs in self.candidates_by_group().items()
        }

    def adapt(
        self,
        cases: Any,
        *,
        unknown: Unknown = "error",
        worth: float | None = None,
        weights: str | None = None,
    ) -> Self:
        """The metanetwork after `cases`, a table or list, that share one draw of the upper levels.

        In a learned model, rows that name their context choose its candidates and refine them, or
        give it some of its own. In any other, predictive numbers that state their `cases` move
        too. See `Network.adapt` for `unknown`, `worth` and `weights`.

        >>> meta = mb.example("wealth").adapt([{"Wealth": "poor"}])
        """
        if isinstance(cases, Iterator):
            cases = list(cases)
        if weights or (worth is not None and self.contexts):
            raise DataError("A metanetwork takes no `weights`, and a learned one no `worth`.")
        changed, lower = self._with_contexts_of(cases, unknown), self.levels[0].values()
        if self.contexts or (
            worth is None and not any(c.experience for d in lower for c in d.cores)
        ):
            return changed
        if isinstance(cases, list | tuple):  # only sure findings can be counted
            vague = Between, Likelihood, set, frozenset, list, tuple
            cases = [{n: x for n, x in case.items() if not isinstance(x, vague)} for case in cases]
            if not any(cases):
                return changed
        upper = [v for v, level in enumerate(changed._levels) if level]
        return changed._having_seen(cases, unknown, worth, None, upper)

    def _with_contexts_of(self, cases: Any, unknown: Unknown) -> Self:
        if isinstance(cases, list | tuple) and unknown == "error" and not self.contexts:
            return self.replace(
                adapted(self.answers, self._levels, list(map(self._case, cases, count(1))))
            )
        if isinstance(cases, Mapping):
            raise DataError("`adapt` takes a table or a list of cases, not one mapping.")
        batch = open_table(cases).whole()
        network = self.for_rows(batch, announce=False)
        rows = coded(network.model, batch, unknown)
        ids = [network.model.ids[name] for name in self.contexts]
        if not any(rows.known(v).any() for v in ids):
            return network.replace(adapted(network.answers, network._levels, rows))
        for v in ids:
            if v not in rows.complete:
                row = int(rows.known(v).argmin())
                raise batch.fault(
                    network.variables[v], row, "To adapt, every row must name its context."
                )
        upper = [v for v, level in enumerate(self._levels) if level]
        examples, places = alike_rows([rows.columns[v] for v in ids], rows.size)
        keys = np.array([rows.columns[v][examples] for v in ids])
        lower, learned, total = dict(self.levels[0]), network._learned, self.cases
        with Progress("Adapting") as progress:
            for number, key in enumerate(keys.T.tolist()):
                own = rows.without(upper)[np.flatnonzero(places == number)]
                (joining := Joining(lower, learned, key, self.memory)).take(own, total)
                _tell_of(joining, own.size if total else None)
                model = Model({**joining.lower, **joining.learned.tables})
                lower = dict(zip(lower, model.distributions, strict=False))
                learned, total = joining.learned, total and total + own.size
                progress.update(number + 1, keys.shape[1])
        both = named_after_members(lower, learned) if total else {**lower, **learned.tables}
        changed = network._stacked(Model(both), 1)
        changed.cases = total
        return changed

    def in_context(self, context: Findings | None = None) -> Network:
        """The ordinary network over the predictive level that holds given the upper findings
        `context`.

        It raises a `ModelError` if no such network gives the same answers.

        >>> net = mb.example("wealth").in_context({"Country": "Ukraine"})
        """
        evidence = read_evidence(self.model, context)
        for v in evidence.variables:
            if self._levels[v] == 0:
                raise EvidenceError(
                    f"{self.variables[v]!r} is predictive, not part of the context."
                )
        return self.flat(Model(holding(self.answers, self._levels, evidence)))

    def _case(self, findings: Any, number: int) -> Evidence:
        try:
            if isinstance(findings, Mapping):
                cells = {str(key): cell for key, cell in findings.items()}
                if not cells.keys() <= self.model.ids.keys():
                    named = match_columns(list(cells), self)
                    cells = {n: cells.pop(column) for n, column in named.items()} | cells
                findings = {
                    n: x for n, cell in cells.items() if (x := self._cell(n, cell)) is not None
                }
            return read_evidence(self.model, findings)
        except (EvidenceError, DataError) as error:
            raise BadCase(f"Case {number}: {error}") from None

    def _cell(self, name: str, cell: object) -> object:
        """The finding that a cell would be in a table, or None if it is empty."""
        variable = self.model.variables[self.model.id(name)]
        if type(cell) is str and cell in variable.codes:  # as nearly all are
            return cell
        if not (text := text_of(cell)) or (
            is_missing(text) and variable.find(cell, None, DataError) is None
        ):
            return None
        return number_of(cell, None) if isinstance(cell, str) and not variable.states else cell

    @cached_property
    def _learned(self) -> Learned:
        return Learned(self.levels[1], self.contexts)

    def for_rows(self, batch: Batch, announce: bool = True) -> Self:
        columns = [
            self.model.variables[self.model.ids[n]]
            for n in match_columns(batch.columns, self.contexts)
        ]
        return self._extended({column.name: batch.unseen(column) for column in columns}, announce)

    def _unsure(self, model: Model) -> Model:
        """Just one candidate holds in a context, so a doubt about which is no matter of chance."""
        if not (self.contexts and self.cases):
            return model
        cases, changes = np.array(self.cases), {}
        for name in self._learned.selectors:
            changes[model.ids[name]] = model.distributions[model.ids[name]].with_experience(
                Experience(0.0)
            )
        for v in map(model.ids.__getitem__, self.contexts):
            table = model.distributions[v]
            changes[v] = table.with_experience(Experience(cases if cases.ndim else float(cases)))
            cases = cases[..., None] * table.array
        return model.replaced(changes)

    def situation(
        self, given: Findings | None, do: Findings | None, about: Targets | None = None
    ) -> tuple[Answers, Evidence]:
        new = {}
        for name in self.contexts if isinstance(given, Mapping) else ():
            if given and isinstance(value := given.get(name), str | Real) and value == value:
                try:
                    self.model.variables[self.model.ids[name]].code(value)
                except UnknownName:
                    new[name] = [str(value)]
        return Network.situation(self._extended(new, True) if new else self, given, do, about)

    def _extended(self, values: Mapping[str, Sequence[str]], announce: bool) -> Self:
        """With these values of learned context columns added as states."""
        if not (values := {name: each for name, each in values.items() if each}):
            return self
        if announce:
            names = listing(f"{name}={value}" for name, each in values.items() for value in each)
            warnings.warn(
                f"New context {names}: each candidate counts as much as it is common.", stacklevel=5
            )
        return self.replace(self._learned.extended(values))

    def candidates_by_group(self) -> dict[str, list[tuple[Distribution, list[Any]]]]:
        found = {}
        switches = {n: each for n, each in self.levels[0].items() if each.selector}
        for name, switch in switches.items():
            if len(switch.selector) > 1 or self._levels[self.model.ids[switch.selector[0]]] != 1:
                continue
            picks: dict[Any, Any] = {state: state for state in switch.candidates}
            if self.contexts:
                members = self._learned.members(switch.selector[0]).items()
                picks = {c if len(c) > 1 else c[0]: state for state, each in members for c in each}
            groups: dict[int, tuple[Distribution, list[Any]]] = {}
            for context, state in picks.items():
                candidate = switch.candidates[state]
                groups.setdefault(id(candidate), (candidate, []))[1].append(context)
            found[name] = list(groups.values())
        return found


def _tell_of(joining: Joining, rows: int | None) -> None:
    if rows and rows < _FEW_ROWS:
        warnings.warn(
            f"{'/'.join(joining.context)} is judged on the rows of this call alone, and so few "
            f"({rows}) show only a gross difference. Give a context's rows together.",
            skip_file_prefixes=OWN_FILES,
        )
    if joining.apart:
        far = [name for name, own in joining.apart.items() if own.is_far]
        hint = f" Its {listing(far)} is like no other's: check the units." if far else ""
        warnings.warn(
            f"{'/'.join(joining.context)} fits no group in {listing(joining.apart, 12)}, so it has "
            f"a candidate of its own there.{hint}",
            skip_file_prefixes=OWN_FILES,
        )
