"""Each kind of distribution as what a person fills in: some fields, and a grid of numbers."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import product
from math import prod
from typing import Any, NamedTuple

from metabn.editing.cells import MISSING, REST, Cell
from metabn.errors import ModelError, TooLarge, listing
from metabn.model.families.equation.syntax import parse, respelt
from metabn.model.parts.arguments import nested
from metabn.model.parts.slips import reads_as_no

MOST_CELLS = 1_000_000  # in a table that is edited by hand

type Spec = dict[str, Any]  # the keys of a distribution, as in the model file
type Key = tuple[tuple[str, str | None], ...]  # what a row is about: parents, each in a state
type Rows = list[list[Cell]]
type StatesOf = Callable[[str], Sequence[str]]

_ANY = "any"  # stands for the state of a continuous parent, until that is mended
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


class TableForm(Form):
    title, takes_cases, sums_to_one = "Table", True, True
    hint = 'Each row adds up to 1. Type "rest" for what is left.'

    def blank(self, states: Sequence[str]) -> Spec:
        spec = {"kind": "table", "states": list(states)}
        return spec | {"rows": self.fresh(spec, (), True)}

    def keys(self, parents: Sequence[str], states_of: StatesOf) -> list[Key]:
        axes = [[(name, state) for state in states_of(name) or [_ANY]] for name in parents]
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
                causes[key[0][0]][key[0][1] or _ANY] = effect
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


class WeightsForm(Form):
    """An intercept and weights: one such score, or for a softmax one for each state."""

    takes_cases = True

    def __init__(self, kind: str, hint: str) -> None:
        self._kind, self.title, self.hint, self.discrete = (
            kind,
            kind.title(),
            hint,
            kind != "gaussian",
        )
        self._start = "intercept" if self.discrete else "mean"

    def blank(self, states: Sequence[str]) -> Spec:
        score = {self._start: MISSING, "weights": {}}
        if self._kind == "softmax":
            return {"kind": self._kind, "scores": dict.fromkeys(states, score)}
        own = {"states": list(states)} if self.discrete else {"sd": MISSING}
        return {"kind": self._kind, **score, **own}

    def parents(self, spec: Spec) -> list[str]:
        scores = self._scores(spec).values()
        names = [name for each in scores for name in each.get("weights", ())]
        names += [part[0] for each in scores for term in each.get("terms", ()) for part in term[1:]]
        return list(dict.fromkeys(names))

    def states(self, spec: Spec) -> list[str]:
        return list(spec.get("scores") or super().states(spec))

    def fields(self, spec: Spec) -> list[Field]:
        fields = [] if self.discrete else [Field(("sd",), "Standard deviation", spec["sd"])]
        for state, score in self._scores(spec).items():
            path, whose = (("scores", state), f" for {state}") if "scores" in spec else ((), "")
            for i, (weight, *parts) in enumerate(score.get("terms", ())):
                words = " times ".join(" ".join(map(str, part)) for part in parts)
                fields.append(Field((*path, "terms", i, 0), f"Weight of {words}{whose}", weight))
        return [*fields, *super().fields(spec)]

    def keys(self, parents: Sequence[str], states_of: StatesOf) -> list[Key]:
        return [(), *super().keys(parents, states_of)]

    def heads(self, parents: Sequence[str], keys: list[Key]) -> tuple[list[str], list[list[str]]]:
        columns, rows = super().heads(parents, keys[1:])
        return columns, [[f"({self._start})", ""], *rows]

    def columns(self, spec: Spec) -> list[str]:
        return list(self._scores(spec))

    def read(self, spec: Spec, keys: list[Key]) -> Rows:
        def cell(score: Spec, key: Key) -> Any:
            if not key:
                return score[self._start]
            weight = score.get("weights", {}).get(key[0][0], 0.0)
            return weight.get(key[0][1], 0.0) if isinstance(weight, dict) else weight

        return [[cell(score, key) for score in self._scores(spec).values()] for key in keys]

    def write(self, spec: Spec, parents: Sequence[str], keys: list[Key], rows: Rows) -> Spec:
        scores = {}
        for i, (column, old) in enumerate(self._scores(spec).items()):
            weights: Spec = {}
            for ((name, state),), row in zip(keys[1:], rows[1:], strict=True):
                if state is None:
                    weights[name] = row[i]
                else:
                    before = old.get("weights", {}).get(name)
                    listed = row[i] or (isinstance(before, dict) and state in before)
                    weights.setdefault(name, {}).update({state: row[i]} if listed else {})
            scores[column] = old | {self._start: rows[0][i], "weights": weights}
        return self._with_scores(spec, scores)

    def cleared(self, key: Key) -> Cell:
        return 0.0 if key and key[0][1] else MISSING

    def fresh(self, spec: Spec, key: Key, is_first: bool) -> list[Cell]:
        return [0.0 if is_first and key[0][1] else MISSING] * len(self.columns(spec))

    def with_parents(self, spec: Spec, parents: Sequence[str], change: Change) -> Spec:
        def part_of(name: str, word: str, at: Any) -> list[Any] | None:
            at = change.new_state(name, at) if word == "is" else at
            kept = (name := change.names.get(name, name)) in parents and at is not None
            return [name, word, at] if kept else None

        scores = dict(self._scores(spec := super().with_parents(spec, parents, change)))
        for column, score in scores.items():
            terms = [
                [w, *[part_of(*part) for part in parts]] for w, *parts in score.get("terms", ())
            ]
            scores[column] = score | {"terms": [t for t in terms if all(t[1:])]} if terms else score
        return self._with_scores(spec, scores)

    def with_states(self, spec: Spec, was: Mapping[str, str | None], states_of: StatesOf) -> Spec:
        spec = spec if list(was.values()) == (old := self.states(spec)) else unfitted(spec)
        if self._kind == "softmax":
            new = {self._start: MISSING, "weights": {}}
            return spec | {"scores": {s: spec["scores"].get(was[s], new) for s in was}}
        if list(was.values()) == old[::-1]:  # the score is for the first state
            keys = self.keys(parents := self.parents(spec), states_of)
            rows: Rows = [[_negated(x)] for (x,) in self.read(spec, keys)]
            terms = [[_negated(w), *parts] for w, *parts in spec.get("terms", ())]
            spec = self.write(spec | ({"terms": terms} if terms else {}), parents, keys, rows)
        return spec | {"states": list(was)}

    def _scores(self, spec: Spec) -> Mapping[str, Spec]:
        return spec["scores"] if self._kind == "softmax" else {"Weight": spec}

    def _with_scores(self, spec: Spec, scores: Mapping[str, Spec]) -> Spec:
        return spec | {"scores": scores} if self._kind == "softmax" else scores["Weight"]


class EquationForm(Making):
    """An arc that was drawn waits under the key `parents`, until the text names it."""

    def __init__(self, kind: str, title: str, discrete: bool, example: str) -> None:
        self._kind, self.title, self.discrete, self.hint = (
            kind,
            title,
            discrete,
            f"For example: {example}",
        )

    def blank(self, states: Sequence[str]) -> Spec:
        spec = {"kind": self._kind, "text": MISSING}
        return self.with_made(spec | {"states": list(states)}) if self.discrete else spec

    def parents(self, spec: Spec) -> list[str]:
        return list(dict.fromkeys([*self.named(spec), *super().parents(spec)]))

    def named(self, spec: Spec) -> Sequence[str]:
        names = () if spec["text"] == MISSING else parse(spec["text"]).names
        return [name for name in names if name != MISSING]

    def fields(self, spec: Spec) -> list[Field]:
        own = [Field(("text",), "Equation", spec["text"], "text")]
        if self._kind == "utility":
            return own + FORMS["utility"].fields(spec)
        return own + (super().fields(spec) if len(self.states(spec)) == 2 else [])

    def lacks(self, spec: Spec) -> str:
        idle = [name for name in super().parents(spec) if name not in self.named(spec)]
        return f"Its equation does not use {listing(idle)} yet." if idle else ""

    def with_parents(self, spec: Spec, parents: Sequence[str], change: Change) -> Spec:
        """A name that is no longer a parent gives way to a number that is missing."""

        def compared(found: re.Match[str]) -> str:
            state = change.new_state(found[1] or found[2], found[5])
            return f"{found[0][: found.start(4) - found.start()]}{_quoted(state or found[5])}"

        text = re.sub(
            r"""(?:`([^`]*)`|([^\W\d][\w\[\]-]*))(\s*[=!]=\s*)(["'])(.*?)\4""",
            compared,
            spec["text"],
        )
        gone = [name for name in self.named(spec) if change.names.get(name, name) not in parents]
        spec = spec | {"text": respelt(text, {**change.names, **dict.fromkeys(gone, MISSING)})}
        return spec | {"parents": [name for name in parents if name not in self.named(spec)]}

    def with_states(self, spec: Spec, was: Mapping[str, str | None], states_of: StatesOf) -> Spec:
        new = {old: state for state, old in was.items()}

        def own(found: re.Match[str]) -> str:
            return found[0] if found[1] or found[3] not in new else _quoted(new[found[3]])

        spec = spec | {"text": re.sub(r"""([=!]=\s*)?(["'])(.*?)\2""", own, spec["text"])}
        if "makes" in spec or list(was.values()) != self.states(spec):
            spec = super().with_states(spec, was, states_of)
        return {k: x for k, x in spec.items() if k != "makes" or len(was) == 2} | {
            "states": list(was)
        }


class BinsForm(Form):
    title, hint = "Bins", "One fewer edge than states. Each starts an interval of its parent."

    def blank(self, states: Sequence[str]) -> Spec:
        return {"kind": "bins", "states": list(states), "edges": MISSING}

    def parents(self, spec: Spec) -> list[str]:
        return as_list(spec.get("parent", []))

    def fields(self, spec: Spec) -> list[Field]:
        return [Field(("edges",), "Edges", spec["edges"], "numbers")]

    def write(self, spec: Spec, parents: Sequence[str], keys: list[Key], rows: Rows) -> Spec:
        return spec | {"parent": parents[0] if len(parents) == 1 else list(parents)}

    def lacks(self, spec: Spec) -> str:
        return "" if len(self.parents(spec)) == 1 else "Bins need one continuous parent."


class OpaqueForm(Form):
    """A Python function or a family of the user's own, which is held as it is."""

    title, discrete = "Defined in Python", None
    hint = "To change it here, choose another kind."

    def with_parents(self, spec: Spec, parents: Sequence[str], change: Change) -> Spec:
        old = self.parents(spec)
        if list(parents) == old and change.was.keys().isdisjoint(old):
            return spec
        raise ModelError(f"It is defined in Python, so its parents are fixed. {self.hint}")

    def with_states(self, spec: Spec, was: Mapping[str, str | None], states_of: StatesOf) -> Spec:
        raise ModelError(f"It is defined in Python, so its states are fixed. {self.hint}")


_ALONE = "Give each state's chance of {} alone. Leave the others empty."
_SCORE = "The weights add up to a score, which gives the chance of {}."

FORMS: dict[str, Form] = {
    "table": TableForm(),
    "noisy-or": NoisyForm("noisy-or", "Noisy-OR", _ALONE.format("making it")),
    "noisy-and": NoisyForm("noisy-and", "Noisy-AND", _ALONE.format("preventing it")),
    "noisy-max": NoisyForm("noisy-max", "Noisy-MAX", _ALONE.format("making each level")),
    "at-least": VoteForm(),
    "ranked": RankedForm(),
    "logit": WeightsForm("logit", _SCORE.format("the first state")),
    "probit": WeightsForm("probit", _SCORE.format("the first state")),
    "softmax": WeightsForm("softmax", _SCORE.format("each state")),
    "test": EquationForm("equation", "Equation, with states", True, "Load > Strength"),
    "bins": BinsForm(),
    "gaussian": WeightsForm("gaussian", "The weights of the parents add to the mean."),
    "equation": EquationForm("equation", "Equation", False, "Fails * PERT(10, 30, 90)"),
    "decision": DecisionForm(),
    "utility": UtilityForm(),
    "utility-equation": EquationForm("utility", "Utility equation", False, "-Loss - 5 * Repair"),
    "": OpaqueForm(),
}


def kind_of(spec: Spec) -> str:
    """Its key in `FORMS`, or "switch" or "hurdle"."""
    kind: str = spec.get("kind", "table")
    if kind == "equation" and spec.get("states"):
        return "test"
    return "utility-equation" if kind == "utility" and "text" in spec else kind


def sources_of(keys: list[Key], old: Sequence[str], change: Change) -> list[Key | None]:
    """For each combination of states, the one of the old parents that it comes from, if any."""
    firsts = {name: next(iter(change.before(name)), _ANY) for name in old}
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


def unfitted(spec: Spec) -> Spec:
    return {key: value for key, value in spec.items() if key not in _FITTED}


def as_list(names: Any) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))


def _negated(cell: Any) -> Any:
    return cell if isinstance(cell, str) else -cell


def _quoted(state: str) -> str:
    return f"'{state}'" if '"' in state else f'"{state}"'
