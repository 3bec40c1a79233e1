"""The forms within a variable's definition: a switch's candidates, and a hurdle's two parts."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from metabn.editing.cells import MISSING
from metabn.editing.forms.form import Change, Form, Spec, StatesOf, as_list
from metabn.editing.forms.kinds import FORMS, kind_of
from metabn.editing.forms.tables import found_at, nest, sources_of
from metabn.errors import Error
from metabn.formats.native.document import as_spec, from_spec
from metabn.model import Distribution

_HURDLE = {"which": "Whether there is an amount", "rest": "The amount"}

type Rewrite = Callable[[Spec, str], Spec]  # it takes a leaf, and its title


def form_of(spec: Spec) -> Form:
    return FORMS[kind_of(spec)]


def spec_of(distribution: Distribution) -> Spec:
    with suppress(Error):
        spec: Spec = as_spec(distribution)
        if all(kind_of(leaf) in FORMS for _, leaf in leaves(spec)):
            return spec
    names = {"parents": list(distribution.parents), "states": list(distribution.states)}
    return {"kind": "", "held": distribution, **names}


def built(spec: Spec) -> Distribution:
    def plain(leaf: Spec, _: str) -> Spec:
        return {key: x for key, x in leaf.items() if key != "parents" or "text" not in leaf}

    return spec["held"] if "held" in spec else from_spec(with_leaves(spec, plain))


def with_leaves(spec: Spec, rewrite: Rewrite, title: str = "") -> Spec:
    def below(inner: Spec, words: str) -> Spec:
        return with_leaves(inner, rewrite, f"{title}, {words}" if title else words)

    def candidates(level: Spec, selectors: list[str], chosen: list[str]) -> Spec:
        if not selectors:
            return below(level, ", ".join(chosen))
        return {
            state: candidates(each, selectors[1:], [*chosen, f"{selectors[0]} = {state}"])
            for state, each in level.items()
        }

    match kind_of(spec):
        case "switch":
            return spec | {
                "candidates": candidates(spec["candidates"], as_list(spec["selector"]), [])
            }
        case "hurdle":
            return spec | {key: below(spec[key], words) for key, words in _HURDLE.items()}
    return rewrite(spec, title)


def leaves(spec: Spec) -> list[tuple[str, Spec]]:
    found: list[tuple[str, Spec]] = []

    def note(leaf: Spec, title: str) -> Spec:
        found.append((title, leaf))
        return leaf

    with_leaves(spec, note)
    return found


def selectors_of(spec: Spec) -> list[str]:
    if kind_of(spec) != "switch":
        return []
    own, level = as_list(spec["selector"]), [spec["candidates"]]
    for _ in own:
        level = [each for inner in level for each in inner.values()]
    return list(dict.fromkeys([*own, *[name for each in level for name in selectors_of(each)]]))


def parents_of(spec: Spec) -> list[str]:
    own = [name for _, leaf in leaves(spec) for name in form_of(leaf).parents(leaf)]
    return list(dict.fromkeys([*selectors_of(spec), *own]))


def states_of(spec: Spec) -> list[str]:
    if kind_of(spec) == "switch":
        first = spec["candidates"]
        for _ in as_list(spec["selector"]):
            first = next(iter(first.values()))
        return states_of(first)
    return [] if kind_of(spec) == "hurdle" else form_of(spec).states(spec)


def following(spec: Spec, change: Change, gone: str | None = None) -> Spec:
    """After other variables have changed, and without the parent that is `gone`."""

    def kept(parents: Sequence[str]) -> list[str]:
        return [change.names.get(name, name) for name in parents if name != gone]

    match kind_of(spec):
        case "hurdle":
            return spec | {key: following(spec[key], change, gone) for key in _HURDLE}
        case "switch":
            keys = FORMS["table"].keys(
                selector := kept(old := as_list(spec["selector"])), change.after
            )
            own = [
                None if key is None else following(found_at(spec["candidates"], key), change, gone)
                for key in sources_of(keys, old, change)
            ]
            like = next(filter(None, own), None) or following(leaves(spec)[0][1], change, gone)
            inner = nest(keys, [each or emptied(like, change.after) for each in own])
            return spec | {"selector": selector, "candidates": inner} if selector else inner
    return form_of(spec).with_parents(spec, kept(form_of(spec).parents(spec)), change)


def restated(spec: Spec, was: Mapping[str, str | None], old: Sequence[str], of: StatesOf) -> Spec:
    """With other states of its own. A candidate keeps its own order, if they are only renamed."""

    def change(leaf: Spec, _: str) -> Spec:
        form, new = form_of(leaf), {before: state for state, before in was.items()}
        own = {new[s]: s for s in form.states(leaf)} if list(was.values()) == list(old) else was
        return form.with_states(leaf, own, of)

    return with_leaves(spec, change)


def blank(kind: str, states: Sequence[str], parents: Sequence[str], of: StatesOf) -> Spec:
    return FORMS[kind].with_parents(FORMS[kind].blank(states), parents, Change(of, of))


def emptied(spec: Spec, of: StatesOf) -> Spec:
    """The same kinds and parents, with none of the numbers."""

    def change(leaf: Spec, _: str) -> Spec:
        return blank(kind_of(leaf), form_of(leaf).states(leaf), form_of(leaf).parents(leaf), of)

    return with_leaves(spec, change)


def lacking(spec: Spec, of: StatesOf) -> str:
    """What has yet to be filled in."""
    count, others = 0, []
    for title, leaf in leaves(spec):
        form = form_of(leaf)
        rows: list[Any] = form.read(leaf, form.keys(form.parents(leaf), of))
        count += sum(row.count(MISSING) for row in rows)
        for field in form.fields(leaf):
            if field.value == MISSING or (field.kind == "text" and f"`{MISSING}`" in field.value):
                others.append(f"{field.label}: something is missing.")
        others += [f"{title}: {words}" if title else words] if (words := form.lacks(leaf)) else []
    if count:
        return "A number is missing." if count == 1 else f"{count:,} numbers are missing."
    return others[0] if others else ""
