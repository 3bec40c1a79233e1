"""A user's rows and interventions, as a process and its series."""

import re
import warnings
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from metabn.data import Batch, Unknown
from metabn.data.cells import near_misses
from metabn.dynamic.timeline import Timeline
from metabn.errors import OWN_FILES, DataError, EvidenceError, listing
from metabn.inference.temporal.series import Series
from metabn.model import Column, Distribution, Findings, Variable, is_unknown
from metabn.model.families.decision import Decision
from metabn.model.families.switch import Switch
from metabn.model.process import Process
from metabn.model.transforms import held

_AT_STEP = re.compile(r"(?s)(.+)\[([0-9]{1,12})\]")


def series_of(process: Process, batch: Batch, line: Timeline, unknown: Unknown) -> Series:
    columns = batch.encode(process.variables.values(), unknown)
    others = [name for name in batch.columns if name not in (line.time, line.unit)]
    if not columns and len(batch) and others:
        raise DataError(
            f"None of the columns ({listing(others, 6)}) is a variable "
            f"({listing(process.names, 6)})."
        )
    for name, column in near_misses(others, process.names).items() if len(batch) else ():
        warnings.warn(
            f"The column {column!r} was not used. If it holds {name!r}, rename it.",
            skip_file_prefixes=OWN_FILES,
        )
    spread = {
        name: line.spread(columns.get(name), each) for name, each in process.variables.items()
    }
    for name in process.once.intersection(columns) if len(batch) else ():
        spread[name] = np.fmax.reduceat(own := spread[name], line.starts).repeat(line.lengths)
        if (odd := ~is_unknown(own) & (own != spread[name])).any():
            raise batch.fault(
                name,
                line.row_of(int(odd.argmax())),
                "It exists once, so a series has one value of it.",
            )
    return Series(spread, line.ages)


def forced(
    process: Process, series: Series, do: Findings | None, within: Column | None = None
) -> Process:
    """Write `do` into the series, and give the process in which a further column cuts those steps.

    A plain name holds for all the steps, or for those `within`. "X[3]" holds for that step alone.
    """
    if do is None:
        return process
    if not hasattr(do, "items"):
        raise EvidenceError(f"`do` maps variables to values; {do!r} does not.")
    settings: dict[str, list[tuple[float, Column]]] = {}
    for name, value in sorted(do.items(), key=lambda pair: str(pair[0]) not in process.variables):
        at = None if str(name) in process.variables else _AT_STEP.fullmatch(str(name))
        variable = process.variable(at[1] if at else name)
        rows = (
            series.ages == int(at[2])
            if at
            else np.ones(series.size, bool)
            if within is None
            else within
        )
        if variable.name in process.once and (at or (within is not None and not within.all())):
            raise EvidenceError(
                f"{variable.name!r} exists once, so it cannot be set from some step on."
            )
        if at and not rows.any():
            raise EvidenceError(f"`do` names {name!r}, but no series reaches that step.")
        settings.setdefault(variable.name, []).append(
            (_value(variable, value), rows & (np.arange(series.size) >= series.first))
        )
    if process.origin.leaves_doubt:  # over time, any variable may bear on the answer
        process.origin.check(process.graph, settings, process.names, ())
    steps, start, once = process.parts()
    for name, own in settings.items():
        variable, codes, column = (
            process.variables[name],
            np.zeros(series.size, np.intp),
            np.array(series.columns[name]),
        )
        values = list(dict.fromkeys(value for value, _ in own))
        for value, rows in own:
            codes[rows], column[rows] = 1 + values.index(value), value
        if np.any(~is_unknown(seen := series.columns[name]) & (seen != column)):
            raise EvidenceError(
                f"{name!r} is set by `do` in a row that gives another value. Empty those cells."
            )
        series.columns[name], home = column, once if name in once else steps
        if home[name].role != "decision":
            series.columns[selector := f"\0{name}"], home[selector] = (
                codes,
                Decision(range(len(values) + 1)),
            )
            options = [held(variable, value, home[name].piles) for value in values]
            home[name] = _cut(selector, home[name], options)
            start |= (
                {name: [_cut(selector, each, options) for each in start[name]]}
                if name in start
                else {}
            )
    return Process(steps, start, once)


def _cut(selector: str, own: Distribution, options: list[Distribution]) -> Switch:
    return Switch(selector, dict(enumerate([own, *options])))


def _value(variable: Variable, value: Any) -> float:
    if variable.states and not isinstance(value, set | frozenset | list | tuple | Mapping):
        return variable.code(value)
    if (
        variable.states
        or isinstance(value, bool)
        or not isinstance(value, Real)
        or not abs(float(value)) < 1e150
    ):
        raise EvidenceError(f"`do` must set {variable.name!r} to one state or number.")
    return float(value)
