"""`mb.Draft`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from metabn.editing import composite, reshaping
from metabn.editing.assembly import AnyNetwork, Contents
from metabn.editing.entry import Definition, Entry
from metabn.editing.forms.form import Spec
from metabn.editing.forms.kinds import FORMS
from metabn.editing.sheets import Sheet, sheet_of, with_cells, with_field
from metabn.errors import Error, FormatError, ModelError, suggestion
from metabn.formats import load, save
from metabn.formats.native.document import Unfinished, label_of
from metabn.model import Findings, Label, Variable, as_names, check_distinct
from metabn.model.families.table import tabulate
from metabn.model.scenarios import checked_scenarios
from metabn.network import Network

Position = tuple[float, float]


class Draft:
    """A `network` that is being changed, or an empty sheet. It may be unfinished.

    Each edit gives a new draft, and keeps the numbers that still have a place. `problems` says what
    is missing, and `network` is the model once nothing is.

    >>> draft = mb.Draft().add("Rain").set_cells("Rain", [["20%"]])
    >>> draft = draft.add("Wet").connect("Rain", "Wet")
    >>> draft.problems
    {'Wet': '2 numbers are missing.'}
    >>> round(draft.set_cells("Wet", [[0.9], [0.1]]).network.query("Wet")["yes"], 2)
    0.26
    """

    def __init__(self, network: AnyNetwork | None = None) -> None:
        if not (network is None or hasattr(network, "labels")):
            raise ModelError(f"Expected a network, not a {type(network).__name__}.")
        self.contents = Contents() if network is None else Contents.of(network)

    @classmethod
    def open(cls, path: str | PathLike[str], *, encoding: str | None = None) -> Self:
        """The model in the file at `path`, finished or not. See `load` for the `encoding`."""
        try:
            return cls(load(path, encoding=encoding))
        except FormatError as error:
            if not isinstance(cause := error.__cause__, Unfinished):
                raise
            return cls().with_contents(Contents(toml=cause.toml).with_changes(cause.document))

    def save(self, path: str | PathLike[str]) -> None:
        """Write it to `path`. Only .toml and .json can hold one that is unfinished."""
        save(self.storable, Path(path))

    @property
    def network(self) -> Any:
        """The finished model. It raises a `ModelError` while there are problems."""
        return self.contents.whole()

    @property
    def problems(self) -> dict[str, str]:
        """What is wrong with each variable. A problem of the whole is under ""."""
        return self.contents.problems

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(self.contents.entries)

    def sheets(self, name: str) -> list[Sheet]:
        """The numbers of the variable `name`. A switch has a sheet, or part, for each candidate."""
        leaves = self.contents.entry(name).definition.leaves
        return [sheet_of(title, spec, self.contents.states) for title, spec in leaves]

    def add(
        self,
        name: str,
        kind: str = "table",
        states: Iterable[object] = ("yes", "no"),
        position: Position | None = None,
    ) -> Self:
        """With a variable `name` of this `kind`, at a `position`. Not all take `states`."""
        reshaping.check_name(self.contents, name)
        check_distinct(own := as_names(states), "state")
        spec = FORMS[_known(kind)].blank(own if FORMS[kind].discrete else ())
        entry = Entry(Definition([spec], {}), label_of({"position": list(position or ())}))
        return self._with({name: entry})

    def remove(self, name: str) -> Self:
        """Without the variable `name`. Each child keeps the rows for its first state."""
        return self.with_contents(reshaping.without(self.contents, name))

    def rename(self, name: str, new: str) -> Self:
        """With the variable `name` called `new`, in its children and in scenarios too."""
        if new != name:
            reshaping.check_name(self.contents, new)
        return self.with_contents(reshaping.renamed(self.contents, name, new))

    def label(self, name: str, caption: str | None = None, note: str | None = None) -> Self:
        """With another `caption` or `note` for the variable `name`."""
        entry, texts = self.contents.entry(name), {"caption": caption, "note": note}
        label: Any = entry.label._asdict() | {k: str(x) for k, x in texts.items() if x is not None}
        return self._with({name: replace(entry, label=Label(**label))})

    def move(self, positions: Mapping[str, Position]) -> Self:
        """With variables at these `positions`."""
        moved = {}
        for name, at in positions.items():
            entry, position = self.contents.entry(name), label_of({"position": list(at)}).position
            moved[name] = replace(entry, label=entry.label._replace(position=position))
        return self._with(moved)

    def connect(self, parent: str, child: str, part: int | None = None) -> Self:
        """With an arc from `parent` to `child`, or to one `part` of it. A table repeats its rows.

        A parent such as "Rain[t-1]" is an earlier step, and makes it a network over time.
        """
        return self.with_contents(reshaping.connected(self.contents, parent, child, part))

    def disconnect(self, parent: str, child: str, part: int | None = None) -> Self:
        """Without the arc from `parent` to `child`, or to one `part` of it."""
        return self.with_contents(reshaping.disconnected(self.contents, parent, child, part))

    def differ_by(self, name: str, selector: str) -> Self:
        """With a candidate of the variable `name` for each state of `selector`."""
        return self.with_contents(reshaping.switched(self.contents, name, selector))

    def set_states(
        self, name: str, states: Iterable[object], were: Iterable[str | None] | None = None
    ) -> Self:
        """With other `states` for the variable `name`.

        `were` gives the old name of each, or None for a new one. By default they go by name.
        """
        new, old = as_names(states), self.contents.states(name)
        check_distinct(new, "state")
        sources = [state if state in old else None for state in new] if were is None else list(were)
        known = [state for state in sources if state is not None]
        if (
            not (old and new and all(new))
            or len(sources) != len(new)
            or len({*known} & {*old}) < len(known)
        ):
            raise ModelError(
                f"{name!r} needs named states, each of them new or one of {list(old)}."
            )
        was = dict(zip(new, sources, strict=True))
        return self.with_contents(reshaping.restated(self.contents, name, was))

    def set_kind(self, name: str, kind: str, part: int | None = None) -> Self:
        """With the variable `name`, or one `part`, of another `kind`. A table keeps the numbers."""
        contents, _ = self.contents, _known(kind)

        def change(leaf: Spec) -> Spec:
            form = composite.form_of(leaf)
            parents, states = form.parents(leaf), form.states(leaf) or ["yes", "no"]
            if kind == "table":
                with suppress(Error):
                    known = {p: Variable(p, contents.states(p)) for p in parents}
                    return composite.spec_of(tabulate(composite.built(leaf).checked(known), known))
            return composite.blank(
                kind, states if FORMS[kind].discrete else (), parents, contents.states
            )

        return self.with_contents(
            reshaping.redefined(contents, name, self._rewritten(name, part, change))
        )

    def set_cells(
        self,
        name: str,
        cells: Sequence[Sequence[object]],
        row: int = 0,
        column: int = 0,
        part: int = 0,
    ) -> Self:
        """With a block of `cells` from this `row` and `column` on, in a `part` of `name`.

        A cell is a number, or text such as "25%", "1/4", "rest" or "".
        """
        states = self.contents.states
        own = self._rewritten(name, part, lambda leaf: with_cells(leaf, cells, row, column, states))
        return self._with({name: replace(self.contents.entry(name), definition=own)})

    def set_field(
        self, name: str, field: str | Sequence[str | int], value: object, part: int = 0
    ) -> Self:
        """With a `value` in a `field`, such as "sd" or "text", in a `part` of `name`."""
        path = [field] if isinstance(field, str) else field
        own = self._rewritten(name, part, lambda leaf: with_field(leaf, path, value))
        return self.with_contents(reshaping.redefined(self.contents, name, own))

    def set_place(self, name: str, level: int | None = None, once: bool | None = None) -> Self:
        """With the variable `name` on another `level`, or existing `once` in a series."""
        entry = self.contents.entry(name)
        if level is not None and level not in range(100):
            raise ModelError(f"A level is a whole number from 0, not {level!r}.")
        own = replace(entry, level=entry.level if level is None else int(level))
        return self._with({name: own if once is None else replace(own, once=bool(once))})

    def set_scenario(self, name: str, findings: Findings | None) -> Self:
        """With these `findings` saved as `name`. None takes the scenario away."""
        scenarios, network = dict(self.contents.scenarios), self.contents.outcome[0]
        if findings is None:
            scenarios.pop(name, None)
        elif isinstance(network, Network) and name:
            scenarios |= checked_scenarios(network.model, {name: findings})
        else:
            raise ModelError("A scenario needs a name, and a model over time has none.")
        return self.with_contents(replace(self.contents, scenarios=scenarios))

    def describe(
        self, title: str | None = None, note: str | None = None, recall: bool | None = None
    ) -> Self:
        """With another `title`, `note` or `recall`, as in a `Network`."""
        texts = {key: str(x) for key, x in (("title", title), ("note", note)) if x is not None}
        given: Any = texts | ({} if recall is None else {"recall": bool(recall)})
        return self.with_contents(replace(self.contents, **given))

    def __repr__(self) -> str:
        return f"<Draft of {len(self.variables):,} variables, with {len(self.problems):,} problems>"

    # What follows is for the page, and not for users.

    @property
    def storable(self) -> Any:
        """What `formats` can write."""
        if not self.problems:
            return self.network
        unfinished = Unfinished(self.contents.document())
        unfinished.toml = self.contents.toml
        return unfinished

    def with_contents(self, contents: Contents) -> Self:
        other = object.__new__(type(self))
        other.contents = contents
        return other

    def _with(self, entries: Mapping[str, Entry]) -> Self:
        return self.with_contents(reshaping.with_entries(self.contents, entries))

    def _rewritten(self, name: str, part: int | None, change: Callable[[Spec], Spec]) -> Definition:
        return reshaping.rewritten(self.contents, name, part, change)


def _known(kind: str) -> str:
    if not kind or kind not in FORMS:
        raise ModelError(f"There is no kind {kind!r}. {suggestion(kind, filter(None, FORMS))}")
    return kind
