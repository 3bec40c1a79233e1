"""Questions on checked evidence, sent to the method that suits them."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from math import inf, prod

from metabn.errors import (
    EvidenceError,
    ImpossibleEvidence,
    Intractable,
    ModelError,
    TooLarge,
    listing,
)
from metabn.inference.choices import PartialMarginals, require_choices, waiting
from metabn.inference.exact.engine import ExactEngine
from metabn.inference.exact.method import Exact
from metabn.inference.methods import EXACT, SAMPLERS, How, Method, in_turn, method_named
from metabn.model import Evidence, Model, Scope
from metabn.results.posterior import (
    Assignment,
    Marginals,
    Posterior,
)
lazy from metabn.inference.batch.router import Router
lazy from metabn.inference.conflict import impossible
lazy from metabn.inference.exact.tree import Tree
lazy from metabn.inference.gaussian.conditional import Conditional
lazy from metabn.inference.integration.method import Integration
lazy from metabn.inference.planning import Cost
lazy from metabn.inference.sampling.cases import CaseSource
lazy from metabn.inference.sampling.checking import cross_check
lazy from metabn.inference.sampling.method import Sampling
lazy from metabn.inference.untangling import Untangled, check_contexts, untangled
lazy from metabn.model.transforms import as_chances, intervened


class Answers:
    """Everything that can be asked of one model."""

    def __init__(self, model: Model, memory: int) -> None:
        self.model, self.memory = model, memory
        self.natural, self.forced = model, Evidence()  # the model before any `do`, and that
        self.exact = Exact(model, memory)
        self.eliminator = self.exact.general.eliminator
        self._intervened = lru_cache(8)(partial(_forcing, self.exact.general))

    @cached_property
    def integration(self) -> Integration:
        return Integration(self.model, self.memory, self.eliminator, self._sampling)

    @cached_property
    def _sampling(self) -> Sampling:
        return Sampling(self.model, self.memory, partial(_possible, self.exact))

    @cached_property
    def router(self) -> Router:
        """The engines for many rows at once."""
        return Router(self.model, self.memory)

    def after(self, forced: Evidence) -> Answers:
        """The same for the network in which these variables are cut from their parents and set."""
        return self._intervened(frozenset(forced.known.items())) if forced.known else self

    def query(self, target: int, evidence: Evidence, how: How) -> Posterior:
        if self.model.decisions:
            require_choices(self.model, [target], evidence)
            discrete = self.model.sizes[target] and not (evidence.numbers or evidence.intervals)
            if discrete and how.method in EXACT:
                return self._as_chances.query(target, evidence, how)
        return self._ask(evidence, how, lambda method, how: method.posterior(target, evidence, how))

    def joint(self, targets: Scope, evidence: Evidence, how: How) -> Posterior:
        self._require_discrete(targets, "A joint is over", "Draw them with `sample` instead.")
        require_choices(self.model, targets, evidence)
        if 64 * prod([self.model.sizes[v] for v in targets]) > self.memory or len(targets) > 32:
            raise TooLarge(
                f"The joint of these {len(targets)} variables has too many combinations to hold. "
                "Ask for their marginals, or for their most probable assignment."
            )
        return self._ask(evidence, how, lambda method, how: method.joint(targets, evidence, how))

    def marginals(self, evidence: Evidence, how: How) -> Marginals:
        if self.model.decisions and (left_out := waiting(self.model, evidence)):
            every = self._without(left_out).marginals(evidence, how)
            return PartialMarginals(self.model, every, left_out, evidence)
        return self._ask(evidence, how, lambda method, how: method.marginals(evidence, how))

    def log_probability(self, evidence: Evidence, how: How) -> float:
        """A float if it is exact, and a `Sampled` one if not."""
        if self.model.decisions:
            require_choices(self.model, (), evidence)
        return self._ask(evidence, how, lambda method, how: method.log_probability(evidence, how))

    def most_probable(self, over: Scope, evidence: Evidence) -> Assignment:
        self._require_discrete(over, "The most probable assignment is of", "Leave them out.")
        require_choices(self.model, over, evidence)
        found = in_turn(
            [self.exact.most_probable, self._acyclic(evidence).integration.most_probable],
            lambda find: find(over, evidence, How()),
            Intractable,
        )
        if found is None:
            raise self._impossible(evidence)
        codes, best = found
        variables = self.model.variables
        states = {variables[v].name: variables[v].states[codes[v]] for v in over}
        return Assignment(states, best)

    def cases(self, evidence: Evidence, seed: int | None) -> CaseSource:
        require_choices(self.model, self.model.order, evidence)
        if self.model.knots:
            plain = self._acyclic(evidence).cases(evidence, seed)
            plain.shown = self.model.variables
            return plain
        integrated = partial(self.integration.for_drawing, evidence, How(seed=seed))
        if (source := self._sampling.cases(evidence, seed, integrated)) is None:
            raise self._impossible(evidence)
        return source

    def cost(self, targets: Scope | None, evidence: Evidence) -> Cost:
        model, memory = self.model, self.memory
        if targets is None and (left_out := waiting(model, evidence)):
            return self._without(left_out).cost(None, evidence)
        require_choices(model, targets or (), evidence)
        method = "junction-tree" if targets is None else "elimination"
        try:
            if targets is None and not model.continuous:
                tree = self.exact.general.tree_given(evidence, self.exact.general.leaves(evidence))
                return Cost.of(method, memory, model, tree.schedule, len(tree.variables))
            case = Conditional(model, model.order if targets is None else targets, evidence, memory)
            if targets is None:
                tree = Tree(model, [v for v in model.order if model.sizes[v]], case.problem, memory)
                return Cost.of(
                    method, memory, model, tree.schedule, len(tree.variables), case.components
                )
            fixed = model.constants | evidence.states
            keep = [v for v in targets if model.sizes[v] and v not in fixed]
            for each in case.components:
                if not set(targets).isdisjoint(each.hidden):
                    each.require_gaussian()
                    keep += each.scope
            schedule = self.eliminator.schedule(case.problem, tuple(dict.fromkeys(keep)))
            return Cost.of(method, memory, model, schedule, 0, case.components)
        except TooLarge as error:
            return Cost(method, memory, problem=str(error))

    def require_possible(self, log_total: float, evidence: Evidence) -> None:
        if log_total == -inf:
            raise self._impossible(evidence)

    def _acyclic(self, evidence: Evidence) -> Answers:
        return Answers(untangled(self.model, evidence), self.memory) if self.model.knots else self

    @cached_property
    def _as_chances(self) -> Answers:
        return Answers(as_chances(self.model), self.memory)

    def _without(self, variables: set[int]) -> Answers:
        """The same with these set to anything, for questions that they have no bearing on."""
        return self.after(Evidence(dict.fromkeys(variables, 0)))

    def _ask[Answer](
        self, evidence: Evidence, how: How, ask: Callable[[Method, How], Answer | None]
    ) -> Answer:
        if how.method == "auto":  # most questions end here, and need not load the other methods
            try:
                answer = ask(self.exact, how)
            except TooLarge:
                answer = in_turn(self._numerical, lambda method: ask(method, how))
        else:
            answer = ask(method_named(how.method, self.exact, *self._numerical), how)
        if answer is None:
            raise self._impossible(evidence)
        if how.method in SAMPLERS and not self.model.is_plain:
            with suppress(TooLarge):
                rough = How(seed=how.seed, precision=0.05)
                checks: list[Method] = [self.exact, self._numerical[0]]
                cross_check(answer, in_turn(checks, lambda method: ask(method, rough)), how.method)
        return answer

    @property
    def _numerical(self) -> tuple[Method, Method]:
        if not self.model.knots:
            return self.integration, self._sampling
        return (
            Untangled(self.model, lambda model: Answers(model, self.memory).integration),
            Untangled(self.model, lambda model: Answers(model, self.memory)._sampling),
        )

    def _impossible(self, evidence: Evidence) -> ImpossibleEvidence:
        return impossible(self.model, evidence, partial(_possible, self.exact), self.forced)

    def _require_discrete(self, variables: Scope, start: str, advice: str) -> None:
        if names := [self.model.names[v] for v in variables if not self.model.sizes[v]]:
            raise EvidenceError(f"{start} discrete variables, and not {listing(names)}. {advice}")


def _forcing(natural: ExactEngine, forced: frozenset[tuple[int, float]]) -> Answers:
    model, memory = natural.model, natural.memory
    answers = Answers(intervened(model, forced), memory)
    if natural.follows:
        answers.exact.general.follow(natural)
    if answers.model.cycles:
        check_contexts(answers.model, memory)
    states = {v: int(x) for v, x in forced if model.sizes[v]}
    numbers = {v: x for v, x in forced if not model.sizes[v]}
    answers.natural, answers.forced = model, Evidence(states, numbers=numbers)
    return answers


def _possible(exact: Exact, evidence: Evidence) -> bool:
    """False only if the evidence can be shown to be impossible."""
    try:
        return exact.log_probability(evidence, How()) > -inf
    except TooLarge:
        return True
    except ModelError:  # an open decision, of which some choice may allow the evidence
        if all(v in evidence.states for v in exact.model.decisions):
            raise
        return True
