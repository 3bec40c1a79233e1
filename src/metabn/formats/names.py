"""Names that a format allows, in place of those that it forbids."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Container, Sequence

from metabn.errors import listing
from metabn.model import Label
from metabn.network import Network

Spelling = Callable[[str], str]  # the nearest allowed name, which for most is the name itself


def is_unnamed(states: Sequence[str]) -> bool:
    return all(state == f"#{code}" for code, state in enumerate(states))


def identifier(name: str) -> str:
    """A letter, followed by ASCII letters, digits and underscores."""
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    word = re.sub(r"[^A-Za-z0-9_]+", "_", "".join(letters))
    return word if word[:1].isalpha() else f"x{word}"


class Names(dict[str, str]):
    """The name of each variable in a file, and in `states` those of its states."""

    def __init__(
        self,
        network: Network,
        format_name: str,
        variable: Spelling,
        state: Spelling,
        read: Network | None = None,
        counts: bool = False,
        silent: Container[str] = (),
    ) -> None:
        """The names of a network that was `read` from this format are allowed, whatever they are.

        A format that `counts` states needs no names for them. It has none for the `silent`.
        """
        if read is not None:
            variable = allowing(set(read), variable)
            state = allowing({s for name in read for s in read.states(name) if s[:1] != "#"}, state)
        super().__init__(zip(network, respell(network.variables, variable), strict=True))
        self.states = {
            name: each.states if counts and is_unnamed(each.states) else respell(each.states, state)
            for name, each in network.items()
        }
        self._labels = network.labels
        changes = [
            f"{old!r} as {new!r}" for old, new in self.items() if old != new and old not in silent
        ]
        for name, states in self.states.items():
            pairs = zip(network.states(name), states, strict=True)
            changes += [
                f"{old!r} of {name!r} as {new!r}"
                for old, new in pairs
                if old != new and name not in silent
            ]
        if changes:
            told = listing(changes, most=100)
            warnings.warn(f"{format_name} forbids some names, so it has {told}.", stacklevel=4)

    def of(self, names: Sequence[str]) -> list[str]:
        return [self[name] for name in names]

    def label(self, name: str) -> Label:
        """A renamed variable without a caption keeps its own name as one."""
        label = self._labels.get(name, Label())
        return label if label.caption or self[name] == name else label._replace(caption=name)


def allowing(names: Container[str], spell: Spelling) -> Spelling:
    return lambda name: name if name in names else spell(name)


def respell(names: Sequence[str], spell: Spelling) -> tuple[str, ...]:
    """Allowed names stay. The others get a number where they would meet another, in any case."""
    spelt = list(map(spell, names))
    taken = {new.casefold() for old, new in zip(names, spelt, strict=True) if old == new}
    tries: Counter[str] = Counter()
    for i, old in enumerate(names):
        if (stem := spelt[i]) == old:
            continue
        while spelt[i].casefold() in taken:
            tries[stem] += 1
            suffix = f"_{tries[stem] + 1}"
            fits = spell(stem + suffix) == stem + suffix
            spelt[i] = (stem if fits else stem[: -len(suffix) - 6]) + suffix
        taken.add(spelt[i].casefold())
    return tuple(spelt)
