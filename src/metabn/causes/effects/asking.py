"""`effect`."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

from metabn.causes.effects.result import Effect
from metabn.causes.effects.study import Estimate, Study, contrast_of, worths_of
from metabn.data import Data, Override, infer_variables, open_table
from metabn.data.cells import match_columns
from metabn.data.partitions import in_turn, is_partitioned
from metabn.errors import (
    OWN_FILES,
    DataError,
    EvidenceError,
    ModelError,
    NotIdentified,
    listing,
    suggestion,
)
from metabn.graph.dag import Dag, as_dag
from metabn.graph.formulas import mentioned
from metabn.graph.identification import Identified
from metabn.graph.origin import Origin
from metabn.inference.doubts.spread import Moves, combined, figures_of
from metabn.inference.methods import PRECISION, size_of
from metabn.learning.cases import Cases
from metabn.meta.metanetwork import Metanetwork
from metabn.model import Findings, Floats
from metabn.network import Network
from metabn.results.intervals import checked_level
from metabn.results.posterior import Posterior
lazy from metabn.causes.effects.adjusting import adjusted
lazy from metabn.causes.effects.following import followed

METHODS = ("auto", "least-squares")
_FEW_UNMATCHED = 0.02  # of the rows, which is not worth a word
_ROUGH, _FINEST = 0.05, 0.002  # the precision of either side, where it is integrated


class _Asked(NamedTuple):
    on: object
    off: object
    state: object
    level: float


def effect(
    graph: Dag | Network,
    treatment: str,
    outcome: str,
    data: Data | None = None,
    *,
    hidden: str | Iterable[str] = (),
    on: object = None,
    off: object = None,
    state: object = None,
    interval: float = 0.95,
    method: str = "auto",
    kinds: Mapping[str, Override] | None = None,
) -> Effect:
    """How much setting the `treatment` changes the mean of the `outcome`, or its chance of yes.

    It raises `NotIdentified` where the graph or the rows cannot settle that.

    Args:
        graph: Of causes. With `data`, a network gives only its graph.
        data: The rows. Without them a network uses its own numbers, and a `Dag` only says how.
        hidden: The variables that have no column.
        on: The treatment's value, which is compared with `off`. By default yes, true or 1.
        state: Of a discrete outcome, whose chance is wanted.
        interval: The share that `.interval` holds.
        method: "least-squares" adjusts by one straight line, as in textbooks.
        kinds: As for `learn`.

    >>> round(mb.effect(mb.example("asia"), "smoke", "lung").estimate, 4)
    0.09
    """
    if method not in METHODS:
        raise EvidenceError(f"There is no method {method!r}. {suggestion(method, METHODS)}")
    dag, asked = as_dag(graph), _Asked(on, off, state, checked_level(interval))
    origin = graph.origin if isinstance(graph, Network) else Origin(dag.undecided, short=dag.short)
    if data is not None and isinstance(graph, Metanetwork) and graph.contexts:
        dag = _without_selectors(graph)
    treatment, outcome = str(treatment), str(outcome)
    if origin.undecided is not None and outcome not in dag.descendants(treatment):
        dag = _with_arc(dag, origin, treatment, outcome, data is not None)
    origin._replace(hidden=()).check(dag, [treatment], [outcome], ())
    if (
        data is None
        and isinstance(graph, Network)
        and graph.model.knots
        and not (hidden or origin.hidden)
    ):
        dag = Dag([(treatment, outcome)])  # it has every number, and needs no formula
    identified = dag.identify(
        treatment, outcome, [*([hidden] if isinstance(hidden, str) else hidden), *origin.hidden]
    )
    found = Effect(identified)
    found.level = asked.level
    if data is not None:
        _from_rows(found, identified, asked, data, kinds, method != "auto")
    elif isinstance(graph, Network):
        _from_numbers(found, graph, asked)
    return found


def _without_selectors(net: Metanetwork) -> Dag:
    """They have no columns, and only pass on what the context is."""
    lower = net.levels[0]
    arcs = [(p, name) for name, each in lower.items() for p in each.parents if p in lower]
    return Dag(arcs + [(c, name) for c in net.contexts for name in lower])


def _with_arc(dag: Dag, origin: Origin, treatment: str, outcome: str, has_rows: bool) -> Dag:
    """Learning drops an arc that is too weak to be sure of, which does not make its effect 0."""
    origin.check(dag, [treatment], [outcome], ())
    if treatment == outcome or outcome in dag.ancestors(treatment):
        return dag
    if not has_rows:
        raise NotIdentified(
            f"Learning found no path from {treatment} to {outcome}, so the effect is too weak for "
            "this network to hold. Give `effect` the rows, to estimate it."
        )
    return Dag([*dag.arcs, (treatment, outcome)], dag.nodes)


def _from_rows(
    found: Effect,
    identified: Identified,
    asked: _Asked,
    data: Data,
    kinds: Mapping[str, Override] | None,
    plain: bool,
) -> None:
    treatment, outcome, names, formula, steps = identified
    needed = {
        treatment,
        outcome,
        *mentioned(formula),
        *[n for past, _ in (steps or {}).values() for n in past],
    }
    table = in_turn(data) if is_partitioned(data) else open_table(data)
    for name in sorted(needed.difference(match_columns(table.columns, sorted(needed)))):
        raise DataError(
            f"The table has no column {name!r}. {suggestion(name, table.columns)} If it was not "
            "measured, list it in `hidden`."
        )
    if table.weights:
        raise DataError(f"`effect` takes no weights, and this file has {table.weights}.")
    read = infer_variables(
        table, {n: k for n, k in (kinds or {}).items() if n in needed}, only=sorted(needed)
    )
    variables = {each.name: each for each in read.variables}
    if left_out := sorted(needed - variables.keys()):
        raise DataError(f"{listing(left_out)} is needed, and cannot be left out.")
    rows = Cases.of(table, read.variables, None, "error").whole().knowing(sorted(needed))
    if rows.size < 4:
        raise DataError(f"Only {rows.size} rows have all of {listing(sorted(needed))}.")
    columns = {n: x if x.dtype.kind == "f" else x.astype(np.intp) for n, x in rows.columns.items()}
    contrast = contrast_of(variables[treatment], asked.on, asked.off, columns[treatment])
    worths, quantity = worths_of(variables[outcome], asked.state)
    study = Study(
        contrast,
        outcome,
        columns,
        np.asarray(worths[columns[outcome]] if len(worths) else columns[outcome], np.float64),
    )
    if treatment not in mentioned(formula):
        estimate = Estimate(0.0, 0.0, 1, "")
    elif names is not None:
        estimate = adjusted(study, names, plain)
    elif plain:
        raise NotIdentified(f"Least squares cannot give this effect. {identified}")
    else:
        estimate = followed(study, formula, steps)
    if estimate.method and not plain and contrast.variable.states and set(worths) == {0, 1}:
        estimate = _allowing_few(estimate, study)
    _settle(found, f"The effect of {contrast} on {quantity}", estimate, worths)
    found.rows, found.unmatched = rows.size, estimate.unmatched
    found.notes.append(f"Adjusted for {listing(names, 50)}." if names else repr(identified))
    gaps = f" ({read.rows - rows.size:,} with empty cells were left out)" * (read.rows > rows.size)
    if estimate.method:
        found.notes.append(
            f"From {rows.size:,} rows{gaps}, by {estimate.method}. It takes the graph as given."
        )
    if estimate.unmatched > _FEW_UNMATCHED:
        found.notes.append(
            f"Overlap is poor: {estimate.unmatched:.0%} of the rows have no like with the other "
            f"value of {treatment}, and the regression alone speaks for them."
        )
        warnings.warn(found.notes[-1], skip_file_prefixes=OWN_FILES)


def _allowing_few(estimate: Estimate, study: Study) -> Estimate:
    """Agresti and Caffo's cure for few events: an interval as if each arm had one more of each."""
    contrast, shift, variance = study.contrast, 0.0, estimate.stderr**2
    for sign, code in ((1, contrast.on), (-1, contrast.off)):
        arm = study.values[study.columns[contrast.variable.name] == code]
        seen, eased = arm.mean(), (arm.sum() + 1) / (len(arm) + 2)
        shift += sign * (eased - seen)
        variance += (eased * (1 - eased) - seen * (1 - seen)) / len(arm)
    return estimate._replace(stderr=float(variance) ** 0.5, shift=float(shift))


def _from_numbers(found: Effect, net: Network, asked: _Asked) -> None:
    model = net.model
    target = model.id(found.outcome)
    contrast = contrast_of(model.variables[model.id(found.treatment)], asked.on, asked.off)
    worths, quantity = worths_of(model.variables[target], asked.state)
    value, variance, terms, doubts = 0.0, 0.0, list[tuple[float, Moves]](), None
    with suppress(ModelError):
        doubts = net.doubts(net.answers)
    sides = [{found.treatment: contrast.named(each)} for each in (contrast.on, contrast.off)]
    shares = worths if len(worths) else np.array([1.0, 0.0])
    posteriors = _outcomes(net, found.outcome, sides, shares)
    for sign, do, posterior in zip((1, -1), sides, posteriors, strict=True):
        figures = figures_of(posterior)
        errors = np.array([*map(posterior.stderr, posterior)] or [posterior.stderr(), 0.0])
        value += sign * float(shares @ np.where(shares, figures, 0))
        variance += float(np.abs(shares) @ errors) ** 2
        if doubts:
            answers, evidence = net.situation(None, do, found.outcome)
            moves = doubts.moves((target,), evidence, answers.forced, figures)[1]
            terms += zip(
                sign * (shares[:1] - shares[1:] if len(shares) == 2 else shares), moves, strict=True
            )
    variance += float(doubts.variances(combined(terms))[0]) if doubts else 0
    _settle(
        found,
        f"The effect of {contrast} on {quantity}",
        Estimate(value, variance**0.5, 1e9, "the network"),
        worths,
    )
    basis = (
        "and the cases behind them. It takes the graph as given"
        if doubts
        else "which are taken as certain"
    )
    found.notes.append(f"From the network's own numbers, {basis}.")
    if not all(each.exact for each in posteriors):
        found.notes.append("It was integrated numerically, and the interval allows for that error.")


def _outcomes(
    net: Network, name: str, sides: Sequence[Findings], shares: Floats
) -> list[Posterior]:
    """Each as precise as their difference needs, which a rough look tells."""
    rough = [net.query(name, do=do, seed=0, precision=_ROUGH) for do in sides]
    if all(each.exact for each in rough):
        return rough
    figures = np.nan_to_num([figures_of(each) for each in rough], posinf=0, neginf=0)
    means, sd = figures @ shares, 0.0 if len(rough[0]) else figures[:, 1].max()
    deviation = 0.8 * sd + 1e-300  # the mean absolute one, if it is normal
    wanted = PRECISION * 2 * size_of(np.ptp(means) / 2, deviation) / size_of(means, deviation)
    return [
        net.query(name, do=do, seed=0, precision=precision)
        for do, precision in zip(sides, wanted.clip(_FINEST, _ROUGH).tolist(), strict=True)
    ]


def _settle(found: Effect, title: str, estimate: Estimate, worths: Floats) -> None:
    reach = estimate.stderr * float(stdtrit(estimate.freedom, (1 + found.level) / 2))
    middle, most = estimate.value + estimate.shift, np.ptp(worths) if len(worths) else np.inf
    ends = min(middle - reach, estimate.value), max(middle + reach, estimate.value)
    value, low, high = np.clip([estimate.value, *ends], -most, most).tolist()
    found.settle(title, value, estimate.stderr, low, high)
    found.method = estimate.method
