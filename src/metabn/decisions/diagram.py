"""The shape of a decision problem: the order of its decisions, and what each needs to know."""

from collections.abc import Collection, Mapping
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import pairwise
from math import inf, prod
from numbers import Real

from metabn.decisions.stakes import itemised
from metabn.errors import EvidenceError, ModelError, listing, suggestion
from metabn.graph.links import Links, reach
from metabn.graph.separation import boundary
from metabn.inference.choices import require_choices
from metabn.model import Evidence, Model, Scope

Needs = dict[int, Scope]  # for each open decision, in order, the variables that can sway it

_FEW_SITUATIONS = 32  # up to which a decision that forgets simply keeps all that it knows


class Diagram:
    """A model with findings that are known from the start. The other decisions are open."""

    def __init__(
        self, model: Model, evidence: Evidence, recall: bool, tolerance: float | None
    ) -> None:
        if not model.utilities:
            raise ModelError("There is nothing to decide by: the network has no Utility.")
        if tolerance is not None and not (isinstance(tolerance, Real) and tolerance > 0):
            raise EvidenceError(f"The risk tolerance is an amount above 0, not {tolerance!r}.")
        require_choices(model, (), evidence)
        self.model = model = itemised(model, evidence)[0]
        self.evidence, self.recall = evidence, bool(recall)
        self.tolerance = None if tolerance in (None, inf) else float(tolerance or 0)
        self.lowering = model.lowering({**model.constants, **evidence.known})
        undecided = [v for v in model.decisions if v not in self.lowering.known]
        self.decisions = sorted(undecided, key=model.ranks.__getitem__)
        for first, second in pairwise(self.decisions if recall else ()):
            if (name := model.names[first]) not in self._before[second]:
                raise ModelError(
                    f"The decisions {name!r} and {model.names[second]!r} have no definite order. "
                    "List the earlier one in the `knows` of the later, or let each see only what "
                    "it knows with recall=False (--no-recall)."
                )

    @cached_property
    def _before(self) -> dict[int, Collection[str]]:
        return {d: self.model.graph.ancestors(self.model.names[d]) for d in self.decisions}

    def known_at(self, decision: int) -> set[int]:
        """What it knows and, with recall, the earlier decisions and all that they knew."""
        model, before = self.model, self._before[decision] if self.recall else None
        earlier = [d for d in model.decisions if model.names[d] in before] if before else []
        seen = [model.ids[n] for d in (*earlier, decision) for n in model.distributions[d].parents]
        return {v for v in (*earlier, *seen) if v not in self.lowering.known}

    def needs(self, extra: Mapping[int, Collection[int]]) -> Needs:
        """What bears on each decision, if it is told the `extra` variables too.

        From the last decision back, a variable is dropped if the rest of what is known separates
        it from every utility that the decision can affect.
        """
        model, evidence, known = self.model, self.evidence, {}
        told: set[int] = set()
        for d in self.decisions:
            told = {*(told if self.recall else ()), *extra.get(d, ())}
            known[d] = self.known_at(d) | told.difference(self.lowering.known)
        # Nodes are named by number, which leaves other names free for those added here.
        parents = {
            str(v): tuple([str(model.ids[p]) for p in each.active_parents(self.lowering)])
            for v, each in enumerate(model.distributions)
        }
        order = self.decisions
        if not self.recall:
            parents |= {str(d): tuple(map(str, known[d])) for d in order}
            if extra and not model.knots:  # what it is told may follow another decision
                order = [
                    v for v in map(int, TopologicalSorter(parents).static_order()) if v in known
                ]
        vague = {f"sign of {v}": (str(v),) for v in (*evidence.weights, *evidence.intervals)}
        parents |= vague
        given = [*map(str, self.lowering.known), *vague]
        needs = {}
        for d in reversed(order):
            situations = prod([model.sizes[v] for v in known[d]])
            if known[d] and (self.recall or not 0 < situations <= _FEW_SITUATIONS):
                found = self._bearing(parents, d, [*given, *map(str, (d, *known[d]))])
                known[d] = {v for v in known[d] if str(v) in found}
            needs[d] = tuple(sorted(known[d]))
            parents[str(d)] = tuple(map(str, needs[d]))
            if continuous := [model.names[v] for v in needs[d] if not model.sizes[v]]:
                raise ModelError(
                    f"{model.names[d]!r} turns on the continuous {listing(continuous)}, so its "
                    "policy is not a table. Give the value as a finding, or let it know a "
                    "discrete child instead, such as Bins."
                )
        return dict(reversed(needs.items()))

    def _bearing(self, parents: dict[str, tuple[str, ...]], d: int, given: list[str]) -> set[str]:
        below, utilities = (
            reach(Links.of(parents).children, [str(d)]),
            map(str, self.model.utilities),
        )
        stake, others = list[str](), list[str]()
        for u in utilities:
            (stake if u in below else others).append(u)
        # Under a tolerance utilities multiply, so the others weigh the cases as findings would.
        given = [*given, *(others if self.tolerance else ())]
        return boundary(Links.of(parents | {"stake": tuple(stake)}), "stake", given)


def decision_id(model: Model, name: str) -> int:
    if (v := model.id(name)) not in model.decisions:
        names = [model.names[d] for d in model.decisions]
        raise ModelError(f"{name!r} is not a Decision. {suggestion(name, names)}")
    return v
