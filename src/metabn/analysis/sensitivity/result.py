"""A sensitivity, as users read it."""

from metabn.analysis.sensitivity.decided import FLIPS, Decided, is_within
from metabn.analysis.sensitivity.rows import FIELDS, Rows
from metabn.analysis.sensitivity.subjects import Subject
from metabn.analysis.sensitivity.varying import Reach
from metabn.errors import listing
from metabn.reporting import Report, Section, amount, show, show_probability, with_error
from metabn.results.ranked import MOST_SHOWN, Ranking, Row

_AMONG = "To spend more time on a variable, name it with `among` (--among)."


class Sensitivity(Ranking):
    """`skipped` names the variables that bear on the answer, but have numbers that were not varied.

    `subject` is the answer in words. `state` is None unless that is a chance.
    """

    rows: Rows | Decided

    def __init__(
        self,
        rows: Rows | Decided,
        found: Subject,
        reach: Reach,
        *,
        target: str,
        state: str | None,
        subject: str,
        skipped: list[str],
        notes: list[str],
    ) -> None:
        self.target, self.state, self.subject, self.skipped = target, state, subject, skipped
        self.answer, self.stderr, self.exact = found.value, found.error, found.case.exact
        self.spread, self.factor, self._reach, self._notes = *reach[:2], reach, notes
        about = ("target", "state", "answer", "spread", "factor", "skipped", "exact", "stderr")
        fields = (*FIELDS, *(FLIPS if isinstance(rows, Decided) else ()))
        super().__init__(fields, rows, **{name: getattr(self, name) for name in about})

    def top(self, count: int = MOST_SHOWN) -> list[Row]:
        """The first rows, less the second entry of each row of two, which mirrors the first."""
        return self.rows.top(count)

    def answer_at(self, rank: int, value: float) -> float:
        """The answer if the parameter in this row of the table had this value."""
        return self.rows.answer_at(rank, value)

    def figure(self, answer: float) -> str:
        return show(answer) if self.state is None else show_probability(answer)

    def mattering(self, count: int) -> list[Row]:
        """Those of the first rows that move the answer or flip the choice."""
        return [row for row in self.top(count) if row["high"] > row["low"] or flips_of(row)]

    def remarks(self, rows: list[Row]) -> list[str]:
        varied = [f"Chances vary {self._reach}."] * any(row["state"] is not None for row in rows)
        if any(row["state"] is None for row in rows):
            varied.append(f"Other numbers vary by {100 * self._reach.share:g}%.")
        notes = [" ".join(varied) or "No parameter moves it.", *self._notes]
        if self.skipped:
            notes.append(f"Some numbers of {listing(self.skipped)} were not varied. " + _AMONG)
        return notes

    def report(self, most: int = MOST_SHOWN) -> Report:
        rows = self.mattering(most + 1)
        head = ["Slope", "Value", "Varied over", "Answer", "Parameter"]
        cells = [
            [
                with_error(f"{row['derivative']:+.5g}", row["stderr"]),
                amount(row["value"]),
                f"{amount(row['value_low'])} to {amount(row['value_high'])}",
                f"{self.figure(row['low'])} to {self.figure(row['high'])}",
                row["parameter"],
            ]
            for row in rows[:most]
        ]
        title = [f"{self.subject} is {with_error(self.figure(self.answer), self.stderr)}."]
        if isinstance(self.rows, Decided):
            head = [head[4], *head[1:4], f"{self.target} flips"]
            cells = [
                [c[4], *c[1:4], flips_of(row) or _searched(row)]
                for c, row in zip(cells, rows, strict=False)
            ]
            close = sum(map(is_within, self.rows))
            title.append(
                f"Within their ranges, {close or 'none'} of {len(self)} numbers flip {self.target}."
            )
        rest = "The rest matter less." * (len(rows) > most)
        return Report(*title, Section("", head, cells), rest, *self.remarks(rows[:most]))


def flips_of(row: Row) -> str:
    return "; ".join(
        f"{side} {with_error(amount(x), row[f'stderr_{side}'])}: {row[f'choice_{side}']}"
        for side in ("below", "above")
        if (x := row.get(f"flip_{side}")) is not None
    )


def _searched(row: Row) -> str:
    if row["state"] is not None:
        return "never"
    return f"not from {amount(row['tried_below'], 3)} to {amount(row['tried_above'], 3)}"
