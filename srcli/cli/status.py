"""Exit statuses. A command sets one with `raise typer.Exit(status)`."""

from enum import IntEnum


class Status(IntEnum):
    DONE = 0
    REJECTED = 1
    ERROR = 2
    # As a shell reports a process that SIGINT or SIGPIPE ended.
    INTERRUPTED = 130
    PIPE_CLOSED = 141
