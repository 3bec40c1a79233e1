import json
from itertools import combinations
from math import inf

import numpy as np
import pytest
from hypothesis import given, settings

import metabn as mb
from oracle import Oracle, close
from questions import random_case, with_value
from randomness import binary, rngs

YES_NO = ["yes", "no"]
WILDCATTER, PLANT = mb.example("wildcatter"), mb.example("two-plants")
CHANCES = {"A": 1e-4, "B": 0.02, "C": 0.01}
EVENTS = {name: mb.Table({"yes": p, "no": 1 - p}) for name, p in CHANCES.items()}
BOTH = mb.AtLeast(2, {"B": "yes", "C": "yes"})
TREE = mb.Network({**EVENTS, "Both": BOTH, "Top": mb.AtLeast(1, {"A": "yes", "Both": "yes"})})


@pytest.mark.parametrize("top", [TREE["Top"], mb.Equation("A or (B and C)", states=YES_NO)])
def test_a_small_fault_tree(top):
    net = TREE.replace({"Top": top})
    table = mb.importance(net, "Top").to_pandas().set_index("variable").iloc[:, :4]
    assert table.loc["A"].tolist() == pytest.approx([0.9998, 0.333289, 3333.556, 1.4999], rel=2e-6)
    assert table.loc["B"].tolist() == pytest.approx(
        [0.009999, 0.666644, 33.66558, 2.9998], rel=2e-6
    )
    sets = mb.cut_sets(net, "Top")
    assert sets["events"] == [{"B": "yes", "C": "yes"}, {"A": "yes"}]
    assert (sets["probability"], sets.complete) == (close([2e-4, 1e-4]), True)
    assert mb.cut_sets(net, "Top", {"B": "yes"})["events"] == [{"C": "yes"}, {"A": "yes"}]
    assert mb.cut_sets(net, "Top", state="no")["order"] == [2, 2]


@settings(max_examples=80)
@given(rngs)
def test_importance_against_forcing(rng):
    net, oracle, target, findings = random_case(rng)
    found = mb.importance(net, target, findings)
    for row in found:
        forced = {}
        for state in net.states(row["variable"]):
            joint, total = oracle.joint([target], findings, {row["variable"]: state})
            forced[state] = joint.get((found.state,), 0) if total else np.nan
        assert row["on"] == pytest.approx(forced[row["state"]], nan_ok=True)
        assert any(row["off"] == pytest.approx(p, nan_ok=True) for p in forced.values())


def test_importance_above_a_number():
    found = mb.importance(
        mb.example("harvest").add({"Sold": mb.AtLeast(1, {"Buys": "yes"})}), "Sold", seed=0
    )
    rows = {row["variable"]: row for row in found}
    assert (rows["Buys"]["birnbaum"], rows["Buys"]["reduction"], found.exact) == (1, inf, False)
    on = mb.example("harvest").query("Buys", do={"Subsidy": "yes"}, seed=0)["yes"]
    assert rows["Subsidy"]["on"] == pytest.approx(on, abs=0.01)


@settings(max_examples=40)
@given(rngs)
def test_cut_sets_against_every_subset(rng):
    """Events are shared between gates, and have a common cause."""
    nodes, rows = {"Cause": binary(0.3)}, {"Cause": (["0", "1"], lambda _: [0.7, 0.3])}
    for name in (events := [f"e{i}" for i in range(6)]):
        p = 10 ** rng.uniform(-3, -0.3, 2)
        nodes[name] = binary(p, "Cause")
        rows[name] = ["0", "1"], lambda x, p=p: [1 - p[int(x["Cause"])], p[int(x["Cause"])]]
    gates = {}
    for i in range(4):
        inputs = [*[*gates][-1:], *rng.choice(events, rng.integers(1, 4), replace=False).tolist()]
        gates[f"g{i}"] = int(rng.integers(len(inputs))) + 1, inputs
        nodes[f"g{i}"] = mb.AtLeast(gates[f"g{i}"][0], dict.fromkeys(inputs, 1), states=[1, 0])

    def holds(name, failed):
        k, inputs = gates.get(name, (0, None))
        return sum(holds(each, failed) for each in inputs) >= k if inputs else name in failed

    subsets = [{*each} for n in range(7) for each in combinations(events, n) if holds("g3", each)]
    minimal = [each for each in subsets if not any(other < each for other in subsets)]
    chances = [Oracle(rows).joint([], dict.fromkeys(each, "1"))[1] for each in minimal]
    found = mb.cut_sets(mb.Network(nodes), "g3", most=3)
    assert (found["probability"], found.proven) == (close(sorted(chances)[::-1][:3]), True)
    assert all({*each} in minimal for each in found["events"])


def test_only_logic_has_cut_sets():
    with pytest.raises(mb.ModelError, match="not a logical gate"):
        mb.cut_sets(mb.example("asia"), "dysp")


def test_a_rare_chance_varies_by_a_factor():
    found = mb.sensitivity(TREE, "Top")
    assert [row["variable"] for row in found.top(3)] == ["B", "C", "A"]
    assert (found.top(3)[2]["value_low"], found.top(3)[2]["value_high"]) == close((5e-5, 2e-4))
    assert mb.sensitivity(TREE, "Top", factor=10).top(1)[0]["value_high"] == close(0.2)
    assert mb.sensitivity(TREE, "Top", spread=0.1)[0]["variable"] == "A"


def test_the_sensitivity_of_a_mean():
    found = mb.sensitivity(mb.example("harvest"), "Cost", {"Harvest": 4.0})
    slopes = dict(zip(found["parameter"], found["derivative"], strict=True))
    assert (found.exact, found.state, slopes["P(Subsidy=yes)"]) == (True, None, close(-2))
    assert found.answer == close(mb.example("harvest").query("Cost", {"Harvest": 4.0}).mean)
    assert {round(x, 6) for name, x in slopes.items() if "weight of Harvest" in name} <= {
        4,
        1.2,
        2.8,
    }
    net = mb.Network({"A": EVENTS["A"], "Loss": mb.Equation("A * PERT(1e5, 2e5, 9e5)")})
    rows = {row["parameter"]: row for row in mb.sensitivity(net, "Loss", seed=0)}
    assert rows["P(A=yes)"]["derivative"] == pytest.approx(3e5, rel=0.01)
    assert rows["Loss: high of pert"]["at_high"] == pytest.approx(31.5, rel=0.01)


@pytest.mark.parametrize(("decision", "tolerance"), [("Test", None), ("Test", 200), ("Drill", 500)])
def test_flips_against_solving_again(decision, tolerance):
    found = mb.sensitivity(WILDCATTER, decision, risk_tolerance=tolerance)

    def solved(row, x):
        name, node = row["variable"], WILDCATTER[row["variable"]]
        if row["state"] is None:
            changed = next(s for s in node.settings if row["parameter"].endswith(s.words)).changed(
                x
            )
        else:
            changed = with_value(WILDCATTER, node, row, x)
        return mb.solve(WILDCATTER.replace({name: changed}), risk_tolerance=tolerance)

    def rules(best):
        table, policy = best.network[decision], best.policy[decision]
        chances = best.network.query(table.parents).to_numpy() if table.parents else 1
        return policy.depends_on, (
            (np.ravel(chances) > 0) * (1 + table.array.argmax(-1).ravel())
        ).tolist()

    for rank, row in enumerate(found):
        step = 1e-5 * (abs(row["value"]) or 1)
        up, down = (solved(row, row["value"] + h).certainty_equivalent for h in (step, -step))
        assert row["derivative"] == pytest.approx((up - down) / (2 * step), rel=1e-5, abs=1e-6)
        assert row["at_low"] == close(solved(row, row["value_low"]).certainty_equivalent)
        assert found.answer_at(rank, row["value_high"]) == close(row["at_high"])
        usual = rules(solved(row, row["value"]))
        for flip, sign, end in ((row["flip_below"], -1, 0.001), (row["flip_above"], 1, 0.999)):
            if flip is not None:
                assert rules(solved(row, flip + sign * 1e-5)) != usual
                end = flip - sign * 1e-5
            elif row["state"] is None:
                end = row["value"] + sign * 500
            assert all(rules(solved(row, x)) == usual for x in np.linspace(row["value"], end, 4))


def test_a_flip_in_an_integrated_number():
    nodes = {"Loss": mb.Equation("Gamma(2, 5)"), "Insure": mb.Decision(YES_NO)}
    net = mb.Network({**nodes, "Money": mb.Utility("-If(Insure, 12, Loss)")})
    rows = {row["parameter"]: row for row in mb.sensitivity(net, "Insure", seed=0)}
    assert rows["Loss: scale of gamma"]["flip_above"] == pytest.approx(6, abs=0.03)
    assert rows["Money: the number 12"]["flip_below"] == pytest.approx(10, abs=0.05)
    assert "flips" not in mb.draw(mb.sensitivity(net, "Insure", seed=0)).svg
    assert "flips" in mb.draw(mb.sensitivity(net, "Insure", spread=0.3, seed=0)).svg


def test_scenarios_side_by_side(cli, tmp_path):
    table = mb.compare(PLANT, None, ["Overhaul", "Release", "Downtime"], quantiles=[0.999], seed=0)
    south = mb.solve(PLANT, {"Plant": "south"}, seed=0)
    release = south.network.query("Release", {"Plant": "south"})["yes"]
    assert table.value("south", "Release", "yes") == close(release)
    assert (
        table.to_pandas().loc[("(best policy)", "expected utility"), "south"]
        == south.expected_utility
    )
    assert table.value("north", "Downtime", "99.9%") < table.value("south", "Downtime", "99.9%")
    with pytest.raises(mb.ImpossibleEvidence, match="scenario 'odd'"):
        mb.compare(TREE, {"odd": {"A": "yes", "Top": "no"}}, "B")
    out = cli(
        "compare", "asia", "lung", "--case", "ill", "xray=yes", "-o", path := tmp_path / "a.toml"
    )[1]
    assert "0.4887" in out
    assert cli("compare", path, "lung")[1] == out


@pytest.mark.parametrize("command", ["explain", "sensitivity", "importance"])
def test_the_analyses_take_do(command, cli):
    out = json.loads(
        cli(command, "asia", "dysp", "--do", "either=yes", "-g", "xray=no", "--json")[1]
    )
    assert out["answer"] == close(mb.example("asia").query("dysp", do={"either": "yes"})["yes"])
    assert "either" not in [row["variable"] for row in out["rows"]]
