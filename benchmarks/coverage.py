"""How often 90% intervals hold the truth, over data sets that are simulated from known models."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import metabn as mb
from benchmarks.harness import header, row

LEVEL, SETS = 0.9, 500
STATES = ["yes", "no"]


class Case(NamedTuple):
    truth: mb.Network
    questions: list[tuple[str, dict[str, Any]]]
    fit: Callable[[mb.Network, Any], mb.Network] = lambda truth, rows: mb.fit(
        truth.graph, rows, kinds={n: d.states or "continuous" for n, d in truth.items()}
    )


def _table(chances, *parents):
    yes = np.reshape(chances, [2] * len(parents))
    return mb.Table(np.stack([yes, 1 - yes], -1), states=STATES, parents=parents)


def _as_written(truth, rows):
    return mb.fit(truth, rows)


def _with_gaps(truth, rows):
    gaps = (
        np.random.default_rng(len(rows) + int(rows.iloc[:, 0].eq("yes").sum())).random(rows.shape)
        < 0.15
    )
    return mb.fit(truth, rows.mask(gaps))


def cases() -> dict[str, Case]:
    tables = mb.Network(
        {
            "A": _table(0.4),
            "B": _table([0.7, 0.2], "A"),
            "C": _table([0.6, 0.3], "A"),
            "D": _table([0.9, 0.6, 0.5, 0.1], "B", "C"),
        }
    )
    asked = [
        ("A", {"D": "yes"}),
        ("D", {"B": "yes", "C": "no"}),
        ("D", {}),
        ("B", {"C": "yes", "D": "no"}),
    ]
    signs = {f"S{i}": _table([0.75, 0.25], "A") for i in range(6)}
    line = mb.Network(
        {
            "X": mb.Gaussian(10, 2),
            "Z": mb.Gaussian(0, 1, weights={"X": 0.3}),
            "Y": mb.Gaussian(1, 2, weights={"X": 0.8, "Z": -1}),
            "Over": mb.Equation("Y > 11.5", states=STATES),
        }
    )
    skewed = mb.Network(
        {
            "A": _table(0.4),
            "Y": mb.Equation("LogNormal(1 + 0.6 * A, 0.7)"),
            "N": mb.Equation("Poisson(1 + 2 * A)"),
            "Paid": mb.Equation("Bernoulli(0.3 + 0.3 * A) * LogNormal(3, 0.5)"),
        }
    )
    gate = mb.NoisyOr({"A": {"yes": 0.7}, "B": {"yes": 0.4}, "C": {"yes": 0.2}}, leak=0.05)
    modes = mb.Softmax({"a": (0, {}), "b": (0.5, {"X": 1}), "c": (-0.5, {"X": -0.7})})
    sites = mb.Network(
        {
            "Site": mb.Table(dict.fromkeys("abcd", 0.25)),
            "X": mb.Gaussian(0, 1),
            "Y": mb.Gaussian(0, 1, weights={"X": 1, "Site": {"c": 2, "d": 2}}),
            "B": mb.Logit(-1, {"Site": {"a": 2}}),
        }
    )
    latent = mb.Network(
        {"A": _table(0.4), **{f"S{i}": _table([0.85, 0.15], "A") for i in range(4)}}
    )
    return {
        "tables": Case(tables, asked),
        "tables with gaps": Case(tables, asked, _with_gaps),
        "rare tables": Case(
            mb.example("asia"),
            [
                ("lung", {"xray": "yes"}),
                ("tub", {}),
                ("xray", {"asia": "yes"}),
                ("dysp", {"smoke": "no"}),
            ],
        ),
        "many findings": Case(
            mb.Network({"A": _table(0.3), **signs}),
            [("A", dict.fromkeys(signs, "yes")), ("A", dict(zip(signs, STATES * 3, strict=True)))],
        ),
        "noisy-or": Case(
            mb.Network({"A": _table(0.3), "B": _table(0.4), "C": _table(0.5), "D": gate}),
            [
                ("A", {"D": "yes"}),
                ("D", {"A": "no", "B": "yes", "C": "no"}),
                ("D", dict.fromkeys("ABC", "no")),
            ],
            _as_written,
        ),
        "gaussians": Case(
            line, [("Y", {"X": 13.0}), ("X", {"Y": 2.0}), ("Z", {}), ("Over", {})], _as_written
        ),
        "probit": Case(
            mb.example("harvest"),
            [("Buys", {"Cost": 6.5}), ("Subsidy", {"Cost": 6.0}), ("Harvest", {"Buys": "yes"})],
            _as_written,
        ),
        "softmax": Case(
            mb.Network({"X": mb.Gaussian(0, 1), "M": modes}), [("M", {"X": 1.0}), ("X", {"M": "c"})]
        ),
        "real columns": Case(
            skewed, [("Y", {"A": "yes"}), ("N", {"A": "no"}), ("Paid", {}), ("A", {"Y": 5.0})]
        ),
        "a long tail": Case(
            mb.Network({"A": _table(0.4), "Y": mb.Equation("LogNormal(0.6 * A, 1.5)")}),
            [("Y", {}), ("Y", {"A": "yes"})],
        ),
        "sites": Case(
            sites,
            [("Y", {"Site": "a", "X": 1.0}), ("Y", {}), ("B", {"Site": "a"}), ("B", {"Site": "d"})],
            lambda _, rows: mb.fit(
                mb.Dag([("X", "Y")], ["B"]), rows, context="Site", kinds={"B": STATES}
            ),
        ),
        "a hidden class": Case(
            latent,
            [("S0", {"S1": "yes"}), ("S0", {"S1": "yes", "S2": "no", "S3": "yes"})],
            lambda truth, rows: mb.fit(truth, rows.drop(columns="A"), restarts=0),
        ),
    }


def figure(posterior):
    state = next(iter(posterior), None)
    return posterior.mean if state is None else posterior[state], state


def answers(case: Case, sets: int, seed: int = 0) -> np.ndarray:
    """By data set and question: whether the interval held."""
    truths = [figure(case.truth.query(*asked, precision=1e-3, seed=0)) for asked in case.questions]
    held = np.zeros((sets, len(truths)), bool)
    for number, size in enumerate(sizes(sets)):
        with warnings.catch_warnings(action="ignore"):
            fitted = case.fit(case.truth, case.truth.sample(size, seed=seed * sets + number))
            for i, (asked, (truth, state)) in enumerate(zip(case.questions, truths, strict=True)):
                low, high = fitted.query(*asked, interval=LEVEL, seed=0).interval(state)
                held[number, i] = low <= truth <= high
    return held


class Trial(NamedTuple):
    """From a generator and a size to columns, in which the effect of X on Y is `truth`."""

    arcs: str
    truth: float
    rows: Callable[[np.random.Generator, int], dict[str, np.ndarray]]


def _coins(rng, chances):
    return (rng.random(len(chances)) < chances) * 1


def _straight(rng, n):
    z, w = rng.normal(size=(2, n))
    x = _coins(rng, expit(z - 0.5 * w))
    return {"Z": z, "W": w, "X": x, "Y": 0.3 * x + z + w + rng.normal(size=n)}


def _bent(rng, n):
    z, w = rng.normal(size=(2, n))
    x = _coins(rng, expit(0.8 * np.abs(z) - 0.8 + 0.5 * w))
    return {"Z": z, "W": w, "X": x, "Y": x * (1 + w) + z**2 + rng.standard_t(5, n) * (1 + 0.5 * x)}


def _chances(rng, n):
    z, w = rng.integers(2, size=(2, n))
    x = _coins(rng, 0.25 + 0.5 * z * w + 0.1 * z)
    return {"Z": z, "W": w, "X": x, "Y": _coins(rng, 0.1 + 0.2 * x + 0.5 * z * w)}


def _dose(rng, n):
    z, w = rng.lognormal(0, 0.5, n), rng.normal(size=n)
    x = z + w + rng.normal(size=n)
    return {"Z": z, "W": w, "X": x, "Y": 2 * x - 3 * z + w + rng.exponential(2, n)}


def _front_door(rng, n):
    u = _coins(rng, np.full(n, 0.4))
    x = _coins(rng, 0.2 + 0.6 * u)
    m = _coins(rng, 0.1 + 0.8 * x)
    return {"X": x, "M": m, "Y": _coins(rng, 0.1 + 0.3 * m + 0.4 * u)}


def _front_door_of_numbers(rng, n):
    u = rng.normal(size=n)
    x = _coins(rng, expit(1.5 * u))
    m = x + rng.normal(size=n)
    return {"X": x, "M": m, "Y": 2 * m + 2 * u + rng.normal(size=n)}


TRIALS = {
    "straight lines": Trial("ZX ZY WX WY XY", 0.3, _straight),
    "curves, and an effect that varies": Trial("ZX ZY WX WY XY", 1, _bent),
    "chances": Trial("ZX ZY WX WY XY", 0.2, _chances),
    "a dose": Trial("ZX ZY WX WY XY", 2, _dose),
    "a front door": Trial("UX UY XM MY", 0.24, _front_door),
    "a front door of numbers": Trial("UX UY XM MY", 2, _front_door_of_numbers),
}


def effects(trial: Trial, sets: int, seed: int = 0) -> np.ndarray:
    """By data set: whether the interval held, or NaN if the effect was refused."""
    graph, held = mb.Dag(map(tuple, trial.arcs.split())), np.full(sets, np.nan)
    for number, size in enumerate(sizes(sets)):
        rows = pd.DataFrame(trial.rows(np.random.default_rng([seed, number]), size))
        with warnings.catch_warnings(action="ignore"), suppress(mb.NotIdentified):
            found = mb.effect(
                graph, "X", "Y", rows, hidden={*graph.nodes} - {*rows}, interval=LEVEL
            )
            held[number] = found.interval[0] <= trial.truth <= found.interval[1]
    return held


def run(options):
    header("Answers", "Held", "Under 230 rows", "Over 1,080 rows", "Worst question")
    for name, case in cases().items():
        held = answers(case, SETS, options.seed)
        row(name, *_shares(held), f"{held.mean(axis=0).min():.1%}")
    print()
    header("Effects", "Held", "Under 230 rows", "Over 1,080 rows", "Refused")
    for name, trial in TRIALS.items():
        held = effects(trial, SETS, options.seed)
        row(name, *_shares(held), np.isnan(held).sum())


def _shares(held):
    return [f"{np.nanmean(part):.1%}" for part in (held, held[: SETS // 3], held[-SETS // 3 :])]


def sizes(sets: int) -> list[int]:
    return np.geomspace(50, 5000, sets).round().astype(int).tolist()
