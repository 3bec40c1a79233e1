"""Applying the difference between two of our own writings to the owner's parts."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from metabn.formats.kept.parts import ATTRIBUTE, Key, Part
from metabn.formats.names import Spelling, allowing, identifier, respell
from metabn.network import Network

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"|(%.*|//.*|(?s:/\*.*?\*/|<!--.*?-->))')

VARIABLE = "variable"  # the sort of the part that declares one


@dataclass
class Changes:
    before: Network
    after: Network
    touched: set[str]  # in anything, if only a caption
    redefined: set[str]
    reshaped: set[str]  # whose parents or states, or parents' states, are others now
    dropped: set[str] = field(default_factory=set)  # words of the parts that no longer held

    def spelt(self, spell: Spelling) -> dict[str, str]:
        """Each variable that there is now, by its name in the file."""
        names = self.after.variables
        spelt = respell(names, allowing(self.before, spell))
        return dict(zip(spelt, names, strict=True))

    @cached_property
    def words(self) -> set[str]:
        return {word for name, each in self.before.items() for word in (name, *each.states)}


class Dialect(NamedTuple):
    """What a format's parts mean."""

    split: Callable[[str], Part]
    defining: Collection[str]  # words of the parts that together give a variable its numbers
    shaped: Collection[str]  # of those that are laid out by its parents and states
    is_ours: Callable[[Part], bool]  # whether a part says no more than a network holds
    prepare: Callable[[Part, Changes], None]  # what else must change in the owner's parts
    needs_parents_first: bool = True
    spelling: Spelling = identifier  # of a new variable


class Merger:
    def __init__(self, dialect: Dialect, changes: Changes) -> None:
        self._dialect, self._changes = dialect, changes

    def merge(self, own: Part, old: Part, new: Part, forced: bool = False) -> None:
        """With `forced`, the owner's text gives way even where our two writings agree."""
        name = new.key[1] if new.key[0] in (VARIABLE, "potential") else None
        redefined = name in self._changes.redefined
        before = own.head + own.tail
        _merge_texts(own, old, new, forced or redefined)
        if (
            not (own.children or (own.head.startswith("<") and "<!--" not in before))
            and before != own.head + own.tail
        ):
            self._keep_comments(own, before)
        olds, news = ({child.key: child for child in each.children} for each in (old, new))
        places = dict(_places(own))
        gone = {places[key][1] for key in olds.keys() - news.keys() if key in places}
        if redefined:
            gone |= self._stale(own, news, name in self._changes.reshaped)
        for holder in {own, *[holder for holder, part in places.values() if part in gone]}:
            holder.children = [child for child in holder.children if child not in gone]
        previous = None
        for key, part in news.items():
            defines = redefined and part.word in self._dialect.defining
            if key in places:
                self.merge(places[key][1], olds.get(key, Part("")), part, defines)
            elif defines or key not in olds or olds[key].text().strip() != part.text().strip():
                _insert(own, part, previous)
                places[key] = own, part
            previous = places[key][1] if key in places and places[key][0] is own else previous
        if redefined:  # such as states that have another order
            ordered = [places[k][1] for k, part in news.items() if part.word == "state"]
            rest = iter(ordered)
            own.children = [next(rest) if each in ordered else each for each in own.children]

    def _keep_comments(self, part: Part, before: str) -> None:
        """Above it. Those that only name the columns and rows of a table are its program's."""
        for comment in filter(None, _STRING_OR_COMMENT.findall(before)):
            if not self._changes.words.issuperset(re.findall(r"\w+", comment)):
                part.lead += f"{comment}\n"

    def _stale(self, own: Part, news: Collection[Key], reshaped: bool) -> set[Part]:
        words = {*self._dialect.defining, *(self._dialect.shaped if reshaped else ())}
        stale = {p for part in own.children for p in part.walk() if p.word in words}
        stale = {part for part in stale if part.key not in news}
        self._changes.dropped |= {part.word for part in stale if not self._dialect.is_ours(part)}
        for part in own.children:
            part.children = [each for each in part.children if each not in stale]
        return stale


def parents_first(root: Part, changes: Changes, spell: Spelling) -> None:
    """Move as few variables as that takes."""
    network, own = changes.after, changes.spelt(spell)
    for holder in root.walk():
        parts = {own.get(c.key[1], c.key[1]): c for c in holder.children if c.key[0] == VARIABLE}
        order: dict[str, None] = {}
        waiting = list(reversed(parts))
        while waiting:
            above = network[waiting[-1]].parents if waiting[-1] in network else ()
            # Bins have no part of their own.
            wanted = [q for p in above for q in ([p] if p in parts else network[p].parents)]
            if missing := [p for p in wanted if p in parts and p not in order]:
                waiting += missing
            else:
                order[waiting.pop()] = None
        names = iter(order)
        holder.children = [
            parts[next(names)] if c.key[0] == VARIABLE else c for c in holder.children
        ]


def _places(holder: Part) -> Iterator[tuple[Key, tuple[Part, Part]]]:
    for child in holder.children:
        yield child.key, (holder, child)
        if child.word == "submodel":  # its nodes count as the network's own
            yield from (each for each in _places(child) if each[0][0] == "node")


def _insert(holder: Part, part: Part, previous: Part | None) -> None:
    children = holder.children
    alike = (i for i in reversed(range(len(children))) if children[i].key[0] == part.key[0])
    place = next(alike, children.index(previous) if previous else -1) + 1
    if holder.head.endswith("/>"):
        holder.head, holder.tail = f"{holder.head[:-2].rstrip()}>", f"\n</{holder.word}>"
    elif (
        place
        and not holder.head.startswith("<")
        and not children[place - 1].text().endswith((";", "}"))
    ):
        children[place - 1].tail += ";"
    part.lead = part.lead if "\n" in part.lead else f"\n{part.lead}"
    children.insert(place, part)


def _merge_texts(own: Part, old: Part, new: Part, forced: bool) -> None:
    if not new.head.startswith("<"):
        if old.head != new.head or (forced and own.head.split() != new.head.split()):
            own.head = new.head
        return
    before, after = old.attributes(), new.attributes()
    for name in before.keys() | after.keys():
        if before.get(name) != after.get(name):
            set_attribute(own, name, after.get(name))
    if forced and own.word != new.word:
        own.head = f"<{new.word}{own.head[1 + len(own.word) :]}"
        own.tail, own.word = re.sub(r"</[^<]*$", f"</{new.word}>", own.tail), new.word
    if new.tail and not (new.children or own.children) and (forced or old.tail != new.tail):
        own.head, own.tail = re.sub(r"\s*/>$", ">", own.head), new.tail


def set_attribute(part: Part, name: str, quoted: str | None) -> None:
    pair = f" {name}={quoted}" if quoted else ""
    if name in part.attributes():
        part.head = ATTRIBUTE.sub(lambda old: pair if old[1] == name else old[0], part.head)
    else:
        part.head = re.sub(r"\s*/?>$", lambda end: pair + end[0], part.head)
