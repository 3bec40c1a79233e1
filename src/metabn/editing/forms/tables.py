"""The forms of tables, utilities and decisions."""

from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import product
from math import prod
from typing import Any

from metabn.editing.cells import MISSING, REST, Cell
from metabn.editing.forms.form import (
    Change,
    Field,
    Form,
    Key,
    Rows,
    Spec,
    StatesOf,
    as_list,
    unfitted,
)
from metabn.errors import TooLarge
from metabn.model.parts.arguments import nested

MOST_CELLS = 1_000_000  # in a table that is edited by hand
ANY = "any"  # stands for the state of a continuous parent, until that is mended


class TableForm(Form):
    title, takes_cases, sums_to_one = "Table", True, True
    hint = 'Each row adds up to 1. Type "rest" for what is left.'

    def blank(self, states: Sequence[str]) -> Spec:
        spec = {"kind": "table", "states": list(states)}
        return spec | {"rows": self.fresh(spec, (), True)}

    def keys(self, parents: Sequence[str], states_of: StatesOf) -> list[Key]:
        axes = [[(name, state) for state in states_of(name) or [ANY]] for name in parents]
        if (count := prod(map(len, axes))) > MOST_CELLS // 5:
            raise TooLarge(
                f"A table of {count:,} rows is too large to edit. Use a gate or a Softmax."
            )
        return list(product(*axes))

    def heads(self, parents: Sequence[str], keys: list[Key]) -> tuple[list[str], list[list[str]]]:
        return list(parents), [[state or "" for _, state in key] for key in keys]

    def columns(self, spec: Spec) -> list[str]:
        return self.states(spec)

    def read(self, spec: Spec, keys: list[Key]) -> Rows:
        states = self.states(spec)
        rows = [found_at(spec["rows"], key) or self.fresh(spec, key, True) for key in keys]
        return [[row[s] for s in states] if isinstance(row, dict) else row for row in rows]

    def write(self, spec: Spec, parents: Sequence[str], keys: list[Key], rows: Rows) -> Spec:
        spec = {key: value for key, value in spec.items() if key not in ("parents", "rows")}
        return spec | ({"parents": list(parents)} if parents else {}) | {"rows": nest(keys, rows)}

    def fresh(self, spec: Spec, key: Key, is_first: bool) -> list[Cell]:
        return [*[MISSING] * (len(self.states(spec)) - 1), REST]

    def with_parents(self, spec: Spec, parents: Sequence[str], change: Change) -> Spec:
        """A new parent repeats the rows. One that goes leaves those of its first state."""
        old, keys = self.parents(spec), self.keys(parents, change.after)
        sources, spec = sources_of(keys, old, change), dict(spec)
        same = len(keys) == len(set(sources) - {None}) == len(self.keys(old, change.before))
        for extra in ("cases", "counted"):  # for each row
            if isinstance(own := spec.get(extra), dict) and same:
                spec[extra] = nest(keys, [found_at(own, key or ()) for key in sources])
            elif isinstance(own, dict | list) and not same:
                spec = {k: v for k, v in spec.items() if k not in (extra, "counted")}
        found = iter(self.read(spec, [key for key in sources if key is not None]))
        rows = [self.fresh(spec, (), True) if key is None else next(found) for key in sources]
        return self.write(spec, parents, keys, rows)

    def with_states(self, spec: Spec, was: Mapping[str, str | None], states_of: StatesOf) -> Spec:
        keys, old = self.keys(parents := self.parents(spec), states_of), self.states(spec)
        zero: Cell = "-inf" if spec.get("logs") else 0.0
        rows = [
            [row[old.index(s)] if s else MISSING if MISSING in row else zero for s in was.values()]
            for row in self.read(spec, keys)
        ]
        spec = spec if list(was.values()) == old else unfitted(spec)
        return self.write(spec | {"states": list(was)}, parents, keys, rows)


class UtilityForm(TableForm):
    title, hint, discrete, takes_cases, sums_to_one = "Utility table", "", False, False, False

    def blank(self, states: Sequence[str]) -> Spec:
        return {"kind": "utility", "rows": MISSING}

    def fields(self, spec: Spec) -> list[Field]:
        return [Field(("agent",), "Agent, if there are several", spec.get("agent", ""), "text")]

    def columns(self, spec: Spec) -> list[str]:
        return ["Utility"]

    def read(self, spec: Spec, keys: list[Key]) -> Rows:
        return [[MISSING if (x := found_at(spec["rows"], key)) is None else x] for key in keys]

    def write(self, spec: Spec, parents: Sequence[str], keys: list[Key], rows: Rows) -> Spec:
        return super().write(spec, parents, keys, [row[0] for row in rows])  # type: ignore[misc]

    def fresh(self, spec: Spec, key: Key, is_first: bool) -> list[Cell]:
        return [MISSING]


class DecisionForm(Form):
    title, hint = "Decision", "Its parents are what is known when it is made."

    def blank(self, states: Sequence[str]) -> Spec:
        return {"kind": "decision", "states": list(states)}

    def parents(self, spec: Spec) -> list[str]:
        return as_list(spec.get("knows", []))

    def write(self, spec: Spec, parents: Sequence[str], keys: list[Key], rows: Rows) -> Spec:
        return spec | {"knows": list(parents)}


def sources_of(keys: list[Key], old: Sequence[str], change: Change) -> list[Key | None]:
    """For each combination of states, the one of the old parents that it comes from, if any."""
    firsts = {name: next(iter(change.before(name)), ANY) for name in old}
    pairs = {pair: change.old_key((pair,), old) for pair in {pair for key in keys for pair in key}}
    found: list[Key | None] = []
    for key in keys:
        each = [pairs[pair] for pair in key]
        states = firsts | dict(own[0] for own in each if own)
        found.append(None if None in each else tuple(states.items()))
    return found


def found_at(rows: Any, key: Key) -> Any:
    return reduce(lambda level, pair: level and level.get(pair[1]), key, rows)


def nest(keys: list[Key], rows: Sequence[Any]) -> Any:
    labelled = zip([tuple([state for _, state in key]) for key in keys], rows, strict=True)
    return nested(labelled) if keys[0] else rows[0]
