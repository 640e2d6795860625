"""The cache of compiled kernels."""

import os
import subprocess
import sys

import pytest

CALLER = """
from callee import factor
from srcli import reporting
from srcli.solvers.compiled import jitted

reporting.notice = print

@jitted
def scaled(x):
    return factor() * x

print(scaled(2))
"""
CALLEE = """
from srcli.solvers.compiled import jitted

@jitted
def factor():
    return {}
"""


@pytest.fixture
def run(tmp_path):
    """Install a caller and a callee where nothing can be written, and run them."""
    (tmp_path / "caller.py").write_text(CALLER)
    # A file in the place of a folder stops even root from writing there.
    (tmp_path / "__pycache__").touch()

    def run(factor, home):
        (tmp_path / "callee.py").write_text(CALLEE.format(factor))
        env = {name: os.environ.get(name, "") for name in ("PATH", "PYTHONPATH")}
        env["HOME"] = str(tmp_path / home)
        command = sys.executable, tmp_path / "caller.py"
        return subprocess.check_output(command, env=env, text=True).splitlines()

    return run


def test_kernels_are_reused_until_any_of_their_source_changes(run):
    notice, result = run(3, "home")
    assert ("compiling a solver" in notice, result) == (True, "6")
    assert run(3, "home") == ["6"]
    assert run(4, "home")[-1] == "8"


def test_kernels_run_where_no_cache_can_be_written(run):
    notice, result = run(3, "__pycache__")
    assert ("NUMBA_CACHE_DIR" in notice, result) == (True, "6")
