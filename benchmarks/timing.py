"""Time two ways to one result."""

import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")

_RUNS = 15
_ENOUGH_SECONDS = 15.0


class Row(NamedTuple):
    """One comparison. Times are in seconds, for one `unit` of work."""

    work: str
    peer: str
    ours: float
    theirs: float
    target: float
    unit: str = "run"
    # Evidence that both sides did the same job.
    check: str = ""

    @property
    def speedup(self) -> float:
        return self.theirs / self.ours


def best_time(
    work: Callable[[], Result], before: Callable[[], None] = lambda: None
) -> tuple[float, Result]:
    """The shortest of up to 15 runs (fewer for slow work), and the result."""
    times: list[float] = []
    while len(times) < _RUNS and sum(times) < _ENOUGH_SECONDS:
        before()
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result
