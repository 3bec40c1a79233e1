"""From an empty cache of compiled code, as after installing"""

import os
import tempfile
import warnings
from contextlib import contextmanager
from time import perf_counter

import numpy as np

import metabn as mb
from benchmarks import standard
from benchmarks.harness import figure, fresh, header, ms, row, timed

NETWORKS = ["alarm", "hailfinder", "pathfinder", "andes", "barley", "munin", "random300"]


def run(options):
    header("Network", "longest wait, ms", "median, ms", "compiled after, s")
    for name in standard.chosen(options, NETWORKS):
        with empty_cache():
            waits, seconds = fresh(keep_asking, name, options.seed)
        row(name, ms(max(waits)), ms(np.median(waits)), figure(seconds) if seconds else "never")
    print()
    header("The first `learn`", "columns", "rows", "s")
    for name, rows in (("asia", 1000), ("sachs", 1000), ("child", 300), ("alarm", 1000)):
        with empty_cache():
            row(name, *fresh(first_learn, name, rows, options.seed))


@contextmanager
def empty_cache():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NUMBA_CACHE_DIR"] = folder
        yield
        del os.environ["NUMBA_CACHE_DIR"]


def keep_asking(name, seed):
    """One new target and five findings each time, until the tree is compiled, or for 25 seconds."""
    net, waits, start = standard.load(name), [], perf_counter()
    engine = net.answers.exact.general
    questions = standard.single_questions(net, 200, np.random.default_rng(seed))
    while perf_counter() - start < 25:
        is_compiled = engine.compiling and not engine.compiling.is_alive()
        waits += [timed(net.query, *question)[0] for question in questions]
        if is_compiled:
            return waits, perf_counter() - start
    return waits, None


def first_learn(name, rows, seed):
    data = standard.load(name).sample(rows, seed=seed)
    with warnings.catch_warnings(action="ignore"):
        return data.shape[1], f"{rows:,}", figure(timed(lambda: mb.learn(data))[0])
