"""The numbers of a distribution that are not chances, each with a way to change it."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial, reduce
from operator import getitem
from typing import Any, NamedTuple

lazy from metabn.model.distribution import Distribution

Path = tuple[str | int, ...]


class Setting(NamedTuple):
    words: str  # which number it is, within its variable
    value: float
    changed: Callable[[float], Distribution]  # the distribution with another value there


def settings_of(distribution: Distribution) -> list[Setting]:
    """Those of its parts, or else the numbers under its `adjustable` arguments."""
    if parts := distribution.parts:
        return [
            Setting(
                f"{each.words}{_place(distribution, part)}",
                each.value,
                partial(_with_part, distribution, i, each.changed),
            )
            for i, part in enumerate(parts)
            for each in part.settings
        ]
    arguments = distribution.arguments() if distribution.adjustable else {}
    return [
        Setting(_words(path), value, partial(_with_number, distribution, arguments, path))
        for key in distribution.adjustable
        for path, value in _numbers(arguments.get(key), (key,))
    ]


def _numbers(value: Any, path: Path) -> Iterator[tuple[Path, float]]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _numbers(each, (*path, key))
    elif isinstance(value, list):  # of terms, each of which starts with its weight
        yield from (((*path, i, 0), term[0]) for i, term in enumerate(value))
    elif isinstance(value, float):
        yield path, value


def _words(path: Path) -> str:
    match path:
        case ("scores", state, *rest):
            return f"{_words(tuple(rest))} for {state}"
        case ("weights", *names):
            return f"weight of {'='.join(map(str, names))}"
        case ("terms", int(i), _):
            return f"weight of term {i + 1}"
    return " ".join(map(str, path))


def _place(whole: Distribution, part: Distribution) -> str:
    keys = [key for key, each in whole.candidates.items() if each is part]
    states = " or ".join(key if isinstance(key, str) else "/".join(key) for key in keys)
    return f" if {'/'.join(whole.selector)}={states}" if keys else ""


def _with_part(
    whole: Distribution, i: int, changed: Callable[[float], Distribution], value: float
) -> Distribution:
    return whole.of_pieces([*whole.parts[:i], changed(value), *whole.parts[i + 1 :]])


def _with_number(
    distribution: Distribution, arguments: dict[str, Any], path: Path, value: float
) -> Distribution:
    arguments = deepcopy(arguments)
    holder: Any = reduce(getitem, path[:-1], arguments)  # type: ignore[arg-type]
    holder[path[-1]] = value
    return type(distribution)(**arguments)
