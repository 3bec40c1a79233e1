import json
from collections import defaultdict
from itertools import product
from math import prod

import numpy as np
import pytest
from hypothesis import assume, given, settings

import metabn as mb
from diagrams import random_diagram, weighted_worlds
from oracle import close, marginal
from randomness import (
    binary,
    grid,
    random_finding,
    rngs,
    some,
)

WILDCATTER = mb.example("wildcatter")
YES_NO = ["yes", "no"]


def best_of_all_policies(net, recalled, worlds, worth):
    """Try every policy for the earlier decisions. The last is free in each of its situations."""
    *earlier, last = recalled

    def seen(d, world):
        return d, *[world[name] for name in recalled[d]]

    slots = sorted({seen(d, world) for d in earlier for world, _ in worlds})
    assume(prod(len(net.states(slot[0])) for slot in slots) <= 300)
    values = []
    for choices in product(*[net.states(slot[0]) for slot in slots]):
        policy, sums, total = dict(zip(slots, choices, strict=True)), {}, 0
        for world, p in worlds:
            if all(policy[seen(d, world)] == world[d] for d in earlier):
                sums.setdefault(seen(last, world), defaultdict(float))[world[last]] += p * worth(
                    world
                )
                total += p / len(net.states(last))
        values.append(sum(max(each.values()) for each in sums.values()) / total)
    return max(values)


@settings(max_examples=150)
@given(rngs)
def test_against_every_policy(rng):
    net, chances, recalled, worth = random_diagram(rng)
    early = [name for name in chances if not net.graph.ancestors(name) & set(recalled)]
    findings = {name: random_finding(rng, net.states(name)) for name in some(rng, early, 1)}
    if not (worlds := weighted_worlds(net, chances, recalled, findings)):
        with pytest.raises(mb.ImpossibleEvidence):
            mb.solve(net, findings)
        return
    best = best_of_all_policies(net, recalled, worlds, worth)
    solution = mb.solve(net, findings)
    assert solution.expected_utility == close(best)

    def applies(rule, world):
        return rule.when.items() <= world.items()

    def follows(world, but=None):
        return all(
            np.argmax(table.array[tuple(net.states(p).index(world[p]) for p in table.parents)])
            == table.states.index(world[d])
            for d, table in ((d, solution.network[d]) for d in solution.policy if d != but)
        )

    followed = [(world, p) for world, p in worlds if follows(world)]
    total, outcomes = sum(p for _, p in followed), defaultdict(float)
    for world, p in followed:
        outcomes[worth(world)] += p / total
    assert solution.outcomes == close(dict(outcomes))
    assert sum(x * p for x, p in outcomes.items()) == close(best)
    for d, policy in solution.policy.items():
        assert set(policy.depends_on) <= set(recalled[d])
        for world, _ in followed:
            assert [r.choice for r in policy.rules if applies(r, world)] == [world[d]]
            assert policy.choose(world) == world[d]
        others = [(world, p) for world, p in worlds if follows(world, but=d)]
        for rule, option in product(policy.rules, policy.options):
            part = [(x, p) for x, p in others if applies(rule, x) and x[d] == option]
            assert rule.probability == close(sum(p for _, p in part) / total)
            mean = sum(p * worth(x) for x, p in part) / total / rule.probability
            assert rule.utilities[option] == close(mean)


@settings(max_examples=40)
@given(rngs)
def test_information_is_worth_what_an_arc_adds(rng):
    net, *_ = random_diagram(rng)
    solution = mb.solve(net)
    for d in solution.policy:
        for row in mb.value_of_information(net, before=d):
            told = mb.Decision(net.states(d), knows=[*net[d].knows, row["variable"]])
            gain = mb.solve(net.replace({d: told})).expected_utility - solution.expected_utility
            assert row["value"] == close(gain)


@settings(max_examples=40)
@given(rngs)
def test_plain_questions_take_choices(rng):
    net, chances, recalled, worth = random_diagram(rng)
    choices = {d: str(rng.choice(net.states(d))) for d in recalled}
    name = str(rng.choice(list(chances)))
    findings = choices | {name: random_finding(rng, net.states(name))}
    worlds = weighted_worlds(net, chances, recalled, findings)
    total = sum(p for _, p in worlds)
    assert net.probability(findings) == close(total)
    if worlds:
        mean = sum(p * worth(world) for world, p in worlds) / total
        marginals = net.marginals(findings)
        assert sum(marginals[u].mean for u in ("u", "w", "switched")) == close(mean)
        assert mb.solve(net, findings).expected_utility == close(mean)
        for name in chances:
            expected = {key[0]: p for key, p in marginal(worlds, [name])[0].items()}
            for found in (marginals[name], net.query(name, findings)):
                assert {state: p for state, p in found.items() if p} == close(expected)


def test_wildcatter():
    solution = mb.solve(WILDCATTER)
    assert (solution.expected_utility, solution.exact) == (close(22.5), True)
    assert solution.policy["Test"].rules[0].utilities == close({"yes": 22.5, "no": 20})
    drill = solution.policy["Drill"]
    choices = {rule.when["Result"]: rule.choice for rule in drill.rules}
    assert choices == {"closed": "yes", "open": "yes", "diffuse": "no"}
    assert len(solution.to_pandas()) == 8
    assert mb.value_of_information(WILDCATTER, "Oil", before="Drill") == close(32.5)
    assert mb.value_of_information(WILDCATTER, "Result", before="Drill") == 0
    with pytest.raises(mb.EvidenceError, match="also depends on Result"):
        drill.choose({"Test": "yes"})
    with pytest.raises(mb.ImpossibleEvidence, match="never meets"):
        drill.choose({"Test": "no"})


def test_wildcatter_without_a_test_decision():
    result = WILDCATTER["Result"]
    net = mb.Network(
        {
            "Oil": WILDCATTER["Oil"],
            "Result": mb.Table(result.array[0], states=result.states, parents=["Oil"]),
            "Drill": mb.Decision(YES_NO),
            "Payoff": WILDCATTER["Payoff"],
        }
    )
    assert mb.solve(net).expected_utility == close(20)
    ranking = mb.value_of_information(net, before="Drill")
    assert (ranking["variable"], ranking["value"]) == (["Oil", "Result"], close([35, 12.5]))


def test_an_unreachable_observation():
    net = mb.Network(
        {
            "Bad": binary(0.2),
            "Test": mb.Decision([0, 1]),
            "Signal": binary([0, 0, 0.1, 0.9], "Test", "Bad"),
            "Act": mb.Decision([0, 1], knows=["Signal"]),
            "Cost": mb.Utility([0, -1], parents=["Test"]),
            "Pay": mb.Utility([[0, 0], [10, -40]], parents=["Act", "Bad"]),
        }
    )
    solution = mb.solve(net)
    assert (solution.expected_utility, solution.policy["Test"].choose()) == (close(5.4), "1")
    assert [solution.policy["Act"].choose({"Signal": s}) for s in (0, 1)] == ["1", "0"]


def test_findings_too_unlikely_for_a_float():
    signs = {f"s{i}": binary([1e-20, 1e-10][:: 1 if i < 32 else -1], "C") for i in range(64)}
    bet = {"Bet": mb.Decision([0, 1], knows=["Tip"]), "Tip": binary([0.1, 0.9], "C")}
    pay = mb.Utility([[0, 0], [-10, 10]], parents=["Bet", "C"])
    net = mb.Network({"C": binary(0.3), **signs, **bet, "Pay": pay})
    solution = mb.solve(net, dict.fromkeys(signs, 1))
    assert solution.expected_utility == close(2.7 - 0.7)
    rule = solution.policy["Bet"].rules[1]
    assert (rule.probability, rule.utilities) == (close(0.34), close({"0": 0, "1": 2 / 0.34}))


def test_context_selects_the_utility():
    candidates = {
        "p1": mb.Utility([[4, -6], [0, 0]], parents=["Lend", "Wealth"]),
        "p2": mb.Utility([-1, 0], parents=["Lend"]),
    }
    predictive, contextual = mb.example("wealth").levels
    lending = {
        "Lend": mb.Decision(YES_NO, knows=["Wealth"]),
        "Gain": mb.Switch("Economy", candidates),
    }
    net = mb.Metanetwork({**predictive, **lending}, contextual)
    assert mb.solve(net).expected_utility == close(4 * 0.69 * 0.31 - 0.31 * 0.53)
    assert mb.value_of_information(net, "Economy") == close(0.31 * 0.53)


def test_a_forbidden_option_does_not_swamp_the_others():
    pay = mb.Utility([-1e30, 1, 1.001], parents=["D"])
    assert mb.solve(mb.Network({"D": mb.Decision([*"abc"]), "U": pay})).outcomes == {1.001: 1}


def hybrid(**more):
    pay = mb.Utility([[10, -4], [0, 0]], parents=["Stock", "Buys"])
    stock = mb.Decision(YES_NO, knows=["Subsidy"])
    return mb.Network({**mb.example("harvest"), "Stock": stock, "Pay": pay, **more})


def test_a_hybrid_diagram_is_solved_with_its_error():
    solution = mb.solve(hybrid(), seed=1)
    joint = 0.300226 * 0.630083  # a subsidy, and a sale
    assert (solution.exact, "(sampled)" in repr(solution)) == (False, True)
    assert abs(solution.expected_utility - (14 * joint - 4 * 0.3)) < 4 * solution.stderr < 0.1
    assert [rule.choice for rule in solution.policy["Stock"].rules] == YES_NO
    assert solution.outcomes[10] == pytest.approx(joint, abs=0.01)
    value = mb.value_of_information(hybrid(), "Buys", seed=1, samples=20_000)
    assert abs(value - (3.00226 - 14 * joint + 1.2)) < 4 * value.stderr
    assert mb.solve(hybrid(), {"Cost": 6.0}).expected_utility == close(3)
    bet = mb.Utility([[1, -1], [0, 0]], parents=["Later", "Buys"])
    both = mb.solve(hybrid(Later=mb.Decision(YES_NO, knows=["Stock"]), Bet=bet), seed=1)
    assert abs(both.expected_utility - (16 * joint - 5 * 0.3)) < 4 * both.stderr < 0.1
    with pytest.raises(mb.ModelError, match="continuous Cost"):
        mb.solve(hybrid(Stock=mb.Decision(YES_NO, knows=["Cost"])))


def test_open_decisions_in_plain_questions():
    assert WILDCATTER.query("Oil", {"Drill": "yes"})["dry"] == close(0.5)
    marginals = WILDCATTER.marginals({"Test": "yes"})
    assert (marginals.waiting, marginals["Result"]["open"]) == (["Drill", "Payoff"], close(0.35))
    for ask in (lambda: marginals["Payoff"], lambda: WILDCATTER.sample(5, {"Test": "no"})):
        with pytest.raises(mb.EvidenceError, match=r"decided for Drill \(yes, no\)"):
            ask()
    with pytest.raises(mb.EvidenceError, match="decided for Test"):
        mb.solve(WILDCATTER, {"Result": "open"})
    with pytest.raises(mb.ImpossibleEvidence, match="Test=no, Result=open"):
        WILDCATTER.query("Oil", {"Test": "no", "Result": "open"})
    assert set(WILDCATTER.sample(50, do={"Test": "no", "Drill": "no"}, seed=0)["Payoff"]) == {0}


@pytest.mark.parametrize("method", ["rejection", "weighting", "gibbs", "importance"])
def test_samplers_take_choices(method):
    findings = {"Test": "yes", "Result": "open", "Drill": "yes"}
    payoff = WILDCATTER.query("Payoff", findings, method=method, samples=20_000, seed=0)
    assert abs(payoff.mean - 230 / 7) < 4 * payoff.stderr()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"Drill": mb.Decision(YES_NO)}, "'Test' and 'Drill' have no definite order"),
        ({"Drill": mb.Decision(YES_NO, knows=["Cost"])}, "utility 'Cost' cannot have children"),
        ({"Drill": mb.Decision(YES_NO, knows=["Rezult"])}, "Did you mean 'Result'"),
        ({"Cost": mb.Utility({"yes": -10}, parents=["Test"])}, "'Cost'.*Test=no is missing"),
        ({"Cost": mb.Utility([1, np.nan], parents=["Test"])}, "'Cost'.*Test=no is nan"),
        ({"Cost": mb.Utility([1, 2, 3], parents=["Test"])}, "'Cost'.*shape"),
        ({"Cost": mb.Switch("Test", {"yes": mb.Utility(1), "no": mb.Gaussian(0, 1)})}, "all be"),
        ({"Drill": mb.Switch("Test", dict.fromkeys(YES_NO, mb.Decision(YES_NO)))}, "candidate"),
    ],
)
def test_a_bad_diagram(changes, message):
    with pytest.raises(mb.ModelError, match=message):
        mb.solve(WILDCATTER.replace(changes))


def test_information_must_come_in_time():
    with pytest.raises(mb.ModelError, match="'Result' cannot be known at 'Test'"):
        mb.value_of_information(WILDCATTER, "Result", before="Test")
    with pytest.raises(mb.ModelError, match="'Oil' is not a Decision"):
        mb.value_of_information(WILDCATTER, "Result", before="Oil")


def test_reordering_states_cannot_flip_a_utility():
    flipped = WILDCATTER.replace({"Oil": mb.Table({"soaking": 0.2, "wet": 0.3, "dry": 0.5})})
    assert mb.solve(flipped).expected_utility == close(22.5)


def test_an_oversized_policy_is_refused():
    lattice = grid(5)
    guess = mb.Decision([0, 1], knows=[name for name in lattice if name != "3,3"])
    pay = mb.Utility(np.eye(2), parents=["Guess", "3,3"])
    assert (
        len(
            mb.solve(mb.Network({**lattice, "Guess": guess, "Pay": pay})).policy["Guess"].depends_on
        )
        == 6
    )
    signs = {f"s{i}": binary([0.3, 0.6], "3,3") for i in range(40)}
    guess = mb.Decision([0, 1], knows=list(signs))
    with pytest.raises(mb.TooLarge, match="out of reach"):
        mb.solve(mb.Network({**lattice, **signs, "Guess": guess, "Pay": pay}))


def test_the_command(cli):
    assert json.loads(cli("decide", "wildcatter", "--json")[1])["expected_utility"] == close(22.5)
    priced = cli("decide", "wildcatter", "--information", "Oil", "--at", "Drill", "--json")
    assert json.loads(priced[1])["value"] == close(32.5)
    assert cli("decide", "wildcatter", "--responsible")[0] == cli("decide", "asia")[0] == 2
    code, out, err = cli("query", "wildcatter")
    assert (code, "Oil" in out, "wait for a choice" in err) == (0, True, True)


def test_outcomes_that_cannot_be_listed_are_left_out():
    coins = {f"C{i}": mb.Table({"heads": 0.5, "tails": 0.5}) for i in range(24)}
    prizes = {f"U{i}": mb.Utility([2**i, 0], parents=[f"C{i}"]) for i in range(24)}
    best = mb.solve(mb.Network({**coins, **prizes}))
    assert best.expected_utility == (2**24 - 1) / 2
    assert best.to_dict()["outcomes"] is None
    with pytest.raises(mb.TooLarge, match="too many values"):
        _ = best.outcomes
