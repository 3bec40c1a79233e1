"""An assessment, as users hold it and read it."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isfinite
from typing import Any

from metabn.assessment.target import Predictions
from metabn.errors import listing
from metabn.reporting import Report, Reported, Section, amount, percent, show
from metabn.results.ranked import Ranking, Row

MOST_SHOWN = 8


@dataclass(repr=False)
class Assessment(Reported):
    """Its tables have the most important row first. A log-loss is in nats for each row."""

    size: int
    folds: int  # 0 if the rows were taken as new to the model
    log_loss: float
    impossible: int  # rows, which the log-loss leaves out
    target: str | None
    predictions: Predictions | None
    untested: list[str]  # for lack of a column or of a density
    variables: Ranking
    arcs: Ranking
    independences: Ranking
    cells: Ranking
    rows: Ranking

    def to_dict(self) -> dict[str, Any]:
        """As JSON can hold it: a number that is not finite is None."""
        found: dict[str, Any] = _plain(vars(self))
        return found

    def report(self, most: int = MOST_SHOWN) -> Report:
        def table(
            title: str, ranked: Ranking | list[Row], cells: Callable[[Row], list[str]]
        ) -> Section:
            return Section(title, rows=list(map(cells, ranked[:most])), more=len(ranked) - most)

        misfits = [row for row in self.variables if not row["fits"]]
        return Report(
            *self._overall(),
            *self._of_target(),
            table(
                "These do not fit the rows:",
                misfits,
                lambda row: [f"{row['variable']}: {row['finding']}"],
            )
            if misfits
            else "Every variable that was tested fits the rows, as far as they can tell.",
            f"Not tested: {listing(self.untested)}." if self.untested else "",
            table(
                "These go together, though the graph says that they should not:",
                self.independences,
                _link,
            )
            if self.independences
            else "The rows contradict no independence in the graph.",
            table(
                "The strongest and weakest arcs, by the log-loss that each saves:",
                self._arc_ends(most),
                _arc,
            )
            if self.arcs
            else "",
            table("Cells worth a second look (among many, some are only rare):", self.cells, _cell)
            if self.cells
            else "No cell looks wrong.",
        )

    def _arc_ends(self, most: int) -> list[Row]:
        arcs = list(self.arcs)
        return (
            arcs
            if len(arcs) <= most
            else [*arcs[: most - most // 2], *arcs[len(arcs) - most // 2 :], *arcs[most:]]
        )

    def _overall(self) -> list[str]:
        how = "taken as new to the model"
        if self.folds:
            how = f"each scored by numbers fitted to the rest ({self.folds} folds, one graph)"
        lines = [
            f"{self.size:,} rows, {how}.",
            f"Log-loss of a whole row: {amount(self.log_loss)} (lower is better).",
        ]
        return lines + [
            f"Rows that are impossible in the model, and left out of that: {self.impossible:,}."
        ] * bool(self.impossible)

    def _of_target(self) -> list[Section | str]:
        if not (found := self.predictions):
            return []
        usual, spell = found.baseline, percent if found.state else amount
        rows = [
            [
                "log-loss",
                amount(found.log_loss),
                f"against {amount(usual['log_loss'])} with no model" if found.state else "",
            ]
        ]
        if found.accuracy is not None:
            rows.append(
                [
                    "right",
                    percent(found.accuracy),
                    f"against {percent(usual['accuracy'])} for the most common state",
                ]
            )
        if found.auc is not None:
            rows.append(
                [
                    "ROC area",
                    f"{found.auc:.3f}",
                    f"for {found.state}; 0.5 is a guess, and 1 is perfect",
                ]
            )
        if found.rmse is not None:
            rows.append(
                [
                    "typical error",
                    amount(found.rmse),
                    f"against {amount(usual['rmse'])} with no model",
                ]
            )
        what = f"{self.target}={found.state}" if found.state else f"mean {self.target}"
        groups = [
            [spell(row["predicted"]), spell(row["observed"]), f"{row['rows']:,}", _verdict(row)]
            for row in found.calibration
        ]
        return [
            Section(f"Predicting {self.target} from the rest of each row:", rows=rows),
            Section(f"Calibration of {what}:", ["Predicted", "Observed", "Rows", ""], groups),
        ]


def _verdict(row: Row) -> str:
    gap = row["observed"] - row["predicted"]
    allowed = 3 * row["stderr"] + (1 / row["rows"] if 0 <= row["predicted"] <= 1 else 0)
    return (
        ""
        if abs(gap) <= allowed
        else "the model says too little"
        if gap > 0
        else "the model says too much"
    )


def _link(row: Row) -> list[str]:
    given = f", even given {listing(row['given'], 6)}" if row["given"] else ""
    return [f"{row['variable']} and {row['other']}{given} (correlation {row['correlation']:.2f})"]


def _arc(row: Row) -> list[str]:
    return [f"{row['parent']} -> {row['child']}", f"{row['strength']:z.4f}"]


def _cell(row: Row) -> list[str]:
    expected = (
        row["expected"]
        if isinstance(row["expected"], str)
        else f"about {amount(row['expected'], 3)}"
    )
    return [
        f"{row['place']}: {row['variable']} is {show(row['value'])}, "
        f"where the rest suggests {expected}"
    ]


def _plain(value: Any) -> Any:
    if isinstance(value, Predictions | dict):
        return {
            k: _plain(x) for k, x in (value if isinstance(value, dict) else vars(value)).items()
        }
    if isinstance(value, Ranking | list | tuple):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not isfinite(value) else value
