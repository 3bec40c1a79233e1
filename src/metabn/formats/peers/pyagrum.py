"""pyAgrum's Bayesian networks and influence diagrams."""

from typing import Any

import numpy as np
lazy import pyagrum
lazy from pyagrum.ktbn import KTBN

from metabn.errors import ModelError
from metabn.formats.equivalents import as_tables, decides_or_values, numbers_of, recalled
from metabn.formats.sums import as_probabilities
from metabn.model import Distribution, Label, Variable
from metabn.model.families.decision import Decision
from metabn.model.families.table import Table
from metabn.model.families.utility import Utility
from metabn.network import Network
lazy from metabn.dynamic.network import DynamicNetwork
lazy from metabn.model.process import lagged


def from_pyagrum(model: Any) -> Any:
    """The network of a `model`: a `BayesNet`, an `InfluenceDiagram` or a `KTBN`.

    As in pyAgrum, a diagram's decisions see only what their arcs bring them.

    >>> net = mb.from_pyagrum(mb.to_pyagrum(mb.example("asia")))
    """
    if type(model).__name__ == "KTBN":
        return _from_slices(model)
    diagram = isinstance(model, pyagrum.InfluenceDiagram)
    if not diagram and not isinstance(model, pyagrum.BayesNet):
        raise ModelError(f"Expected a BayesNet or InfluenceDiagram, not a {type(model).__name__}.")
    nodes = {model.variable(node).name(): node for node in sorted(model.nodes())}
    variables = {name: Variable(name, tuple(model.variable(name).labels())) for name in nodes}
    distributions: dict[str, Distribution] = {}
    for name, node in nodes.items():
        states = variables[name].states
        if diagram and model.isDecisionNode(node):
            knows = [model.variable(parent).name() for parent in sorted(model.parents(node))]
            distributions[name] = Decision(states, knows=knows)
            continue
        utility = diagram and model.isUtilityNode(node)
        tensor = model.utility(node) if utility else model.cpt(node)
        axes = [variables[each] for each in reversed(tensor.names)]  # its first changes fastest
        rows = np.reshape(tensor.tolist(), [len(axis.states) for axis in axes])  # of gates too
        rows = np.moveaxis(rows, axes.index(variables[name]), -1)
        axes.remove(variables[name])
        parents = [axis.name for axis in axes]
        if utility:
            distributions[name] = Utility(rows[..., 0], parents=parents)
        else:
            rows = as_probabilities(rows, name, axes)
            distributions[name] = Table(rows, states=states, parents=parents)
    captions = {name: model.variable(name).description() for name in nodes}
    labels = {name: Label(text) for name, text in captions.items() if text not in ("", name)}
    title = model.propertyWithDefault("name", "")
    return Network(distributions, title=title, labels=labels, recall=not diagram)


def to_pyagrum(network: Network | DynamicNetwork) -> Any:
    """A `network` as a `BayesNet`, or an `InfluenceDiagram` whose arcs spell out any recall.

    A dynamic network becomes a `KTBN`.

    >>> model = mb.to_pyagrum(mb.example("asia"))
    """
    if not isinstance(network, Network):
        return _to_slices(network)
    tables, known = as_tables(network, "pyAgrum", but=decides_or_values), recalled(network)
    model = pyagrum.BayesNet() if len(tables) == len(network) else pyagrum.InfluenceDiagram()
    model.setProperty("name", network.title)
    for name, each in network.items():
        caption = network.labels.get(name, Label()).caption
        variable = pyagrum.LabelizedVariable(name, caption, list(each.states or ["0"]))
        if each.role != "chance":
            (model.addDecisionNode if name in known else model.addUtilityNode)(variable)
        else:
            model.add(variable)
    for name, each in network.items():
        for parent in reversed(known.get(name, each.parents)):  # each new arc changes slowest
            model.addArc(parent, name)
        if name not in known:
            tensor = model.cpt(name) if name in tables else model.utility(name)
            tensor.fillWith(numbers_of(network, name, tables).ravel().tolist())
    return model


def _from_slices(model: Any) -> DynamicNetwork:
    flat, count = from_pyagrum(model.toBN()), model.k()
    names = [
        node[:-3] for node in flat if node.endswith("[0]") and node[:-3] in model.temporalVarNames()
    ]
    stages = [
        {
            name: flat[f"{name}[{step}]"].renamed(
                {f"{n}[{j}]": lagged(n, step - j) for n in names for j in range(step + 1)}
            )
            for name in names
        }
        for step in range(count)
    ]
    start = {
        name: [stage[name] for stage in stages[:-1]]
        for name in names
        if any(stage[name] != stages[-1][name] for stage in stages)
    }
    once = {name: flat[name] for name in flat if name in model.atemporalVarNames()}
    return DynamicNetwork(stages[-1], start=start, once=once)


def _to_slices(network: DynamicNetwork) -> Any:
    count = max(network.process.depth + 1, 2)
    tables, model = as_tables(network.unroll(count), "pyAgrum"), KTBN(count)
    for name, each in network.items():
        model.add(pyagrum.LabelizedVariable(name, "", list(each.states)), name not in network.once)
    for name, table in tables.items():
        for parent in reversed(table.parents):  # each new arc changes slowest
            model.addArc(parent, name)
        model.cpt(name).fillWith(table.array.ravel().tolist())
    return model
