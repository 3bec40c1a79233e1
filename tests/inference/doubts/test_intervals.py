"""Intervals, held to draws of the numbers and to derivatives that are taken by hand."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy import stats

import metabn as mb
from benchmarks import coverage
from metabn.inference.doubts import spread
from metabn.model import Prior
from metabn.results.intervals import around_chances
from randomness import binary, random_network, random_question, rngs

pytestmark = pytest.mark.filterwarnings("ignore:.*integrated")


def with_cases(net, cases):
    tables = {
        n: mb.Table(d.array, states=d.states, parents=d.parents, cases=cases)
        for n, d in net.items()
    }
    return mb.Network(tables)


def sd_of(posterior, state=None):
    """It must have been asked at the level 0.6827, and be narrow."""
    return np.ptp(posterior.interval(state)) / 2


@pytest.mark.parametrize(("chance", "cases"), [(0.3, 20), (0.02, 100), (0.5, 2), (1e-6, 1e7)])
def test_one_chance_has_its_beta_interval(chance, cases):
    net = mb.Network({"A": mb.Table({"yes": chance, "no": "rest"}, cases=cases)})
    expected = stats.beta(chance * cases, (1 - chance) * cases).ppf([0.05, 0.95])
    assert net.query("A", interval=0.9).interval("yes") == pytest.approx(expected, rel=1e-6)


@given(rngs)
def test_the_variance_is_that_of_every_entry_moved_in_turn(rng):
    net, _ = random_network(rng, 4, most_parents=2)
    (targets, findings, do), cases, step = random_question(rng, net), 1e9, 1e-7
    targets = targets[:2]
    try:
        found = with_cases(net, cases).query(targets, findings, do=do, interval=0.6827)
    except mb.ImpossibleEvidence:
        return
    variances = 0
    for name, table in net.items():
        for at in zip(*np.nonzero(table.array), strict=True):
            rows = table.array.copy()
            rows[at] *= 1 + step
            moved = mb.Table(
                rows / rows.sum(-1, keepdims=True), states=table.states, parents=table.parents
            )
            after = net.replace({name: moved}).query(targets, findings, do=do)
            slopes = (after.to_numpy() - found.to_numpy()).ravel() / step
            variances = variances + slopes**2 / table.array[at] / (cases + 1)
    assert [sd_of(found, key) for key in found] == pytest.approx(
        np.sqrt(variances), rel=2e-3, abs=1e-11
    )


def test_it_agrees_with_draws_of_the_tables():
    net, rng = with_cases(mb.example("sprinkler"), 30), np.random.default_rng(0)

    def drawn(table):
        rows = rng.gamma(30 * table.array)
        return mb.Table(
            rows / rows.sum(-1, keepdims=True), states=table.states, parents=table.parents
        )

    answers = [
        mb.Network({n: drawn(d) for n, d in net.items()}).query("Rain", {"WetGrass": "yes"})["yes"]
        for _ in range(1500)
    ]
    found = net.query("Rain", {"WetGrass": "yes"}, interval=0.9).interval("yes")
    assert found == pytest.approx(np.quantile(answers, [0.05, 0.95]), abs=0.015)


def by_hand(net, ask):
    """The sd of an answer, from moving each Gaussian's or regression's coefficients in turn."""
    variance, base = 0, ask(net)
    for name, each in net.items():
        if each.experience and each.experience.precision is not None:
            prior = Prior(name, 0, each.experience.units, 1)
            at = each.coefficients(prior)
            more = [each.variance(prior) ** 0.5] if each.kind == "gaussian" else []
            moves = np.linalg.cholesky(np.linalg.inv(each.experience.precision)).T
            moved = [each.with_coefficients(at + move, prior, *more) for move in moves]
            moved += [
                each.with_coefficients(at, prior, sd * (1 + (2 * each.cases) ** -0.5))
                for sd in more
            ]
            variance += sum((ask(net.replace({name: other})) - base) ** 2 for other in moved)
    return variance**0.5


SKEW = mb.Scale([0, 1, 5], [-1, 0, 1])
HYBRID = {
    "X": mb.Gaussian(1e6, 2),
    "A": mb.Logit(-5e5, {"X": 0.5}),
    "Y": mb.Gaussian(-3e5, 0.7, weights={"X": 0.3, "A": {"yes": 1}}, scale=SKEW),
    "Z": mb.Gaussian(0, 1, weights={"Y": 2}),
    "M": mb.Softmax({"a": (0, {"Z": 0.5}), "b": (0, {}), "c": (1, {"Z": -1})}),
    "Loss": mb.Equation("exp(Z / 4) * Uniform(0, 2)"),
}


@pytest.mark.parametrize(
    ("target", "findings", "state"),
    [
        ("Y", {"X": 1e6 + 3}, None),
        ("Y", {"X": 1e6 + 3, "Z": 1.0}, None),
        ("A", {"X": 1e6, "Z": 3.0}, "yes"),
        ("M", {"Z": 2.0}, "c"),
        ("X", {"M": "a"}, None),
        ("Loss", {"A": "no"}, None),
        ("A", {"Z": mb.Between(1, 3)}, "no"),
    ],
)
@pytest.mark.parametrize("sheets", [True, False], ids=["planned", "drawn"])
def test_coefficients_move_answers_as_their_precision_says(
    target, findings, state, sheets, monkeypatch
):
    net = mb.fit(mb.Network(HYBRID), mb.Network(HYBRID).sample(800, seed=0).drop(columns="Loss"))

    def ask(each):
        posterior = each.query(target, findings, seed=0, precision=0.003)
        return posterior[state] if state else posterior.mean

    if not sheets:
        monkeypatch.setattr(spread, "_EFFORTS", ())
    found = net.query(target, findings, interval=0.6827, seed=0, precision=0.003)
    assert sd_of(found, state) == pytest.approx(by_hand(net, ask), rel=0.1)


@pytest.mark.parametrize(
    "name", ["tables", "tables with gaps", "rare tables", "noisy-or", "softmax", "a hidden class"]
)
def test_intervals_hold_the_truth_as_often_as_they_say(name):
    assert 0.83 < coverage.answers(coverage.cases()[name], 80).mean() < 0.98


def test_a_long_tail_is_as_unsure_as_its_sample_mean_and_more_so_above():
    values = np.random.default_rng(0).lognormal(0, 1.5, 2000)
    found = mb.fit(mb.Dag([], ["Y"]), pd.DataFrame({"Y": values})).query("Y", interval=0.9)
    (low, high), usual = found.interval(), stats.norm.ppf(0.95) * stats.sem(values)
    assert 0.9 * usual < found.mean - low < high - found.mean < 3 * usual


@pytest.mark.parametrize("rows", [4, 8, 30])
def test_few_rows_give_students_interval(rows):
    values = np.random.default_rng(rows).normal(3, 2, rows)
    net = mb.fit(mb.Network({"Y": mb.Gaussian(0, 1)}), pd.DataFrame({"Y": values}))
    wanted = stats.ttest_1samp(values, 0).confidence_interval(0.95)
    found = net.query("Y", interval=0.95).interval()
    assert 1 <= np.ptp(found) / np.ptp(wanted) <= np.sqrt(1 + 1.01 / rows)


def test_a_state_that_no_row_had_is_not_ruled_out():
    net = mb.fit(
        mb.Dag([], ["A"]), pd.DataFrame({"A": ["no"] * 50}), kinds={"A": ["yes", "no"]}, prior=0
    )
    low, high = net.query("A", interval=0.95).interval("yes")
    assert (low, 0.04 < high < 0.08) == (0, True)


def test_shrinking_does_not_hide_a_group_that_stands_out():
    held = []
    for seed in range(40):
        groups = np.arange(5000) % 50
        ill = np.random.default_rng(seed).random(5000) < np.where(groups == 0, 0.15, 0.05)
        net = mb.fit(mb.Dag([("G", "Y")]), pd.DataFrame({"G": [f"g{g}" for g in groups], "Y": ill}))
        low, high = net.query("Y", {"G": "g0"}, interval=0.9).interval(True)
        held.append(low <= 0.15 <= high)
    assert np.mean(held) >= 0.8


def test_shrinking_does_not_hide_a_small_group_of_numbers():
    held, small = [], np.arange(200) < 3
    for seed in range(80):
        values = 10 + 3 * small + np.random.default_rng(seed).normal(0, 2, 200)
        net = mb.fit(mb.Dag([("G", "Y")]), pd.DataFrame({"G": small, "Y": values}))
        low, high = net.query("Y", {"G": True}, interval=0.9).interval()
        held.append(low <= 13 <= high)
    assert np.mean(held) > 0.8


def test_a_certainty_has_no_range_although_rounding_gives_it_a_variance():
    chances = np.array([0.0, 1.0])
    low, high = around_chances(chances, np.array([1e-300, 1e-33]), 0.9)
    assert low.tolist() == high.tolist() == [0, 1]


def test_experts_state_cases_in_any_family():
    gate = mb.NoisyOr({"A": {"1": 0.3}}, cases=40)
    net = mb.Network({"A": binary(0.5), "B": gate, "X": mb.Gaussian(5, 2, cases=100)})
    assert net.query("X", interval=0.95).interval() == pytest.approx((4.603, 5.397), abs=1e-3)
    found = net.query("B", {"A": 1}, interval=0.9)
    assert found.interval("yes") == pytest.approx(stats.beta(12, 28).ppf([0.05, 0.95]), abs=0.003)
    assert (found.intervals.certain, net.query("B", interval=0.9).intervals.certain) == ([], ["A"])
    assert "the numbers of A as certain" in repr(net.query("B", interval=0.9))


def test_rows_and_marginals_give_what_queries_do():
    asia = mb.example("asia")
    net, rows = mb.fit(asia, asia.sample(300, seed=0)), asia.sample(12, seed=1)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.5).drop(columns="bronc")
    table = net.predict_proba(rows, "bronc", interval=0.9)
    for (_, row), (_, found) in zip(rows.iterrows(), table.iterrows(), strict=True):
        every = pickle.loads(pickle.dumps(net.marginals(row.dropna(), interval=0.9)))
        assert (found["no low"], found["no high"]) == pytest.approx(every["bronc"].interval("no"))


def test_a_site_that_is_new_spans_the_candidates():
    case = coverage.cases()["sites"]
    net = case.fit(None, case.truth.sample(2000, seed=0))
    assert np.ptp(net.query("Y", {"Site": "a", "X": 0.0}, interval=0.95).interval()) < 0.2
    with pytest.warns(UserWarning, match="New context"):
        low, high = net.query("Y", {"Site": "e", "X": 0.0}, interval=0.95).interval()
    assert low < 0 < 2 < high


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (lambda net: mb.example("asia").query("lung", interval=0.9), "how much data"),
        (lambda net: net.query("lung", interval=95), "between 0 and 1"),
        (lambda net: net.query("lung").interval("yes"), "Ask with an interval"),
        (lambda net: net.query("lung", interval=0.9).interval(), "name one of its states"),
        (lambda net: mb.Table({"a": 1}, cases=-1), "0 or more"),
        (
            lambda net: net.replace({"smoke": mb.Table({"yes": 1, "no": 0}, cases=[1, 2])}),
            "'smoke'.*1 rows",
        ),
        (lambda net: net.add({"G": mb.Gaussian(0, 1, cases=[1, 2])}), "'G'.*one number"),
    ],
)
def test_mistakes_are_named(job, words):
    with pytest.raises(mb.Error, match=words):
        job(with_cases(mb.example("asia"), 10))


def test_commands_and_pictures_show_it(cli, tmp_path):
    net, path = with_cases(mb.example("asia"), 50), tmp_path / "m.toml"
    mb.save(net, path)
    expected = net.query("lung", interval=0.9).interval("yes")
    _, out, _ = cli("query", path, "lung", "--interval", "0.9", "--json")
    assert json.loads(out)["intervals"]["lung"]["yes"] == pytest.approx(expected)
    assert cli("query", path, "--interval", "0.9")[1].count("take the graph as given") == 1
    (tmp_path / "rows.csv").write_text("asia\nyes\n")
    head, row = cli("predict", path, tmp_path / "rows.csv", "lung", "--interval", "0.9")[
        1
    ].splitlines()
    cells = dict(zip(head.replace('"', "").split(","), row.split(","), strict=True))
    assert float(cells["P(lung=yes) high"]) == pytest.approx(expected[1])
    cli("draw", path, "-o", tmp_path / "m.svg", "--interval", "0.9")
    assert (
        f"{100 * expected[0]:.0f}\N{EN DASH}{100 * expected[1]:.0f}"
        in (tmp_path / "m.svg").read_text()
    )
