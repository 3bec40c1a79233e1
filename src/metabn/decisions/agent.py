"""The socially rational agent of Hogg and Jennings."""

from collections.abc import Callable, Iterable, Sequence
from math import inf
from numbers import Real
from time import perf_counter

import numpy as np

from metabn.decisions.appraisal import appraise
from metabn.decisions.choice import SCOPES, TERMS, Choice
from metabn.decisions.diagram import decision_id
from metabn.errors import EvidenceError, ModelError, UnknownName, listing, suggestion
from metabn.inference.choices import require_choices
from metabn.inference.methods import PRECISION, how_from
from metabn.model import Findings, Floats, Model
from metabn.model.parts.arguments import as_number
from metabn.network import Network
from metabn.results.ranked import Row

Combine = Callable[[float, float, float], float]
Circle = dict[str, list[int]]  # agents, each with its utilities

_ROUNDING = 1e-12  # a difference below this share of the amounts is none


class Agent:
    """It maximises w1*EIU + w2*EPU + w3*ESU: its own expected utility, its partners', the rest's.

    Args:
        name: The `agent` of its own utilities.
        weights: Those three, or two (its own and everyone else's), or a function of the three
            terms.
        partners: The agents whose utilities make up EPU.
        responsible: Take only actions whose joint benefit exceeds their joint loss.

    >>> agent = mb.Agent("B", (1, 0.5, 0), partners=["A"])
    """

    def __init__(
        self,
        name: str,
        weights: Sequence[float] | Combine,
        *,
        partners: Iterable[str] = (),
        responsible: bool = False,
    ) -> None:
        self.name, self.partners, self.responsible = str(name), _names(partners), responsible
        self.weights = weights

    @property
    def weights(self) -> Sequence[float] | Combine:
        return self._weights

    @weights.setter
    def weights(self, weights: Sequence[float] | Combine) -> None:
        self._weights = weights if callable(weights) else _checked(self.name, weights)

    def choose(
        self,
        net: Network,
        decision: str,
        given: Findings | None = None,
        *,
        do: Findings | None = None,
        partners: Iterable[str] | None = None,
        seconds: float = inf,
        scope: str = "society",
        samples: int | None = None,
        seed: int | None = None,
        precision: float = PRECISION,
    ) -> Choice:
        """The best action at `decision` of `net` in sight of `given`, with these `partners` if not
        its own.

        It considers itself, and then widens as far as `scope` while its `seconds` last. See `query`
        for `do`, `samples`, `seed` and `precision`.

        >>> choice = mb.Agent("B", (1, 1, 1)).choose(mb.example("loading-dock"), "Action")
        """
        start = perf_counter()
        if not isinstance(seconds, Real) or not seconds >= 0:
            raise EvidenceError(f"The time budget is 0 or more seconds, not {seconds!r}.")
        if scope not in SCOPES:
            raise UnknownName(f"There is no scope {scope!r}. {suggestion(scope, SCOPES)}")
        answers, evidence = net.situation(given, do)
        model, how = answers.model, how_from("auto", samples, seed, precision)
        if (v := decision_id(model, decision)) in evidence.variables:
            raise EvidenceError(f"{decision!r} is the decision to make, so it cannot be given.")
        require_choices(model, (), evidence)
        circles = self._circles(model, self.partners if partners is None else _names(partners))
        circles = circles[: SCOPES.index(scope) + 1]
        found = _within(
            lambda utilities: appraise(answers, evidence, v, utilities, how),
            [[u for own in circle.values() for u in own] for circle in circles],
            start + seconds,
        )
        if len(found) == 2 and not circles[1]:
            del found[1]  # with no partners, it has still considered only itself
        rows = self._rows(model.variables[v].states, circles, found)
        return Choice(self.name, self.responsible, SCOPES[len(found) - 1], rows, _pick(rows))

    def learn(self, choice: Choice, outcome: float, *, rate: float = 0.2) -> None:
        """Move the weights so that the score of a past `choice` comes closer to its `outcome`.

        That is whatever the agent is judged by, in units of utility. `rate` is the share of the
        miss to make up.

        >>> agent = mb.Agent("B", (1, 0.5))
        >>> agent.learn(agent.choose(mb.example("loading-dock"), "Action"), outcome=3)
        """
        if callable(self._weights):
            raise ModelError(f"{self.name!r} has its own combining function, and so no weights.")
        if not 0 < as_number(rate, "The rate") <= 1:
            raise ModelError(f"The rate is above 0 and at most 1, not {rate}.")
        terms, weights = np.array([term or 0.0 for term in choice.terms]), np.array(self._weights)
        miss = as_number(outcome, "The outcome") - weights @ terms
        if size := terms @ terms:
            self.weights = np.clip(weights + rate * miss * terms / size, 0, 1).tolist()

    def __repr__(self) -> str:
        return f"<Agent {self.name!r} with the weights {self._weights}>"

    def _circles(self, model: Model, partners: tuple[str, ...]) -> list[Circle]:
        """Itself, its partners, and everyone else."""
        rest: Circle = {}
        for u, agent in model.utilities.items():
            if agent is None:
                raise ModelError(f"The utility {model.names[u]!r} needs an owner: agent=...")
            rest.setdefault(agent, []).append(u)
        for name in (self.name, *partners):
            if name not in rest:
                raise ModelError(f"No utility is the agent {name!r}'s. {suggestion(name, rest)}")
        own = {self.name: rest.pop(self.name)}
        return [own, {name: rest.pop(name) for name in partners if name in rest}, rest]

    def _rows(
        self, actions: Sequence[str], circles: list[Circle], found: list[Floats]
    ) -> list[Row]:
        sizes = [len(own) for circle in circles[: len(found)] for own in circle.values()]
        means, errors = np.concatenate(found, axis=1)
        by_agent = np.add.reduceat(means, np.cumsum([0, *sizes[:-1]]))
        benefits, losses = by_agent.clip(min=0).sum(axis=0), (-by_agent).clip(min=0).sum(axis=0)
        joints = np.where(np.isclose(benefits, losses, _ROUNDING, 0), 0, benefits - losses)
        least = joints.max() - _ROUNDING * abs(joints.max())
        allowed = (joints > 0 if joints.max() > 0 else joints >= least) | (not self.responsible)
        sums = np.array([each[0].sum(axis=0) for each in found]).T.tolist()
        return [
            {
                "action": action,
                **dict.fromkeys(TERMS),
                **dict(zip(TERMS, sums[a], strict=False)),
                "benefit": float(benefits[a]),
                "loss": float(losses[a]),
                "joint": float(joints[a]),
                "score": self._score([*sums[a], 0.0, 0.0][:3]),
                "allowed": bool(allowed[a]),
                "stderr": float(errors[:, a].sum()),
            }
            for a, action in enumerate(actions)
        ]

    def _score(self, terms: list[float]) -> float:
        if callable(self._weights):
            return as_number(self._weights(*terms), f"The score that {self.name!r} gives an action")
        return sum(w * term for w, term in zip(self._weights, terms, strict=True))


def _within(
    work: Callable[[list[int]], Floats], stages: list[list[int]], deadline: float
) -> list[Floats]:
    """The results of the first stage, and of as many more as can be finished in time."""
    if deadline == inf:
        ends = np.cumsum(list(map(len, stages)))
        return np.split(work([u for stage in stages for u in stage]), ends[:-1], axis=1)
    start = perf_counter()
    found, size = [work(stages[0])], len(stages[0])
    each = (perf_counter() - start) / size
    for stage in stages[1:]:
        parts = [found[0][:, :0]]
        while stage:  # in growing batches, each of which tells what the next will take
            batch, stage = stage[: 2 * size], stage[2 * size :]
            if (start := perf_counter()) + each * len(batch) > deadline:
                return found
            parts.append(work(batch))
            each, size = (perf_counter() - start) / len(batch), len(batch)
        found.append(np.concatenate(parts, axis=1))
    return found


def _pick(rows: list[Row]) -> int:
    """The first of the best actions that are allowed."""
    top = max(row["score"] for row in rows if row["allowed"])
    good = top - _ROUNDING * abs(top)
    return next(a for a, row in enumerate(rows) if row["allowed"] and row["score"] >= good)


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(map(str, names))


def _checked(agent: str, weights: Sequence[float]) -> tuple[float, ...]:
    given = list(weights) if isinstance(weights, Sequence | np.ndarray) else [weights]
    numbers = [as_number(each, f"A weight of {agent!r}") for each in given]
    if len(numbers) not in (2, 3) or not all(0 <= each <= 1 for each in numbers):
        raise ModelError(
            f"{agent!r} needs three weights (own, partners, others) or two (own, others), each "
            f"between 0 and 1; it has {listing(given)}."
        )
    return (*numbers[:2], numbers[-1])
