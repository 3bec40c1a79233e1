"""Random influence diagrams, and their worlds by brute force."""

from itertools import product

import metabn as mb
from oracle import Oracle
from randomness import random_gate, random_switch, random_table, some


def random_utility(rng, states):
    parents = some(rng, states, 3)
    rows = {key: int(rng.integers(-9, 10)) for key in product(*[states[p] for p in parents])}
    utility = mb.Utility(rows if parents else rows[()], parents=parents)
    return utility, lambda world: rows[tuple(world[name] for name in parents)]


def random_diagram(rng):
    """(network, its chance nodes for the oracle, what each decision recalls, a world's worth)."""
    states, nodes, chances, recalled = {}, {}, {}, {}
    kinds = rng.permutation(["decision"] * rng.integers(1, 4) + ["chance"] * 4)
    for i, kind in enumerate(kinds):
        name, own = f"v{i}", [f"s{k}" for k in range(rng.choice([1, 2, 2, 2, 2, 3]))]
        if kind == "decision":
            knows = list(dict.fromkeys([*list(recalled)[-1:], *some(rng, states, 2)]))
            nodes[name] = mb.Decision(own, knows=knows)
            recalled[name] = sorted({*knows, *[x for seen in recalled.values() for x in seen]})
        elif states and rng.random() < 0.2:
            nodes[name], row = random_switch(rng, own, states.copy(), states.copy())
        else:
            family = random_gate if len(own) > 1 and rng.random() < 0.3 else random_table
            nodes[name], row = family(rng, own, {p: states[p] for p in some(rng, states, 3)})
        if kind == "chance":
            chances[name] = own, row
        states[name] = own
    selector = str(rng.choice(list(states)))
    options = {state: random_utility(rng, states) for state in states[selector]}
    nodes["switched"] = mb.Switch(selector, {state: each for state, (each, _) in options.items()})
    (nodes["u"], first), (nodes["w"], second) = (random_utility(rng, states) for _ in range(2))
    net = mb.Network({name: nodes[name] for name in rng.permutation(list(nodes)).tolist()})
    return net, chances, recalled, lambda x: first(x) + second(x) + options[x[selector]][1](x)


def weighted_worlds(net, chances, recalled, findings):
    free = {d: (net.states(d), lambda _, d=d: [1] * len(net.states(d))) for d in recalled}
    return [(world, p) for world, p in Oracle(chances | free).worlds(findings) if p]
