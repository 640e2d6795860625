"""Spread work over threads, with BLAS held to one thread in each so that they don't compete."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from srcli.runtime.machine import machine_cpus

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORKER = "srcli-worker"
# A library reads its variable when it is loaded, which for scipy's BLAS is long after start-up.
_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS")
_LARGEST_SERIAL_FACTORISATION = 2048
_jobs: int | None = None


def set_jobs(count: int | None) -> None:
    """Use this many threads, here and in BLAS; None means every CPU that the process may use."""
    global _jobs
    _jobs = count
    _blas().limit(limits=jobs())
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(jobs())))


def jobs() -> int:
    """The number of threads to use."""
    return _jobs or machine_cpus()


def thread_map(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `work(item)` in order, running only a few items ahead of the reader."""
    if jobs() == 1 or threading.current_thread().name.startswith(_WORKER):
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(jobs(), _WORKER)
    try:
        with _blas().limit(limits=1):
            for future in ahead((pool.submit(work, item) for item in items), 2 * jobs()):
                yield future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def ahead(items: Iterable[Item], count: int) -> Iterator[Item]:
    """Yield the items, having drawn `count` more: lazily submitted tasks are then under way."""
    pending: deque[Item] = deque()
    for item in items:
        pending.append(item)
        if len(pending) > count:
            yield pending.popleft()
    while pending:
        yield pending.popleft()


def factorising(side: int) -> AbstractContextManager[object]:
    """Hold BLAS to one thread for a matrix factorisation, unless it is a large one.

    Its threads meet at every column, so on a busy machine they wait far longer than they work.
    """
    return _blas().limit(limits=1) if side <= _LARGEST_SERIAL_FACTORISATION else nullcontext()


def _blas() -> ThreadpoolController:
    # Finding the loaded libraries takes milliseconds, and only an import can add one.
    return _libraries(len(sys.modules))


@lru_cache(maxsize=1)
def _libraries(_modules: int) -> ThreadpoolController:
    return ThreadpoolController()


def chunks(count: int, most: int) -> list[slice]:
    """Cut `count` rows into runs of at most `most`, as many for each thread as for the next."""
    rounds = max(-(-count // (most * jobs())), 1)
    length = max(-(-count // (rounds * jobs())), 1)
    return [slice(start, min(start + length, count)) for start in range(0, count, length)]
