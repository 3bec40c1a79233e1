"""The standard networks, random evidence for them, and the peers' ways of answering."""

import gc
import gzip
import logging
import os
import shutil
import subprocess
import tempfile
import warnings
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import metabn as mb
from benchmarks.harness import per_case

# Those of 30 or more variables, but for munin1 and link, on which pyAgrum runs out of memory.
NETWORKS = [
    *["alarm", "water", "mildew", "barley", "hailfinder", "hepar2", "win95pts", "pathfinder"],
    *["andes", "diabetes", "pigs", "munin", "munin2", "munin3", "munin4"],
    *["random60", "random300"],
]
AGREEMENT = 2e-5  # pyAgrum reads BIF numbers in single precision and keeps rows as they are


def chosen(options, names=NETWORKS):
    return options.only or names


def random_network(size, rng):
    """Two to four states, and up to three parents among the dozen variables before."""
    sizes, nodes = rng.integers(2, 5, size), {}
    for v in range(size):
        near = np.arange(max(0, v - 12), v)
        parents = rng.permutation(near)[: rng.choice(4, p=[0.1, 0.4, 0.35, 0.15])]
        rows = rng.dirichlet(np.full(sizes[v], 0.5), tuple(sizes[parents]))
        states = [f"s{code}" for code in range(sizes[v])]
        nodes[f"v{v}"] = mb.Table(rows, states=states, parents=[f"v{u}" for u in parents])
    return mb.Network(nodes)


@contextmanager
def random_networks(seed):
    """Their files, in a folder that fresh processes find too."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RANDOM_NETWORKS"] = folder
        for size in (60, 300):
            net = random_network(size, np.random.default_rng([seed, size]))
            mb.save(net, path := Path(folder, "plain.bif"))
            path_of(f"random{size}").write_bytes(gzip.compress(path.read_bytes()))
        yield


def path_of(name):
    if name.startswith("random"):
        return Path(os.environ["RANDOM_NETWORKS"], f"{name}.bif.gz")
    return Path(find_spec("pgmpy").origin).parent / "utils" / "example_models" / f"{name}.bif.gz"


@contextmanager
def unpacked(name):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{name}.bif")
        path.write_bytes(gzip.decompress(path_of(name).read_bytes()))
        yield str(path)


def worlds(net, count, rng):
    """Complete cases drawn from the network, so that any part of one is possible evidence."""
    return net.sample(count, seed=rng.integers(2**32)).to_dict("records")


def leaf_evidence(net, count, rng):
    """Findings on a random choice of leaves: up to a fifth of the variables."""
    leaves = sorted(set(net) - {parent for parent, _ in net.graph.arcs})
    size = min(len(leaves), len(net) // 5)
    return [
        {name: world[name] for name in rng.choice(leaves, size, replace=False).tolist()}
        for world in worlds(net, count, rng)
    ]


def scattered_evidence(net, count, rng):
    """Findings on a fifth of the variables, wherever they lie."""
    return [
        {name: world[name] for name in rng.choice(net.variables, len(net) // 5, False).tolist()}
        for world in worlds(net, count, rng)
    ]


def single_questions(net, count, rng):
    """(target, five findings), all chosen anew each time."""
    questions = []
    for world in worlds(net, count, rng):
        target, *seen = rng.choice(net.variables, 6, replace=False).tolist()
        questions.append((target, {name: world[name] for name in seen}))
    return questions


def load(name):
    return mb.load(path_of(name))


def load_pyagrum(name):
    import pyagrum

    with unpacked(name) as path:
        return pyagrum.loadBN(path)


def load_pgmpy(name):
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    from pgmpy.readwrite import BIFReader

    with unpacked(name) as path:
        return BIFReader(path).get_model()


def best_pyagrum(network, engines, answer, cases, seconds=2.0):
    """(mean seconds, answers) of pyAgrum's fastest engine and thread count, each warmed up."""
    import pyagrum

    results = []
    for name in engines:
        for threads in (1, 2):
            pyagrum.setNumberOfThreads(threads)
            engine = getattr(pyagrum, name)(network)
            answer(engine, cases[-1])
            gc.collect()
            results.append(per_case(lambda case, e=engine: answer(e, case), cases, seconds))
    return min(results, key=lambda result: result[0])


def check_agreement(ours, theirs):
    """Each side holds rows of probabilities. A peer that was stopped early has fewer."""
    for mine, other in zip(ours, theirs, strict=False):
        np.testing.assert_allclose(list(mine.values()), other, atol=AGREEMENT, rtol=0)


def bnlearn(script, *arguments):
    """The numbers that an R script prints, or None where R is not on the path."""
    if not shutil.which("Rscript"):
        return None
    start = "suppressMessages(library(bnlearn)); args <- commandArgs(TRUE); "
    start += (
        "took <- function(job) { t <- Sys.time(); job; as.numeric(Sys.time() - t, units='secs') }; "
    )
    output = subprocess.check_output(["Rscript", "-e", start + script, *map(str, arguments)])
    return [float(word) for word in output.split()]
