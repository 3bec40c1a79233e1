"""Small networks to try things on."""

from importlib import import_module
from typing import Any

from metabn.errors import UnknownName, suggestion

# Each example is the function of that name in that module.
EXAMPLES = {
    "wealth": "metanetworks",
    "work": "metanetworks",
    "fever": "hybrid",
    "harvest": "hybrid",
    "cancer": "hybrid",
    "burglary": "textbook",
    "dentist": "textbook",
    "office": "textbook",
    "sprinkler": "textbook",
    "asia": "textbook",
    "astronomers": "astronomers",
    "wildcatter": "diagrams",
    "loading-dock": "diagrams",
    "two-plants": "diagrams",
}

OVER_TIME = {"weather": "weather"}


def example(name: str) -> Any:
    """The built-in network of this `name`. `metabn examples` lists them.

    >>> net = mb.example("burglary")
    """
    if name not in (homes := EXAMPLES | OVER_TIME):
        raise UnknownName(f"There is no example {name!r}. {suggestion(name, homes)}")
    return getattr(import_module(f"{__name__}.{homes[name]}"), name.replace("-", "_"))()
