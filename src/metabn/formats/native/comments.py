"""Rewriting a model file in TOML, with its owner's comments, order and spelling."""

import re
import tomllib
import warnings
from contextlib import suppress
from typing import Any

lazy import tomlkit
lazy from tomlkit.exceptions import TOMLKitError

from metabn.errors import OWN_FILES, Error
from metabn.formats.native.document import Document, from_document, to_document
from metabn.formats.native.toml import as_text

_STRING_OR_COMMENT = re.compile(
    r'''"""(?s:.*?)"""|\'\'\'(?s:.*?)\'\'\'|"(?:[^"\\\n]++|\\.)*+"|\'[^\'\n]*+\'|(#.*)'''
)
# tomlkit counts the comments above a header to the section before it, so they ride on the header.
_ABOVE_HEADER = re.compile(r"^((?:[ \t]*+#.*\n)++)([ \t]*+\[.*)", re.MULTILINE)
_ATTACHED = re.compile(r"^(.*?) #\ue000(.*)", re.MULTILINE)
_BY_HAND = 100_000  # characters, beyond which a file with no comment was written by a program


def with_comments(new: Document, text: str, is_own: bool) -> str:
    """`text` is the file that the document replaces or, if it `is_own`, that it came from."""
    fresh = as_text(new)
    comments = list(filter(None, _STRING_OR_COMMENT.findall(text))) if "#" in text else []
    if not text or text == fresh or not (comments or (is_own and len(text) < _BY_HAND)):
        return fresh
    with suppress(Error, ValueError, TOMLKitError), warnings.catch_warnings(action="ignore"):
        old = _meaning(text)
        if not comments and text == as_text(old):
            return fresh
        document = tomlkit.parse(_ABOVE_HEADER.sub(_attached, text.replace("\r\n", "\n")))
        _update(document, old, new, forced=document["metabn"] != new["metabn"])
        merged = _ATTACHED.sub(_detached, tomlkit.dumps(document))
        if new.get("unfinished") or _meaning(merged) == new:
            kept = set(_STRING_OR_COMMENT.findall(merged))
            return merged + _orphans([each for each in comments if each not in kept])
    if comments:
        message = "The file could not keep its layout, so its comments are now at its end."
        warnings.warn(message, skip_file_prefixes=OWN_FILES)
    return fresh + _orphans(comments)


def _meaning(text: str) -> Document:
    document = tomllib.loads(text)
    return document if document.get("unfinished") else to_document(from_document(document))


def _attached(found: re.Match[str]) -> str:
    return f"{found[2]} #\ue000" + found[1].replace("\n", "\ue000")


def _detached(found: re.Match[str]) -> str:
    return found[2].replace("\ue000", "\n") + found[1]


def _orphans(comments: list[str]) -> str:
    """Those whose keys are gone."""
    return "".join(["\n", *[f"{each}\n" for each in comments]]) if comments else ""


def _update(own: Any, old: Document, new: Document, forced: bool) -> None:
    """Only what changed is written. With `forced`, so is what an older version left unsaid."""
    rows_by_name = "rows" in own and "states" not in own
    if rows_by_name and old.get("states") == new.get("states") and "rows" in new:
        old, new = (each | {"rows": _by_name(each["rows"], new["states"])} for each in (old, new))
    for key in [key for key in own if key not in new and (key in old or old != new)]:
        del own[key]
    for key, value in new.items():
        before = old.get(key)
        if isinstance(value, dict) and isinstance(before, dict) and isinstance(own.get(key), dict):
            if forced or before != value:
                _update(own[key], before, value, forced)
        elif before != value or (forced and key in ("metabn", "makes")):
            own[key] = _laid_out(value)
        elif key in own and isinstance(value, dict) and old != new:
            own[key] = value


def _by_name(rows: Any, states: list[str]) -> Any:
    if isinstance(rows, dict):
        return {key: _by_name(each, states) for key, each in rows.items()}
    return dict(zip(states, rows, strict=True))


def _laid_out(value: Any) -> Any:
    if isinstance(value, list) and len(value) > 20 and isinstance(value[0], str):
        (lines := tomlkit.array()).extend(value)
        return lines.multiline(True)
    return value
