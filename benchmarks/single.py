"""One new target and five new findings every time, with no compile() (ms a question)"""

import gc
from statistics import geometric_mean
from time import perf_counter

import numpy as np

from benchmarks import standard
from benchmarks.harness import fresh, header, ms, per_case, row, times

QUESTIONS = 200
# Seconds of other questions, and any compiling that they start, before the second figure
LATER = 5


def run(options):
    header("Network", "pyAgrum", f"first {QUESTIONS}", "ratio", "later", "ratio", "pgmpy")
    first_ratios, later_ratios = [], []
    for name in standard.chosen(options):
        theirs, first, later = fresh(beside_pyagrum, name, options.seed)
        pgmpy = "" if options.quick else ms(fresh(beside_pgmpy, name, options.seed, seconds=60))
        first_ratios.append(theirs / first)
        later_ratios.append(theirs / later)
        row(
            name,
            ms(theirs),
            ms(first),
            times(theirs / first),
            ms(later),
            times(theirs / later),
            pgmpy,
        )
    first, later = (f"**{times(geometric_mean(r))}**" for r in (first_ratios, later_ratios))
    row("geometric mean", "", "", first, "", later, "")


def pyagrum_posterior(engine, question):
    target, given = question
    engine.setEvidence(given)
    engine.setTargets({target})
    return engine.posterior(target)


def beside_pyagrum(name, seed):
    net, rng = standard.load(name), np.random.default_rng(seed)
    questions = standard.single_questions(net, QUESTIONS, rng)

    def answer(question):
        return net.query(*question).to_dict()

    gc.collect()
    first, mine = per_case(answer, questions)
    others, deadline = standard.single_questions(net, 2000, rng), perf_counter() + LATER
    while perf_counter() < deadline:
        per_case(answer, others, seconds=deadline - perf_counter())
    if compiling := net.answers.exact.general.compiling:
        compiling.join()  # or it would slow both sides down
    gc.collect()
    later, again = per_case(answer, questions)
    engines = ["LazyPropagation", "VariableElimination"]
    network = standard.load_pyagrum(name)
    theirs, tensors = standard.best_pyagrum(network, engines, pyagrum_posterior, questions, 60)
    for answers in (mine, again):
        standard.check_agreement(answers, [tensor.toarray() for tensor in tensors])
    return theirs, first, later


def beside_pgmpy(name, seed):
    network, net = standard.load_pgmpy(name), standard.load(name)
    from pgmpy.inference import VariableElimination

    engine = VariableElimination(network)
    questions = standard.single_questions(net, QUESTIONS, np.random.default_rng(seed))
    seconds, answers = per_case(
        lambda q: engine.query([q[0]], q[1], show_progress=False).values, questions, seconds=5
    )
    standard.check_agreement([net.query(*question) for question in questions[:10]], answers)
    return seconds
