"""Variables, evidence, rows, and the contract that each of the `families` keeps."""

from metabn.model.columns import POINT, Column, is_unknown, lenient
from metabn.model.distribution import Distribution
from metabn.model.evidence import Between, Evidence, Findings, Likelihood, read_evidence
from metabn.model.experience import Experience, Pulls
from metabn.model.factor import MOST_CELLS, ROUNDING, Factor, Floats, Scope, log, log_sum, spread
from metabn.model.model import Model
from metabn.model.prior import Imagined, Prior, Statistics
from metabn.model.registry import family_of
from metabn.model.states import States, as_states
from metabn.model.variable import Label, Variable, as_names, check_distinct, is_list
from metabn.model.views import Causes, Linear, Lowering
lazy from metabn.model.rows import Rows
lazy from metabn.model.scale import Scale
