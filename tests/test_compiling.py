"""Trouble with numba's cache costs a compilation, and never an answer."""

import os
import subprocess
import sys

import pytest

import metabn as mb
from metabn.background import meanwhile, rehearse

pytestmark = pytest.mark.compiled

SCRIPT = """
import resource, signal, sys
from metabn.compiling import kernel

if sys.argv[1] == "full":  # as on a full disk, a file can be made but not written
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

@kernel
def double(x):
    return 2 * x

print(double(21), len(double.stats.cache_hits))
"""


@pytest.mark.parametrize("damage", ["full", "*.nbi", "*.nbc"])
def test_a_damaged_cache(damage, tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)

    def run(mode=""):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, script, mode]
        return subprocess.run(command, env=environment, capture_output=True, text=True).stdout

    assert run(damage) == "42 0\n"
    for path in list(tmp_path.rglob(damage)):
        path.write_bytes(b"")
    assert [run(), run()] == ["42 0\n", "42 1\n"]  # and it mends itself


FIRST_USE = """
import metabn as mb
from metabn.learning.structure.moves import improve

net = mb.learn(mb.example("harvest").sample(200, seed=0))
print(sorted(net.graph.arcs), round(net.report.score, 6), bool(improve.signatures))
"""


def test_a_small_table_is_learned_before_the_search_is_compiled(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    out = subprocess.check_output([sys.executable, "-c", FIRST_USE], env=environment, text=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("metabn.learning.structure.starting.SMALL", 0)
        net = mb.learn(mb.example("harvest").sample(200, seed=0))
    assert out == f"{sorted(net.graph.arcs)} {round(net.report.score, 6)} False\n"


def test_a_rehearsal_fills_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    meanwhile(lambda: rehearse("mb.example('asia').compile()")).join()
    assert list(tmp_path.rglob("*sum_forward*.nbi"))
