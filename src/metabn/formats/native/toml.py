"""The model file as TOML: a section for each distribution, and a dotted key for each row."""

import re
import tomllib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from metabn.errors import FormatError, TooLarge
from metabn.formats.native.document import Document, Unfinished, from_document, to_document
from metabn.formats.native.json import inline
from metabn.network import Network

_MOST_DOTS = 200  # parts of one key; the parser is quadratic in them
_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_LONG_KEY = re.compile(rf"(?:^|[\[{{,])[ \t]*+(?:{_PART}[ \t]*+\.[ \t]*+){{{_MOST_DOTS}}}", re.M)

_OVER_TIME = ("start", "once")

Path = tuple[str, ...]


def read(text: str) -> Network:
    if long := _LONG_KEY.search(text):
        line = text.count("\n", 0, long.start()) + 1
        raise TooLarge(f"line {line}: A key may have {_MOST_DOTS} parts at most.")
    try:
        document = tomllib.loads(text)
    except ValueError as error:
        raise FormatError(f"{error}.") from None
    try:
        network: Network = from_document(document)
    except Unfinished as error:
        error.toml = text
        raise
    network.toml = text
    return network


def write(network: Network) -> str:
    return as_text(to_document(network))


def as_text(document: Document) -> str:
    model = {k: v for k, v in document.items() if k not in ("scenarios", "original", *_OVER_TIME)}
    lines = list(_section(model, (), "variables"))
    for key in filter(document.__contains__, _OVER_TIME):
        lines += [] if document[key] else [f"\n[{key}]"]
        for name, spec in document[key].items():
            lines += _section(spec, (key, name), "candidates")
    last: dict[Path, Document] = {
        ("scenarios", title): each for title, each in document.get("scenarios", {}).items()
    }
    if "original" in document:
        last["original",] = document["original"]
    for path, spec in last.items():
        lines.append(f"\n[{_dotted(path)}]")
        lines += [line for key, value in spec.items() for line in _assignments((key,), value)]
    return "\n".join(lines) + "\n"


def _section(spec: Document, path: Path, holder: str) -> Iterator[str]:
    """Its own keys, then a section for each distribution under the key `holder`."""
    if path:
        yield f"\n[{_dotted(path)}]"
    for key, value in spec.items():
        if key != holder or not value:
            yield from _assignments((key,), value)
    selector = spec.get("selector", "")
    depth = 1 if isinstance(selector, str) else len(selector)
    for inner_path, inner in _below(spec.get(holder, {}), (*path, holder), depth):
        yield from _section(inner, inner_path, "candidates")


def _below(specs: Document, path: Path, depth: int) -> Iterator[tuple[Path, Document]]:
    for key, spec in specs.items():
        yield from _below(spec, (*path, key), depth - 1) if depth > 1 else [((*path, key), spec)]


def _assignments(path: Path, value: Any) -> Iterator[str]:
    if isinstance(value, dict) and value:
        for key, each in value.items():
            yield from _assignments((*path, key), each)
    elif path[-1] in ("terms", "lines", "precision") and isinstance(value, list):
        yield from [f"{_dotted(path)} = [", *[f"  {_value(term)}," for term in value], "]"]
    else:
        yield f"{_dotted(path)} = {_value(value)}"


def _dotted(path: Path) -> str:
    return ".".join(map(_key, path))


@lru_cache(maxsize=4096)
def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: Any) -> str:
    """JSON's strings, numbers and lists are TOML's too, but for one control character."""
    return inline(value).replace("\x7f", "\\u007f")


def with_variable(network: Network, name: str, keys: str) -> Network:
    """The network with one more variable, whose keys are as they would stand in an inline table."""
    if name in network:
        raise FormatError(f"There is already a variable {name!r}.")
    try:
        document = to_document(network)
        document["variables"][name] = tomllib.loads(f"keys = {{{keys}}}")["keys"]
        document.pop("original", None)
        added: Network = from_document(document)
        added.original, added.toml = network.original, network.toml
        return added
    except tomllib.TOMLDecodeError as error:
        raise FormatError(f"Cannot read {keys!r:.200} as TOML keys: {error.msg}.") from None
