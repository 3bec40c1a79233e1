"""Updating a metanetwork's upper levels by cases that share one draw of them.

The cases come down to log likelihoods over selectors. Those are multiplied into the upper levels,
which are then written out as a network again, children first, by Bayes' rule.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import inf, prod

import numpy as np

from metabn.errors import (
    ImpossibleEvidence,
    Intractable,
    TooLarge,
    listing,
)
from metabn.inference.answers import Answers
from metabn.inference.gaussian.conditional import Conditional
from metabn.inference.methods import How
from metabn.model.columns import Column
from metabn.model.distribution import Distribution
from metabn.model.evidence import Evidence
from metabn.model.factor import MOST_CELLS, Floats, Scope, log_sum, spread
from metabn.model.families.gaussian import Gaussian
from metabn.model.families.table import Table
from metabn.model.rows import Rows

_BLOCK = 1 << 20  # cells that complete cases fill at a time

Terms = dict[Scope, Floats]  # log factors, each over upper variables in rising order


def adapted(
    answers: Answers,
    levels: Sequence[int],
    cases: Sequence[Evidence] | Rows[int],
    most_cells: int = MOST_CELLS,
) -> dict[str, Distribution]:
    """New distributions for the upper variables that the cases tell something about."""
    learner = _Adaptation(answers, levels, most_cells)
    if isinstance(cases, Rows):
        learner.add_rows(cases)
    else:
        learner.add_cases(cases)
    if (changes := learner.posterior()) is not None:
        return changes
    each = map(cases.evidence, range(cases.size)) if isinstance(cases, Rows) else cases
    for number, evidence in enumerate(each, 1):
        try:
            answers.require_possible(answers.exact.log_probability(evidence, How()), evidence)
        except ImpossibleEvidence as error:
            raise ImpossibleEvidence(f"Case {number}: {error}") from None
    raise ImpossibleEvidence("Each case is possible, but no one context can give them all.")


class _Adaptation:
    def __init__(self, answers: Answers, levels: Sequence[int], most_cells: int) -> None:
        self.most_cells = min(most_cells, answers.memory // 64)
        self.answers, self.model, self.levels = answers, answers.model, levels
        self.predictive = [v for v, level in enumerate(levels) if level == 0]
        self.upper = frozenset(v for v, level in enumerate(levels) if level > 0)
        self.numbers = {v: x for v, x in self.model.numbers.items() if v in self.upper}
        self.terms: Terms = {(): np.array(0.0)}

    def add_rows(self, rows: Rows[int]) -> None:
        whole = np.all([rows.known(v) for v in self.predictive], axis=0)
        whole &= all(self.model.distributions[v].measure for v in self.predictive)
        above = rows.without(self.predictive)[np.flatnonzero(whole)]
        table = np.nan_to_num(np.array([np.zeros(above.size), *above.columns.values()]), nan=inf)
        distinct = np.unique(table, axis=1, return_index=True)[1] if above.size else ()
        self.add_cases(
            [*map(above.evidence, distinct), *map(rows.evidence, np.flatnonzero(~whole).tolist())]
        )
        if above.size:
            self._add_complete(rows[np.flatnonzero(whole)].columns)

    def add_cases(self, cases: Sequence[Evidence]) -> None:
        model = self.model
        self._fix_numbers(cases)
        weighable = all(model.distributions[v].measure for v in self.predictive)
        complete: list[list[float]] = []
        partial: Counter[frozenset[tuple[int, int]]] = Counter()
        for case in cases:
            if not self.upper.isdisjoint(case.variables):
                self._add_context(case.only(self.upper))
                case = case.only(self.predictive)
            if weighable and len(known := case.known) == len(self.predictive):
                complete.append([known[v] for v in self.predictive])
            elif len(case.variables) > len(case.states):
                self._add_partial(case, 1)
            else:
                partial[frozenset(case.states.items())] += 1
        if complete:
            columns = zip(self.predictive, np.array(complete, float).T, strict=True)
            self._add_complete({v: c.astype(np.intp) if model.sizes[v] else c for v, c in columns})
        for states, count in partial.items():
            self._add_partial(Evidence(dict(states)), count)

    def posterior(self) -> dict[str, Distribution] | None:
        """The changed distributions, or None if the cases are impossible."""
        model, terms = self.model, self.terms
        touched = {v for scope in terms for v in scope}.union(self.numbers)
        left = set(model.ancestry(touched, model.lowering({})))
        changes: dict[str, Distribution] = {}
        for v in left.intersection(model.continuous):
            if v not in self.numbers:
                raise Intractable(
                    f"To adapt exactly, the cases must give the context {model.names[v]!r}."
                )
        for v in left.intersection(model.continuous):
            scope = tuple([u for u in model.parents[v] if model.sizes[u]])
            columns = self._axes(scope)
            with model.blaming(v):
                self._add(
                    scope, model.distributions[v].log_density(columns[model.names[v]], columns)
                )
            changes[model.names[v]] = Gaussian(self.numbers[v], 0)
            left.remove(v)
        parents = {v: [u for u in model.parents[v] if u in left] for v in left}
        children = Counter(u for each in parents.values() for u in each)

        def family(v: int) -> Scope:
            others = [u for scope in terms if v in scope for u in scope if u != v]
            return (*dict.fromkeys([*parents[v], *others]), v)

        while left:  # lower levels go first, so that no new arc points upwards
            ready = (v for v in left if not children[v])
            v = min(ready, key=lambda v: (self.levels[v], self._cells(family(v)), v))
            changes[model.names[v]] = self._absorb(family(v))
            children.subtract(parents[v])
            left.remove(v)
        return changes if terms[()] > -inf else None

    def _fix_numbers(self, cases: Sequence[Evidence]) -> None:
        """Continuous context is shared too, so all cases that give it must agree."""
        for case in cases:
            for v in self.upper.intersection(case.intervals):
                raise Intractable(f"To adapt exactly, give {self.model.names[v]!r} as a number.")
            for v in self.upper.intersection(case.numbers):
                if self.numbers.setdefault(v, case.numbers[v]) != case.numbers[v]:
                    self._add((), np.array(-inf))

    def _absorb(self, family: Scope) -> Table:
        """Fold the terms that hold a variable into its table, and pass their sum to its parents."""
        model, v = self.model, family[-1]
        columns = self._axes(family)
        prior = model.distributions[v].log_density(columns[model.names[v]], columns)
        logs = np.broadcast_to(prior, [model.sizes[u] for u in family])
        for scope in [scope for scope in self.terms if v in scope]:
            term = self.terms.pop(scope)
            logs = logs + spread(term - np.nan_to_num(term.max(), neginf=0), scope, family)
        sums = log_sum(logs, axis=-1)
        self._add(family[:-1], sums)
        reachable = (sums > -inf)[..., None]
        logs = np.where(reachable, logs - np.where(reachable, sums[..., None], 0), prior)
        parents = [model.names[u] for u in family[:-1]]
        return Table(logs, states=model.variables[v].states, parents=parents, logs=True)

    def _add_context(self, findings: Evidence) -> None:
        for v, code in findings.states.items():
            self._add((v,), np.where(np.arange(self.model.sizes[v]) == code, 0, -inf))
        for v, weights in findings.weights.items():
            self._add((v,), weights.logs())

    def _add_complete(self, values: Mapping[int, Column]) -> None:
        """Each variable gives one term, over its own selectors."""
        model = self.model
        for v in self.predictive:
            scope = tuple([u for u in model.parents[v] if u in self.upper])
            columns = self._axes(scope)
            block = max(1, _BLOCK // self._cells(scope))
            for start in range(0, len(values[v]), block):
                at = (slice(start, start + block), *[None] * len(scope))
                own = values[v][at]
                columns.update(
                    {model.names[u]: values[u][at] for u in model.parents[v] if u in values}
                )
                self._add(scope, model.distributions[v].log_density(own, columns).sum(axis=0))

    def _add_partial(self, case: Evidence, count: int) -> None:
        """Unknown values join the selectors of the variables around them into one term."""
        posed = Conditional(self.model, (), case, self.answers.memory, outside=self.upper)
        if posed.missed:
            raise Intractable("Cases that may be point masses or densities cannot be adapted to.")
        for part in posed.problem.parts(apart=self.upper):
            scope = tuple(sorted(self.upper.intersection(v for f in part.factors for v in f.scope)))
            self._check_size(scope)
            schedule = self.answers.eliminator.schedule(part, keep=scope)
            self._add(scope, count * schedule.total(part.factors, "log"))

    def _add(self, scope: Scope, logs: Floats) -> None:
        key = tuple(sorted(scope))
        logs = np.broadcast_to(logs, [self.model.sizes[v] for v in scope])
        self.terms[key] = self.terms.get(key, 0) + spread(logs, scope, key)

    def _axes(self, scope: Scope) -> dict[str, Column]:
        self._check_size(scope)
        axes = np.indices([self.model.sizes[v] for v in scope], sparse=True)
        numbers = {self.model.names[v]: np.asarray(x) for v, x in self.numbers.items()}
        return numbers | dict(zip([self.model.names[v] for v in scope], axes, strict=True))

    def _cells(self, scope: Scope) -> int:
        return prod([self.model.sizes[v] for v in scope])

    def _check_size(self, scope: Scope) -> None:
        held = sum(term.size for key, term in self.terms.items() if set(key) != set(scope))
        if held + self._cells(scope) > self.most_cells:
            raise TooLarge(
                f"The cases tie {listing(self.model.names[v] for v in scope)} together, and their "
                "joint table is too large to adapt exactly. Complete cases tie the fewest."
            )
