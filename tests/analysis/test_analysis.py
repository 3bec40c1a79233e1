import json
from math import log2, prod

import numpy as np
import pytest
from hypothesis import given, settings

import metabn as mb
from oracle import close
from questions import random_case, with_value
from randomness import (
    binary,
    grid,
    rngs,
)

BURGLARY, CALLS = mb.example("burglary"), {"JohnCalls": "yes", "MaryCalls": "yes"}


def is_plain(node):
    """Whether its labels single out each candidate, as `with_value` needs."""
    return not isinstance(node, mb.Switch) or (
        len(node.options) == len(node.candidates)
        and not any(isinstance(each, mb.Switch) for each in node.options)
    )


@settings(max_examples=80)
@given(rngs)
def test_derivatives_and_ranges_against_changed_networks(rng):
    net, _, target, findings = random_case(rng)
    found = mb.sensitivity(net, target, findings, spread=0.3)
    assert found.answer == close(net.query(target, findings)[found.state])
    sizes = np.abs(found["derivative"])
    assert (sizes[:-1] >= sizes[1:] * (1 - 1e-8)).all()
    entries = [entry for entry in found if is_plain(net[entry["variable"]])]
    zeros = [entry for entry in entries if entry["value"] in (0, 1)]
    for entry in [*entries[:2], *zeros[:2], *entries[:: max(1, len(entries) // 3)]]:

        def answer(value, name=entry["variable"], entry=entry):
            changed = net.replace({name: with_value(net, net[name], entry, value)})
            return changed.query(target, findings)[found.state]

        step = 1e-7 if entry["value"] < 0.5 else -1e-7
        slope = (answer(entry["value"] + step) - found.answer) / step
        assert entry["derivative"] == pytest.approx(slope, rel=2e-3, abs=1e-5)
        for end in ("low", "high"):
            try:
                assert entry[f"at_{end}"] == close(answer(entry[f"value_{end}"]))
            except mb.ImpossibleEvidence:
                assert entry[f"at_{end}"] == close(found.answer)


def test_the_burglary_derivative():
    found = mb.sensitivity(BURGLARY, "Burglary", CALLS)
    table = found.to_pandas().set_index("parameter")
    assert table.loc["P(Burglary=yes)", "derivative"] == pytest.approx(203.62, abs=0.005)
    assert (len(found), len(found.top(99))) == (20, 10)
    assert found.answer_at(found["parameter"].index("P(Burglary=yes)"), 0.001) == close(
        0.2841718354
    )


def test_a_wide_gate_is_not_expanded():
    causes = {f"c{i}": binary(0.1) for i in range(40)}
    net = mb.Network({**causes, "Effect": mb.NoisyOr({name: {1: 0.5} for name in causes})})
    slopes = {row["parameter"]: row["derivative"] for row in mb.sensitivity(net, "Effect")}
    assert slopes["P(c7=1 makes Effect=yes)"] == close(0.1 * 0.95**39)
    assert slopes["P(the leak makes Effect=yes)"] == close(0.95**40)


def test_findings_too_unlikely_for_a_float():
    signs = {f"s{i}": binary([1e-20, 1e-10][:: 1 if i < 32 else -1], "C") for i in range(64)}
    net = mb.Network({"C": binary(0.3), "Copy": binary([0, 1], "C"), **signs})
    findings = dict.fromkeys(signs, 1)
    slopes = {row["parameter"]: row["derivative"] for row in mb.sensitivity(net, "C", findings)}
    assert (slopes["P(C=0)"], slopes["P(s0=1 | C=0)"]) == close((1, 0.21e20))
    assert mb.next_test(net, "C", findings)[0]["share"] == close(1)


def test_a_small_budget_gives_the_same_derivatives():
    net, findings = grid(11), {"10,10": 1}
    whole = mb.sensitivity(net, "0,0", findings)
    cut = mb.sensitivity(net.with_memory(200_000), "0,0", findings)
    assert sorted(cut["derivative"]) == close(sorted(whole["derivative"]))
    with pytest.raises(mb.TooLarge):
        mb.sensitivity(net.with_memory(1000), "0,0", findings)


@settings(max_examples=30)
@given(rngs)
def test_information_against_brute_force(rng):
    net, oracle, target, findings = random_case(rng)

    def entropy(*names):
        return -sum(p * log2(p) for p in oracle.joint(names, findings)[0].values() if p)

    costs = {name: rng.uniform(1, 9) for name in net}
    found = mb.next_test(net, target, findings, costs=costs)
    assert set(found["variable"]) >= set(net) - {target, *findings}
    assert found["value"] == sorted(found["value"], reverse=True)
    for row in found:
        name = row["variable"]
        bits = entropy(target) + entropy(name) - entropy(target, name)
        assert (row["information"], row["value"]) == close((bits, bits / costs[name]))


@settings(max_examples=30)
@given(rngs)
def test_explanations_against_brute_force(rng):
    net, oracle, target, findings = random_case(rng)
    found = mb.explain(net, target, findings)

    def ask(names):
        joint, total = oracle.joint([target], {name: findings[name] for name in names})
        return joint[found.state,], total

    answer, total = ask(findings)
    assert (found.answer, found.prior, found.exact) == (close(answer), close(ask([])[0]), True)
    assert found.conflict == close(log2(prod(ask([name])[1] for name in findings) / total))
    assert sorted(found["variable"]) == sorted(findings)
    for row in found:
        (without, rest), (alone, own) = (
            ask(set(findings) - {row["variable"]}),
            ask([row["variable"]]),
        )
        assert (row["effect"], row["alone"]) == close((answer - without, alone))
        assert row["conflict"] == close(log2(own * rest / total))


@settings(max_examples=40)
@given(rngs)
def test_all_withdrawals_at_once_are_those_of_one_question_each(rng):
    net, _, target, findings = random_case(rng)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("metabn.analysis.withdrawing._FEW", 99)
        apart = {row["variable"]: row for row in mb.explain(net, target, findings)}
        patch.setattr("metabn.analysis.withdrawing._FEW", 0)
        patch.setattr("metabn.inference.costs.PLANNING_SECONDS", 1)
        for row in mb.explain(net, target, findings):
            for key in ("without", "alone", "conflict"):
                assert row[key] == pytest.approx(apart[row["variable"]][key], rel=1e-9, abs=1e-11)


def test_hybrid_networks():
    net = mb.example("harvest")
    found = mb.sensitivity(net, "Subsidy", {"Cost": 6.0})
    p = 0.48817774
    assert found["derivative"][found["parameter"].index("P(Subsidy=yes)")] == pytest.approx(
        p * (1 - p) / 0.21
    )
    assert ({*found["variable"]}, found.skipped) == ({"Subsidy", "Harvest", "Cost"}, [])
    assert mb.explain(net, "Harvest", {"Cost": 6.0})[0]["effect"] == pytest.approx(0.20945781)
    sampled = mb.explain(net, "Subsidy", {"Buys": "yes"}, samples=20_000, seed=0)
    assert (sampled.exact, "sampled" in repr(sampled)) == (False, True)
    assert abs(sampled[0]["effect"] - 0.330083) < 4 * sampled[0]["stderr"]
    bits = {row["variable"]: row["information"] for row in mb.next_test(net, "Subsidy")}
    assert bits["Cost"] > bits["Buys"] > 0.1 > bits["Harvest"] == pytest.approx(0, abs=1e-6)
    (slope, *_), p = mb.sensitivity(net, "Subsidy", {"Buys": "yes"}, among=["Subsidy"]), 0.630083
    assert slope["derivative"] == pytest.approx(p * (1 - p) / 0.21, abs=4 * slope["stderr"])


def test_choices_are_held_fixed():
    net, findings = mb.example("wildcatter"), {"Test": "yes", "Result": "closed"}
    assert mb.explain(net, "Oil", findings, state="dry")["effect"] == close([5 / 24 - 0.5])
    assert mb.next_test(net, "Oil", {"Test": "yes"})["variable"] == ["Result"]
    assert "decided for Test" in mb.next_test(net, "Oil").skipped["Result"]
    assert mb.sensitivity(net, "Oil", findings, state="dry").answer == close(5 / 24)


@pytest.mark.parametrize("job", [mb.explain, mb.next_test, mb.sensitivity])
def test_every_analysis(job, cli):
    with pytest.raises(mb.EvidenceError, match="Did you mean 'Burglary'"):
        job(BURGLARY, "Burglar")
    with pytest.raises(mb.ImpossibleEvidence):
        job(mb.example("asia"), "smoke", {"lung": "yes", "either": "no"})
    found = job(BURGLARY, "Burglary", CALLS)
    findings = [f"-g{name}={state}" for name, state in CALLS.items()]
    out = cli(job.__name__.replace("_", "-"), "burglary", "Burglary", *findings, "--json")[1]
    assert json.loads(out)["rows"][0].keys() == found.to_dict()["rows"][0].keys()
    assert found.to_pandas().shape == (len(found), len(found.fields))
    odd = mb.Network({"A\x1b": binary(0.5), "B\x1b": binary([0.2, 0.7], "A\x1b")})
    assert "\x1b" not in repr(job(odd, "A\x1b", {"B\x1b": {0, 1}}))


@pytest.mark.parametrize("cost", [0, -1, "dear", float("nan")])
def test_a_bad_cost(cost):
    with pytest.raises(mb.EvidenceError, match="cost of 'Alarm'"):
        mb.next_test(BURGLARY, "Burglary", costs={"Alarm": cost})
