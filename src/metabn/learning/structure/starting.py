"""Compiling the search takes ten seconds, so until that is done a small table goes without."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from metabn.background import meanwhile, rehearse
from metabn.compiling import interpreted, is_ready
from metabn.learning.structure.moves import improve

_SMALL = 1_000_000  # of `_work`: about as long in plain Python as compiling takes
_REHEARSAL = "mb.learn(mb.example('asia').sample(500_000), score='bic')"  # which is not small


def running(variables: int, rows: int) -> Callable[[Any], Any]:
    """What turns a kernel into the function to call. Either way the graph is the same."""
    if is_ready(improve) or variables**2 * (rows + 2000) > _SMALL:
        return lambda kernel: kernel
    return interpreted if _rehearsal().is_alive() else lambda kernel: kernel


_rehearsal = cache(partial(meanwhile, partial(rehearse, _REHEARSAL)))
