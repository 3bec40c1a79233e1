"""The model file as JSON, with one row of a table on each line."""

import json
from typing import Any

from metabn.errors import FormatError
from metabn.formats.native.document import Document, from_document, to_document
from metabn.model import check_distinct
from metabn.network import Network

inline = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def read(text: str) -> Network:
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise FormatError(f"line {error.lineno}: {error.msg}, at column {error.colno}.") from None
    except ValueError:
        raise FormatError("It holds a whole number with too many digits.") from None
    network: Network = from_document(document)
    return network


def write(network: Network) -> str:
    return as_text(to_document(network))


def as_text(document: Document) -> str:
    return _lay_out(document, "\n") + "\n"


def _without_repeats(pairs: list[tuple[str, Any]]) -> Document:
    if len(mapping := dict(pairs)) < len(pairs):
        check_distinct(tuple(key for key, _ in pairs), "key")
    return mapping


def _lay_out(value: Any, newline: str) -> str:
    if isinstance(value, list) and len(value) > 20 and isinstance(value[0], str):
        return f"[{','.join(f'{newline}  {inline(each)}' for each in value)}{newline}]"
    if not isinstance(value, dict) or not value:
        return inline(value)
    deeper = newline + "  "
    entries = (f"{deeper}{inline(key)}: {_lay_out(each, deeper)}" for key, each in value.items())
    return f"{{{','.join(entries)}{newline}}}"
