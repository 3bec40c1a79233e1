"""What each action is worth to each utility, in time that is linear in their number."""

from collections.abc import Sequence

import numpy as np

from metabn.decisions.optimum import worth_sizes
from metabn.decisions.stakes import Stakes, itemised
from metabn.inference.answers import Answers
from metabn.inference.choices import require_choices
from metabn.inference.exact.elimination import Problem
from metabn.inference.integration.integrated import View
from metabn.inference.methods import How
from metabn.model import Evidence, Factor, Floats, spread


def appraise(
    answers: Answers, evidence: Evidence, decision: int, utilities: Sequence[int], how: How
) -> Floats:
    """Means and standard errors, along the axes (those two, utilities, actions).

    The derivative by a table of ones is the joint of its variables, so one pass serves all.
    """
    model, count = answers.model, answers.model.sizes[decision]
    for action in range(count):
        require_choices(model, utilities, evidence.with_states({decision: action}))
    items, owners = itemised(model, evidence)
    places = {u: i for i, u in enumerate(utilities)}
    parts = [part for part, u in owners.items() if u in places]
    stakes = Stakes(
        items, evidence, parts, answers.memory, how, wanted=[decision], outside=[decision]
    )
    case, homes = stakes.case, [places[owners[part]] for part in stakes.utilities]
    first = stakes.numbers(case.view())
    scopes = [(decision, *[v for v in each.scope if v != decision]) for each in first.means]
    probes = [Factor(scope, np.ones([first.problem.sizes[v] for v in scope])) for scope in scopes]

    def read(view: View) -> Floats:
        factors = probes + view.problem.factors
        schedule = answers.eliminator.schedule(Problem(factors, view.problem.sizes))
        _, (cells,), log_total = schedule.slopes([factors], range(len(probes)))
        if log_total == -np.inf:
            return np.full(len(utilities) * count, np.nan)
        means, start = np.zeros((len(utilities), count)), 0
        for (scope, ones, _), each, i in zip(
            probes, stakes.numbers(view).means, homes, strict=True
        ):
            joint = cells[start : (start := start + ones.size)].reshape(count, -1)
            values = (ones * spread(each.values, each.scope, scope)).reshape(joint.shape)
            means[i] += (joint / joint.sum(axis=1, keepdims=True) * values).sum(axis=1)
        return means.ravel()

    def allowed(means: Floats) -> Floats:
        sizes = worth_sizes(means.reshape(-1, count)).ravel()
        return np.asarray(np.maximum(sizes, first.negligible) * (how.precision / 2))

    if not case.is_possible(found := case.settle(read, allowed)):
        answers.require_possible(-np.inf, evidence)
    return np.reshape(found[:2], (2, -1, count))
