"""Learning a graph"""

import tempfile
from pathlib import Path

import numpy as np

import metabn as mb
from benchmarks import standard
from benchmarks.harness import figure, header, row, timed, times
from metabn.graph.equivalence import cpdag

# It prints hc's seconds, and then hc's and tabu's graphs as matrices. "NA" may be a state.
BNLEARN = """
rows <- read.csv(args[1], colClasses = 'factor', na.strings = '')
cat(took(found <- hc(rows)), t(amat(found)), t(amat(tabu(rows))))
""".strip().replace("\n", "; ")
NETWORKS = [
    *["insurance", "water", "mildew", "alarm", "barley", "hailfinder", "hepar2", "win95pts"],
    *["pathfinder", "andes", "random60"],
]
ROWS = 20_000


def run(options):
    rng = np.random.default_rng(options.seed)
    header(
        *["Network", "`learn`, s", "`hc`, s", "ratio", "BIC above `tabu`'s"],
        *["distance to the true CPDAG", "`hc`'s"],
    )
    mb.learn(standard.load("asia").sample(ROWS))  # loads the compiled code, as R has loaded its own
    for name in standard.chosen(options, NETWORKS):
        net = standard.load(name)
        data = net.sample(ROWS, seed=rng.integers(2**32))[rng.permutation(net.variables)]
        data = data.loc[:, data.nunique() > 1]  # bnlearn refuses a constant column
        data = data.apply(lambda column: column.cat.remove_unused_categories())
        seconds, learned = timed(mb.learn, data)
        start, ours = (name, figure(seconds)), learned.graph
        with tempfile.TemporaryDirectory() as folder:
            data.to_csv(path := Path(folder, "rows.csv"), index=False)
            theirs = standard.bnlearn(BNLEARN, path)
        if theirs is None:
            row(*start, "no R", "", "", distance(ours, net.graph), "")
            continue
        hc, tabu = (
            mb.Dag([tuple(data.columns[arc]) for arc in np.argwhere(matrix)], data.columns)
            for matrix in np.reshape(theirs[1:], (2, data.shape[1], -1))
        )
        row(
            *[*start, figure(theirs[0]), times(theirs[0] / seconds)],
            f"{bic(mb.learn(data, score='bic').graph, data) - bic(tabu, data):+,.0f}",
            *[distance(ours, net.graph), distance(hc, net.graph)],
        )


def bic(dag, data):
    """Of plain tables, from the counts."""
    score, sizes = 0.0, data.nunique()
    for name in dag.nodes:
        parents = list(dag.parents(name))
        for names, sign in (([*parents, name], 1), (parents, -1)):
            counts = data.groupby(names, observed=True).size() if names else np.array([len(data)])
            score += sign * (counts * np.log(counts)).sum()
        score -= 0.5 * np.log(len(data)) * sizes[parents].prod() * (sizes[name] - 1)
    return score


def distance(*dags):
    """How many pairs of variables are joined differently in the two graphs' CPDAGs."""
    marks = []
    for dag in dags:
        pdag = cpdag({name: dag.parents(name) for name in dag.nodes})
        marks.append({(a, b) for b in dag.nodes for a in pdag.parents[b] | pdag.neighbours[b]})
    return len({frozenset(pair) for pair in marks[0] ^ marks[1]})
