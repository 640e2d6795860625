"""Spread work over threads, with BLAS held to one thread in each so that they don't compete.

Nothing here outlasts a call, so a program that imports srcli keeps its own settings.
"""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar, copy_context
from functools import cache, partial
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any, Self, TypeAlias, TypeVar

from threadpoolctl import OpenBLASController, ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
Map: TypeAlias = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]

_jobs: ContextVar[int | None] = ContextVar("jobs", default=None)
_process_map: ContextVar[Map | None] = ContextVar("process_map", default=None)


def jobs() -> int:
    """The number of threads to use."""
    return _jobs.get() or machine_cpus()


@contextmanager
def using(count: int | None, processes: Map | None = None) -> Iterator[None]:
    """Work on `count` threads, BLAS's included; None keeps an outer block's number, or every CPU.

    The command line, which has its process to itself, also lends a map over `processes`.
    """
    outer_count, outer_map = _jobs.get(), _process_map.get()
    _jobs.set(count or outer_count)
    _process_map.set(processes or outer_map)
    try:
        with _BLAS.held_to(jobs()):
            yield
    finally:
        # Not by token: a generator may be closed in another context than it began in.
        _jobs.set(outer_count)
        _process_map.set(outer_map)


def each_using(count: int | None, items: Iterator[Item]) -> Iterator[Item]:
    """Draw each item `using` so many threads. The caller's own work in between is not limited."""
    while True:
        with using(count):
            drawn = list(islice(items, 1))
        if not drawn:
            return
        yield drawn[0]


def thread_map(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `work(item)` in order, running only a few items ahead of the reader."""
    if jobs() == 1 or (isinstance(items, Sized) and len(items) == 1):
        yield from (_alone(work, item) for item in items)
        return
    pool = ThreadPoolExecutor(jobs(), "srcli-worker")
    try:
        futures = (pool.submit(copy_context().run, _alone, work, item) for item in items)
        for future in ahead(futures, 2 * jobs()):
            yield future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def process_map(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`thread_map` for work that is mostly in the interpreter, which threads must share.

    It runs in processes where those are lent, so `work` has to return all that it learns.
    """
    spread: Map = (_process_map.get() if jobs() > 1 else None) or thread_map
    return spread(partial(_alone, work), items)


def _alone(work: Callable[[Item], Result], item: Item) -> Result:
    with using(1):
        return work(item)


def ahead(items: Iterable[Item], count: int) -> Iterator[Item]:
    """Yield the items, having drawn `count` more: lazily submitted tasks are then under way."""
    pending: deque[Item] = deque()
    for item in items:
        pending.append(item)
        if len(pending) > count:
            yield pending.popleft()
    while pending:
        yield pending.popleft()


def chunks(count: int, most: int) -> list[slice]:
    """Cut `count` rows into runs of at most `most`, as many for each thread as for the next."""
    rounds = max(-(-count // (most * jobs())), 1)
    length = max(-(-count // (rounds * jobs())), 1)
    return [slice(start, min(start + length, count)) for start in range(0, count, length)]


_FILES_A_RUN = 64
# Few enough bytes that photographs spread over the threads, and an interrupt is soon obeyed.
_BYTES_A_RUN = 1 << 20
# Fewer files than this are done before processes could start.
_FILES_WORTH_PROCESSES = 512


def map_files(
    work: Callable[[Item], Result], files: Iterable[Item]
) -> Iterator[tuple[Item, Result]]:
    """Yield each file with `work(file)`, in order. Many files go through `process_map`."""
    files = iter(files)
    first = list(islice(files, _FILES_WORTH_PROCESSES))
    spread = process_map if len(first) == _FILES_WORTH_PROCESSES else thread_map
    sent, kept = tee(_runs(chain(first, files)))
    for results, run in zip(spread(lambda run: list(map(work, run)), sent), kept, strict=True):
        yield from zip(run, results, strict=True)


def _runs(files: Iterable[Any]) -> Iterator[list[Any]]:
    run, length = [], 0
    for file in files:
        run.append(file)
        # `work` will say what is wrong with a file. One in memory has no path.
        with suppress(OSError, ValueError, TypeError):
            length += os.path.getsize(file)
        if len(run) == _FILES_A_RUN or length >= _BYTES_A_RUN:
            yield run
            run, length = [], 0
    if run:
        yield run


Mapper: TypeAlias = Callable[[Iterable[Item]], Iterator[Result]]


class Workers:
    """This process alone. Use it in a `with` block."""

    count = 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def mapper(self, work: Callable[[Item], Result]) -> Mapper[Item, Result]:
        """A lazy `map` of `work`, which may keep state between items. It replaces the last one."""
        return partial(map, work)


class _Blas:
    """numpy's BLAS has one number of threads for the whole process, and callers may overlap.

    The lowest limit in force applies, and the last caller to leave restores the host's number.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.limits: list[int] = []
        self.hosts: list[int] = []

    @contextmanager
    def held_to(self, limit: int) -> Iterator[None]:
        with self.lock:
            if not self.limits:
                self.hosts = [library.num_threads for library in _blas_libraries()]
            self.limits.append(limit)
            self._apply()
        try:
            yield
        finally:
            with self.lock:
                self.limits.remove(limit)
                self._apply()

    def _apply(self) -> None:
        for library, hosts in zip(_blas_libraries(), self.hosts, strict=True):
            library.set_num_threads(min([hosts, *self.limits]))
        # threadpoolctl would otherwise heed this thread alone from now on.
        OpenBLASController.clear_controlling_thread()


@cache
def _blas_libraries() -> list[Any]:
    import numpy  # noqa: F401 (a BLAS is found only once it is loaded)

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


_BLAS = _Blas()
if hasattr(os, "register_at_fork"):  # A copy must not inherit the lock from a thread that it lacks.
    os.register_at_fork(after_in_child=lambda: setattr(_BLAS, "lock", threading.Lock()))
_LARGEST_SERIAL_FACTORISATION = 2048


def factorising(side: int) -> AbstractContextManager[None]:
    """Hold BLAS to one thread for a matrix factorisation, unless it is a large one.

    Its threads meet at every column, so on a busy machine they wait far longer than they work.
    """
    return _BLAS.held_to(1) if side <= _LARGEST_SERIAL_FACTORISATION else nullcontext()


@cache
def machine_memory(root: Path = Path("/")) -> float:
    """Bytes of physical memory, or a container's limit if lower; infinite where it is unknown."""
    limits = [
        math.inf,
        *(limit for [limit] in _settings(root, "", "memory.max")),
        *(limit for [limit] in _settings(root, "memory", "memory.limit_in_bytes")),
    ]
    # Windows has no sysconf. It also promises no more than it has, so running out is an error.
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return min(limit for limit in limits if limit > 0)


@cache
def machine_cpus(root: Path = Path("/")) -> int:
    """The CPUs that this process may run on, or as many as its container's quota keeps busy."""
    # joblib.cpu_count knows quotas too, but importing it adds a fifth to a short command.
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [
        *_settings(root, "", "cpu.max"),
        *_settings(root, "cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    return min([cpus, *(math.ceil(quota / period) for quota, period in quotas if quota > 0)])


def _settings(root: Path, controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in some files of this process's control group, and of each group above it.

    Version 1 of Linux's control groups has a tree for each controller; version 2 has one, unnamed.
    """
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            own = Path(group.lstrip("/"))
            for level in (own, *own.parents) if controller in controllers.split(",") else ():
                folder = root / "sys/fs/cgroup" / controller / level
                # A container shows only some levels, and one without a limit says "max".
                with suppress(OSError, ValueError):
                    yield [int(n) for name in names for n in (folder / name).read_text().split()]
