"""What a person fills in for a distribution: some fields, and a grid of numbers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from metabn.editing.cells import MISSING, Cell
from metabn.model.parts.slips import reads_as_no

type Spec = dict[str, Any]  # the keys of a distribution, as in the model file
type Key = tuple[tuple[str, str | None], ...]  # what a row is about: parents, each in a state
type Rows = list[list[Cell]]
type StatesOf = Callable[[str], Sequence[str]]

_FITTED = ("precision", "units", "counted")  # these hold only for the numbers that were fitted


class Field(NamedTuple):
    """`kind` is "number", "optional", "numbers", "text" or "choice"."""

    path: tuple[str | int, ...]
    label: str
    value: Any
    kind: str = "number"
    options: Sequence[str] = ()


class Change(NamedTuple):
    """How the variables have changed. `names` gives new names, and `was` old states by new ones."""

    before: StatesOf
    after: StatesOf
    names: Mapping[str, str] = frozendict()
    was: Mapping[str, Mapping[str, str]] = frozendict()  # by variable; a new state is not in it

    def old_key(self, key: Key, parents: Sequence[str]) -> Key | None:
        """The row that this one comes from, as far as it is about these old parents."""
        old, back = [], {new: name for name, new in self.names.items()}
        for name, state in key:
            if (name := back.get(name, name)) in parents:
                if name in self.was and state is not None and state not in self.was[name]:
                    return None
                old.append((name, self.was[name][state] if name in self.was and state else state))
        return tuple(old)

    def new_state(self, name: str, state: str) -> str | None:
        was = self.was.get(name)
        return state if was is None else next((new for new in was if was[new] == state), None)


class Form:
    """By default a grid has a row for each state of each parent."""

    title, hint = "", ""
    discrete: bool | None = True  # whether it has states
    takes_cases = sums_to_one = False

    def blank(self, states: Sequence[str]) -> Spec:
        """With no parents."""
        raise NotImplementedError

    def parents(self, spec: Spec) -> list[str]:
        return as_list(spec.get("parents", []))

    def states(self, spec: Spec) -> list[str]:
        return list(map(str, spec.get("states", ())))

    def fields(self, spec: Spec) -> list[Field]:
        if self.takes_cases and isinstance(cases := spec.get("cases"), int | float | None):
            return [Field(("cases",), "Weighs as this many cases", cases, "optional")]
        return []

    def keys(self, parents: Sequence[str], states_of: StatesOf) -> list[Key]:
        return [((name, s or None),) for name in parents for s in states_of(name) or [""]]

    def heads(self, parents: Sequence[str], keys: list[Key]) -> tuple[list[str], list[list[str]]]:
        """The headings of the columns that name the rows, and those names."""
        return ["Parent", "State"], [[key[0][0], key[0][1] or ""] for key in keys]

    def columns(self, spec: Spec) -> list[str]:
        return []

    def read(self, spec: Spec, keys: list[Key]) -> Rows:
        return [[] for _ in keys]

    def write(self, spec: Spec, parents: Sequence[str], keys: list[Key], rows: Rows) -> Spec:
        return spec | {"parents": list(parents)}

    def cleared(self, key: Key) -> Cell:
        """What a cell holds once it is emptied."""
        return MISSING

    def fresh(self, spec: Spec, key: Key, is_first: bool) -> list[Cell]:
        """A new row. It `is_first` among those of a new parent."""
        return [self.cleared(key)] * len(self.columns(spec))

    def lacks(self, spec: Spec) -> str:
        """What is wrong with it, that building it would not show."""
        return ""

    def with_parents(self, spec: Spec, parents: Sequence[str], change: Change) -> Spec:
        old = self.parents(spec)
        keys, old_keys = self.keys(parents, change.after), self.keys(old, change.before)
        known = dict(zip(old_keys, self.read(spec, old_keys), strict=True))
        rows, seen = [], {change.names.get(name, name) for name in old}
        for key in keys:
            source = change.old_key(key, old)
            row = known.get(source or ()) if source or not key else None
            rows.append(row or self.fresh(spec, key, bool(key) and key[0][0] not in seen))
            seen.update(name for name, _ in key)
        if "units" in spec and seen == set(parents) and len(seen) == len(old) and not change.was:
            spec = spec | {"units": {change.names.get(n, n): x for n, x in spec["units"].items()}}
        else:
            spec = unfitted(spec)
        return self.write(spec, parents, keys, rows)

    def with_states(self, spec: Spec, was: Mapping[str, str | None], states_of: StatesOf) -> Spec:
        """`was` gives the old name of each new state, in order."""
        return spec | {"states": list(was)}


class Making(Form):
    """A gate or a test, whose causes make one of its end states."""

    def with_made(self, spec: Spec) -> Spec:
        """It says which, where the first would not do."""
        states = self.states(spec)
        return spec | {"makes": states[-1]} if reads_as_no(states) else spec

    def fields(self, spec: Spec) -> list[Field]:
        states = self.states(spec)
        made = Field(
            ("makes",), "It makes", spec.get("makes", states[0]), "choice", states[:1] + states[-1:]
        )
        return [made, *super().fields(spec)]

    def with_states(self, spec: Spec, was: Mapping[str, str | None], states_of: StatesOf) -> Spec:
        made, states = spec.get("makes", self.states(spec)[0]), list(was)
        made = next((new for new in (states[0], states[-1]) if was[new] == made), states[0])
        return spec | {"states": states, "makes": made}


def unfitted(spec: Spec) -> Spec:
    return {key: value for key, value in spec.items() if key not in _FITTED}


def as_list(names: Any) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))
