"""Work through many image files in order, on several threads where that pays."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from srcli.arrays import Images
from srcli.images.geometry import Crop, Size
from srcli.images.reading import UnreadableError, read_grey
from srcli.parallel import thread_map

Result = TypeVar("Result")

_CHUNK_FILES = 32
# Few enough bytes that photos spread over the threads, and an interrupt is soon obeyed.
_CHUNK_BYTES = 1 << 20
_THREADED_READS_FROM_BYTES = 50_000


def map_files(
    work: Callable[[Path], Result], paths: Iterable[Path], threaded_from_bytes: int
) -> Iterator[Result]:
    """Yield `work(path)` in order, running only a few chunks ahead.

    Small files spend their time in the interpreter, where threads only hinder each other.
    """
    chunks = _chunks(paths)
    first = list(islice(chunks, 2))
    threaded = len(first) > 1 and _length(first[0][0]) >= threaded_from_bytes
    mapping = thread_map if threaded else map
    for results in mapping(lambda chunk: list(map(work, chunk)), chain(first, chunks)):
        yield from results


def read_each(
    paths: Iterable[Path], size: Size, crop: Crop | None
) -> Iterator[tuple[Path, Images | UnreadableError]]:
    """Each path with its image or its error."""
    return map_files(
        lambda path: (path, _attempt(path, size, crop)), paths, _THREADED_READS_FROM_BYTES
    )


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
