"""Turning the states that an equation names into numbers."""

from collections.abc import Iterator, Mapping
from inspect import signature
from itertools import count, islice, permutations
from math import isfinite

import numpy as np

from metabn.errors import ModelError, listing
from metabn.model.factor import Floats
from metabn.model.families.equation.meaning import TESTS, evaluate, from_sources
from metabn.model.families.equation.named import DISTRIBUTIONS
from metabn.model.families.equation.syntax import RANDOM_SUM, Term, call, number
from metabn.model.states import as_states
from metabn.model.variable import Variable
lazy from metabn.model.families.equation.random_sums import SOURCES

_TRUTH = {"true": 1.0, "yes": 1.0, "on": 1.0, "false": 0.0, "no": 0.0, "off": 0.0}
_TRUTH |= {"1": 1.0, "0": 0.0}


def state_numbers(states: tuple[str, ...]) -> Floats | None:
    """What each state is worth in arithmetic: the number that it spells, or 1 and 0 for truth."""
    numbered = as_states(states).numbers
    if len(set(numbered)) == len(states) and all(map(isfinite, numbered)):
        return np.array(numbered)
    if truth := truths(states):
        return np.array(truth)
    try:
        numbers = [float(state) for state in states if "_" not in state]
    except ValueError:
        return None
    fine = len(set(numbers)) == len(states) and all(map(isfinite, numbers))
    return np.array(numbers) if fine else None


def truths(states: tuple[str, ...]) -> list[float] | None:
    """1 and 0 for a pair of states such as yes and no."""
    found = [_TRUTH.get(state.casefold(), -1) for state in states]
    return found if sorted(found) == [0, 1] else None


def names_states(node: Term) -> bool:
    """Whether its result is a state by name, and not the truth of a test."""
    return node.op in ("text", "name") or (
        node.op == "if" and any(map(names_states, node.args[1:]))
    )


def as_number(node: Term, variables: Mapping[str, Variable]) -> Term:
    """The tree with a lookup in place of each discrete parent."""
    if node.op in ("==", "!="):
        for one, other in (node.args, node.args[::-1]):
            if one.op == "name" and other.op == "text":
                parent = variables[one.value]
                equal = np.arange(len(parent.states)) == parent.code(other.value, ModelError)
                return _lookup(parent, (equal == (node.op == "==")) * 1.0)
        pair = [variables[arg.value] for arg in node.args if arg.op == "name"]
        if len(pair) == 2 and all(p.states and state_numbers(p.states) is None for p in pair):
            places = [np.array([pair[0].codes.get(s, -1.0) for s in p.states]) * 1.0 for p in pair]
            return call(node.op, *map(_lookup, pair, places))
    if node.op == "text":
        raise ModelError(
            f"The text {node.value!r} must be compared with a discrete parent, or be one of the "
            "equation's own states."
        )
    if node.op == "name" and (parent := variables[node.value]).states:
        if (numbers := state_numbers(parent.states)) is None:
            raise ModelError(
                f"The states of {parent.name!r} are not numbers. Compare it with one, as in "
                f'{parent.name} == "{parent.states[0]}".'
            )
        return _lookup(parent, numbers)
    bound = call(node.op, *[as_number(arg, variables) for arg in node.args]) if node.args else node
    for event, amount in permutations(bound.args) if node.op == "*" else ():
        # Where an event has not happened, its amount is a point at 0 and has no density.
        if event.op == "lookup" and amount.random and not event.value.all():
            return call("if", event, bound, number(0.0))
    return bound


def as_state(node: Term, own: Variable, values: Floats, variables: Mapping[str, Variable]) -> Term:
    """The same for a discrete result, in which each of its states stands for one of `values`."""
    if node.op == "text":
        return number(values[own.code(node.value, ModelError)])
    if node.op == "if":
        branches = [as_state(arg, own, values, variables) for arg in node.args[1:]]
        return call("if", as_number(node.args[0], variables), *branches)
    if node.op == "name" and (parent := variables[node.value]).states:
        shared = set(parent.states) <= set(own.states)
        if shared:
            return _lookup(parent, values[[own.codes[state] for state in parent.states]])
    return as_number(node, variables)


def _lookup(parent: Variable, table: Floats) -> Term:
    return Term("lookup", value=table, names=(parent.name,))


def numbered(node: Term, positions: Iterator[int]) -> Term:
    """The tree in which each distribution has a source of its own."""
    if not node.random:
        return node
    if node.op == RANDOM_SUM:
        times, term = numbered(node.args[0], positions), numbered(node.args[1], own := count())
        taken = list(islice(positions, SOURCES * next(own)))
        return node._replace(args=(times, term), value=slice(taken[0], taken[-1] + 1))
    args = tuple([numbered(arg, positions) for arg in node.args])
    return node._replace(args=args, value=next(positions) if node.op in DISTRIBUTIONS else None)


def tossed(node: Term, coins: dict[str, float]) -> Term:
    """The tree with a name in place of each Bernoulli of fixed chance. Those go into `coins`."""
    if not node.random or node.op == RANDOM_SUM:
        return node
    if node.op == "bernoulli" and not node.names and not node.args[0].random:
        with np.errstate(all="ignore"):
            chance = float(evaluate(node.args[0], {}))
        if 0 <= chance <= 1:
            coins[name := f"\0{node.value} {chance!r}"] = chance  # no variable can be named so
            return Term("name", value=name, names=(name,))
    return call(node.op, *[tossed(arg, coins) for arg in node.args])._replace(value=node.value)


def is_count(node: Term, variables: Mapping[str, Variable]) -> bool:
    """Whether it can only be a whole number of 0 or more."""
    if node.op in ("number", "lookup"):
        return bool(np.all(np.abs(np.floor(node.value)) == node.value))
    if node.op == "name":
        return variables[node.value].domain == "counts"
    if node.op in ("+", "*", "min", "max", "if", RANDOM_SUM):
        return all(is_count(arg, variables) for arg in node.args[int(node.op == "if") :])
    return node.op in TESTS or (node.op in DISTRIBUTIONS and DISTRIBUTIONS[node.op].counts)


def summed_terms(node: Term) -> float:
    """About how many terms its random sums draw for one case. A parent's count is a guess."""
    inner = [summed_terms(arg) for arg in node.args if arg.random]
    if node.op != RANDOM_SUM:
        return sum(inner)
    times = node.args[0]
    with np.errstate(all="ignore"):
        usual = 100 if times.names else evaluate(times, {}, from_sources(np.full((999, 1), 0.5)))
    return float(np.nan_to_num(usual).max()) * (1 + inner[-1])


def misused(node: Term) -> str:
    """A sentence on the first distribution whose plain numbers are not valid, if there is one."""
    if (named := DISTRIBUTIONS.get(node.op)) and all(arg.op == "number" for arg in node.args):
        given = dict(
            zip(signature(named.valid).parameters, [a.value for a in node.args], strict=False)
        )
        if not named.valid(*[np.float64(arg.value) for arg in node.args]):
            return f" No {node.op} has {listing(f'{k}={x:g}' for k, x in given.items())}."
    return next(filter(None, map(misused, node.args)), "")
