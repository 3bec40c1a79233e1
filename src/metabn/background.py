"""Getting compiled code ready while the program goes on answering."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from threading import Lock, Thread, main_thread
lazy import subprocess

# NumPy lets go of the GIL in each large call, and would wait 5 ms to have it back.
_SWITCH_SECONDS = 2e-4

_turn = Lock()
if hasattr(os, "register_at_fork"):  # a child would inherit the locks of a half-done import
    os.register_at_fork(
        before=_turn.acquire, after_in_parent=_turn.release, after_in_child=_turn.release
    )


def meanwhile(work: Callable[[], object]) -> Thread:
    """Do work that only saves time, a job at a time. A program's end waits for one at most."""

    def run() -> None:
        with _turn, suppress(MemoryError):
            if not main_thread().is_alive():
                return
            usual = sys.getswitchinterval()
            sys.setswitchinterval(min(usual, _SWITCH_SECONDS))
            try:
                work()
            finally:
                sys.setswitchinterval(usual)

    thread = Thread(target=run, name="metabn-compiling", daemon=False)
    with suppress(RuntimeError):  # there are no threads to be had
        thread.start()
    return thread


def rehearse(script: str) -> bool:
    """Fill numba's cache by running this in another process. It is False if the program ends first.

    In a thread, numba would take half of the GIL for seconds, and swap the warning filters.
    """
    if getattr(sys, "frozen", False):  # its executable is the application itself
        return True
    command = [sys.executable, "-P", "-c", f"import metabn as mb; {script}"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path)))}
    nowhere = subprocess.DEVNULL
    with (
        suppress(OSError),
        subprocess.Popen(
            command, stdin=nowhere, stdout=nowhere, stderr=nowhere, env=environment
        ) as child,
    ):
        while main_thread().is_alive() and child.poll() is None:
            main_thread().join(0.05)
        child.kill()
    return main_thread().is_alive()
