"""One group's factor, and the means of functions of its members, with their replicas."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from metabn.errors import TooFewSamples
from metabn.inference import costs
from metabn.inference.integration.fitting import around_heaviest
from metabn.inference.integration.integrand import Integrand
from metabn.inference.integration.proposal import BLIND, Points, Shares, place, scaled
from metabn.inference.integration.search import search
from metabn.inference.methods import SECONDS
from metabn.inference.sampling.blocks import Streams
from metabn.model import Column, Floats, log
from metabn.results.mixture import REPLICAS
from metabn.threads import in_parallel

_BLOCK = 120_000  # cells that are evaluated at a time, which keeps them near the caches
TRUSTED = 60  # independent points that a cell must be worth, for its own error to be believed
_MOST_HINTED = 4  # sources, up to which a search is told of the heaviest point so far
_CLIPPED = 0.003  # of the weight may lie above the bound that draws are accepted by

Cell = tuple[int, int]  # a row of the table and a combination


class Function(Protocol):
    """A function of one variable that is never negative."""

    def __call__(self, values: Floats, /) -> Floats: ...

    def gap(self, values: Floats, /) -> Floats:
        """How far each value is from making it positive."""


class Is(NamedTuple):
    state: int

    def __call__(self, values: Column) -> Floats:
        return np.asarray(values == self.state, np.float64)

    def gap(self, values: Column) -> Floats:
        return np.asarray(values != self.state, np.float64)


class Table(NamedTuple):
    """By row and combination. Row 0 is the factor, and each other the mean of a function."""

    logs: Floats
    replicas: Floats  # the same, each with one set of points left out
    worth: Floats  # in independent points


class Integral:
    def __init__(self, integrand: Integrand, streams: Streams, memory: int) -> None:
        self.integrand, self.cases, self._streams = integrand, integrand.cases, streams
        self.points = 0
        self.functions: list[tuple[int, Function]] = []
        self.origins: dict[
            int, Floats
        ] = {}  # by row: where its function has 0, in each combination
        self.fitted: dict[Cell, list[Shares]] = {}  # from each search
        self.checked: set[Cell] = set()  # by a wary search
        self.claims: dict[Cell, float] = {}  # each cell's claim on the points
        self.allotted: dict[Cell, float] = {}  # and its share of the last ones
        self.log_bounds: dict[Cell, float] = {}  # of cells in which a search found nothing
        self.most_points = memory // (48 * self.cases.count * (1 + len(integrand.watched)))
        self.spent, self._vetted = 0.0, False  # estimated, so that a seed settles the answer

    @property
    def seconds(self) -> float:
        """For one point."""
        integrand = self.integrand
        each = integrand.seconds + costs.FUNCTION_SECONDS * len(self.functions)
        return self.cases.count * each + costs.proposal_seconds(
            integrand.width, len(self._shares())
        )

    def measure(self, points: int) -> None:
        """Evaluate about this many new points, in place of the old."""
        integrand, count, shares = self.integrand, self.cases.count, self._shares()
        self.allotted = self._allot()
        each = (
            max(points // REPLICAS, 8 * len(shares))
            if integrand.width
            else max(points // REPLICAS, 1)
        )
        each = each if integrand.is_random else 1
        blocks = -(-each * REPLICAS * max(count, integrand.width) // _BLOCK)
        each = max(each // blocks, 4 * len(shares)) if blocks > 1 else each
        picks = np.arange(count)[:, None]

        def evaluate(rng: Generator) -> tuple[Floats, list[Column], Floats]:
            z, prior = place(shares, integrand.width, Points(REPLICAS, each, rng))
            logs, values, _ = integrand(z, picks, rng)
            if (undefined := np.isnan(logs)).any():
                if not self._vetted:
                    self._vetted = True
                    integrand.require_defined(z, prior, undefined, rng)
                logs = np.where(undefined, -np.inf, logs)
            shape = count, REPLICAS, -1
            logs = (logs + prior).reshape(shape)
            tops = z[:_MOST_HINTED, logs.reshape(count, -1).argmax(axis=1)]
            return logs, [x.reshape(shape) for x in values.values()], tops

        found = list(in_parallel(evaluate, [self._streams.take() for _ in range(blocks)]))
        logs = np.concatenate([logs for logs, _, _ in found], axis=2)
        best = np.argmax([logs.max(axis=(1, 2)) for logs, _, _ in found], axis=0)
        self._heaviest = np.array([tops for _, _, tops in found])[best, :, np.arange(count)]
        self.points, top = logs[0].size, np.maximum(logs.max(axis=(1, 2)), -1e300)
        self._log_scale = top - np.log(self.points)
        self.weights = np.exp(logs - top[:, None, None])  # by combination, replica and point
        self.values = {
            v: np.nan_to_num(
                np.concatenate([values[i] for _, values, _ in found], axis=2),
                posinf=1e300,
                neginf=-1e300,
            )
            for i, v in enumerate(integrand.watched)
        }
        self.spent += self.points * self.seconds
        self.tabulate()

    @np.errstate(all="ignore")
    def tabulate(self) -> None:
        terms = (
            self.weights * function(self._from_origin(row, self.values[v], np.s_[:, None, None]))
            for row, (v, function) in enumerate(self.functions, 1)
        )
        sums, heaviest, squares = [], [], []
        for each in (self.weights, *[None] * len(self.functions)):
            each = np.nan_to_num(next(terms), copy=False, posinf=1e300) if each is None else each
            top = np.maximum(each.max(axis=(1, 2)), 1e-300)
            unit = each / top[:, None, None]
            sums.append(each.sum(axis=2))
            heaviest.append(top)
            squares.append(np.einsum("crp,crp->c", unit, unit))
        parts = np.moveaxis(np.array(sums), 2, 0)
        totals = parts.sum(axis=0)
        units = totals / heaviest
        others = np.maximum(totals - parts, 0) * (REPLICAS / (REPLICAS - 1))
        # Lattices may all agree by luck, so the error allows for one point more or less.
        signs = np.random.default_rng(0).permuted(np.indices(others.shape)[0] % 2 * 2 - 1, axis=0)
        others *= (
            1 + signs / np.maximum(units, 1) / np.sqrt(REPLICAS - 1) * self.integrand.is_random
        )
        logs = log(np.concatenate([totals[None], others]))
        logs[:, 1:] -= np.maximum(logs[:, :1], -1e300)
        logs[:, 0] += self._log_scale
        worth = (
            np.nan_to_num(units**2 / squares)
            if self.integrand.is_random
            else np.full(totals.shape, np.inf)
        )
        self.table = Table(logs[0], logs[1:], worth)

    def search(self, cell: Cell, afresh: bool, effort: int = 1) -> None:
        """Find where a cell's integrand lies, from a blind start or from what was found before."""
        (row, combination), integrand, rng = cell, self.integrand, self._streams.take()

        @np.errstate(all="ignore")
        def objective(z: Floats) -> tuple[Floats, Floats]:
            logs, values, gaps = integrand(z, np.array([combination]), rng, searching=True)
            if row:
                v, function = self.functions[row - 1]
                x = self._from_origin(row, np.clip(values[v], -1e150, 1e150), combination)
                sizes, gap = function(x), function.gap(x)
                logs = logs + np.log(np.where(sizes > 0, sizes, 1))
                gaps = np.where(gaps > 0, np.inf, np.where(sizes > 0, 0, np.maximum(gap, 1e-300)))
            return np.nan_to_num(logs, nan=-np.inf, neginf=-np.inf), np.nan_to_num(
                gaps, nan=np.inf, posinf=np.inf
            )

        earlier = self.fitted.setdefault(cell, [])
        start = (
            earlier.pop()
            if earlier and not afresh
            else self.fitted.get((0, combination), [[]])[-1]
            if row
            else []
        )
        if start and not row and integrand.width <= _MOST_HINTED:  # it may show a missed mode
            start = [*start, *around_heaviest(self._heaviest[combination, :, None], np.zeros(1))]
        has_been_met = bool(earlier or (self.points and self.table.worth[cell] >= TRUSTED))
        wary = afresh and has_been_met and cell not in self.checked
        self.checked.update([cell] if wary else [])
        seconds = 2 * integrand.seconds + costs.proposal_seconds(integrand.width, 30)
        found = search(objective, integrand.width, start, rng, SECONDS / 4 / seconds, effort, wary)
        earlier.insert(0 if wary else len(earlier), found.shares or start)  # the last is improved
        self.spent += found.points * seconds
        if not found.shares:
            self.log_bounds[cell] = found.log_bound

    def forget_functions(self) -> None:
        self.functions.clear()
        self.fitted = {cell: found for cell, found in self.fitted.items() if not cell[0]}
        self.log_bounds = {cell: bound for cell, bound in self.log_bounds.items() if not cell[0]}
        self.checked = {cell for cell in self.checked if not cell[0]}

    def is_unchecked(self, cell: Cell) -> bool:
        """Whether it is so rare that a narrow mode, which no point has met, could outweigh it."""
        rare = cell in self.fitted or self.table.worth[cell] < self.points / 8
        rare = rare or (self.integrand.has_tests and not cell[0] and self.table.logs[cell] < -4)
        return bool(rare and cell not in self.checked)

    def diverges(self, v: int, powers: Sequence[int], chances: Floats) -> list[bool]:
        """For each power: whether the integrand of that moment fails to die away in some tail."""
        integrand, rng = self.integrand, self._streams.take()
        width, picks = integrand.width, np.flatnonzero(chances)[:, None]
        if not width or integrand.seconds > 1e-5:
            return [False for _ in powers]
        reach = np.array([6, 7.5, 26, 32])
        count = int(np.clip(_BLOCK // (2 * width * max(width, len(picks))), 1, 24))
        z = np.tile(2.5 * rng.standard_normal((width, 1, 1, 1, count)), (1, 4, 2, width, 1))
        z[np.arange(width), :, :, np.arange(width)] = np.outer(reach, [1, -1])[..., None]
        logs, values, _ = integrand(z.reshape(width, -1), picks, rng)
        with np.errstate(all="ignore"):
            sizes, logs = (x.reshape(len(picks), 4, -1) for x in (np.log(np.abs(values[v])), logs))
            growths = np.diff(sizes, axis=1)[:, ::2]
            gains = np.diff(logs - reach[:, None] ** 2 / 2, axis=1)[:, ::2]
            far = (growths[:, 1] > 10) & (growths[:, 1] < np.inf)
            # A tail that is made of 1 - Uniform ends where floats do, so it is judged before that.
            near = (growths[:, 1] == 0) & (growths[:, 0] > 3) & (growths[:, 0] < np.inf)
            endless = np.any((sizes[:, 3] == np.inf) & (gains[:, 1] > -200))
            seen, limits = np.stack([near, far], axis=1), np.array([[-2], [-3]])
            return [bool(endless or np.any(seen & (k * growths + gains > limits))) for k in powers]

    def along_axes(self, v: int, reach: Floats) -> tuple[Floats, Floats]:
        """A member's values, and log weights, with each source in turn this far out either way.

        The axes are (combination, source and side, reach).
        """
        width, picks = self.integrand.width, np.arange(self.cases.count)[:, None]
        z = (np.hstack([np.eye(width), -np.eye(width)])[..., None] * reach).reshape(width, -1)
        logs, values, _ = self.integrand(z, picks, self._streams.take())
        shape = len(picks), 2 * width, len(reach)
        return values[v].reshape(shape), logs.reshape(shape)

    def prepare_draws(self, chances: Floats) -> None:
        """Adapt to the combinations that would waste the most points, if they would waste many."""
        likely = np.flatnonzero(chances > 1e-4).tolist()
        waste = {c: chances[c] / self.bound(c)[1] for c in likely}
        if costly := sorted((c for c in likely if waste[c] > 10), key=waste.__getitem__)[-8:]:
            for combination in costly:
                self.search((0, combination), afresh=False)
                self.claims[0, combination] = chances[combination]
            self.measure(self.points)

    def draw(self, states: Mapping[int, Column], count: int, rng: Generator) -> dict[int, Column]:
        """Independent values of watched members, given the discrete neighbours, by rejection."""
        integrand, places = self.integrand, self.cases.places(states, count)
        drawn = {v: np.zeros(count, each.dtype) for v, each in self.values.items()}
        for combination in np.unique(places).tolist():
            left, (log_bound, rate) = np.flatnonzero(places == combination), self.bound(combination)
            if len(left) / rate * self.seconds / self.cases.count > 30 * SECONDS:
                raise TooFewSamples(
                    f"Too few samples counted: only 1 case in {1 / rate:,.0f} can be kept."
                )
            while len(left):
                wanted = min(1.1 * len(left) / rate + 1000, _BLOCK / max(integrand.width, 4))
                z, prior = self.independent(int(wanted), rng)
                logs, values, _ = integrand(z, np.array([combination]), rng)
                kept = np.flatnonzero(log(rng.random(len(prior))) < logs + prior - log_bound)[
                    : len(left)
                ]
                for v, each in drawn.items():
                    each[left[: len(kept)]] = values[v][kept]
                left = left[len(kept) :]
        return drawn

    def independent(self, count: int, rng: Generator) -> tuple[Floats, Floats]:
        """Exactly this many points in random order, with their log weights."""
        shares, width = self._shares(), self.integrand.width
        z, prior = place(shares, width, Points(1, count + len(shares), rng, even=False))
        order = rng.permutation(len(prior))[:count]
        return z[:, order], prior[order]

    def bound(self, combination: int) -> tuple[float, float]:
        """A log weight that hardly any point passes, and the share of points that it lets in."""
        weights = np.sort(self.weights[combination], axis=None)[::-1]
        excess = weights.cumsum() - weights * np.arange(1, len(weights) + 1)
        top = weights[np.searchsorted(excess, _CLIPPED * weights.sum()) - 1]
        return float(np.log(top) + self._log_scale[combination] + np.log(self.points)), float(
            weights.mean() / top
        )

    def _from_origin(self, row: int, values: Floats, at: Any) -> Floats:
        return values - self.origins[row][at] if row in self.origins else values

    def _allot(self) -> dict[Cell, float]:
        """A cell that has not yet been weighed claims as much as any."""
        fitted = [cell for cell, each in self.fitted.items() if any(each)]
        most = max([self.claims.get(cell, 0) for cell in fitted], default=0)
        claims = {cell: self.claims.get(cell, most) + 1e-300 for cell in fitted}
        total = sum(claims.values())
        return {cell: 0.2 / len(claims) + 0.8 * claim / total for cell, claim in claims.items()}

    def _shares(self) -> Shares:
        allotted = self._allot()
        shares = scaled(BLIND, 0.3 if allotted else 1)
        for cell, share in allotted.items():
            for each in (searches := [each for each in self.fitted[cell] if each]):
                shares += scaled(each, 0.7 * share / len(searches) / sum(s for s, _ in each))
        return shares
