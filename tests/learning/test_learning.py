import json
from itertools import combinations, permutations
from math import lgamma, log
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import metabn as mb
from metabn.learning.structure.scores import Scores
from metabn.model.variable import Variable
from oracle import close
from randomness import binary, rngs


def collider():
    tables = {"A": binary(0.5), "B": binary(0.4), "C": binary([0.1, 0.6, 0.7, 0.95], "A", "B")}
    return mb.Network({**tables, "D": binary([0.2, 0.8], "C"), "E": binary([0.3, 0.8], "A")})


DATA = collider().sample(5000, seed=0)


@settings(max_examples=40)
@given(rngs, st.booleans(), st.integers(0, 4))
def test_table_scores_against_counting(rng, bayesian, count):
    sizes = rng.integers(1, 6, 5).tolist()
    frame = pd.DataFrame(
        {v: rng.integers(size, size=300) // rng.integers(1, 3) for v, size in enumerate(sizes)}
    )
    scores = Scores(
        [Variable("", tuple("abcde"[:n])) for n in sizes],
        list(frame.to_numpy().T),
        "bdeu" if bayesian else "bic",
    )
    parents, r, q = list(range(1, count + 1)), sizes[0], int(np.prod(sizes[1 : count + 1]))
    expected = 0 if bayesian else -0.5 * log(300) * q * (r - 1)
    for _, group in frame.groupby(parents or np.zeros(300)):
        for n in group[0].value_counts():
            expected += (
                lgamma(n + 1 / q / r) - lgamma(1 / q / r) if bayesian else n * log(n / len(group))
            )
        expected -= bayesian * (lgamma(len(group) + 1 / q) - lgamma(1 / q))
    mask = sum(1 << v for v in parents)
    found = scores.with_each(0, mask ^ 1 << count, [count])[0] if count else scores.of(0, 0)
    assert found == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("kind", ["bic", "bdeu"])
def test_gaussian_scores_cannot_tell_equivalent_graphs_apart(kind):
    columns = list(np.random.default_rng(0).normal(size=(200, 3)).cumsum(axis=1).T)
    scores = Scores([Variable("", ())] * 3, columns, kind)
    totals = [
        scores.of(a, 0) + scores.of(b, 1 << a) + scores.of(c, 1 << a | 1 << b)
        for a, b, c in permutations(range(3))
    ]
    assert totals == pytest.approx([totals[0]] * 6, abs=0.05)


@settings(max_examples=10)
@given(rngs)
def test_the_search_finds_the_best_of_all_graphs(rng):
    tables = {
        i: binary(rng.uniform(0.05, 0.95, 2 ** min(i, 2)), *range(max(0, i - 2), i))
        for i in range(5)
    }
    data = mb.Network(tables).sample(1000, seed=0)
    scores = Scores(
        [Variable("", ("0", "1"))] * 5, [data[n].cat.codes.to_numpy() for n in data], "bic"
    )

    def best(v, before):
        return max(
            scores.of(v, sum(1 << u for u in s)) for k in range(5) for s in combinations(before, k)
        )

    optimum = max(
        sum(best(v, order[:i]) for i, v in enumerate(order)) for order in permutations(range(5))
    )
    assert mb.learn(data, score="bic", restarts=20).report.score == pytest.approx(optimum, abs=3)


@pytest.mark.parametrize("seed", range(4))
def test_two_parents_that_tell_little_apart_are_found(seed):
    nodes = {name: binary([0.5]) for name in "PQRS"}
    nodes |= {n: binary([0.9, 0.5, 0.5, 0.1], *above) for n, above in (("A", "PQ"), ("B", "RS"))}
    nodes["X"] = binary([0.9, 0.1, 0.17, 0.9], "A", "B")
    nodes |= {f"{name}{i}": binary([0.7, 0.3], name) for name in "ABX" for i in range(6)}
    graph = mb.learn(mb.Network(nodes).sample(20_000, seed=0), seed=seed).graph
    assert sum({*arc} < {*"ABX"} for arc in graph.arcs) >= 2


@pytest.mark.parametrize("options", [{}, {"score": "bdeu"}, {"method": "pc"}])
def test_the_true_class_is_found_whatever_the_order_of_columns(options):
    net = mb.learn(DATA, **options)
    assert net.graph.equivalent(collider().graph)
    assert [set(arc) for arc in net.report.undecided] == [{"A", "E"}]
    assert mb.learn(DATA[list("EDBAC")], **options) == net
    assert list(net) == list(DATA)


def test_parents_that_tell_nothing_apart_are_found():
    nodes = {"A": binary([0.5]), "B": binary([0.5]), "X": binary([0.9, 0.1, 0.1, 0.9], "A", "B")}
    learned = mb.learn(mb.Network(nodes).sample(2000, seed=0))
    assert learned.query("X", {"A": 0, "B": 0}).to_numpy().max() == pytest.approx(0.9, abs=0.04)


def test_a_state_that_comes_at_both_ends_of_a_number_is_found():
    rng = np.random.default_rng(0)
    heat = rng.normal(20, 8, 3000)
    fails = rng.random(3000) < 1 / (1 + np.exp(3 - ((heat - 20) / 6) ** 2))
    net = mb.learn(pd.DataFrame({"Heat": heat, "Fails": np.where(fails, "yes", "no")}))
    found = [net.query("Fails", {"Heat": x})["yes"] for x in (5, 20, 35)]
    assert found == pytest.approx([0.963, 0.047, 0.963], abs=0.04)


def test_slopes_that_cancel_between_groups_are_found():
    rng = np.random.default_rng(0)
    dose, sign = rng.normal(size=2000), rng.choice([-1, 1], 2000)
    rows = pd.DataFrame({"Dose": dose, "Group": np.where(sign > 0, "up", "down")})
    net = mb.learn(rows.assign(Gain=2 * sign * dose + rng.normal(size=2000)))
    assert net.query("Gain", {"Dose": 1, "Group": "up"}).mean == pytest.approx(2, abs=0.15)
    assert len(net.report.undecided) == 2


def confounded(size=3000):
    rng = np.random.default_rng(0)
    z = rng.normal(size=size)
    x = rng.random(size) < 1 / (1 + np.exp(-z))
    y = 2 * x + z + rng.normal(size=size)
    return pd.DataFrame({"Z": z, "X": np.where(x, "yes", "no"), "Y": y})


def test_a_target_keeps_the_children_that_cannot_be_its_parents():
    net = mb.learn(confounded(), tiers=["Z", "X", "Y"], target="X")
    assert net.query("X", {"Z": 0, "Y": 3})["yes"] == pytest.approx(0.982, abs=0.01)


@pytest.mark.parametrize("limit", [{"max_parents": 1}, {"method": "chow-liu"}])
def test_a_graph_that_was_left_short_of_parents_gives_no_effect(limit, tmp_path):
    rows, tiers = confounded(), ["Z", "X", "Y"]
    mb.save(mb.learn(rows, tiers=tiers, **limit), path := tmp_path / "short.toml")
    net = mb.load(path)
    for ask in (
        lambda: net.query("Y", do={"X": "yes"}),
        lambda: mb.effect(net.graph, "X", "Y", rows),
        lambda: mb.effect(mb.fit(net.graph, rows), "X", "Y"),
    ):
        with pytest.raises(mb.NotIdentified, match="Y fewer parents"):
            ask()
    enough = mb.learn(rows, tiers=tiers, max_parents=2)
    assert mb.effect(enough, "X", "Y").estimate == pytest.approx(2, abs=0.1)


def test_no_path_leads_back_to_an_earlier_tier():
    rng = np.random.default_rng(0)
    late = rng.normal(size=2000)
    between = late + rng.normal(size=2000)
    rows = pd.DataFrame(
        {"Late": late, "Between": between, "Early": between + rng.normal(size=2000)}
    )
    for seed in range(8):
        graph = mb.learn(rows, tiers=["Early", "Late"], seed=seed).graph
        assert (len(graph.arcs), "Early" in graph.descendants("Late")) == (2, False)


def test_too_many_regimes_are_refused():
    with pytest.raises(mb.DataError, match="every ten rows"):
        mb.learn(confounded(400), regimes=41)


def test_empty_cells_do_not_change_the_graph():
    one = DATA.copy()
    one.iloc[0, 0] = None
    assert set(mb.learn(one).graph.arcs) == set(mb.learn(DATA).graph.arcs)
    net = mb.learn(DATA.mask(np.random.default_rng(0).random(DATA.shape) < 0.2))
    assert (net.graph.equivalent(collider().graph), net.report.rows) == (True, 5000)


def test_trees():
    tree = mb.learn(DATA, method="chow-liu")
    assert {frozenset(arc) for arc in tree.graph.arcs} == {
        frozenset(a) for a in collider().graph.arcs
    }
    tan = mb.learn(DATA, method="tan", target="C")
    assert [len(tan[name].parents) for name in "CABDE"] == [0, 1, 2, 2, 2]


@pytest.mark.parametrize("method", ["auto", "pc"])
def test_what_the_user_knows_is_kept(method):
    options = {"required": [("D", "B")], "forbidden": [("A", "C")], "tiers": [["E"], ["A", "C"]]}
    net = mb.learn(DATA, method=method, max_parents=2, **options)
    arcs = set(net.graph.arcs)
    assert {("D", "B"), ("E", "A")} <= arcs
    assert not arcs & {("A", "C"), ("C", "E")}
    assert max(len(each.parents) for each in net.values()) <= 2
    assert ("E", "A") not in net.report.undecided


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"required": [("A", "B"), ("B", "A")]}, "cycle"),
        ({"required": [("A", "B")], "tiers": ["B", "A"]}, "also ruled out"),
        ({"forbidden": [("A", "Z")]}, "no variable 'Z'"),
        ({"method": "PC"}, "Did you mean 'pc'"),
        ({"method": "tan"}, "target"),
        ({"context": "Site"}, "Site"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(mb.Error, match=message):
        mb.learn(DATA, **options)


def test_bootstrap():
    report = mb.learn(DATA[:2000], bootstrap=10).report
    assert (report.confidence["C", "D"], report.direction["A", "C"]) == (1, 1)
    assert report.direction[report.undecided[0]] == pytest.approx(0.5, abs=0.11)


def test_the_bootstrap_has_no_faith_in_chance_patterns():
    cells = np.random.default_rng(0).integers(3, size=(1000, 20))
    rows = pd.DataFrame(np.array([*"abc"])[cells]).add_prefix("x")
    assert sum(mb.learn(rows, bootstrap=10).report.confidence.values()) < 1


@pytest.mark.parametrize("options", [{}, {"score": "bdeu"}, {"method": "pc"}])
def test_mixed_columns(options):
    truth = mb.example("harvest")
    net = mb.learn(truth.sample(5000, seed=0).assign(id=range(5000)), **options)
    assert net.graph.equivalent(truth.graph)
    assert (net["Buys"].kind, net.report.kinds.columns["id"].kind) == ("logit", "ignore")


def test_the_command(cli, tmp_path):
    DATA.to_csv(tmp_path / "t.csv", index=False)
    arguments = [
        "learn",
        tmp_path / "t.csv",
        "--require",
        "E->A",
        "--folds",
        3,
        "-o",
        tmp_path / "m.toml",
    ]
    result = json.loads(cli(*arguments, "--json")[1])
    assert result["log_loss"] == pytest.approx(-collider().log_likelihood(DATA).mean(), abs=0.01)
    assert mb.load(tmp_path / "m.toml") == mb.learn(DATA, required=[("E", "A")])
    assert result["score"] == close(mb.learn(DATA).report.score)
    assert "E -> A" in cli(*arguments)[1]


@pytest.mark.parametrize("seed", range(6))
def test_a_direction_is_not_settled_by_which_table_is_smaller(seed):
    """Cause -> Effect <- Both takes more numbers than Both -> Effect -> Cause, a near fit."""
    rng, size = np.random.default_rng(seed), 6000
    cause, (a, b) = rng.integers(12, size=size), rng.random((2, size)) < 0.35
    both = rng.random(size) < 1 - 0.9 * np.where(a, 0.3, 1) * np.where(b, 0.5, 1)
    effect = rng.logistic(size=size) < 1.5 * both - 1 + rng.normal(size=12)[cause]
    columns = {"A": a, "B": b, "Both": both, "Effect": effect, "Cause": [f"s{i}" for i in cause]}
    report = mb.learn(pd.DataFrame(columns)).report
    assert ("Cause", "Effect") in report.arcs or ("Effect", "Cause") in report.undecided
    assert {("A", "Both"), ("B", "Both")} <= set(report.arcs) - set(report.undecided)


def test_do_over_time_needs_settled_directions(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"Z": rng.normal(size=1000)})
    rows["A"] = rows["Z"] + rng.normal(size=1000)
    rows["Walk"] = rng.normal(size=1000).cumsum()
    mb.save(mb.learn(rows, lags=1), path := tmp_path / "series.toml")
    net = mb.load(path)
    for each in (net, mb.fit(net, rows), mb.Draft(net).network):
        with pytest.raises(mb.NotIdentified):
            each.forecast(rows, "A", 1, do={"Z": 2})
    with pytest.raises(mb.NotIdentified):
        net.unroll(2).query("A[1]", do={"Z[1]": 2})
    assert len(net.as_causal().forecast(rows, "A", 1, do={"Z": 2})) == 1
    settled = mb.learn(rows, lags=1, tiers=["Z", "A"])
    assert settled.forecast(rows, "A", 1, do={"Z": 2})["mean"].item() == pytest.approx(2, abs=0.2)


def test_a_saved_origin_over_time_still_opens():
    net = mb.load(Path(__file__).parents[1] / "formats/saved/version-2-origin-over-time.toml")
    assert (net.origin.undecided, net.origin.short) == ((("Load", "Heat"),), ("Heat",))
