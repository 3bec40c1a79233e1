"""The forms of noisy gates, votes and ranked nodes."""

from collections.abc import Mapping, Sequence
from typing import Any

from metabn.editing.cells import MISSING, Cell
from metabn.editing.forms.form import (
    Field,
    Form,
    Key,
    Making,
    Rows,
    Spec,
    StatesOf,
    as_list,
    unfitted,
)
from metabn.editing.forms.tables import ANY
from metabn.errors import listing


class NoisyForm(Making):
    takes_cases = True

    def __init__(self, kind: str, title: str, hint: str) -> None:
        self._kind, self.title, self.hint = kind, title, hint

    def blank(self, states: Sequence[str]) -> Spec:
        return self.with_made({"kind": self._kind, "states": list(states), "causes": {}})

    def parents(self, spec: Spec) -> list[str]:
        return list(spec["causes"])

    def keys(self, parents: Sequence[str], states_of: StatesOf) -> list[Key]:
        return [*super().keys(parents, states_of), ()]

    def heads(self, parents: Sequence[str], keys: list[Key]) -> tuple[list[str], list[list[str]]]:
        return ["Cause", "State"], [*super().heads(parents, keys[:-1])[1], ["(the leak)", ""]]

    def columns(self, spec: Spec) -> list[str]:
        if self._kind != "noisy-max":
            return ["Chance"]
        states = self.states(spec)
        return (states if spec.get("makes", states[0]) == states[0] else states[::-1])[:-1]

    def read(self, spec: Spec, keys: list[Key]) -> Rows:
        effects = [spec["causes"][k[0][0]].get(k[0][1]) if k else spec.get("leak") for k in keys]
        if self._kind != "noisy-max":
            return [[each] for each in effects]
        return [[(each or {}).get(level) for level in self.columns(spec)] for each in effects]

    def write(self, spec: Spec, parents: Sequence[str], keys: list[Key], rows: Rows) -> Spec:
        causes: Spec = {name: {} for name in parents}
        leak: Any = None
        for key, row in zip(keys, rows, strict=True):
            given = {c: x for c, x in zip(self.columns(spec), row, strict=True) if x is not None}
            effect = given if self._kind == "noisy-max" else given.get("Chance", 0.0)
            if not key:
                leak = effect
            elif given:
                causes[key[0][0]][key[0][1] or ANY] = effect
        return spec | {"leak": leak, "causes": causes}

    def cleared(self, key: Key) -> Cell:
        return None

    def fresh(self, spec: Spec, key: Key, is_first: bool) -> list[Cell]:
        return [None] * len(self.columns(spec))

    def lacks(self, spec: Spec) -> str:
        idle = [name for name, listed in spec["causes"].items() if not listed]
        return f"Give a chance for a state of {listing(idle)}." if idle else ""

    def with_states(self, spec: Spec, was: Mapping[str, str | None], states_of: StatesOf) -> Spec:
        keys, changed = (
            self.keys(self.parents(spec), states_of),
            super().with_states(spec, was, states_of),
        )
        if self._kind != "noisy-max":
            return changed
        old = [dict(zip(self.columns(spec), row, strict=True)) for row in self.read(spec, keys)]
        rows = [[row.get(was[level] or "") for level in self.columns(changed)] for row in old]
        return self.write(unfitted(changed), self.parents(spec), keys, rows)


class VoteForm(Making):
    title, hint = "At least k", "Type 1 beside each state that counts."

    def blank(self, states: Sequence[str]) -> Spec:
        return self.with_made({"kind": "at-least", "states": list(states), "k": 1, "inputs": {}})

    def parents(self, spec: Spec) -> list[str]:
        return list(spec["inputs"])

    def fields(self, spec: Spec) -> list[Field]:
        return [Field(("k",), "At least", spec["k"]), *super().fields(spec)]

    def columns(self, spec: Spec) -> list[str]:
        return ["Counts"]

    def read(self, spec: Spec, keys: list[Key]) -> Rows:
        return [
            [1.0 if state in as_list(spec["inputs"][name]) else None] for ((name, state),) in keys
        ]

    def write(self, spec: Spec, parents: Sequence[str], keys: list[Key], rows: Rows) -> Spec:
        inputs: Spec = {name: [] for name in parents}
        for ((name, state),), (counts,) in zip(keys, rows, strict=True):
            inputs[name] += [state] if counts and state else []
        return spec | {"inputs": inputs}

    def cleared(self, key: Key) -> Cell:
        return None


class RankedForm(Form):
    title = "Ranked"
    hint = "States run from lowest to highest. A negative weight turns a parent round."

    def blank(self, states: Sequence[str]) -> Spec:
        return {"kind": "ranked", "states": list(states), "weights": {}, "sd": MISSING}

    def parents(self, spec: Spec) -> list[str]:
        return list(spec["weights"])

    def fields(self, spec: Spec) -> list[Field]:
        return [
            Field(("sd",), "Standard deviation, on 0 to 1", spec["sd"]),
            Field(
                ("combine",),
                "Combine by",
                spec.get("combine", "mean"),
                "choice",
                ["mean", "min", "max"],
            ),
        ]

    def keys(self, parents: Sequence[str], states_of: StatesOf) -> list[Key]:
        return [((name, None),) for name in parents]

    def heads(self, parents: Sequence[str], keys: list[Key]) -> tuple[list[str], list[list[str]]]:
        return ["Parent"], [[name] for name in parents]

    def columns(self, spec: Spec) -> list[str]:
        return ["Weight"]

    def read(self, spec: Spec, keys: list[Key]) -> Rows:
        return [[spec["weights"][key[0][0]]] for key in keys]

    def write(self, spec: Spec, parents: Sequence[str], keys: list[Key], rows: Rows) -> Spec:
        return spec | {"weights": {name: row[0] for name, row in zip(parents, rows, strict=True)}}
