"""How kernels are compiled: once, on first use, into numba's cache."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from srcli import reporting

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that loops vectorise; infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Compile `function`. It releases the GIL, so threads can run it side by side."""
    compiler = numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    return cast(Function, compiler(function))


class _FirstCompileNotice(event.Listener):  # type: ignore[misc]
    told = False

    def on_start(self, _: object) -> None:
        if not self.told:
            self.told = True
            reporting.notice("compiling a solver for this machine; later runs will reuse it")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _FirstCompileNotice())
