"""Random questions, and networks in which one chance has moved."""

from copy import deepcopy

import numpy as np
from hypothesis import assume

import metabn as mb
from randomness import (
    random_gate,
    random_metanetwork,
    random_network,
    random_question,
    random_table,
)


def random_case(rng):
    """(network, oracle, target, findings that are possible)."""
    family = [random_table, random_gate][rng.integers(2)]
    if rng.random() < 0.5:
        net, oracle = random_metanetwork(rng, 2, family)
    else:
        net, oracle = random_network(rng, 5, (2, 2, 3), family)
    (target, *_), findings, _ = random_question(rng, net)
    assume(net.probability(findings) > 0)
    return net, oracle, target, findings


def moved(row, code, value):
    others = np.arange(len(row)) != code
    shares = row * others if (row * others).any() else others * 1.0
    return shares / shares.sum() * (1 - value) + ~others * value


def with_value(net, node, entry, value):
    """The distribution with one parameter set, or None if the entry is not one of its own."""
    if isinstance(node, mb.Switch):
        wanted = [entry["candidate"].get(name, "").split(" or ") for name in node.selector]
        keys = {(k if isinstance(k, tuple) else (k,)): each for k, each in node.candidates.items()}
        old = next(v for k, v in keys.items() if all(map(list.__contains__, wanted, k)))
        new = with_value(net, old, entry, value)
        return mb.Switch(node.selector, {k: new if v is old else v for k, v in keys.items()})
    code = node.states.index(entry["state"])
    if isinstance(node, mb.Table):
        rows, at = node.array.copy(), tuple(net.states(p).index(s) for p, s in entry["row"].items())
        rows[at] = moved(rows[at], code, value)
        return mb.Table(rows, states=node.states, parents=node.parents)
    arguments = deepcopy(node.arguments())
    holder, key = arguments, "leak"
    for parent, state in entry["row"].items():
        holder, key = arguments["causes"][parent], state
    if isinstance(node, mb.NoisyMax):
        row = np.array([holder[key].get(state, 0.0) for state in node.states])
        row[-1] = left if (left := 1 - row[:-1].sum()) > 1e-15 else 0
        value = dict(zip(node.states, moved(row, code, value).tolist(), strict=True))
    holder[key] = value
    return type(node)(**arguments)
