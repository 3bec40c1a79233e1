"""The best policies of a diagram, and where they lead."""

from contextlib import suppress
from functools import cached_property
from typing import Any

lazy import pandas as pd

from metabn.decisions.diagram import Diagram, Needs
from metabn.decisions.optimum import Optimum
from metabn.decisions.outcomes import total_utility
from metabn.decisions.policy import Policy
from metabn.errors import TooLarge
from metabn.inference.methods import How
from metabn.model.families.table import Table
from metabn.network import Network
from metabn.reporting import Report, Reported, bars, show
from metabn.results.posterior import Posterior, Sampled

_MOST_OUTCOMES = 12  # printed


class Solution(Reported):
    """The expected utility is found at once, and the rest when it is first read."""

    def __init__(
        self, net: Network, diagram: Diagram, needs: Needs, found: Optimum, how: How
    ) -> None:
        self.expected_utility, self.stderr = found.mean, found.mean_error
        self.exact, self.proven = found.exact, found.proven
        self.recall, self.risk_tolerance = diagram.recall, diagram.tolerance
        self.certainty_equivalent = (
            found.value
            if found.exact
            else Sampled(found.value, found.value_error, found.effective_samples, "integration")
        )
        self._net, self._diagram, self._needs = net, diagram, needs
        self._found, self._how = found, how

    @cached_property
    def policy(self) -> dict[str, Policy]:
        """The policy of each open decision, in the order in which they are made."""
        model = self._diagram.model
        return {
            model.names[d]: Policy(model, d, needs, prospects, self.risk_tolerance)
            for (d, needs), prospects in zip(
                self._needs.items(), self._found.prospects, strict=True
            )
        }

    @cached_property
    def network(self) -> Network:
        """The network that follows the policies. Ask it with the findings that were solved for."""
        net = self._net
        followed = Network(
            {**net, **self._tables}, title=net.title, note=net.note, labels=net.labels
        )
        return followed.with_memory(net.memory)

    @property
    def outcomes(self) -> dict[float, float]:
        """The probability of each total utility that the policies can lead to, lowest first."""
        return {float(total): p for total, p in self._total.items() if p}

    def to_dict(self) -> dict[str, Any]:
        """`outcomes` is None if there are too many to list."""
        return {
            "expected_utility": self.expected_utility,
            "stderr": self.stderr,
            "exact": self.exact,
            "proven": self.proven,
            "recall": self.recall,
            "risk_tolerance": self.risk_tolerance,
            "certainty_equivalent": float(self.certainty_equivalent),
            "certainty_stderr": self._found.value_error,
            "policy": {name: each.to_dict() for name, each in self.policy.items()},
            "outcomes": self._listed(),
        }

    def to_pandas(self) -> pd.DataFrame:
        """A row for each decision, rule and option."""
        frames = [each.to_pandas() for each in self.policy.values()]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()

    def report(self, outcomes: bool = True) -> Report:
        caveat = "" if self.exact else " (sampled)"
        title = f"Expected utility: {show(self.expected_utility, self.stderr)}{caveat}"
        parts = [each.report().sections[0] for each in self.policy.values()]
        if outcomes and (listed := self._listed()):
            rows = sorted(listed, key=lambda row: -row["probability"])[:_MOST_OUTCOMES]
            rows.sort(key=lambda row: row["utility"])
            chart = bars(
                "Outcomes, by total utility",
                [(show(row["utility"]), row["probability"]) for row in rows],
                None if self._total.exact else [row["stderr"] for row in rows],
            )
            rest = f"rarer, all from {show(listed[0]['utility'])} to {show(listed[-1]['utility'])}"
            parts.append(chart._replace(more=len(listed) - len(rows), left_out=rest))
        return Report(title, *self._assumptions(), *parts)

    def _assumptions(self) -> list[str]:
        diagram, lines = self._diagram, []
        if self.risk_tolerance:
            sure = show(float(self.certainty_equivalent), self._found.value_error)
            lines.append(
                f"Certainty equivalent: {sure}, at a risk tolerance of "
                f"{show(self.risk_tolerance)}. Each option's worth is one too."
            )
        if not self.recall and len(self.policy) > 1:
            proof = (
                "The policy is proven best."
                if self.proven
                else "The policy is not proven best: no change to one decision alone improves it."
            )
            lines.append(f"Each decision sees only what it knows. {proof}")
        elif any(
            {*each.depends_on}.difference(diagram.model.graph.parents(name))
            for name, each in self.policy.items()
        ):
            lines.append("Decisions recall the earlier ones, and all that they knew.")
        return lines

    @cached_property
    def _tables(self) -> dict[str, Table]:
        return {name: each.as_table() for name, each in self.policy.items()}

    @cached_property
    def _total(self) -> Posterior:
        return total_utility(self._diagram, self._tables, self._net.memory, self._how)

    def _listed(self) -> list[dict[str, float]] | None:
        with suppress(TooLarge):
            return [
                {"utility": float(total), "probability": p, "stderr": self._total.stderr(total)}
                for total, p in self._total.items()
                if p
            ]
        return None
