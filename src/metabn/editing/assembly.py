"""What a draft holds, and the models and files that are made from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from metabn.dynamic.network import DynamicNetwork
from metabn.editing.entry import Definition, Entry
from metabn.errors import Error, FormatError, ModelError, UnknownName, listing, suggestion
from metabn.formats.kept.original import Original
from metabn.formats.native import document as native
from metabn.formats.native.document import Document, typed
from metabn.graph.links import Links, reach
from metabn.graph.origin import Origin
from metabn.inference.contraction.budget import default_memory
from metabn.meta.metanetwork import Metanetwork
from metabn.model import Distribution, Findings, Label, States
from metabn.model.process import key_of
from metabn.model.scenarios import scenarios_within
from metabn.network import Network

type AnyNetwork = Network | DynamicNetwork

_NO_LABEL = Label()


@dataclass(frozen=True, eq=False)
class Contents:
    entries: Mapping[str, Entry] = frozendict()
    title: str = ""
    note: str = ""
    recall: bool = True
    scenarios: Mapping[str, Findings] = frozendict()
    contexts: tuple[str, ...] = ()
    cases: float | None = None
    origin: Origin = field(default_factory=Origin)
    original: Original | None = None
    toml: str = ""
    memory: int = field(default_factory=default_memory)

    @classmethod
    def of(cls, network: AnyNetwork) -> Self:
        over_time = isinstance(network, DynamicNetwork)
        firsts, once = (network.process.start, network.once) if over_time else ({}, {})  # type: ignore[union-attr]
        layers = network.levels if isinstance(network, Metanetwork) else ()
        levels, labels = {n: i for i, each in enumerate(layers) for n in each}, network.labels
        entries = {
            name: Entry(
                Definition.of([each, *firsts.get(name, ())]),
                labels.get(name, _NO_LABEL),
                levels.get(name, 0),
                name in once,
                name,
            )
            for name, each in network.items()
        }
        kept = [key for key in cls.__dataclass_fields__ if key in dir(network)]
        return cls(entries, **{key: getattr(network, key) for key in kept})

    def entry(self, name: str) -> Entry:
        if (found := self.entries.get(name)) is None:
            raise UnknownName(f"There is no variable {name!r}. {suggestion(name, self.entries)}")
        return found

    def variable_of(self, parent: str) -> str:
        """A parent may be a variable at an earlier step."""
        return parent if parent in self.entries else key_of(parent)[0]

    def states(self, parent: str) -> States:
        return self.entry(self.variable_of(parent)).definition.states

    @cached_property
    def links(self) -> Links:
        """Between variables, at whatever steps."""
        return Links.of(
            {
                name: tuple(dict.fromkeys(map(self.variable_of, each.definition.parents)))
                for name, each in self.entries.items()
            }
        )

    @cached_property
    def is_dynamic(self) -> bool:
        return any(
            each.once or len(self._built(each) or each.definition.specs) > 1
            for each in self.entries.values()
        )

    @cached_property
    def own_problems(self) -> dict[str, str]:
        found = {
            name: each.definition.checked(self.states)[1] for name, each in self.entries.items()
        }
        return {name: problem for name, problem in found.items() if problem}

    @cached_property
    def outcome(self) -> tuple[AnyNetwork, str]:
        """As much as can be asked, and what is wrong with it as a whole."""
        out = reach(self.links.children, self.own_problems)
        utilities = {n for n, each in self.entries.items() if each.definition.role == "utility"}
        out |= utilities if out & utilities else set()  # the rest would mislead the decisions
        names, problem = [name for name in self.entries if name not in out], ""
        for layered in (True, False) if not out else (False,):
            try:
                return self._network(names, layered), problem
            except Error as error:
                problem = problem or str(error)
        return Network({}), problem

    @property
    def problems(self) -> dict[str, str]:
        return self.own_problems | ({"": problem} if (problem := self.outcome[1]) else {})

    def whole(self) -> AnyNetwork:
        if problems := self.problems:
            words = (f"{name!r}: {text}" if name else text for name, text in problems.items())
            raise ModelError(f"The model is unfinished. {listing(words, 3)}")
        network = self.outcome[0]
        names = {each.born: n for n, each in self.entries.items() if each.born and each.born != n}
        network.original = (
            self.original.renamed(names) if names and self.original else self.original
        )
        return network

    def _built(self, entry: Entry) -> list[Distribution]:
        return entry.definition.checked(self.states)[0]

    def _network(self, names: list[str], layered: bool) -> AnyNetwork:
        entries = {name: self.entries[name] for name in names}
        own = {name: self._built(each) for name, each in entries.items()}
        about: dict[str, Any] = {"title": self.title, "note": self.note}
        about["labels"] = {n: each.label for n, each in entries.items() if each.label != _NO_LABEL}
        levels = sorted({each.level for each in entries.values()})
        if self.is_dynamic:
            network: Any = DynamicNetwork(
                {name: each[0] for name, each in own.items() if not entries[name].once},
                start={name: each[1:] for name, each in own.items() if each[1:]},
                once={name: each[0] for name, each in own.items() if entries[name].once},
                **about,
            )
            network.origin = self.origin
            if layered and (self.scenarios or levels[1:]):
                raise ModelError("A model over time has no scenarios or levels.")
        else:
            if layered and levels[1:]:
                layers = [{n: own[n][0] for n in own if entries[n].level == i} for i in levels]
                contexts = [name for name in self.contexts if name in own]
                network = Metanetwork(*layers, contexts=contexts, cases=self.cases, **about)
            else:
                network = Network({name: each[0] for name, each in own.items()}, **about)
            network.recall, network.origin = self.recall, self.origin.within(network.graph)
            if layered:
                network.scenarios = scenarios_within(network.model, self.scenarios)
        network.memory, network.toml = self.memory, self.toml
        return network  # type: ignore[no-any-return]

    # As plain data: the file of an unfinished model, and the difference between two drafts.

    def document(self) -> Document:
        variables = {name: each.about() | each.defining() for name, each in self.entries.items()}
        original = {"original": native.original_spec(self.original)} if self.original else {}
        about = {key: x for key, x in self._about().items() if x or (key, x) == ("recall", False)}
        about = {key: x for key, x in about.items() if (key, x) != ("recall", True)}
        return {
            "metabn": native.VERSION,
            "unfinished": True,
            **about,
            "variables": variables,
            **original,
        }

    def changes_since(self, base: Contents) -> Document:
        before = {id(each.definition): name for name, each in base.entries.items()}
        changed = {
            name: each.about() | ({"like": like} if like else each.defining())
            for name, each in self.entries.items()
            if each is not base.entries.get(name)
            for like in [before.get(id(each.definition))]
        }
        born = {each.born: name for name, each in base.entries.items() if each.born}
        return self._about() | {
            "variables": changed,
            "gone": [name for name in base.entries if name not in self.entries],
            "were": {
                n: born[b] for n in changed if (b := self.entries[n].born) in born and born[b] != n
            },
        }

    def with_changes(self, changes: Document) -> Contents:
        """From `changes_since`, or a whole `document`."""
        try:
            were, gone = typed(changes, "were", dict, {}), typed(changes, "gone", list, [])
            now = {old: new for new, old in were.items()}
            entries = {
                now.get(n, n): e for n, e in self.entries.items() if n not in gone or n in now
            }
            for name, keys in typed(changes, "variables", dict, None).items():
                like = self.entry(keys["like"]).definition if "like" in keys else None
                born = entries[name].born if name in entries else name if not self.entries else None
                entries[name] = Entry.of(keys, like, born)
            scenarios = typed(changes, "scenarios", dict, {})
            changed = replace(
                self,
                entries=entries,
                title=typed(changes, "title", str, ""),
                note=typed(changes, "note", str, ""),
                recall=typed(changes, "recall", bool, True),
                scenarios={
                    t: {n: native.finding_of(x) for n, x in s.items()} for t, s in scenarios.items()
                },
                contexts=tuple(typed(changes, "contexts", list, [])),
                cases=changes.get("cases"),
                origin=native.origin_of(typed(changes, "origin", dict, {})),
                original=native.original_of(typed(changes, "original", dict, {})) or self.original,
            )
            changed.problems  # noqa: B018  # so that anything malformed shows now
        except AttributeError, LookupError, TypeError, ValueError:
            raise FormatError("The unfinished model is damaged, or is of another file.") from None
        return changed

    def document_of_scenarios(self) -> Document:
        return {
            title: {name: native.finding_spec(x) for name, x in findings.items()}
            for title, findings in self.scenarios.items()
        }

    def _about(self) -> Document:
        scenarios = self.document_of_scenarios()
        keys = {"title": self.title, "note": self.note, "recall": self.recall, "cases": self.cases}
        origin = native.origin_spec(self.origin)
        return keys | {"contexts": list(self.contexts), "origin": origin, "scenarios": scenarios}
