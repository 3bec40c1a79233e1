"""The NumPy primitive: multiply two tables and sum, or maximise, variables out."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from math import prod
from string import ascii_letters
from typing import Literal

import numpy as np

from metabn.model import Floats, Scope, log, log_sum

# "sum" works on probabilities; "log" (which sums) and "max" work on their logarithms.
Semiring = Literal["sum", "log", "max"]
Product = Callable[[Floats, Floats], Floats]

_BLAS_PAYS = 1500  # products in a step, above which arranging it as matrices is worth the copies
_MANY, _TINY = 400, 5  # matrices, and their shortest side, at which BLAS is mostly overhead
_BLOCK = 1 << 18  # cells formed at a time where there is no matrix product to lean on
_SAFE_SPAN = 600.0  # two numbers whose logs add to less than this multiply without underflow


def product(
    a: Scope, b: Scope, out: Scope, sizes: Sequence[int], work: int, semiring: Semiring = "sum"
) -> Product:
    """A function from tables over `a` and `b` to their product over `out`."""
    formula, variables, small = _spell(a, b, out)
    if small and work < _BLAS_PAYS and semiring == "sum":
        return small
    return _as_matrices(formula, tuple([sizes[v] for v in variables]), semiring)


@lru_cache(maxsize=8192)
def _spell(a: Scope, b: Scope, out: Scope) -> tuple[str, Scope, Product | None]:
    """The product as an einsum formula, the variable of each letter, and the einsum if valid."""
    variables = tuple(dict.fromkeys(a + b + out))
    letters = [ascii_letters[variables.index(v)] for v in a + b + out]
    letters.insert(len(a) + len(b), "->")
    letters.insert(len(a), ",")
    formula = "".join(letters)
    return formula, variables, _einsum(formula)


@lru_cache(maxsize=4096)
def _einsum(formula: str) -> Product | None:
    operands, out = formula.split("->")
    return partial(np.einsum, formula) if set(out) <= set(operands) else None


@lru_cache(maxsize=4096)
def _as_matrices(formula: str, lengths: tuple[int, ...], semiring: Semiring) -> Product:
    """Results stay in the order in which they are made, so a product goes by strides."""
    ways: dict[tuple[int, ...], Product] = {}

    def run(x: Floats, y: Floats) -> Floats:
        if (way := ways.get(strides := x.strides + y.strides)) is None:
            way = ways[strides] = _arranged(formula, lengths, strides, semiring)
        return way(x, y)

    return run


def _arranged(
    formula: str, lengths: tuple[int, ...], strides: tuple[int, ...], semiring: Semiring
) -> Product:
    a, b, out = formula.replace("->", ",").split(",")
    sizes = dict(zip(ascii_letters, lengths, strict=False))
    x, y = (
        [v for _, v in sorted(zip(each, scope, strict=False), reverse=True)]
        for scope, each in ((a, strides), (b, strides[len(a) :]))
    )

    def cells(variables: Iterable[str]) -> int:
        return prod([sizes[v] for v in variables])

    both = [v for v in max(x, y, key=cells) if v in a and v in b]
    shared, inner = [v for v in both if v in out], [v for v in both if v not in out]
    rows, columns = ([v for v in each if v in out and v not in both] for each in (x, y))
    multiply, reduce = _OPERATIONS[semiring]
    # Many tiny matrices are multiplied side by side, with their number as the innermost axis.
    turn = int(cells(shared) >= _MANY and min(map(cells, (rows, inner, columns))) < _TINY)

    def arranger(scope: str, *groups: list[str]) -> Callable[[Floats], Floats]:
        groups = groups[turn:] + groups[:turn]
        wanted = [v for group in groups for v in group]
        alone = tuple([i for i, v in enumerate(scope) if v not in wanted])
        left = [v for v in scope if v in wanted]
        axes, shape = [left.index(v) for v in wanted], list(map(cells, groups))
        back = (2, 0, 1) if turn else (0, 1, 2)
        return lambda x: (
            (reduce(x, alone) if alone else x).transpose(axes).reshape(shape).transpose(back)
        )

    left, right = arranger(a, shared, rows, inner), arranger(b, shared, inner, columns)
    multiply = _side_by_side if turn and semiring == "sum" else multiply
    flat = [v for v in out if v not in a + b]  # a derivative, along an axis that was summed alone
    made = [*shared, *rows, *columns, *flat]
    shape = [1 if v in flat else sizes[v] for v in made]
    axes, full = [made.index(v) for v in out], [sizes[v] for v in out]

    def run(x: Floats, y: Floats) -> Floats:
        result = multiply(left(x), right(y)).reshape(shape).transpose(axes)
        return np.broadcast_to(result, full) if flat else result

    return run


_side_by_side: Product = partial(np.einsum, "sri,sic->src")


def _sum_product(x: Floats, y: Floats) -> Floats:
    return x * y if x.shape[2] == 1 else x @ y


def _log_product(x: Floats, y: Floats) -> Floats:
    if x.size * y.shape[2] >= _BLAS_PAYS and x.shape[2] > 1:
        (x_top, x_span), (y_top, y_span) = _extent(x), _extent(y)
        if x_span + y_span < _SAFE_SPAN:
            return log(np.exp(x - x_top) @ np.exp(y - y_top)) + (x_top + y_top)
    return _in_blocks(x, y, np.logaddexp)


def _extent(logs: Floats) -> tuple[float, float]:
    top = float(logs.max())
    if top == -np.inf:
        return 0.0, 0.0
    return top, top - float(logs.min(where=logs > -np.inf, initial=top))


def _in_blocks(x: Floats, y: Floats, add: np.ufunc) -> Floats:
    """A matrix product on logarithms, with `add` in place of the sum."""
    if x.shape[2] > 1 and x.size * y.shape[2] <= _BLOCK:
        return add.reduce(x[..., None] + y[:, None], axis=2)  # type: ignore[no-any-return]
    result = x[:, :, :1] + y[:, :1, :]
    block = max(1, _BLOCK // result.size)
    for k in range(1, x.shape[2], block):
        terms = x[:, :, k : k + block, None] + y[:, None, k : k + block, :]
        add(result, add.reduce(terms, axis=2), out=result)
    return result


_OPERATIONS: dict[Semiring, tuple[Product, Callable[[Floats, tuple[int, ...]], Floats]]] = {
    "sum": (_sum_product, np.sum),
    "log": (_log_product, log_sum),
    "max": (partial(_in_blocks, add=np.maximum), np.max),
}
