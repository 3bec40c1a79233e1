"""Which findings moved an answer, and whether they agree with each other."""

from math import log

from metabn.analysis.target import usual_state
from metabn.analysis.withdrawing import Withdrawal, withdrawals
from metabn.inference.methods import PRECISION, how_from
from metabn.model import Findings
from metabn.network import Network
from metabn.reporting import Report, show, show_probability, with_error
from metabn.results.continuous import ContinuousPosterior
from metabn.results.posterior import Posterior, Sampled
from metabn.results.ranked import MOST_SHOWN, Ranking, Row

_FIELDS = ("finding", "variable", "without", "effect", "alone", "conflict", "stderr")
_NOISE = 1e-9  # bits of conflict that rounding can make


class Explanation(Ranking):
    """`conflict` is log2 of the findings' probability if they were independent, over the true one.

    For a continuous target, `state` is None and the answer is its mean.
    """

    def __init__(
        self,
        rows: list[Row],
        target: str,
        state: str | None,
        answers: tuple[float, float],
        conflict: float,
        errors: dict[str, float] | None,
    ) -> None:
        self.target, self.state, self.conflict = target, state, conflict
        self.prior, self.answer = answers
        self.exact, self.errors = errors is None, errors or {}
        about = ("target", "state", "prior", "answer", "conflict", "exact", "errors")
        super().__init__(_FIELDS, rows, **{name: getattr(self, name) for name in about})

    def report(self, most: int = MOST_SHOWN) -> Report:
        figure = show if self.state is None else show_probability
        subject = f"P({self.target}={self.state})" if self.state else f"The mean of {self.target}"
        title = [f"{subject} is {figure(self.answer)}, and {figure(self.prior)} with no findings."]
        if not self.exact:
            errors = ", ".join(
                with_error(name, f"{error:.2g}") for name, error in self.errors.items()
            )
            title.append(f"The figures are sampled: {errors}.")
        cells = [
            [
                row["finding"],
                with_error(f"{row['effect']:+.4g}", row["stderr"]),
                figure(row["without"]),
                figure(row["alone"]),
            ]
            for row in self.rows[:most]
        ]
        head = ["Finding", "Effect", "Without it", "On its own"]
        return Report(*title, self._table(head, cells), self._verdict() if len(self) > 1 else "")

    def _verdict(self) -> str:
        if self.conflict <= _NOISE + 2 * self.errors.get("conflict", 0):
            return "The findings do not conflict."
        odd = max(self.rows, key=lambda row: round(row["conflict"], 9))["finding"]
        factor = f"{2**self.conflict:.3g}" if self.conflict < 1000 else f"2^{self.conflict:.0f}"
        return (
            f"The findings conflict: together they are {factor} times rarer than if they were "
            f"unrelated. {odd} fits the others least."
        )


def explain(
    net: Network,
    target: str,
    given: Findings | None = None,
    *,
    do: Findings | None = None,
    state: object = None,
    samples: int | None = None,
    seed: int | None = None,
    precision: float = PRECISION,
) -> Explanation:
    """The findings `given`, ranked by how far `target` of `net` would move if each were withdrawn.

    The answer is the probability of `state`: by default the first of two, or the most probable of
    more. Choices for decisions, and what `do` sets, are held fixed. See `query` for `samples`,
    `seed` and `precision`.

    >>> mb.explain(mb.example("asia"), "lung", {"smoke": "yes", "xray": "yes"})[0]["finding"]
    'xray=yes'
    """
    answers, evidence = net.situation(given, do)
    model, how = answers.model, how_from("auto", samples, seed, precision)
    variable = model.variables[t := model.id(target)]
    held = [*model.decisions, *answers.forced.known]
    findings = [v for v in evidence.variables if v not in held]
    posterior, sampled = answers.query(t, evidence, how), []
    if state is not None:
        name: str | None = variable.states[variable.code(state)]
    else:
        name = variable.states[usual_state(list(posterior.values()))] if variable.states else None

    def read(found: Posterior) -> tuple[float, float]:
        sampled.append(not found.exact)
        mean = found.mean if isinstance(found, ContinuousPosterior) else found[name]
        return mean, found.stderr(name)

    def ask(kept: list[int]) -> tuple[float, float]:
        return read(answers.query(t, evidence.only([*kept, *held]), how))

    def bits(kept: list[int]) -> tuple[float, float]:
        found = answers.log_probability(evidence.only([*kept, *held]), how)
        sampled.append(isinstance(found, Sampled))
        return found / log(2), getattr(found, "stderr", 0.0) / log(2)

    (answer, error), (prior, prior_error) = read(posterior), ask([])
    together, doubt = bits(findings)
    at_once = withdrawals(answers, evidence, findings, t, variable.code(name)) if name else {}

    def withdrawn(v: int) -> Withdrawal:
        others = [u for u in findings if u != v]
        (without, error), (own, doubt) = ask(others), bits([v])
        return Withdrawal(without, ask([v])[0], own, bits(others)[0], error, doubt)

    rows: list[Row] = []
    apart = 0.0
    for v in findings:
        each = at_once.get(v) or withdrawn(v)
        apart, doubt = apart + each.own_bits, doubt + each.doubt
        effect = answer - each.without if abs(answer - each.without) > 1e-14 * abs(answer) else 0.0
        cells = (each.without, effect, each.alone, each.own_bits + each.other_bits - together)
        names = evidence.describe(v, model.variables[v]), model.names[v]
        rows.append(dict(zip(_FIELDS, (*names, *cells, error + each.error), strict=True)))
    rows.sort(key=lambda row: -abs(row["effect"]))
    errors = {"answer": error, "prior": prior_error, "conflict": doubt} if any(sampled) else None
    return Explanation(rows, variable.name, name, (prior, answer), apart - together, errors)
