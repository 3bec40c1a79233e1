"""How a network was fitted or learned."""

from dataclasses import dataclass, field
from typing import Any

from metabn.data import Kinds
from metabn.errors import listing
from metabn.reporting import Report, Reported, Section

Arc = tuple[str, str]


@dataclass(repr=False)
class FitReport(Reported):
    """It prints in words. `history` is the log likelihood plus log prior after each iteration."""

    rows: int
    empty_cells: int = 0
    hidden: list[str] = field(default_factory=list)
    method: str = "direct"
    converged: bool = True
    history: list[float] = field(default_factory=list)
    sampled_rows: int = 0
    notes: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # the given numbers that no row bears on
    kinds: Kinds | None = None
    search: str = ""
    score: float | None = None
    arcs: list[Arc] = field(default_factory=list)
    undecided: list[Arc] = field(default_factory=list)  # the data fit as well with them reversed
    confidence: dict[Arc, float] = field(default_factory=dict)  # in either direction
    direction: dict[Arc, float] = field(default_factory=dict)  # given that the arc is there
    differences: dict[str, list[str]] = field(default_factory=dict)  # a line for each group
    strengths: dict[str, float] = field(default_factory=dict)  # nats a row, from knowing its group
    shared: list[str] = field(default_factory=list)

    @property
    def iterations(self) -> int:
        return max(0, len(self.history) - 1)

    def to_dict(self) -> dict[str, Any]:
        plain = {
            k: v for k, v in vars(self).items() if k not in ("kinds", "confidence", "direction")
        }
        kinds = (
            {name: kind._asdict() for name, kind in self.kinds.columns.items()}
            if self.kinds
            else {}
        )
        support = [
            {"arc": arc, "confidence": share, "direction": self.direction[arc]}
            for arc, share in self.confidence.items()
        ]
        history = [x if abs(x) < 1e308 else None for x in self.history]
        return plain | {
            "history": history,
            "iterations": self.iterations,
            "kinds": kinds,
            "confidence": support,
        }

    def report(self) -> Report:
        parts: list[Section | str] = [*self.kinds.report().sections] if self.kinds else []
        parts.append(f"{self.rows:,} rows, with {self.empty_cells:,} empty cells.")
        if self.search:
            arcs = [[self._arc(arc)] for arc in self.arcs]
            parts.append(Section(f"{self.search} found {len(arcs)} arcs:", rows=arcs))
            if self.undecided:
                parts.append("The data cannot tell the direction of those shown with --.")
        if self.kept:
            title = "No row bears on these, so they keep the numbers that they had:"
            parts.append(Section(title, rows=[[line] for line in self.kept]))
        if self.hidden:
            parts.append(f"Never observed: {listing(self.hidden)}.")
        if self.method == "EM":
            verdict = "converged" if self.converged else "had not converged"
            parts.append(f"EM {verdict} after {self.iterations} iterations.")
        if count := self.sampled_rows:
            parts.append(f"The gaps of {count:,} rows were integrated numerically.")
        return Report(*parts, *self.on_differences(), *self.notes)

    def on_differences(self) -> list[Section | str]:
        parts: list[Section | str] = []
        if len(self.differences) > 1:
            parts.append("What differs, from the strongest to the weakest:")
        for name, groups in self.differences.items():
            title = f"{name} differs between {len(groups)} groups:"
            parts.append(Section(title, rows=[[line] for line in groups]))
        if self.shared:
            parts.append(f"The same in every context: {listing(self.shared, 50)}.")
        return parts

    def _arc(self, arc: Arc) -> str:
        text = f"{arc[0]} {'--' if arc in self.undecided else '->'} {arc[1]}"
        if self.confidence:
            text += f"  (in {self.confidence[arc]:.0%} of resamples; "
            text += f"{self.direction[arc]:.0%} this way)"
        return text
