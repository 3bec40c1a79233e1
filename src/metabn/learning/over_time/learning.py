"""A series as a table with a column for each lag, and what is learned from that as a process."""

from collections.abc import Mapping, Sequence
from copy import copy

import numpy as np

from metabn.dynamic.network import DynamicNetwork
from metabn.dynamic.timeline import Timeline
from metabn.errors import DataError
from metabn.graph.links import reach
from metabn.inference.temporal.series import Series
from metabn.learning.cases import Cases
from metabn.learning.over_time.fitting import fitted
from metabn.learning.parameters.choosing import chosen_family
from metabn.learning.parameters.estimation import Estimator, Settings
from metabn.learning.structure.constraints import Knowledge
from metabn.model import Distribution, Floats, Model, Rows, Variable, is_unknown
from metabn.model.families.gaussian import Gaussian
from metabn.model.families.table import Table
from metabn.model.process import Given, key_of, lagged
from metabn.model.scale import Scale
from metabn.network import Network

_STICKY = 0.9  # a regime's chance of lasting, from which EM starts
_FEWEST_SERIES = 5  # from which the start is fitted to first steps alone
_PERSISTENT = 0.9  # a number's correlation with its last step
_LEAST_FOR_LOGS = 0.1  # nats a row


def keep_straight(variables: Mapping[str, Variable], rows: Rows[str], line: Timeline) -> None:
    """A number that persists gets straight lines, in itself or in its logarithm.

    A bend that suits the range so far would be fed back at every step ahead, and run away.
    """
    for name, each in variables.items():
        if each.states or each.family:
            continue
        own = line.spread(rows.columns[name], each)
        pairs = np.array([own[:-1], own[1:]])[:, line.ages[1:] > 0]
        pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
        counts = np.unique(pairs[1], return_counts=True)[1]
        if len(counts) < 15 or counts[[0, -1]].max() > max(2, 0.05 * counts.sum()):
            continue  # few values, or a pile
        if not np.ptp(pairs[0]) or np.min(np.corrcoef(pairs)) < _PERSISTENT:
            continue
        each.family = Gaussian
        if (least := np.nanmin(own)) > 0:
            gain = np.log(_scatter(pairs) / _scatter(logs := np.log(pairs))) - logs[1].mean()
            if gain > _LEAST_FOR_LOGS:
                values = np.geomspace(least / 100, np.nanmax(own) * 100, 120)
                each.scale = Scale(values, np.log(values))


def _scatter(pairs: Floats) -> float:
    """About the straight line through them."""
    unexplained = max(1 - np.min(np.corrcoef(pairs) ** 2), 1e-15)
    return float(pairs[1].std() * np.sqrt(unexplained))


class Lags:
    """`variables` and `block` hold the earlier steps too. The `contexts` exist once in a series."""

    def __init__(
        self,
        variables: Mapping[str, Variable],
        rows: Rows[str],
        line: Timeline,
        contexts: Sequence[str],
        count: int,
    ) -> None:
        self._own, self._contexts = dict(variables), contexts
        self._names = [name for name in variables if name not in contexts]
        self._series = series = Series(
            {n: line.spread(rows.columns[n], v) for n, v in variables.items()}, line.ages
        )
        for name in contexts:
            own = series.columns[name]
            series.columns[name] = np.maximum.reduceat(own, line.starts).repeat(line.lengths)
            if np.any((own >= 0) & (own != series.columns[name])):
                raise DataError(
                    f"The context {name!r} changes within a series. "
                    "Name the column that tells series apart as `unit`."
                )
        given = ~np.all([is_unknown(series.columns[name]) for name in self._names], axis=0)
        at = np.flatnonzero(given & (series.ages >= count) & np.roll(given, 1))
        if len(at) < 3:
            raise DataError(
                f"Only {len(at)} rows follow {count} or more steps of their series. "
                "If they are further apart than two rows suggest, give `step`."
            )
        self.variables, columns = dict(variables), {n: x[at] for n, x in series.columns.items()}
        for name in self._names:
            for lag in range(1, count + 1):
                earlier = copy(variables[name])
                earlier.name = lagged(name, lag)
                self.variables[earlier.name], columns[earlier.name] = (
                    earlier,
                    series.at((name, lag), at),
                )
        self.block = Rows(columns, len(at))

    def knowledge(self, stated: Knowledge) -> Knowledge:
        """An earlier step can only be a parent."""
        names = [name for name in self.variables if name not in self._contexts]
        barred = [(a, b) for b in names if b not in self._own for a in names if a != b]
        return stated._replace(forbidden=[*stated.forbidden, *barred])

    def dynamic(self, static: Network, settings: Settings) -> DynamicNetwork:
        """From the network that was learned on `block`."""
        plain = {
            name: each.with_cores(lambda core: core.with_experience(None))
            for name, each in static.items()
        }
        steps = {name: plain[name] for name in self._names}
        parents = {name: () if key_of(name)[1] else each.parents for name, each in plain.items()}
        above = reach(parents, [*steps, *self._contexts])
        upper = {
            name: each
            for name, each in plain.items()
            if name in above and name not in steps and not key_of(name)[1]
        }
        start: dict[str, Distribution] = self._start(steps, settings)
        report = static.report
        if upper and not self._contexts:  # a regime, which now gets a past of its own
            ((name, table),) = upper.items()
            rows = _STICKY * np.eye(len(table.states)) + (1 - _STICKY) * np.asarray(table.array)
            steps[name], start[name] = (
                Table(rows, states=table.states, parents=[lagged(name, 1)]),
                table,
            )
            self._series.columns[name] = np.broadcast_to(-1, self._series.size)
            network = fitted(
                DynamicNetwork(steps, start=start),
                self._series,
                settings._replace(restarts=0, tol=1e-4),
                (),
            )
            report.history, report.converged = network.report.history, network.report.converged
        else:
            network = DynamicNetwork(steps, start=start, once=upper)
        network.origin = static.origin._replace(hidden=(), rows="")
        report.differences = {n: each for n, each in report.differences.items() if n in steps}
        report.strengths = {n: each for n, each in report.strengths.items() if n in steps}
        report.shared, network.report = [name for name in report.shared if name in steps], report
        return network

    def _start(
        self, steps: Mapping[str, Distribution], settings: Settings
    ) -> dict[str, Distribution]:
        """Without the earlier parents. With very few series, any step stands for a first one."""
        series, variables = self._series, self._own
        rows = Rows(dict(series.columns), series.size)
        if len(firsts := np.flatnonzero(series.ages == 0)) >= _FEWEST_SERIES:
            rows = rows[firsts]
        found = {}
        for name, each in steps.items():
            if any(key_of(parent)[1] for parent in each.parents):
                parents = [
                    variables[p] for p in (*each.parents, *self._contexts[:1]) if p in variables
                ]
                names = [*[parent.name for parent in parents], name]
                if (own := rows.knowing(names)).size < 3 * len(names):
                    parents, own = [], rows.knowing([name])
                if own.size < 3:
                    parents, own = [], Rows(dict(series.columns), series.size).knowing([name])
                model = Model(
                    {
                        name: chosen_family(variables[name], parents, own),
                        **{p.name: Given(p) for p in parents},
                    }
                )
                found[name] = (
                    Estimator(model, Cases([own]), settings)
                    .run(informed=False)
                    .model.distributions[0]
                )
        return found
