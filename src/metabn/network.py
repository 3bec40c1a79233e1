"""The network that users build, hold and question."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from functools import cached_property, partial
from importlib import import_module
from typing import Any, Self, cast

lazy import pandas as pd

from metabn.errors import EvidenceError, ModelError, listing
from metabn.graph.dag import Dag
from metabn.graph.origin import Origin
from metabn.inference.answers import Answers
from metabn.inference.contraction.budget import default_memory, read_memory
from metabn.inference.methods import PRECISION, how_from
from metabn.model import Distribution, Evidence, Findings, Label, Model, is_list, read_evidence
from metabn.model.scenarios import checked_scenarios, scenarios_within
from metabn.reporting import Displayed
from metabn.results.posterior import (
    Assignment,
    Marginals,
    Posterior,
    RangedMarginals,
    probability_from,
)
lazy from metabn.data import Batch, Data, Frame, Unknown
lazy from metabn.data.partitions import is_partitioned, map_frames
lazy from metabn.inference.doubts.ranges import ranged
lazy from metabn.inference.doubts.spread import Doubts
lazy from metabn.inference.planning import Cost
lazy from metabn.inference.untangling import check_contexts
lazy from metabn.model.transforms import check_scales_kept
lazy from metabn.prediction import RowAnswers, RowOptions, answer
lazy from metabn.results.intervals import checked_level

Targets = str | Iterable[str]

_KEPT = ("memory", "title", "note", "_labels", "scenarios", "recall", "original", "toml", "origin")


class Network(Displayed, Mapping[str, Distribution]):
    """A read-only mapping from each variable to its distribution, checked whole when built.

    Args:
        distributions: Each variable's name, with its distribution given its parents.
        title: For people, like `note` and the `labels` of variables. All three are saved.
        scenarios: Named sets of findings, which are saved too.
        recall: If false, each decision sees only what it `knows`.

    >>> mb.Network({"Rain": mb.Table({"yes": 0.2, "no": 0.8})}, title="Weather")
    <Network 'Weather' of 1 variables>
    """

    contexts: tuple[str, ...] = ()  # a learned metanetwork's context columns
    report: Any = None  # how `fit` or `learn` arrived at it
    original: Any = None  # the GeNIe, Hugin or Netica file that it came from
    origin = Origin()  # what its data left open about causes
    recall = True
    toml: str = ""  # the text that it came from, for the sake of its comments

    def __init__(
        self,
        distributions: Mapping[Any, Distribution],
        *,
        title: str = "",
        note: str = "",
        labels: Mapping[str, Label] | None = None,
        scenarios: Mapping[str, Findings] | None = None,
        recall: bool = True,
    ) -> None:
        self.model = model = Model(distributions)
        self.recall = bool(recall)
        self.scenarios = checked_scenarios(model, scenarios or {})
        self.memory = default_memory()
        if model.cycles:
            check_contexts(model, self.memory)
        self.title, self.note = str(title), str(note)
        self._labels = {model.names[model.id(name)]: each for name, each in (labels or {}).items()}
        for name, label in self._labels.items():
            if not isinstance(label, Label):
                raise ModelError(f"The label of {name!r} must be a Label, not {label!r}.")
            at = label.position
            position = None if at is None else (float(at[0]), float(at[1]))
            self._labels[name] = Label(str(label.caption), str(label.note), position)

    def __getitem__(self, name: str) -> Distribution:
        return self.model.distributions[self.model.id(name)]

    def __contains__(self, name: object) -> bool:
        return str(name) in self.model.ids

    def __iter__(self) -> Iterator[str]:
        return iter(self.model.names)

    def __len__(self) -> int:
        return len(self.model.names)

    def __repr__(self) -> str:
        title = f" {self.title!r}" if self.title else ""
        return f"<{type(self).__name__}{title} of {len(self):,} variables>"

    def __getstate__(self) -> dict[str, Any]:
        """Plans and workspaces stay behind; they are rebuilt when they are needed."""
        return {
            key: value
            for key, value in vars(self).items()
            if key not in ("answers", "_learned", "_doubts")
        }

    @property
    def variables(self) -> tuple[str, ...]:
        """The names, in the order of their declaration."""
        return self.model.names

    @property
    def graph(self) -> Dag:
        if self.origin.undecided is None:
            return self.model.graph
        graph = copy(self.model.graph)
        graph.undecided, graph.short = self.origin.undecided, self.origin.short
        return graph

    @property
    def labels(self) -> Mapping[str, Label]:
        """The caption, note and position of each variable that has any."""
        return frozendict(self._labels)

    @property
    def free_parameters(self) -> int:
        """How many numbers it takes to state the network."""
        return sum(each.free_parameters for each in self.model.distributions)

    def states(self, name: str) -> tuple[str, ...]:
        """The states of the variable `name`; none if it is continuous.

        >>> mb.example("asia").states("smoke")
        ('yes', 'no')
        """
        return self[name].states

    def replace(self, changes: Mapping[Any, Distribution]) -> Self:
        """A copy in which the variables of `changes` have those distributions.

        >>> net = mb.example("asia").replace({"smoke": mb.Table({"yes": 0.1, "no": 0.9})})
        """
        changed = {self.model.id(name): each for name, each in changes.items()}
        model = self.model.replaced(changed)
        check_scales_kept(self.model, model, changed)
        return self.with_model(model)

    def add(self, distributions: Mapping[Any, Distribution]) -> Self:
        """A copy with more variables, given as `distributions` by name.

        >>> net = mb.example("asia").add({"cough": mb.NoisyOr({"bronc": {"yes": 0.8}})})
        """
        if not isinstance(distributions, Mapping):
            raise ModelError("`add` takes a mapping of new names to distributions.")
        for name in filter(self.__contains__, distributions):
            raise ModelError(f"There is already a variable {name!r}. To change it, use `replace`.")
        return self.with_model(Model({**self, **distributions}))

    def remove(self, names: Targets) -> Self:
        """A copy without `names`: one variable or a list, of which none has a child that stays.

        >>> net = mb.example("asia").remove("xray")
        """
        gone = [self.variables[v] for v in self.model.scope(names)]
        for name in gone:
            if left := [child for child in self.graph.children(name) if child not in gone]:
                raise ModelError(
                    f"{name!r} is a parent of {listing(left)}. Remove or replace those too, or "
                    "keep its influence on them with `sum_out` (--sum-out)."
                )
        return self.with_model(Model({n: each for n, each in self.items() if n not in gone}))

    def with_scenarios(self, scenarios: Mapping[str, Findings]) -> Self:
        """A copy with these `scenarios` in place of its own.

        >>> net = mb.example("asia").with_scenarios({"smoker": {"smoke": "yes"}})
        """
        return self._copy(scenarios=checked_scenarios(self.model, scenarios))

    def with_memory(self, memory: float | str) -> Self:
        """A copy whose questions may each use this much `memory`: bytes, or text.

        >>> net = mb.example("asia").with_memory("8 GB")
        """
        return self._copy(memory=read_memory(memory))

    def as_causal(self) -> Self:
        """A copy whose arcs are taken as causes, even where its data could not tell.

        >>> net = mb.learn(mb.example("asia").sample(500, seed=0)).as_causal()
        """
        return self._copy(origin=Origin(rows=self.origin.rows))

    def adapt(
        self,
        rows: Data,
        *,
        unknown: Unknown = "error",
        worth: float | None = None,
        weights: str | None = None,
    ) -> Self:
        """The same model, having also seen these `rows`. Each number weighs as its `cases` say.

        Args:
            worth: The cases that numbers weigh as if they state none. By default those stay as
                they are; but if none are stated at all, it is 10.
            weights: The column that says how much each row counts.
            unknown: As in `predict_proba`.

        >>> coin = mb.Network({"Coin": mb.Table({"heads": 0.5, "tails": 0.5}, cases=8)})
        >>> coin.adapt([{"Coin": "heads"}] * 2).query("Coin")["heads"]
        0.6
        """
        return self._having_seen(rows, unknown, worth, weights, ())

    def query(
        self,
        target: Targets,
        given: Findings | None = None,
        *,
        do: Findings | None = None,
        method: str = "auto",
        samples: int | None = None,
        seed: int | None = None,
        precision: float = PRECISION,
        interval: float | None = None,
    ) -> Posterior:
        """The posterior of one variable, or the joint of a list of them.

        Args:
            target: A variable's name, or a list of names.
            given: Findings: a state, a set of them, a `Likelihood`, a number or a `Between`.
            do: States or numbers that are set by force, before `given` is observed.
            method: "auto" is exact whenever that fits. The others are "enumeration", "elimination",
                "junction-tree", "integration", "rejection", "weighting", "gibbs" and "importance".
            samples: How many cases to draw, if it is sampled. By default, until it is precise.
            seed: Makes a sampled answer repeatable.
            precision: The share of itself that two standard errors of such an answer may reach.
            interval: A share such as 0.95. The answer's `.interval()` then says how far limited
                data leaves it open, with the graph taken as given.

        >>> round(mb.example("asia").query("lung", given={"xray": "yes"})["yes"], 4)
        0.4887
        """
        answers, evidence = self.situation(given, do, target)
        how = how_from(method, samples, seed, precision)
        if is_list(target):
            found = answers.joint(self.model.scope(target), evidence, how)
        else:
            found = answers.query(self.model.id(target), evidence, how)
        return (
            found if interval is None else self._ranging(answers, evidence, interval)(found, target)
        )

    def marginals(
        self,
        given: Findings | None = None,
        *,
        do: Findings | None = None,
        method: str = "auto",
        samples: int | None = None,
        seed: int | None = None,
        precision: float = PRECISION,
        interval: float | None = None,
    ) -> Marginals:
        """Every variable's posterior.

        See `query` for `given`, `do`, `method`, `samples`, `seed`, `precision` and `interval`.

        >>> beliefs = mb.example("asia").marginals({"dysp": "yes"})
        """
        answers, evidence = self.situation(given, do)
        found = answers.marginals(evidence, how_from(method, samples, seed, precision))
        if interval is None:
            return found
        ranged = self._ranging(answers, evidence, interval)
        return RangedMarginals(found, lambda each: ranged(each, each.name))

    def probability(
        self,
        evidence: Findings | None,
        *,
        do: Findings | None = None,
        method: str = "auto",
        samples: int | None = None,
        seed: int | None = None,
        precision: float = PRECISION,
    ) -> float:
        """The probability of the `evidence`, or its density if it holds numbers.

        It raises `TooSmall` rather than round to 0. See `query` for `do`, `method`, `samples`,
        `seed` and `precision`.

        >>> mb.example("asia").probability({"smoke": "yes"})
        0.5
        """
        logged = self.log_probability(
            evidence, do=do, method=method, samples=samples, seed=seed, precision=precision
        )
        return probability_from(logged)

    def log_probability(
        self,
        evidence: Findings | None,
        *,
        do: Findings | None = None,
        method: str = "auto",
        samples: int | None = None,
        seed: int | None = None,
        precision: float = PRECISION,
    ) -> float:
        """The logarithm of `probability`, with the same `evidence`, `do`, `method`, `samples`,
        `seed` and `precision`.

        >>> log = mb.example("asia").log_probability({"smoke": "yes"})  # `.stderr` too, if sampled
        """
        answers, checked = self.situation(evidence, do, ())
        return answers.log_probability(checked, how_from(method, samples, seed, precision))

    def sample(
        self,
        n: int,
        given: Findings | None = None,
        *,
        do: Findings | None = None,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """A frame of `n` independent cases. See `query` for `given`, `do` and `seed`.

        >>> mb.example("asia").sample(100, seed=0).shape
        (100, 8)
        """
        answers, evidence = self.situation(given, do)
        return answers.cases(evidence, seed).frame(n)

    def most_probable(
        self,
        over: Targets | None = None,
        given: Findings | None = None,
        *,
        do: Findings | None = None,
    ) -> Assignment:
        """The best joint states of the variables `over`, or of all discrete ones (MAP and MPE).

        The rest are summed out. See `query` for `given` and `do`.

        >>> mb.example("asia").most_probable("bronc", {"dysp": "yes"}).states
        {'bronc': 'yes'}
        """
        answers, evidence = self.situation(given, do, over)
        if over is None:
            return answers.most_probable(
                tuple([v for v, n in enumerate(self.model.sizes) if n]), evidence
            )
        return answers.most_probable(self.model.scope(over), evidence)

    def predict_proba(
        self,
        data: Data,
        target: str,
        *,
        unknown: Unknown = "error",
        samples: int | None = None,
        seed: int | None = None,
        precision: float = PRECISION,
        interval: float | None = None,
    ) -> Frame:
        """For each row of a table: the target's probabilities, or its mean and sd.

        Args:
            data: A data frame, an Arrow table, a list of mappings or the path of a file.
            target: The variable to predict. Its own column is not used.
            unknown: With "missing", a value that the network lacks counts as an empty cell.
            samples: Points for each row that has no exact answer; `seed` makes them repeatable.
            precision: The share of its own size to which such an answer is wanted.
            interval: As in `query`. It adds columns such as "yes low" and "yes high".

        >>> chances = mb.example("asia").predict_proba([{"smoke": "yes"}], "lung")
        """
        how = how_from("auto", samples, seed, precision)
        return self._by_row("predict_proba", data, target, RowOptions(unknown, how, interval))

    def predict(
        self,
        data: Data,
        target: str,
        *,
        unknown: Unknown = "error",
        samples: int | None = None,
        seed: int | None = None,
        precision: float = PRECISION,
    ) -> Frame:
        """For each row of `data`: the most probable state of `target`, or its mean.

        See `predict_proba` for `unknown`, `samples`, `seed` and `precision`.

        >>> best = mb.example("asia").predict([{"smoke": "yes"}], "bronc")
        """
        how = how_from("auto", samples, seed, precision)
        return self._by_row("predict", data, target, RowOptions(unknown, how))

    def impute(
        self,
        data: Data,
        *,
        unknown: Unknown = "error",
        samples: int | None = None,
        seed: int | None = None,
        precision: float = PRECISION,
    ) -> Frame:
        """`data` with each row's gaps filled, jointly.

        See `predict_proba` for `unknown`, `samples`, `seed` and `precision`.

        >>> whole = mb.example("asia").impute([{"smoke": "yes", "bronc": None}])
        """
        how = how_from("auto", samples, seed, precision)
        return self._by_row("impute", data, None, RowOptions(unknown, how))

    def log_likelihood(
        self,
        data: Data,
        *,
        unknown: Unknown = "error",
        samples: int | None = None,
        seed: int | None = None,
        precision: float = PRECISION,
    ) -> Frame:
        """For each row of `data`: the log of its probability or density, given any learned context.

        See `predict_proba` for `unknown`, `samples`, `seed` and `precision`.

        >>> logs = mb.example("asia").log_likelihood([{"smoke": "yes"}])
        """
        how = how_from("auto", samples, seed, precision)
        return self._by_row("log_likelihood", data, None, RowOptions(unknown, how))

    def plan(
        self,
        target: Targets | None = None,
        given: Findings | None = None,
        *,
        do: Findings | None = None,
    ) -> Cost:
        """What an exact `query` with this `target`, `given` and `do` would cost, without running
        it.

        >>> mb.example("asia").plan().fits  # no target means all marginals
        True
        """
        answers, evidence = self.situation(given, do, target)
        return answers.cost(None if target is None else self.model.scope(target), evidence)

    def compile(self) -> Self:
        """Get ready now for many questions. It happens anyway, once enough have been asked.

        >>> net = mb.example("asia").compile()
        """
        self.answers.exact.general.compile()
        return self

    # What follows is for the packages above this one, and not for users.

    @cached_property
    def answers(self) -> Answers:
        """The engines, with whatever they have planned and compiled so far."""
        return Answers(self.model, self.memory)

    def with_model(self, model: Model, report: Any = None) -> Self:
        """A copy with the same title, labels, levels and budget, around another model."""
        labels = {name: label for name, label in self._labels.items() if name in model.ids}
        if model.cycles:
            check_contexts(model, self.memory)
        scenarios = scenarios_within(model, self.scenarios)
        origin = self.origin.within(model.graph)
        return self._copy(
            model=model, report=report, _labels=labels, scenarios=scenarios, origin=origin
        )

    def flat(self, model: Model) -> Network:
        """The same, as an ordinary network with no levels."""
        plain = object.__new__(Network)
        vars(plain).update({key: getattr(self, key) for key in _KEPT})
        return plain.with_model(model)

    def with_answers(self, answers: Answers) -> Self:
        """A copy around engines that are already there, such as those of an intervention."""
        return self._copy(model=answers.model, answers=answers)

    def for_rows(self, batch: Batch) -> Network:
        """The network that answers for these rows. A metanetwork adds the contexts that are new."""
        return self

    def predictor(self, options: RowOptions) -> RowAnswers:
        """Answers for one batch of rows after another."""
        return RowAnswers(
            lambda batch: self.for_rows(batch).answers, options, self.contexts, self.doubts
        )

    def doubts(self, answers: Answers) -> Doubts:
        """What gives intervals to these answers."""
        if (kept := vars(self).get("_doubts")) is None or kept[0] is not answers.natural:
            kept = self._doubts = (
                answers.natural,
                Doubts(self._unsure(answers.natural), self.memory, bool(self.contexts)),
            )
        return kept[1]

    def situation(
        self, given: Findings | None, do: Findings | None, about: Targets | None = None
    ) -> tuple[Answers, Evidence]:
        """The engines for the network after `do`, and the checked findings.

        What `do` does to the variables that the question is `about` must be settled: by default
        all of them, and with none, the findings.
        """
        model = self.model
        evidence = read_evidence(model, given)
        if do is None:
            return self.answers, evidence
        forced = read_evidence(model, do)
        for v in forced.variables:
            if v in evidence.variables:
                raise EvidenceError(f"{model.names[v]!r} is both observed and set by `do`.")
            if v not in forced.known:
                raise EvidenceError(f"`do` must set {model.names[v]!r} to one state or number.")
        if forced.known and self.origin.leaves_doubt:
            asked = model.order if about is None else () if about == () else model.scope(about)
            parts = forced.known, asked, evidence.variables, evidence.known
            self.origin.check(self.graph, *[[model.names[v] for v in part] for part in parts])
        evidence.states.update(forced.states)
        return self.answers.after(forced), evidence

    def _having_seen(self, *arguments: Any) -> Self:
        adapt = import_module("metabn.learning.adapting").adapted  # fitting is a layer above
        return cast(Self, adapt(self, *arguments))

    def _unsure(self, model: Model) -> Model:
        """With any experience that its distributions do not state themselves."""
        return model

    def _ranging(
        self, answers: Answers, evidence: Evidence, level: float
    ) -> Callable[[Posterior, Targets], Posterior]:
        work = partial(ranged, self.doubts(answers), checked_level(level), evidence, answers.forced)
        return lambda found, targets: work(self.model.scope(targets), found)

    def _by_row(
        self, kind: str, data: Data, target: str | None, options: RowOptions, remote: bool = False
    ) -> Frame:
        name, states = ("", ()) if target is None else (str(target), self.states(target))
        if is_partitioned(data):
            work = partial(self._by_row, kind, target=target, options=options, remote=True)
            return map_frames(data, work)
        return answer(kind, self.predictor(options), data, name, states, remote)

    def _copy(self, **changes: object) -> Self:
        other = object.__new__(type(self))
        vars(other).update(self.__getstate__(), **changes)
        return other
