"""Read a gallery file, or say why it cannot be trusted.

Readers take no lock. Writers replace the file and never change it, so an open one stays whole.
"""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from srcli.datasets.labelled import LabelledImages
from srcli.errors import SrcliError
from srcli.gallery import layout
from srcli.gallery.checked import check_self_contained, read_array, read_texts
from srcli.gallery.contents import Fitted, Gallery, Summary
from srcli.images.geometry import Crop, Size

_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


@contextmanager
def open_gallery(path: Path) -> Iterator[Gallery]:
    """The gallery, whose fitted arrays are read when first used, which must be within the block."""
    with _open(path) as file:
        with _refusing_damage(path):
            gallery = Gallery(
                _images(file),
                _stored(path, file[layout.FEATURES]),
                _stored(path, file[layout.CALIBRATIONS]),
                _crop(file),
            )
        yield gallery


def read_gallery(path: Path) -> Gallery:
    """The whole gallery, with every array checked."""

    def loaded(stored: Mapping[str, Fitted]) -> dict[str, Fitted]:
        return {name: replace(item, arrays=dict(item.arrays)) for name, item in stored.items()}

    with open_gallery(path) as gallery:
        return replace(
            gallery, features=loaded(gallery.features), calibrations=loaded(gallery.calibrations)
        )


def read_summary(path: Path) -> Summary:
    """What the gallery holds, without reading its pixels."""
    with _open(path) as file, _refusing_damage(path):
        _, height, width = file[layout.PIXELS].shape
        return Summary(
            Counter(read_texts(file[layout.LABELS])),
            Size(width, height),
            _crop(file),
            list(file[layout.FEATURES]),
            list(file[layout.CALIBRATIONS]),
        )


@contextmanager
def _open(path: Path) -> Iterator[h5py.File]:
    if not path.exists():
        raise SrcliError(f"{path}: no such gallery; check the path, or create it with srcli enroll")
    if not path.is_file():
        raise not_a_gallery(path)
    with path.open("rb") as stream:
        if stream.read(len(_HDF5_SIGNATURE)) != _HDF5_SIGNATURE:
            raise not_a_gallery(path)
        with _refusing_damage(path):
            file = h5py.File(stream, "r")
        with file:
            with _refusing_damage(path):
                _check_version(path, file)
                check_self_contained(file, os.fstat(stream.fileno()).st_size)
                _check_images(file)
            yield file


def not_a_gallery(path: Path) -> SrcliError:
    return SrcliError(f"{path}: not a gallery file; the gallery comes first, as in people.h5")


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    # h5py spreads HDF5's errors over all of these.
    except (OSError, KeyError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        cause = error.args[-1] if error.args else type(error).__name__
        raise SrcliError(
            f"{path}: the gallery is damaged; restore a backup, or enroll into a new file ({cause})"
        ) from error


def _check_version(path: Path, file: h5py.File) -> None:
    if "format" not in file.attrs or not np.array_equal(file.attrs["format"], layout.FORMAT):
        raise SrcliError(f"{path}: another program's HDF5 file, not a gallery; name another file")
    if (version := int(file.attrs["format_version"])) != layout.FORMAT_VERSION:
        raise SrcliError(
            f"{path}: gallery format version {version}, but this srcli reads version "
            f"{layout.FORMAT_VERSION}; upgrade srcli"
        )


def _check_images(file: h5py.File) -> None:
    pixels = file[layout.PIXELS]
    if pixels.ndim != 3 or pixels.dtype != np.uint16 or 0 in pixels.shape[1:]:
        raise ValueError(f"{pixels.name} is not a stack of 16-bit images")
    for texts in file[layout.LABELS], file[layout.SOURCES]:
        if texts.shape != pixels.shape[:1]:
            raise ValueError(f"{texts.name} does not have one entry for each image")


def _images(file: h5py.File) -> LabelledImages:
    return LabelledImages(
        read_array(file[layout.PIXELS]),
        read_texts(file[layout.LABELS]),
        read_texts(file[layout.SOURCES]),
    )


def _crop(file: h5py.File) -> Crop | None:
    crop = Crop(*file.attrs["crop"].tolist())
    return None if crop == layout.NO_CROP else crop


def _stored(path: Path, parent: h5py.Group) -> dict[str, Fitted]:
    return {
        name: Fitted(_ArraysOnDisk(path, group), int(group.attrs["image_count"]))
        for name, group in parent.items()
    }


class _ArraysOnDisk(Mapping[str, NDArray[Any]]):
    """A group's arrays, each read and checked when first used."""

    def __init__(self, path: Path, group: h5py.Group) -> None:
        self._path = path
        self._datasets = {name: group[name] for name in group}
        self._read: dict[str, NDArray[Any]] = {}

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._read:
            dataset = self._datasets[name]
            with _refusing_damage(self._path):
                self._read[name] = read_array(dataset)
        return self._read[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._datasets)

    def __len__(self) -> int:
        return len(self._datasets)
