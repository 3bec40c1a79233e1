"""Scenarios side by side."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import inf
from typing import Any

lazy import pandas as pd

from metabn.decisions.solving import solve
from metabn.errors import Error, EvidenceError, UnknownName, suggestion
from metabn.inference.methods import PRECISION
from metabn.model import Findings, as_names, as_states
from metabn.network import Network, Targets
from metabn.reporting import Report, Section, amount, show_probability, with_error
from metabn.results.continuous import ContinuousPosterior
from metabn.results.posterior import Posterior
from metabn.results.ranked import MOST_SHOWN, Ranking, Row

QUANTILES = (0.05, 0.5, 0.95)

_FIELDS = ("scenario", "variable", "measure", "value", "stderr")
_POLICY = "(best policy)"

Measure = tuple[str, str, float | None, float]  # a variable, what of it, the value and its error


class Comparison(Ranking):
    """A row for each scenario and measure. In print and in pandas, scenarios are columns."""

    def __init__(self, rows: list[Row], net: Network, notes: list[str]) -> None:
        self.scenarios = tuple(dict.fromkeys(row["scenario"] for row in rows))
        self.exact = not any(row["stderr"] for row in rows)
        self._notes, self._lines = notes, dict[tuple[str, str], dict[str, Row]]()
        for row in rows:
            self._lines.setdefault((row["variable"], row["measure"]), {})[row["scenario"]] = row
        self._states = {name: as_states(net.states(name)) for name, _ in self._lines if name in net}
        super().__init__(_FIELDS, rows, scenarios=list(self.scenarios), exact=self.exact)

    def value(self, scenario: str, variable: str, measure: str = "mean") -> float:
        """One figure. The measure is a state, "mean", or a quantile such as "95%"."""
        row = self._lines.get((variable, measure), {}).get(scenario)
        if row is None:
            raise UnknownName(
                f"It has no {measure!r} of {variable!r} in the scenario {scenario!r}."
            )
        found: float = row["value"]
        return found

    def to_pandas(self) -> pd.DataFrame:
        """Each scenario is a column. `attrs["stderr"]` lists the errors in the same order."""

        def grid(key: str) -> list[list[Any]]:
            return [
                [each.get(s, {}).get(key) for s in self.scenarios] for each in self._lines.values()
            ]

        index = pd.MultiIndex.from_tuples(list(self._lines), names=["variable", "measure"])
        frame = pd.DataFrame(grid("value"), index, list(self.scenarios), dtype=float)
        frame.attrs.update(exact=self.exact, stderr=grid("stderr"))
        return frame

    def report(self, most: int = MOST_SHOWN) -> Report:
        """It shows all its rows, whatever `most` is."""
        cells, last = [], None
        for (variable, measure), line in self._lines.items():
            states = self._states.get(variable) or as_states(())
            chance = measure in states
            figures = [_spelt(line.get(each), chance) for each in self.scenarios]
            label = states.shown[states.index(measure)] if chance else measure
            cells.append([variable * (variable != last), label, *figures])
            last = variable
        sampled = "Figures with ± are sampled, and that is one standard error." * (not self.exact)
        return Report(Section("", ["Variable", "", *self.scenarios], cells), *self._notes, sampled)


def compare(
    net: Network,
    scenarios: Mapping[str, Findings] | Iterable[str] | None = None,
    targets: Targets | None = None,
    *,
    do: Findings | None = None,
    quantiles: Sequence[float] = QUANTILES,
    risk_tolerance: float | None = None,
    recall: bool | None = None,
    samples: int | None = None,
    seed: int | None = None,
    precision: float = PRECISION,
) -> Comparison:
    """The answers of `net` in each of the `scenarios`: chances, or means and `quantiles`.

    They are `{name: findings}`, or names of the network's own; by default all of those. The
    `targets` are by default the decisions and the variables that have no children. Open decisions
    follow the policy that is best in each scenario. See `solve` for `risk_tolerance` and `recall`,
    and `query` for `do`, `samples`, `seed` and `precision`.

    >>> table = mb.compare(mb.example("asia"), {"all": {}, "smoker": {"smoke": "yes"}}, "lung")
    >>> round(table.value("smoker", "lung", "yes"), 3)
    0.1
    """
    model, rows, notes = net.model, list[Row](), list[str]()
    if targets is None:
        targets = [n for n in net if net[n].role == "decision" or not net.graph.children(n)]
    names = [model.names[v] for v in model.scope(targets)]
    options: dict[str, Any] = {"samples": samples, "seed": seed, "precision": precision}
    if forcing := [f"{name} = {value}" for name, value in (do or {}).items()]:
        notes.append(f"Forced in every scenario: {', '.join(forcing)}.")
    for scenario, given in _named(net, scenarios).items():
        try:
            asked, forced, measures = net, do, list[Measure]()
            if (
                model.utilities
                and {*model.decisions} - net.situation(given, do, names)[1].states.keys()
            ):
                best = solve(
                    net, given, do=do, risk_tolerance=risk_tolerance, recall=recall, **options
                )
                asked, forced = best.network, None
                measures.append((_POLICY, "expected utility", best.expected_utility, best.stderr))
                if best.risk_tolerance:
                    sure = best.certainty_equivalent
                    measures.append((_POLICY, "certainty equivalent", float(sure), _error(sure)))
                notes.append("Open decisions follow the policy that is best in each scenario.")
                notes += [] if best.proven else ["Those policies are not proven best."]
            answers = [asked.query(name, given, do=forced, **options) for name in names]
            measures[:0] = [each for answer in answers for each in _measures(answer, quantiles)]
        except Error as error:
            raise type(error)(f"In the scenario {scenario!r}: {error}") from None
        rows += [dict(zip(_FIELDS, (str(scenario), *each), strict=True)) for each in measures]
    rows.sort(key=lambda row: row["variable"] not in net)
    return Comparison(rows, net, list(dict.fromkeys(notes)))


def _named(net: Network, scenarios: Any) -> Mapping[str, Findings]:
    if not hasattr(scenarios, "items"):
        names = net.scenarios if scenarios is None else as_names(scenarios)
        for name in [name for name in names if name not in net.scenarios]:
            raise UnknownName(f"There is no scenario {name!r}. {suggestion(name, net.scenarios)}")
        scenarios = {name: net.scenarios[name] for name in names}
    if not scenarios:
        raise EvidenceError("There is no scenario to compare. Give some, as {name: findings}.")
    return dict(scenarios.items())


def _measures(answer: Posterior, quantiles: Sequence[float]) -> Iterator[Measure]:
    name = answer.name
    if not isinstance(answer, ContinuousPosterior):
        yield from ((name, state, p, answer.stderr(state)) for state, p in answer.items())
        return
    yield (
        (name, "mean", answer.mean, answer.stderr())
        if answer.mixture.finite
        else (name, "mean", None, 0)
    )
    for q in quantiles:
        found = answer.quantile(q)
        yield name, f"{100 * q:g}%", float(found) if abs(found) < inf else None, _error(found)


def _error(figure: float) -> float:
    return float(getattr(figure, "stderr", 0.0))


def _spelt(row: Row | None, chance: bool) -> str:
    if not row or row["value"] is None:
        return "-"
    return with_error(
        show_probability(row["value"]) if chance else amount(row["value"], 5), row["stderr"]
    )
