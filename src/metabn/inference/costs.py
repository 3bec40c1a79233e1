"""What each route to an answer costs in time, and so when to plan and when to compile.

The figures were measured on a two-core server. They choose among routes that give the same
answer, or set how many samples to draw, so an error in them never makes an answer wrong.

A junction tree, and then its compiled form, each cost time up front. Each is bought once the
time already spent without it would have paid for it, so a program never takes more than about
twice as long as it would have with hindsight, and a one-off question buys nothing.
"""

import sys
from dataclasses import dataclass
from math import inf
from time import perf_counter

PLANNING_SECONDS = 11e-6  # to plan and run an elimination, for each variable that it needs
INSTANT_SECONDS = 4 * PLANNING_SECONDS  # a compiled tree this quick beats the smallest elimination
SLOW_SECONDS = 0.05  # above this, a tree may lose to one that is planned for the evidence
LONG_SECONDS = 5  # a plan that takes longer says so first
SHARED_PATHS = 0.6  # findings share steps on their way to the root, so their paths add up to less
FIRST_TREE_RUNS = 3  # how many runs the order of a tree is searched for, before it is compiled
COMPILED_TREE_RUNS = 3000  # and once it is
FEWEST_LANED_SECONDS = 0.003  # of NumPy's work on rows, below which laying out a plan does not pay

FUNCTION_SECONDS = 1.5e-8  # to add one point of one combination to the mean of a function

_TREE_SECONDS = 120e-6  # to plan a tree, for each variable
_WITNESS_SECONDS = 25e-6  # to draw witnesses, for each variable
_NUMBA_SECONDS = 0.8  # to import numba and load the kernels from its cache
_COMPILING_PASSES = 25  # laying out a tree takes about as long as this many passes in NumPy
_RECENT = 0.2  # the weight of the last question, in the running share of the network in use
# A tree that is not compiled redoes only the steps above a finding, so it saves more than in
# proportion to the share of the network that an elimination would have needed.
_SAVING_POWER = 0.6


def pass_seconds(steps: int, products: int) -> float:
    """One pass of a plan in NumPy: the overhead of each call, and then the arithmetic."""
    return 4e-6 * steps + 1.5e-9 * products


def redo_seconds(products: int) -> float:
    """One step of a tree in NumPy, whose call is already prepared."""
    return 2e-6 + 2e-9 * products


def loop_seconds(runs: int, length: int) -> float:
    """A compiled step. Single products are looked up; a run has a start-up cost, but vectorises."""
    return runs * (0.6e-9 if length == 1 else 3e-9 + 0.15e-9 * length)


def forward_seconds(loops: float, steps: int, cells: int) -> float:
    """A compiled forward pass: its loops, entering each step, and clearing its buffer."""
    return loops + 1e-8 * steps + 0.4e-9 * cells


def program_seconds(forward: float) -> float:
    """A compiled question: the calls from Python, and a backward pass that is partly skipped."""
    return 5e-6 + 1.5 * forward


def sheet_seconds(rows: int, products: int, row_cells: int, steps: int, blocks: int) -> float:
    """Rows in NumPy: arithmetic and gathering for each row, and calls for each further block."""
    return rows * (3e-9 * products + 1e-8 * row_cells) + 2e-5 * steps * (blocks - 1)


def lane_seconds(products: int, steps: int, lanes: int) -> float:
    """One row in the compiled lanes, which share the cost of entering each step."""
    return (0.4e-9 * products + 1e-7 * steps) / lanes


def layout_seconds(products: int) -> float:
    """Finding the cells that are always zero, and listing the rest."""
    return 2e-7 * products


def slice_seconds(factors: int) -> float:
    """A slice of rows is long beside filling its buffers, yet short enough to interrupt."""
    return max(0.02, 50e-6 * factors)


def guided_seconds(variables: int, splits: int) -> float:
    """One case from a posterior: picking each state, and correcting for each split bucket."""
    return 1e-8 * variables + 6e-8 * splits


def block_seconds(steps: int, products: int) -> float:
    """Gibbs sampling's redraw of one block in all its chains."""
    return 5e-5 * steps + 2e-8 * products


def integrand_seconds(draws: float, gaussians: int) -> float:
    """One point in one combination: quantiles are slower than draws, and then come the weights."""
    return 2e-8 + 1.5 * draws + 1e-8 * gaussians


def case_seconds(draws: float, members: int) -> float:
    """One point in one case of a row, in which most cells are known."""
    return 4e-8 + 0.5 * draws + 3e-9 * members


def proposal_seconds(sources: int, parts: int) -> float:
    """Placing one point, and weighing it against each part of the mixture."""
    return 4e-8 * sources + parts * (1.5e-8 + 1e-9 * sources)


def sweep_seconds(lookups: int, variables: int) -> float:
    """One compiled Gibbs sweep of one chain: its tables, and then each variable's draw."""
    return 1.5e-9 * lookups + 4e-8 * variables


def tree_seconds(variables: int) -> float:
    return _TREE_SECONDS * variables


def numba_seconds() -> float:
    return 0.0 if "numba" in sys.modules else _NUMBA_SECONDS


@dataclass
class Ledger:
    """The time that one engine has spent, and what it should buy next."""

    variables: int
    spent: float = 0.0  # on answers that the next purchase would have made faster
    share: float = 0.0  # of the network, that recent questions have needed
    last_seconds: float = 0.0  # of a recent answer
    tailored_seconds: float = inf  # of the last answer from a tree for its own evidence
    compiled_seconds: float | None = None  # what planning and compiling took
    asked_for_all: bool = False

    @property
    def price(self) -> float:
        """Of another engine like this one."""
        return self.compiled_seconds or FIRST_TREE_RUNS * tree_seconds(self.variables)

    def charge(self, start: float) -> None:
        self.last_seconds = perf_counter() - start
        self.spent += self.last_seconds

    def needed(self, factors: int) -> None:
        self.share += _RECENT * (factors / max(1, self.variables) - self.share)

    def witnesses_pay(self) -> bool:
        return self.spent > _WITNESS_SECONDS * self.variables

    def tree_pays(self) -> bool:
        """Either at once, or as the step towards compiling."""
        saved = max(self.spent * self.share**_SAVING_POWER, self.spent - _NUMBA_SECONDS)
        return bool(saved > tree_seconds(self.variables))

    def compiling_pays(self, pass_seconds: float) -> bool:
        return self.spent > _COMPILING_PASSES * pass_seconds + numba_seconds()


# numba loads once for the whole process, so the work of every network counts towards its price.
ROWS_LEDGER = Ledger(0)
GAUSSIAN_LEDGER = Ledger(0)


def gaussians_compile(operations: int) -> bool:
    """Whether Gaussian elimination in plain Python has now cost as much as its kernels would."""
    return GAUSSIAN_LEDGER.spent + 1.5e-7 * operations > 0.05 + numba_seconds()


def rebuild_seconds(variables: int) -> float:
    """To bind a model anew, and put one exact question to it."""
    return 1e-3 + 1e-4 * variables
