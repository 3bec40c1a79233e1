"""The versions of one model that the page's tabs have made, and the file that they belong to."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from threading import RLock
from typing import Any

from metabn.editing.draft import Draft
from metabn.errors import Error, EvidenceError, FormatError, TooLarge, suggestion
from metabn.formats import as_bytes, survives_saving, write_bytes
from metabn.view.page.question import Question
from metabn.view.page.version import Version

_MOST_VERSIONS, _MOST_WARM = 1000, 4
_WORTH_COMPILING = 200  # variables
_EDITS = {name for name, each in vars(Draft).items() if callable(each) and name[0] != "_"}
_EDITS -= {"save", "sheets", "with_contents"}


class Gone(Error):
    """The server does not know the version that a request is about."""


class Conflict(Error):
    """The file is not as it was when a tab read it."""


class Doubt(Error):
    """Saving would lose something, so the user has to agree first."""


class Session:
    def __init__(self, draft: Draft, path: Path | None, encoding: str | None = None) -> None:
        self.path, self._encoding, self._lock = path and path.absolute(), encoding, RLock()
        self._versions: dict[str, Version] = {}
        self._warm: list[Version] = []
        self.stamp, self.saved = self._on_disk(), self._keep(Version(draft))
        named = str(self.path or (draft.contents.title, draft.variables))
        self.key = sha256(named.encode(errors="replace")).hexdigest()[:16]  # of work in the browser
        if len(draft.variables) >= _WORTH_COMPILING and not draft.contents.is_dynamic:
            with suppress(TooLarge):  # now, and not as a stall in the middle of the clicking
                self.saved.network(0).compile()

    def version(self, question: Question, field: str = "model") -> Version:
        with self._lock:
            if (version := self._versions.get(question.get(field, self.saved.id))) is None:
                raise Gone("This tab shows a model that the server no longer has. Reload the page.")
            self._warm = [*[each for each in self._warm if each is not version], version]
            version.engine = version.engine or self._warm[0].engine
            if len(self._warm) > _MOST_WARM and (cold := self._warm.pop(0)) is not self.saved:
                cold.forget()
            return version

    def status(self) -> dict[str, Any]:
        """It reads the file again, if something else has written it."""
        with self._lock, _said() as notes:
            if self.path and (stamp := self._on_disk()) not in (self.stamp, ""):
                try:
                    draft = Draft.open(self.path, encoding=self._encoding)
                    self.stamp, self.saved = stamp, self._keep(Version(draft))
                except Error as error:
                    notes.append(f"The file has changed, and cannot be read. {error}")
            about = {"file": self.path and self.path.name, "key": self.key, "notes": notes}
            return about | {"stamp": self.stamp, "on_disk": self._on_disk(), "saved": self.saved.id}

    def shown(self, version: Version, question: Question) -> dict[str, Any]:
        """With what a browser must keep to bring this version back after the server has stopped."""
        since, base = self._versions.get(question.get("since", "")), self.saved
        changes = None
        if version is not base:
            with suppress(Error):  # a Python function cannot be kept
                changes = version.contents.changes_since(base.contents)
        return version.view(since) | {"changes": changes, "stamp": self.stamp}

    def edit(self, question: Question) -> dict[str, Any]:
        version = self.version(question)
        with self._lock, _said() as notes:
            if changes := question.get("changes"):
                restored = version.draft.with_contents(version.contents.with_changes(changes))
                moved = any(each.label.position for each in restored.contents.entries.values())
                version = Version(
                    restored, version, afresh=moved or restored.variables != version.draft.variables
                )
            for edit in question.get("edits", ()):
                version = _edited(version, edit, question)
            return self.shown(self._keep(version), question) | {"notes": notes}

    def save(self, question: Question) -> dict[str, Any]:
        """Only ever to the file that the server was started on."""
        version, anyway = self.version(question), question.get("anyway", False)
        with self._lock, _said() as notes:
            if not (path := self.path):
                version.draft.network  # noqa: B018  # the program gets only a finished one
            else:
                if (
                    self._on_disk() not in (question.get("stamp"), "")
                    or question.get("stamp") is None
                ):
                    raise Conflict(f"{path.name} has changed on disk, or in another tab.")
                data = as_bytes(version.draft.storable, path)
                if path.exists() and not survives_saving(path):
                    notes.append(f"The comments and properties in {path.name} would be dropped.")
                if notes and not anyway:
                    raise Doubt(" ".join(notes))
                write_bytes(path, data)
            self.stamp, self.saved = self._on_disk() or version.id, version
            return {"stamp": self.stamp, "saved": version.id}

    def download(self, question: Question) -> tuple[bytes, str, list[str]]:
        if not str(format := question.get("format", "toml")).isalnum():
            raise FormatError(f"There is no format {format!r:.40}.")
        with self._lock, _said() as notes:
            data = as_bytes(self.version(question).draft.storable, Path(f"model.{format}"))
        return data, "application/octet-stream", notes

    def _keep(self, version: Version) -> Version:
        self._versions[version.id] = version
        if len(self._versions) > _MOST_VERSIONS:
            del self._versions[next(each for each in self._versions if each != self.saved.id)]
        return version

    def _on_disk(self) -> str:
        with suppress(OSError):
            return sha256(self.path.read_bytes()).hexdigest() if self.path else ""
        return ""


def _edited(version: Version, edit: Any, question: Question) -> Version:
    """Each is a method of `Draft`, with its arguments. Positions come as points on the page."""
    draft, placement = version.draft, version.placement
    try:
        name, arguments = edit["op"], {key: x for key, x in edit.items() if key != "op"}
        if name == "arrange":
            bare = {
                n: replace(e, label=e.label._replace(position=None))
                for n, e in draft.contents.entries.items()
            }
            laid = Version(
                draft.with_contents(replace(draft.contents, entries=bare)), version, True
            )
            return Version(draft.move({n: box.centre for n, box in laid.boxes.items()}), laid, True)
        if name not in _EDITS:
            raise EvidenceError(f"There is no edit {name!r}. {suggestion(name, sorted(_EDITS))}")
        if (
            name in ("add", "move") and not placement.uses_positions
        ):  # the others stay where they are
            draft = draft.move(
                {n: placement.position(box.centre) for n, box in version.boxes.items()}
            )
        if name == "add":
            arguments["position"] = placement.position(arguments.get("position", (0, 0)))
        elif name == "move":
            points = arguments["positions"].items()
            arguments["positions"] = {
                n: placement.position(at, version.faces[n].node.sheet) for n, at in points
            }
        elif name == "set_scenario" and "findings" not in arguments:
            if question.do:
                raise EvidenceError(
                    "A scenario holds what is observed, and not what is forced. Clear that first. "
                    "To compare acts, add a decision and set its options."
                )
            arguments["findings"] = version.findings(question)[1]
        return Version(getattr(draft, name)(**arguments), version)
    except Error:
        raise
    except AttributeError, LookupError, TypeError, ValueError:
        raise EvidenceError(f"This edit is malformed: {edit!r:.200}") from None


@contextmanager
def _said() -> Iterator[list[str]]:
    """The warnings within, as they come."""
    notes: list[str] = []
    with warnings.catch_warnings(action="always", category=UserWarning):
        warnings.showwarning = lambda message, *_: notes.append(str(message))
        yield notes
