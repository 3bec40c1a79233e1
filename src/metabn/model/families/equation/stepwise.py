"""A wide equation on discrete parents as a chain of small tables, such as a running sum."""

from functools import reduce
from math import prod
from typing import NamedTuple

import numpy as np

from metabn.errors import Intractable, TooLarge
from metabn.model.columns import log_match
from metabn.model.factor import Factor, Floats, Scope, spread
from metabn.model.families.equation.meaning import evaluate
from metabn.model.families.equation.syntax import Term
from metabn.model.families.equation.vocabulary import FUNCTIONS
from metabn.model.views import Lowering

SMALL = 1024  # combinations, up to which a part of the tree is simply written out
_MOST_CELLS = 20_000_000  # in all the steps


class _Part(NamedTuple):
    scope: Scope
    values: Floats


class Steps:
    """Whenever a part grows too wide, a helper variable stands for its distinct values."""

    def __init__(self, lowering: Lowering) -> None:
        self._lowering, self._room = lowering, _MOST_CELLS
        self._factors: list[Factor] = []

    def factors(self, tree: Term, child: int, values: Floats) -> list[Factor]:
        scope, results = self._part(tree)
        matches = log_match(values, results[..., None]) == 0
        if not matches.any(axis=-1).all():  # perhaps only in combinations that cannot occur
            raise Intractable("Its equation may give none of its states.")
        return [*self._factors, Factor((*scope, child), matches * 1.0)]

    def _part(self, node: Term) -> _Part:
        if not node.args:
            scope, columns = self._lowering.spanning(node.names)
            if node.op == "lookup":
                columns = {name: at.astype(np.intp) for name, at in columns.items()}
            return _Part(scope, evaluate(node, columns))
        if node.op not in FUNCTIONS:
            raise Intractable("Its equation is random, and has many parents.")
        parts = [self._part(arg) for arg in node.args]
        if FUNCTIONS[node.op][0] is None:  # it takes any number, so it can take two at a time
            return reduce(lambda a, b: self._apply(node.op, [a, b]), parts)
        return self._apply(node.op, parts)

    def _apply(self, op: str, parts: list[_Part]) -> _Part:
        if self._cells(parts) > SMALL:
            parts = list(map(self._narrowed, parts))
        self._spend(self._cells(parts))
        scope = tuple(dict.fromkeys(v for part in parts for v in part.scope))
        values = FUNCTIONS[op][1](*[spread(part.values, part.scope, scope) for part in parts])
        return _Part(scope, np.broadcast_to(values, [self._lowering.sizes[v] for v in scope]))

    def _narrowed(self, part: _Part) -> _Part:
        if len(part.scope) < 2:
            return part
        exact, codes = np.unique(part.values, return_inverse=True)
        rounded, merged = np.unique([float(f"{x:.15g}") for x in exact], return_inverse=True)
        self._spend(codes.size * len(rounded))
        helper = self._lowering.helper(len(rounded))
        chosen = merged[codes].reshape(*part.values.shape, 1) == np.arange(len(rounded))
        self._factors.append(Factor((*part.scope, helper), chosen * 1.0))
        return _Part((helper,), rounded)

    def _cells(self, parts: list[_Part]) -> int:
        return prod([self._lowering.sizes[v] for v in {v for part in parts for v in part.scope}])

    def _spend(self, cells: int) -> None:
        self._room -= cells
        if self._room < 0:
            raise TooLarge("Its equation has too many distinct values along the way.")
