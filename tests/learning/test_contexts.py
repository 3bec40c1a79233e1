import numpy as np
import pandas as pd
import pytest

import metabn as mb
from oracle import close
from randomness import binary


def site(name, a, b, x, rows=600):
    """A and B are independent, and each may differ by site; C and L never do."""
    net = mb.Network(
        {
            "A": binary([0.2, 0.8][a]),
            "B": binary([0.2, 0.8][b]),
            "C": binary([0.1, 0.7], "A"),
            "X": mb.Gaussian([0, 3][x], 1, weights={"C": {1: 2}}),
            "L": mb.Logit(-2, {"X": 1}),
        }
    )
    return net.sample(rows, seed=sum(map(ord, name))).assign(site=name)


DATA = pd.concat(
    [
        site("n", 0, 0, 0),
        site("e", 0, 0, 1),
        site("s", 1, 1, 0),
        site("w", 1, 1, 1),
        site("c", 1, 1, 1),
    ],
    ignore_index=True,
)
DAG = mb.Dag([("A", "C"), ("C", "X"), ("X", "L")], ["B"])
GROUPS = {
    "A": [["c", "s", "w"], ["e", "n"]],
    "B": [["c", "s", "w"], ["e", "n"]],
    "X": [["c", "e", "w"], ["n", "s"]],
}


@pytest.fixture(scope="module")
def sites():
    return mb.fit(DAG, DATA, context="site")


def test_groups_and_the_report(sites):
    assert (sites.groups, sites["C"].kind, sites["L"].kind) == (GROUPS, "table", "logit")
    assert sites.query("A", {"site": "e"})[1] == pytest.approx(0.2, abs=0.03)
    assert "A differs between 2 groups" in repr(sites.report)
    assert sites.report.shared == ["C", "L"]


@pytest.mark.parametrize("share", [0, 0.1])
@pytest.mark.parametrize("method", ["auto", "pc"])
def test_pooling_invents_no_arcs(share, method):
    assert {frozenset(arc) for arc in mb.learn(DATA.drop(columns="site")).graph.arcs} >= {
        frozenset("AB")
    }
    net = mb.learn(
        DATA.mask(np.random.default_rng(0).random(DATA.shape) < share),
        context="site",
        method=method,
    )
    assert {frozenset(arc) for arc in net.report.arcs} == {frozenset(arc) for arc in DAG.arcs}
    assert method == "pc" or (net.groups, net.report.undecided) == (GROUPS, [])


def test_an_arc_that_holds_in_one_context_only():
    rng, parts = np.random.default_rng(0), []
    for number in range(8):
        own = rng.dirichlet([1] * 4, (4, 4)) if number == 0 else rng.dirichlet([1] * 4, (1, 4))
        even, states = mb.Table([0.25] * 4, states=range(4)), range(4)
        child = mb.Table(np.broadcast_to(own, (4, 4, 4)), states=states, parents=["P", "Q"])
        net = mb.Network({"P": even, "Q": even, "C": child})
        parts.append(net.sample(600, seed=number).assign(site=number))
    net = mb.learn(pd.concat(parts), context="site", tiers=[["P", "Q"], ["C"]])
    assert [len(each.parents) for each in net["C"].candidates.values()].count(2) == 1
    assert net.report.arcs == [("Q", "C")]
    assert net.report.differences["C"][0].endswith("also depends on P (600 rows)")


def test_no_real_difference_gives_no_switch():
    data = site("a", 0, 1, 0, rows=6000).assign(site=np.arange(6000) % 120)
    net = mb.fit(DAG, data, context="site")
    assert (net.groups, len(net.states("site"))) == ({}, 120)


def test_likelihood_is_given_the_context(sites):
    row = DATA.iloc[0].to_dict()
    expected = sites.log_probability(row) - sites.log_probability({"site": row["site"]})
    assert sites.log_likelihood(DATA[:1])[0] == close(expected)
    del row["site"]
    assert sites.log_likelihood([row])[0] == close(sites.log_probability(row))


@pytest.mark.parametrize("file", ["m.json", "m.toml"])
def test_a_new_context_starts_common_and_learns_its_own_mix(sites, tmp_path, file):
    mb.save(sites, tmp_path / file)
    net, rows = mb.load(tmp_path / file), site("new", 0, 1, 0, rows=30)
    assert (net.groups, net.contexts) == (GROUPS, ("site",))
    with pytest.warns(UserWarning, match="New context site=new"):
        assert net.query("A", {"site": "new"})[1] == pytest.approx(0.6 * 0.8 + 0.4 * 0.2, abs=0.02)
    with pytest.warns(UserWarning, match="New context site=new"):
        before = net.log_likelihood(rows).mean()
    adapted = net.adapt(rows)
    assert adapted.log_likelihood(rows).mean() > before + 0.5
    joined = {n: [each[:-1] for each in g if "new" in each] for n, g in adapted.groups.items()}
    assert joined == {"A": [["e", "n"]], "B": [["c", "s", "w"]], "X": [["n", "s"]]}
    moved = adapted.log_likelihood(DATA) - net.log_likelihood(DATA)
    assert 0 < moved.abs().max() < 0.1  # thirty rows refine the candidates a little
    twice = net.adapt(rows[:10]).adapt(rows[10:])
    assert twice.log_likelihood(rows).tolist() == pytest.approx(
        adapted.log_likelihood(rows).tolist(), abs=0.02
    )
    with pytest.raises(mb.DataError, match="'A'"):
        net.log_likelihood(DATA.assign(A="2"))


def test_adapting_to_rows_with_gaps(sites):
    rows = site("new", 0, 1, 0, rows=40).astype({"C": object})
    rows.loc[:19, ["C", "A"]] = None
    exact = sites.adapt(rows)
    assert exact.groups["X"][1] == ["n", "s", "new"]
    rows.loc[20:25, "X"] = None  # above a logit, which has no closed form
    with pytest.warns(UserWarning, match="approximate"):
        assert sites.adapt(rows).groups == exact.groups


def test_several_context_columns():
    data = DATA.assign(big=DATA["site"].isin(list("swc")), warm=DATA["site"].isin(list("ewc")))
    data = data[data["site"] != "s"]
    net = mb.fit(DAG, data, context=["big", "warm"])
    assert net.groups["A"] == [[("False", "False"), ("False", "True")], [("True", "True")]]
    assert net.query("A", {"big": True, "warm": False})[1] == pytest.approx(0.4, abs=0.03)


@pytest.mark.parametrize("graph", [False, True])
def test_hidden_regimes(graph):
    means = {n: mb.Switch("R", {0: mb.Gaussian(0, 1), 1: mb.Gaussian(3, 1)}) for n in "XYZ"}
    truth = mb.Metanetwork(
        {**means, "A": binary(0.3), "B": binary([0.1, 0.8], "A")}, {"R": binary(0.25)}
    )
    data = truth.sample(2000, seed=0).drop(columns="R")
    net = (
        mb.fit(mb.Dag([("A", "B")], "XYZ"), data, regimes=2) if graph else mb.learn(data, regimes=2)
    )
    assert (set(net.groups), min(net["regime"].array)) == (
        set("XYZ"),
        pytest.approx(0.25, abs=0.02),
    )
    assert net.log_likelihood(data).mean() > truth.log_likelihood(data).mean() - 0.005


@pytest.mark.filterwarnings("ignore:.*were integrated")
def test_real_files_need_no_preparation(outside):
    heart = mb.learn(outside / "data" / "heart_disease_uci.csv", context="dataset_location")
    assert ("cholesterol" in heart.groups, "id" in heart, heart.report.rows) == (True, False, 920)
    wine = mb.learn(outside / "data" / "winequality-red.csv")
    assert np.isfinite(wine.log_likelihood(outside / "data" / "winequality-red.csv")).all()


def line(name, rows, level=0.0, slope=1.0, seed=0):
    x, noise = np.random.default_rng([seed, *name.encode()]).normal(size=(2, rows))
    return pd.DataFrame({"x": x, "y": 50 + level + slope * x + noise, "site": name})


LINE = mb.Dag([("x", "y")])


def test_sites_share_a_slope_and_differ_in_level():
    net = mb.fit(
        LINE, pd.concat([line("a", 60), line("b", 60, 3), line("c", 60, 6)]), context="site"
    )
    slopes = [each.weights["x"] for each in net["y"].candidates.values()]
    assert (net.states("y variant"), np.ptp(slopes) < 0.03) == (("a", "b", "c"), True)


def test_the_report_ranks_and_names_what_differs():
    rng = np.random.default_rng(0)
    third = [rng.choice([*"pqr"], 2000, p=p) for p in ([0.5, 0.45, 0.05], [0.5, 0.3, 0.2])]
    data = pd.concat([line("a", 2000), line("b", 2000, slope=-1)]).assign(k=np.concatenate(third))
    report = mb.fit(mb.Dag([("x", "y")], ["k"]), data, context="site").report
    assert list(report.differences) == list(report.strengths) == ["y", "k"]
    assert "for each unit of x (2,000 rows)" in report.differences["y"][0]
    assert any(f"{state} in " in report.differences["k"][0] for state in "qr")


def test_a_site_in_other_units_gets_its_own_candidate():
    net = mb.fit(LINE, pd.concat([line("a", 200), line("b", 200, 3)]), context="site")
    rows = line("new", 20).assign(y=lambda t: t["y"] / 38.67)
    with pytest.warns(UserWarning, match="new fits no group in y.*check the units"):
        adapted = net.adapt(rows)
    assert adapted.query("y", {"site": "new"}).mean == pytest.approx(50 / 38.67, abs=0.05)
    assert adapted.query("y", {"site": "a"}).mean == pytest.approx(50, abs=0.3)


def test_adapting_refines_as_rows_accumulate():
    net = mb.fit(LINE, pd.concat([line("a", 200), line("b", 8, 20)]), context="site")
    for seed in range(1, 6):
        net = net.adapt(line("b", 200, 20, seed=seed))
    found = net.query("y", {"site": "b", "x": 1})
    assert (found.mean, found.sd, net.cases) == pytest.approx((71, 1, 1208), abs=0.12)


@pytest.mark.parametrize("seed", range(3))
def test_sites_that_differ_only_in_who_comes(seed):
    rng, site = np.random.default_rng(seed), np.arange(2400) % 3
    x = rng.normal(30 + 15 * site, 10).clip(1)
    columns = {"a": rng.poisson(np.exp(x / 20)), "b": 100 * x / (x + 15) + rng.normal(0, 3, 2400)}
    data = pd.DataFrame({"site": site, "x": x, **columns})
    assert list(mb.fit(mb.Dag([("x", "a"), ("x", "b")]), data, context="site").groups) == ["x"]


def test_piled_candidates_find_their_own_spreads():
    z = np.random.default_rng(0).normal(size=3000)
    data = pd.DataFrame({"site": np.arange(3000) % 2})
    data["y"] = np.maximum(0, np.where(data["site"], 0.2 + 0.3 * z, 4 + z)).round(1).clip(max=7)
    piled = mb.Gaussian(0, 1, scale=mb.Scale([0, 0, 1], [-1, 0, 1]))
    net = mb.fit(mb.Network({"y": piled}), data, context="site")
    assert sorted(each.sd for each in net["y"].leaves) == pytest.approx([0.3, 1], abs=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_a_column_does_not_stand_in_for_the_regime(seed):
    rng = np.random.default_rng(seed)
    chances = {
        f"C{i}": rng.dirichlet([0.7] * size, 2) for i, size in enumerate([3, 4, 12, 5, 20, 3])
    }
    classes = {
        name: mb.Table(rows, states=[f"s{k}" for k in range(rows.shape[1])], parents=["Class"])
        for name, rows in chances.items()
    }
    truth = mb.Network({"Class": mb.Table({"a": 0.65, "b": 0.35}), **classes})
    rows = truth.sample(4000, seed=seed).drop(columns="Class")
    found = mb.learn(rows, regimes=2).predict(rows, "regime") == "1"
    agreement = (found == (truth.predict(rows, "Class") == "a")).mean()
    assert max(agreement, 1 - agreement) > 0.97
