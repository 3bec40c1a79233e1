"""Numbers as people type and paste them."""

from math import isfinite
from numbers import Real

from metabn.errors import DataError, ModelError
from metabn.spelling import Stated, folded, numeral

MISSING, REST = "?", "rest"

type Cell = float | str | None  # a number, MISSING, REST, or nothing where that has a meaning


def cell_from(typed: object, decimal: str | None = None) -> Cell:
    """It takes 0.25, 0,25, 25%, 1/4 and "rest". What is empty gives None."""
    if isinstance(typed, Real) and isfinite(typed):
        return float(typed)
    text = "" if typed is None else folded(str(typed))
    if text in ("", MISSING):
        return None
    if text in (REST, "the rest", "r", "="):
        return REST
    top, slash, bottom = text.removesuffix("%").partition("/")
    try:
        parts = [
            numeral(part, decimal and Stated(decimal)) for part in (top, bottom if slash else "1")
        ]
    except DataError as doubt:
        raise ModelError(f"{str(doubt).partition('. ')[0]}. Type it without a comma.") from None
    if not (
        parts[0]
        and parts[1]
        and float(parts[1])
        and isfinite(x := float(parts[0]) / float(parts[1]))
    ):
        raise ModelError(f"{typed!r:.60} is not a number. Type one such as 0.25, 25% or 1/4.")
    return float(f"{x / 100:.15g}") if text.endswith("%") else x
