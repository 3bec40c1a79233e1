"""Every family, on every level, meets every question, method, format and command.

A pair must agree with a hand-written simulation, or be refused for a reason that is listed here.
"""

import json
import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr, softmax
from scipy.stats import entropy, truncnorm

import metabn as mb

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CASES, YES_NO, ON = 60_000, ["yes", "no"], {"P": {"on": 1.5}, "N": 1}
RANKED = (2 * ndtr(0.25 / 0.3) - 1) / (ndtr(0.75 / 0.3) - ndtr(-0.25 / 0.3))


def chance(p):
    return np.stack([p, 1 - p], axis=1)


def function(p):
    return {"yes": 0.9, "no": 0.1} if p == "on" else {"yes": 0.2, "no": 0.8}


# X's distribution, and the same in NumPy: its chances, or a draw, given P=on and the number N.
FAMILIES = {
    "table": (
        mb.Table([[0.9, 0.1], [0.2, 0.8]], states=YES_NO, parents=["P"]),
        lambda on, n, rng: chance(0.2 + 0.7 * on),
    ),
    "noisy-or": (
        mb.NoisyOr({"P": {"on": 0.7}}, leak=0.1),
        lambda on, n, rng: chance(1 - 0.9 * (1 - 0.7 * on)),
    ),
    "noisy-and": (
        mb.NoisyAnd({"P": {"on": 0.7}}, leak=0.1),
        lambda on, n, rng: chance(0.9 * (1 - 0.7 * on)),
    ),
    "noisy-max": (
        mb.NoisyMax(
            {"P": {"on": {"yes": 0.5, "some": 0.3}}},
            states=["yes", "some", "no"],
            leak={"yes": 0.1},
        ),
        lambda on, n, rng: np.where(on[:, None], [0.55, 0.27, 0.18], [0.1, 0, 0.9]),
    ),
    "at-least": (mb.AtLeast(1, {"P": "on"}), lambda on, n, rng: chance(1.0 * on)),
    "ranked": (
        mb.Ranked({"P": 1}, 0.3, states=YES_NO),
        lambda on, n, rng: chance(np.where(on, RANKED, 1 - RANKED)),
    ),
    "function": (
        mb.Function(function, parents=["P"], states=YES_NO),
        lambda on, n, rng: chance(0.2 + 0.7 * on),
    ),
    "logit": (mb.Logit(-1, ON), lambda on, n, rng: chance(expit(1.5 * on + n - 1))),
    "probit": (mb.Probit(-1, ON), lambda on, n, rng: chance(ndtr(1.5 * on + n - 1))),
    "softmax": (
        mb.Softmax({"yes": (-1, ON), "some": (0, {"N": -1}), "no": (0, {})}),
        lambda on, n, rng: softmax(np.stack([1.5 * on + n - 1, -n, 0 * n], axis=1), axis=1),
    ),
    "test": (
        mb.Equation("N + P > 0.5", states=YES_NO),
        lambda on, n, rng: chance(1.0 * (n + on > 0.5)),
    ),
    "gaussian": (mb.Gaussian(0, 1, weights=ON), lambda on, n, rng: rng.normal(1.5 * on + n)),
    "skewed": (
        mb.Gaussian(0, 1, weights=ON, scale=mb.Scale([0, 1, 5], [-1, 0, 1])),
        lambda on, n, rng: rng.normal(1.5 * on + n),
    ),
    "piled": (
        mb.Gaussian(0, 1, weights=ON, scale=mb.Scale([0, 0, 5], [-1, 0, 1])),
        lambda on, n, rng: rng.normal(1.5 * on + n),
    ),
    "hurdle": (
        mb.Hurdle(mb.Logit(0, {"N": -1}, states=["0", "more"]), mb.Gaussian(0, 1, weights=ON)),
        lambda on, n, rng: rng.normal(1.5 * on + n) * (rng.random(len(n)) < expit(n)),
    ),
    "terms": (
        mb.Gaussian(0, 1, weights=ON, terms=[[-1, ["N", "below", 0], ["P", "is", "on"]]]),
        lambda on, n, rng: rng.normal(1.5 * on + n - on * np.maximum(-n, 0)),
    ),
    "linear": (mb.Equation("Normal(1.5 * P + N, 1)"), lambda on, n, rng: rng.normal(1.5 * on + n)),
    "pert": (
        mb.Equation("PERT(-3, 2 * P, 5)"),
        lambda on, n, rng: 8 * rng.beta(2.5 + on, 3.5 - on) - 3,
    ),
    "percentiles": (
        mb.Equation("Percentiles({50: 1.5 * P, 84.134: 1.5 * P + 1})"),
        lambda on, n, rng: rng.normal(1.5 * on),
    ),
    "truncated": (
        mb.Equation("TruncNormal(1.5 * P, 1, -1, 3)"),
        lambda on, n, rng: truncnorm.rvs(-1 - 1.5 * on, 3 - 1.5 * on, 1.5 * on, random_state=rng),
    ),
    "pareto": (
        mb.Equation("Pareto(6 - 3 * P, 1)"),
        lambda on, n, rng: 1 + rng.pareto(6 - 3 * on),
    ),
    "random-sum": (
        mb.Equation("RandomSum(Poisson(1 + 2 * P), Exponential(2))"),
        lambda on, n, rng: rng.gamma(rng.poisson(1 + 2 * on), 0.5),
    ),
    "bins": (
        mb.Bins("N", [0.5], states=YES_NO),
        lambda on, n, rng: chance(1.0 * (n < 0.5)),
    ),
    "curved": (mb.Equation("Normal(P + abs(N), 1)"), lambda on, n, rng: rng.normal(on + abs(n))),
}
LEVELS = ["plain", "candidate", "context"]
OURS_ALONE = {"skewed", "piled", "hurdle", "terms"}  # no other format has them
NAMED = {"pert", "percentiles", "truncated", "pareto", "random-sum"}
CONTINUOUS = {"gaussian", "linear", "curved"} | NAMED | OURS_ALONE
HYBRID = CONTINUOUS | {"logit", "probit", "softmax", "test", "bins"}
BOUNDED = {"test", "bins", "at-least", "pert", "truncated", "pareto"}  # they rule some rows out
INEXACT = HYBRID - {"gaussian", "linear", "skewed"}


@cache
def world(family, level):
    """(network, simulated cases). W tells of X, and selects Y if it is context."""
    rng, (own, simulate) = np.random.default_rng(0), FAMILIES[family]
    on, n, first = rng.random(CASES) < 0.4, rng.normal(size=CASES), rng.random(CASES) < 0.7
    lifts = {"P": {"on": -1}} if family == "bins" else {}  # it can have no other parent than N
    n -= on * bool(lifts)
    x, states = simulate(on, n, rng), np.array(own.states)
    if own.states:
        x = states[(x.cumsum(axis=1) < rng.random((CASES, 1))).sum(axis=1)]
    roots = {"P": mb.Table({"on": 0.4, "off": 0.6})}
    roots |= {"N": mb.Gaussian(0, 1, weights=lifts)} if family in HYBRID else {}
    even = dict.fromkeys(states, 1 / len(states)) if own.states else None
    other = mb.Table(even) if even else mb.Gaussian(0, 2, scale=own.scale)
    if level == "candidate":
        second = rng.choice(states, CASES) if own.states else rng.normal(0, 2, CASES)
        if family == "hurdle":
            other = mb.Hurdle(mb.Table({"0": 0.5, "more": 0.5}), other)
            second *= rng.random(CASES) < 0.5
        x = np.where(first, x, second)
    value = x  # its children weigh the score
    if family == "skewed":
        value = 1 + np.where(x < 0, x, 4 * x)
    elif family == "piled":
        value, x = 5 * np.maximum(x, 0), np.where(x < 0, -0.5, x)
    if own.states:
        rows = [[0.8, 0.2], *[[0.1, 0.9]] * (len(states) - 1)]
        child, w = mb.Table(rows, states=YES_NO, parents=["X"]), 0.1 + 0.7 * (x == "yes")
        w = np.where(rng.random(CASES) < w, "yes", "no")
    elif level == "context":
        child, w = mb.Probit(0, {"X": 1}), np.where(rng.normal(x) > 0, "yes", "no")
    else:
        child, w = mb.Gaussian(0, 1, weights={"X": 1}), rng.normal(x)
    cases = {"P": np.where(on, "on", "off"), "N": n, "X": value, "W": w}
    if level == "context":
        sure = {s: mb.Table({"yes": 1.0 * (s == "yes"), "no": 1.0 * (s == "no")}) for s in YES_NO}
        net = mb.Metanetwork({"Y": mb.Switch("W", sure)}, {**roots, "X": own, "W": child})
    elif level == "candidate":
        lower = {**roots, "X": mb.Switch("S", {"a": own, "b": other}), "W": child}
        net = mb.Metanetwork(lower, {"S": mb.Table({"a": 0.7, "b": 0.3})})
    else:
        net = mb.Network({**roots, "X": own, "W": child})
    cases |= {"Y": w, "S": np.where(first, "a", "b")}
    return net, pd.DataFrame({name: cases[name] for name in net})


class World:
    """The question is P, given one finding at the foot of the network."""

    def __init__(self, family, level):
        self.family, self.level = family, level
        self.net, self.cases = world(family, level)
        self.name = "Y" if level == "context" else "W"
        column, discrete = self.cases[self.name], self.net.states(self.name)
        self.value = "yes" if discrete else 1.0
        self.given = {self.name: self.value}
        self.fits = column == "yes" if discrete else abs(column - 1) < 0.25
        self.evidence = self.fits.mean() * (1 if discrete else 2)
        self.answer = pytest.approx((self.cases["P"][self.fits] == "on").mean(), abs=0.025)
        self.prior = pytest.approx(0.4, abs=0.025)
        self.unweighed = "density" * (family == "random-sum")  # why rows that hold X are refused
        self.exact = family not in INEXACT and not (family in CONTINUOUS and level == "context")


@pytest.fixture(params=[(f, level) for f in FAMILIES for level in LEVELS], ids="-".join)
def w(request):
    return World(*request.param)


def test_intervals_adapting_and_assessing(w):
    rows = w.cases[:400]
    if w.unweighed:
        return attempt(lambda: mb.assess(w.net, rows, "P"), w.unweighed)
    fitted = mb.fit(w.net, rows)
    posterior = fitted.query("P", w.given, interval=0.999, seed=0)
    low, high = posterior.interval("on")
    assert low < w.answer.expected < high < low + 0.35
    by_row = fitted.predict_proba([w.given] * 2, "P", interval=0.999, seed=0)
    assert by_row[["on low", "on high"]].iloc[1].tolist() == pytest.approx([low, high], abs=0.02)
    if w.level == "plain":
        later = fitted.adapt(w.cases[400:2000]).query("P", w.given, interval=0.999, seed=0)
        assert np.ptp(later.interval("on")) == pytest.approx((high - low) / 5**0.5, rel=0.25)
    found = mb.assess(w.net, rows, "P")
    assert min(found.variables["p_value"]) > 1e-4
    assert not found.independences


def test_a_counterfactual_holds_what_forcing_gives_on_average(w):
    """With no finding below the cause, nothing is known of the case."""
    forced = w.net.query(w.name, do={"P": "on"}, seed=0)
    state = "yes" if w.net.states(w.name) else None
    found = mb.counterfactual(w.net, w.name, {"P": "off"}, {"P": "on"}, seed=0)
    expected = forced[state] if state else forced.mean
    assert found.bounds(state) == pytest.approx((expected, expected), abs=0.03)


def test_an_effect_is_the_gap_between_the_simulated_groups(w):
    column = w.cases[w.name]
    means = (column == "yes" if w.net.states(w.name) else column).groupby(w.cases["P"]).mean()
    found = mb.effect(w.net, "P", w.name)
    assert found.estimate == pytest.approx(means["on"] - means["off"], abs=0.05)


def test_over_time(w):
    """P is drawn anew at each step, by way of an arc that makes no difference."""
    again = mb.Table([[0.4, 0.6]] * 2, states=["on", "off"], parents=["P[t-1]"])
    steps = mb.DynamicNetwork({**w.net, "P": again}, start={"P": w.net["P"]})
    rows = pd.DataFrame([w.given] * 2)
    for ask in (steps.filter, steps.smooth):
        assert ask(rows, "P", seed=0)["on"].tolist() == [w.answer] * 2
    assert steps.unroll(2).query("P[1]", {f"{w.name}[1]": w.value}, seed=0)["on"] == w.answer


def test_a_draft_keeps_it_through_edits(w):
    if w.family != "function":
        draft = mb.Draft(w.net).rename("P", "Q").add("Z").remove("Z")
        assert not draft.problems
        assert draft.network.query("Q", w.given, seed=0)["on"] == w.answer


def attempt(job, refusal=None):
    """The result, or None if it is refused with these words, as it then must be."""
    if not refusal:
        return job()
    with pytest.raises(mb.Error, match=refusal):
        job()


def test_methods(w):
    for method in [
        "auto",
        "enumeration",
        "elimination",
        "junction-tree",
        "rejection",
        "weighting",
        "gibbs",
        "importance",
    ]:
        options, refusal = {"method": method, "samples": 20_000, "seed": 0}, None
        if method in ("enumeration", "elimination", "junction-tree") and not w.exact:
            refusal = "exact"
        if method == "enumeration" and w.family in HYBRID:
            refusal = "cannot be enumerated"
        if method == "gibbs":
            refusal = w.unweighed
        if method == "rejection" and w.value == 1:
            refusal = "number"
        for ask in (
            lambda o: w.net.query("P", w.given, **o),
            lambda o: w.net.marginals(w.given, **o)["P"],
        ):
            if found := attempt(lambda ask=ask, options=options: ask(options), refusal):
                assert found["on"] == w.answer
                assert method != "auto" or found.exact == w.exact


def test_questions(w):
    net, given, options = w.net, w.given, {"samples": 20_000, "seed": 0}
    assert net.probability(given, **options) == pytest.approx(w.evidence, abs=0.015)
    assert net.query(["P"], given, **options)["on",] == w.answer
    assert (net.sample(8000, given, seed=0)["P"] == "on").mean() == w.answer
    forced = {"X": "yes" if net.states("X") else 1.0}
    assert net.query("P", given, do=forced, **options)["on"] == w.prior
    assert pickle.loads(pickle.dumps(net)).query("P", given, **options)["on"] == w.answer
    assert net.plan("P", given).fits == w.exact
    best = net.most_probable("P", given)
    assert abs(best.probability - (best.states["P"] == "off")) == w.answer


def test_rows(w):
    net, rows, options = w.net, pd.DataFrame([w.given, w.given]), {"samples": 10_000, "seed": 0}
    assert net.predict_proba(rows, "P", **options)["on"][0] == w.answer
    assert np.exp(net.log_likelihood(rows, **options)[0]) == pytest.approx(w.evidence, abs=0.02)
    gappy = w.cases[:30].mask(np.random.default_rng(0).random((30, len(net))) < 0.3)
    gappy = gappy.assign(X=np.nan) if w.unweighed else gappy
    assert net.impute(gappy, samples=1000, seed=0).notna().all(axis=None)
    assert net.predict(gappy, "X", samples=1000, seed=0).notna().all()


@pytest.mark.parametrize("share", [0, 0.1])
def test_fitting(w, share):
    rows = w.cases[:3000]
    gappy = rows.mask(np.random.default_rng(0).random(rows.shape) < share)
    if w.unweighed:
        return attempt(lambda: mb.fit(w.net, gappy).log_likelihood(rows), w.unweighed)
    shuffled = rows.assign(X=rows["X"].to_numpy()[::-1])  # in which X depends on nothing
    start = w.net if share or w.family == "test" else mb.fit(w.net, shuffled)
    if not share and w.family not in BOUNDED and w.net["X"].free_parameters:
        assert start.log_likelihood(shuffled).mean() > w.net.log_likelihood(shuffled).mean() + 0.01
    fitted = mb.fit(start, gappy, max_iter=4 if share else 50)
    assert all(fitted[n] != each for n, each in w.net.items() if each.free_parameters and n != "Y")
    assert [each.kind for each in fitted.values()] == [each.kind for each in w.net.values()]
    assert fitted.log_likelihood(rows).mean() == pytest.approx(
        w.net.log_likelihood(rows).mean(), abs=0.01
    )


def test_levels(w):
    if w.level == "plain":
        return
    case = w.cases.iloc[0].to_dict()
    top = "S" if w.level == "candidate" else "P"
    lower = {name: x for name, x in case.items() if name != top}
    if w.unweighed:
        return attempt(lambda: w.net.adapt([lower]), "No exact method applies to 'X'")
    adapted = w.net.adapt([lower])
    assert adapted.query(top).to_dict() == pytest.approx(w.net.query(top, lower).to_dict())
    context = {"S": "a"} if w.level == "candidate" else {"W": "yes"}
    plain = w.net.in_context(context)
    assert plain.probability(w.given, seed=0, samples=20_000) == pytest.approx(
        World(w.family, "plain").evidence if w.level == "candidate" else 1, abs=0.015
    )


def test_analyses(w):
    net, given = w.net, w.given
    assert mb.explain(net, "P", given, seed=0, samples=20_000)[0]["alone"] == w.answer
    ranking, seen = mb.sensitivity(net, "P", given, seed=0), w.cases[w.fits]
    slope = next(row["derivative"] for row in ranking if row["parameter"] == "P(P=on)")
    assert ranking.answer == w.answer
    assert slope == pytest.approx(ranking.answer * (1 - ranking.answer) / (0.4 * 0.6))
    for row in mb.next_test(net, "P", given, seed=0):
        column = seen[row["variable"]]
        column = column if net.states(row["variable"]) else pd.qcut(column, 20, duplicates="drop")
        joint = pd.crosstab(seen["P"], column, normalize=True).to_numpy()
        bits = sum(entropy(joint.sum(axis), base=2) for axis in (0, 1)) - entropy(
            joint.ravel(), base=2
        )
        assert row["information"] == pytest.approx(bits, abs=0.015)
    if net.states(w.name):
        causes = {row["variable"]: row for row in mb.importance(net, w.name, seed=0)}
        forced = (w.cases[w.name][w.cases["P"] == "on"] == "yes").mean()
        assert causes["P"]["on"] == pytest.approx(forced, abs=0.015)
    assert mb.compare(net, {"seen": given}, "P", seed=0).value("seen", "P", "on") == w.answer
    bet = {"Bet": mb.Decision(YES_NO), "Win": mb.Utility([[1, 0], [-1, -1]], parents=["Bet", "P"])}
    if w.level != "context":
        diagram = mb.Network({**net, **bet})
        assert mb.solve(diagram, given, seed=0, samples=20_000).expected_utility == w.answer


@pytest.mark.parametrize("format", ["json", "toml", "xdsl", "net", "dne", "xml", "bif", "uai"])
def test_formats(w, format, tmp_path):
    path = tmp_path / f"model.{format}"
    if format in ("json", "toml"):
        kept = w.family != "function"
    elif w.family in OURS_ALONE or w.unweighed:
        kept = False
    elif w.family == "bins":
        kept = format == "xdsl" and w.level != "candidate"
    elif w.family in HYBRID:
        linear = w.exact and w.level != "context"
        kept = (format == "net" and linear) or (
            format == "xdsl" and w.family in CONTINUOUS and w.level != "context"
        )
    else:
        kept = True
    attempt(lambda: mb.save(w.net, path), "'[XNW]'" * (not kept))
    assert path.exists() == kept
    if kept:
        target, given = "P", w.given
        if format == "uai":  # it has no names
            target, given = w.net.variables.index("P"), {w.net.variables.index(w.name): 0}
        found = mb.load(path).query(target, given, samples=20_000, seed=0)
        assert next(iter(found.values())) == w.answer


def test_commands(w, cli, tmp_path, monkeypatch):
    if w.family == "function":
        return  # it has no file
    monkeypatch.chdir(tmp_path)
    mb.save(w.net, "m.toml")
    given = ["--given", f"{w.name}={w.value}"]
    fixed = ["--seed", 0, "--samples", 20_000]
    out = cli("query", "m.toml", *given, *fixed, "--json")[1]
    assert json.loads(out)["marginals"]["P"]["on"] == w.answer
    commands = [
        ["info"],
        ["convert", "m.json"],
        ["sample", "-n", 200, "-o", "rows.csv", "--seed", 0],
        ["predict", "rows.csv", "P", "--log-likelihood", "--impute"],
        ["fit", "rows.csv", "-o", "fitted.toml"],
        ["explain", "P", *given],
        ["next-test", "P", *given],
        ["sensitivity", "P", *given],
        ["compare", "P", "--case", "seen", f"{w.name}={w.value}"],
        ["assess", "rows.csv"],
        ["report", "P", "-o", "m.html", *given, *fixed, "--precision", 0.2],
        ["separated", "P", w.name],
        ["blanket", "X"],
        ["draw", "-o", "m.svg", *given, *fixed],
        ["adapt", "one.csv", "-o", "adapted.toml"],
        ["decide"],
        ["counterfactual", w.name, "--given", "P=off", "--do", "P=on", *fixed],
        ["effect", "P", w.name],
        ["importance", w.name],
        ["edit", "--add", "Z", 'kind = "gaussian", mean = 0, sd = 1', "-o", "edited.toml"],
    ]
    w.cases[:1].to_csv("one.csv", index=False)
    refused = {"decide": "no Utility"} | (
        {} if w.net.states(w.name) else {"importance": "continuous"}
    )
    if w.unweighed:
        refused |= dict.fromkeys(["predict", "assess", *["adapt"] * (w.level != "plain")], "'X'")
    for name, *rest in commands:
        code, _, err = cli(name, "m.toml", *rest)
        assert (name, code) == (name, 2 * (name in refused)), err
        assert refused.get(name, "") in err
