"""The columns of values that families take and give, and how they mark what is not a value."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metabn.model.factor import ROUNDING, Floats

Column = NDArray[Any]  # state codes of a discrete variable, or numbers of a continuous one

Realised = tuple[Column, Floats]  # values, and log weights that are NaN where it is undefined

# Added to the log of a point mass where other cases have densities, so that it outweighs them all.
POINT = 1e4

_LENIENT = ContextVar("lenient", default=False)
is_lenient = _LENIENT.get


@contextmanager
def lenient() -> Iterator[None]:
    """Within this, a case in which a distribution is undefined gives NaN and not an error."""
    with _LENIENT.set(True), np.errstate(all="ignore"):
        yield


def is_unknown(column: Column) -> Column:
    """An empty cell is NaN among numbers, and -1 among codes."""
    return np.isnan(column) if column.dtype.kind == "f" else column < 0


def log_match(own: Column, value: Floats) -> Floats:
    """The log mass of a variable that can only take this value, up to rounding."""
    return np.where(
        np.isnan(value), np.nan, np.where(np.isclose(own, value, ROUNDING, 0), 0, -np.inf)
    )
