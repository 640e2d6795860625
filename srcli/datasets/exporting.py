"""Labelled images back to files, in a tree that enrolls as the same identities."""

import re
from pathlib import Path, PurePosixPath
from urllib.parse import quote

import numpy as np

from srcli import reporting
from srcli.datasets.labelled import LabelledImages
from srcli.errors import SrcliError
from srcli.images.formats import SUFFIXES
from srcli.images.writing import write_image

# What some file system forbids, or would hide, drop or take for a way out of the folder.
_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f\ud800-\udfff/\\:*?"<>|]|^\.|[. ]$')
_LONGEST_NAME_BYTES = 200
_OWNER_ONLY = 0o700


def export_images(images: LabelledImages, folder: Path) -> None:
    """Write `folder`/label/source.png. Nothing is replaced, since the folder must be empty."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SrcliError(f"{folder}: exists, and is not an empty folder; name a new one")
    folder.mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
    taken: set[str] = set()
    places = {label: _free_name(label, "", taken) for label in images.names}
    for label, name in places.items():
        (folder / name).mkdir(_OWNER_ONLY)
        if name != label:
            reporting.notice(f"'{label}' cannot name a folder here; its images are in '{name}'")
    with reporting.progress("Exporting", len(images)) as advance:
        for pixels, label, source in zip(images.pixels, images.labels, images.sources, strict=True):
            name = _free_name(_stem(source), f"{places[label]}/", taken)
            # Eight bits where that loses nothing.
            shallow = not (pixels % 257).any()
            write_image(
                folder / f"{name}.png", (pixels // 257).astype(np.uint8) if shallow else pixels
            )
            advance(1)


def _stem(source: str) -> str:
    path = PurePosixPath(source)
    return path.stem if path.suffix.lower() in SUFFIXES else path.name


def _free_name(wish: str, prefix: str, taken: set[str]) -> str:
    """A safe name after `prefix` that no other has, even where case is ignored."""
    safe = _UNSAFE.sub(_escaped, wish).encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")
    name, number = prefix + safe, 1
    while name.casefold() in taken:
        number += 1
        name = f"{prefix}{safe}-{number}"
    taken.add(name.casefold())
    return name


def _escaped(found: re.Match[str]) -> str:
    return quote(found[0], safe="", errors="surrogatepass").replace(".", "%2E")
