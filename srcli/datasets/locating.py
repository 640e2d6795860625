"""Find the file that a written path means, though it was written on another system."""

import os
import re
from pathlib import Path

from srcli.datasets.discovery import folded
from srcli.images.formats import SUFFIXES

_ABSOLUTE = re.compile(r"[A-Za-z]:[\\/]|[\\/]")


class Locator:
    """Resolves paths against `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def names_image(self, text: str) -> bool:
        """Whether `text` has an image's ending or, as endings are optional, leads to a file."""
        if os.path.splitext(text)[1].lower() in SUFFIXES:
            return True
        return os.path.isfile(self.locate(text))

    def locate(self, text: str) -> Path:
        """The file that `text` means; failing that, the path as written, for an error to name."""
        if os.path.exists(exact := self._folder / text):
            return exact
        parts = [part for part in re.split(r"[\\/]", text) if part not in ("", ".")]
        # An absolute path from another machine can only mean its longest tail that exists here.
        for start in range(len(parts) if _ABSOLUTE.match(text) else 1):
            if found := self._follow(parts[start:]):
                return found
        return exact

    def _follow(self, parts: list[str]) -> Path | None:
        """Go down `parts`, forgiving case and the spelling of accents as Windows and macOS do."""
        path = self._folder
        for part in parts:
            names = [part] if os.path.exists(path / part) else self._listing(path).get(folded(part))
            if not names or len(names) > 1:
                return None
            path /= names[0]
        return path

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            for name in os.listdir(folder) if os.path.isdir(folder) else []:
                listing.setdefault(folded(name), []).append(name)
        return self._listings[folder]
