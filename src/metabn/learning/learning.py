"""`learn`: structure and parameters from a table as it stands."""

from collections import Counter
from collections.abc import Iterable, Mapping
from math import log
from typing import Any

import numpy as np

from metabn.data import Data, Override, Unknown, infer_variables, open_table
from metabn.data.cells import find_column
from metabn.data.partitions import in_turn, is_partitioned
from metabn.errors import DataError, suggestion
from metabn.inference.contraction.budget import default_memory
from metabn.inference.methods import whole
from metabn.learning.cases import Cases
from metabn.learning.fitting import (
    checked_settings,
    context_names,
    stated_kinds,
    warn_of,
    with_scales,
)
from metabn.learning.parameters.estimation import Estimator, Settings, summary
from metabn.learning.parameters.expectation import expected
from metabn.learning.parameters.templates import Families, with_families
from metabn.learning.report import FitReport
from metabn.learning.sites.candidates import Parents, by_context, by_regime
from metabn.learning.sites.local_arcs import with_local_arcs
from metabn.learning.structure.constraints import Arcs, Knowledge
from metabn.learning.structure.finder import METHODS, Finder, Found, Strategy
from metabn.model import Model, Rows, Variable
from metabn.model.parts.picking import generator
from metabn.network import Network
from metabn.progress import Progress
lazy from metabn.dynamic.timeline import Timeline
lazy from metabn.learning.over_time.learning import Lags, keep_straight
lazy from metabn.model.process import key_of

_SCORES = ("auto", "bic", "bdeu")
_MOST_CELLS = 30_000_000  # of a table, beyond which the graph is found on a random part of it


def learn(
    data: Data,
    *,
    context: str | Iterable[str] | None = None,
    regimes: int | None = None,
    method: str = "auto",
    score: str = "auto",
    required: Arcs = (),
    forbidden: Arcs = (),
    tiers: Iterable[Iterable[str]] = (),
    max_parents: int | None = None,
    target: str | None = None,
    alpha: float = 0.01,
    bootstrap: int = 0,
    kinds: Mapping[str, Override] | None = None,
    families: Families | None = None,
    unknown: Unknown = "error",
    restarts: int = 2,
    seed: int = 0,
    time: str | None = None,
    unit: str | None = None,
    step: Any = None,
    lags: int | None = None,
) -> Any:
    """A network for a table's columns. Its `.report` says how they were read and what was found.

    Args:
        data: A data frame, an Arrow table, a list of mappings or the path of a file.
        context: Columns such as a site. The result is then a metanetwork, with `.groups`.
        regimes: The number of hidden contexts to find instead.
        method: "auto", "pc" (at the level `alpha`), "chow-liu", or "tan" (around `target`).
        score: "auto", which also keeps weak parents that predict; or the classic "bic" or "bdeu".
        target: A column to be at its best in predicting.
        required: Arcs that must be there, as (parent, child); `forbidden` ones must not.
        tiers: Groups of variables in order. No arc enters an earlier group.
        max_parents: Of any one variable.
        bootstrap: How many halves of the rows to learn from too, for the confidence in each arc.
        kinds: For a column: "discrete", "continuous", "ignore" or its list of states.
        families: For a column: the family to fit it as, by class or by kind.
        unknown: With "missing", a value outside the listed states counts as an empty cell.
        restarts: Of the search, for each variable; `seed` makes it repeatable.
        time: With this, `unit` or `lags`, the result is a `DynamicNetwork`. See its `filter` for
            these two and `step`.
        lags: How many steps back a parent may lie; by default 1.

    >>> net = mb.learn(mb.example("asia").sample(1000, seed=0), max_parents=2)
    """
    for value, known in ((method, METHODS), (score, _SCORES)):
        if value not in known:
            raise DataError(f"There is no method or score {value!r}. {suggestion(value, known)}")
    if method == "tan" if target is None else method not in ("auto", "tan"):
        raise DataError('`target` goes with method="auto", or with "tan", which needs one.')
    if not 0 < alpha < 1:
        raise DataError(f"`alpha` is between 0 and 1, not {alpha!r}.")
    most = None if max_parents is None else whole(max_parents, "max_parents", 0)
    knowledge = Knowledge(list(required), list(forbidden), list(tiers), most)
    restarts = whole(restarts, "number of restarts", 0)
    settings = checked_settings(None, 200, 1e-5, 5, seed, default_memory())
    table = in_turn(data) if is_partitioned(data) else open_table(data)
    if table.weights:
        raise DataError(f"`learn` takes no weights, and this file has {table.weights}. Use `fit`.")
    contexts = [find_column(table.columns, name) for name in context_names(context, regimes)]
    line, stated = None, stated_kinds(contexts, kinds, families)
    if time or unit or lags is not None:
        line = Timeline(table.whole(), time, unit, step)
        stated = {name: "ignore" for name in (line.time, line.unit) if name} | stated
    read = infer_variables(table, stated)
    variables = with_families(read.variables, families)
    names = [name for name in variables if name not in contexts]
    if not names or not read.rows or not variables.keys() >= set(contexts):
        raise DataError(
            f"There is nothing to learn from {read.rows:,} rows of these columns:\n{read}"
        )
    target = None if target is None else find_column(table.columns, str(target))
    cases = Cases.of(
        data if is_partitioned(data) else table, list(variables.values()), None, unknown
    )
    most = read.rows if line else _MOST_CELLS // len(variables)
    block = cases.sample(most, read.rows, settings.seed)
    if line:
        keep_straight(variables, block, line)
    read = with_scales(variables, block, read, names if regimes else ())
    settings = settings._replace(ordered=read.ordered)
    if earlier := line and Lags(
        variables, block, line, contexts, whole(1 if lags is None else lags, "number of lags", 1)
    ):
        variables, block, knowledge = earlier.variables, earlier.block, earlier.knowledge(knowledge)
        names, cases = [name for name in variables if name not in contexts], Cases([block])
        ordered = frozenset(name for name in names if key_of(name)[0] in read.ordered)
        settings = settings._replace(ordered=ordered)
    if not regimes and not all(each.states for each in variables.values()):
        # Gaps in numbers are slow to sum, and their fit starts near its end.
        settings = settings._replace(tol=1e-3)
    finder = Finder(
        variables, contexts, Strategy(method, score, knowledge, target, alpha, restarts), settings
    )
    network: Network
    if regimes:
        network, found = _with_regimes(finder, block, regimes)
    else:
        found = finder.find(block)
        if contexts:
            meta = by_context(
                variables, found.parents, block, contexts, settings, found.blank, found.whole
            )
            network = with_local_arcs(meta, found.whole, knowledge) if method == "auto" else meta
        else:
            network = _fitted(found, cases, block, settings)
    report, in_column_order = network.report, {name: network[name] for name in names}
    network = network.with_model(Model({**in_column_order, **network}), report)
    report.kinds, report.search, report.score = read, METHODS[method], found.score
    report.arcs = [(parent, name) for name in names for parent in found.parents[name]]
    report.undecided = found.undecided
    network.origin = network.origin._replace(undecided=tuple(found.undecided), short=found.short)
    if block.size < read.rows and not earlier:
        report.search += f", on {block.size:,} rows picked at random,"
        if contexts or regimes:
            report.notes.append(f"The model rests on {block.size:,} of the {read.rows:,} rows.")
    _resample(report, finder, block, whole(bootstrap, "number of resamples", 0))
    warn_of(result := earlier.dynamic(network, settings) if earlier else network)
    return result


def _fitted(found: Found, cases: Cases, block: Rows[str], settings: Settings) -> Network:
    """EM starts from the rows with their gaps filled, which also settle the priors."""
    network = Network(found.blank)
    estimator = Estimator(network.model, cases, settings)
    if estimator.uses_em and estimator.survey.rows == block.size:
        run = estimator.from_filled(block, found.whole)
    else:
        run = estimator.run(informed=False)
    network.origin = estimator.origin(network.origin)
    return network.with_model(estimator.finished(run), summary(estimator, run))


def _with_regimes(finder: Finder, block: Rows[str], count: int) -> tuple[Network, Found]:
    """The better of two starts: a tree, and no arcs at all.

    A richer graph would explain the regimes away with arcs, and at times even a tree does.
    """
    variables, strategy, settings = finder.variables, finder.strategy, finder.settings
    knowledge = strategy.knowledge._replace(required=(), max_parents=1)
    tree = Finder(variables, (), Strategy("auto", "bic", knowledge, None, 1, 0), settings).find(
        block
    )

    def starting_from(parents: Parents) -> tuple[Network, Found]:
        found = []

        def search(rows: Rows[str], regime: Variable) -> Parents:
            within = Finder({**variables, regime.name: regime}, [regime.name], strategy, settings)
            found.append(within.find(rows, rows))
            return found[-1].parents

        return by_regime(variables, parents, block, count, settings, search=search), found[-1]

    def bic(network: Network) -> float:
        fit = expected(network.model, {}, settings.memory, settings.seed, block).log_likelihood
        return fit - log(block.size) / 2 * network.free_parameters

    if not any(tree.parents.values()):
        return starting_from(tree.parents)
    starts: list[Parents] = [tree.parents, dict.fromkeys(tree.parents, ())]
    return max(map(starting_from, starts), key=lambda each: bic(each[0]))


def _resample(report: FitReport, finder: Finder, block: Rows[str], times: int) -> None:
    """Each resample is a random half of the rows: repeated rows would pass for weak arcs.

    An arc whose direction a resample leaves open counts half each way.
    """
    rng = generator(finder.settings.seed)
    votes: Counter[tuple[str, str]] = Counter()
    with Progress("Resampling") as progress:
        for done in range(times):
            found = finder.find(
                block[np.sort(rng.permutation(block.size)[: (block.size + 1) // 2])]
            )
            for arc in [(parent, name) for name, each in found.parents.items() for parent in each]:
                votes.update([arc, arc[::-1] if arc in found.undecided else arc])
            progress.update(done + 1, times)
    for arc in [*report.arcs, *sorted(votes)] if times else ():
        if arc[::-1] not in report.confidence:
            both = votes[arc] + votes[arc[1], arc[0]]
            report.confidence[arc], report.direction[arc] = (
                both / (2 * times),
                votes[arc] / (both or 1),
            )
