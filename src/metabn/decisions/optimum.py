"""A diagram's solution, with its errors where the factors had to be integrated."""

import warnings
from collections.abc import Collection, Iterable
from functools import cached_property

import numpy as np

from metabn.decisions.diagram import Diagram, Needs
from metabn.decisions.induction import Prospects, Run
from metabn.decisions.solver import Solver
from metabn.decisions.stakes import Numbers, Stakes
from metabn.errors import OWN_FILES
from metabn.inference.answers import Answers
from metabn.inference.integration.integrated import View
from metabn.inference.methods import RAREST, How
from metabn.model import Floats
from metabn.results.posterior import Sampled

_ROUNDING = 1e-13  # a gain below this share of the expected utility is none


class Optimum:
    """Every option's worth is refined, so that a choice never rests on a figure that is rough.

    `value` is what the policies maximise, and `mean` their expected total.
    """

    def __init__(
        self,
        answers: Answers,
        diagram: Diagram,
        needs: Needs,
        how: How,
        stakes: Stakes | None = None,
    ) -> None:
        self._memory, self._diagram, self._needs, self._how = answers.memory, diagram, needs, how
        self.stakes = stakes = stakes or stakes_of(diagram, [needs], answers.memory, how)
        self.numbers, self.exact = stakes.numbers(stakes.case.view()), stakes.case.exact
        self.solver = self._solver_for(needs, self.numbers)
        found = stakes.case.settle(self._read, self._allowed)
        if not stakes.case.is_possible(found):
            answers.require_possible(-np.inf, diagram.evidence)
        stakes.require_tails()
        self.value, self.mean = found.values[:2].tolist()
        self.value_error, self.mean_error = found.errors[:2].tolist()
        self._errors, self.proven = found.errors[2:], self.best.proven
        self.effective_samples = stakes.case.effective_samples

    @cached_property
    def prospects(self) -> list[Prospects]:
        if self.exact:
            return self.best.prospects
        plain = self.best.prospects
        parts = np.split(self._errors, np.cumsum([each.utilities.size for each in plain]))
        return [
            p._replace(errors=e.reshape(p.utilities.shape))
            for p, e in zip(plain, parts, strict=False)
        ]

    def gain(self, wider: Needs) -> float:
        """What it adds if the decisions know these variables instead."""
        if wider == self._needs:
            return 0.0
        stakes = stakes_of(self._diagram, [self._needs, wider], self._memory, self._how)
        case = stakes.case
        # On the same points, most of the two errors cancel.
        both = [wider] if self.exact and case.exact else [wider, self._needs]
        solvers = [self._solver_for(each, stakes.numbers(case.view())) for each in both]
        runs: list[Run] = []

        def read(view: View) -> Floats:
            numbers = stakes.numbers(view)
            if view.pooled:
                runs[:] = found = [solver.best(numbers) for solver in solvers]
            else:
                found = [
                    s.following(r.choices, numbers) for s, r in zip(solvers, runs, strict=True)
                ]
            return np.array([found[0].value - (found[1].value if found[1:] else self.value)])

        least = 0.02 * abs(self.value) + self.numbers.negligible
        (rise,), (error,), _ = case.settle(
            read, lambda rise: np.maximum(rise, least) * (self._how.precision / 2)
        )
        if not (self.proven and runs[0].proven):
            warnings.warn(
                "The value of information compares policies that are not proven best.",
                skip_file_prefixes=OWN_FILES,
            )
        noise = _ROUNDING * (abs(self.value) + (self._diagram.tolerance or 0))
        rise = float(rise) if rise > noise else 0.0
        return (
            rise
            if case.exact
            else Sampled(rise, float(error), case.effective_samples, "integration")
        )

    def _solver_for(self, needs: Needs, numbers: Numbers) -> Solver:
        return Solver(needs, numbers, self._memory, self._diagram.recall, self._diagram.tolerance)

    def _read(self, view: View) -> Floats:
        """Replicas keep the pooled policies, or a near tie would change which situations arise."""
        numbers, solver = self.stakes.numbers(view), self.solver
        if view.pooled:
            self.numbers, self.best = numbers, solver.best(numbers)
        run = self.best if view.pooled else solver.following(self.best.choices, numbers)
        mean = solver.following(run.choices, numbers, True) if self._diagram.tolerance else run
        with np.errstate(all="ignore"):
            worths = [] if self.exact else [p.utilities.ravel() for p in run.prospects]
        return np.concatenate([[run.value, mean.value], *worths])

    def _allowed(self, values: Floats) -> Floats:
        sizes = [
            np.where(p.chances[..., None] > RAREST, worth_sizes(p.utilities), np.inf).ravel()
            for p in self.best.prospects
        ]
        usual = max(
            (
                float(np.abs(p.utilities[p.chances > 0.1]).max(initial=0))
                for p in self.best.prospects
            ),
            default=0,
        )
        totals = np.maximum(np.abs(values[:2]), 0.02 * usual)
        limits: Floats = np.maximum(np.concatenate([totals, *sizes]), self.numbers.negligible)
        return limits * (self._how.precision / 2)


def worth_sizes(utilities: Floats) -> Floats:
    """What errors are measured against. An option worth 0 is judged by its rivals."""
    sizes = np.abs(utilities)
    return np.asarray(np.maximum(sizes, 0.05 * sizes.max(axis=-1, keepdims=True)))


def stakes_of(
    diagram: Diagram, needs: Iterable[Needs], memory: int, how: How, outside: Collection[int] = ()
) -> Stakes:
    return Stakes(
        diagram.model,
        diagram.evidence,
        diagram.model.utilities,
        memory,
        how,
        wanted={v for each in needs for d in each for v in (*each[d], d)},
        outside={*diagram.decisions, *outside},
        tolerance=diagram.tolerance,
    )
