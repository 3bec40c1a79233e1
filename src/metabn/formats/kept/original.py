"""The text that a model was read from, and that text as the model now stands."""

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from typing import Any

from metabn.errors import OWN_FILES, Error, FormatError, listing
from metabn.model import Distribution, as_states
from metabn.network import Network
lazy from metabn.formats.kept.merging import Changes, Dialect, Merger, parents_first

FORMATS = ("xdsl", "net", "dne")


class Original:
    def __init__(self, format: str, text: str, encoding: str, read: Network | None = None) -> None:
        if format not in FORMATS:
            raise FormatError(f"An original is in one of {list(FORMATS)}, not {format!r:.60}.")
        self.format, self.text, self.encoding = format, text, encoding
        if read is not None:
            self._read = read.with_model(read.model)

    def rewritten(self, network: Network) -> str:
        before = self._read
        changes = _changes(before, network := _with_old_counts(before, network))
        about = [(each.title, each.note, each.scenarios) for each in (before, network)]
        if not changes.touched and about[0] == about[1]:
            return self.text
        dialect, write = self._dialect, self._module("writer").write
        own = dialect.split(self.text.replace("\r\n", "\n"))
        dialect.prepare(own, changes)
        new = dialect.split(write(network, changes.touched, before))
        with warnings.catch_warnings(action="ignore"):
            old = dialect.split(write(before, changes.touched, before))
        if len(own.children) == 1 and own.children[0].word == "class":  # a network, wrapped
            for each in (old, new):
                each.children[:1] = each.children[0].children
            Merger(dialect, changes).merge(own.children[0], old, new)
        else:
            Merger(dialect, changes).merge(own, old, new)
        if changes.reshaped and dialect.needs_parents_first:
            parents_first(own, changes, dialect.spelling)
        if changes.dropped:
            _warn(f"These no longer fit, and were dropped: {listing(sorted(changes.dropped))}.")
        return own.text().replace("\n", "\r\n") if "\r\n" in self.text else own.text()

    def as_of(self, network: Network) -> Original:
        """Without the tables and variables that are gone, if its format can hold the network."""
        with suppress(Error), warnings.catch_warnings(action="ignore"):
            return Original(self.format, self.rewritten(network), self.encoding)
        return self

    def renamed(self, names: Mapping[str, str]) -> Original:
        """With other names for some variables, so that all else it says of them stays theirs."""
        legal = {old: self._dialect.spelling(new) for old, new in names.items()}
        # Not a tag, and not a key: only an equation's own name is followed by an equals sign.
        words = "|".join(map(re.escape, legal))
        pattern = rf"(?<=>)({words})(?=\s*=)|(?<![\w<.])(?<!</)({words})(?!\w|\s*=)"
        text = re.sub(pattern, lambda found: legal[found[0]], self.text) if legal else self.text
        with suppress(Error):
            other = Original(self.format, text, self.encoding)
            if legal and list(other._read) == [legal.get(name, name) for name in self._read]:
                return other
        return self

    @cached_property
    def sheets(self) -> dict[str, int]:
        """For each variable in one of GeNIe's submodels, which. Each has positions of its own."""
        parts = self._dialect.split(self.text).walk() if "<submodel" in self.text else ()
        submodels = enumerate((part for part in parts if part.word == "submodel"), 1)
        return {
            node.key[1]: i for i, part in submodels for node in part.children if node.word == "node"
        }

    def left_behind(self) -> list[str]:
        """What only its own format has a place for."""
        dialect = self._dialect
        return sorted(
            {p.word for p in dialect.split(self.text).walk() if not dialect.is_ours(p)} - {""}
        )

    @cached_property
    def _read(self) -> Network:
        options = {"dne": {"blanks": True}, "xdsl": {"one_step": True}}.get(self.format, {})
        with warnings.catch_warnings(action="ignore"):
            try:
                network: Network = self._module("reader").read(self.text, **options)
            except Error as error:
                raise FormatError(
                    f"The original that the model keeps is damaged: {error}"
                ) from None
        if not isinstance(network, Network):
            raise FormatError("The original that the model keeps is a network over time.")
        return network

    @property
    def _dialect(self) -> Dialect:
        dialect: Dialect = self._module("dialect").DIALECT
        return dialect

    def _module(self, name: str) -> Any:
        return import_module(f"metabn.formats.{self.format}.{name}")


def _with_old_counts(before: Network, after: Network) -> Network:
    """A new table of the same shape that states no cases of its own keeps the owner's."""
    kept = {
        name: each.with_experience(before[name].experience)
        for name, each in after.items()
        if name in before and before[name].experience and each.static and not each.experience
        if _shape(before, name) == _shape(after, name)
    }
    if changed := [name for name, each in kept.items() if each != before[name]]:
        _warn(f"The counts of cases behind {listing(changed)} are the earlier tables'.")
    return after.replace(kept) if kept else after


def _shape(network: Network, name: str) -> object:
    each = network[name]
    return each.states, [(parent, network.states(parent)) for parent in each.parents]


def _changes(before: Network, after: Network) -> Changes:
    def label(network: Network, name: str) -> object:
        return labels[network is after].get(name), as_states(network.states(name)).arguments()

    def differs(old: Distribution, new: Distribution) -> bool:
        return old != new or old.stated_experience() != new.stated_experience()

    labels, both = (before.labels, after.labels), [name for name in after if name in before]
    reshaped = {*before, *after}.difference(
        n for n in both if _shape(before, n) == _shape(after, n)
    )
    redefined = reshaped | {
        n for n in both if before[n] is not after[n] and differs(before[n], after[n])
    }
    touched = redefined | {n for n in both if label(before, n) != label(after, n)}
    return Changes(before, after, touched, redefined, reshaped)


def _warn(message: str) -> None:
    warnings.warn(message, skip_file_prefixes=OWN_FILES)
