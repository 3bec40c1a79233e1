"""The distribution of total utility, as a plain question on a network of running sums."""

import numpy as np

from metabn.decisions.diagram import Diagram
from metabn.decisions.stakes import payoff
from metabn.errors import Intractable, TooLarge
from metabn.inference.answers import Answers
from metabn.inference.methods import How
from metabn.model import Distribution, Floats, Model
from metabn.model.families.table import Table
from metabn.results.posterior import Posterior

_MOST_CELLS = 5_000_000  # in the tables of all the running sums


def total_utility(diagram: Diagram, policies: dict[str, Table], memory: int, how: How) -> Posterior:
    """Each utility becomes the sum so far: a discrete variable whose states spell the numbers."""
    model = diagram.model
    distributions: dict[str, Distribution] = dict(
        zip(model.names, model.distributions, strict=True)
    )
    distributions |= policies
    totals: Floats = np.zeros(())
    last: list[str] = []
    room = min(_MOST_CELLS, memory // 32)
    for u in model.utilities:
        if (table := payoff(model, u, diagram.lowering)) is None:
            raise Intractable("Total utility is continuous. Query the solution's `network`.")
        scope, values, _ = table
        if totals.size * values.size > room:
            raise _too_many()
        exact, codes = np.unique(np.add.outer(totals, values), return_inverse=True)
        shape = (*totals.shape, *values.shape, 1)
        # Sums that differ only by rounding are one outcome.
        totals, merged = np.unique([float(f"{x:.13g}") for x in exact], return_inverse=True)
        if (room := room - codes.size * len(totals)) < 0:
            raise _too_many()
        distributions[model.names[u]] = Table(
            merged[codes].reshape(shape) == np.arange(len(totals)),
            states=totals.tolist(),
            parents=[*last, *[model.names[v] for v in scope]],
        )
        last = [model.names[u]]
    chances = diagram.evidence.only(set(model.order).difference(model.utilities))
    if len(chances.variables) < len(diagram.evidence.variables):
        raise Intractable("The outcomes cannot be listed given a finding on a utility.")
    return Answers(Model(distributions), memory).query(model.ids[last[0]], chances, how)


def _too_many() -> TooLarge:
    return TooLarge(
        "Total utility has too many values to list. Query or sample the solution's `network`."
    )
