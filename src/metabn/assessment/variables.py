"""How well each variable fits its rows, and what each arc is worth there."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from metabn.assessment.sample import RANKS, SPARE, Sample
from metabn.model import Column, Floats, log_sum
from metabn.model.parts.picking import alike_rows
from metabn.reporting import amount, percent
from metabn.results.ranked import Row

ALARM = 0.01  # the chance that a right model is found at fault anywhere in one table

_BANDS = {
    "in the lowest 5%": 1,
    "low, but not in the lowest 5%": 4,
    "in the second quarter": 5,
    "in the third quarter": 5,
    "high, but not in the highest 5%": 4,
    "in the highest 5%": 1,
}
_STAND_INS = 32  # values of a parent, over which an arc's absence is averaged
_ARC_ROWS = 10_000


class _Worst(NamedTuple):
    chance: float  # of so large a gap in any of the cells that were looked at
    finding: str


def fits(sample: Sample, is_fitted: bool) -> list[Row]:
    """The worst first. Each is judged by the cell in which its counts are least to be expected."""
    rows = []
    for v in sample.judged:
        seen, logs = sample.seen[v], sample.logs(v)
        each = [_worst(sample, v, *grouping, is_fitted) for grouping in _groupings(sample, v)]
        each += [] if sample.model.sizes[v] else [_tail(sample, v)]
        chance, finding = min(each)
        chance = min(1.0, chance * len(each))
        if not all(sample.seen[u].all() for u in (v, *sample.model.parents[v])):
            finding += " Empty cells count as the model drew them."
        is_fine = chance * len(sample.judged) > ALARM
        rows.append(
            {
                "variable": sample.model.names[v],
                "rows": int(seen.sum()),
                "log_loss": -float(logs[at].mean()) + 0.0
                if (at := seen & (logs > -np.inf)).any()
                else None,
                "p_value": chance,
                "fits": is_fine,
                "finding": "" if is_fine else finding,
            }
        )
    return sorted(rows, key=lambda row: row["p_value"])


def strengths(sample: Sample) -> list[Row]:
    """The log-loss that each arc saves, beside its parent shuffled among the rows."""
    model, rows = sample.model, []
    for v in sample.judged:
        at = np.flatnonzero(sample.seen[v] & (sample.logs(v) > -np.inf))
        own = sample.logs(v)[at := at[:: 1 + len(at) // _ARC_ROWS]]
        for u in model.parents[v] if len(at) else ():
            values, counts = np.unique(sample.own(u)[at], return_counts=True)
            logs, shares = [], (counts / len(at)).tolist()
            if len(values) > _STAND_INS:  # the row's own value joins them, in case none is near it
                values = np.sort(sample.own(u)[at])[
                    np.linspace(0, len(at), 2 * _STAND_INS + 1)[1::2].astype(int)
                ]
                logs, shares = [own], [1 / (_STAND_INS + 1)] * (_STAND_INS + 1)
            logs += [sample.logs_with(v, u, value, at) for value in values]
            without = log_sum(np.array(logs) + np.log(shares)[:, None], axis=0)
            rows.append(
                {
                    "parent": model.names[u],
                    "child": model.names[v],
                    "strength": float((own - without).mean()),
                }
            )
    return sorted(rows, key=lambda row: -row["strength"])


def _groupings(sample: Sample, v: int) -> Iterator[tuple[Column, list[str]]]:
    """Ways to group the rows by the parents, each with words for its groups."""
    model = sample.model
    yield np.zeros(sample.size, np.intp), [""]
    each = {model.names[u]: _groups(sample, u) for u in model.parents[v]}
    yield from each.values()
    if len(each) > 1 and all(model.sizes[u] for u in model.parents[v]):
        examples, groups = alike_rows([codes for codes, _ in each.values()], sample.size)
        named = [[words[code] for code in codes[examples]] for codes, words in each.values()]
        yield groups, list(map(" and ".join, zip(*named, strict=True)))


def _groups(sample: Sample, u: int) -> tuple[Column, list[str]]:
    own, variable = sample.own(u), sample.model.variables[u]
    if variable.states:
        return own.astype(np.intp), [f"{variable.name}={state}" for state in variable.states]
    cuts = np.unique(np.quantile(own, [0.15, 0.5, 0.85]))
    ends = [amount(x, 3) for x in cuts]
    spans = [f"up to {ends[0]}", *map("{} to {}".format, ends, ends[1:]), f"above {ends[-1]}"]
    return cuts.searchsorted(own), [f"{variable.name} is {each}" for each in spans]


def _tail(sample: Sample, v: int) -> _Worst:
    own, others = sample.far_out(v)
    chance = float(betainc(own, others + 1, 1 / (1 + SPARE))) if own else 1.0
    usual = f"the model expects about {others / SPARE:.0f}"
    return _Worst(chance, f"It lies very far out in {own:,} rows; {usual}.")


def _worst(sample: Sample, v: int, groups: Column, words: list[str], is_fitted: bool) -> _Worst:
    model, name = sample.model, sample.model.names[v]
    sizes = np.bincount(groups, minlength=len(words))[:, None]
    if states := model.variables[v].states:
        own, labels = sample.own(v), [f"{name}={state}" for state in states]
        expected = np.array([np.bincount(groups, p, len(words)) for p in sample.chances(v).T]).T
    else:
        widths = np.array(list(_BANDS.values()))
        own = widths.cumsum().searchsorted(sample.ranks(v), "right")
        labels, expected = (
            [f"{name} is {band} of what it expects" for band in _BANDS],
            sizes * widths / RANKS,
        )
    counts = np.bincount(groups * len(labels) + own, minlength=expected.size).reshape(
        expected.shape
    )
    shares = np.clip(expected / np.maximum(sizes, 1), 0, 1)
    # Fitted numbers have luck in them too, so a larger gap is to be expected.
    cases = sum(
        float(np.sum(core.cases)) for core in model.distributions[v].cores if core.experience
    )
    worth = cases / (cases + sample.size) if cases and is_fitted else 1.0
    tails = np.where((counts > 0) & (shares == 0), 0, _tails(counts * worth, sizes * worth, shares))
    gaps = np.abs(counts - expected)
    group, cell = np.unravel_index(np.lexsort((-gaps.ravel(), tails.ravel()))[0], tails.shape)
    cells = np.count_nonzero(sizes) * (len(labels) if len(labels) > 2 else 1)
    where = f"Where {words[group]}, " if words[group] else ""
    count, size = int(counts[group, cell]), int(sizes[group, 0])
    finding = (
        f"{where}{labels[cell]} in {count:,} of {size:,} rows "
        f"({percent(count / max(size, 1))}); the model expects {percent(shares[group, cell])}."
    )
    return _Worst(2 * int(cells) * float(tails[group, cell]), finding)


@np.errstate(all="ignore")
def _tails(counts: Column, sizes: Column, shares: Floats) -> Floats:
    """The binomial chance of a count that is at least so far out, on its own side."""
    above = np.where(counts > 0, betainc(counts, sizes - counts + 1, shares), 1)
    below = np.where(counts < sizes, betainc(sizes - counts, counts + 1, 1 - shares), 1)
    return np.asarray(np.fmin(above, below))
