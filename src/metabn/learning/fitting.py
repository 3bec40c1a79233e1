"""`fit`: the parameters of a given structure."""

import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from metabn.data import Data, Kind, Kinds, Override, Unknown, infer_variables, open_table
from metabn.data.cells import match_columns
from metabn.data.partitions import in_turn, is_partitioned
from metabn.errors import DataError, ModelError, listing, suggestion
from metabn.graph.dag import Dag, as_dag
from metabn.inference.contraction.budget import default_memory
from metabn.inference.methods import whole
from metabn.learning.cases import Cases
from metabn.learning.parameters.choosing import chosen_family
from metabn.learning.parameters.estimation import Estimator, Settings, keeping_unseen, summary
from metabn.learning.parameters.templates import (
    Families,
    kinds_for,
    with_families,
)
from metabn.learning.sites.candidates import Parents, by_context, by_regime
from metabn.model import Distribution, Rows, Variable, as_names
from metabn.network import Network
from metabn.spelling import is_number
lazy from metabn.dynamic.network import DynamicNetwork
lazy from metabn.dynamic.posing import series_of
lazy from metabn.dynamic.timeline import Timeline
lazy from metabn.learning.columns.knots import strays_of
lazy from metabn.learning.columns.order import rising
lazy from metabn.learning.columns.scales import fit_scales
lazy from metabn.learning.over_time.fitting import fitted
lazy from metabn.learning.parameters.hurdles import with_hurdles

_MOST_ROWS = 200_000  # from which scales and families are chosen


def fit(
    structure: Network | Dag | DynamicNetwork,
    data: Data,
    *,
    context: str | Iterable[str] | None = None,
    regimes: int | None = None,
    prior: float | None = None,
    weights: str | None = None,
    fixed: str | Iterable[str] = (),
    kinds: Mapping[str, Override] | None = None,
    families: Families | None = None,
    unknown: Unknown = "error",
    max_iter: int = 200,
    tol: float = 1e-6,
    restarts: int = 5,
    seed: int = 0,
    time: str | None = None,
    unit: str | None = None,
    step: Any = None,
) -> Any:
    """The parameters of a given structure. Its `.report` says how they were found.

    Args:
        structure: A `Dag`, or a network whose families are kept.
        data: As for `learn`, like `context`, `regimes`, `kinds`, `families` and `unknown`. Empty
            cells, and variables with no column, bring in EM.
        prior: Added to every count; 0 gives maximum likelihood. By default each variable gets the
            prior that its rows best support.
        weights: The column that says how much each row counts.
        fixed: Variables to leave as they are.
        max_iter: Of EM, which also stops once it gains less than `tol` for each row.
        restarts: Random starts, if a variable is hidden; `seed` makes them repeatable.
        time: For a dynamic network, with `unit` and `step`, as in its `filter`.

    >>> net = mb.fit(mb.Dag([("smoke", "lung")]), mb.example("asia").sample(1000, seed=0))
    """
    # The first test spares a plain fit the import of everything over time.
    if not isinstance(structure, Network | Dag) and isinstance(structure, DynamicNetwork):
        if context or regimes or weights or kinds or families:
            raise ModelError(
                "A dynamic network takes no context, regimes, weights, kinds or families."
            )
        line = Timeline(batch := open_table(data).whole(), time, unit, step)
        settings = checked_settings(prior, max_iter, tol, restarts, seed, structure.memory)
        series = series_of(structure.process, batch, line, unknown)
        warn_of(dynamic := fitted(structure, series, settings, as_names(fixed)))
        return dynamic
    if time or unit:
        raise ModelError("`time` and `unit` are for a DynamicNetwork. To find one, use `learn`.")
    network = structure if isinstance(structure, Network) else None
    memory = network.memory if network else default_memory()
    settings = checked_settings(prior, max_iter, tol, restarts, seed, memory)
    graph, contexts = as_dag(structure), context_names(context, regimes)
    if (contexts or regimes) and (fixed or set(contexts) & set(graph.nodes)):
        raise ModelError("With contexts, nothing can be fixed, and no context can be in the graph.")
    if network is None and fixed:
        raise ModelError("A Dag has no numbers to hold fixed. Give a network.")
    if network is not None and (families or set(kinds or ()) & set(network)):
        raise ModelError(
            "A network says what its variables are; `kinds` and `families` are for a Dag."
        )
    data = data if is_partitioned(data) else open_table(data)
    found = _infer(
        data, contexts, () if network else graph.nodes, stated_kinds(contexts, kinds, families)
    )
    variables = with_families(
        [*found.variables, *(network.model.variables if network else ())], families
    )
    cases = Cases.of(data, list(variables.values()), weights, unknown)
    some = Rows[str]({}, 0)
    if network is None and (graph.arcs or not all(each.states for each in variables.values())):
        some = cases.sample(_MOST_ROWS, found.rows, settings.seed).repeated(_MOST_ROWS)
        hidden = [name for name in graph.nodes if name not in some.columns]
        mixed = [child for parent, child in graph.arcs if parent in hidden]
        found = with_scales(variables, some, found, variables if regimes else mixed)
    settings = settings._replace(ordered=found.ordered)
    result: Network
    parents = {name: graph.parents(name) for name in graph.nodes}
    if regimes:
        result = by_regime(variables, parents, cases.whole(), regimes, settings, network)
    elif contexts:
        blank = network or _chosen(parents, variables, some)
        result = by_context(variables, parents, cases.whole(), contexts, settings, blank)
    else:
        start = network or Network(_chosen(parents, variables, some))
        held = [start.model.id(name) for name in as_names(fixed)]
        estimator = Estimator(start.model, cases, settings, held)
        run = estimator.run(informed=network is not None)
        kept = keeping_unseen(start.model, run) if network else []
        result = start.with_model(estimator.finished(run), summary(estimator, run))
        result.origin = estimator.origin(start.origin)
        result.report.kept = kept
    result.origin = result.origin._replace(undecided=graph.undecided, short=graph.short)
    result.report.kinds = found if found.columns else None
    warn_of(result)
    return result


def _chosen(
    parents: Parents, variables: Mapping[str, Variable], rows: Rows[str]
) -> dict[str, Distribution]:
    blank = {
        name: chosen_family(variables[name], [variables[p] for p in each], rows)
        for name, each in parents.items()
    }
    piled = any(each.scale and each.scale.has_piles for each in blank.values())
    return with_hurdles(blank, variables, rows) if piled else blank


def checked_settings(
    prior: float | None, max_iter: int, tol: float, restarts: int, seed: int, memory: int
) -> Settings:
    for name, number in (("prior", 0 if prior is None else prior), ("tol", tol)):
        if not isinstance(number, Real) or not 0 <= number < 1e100:
            raise DataError(f"`{name}` must be a number of 0 or more, not {number!r}.")
    counts = whole(max_iter, "max_iter", 1), whole(restarts, "number of restarts", 0)
    return Settings(prior, counts[0], tol, counts[1], whole(seed or 0, "seed", 0), memory)


def context_names(context: str | Iterable[str] | None, regimes: int | None) -> tuple[str, ...]:
    if regimes is not None and (whole(regimes, "number of regimes", 2) and context):
        raise DataError("Give context columns or a number of hidden regimes, not both.")
    return as_names(context or ())


def stated_kinds(
    contexts: Iterable[str], kinds: Mapping[str, Override] | None, families: Families | None
) -> dict[str, Override]:
    return {**dict.fromkeys(contexts, "discrete"), **kinds_for(families), **(kinds or {})}


def warn_of(result: Network | DynamicNetwork) -> None:
    report = result.report
    for note in report.notes:
        warnings.warn(note, stacklevel=3)
    if not report.converged:
        warnings.warn(
            f"Not converged after {report.iterations} iterations; raise max_iter.", stacklevel=3
        )


def _infer(
    data: Any, contexts: Sequence[str], nodes: Sequence[str], stated: dict[str, Override]
) -> Kinds:
    """A node with no column is hidden, and `kinds` must say what it is."""
    if not contexts and not nodes:
        return Kinds({}, 0)
    table = in_turn(data) if is_partitioned(data) else data
    present, hidden = match_columns(table.columns, nodes), {}
    for name in nodes:
        if name not in present:
            kind = stated.pop(name, None)
            if kind != "continuous" and (isinstance(kind, str) or not isinstance(kind, Iterable)):
                raise DataError(
                    f"The table has no column {name!r}. {suggestion(name, table.columns)} If it is "
                    f"hidden, give its states: kinds={{{name!r}: [...]}}."
                )
            hidden[name] = (
                Kind("continuous", (), "hidden")
                if kind == "continuous"
                else Kind("discrete", as_names(kind), "hidden")
            )
    found = infer_variables(table, stated, only=[*contexts, *present])
    if left_out := [name for name, kind in found.columns.items() if kind.kind == "ignore"]:
        raise DataError(f"{listing(left_out)} cannot be both in the model and left out.")
    return Kinds(found.columns | hidden, found.rows)


def with_scales(
    variables: Mapping[str, Variable], rows: Rows[str], read: Kinds, mixed: Collection[str]
) -> Kinds:
    """Give the numeric variables their scales, find the ordered ones, and say so in the report."""
    columns = dict(read.columns)
    numeric = any(not each.states for each in variables.values())
    for name, scale in fit_scales(variables, rows, mixed).items() if numeric else ():
        variables[name].scale = scale
        values, counts = np.unique(rows.knowing([name]).columns[name], return_counts=True)
        strays = listing(f"{x:g}" for x in values[strays_of(values, counts)])
        doubt = strays and f"far from the rest: {strays} (if that means unknown, empty those cells)"
        notes = filter(None, [columns[name].note, scale.summary(), doubt])
        columns[name] = columns[name]._replace(note="; ".join(notes))
    graded = [
        n for n, v in variables.items() if len(v.states) > 2 and all(map(is_number, v.states))
    ]
    for name in rising(graded, variables, rows) if graded else ():
        columns[name] = columns[name]._replace(ordered=True)
    return Kinds(columns, read.rows)
