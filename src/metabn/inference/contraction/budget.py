"""Keeping a plan within memory, by conditioning on a cutset where that is needed."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import product
from math import inf, prod
from typing import NamedTuple

from metabn.errors import Error
lazy from metabn.inference.contraction.plan import Plan

DEFAULT_MEMORY = 2 * 10**9
MOST_SECONDS = 300  # of estimated work, for one exact answer

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}


def default_memory() -> int:
    """2 GB, or half of the machine's memory if that is less."""
    try:
        return min(DEFAULT_MEMORY, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2)
    except AttributeError, ValueError:  # Windows has no sysconf
        return DEFAULT_MEMORY


def read_memory(memory: float | str) -> int:
    """Bytes, from a number or from text such as "500 MB"."""
    match = re.fullmatch(r"([\d.]+(?:e\+?\d\d?)?) *([kmgt]?)b?", str(memory).strip().lower())
    if (
        match
        and match[1].count(".") < 2
        and (size := float("0" + match[1]) * _UNITS[match[2]]) >= 1
    ):
        return int(size)
    raise Error(f'Give memory as a number of bytes or as text such as "500 MB", not {memory!r}.')


def show_memory(size: float) -> str:
    for unit, scale in reversed(_UNITS.items()):
        if size >= scale > 1:
            return f"{size / scale:,.1f} {unit.upper()}B"
    return f"{size:.0f} bytes"


class Conditioned(NamedTuple):
    """A plan to run once for each combination of the cutset's states."""

    plan: Plan
    cutset: tuple[int, ...] = ()

    @property
    def passes(self) -> int:
        return prod(self.plan.sizes[v] for v in self.cutset)

    @property
    def seconds(self) -> float:
        return self.passes * self.plan.seconds

    def assignments(self) -> Iterator[dict[int, int]]:
        for states in product(*[range(self.plan.sizes[v]) for v in self.cutset]):
            yield dict(zip(self.cutset, states, strict=True))


def condition(plan: Plan, memory: int, allowed: Collection[int]) -> Conditioned | None:
    """Fix variables from `allowed` until the plan fits; None if it then takes too long."""
    result = Conditioned(plan)
    while result.seconds <= MOST_SECONDS:
        if result.plan.memory <= memory:
            return result
        plan = result.plan
        held: Counter[int] = Counter()
        for scope, cells in zip(plan.scopes, plan.cells, strict=True):
            held.update({v: cells for v in scope if v in allowed and plan.sizes[v] > 1})
        options = [(_without(plan, v), v) for v, _ in held.most_common(4)]
        if not options:
            break
        smaller, v = min(options, key=lambda option: _price(plan, *option))
        result = Conditioned(smaller, (*result.cutset, v))
    return None


def _price(plan: Plan, smaller: Plan, v: int) -> float:
    """The extra time for each byte that fixing `v` saves."""
    saved = plan.memory - smaller.memory
    return (plan.sizes[v] * smaller.seconds - 0.9 * plan.seconds) / saved if saved else inf


def _without(plan: Plan, v: int) -> Plan:
    size, scopes = plan.sizes[v], plan.scopes
    return replace(
        plan,
        scopes=[tuple([u for u in scope if u != v]) for scope in scopes],
        cells=[n // size if v in scope else n for scope, n in zip(scopes, plan.cells, strict=True)],
        work=[
            work // size if v in scopes[a] or v in scopes[b] else work
            for (a, b), work in zip(plan.steps, plan.work, strict=True)
        ],
    )
