"""Other trees from one that is not yet bound: with a number changed, or split into its addends."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from inspect import signature

from metabn.model.families.equation.meaning import TESTS
from metabn.model.families.equation.named import DISTRIBUTIONS
from metabn.model.families.equation.syntax import RANDOM_SUM, Term, Typed, call, number

Place = tuple[int, ...]  # the argument to take at each step from the root


def typed_numbers(tree: Term, reals: set[str]) -> list[tuple[str, float, Callable[[float], Term]]]:
    """Each number that can vary smoothly: in words, its value, and the tree with another."""
    found, seen = list(_numbers(tree, (), "", reals)), Counter[str]()
    totals = Counter(words for words, _, _ in found)
    listed: list[tuple[str, float, Callable[[float], Term]]] = []
    for words, value, place in found:
        seen[words] += 1
        which = f" ({seen[words]} of {totals[words]})" if totals[words] > 1 else ""
        listed.append((words + which, float(value), partial(_with_number, tree, place)))
    return listed


def _numbers(
    node: Term, place: Place, words: str, reals: set[str]
) -> Iterator[tuple[str, float, Place]]:
    if isinstance(node.value, Typed) and node.value:
        yield words or f"the number {node.value:g}", node.value, place
    if node.op in ("==", "!=") or (node.op in TESTS and not (node.random or reals & {*node.names})):
        return
    for i, arg in enumerate(node.args):
        if (node.op, i) in (("pow", 1), ("binomial", 0), (RANDOM_SUM, 0)) and not arg.args:
            continue
        if node.op == "percentiles":
            role = f"percentile {node.args[i - i % 2].value:g}"
        elif named := DISTRIBUTIONS.get(node.op):
            role = f"{[*signature(named.valid).parameters][i]} of {node.op}"
        else:
            role = ""
        yield from _numbers(arg, (*place, i), role, reals)


def _with_number(node: Term, place: Place, value: float) -> Term:
    if not place:
        return number(Typed(value))
    args, i = node.args, place[0]
    return call(node.op, *args[:i], _with_number(args[i], place[1:], value), *args[i + 1 :])


def addends(tree: Term, defined: Mapping[str, Term]) -> list[Term]:
    """Terms that add up to it. A name that is `defined` as a sum is written out, once at most."""
    found, unused = [], dict(defined)
    waiting = [(tree, number(1.0))]  # each with what multiplies it
    for node, scale in waiting:
        op, args = node.op, node.args
        if op == "+":
            waiting += [(arg, scale) for arg in args]
        elif op == "neg":
            waiting.append((args[0], _times(scale, number(-1.0))))
        elif op == "name" and node.value in unused:
            waiting.append((unused.pop(node.value), scale))
        elif op in ("*", "/") and not args[1].random and _may_split(args[0], unused):
            waiting.append((args[0], _times(scale, args[1], op)))
        elif op == "*" and not args[0].random and _may_split(args[1], unused):
            waiting.append((args[1], _times(scale, args[0])))
        else:
            found.append(call("*", scale, node))
    return found


def _may_split(node: Term, defined: Mapping[str, Term]) -> bool:
    if node.op in ("neg", "*", "/"):
        return any(_may_split(arg, defined) for arg in node.args)
    return node.op == "+" or (node.op == "name" and node.value in defined)


def _times(a: Term, b: Term, op: str = "*") -> Term:
    """Numbers are multiplied out, so that a long chain of sums does not nest deeply."""
    return number(a.value * b.value) if a.op == b.op == "number" and op == "*" else call(op, a, b)
