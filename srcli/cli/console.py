"""The two streams: results on standard output; notices, errors and progress on standard error."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TextIO

import typer

from srcli.cli.status import Status
from srcli.cli.text import plain
from srcli.reporting import Reporter

if TYPE_CHECKING:
    from rich.progress import Progress

# Work that ends sooner than this shows no bar.
_SECONDS_BEFORE_BARS = 0.4


def write(text: str) -> None:
    """Send results to standard output, at once."""
    try:
        _send(text, sys.stdout)
    except BrokenPipeError:
        # Left to typer this would be status 1, which here means a rejected probe.
        raise typer.Exit(Status.PIPE_CLOSED) from None


def error(message: str) -> None:
    """Report a failure in one line."""
    REPORTER.notice(f"error: {message}")


def _send(text: str, stream: TextIO) -> None:
    with REPORTER.bars_hidden():
        stream.write(text.encode(stream.encoding, "backslashreplace").decode(stream.encoding))
        stream.flush()


class ConsoleReporter(Reporter):
    """Prints notices, and on a terminal a bar for each piece of long work under way."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._bars: Progress | None = None

    def notice(self, message: str) -> None:
        with suppress(OSError):  # That nobody hears a notice is no reason to stop the work.
            _send(f"srcli: {plain(message)}\n", sys.stderr)

    @contextmanager
    def progress(self, description: str, total: int | None) -> Iterator[Callable[[int], None]]:
        if not sys.stderr.isatty():
            yield lambda steps: None
            return
        with self._lock:
            bars = self._bars = self._bars or _new_bars()
            task = bars.add_task(plain(description), total=total)
        delay = threading.Timer(_SECONDS_BEFORE_BARS, self._show, [bars])
        delay.start()
        try:
            yield lambda steps: bars.advance(task, steps)
        finally:
            delay.cancel()
            with self._lock:
                bars.remove_task(task)
                if not bars.tasks:
                    bars.live.stop()

    @contextmanager
    def bars_hidden(self) -> Iterator[None]:
        """Take the bars off the screen while something else is printed."""
        with self._lock:
            bars = self._bars
            if bars is None or not bars.live.is_started:
                yield
                return
            bars.live.stop()
            try:
                yield
            finally:
                self._show(bars)

    def _show(self, bars: "Progress") -> None:
        with self._lock:
            if bars.tasks:
                bars.start()


def _new_bars() -> "Progress":
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )


REPORTER = ConsoleReporter()
