"""Files that are slow to make and the same for everyone. Nothing of the user's belongs here."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path


def cached(name: str, make: Callable[[], bytes], folder: Path | None = None) -> bytes:
    """What `make` gave when this name was first asked for.

    It is kept in `folder`, or else in the user's cache. Where neither can be written to, each
    process makes it again.
    """
    for place in _places(folder):
        with suppress(OSError):
            return (place / name).read_bytes()
    data = make()
    for place in _places(folder):
        with suppress(OSError):
            _write_whole(place / name, data)
            break
    return data


def _places(first: Path | None) -> Iterator[Path]:
    if first:
        yield first
    from platformdirs import user_cache_path

    yield user_cache_path("srcli")


def _write_whole(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{os.urandom(6).hex()}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
