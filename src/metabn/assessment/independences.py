"""Independences that the graph claims and the rows contradict.

Each variable should be independent of all that are not its descendants, given its parents. So
what its parents leave unexplained should not go with what they leave of any of those.
"""

import numpy as np
from pyarrow.compute import rank_quantile
from scipy import sparse
from scipy.special import ndtr, ndtri

from metabn.assessment.sample import RANKS, Sample
from metabn.assessment.variables import ALARM
from metabn.model import Floats
from metabn.results.ranked import Row

_MOST_STATES = 12  # of a variable that are looked at, the most common first
_KNOTS = (-1.3, -0.5, 0.0, 0.5, 1.3)
_MOST_WORK = 400_000_000  # rows, times variables, times features


def contradictions(sample: Sample) -> list[Row]:
    """The strongest first."""
    model, graph = sample.model, sample.model.graph
    seen = [v for v in model.order if sample.seen[v].any() and v not in model.utilities]
    width = sum(min(model.sizes[v] or 2, _MOST_STATES) for v in seen)
    some = slice(None, None, 1 + sample.size * len(seen) * width // _MOST_WORK)
    features = {v: _features(sample, v, some) for v in model.order if v not in model.utilities}
    found: dict[frozenset[int], Row] = {}
    tests = 0
    for v in sample.judged:
        name, parents = model.names[v], model.parents[v]
        apart = graph.non_descendants(name).difference(graph.parents(name))
        if not (others := [u for u in seen if model.names[u] in apart]):
            continue
        own = _residuals(sample, v, some)
        both = _given(np.hstack([own, *[features[u] for u in others]]), sample, v, some, features)
        own, theirs = both[:, : own.shape[1]], both[:, own.shape[1] :]
        squares = own * own, theirs * theirs
        plain = np.outer(squares[0].sum(axis=0), squares[1].sum(axis=0)) + 1e-9
        sums = np.abs(own.T @ theirs)
        # Either estimate of the noise alone fails on some rare states.
        scores = sums / np.sqrt(np.maximum(squares[0].T @ squares[1], plain / len(own)) + 0.25)
        ends = np.cumsum([features[u].shape[1] for u in others])[:-1]
        for u, score, strength in zip(
            others, np.split(scores, ends, 1), np.split(sums / np.sqrt(plain), ends, 1), strict=True
        ):
            chance, tests = min(1.0, 2 * score.size * float(ndtr(-score.max(initial=0)))), tests + 1
            if chance < found.get(pair := frozenset((v, u)), {"p_value": ALARM})["p_value"]:
                found[pair] = {
                    "variable": name,
                    "other": model.names[u],
                    "given": [model.names[p] for p in parents],
                    "correlation": float(strength.flat[score.argmax()]),
                    "p_value": chance,
                }
    rows = [row for row in found.values() if row["p_value"] * tests < ALARM]
    return sorted(rows, key=lambda row: (row["p_value"], -row["correlation"]))


def _features(sample: Sample, v: int, some: slice) -> Floats:
    """Indicators of its states, or the normal score of its rank and how far out that lies."""
    own = sample.own(v)[some]
    if size := sample.model.sizes[v]:
        common = np.argsort(-np.bincount(own, minlength=size))[: _MOST_STATES if size > 2 else 1]
        return np.asarray(own[:, None] == common, np.float64)
    scores = ndtri(rank_quantile(own).to_numpy())
    return np.column_stack([scores, np.abs(scores)])


def _residuals(sample: Sample, v: int, some: slice) -> Floats:
    if size := sample.model.sizes[v]:
        own = sample.own(v)[some]
        common = np.argsort(-np.bincount(own, minlength=size))[: _MOST_STATES if size > 2 else 1]
        return np.asarray((own[:, None] == common) - sample.chances(v)[some][:, common])
    scores = ndtri((sample.ranks(v)[some] + 0.5) / RANKS)
    return np.column_stack([scores, np.abs(scores)])


def _given(
    table: Floats, sample: Sample, v: int, some: slice, features: dict[int, Floats]
) -> Floats:
    """Less its mean for each combination of the discrete parents, and a curve in each other."""
    model, count, width = sample.model, len(table), table.shape[1]
    numbers = [features[u][:, :1] for u in model.parents[v] if not model.sizes[u]]
    groups = np.zeros(count, np.intp)
    for u in filter(model.sizes.__getitem__, model.parents[v]):
        groups = np.unique(groups * model.sizes[u] + sample.own(u)[some], return_inverse=True)[1]
    table = np.hstack([table, *[np.maximum(x, [-np.inf, *_KNOTS]) for x in numbers]])
    members = sparse.csr_array((np.ones(count), (groups, np.arange(count))))
    table -= (members @ table / np.bincount(groups)[:, None])[groups]
    table, curves = table[:, :width], table[:, width:]
    if numbers:
        table -= curves @ (np.linalg.pinv(curves.T @ curves, 1e-10, True) @ (curves.T @ table))
    return table
