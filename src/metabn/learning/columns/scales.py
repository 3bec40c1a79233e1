"""The scale of each numeric column: that which makes all columns together most nearly Gaussian.

A column's own ranks are only the start. It may be skewed because its causes are, and then it needs
no scale. So each is refitted given the others, which is a small convex problem in its slopes.
"""

from collections.abc import Collection, Mapping
from math import log

import numpy as np

from metabn.learning.columns.knots import REACH, UNBOUNDED, Bounds, Ranks, ranks_of
from metabn.model import Column, Floats, Rows, Scale, Variable

_MOST_ROWS = 5000  # on which columns are compared with each other
_LEAST_GAIN = 0.01  # nats a row, below which a bend is not worth having
_LEAST_FOR_LOGS = 0.25  # more than a mere second hump gives
_MOST_STATES = 30  # of a column that helps to explain the numbers


def fit_scales(
    variables: Mapping[str, Variable],
    rows: Rows[str],
    mixed: Collection[str] = (),
    limits: Mapping[str, Bounds] = frozendict(),
) -> dict[str, Scale]:
    """Those in `mixed` have a hidden cause, whose humps a free scale would smooth away."""
    names = sorted(n for n in rows.columns if not (variables[n].states or variables[n].family))
    known = {name: rows.columns[name][rows.known(name)] for name in names}
    ranks = {
        name: each for name in names if (each := ranks_of(known[name], limits.get(name, UNBOUNDED)))
    }
    if not ranks:
        return {}
    some = rows[np.linspace(0, rows.size - 1, min(rows.size, _MOST_ROWS)).astype(np.intp)]
    groups = {n: len(variables[n].states) for n in sorted(rows.columns) if variables[n].states}
    groups = {name: size for name, size in groups.items() if 1 < size <= _MOST_STATES}
    some = _without_misfits(some, ranks)
    bends = {
        name: _Bend(smooth, some.columns[name])
        for name, each in ranks.items()
        if not (smooth := each.without_small_piles()).has_piles
        and len(smooth.values) > 2
        and name not in mixed
    }
    for bend in bends.values():
        bend.is_straight = bend.is_mixture([some.columns[group] for group in groups])
    fixed = [np.ones(some.size)]
    fixed += [
        some.columns[name] == code for name, size in groups.items() for code in range(1, size)
    ]
    others, first = sorted(ranks.keys() - bends.keys()), len(fixed)
    fixed += [_scores(ranks[name], some.columns[name]) for name in others]
    if not 0 < 6 * (len(fixed) + len(bends)) < some.size or len(fixed) + len(bends) > 300:
        for bend in bends.values():  # too few rows to say more than each column does alone
            _settle([bend], np.ones((1, some.size)))
    else:
        design = np.array([*fixed, *[bend.scores for bend in bends.values()]], np.float64)
        moments = design @ design.T + 1e-6 * np.eye(len(design))
        for i, name in enumerate(others, first):
            if any(ranks[name].closed):  # children weigh a pile where the other columns put it
                options = [ranks[name].with_piles_at(share) for share in (1, 0.5, 0.1)]
                tried = np.array([_scores(each, some.columns[name]) for each in options])
                ranks[name] = options[
                    _left(tried, design @ tried.T, moments, i).diagonal().argmin()
                ]
        if bends:
            _settle(list(bends.values()), design[: len(fixed)])
    scales: dict[str, Scale | None] = {}
    for name, each in ranks.items():
        if each.has_piles:
            scales[name] = (bends[name].ranks().with_end_piles() if name in bends else each).scale()
        elif name in bends and not bends[name].is_straight:
            scales[name] = bends[name].ranks().scale()
        elif name in mixed and _gain_from_logs(known[name]) > _LEAST_FOR_LOGS:
            logs = np.log(known[name])
            scores = (np.log(each.values) - logs.mean()) / logs.std()
            scales[name] = each._replace(scores=scores).scale()
        else:
            scales[name] = each.straight(float(known[name].mean()), float(known[name].std()))
    return {
        name: Scale(**scale.arguments(), cases=len(known[name]))
        for name, scale in scales.items()
        if scale
    }


def _without_misfits(rows: Rows[str], ranks: Mapping[str, Ranks]) -> Rows[str]:
    """Where columns nearly repeat each other, one row that does not would bend them all."""
    if not 1 < len(ranks) < rows.size / 20:
        return rows
    scores = np.array([_scores(each, rows.columns[name]) for name, each in ranks.items()])
    left = np.abs(np.linalg.solve(scores @ scores.T + 1e-6 * np.eye(len(scores)), scores))
    misfits = (left / (np.quantile(left, 0.9, axis=1, keepdims=True) + 1e-300)).max(axis=0)
    return rows[np.flatnonzero(misfits <= max(6, np.quantile(misfits, 0.98)))]


def _gain_from_logs(column: Floats) -> float:
    """In nats a row, of a Gaussian of the logarithms over one of the values."""
    if column.min() <= 0:
        return -np.inf
    logs = np.log(column)
    return float(log(column.std() / logs.std()) - logs.mean())


def _scores(ranks: Ranks, column: Floats) -> Floats:
    """Standardised, with 0 for an empty cell."""
    scores = ranks.scale().score(column)
    seen = scores[~np.isnan(scores)]
    return (
        np.nan_to_num((scores - seen.mean()) / (seen.std() or 1))
        if len(seen)
        else np.zeros(len(scores))
    )


class _Bend:
    """A column as ramps, one for each stretch between knots. Its score is `rises` times those."""

    def __init__(self, ranks: Ranks, column: Floats) -> None:
        self._ranks, self._column, self.seen = ranks, column, ~np.isnan(column)
        self._coarse = np.abs(ranks.scores) < REACH + 0.15  # the far knots have too few rows
        self._coarse[[0, -1]] = True
        x = ranks.values[self._coarse]
        self._widths = np.diff(x)
        ramps = np.clip((column[self.seen] - x[:-1, None]) / self._widths[:, None], 0, 1)
        self.ramps = np.zeros((len(ramps), len(column)))
        self.ramps[:, self.seen] = ramps - ramps.mean(axis=1, keepdims=True) if ramps.size else 0
        self._stretch = x[1:-1].searchsorted(column[self.seen], "right")
        self._counts = np.bincount(self._stretch, minlength=len(ramps)) + 1e-9
        self.rises, self.is_straight = np.diff(ranks.scores[self._coarse]), False
        self.price = max(0.35 * (len(ramps) - 1) * log(len(column)), _LEAST_GAIN * self.seen.sum())

    @property
    def scores(self) -> Floats:
        found = (self._widths if self.is_straight else self.rises) @ self.ramps
        return np.asarray(found / (found.std() or 1))

    def fit(self, rises: Floats, left: Floats) -> float:
        """The log likelihood, if `left` holds the moments of what others leave of the ramps."""
        spread = max(float(rises @ left @ rises), 1e-300)
        return float(
            self._counts @ np.log(rises / self._widths) - self.seen.sum() * log(spread) / 2
        )

    def refit(self, left: Floats) -> float:
        """Newton's method. It gives what bending gains over a straight line, less its price."""
        counts, rises = self._counts + 0.5, self.rises
        rises = rises * np.sqrt(counts.sum() / max(rises @ left @ rises, 1e-300))
        for _ in range(8):
            step = np.linalg.solve(left + np.diag(counts / rises**2), counts / rises - left @ rises)
            rises = rises + step / max(1, np.max(-step / rises) / 0.7)
        self.rises = rises
        return self.fit(rises, left) - self.fit(self._widths, left) - self.price

    def is_mixture(self, groups: list[Column]) -> bool:
        """Whether it is a Gaussian of its own in each state of some other column."""
        fits = []
        for rises in (self._widths, self.rises):
            scores, options = (rises @ self.ramps)[self.seen], [-np.inf]
            for codes in groups:
                codes = codes[self.seen] + 1
                sizes = np.bincount(codes)
                means = np.bincount(codes, scores) / np.maximum(sizes, 1)
                squares = np.bincount(codes, (scores - means[codes]) ** 2)[sizes > 0]
                if (sizes := sizes[sizes > 0]).min(initial=9) >= 8 and squares.all():
                    fit = -float(sizes @ np.log(squares / sizes)) / 2
                    options.append(fit - len(sizes) * log(len(codes)))
            fits.append(max(options) + self._counts @ np.log(rises / self._widths))
        return bool(fits[0] > fits[1] + self.price)

    def ranks(self) -> Ranks:
        """With standardised scores, and tails that have the shape of the ranks."""
        if self.is_straight:
            seen = self._column[self.seen]
            return self._ranks._replace(scores=(self._ranks.values - seen.mean()) / seen.std())
        fine, rises = self._ranks.scores, self.rises / (self.rises @ self.ramps)[self.seen].std()
        coarse = fine[self._coarse]
        ratios = rises / np.diff(coarse)
        for end, beside, is_fine in (
            (0, [1, 2], not self._coarse[1]),
            (-1, [-2, -3], not self._coarse[-2]),
        ):
            ratio = ratios[beside].mean() if is_fine else ratios[end]
            rises[end] *= min(ratio, 2) / ratios[end]
        scores = np.interp(fine, coarse, np.append(0, rises.cumsum()))
        own = np.interp(self._column[self.seen], self._ranks.values, scores)
        return self._ranks._replace(scores=(scores - own.mean()) / own.std())


def _settle(bends: list[_Bend], fixed: Floats) -> None:
    """From the ranks and from straight lines, as near copies of a column move together."""
    free = [bend for bend in bends if not bend.is_straight]
    outcomes = []
    for straight in (False, True) if len(bends) > 1 else (False,):
        for bend in free:
            bend.is_straight = straight
        design = np.vstack([[bend.scores for bend in bends], fixed])
        moments, total = design @ design.T + 1e-9 * design.shape[1] * np.eye(len(design)), 0.0
        for i, bend in [*enumerate(bends)] * 2:
            if bend in free:
                cross = design @ bend.ramps.T
                bend.is_straight = bend.refit(_left(bend.ramps, cross, moments, i)) < 0
                design[i] = bend.scores
                moments[i] = moments[:, i] = design @ design[i]
                moments[i, i] *= 1 + 1e-9
        for bend in free:
            rises = bend._widths if bend.is_straight else bend.rises
            total += bend.fit(rises, bend.ramps @ bend.ramps.T) - bend.price * (
                not bend.is_straight
            )
        total -= design.shape[1] * np.linalg.slogdet(moments)[1] / 2
        outcomes.append((total, [(bend.is_straight, bend.rises) for bend in free]))
    for bend, best in zip(free, max(outcomes, key=lambda each: each[0])[1], strict=True):
        bend.is_straight, bend.rises = best


def _left(ramps: Floats, cross: Floats, moments: Floats, own: int) -> Floats:
    """The moments of what the other columns leave of the ramps."""
    others = np.arange(len(moments)) != own
    whole = ramps @ ramps.T
    explained = cross[others].T @ np.linalg.solve(moments[others][:, others], cross[others])
    return np.asarray(whole - (1 - 1e-9) * explained)
