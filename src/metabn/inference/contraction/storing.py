"""The order in which tables store their variables, chosen so that the long steps vectorise."""

from dataclasses import replace
from heapq import nlargest
from math import prod

from metabn.inference import costs
from metabn.inference.contraction.loops import axes_of, run_of
from metabn.inference.contraction.plan import Plan

_MOST_STEPS, _LEAST_WORK = 60, 2000  # that are looked at
_ROUNDS = 4


def stored_for_runs(plan: Plan) -> Plan:
    """The same steps. One variable after another goes last, wherever that saves time."""
    plan = replace(plan, rank=dict(plan.rank))
    rank, last = plan.rank, len(plan.rank)
    holders: dict[int, list[int]] = {}
    for step in nlargest(_MOST_STEPS, range(len(plan.steps)), plan.work.__getitem__):
        a, b = plan.steps[step]
        for v in {*plan.scopes[a], *plan.scopes[b]} if plan.work[step] > _LEAST_WORK else ():
            holders.setdefault(v, []).append(step)

    def seconds(step: int) -> float:
        axes = axes_of(plan, (plan.inputs + step, *plan.steps[step]))
        run = prod([axis[0] for axis in axes[len(axes) - run_of(axes) :]])
        return costs.loop_seconds(plan.work[step] // run, run)

    def moved(variables: list[int]) -> bool:
        nonlocal last
        steps, before = {s for v in variables for s in holders[v]}, {v: rank[v] for v in variables}
        old = sum(map(seconds, steps))
        for v in variables:
            rank[v] = last = last + 1
        if not (gains := sum(map(seconds, steps)) < 0.98 * old):
            rank.update(before)
        return gains

    groups = [[v] for v in holders]
    for step in dict.fromkeys(step for steps in holders.values() for step in steps):
        out, x, y = ({*plan.scopes[t]} for t in (plan.inputs + step, *plan.steps[step]))
        groups += [sorted(each, key=rank.__getitem__) for each in (out - x, out - y, out & x & y)]
    for _ in range(_ROUNDS):
        if not sum(moved(each) for each in groups):
            break
    return plan
