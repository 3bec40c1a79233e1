"""Which findings make the evidence impossible."""

from collections.abc import Callable
from time import perf_counter

from metabn.errors import ImpossibleEvidence, TooLarge, listing
from metabn.model import Evidence, Model

_SECONDS = 2.0  # after this, the findings that are left are named, though fewer might do


def impossible(
    model: Model,
    evidence: Evidence,
    possible: Callable[[Evidence], bool],
    forced: Evidence | None = None,
) -> ImpossibleEvidence:
    """An error that names findings which cannot hold together, none of them needlessly."""
    suspects = evidence.variables
    deadline = perf_counter() + _SECONDS
    block = max(1, len(suspects) // 2)
    while block:
        start = 0
        while start < len(suspects) and perf_counter() < deadline:
            rest = suspects[:start] + suspects[start + block :]
            try:
                needed = not rest or possible(evidence.only(rest))
            except TooLarge:
                needed = True
            if needed:
                start += block
            else:
                suspects = rest
        block //= 2
    findings = listing((evidence.describe(v, model.variables[v]) for v in suspects), most=30)
    verdict = "cannot all hold together" if len(suspects) > 1 else "has probability 0"
    if forced and (causes := set(model.ancestry(suspects, model.lowering({}))) & {*forced.known}):
        each = [forced.describe(v, model.variables[v]) for v in sorted(causes)]
        verdict += f" once {listing(each)} {'are' if each[1:] else 'is'} forced"
    return ImpossibleEvidence(f"The evidence is impossible: {findings} {verdict}.")
