"""The edits that reach beyond one variable: to its children, its levels and the scenarios."""

import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from metabn.editing import composite
from metabn.editing.assembly import Contents
from metabn.editing.cells import MISSING
from metabn.editing.entry import Definition, Entry
from metabn.editing.forms.form import Change, Spec
from metabn.errors import OWN_FILES, Error, ModelError, listing
from metabn.graph.links import reach
from metabn.model import Likelihood, Variable, is_list
from metabn.model.process import key_of, lagged


def check_name(contents: Contents, name: str) -> None:
    if name in contents.entries:
        raise ModelError(f"There is already a variable {name!r}.")
    if not isinstance(name, str) or name.strip() in ("", MISSING) or "`" in name or key_of(name)[1]:
        raise ModelError(f"{name!r} cannot be the name of a variable.")


def with_entries(contents: Contents, entries: Mapping[str, Entry]) -> Contents:
    return replace(contents, entries={**contents.entries, **entries})


def rewritten(
    contents: Contents, name: str, part: int | None, change: Callable[[Spec], Spec]
) -> Definition:
    """A variable's definition, with one of its parts changed, or all."""
    old = contents.entry(name).definition
    if part is not None and part not in range(len(old.leaves)):
        raise ModelError(f"{name!r} has no part {part!r}.")
    with _blaming(name):
        return old.with_leaves(lambda leaf, i: change(leaf) if part in (None, i) else leaf)


def redefined(contents: Contents, name: str, new: Definition) -> Contents:
    """Its parents are checked, and its children follow if it has other states now."""
    old = contents.entry(name).definition
    with _blaming(name):
        for parent in [each for each in new.parents if each not in old.parents]:
            _check_arc(contents, parent, name, bool(new.selectors))
    if new.role == "utility" and (children := contents.links.children[name]):
        raise ModelError(f"A utility has no children, and {name!r} has {listing(children)}.")
    states = composite.states_of(new.specs[0])
    if states == list(old.states):
        return _with(contents, name, new)
    was = {state: state for state in states if state in old.states}
    return _spread(contents, name, Definition(new.specs, {}), was)


def restated(contents: Contents, name: str, was: Mapping[str, str | None]) -> Contents:
    old = contents.entry(name).definition
    with _blaming(name):
        specs = [composite.restated(each, was, old.states, contents.states) for each in old.specs]
    places = [None if state is None else old.states.index(state) for state in was.values()]
    meanings = {
        key: own if key == "edges" else [own[i] if i is not None else "" for i in places]
        for key, own in old.meanings.items()
        if key == "captions"
        or (None not in places if key == "values" else places == list(range(len(old.states))))
    }
    kept = {state: before for state, before in was.items() if before is not None}
    return _spread(contents, name, Definition(specs, meanings), kept)


def renamed(contents: Contents, name: str, new: str) -> Contents:
    contents.entry(name)
    entries = {new if each == name else each: entry for each, entry in contents.entries.items()}
    names = {each: lagged(new, key_of(each)[1]) for each in _spellings(contents, name)} | {
        name: new
    }
    change = Change(contents.states, replace(contents, entries=entries).states, names)
    followers = _following(contents, [*contents.links.children[name], name], change)

    def spelt(each: str) -> str:
        return names.get(each, each)

    arcs, hidden, _, short = contents.origin
    return replace(
        contents,
        entries=entries | {spelt(child): entry for child, entry in followers.items()},
        scenarios={t: {spelt(n): x for n, x in s.items()} for t, s in contents.scenarios.items()},
        contexts=tuple(map(spelt, contents.contexts)),
        origin=contents.origin._replace(
            undecided=arcs and tuple([(spelt(a), spelt(b)) for a, b in arcs]),
            hidden=tuple(map(spelt, hidden)),
            short=tuple(map(spelt, short)),
        ),
    )


def without(contents: Contents, name: str) -> Contents:
    contents.entry(name)
    for child in contents.links.children[name]:
        for parent in contents.entries[child].definition.parents:
            if contents.variable_of(parent) == name:
                contents = disconnected(contents, parent, child, None)
    _warn_of_lost(name, contents, {})
    return replace(
        contents,
        entries={each: entry for each, entry in contents.entries.items() if each != name},
        scenarios={
            t: {n: x for n, x in s.items() if n != name} for t, s in contents.scenarios.items()
        },
    )


def connected(contents: Contents, parent: str, child: str, part: int | None) -> Contents:
    entry, source = contents.entry(child), contents.entry(contents.variable_of(parent))
    old, lag = entry.definition, 0 if parent in contents.entries else key_of(parent)[1]
    if part is None and parent in old.parents:
        raise ModelError(f"{parent!r} is already a parent of {child!r}.")
    _check_arc(contents, parent, child, part is not None and bool(old.selectors))
    if source.level > entry.level == 0 and old.role != "decision" and parent not in old.selectors:
        return switched(contents, child, parent)  # which is how a higher level acts

    def change(leaf: Spec) -> Spec:
        form, same = composite.form_of(leaf), Change(contents.states, contents.states)
        return form.with_parents(leaf, list(dict.fromkeys([*form.parents(leaf), parent])), same)

    new = rewritten(contents, child, part, change)
    if lag:  # steps that have no such past keep what they had
        own, *firsts = old.specs
        firsts += [own] * (lag - len(firsts))
        new = Definition([new.specs[0], *firsts[:lag], *new.specs[1 + lag :]], old.meanings)
    return _with(contents, child, new)


def disconnected(contents: Contents, parent: str, child: str, part: int | None) -> Contents:
    old, same = contents.entry(child).definition, Change(contents.states, contents.states)
    if parent not in old.parents:
        raise ModelError(f"{parent!r} is not a parent of {child!r}.")
    with _blaming(child):
        if part is None:
            new = old.with_specs(lambda spec: composite.following(spec, same, parent))
        else:
            new = rewritten(
                contents, child, part, lambda leaf: composite.following(leaf, same, parent)
            )
    if key_of(parent)[1] and not any(key_of(each)[1] for each in new.parents):
        new = Definition(new.specs[:1], new.meanings)
    contents = _with(contents, child, new)
    if not any(each.definition.selectors for each in contents.entries.values()):
        flat = {
            name: replace(each, level=0) for name, each in contents.entries.items() if each.level
        }
        return with_entries(contents, flat)
    return contents


def switched(contents: Contents, name: str, selector: str) -> Contents:
    """The selector goes to the next level up, with its causes, if the model is then still valid."""
    entry, states = contents.entry(name), contents.states(selector)
    old = entry.definition
    if not states or old.role == "decision" or selector in old.selectors:
        raise ModelError(
            f"{name!r} cannot differ by {selector!r}. That takes a discrete variable which does "
            "not select it yet, and no decision can differ."
        )
    _check_arc(contents, selector, name, False)

    def candidate(spec: Spec, state: str) -> Spec:
        """A table that had the selector as a parent gives each candidate the rows of its state."""
        if selector not in composite.parents_of(spec) or not _is_table(spec):
            return spec
        only = Change(lambda n: [state] if n == selector else contents.states(n), contents.states)
        return composite.following(spec, only, selector)

    def switch(spec: Spec) -> Spec:
        candidates = {state: candidate(spec, state) for state in states}
        return {"kind": "switch", "selector": selector, "candidates": candidates}

    flat = _with(contents, name, old.with_specs(switch))
    above = reach(flat.links.parents, [flat.variable_of(selector)])
    raised = {
        n: replace(e, level=max(e.level, entry.level + 1))
        for n, e in flat.entries.items()
        if n in above
    }
    layered = with_entries(flat, raised)
    return layered if _keeps_levels(layered) else flat


def _is_table(spec: Spec) -> bool:
    return all("rows" in leaf for _, leaf in composite.leaves(spec))


def _keeps_levels(contents: Contents) -> bool:
    """As a metanetwork would check, but also while it is unfinished."""
    entries = contents.entries
    return not contents.is_dynamic and all(
        entries[parent].level == each.level + 1
        if parent in own.selectors
        else entries[parent].level == each.level or bool(each.level) or own.role == "decision"
        for each in entries.values()
        for own in [each.definition]
        for parent in own.parents
    )


def _check_arc(contents: Contents, parent: str, child: str, by_context: bool) -> None:
    """Arcs of different candidates may point both ways, which the whole model then checks."""
    if contents.entry(contents.variable_of(parent)).definition.role == "utility":
        raise ModelError(f"{parent!r} is a utility, so nothing can depend on it.")
    now = {
        n: [p for p in e.definition.parents if p in contents.entries]
        for n, e in contents.entries.items()
    }
    if parent in now and child in (reach(now, [parent]) if not by_context else [parent]):
        raise ModelError(
            f"An arc from {parent!r} to {child!r} would close a loop. For an effect on the next "
            f"step in time, take {lagged(parent, 1)!r} as the parent."
        )


def _with(contents: Contents, name: str, definition: Definition) -> Contents:
    return with_entries(contents, {name: replace(contents.entries[name], definition=definition)})


def _spread(contents: Contents, name: str, new: Definition, was: Mapping[str, str]) -> Contents:
    """Children and scenarios follow a change of states."""
    changed = _with(contents, name, new)
    change = Change(
        contents.states, changed.states, was=dict.fromkeys(_spellings(contents, name), was)
    )
    changed = with_entries(changed, _following(changed, contents.links.children[name], change))
    old, now = (
        Variable(name, contents.states(name)),
        {before: state for state, before in was.items()},
    )

    def finding(each: Any) -> Any:
        with suppress(Error):
            if isinstance(each, Likelihood) and len(now) == len(new.states):
                own = {old.states[old.code(state)]: w for state, w in each.weights.items()}
                return Likelihood({now[state]: w for state, w in own.items() if state in now})
            states = [old.states[old.code(state)] for state in (each if is_list(each) else [each])]
            kept = [now[state] for state in states if state in now]
            return kept if kept[1:] else next(iter(kept), None)
        return None

    scenarios = {
        title: {n: y for n, x in each.items() if (y := finding(x) if n == name else x) is not None}
        for title, each in contents.scenarios.items()
    }
    _warn_of_lost(name, contents, scenarios)
    return replace(changed, scenarios=scenarios)


def _warn_of_lost(name: str, before: Contents, kept: Mapping[str, Collection[str]]) -> None:
    lost = [
        t for t, each in before.scenarios.items() if name in each and name not in kept.get(t, ())
    ]
    if lost:
        warnings.warn(
            f"The finding on {name!r} was dropped from the scenarios {listing(lost)}.",
            skip_file_prefixes=OWN_FILES,
        )


def _spellings(contents: Contents, name: str) -> set[str]:
    """The ways in which its children name it."""
    children = [contents.entries[child].definition for child in contents.links.children[name]]
    return {p for each in children for p in each.parents if contents.variable_of(p) == name}


def _following(contents: Contents, names: Any, change: Change) -> dict[str, Entry]:
    found = {}
    for name in names:
        entry = contents.entries[name]
        with _blaming(name):
            own = entry.definition.with_specs(lambda spec: composite.following(spec, change))
        found[name] = replace(entry, definition=own)
    return found


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise type(error)(f"{name!r}: {error}") from None
