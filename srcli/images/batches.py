"""Read many image files in order, on several threads where that pays."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from srcli.arrays import Images
from srcli.images.geometry import Crop, Size
from srcli.images.reading import UnreadableError, read_grey
from srcli.parallel import thread_map

_CHUNK_FILES = 32
# Few enough bytes that photos spread over the threads, and an interrupt is soon obeyed.
_CHUNK_BYTES = 1 << 20
# Smaller files spend their time in the interpreter, where threads only hinder each other.
_THREADED_FROM_BYTES = 50_000


def read_each(
    paths: Iterable[Path], size: Size, crop: Crop | None
) -> Iterator[tuple[Path, Images | UnreadableError]]:
    """Each path with its image or its error, reading only a few chunks ahead."""

    def read(chunk: list[Path]) -> list[tuple[Path, Images | UnreadableError]]:
        return [(path, _attempt(path, size, crop)) for path in chunk]

    chunks = _chunks(paths)
    first = list(islice(chunks, 2))
    threaded = len(first) > 1 and _length(first[0][0]) >= _THREADED_FROM_BYTES
    for results in (thread_map if threaded else map)(read, chain(first, chunks)):
        yield from results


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
