"""Voting gates, importance measures and decisions that forget (ms)"""

import numpy as np

import metabn as mb
from benchmarks.harness import best_of, fresh, header, ms, row, timed, times


def run(options):
    header("5 of n", "first answer", "for each input")
    for count in (100, 1000, 10_000):
        seconds = min(fresh(vote, count) for _ in range(3))
        row(f"{count:,}", ms(seconds), ms(seconds / count))
    print()
    header(
        "Gates",
        "top event",
        "importance",
        "ratio",
        "again: top event",
        "importance",
        "ratio",
        "10 cut sets",
    )
    for gates, shared in ((100, 5), (1000, 0), (1000, 10), (10_000, 0)):
        top, measures, cuts = (fresh(tree, gates, shared, job, options.seed) for job in JOBS)
        both = [[ms(a), ms(b), times(b / a)] for a, b in zip(top, measures, strict=True)]
        row(f"{gates:,}, {shared} shared events", *both[0], *both[1], ms(cuts and cuts[1]))
    print()
    header("Stages", "pyAgrum", "solve", "ratio", "pyAgrum's utility", "ours", "proven")
    for stages, seen in (
        (3, False),
        (10, False),
        (50, False),
        (500, False),
        (10, True),
        (50, True),
        (500, True),
    ):
        seconds, value, proven = fresh(ours, stages, seen)
        peer = fresh(pyagrums, stages, seen, seconds=60) or (None, "")
        ratio = times(peer[0] / seconds) if peer[0] else ""
        label = f"{stages}, {'state seen' if seen else 'tested'}"
        row(
            label,
            ms(peer[0]),
            ms(seconds),
            ratio,
            peer[1],
            f"{value:.4f}",
            "yes" if proven else "no",
        )


def event(p):
    return mb.Table({"yes": p, "no": 1 - p})


def vote(count):
    parts = {f"e{i}": event(1 / count) for i in range(count)}
    net = mb.Network({**parts, "top": mb.AtLeast(5, dict.fromkeys(parts, "yes"))})
    mb.example("asia").query("lung")  # so that imports are not timed
    return timed(net.query, "top")[0]


def fault_tree(gates, shared, seed):
    """Random AND, OR and voting gates. A few events each feed several of them."""
    rng = np.random.default_rng(seed)
    nodes = {f"common{i}": event(1e-3) for i in range(shared)}
    inputs = [[] for _ in range(gates)]
    for g in range(1, gates):
        inputs[rng.integers(max(0, g // 2 - 5), g // 2 + 1) if g > 1 else 0].append(f"g{g}")
    for name in list(nodes):
        for g in rng.choice(gates, 3, replace=False):
            inputs[g].append(name)
    for g, own in enumerate(inputs):
        while len(own) < 3:
            own.append(name := f"e{len(nodes)}")
            nodes[name] = event(10 ** rng.uniform(-3, -1))
        nodes[f"g{g}"] = mb.AtLeast(int(rng.choice([1, 1, 2, len(own)])), dict.fromkeys(own, "yes"))
    return mb.Network(nodes)


JOBS = {"top event": mb.Network.query, "importance": mb.importance, "cut sets": mb.cut_sets}


def tree(gates, shared, job, seed):
    """The first time on a network, and the second."""
    JOBS[job](mb.example("asia"), "either")
    net = fault_tree(gates, shared, seed)
    return [timed(JOBS[job], net, "g0")[0] for _ in range(2)]


def pigs(stages, seen):
    """Lauritzen and Nilsson's. Each treatment sees that month's test, or else the truth."""
    nodes, states = {"ill0": event(0.1)}, ["yes", "no"]
    for t in range(stages):
        nodes[f"test{t}"] = mb.Table([[0.8, 0.2], [0.1, 0.9]], states=states, parents=[f"ill{t}"])
        nodes[f"treat{t}"] = mb.Decision(states, knows=[f"ill{t}" if seen else f"test{t}"])
        rows = [[[0.5, 0.5], [0.9, 0.1]], [[0.1, 0.9], [0.2, 0.8]]]
        nodes[f"ill{t + 1}"] = mb.Table(rows, states=states, parents=[f"ill{t}", f"treat{t}"])
        nodes[f"cost{t}"] = mb.Utility([-100, 0], parents=[f"treat{t}"])
    nodes["price"] = mb.Utility([300, 1000], parents=[f"ill{stages}"])
    return mb.Network(nodes, recall=False)


def ours(stages, seen):
    best = mb.solve(net := pigs(stages, seen))
    return best_of(3, mb.solve, net), best.expected_utility, best.proven


def pyagrums(stages, seen):
    import pyagrum

    diagram = mb.to_pyagrum(pigs(stages, seen))

    def solve():
        engine = pyagrum.ShaferShenoyLIMIDInference(diagram)
        engine.makeInference()
        return engine.MEU()["mean"]

    try:
        seconds, value = timed(solve)
    except pyagrum.GumException:
        return None, "refuses"
    return min(seconds, best_of(2, solve)) if seconds < 2 else seconds, f"{value:.4f}"
