"""Distributions that GeNIe lacks, exactly, in terms of those that it has."""

from statistics import NormalDist

from metabn.model.families.equation.syntax import Term, call, number

_ENDLESS = 1e300


def pert(low: Term, mode: Term, high: Term) -> Term:
    width = _less(high, low)
    a, b = (
        call("+", number(1), call("*", number(4), call("/", side, width)))
        for side in (_less(mode, low), _less(high, mode))
    )
    return call("+", low, call("*", width, call("beta", a, b)))


def percentiles(*arguments: Term) -> Term:
    """Each straight piece is a truncated normal, and tosses of a coin choose among them."""
    points = {p.value / 100: x for p, x in zip(arguments[::2], arguments[1::2], strict=True)}
    low, high = points.pop(0, None), points.pop(1, None)

    def opened(x: Term) -> Term:
        logs = [call("log", _less(x, low))] if low else []
        logs += [call("neg", call("log", _less(high, x)))] if high else []
        return call("+", *logs) if logs else x

    knots, scores = [*map(opened, points.values())], [*map(NormalDist().inv_cdf, points)]
    shares = [0, *[*points][1:-1], 1]
    ends = [number(-_ENDLESS), *knots[1:-1], number(_ENDLESS)]
    pieces = []
    for i in range(len(knots) - 1):
        sd = call("/", _less(knots[i + 1], knots[i]), number(scores[i + 1] - scores[i]))
        mean = _less(knots[i], call("*", sd, number(scores[i])))
        pieces.append(call("truncnormal", mean, sd, ends[i], ends[i + 1]))
    y = pieces[0]
    for i, piece in enumerate(pieces[1:], 1):
        y = call("if", call("bernoulli", number(shares[i] / shares[i + 1])), y, piece)
    if low and high:
        return call("+", low, call("*", _less(high, low), call("logistic", y)))
    if high:
        return _less(high, call("exp", call("neg", y)))
    return call("+", low, call("exp", y)) if low else y


def _less(a: Term, b: Term) -> Term:
    return call("+", a, call("neg", b))
