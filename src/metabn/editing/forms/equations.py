"""The forms of equations and bins."""

import re
from collections.abc import Mapping, Sequence

from metabn.editing.cells import MISSING
from metabn.editing.forms.form import (
    Change,
    Field,
    Form,
    Key,
    Making,
    Rows,
    Spec,
    StatesOf,
    as_list,
)
from metabn.editing.forms.tables import UtilityForm
from metabn.errors import listing
from metabn.model.families.equation.syntax import parse, respelt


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
            return own + UtilityForm().fields(spec)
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


def _quoted(state: str) -> str:
    return f"'{state}'" if '"' in state else f'"{state}"'
