"""The variance of answers, over all the numbers that the cases behind a model allow.

It is taken to first order. The derivatives come from one more propagation for each figure or,
where no plan fits, from drawn cases.
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from operator import methodcaller
from typing import Any

import numpy as np
lazy from scipy.sparse import issparse

from metabn.errors import ModelError, TooLarge
from metabn.inference.answers import Answers
from metabn.inference.batch.cluster import Family
from metabn.inference.batch.numerical import Effort
from metabn.inference.batch.router import Router
from metabn.inference.batch.sheet import Sheet
from metabn.inference.doubts.slopes import as_row, bearing, from_cases
from metabn.inference.doubts.usual import completed
from metabn.inference.methods import How
from metabn.model import Column, Distribution, Evidence, Floats, Model, Pulls, Rows, Scope
from metabn.model.parts.picking import generator
from metabn.model.transforms import intervened
from metabn.results.posterior import Posterior

_EFFORTS = ((0.02, 4096), (0.5, 131_072))  # seconds and points, until they agree with the answer
_MOST_ROWS = 50_000
_ROW_POINTS = 512
_MOST_HIDDEN = 3000  # parameters around hidden variables

type Moves = dict[int, list[Any]]  # each variable's `influence` on one figure


class Doubts:
    """A figure is a mean, or the chance of each state but the second of two."""

    def __init__(self, model: Model, memory: int, has_sites: bool = False) -> None:
        self.has_sites = has_sites
        self.model, self._memory = completed(model), memory
        past = {
            v: [c.experience for c in each.cores if c.experience]
            for v, each in enumerate(model.distributions)
        }
        self._past = {v: each for v, each in past.items() if each}
        self._hiding = [v for v, each in self._past.items() if any(one.hidden for one in each)]
        if not self._past:
            raise ModelError(
                "Nothing says how much data stands behind this network, so it has no intervals. "
                "Fit it to rows, or state `cases` for its distributions."
            )

    def certain(self, targets: Scope, evidence: Evidence, forced: Evidence) -> list[str]:
        """The variables that bear on an answer, and whose numbers are taken as certain."""
        if len(self._past) == len(self.model.names):
            return []
        model = self._after(forced)
        return [
            model.names[v]
            for v in sorted(bearing(model, targets, evidence.variables, evidence.known))
            for cores in [model.distributions[v].cores]
            if v not in forced.known and any(_is_certain(core) for core in cores)
        ]

    def moves(
        self, targets: Scope, evidence: Evidence, forced: Evidence, answer: Floats
    ) -> tuple[Floats, list[Moves]]:
        """`answer` holds one question's chances, or its mean and sd.

        It comes back as the cases allow it, with the moves of each figure.
        """
        model, target, evidence = as_row(self._after(forced), targets, evidence)
        size, known = model.sizes[target], evidence.known
        variables = (
            self._past.keys() & bearing(model, (target,), known, known) - forced.known.keys()
        )
        if not variables or size == 1:
            return answer, [{}] * (size if size > 2 else 1)
        row, model = (
            Rows({v: np.array([x]) for v, x in known.items()}, 1),
            _widened(fitted := model, variables),
        )

        @cache
        def checked() -> Floats:
            if model is fitted:
                return answer
            return figures_of(
                Answers(model, self._memory).query(target, evidence, How(seed=0, precision=0.03))
            )

        def read(_: Column, sheet: Sheet, __: object) -> tuple[Floats, list[Moves]] | None:
            found = _figures(sheet, target)[0]
            if not sheet.is_exact:
                room = np.minimum(checked(), 1 - checked()) + 1e-15 if size else checked()[1]
                if not (sheet.trusted[0] and np.all(np.abs(found - checked()) <= 0.1 * room)):
                    return None
            slopes = sheet.slopes(target, variables)
            return found if sheet.is_exact else checked(), [_moves(model, f, 1) for f in slopes]

        router = Router(model, self._memory, learning=True)
        for seconds, most in _EFFORTS:
            with suppress(TooLarge):
                each = (
                    float(router.seconds(row, (target,), Effort(256, True))[0])
                    if router.may_sample
                    else 0
                )
                points = min(most, 256 << int(np.log2(max(seconds / (each + 1e-9), 1))))
                results, _ = router.in_sheets(
                    row, (target,), read, Effort(points, True, _MOST_ROWS), [0]
                )
                if results and (found := results[0][1]):
                    return found
        slopes = from_cases(Answers(model, self._memory), target, evidence, checked(), variables)
        return checked(), [_moves(model, each, 1) for each in slopes]

    def for_rows(self, rows: Rows[int], target: int, answers: Floats) -> tuple[Floats, Floats]:
        """The same for each row, but with the variance of each figure."""
        size, centres = self.model.sizes[target], answers.copy()
        variables = self._past.keys() & bearing(self.model, (target,), rows.columns, rows.complete)
        model, found = (
            _widened(self.model, variables),
            np.full((rows.size, size if size > 2 else 1), np.nan),
        )

        def read(at: Column, sheet: Sheet, _: object) -> None:
            each = [
                self.variances(_moves(model, f, len(at)), len(at))
                for f in sheet.slopes(target, variables)
            ]
            found[at] = np.where(sheet.trusted, each, np.nan).T
            if model is not self.model:
                centres[at] = _figures(sheet, target)

        if size == 1:
            return answers, np.zeros(found.shape)
        router = Router(model, self._memory, learning=True, apart=True)
        router.in_sheets(rows, (target,), read, Effort(_ROW_POINTS, True), [0])
        for row in np.flatnonzero(np.isnan(found[:, 0]) & ~np.isnan(answers[:, 0])).tolist():
            centres[row], moves = self.moves(
                (target,), rows.evidence(row), Evidence(), answers[row]
            )
            found[row] = [self.variances(each)[0] for each in moves]
        return centres, found

    def variances(self, moves: Moves, count: int = 1) -> Floats:
        total = np.zeros(count)
        for v in moves.keys() - self._hiding:
            for matrix in moves[v]:
                total += (matrix * matrix).sum(axis=1)
        if not moves.keys().isdisjoint(self._hiding):
            widths, root = self._unseen
            total += np.square(_joined(moves, widths, count) @ root).sum(axis=1)
        return total

    def _after(self, forced: Evidence) -> Model:
        return intervened(self.model, forced.known.items()) if forced.known else self.model

    @cached_property
    def _unseen(self) -> tuple[dict[int, int], Floats]:
        """How the doubts around hidden variables grow, since no case showed those.

        The cases say as much as the scores of typical rows vary, with those columns left out.
        """
        model, past = self.model, [self._past[v] for v in self._hiding]
        if (
            count := sum(model.distributions[v].free_parameters for v in self._hiding)
        ) > _MOST_HIDDEN:
            raise TooLarge(f"Intervals allow {_MOST_HIDDEN:,} parameters around hidden variables.")
        cases = max(1.0, min(sum(float(np.sum(one.cases)) for one in each) for each in past))
        hidden = [name for each in past for one in each for name in one.hidden]
        size = max(4000, 8 * count)
        rows = Rows(model.drawn(size, generator(0)), size).without(hidden).numbered(model)

        def read(at: Column, sheet: Sheet, _: object) -> tuple[dict[int, int], Floats]:
            moves = _moves(model, sheet.families(self._hiding, np.ones(len(at))), len(at))
            widths = {v: sum(matrix.shape[1] for matrix in moves[v]) for v in self._hiding}
            scores = _joined(moves, widths, len(at))
            return widths, scores.T @ scores

        router = Router(model, self._memory, learning=True, apart=True)
        results, alone = router.in_sheets(
            rows, (), read, Effort(_ROW_POINTS), [0], including=self._hiding
        )
        if len(alone):
            raise TooLarge("The hidden variables tie too many others together for intervals.")
        seen = np.sum([each for _, (_, each) in results], axis=0) * (cases / size)
        return results[0][1][0], np.linalg.inv(
            np.linalg.cholesky(seen + np.eye(len(seen)) / cases)
        ).T


def figures_of(posterior: Posterior) -> Floats:
    """Its chances, or its mean and sd."""
    if len(posterior):
        return posterior.to_numpy().ravel()
    return np.array([posterior.mean, posterior.sd])


def _figures(sheet: Sheet, target: int) -> Floats:
    return sheet.posterior(target) ** (1 if sheet.model.sizes[target] else np.array([1, 0.5]))


def _widened(model: Model, variables: Iterable[int]) -> Model:
    before, allow = model.distributions, methodcaller("allowing_unseen")
    changes = {v: new for v in variables if (new := before[v].with_cores(allow)) is not before[v]}
    return model.with_numbers(changes) if changes else model


def _is_certain(core: Distribution) -> bool:
    return (
        not core.experience
        and core.role == "chance"
        and bool(core.free_parameters or core.adjustable or (core.expression() and core.sources))
    )


def _moves(model: Model, families: Iterable[Family], count: int) -> Moves:
    found = {}
    for v, rows, origins in families:
        columns = {model.names[u]: column for u, column in rows.columns.items()}
        assert rows.weights is not None
        with model.blaming(v):
            found[v] = model.distributions[v].influence(
                Pulls(rows.columns[v], columns, rows.weights, origins, count)
            )
    return found


def _joined(moves: Moves, widths: dict[int, int], count: int) -> Floats:
    parts = [
        each for v, width in widths.items() for each in moves.get(v, [np.zeros((count, width))])
    ]
    return np.hstack([each.toarray() if issparse(each) else each for each in parts])


def combined(terms: Iterable[tuple[float, Moves]]) -> Moves:
    """Of a weighted sum of figures."""
    total: Moves = {}
    for weight, moves in terms:
        for v, own in moves.items():
            before = total.get(v, [0] * len(own))
            total[v] = [old + weight * each for old, each in zip(before, own, strict=True)]
    return total
