"""Named sets of findings that a model keeps."""

import warnings
from collections.abc import Mapping
from typing import Any

from metabn.errors import OWN_FILES, Error, ModelError, listing
from metabn.model.evidence import Findings, read_evidence
from metabn.model.model import Model

type Scenarios = frozendict[str, frozendict[str, Any]]


def checked_scenarios(model: Model, given: Mapping[str, Findings]) -> Scenarios:
    for name, findings in given.items():
        try:
            read_evidence(model, findings)
        except Error as error:
            raise ModelError(f"In the scenario {name!r}: {error}") from None
    return frozendict(
        {
            str(name): frozendict({str(k): x for k, x in each.items()})
            for name, each in given.items()
        }
    )


def scenarios_within(model: Model, scenarios: Mapping[str, Findings]) -> Scenarios:
    """Without the findings on variables or states that another model lacks."""

    def fits(name: str, finding: object) -> bool:
        try:
            read_evidence(model, {name: finding})
        except Error:
            return False
        return True

    kept = {
        name: frozendict({k: x for k, x in each.items() if fits(k, x)})
        for name, each in scenarios.items()
    }
    if lost := [f"{k} in {n!r}" for n, each in scenarios.items() for k in each if k not in kept[n]]:
        warnings.warn(f"Scenarios lost findings: {listing(lost)}.", skip_file_prefixes=OWN_FILES)
    return frozendict(kept)
