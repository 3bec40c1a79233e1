"""What the commands over time share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

lazy import pandas as pd

from metabn.cli import arguments, tables
from metabn.errors import DataError, EvidenceError, ModelError
from metabn.network import Network
lazy from metabn.data import Answer, DataTable
lazy from metabn.dynamic.answers import as_columns
lazy from metabn.dynamic.network import DynamicNetwork
lazy from metabn.model import Floats, Variable
lazy from metabn.prediction import likeliest
lazy from metabn.view import draw
lazy from metabn.view.pictures.picture import format_of


def declare_times(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--time", metavar="COLUMN", help="numbers or dates; by default rows are consecutive steps")
    add("--step", metavar="LENGTH", help="between two steps; by default the shortest gap")
    add("--unit", metavar="COLUMN", help="what tells series apart")


def times(options: Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in ("time", "step", "unit")}


def declare(parser: ArgumentParser) -> None:
    arguments.declare_model(parser)
    tables.declare_data(parser)
    declare_times(parser)
    add = parser.add_argument
    add("--do", action="append", default=[], metavar="X=STATE", help="by force; X[3] is one step")
    arguments.declare_causal(parser)
    add("--method", choices=["auto", "exact", "particles"], default="auto")
    add("--samples", type=arguments.count, metavar="N", help="particles, if it is not exact")
    arguments.declare_seed(parser)
    add("--plot", type=Path, metavar="FILE", help="the first target over time, as .svg or .png")
    arguments.declare_output(parser)


def open_model(options: Namespace) -> DynamicNetwork:
    if getattr(options, "plot", None):
        format_of(options.plot)  # before any slow work
    network: DynamicNetwork = arguments.open_any(options)
    if isinstance(network, Network):
        raise ModelError(f"{options.model} is not a network over time. Try `metabn predict`.")
    return arguments.trusted(network, options)


def open_rows(options: Namespace) -> DataTable:
    table = tables.open_data(options.data, options)
    if arguments.is_same(options.data, options.output):
        raise DataError(f"Writing over {options.output} could lose part of it. Give another name.")
    return table


def asking(network: DynamicNetwork, options: Namespace) -> dict[str, Any]:
    """The options of a question."""
    named = {name: getattr(options, name) for name in ("method", "samples", "seed", "unknown")}
    return named | times(options) | {"do": read_do(network, options.do)}


def read_do(network: DynamicNetwork, texts: Iterable[str]) -> dict[str, object] | None:
    found: dict[str, object] = {}
    for text in texts:
        name, equals, value = map(str.strip, text.partition("="))
        if not equals or name in found:
            raise EvidenceError(f"--do takes VARIABLE=STATE, once for each; not {text!r}.")
        plain = name if name in network else name.rpartition("[")[0] or name
        found[name] = (
            value
            if network.states(plain)
            else arguments.read_findings(network, [f"{plain}={value}"])[plain]
        )
    return found or None


def added(variable: Variable, values: Floats, errors: Floats | None) -> dict[str, Answer]:
    """The columns for one target, named as `metabn predict` does."""
    name, states, found = variable.name, variable.states, as_columns(variable, values)
    columns = {f"P({name}={s})": found[s] for s in states} or {f"sd {name}": found["sd"]}
    return {f"predicted {name}": likeliest(found, states), **columns} | (
        {} if errors is None else {f"stderr {name}": errors}
    )


def plot(variable: Variable, values: Floats, options: Namespace) -> None:
    draw(pd.DataFrame(as_columns(variable, values))).save(options.plot)
