"""Expand `-` to the paths on standard input."""

import io
import os
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import cast


def all_paths(arguments: Sequence[Path]) -> list[Path]:
    """Every path, once standard input has ended."""
    return [path for waiting in waiting_paths(arguments) for path in waiting]


def waiting_paths(arguments: Sequence[Path]) -> Iterator[list[Path]]:
    """The paths in order, in runs that are at hand without waiting for more input."""
    for from_input, paths in groupby(arguments, lambda path: str(path) == "-"):
        if from_input:
            for lines in _waiting_lines(cast(io.BufferedReader, sys.stdin.buffer)):
                yield [Path(os.fsdecode(line)) for line in lines if line]
        else:
            yield list(paths)


def _waiting_lines(stream: io.BufferedReader) -> Iterator[list[bytes]]:
    unfinished = b""
    while arrived := stream.read1(1 << 16):
        finished, _, unfinished = (unfinished + arrived).rpartition(b"\n")
        yield finished.splitlines()
    yield unfinished.splitlines()
