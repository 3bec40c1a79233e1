"""Ranked nodes, after Fenton, Neil and Caballero: an expert's judgement on ordered scales."""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any, Literal

import numpy as np

from metabn.errors import ModelError
from metabn.model.columns import Column
from metabn.model.factor import Floats, log_sum
from metabn.model.parts import normal
from metabn.model.parts.arguments import as_mapping, as_number
from metabn.model.parts.computed import Computed
from metabn.model.variable import Variable, as_names

_LEAST_SD, _MOST_SD = 1e-6, 1e3


class Ranked(Computed):
    """An ordered variable that follows its ordered parents, with these `weights` and this `sd`.

    `states` run from lowest to highest, and split 0 to 1 evenly. A parent counts as the middle of
    its state, and in reverse if its weight is negative. `combine` is "mean", "min" or "max".

    >>> care = mb.Ranked({"Training": 3, "Workload": -1}, 0.2, states=["low", "medium", "high"])
    """

    kind, domain, adjustable = "ranked", "ordered", ("weights", "sd")
    free_parameters = 0  # they are stated, as an equation's are, and never fitted

    def __init__(
        self,
        weights: Mapping[Any, float],
        sd: float,
        *,
        states: Iterable[object],
        combine: Literal["mean", "min", "max"] = "mean",
    ) -> None:
        given = as_mapping(weights, "The weights")
        self.parents, self.states, self.combine = as_names(given), as_names(states), combine
        self.weights = frozendict(
            {str(name): as_number(w, f"The weight of {name!r}") for name, w in given.items()}
        )
        self.sd = as_number(sd, "The standard deviation")
        if not any(self.weights.values()) or len(self.states) < 2:
            raise ModelError("A Ranked needs two or more states, and a parent with a weight.")
        if not _LEAST_SD <= self.sd <= _MOST_SD:
            raise ModelError(
                f"The standard deviation is {self.sd:g}, but must be from {_LEAST_SD:g} to "
                f"{_MOST_SD:g}. Its whole scale runs from 0 to 1."
            )
        if combine not in ("mean", "min", "max"):
            raise ModelError(f'`combine` is "mean", "min" or "max", not {combine!r:.60}.')

    def bind(self, variables: Mapping[str, Variable]) -> None:
        self._ranks, self._middles = _ranks(self.states), {}
        own = dict(zip(self.states, self._ranks.tolist(), strict=True))
        for name, weight in self.weights.items():
            if not (states := variables[name].states):
                raise ModelError(f"{name!r} is continuous. Put Bins between them.")
            ranks = [own[s] for s in states] if own.keys() == set(states) else _ranks(states)
            middles = (np.array(ranks) + 0.5) / len(states)
            self._middles[name] = middles if weight >= 0 else 1 - middles

    def renamed(self, names: Mapping[str, str]) -> Ranked:
        weights = {names.get(name, name): w for name, w in self.weights.items()}
        return Ranked(weights, self.sd, states=self.states, combine=self.combine)

    def log_rows(self, columns: Mapping[str, Column]) -> Floats:
        pairs = [(abs(w), self._middles[n].take(columns[n])) for n, w in self.weights.items()]
        if self.combine == "mean":
            centre = sum(w * x for w, x in pairs) / sum(w for w, _ in pairs)
        else:  # the extreme of the means in which one parent has its weight, and the others 1
            total, others = sum(x for _, x in pairs), len(pairs) - 1
            means = [(total + (w - 1) * x) / (w + others) for w, x in pairs]
            centre = reduce(np.minimum if self.combine == "min" else np.maximum, means)
        distinct, places = np.unique(centre, return_inverse=True)
        ends = (np.linspace(0, 1, len(self.states) + 1) - distinct[:, None]) / self.sd
        logs = normal.log_between(ends[:, :-1], ends[:, 1:])[:, self._ranks]
        return np.asarray((logs - log_sum(logs, axis=1)[:, None])[places])


def _ranks(states: tuple[str, ...]) -> Column:
    """Each state's place from the bottom. A list from "high" to "low" plainly runs downwards."""
    falls = "high" in states[0].casefold() and "low" in states[-1].casefold()
    return np.arange(len(states))[:: -1 if falls else 1]
