"""How the large solvers are compiled: once, on first use, into numba's cache.

They make their own arrays and call BLAS, which `native` kernels cannot do.
"""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from srcli import reporting
from srcli.native import NUMBA_OPTIONS

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, **NUMBA_OPTIONS}


def jitted(function: Function) -> Function:
    """Compile `function`. It releases the GIL, so threads can run it side by side."""
    return _compiled(function)


def jitted_inner(function: Function) -> Function:
    """A kernel that makes no arrays, and so need not count references to them.

    The counts are atomic, and would add over a tenth to the time of a solver's many small calls.
    """
    return _compiled(function, _nrt=False)


def _compiled(function: Function, **options: bool) -> Function:
    # numba files its cache under the function's name, and renews it only when that function's own
    # file changes. The code that it calls, and the options above, are compiled in too.
    function.__qualname__ += f"_{_fingerprint(Path(function.__code__.co_filename).parent)}"
    compiled = numba.njit(**_OPTIONS, **options)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # Neither the install nor the home folder can be written to.
        _NOTICE.outlook = "set NUMBA_CACHE_DIR to a folder in which later runs can find it"
    _NOTICE.kernels.add(compiled)
    return cast(Function, compiled)


@cache
def _fingerprint(folder: Path) -> str:
    """A digest of the source that a kernel in `folder` may call: its neighbours and the solvers."""
    files = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


class _FirstCompileNotice(event.Listener):  # type: ignore[misc]
    def __init__(self) -> None:
        self.kernels: set[object] = set()
        self.outlook = "later runs will reuse it"
        self.told = False

    def on_start(self, started: Any) -> None:
        if not self.told and started.data["dispatcher"] in self.kernels:
            self.told = True
            reporting.notice(f"compiling a solver for this machine; {self.outlook}")

    def on_end(self, _: object) -> None:
        pass


_NOTICE = _FirstCompileNotice()
event.register("numba:compile", _NOTICE)
