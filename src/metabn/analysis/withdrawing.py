"""What withdrawing each finding would do, for all of them from four propagations.

Each finding is a factor of its own. The derivatives by its cells add up to the total without it.
"""

from typing import NamedTuple

import numpy as np

from metabn.errors import TooLarge
from metabn.inference import costs
from metabn.inference.answers import Answers
from metabn.inference.contraction.underflow import TRUSTED
from metabn.inference.exact.elimination import Problem, pose
from metabn.model import Evidence, Factor

_FEW = 4  # findings, which are quicker to ask about one by one


class Withdrawal(NamedTuple):
    without: float  # the answer, given the other findings
    alone: float  # and given only this one
    own_bits: float  # log2 of its probability
    other_bits: float  # and of the others'
    error: float = 0.0  # of `without`
    doubt: float = 0.0  # of `own_bits`


def withdrawals(
    answers: Answers, evidence: Evidence, findings: list[int], target: int, code: int
) -> dict[int, Withdrawal]:
    """It is empty where a question for each finding is the better way, or the only one."""
    model, held = answers.model, evidence.only(set(evidence.variables).difference(findings))
    if len(findings) <= _FEW or not model.is_plain or model.knots or model.decisions:
        return {}
    if target in held.states or target in model.constants:
        return {}
    marks = [
        evidence.weights.get(v) or Factor((v,), np.eye(1, model.sizes[v], evidence.states[v])[0])
        for v in findings
    ]
    blanks = [Factor(each.scope, np.ones(len(each.values))) for each in marks]
    state = np.eye(1, model.sizes[target], code)[0]
    sides = [Factor((target,), state), Factor((target,), 1 - state)]
    try:
        factors, sizes = pose(model, [target, *findings], held)
        schedule = answers.eliminator.schedule(Problem([*marks, sides[0], *factors], sizes))
    except TooLarge:
        return {}
    if 4 * schedule.seconds > costs.PLANNING_SECONDS * len(factors) * len(findings):
        return {}
    given, prior = (
        schedule.slopes([[*own, side, *factors] for side in sides], range(len(marks)))
        for own in (marks, blanks)
    )
    starts = np.cumsum([0, *[len(each.values) for each in marks[:-1]]])
    with np.errstate(all="ignore"):
        weights = np.concatenate([each.values for each in marks])
        others, own = (np.add.reduceat(x, starts, 1) for x in (given.cells, prior.cells * weights))
        totals = others.sum(axis=0), own.sum(axis=0)
        found = np.array(
            [
                others[0] / totals[0],
                own[0] / totals[1],
                np.log2(totals[1]) + prior.log_total / np.log(2),
                np.log2(totals[0]) + given.log_total / np.log(2),
            ]
        )
    # A finding too rare for a float is left to the questions that can work in logarithms.
    sound = np.isfinite(found).all(axis=0) & (totals[1] > TRUSTED)
    return {
        v: Withdrawal(*row)
        for v, row, ok in zip(findings, found.T.tolist(), sound, strict=True)
        if ok
    }
