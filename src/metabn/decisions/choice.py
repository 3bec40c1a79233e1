"""An agent's choice, with its reasons."""

lazy import pandas as pd

from metabn.reporting import Report, show
from metabn.results.ranked import MOST_SHOWN, Ranking, Row

TERMS = ("EIU", "EPU", "ESU")
SCOPES = ("self", "partners", "society")

_REACH = {"self": "only itself", "partners": "itself and its partners", "society": "everyone"}
_NUMBERS = (*TERMS, "benefit", "loss", "joint")


class Choice(Ranking):
    """A row for each action, in the order of their declaration. Terms out of scope are None.

    `justified` is whether the action's joint benefit exceeds its joint loss, within the scope.
    """

    def __init__(
        self, agent: str, responsible: bool, scope: str, rows: list[Row], chosen: int
    ) -> None:
        self.agent, self.scope, self._responsible = agent, scope, responsible
        self.action: str = rows[chosen]["action"]
        self.justified: bool = rows[chosen]["joint"] > 0
        self.terms: tuple[float | None, ...] = tuple([rows[chosen][term] for term in TERMS])
        self.exact = not any(row["stderr"] for row in rows)
        about = ("agent", "action", "scope", "justified", "exact")
        super().__init__(list(rows[0]), rows, **{name: getattr(self, name) for name in about})

    @property
    def table(self) -> pd.DataFrame:
        return self.to_pandas()

    def to_pandas(self) -> pd.DataFrame:
        return super().to_pandas().astype(dict.fromkeys(TERMS, float)).set_index("action")

    def report(self, most: int = MOST_SHOWN) -> Report:
        title = [f"{self.agent} chooses {self.action}, having considered {_REACH[self.scope]}."]
        if self._responsible and not self.justified:
            title.append("No action does more good than harm, and this is the least bad.")
        if not self.exact:
            title.append("The figures are sampled. Each ± bounds the error of any term in its row.")
        cells = [
            [
                row["action"],
                *[show(row[name]) or "-" for name in _NUMBERS],
                show(row["score"], row["stderr"]),
                "" if row["allowed"] else "ruled out",
            ]
            for row in self.rows[:most]
        ]
        head = ["Action", "Own", "Partners", "Others", "Benefit", "Loss", "Joint", "Score", ""]
        return Report(*title, self._table(head, cells))
