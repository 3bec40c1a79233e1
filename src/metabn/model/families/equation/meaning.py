"""What a bound tree means: its value, its density, and its form as a linear Gaussian.

Invalid arithmetic gives NaN, which a conditional can leave behind in its other branch.
"""

from collections.abc import Callable, Collection, Mapping
from functools import partial, reduce
from typing import Literal

import numpy as np
lazy from numpy.random import Generator

from metabn.errors import Intractable
from metabn.model.columns import Column, log_match
from metabn.model.distribution import Measure
from metabn.model.factor import Floats
from metabn.model.families.equation.named import DISTRIBUTIONS
from metabn.model.families.equation.syntax import RANDOM_SUM, Term, call, number
from metabn.model.families.equation.vocabulary import FUNCTIONS
from metabn.model.views import Linear
lazy from metabn.model.families.equation.random_sums import totals

Columns = Mapping[str, Column]
Mixed = Literal["mixed"]
Chance = Callable[[Term, list[Floats]], Floats]  # a distribution's values, from its arguments

TESTS = ("<", "<=", ">", ">=", "==", "!=")


def evaluate(node: Term, columns: Columns, chance: Chance | None = None) -> Floats:
    if node.op == "number":
        return np.asarray(node.value, np.float64)
    if node.op == "name":
        return np.asarray(columns[node.value], np.float64)
    if node.op == "lookup":
        return np.asarray(node.value[tuple([columns[name] for name in node.names])])
    if node.op == RANDOM_SUM:  # its term is evaluated later, once for each item
        assert chance
        count, term = node.args
        return chance(node, [evaluate(count, columns, chance), *[columns[n] for n in term.names]])
    args = [evaluate(arg, columns, chance) for arg in node.args]
    if node.op in FUNCTIONS:
        return np.asarray(FUNCTIONS[node.op][1](*args), np.float64)
    assert chance
    return _where_valid(node, args, partial(chance, node))


def drawing(count: int, rng: Generator) -> Chance:
    def draw(node: Term, args: list[Floats]) -> Floats:
        if node.op == RANDOM_SUM:
            width = node.value.stop - node.value.start
            return _random_sum(node, args, rng.standard_normal((width, count)))
        if not (named := DISTRIBUTIONS[node.op]).draw:
            return np.asarray(named.at(rng.standard_normal(count), *args))
        return np.asarray(named.draw(rng, *[np.broadcast_to(a, count) for a in args]))

    return draw


def from_sources(sources: Floats) -> Chance:
    return lambda node, args: (
        _random_sum(node, args, sources[node.value])
        if node.op == RANDOM_SUM
        else DISTRIBUTIONS[node.op].at(sources[node.value], *args)
    )


def _random_sum(node: Term, args: list[Floats], sources: Floats) -> Floats:
    term = node.args[1]

    def each(columns: list[Floats], own: Floats) -> Floats:
        return evaluate(term, dict(zip(term.names, columns, strict=True)), from_sources(own))

    return totals(args[0], args[1:], sources, each)


def _where_valid(node: Term, args: list[Floats], work: Callable[[list[Floats]], Floats]) -> Floats:
    named = DISTRIBUTIONS[node.op]
    valid = reduce(np.logical_and, map(np.isfinite, args), named.valid(*args))
    if np.all(valid):
        return np.asarray(work(args), np.float64)
    safe = [np.where(valid, arg, other) for arg, other in zip(args, named.example, strict=False)]
    return np.where(valid, work(safe or args), np.nan)


def measure(
    node: Term, continuous: Collection[str], given_sources: bool = False
) -> Measure | Mixed:
    """Whether `log_density` gives a density, a mass, either of them by case, or does not apply.

    With `given_sources`, it need hold only once every random term but one has been settled.
    """
    if not node.random:
        return None if any(name in continuous for name in node.names) else "mass"
    random = [i for i, arg in enumerate(node.args) if arg.random]
    if node.op in DISTRIBUTIONS:
        own: Measure = "mass" if DISTRIBUTIONS[node.op].counts else "density"
        return own if given_sources or not random else None
    if node.op == "if" and (given_sources or 0 not in random):
        first, second = (measure(arg, continuous, given_sources) for arg in node.args[1:])
        return first if first == second else "mixed" if first and second else None
    return (
        "density" if (given_sources or len(random) == 1) and _pivot(node, given_sources) else None
    )


def _pivot(node: Term, given_sources: bool) -> Term | None:
    """The random argument that the operation can be undone for. It has a density in every case."""
    args = node.args[:1] if node.op == "/" else node.args
    if node.op not in ("+", "neg", "*", "/", "exp"):
        return None
    smooth = [arg for arg in args if measure(arg, (), given_sources) == "density"]
    return next((arg for arg in reversed(smooth) if arg.op != "*"), smooth[-1] if smooth else None)


def distance(node: Term, wanted: Floats, columns: Columns, chance: Chance) -> Floats:
    """How far its tests are from giving this value: 0 where they do. A search can follow it."""
    if node.op in ("==", "!=") and node.args[1].op == "number":  # as `and`, `or` and `not` make
        inner, other = node.args
        if inner.op in (*TESTS, "if"):
            test, *ends = inner.args if inner.op == "if" else (inner, number(1), number(0))
            node = call("if", test, *[call(node.op, end, other) for end in ends])
    value = evaluate(node, columns, chance)
    if node.op in TESTS:
        a, b = (evaluate(arg, columns, chance) for arg in node.args)
        open_ = ((wanted == 0) | (wanted == 1)) & any(arg.op != "number" for arg in node.args)
        gap = np.where(open_, np.abs(a - b) + 1e-300, np.inf)
    elif node.op == "if":
        test, first, second = node.args
        truth = test if test.op in (*TESTS, "if") else call("!=", test, number(0))
        ways = [
            distance(truth, np.asarray(holds), columns, chance)
            + distance(arg, wanted, columns, chance)
            for holds, arg in ((1.0, first), (0.0, second))
        ]
        gap = np.fmin(*_on_one_scale(ways))
    else:
        gap = np.full((), np.inf) if node.op == "number" else np.abs(value - wanted)
    return np.where(log_match(wanted, value) == 0, 0.0, np.maximum(gap, 1e-300))


def _on_one_scale(ways: list[Floats]) -> list[Floats]:
    """Two ways to a value may be in any units, so each is measured against its usual length."""
    lengths = [way[(way > 0) & (way < np.inf)] for way in ways]
    if not all(map(len, lengths)):
        return ways
    # Long ones set the scale, so that it stays put while a search closes in on one way.
    first, second = (np.sqrt(np.quantile(each, 0.93)) for each in lengths)
    return [ways[0] * (second / first), ways[1] * (first / second)]


def always_random(node: Term) -> bool:
    if node.op == "if":
        return all(map(always_random, node.args[1:]))
    return node.op in DISTRIBUTIONS or any(map(always_random, node.args))


def log_density(
    node: Term, own: Floats, columns: Columns, chance: Chance | None = None, point: float = 0.0
) -> Floats:
    """Undo each operation on one random term, down to a named distribution.

    `chance` settles any other random terms. `point` is added wherever it is a mass.
    """
    if not node.random:
        return log_match(own, evaluate(node, columns)) + point
    if node.op in DISTRIBUTIONS:
        named, args = DISTRIBUTIONS[node.op], [evaluate(a, columns, chance) for a in node.args]
        logs = _where_valid(node, args, lambda safe: named.log_density(own, *safe))
        return logs + point if named.counts else logs
    if node.op == "if":
        branches = [log_density(arg, own, columns, chance, point) for arg in node.args[1:]]
        return np.asarray(FUNCTIONS["if"][1](evaluate(node.args[0], columns, chance), *branches))
    inner = _pivot(node, chance is not None)
    assert inner
    fixed = [evaluate(arg, columns, chance) for arg in node.args if arg is not inner]
    if node.op == "+":
        return log_density(inner, own - sum(fixed), columns, chance)
    if node.op == "exp":
        logs = log_density(inner, np.log(own), columns, chance) - np.log(own)
        return np.where(own > 0, logs, -np.inf)
    scale = -1.0 if node.op == "neg" else fixed[0] if node.op == "*" else 1 / fixed[0]
    logs = log_density(inner, own / scale, columns, chance) - np.log(np.abs(scale))
    # Times zero it is a point, which no other number matches. But a point that was only just
    # shifted there by a term that varies hides a density.
    hidden = chance is not None and not _is_same(own)
    return np.where((scale == 0) & (own != 0) & (not hidden), -np.inf, logs)


def _is_same(values: Floats) -> bool:
    return bool(values.ndim == 0 or values.min() == values.max())


def linear(node: Term, columns: Columns) -> Linear:
    """The tree as a Gaussian that is linear in the parents that have no column."""

    def known(each: Term) -> bool:
        return not each.random and all(name in columns for name in each.names)

    if known(node):
        return Linear(evaluate(node, columns), 0.0, {})
    args = node.args
    if node.op == "name":
        return Linear(0.0, 0.0, {node.value: 1.0})
    if node.op == "+":
        return reduce(Linear.plus, [linear(arg, columns) for arg in args])
    if node.op == "neg":
        return linear(args[0], columns).times(-1.0)
    if node.op == "*" and known(args[0]):
        return linear(call("*", args[1], args[0]), columns)
    if node.op in ("*", "/") and known(args[1]):
        scale = evaluate(args[1], columns)
        return linear(args[0], columns).times(scale if node.op == "*" else 1 / scale)
    if node.op == "normal" and known(args[1]):
        sd = evaluate(args[1], columns)
        return linear(args[0], columns).plus(Linear(0.0, np.where(sd >= 0, sd, np.nan), {}))
    if node.op == "if" and known(args[0]):
        test = evaluate(args[0], columns)
        if test.ndim == 0 and not np.isnan(test):
            return linear(args[1] if test else args[2], columns)
        chosen = linear(args[1], columns).where(test != 0, linear(args[2], columns))
        return chosen.plus(Linear(np.where(np.isnan(test), np.nan, 0), 0.0, {}))
    raise Intractable("Its equation is not linear and Gaussian in what is unobserved.")
