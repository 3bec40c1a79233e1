"""All marginals, repeated with new evidence (ms a case)"""

import gc
from statistics import geometric_mean

import numpy as np

from benchmarks import standard
from benchmarks.harness import figure, fresh, header, ms, per_case, row, timed, times


def run(options):
    header(
        *["Network", "on leaves", "pyAgrum", "ratio", "anywhere", "pyAgrum", "ratio"],
        *["`compile()`, s", *["pgmpy"] * (not options.quick)],
    )
    ratios = []
    for name in standard.chosen(options):
        pairs, compiling = fresh(beside_pyagrum, name, options.seed)
        pgmpy = [] if options.quick else [ms(fresh(beside_pgmpy, name, options.seed, seconds=60))]
        ratios.append([theirs / ours for ours, theirs in pairs])
        cells = [x for ours, theirs in pairs for x in (ms(ours), ms(theirs), times(theirs / ours))]
        row(name, *cells, figure(compiling), *pgmpy)
    means = [geometric_mean(each) for each in zip(*ratios, strict=True)]
    row("geometric mean", *[x for mean in means for x in ("", "", f"**{times(mean)}**")], "")


def every_posterior(net, given, names=None):
    marginals = net.marginals(given)
    return [marginals[name].to_dict() for name in (names or net).variables]


def pyagrum_posteriors(engine, given, nodes):
    engine.setEvidence(given)
    engine.makeInference()
    return [engine.posterior(node) for node in nodes]


def against_pyagrum(net, network, cases):
    """Our mean seconds and pyAgrum's, once the answers are seen to agree."""
    nodes = [network.idFromName(name) for name in net]
    gc.collect()  # or the set-up's garbage is charged to whichever side comes next
    ours, mine = per_case(lambda given: every_posterior(net, given), cases)
    theirs, others = standard.best_pyagrum(
        network,
        ["LazyPropagation", "ShaferShenoyInference"],
        lambda engine, given: pyagrum_posteriors(engine, given, nodes),
        cases,
    )
    for posteriors, tensors in zip(mine, others, strict=False):
        standard.check_agreement(posteriors, [tensor.toarray() for tensor in tensors])
    return ours, theirs


def beside_pyagrum(name, seed):
    net = standard.load(name)
    network, rng = standard.load_pyagrum(name), np.random.default_rng(seed)
    kinds = [draw(net, 100, rng) for draw in (standard.leaf_evidence, standard.scattered_evidence)]
    compiling, _ = timed(net.compile)
    return [against_pyagrum(net, network, cases) for cases in kinds], compiling


def beside_pgmpy(name, seed):
    network, net = standard.load_pgmpy(name), standard.load(name)
    from pgmpy.inference import VariableElimination

    engine = VariableElimination(network)
    cases = standard.leaf_evidence(net, 100, np.random.default_rng(seed))

    def answer(given):
        unknown = [name for name in net if name not in given]
        return {name: engine.query([name], given, show_progress=False).values for name in unknown}

    seconds, answers = per_case(answer, cases, seconds=2)
    ours = net.marginals(cases[0])
    standard.check_agreement([ours[name] for name in answers[0]], answers[0].values())
    return seconds
