"""Spread work over threads, with BLAS held to one thread in each so that they don't compete."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController, threadpool_limits

from srcli.machine import machine_cpus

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
    threadpool_limits(jobs())
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(jobs())))


def jobs() -> int:
    """The number of threads to use."""
    return _jobs or machine_cpus()


def thread_map(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `work(item)` in order, running only a few items ahead of the reader."""
    if jobs() == 1 or threading.current_thread().name.startswith(_WORKER):
        yield from map(work, items)
        return
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(jobs(), _WORKER)
    try:
        with threadpool_limits(1):
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) > 2 * jobs():
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def factorising(side: int) -> AbstractContextManager[object]:
    """Hold BLAS to one thread for a matrix factorisation, unless it is a large one.

    Its threads meet at every column, so on a busy machine they wait far longer than they work.
    """
    return _blas().limit(limits=1) if side <= _LARGEST_SERIAL_FACTORISATION else nullcontext()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


def chunks(count: int, most: int) -> list[slice]:
    """Cut `count` rows into runs of at most `most`, with at least one for every thread."""
    length = max(1, min(most, -(-count // jobs())))
    return [slice(start, min(start + length, count)) for start in range(0, count, length)]
