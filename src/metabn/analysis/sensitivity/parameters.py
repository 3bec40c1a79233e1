"""A network as factors in which every parameter is a cell of its own.

Plain lowering mixes the parameters of gates and switches into shared tables. Here each cause of a
gate and each candidate of a switch gets a hidden variable, with an ordinary table.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from metabn.errors import TooLarge
from metabn.inference.integration.integrated import Integrated
from metabn.model import MOST_CELLS, Causes, Column, Distribution, Evidence, Factor, Floats, Model

_BYTES = 200  # of working arrays, for each parameter


def in_chances(distribution: Distribution) -> bool:
    """Whether its own parameters, if it has any apart from its candidates', are probabilities."""
    stated = distribution.selector or distribution.array is not None or distribution.causes
    return bool(stated and distribution.states)


def openable(model: Model, evidence: Evidence, among: Collection[int]) -> set[int]:
    """The variables whose numbers are chances, and whose parents are discrete or known."""
    settled = {*evidence.known, *model.numbers}
    return {
        v
        for v in among
        if in_chances(each := model.distributions[v])
        and each.measure
        and all(model.sizes[u] or u in settled for u in model.parents[v])
    }


class Chances(NamedTuple):
    """Rows of probabilities, of which every case uses exactly one."""

    variable: int
    candidate: dict[str, str]
    parents: tuple[str, ...]
    states: tuple[str, ...]
    rows: Floats
    kind: str = "table"  # or a gate's "cause", which is its leak if it has no parent
    stated: Column | None = None  # a mask of the cells that are parameters, if not all are


class Parameters:
    """`blocks` holds every parameter, and `factors` what bears on the question."""

    def __init__(
        self, model: Model, own: set[int], case: Integrated, evidence: Evidence, memory: int
    ) -> None:
        relevant, sizes = set(case.variables), case.closed.problem.sizes
        self._model = model
        self._lowering = model.lowering(evidence.known)
        self.sizes = self._lowering.sizes = sizes
        self.fixed = model.constants | evidence.states
        self.blocks: list[Chances] = []
        self.factors: list[Factor] = []
        self.homes: dict[int, int] = {}  # for each block that matters, its factor
        for v, distribution in enumerate(model.distributions):
            if v in own:
                with model.blaming(v):
                    self._open(v, distribution, v if v in relevant else None, {})
        self.count = sum(block.rows.size for block in self.blocks)
        if self.count * _BYTES > memory:
            raise TooLarge(f"The derivatives by {self.count:,} parameters pass the memory budget.")

    @property
    def given(self) -> list[Factor]:
        """The factors, less the cells that contradict the evidence."""
        return [factor.given(self.fixed) for factor in self.factors]

    def widened(self, found: Floats) -> Floats:
        """From the parameters' cells in `given` to those of all blocks, along a last axis."""
        live, start = np.zeros(self.count, bool), 0
        for i, block in enumerate(self.blocks):
            part = live[start : (start := start + block.rows.size)].reshape(block.rows.shape)
            if i in self.homes:
                scope = self.factors[self.homes[i]].scope
                part[tuple([self.fixed.get(v, slice(None)) for v in scope])] = True
        cells = np.zeros((len(found), self.count))
        cells[:, live] = found
        return cells

    def moved(self, block: int, cell: int, value: float) -> tuple[int, Factor]:
        """The position of a block's factor, and it with another value for an entry below 1."""
        rows, home = self.blocks[block].rows.copy(), self.homes[block]
        row, code = divmod(cell, rows.shape[-1])
        entries = rows.reshape(-1, rows.shape[-1])[row]
        entries[code] = 0
        entries *= (1 - value) / entries.sum()
        entries[code] = value
        return home, Factor(self.factors[home].scope, rows).given(self.fixed)

    def _open(self, v: int, each: Distribution, child: int | None, path: dict[str, str]) -> None:
        """With no `child`, it has no bearing on the answer, and only its parameters are listed."""
        if each.array is not None:
            factor = None if child is None else each.factors(child, self._lowering)[0]
            self._add(Chances(v, path, each.parents, each.states, each.array), factor)
        elif each.selector:
            self._switch(v, each, child, path)
        elif causes := each.causes:
            self._gate(v, each, causes, child, path)
        elif child is not None:
            self.factors += each.factors(child, self._lowering)

    def _add(self, block: Chances, factor: Factor | None) -> None:
        if factor is not None:
            self.homes[len(self.blocks)] = len(self.factors)
            self.factors.append(factor)
        self.blocks.append(block)

    def _switch(
        self, v: int, switch: Distribution, child: int | None, path: dict[str, str]
    ) -> None:
        selectors, count = self._ids(switch.selector), len(switch.states)
        for i, option in enumerate(switch.options):
            chosen = Factor(selectors, switch.choice == i).given(self.fixed)
            own = None
            if child is not None and chosen.values.any():
                _check_size(chosen.values.size * count**2 * len(switch.options))
                own = self._lowering.helper(count)
                same = np.equal.outer(option.states, switch.states)
                link = np.where(chosen.values[..., None, None], same, 1.0)
                self.factors.append(Factor((*chosen.scope, own, child), link))
            label = {
                name: " or ".join(self._model.variables[u].states[c] for c in np.unique(codes))
                for name, u, codes in zip(
                    switch.selector, selectors, np.nonzero(switch.choice == i), strict=True
                )
            }
            self._open(v, option, own, path | label)

    def _gate(
        self, v: int, gate: Distribution, causes: Causes, child: int | None, path: dict[str, str]
    ) -> None:
        count, order = len(gate.states), causes.order
        levels = tuple([gate.states[i] for i in order])
        sources = [(), *[(name,) for name in gate.parents]]
        blocks = [
            Chances(v, path, source, levels, rows, "cause", stated)
            for source, rows, stated in zip(sources, causes.effects, causes.stated, strict=True)
        ]
        if child is None:
            self.blocks += blocks
            return
        effects = [self._lowering.helper(count) for _ in blocks]
        for block, effect in zip(blocks, effects, strict=True):
            self._add(block, Factor((*self._ids(block.parents), effect), block.rows))
        if child in self.fixed and order[self.fixed[child]] == count - 1:
            self.fixed.update(dict.fromkeys(effects, count - 1))  # every cause failed
            return
        _check_size(count**3)
        first, second, result = np.indices((count,) * 3, sparse=True)
        stronger, so_far = (np.minimum(first, second) == result) * 1.0, effects[0]
        for effect in effects[1:]:
            after = self._lowering.helper(count)
            self.factors.append(Factor((so_far, effect, after), stronger))
            so_far = after
        self.factors.append(Factor((so_far, child), np.eye(count)[:, order]))

    def _ids(self, names: tuple[str, ...]) -> tuple[int, ...]:
        return tuple([self._model.ids[name] for name in names])


def describe(model: Model, block: Chances, cell: int) -> Mapping[str, object]:
    """Which parameter a cell is, in words and in parts."""
    row, code = divmod(cell, len(block.states))
    name, state, where = model.names[block.variable], block.states[code], {}
    for parent in reversed(block.parents):
        states = model.variables[model.ids[parent]].states
        row, code = divmod(row, len(states))
        where[parent] = states[code]
    where = dict(reversed(where.items()))
    condition = ", ".join(map("=".join, where.items()))
    if block.kind == "table":
        given = f" | {condition}" if where else ""
        words = f"P({name}={state}{given})"
    else:
        words = f"P({condition or 'the leak'} makes {name}={state})"
    if block.candidate:
        words += f" if {', '.join(map('='.join, block.candidate.items()))}"
    parts = {"variable": name, "state": state, "row": where, "candidate": dict(block.candidate)}
    return {"parameter": words, **parts}


def _check_size(cells: int) -> None:
    if cells > MOST_CELLS:
        raise TooLarge(f"Its derivatives would pass the limit of {MOST_CELLS:,} numbers.")
