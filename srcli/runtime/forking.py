"""Spread work that holds the interpreter's lock over copies of this process."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from srcli.errors import SrcliError
from srcli.runtime.parallel import Item, Result, ahead, jobs, set_jobs

# In a copy, the function that it runs. A fork inherits it, so it need not be picklable.
_work: Callable[[Any], Any]


def fork_map(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `work(item)` in order, running only a few items ahead. Each item must be quick."""
    pool = ProcessPoolExecutor(jobs(), multiprocessing.get_context("fork"), _adopt, (work,))
    try:
        _start_deaf(pool)
        for future in ahead((pool.submit(_run, item) for item in items), 4 * jobs()):
            yield future.result()
    except BrokenProcessPool:
        raise SrcliError(
            "a helper process was killed, as for lack of memory; try --jobs 1"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_deaf(pool: ProcessPoolExecutor) -> None:
    """Fork with Ctrl-C blocked, which the copies inherit: it is the parent's to handle."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        pool.submit(int)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _adopt(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    set_jobs(1)
    # The thread that draws progress bars may have held a stream's lock at the fork.
    sys.stdout = sys.stderr = None
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """An orphan would wait for work for ever, and keep the lock on its parent's gallery."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _run(item: Any) -> Any:
    return _work(item)
