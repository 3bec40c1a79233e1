"""Compiling the search takes ten seconds, so until that is done a small table goes without."""

from collections.abc import Callable
from functools import cache, partial

from metabn.background import meanwhile, rehearse
from metabn.compiling import interpreted, is_ready
from metabn.learning.structure.moves import improve

SMALL = 5_000_000  # of `work`: about as long in plain Python as compiling takes

# No table is small there, or it would start a rehearsal of its own.
_REHEARSAL = (
    f"import {__name__} as starting; starting.SMALL = 0; "
    "mb.learn(mb.example('asia').sample(100, seed=0))"
)
_rehearsal = cache(partial(meanwhile, partial(rehearse, _REHEARSAL)))


def runnable[**P, R](kernel: Callable[P, R], variables: int, rows: int) -> Callable[P, R]:
    """The kernel, or its plain form. Either way the graph is the same."""
    work = variables**2 * (rows + 2000)
    if work > SMALL or _was_ready() or not _rehearsal().is_alive():
        return kernel
    return interpreted(kernel)


@cache
def _was_ready() -> bool:
    return is_ready(improve)
