"""The dynamic network that users build, hold and question."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from os import PathLike
from typing import Any, Self

import numpy as np
lazy import pandas as pd

from metabn.errors import ModelError, TooLarge
from metabn.graph.dag import Dag
from metabn.graph.origin import Origin
from metabn.inference.contraction.budget import default_memory, read_memory
from metabn.inference.methods import PRECISION, how_from, whole
from metabn.model import Distribution, Findings, Label, as_names
from metabn.model.process import Process, Starts, key_of
from metabn.network import Network
from metabn.reporting import Displayed
lazy from metabn.data import Data, Frame
lazy from metabn.dynamic.posing import forced
lazy from metabn.dynamic.question import Question
lazy from metabn.dynamic.simulating import simulated
lazy from metabn.dynamic.tracker import Tracker
lazy from metabn.inference.temporal.series import Series

_MOST_UNROLLED = 1_000_000  # variables


class DynamicNetwork(Displayed, Mapping[str, Distribution]):
    """The distributions of one step, which repeat. A parent such as "Rain[t-1]" is an earlier step.

    Args:
        distributions: Each variable's name, with its distribution at any later step.
        start: For the steps that have no past yet: a distribution, or a list with one for each.
        once: Variables that exist once in a series, such as its site.
        title: For people, like `note` and `labels`.

    >>> level = mb.Gaussian(0, 1, weights={"Level[t-1]": 1})
    >>> mb.DynamicNetwork({"Level": level}, start={"Level": mb.Gaussian(0, 10)})
    <DynamicNetwork of 1 variables>
    """

    report: Any = None  # how `fit` or `learn` arrived at it
    original: Any = None  # the GeNIe or Hugin file that it came from
    toml: str = ""

    def __init__(
        self,
        distributions: Mapping[Any, Distribution],
        *,
        start: Starts | None = None,
        once: Mapping[Any, Distribution] | None = None,
        title: str = "",
        note: str = "",
        labels: Mapping[str, Label] | None = None,
    ) -> None:
        self.process = Process(
            distributions, {} if start is None else start, {} if once is None else once
        )
        self.title, self.note, self.memory = str(title), str(note), default_memory()
        self.labels = frozendict(
            {self.process.variable(n).name: each for n, each in (labels or {}).items()}
        )

    def __getitem__(self, name: str) -> Distribution:
        name, stages = self.process.variable(name).name, self.process.stages
        return stages[0 if name in self.process.once else -1][name]

    def __contains__(self, name: object) -> bool:
        return str(name) in self.process.variables

    def __iter__(self) -> Iterator[str]:
        return iter(self.process.names)

    def __len__(self) -> int:
        return len(self.process.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DynamicNetwork) and self.process.parts() == other.process.parts()

    def __repr__(self) -> str:
        return (
            f"<DynamicNetwork{f' {self.title!r}' if self.title else ''} of {len(self):,} variables>"
        )

    @property
    def variables(self) -> tuple[str, ...]:
        """The names: those of a step, and then those that exist once."""
        return self.process.names

    @property
    def start(self) -> Mapping[str, Any]:
        """The distributions of the first steps, as they were given."""
        return frozendict(
            {
                n: each[0] if len(each) == 1 else tuple(each)
                for n, each in self.process.start.items()
            }
        )

    @property
    def once(self) -> Mapping[str, Distribution]:
        """The variables that exist once."""
        return frozendict(self.process.parts()[2])

    @property
    def graph(self) -> Dag:
        """Of one later step, with a node such as "Rain[t-1]" for each earlier parent."""
        return self.process.graph

    @property
    def origin(self) -> Origin:
        """For the packages above this one: what its data left open about causes."""
        return self.process.origin

    @origin.setter
    def origin(self, origin: Origin) -> None:
        self.process = copy(self.process)
        self.process.origin = origin.within(self.graph) if origin.leaves_doubt else Origin()

    @property
    def free_parameters(self) -> int:
        """How many numbers it takes to state the network."""
        firsts = [each for own in self.process.start.values() for each in own]
        return sum(each.free_parameters for each in (*self.values(), *firsts))

    def states(self, name: str) -> tuple[str, ...]:
        """The states of the variable `name`; none if it is continuous.

        >>> mb.example("weather").states("Rain")
        ('yes', 'no')
        """
        return self[name].states

    def replace(self, changes: Mapping[Any, Distribution], *, start: Starts | None = None) -> Self:
        """A copy in which the variables of `changes`, and of `start`, have those distributions.

        >>> dry = mb.example("weather").replace({}, start={"Rain": mb.Table({"yes": 0, "no": 1})})
        """
        steps, firsts, once = self.process.parts()
        for name, each in changes.items():
            (once if (name := self.process.variable(name).name) in once else steps)[name] = each
        return self.with_process(Process(steps, {**firsts, **(start or {})}, once))

    def with_memory(self, memory: float | str) -> Self:
        """A copy whose questions may each use this much `memory`: bytes, or text.

        >>> net = mb.example("weather").with_memory("8 GB")
        """
        return self._copy(memory=read_memory(memory))

    def as_causal(self) -> Self:
        """A copy whose arcs are taken as causes, even where its data could not tell.

        >>> net = mb.example("weather").as_causal()
        """
        return self._copy(origin=Origin())

    def unroll(self, steps: int) -> Network:
        """An ordinary network of this many `steps`, with names such as "Rain[0]".

        >>> mb.example("weather").unroll(2).variables
        ('Rain[0]', 'Umbrella[0]', 'Rain[1]', 'Umbrella[1]')
        """
        process, count = self.process, whole(steps, "number of steps", 1)
        if count * len(self) > _MOST_UNROLLED:
            raise TooLarge(f"An unrolled network may have {_MOST_UNROLLED:,} variables at most.")
        distributions = dict(self.once)
        for step in range(count):
            for name, each in process.stages[min(step, process.depth)].items():
                if name not in process.once:
                    keys = {
                        parent: key_of(parent)
                        for parent in each.parents
                        if parent not in process.once
                    }
                    own = each.renamed(
                        {parent: f"{n}[{step - k}]" for parent, (n, k) in keys.items()}
                    )
                    if distributions.setdefault(f"{name}[{step}]", own) is not own:
                        raise ModelError(f"There is already a variable '{name}[{step}]'.")
        network = Network(distributions, title=self.title, note=self.note)
        if (origin := self.origin).leaves_doubt:
            arcs = origin.undecided or ()
            network.origin = Origin(
                tuple([(f"{a}[{t}]", f"{b}[{t}]") for t in range(count) for a, b in arcs]),
                short=tuple([f"{name}[{t}]" for t in range(count) for name in origin.short]),
            ).within(network.graph)
        return network.with_memory(self.memory)

    def filter(self, rows: Data, target: str, **options: Any) -> Frame:
        """For each of the `rows`: the `target`'s chances, or its mean and sd, given those so far.

        Rows are consecutive steps. These `options` serve every question over time:

        Args:
            time: The column of numbers or dates that orders them instead. Steps may be skipped.
            step: How far apart two steps are; by default the shortest gap between two rows.
            unit: The column that tells series apart.
            do: States or numbers that are set by force, at every step or at one, as "X[3]".
            method: "auto", "exact" or "particles". The last takes `samples` and `seed`.
            unknown: With "missing", a value that the network lacks counts as an empty cell.

        >>> round(float(mb.example("weather").filter([{"Umbrella": "yes"}], "Rain")["yes"][0]), 3)
        0.818
        """
        return Question(self.process, self.memory, rows, **options).beliefs("filter", target)

    def smooth(self, rows: Data, target: str, **options: Any) -> Frame:
        """As `filter`, with its `target` and `options`, but given all the `rows`.

        >>> beliefs = mb.example("weather").smooth([{"Umbrella": "yes"}] * 3, "Rain")
        """
        return Question(self.process, self.memory, rows, **options).beliefs("smooth", target)

    def forecast(self, rows: Data | None, target: str, steps: int, **options: Any) -> pd.DataFrame:
        """The `target` over so many `steps` after the `rows` of each series, or from the start.

        See `filter` for the `options`. Here `do` holds only for the steps ahead.

        >>> mb.example("weather").forecast([{"Umbrella": "yes"}], "Rain", 10).shape
        (10, 2)
        """
        ahead = whole(steps, "number of steps", 1)
        return Question(
            self.process, self.memory, [] if rows is None else rows, ahead, **options
        ).forecast(target)

    def most_probable(
        self, rows: Data, over: str | Iterable[str] | None = None, **options: Any
    ) -> Frame:
        """The best path through the `rows`, of the variables `over` or of all discrete ones.

        See `filter` for the `options`.

        >>> list(mb.example("weather").most_probable([{"Umbrella": "yes"}])["Rain"])
        ['yes']
        """
        names = [name for name in self if self.states(name)] if over is None else as_names(over)
        return Question(self.process, self.memory, rows, **options).best_path(names)

    def impute(self, rows: Data, **options: Any) -> Frame:
        """The `rows`, with their gaps filled from the whole series. See `filter` for the `options`.

        >>> whole = mb.example("weather").impute([{"Umbrella": "yes"}, {"Umbrella": None}])
        """
        return Question(self.process, self.memory, rows, **options).completed()

    def log_likelihood(self, rows: Data, **options: Any) -> Frame:
        """For each of the `rows`: the log of its probability or density, given those before it.

        They add up to that of the series. See `filter` for the `options`.

        >>> total = mb.example("weather").log_likelihood([{"Umbrella": "yes"}] * 3).sum()
        """
        return Question(self.process, self.memory, rows, **options).log_likelihood()

    def sample(
        self,
        steps: int,
        *,
        units: int | None = None,
        do: Findings | None = None,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """A random series of so many `steps`, or as many `units` of them. See `filter` for `do`.

        With `units`, the columns "unit" and "step" come first. `seed` makes it repeatable.

        >>> mb.example("weather").sample(100, seed=0).shape
        (100, 2)
        """
        length, count = (
            whole(steps, "number of steps", 1),
            whole(1 if units is None else units, "number of units", 1),
        )
        if 24 * length * count * len(self) > self.memory:
            raise TooLarge(f"{length * count:,} steps pass the memory budget.")
        if units is not None and (taken := {"unit", "step"}.intersection(self)):
            raise ModelError(
                f"The variable {min(taken)!r} has the name of a column that `units` adds."
            )
        blank = {
            n: np.broadcast_to(-1 if each.states else np.nan, length * count)
            for n, each in self.items()
        }
        series = Series(blank, np.tile(np.arange(length), count))
        rng = np.random.default_rng(seed if seed is None else whole(seed, "seed", 0))
        drawn = simulated(forced(self.process, series, do), series, length, rng)
        columns: dict[str, Any] = (
            {} if units is None else {"unit": np.arange(count).repeat(length), "step": series.ages}
        )
        for name, each in self.items():
            own = np.round(drawn[name]) + 0.0 if each.scale and each.scale.is_whole else drawn[name]
            columns[name] = (
                pd.Categorical.from_codes(drawn[name], pd.Index(each.states))
                if each.states
                else own
            )
        return pd.DataFrame(columns)

    def tracker(
        self,
        state: str | PathLike[str] | None = None,
        *,
        method: str = "auto",
        samples: int | None = None,
        seed: int | None = None,
    ) -> Tracker:
        """A filter that takes rows as they come, from the start or from a saved `state`.

        See `filter` for `method`, `samples` and `seed`.

        >>> tracker = mb.example("weather").tracker()
        >>> round(tracker.update({"Umbrella": "yes"}, "Rain")["yes"], 3)
        0.818
        """
        tracker = Tracker(self.process, self.memory, how_from(method, samples, seed, PRECISION))
        if state is not None:
            tracker.restore(state)
        return tracker

    def with_process(self, process: Process) -> Self:
        """For the packages above this one: a copy around another process."""
        return self._copy(process=process, origin=self.origin, report=None)

    def _copy(self, **changes: object) -> Self:
        other = copy(self)
        for name, value in changes.items():
            setattr(other, name, value)
        return other
