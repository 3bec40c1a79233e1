"""Answers with the intervals that their variances give."""

import numpy as np

from metabn.inference.doubts.scales import from_scale
from metabn.inference.doubts.spread import Doubts, figures_of
from metabn.model import Evidence, Floats, Rows, Scope, Variable
from metabn.results.intervals import Interval, around_chances, around_means
from metabn.results.posterior import Posterior


def ranged(
    doubts: Doubts,
    level: float,
    evidence: Evidence,
    forced: Evidence,
    targets: Scope,
    posterior: Posterior,
) -> Posterior:
    centre, moves = doubts.moves(targets, evidence, forced, answer := figures_of(posterior))
    variances = np.array([doubts.variances(each) for each in moves]).T
    variances = variances + np.square([*map(posterior.stderr, posterior)] or [posterior.stderr()])
    low, high = _ends(
        doubts.model.variables[targets[0]], answer[None], centre[None], variances, level
    )
    certain = doubts.certain(targets, evidence, forced)
    return posterior.with_intervals(
        Interval(level, low[0].tolist(), high[0].tolist(), certain, doubts.has_sites)
    )


def for_rows(
    doubts: Doubts, level: float, rows: Rows[int], target: int, answers: Floats
) -> tuple[Floats, Floats]:
    """The low and the high ends, by row and state."""
    return _ends(
        doubts.model.variables[target], answers, *doubts.for_rows(rows, target, answers), level
    )


def _ends(
    variable: Variable, answers: Floats, centres: Floats, variances: Floats, level: float
) -> tuple[Floats, Floats]:
    if variable.states:
        low, high = around_chances(centres, variances, level)
    else:
        skews = np.zeros(len(centres))
        if (scale := variable.scale) and scale.cases:
            more, skews = from_scale(scale, scale.cases, centres)
            variances = variances + (variances > 0) * more[:, None]
        low, high = around_means(centres[:, :1], variances, skews[:, None], level, variable.ends)
    return np.minimum(low, answers[:, : low.shape[1]]), np.maximum(high, answers[:, : low.shape[1]])
