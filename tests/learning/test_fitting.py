import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import metabn as mb
from metabn.examples.textbook import chance
from metabn.inference import costs
from metabn.learning import cases
from metabn.model import Rows
from oracle import close
from randomness import (
    binary,
    random_gate,
    random_hybrid,
    random_metanetwork,
    random_network,
    random_table,
    rngs,
)

pytestmark = pytest.mark.filterwarnings(
    "ignore:Not converged", "ignore:.*one of many", "ignore:No column bears"
)


def blanked(frame, share, seed=0):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


def test_declared_states_and_the_prior():
    net = mb.Network({"A": binary(0.5), "B": binary([0.5, 0.5], "A")})
    assert mb.fit(net, [{"A": 0, "B": 0}])["B"].array.ravel().tolist() == close(
        [2 / 3, 1 / 3, 0.5, 0.5]
    )
    assert mb.fit(net, [{"A": 0, "B": 0}], prior=0)["B"].array.tolist() == [[1, 0], [0.5, 0.5]]


@pytest.mark.parametrize("compiled", [False, True])
@settings(max_examples=20)
@given(rngs)
def test_one_em_step_against_the_oracle(compiled, rng):
    net, oracle = random_network(rng, 5, sizes=(2, 3))
    data = blanked(net.sample(12, seed=0), 0.4).assign(v1=None, w=rng.random(12))
    data["v4"] = net.sample(12, seed=0)["v4"]
    counts = {name: np.zeros(net[name].array.shape) for name in net}
    for row in data.to_dict("records"):
        worlds = list(oracle.worlds({name: row[name] for name in net if pd.notna(row[name])}))
        total = sum(p for _, p in worlds)
        for (world, p), name in product(worlds, net):
            cell = tuple(net.states(n).index(world[n]) for n in (*net[name].parents, name))
            counts[name][cell] += row["w"] * p / total
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(costs, "FEWEST_LANED_SECONDS", 0 if compiled else np.inf)
        patch.setattr(costs, "_NUMBA_SECONDS", 0)
        fitted = mb.fit(net, data, weights="w", prior=0, max_iter=1, restarts=0)
    if fitted.report.hidden and fitted.report.iterations:  # then it starts from the network itself
        for name in net:
            sums = counts[name].sum(axis=-1, keepdims=True)
            if fitted[name] is not net[name]:
                assert (fitted[name].array * sums).ravel() == pytest.approx(
                    counts[name].ravel(), abs=1e-9
                )


@settings(max_examples=25)
@given(rngs, st.sampled_from(["tables", "gates", "switches", "hybrid"]), st.sampled_from([0, 1]))
def test_em_never_loses_and_reports_its_true_likelihood(rng, kind, prior):
    if kind == "hybrid":
        net = random_hybrid(rng)[0]
    elif kind == "switches":
        net = random_metanetwork(rng, 2, random_table)[0]
    else:
        net = random_network(rng, 5, (2, 3), random_gate if kind == "gates" else random_table)[0]
    data = blanked(net.sample(150, seed=0), 0.3)
    fitted = mb.fit(net, data, prior=prior, max_iter=8)
    history = fitted.report.history
    assert (fitted.report.method, fitted.report.rows) == ("EM", 150)
    assert np.all(np.diff(history) >= 0)
    if prior == 0:
        assert history[-1] == pytest.approx(fitted.log_likelihood(data).sum(), abs=0.01)
        assert history[-1] >= net.log_likelihood(data).sum() - 0.01


def every_family():
    return mb.Network(
        {
            "A": chance(0.4),
            "B": mb.Table({"x": 0.3, "y": 0.3, "z": 0.4}),
            "Or": mb.NoisyOr({"A": {"yes": 0.7}, "B": {"x": 0.2, "z": 0.5}}, leak=0.1),
            "And": mb.NoisyAnd({"A": {"no": 0.6}, "Or": {"no": 0.3}}, leak=0.05),
            "Max": mb.NoisyMax(
                {"A": {"yes": {2: 0.3, 1: 0.4}}, "B": {"y": {1: 0.5}}},
                states=[2, 1, 0],
                leak={2: 0.05},
            ),
            "X": mb.Gaussian(1000, 2, weights={"B": {"y": 3}}),
            "Y": mb.Switch(
                "A", {"yes": mb.Gaussian(-500, 1, weights={"X": 0.5}), "no": mb.Gaussian(0, 3)}
            ),
            "L": mb.Logit(0.5, {"Y": -0.8, "A": {"yes": 1}}),
            "P": mb.Probit(-400, {"X": 0.4}),
            "S": mb.Softmax(
                {"a": (0, {}), "b": (1, {"Y": 0.5}), "c": (-1, {"Y": -0.3, "B": {"z": 1}})}
            ),
        }
    )


@pytest.mark.parametrize("share", [0, 0.1])
@pytest.mark.filterwarnings("ignore:.*were integrated")
def test_every_family_is_recovered(share):
    net, rng = every_family(), np.random.default_rng(0)
    fitted = mb.fit(net, blanked(net.sample(5000, seed=0), share), tol=1e-4)
    assert [type(each) for each in fitted.values()] == [type(each) for each in net.values()]
    assert (fitted.report.converged, fitted.report.sampled_rows > 0) == (True, share > 0)
    fresh = net.sample(20_000, seed=int(rng.integers(9) + 1))
    assert (net.log_likelihood(fresh) - fitted.log_likelihood(fresh)).mean() < 0.008
    assert fitted["Or"].arguments()["causes"]["A"]["yes"] == pytest.approx(0.7, abs=0.03)


def test_maximum_likelihood_is_least_squares_and_weights_are_repeats():
    data = mb.example("harvest").sample(300, seed=0).assign(n=np.arange(300) % 3)
    dag = mb.Dag([("Harvest", "Cost"), ("Cost", "Buys")])
    repeated = data.loc[data.index.repeat(data["n"])]
    fitted, weighted = mb.fit(dag, repeated, prior=0), mb.fit(dag, data, weights="n", prior=0)
    slope, intercept = np.polyfit(repeated["Harvest"], repeated["Cost"], 1)
    sd = np.std(repeated["Cost"] - slope * repeated["Harvest"])
    for cost in (fitted["Cost"], weighted["Cost"]):
        assert (cost.mean, cost.weights["Harvest"], cost.sd) == pytest.approx(
            (intercept, slope, sd)
        )
    assert weighted["Buys"].weights == pytest.approx(fitted["Buys"].weights)


def test_a_constant_group_keeps_some_variance():
    data = pd.DataFrame(
        {"G": ["a"] * 20 + ["b"] * 20, "X": [0.0] * 20 + list(np.linspace(1, 2, 20)), "K": 3.5}
    )
    for prior in (0, 1):
        fitted = mb.fit(mb.Dag([("G", "X")], ["K"]), data, prior=prior, kinds={"K": "continuous"})
        constant, varied = (fitted.query("X", {"G": group}) for group in "ab")
        assert (constant.mean, varied.mean) == pytest.approx((0, 1.5), abs=0.05)
        assert constant.sd < 0.1 < varied.sd
        assert fitted["K"].sd > 0


def test_a_hidden_variable_is_found_from_a_symmetric_start():
    truth = mb.Network({"H": binary(0.3), **{n: binary([0.1, 0.85], "H") for n in "abcd"}})
    data = truth.sample(4000, seed=0).drop(columns="H")
    flat = truth.replace({"H": binary(0.5), **{n: binary([0.5, 0.5], "H") for n in "abcd"}})
    for fitted in (mb.fit(flat, data), mb.fit(truth.graph, data, kinds={"H": [0, 1]})):
        assert min(fitted["H"].array) == pytest.approx(0.3, abs=0.02)
        assert fitted.report.hidden == ["H"]
    assert mb.fit(flat, data, seed=3) == mb.fit(flat, data, seed=3)
    with pytest.raises(mb.DataError, match=r"no column 'H'.*kinds="):
        mb.fit(truth.graph, data)


def test_selectors_need_to_be_seen_or_candidates_fixed():
    net = mb.example("wealth")
    data = net.sample(30_000, seed=0)
    blind = net.replace({"Economy": chance([0.5] * 3, "Country", states=("p1", "p2"))})
    fitted = mb.fit(blind, data.drop(columns="Economy"), fixed=["Wealth"], tol=1e-8)
    assert (fitted["Wealth"], fitted.levels[1].keys()) == (net["Wealth"], {"Country", "Economy"})
    assert fitted["Economy"].array[:, 0] == pytest.approx([0.9, 0.2, 0.7], abs=0.05)
    assert mb.fit(blind, data)["Wealth"].candidates["p2"].array[1, 0] == pytest.approx(
        0.5, abs=0.02
    )
    with pytest.warns(UserWarning, match="one of many"):
        mb.fit(blind, data.drop(columns="Economy"))


def test_gaps_cost_little_on_alarm(outside):
    net = mb.load(outside / "networks" / "alarm.bif.gz")
    data, fresh = net.sample(20_000, seed=0), net.sample(200_000, seed=1)
    kinds = {name: net.states(name) for name in net}
    losses = [
        (
            net.log_likelihood(fresh) - mb.fit(net.graph, each, kinds=kinds).log_likelihood(fresh)
        ).mean()
        for each in (data, blanked(data, 0.2))
    ]
    assert losses[1] < 2 * losses[0]


def test_states_that_a_csv_reader_would_eat(tmp_path):
    (tmp_path / "t.csv").write_text("A,N\nNone,1\nNA,2\nTRUE,\n01,2\n")
    fitted = mb.fit(mb.Dag([], ["A", "N"]), tmp_path / "t.csv", prior=0)
    assert fitted.query("A").to_dict() == close(dict.fromkeys(["None", "NA", "TRUE", "01"], 0.25))
    assert fitted.query("N").to_dict() == pytest.approx({"1": 1 / 3, "2": 2 / 3}, abs=1e-3)


def test_a_huge_table_is_refused_by_name():
    data = pd.DataFrame(np.random.default_rng(0).integers(2, size=(100, 41))).add_prefix("c")
    star = mb.Dag([(f"c{i}", "c40") for i in range(40)])
    with pytest.raises(mb.TooLarge, match="'c40': It has 40 parents"):
        mb.fit(star, data, families={"c40": "table"})
    assert mb.fit(star, data)["c40"].kind == "logit"


def test_a_streamed_file_gives_the_same_fit(tmp_path, monkeypatch):
    net = mb.example("harvest")
    data = net.sample(1000, seed=0)
    data.to_csv(tmp_path / "t.csv", index=False)
    expected = mb.fit(net, data).log_likelihood(data).tolist()
    monkeypatch.setattr(cases, "_MOST_KEPT", 0)
    monkeypatch.setattr(cases, "_BLOCK", 300)
    assert mb.fit(net, tmp_path / "t.csv").log_likelihood(data).tolist() == close(expected)


def test_the_commands(cli, tmp_path):
    rows, out, model = (tmp_path / name for name in ("rows.csv", "out.csv", "model.toml"))
    rows.write_text("id;work;Wealth\n=1+1;lazy;rich\n007;;rich\n3;lazy;rich\n")
    assert (
        cli("predict", "wealth", rows, "Country", "--impute", "--log-likelihood", "-o", out)[0] == 0
    )
    written = pd.read_csv(out, dtype=str)
    assert (written["id"][1], written["id"][0][0] != "=", written["work"][1]) == (
        "007",
        True,
        "hardworking",
    )
    assert float(written["P(Country=USA)"][0]) == close(0.125)
    report = json.loads(cli("fit", "Work->Wealth", rows, "-o", model, "--json")[1])
    assert (report["rows"], report["empty_cells"], mb.load(model).states("Work")) == (
        3,
        1,
        ("lazy",),
    )
    result = json.loads(cli("adapt", "wealth", rows, "-o", model, "--json")[1])
    expected = mb.example("wealth").adapt(
        [{"Work": w, "Wealth": "rich"} for w in ("lazy", None, "lazy")]
    )
    assert result["marginals"]["Economy"] == close(expected.query("Economy").to_dict())
    before = out.read_text()
    rows.write_text("Work\n" + "lazy\n" * 70_000 + "lasy\n")
    code, _, err = cli("predict", "wealth", rows, "Country", "-o", out)
    assert (code, "line 70002" in err, out.read_text()) == (2, True, before)


@pytest.mark.parametrize(("width", "states"), [(3, 3), (30, 50)])
def test_merged_rows_keep_every_distinct_row_and_its_weight(width, states):
    rng = np.random.default_rng(0)
    cells = rng.integers(states, size=(400, width), dtype=np.int8)[rng.integers(400, size=3000)]
    frame, weights = pd.DataFrame(cells), rng.random(3000)
    merged = Rows(dict(enumerate(cells.T)), 3000, weights).merged()
    expected = pd.Series(weights).groupby([frame[i] for i in frame]).sum()
    assert list(zip(*merged.columns.values(), strict=True)) == list(expected.index)
    assert merged.weights == pytest.approx(expected.to_numpy())


@pytest.mark.parametrize(("seen", "unseen"), [("calm", "storm"), ("storm", "calm")])
def test_the_weight_of_a_state_that_no_row_had_is_kept(seen, unseen):
    storm = {"Sky": {"storm": 6}}
    expert = mb.Network(
        {
            "Sky": mb.Table({"calm": 0.9, "storm": 0.1}),
            "Loss": mb.Gaussian(10, 2, weights=storm),
            "Fails": mb.Logit(-3, storm),
            "Mode": mb.Softmax({"a": (-3, storm), "b": (0, {}), "c": (0, {})}),
        }
    )
    rows = expert.sample(3000, do={"Sky": seen}, seed=0)
    net = mb.fit(expert, rows)
    assert len(net.report.kept) == 3
    assert net["Loss"].sd == pytest.approx(rows["Loss"].std(), rel=0.01)
    loss = net.query("Loss", {"Sky": unseen}, interval=0.9)
    assert loss.mean == pytest.approx(expert.query("Loss", {"Sky": unseen}).mean, abs=0.1)
    assert np.ptp(loss.interval()) > 20
    for name, state in (("Fails", "yes"), ("Mode", "a")):
        found = net.query(name, {"Sky": unseen}, interval=0.9)
        assert found[state] == pytest.approx(expert.query(name, {"Sky": unseen})[state], abs=0.03)
        assert found.interval(state) == (0, 1)


def test_a_tally_gives_the_scale_that_its_rows_do():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"Group": rng.choice(["u", "v"], 2000)})
    rows["Amount"] = rng.lognormal(1, 1, 2000).round(1)
    tally = rows.value_counts().rename("n").reset_index()
    tally.loc[len(tally)] = ["u", 99999.0, 0]
    graph = mb.Dag([("Group", "Amount")])
    tails = [
        net.query("Amount").quantile(0.99)
        for net in (mb.fit(graph, rows), mb.fit(graph, tally, weights="n"))
    ]
    assert tails[0] == pytest.approx(tails[1], rel=1e-3)
