"""Plain questions on a network with decisions: which of them must wait for a choice."""

from collections.abc import Iterable, Iterator

from metabn.errors import UnknownName, listing
from metabn.model import Evidence, Model
from metabn.reporting import Report
from metabn.results.posterior import Marginals, Posterior


class OpenDecision(UnknownName):
    """An answer waits for a choice. It is a `KeyError` too, as `PartialMarginals` needs."""


def require_choices(model: Model, variables: Iterable[int], evidence: Evidence) -> None:
    """Refuse a question on these variables if it depends on a decision that is still open."""
    if undecided := _undecided(model, evidence):
        relevant = model.ancestry([*variables, *evidence.variables], model.lowering(evidence.known))
        if needed := [model.variables[v] for v in relevant if v in undecided]:
            options = listing(f"{each.name} ({listing(each.states, 6)})" for each in needed)
            raise OpenDecision(
                f"The answer depends on what is decided for {options}. Give one choice for each "
                "as a finding, or find the best with `solve` (metabn decide) without any finding "
                "that follows from it."
            )


def waiting(model: Model, evidence: Evidence) -> set[int]:
    """The open decisions, and all that they affect."""
    require_choices(model, (), evidence)
    found, lowering = _undecided(model, evidence), model.lowering(evidence.known)
    for v in [turn[0] for turn in model.turns] if found else ():
        if any(model.ids[p] in found for p in model.distributions[v].active_parents(lowering)):
            found.add(v)
    return found


def _undecided(model: Model, evidence: Evidence) -> set[int]:
    return {v for v in model.decisions if v not in evidence.states and model.sizes[v] > 1}


class PartialMarginals(Marginals):
    """The posteriors that no open decision affects. `waiting` names the other variables."""

    __slots__ = ("_all", "_evidence", "_left_out")

    def __init__(self, model: Model, every: Marginals, left_out: set[int], given: Evidence) -> None:
        self._model, self._all, self._left_out, self._evidence = model, every, left_out, given

    @property
    def waiting(self) -> list[str]:
        return [self._model.names[v] for v in sorted(self._left_out)]

    def __getitem__(self, name: str) -> Posterior:
        if (v := self._model.id(name)) in self._left_out:
            require_choices(self._model, [v], self._evidence)
        return self._all[name]

    def __iter__(self) -> Iterator[str]:
        return (name for v, name in enumerate(self._model.names) if v not in self._left_out)

    def __len__(self) -> int:
        return len(self._model.names) - len(self._left_out)

    def report(self) -> Report:
        return Report(*super().report().sections, f"Waiting for a choice: {listing(self.waiting)}")

    def __reduce__(self) -> tuple[object, ...]:
        return PartialMarginals, (self._model, self._all, self._left_out, self._evidence)
