"""Work through many image files in order, side by side where that pays."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any

from srcli.arrays import Images
from srcli.images.geometry import Crop, Size
from srcli.images.reading import UnreadableError, read_grey
from srcli.runtime.parallel import Result, jobs, thread_map

_CHUNK_FILES = 64
# Few enough bytes that photos spread over the threads, and an interrupt is soon obeyed.
_CHUNK_BYTES = 1 << 20
_LARGE_FILE_BYTES = 50_000
# Fewer chunks than this are done before more processes could start.
_CHUNKS_WORTH_A_FORK = 8


def map_files(
    work: Callable[[Path], Result], paths: Iterable[Path]
) -> Iterator[tuple[Path, Result]]:
    """Yield each path with `work(path)`, in order, running only a few chunks ahead."""
    chunks = _chunks(paths)
    first = list(islice(chunks, _CHUNKS_WORTH_A_FORK))
    sent, kept = tee(chain(first, chunks))
    # Strings are much quicker than paths to send to another process.
    names = ([os.fspath(path) for path in chunk] for chunk in sent)
    done = _mapping(first)(lambda chunk: [work(Path(name)) for name in chunk], names)
    for results, chunk in zip(done, kept, strict=True):
        yield from zip(chunk, results, strict=True)


def _mapping(first: list[list[Path]]) -> Callable[..., Iterator[Any]]:
    """Small files spend their time in the interpreter, where threads only hinder each other."""
    if len(first) > 1 and _length(first[0][0]) >= _LARGE_FILE_BYTES:
        return thread_map
    # Elsewhere a fork is unsafe, and a fresh process too slow to start.
    if len(first) == _CHUNKS_WORTH_A_FORK and jobs() > 1 and sys.platform == "linux":
        from srcli.runtime.forking import fork_map

        return fork_map
    return map


def read_each(
    paths: Iterable[Path], size: Size, crop: Crop | None
) -> Iterator[tuple[Path, Images | UnreadableError]]:
    """Each path with its image or its error."""
    return map_files(lambda path: _attempt(path, size, crop), paths)


def _attempt(path: Path, size: Size, crop: Crop | None) -> Images | UnreadableError:
    try:
        return read_grey(path, size, crop)
    except UnreadableError as error:
        # A new error, since the traceback would keep the half-decoded image alive.
        return UnreadableError(*error.args)


def _chunks(paths: Iterable[Path]) -> Iterator[list[Path]]:
    chunk: list[Path] = []
    length = 0
    for path in paths:
        chunk.append(path)
        length += _length(path)
        if len(chunk) == _CHUNK_FILES or length >= _CHUNK_BYTES:
            yield chunk
            chunk, length = [], 0
    if chunk:
        yield chunk


def _length(path: Path) -> int:
    try:
        return os.path.getsize(path)
    except (OSError, ValueError):
        return 0
