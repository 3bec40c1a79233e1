"""The best policies for numbers of one shape, with recall or without.

Decisions that forget may depend on each other's policies both ways, and induction then proves
nothing. A few policies are all tried at once. Among more, one policy is improved at a time
(Lauritzen and Nilsson's single policy updating), which may stop short of the best.
"""

from contextlib import suppress
from functools import cache, cached_property, partial
from math import isnan, log2, prod
from typing import Any

import numpy as np

from metabn.decisions.diagram import Needs
from metabn.decisions.expectations import Expectations
from metabn.decisions.induction import Induction, Run, as_policy, in_safe_numbers, scopes_of
from metabn.decisions.stakes import Numbers
from metabn.errors import TooLarge
from metabn.inference.contraction.plan import make_plan
from metabn.model import Column, Floats

_BRIEF = 1e-6  # runs, so that a plan which may prove hopeless is not searched for at length
_MOST_BITS = 22  # of the table in which all policies are tried
_QUICK = 0.1  # seconds for one pass, up to which a proof is attempted
_RANDOM_STARTS = 3


class Solver:
    def __init__(
        self, needs: Needs, numbers: Numbers, memory: int, recall: bool, tolerance: float | None
    ) -> None:
        self._needs, self._shape, self._memory = needs, numbers, memory
        self._recall, self._tolerance = recall or len(needs) < 2, tolerance
        self._staged = Induction(needs, numbers, memory, runs=1 if self._recall else _BRIEF)
        self._families, self._sizes = self._staged.families, numbers.problem.sizes

    def best(self, numbers: Numbers) -> Run:
        plan, tolerance = self._staged.plan, self._tolerance
        if self._recall:
            return self._staged.best(numbers, tolerance, True)
        if plan and plan.seconds < max(_QUICK, 20 * self._free.passes("sum", None).plan.seconds):
            with suppress(TooLarge):
                if (found := self._staged.best(numbers, tolerance, False)).proven:
                    return found
        if self._trial:
            return in_safe_numbers(partial(self._try_all, numbers), self._trial[1], tolerance)
        return in_safe_numbers(partial(self._climb, numbers), self._free.passes, tolerance)

    def following(self, choices: list[Column], numbers: Numbers, neutral: bool = False) -> Run:
        """What these policies are worth, or if `neutral` their expected total."""
        induction = self._staged if self._recall else self._free
        if neutral:
            return induction.following(choices, numbers._replace(payoffs=numbers.means), None)
        return induction.following(choices, numbers, self._tolerance)

    @cached_property
    def _free(self) -> Induction:
        return Induction(self._needs, self._shape, self._memory, staged=False, runs=20)

    @cached_property
    def _trial(self) -> tuple[int, Any] | None:
        """The decision with the most policies, which responds to all the others', and the passes.

        Each other decision gets a variable whose states are its policies.
        """
        sizes, families = self._sizes, self._families
        situations = [prod([sizes[v] for v in family[:-1]]) for family in families]
        bits = [n * log2(sizes[family[-1]]) for n, family in zip(situations, families, strict=True)]
        last = bits.index(max(bits))
        if sum(bits) - bits[last] + log2(situations[last] * sizes[families[last][-1]]) > _MOST_BITS:
            return None
        counts = [1 if t == last else round(2**each) for t, each in enumerate(bits)]
        numbered = range(len(sizes), len(sizes) + len(families))
        scopes = [(v, *family) for v, family in zip(numbered, families, strict=True)]
        plan = make_plan(
            scopes_of(scopes, self._shape), [*sizes, *counts], keep=(*numbered, *families[last])
        )
        if not plan or plan.seconds > 3 * _QUICK or 4 * plan.memory > self._memory:
            return None
        return last, cache(partial(Expectations, plan))

    def _try_all(self, numbers: Numbers, passes: Expectations) -> Run:
        assert self._trial
        last, plan, count = self._trial[0], passes.plan, len(self._families)
        every, policies = [], []
        for t, family in enumerate(self._families):
            *shape, options = [plan.sizes[v] for v in family]
            if t == last:
                every.append(np.zeros(0, np.intp))
                policies.append(np.ones([1, *shape, options]))
            else:
                digits = options ** np.arange(prod(shape))[::-1]
                every.append(
                    (np.arange(options * digits[0])[:, None] // digits % options).reshape(
                        -1, *shape
                    )
                )
                policies.append(as_policy(plan, every[-1], family))
        table = passes.forward(passes.start(policies, numbers))[-1]
        responses = passes.best(passes.means(table)).argmax(axis=-1)
        table = np.take_along_axis(table, responses[None, ..., None], -1)
        worths = passes.means(passes.summed(table, tuple(range(1 + count, table.ndim))))
        at = np.unravel_index(passes.best(worths.ravel()).argmax(), worths.shape)
        choices = [
            np.asarray(responses[at] if t == last else every[t][at[t]]) for t in range(count)
        ]
        # It runs in the same numbers, so that a total which underflows is noticed.
        own = self._free.passes(passes.semiring, passes.tolerance)
        policies = list(map(partial(as_policy, plan), choices, self._families))
        return Run(own, own.forward(own.start(policies, numbers)), choices, True)

    def _climb(self, numbers: Numbers, passes: Expectations) -> Run:
        """From several starts, in each of which every situation can arise."""
        shapes = [[self._sizes[v] for v in family] for family in self._families]
        rng, options = np.random.default_rng(0), max(shape[-1] for shape in shapes)
        starts = [[np.ones(shape) for shape in shapes]]
        for i in range(min(options, 3)):
            starts.append([np.ones(s) + 50 * (np.arange(s[-1]) == i % s[-1]) for s in shapes])
        starts += [[rng.random(s) ** 8 + 1e-9 for s in shapes] for _ in range(_RANDOM_STARTS)]
        best = None
        for start in starts:
            policies = [each / each.sum(axis=-1, keepdims=True) for each in start]
            found = _Climber(passes, policies, numbers).to_the_top()
            if not best or not passes.best(np.array([best.value, found.value]))[0]:
                best = found
            if isnan(found.value):
                break
        assert best
        return best


class _Climber:
    """It walks from policy to policy along the plan's tree, so a round costs a few passes."""

    def __init__(self, passes: Expectations, policies: list[Floats], numbers: Numbers) -> None:
        self._passes, self._tables = passes, passes.forward(passes.start(policies, numbers))
        self._choices = [np.asarray(each.argmax(axis=-1)) for each in policies]
        self._path = {len(self._tables) - 1: passes.unit}  # from the root, with their derivatives

    def to_the_top(self) -> Run:
        passes, choices, changed, first = self._passes, self._choices, True, True
        while changed:
            changed = first
            for t in reversed(range(len(choices))):
                good = passes.best(passes.means(self._slope(t)))
                kept = np.take_along_axis(good, choices[t][..., None], -1)[..., 0]
                if first or not kept.all():
                    choices[t], changed = np.where(kept, choices[t], good.argmax(axis=-1)), True
                    self._tables[t] = passes.plain(
                        as_policy(passes.plan, choices[t], passes.plan.scopes[t])
                    )
            first = False
        self._retreat(len(self._tables) - 1)
        passes.redo(self._tables, list(self._path))
        return Run(passes, self._tables, choices, False)

    def _slope(self, t: int) -> Floats:
        feeds, way = self._passes.plan.feeds, [t]
        while way[-1] not in self._path:
            way.append(feeds[way[-1]])
        self._retreat(way.pop())
        for each in reversed(way):
            self._path[each] = self._passes.slope(self._tables, each, self._path[feeds[each]])
        return self._path[t]

    def _retreat(self, to: int) -> None:
        """Leave the path below a table, and bring what was left up to date."""
        while next(reversed(self._path)) != to:
            if (left := self._path.popitem()[0]) >= self._passes.plan.inputs:
                self._passes.redo(self._tables, [left])
