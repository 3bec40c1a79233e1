"""Each feature on a random network: small, large and ten times that (s, in a fresh process)"""

import subprocess
import sys
import tempfile
import warnings
from contextlib import chdir
from pathlib import Path

import numpy as np

import metabn as mb
from benchmarks.harness import figure, fresh, header, row, timed, times

SIZES = 20, 200, 2000  # variables
ROWS = 5000


def random_network(size, seed):
    """A long band of tables and gates."""
    rng, nodes = np.random.default_rng(seed), {}
    for i in range(size):
        parents = [f"x{j}" for j in range(max(0, i - 6), i) if rng.random() < 0.25][:3]
        if parents and rng.random() < 0.2:
            causes = {name: {"yes": rng.uniform(0.3, 0.9)} for name in parents}
            nodes[f"x{i}"] = mb.NoisyOr(causes, leak=0.05)
        else:
            rows = rng.dirichlet([1, 1], [2] * len(parents))
            nodes[f"x{i}"] = mb.Table(rows, states=["yes", "no"], parents=parents)
    return mb.Network(nodes)


def prepare(size, seed):
    """Write the files that the commands read, and give the same things as objects."""
    net, rng = random_network(size, seed), np.random.default_rng(seed)
    whole = net.sample(ROWS, seed=seed)
    gappy = whole.mask(rng.random(whole.shape) < 0.1)
    sites = whole.assign(site=np.arange(ROWS) % 10)
    bet = {
        "bet": mb.Decision(["a", "b"], knows=["x1"]),
        "pay": mb.Utility([[1, 0], [0, 1]], parents=["bet", "x2"]),
    }
    diagram = mb.Network({**net, **bet})
    mb.save(net, "net.toml")
    mb.save(diagram, "diagram.toml")
    tables = {"whole": whole, "gappy": gappy, "sites": sites}
    for name, data in tables.items():
        data.to_csv(f"{name}.csv", index=False)
    given = {name: whole[name][0] for name in net.variables[5::10]}
    return {"net": net, "diagram": diagram, "given": given, **tables}


# For each job: its Python, and its command, in which GIVEN stands for the findings.
JOBS = {
    "all marginals": ("net.marginals(given)", "query net.toml GIVEN"),
    "best assignment": ("net.most_probable(None, given)", "query net.toml --most-probable GIVEN"),
    "importance sampling": (
        "net.query('x0', given, method='importance', samples=20_000)",
        "query net.toml x0 --method importance --samples 20000 GIVEN",
    ),
    "sample": ("net.sample(5000, given)", "sample net.toml -n 5000 -o out.csv GIVEN"),
    "convert": ("mb.save(mb.load('net.toml'), 'out.xdsl')", "convert net.toml out.xdsl"),
    "separation": ("net.graph.d_separated('x0', 'x19', given)", "separated net.toml x0 x19"),
    "predict": ("net.predict_proba(gappy, 'x0')", "predict net.toml gappy.csv x0 -o out.csv"),
    "impute": ("net.impute(gappy)", "predict net.toml gappy.csv --impute -o out.csv"),
    "fit": ("mb.fit(net, whole)", "fit net.toml whole.csv -o out.toml"),
    "five iterations of EM": (
        "mb.fit(net, gappy, max_iter=5)",
        "fit net.toml gappy.csv --max-iter 5 -o out.toml",
    ),
    "learn": ("mb.learn(whole)", "learn whole.csv -o out.toml"),
    "learn ten sites": ("mb.learn(sites, context='site')", "learn sites.csv --context site"),
    "decide": ("mb.solve(diagram, given)", "decide diagram.toml GIVEN"),
    "explain": ("mb.explain(net, 'x0', given)", "explain net.toml x0 GIVEN"),
    "next test": ("mb.next_test(net, 'x0', given)", "next-test net.toml x0 GIVEN"),
    "sensitivity": ("mb.sensitivity(net, 'x0', given)", "sensitivity net.toml x0 GIVEN"),
    "value of information": (
        "mb.value_of_information(diagram, 'x3', 'bet', given)",
        "decide diagram.toml --information x3 --at bet GIVEN",
    ),
    "importance": ("mb.importance(net, 'x19', given)", "importance net.toml x19 GIVEN"),
    "compare": (
        "mb.compare(net, {'usual': {}, 'seen': {'x1': 'yes'}})",
        "compare net.toml --case usual --case seen x1=yes",
    ),
    "counterfactual": (
        "mb.counterfactual(net, 'x19', given, do={'x3': 'yes'})",
        "counterfactual net.toml x19 --do x3=yes GIVEN",
    ),
    "effect": ("mb.effect(net.graph, 'x3', 'x19', whole)", "effect net.toml x3 x19 whole.csv"),
    "assess": ("mb.assess(net, whole)", "assess net.toml whole.csv"),
    "adapt": ("net.adapt(whole)", "adapt net.toml whole.csv -o out.toml"),
    "from_joint": ("mb.from_joint(net, net.variables)", "construct net.toml --order ORDER"),
    "classifier": (
        "mb.Classifier().fit(rest := whole.drop(columns='x9'), whole['x9']).predict(rest)",
        "learn whole.csv --target x9",
    ),
    "five resamples": ("mb.learn(whole, bootstrap=5)", "learn whole.csv --bootstrap 5"),
    "two regimes": ("mb.learn(whole, regimes=2)", "learn whole.csv --regimes 2"),
    "fit, on Dask": ("mb.fit(net, parts)", None),
    "predict, on Dask": ("net.predict_proba(parts, 'x0').compute()", None),
    "report": (
        "mb.report(net, 'out.html', 'x0', given=given)",
        "report net.toml x0 -o out.html GIVEN",
    ),
    "draw": ("mb.draw(net, given).svg", "draw net.toml -o out.svg GIVEN"),
}


def in_python(code, names):
    warnings.simplefilter("ignore")  # that EM is stopped early
    if "parts" in code:
        import dask.dataframe

        names["parts"] = dask.dataframe.from_pandas(
            names["gappy" if "predict" in code else "whole"], 4
        )
    return timed(eval, code, {"mb": mb, **names})[0]


def in_shell(command, names):
    findings = " ".join(f"--given {name}={state}" for name, state in names["given"].items())
    command = command.replace("ORDER", ",".join(names["net"]))
    words = [Path(sys.executable).with_name("metabn"), *command.replace("GIVEN", findings).split()]
    return timed(subprocess.run, words, check=True, capture_output=True)[0]


def run(options):
    sizes = [f"{size:,}" for size in SIZES]
    header(
        "Variables",
        f"Python: {sizes[0]}",
        *sizes[1:],
        "last step",
        f"command: {sizes[0]}",
        *sizes[1:],
    )
    with tempfile.TemporaryDirectory() as root:
        folders = {}
        for size in SIZES:
            with chdir(folder := tempfile.mkdtemp(dir=root)):
                folders[folder] = prepare(size, options.seed)
        for job in options.only or JOBS:
            python, shell = [], []
            for folder, names in folders.items():
                with chdir(folder):
                    python.append(
                        all(python) and fresh(in_python, JOBS[job][0], names, seconds=120)
                    )
                    shell.append(python[-1] and JOBS[job][1] and in_shell(JOBS[job][1], names))
            shown = [figure(each) if each else "-" for each in (*python, *shell)]
            row(job, *shown[:3], times(python[2] / python[1]) if all(python) else "", *shown[3:])
