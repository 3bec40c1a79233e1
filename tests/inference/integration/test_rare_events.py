"""Rare events, heavy tails and ill-scaled numbers, against values from closed forms."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import metabn as mb
from metabn import Between, Equation, Gaussian, Network

YES_NO = ["yes", "no"]
pytestmark = pytest.mark.filterwarnings("ignore:.*were integrated", "ignore:These cases")


def chance(p):
    return mb.Table({"yes": p, "no": 1 - p})


def holds(value, error, truth):
    """The error bar covers the truth, and two errors are within 1% of it."""
    return abs(value - truth) <= 4 * error + 1e-9 * abs(truth) and error <= 0.0052 * abs(truth)


PLANT = Network({"Top": chance(1e-6), "Loss": Equation("LogNormal(7, 0.5) + If(Top, 1e10, 0)")})
ALARM = Network(
    {
        "Fault": chance(1e-4),
        "X": Equation("Uniform(0, 1) + If(Fault, 10, 0)"),
        "Alarm": mb.Logit(np.log(1e-4), {"X": 1.5}),
    }
)


def test_a_tail_that_plain_draws_never_reach():
    found = PLANT.query("Top", {"Loss": Between(1e4, None)}, seed=0)
    usual = (1 - 1e-6) * stats.lognorm(0.5, scale=np.exp(7)).sf(1e4)
    assert holds(found["yes"], found.stderr("yes"), 1e-6 / (1e-6 + usual))


def test_a_rare_state_carries_the_mean():
    found = PLANT.query("Loss", seed=0)
    assert holds(found.mean, found.stderr(), np.exp(7.125) + 1e4)


def test_more_precision_can_be_asked_for():
    found = PLANT.query("Top", {"Loss": Between(1e4, None)}, seed=0, precision=5e-4)
    assert abs(found["yes"] - 0.168930) < 4 * found.stderr("yes") + 1e-6 < 1.8e-4
    with pytest.raises(mb.EvidenceError, match="precision"):
        PLANT.query("Loss", precision=0)


def test_a_rare_failure_decides():
    net = Network(
        {
            "Load": Equation("LogNormal(0, 0.5)"),
            "Fails": Equation("Load > 10", states=YES_NO),
            "Act": mb.Decision(["barrier", "nothing"]),
            "Money": mb.Utility([[-1e3, -1e3], [-1e10, 0]], parents=["Act", "Fails"]),
        }
    )
    (rule,) = mb.solve(net, seed=0).policy["Act"].rules
    truth = -1e10 * stats.lognorm(0.5).sf(10)
    assert rule.choice == "barrier"
    assert holds(rule.utilities["nothing"], rule.errors["nothing"], truth)


def test_a_rare_cause_inside_an_equation():
    net = Network({"K": Equation("Bernoulli(0.000001)"), "Y": Equation("Normal(10 * K, 2)")})
    truth = special.expit(special.logit(1e-6) + 12.5)
    assert net.query("K", {"Y": 10}).mean == pytest.approx(truth)
    assert net.sample(20_000, {"Y": 10}, seed=0)["K"].mean() == pytest.approx(truth, abs=0.012)


def test_rows_sum_over_a_rare_cause():
    found = ALARM.predict_proba(pd.DataFrame({"Alarm": ["yes"]}), "Fault", seed=0)
    fault, fine = (
        np.diff(np.logaddexp(0, np.log(1e-4) + 1.5 * np.array([a, a + 1]))) for a in (10, 0)
    )
    truth = (1e-4 * fault / (1e-4 * fault + (1 - 1e-4) * fine)).item()
    assert holds(found["yes"][0], found.attrs["stderr"][0], truth)


def test_em_learns_a_rare_cause_from_its_effect():
    rows = pd.DataFrame({"Alarm": ["yes"] * 10 + ["no"] * 990})
    with pytest.warns(UserWarning, match="converge"):
        fitted = mb.fit(ALARM, rows, max_iter=1)
    assert fitted.query("Alarm", seed=0)["yes"] > 5 * ALARM.query("Alarm", seed=0)["yes"]


@pytest.mark.parametrize("seed", range(5))
def test_heavy_tails(seed):
    def posterior(text):
        return Network({"X": Equation(text)}).query("X", seed=seed)

    assert holds((found := posterior("LogNormal(0, 4)")).mean, found.stderr(), np.exp(8))
    far = posterior("Gamma(2, 3)").quantile(1 - 1e-7)
    assert holds(far, far.stderr, stats.gamma(2, scale=3).isf(1e-7))
    beyond = posterior("LogNormal(0, 2)").tail_mean(0.999)
    assert holds(beyond, beyond.stderr, np.exp(2) * stats.norm.sf(stats.norm.isf(1e-3) - 2) / 1e-3)


def test_a_mean_that_does_not_exist_is_refused():
    found = Network({"X": Equation("StudentT(1)")}).query("X", seed=0)
    with pytest.raises(mb.TooFewSamples, match="no mean"):
        float(found.mean)
    assert found.quantile(0.75) == pytest.approx(1, rel=0.02)


def test_a_wide_vote_is_exact():
    parts = {f"C{i}": chance(0.001) for i in range(30)}
    found = Network({**parts, "T": Equation(" + ".join(parts) + " >= 3", states=YES_NO)}).query("T")
    assert (found.exact, found["yes"]) == (True, pytest.approx(stats.binom(30, 0.001).sf(2)))


def test_a_continuous_leaf_leaves_the_rest_exact():
    found = PLANT.marginals(seed=0)
    assert (found["Top"].exact, found["Loss"].exact) == (True, False)
    assert found["Top"]["yes"] == pytest.approx(1e-6, rel=1e-12)
    assert "1.00e-06" in repr(found["Top"])


def growing(steps):
    links = {f"X{i}": Gaussian(0, 1, weights={f"X{i - 1}": 1.5}) for i in range(1, steps)}
    return {"X0": Gaussian(0, 1), **links}


def test_a_growing_chain_keeps_its_digits():
    sensors = {f"Y{i}": Gaussian(0, 1, weights={f"X{i}": 1}) for i in range(100)}
    found = Network(growing(100) | sensors).query("X99", dict.fromkeys(sensors, 1.0))
    assert (found.mean, found.sd) == pytest.approx((1.23472, 0.851195), rel=1e-5)
    net, given = Network(growing(100)), {f"X{i}": 1.0 for i in range(100) if i != 98}
    assert [net.query("X98", given).mean for _ in range(4)] == pytest.approx([3 / 3.25] * 4)


def test_large_offsets():
    ends = {s: Gaussian(d, 1e-3, weights={"Start": 1}) for s, d in (("yes", 0.02), ("no", 0))}
    net = Network(
        {"Late": chance(0.5), "Start": Gaussian(1e9, 1e-3), "End": mb.Switch("Late", ends)}
    )
    assert net.query("Late", {"Start": 1e9, "End": 1e9 + 0.02})["no"] < 1e-80


def test_a_narrow_interval():
    widths = {"yes": Gaussian(0, 1), "no": Gaussian(0, 2)}
    net = Network({"S": chance(0.5), "X": mb.Switch("S", widths)})
    assert net.query("S", {"X": Between(0, 1e-15)})["yes"] == pytest.approx(2 / 3)


def test_decimals_compare_as_they_are_written():
    net = Network(
        {
            "S": chance(0.5),
            "A": Equation("If(S, 0.1, 0.2)"),
            "T": Equation("A + 0.2 == 0.3", states=YES_NO),
        }
    )
    assert net.query("T")["yes"] == pytest.approx(0.5)


def test_many_sensors():
    sensors = {f"S{i}": Gaussian(0, 1, weights={"X": 1}) for i in range(3000)}
    found = Network({"X": Gaussian(0, 1), **sensors}).query("X", dict.fromkeys(sensors, 2.0))
    assert (found.mean, found.sd) == pytest.approx((6000 / 3001, 3001**-0.5))


def test_bars_stay_within_the_range():
    assert " -" not in repr(PLANT.query("Loss", seed=0))
    count = Network({"N": Equation("Poisson(0.5)")}).query("N", seed=0)
    assert [line.split()[0] for line in repr(count).splitlines()[1:]] == ["0", "1", "2", "3"]


def test_a_named_sampler_that_misses_the_tail_owns_up():
    found = PLANT.query("Loss", method="rejection", samples=5000, seed=0)
    assert abs(found.mean - np.exp(7.125) - 1e4) < 2 * found.stderr()


def test_the_command_gives_quantiles_with_errors(cli, tmp_path):
    mb.save(PLANT, path := tmp_path / "plant.toml")
    out = cli("query", path, "Loss", "--quantile", 0.99, "--seed", 0, "--json")[1]
    (found,) = json.loads(out)["quantiles"]
    assert holds(
        found["value"], found["stderr"]["value"], stats.lognorm(0.5, scale=np.exp(7)).isf(0.009999)
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_narrow_mode_beside_an_easy_tail(seed):
    law, size = stats.lognorm(1), {"X": Equation("LogNormal(0, 1)")}
    either = Equation("(X > 6.999 and X < 7.001) or X > 100", states=YES_NO)
    found = Network({**size, "F": either}).query("F", seed=seed)
    assert holds(found["yes"], found.stderr("yes"), law.pdf(7) * 0.002 + law.sf(100))
    resonance = Equation("1 / sqrt((1 - (X / 7)^2)^2 + 1e-10) + X > 10000", states=YES_NO)
    found = Network({**size, "F": resonance}).query("F", seed=seed)
    assert holds(found["yes"], found.stderr("yes"), law.pdf(7) * 7 * (9993.0**-2 - 1e-10) ** 0.5)


@pytest.mark.parametrize("seed", range(4))
def test_a_sharp_reading_with_two_solutions(seed):
    net = Network({"X": Gaussian(0.3, 1), "R": Equation("Normal(X^2, 0.001)")})
    below = net.query("X", {"R": 16}, seed=seed).cdf(0)
    assert holds(below, below.stderr, special.expit(-2.4))


def test_inverse_cdfs_as_textbooks_write_them():
    def posterior(text):
        return Network({"X": Equation(text)}).query("X", seed=0)

    for text, mean in {"-log(1 - Uniform(0, 1))": 1, "(1 - Uniform(0, 1))^(-0.4)": 5 / 3}.items():
        assert holds((found := posterior(text)).mean, found.stderr(), mean)
    with pytest.raises(mb.TooFewSamples, match="no mean"):
        float(posterior("1 / (1 - Uniform(0, 1))").mean)


def test_each_filled_number_has_its_own_error():
    filled = ALARM.impute(pd.DataFrame({"Fault": ["no"], "X": [np.nan], "Alarm": ["no"]}), seed=0)
    assert abs(filled["X"][0] - 0.5) < 4 * filled.attrs["stderr_by_column"]["X"][0] + 1e-4 < 0.02


def test_a_pile_on_one_value_is_shown():
    net = Network({"Top": chance(1e-4), "Loss": Equation("If(Top, LogNormal(10, 1), 0)")})
    bars = repr(net.query("Loss", seed=0)).splitlines()[1:]
    assert [line.split()[0] for line in bars] == ["0", "more"]


def test_a_heavy_tail_beside_another_source_has_errors_that_hold():
    net = Network({"Z": Gaussian(0, 1), "Y": Equation("Pareto(1.5, 1) + Z")})
    answers = [net.query("Y", seed=seed) for seed in range(60)]
    assert np.sqrt(np.mean([((each.mean - 3) / each.stderr()) ** 2 for each in answers])) < 1.15
