from collections import defaultdict
from itertools import product
from math import exp, log, prod

import numpy as np
import pytest
from hypothesis import assume, given, settings
from scipy import integrate, stats

import metabn as mb
from diagrams import random_diagram, weighted_worlds
from metabn.decisions import solver
from oracle import close
from randomness import binary, rngs

WILDCATTER, YES_NO = mb.example("wildcatter"), ["yes", "no"]


def best_by_brute_force(net, knows, worlds, worth, tolerance):
    """Every policy of every decision but the last, which responds to them."""
    *earlier, last = sorted(knows, key=lambda d: len(knows[d]))
    felt = (lambda x: -exp(-worth(x) / tolerance)) if tolerance else worth

    def seen(d, world):
        return d, *[world[name] for name in knows[d]]

    slots = sorted({seen(d, world) for d in earlier for world, _ in worlds})
    assume(prod(len(net.states(slot[0])) for slot in slots) <= 300)
    values = []
    for choices in product(*[net.states(slot[0]) for slot in slots]):
        policy, sums = dict(zip(slots, choices, strict=True)), {}
        for world, p in worlds:
            if all(policy[seen(d, world)] == world[d] for d in earlier):
                sums.setdefault(seen(last, world), defaultdict(float))[world[last]] += p * felt(
                    world
                )
        values.append(sum(max(each.values()) for each in sums.values()))
    return -tolerance * log(-max(values)) if tolerance else max(values)


@settings(max_examples=200)
@given(rngs)
def test_against_every_policy(rng):
    net, chances, knows, worth = random_diagram(rng)
    recall, tolerance = rng.random() < 0.3, rng.choice([None, None, 0.5, 10.0])
    if not recall:
        kept = {d: [n for n in net[d].knows if rng.random() < 0.7] for d in knows}
        net, knows = net.replace({d: mb.Decision(net.states(d), knows=kept[d]) for d in kept}), kept
    worlds = weighted_worlds(net, chances, knows, {})
    best = mb.solve(net, recall=recall, risk_tolerance=tolerance)
    assert best.proven
    assert best.certainty_equivalent == close(
        best_by_brute_force(net, knows, worlds, worth, tolerance)
    )
    assert best.expected_utility == close(sum(x * p for x, p in best.outcomes.items()))
    for policy in best.policy.values():
        pairs = [(rule.probability, rule.utilities[rule.choice]) for rule in policy.rules]
        if tolerance:
            sure = -tolerance * log(sum(p * exp(-x / tolerance) for p, x in pairs))
            assert sure == close(best.certainty_equivalent)
        else:
            assert sum(p * x for p, x in pairs) == close(best.expected_utility)


def pigs(months, **options):
    nodes = {"ill1": binary(0.1)}
    for m in range(1, months + 1):
        nodes[f"test{m}"] = binary([0.1, 0.8], f"ill{m}")
        nodes[f"treat{m}"] = mb.Decision([0, 1], knows=[f"test{m}"])
        nodes[f"ill{m + 1}"] = binary([0.2, 0.1, 0.9, 0.5], f"ill{m}", f"treat{m}")
        nodes[f"cost{m}"] = mb.Utility(f"-100 * treat{m}")
    nodes["price"] = mb.Utility([1000, 300], parents=[f"ill{months + 1}"])
    return mb.Network(nodes, **options)


def test_the_pigs(tmp_path, cli):
    best = mb.solve(pigs(3), recall=False)
    assert (best.expected_utility, best.proven) == (close(726.8121), True)
    assert [best.policy[f"treat{m}"].choose({f"test{m}": 1}) for m in (1, 2, 3)] == ["0", "1", "1"]
    assert mb.solve(pigs(3)).expected_utility == close(729.225)
    assert "recall the earlier" in repr(mb.solve(pigs(3)))
    mb.save(pigs(3, recall=False), path := tmp_path / "pigs.toml")
    assert "726.812" in cli("decide", path)[1]
    assert "729.225" in cli("decide", path, "--recall")[1]
    back = mb.from_pyagrum(
        mb.to_pyagrum(
            mb.load(path).replace(
                {f"cost{m}": mb.Utility([0, -100], parents=[f"treat{m}"]) for m in (1, 2, 3)}
            )
        )
    )
    assert mb.solve(back).expected_utility == close(726.8121)
    with pytest.warns(UserWarning, match=r"became tables|decisions forget") as said:
        mb.save(mb.load(path), tmp_path / "pigs.xml")
    assert len(said) == 2


@pytest.mark.parametrize("tolerance", [None, 3000])
def test_many_stages_reach_the_best_but_do_not_claim_it(tolerance, monkeypatch):
    proven = mb.solve(pigs(7), recall=False, risk_tolerance=tolerance)
    monkeypatch.setattr(solver, "_MOST_BITS", 0)
    found = mb.solve(pigs(7), recall=False, risk_tolerance=tolerance)
    assert (proven.proven, found.proven, "not proven" in repr(found)) == (True, False, True)
    assert found.certainty_equivalent == close(proven.certainty_equivalent)
    with pytest.warns(UserWarning, match="not proven"):
        assert mb.value_of_information(pigs(7), "ill7", "treat7", recall=False) > 0


def test_a_long_process_that_is_seen_is_proven():
    net = pigs(60)
    net = net.replace({f"treat{m}": mb.Decision([0, 1], knows=[f"ill{m}"]) for m in range(1, 61)})
    worth = np.array([1000, 300])
    for _ in range(60):
        ill = np.array([[0.2, 0.1], [0.9, 0.5]])
        worth = (ill * worth[1] + (1 - ill) * worth[0] - [0, 100]).max(axis=1)
    best = mb.solve(net, recall=False)
    assert (best.expected_utility, best.proven) == (close(worth @ [0.9, 0.1]), True)


def test_a_cautious_wildcatter():
    best = mb.solve(WILDCATTER, risk_tolerance=200)
    assert best.certainty_equivalent == pytest.approx(5.899577)
    assert best.policy["Test"].rules[0].utilities["no"] == close(0)
    knowing = -200 * log(0.5 + 0.3 * exp(-50 / 200) + 0.2 * exp(-1))
    price = mb.value_of_information(WILDCATTER, "Oil", risk_tolerance=200)
    assert price == close(knowing - best.certainty_equivalent)
    assert mb.solve(WILDCATTER, risk_tolerance=1e-3).certainty_equivalent == close(0)
    assert mb.solve(WILDCATTER, risk_tolerance=1e9).certainty_equivalent == pytest.approx(22.5)
    assert mb.solve(WILDCATTER, do={"Oil": "wet"}).expected_utility == close(50)
    for bad in (0, -5, "high", float("nan")):
        with pytest.raises(mb.EvidenceError, match="tolerance"):
            mb.solve(WILDCATTER, risk_tolerance=bad)


def insured(loss, **more):
    return mb.Network(
        {
            "Loss": mb.Equation(loss),
            "Insure": mb.Decision(YES_NO),
            "Money": mb.Utility("-If(Insure, 12, Loss)"),
            **more,
        }
    )


def test_linked_gaussian_risks_are_exact():
    net = insured("Normal(10, 4)", Hedge=mb.Utility("0.5 * Loss + Normal(0, 1)"))
    best = mb.solve(net, risk_tolerance=2)
    assert best.exact
    worths = {"yes": -7 - (4 + 1) / 4, "no": -5 - (4 + 1) / 4}
    assert best.policy["Insure"].rules[0].utilities == close(worths)
    assert mb.solve(net, {"Loss": 13.5}).expected_utility == close(-12 + 6.75)


@pytest.mark.parametrize(
    ("loss", "tolerance", "sure"),
    [
        ("LogNormal(1, 1.5)", None, exp(1 + 1.125)),
        ("Pareto(2.5, 3)", None, 5),
        ("min(LogNormal(0, 1), 4000)", 40, 4000 + 40 * (stats.norm.logsf(log(4000)) + 0.087)),
        ("Gamma(2, 5)", 8, -16 * log(1 - 5 / 8)),
        ("Uniform(0, 3000)", 1, 3000 - log(3000)),
        ("1e9 * (Normal(0, 1) + Normal(0, 1) > 7.5)", None, 1e9 * stats.norm.sf(7.5 / 2**0.5)),
        ("RandomSum(Poisson(3), Exponential(0.5))", 6, 6 * 3 * (1 / (1 - 2 / 6) - 1)),
        (
            "min(LogNormal(1, 1), 200)",
            30,
            30
            * log(
                integrate.quad(
                    lambda z: exp(min(exp(1 + z), 200) / 30) * stats.norm.pdf(z),
                    -9,
                    9,
                    points=[log(200) - 1],
                )[0]
            ),
        ),
    ],
)
def test_continuous_losses(loss, tolerance, sure):
    best = mb.solve(insured(loss), risk_tolerance=tolerance, seed=0)
    rule = best.policy["Insure"].rules[0]
    assert rule.choice == ("yes" if sure > 12 else "no")
    assert abs(rule.utilities["no"] + sure) < 4 * rule.errors["no"] + 1e-9 < 0.03 * sure


@pytest.mark.parametrize(
    ("loss", "tolerance"),
    [("LogNormal(1, 1)", 1000), ("Exponential(0.1)", 9), ("StudentT(1)", None)],
)
def test_an_endless_risk_is_refused(loss, tolerance):
    with pytest.raises(mb.Error, match=r"tail of|worst losses in 'Money'"):
        mb.solve(insured(loss), risk_tolerance=tolerance, seed=0)


def test_a_total_over_many_repairs_is_split():
    nodes = {}
    for i in range(30):
        nodes[f"Fix{i}"] = mb.Decision(YES_NO)
        nodes[f"Fails{i}"] = mb.Table(
            [[0.01, 0.99], [0.2, 0.8]], states=YES_NO, parents=[f"Fix{i}"]
        )
        nodes[f"Loss{i}"] = mb.Equation(f"Fails{i} * Normal({i}, 1) + 2 * Fix{i}")
    nodes["Total"] = mb.Equation(" + ".join(f"Loss{i}" for i in range(30)))
    best = mb.solve(mb.Network({**nodes, "Money": mb.Utility("-Total / 2")}, recall=False))
    assert (best.exact, best.proven) == (True, True)
    assert best.expected_utility == close(-sum(min(0.2 * i, 0.01 * i + 2) for i in range(30)) / 2)


def test_an_agent_weighs_equations():
    own = {"Money": mb.Utility("-If(Insure, 12, Loss) + 1", agent="me")}
    choice = mb.Agent("me", (1, 0)).choose(insured("Gamma(2, 5)", **own), "Insure", seed=0)
    assert choice["EIU"] == pytest.approx([-11, -9], abs=0.1)
