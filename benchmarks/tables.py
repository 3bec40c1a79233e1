"""Scoring and fitting tables"""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

import metabn as mb
from benchmarks import standard
from benchmarks.harness import best_of, figure, header, ms, row, timed, times

BN_FIT = """
graph <- bn.net(read.bif(args[1])); rows <- read.csv(args[2], colClasses = 'factor')
cat(min(replicate(5, took(bn.fit(graph, rows, method = 'bayes')))))
""".strip().replace("\n", "; ")
COMMAND = """
import sys, re, metabn.cli
metabn.cli.main(sys.argv[1:])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def run(options):
    rng = np.random.default_rng(options.seed)
    with tempfile.TemporaryDirectory() as folder:
        for job in (scoring, expectation, counting, streaming):
            job(rng, Path(folder))
            print()


def gappy(net, rows, share, rng):
    data = net.sample(rows, seed=rng.integers(2**32))
    return data.mask(rng.random(data.shape) < share)


def scoring(rng, _):
    header("`predict_proba`, 100,000 rows, 30% empty", "µs a row", "pyAgrum", "ratio")
    for name in ("alarm", "hepar2"):
        net = standard.load(name)
        data, target = gappy(net, 100_000, 0.3, rng), str(rng.choice(net.variables))
        cases = [each.dropna().to_dict() for _, each in data[:500].drop(columns=target).iterrows()]

        def answer(engine, case, target=target):
            engine.setEvidence(case)
            engine.setTargets({target})
            engine.makeInference()
            return engine.posterior(target).toarray()

        engines = ["LazyPropagation", "VariableElimination"]
        theirs, answers = standard.best_pyagrum(standard.load_pyagrum(name), engines, answer, cases)
        standard.check_agreement(net.predict_proba(data, target)[:500].to_dict("records"), answers)
        ours = best_of(3, net.predict_proba, data, target) / len(data)
        row(name, figure(ours * 1e6), figure(theirs * 1e6), times(theirs / ours))


def expectation(rng, folder):
    """The time of one more iteration: that of a long run less that of a short one."""
    import pyagrum

    header("One EM iteration, 20% empty", "µs a row", "pyAgrum", "ratio")
    net, peer = standard.load("alarm"), standard.load_pyagrum("alarm")
    data = gappy(net, 100_000, 0.2, rng)
    data[:500].to_csv(folder / "gaps.csv", index=False, na_rep="?")

    def ours(rows, iterations):
        with warnings.catch_warnings(action="ignore"):
            return mb.fit(net.graph, data[:rows], max_iter=iterations, tol=0).report.iterations

    def theirs(iterations):
        learner = pyagrum.BNLearner(str(folder / "gaps.csv"), peer, ["?"])
        learner.useSmoothingPrior(1)
        learner.useEM(1e-12)
        learner.EMsetMaxIter(iterations)
        learner.learnParameters(peer.dag())
        return learner.EMnbrIterations()

    def each(job, *counts):
        (short, few), (long, many) = (timed(job, count) for count in counts)
        return (long - short) / (many - few)

    other = each(theirs, 1, 4) / 500
    ours(len(data), 3)
    for rows in (20_000, 100_000):
        own = np.median([each(lambda n, rows=rows: ours(rows, n), 2, 12) for _ in range(3)]) / rows
        row(f"alarm, {rows:,} rows", figure(own * 1e6), figure(other * 1e6), times(other / own))


def counting(rng, folder):
    header("`fit` to a complete data frame, ms", "metabn", "bnlearn `bn.fit`", "ratio")
    sizes = [("alarm", 10**power) for power in (3, 4, 5, 6)]
    for name, rows in (*sizes, ("andes", 10**4), ("andes", 10**5)):
        net = standard.load(name)
        data = net.sample(rows, seed=rng.integers(2**32))
        data.to_csv(folder / "whole.csv", index=False)
        ours = best_of(5, mb.fit, net.graph, data)
        with standard.unpacked(name) as path:
            theirs = standard.bnlearn(BN_FIT, path, folder / "whole.csv")
        shown = (ms(theirs[0]), times(theirs[0] / ours)) if theirs else ("no R", "")
        row(f"{name}, {rows:,} rows", ms(ours), *shown)


def streaming(rng, folder):
    header("Commands on a CSV file of alarm", "rows", "seconds", "peak MB")
    net, model, data = standard.load("alarm"), standard.path_of("alarm"), folder / "rows.csv"
    jobs = {
        "`metabn predict`, 30% empty": (0.3, "predict", model, data, "BP", "-o", folder / "o.csv"),
        "`metabn fit`, complete": (0, "fit", model, data, "-o", folder / "fitted.json"),
    }
    for title, (share, *words) in jobs.items():
        head, body = gappy(net, 100_000, share, rng).to_csv(index=False).split("\n", 1)
        for copies in (10, 100):
            with data.open("w") as file:
                file.writelines([head, "\n", *[body] * copies])
            seconds, out = timed(subprocess.check_output, [sys.executable, "-c", COMMAND, *words])
            row(title, f"{copies * 100_000:,}", figure(seconds), int(out.split()[-1]) // 1000)
