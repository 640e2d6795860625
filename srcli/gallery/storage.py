"""Where a gallery's contents are kept: in a file, which others may replace, or in memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from srcli.errors import SrcliError
from srcli.gallery import edit, fitting
from srcli.gallery.contents import Contents
from srcli.gallery.format import not_a_gallery, open_gallery
from srcli.io.array_files import is_data_file
from srcli.io.options import ReadOptions
from srcli.recognizer import Recipe, Recognizer


class Snapshot(NamedTuple):
    """A gallery's samples and settings at one moment, and a recognizer on them."""

    version: object
    contents: Contents
    recognizer: Recognizer


class Storage:
    """A `path` that is a folder or an array file is enrolled in memory when first needed."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.file = path if path and not (path.is_dir() or is_data_file(path)) else None
        self._memory: Contents | None = None
        self._edits = 0
        self._last: tuple[object, Snapshot] | None = None

    def version(self) -> object:
        """Differs whenever the gallery has changed, whoever changed it."""
        if not (self.file and self.file.exists()):
            return self._edits
        status = self.file.stat()
        return self._edits, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    @contextmanager
    def open(self, reading: ReadOptions) -> Iterator[Contents]:
        if self.file:
            with open_gallery(self.file) as contents:
                yield contents
            return
        if self._memory is None:
            if self.path is None:
                raise self._empty()
            self._memory = edit.created([self.path], reading)
        yield self._memory

    def filled(self, contents: Contents) -> Contents:
        if not contents.samples:
            raise self._empty()
        return contents

    def snapshot(
        self, reading: ReadOptions, method: str | None, features: str | None, seed: int
    ) -> Snapshot:
        """The gallery as it is now. The last one serves again if nothing has changed."""
        version = self.version()
        key, last = (version, method, features, seed), self._last
        if last and last[0] == key:
            return last[1]
        self._last = last = None  # Two need not fit in memory together.
        with self.open(reading) as contents:
            recipe = Recipe.parse(method, features, seed, self.filled(contents).samples.kind)
            contents = edit.rated(contents, reading)
            recognizer = fitting.recognizer_for(contents, recipe)
        snapshot = Snapshot(version, Contents(contents.samples, contents.settings), recognizer)
        self._last = key, snapshot
        return snapshot

    def update(
        self, change: Callable[[Contents], Contents], create: Callable[[], Contents] | None = None
    ) -> Contents:
        """Keep and return `change(contents)`, or `create()` if there are none yet."""
        from srcli.gallery.store import update_gallery

        self._last = None
        if self.file:
            contents = update_gallery(self.file, change, create)
        elif self.path:
            raise not_a_gallery(self.path)
        elif self._memory is not None:
            contents = self._memory = change(self._memory)
        elif create:
            contents = self._memory = create()
        else:
            raise self._empty()
        self._edits += 1
        return contents

    def _empty(self) -> SrcliError:
        where = f"{self.path}: " if self.path else ""
        return SrcliError(f"{where}the gallery is empty; enroll some images first")
