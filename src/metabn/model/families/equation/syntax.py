"""From text to a tree. Python's parser reads it, and all but a few constructs are refused."""

import ast
import re
import warnings
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from metabn.errors import ModelError, TooLarge, suggestion
from metabn.model.families.equation.named import DISTRIBUTIONS
from metabn.model.families.equation.vocabulary import FUNCTIONS

MOST_LETTERS = 100_000
MOST_DEPTH = 100
RANDOM_SUM = "randomsum"

_PERCENTILES = (
    "Percentiles takes two or more percents between 0 and 100 with their values, and may take the "
    "ends too, as in Percentiles({0: 0, 10: 20, 50: 45, 90: 200})"
)

# Quoted states pass as they are; names are set aside, so that any may be a variable's.
_TOKEN = re.compile(
    r"""("[^"\n]*"|'[^'\n]*')|`([^`]*)`|(?<![\w.])([^\W\d]\w*(?:\[(?:t-)?[0-9]+\])?)|\^|\s|#"""
)
_OPERAND = re.compile(r"\s*+(?!(?i:and|or)\s++(?!(?i:and|or)\b)|if\b|else\b)[\w(`]")
_OPERATORS: dict[type, str] = {
    **{ast.Mult: "*", ast.Div: "/", ast.Mod: "%", ast.Pow: "pow"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
}


class Term(NamedTuple):
    """`op` is "number", "text", "name" or "lookup" with a `value`, or else a function's name.

    Once bound, the `value` of a distribution is the position of its source, and that of a random
    sum the slice of its sources.
    """

    op: str
    args: tuple[Term, ...] = ()
    value: Any = None
    names: tuple[str, ...] = ()  # the variables in it
    random: bool = False


class Typed(float):
    """A number that the user wrote."""


def call(op: str, *args: Term) -> Term:
    names = tuple(dict.fromkeys(name for arg in args for name in arg.names))
    return Term(op, args, None, names, op in DISTRIBUTIONS or any(arg.random for arg in args))


def number(value: float) -> Term:
    return Term("number", value=value)


def parse(text: str) -> Term:
    if len(text) > MOST_LETTERS:
        raise TooLarge(f"An equation may have {MOST_LETTERS:,} characters at most.")
    parser = _Parser()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(_TOKEN.sub(parser.set_aside, text).strip(), mode="eval")
        return parser.convert(tree.body, 0)
    except (SyntaxError, ValueError, OverflowError) as error:
        reason = re.sub(r"(?<!\?)$", ".", str(getattr(error, "msg", error)))
        raise ModelError(f"Cannot read the equation {text!r:.200}: {reason}") from None
    except RecursionError, MemoryError:
        raise TooLarge(f"An equation may be nested {MOST_DEPTH} deep at most.") from None


def splits_a_number(node: Term) -> bool:
    """Whether a `min` or `max` has two plain numbers in a row, as 200,000 would make."""
    pairs = pairwise(node.args) if node.op in ("min", "max") else ()
    return any(a.op == b.op == "number" for a, b in pairs) or any(map(splits_a_number, node.args))


def respelt(text: str, names: Mapping[str, str]) -> str:
    """With other names for some of its variables."""

    def spell(token: re.Match[str]) -> str:
        name, is_call = token[2] or token[3], text[token.end() :].lstrip()[:1] == "("
        if name not in names or (token[3] and is_call):
            return token[0]
        plain = re.fullmatch(r"(?!(?i:and|or|not|if|else)$)[^\W\d]\w*", new := names[name])
        return new if plain else f"`{new}`"

    return _TOKEN.sub(spell, text)


class _Parser:
    def __init__(self) -> None:
        self.words: list[str] = []
        self._after_word = 0  # where the last operator that is a word ends

    def set_aside(self, token: re.Match[str]) -> str:
        quoted, ticked, word = token.groups()
        if quoted:
            return repr(quoted[1:-1])
        if word and self._is_operator(word, token):
            self._after_word = token.end()
            return word.lower()
        if (name := word or ticked) is not None:
            self.words.append(name)
            return f" _{len(self.words) - 1} "
        return {"^": "**", "#": "$"}.get(token[0], " ")

    def _is_operator(self, word: str, token: re.Match[str]) -> bool:
        """These words may be functions or, in other letter cases, names. Their place decides."""
        if word in ("else", "not"):
            return True
        if word.lower() == "not":
            return bool(_OPERAND.match(token.string, token.end()))
        if word != "if" and word.lower() not in ("and", "or"):
            return False
        before = token.string[max(self._after_word, token.start() - 50) : token.start()].rstrip()
        return bool(before) and before[-1] not in "(,+-*/%^<>="

    def convert(self, tree: ast.expr, depth: int) -> Term:
        if depth > MOST_DEPTH:
            raise RecursionError

        def inner(each: ast.expr) -> Term:
            return self.convert(each, depth + 1)

        match tree:
            case ast.Constant(value=str(state)):
                return Term("text", value=state)
            case ast.Constant(value=int(value) | float(value)):
                return number(Typed(value))
            case ast.Name():
                return Term("name", value=self._word(tree), names=(self._word(tree),))
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                terms = []  # a long sum is wide, not deep
                while isinstance(tree, ast.BinOp) and isinstance(tree.op, ast.Add | ast.Sub):
                    term = inner(tree.right)
                    terms.append(call("neg", term) if isinstance(tree.op, ast.Sub) else term)
                    tree = tree.left
                return call("+", inner(tree), *reversed(terms))
            case ast.BinOp(op=op) if type(op) in _OPERATORS:
                return call(_OPERATORS[type(op)], inner(tree.left), inner(tree.right))
            case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
                return call("neg" if isinstance(tree.op, ast.USub) else "+", inner(tree.operand))
            case ast.UnaryOp(op=ast.Not()):
                return call("if", inner(tree.operand), number(0), number(1))
            case ast.BoolOp():
                return _logic(isinstance(tree.op, ast.And), [inner(each) for each in tree.values])
            case ast.Compare(ops=ops) if all(type(op) in _OPERATORS for op in ops):
                sides = [inner(each) for each in (tree.left, *tree.comparators)]
                if any(side.random or side.args for side in sides[1:-1]):
                    raise SyntaxError("only a name or number may stand between two comparisons")
                pairs = zip(ops, pairwise(sides), strict=True)
                tests = [call(_OPERATORS[type(op)], *pair) for op, pair in pairs]
                return _logic(True, tests) if len(tests) > 1 else tests[0]
            case ast.IfExp():
                return call("if", inner(tree.test), inner(tree.body), inner(tree.orelse))
            case ast.Call(
                func=ast.Name() as function, args=[ast.Dict() as points], keywords=[]
            ) if self._word(function).lower() == "percentiles" and all(points.keys):
                keys = [inner(each) for each in points.keys if each]
                return _percentiles(keys, [inner(each) for each in points.values])
            case ast.Call(func=ast.Name() as function, keywords=[]):
                return _function(self._word(function), [inner(each) for each in tree.args])
        raise SyntaxError(f"{type(tree).__name__.lower()} syntax of this kind is not allowed")

    def _word(self, name: ast.Name) -> str:
        if not re.fullmatch(r"_[0-9]+", name.id) or int(name.id[1:]) >= len(self.words):
            raise SyntaxError("put a name like this one in `backticks`")
        return self.words[int(name.id[1:])]


def _logic(every: bool, terms: list[Term]) -> Term:
    """`and` and `or` as conditionals, so that an early term guards the later ones."""
    if len(terms) == 1:
        return call("!=", terms[0], number(0))
    first, rest = _logic(every, terms[: len(terms) // 2]), _logic(every, terms[len(terms) // 2 :])
    return call("if", first, rest, number(0)) if every else call("if", first, number(1), rest)


def _percentiles(keys: list[Term], values: list[Term]) -> Term:
    points = {key.value: x for key, x in zip(keys, values, strict=True) if key.op == "number"}
    inner = [percent for percent in points if 0 < percent < 100]
    if len(points) < len(keys) or len(inner) < 2 or not 1 < max(points) <= 100:
        raise SyntaxError(_PERCENTILES)
    stated = [points[p].value for p in sorted(points) if points[p].op == "number"]
    if any(a >= b for a, b in pairwise(stated)):
        raise SyntaxError("the values of Percentiles must rise with their percents")
    return call("percentiles", *[x for p in sorted(points) for x in (number(float(p)), points[p])])


def _function(name: str, args: list[Term]) -> Term:
    if (op := name.lower()) in ("and", "or") and args:
        return _logic(op == "and", args)
    if op == "percentiles":
        raise SyntaxError(_PERCENTILES)
    if op == RANDOM_SUM:
        if len(args) != 2 or not args[1].random:
            raise SyntaxError(
                f"{name} takes a count, and a distribution to draw anew for each term, as in "
                "RandomSum(Claims, LogNormal(7, 1)). For the same amount each time, multiply"
            )
        return call(op, *args)
    if op not in FUNCTIONS and op not in DISTRIBUTIONS:
        known = [word for word in (*FUNCTIONS, *DISTRIBUTIONS, RANDOM_SUM) if word[0].isalpha()]
        raise SyntaxError(f"there is no function {name!r}. {suggestion(name, known)}".rstrip("."))
    count = FUNCTIONS[op][0] if op in FUNCTIONS else len(DISTRIBUTIONS[op].example)
    if len(args) != count and not (count is None and args):
        raise SyntaxError(f"{name} takes {count or 'one or more'} arguments, not {len(args)}")
    return call(op, *args)
