"""`assess`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from metabn.assessment.independences import contradictions
from metabn.assessment.oddities import Oddity, oddities
from metabn.assessment.result import Assessment
from metabn.assessment.sample import Sample
from metabn.assessment.target import Predictions, of_numbers, of_states
from metabn.assessment.variables import fits, strengths
from metabn.data import Batch, Data, Unknown, open_table
from metabn.data.partitions import in_turn, is_partitioned
from metabn.errors import DataError, EvidenceError
from metabn.inference.answers import Answers
from metabn.inference.batch.scoring import Scorer
from metabn.inference.methods import How, whole
from metabn.learning.cases import Cases
from metabn.learning.parameters.estimation import Estimator, Settings
from metabn.meta.metanetwork import Metanetwork
from metabn.model import Column, Floats, Model, Rows
from metabn.model.parts.picking import generator
from metabn.network import Network
from metabn.prediction import coded
from metabn.results.ranked import Ranking, Row

_FOLDS, _MOST_CASES = 5, 10_000_000
_ROUGH = How(seed=0, precision=0.1)  # the errors of many rows average out


def assess(
    net: Network,
    data: Data,
    target: str | None = None,
    *,
    state: object = None,
    folds: int | None = None,
    weights: str | None = None,
    unknown: Unknown = "error",
) -> Assessment:
    """Where `net` and the rows of `data` disagree. It prints in words, and `draw` plots it.

    Args:
        target: A variable whose predictions to judge too; its curves are of this `state`.
        folds: Score each of this many parts with numbers that were fitted to the rest. By default
            that is 5 if the network was fitted to these very rows, and otherwise 0.
        weights: The column that says how many cases each row stands for.
        unknown: As in `predict_proba`.

    >>> found = mb.assess(mb.example("asia"), mb.example("asia").sample(500, seed=0), "bronc")
    >>> found.predictions.auc > 0.8, all(found.variables["fits"])
    (True, True)
    """
    table = in_turn(data) if is_partitioned(data) else open_table(data)
    net = net.for_rows(batch := table.whole())
    model, t = net.model, None if target is None else net.model.id(target)
    if not (rows := coded(model, batch, unknown)).size or not rows.columns:
        raise DataError("The table has no rows to assess the model on.")
    if t is not None and not rows.known(t).any():
        raise DataError(f"No row gives the target {model.names[t]!r}.")
    if state is not None and (t is None or not model.sizes[t]):
        raise EvidenceError("`state` goes with a discrete target.")
    rows.weights = batch.weights(name) if (name := weights or table.weights) else None
    is_own, origins = (
        Cases([_named(model, rows)]).survey().digest == net.origin.rows,
        _cases_in(rows),
    )
    if rows.weights is not None:
        rows = Rows(rows[origins].columns, len(origins))
    if folds is None:
        folds = min(_FOLDS, rows.size) * (is_own and rows.size > 1)
    elif folds and whole(folds, "number of folds", 2) > rows.size:
        raise DataError(f"{rows.size} rows cannot be split into {folds} folds.")
    logs, predictions = _scored(net, rows, t, state, int(folds))
    upper = (
        [model.ids[n] for n in net.levels[1]]
        if isinstance(net, Metanetwork) and net.contexts
        else []
    )
    sample, possible = Sample(model, rows, net.memory, upper), np.isfinite(logs)
    cells = _cells(model, batch, rows, origins, oddities(sample))
    untested = [
        model.names[v]
        for v in model.order
        if v not in (*sample.judged, *upper) and model.distributions[v].role == "chance"
    ]
    by_row = np.zeros(len(batch))
    by_row[origins] = logs
    return Assessment(
        rows.size,
        int(folds),
        -float(logs[possible].mean()) if possible.any() else np.inf,
        int(np.count_nonzero(logs == -np.inf)),
        None if t is None else model.names[t],
        predictions,
        untested,
        Ranking(
            ("variable", "rows", "log_loss", "p_value", "fits", "finding"),
            fits(sample, bool(net.origin.rows)),
        ),
        Ranking(("parent", "child", "strength"), strengths(sample)),
        Ranking(("variable", "other", "given", "correlation", "p_value"), contradictions(sample)),
        Ranking(("row", "place", "variable", "value", "expected", "surprise"), cells),
        Ranking(
            ("row", "place", "variables", "surprise", "log_likelihood"), _rows(batch, cells, by_row)
        ),
    )


def _cases_in(rows: Rows[int]) -> Column:
    """Each row, as many times as it counts."""
    if rows.weights is None:
        return np.arange(rows.size)
    if np.any(rows.weights % 1) or rows.weights.sum() > _MOST_CASES:
        raise DataError(f"`assess` takes whole weights, which add up to {_MOST_CASES:,} at most.")
    return np.arange(rows.size).repeat(rows.weights.astype(np.intp))


def _scored(
    net: Network, rows: Rows[int], t: int | None, state: object, folds: int
) -> tuple[Floats, Predictions | None]:
    """Each row's log likelihood given its context, and the target's predictions."""
    model, contexts = net.model, [v for v in map(net.model.id, net.contexts) if v in rows.columns]
    logs, without = np.zeros((2, rows.size))
    values = np.zeros((rows.size, model.sizes[t] or 2 if t is not None else 0))
    for answers, at in _judges(net, rows, folds):
        scorer, some = Scorer(answers, _ROUGH), rows[at]
        logs[at] = scorer.log_likelihood(some).values[:, 0]
        if t is not None:
            values[at] = scorer.posterior(some, t).values
            if not model.sizes[t]:
                with np.errstate(invalid="ignore"):
                    without[at] = logs[at] - scorer.log_likelihood(some.without([t])).values[:, 0]
        if contexts:
            given = some.with_columns({v: some.columns[v] for v in contexts})
            logs[at] -= scorer.log_likelihood(given).values[:, 0]
    if t is None:
        return logs, None
    if not (kept := rows.known(t) & ~np.isnan(values[:, 0])).any():
        raise DataError(f"Every row that gives {model.names[t]!r} is impossible in the model.")
    own = rows.columns[t][kept]
    if model.sizes[t]:
        return logs, of_states(model.variables[t], own, values[kept], state)
    return logs, of_numbers(own, values[kept, 0], without[kept])


def _judges(net: Network, rows: Rows[int], folds: int) -> Iterator[tuple[Answers, Column]]:
    """Models that have not seen some of the rows, with those rows."""
    if not folds:
        yield net.answers, np.arange(rows.size)
        return
    model, places = net.model, generator(0).permutation(rows.size) % folds
    fitted = [
        v for v, each in enumerate(model.distributions) if any(c.experience for c in each.cores)
    ]
    fixed = set(model.order).difference(fitted) if fitted else set()
    settings = Settings(None, 50, 1e-4, 0, 0, net.memory)
    for fold in range(folds):
        others = Cases([_named(model, rows[np.flatnonzero(places != fold)])])
        run = Estimator(model, others, settings, fixed).run(informed=True)
        yield Answers(run.model, net.memory), np.flatnonzero(places == fold)


def _named(model: Model, rows: Rows[int]) -> Rows[str]:
    return rows.with_columns({model.names[v]: column for v, column in rows.columns.items()})


def _cells(
    model: Model, batch: Batch, rows: Rows[int], origins: Column, found: list[Oddity]
) -> list[Row]:
    def spelt(v: int, value: Any) -> Any:
        return model.variables[v].states[int(value)] if model.sizes[v] else float(value)

    found = list({(int(origins[each.row]), each.v): each for each in found}.values())
    places = batch.places([int(origins[each.row]) for each in found]) if found else []
    return [
        {
            "row": int(origins[row]),
            "place": place,
            "variable": model.names[v],
            "value": spelt(v, rows.columns[v][row]),
            "expected": spelt(v, expected),
            "surprise": surprise,
        }
        for (surprise, row, v, expected), place in zip(found, places, strict=True)
    ]


def _rows(batch: Batch, cells: list[Row], logs: Floats) -> list[Row]:
    """Those that are impossible or hold an odd cell."""
    odd: dict[int, list[Row]] = {row: [] for row in np.flatnonzero(logs == -np.inf)[:1000].tolist()}
    for cell in cells:
        odd.setdefault(cell["row"], []).append(cell)
    return [
        {
            "row": row,
            "place": place,
            "variables": [cell["variable"] for cell in own],
            "surprise": own[0]["surprise"] if logs[row] > -np.inf else np.inf,
            "log_likelihood": float(logs[row]),
        }
        for (row, own), place in zip(
            odd.items(), batch.places(list(odd)) if odd else [], strict=True
        )
    ]
