import json
import pickle
from math import log

import numpy as np
import pytest
from hypothesis import assume, given
from scipy import stats

import metabn as mb
from metabn.examples.textbook import chance
from metabn.inference import costs
from oracle import close
from randomness import hybrid_posterior, random_hybrid, rngs, some


def test_harvest_given_its_cost():
    net, given = mb.example("harvest"), {"Cost": 6}
    found = net.marginals(given)
    assert all(each.exact for each in found.values())
    assert found["Subsidy"]["yes"] == pytest.approx(0.48817774, abs=1e-8)
    assert found["Harvest"].mean == pytest.approx(5.20945781, abs=1e-8)
    assert (found["Buys"]["yes"], found["Cost"].mean, found["Cost"].sd) == close((0.5, 6, 0))
    assert net.log_probability(given) == pytest.approx(-1.61740739, abs=1e-8)
    assert net.most_probable(given={"Cost": 5}).states == {"Subsidy": "yes", "Buys": "yes"}
    assert net.query("Buys", do={"Cost": 5})["yes"] == close(stats.norm.cdf(1))
    assert net.query("Subsidy", do=given)["yes"] == close(0.3)
    assert (net.plan("Harvest", given).fits, net.plan("Buys").fits) == (True, False)


@given(rngs)
def test_against_the_dense_joint_of_every_world(rng):
    net, worlds = random_hybrid(rng, zero_sds=0.2)
    numbers = {i: rng.normal() for i in some(rng, range(4), 3)}
    assume(all(np.linalg.det(w[3][np.ix_(list(numbers), list(numbers))]) > 1e-4 for w in worlds))
    given = {f"x{i}": x for i, x in numbers.items()}
    states, weights, means, covariances = zip(*hybrid_posterior(worlds, numbers), strict=True)
    assume(sum(weights) > 1e-200)
    assert net.log_probability(given) == pytest.approx(log(sum(weights)), abs=1e-7)
    weights, found = np.array(weights) / sum(weights), net.marginals(given)
    expected = sum(w for w, world in zip(weights, states, strict=True) if world["v1"] == "s0")
    assert [found["v1"]["s0"], net.query("v1", given)["s0"]] == pytest.approx(
        [expected] * 2, abs=1e-8
    )
    for i in set(range(4)) - set(numbers):
        centres, variances = np.array(means)[:, i], np.array(covariances)[:, i, i]
        mean = weights @ centres
        for posterior in (found[f"x{i}"], net.query(f"x{i}", given)):
            assert posterior.exact
            assert posterior.mean == pytest.approx(mean, abs=1e-7)
            assert posterior.sd**2 == pytest.approx(
                weights @ (variances + (centres - mean) ** 2), abs=1e-7
            )
        if variances.min() > 1e-6:
            below = weights @ stats.norm.cdf(0.3, centres, variances**0.5)
            assert posterior.cdf(0.3) == pytest.approx(below, abs=1e-7)
            assert posterior.cdf(posterior.quantile(0.2)) == pytest.approx(0.2)
            within = net.probability({**given, f"x{i}": mb.Between(None, 0.3)})
            assert within / net.probability(given) == pytest.approx(below, abs=1e-7)


@pytest.mark.parametrize("name", ["ecoli70", "arth150"])
def test_real_gaussian_networks(outside, name):
    nodes = json.loads((outside / "networks" / f"{name}.json").read_text())["cpds"]
    names, rng = list(nodes), np.random.default_rng(0)
    slopes = [{p: node["coefficients"][p][0] for p in node["parents"]} for node in nodes.values()]
    intercepts = [node["coefficients"]["(Intercept)"][0] for node in nodes.values()]
    variances = np.array([node["variance"][0] for node in nodes.values()])
    parts = zip(names, intercepts, variances, slopes, strict=True)
    net = mb.Network({n: mb.Gaussian(b, v**0.5, weights=w) for n, b, v, w in parts})
    spread = np.linalg.inv(np.eye(len(names)) - [[row.get(n, 0) for n in names] for row in slopes])
    world = spread @ (intercepts + variances**0.5 * rng.normal(size=len(names)))
    numbers = {i: world[i] for i in rng.choice(len(names), 12, replace=False)}
    prior = [({}, 1, spread @ intercepts, spread * variances @ spread.T)]
    [(_, density, means, covariance)] = hybrid_posterior(prior, numbers)
    given = {names[i]: x for i, x in numbers.items()}
    for found in (
        net.marginals(given),
        {n: net.query(n, given) for n in names},
        net.marginals(given),
    ):
        assert [found[n].mean for n in names] == pytest.approx(means, abs=1e-9)
        assert [found[n].sd ** 2 for n in names] == pytest.approx(covariance.diagonal(), abs=1e-9)
    assert net.log_probability(given) == close(log(density))


def test_sd_is_not_variance():
    net = mb.Network({"X": mb.Gaussian(0, 4), "Y": mb.Gaussian(0, 4, weights={"X": 0.5})})
    assert net.query("Y").sd ** 2 == close(20)


def test_a_vague_prior_loses_no_precision():
    net = mb.Network({"X": mb.Gaussian(0, 1e6), "Y": mb.Gaussian(0, 1e-3, weights={"X": 1})})
    for _ in range(2):  # the second answer comes from the whole joint
        assert net.query("X", {"Y": 2}).sd == pytest.approx(1e-3, rel=1e-6)
    assert pickle.loads(pickle.dumps(net.marginals({"Y": 2})))["X"].quantile(0.5) == close(2)


def test_redundant_certain_findings_must_agree():
    net = mb.Network(
        {"X": mb.Gaussian(0, 1), "Y": mb.Equation("0.1 * X"), "Z": mb.Equation("3 * Y + 1")}
    )
    found = net.query("X", {"Y": 0.07, "Z": 1.21})
    assert (found.mean, found.sd) == close((0.7, 0))
    with pytest.raises(mb.ImpossibleEvidence, match=r"Y=0\.07, Z=1\.3"):
        net.query("X", {"Y": 0.07, "Z": 1.3})


def test_a_point_mass_outweighs_a_density():
    flow = mb.Switch("On", {"yes": mb.Gaussian(0, 0.001), "no": mb.Gaussian(0, 0)})
    net = mb.Network({"On": chance(0.9), "Flow": flow})
    assert (net.query("On", {"Flow": 0})["no"], net.query("On", {"Flow": 1})["no"]) == (1, 0)
    assert net.probability({"Flow": 0}) == close(0.1)
    assert net.probability({"Flow": 0, "On": "yes"}) == close(0.9 * stats.norm.pdf(0, 0, 0.001))
    assert (net.query("Flow").cdf(0), net.query("Flow").quantile(0.5)) == (close(0.55), 0)


def test_far_tails():
    net = mb.Network(
        {"X": mb.Gaussian(0, 1), "B": mb.Probit(0, {"X": 1}), "L": mb.Logit(0, {"X": 20})}
    )
    assert net.log_probability({"X": mb.Between(50, None)}) == close(stats.norm.logsf(50))
    expected = stats.norm.logpdf(50) + stats.norm.logsf(50) - 1000
    assert net.log_probability({"X": 50, "B": "no", "L": "no"}) == close(expected)


def test_cancer():
    net = mb.example("cancer")
    assert net.graph.d_separated("SerumCalcium", "LungTumour", given=["Cancer"])
    blanket = {"Toxics", "Smoking", "SerumCalcium", "LungTumour", "GeneticDamage"}
    assert set(net.graph.markov_blanket("Cancer")) == blanket
    given = {"Cancer": "benign"}
    assert net.query("SerumCalcium", {**given, "LungTumour": "yes"}).mean == close(2.4)
    with pytest.raises(mb.Error, match="SerumCalcium"):
        mb.from_joint(net, net.variables)


def thermostat():
    use = mb.Switch("Season", {"cold": mb.Gaussian(9, 2), "warm": mb.Gaussian(3, 1)})
    return mb.Metanetwork(
        {"Use": use, "Bill": mb.Gaussian(0, 1, weights={"Use": 2})},
        {
            "Heat": mb.Gaussian(10, 8),
            "Season": mb.Logit(2, {"Heat": -0.2}, states=["cold", "warm"]),
        },
    )


def test_continuous_context_and_candidates():
    net = thermostat()
    assert net.query("Use", {"Heat": 10}).mean == close(6)
    odds = (
        stats.norm.pdf(5, 9, 2)
        / stats.norm.pdf(5, 3, 1)
        * stats.norm.pdf(9, 18, 17**0.5)
        / stats.norm.pdf(9, 6, 5**0.5)
    )
    adapted = net.adapt([{"Heat": 10, "Use": 5, "Bill": 0}, {"Bill": 9}])
    assert adapted.query("Season")["cold"] == close(odds / (1 + odds))
    assert net.in_context({"Season": "cold", "Heat": 0})["Use"] == net["Use"].candidates["cold"]
    with pytest.raises(mb.TooLarge, match="must give the context 'Heat'"):
        net.adapt([{"Use": 5}])
    with pytest.raises(mb.ModelError, match="'Use' still has several"):
        net.in_context({"Heat": 10})


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (mb.Gaussian(0, -1), "negative"),
        (mb.Gaussian(np.inf, 1), "finite"),
        (mb.Gaussian(0, 1, weights={"A": 2}), "'A', a discrete parent"),
        (mb.Logit(0, {"X": {"a": 1}}), "'X', a continuous parent"),
        (mb.Table([[1]], states=["a"], parents=["X"]), "continuous parent 'X'"),
        (mb.Switch("X", {0: chance(0.5)}), "must be discrete"),
    ],
)
def test_a_bad_node(node, message):
    with pytest.raises(mb.ModelError, match=f"'N': .*{message}"):
        mb.Network({"A": chance(0.5), "X": mb.Gaussian(0, 1), "N": node})


@pytest.mark.parametrize(
    "given",
    [{"Cost": "6"}, {"Cost": np.nan}, {"Cost": True}, {"Cost": {6}}, {"Buys": mb.Between(0, 1)}],
)
def test_a_finding_of_the_wrong_kind(given):
    with pytest.raises(mb.EvidenceError, match=next(iter(given))):
        mb.example("harvest").query("Subsidy", given)


def test_the_compiled_loops_agree_with_the_plain_ones(monkeypatch):
    def answer(compiled):
        monkeypatch.setattr(costs, "gaussians_compile", lambda _: compiled)
        found = mb.example("harvest").marginals({"Harvest": 6.0})["Cost"]
        return found.mean, found.sd

    assert answer(True) == pytest.approx(answer(False), rel=1e-12)


@given(rngs)
def test_repeated_questions_agree_with_a_first_one(rng):
    """Later ones are projections, unless the scales are too far apart."""
    nodes, span = {}, rng.choice([0.3, 6])
    for v in range(7):
        weights = {name: rng.normal() for name in nodes if rng.random() < 0.5}
        mean, sd = 10 ** rng.uniform(-span, span, 2)
        nodes[f"x{v}"] = mb.Gaussian(mean, sd, weights=weights)
    net = mb.Network(nodes)
    for world in net.sample(4, seed=0).to_dict("records"):
        findings = {name: world[name] for name in rng.permutation([*nodes])[: rng.integers(1, 5)]}
        first = net.marginals(findings, method="junction-tree")
        for name, found in net.marginals(findings).items():
            assert found.sd == pytest.approx(first[name].sd, rel=1e-9)
            assert found.mean == pytest.approx(first[name].mean, rel=1e-9, abs=1e-6 * found.sd)
