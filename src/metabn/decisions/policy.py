"""What to choose at one decision, as short rules."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
lazy import pandas as pd

from metabn.decisions.induction import Prospects
from metabn.errors import EvidenceError, ImpossibleEvidence, listing
from metabn.model import Column, Findings, Floats, Model, Scope, log_sum, read_evidence
from metabn.model.families.table import Table
from metabn.reporting import Report, Reported, Section, show, show_probability

_MOST_SHOWN = 40


class Rule(NamedTuple):
    """`utilities` are expected totals, or certainty equivalents, where the rule applies.

    The other decisions keep to their policies.
    """

    when: dict[str, str]
    choice: str
    probability: float
    utilities: dict[str, float]
    errors: dict[str, float] | None


class Policy(Reported):
    """The best choice in every situation that can arise while the policies are followed."""

    def __init__(
        self,
        model: Model,
        decision: int,
        needs: Scope,
        prospects: Prospects,
        tolerance: float | None,
    ) -> None:
        self._tolerance = tolerance
        self.decision, self.options = model.names[decision], model.variables[decision].states
        self.depends_on = tuple([model.names[v] for v in needs])
        self._model, self._needs, self._prospects = model, needs, prospects

    @cached_property
    def rules(self) -> list[Rule]:
        """Each asks only what it takes to settle the choice. Exactly one applies."""
        return list(self._rules({}, np.argwhere(self._prospects.chances > 0)))

    def choose(self, findings: Findings | None = None) -> str:
        """The choice in a situation. The findings may leave out whatever makes no difference."""
        states = read_evidence(self._model, findings).states
        at = (*[states.get(v, slice(None)) for v in self._needs], ...)
        choices = np.unique(self._prospects.choices[at][self._prospects.chances[at] > 0])
        if len(choices) == 1:
            return self.options[int(choices[0])]
        if len(choices):
            unknown = listing(self._model.names[v] for v in self._needs if v not in states)
            raise EvidenceError(f"The choice for {self.decision!r} also depends on {unknown}.")
        raise ImpossibleEvidence(
            f"{self.decision!r} never meets these findings while the policy is followed. After "
            "other choices, solve again with them as findings."
        )

    def as_table(self) -> Table:
        rows = self._prospects.choices[..., None] == np.arange(len(self.options))
        return Table(rows, states=self.options, parents=self.depends_on)

    def to_dict(self) -> dict[str, Any]:
        rules = [rule._asdict() for rule in self.rules]
        return {"options": list(self.options), "depends_on": list(self.depends_on), "rules": rules}

    def to_pandas(self) -> pd.DataFrame:
        """A row for each rule and option."""
        return pd.DataFrame(
            {
                "decision": self.decision,
                "when": _condition(rule),
                "probability": rule.probability,
                "option": option,
                "chosen": option == rule.choice,
                "expected_utility": utility,
                "stderr": rule.errors[option] if rule.errors else 0.0,
            }
            for rule in self.rules
            for option, utility in rule.utilities.items()
        )

    def report(self, most: int = _MOST_SHOWN) -> Report:
        head = ["When", "Choose", "Chance", *[f"Worth of {each}" for each in self.options]]
        rows = []
        for rule in self.rules[:most]:
            worth = [show(x, (rule.errors or {}).get(each)) for each, x in rule.utilities.items()]
            rows.append([_condition(rule), rule.choice, show_probability(rule.probability), *worth])
        return Report(Section(self.decision, head, rows, len(self.rules) - len(rows), "more rules"))

    def _rules(self, when: dict[str, str], cases: Column) -> Iterator[Rule]:
        """Split these situations, a row of states each, until the choice is the same in all."""
        choices, chances, utilities, errors = self._prospects
        at = tuple(cases.T)
        picks = np.ravel(choices[at])
        if (picks == picks[0]).all():
            weights = np.ravel(chances[at])
            total = float(weights.sum())

            shares, worths = weights[:, None] / total, utilities[at].reshape(len(weights), -1)
            means = (shares * worths).sum(axis=0)
            if (tolerance := self._tolerance) and len(weights) > 1:
                logs = np.log(shares) - worths / tolerance
                means, shares = -tolerance * log_sum(logs, 0), np.exp(logs - log_sum(logs, 0))

            def by_option(values: Floats) -> dict[str, float]:
                return dict(zip(self.options, values.tolist(), strict=True))

            doubts = None
            if errors is not None:
                doubts = by_option((shares * errors[at].reshape(worths.shape)).sum(axis=0))
            yield Rule(when, self.options[picks[0]], min(1.0, total), by_option(means), doubts)
            return
        axis = min(range(cases.shape[1]), key=lambda i: self._disorder(cases[:, i], picks))
        variable = self._model.variables[self._needs[axis]]
        for code in np.unique(cases[:, axis]):
            narrower = when | {variable.name: variable.states[code]}
            yield from self._rules(narrower, cases[cases[:, axis] == code])

    def _disorder(self, codes: Column, picks: Column) -> float:
        """The Gini impurity of the choices, once they are split by a variable's states."""
        width = len(self.options)
        cells = np.bincount(codes * width + picks, minlength=(codes.max() + 1) * width)
        counts = cells.reshape(-1, width)
        if len(counts := counts[counts.any(axis=1)]) == 1:
            return np.inf
        return -float(((counts**2).sum(axis=1) / counts.sum(axis=1)).sum())


def _condition(rule: Rule) -> str:
    return ", ".join(f"{name}={state}" for name, state in rule.when.items()) or "always"
