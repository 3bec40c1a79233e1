"""Model files. The extension names the format, and `.gz` may follow it."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, cast
lazy import gzip
lazy import zlib

from metabn.errors import OWN_FILES, Error, FormatError, TooLarge, listing
from metabn.formats.kept.original import FORMATS, Original
from metabn.network import Network
lazy from metabn.dynamic.network import DynamicNetwork
lazy from metabn.files import replacing
lazy from metabn.formats.losses import left_behind
lazy from metabn.formats.markup import declared_encoding
lazy from metabn.formats.native.comments import with_comments
lazy from metabn.formats.native.document import Unfinished, to_document
lazy from metabn.formats.native.json import as_text
lazy from metabn.formats.source import NOT_TEXT
lazy from metabn.formats.uai.evidence import read
lazy from metabn.formats.xdsl.dynamic import write as write_over_time

MOST_BYTES = 500_000_000  # of a model file, once it is unpacked

_MODULES = {
    ".bif": "bif",
    **dict.fromkeys([".xml", ".xmlbif", ".bifxml", ".xml03"], "xmlbif"),
    **dict.fromkeys([".net", ".hugin", ".oobn"], "net"),
    ".xdsl": "xdsl",
    **dict.fromkeys([".dne", ".dnet"], "dne"),
    ".dsc": "dsc",
    ".uai": "uai",
    ".json": "native.json",
    ".toml": "native.toml",
}
_XML = {"xmlbif", "xdsl"}  # these declare their own encoding
_RESAVE = {".neta": ("Netica", ".dne"), ".hkb": ("Hugin", ".net"), ".dsl": ("GeNIe", ".xdsl")}


class _Format(Protocol):
    def read(self, text: str, **options: bool) -> Any: ...

    def write(self, network: Any) -> str: ...


def load(path: str | PathLike[str], *, encoding: str | None = None, blanks: bool = False) -> Any:
    """Read the model file at `path`, in the format that its extension names.

    Its `encoding` is by default UTF-8, or what XML declares. With `blanks`, a Netica node that has
    no table yet gets a uniform one, for `fit` to replace.

    >>> mb.save(mb.example("asia"), "asia.bif")
    >>> net = mb.load("asia.bif")
    """
    path = Path(path)
    module = _module(path)
    with _reading(path):
        data = _read_bytes(path)
        encoding = encoding or (declared_encoding(data) if module in _XML else "utf-8")
        options = {"blanks": blanks} if module == "dne" else {}
        network = _format(module).read(text := _decode(data, encoding), **options)
    if module in FORMATS:
        network.original = Original(
            module, text, encoding, network if isinstance(network, Network) else None
        )
    return network


def load_evidence(path: str | PathLike[str], network: Network) -> dict[str, str]:
    """The findings on `network` in the UAI evidence file at `path`, which counts from 0.

    >>> from pathlib import Path
    >>> _ = Path("case.evid").write_text("1 0 1")
    >>> mb.load_evidence("case.evid", mb.example("asia"))
    {'asia': 'no'}
    """
    with _reading(path := Path(path)):
        return read(_decode(_read_bytes(path), "utf-8"), network)


def save(network: Network | DynamicNetwork, path: str | PathLike[str]) -> None:
    """Write a `network` to `path`. An existing file is replaced only once the new one is whole.

    >>> mb.save(mb.example("asia"), "asia.toml")
    """
    if isinstance(network, str | PathLike):
        raise FormatError("`save` takes the network first, and then the path.")
    write_bytes(path := Path(path), as_bytes(network, path, _present))


def as_bytes(model: Any, path: Path, present: Callable[[Path], str] = lambda _: "") -> bytes:
    """A model, or the document of an unfinished one, as a file of this name would hold it."""
    writer = _format(module := _module(path))
    if not hasattr(writer, "write"):
        raise FormatError(f"Cannot write {path}: this format is only read. Try .bif or .net.")
    try:
        if module.startswith("native"):
            unfinished = isinstance(model, Unfinished)
            document = model.document if unfinished else to_document(model)
            if module == "native.toml":
                text = with_comments(document, model.toml or present(path), bool(model.toml))
            else:
                text = as_text(document)
            data = text.encode()
        elif isinstance(model, Unfinished):
            raise FormatError(
                f"{path.name} cannot hold an unfinished model. Only .toml and .json can."
            )
        elif not isinstance(model, Network):
            data = _over_time(model, module)
        else:
            data = _foreign(model, module)
            if lost := left_behind(model, module):
                message = f"{path.name} has no place for: {listing(lost, 30)}."
                warnings.warn(message, skip_file_prefixes=OWN_FILES)
    except UnicodeError as error:
        raise FormatError(f"Cannot write {path}: {_reason(error)}.") from None
    return gzip.compress(data, 6, mtime=0) if _is_packed(path) else data


def write_bytes(path: Path, data: bytes) -> None:
    try:
        with replacing(path) as partial:
            partial.write_bytes(data)
    except OSError as error:
        raise FormatError(f"Cannot write {path}: {_reason(error)}.") from None


def _foreign(network: Network, module: str) -> bytes:
    if (original := network.original) and original.format == module:
        errors = "xmlcharrefreplace" if module in _XML else "strict"
        return bytes(original.rewritten(network).encode(original.encoding, errors))
    return _format(module).write(network).encode()


def _over_time(network: DynamicNetwork, module: str) -> bytes:
    original = network.original if network.original and network.original.format == module else None
    text = None
    if original:
        with warnings.catch_warnings(action="ignore"):
            before = _format(module).read(original.text)
        about = [(each, each.title, each.note, each.labels) for each in (before, network)]
        text = original.text if about[0] == about[1] else None
    if text is None and module != "xdsl":
        raise FormatError(
            "A network over time is saved as .toml, .json or .xdsl. For others, unroll it."
        )
    text = text or write_over_time(network, original)
    return text.encode(original.encoding if original else "utf-8", "xmlcharrefreplace")


def survives_saving(path: str | PathLike[str]) -> bool:
    """Whether all that a model file holds would still be there, if its model were saved over it."""
    if (module := _module(path := Path(path))) in FORMATS or module.startswith("native"):
        return True
    return not re.search(
        r"//|/\*|<!--|\bproperty\b(?!>?\s*\"?(position|description|note) ?=|>\s*<)",
        _present(path),
        re.I,
    )


def _present(path: Path) -> str:
    """The text of the file that is about to be replaced, if there is one."""
    with suppress(OSError, Error, EOFError, zlib.error):
        return _decode(_read_bytes(path), "utf-8")
    return ""


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        raise FormatError(f"Cannot read {path}: {_reason(error)}.") from None
    except RecursionError:
        raise TooLarge(f"{path}: It is nested too deeply.") from None
    except Error as error:
        kind = TooLarge if isinstance(error, TooLarge) else FormatError
        raise kind(f"{path}: {error}") from (error if hasattr(error, "document") else None)


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _module(path: Path) -> str:
    extension = Path(path.stem if _is_packed(path) else path).suffix.lower()
    if extension in _RESAVE:
        program, other = _RESAVE[extension]
        raise FormatError(f"{path}: Only {program} reads {extension}. Save it there as {other}.")
    if extension not in _MODULES:
        raise FormatError(
            f"Cannot tell the format of {path}: its name must end in {', '.join(_MODULES)}, "
            "with or without .gz."
        )
    return _MODULES[extension]


def _format(module: str) -> _Format:
    return cast(_Format, import_module(f"{__name__}.{module}"))


def _read_bytes(path: Path) -> bytes:
    data = bytearray()
    with gzip.open(path) if _is_packed(path) else path.open("rb") as file:
        while block := file.read(1 << 22):
            data += block
            if len(data) > MOST_BYTES:
                raise TooLarge(f"The file holds over {MOST_BYTES // 10**6} MB, which is the limit.")
    return bytes(data)


def _decode(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FormatError(f"line {line}: {NOT_TEXT.replace('UTF-8', encoding.upper())}") from None
    except LookupError, UnicodeError:
        raise FormatError(f"line 1: There is no encoding {encoding!r:.60}.") from None


def _reason(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error)
