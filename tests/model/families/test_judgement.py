from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from scipy import stats

import metabn as mb
from oracle import Oracle, assert_agrees, close
from randomness import binary, random_finding, random_table, rngs, some

LEVELS = ["low", "medium", "high"]
EVEN = mb.Table(dict.fromkeys(LEVELS, 1 / 3))


@settings(max_examples=60)
@given(rngs)
def test_a_vote_against_the_oracle(rng):
    nodes, rows, states = {}, {}, {}
    for i in range(rng.integers(1, 9)):
        own = ["a", "b", "c"][: 3 if i == 1 else 2]
        nodes[f"v{i}"], row = random_table(rng, own, {p: states[p] for p in some(rng, states, 1)})
        rows[f"v{i}"], states[f"v{i}"] = (own, row), own
    inputs = {n: rng.choice(own, len(own) - 1, replace=False).tolist() for n, own in states.items()}
    k, made = int(rng.integers(len(inputs))) + 1, str(rng.choice(["up", "down"]))
    nodes["gate"], states["gate"] = (
        mb.AtLeast(k, inputs, states=["up", "down"], makes=made),
        ["up", "down"],
    )

    def row(world):
        holds = sum(world[name] in listed for name, listed in inputs.items()) >= k
        return [float(holds == (state == made)) for state in ("up", "down")]

    findings = {name: random_finding(rng, states[name]) for name in some(rng, states, 2)}
    oracle = Oracle(rows | {"gate": (states["gate"], row)})
    assert_agrees(mb.Network(nodes), oracle, ["gate", "v0"], findings)


@pytest.mark.parametrize(("k", "n", "p"), [(3, 30, 0.001), (5, 1000, 1e-9), (998, 1000, 0.999)])
def test_a_wide_vote(k, n, p):
    parts = {f"c{i}": binary(p) for i in range(n)}
    net = mb.Network({**parts, "Top": mb.AtLeast(k, dict.fromkeys(parts, 1))})
    assert net.query("Top")["yes"] == pytest.approx(stats.binom.sf(k - 1, n, p), rel=1e-9, abs=0)
    blamed = p * stats.binom.sf(k - 2, n - 1, p) / stats.binom.sf(k - 1, n, p)
    assert net.marginals({"Top": "yes"})["c7"]["1"] == close(blamed)


@pytest.mark.parametrize("combine", ["mean", "min", "max"])
def test_ranked_rows(combine):
    judged = mb.Ranked({"A": 3, "B": -1}, 0.2, states=LEVELS, combine=combine)
    net = mb.Network({"A": EVEN, "B": EVEN, "C": judged})
    for i, j in product(range(3), repeat=2):
        a, b = (i + 0.5) / 3, 1 - (j + 0.5) / 3
        means = (3 * a + b) / 4, (a + b) / 2
        centre = {"mean": means[0], "min": min(means), "max": max(means)}[combine]
        cut = stats.truncnorm(-centre / 0.2, (1 - centre) / 0.2, centre, 0.2)
        found = net.query("C", {"A": LEVELS[i], "B": LEVELS[j]}).to_numpy()
        assert found == close(np.diff(cut.cdf([0, 1 / 3, 2 / 3, 1])))


def test_ranked_goes_by_names_where_lists_run_both_ways():
    down = mb.Table(dict.fromkeys(["Very high", "middling", "Very low"], 1 / 3))
    net = mb.Network({"A": down, "B": EVEN, "C": mb.Ranked({"A": 3, "B": 1}, 0.2, states=LEVELS)})
    found = net.query("C", {"A": "Very high", "B": "low"}).to_numpy()
    assert found == pytest.approx([0.049761, 0.475120, 0.475120], abs=1e-6)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: mb.AtLeast(2, {"A": "low"}), "from 1 to its 1 inputs"),
        (lambda: mb.AtLeast(1, {"A": "lo"}), "Did you mean 'low'"),
        (lambda: mb.AtLeast(1, {"A": "low"}, states=["ok", "failed"]), "makes="),
        (lambda: mb.Ranked({"A": 1}, 0, states=LEVELS), "standard deviation"),
        (lambda: mb.Ranked({"A": 0}, 0.1, states=LEVELS), "a parent with a weight"),
        (lambda: mb.Equation("Percentiles({0.1: 2, 0.9: 5})"), "percents between 0 and 100"),
        (lambda: mb.Equation("Percentiles({10: 5, 90: 2})"), "must rise"),
        (lambda: mb.Equation("Percentiles(10, 2, 90, 5)"), "as in Percentiles"),
        (lambda: mb.Equation("RandomSum(Poisson(2), B)"), "draw anew"),
        (lambda: mb.Equation("min(Gamma(1, 9), 200,000)"), "A comma separates"),
        (lambda: mb.Utility("-A"), "not numbers"),
    ],
)
def test_slips(build, message):
    with pytest.raises(mb.ModelError, match=message):
        mb.Network({"A": EVEN, "X": build()})


@pytest.mark.parametrize(
    ("text", "points"),
    [
        ("PERT(1, 3, 9)", {q: stats.beta(2, 4, 1, 8).ppf(q) for q in (0.001, 0.5, 0.9)}),
        ("Percentiles({10: -20, 50: 45, 99.9: 900})", {0.1: -20, 0.5: 45, 0.999: 900}),
        (
            "Percentiles({0: 0, 50: 1, 90: 10})",
            {0.9: 10, stats.norm.cdf(-2 * stats.norm.ppf(0.9)): 0.01},
        ),
        ("Percentiles({5: 1, 25: 3, 50: 4, 95: 7, 100: 8})", {0.05: 1, 0.25: 3, 0.95: 7}),
        ("Percentiles({0: 1, 10: 2, 60: 3, 90: 8, 100: 9})", {0.1: 2, 0.6: 3, 0.9: 8}),
    ],
)
def test_experts_distributions(text, points, tmp_path):
    net = mb.Network({"X": mb.Equation(text)})
    mb.save(net, path := tmp_path / "x.xdsl")
    for each in (net, mb.load(path)):
        found, drawn = each.query("X", seed=0), each.sample(40_000, seed=0)["X"]
        for q, x in points.items():
            assert found.cdf(x) == pytest.approx(q, rel=0.02)
            assert (drawn < x).mean() == pytest.approx(q, abs=0.01)
    (low, a), *_, (high, b) = sorted(points.items())
    grid = np.linspace(a, b, 20_001)
    assert np.trapezoid(np.exp(net["X"].log_density(grid, {})), grid) == pytest.approx(
        high - low, abs=1e-3
    )


def test_a_random_sum():
    net = mb.Network({"S": mb.Equation("RandomSum(Poisson(100), LogNormal(0, 2))")})
    found = net.query("S", seed=1)
    assert abs(found.mean - 738.906) < 4 * found.stderr() < 20
    assert found.quantile(0.999) == pytest.approx(5853, rel=0.01)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 9])
def test_the_terms_of_a_random_sum_are_independent(count):
    nodes = {"N": mb.Table({0: 0.0, count: 1.0}), "Scale": mb.Equation("2")}
    nodes["S"] = mb.Equation("RandomSum(N, Exponential(1) * Scale)")
    nodes["K"] = mb.Equation("RandomSum(N, Bernoulli(0.2) * Bernoulli(0.5))")
    cases = mb.Network(nodes).sample(50_000, seed=count)
    assert stats.kstest(cases["S"], stats.gamma(count, scale=2).cdf).pvalue > 1e-3
    assert (cases["K"] == 0).mean() == pytest.approx(0.9**count, abs=0.008)


def test_an_amount_that_needs_an_event_can_be_observed():
    net = mb.Network({"Event": binary(0.3), "Loss": mb.Equation("Event * PERT(1, 2, 9)")})
    rows = net.sample(200, seed=0)
    found = net.predict_proba(rows[["Loss"]], "Event")["1"]
    assert found.tolist() == close((rows["Loss"] > 0).astype(float).tolist())
    assert net.adapt(rows, worth=1).query("Event")["1"] == pytest.approx(
        (rows["Loss"] > 0).mean(), abs=0.01
    )
    assert mb.assess(net, rows)
    with pytest.raises(mb.ModelError, match="No pert has low=5, mode=2, high=9"):
        mb.Network({"X": mb.Equation("PERT(5, 2, 9)")}).sample(1)
