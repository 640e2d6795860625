"""Expand `-` to the paths on standard input."""

import codecs
import io
import os
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import cast

from srcli.errors import SrcliError

STANDARD_INPUT = Path("-")


def all_paths(arguments: Sequence[Path]) -> list[Path]:
    """Every path, once standard input has ended."""
    paths = [path for waiting in waiting_paths(arguments) for path in waiting]
    if arguments and not paths:
        raise SrcliError("standard input named no images")
    return paths


def waiting_paths(arguments: Sequence[Path]) -> Iterator[list[Path]]:
    """The paths in order, in runs that are at hand without waiting for more input."""
    for from_input, paths in groupby(arguments, lambda path: path == STANDARD_INPUT):
        if from_input:
            for lines in _waiting_lines(cast(io.BufferedReader, sys.stdin.buffer)):
                yield [Path(os.fsdecode(name)) for name in map(_name_on, lines) if name]
        else:
            yield list(paths)


def _waiting_lines(stream: io.BufferedReader) -> Iterator[list[bytes]]:
    unfinished = b""
    while arrived := stream.read1(1 << 16):
        if b"\0" in arrived:
            raise SrcliError(
                "standard input must list one path a line, as UTF-8 and without -print0; "
                "to pipe in an image itself, write /dev/stdin in place of -"
            )
        finished, _, unfinished = (unfinished + arrived).rpartition(b"\n")
        yield finished.splitlines()
    yield unfinished.splitlines()


def _name_on(line: bytes) -> bytes:
    """A line without the padding that editors leave, unless a file really has that name."""
    bare = line.removeprefix(codecs.BOM_UTF8).strip()
    return line if bare != line and os.path.lexists(line) else bare
