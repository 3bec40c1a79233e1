"""Posteriors as the plain numbers and words that pictures and the page show."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from math import inf
from typing import Any, NamedTuple, TypedDict

from metabn.decisions import Solution, solve
from metabn.errors import ModelError, TooLarge
from metabn.inference.methods import PRECISION
from metabn.meta.metanetwork import Metanetwork
from metabn.model import Findings
from metabn.network import Network
from metabn.reporting import amount, percent, with_error
from metabn.results.continuous import ContinuousPosterior
from metabn.results.posterior import Posterior, note_on
from metabn.view.pictures.curves import Curve, curve

MOST_CANDIDATES = 24  # of one switch; with more, the selectors' own bars must do


class Belief(TypedDict, total=False):
    """What one node shows. It is empty while the node waits on a decision."""

    p: list[float]
    stderr: list[float]
    intervals: list[tuple[float, float]]
    text: list[str]
    change: list[str]
    mean: float
    sd: float
    summary: str
    curve: Curve
    candidates: Belief


class Beliefs(NamedTuple):
    nodes: list[Belief]
    exact: bool
    notes: list[str]  # how far to trust them


class _Case(NamedTuple):
    posteriors: Mapping[str, Posterior]
    query: Callable[..., Posterior]
    notes: list[str]


class BeliefSource:
    """Answers for one network, each set beside the prior."""

    def __init__(
        self,
        net: Network,
        samples: int | None = None,
        seed: int | None = None,
        precision: float = PRECISION,
        interval: float | None = None,
        risk_tolerance: float | None = None,
    ) -> None:
        self.net, self._tolerance = net, risk_tolerance
        self._sampling: dict[str, Any] = {"samples": samples, "seed": seed, "precision": precision}
        self._interval = interval
        self.levels = levels_of(net)
        self._decisions = {name for name, each in net.items() if each.role == "decision"}
        self._utilities = {name for name, each in net.items() if each.role == "utility"}
        self.switches = {
            name: each
            for name, each in net.items()
            if len(each.candidates) <= MOST_CANDIDATES
            and any(self.levels[selector] > self.levels[name] for selector in each.selector)
        }

    @cached_property
    def prior(self) -> Beliefs:
        return self._beliefs(self._prior, {})

    @property
    def has_prior(self) -> bool:
        return "_prior" in vars(self)

    def given(self, given: Findings | None, do: Findings | None, compared: bool = True) -> Beliefs:
        if not given and not do:
            return self.prior
        return self._beliefs(self._case(given, do), self._prior.posteriors if compared else {})

    @cached_property
    def _prior(self) -> _Case:
        return self._case(None, None)

    def _case(self, given: Findings | None, do: Findings | None) -> _Case:
        net = intervened(self.net, given, do)
        notes: list[str] = []
        if self._decisions.difference(map(str, [*(given or ()), *(do or ())])):
            net, notes = self._following_policy(net, given)
        options: dict[str, Any] = {"given": given, **self._sampling}
        return _Case(
            dict(net.marginals(**options, interval=self._interval)),
            partial(net.query, **options),
            notes,
        )

    def _following_policy(self, net: Network, given: Findings | None) -> tuple[Network, list[str]]:
        try:
            best = solve(net, given, risk_tolerance=self._tolerance, **self._sampling)
        except (ModelError, TooLarge) as reason:
            why = reason if self._utilities else "Choose an option, or add or finish a utility."
            return net, [f"A node marked ? depends on a decision that is open. {why}"]
        return best.network, [f"Open decisions follow the best policy. {worth(best)}"]

    def _beliefs(self, case: _Case, prior: Mapping[str, Posterior]) -> Beliefs:
        nodes: dict[str, Belief] = {name: {} for name in self.net}
        for name, posterior in case.posteriors.items():
            if name in self._utilities:
                nodes[name] = _expectation(posterior)
            else:
                nodes[name] = belief_in(posterior, prior.get(name))
        used = list(case.posteriors.values())
        for name, switch in self.switches.items():
            if all(selector in case.posteriors for selector in switch.selector):
                first, *others = switch.selector
                chosen = case.query(switch.selector) if others else case.posteriors[first]
                errors = None if chosen.exact else list(map(chosen.stderr, switch.candidates))
                nodes[name]["candidates"] = _bars([chosen[k] for k in switch.candidates], errors)
                used.append(chosen)
        sampled = sorted((p for p in used if not p.exact), key=lambda p: p.effective_samples or 0)
        notes = [*map(sampling_note, sampled[:1]), *filter(None, [note_on(used)]), *case.notes]
        return Beliefs(list(nodes.values()), not sampled, notes)


def intervened(net: Network, given: Findings | None, do: Findings | None) -> Network:
    """The network after `do`, for questions that take only `given`. It shares the kept plans."""
    answers, _ = net.situation(given, do)
    return net.with_answers(answers) if do else net


def worth(solution: Solution) -> str:
    figure = with_error(amount(solution.expected_utility), solution.stderr, gap="")
    return f"The expected utility is {figure}{'' if solution.exact else ' (sampled)'}."


def levels_of(net: Network) -> dict[str, int]:
    levels = net.levels if isinstance(net, Metanetwork) else [net]
    return {name: number for number, level in enumerate(levels) for name in level}


def sampling_note(posterior: Posterior) -> str:
    return (
        f"Sampled ({posterior.method}, {posterior.effective_samples:,.0f} effective samples); "
        "± is one standard error."
    )


def belief_in(now: Posterior, prior: Posterior | None) -> Belief:
    if isinstance(now, ContinuousPosterior):
        spread = f", sd {amount(now.sd, 3)}" if now.sd and not now.intervals else ""
        return _moments(now, "mean " if now.sd else "", spread) | {
            "curve": curve(now.mixture, getattr(prior, "mixture", None))
        }
    p = list(now.to_dict().values())
    belief = _bars(p, None if now.exact else list(now.errors().values()))
    if now.intervals:
        belief["intervals"] = list(map(now.interval, now))
        belief["text"] = list(map(percent, p))  # the interval takes in any error of sampling
        belief["change"] = [_range(*each) for each in belief["intervals"]]
    elif prior is not None and now.exact and prior.exact:  # a sampled change may be only noise
        belief["change"] = list(map(_change, p, prior.to_dict().values()))
    return belief


def _expectation(now: Any) -> Belief:
    return _moments(now, "expected ", "")


def _moments(now: ContinuousPosterior, before: str, after: str) -> Belief:
    if not now.mixture.finite:
        return {"summary": "no mean found"}
    summary = before + with_error(amount(now.mean), now.stderr(), gap="") + after
    if now.intervals and now.sd:
        summary += " ({} to {})".format(*[amount(end, 3) for end in now.interval()])
    belief: Belief = {"mean": now.mean, "summary": summary}
    if now.sd < inf:
        belief["sd"] = now.sd
    return belief if now.exact else belief | {"stderr": [now.stderr()]}


def _bars(p: list[float], errors: list[float] | None) -> Belief:
    if errors is None:
        return {"p": p, "text": list(map(percent, p))}
    text = [_percent(x, error) for x, error in zip(p, errors, strict=True)]
    return {"p": p, "stderr": errors, "text": text}


def _percent(p: float, error: float) -> str:
    """An error that is too small to change a digit that is shown would only crowd the card."""
    shown = percent(p)
    if error < 3e-4 * min(p, 1 - p):
        return shown
    return with_error(shown, f"{100 * error:{'.1g' if error < 0.01 else '.1f'}}", gap="")


def _range(low: float, high: float) -> str:
    if high - low < 1e-12:
        return ""
    narrow = min(high, 1 - low) < 0.1 or high - low < 0.03
    return f"{100 * low:.{int(narrow)}f}\N{EN DASH}{100 * high:.{int(narrow)}f}"


def _change(now: float, before: float) -> str:
    points = 100 * (now - before)
    return f"{points:+.1f}" if abs(points) >= 0.05 else ""
