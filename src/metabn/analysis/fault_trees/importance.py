"""Importance measures of every cause, from the derivatives of one or two propagations.

The derivatives by the cells in which a variable has some state add up to the probability that
forcing it into that state would give.
"""

from math import exp, inf, isfinite, nan
from typing import Any

import numpy as np

from metabn.analysis.target import failure_state
from metabn.errors import NotIdentified, listing
from metabn.inference.answers import Answers
from metabn.inference.choices import require_choices
from metabn.inference.exact.elimination import Problem
from metabn.inference.integration.integrated import Integrated, View
from metabn.inference.methods import PRECISION, How, how_from
from metabn.model import Evidence, Factor, Findings, Floats, Model
from metabn.model.families.equation.binding import truths
from metabn.network import Network
from metabn.reporting import Report, amount, show_probability, with_error
from metabn.results.ranked import MOST_SHOWN, Ranking, Row

_MEASURES = ("birnbaum", "fussell_vesely", "achievement", "reduction")
_FIELDS = ("variable", *_MEASURES, "state", "on", "off", "stderr")

Forced = dict[int, tuple[list[float], list[float]]]  # the answer under each state, with its error


class Importance(Ranking):
    """`skipped` names the causes whose effect the model cannot settle."""

    def __init__(
        self,
        rows: list[Row],
        target: str,
        state: str,
        answer: float,
        stderr: float,
        skipped: list[str],
    ) -> None:
        self.target, self.state, self.skipped = target, state, skipped
        self.answer, self.stderr = answer, stderr
        self.exact = not (stderr or any(row["stderr"] for row in rows))
        about = ("target", "state", "answer", "stderr", "exact", "skipped")
        super().__init__(_FIELDS, rows, **{name: getattr(self, name) for name in about})

    def to_dict(self) -> dict[str, Any]:
        """A ratio that is not finite is None."""
        rows = [row | {m: None for m in _MEASURES if not isfinite(row[m])} for row in self.rows]
        return super().to_dict() | {"rows": rows}

    def report(self, most: int = MOST_SHOWN) -> Report:
        cells = [
            [
                f"{row['variable']}={row['state']}",
                with_error(amount(row["birnbaum"]), row["stderr"]),
                *[amount(row[measure]) for measure in _MEASURES[1:]],
            ]
            for row in self.rows[:most]
        ]
        answer = with_error(show_probability(self.answer), self.stderr)
        title = f"P({self.target}={self.state}) is {answer}{'' if self.exact else ' (sampled)'}."
        head = ["Cause", "Birnbaum", "Fussell-Vesely", "Achievement worth", "Reduction worth"]
        left = f"Their effect is not settled: {listing(self.skipped)}." * bool(self.skipped)
        return Report(title, self._table(head, cells), "It has no open cause." * (not cells), left)


def importance(
    net: Network,
    target: str,
    given: Findings | None = None,
    *,
    do: Findings | None = None,
    state: object = None,
    samples: int | None = None,
    seed: int | None = None,
    precision: float = PRECISION,
) -> Importance:
    """Each discrete cause of `target` in `net`, by its Fussell-Vesely importance.

    The measures compare the chance of `state`, `given` the findings, with the cause forced on and
    off. By default that is the first state, or the last if the first reads as "no" or "ok".
    See `query` for `do`, `samples`, `seed` and `precision`.

    >>> mb.importance(mb.example("asia"), "either")[0]["variable"]
    'lung'
    """
    answers, evidence = net.situation(given, do)
    model, how = answers.model, how_from("auto", samples, seed, precision)
    t, code = failure_state(model, target, state, "Importance")
    require_choices(model, [t], evidence)
    settled, skipped = {t, *evidence.variables, *model.decisions}, []
    causes = [
        v
        for v in model.ancestry([t], model.lowering(evidence.known))
        if model.sizes[v] > 1 and v not in settled
    ]
    if net.origin.leaves_doubt:
        skipped = [model.names[v] for v in causes if not _is_settled(net, v, target, given, do)]
        causes = [v for v in causes if model.names[v] not in skipped]
    (answer, error), forced = _forced(answers, evidence, how, t, code, causes)
    listed = _listed(model, [t, *causes])
    rows = [_row(model, v, answer, *forced[v], listed.get(v)) for v in causes]
    rows.sort(
        key=lambda row: (-round(row["fussell_vesely"], 12) if answer else 0, -row["birnbaum"])
    )
    return Importance(rows, model.names[t], model.variables[t].states[code], answer, error, skipped)


def _forced(
    answers: Answers, evidence: Evidence, how: How, t: int, code: int, causes: list[int]
) -> tuple[tuple[float, float], Forced]:
    model, fixed = answers.model, answers.model.constants | evidence.states
    lowering = model.lowering(evidence.known)
    own = [
        v
        for v in causes
        if model.distributions[v].measure
        and all(model.sizes[u] or u in lowering.known for u in model.parents[v])
    ]
    case = Integrated(
        model, [t], evidence, answers.memory, how, kept=[t], outside={*own}, whole=True
    )
    lowering.sizes = sizes = case.closed.problem.sizes
    homes, rest = [], []
    for v in own:
        factors = [each.given(fixed) for each in model.factors(v, lowering)]
        if len(factors) > 1 or factors[0].scope[-1:] != (v,):  # it gets a copy, to be forced
            twin = lowering.helper(sizes[v])
            rest += [
                f._replace(scope=tuple([twin if u == v else u for u in f.scope])) for f in factors
            ]
            factors = [Factor((twin, v), np.eye(sizes[v]))]
        homes += factors
    hit = np.arange(sizes[t]) == code
    sides = [Factor((t,), side * 1.0).given(fixed) for side in (hit, ~hit)]
    starts = np.cumsum([0, *[sizes[v] for v in own]])
    cells = np.array([each.values.size for each in homes], np.intp)
    within = np.arange(cells.sum()) - (cells.cumsum() - cells).repeat(cells)
    states = starts[:-1].repeat(cells) + within % np.diff(starts).repeat(cells)

    def read(view: View) -> Floats:
        cases = [[*homes, *rest, *view.problem.factors, side] for side in sides]
        schedule = answers.eliminator.schedule(Problem(cases[0], sizes))
        if model.is_plain and not evidence.variables:  # then the two cases add up to 1
            _, (found,), log_total = schedule.slopes(cases[:1], range(len(homes)))
            if log_total > -600:
                return np.append(p := exp(log_total), np.bincount(states, found * p))
        shares, found, log_total = schedule.slopes(cases, range(len(homes)))
        if log_total == -inf:
            return np.full(1 + starts[-1], nan)
        a, b = (np.bincount(states, each) for each in found)
        # Where forcing a state rules out the findings, it is -1.
        return np.append(shares[0], np.divide(a, a + b, out=-np.ones(len(a)), where=a + b > 0))

    if not case.is_possible(found := case.settle(read, how.for_chances)):
        answers.require_possible(-inf, evidence)
    values, errors = (
        np.where(found.values < 0, nan, np.minimum(found.values, 1)).tolist(),
        found.errors.tolist(),
    )
    spans = zip(own, (starts + 1).tolist(), (starts[1:] + 1).tolist(), strict=False)
    forced = {v: (values[a:b], errors[a:b]) for v, a, b in spans}
    name = model.variables[t].states[code]
    for v in set(causes).difference(own):  # within an integral, it takes a question for each state
        each = [
            answers.after(Evidence({v: s})).query(t, evidence.with_states({v: s}), how)
            for s in range(sizes[v])
        ]
        forced[v] = [p[name] for p in each], [p.stderr(name) for p in each]
    return (values[0], errors[0]), forced


def _listed(model: Model, gates: list[int]) -> dict[int, int]:
    """For each two-state input of a gate, the state that the gate counts."""
    listed: dict[int, int] = {}
    for v in gates:
        if vote := (each := model.distributions[v]).vote:
            listed |= {model.ids[name]: c.index(True) for name, c in vote.counted.items()}
        elif causes := each.causes:
            for name, stated in zip(each.parents, causes.stated[1:], strict=True):
                listed[model.ids[name]] = int(stated.any(axis=-1).argmax())
    return listed


def _row(
    model: Model, v: int, answer: float, chances: list[float], errors: list[float], on: int | None
) -> Row:
    states = model.variables[v].states
    if len(states) == 2 and on is None and (truth := truths(states)):
        on = truth.index(1)
    if len(states) == 2 and on is not None:
        off = 1 - on
    else:
        off, *_, on = np.argsort(np.nan_to_num(chances, nan=answer), kind="stable").tolist()
    high, low = chances[on], chances[off]
    if abs(high - low) <= 1e-14 * answer:
        high = low = answer
    ratios = _ratio(answer - low, answer), _ratio(high, answer), _ratio(answer, low)
    cells = model.names[v], high - low, *ratios, states[on], high, low, errors[on] + errors[off]
    return dict(zip(_FIELDS, cells, strict=True))


def _ratio(a: float, b: float) -> float:
    return a / b if b else a * inf


def _is_settled(
    net: Network, v: int, target: str, given: Findings | None, do: Findings | None
) -> bool:
    variable = net.model.variables[v]
    try:
        net.situation(given, {**(do or {}), variable.name: variable.states[0]}, target)
    except NotIdentified:
        return False
    return True
