"""A plan laid out in flat arrays, and run by the compiled primitives."""

from collections.abc import Sequence
from copy import copy
from math import inf
from typing import NamedTuple

import numpy as np

from metabn.inference import costs
from metabn.inference.contraction import kernels
from metabn.inference.contraction.kernels import Ints
from metabn.inference.contraction.layout import Layout
from metabn.inference.contraction.plan import Plan
from metabn.inference.contraction.primitives import Semiring
from metabn.inference.contraction.storing import stored_for_runs
from metabn.inference.contraction.underflow import TRUSTED
from metabn.model import Evidence, Factor, Floats, Model


class _Workspace(NamedTuple):
    """It keeps its messages, so the next question redoes only what its findings change."""

    values: Floats
    slopes: Floats
    stale: Ints
    factors: Sequence[Factor]


class Program:
    """Safe to share between threads: each run takes a workspace of its own."""

    def __init__(
        self,
        model: Model,
        variables: Sequence[int],
        factors: Sequence[Factor],
        plan: Plan,
        memory: int,
        flexible: bool = False,
    ) -> None:
        """One that is `flexible` takes no cell to be zero, so that it can serve other numbers."""
        self.flexible = flexible
        places = [*[model.offsets[v] for v in variables], model.offsets[-1]]
        self.layout = layout = Layout(
            stored_for_runs(plan), None if flexible else factors, places, memory
        )
        self._factors = factors
        rows = zip(
            variables, places, [model.sizes[v] for v in variables], layout.entries, strict=False
        )
        self._indicators = np.array(list(rows), np.int64).reshape(-1, 4)
        self.seconds = costs.program_seconds(layout.seconds)
        self._offsets = model.offsets
        self._slots = {v: slot for slot, v in enumerate(variables)}
        self._unknown = np.full(len(model.names), -1)
        self._ones, self._zeros = np.ones(model.offsets[-1]), np.zeros(model.offsets[-1])
        self._every_step = np.ones(len(layout.steps), np.int64)
        self._idle: dict[Semiring, list[_Workspace]] = {"sum": [], "log": [], "max": []}
        self._root = int(layout.steps[-1, kernels.C_SLOPE])
        self._roomy = 4 * plan.memory < memory

    def for_factors(self, factors: Sequence[Factor]) -> Program:
        """The two share their workspaces, so that only what differs is done again."""
        other = copy(self)
        other._factors = factors
        return other

    def run(
        self, evidence: Evidence, targets: Sequence[int] | None, semiring: Semiring
    ) -> tuple[Floats, float]:
        """The flat marginals, and the total in this semiring. Under "max", the best state has 1."""
        layout, linear = self.layout, semiring == "sum"
        steps, offsets = layout.steps, layout.offsets
        codes = self._unknown.copy()
        for v, code in evidence.states.items():
            codes[v] = code
        weights = self._ones if linear else self._zeros
        if evidence.weights:
            weights = weights.copy()
            for v, factor in evidence.weights.items():
                part = slice(self._offsets[v], self._offsets[v + 1])
                weights[part] = factor.values if linear else factor.logs()
        try:
            workspace = self._idle[semiring].pop()
        except IndexError:
            workspace = self._workspace(semiring)
        if workspace.factors is not self._factors:
            workspace = self._taken_over(workspace, linear)
        values, slopes, stale, _ = workspace
        states = len(weights)
        zero = 0.0 if linear else -inf
        kernels.enter(codes, weights, zero, self._indicators, layout.feeds, values, stale)
        if linear:
            total = kernels.sum_forward(steps, offsets, values, stale)
            flat = weights
            if total > TRUSTED and targets != ():
                slopes[self._root] = 1.0
                kernels.sum_backward(steps, offsets, values, slopes, self._wanted(targets))
                flat = values[:states] * slopes[:states]
                flat /= total
        else:
            total = kernels.log_forward(steps, offsets, values, stale, semiring == "max")
            if total > -inf and targets != ():
                slopes[self._root] = 1.0
                kernels.log_backward(steps, offsets, values, slopes, semiring == "max")
            flat = slopes[:states].copy()
        self._idle[semiring].append(workspace)
        return flat, total

    def _wanted(self, targets: Sequence[int] | None) -> Ints:
        if targets is None:
            return self._every_step
        wanted = np.zeros(len(self._every_step), np.int64)
        for v in targets:
            kernels.mark(self.layout.feeds, self.layout.entries[self._slots[v]], wanted)
        return wanted

    def _workspace(self, semiring: Semiring) -> _Workspace:
        if not self._roomy:
            for idle in self._idle.values():
                idle.clear()
        values = self.layout.initial(self._factors, logs=semiring != "sum")
        slopes, stale = np.zeros(self.layout.slopes), self._every_step.copy()
        return _Workspace(values, slopes, stale, self._factors)

    def _taken_over(self, workspace: _Workspace, linear: bool) -> _Workspace:
        layout = self.layout
        for t, (old, new) in enumerate(zip(workspace.factors, self._factors, strict=True)):
            if old.values is not new.values and not np.array_equal(old.logs(), new.logs()):
                layout.write(workspace.values, t, new, not linear)
                kernels.mark(layout.feeds, layout.entries[t], workspace.stale)
        return workspace._replace(factors=self._factors)
