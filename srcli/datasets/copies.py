"""Decide where lossless copies of image files go, and refuse places that would lose something."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from srcli.datasets.discovery import FoundFile, composed
from srcli.errors import SrcliError
from srcli.images.formats import SUFFIXES
from srcli.images.writing import LOSSLESS


def place_copies(
    source: Path, files: Sequence[FoundFile], dest: Path, endings: Collection[str] = LOSSLESS
) -> list[Path]:
    """A path for each of the source's files. A file whose ending is not listed becomes a PNG."""
    if source.is_dir() or dest.is_dir() or dest.suffix.lower() not in SUFFIXES:
        return [dest / name for name in _names([file.relative for file in files], endings)]
    if dest.suffix.lower() not in LOSSLESS:
        raise SrcliError(f"{dest}: copies are lossless; write to {dest.with_suffix('.png')}")
    return [dest]


def _names(originals: Sequence[Path], endings: Collection[str]) -> list[Path]:
    """`a.jpg` becomes `a.png`, or `a.jpg.png` where another file wants that name too."""
    wanted = [path if path.suffix.lower() in endings else _as_png(path) for path in originals]
    claims = Counter(map(_folded, wanted))
    names = []
    for original, name in zip(originals, wanted, strict=True):
        if name != original and claims[_folded(name)] > 1:
            name = _with_png_added(original)
            while claims[_folded(name)]:
                name = _with_png_added(name)
            claims[_folded(name)] += 1
        names.append(name)
    return names


def _as_png(path: Path) -> Path:
    # What follows the dot in `subject02.happy` is part of the name.
    return path.with_suffix(".png") if path.suffix.lower() in SUFFIXES else _with_png_added(path)


def _with_png_added(path: Path) -> Path:
    return path.with_name(f"{path.name}.png")


def _folded(path: Path) -> str:
    """The name as a file system that ignores case would see it."""
    return composed(str(path)).casefold()


def make_room(
    targets: Sequence[Path], source: Path, inputs: Sequence[Path], *, overwrite: bool
) -> None:
    """Check every target before anything is written, then create their folders."""
    places = [os.path.split(path) for path in targets]
    folders = {folder: Path(folder).resolve() for folder in dict(places)}
    for folder, real in folders.items():
        if real.is_relative_to(source.resolve()):
            raise SrcliError(f"{Path(folder)}: lies in the source {source}; write outside it")
    if len({(folders[folder], name) for folder, name in places}) < len(targets):
        raise SrcliError("masks would take the place of the copies; give --masks another place")
    _refuse_losses([path for path in targets if os.path.lexists(path)], inputs, overwrite)
    for real in folders.values():
        real.mkdir(parents=True, exist_ok=True)


def _refuse_losses(existing: Sequence[Path], inputs: Sequence[Path], overwrite: bool) -> None:
    if not existing:
        return
    protected = {_identity(path) for path in inputs if path.exists()}
    for path in existing:
        if path.exists() and _identity(path) in protected:
            raise SrcliError(f"{path}: this is an input, which is never replaced; write elsewhere")
    if not overwrite:
        raise SrcliError(f"{existing[0]}: exists already; write elsewhere, or pass --overwrite")


def _identity(path: Path) -> tuple[int, int]:
    """The same for every name and link that leads to one file."""
    status = path.stat()
    return status.st_dev, status.st_ino
