"""Exact answers on a discrete network, by elimination or from a tree. `costs` says which."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf
from threading import Lock, Thread
from time import perf_counter

import numpy as np

from metabn.errors import TooLarge
from metabn.inference import costs
from metabn.inference.contraction.schedule import Joint
from metabn.inference.exact.elimination import Eliminator, pose, widened
from metabn.inference.exact.leaves import gate_leaves, leaf_marginals
from metabn.model import Evidence, Floats, Model, Scope
lazy from metabn.background import meanwhile, rehearse
lazy from metabn.compiling import is_ready
lazy from metabn.inference.contraction import kernels
lazy from metabn.inference.exact.enumeration import enumerate_joint
lazy from metabn.inference.exact.tree import Tree
lazy from metabn.inference.exact.witness import Witnesses

_REHEARSAL = "mb.example('asia').compile().most_probable({})"


class ExactEngine:
    """Exact answers for one model. It is safe to share between threads."""

    def __init__(self, model: Model, memory: int, context: dict[int, int] | None = None) -> None:
        """With a `context`, it may only be given evidence that includes those states."""
        self.model, self.memory = model, memory
        self._context = Evidence(context or {})
        self.ledger = costs.Ledger(len(model.names))
        self.eliminator = Eliminator(model, memory)
        self._tree: Tree | None = None
        self._tree_fits, self._compiled = not model.continuous, False
        self._witnesses: Witnesses | None = None
        self._leaves = gate_leaves(model)
        self._lock = Lock()
        self.compiling: Thread | None = None
        self.follows = False  # whether it is one of a line of models that someone is editing

    def joint(self, targets: Scope, evidence: Evidence, method: str) -> tuple[Joint, str]:
        """The posterior of the targets, with one axis each, and the method that gave it.

        With targets, the total may leave out parts of the evidence that are known to be possible.
        """
        tree = self._tree
        instant = tree and tree.program and tree.program.seconds < costs.INSTANT_SECONDS
        if tree and instant and len(targets) < 2 and method == "auto":
            return self._from_tree(tree, targets, evidence), "junction-tree"
        if method == "auto":
            self._invest()
        start = perf_counter()
        try:
            return self._joint(targets, evidence, method)
        finally:
            self.ledger.charge(start)

    def marginals(self, evidence: Evidence, method: str) -> tuple[Joint, str]:
        """Every posterior, in one flat array."""
        tree = self._tree
        if method not in ("auto", "junction-tree"):
            return self._one_by_one(evidence, method), method
        if tree and tree.program and tree.loses_to_tailoring(evidence):
            with suppress(TooLarge):
                return self._marginals_given(evidence), "junction-tree"
        if tree and tree.program and tree.program.seconds < costs.SLOW_SECONDS:
            return tree.marginals(evidence), "junction-tree"
        self._invest(tree_wanted=self.ledger.asked_for_all and not self._leaves)
        self.ledger.asked_for_all = True
        start, tree = perf_counter(), self._tree
        if tree and tree.full_seconds < max(costs.SLOW_SECONDS, self.ledger.tailored_seconds):
            joint = tree.marginals(evidence)
        else:
            joint = self._marginals_given(evidence)
            self.ledger.tailored_seconds = perf_counter() - start
        self.ledger.charge(start)
        return joint, "junction-tree"

    def most_probable(self, over: Scope, evidence: Evidence) -> tuple[dict[int, int], float]:
        """The best states of these variables, and their log probability with the evidence."""
        model, tree = self.model, self._tree
        fixed = model.constants | evidence.states
        free = tuple([v for v in over if v not in fixed])
        if tree and tree.program and len(free) + len(fixed) == len(tree.plan.rank):
            flat, best = tree.program.run(evidence, None, "max")
            states = {}
            if best > -inf:
                states = dict(enumerate((np.flatnonzero(flat) - model.offsets[:-1]).tolist()))
            return states, best
        start = perf_counter()
        found = self.eliminator.best(pose(model, free, evidence), over, evidence)
        self.ledger.charge(start)
        return found

    def follow(self, other: ExactEngine) -> None:
        """Take the tree of a model that is nearly this one, if it serves. Never stop to compile."""
        model, self.follows = self.model, True
        if other._tree and not self._tree and model.is_plain and not model.decisions:
            with suppress(TooLarge):
                self._tree = other._tree.for_model(model, pose(model, model.order, Evidence()))

    def compile(self) -> None:
        """Build the tree and its compiled form now, if the whole network fits."""
        with self._lock:
            if self._compiled or self.model.continuous or self.model.decisions:
                return
            is_ready(kernels.enter)  # loading numba is no part of this engine's price
            start = perf_counter()
            tree = self._whole_tree(costs.COMPILED_TREE_RUNS)
            if tree and tree.compilable:
                tree.compile(flexible=self.follows)
                self.ledger.compiled_seconds = perf_counter() - start
                self.ledger.last_seconds = tree.seconds(())
                tree.marginals(Evidence(), tree.variables[:1])  # loads the kernels
            self._tree, self._compiled = tree, True

    def within(self, context: dict[int, int]) -> ExactEngine:
        """An engine for this context alone, that starts as far along as this one is."""
        engine = ExactEngine(self.model, self.memory, context)
        engine.ledger, engine._witnesses = (
            replace(self.ledger, tailored_seconds=inf),
            self._witnesses,
        )
        engine.follows = self.follows
        if self._compiled and not self.follows:
            engine.compiling = meanwhile(engine.compile)
        return engine

    @property
    def held_memory(self) -> int:
        return self._tree.plan.memory if self._tree else 0

    def _joint(self, targets: Scope, evidence: Evidence, method: str) -> tuple[Joint, str]:
        model, tree = self.model, self._tree
        if method == "junction-tree":
            if len(targets) < 2:
                self._invest(tree_wanted=True)
                tree = self._tree or self.tree_given(evidence)
                return self._from_tree(tree, targets, evidence), method
            tree = None
        seconds = inf
        if tree and method == "auto" and len(targets) < 2:
            involved = [*targets, *evidence.variables]
            seconds = tree.seconds(involved)
            relevant = model.ancestry(involved, model.lowering(evidence.states))
            if seconds < costs.PLANNING_SECONDS * (len(relevant) + 3):
                return self._from_tree(tree, targets, evidence), "junction-tree"
        fixed = model.constants | evidence.states
        free = tuple([v for v in targets if v not in fixed])
        if method == "enumeration":
            joint = enumerate_joint(model, free, evidence, self.memory)
        else:
            problem = pose(model, free, evidence)
            self.ledger.needed(len(problem.factors))
            if targets and self._witnesses and self._witnesses.prove(evidence):
                problem = problem.around(free)
            if (found := self.eliminator.quick(problem, free, seconds)) is None:
                assert tree  # with none, `seconds` is infinite
                return self._from_tree(tree, targets, evidence), "junction-tree"
            joint = found
        joint = widened(joint, targets, fixed, model.sizes)
        return joint, "elimination" if method == "auto" else method

    def _from_tree(self, tree: Tree, targets: Sequence[int], evidence: Evidence) -> Joint:
        flat, log_total = tree.marginals(evidence, targets)
        if not targets:
            return Joint(np.array(1.0), log_total)
        offsets, v = self.model.offsets, targets[0]
        return Joint(flat[offsets[v] : offsets[v + 1]], log_total)

    def _one_by_one(self, evidence: Evidence, method: str) -> Joint:
        parts: list[Floats] = [np.empty(0)]
        log_total = 0.0
        for v in range(len(self.model.names)):
            (values, log_total), _ = self._joint((v,), evidence, method)
            parts.append(values)
        return Joint(np.concatenate(parts), log_total)

    def _invest(self, tree_wanted: bool = False) -> None:
        """Make whichever purchase the ledger says has become worth its price."""
        ledger, tree = self.ledger, self._tree
        if self.model.decisions:  # neither witnesses nor a tree can serve open ones
            return
        if not self._witnesses and ledger.witnesses_pay() and not tree_wanted:
            self._witnesses = Witnesses(self.model)
        if not self._tree_fits or self._compiled or self.compiling:
            return
        if tree and not self.follows and ledger.compiling_pays(tree.schedule.seconds):
            self.compiling = meanwhile(self._compile_unseen)
        elif not tree and (tree_wanted or ledger.tree_pays()):
            with self._lock:
                self._tree = self._tree or self._whole_tree(costs.FIRST_TREE_RUNS)

    def _compile_unseen(self) -> None:
        if is_ready(kernels.log_backward) or rehearse(_REHEARSAL):
            self.compile()

    def _whole_tree(self, runs: float) -> Tree | None:
        """A tree that serves any evidence, unless only a tree for given evidence is practical."""
        try:
            tree = self.tree_given(self._context, (), runs)
        except TooLarge:
            tree = None
        self._tree_fits = tree is not None and not tree.schedule.conditioned.cutset
        return tree if self._tree_fits else None

    def leaves(self, evidence: Evidence) -> list[int]:
        """The unobserved gates that are better left out of a tree for this evidence."""
        return sorted(self._leaves.difference(evidence.variables))

    def tree_given(self, evidence: Evidence, without: Sequence[int] = (), runs: float = 1) -> Tree:
        """A tree with the observed variables cut out, which serves only that evidence."""
        variables = sorted(set(self.model.order).difference(without))
        problem = pose(self.model, variables, Evidence(evidence.states))
        return Tree(self.model, variables, problem, self.memory, runs)

    def _marginals_given(self, evidence: Evidence) -> Joint:
        leaves, offsets = self.leaves(evidence), self.model.offsets
        joint = self.tree_given(evidence, leaves).marginals(evidence)
        if joint.log_total > -inf:
            for v, values in leaf_marginals(self.model, self.eliminator, leaves, evidence):
                joint.values[offsets[v] : offsets[v + 1]] = values
        return joint
