"""Bayesian networks and metanetworks: fast, and never silently wrong.

The examples in `help()` assume `import metabn as mb`.

>>> round(mb.example("asia").query("lung", given={"xray": "yes"})["yes"], 4)
0.4887
"""

lazy from metabn.analysis.comparison import compare as compare
lazy from metabn.analysis.explanation import explain as explain
lazy from metabn.analysis.fault_trees.cut_sets import cut_sets as cut_sets
lazy from metabn.analysis.fault_trees.importance import importance as importance
lazy from metabn.analysis.information import next_test as next_test
lazy from metabn.analysis.sensitivity.asking import sensitivity as sensitivity
lazy from metabn.assessment.assessing import assess as assess
lazy from metabn.causes.counterfactuals.asking import counterfactual as counterfactual
lazy from metabn.causes.effects.asking import effect as effect
lazy from metabn.construction.checking import can_represent as can_represent
lazy from metabn.construction.edits import (
    merge as merge,
    reverse_arc as reverse_arc,
    sum_out as sum_out,
)
lazy from metabn.construction.minimal import (
    construction_steps as construction_steps,
    from_joint as from_joint,
)
lazy from metabn.construction.orderings import (
    compact_ordering as compact_ordering,
    compare_orderings as compare_orderings,
)
lazy from metabn.data.table import read_table as read_table
lazy from metabn.decisions.agent import Agent as Agent
lazy from metabn.decisions.solving import (
    solve as solve,
    value_of_information as value_of_information,
)
lazy from metabn.dynamic.network import DynamicNetwork as DynamicNetwork
lazy from metabn.editing.draft import Draft as Draft
lazy from metabn.errors import (
    DataError as DataError,
    Error as Error,
    EvidenceError as EvidenceError,
    FormatError as FormatError,
    ImpossibleEvidence as ImpossibleEvidence,
    ModelError as ModelError,
    NotIdentified as NotIdentified,
    TooFewSamples as TooFewSamples,
    TooLarge as TooLarge,
    TooSmall as TooSmall,
)
lazy from metabn.examples import example as example
lazy from metabn.formats import load as load, load_evidence as load_evidence, save as save
lazy from metabn.formats.peers.pgmpy import from_pgmpy as from_pgmpy, to_pgmpy as to_pgmpy
lazy from metabn.formats.peers.pyagrum import from_pyagrum as from_pyagrum, to_pyagrum as to_pyagrum
lazy from metabn.graph.dag import Dag as Dag
lazy from metabn.learning.classifier import Classifier as Classifier
lazy from metabn.learning.fitting import fit as fit
lazy from metabn.learning.learning import learn as learn
lazy from metabn.learning.validation import cross_validate as cross_validate
lazy from metabn.meta.metanetwork import Metanetwork as Metanetwork
lazy from metabn.model.distribution import Distribution as Distribution
lazy from metabn.model.evidence import Between as Between, Likelihood as Likelihood
lazy from metabn.model.families.bins import Bins as Bins
lazy from metabn.model.families.decision import Decision as Decision
lazy from metabn.model.families.equation import Equation as Equation
lazy from metabn.model.families.function import Function as Function
lazy from metabn.model.families.gaussian import Gaussian as Gaussian
lazy from metabn.model.families.hurdle import Hurdle as Hurdle
lazy from metabn.model.families.links import Logit as Logit, Probit as Probit, Softmax as Softmax
lazy from metabn.model.families.noisy import (
    NoisyAnd as NoisyAnd,
    NoisyMax as NoisyMax,
    NoisyOr as NoisyOr,
)
lazy from metabn.model.families.ranked import Ranked as Ranked
lazy from metabn.model.families.switch import Switch as Switch
lazy from metabn.model.families.table import Table as Table
lazy from metabn.model.families.utility import Utility as Utility
lazy from metabn.model.families.voting import AtLeast as AtLeast
lazy from metabn.model.parts.regression import Regression as Regression
lazy from metabn.model.scale import Scale as Scale
lazy from metabn.model.states import States as States
lazy from metabn.model.variable import Label as Label
lazy from metabn.network import Network as Network
lazy from metabn.results.posterior import Posterior as Posterior
lazy from metabn.view import draw as draw, explore as explore, report as report

__version__ = "0.2.0"

# Classifier needs an extra, so `import *` leaves it out.
__all__ = [name for name in dir() if name[0] != "_" and name != "Classifier"]
