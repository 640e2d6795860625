"""How kernels are compiled: once, on first use, into numba's cache."""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from srcli import reporting
from srcli.arrays import Floats

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that loops vectorise; infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile `function`. It releases the GIL, so threads can run it side by side."""
    return _compiled(function)


def inner_kernel(function: Function) -> Function:
    """A kernel that makes no arrays, and so need not count references to them.

    The counts are atomic, and would take a quarter of the time of a solver's many small calls.
    """
    return _compiled(function, _nrt=False)


def _compiled(function: Function, **options: bool) -> Function:
    compiled = numba.njit(**_OPTIONS, **options)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # Neither the install nor the home folder can be written to.
        _NOTICE.outlook = "set NUMBA_CACHE_DIR to a folder in which later runs can find it"
    return cast(Function, compiled)


def aligned_zeros(*shape: int) -> Floats:
    """Float64 zeros that start on a cache line, so that no vector load straddles two."""
    count = math.prod(shape)
    memory = np.zeros(count + 7)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + count].reshape(shape)


class _FirstCompileNotice(event.Listener):  # type: ignore[misc]
    told = False
    outlook = "later runs will reuse it"

    def on_start(self, _: object) -> None:
        if not self.told:
            self.told = True
            reporting.notice(f"compiling a solver for this machine; {self.outlook}")

    def on_end(self, _: object) -> None:
        pass


_NOTICE = _FirstCompileNotice()
event.register("numba:compile", _NOTICE)
