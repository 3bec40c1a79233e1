"""Linear Gaussian variables as sparse rows, which cost as little as their graph allows."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from heapq import heapify, heappop, heappush
from itertools import accumulate, batched
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from metabn.errors import Intractable, TooLarge, listing
from metabn.inference import costs
from metabn.inference.gaussian import kernels
from metabn.model import Column, Floats, Linear, Model
lazy from metabn.compiling import kernel

_WIDEST = 8  # parents, beyond which a sum is taken in steps so that they do not form one clique

Columns = Mapping[str, Column]


class _Row(NamedTuple):
    weights: dict[int, Any]  # by variable; each is a number or an array of cases
    target: Any
    sd: Any
    size: Any  # of the terms that made the target


class System:
    """The rows of some variables. A variable that has no column is unknown, until `solve` says.

    `columns` gives each member's parents, with one value or `count` of them. The variables of
    `last` come last in the triangle, so that they can be drawn without the others.
    """

    def __init__(
        self,
        model: Model,
        members: Mapping[int, Columns],
        count: int,
        memory: int,
        last: Collection[int] = (),
    ) -> None:
        self.count = count
        self.scales = {v: model.scales[v] for v in members if v in model.scales}
        self._log_slope = sum(  # which turns the findings' density of scores into one of values
            scale.log_slope(members[v][model.names[v]])
            for v, scale in self.scales.items()
            if model.names[v] in members[v] and model.distributions[v].measure == "density"
        )
        rows = _in_steps([_row(model, v, columns) for v, columns in members.items()])
        order, later = _eliminate([each.weights for each in rows], last)
        self.places = places = {v: j for j, v in enumerate(order)}
        rows.sort(key=lambda row: min(map(places.__getitem__, row.weights), default=0))
        pattern = [sorted(map(places.__getitem__, each)) for each in later]
        self._shape = [
            [0, *accumulate(map(len, pattern))],
            [j for each in pattern for j in each],
            [0, *accumulate(len(row.weights) for row in rows)],
            [places[v] for row in rows for v in row.weights],
        ]
        self.operations = count * (sum((2 + len(each)) ** 2 for each in pattern) + 4 * len(rows))
        self.memory = 16 * count * (len(self._shape[1]) + len(self._shape[3]) + 8 * len(rows))
        if self.memory > memory or self.operations > 2e10:
            raise TooLarge(
                f"{listing((model.names[v] for v in members), 4)} form a mixture of {count:,} "
                f"Gaussians in {len(members):,} dimensions, which is over the budget."
            )
        weights = [w for row in rows for w in row.weights.values()]
        self._rows = [
            _by_case(each, count) for each in (weights, *list(zip(*rows, strict=True))[1:])
        ]

    def solve(self, numbers: Mapping[int, float] = frozendict()) -> Triangle:
        """Condition on these values of its unknown variables."""
        size, count = len(self.places), self.count
        known = np.full(size, np.nan)
        known[[self.places[v] for v in numbers]] = list(numbers.values())
        log_slope = self._log_slope
        for v in self.scales.keys() & numbers.keys():
            known[self.places[v]] = self.scales[v].score(numbers[v])
            log_slope = log_slope + self.scales[v].log_slope(numbers[v])
        lengths = (len(self._shape[1]), size, size, 1, 1)
        found = self.run(kernels.triangulate, [self._rows, known], lengths, (size, size))
        if found[2].min(initial=0) < 0:
            raise Intractable("Its Gaussians differ too much in scale to be told apart.")
        slopes, centres, spreads = (each.reshape(count, -1) for each in found[:3])
        return Triangle(self, slopes, centres, spreads, found[3] + log_slope, found[4])

    def run(
        self,
        loops: Callable[..., None],
        inputs: list[Any],
        lengths: Sequence[int],
        scratch: Sequence[int],
        *more: Column,
    ) -> list[Floats]:
        """Outputs of these lengths for each case, in plain Python until compiling has paid."""
        out = [np.zeros(self.count * length) for length in lengths]
        arguments = [*inputs, out, [np.zeros(length) for length in scratch], *more]
        if costs.gaussians_compile(self.operations):
            arrays = [tuple(each) if isinstance(each, list) else each for each in arguments]
            _compiled(loops)(self.count, self._shape_arrays, *arrays)
            return out
        start = perf_counter()
        lists = [[x.tolist() for x in a] if isinstance(a, list) else a.tolist() for a in arguments]
        loops(self.count, self._shape, *lists)
        costs.GAUSSIAN_LEDGER.charge(start)
        return [np.array(each) for each in lists[len(inputs)]]

    @cached_property
    def _shape_arrays(self) -> tuple[Column, ...]:
        return tuple([np.array(each, np.int64) for each in self._shape])


class Triangle:
    """A solved system. Each array's first axis is over the cases."""

    def __init__(
        self,
        system: System,
        slopes: Floats,
        centres: Floats,
        spreads: Floats,
        log_likelihood: Floats,
        certainties: Floats,  # findings that matched a point mass, not a density
    ) -> None:
        self._system, self._parts = system, (slopes, centres, spreads)
        self.places, self.log_likelihood, self.certainties = (
            system.places,
            log_likelihood,
            certainties,
        )

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """The means and standard deviations, by case and place; of scores where it has scales."""
        size, flat = len(self.places), [each.ravel() for each in self._parts]
        scratch = size, self._parts[0].shape[1]
        means, sds = self._system.run(
            kernels.moments, [flat], (size, size), scratch, np.full(size, -1)
        )
        return means.reshape(-1, size), sds.reshape(-1, size)

    def values(
        self, cases: Column, noise: Callable[[int], Floats], first: int = 0
    ) -> dict[int, Floats]:
        """The variables from this place on, given each one's standard normal noise."""
        (starts, pattern, *_), (slopes, centres, spreads) = self._system._shape, self._parts
        found: dict[int, Floats] = {}
        for j in reversed(range(first, len(self.places))):
            value = centres[cases, j]
            if spreads[:, j].any():
                value = value + spreads[cases, j] * noise(j)
            for k in range(starts[j], starts[j + 1]):
                value = value - slopes[cases, k] * found[pattern[k]]
            found[j] = value
        values = {v: found[j] for v, j in self.places.items() if j >= first and v >= 0}
        return values | {
            v: s.value(values[v]) for v, s in self._system.scales.items() if v in values
        }

    def is_noisy(self, place: int) -> bool:
        return bool(self._parts[2][:, place].any())


@cache
def _compiled(loops: Callable[..., None]) -> Callable[..., None]:
    return kernel(loops)


def _row(model: Model, v: int, columns: Columns) -> _Row:
    distribution, name = model.distributions[v], model.names[v]
    with model.blaming(v):
        form = distribution.linear(columns)
    weights = {model.ids[parent]: -slope for parent, slope in form.slopes.items()}
    size = abs(form.mean) + (0 if np.all(form.sd) else _cancelled(model, v, columns))
    if name in columns:
        own = model.scales[v].score(columns[name]) if v in model.scales else columns[name]
        return _Row(weights, form.mean - own, form.sd, size + abs(own))
    return _Row(weights | {v: 1.0}, form.mean, form.sd, size)


def _cancelled(model: Model, v: int, columns: Columns) -> Any:
    """The size of the observed terms of a mean, whose rounding stays even if they cancel."""
    distribution = model.distributions[v]
    kept = [*[model.names[u] for u in model.parents[v] if model.sizes[u]], *distribution.coins]
    with suppress(Intractable):
        form: Linear = distribution.linear(
            {name: columns[name] for name in kept if name in columns}
        )
        return sum(abs(w * columns[name]) for name, w in form.slopes.items() if name in columns)
    return 0


def _in_steps(rows: list[_Row]) -> list[_Row]:
    """Wide sums of variables that little else ties together, as trees of partial sums."""
    uses = Counter(v for row in rows for v in row.weights)
    for row in [row for row in rows if len(row.weights) > _WIDEST]:
        while len(loose := [v for v in row.weights if uses[v] < 5]) > _WIDEST:
            for some in batched(loose, 4, strict=False):
                partial = -len(rows)  # no variable has a negative number
                rows.append(_Row({v: row.weights.pop(v) for v in some} | {partial: -1.0}, 0, 0, 0))
                row.weights[partial] = 1.0
    return rows


def _eliminate(
    cliques: Sequence[Collection[int]], last: Collection[int]
) -> tuple[list[int], list[set[int]]]:
    """An order by least degree, and the later neighbours that each variable then has."""
    neighbours: dict[int, set[int]] = {}
    for clique in cliques:
        for v in clique:
            neighbours.setdefault(v, set()).update(clique)
    waiting = [(v in last, len(each), -v) for v, each in neighbours.items()]
    heapify(waiting)
    order, later = [], []
    while waiting:
        _, degree, v = heappop(waiting)
        if len(neighbours.get(v := -v, ())) != degree:
            continue
        around = neighbours.pop(v) - {v}
        order.append(v)
        later.append(around)
        for u in around:
            own = neighbours[u]
            own.discard(v)
            own |= around
            heappush(waiting, (u in last, len(own), -u))
    return order, later


def _by_case(values: Sequence[Any], count: int) -> Floats:
    if count == 1:
        return np.array([x if type(x) is float else np.ravel(x)[0] for x in values], np.float64)
    table = np.empty((count, len(values)))
    for i, each in enumerate(values):
        table[:, i] = np.ravel(each)
    return table.ravel()
