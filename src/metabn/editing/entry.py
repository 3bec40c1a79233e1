"""One variable of a draft."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any, Self

from metabn.editing import composite
from metabn.editing.forms.form import Spec, StatesOf
from metabn.errors import Error
from metabn.formats.native.document import OF_STATES, as_spec, label_of, typed, with_meanings
from metabn.model import Distribution, Label, States, Variable, as_states


class Definition:
    """Its distribution and then, over time, those of its first steps: built, or as keys.

    Either form is made from the other when it is first needed. A definition is replaced whenever
    a parent's name or states change, so what it has worked out stays true.
    """

    def __init__(self, specs: Sequence[Spec], meanings: Spec) -> None:
        self.specs, self.meanings = specs, meanings

    @classmethod
    def of(cls, built: Sequence[Distribution]) -> Self:
        self = object.__new__(cls)
        own, first = [each.parents for each in built], built[0]
        self.parents = list(dict.fromkeys(name for each in own for name in each))
        self.states, self.role, self.selectors = (
            as_states(first.states),
            first.role,
            [*first.selectors],
        )
        self.meanings = {} if first.kind == "bins" else self.states.arguments()
        self.outcome = list(built), ""
        return self

    outcome: tuple[list[Distribution], str] | None = None  # what was built, or else the problem

    @cached_property
    def specs(self) -> Sequence[Spec]:
        assert self.outcome
        return list(map(composite.spec_of, self.outcome[0]))

    @cached_property
    def parents(self) -> list[str]:
        names = [name for each in self.specs for name in composite.parents_of(each)]
        return list(dict.fromkeys(names))

    @cached_property
    def selectors(self) -> list[str]:
        return composite.selectors_of(self.specs[0])

    @cached_property
    def states(self) -> States:
        return States(composite.states_of(self.specs[0]), **self.meanings)

    @cached_property
    def role(self) -> str:
        leaf = composite.leaves(self.specs[0])[0][1]
        return kind if (kind := str(leaf.get("kind"))) in ("decision", "utility") else "chance"

    @property
    def leaves(self) -> list[tuple[str, Spec]]:
        """Every form that it holds, with a title."""
        steps = ["Later steps", *[f"Step {i}" for i in range(len(self.specs) - 1)]]
        return [
            (", ".join(filter(None, [step * (len(self.specs) > 1), title])), leaf)
            for step, spec in zip(steps, self.specs, strict=True)
            for title, leaf in composite.leaves(spec)
        ]

    def with_leaves(self, rewrite: Callable[[Spec, int], Spec]) -> Definition:
        """`rewrite` takes each leaf, and its place among them."""
        places = count()
        return self.with_specs(
            lambda spec: composite.with_leaves(spec, lambda leaf, _: rewrite(leaf, next(places)))
        )

    def with_specs(self, rewrite: Callable[[Spec], Spec]) -> Definition:
        return Definition(list(map(rewrite, self.specs)), self.meanings)

    def checked(self, states_of: StatesOf) -> tuple[list[Distribution], str]:
        """Its distributions or, if there are none yet, what is wrong."""
        if not self.outcome:
            variables = {name: Variable(name, tuple(states_of(name))) for name in self.parents}
            try:
                problems = [composite.lacking(each, states_of) for each in self.specs]
                specs = [] if (problem := next(filter(None, problems), "")) else self.specs
                own = [with_meanings(composite.built(each), self.meanings) for each in specs]
                self.outcome = [each.checked(variables) for each in own], problem
            except Error as error:
                self.outcome = [], str(error)
        return self.outcome


@dataclass(frozen=True, eq=False)
class Entry:
    definition: Definition
    label: Label = field(default_factory=Label)
    level: int = 0
    once: bool = False
    born: str | None = None  # its name when the draft was opened

    def about(self) -> Spec:
        """Its keys in a model file, but for those of its definition."""
        label = self.label._replace(position=self.label.position and list(self.label.position))  # type: ignore[arg-type]
        keys = {**label._asdict(), "level": self.level, "once": self.once}
        return {key: value for key, value in keys.items() if value}

    def defining(self) -> Spec:
        own, *firsts = [as_spec(s["held"]) if "held" in s else s for s in self.definition.specs]
        start = {"start": {str(i): each for i, each in enumerate(firsts)}} if firsts else {}
        return {**own, **self.definition.meanings, **start}

    @classmethod
    def of(cls, keys: Spec, definition: Definition | None, born: str | None) -> Self:
        """From `about` and, unless there is a `definition`, `defining`."""
        if not definition:
            meanings = {k: keys[k] for k in OF_STATES if k in keys and keys.get("kind") != "bins"}
            others: set[Any] = {*Label._fields, "level", "once", "start", *meanings}
            own = {key: value for key, value in keys.items() if key not in others}
            definition = Definition([own, *typed(keys, "start", dict, {}).values()], meanings)
        level, once = typed(keys, "level", int, 0), typed(keys, "once", bool, False)
        return cls(definition, label_of(keys), level, once, born)
