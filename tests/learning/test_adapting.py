"""Going on from what a network has seen, and keeping that in files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import metabn as mb
from oracle import close
from randomness import binary, random_network, rngs


def cases_of(net):
    return {
        name: [np.asarray(core.cases).tolist() for core in each.cores] for name, each in net.items()
    }


@given(rngs)
def test_tables_add_their_counts(rng):
    net, _ = random_network(rng, 4)
    other = net.replace(
        {
            n: mb.Table(d.array * 0 + 1 / len(d.states), states=d.states, parents=d.parents)
            for n, d in net.items()
        }
    )
    rows, worth = other.sample(60, seed=1), rng.choice([0.5, 20])
    if not net.free_parameters:
        return
    both, at_once = net.adapt(rows[:25], worth=worth).adapt(rows[25:]), net.adapt(rows, worth=worth)
    for name, table in net.items():
        counts = worth * table.array
        np.add.at(counts, tuple(rows[n].cat.codes for n in (*table.parents, name)), 1)
        assert both[name].array == close(counts / counts.sum(-1, keepdims=True))
        assert at_once[name].array == close(both[name].array)


@pytest.mark.parametrize("offset", [0, 1e8])
def test_gaussians_equal_least_squares_on_all_the_rows(offset):
    truth = mb.Network(
        {
            "A": binary(0.3),
            "X": mb.Gaussian(offset, 1),
            "Y": mb.Gaussian(1, 2, weights={"X": 3, "A": {"1": 1}}),
        }
    )
    rows = truth.sample(300, seed=0)
    rows.loc[200:, "Y"] += 4
    found = mb.fit(truth, rows[:40], prior=0).adapt(rows[40:200]).adapt(rows[200:])["Y"]
    expected = mb.fit(truth, rows, prior=0)["Y"]
    assert (found.sd, found.weights["X"], found.cases) == pytest.approx(
        (expected.sd, expected.weights["X"], 300), rel=1e-6
    )


@pytest.mark.parametrize(
    "child",
    [
        mb.Logit(-1, {"A": {"1": 2}}),
        mb.NoisyOr({"A": {"1": 0.6}}, leak=0.1),
        mb.Softmax({"yes": (0, {"A": {"1": 2}}), "no": (0, {}), "or": (1, {})}),
    ],
)
def test_other_families_come_far_within_their_own_doubt(child):
    truth = mb.Network({"A": binary(0.4), "B": child})
    rows = truth.sample(900, seed=0)
    first = mb.fit(truth, rows[:300])
    each = first.adapt(rows[300:600]).adapt(rows[600:]), first.adapt(rows[300:])
    turn, once = (net.query("B", {"A": 1}, interval=0.95) for net in each)
    assert abs(turn["yes"] - once["yes"]) < 0.01 * np.ptp(once.interval("yes"))
    assert once["yes"] == pytest.approx(mb.fit(truth, rows).query("B", {"A": 1})["yes"], abs=0.004)


def test_an_expert_is_outweighed_by_enough_rows():
    truth = mb.Network(
        {"A": binary(0.4), "B": mb.NoisyOr({"A": {"1": 0.9}}, leak=0.2), "X": mb.Gaussian(9, 3)}
    )
    expert = truth.replace(
        {"B": mb.NoisyOr({"A": {"1": 0.3}}, leak=1e-4, cases=20), "X": mb.Gaussian(1, 1, cases=20)}
    )
    rows = truth.sample(5000, seed=0)
    assert expert.adapt(rows[:20])["X"].mean == pytest.approx((1 + rows["X"][:20].mean()) / 2)
    after = expert.adapt(rows)
    assert after.query("B", {"A": 0})["yes"] == pytest.approx(0.2, abs=0.02)
    assert (after["A"] == expert["A"], after.report.kept) == (True, ["A: no `cases` are stated"])


def test_with_no_cases_stated_it_says_what_it_took():
    with pytest.warns(UserWarning, match="10 were taken"):
        net = mb.Network({"A": binary(0.5)}).adapt([{"A": 1}] * 10)
    assert (net["A"].array[1], net["A"].cases) == (0.75, 20)


def test_gaps_move_the_numbers_but_count_as_no_cases():
    net = mb.Network({"A": mb.Table({"0": 0.5, "1": 0.5}, cases=100), "B": binary([0.1, 0.9], "A")})
    after = net.adapt([{"B": 1}] * 50)
    assert (after["A"].array[1] > 0.6, after["A"].cases) == (True, pytest.approx(100))


def test_a_metanetwork_moves_the_candidate_that_the_rows_point_to():
    cost = mb.Switch("Site", {"a": mb.Gaussian(5, 1, cases=10), "b": mb.Gaussian(50, 1)})
    meta = mb.Metanetwork({"Cost": cost}, {"Site": mb.Table({"a": 0.5, "b": 0.5})})
    after = meta.adapt(pd.DataFrame({"Cost": [6.0, 8.0] * 5}))
    assert [each.mean for each in after["Cost"].options] == pytest.approx([6, 50])


def test_a_site_grows_surer_as_its_rows_come():
    rng = np.random.default_rng(0)

    def rows(site, count):
        return pd.DataFrame({"site": site, "Y": rng.normal(5 * (site == "b"), 1, count)})

    net = mb.learn(pd.concat([rows("a", 100), rows("b", 100)]), context="site")
    before, after = (
        each.query("Y", {"site": "b"}, interval=0.95).interval()
        for each in (net, net.adapt(rows("b", 300)))
    )
    assert np.ptp(after) == pytest.approx(np.ptp(before) / 2, rel=0.2)


@pytest.mark.parametrize("suffix", ["toml", "json", "net", "dne"])
def test_cases_are_kept_in_files(suffix, tmp_path):
    truth = mb.example("harvest" if suffix in ("toml", "json") else "asia")
    net = mb.fit(truth, truth.sample(200, seed=0))
    mb.save(net, path := tmp_path / f"m.{suffix}")
    target = net.variables[-1]
    assert cases_of(back := mb.load(path)) == cases_of(net)
    assert back.query(target, interval=0.9, seed=0).interval("yes") == pytest.approx(
        net.query(target, interval=0.9, seed=0).interval("yes"),
        abs=1e-12 if suffix in ("toml", "json") else 0.01,
    )


def test_new_counts_go_into_a_colleagues_file(tmp_path, cli):
    (path := tmp_path / "m.dne").write_text(
        "bnet M { node A { states = (yes, no); probs = (0.25, 0.75); numcases = 4; }; // mine\n};"
    )
    (tmp_path / "rows.cas").write_text("// ~->[CASE-1]->~\nNumCases A\n3 yes\n1 no\n")
    assert cli("adapt", path, tmp_path / "rows.cas", "-o", path)[0] == 0
    assert (mb.load(path)["A"].array[0], mb.load(path)["A"].cases, "mine" in path.read_text()) == (
        0.5,
        8,
        True,
    )


def test_saved_experience_still_opens():
    net = mb.load(Path(__file__).parents[1] / "formats/saved/version-2-experience.toml")
    assert net.query("Load", interval=0.95).interval() == pytest.approx((9.603, 10.397), abs=1e-3)
    assert (net["Fault"].cases.tolist(), net["Alarm"].experience.hidden) == ([30, 70], ())
    assert net["Repair"].scale.cases == 100
    with pytest.raises(mb.NotIdentified, match="Fault -> Wear"):
        net.query("Wear", do={"Fault": "yes"})


def test_a_precision_that_no_longer_fits_is_refused(tmp_path):
    text = (Path(__file__).parents[1] / "formats/saved/version-2-experience.toml").read_text()
    (path := tmp_path / "m.toml").write_text(
        text.replace("sd = 2.0", "sd = 2.0\nweights.Wear.high = 1")
    )
    with pytest.raises(mb.Error, match=r"'Load'.*Delete those two"):
        mb.load(path)


def test_rows_can_lift_a_leak_of_zero():
    net = mb.Network({"A": binary(0.5), "B": mb.NoisyOr({"A": {1: 0.5}}, cases=10)})
    after = net.adapt([{"A": 0, "B": "yes"}] * 20 + [{"A": 0, "B": "no"}] * 80)
    assert after.query("B", {"A": 0})["yes"] == pytest.approx(0.2, abs=0.03)
