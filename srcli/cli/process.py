"""What the command line does to its own process, and the library never does to its host's.

Each setting saves a tenth or more of some command: `python -m benchmarks process` shows it.
"""

import gc
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any, NoReturn

from srcli import parallel
from srcli.errors import SrcliError
from srcli.io.writing import discard_unfinished

_SECONDS_TO_TIDY_UP = 1.0


def tune() -> None:
    """Call this before numpy is imported, which is when its BLAS reads the environment."""
    _rest_idle_blas_threads()
    # Apple's BLAS cannot be limited later. With one thread in each of ours, --jobs holds.
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")


def _rest_idle_blas_threads() -> None:
    """They spin for 2^n cycles. At the usual 28, they take a core from our own threads."""
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")


def end(status: int) -> NoReturn:
    """Exit without a last search of every object for garbage."""
    gc.freeze()
    sys.exit(status)


def using(jobs: int | None) -> AbstractContextManager[None]:
    """Run a command on this many threads, or processes."""
    # Libraries that are loaded later, as by a user's own classifier, read these.
    for name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS") if jobs else ():
        os.environ[name] = str(jobs)
    # Elsewhere a fork is unsafe, and a fresh process too slow to start.
    return parallel.using(jobs, fork_map if sys.platform == "linux" else None)


def end_at_once(status: int) -> NoReturn:
    """Exit without waiting for threads whose results nobody wants, or retrying failed output."""
    discard_unfinished()
    os._exit(128 + _received[0] if _received else status)


# Ctrl-C, `kill` and a closed terminal all ask for a tidy end.
_STOPPING = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
_received: list[int] = []


def enforce_interrupts() -> None:
    """End soon after a signal even in a long BLAS call, which KeyboardInterrupt cannot enter."""

    def interrupt(number: int, _: object) -> None:
        _received.append(number)
        if len(_received) == 1:  # A second must not cut the tidying short.
            raise KeyboardInterrupt

    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())
    for number in _STOPPING:
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, interrupt)

    def watch() -> None:
        while (number := receiver.recv(1)[0]) not in _STOPPING:
            pass
        time.sleep(_SECONDS_TO_TIDY_UP)
        end_at_once(128 + number)

    threading.Thread(target=watch, daemon=True).start()


# In a forked copy, the function that it runs. It is inherited, so it need not be picklable.
_work: Callable[[Any], Any]


def fork_map(work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """Yield `work(item)` in order, from copies of this process. Each item must be quick."""
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    jobs = parallel.jobs()
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _adopt, (work,))
    try:
        # The copies inherit one thread each, and a blocked Ctrl-C: that is the parent's to handle.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            with parallel.using(1):
                pool.submit(int)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
        for future in parallel.ahead((pool.submit(_run, item) for item in items), 4 * jobs):
            yield future.result()
    except BrokenProcessPool:
        raise SrcliError(
            "a helper process was killed, as for lack of memory", "try `jobs` 1"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _adopt(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.set_wakeup_fd(-1)
    for number in _STOPPING:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: end_at_once(1))
    # The thread that draws progress bars may have held a stream's lock at the fork.
    sys.stdout = sys.stderr = None
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """An orphan would wait for work for ever, and keep the lock on its parent's gallery."""
    import multiprocessing

    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    end_at_once(1)


def _run(item: Any) -> Any:
    return _work(item)
