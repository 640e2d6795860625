"""Spread work that holds the interpreter's lock over copies of this process."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from srcli.runtime.parallel import Item, Result, in_order, jobs, set_jobs

# In a copy, the function that it runs. A fork inherits it, so it need not be picklable.
_work: Callable[[Any], Any]


def fork_map(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `work(item)` in order, running only a few items ahead. Each item must be quick."""
    pool = ProcessPoolExecutor(jobs(), multiprocessing.get_context("fork"), _adopt, (work,))
    try:
        yield from in_order((pool.submit(_run, item) for item in items), 4 * jobs())
    finally:
        pool.shutdown(cancel_futures=True)


def _adopt(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    set_jobs(1)
    # Ctrl-C is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """An orphan would wait for work for ever, and keep the lock on its parent's gallery."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _run(item: Any) -> Any:
    return _work(item)
