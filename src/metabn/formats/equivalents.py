"""Exact equivalents, for formats that lack a family."""

import warnings
from collections.abc import Callable
from math import prod
from typing import NamedTuple

import numpy as np

from metabn.errors import Error, FormatError, TooLarge, listing
from metabn.formats.numbers import write_nested
from metabn.meta.metanetwork import Metanetwork
from metabn.model import MOST_CELLS, Distribution, Floats, Variable
from metabn.model.families.table import Table, tabulate
from metabn.network import Network
lazy from metabn.dynamic.network import DynamicNetwork
lazy from metabn.model.process import key_of


def variables_of(network: Network) -> dict[str, Variable]:
    return {name: Variable(name, each.states) for name, each in network.items()}


def decides_or_values(distribution: Distribution) -> bool:
    return distribution.role != "chance"


def as_tables(
    network: Network, format_name: str, but: Callable[[Distribution], object] | None = None
) -> dict[str, Table]:
    """Each distribution as a table, `but` those that the format has. It warns of each change."""
    if network.model.knots:
        raise FormatError(
            f"{format_name} cannot hold arcs that differ in direction by context. Save one context."
        )
    variables, tables = variables_of(network), {}
    lacks = "needs tables for the families that it lacks" if but else "holds only tables"
    for name, distribution in network.items():
        if distribution.role == "utility" and (
            distribution.sources or not all(map(network.states, distribution.parents))
        ):
            raise FormatError(
                f"{format_name} cannot hold the utility {name!r}, which has a continuous parent "
                "or a random term. Save it as .toml or .json."
            )
        if but and but(distribution):
            continue
        if distribution.role != "chance":
            raise FormatError(f"{format_name} cannot hold the {distribution.role} {name!r}.")
        try:
            tables[name] = tabulate(distribution, variables)
        except Error as error:
            raise FormatError(f"{format_name} {lacks}, and {name!r} has none. {error}") from None
        if tables[name].exact_logs is not None:
            _warn(f"{name!r} has chances below 1e-300, which may be rounded to 0.")
    _check_agents(network, format_name)
    changes = []
    expanded = [name for name, table in tables.items() if table is not network[name]]
    expanded += [
        name for name, each in network.items() if each.role == "utility" and each.array is None
    ]
    if expanded:
        changes.append(f"{listing(expanded)} became tables that give the same answers")
    if isinstance(network, Metanetwork) and len(network.levels) > 1:
        changes.append("the metanetwork's levels became one")
    if changes:
        _warn(f"{format_name} {lacks}, so {', and '.join(changes)}.")
    return tables


class Normals(NamedTuple):
    """A conditional Gaussian. Each array has an axis for each of the `discrete` parents."""

    discrete: list[str]
    mean: Floats
    sd: Floats
    slopes: dict[str, Floats]


def as_normals(network: Network, name: str, format_name: str) -> Normals:
    """A continuous variable of any family, if it is Gaussian and linear in continuous parents."""
    parents = network[name].parents
    discrete = [parent for parent in parents if network.states(parent)]
    shape = [len(network.states(parent)) for parent in discrete]
    try:
        if any(network[each].scale for each in (name, *parents)):
            raise FormatError(
                "It has a scale, or weighs a parent by one. Save it as .toml or .json."
            )
        if prod(shape) > MOST_CELLS or len(shape) > 30:
            raise TooLarge("Its discrete parents have too many combinations.")
        form = network[name].linear(
            dict(zip(discrete, np.indices(shape, sparse=True), strict=True))
        )
    except Error as error:
        raise FormatError(f"{format_name} cannot hold the continuous {name!r}. {error}") from None
    ones = np.ones(shape)
    slopes = {each: form.slopes.get(each, 0) * ones for each in parents if each not in discrete}
    return Normals(discrete, form.mean * ones, form.sd * ones, slopes)


def numbers_of(network: Network, name: str, tables: dict[str, Table]) -> Floats:
    """The table of a discrete chance variable, or of a utility."""
    return tables[name].array if name in tables else as_normals(network, name, "A table").mean


def widened(
    network: DynamicNetwork, name: str, own: Distribution, parents: list[str], format_name: str
) -> Table:
    """One of a variable's distributions, as a table over these parents, which hold its own."""
    shape = [len(network.states(key_of(each)[0])) for each in (*parents, name)]
    if 0 in shape or own.role != "chance" or not 0 < prod(shape) <= MOST_CELLS:
        raise FormatError(f"Over time, {format_name} holds only tables, and {name!r} has none.")
    *axes, codes = np.indices(shape, sparse=True)
    columns = dict(zip(parents, axes, strict=True))
    rows = (
        np.exp(own.log_density(codes, columns))
        if own.array is None
        else own.array[*map(columns.get, own.parents), codes]
    )
    variables = {each: Variable(each, network.states(key_of(each)[0])) for each in parents}
    return Table(np.broadcast_to(rows, shape), states=own.states, parents=parents).checked(
        variables
    )


def cases_of(network: Network, name: str, separator: str) -> str:
    """The cases behind each row of a table, as Hugin and Netica write them; or nothing."""
    if (each := network[name]).array is None or each.cases is None:
        return ""
    cases = np.broadcast_to(each.cases, each.array.shape[:-1])
    return write_nested(cases, separator) if cases.ndim else repr(float(cases))


def recalled(network: Network) -> dict[str, list[str]]:
    """What each decision knows, and recalls if it does, for programs that assume no recall."""
    known: dict[str, list[str]] = {}
    if not any(each.role == "decision" for each in network.values()):
        return known
    earlier: dict[str, dict[str, None]] = {}  # the decisions among each variable's ancestors
    for name in network.graph.order:
        parents = network[name].parents
        earlier[name] = {each: None for parent in parents for each in earlier[parent]}
        if network[name].role == "decision":
            past = [seen for each in earlier[name] for seen in (*network[each].parents, each)]
            known[name] = list(dict.fromkeys([*parents, *(past if network.recall else ())]))
            earlier[name][name] = None
    return known


def _check_agents(network: Network, format_name: str) -> None:
    owners = {each.agent: name for name, each in network.items() if each.role == "utility"}
    if len(owners) > 1:
        raise FormatError(
            f"{format_name} has one decision maker, but the utilities {listing(owners.values())} "
            "belong to different agents."
        )
    if owners.keys() - {None}:
        _warn(f"{format_name} does not record that the utilities are those of {listing(owners)}.")


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=5)
