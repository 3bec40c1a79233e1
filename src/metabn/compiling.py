"""The one way in to numba. Importing this costs about a second, so only kernels do."""

# mypy: allow-untyped-calls

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import FunctionType
from typing import Any, cast

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher

# Sums may be reordered so that they vectorise; infinities keep their meaning, as logs need.
_FASTMATH = {"reassoc", "contract"}


class _ForgivingCache(FunctionCache):
    """A damaged or full cache costs a compilation, and never an answer."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()  # an empty index, so that the kernel can be saved anew
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def kernel[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first call, without the GIL, and cached on disk wherever that is possible."""
    compiled: Any = njit(nogil=True, fastmath=_FASTMATH, error_model="numpy")(function)
    with suppress(RuntimeError, OSError):  # a read-only install with no usable home folder
        compiled._cache = _ForgivingCache(function)
    return cast(Callable[P, R], compiled)


def is_ready(compiled: Any) -> bool:
    """Whether a kernel can run without being compiled first."""
    if not hasattr(compiled, "signatures"):  # numba is switched off
        return True
    with suppress(Exception):  # there may be no cache, or a damaged one
        return bool(compiled.signatures or compiled._cache._cache_file._load_index())
    return False


@cache
def interpreted[**P, R](compiled: Callable[P, R]) -> Callable[P, R]:
    """A kernel as plain Python, with those that it calls. Its integers wrap round as numba's do."""
    return np.errstate(all="ignore")(cast(Callable[P, R], _plain(compiled)))


@cache
def _plain(compiled: Any) -> Any:
    if not isinstance(compiled, Dispatcher):
        return compiled
    code, names = compiled.py_func.__code__, compiled.py_func.__globals__
    called = [name for name in code.co_names if isinstance(names.get(name), Dispatcher)]
    return FunctionType(code, names | {name: _plain(names[name]) for name in called})
