"""Which variable to observe next: the mutual information of each with the target."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np

from metabn.analysis.target import discrete_target
from metabn.errors import EvidenceError, ModelError, TooLarge, listing
from metabn.inference.answers import Answers
from metabn.inference.choices import OpenDecision
from metabn.inference.methods import PRECISION, How, how_from
from metabn.model import Evidence, Findings, Floats
from metabn.model.parts import normal
from metabn.model.parts.arguments import as_number
from metabn.network import Network
from metabn.reporting import Report, percent, show, with_error
from metabn.results.continuous import ContinuousPosterior
from metabn.results.mixture import Mixture
from metabn.results.posterior import Posterior
from metabn.results.ranked import MOST_SHOWN, Ranking, Row

_FIELDS = ("variable", "information", "share", "cost", "value", "stderr")
_BINS = 128  # about, that a continuous candidate is cut into
_NOISE = 1e-14  # bits that rounding can make


class Tests(Ranking):
    """`skipped` gives the reason for each variable that could not be rated."""

    __test__ = False  # for pytest, where a user's tests import it

    def __init__(
        self, rows: list[Row], target: str, entropy: float, skipped: dict[str, str]
    ) -> None:
        self.target, self.entropy, self.skipped = target, entropy, skipped
        self.exact = not any(row["stderr"] for row in rows)
        super().__init__(
            _FIELDS, rows, target=target, entropy=entropy, skipped=skipped, exact=self.exact
        )

    def report(self, most: int = MOST_SHOWN) -> Report:
        width = 5 if any(row["cost"] != 1 for row in self.rows) else 3
        head = ["Observe", "Bits gained", "Doubt removed", "Cost", "Bits per cost"][:width]
        cells = [
            [name, with_error(f"{bits:.4g}", error), percent(share), show(cost), f"{value:.4g}"][
                :width
            ]
            for name, bits, share, cost, value, error in (row.values() for row in self.rows[:most])
        ]
        reasons: dict[str, list[str]] = {}
        for name, reason in self.skipped.items():
            reasons.setdefault(reason, []).append(name)
        notes = [f"Not rated: {listing(names)}. {reason}" for reason, names in reasons.items()]
        title = f"The doubt about {self.target} is {self.entropy:.4g} bits."
        return Report(title, self._table(head, cells), *notes)


def next_test(
    net: Network,
    target: str,
    given: Findings | None = None,
    *,
    do: Findings | None = None,
    costs: Mapping[str, float] | None = None,
    among: Iterable[str] | None = None,
    samples: int | None = None,
    seed: int | None = None,
    precision: float = PRECISION,
) -> Tests:
    """What to observe in `net`, by the information on `target` for each unit of cost.

    It rates the variables `among` these, or all that are not `given`. One that `costs` does not
    list costs 1. See `query` for `do`, `samples`, `seed` and `precision`.

    >>> mb.next_test(mb.example("asia"), "lung", among=["xray", "dysp"])["variable"]
    ['xray', 'dysp']
    """
    answers, evidence = net.situation(given, do)
    model, how = answers.model, how_from("auto", samples, seed, precision)
    t = discrete_target(model, target, "Ranking tests")
    if costs is not None and not hasattr(costs, "items"):
        raise EvidenceError(f"Costs map variables to numbers; {costs!r:.60} does not.")
    listed = () if costs is None else costs.items()
    prices = {model.id(name): _cost(name, cost) for name, cost in listed}
    unfit = {t, *evidence.known, *model.decisions, *model.utilities}
    asked = range(len(model.names)) if among is None else model.scope(among)
    candidates = [v for v in asked if v not in unfit]
    chances = answers.query(t, evidence, how).to_numpy()
    entropy = float(_surprise(chances).sum()) + 0.0
    skipped: dict[str, str] = {}
    gains: dict[int, tuple[float, float]] = {}
    if model.is_plain and not model.decisions and 4 * len(candidates) >= len(chances):
        with suppress(TooLarge):
            every = _all_at_once(answers, t, chances, evidence)
            gains = {v: (every[v], 0.0) for v in candidates}
    if not gains:
        gains = _by_state(answers, t, candidates, evidence, how, skipped)
    rows: list[Row] = []
    for v, (gain, error) in gains.items():
        bits, cost = min(gain, entropy) if gain > _NOISE else 0.0, prices.get(v, 1.0)
        cells = model.names[v], bits, bits and bits / entropy, cost, bits / cost, error
        rows.append(dict(zip(_FIELDS, cells, strict=True)))
    rows.sort(key=lambda row: -row["value"])
    return Tests(rows, model.names[t], entropy, skipped)


def _all_at_once(answers: Answers, target: int, chances: Floats, evidence: Evidence) -> list[float]:
    """One propagation for each state that the target can have."""
    offsets = answers.model.offsets
    mixed, left = np.zeros((2, offsets[-1]))
    for code in np.flatnonzero(chances).tolist():
        case = evidence.with_states({target: code})
        flat = answers.exact.general.marginals(case, "auto")[0].values
        mixed += chances[code] * flat
        left += chances[code] * _surprise(flat)
    return np.add.reduceat(_surprise(mixed) - left, offsets[:-1]).tolist()  # type: ignore[no-any-return]


def _by_state(
    answers: Answers,
    target: int,
    candidates: list[int],
    given: Evidence,
    how: How,
    skipped: dict[str, str],
) -> dict[int, tuple[float, float]]:
    """Each candidate's gain and its error, from its posterior under each state of the target."""
    model, prior, gains = answers.model, answers.query(target, given, how), {}
    chances, doubts = prior.to_numpy(), np.array(list(prior.errors().values()))
    states = np.flatnonzero(chances).tolist()
    cases = [given.with_states({target: state}) for state in states]
    many = len(candidates) > 3 and not model.decisions
    every = [answers.marginals(case, how) for case in cases] if many else []
    for v in candidates:
        try:
            posteriors = [each[model.names[v]] for each in every] or [
                answers.query(v, c, how) for c in cases
            ]
        except (TooLarge, OpenDecision) as reason:
            skipped[model.names[v]] = str(reason)
            continue
        gains[v] = _information(chances[states], doubts[states], posteriors)
    return gains


def _information(
    chances: Floats, doubts: Floats, posteriors: list[Posterior]
) -> tuple[float, float]:
    """The mutual information in bits, and its standard error."""
    mixtures = [each.mixture for each in posteriors if isinstance(each, ContinuousPosterior)]
    edges = _edges(mixtures) if mixtures else np.empty(0)
    table = np.array([_binned(m, edges) for m in mixtures] or [p.to_numpy() for p in posteriors])
    logs = _log_ratios(chances, table)
    bits = float(chances @ (by_state := (table * logs).sum(axis=1)))
    slopes, cut = np.abs(logs - by_state[:, None]), 0.0
    if mixtures:
        # Bins lose a little and noise adds a little, and halving their number shows how much.
        coarse = np.add.reduceat(table, np.arange(0, table.shape[1], 2), axis=1)
        cut = abs(bits - float(chances @ (coarse * _log_ratios(chances, coarse)).sum(axis=1)))
        variances = [
            row / (each.effective_samples or np.inf)
            if each.exact or m.sds.any()
            else np.bincount(edges.searchsorted(m.means), m.weights**2, len(row))
            for each, m, row in zip(posteriors, mixtures, table, strict=True)
        ]
        noise = chances * np.sqrt((slopes**2 * variances).sum(axis=1))
    else:
        errors = np.array([list(each.errors().values()) for each in posteriors])
        bend = (1 - chances[:, None]) * errors**2 / np.maximum(table, 1e-9)
        noise = chances * (errors * slopes + bend).sum(axis=1)
    return bits, float(np.linalg.norm([cut, *noise, doubts @ np.abs(by_state - bits)]))


def _log_ratios(chances: Floats, table: Floats) -> Floats:
    return np.asarray(np.log2(np.where(table > 0, table / np.maximum(chances @ table, 1e-300), 1)))


def _edges(mixtures: list[Mixture]) -> Floats:
    """Of bins. Every mixture sets some, out into its tails."""
    levels = normal.cdf(np.linspace(-4, 4, _BINS // len(mixtures) + 24))
    edges = np.unique([each.landmarks(levels) for each in mixtures])
    piled = any(each.has_piles for each in mixtures)
    return np.unique([edges, np.nextafter(edges, -np.inf)]) if piled else edges


def _binned(mixture: Mixture, edges: Floats) -> Floats:
    return np.diff(mixture.cdfs(edges), prepend=0, append=1).clip(0)


def _surprise(p: Floats) -> Floats:
    """The terms of an entropy, in bits."""
    return np.asarray(-p * np.log2(np.where(p > 0, p, 1)))


def _cost(name: str, cost: object) -> float:
    try:
        if (number := as_number(cost, "It")) > 1e-300:
            return number
    except ModelError:
        pass
    raise EvidenceError(f"The cost of {name!r} must be a number above 0, not {cost!r}.")
