"""HDF5 data sets that carry a checksum, and are read only if they lie whole in their own file."""

import zlib
from collections.abc import Sequence
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

# File names may hold bytes that are not UTF-8; these pass through unchanged.
_UNDECODABLE = "surrogateescape"


def write_array(group: h5py.Group, name: str, values: NDArray[Any]) -> None:
    values = np.asarray(values, order="C")
    group.create_dataset(name, data=values).attrs["crc32"] = np.uint32(_checksum(values))


def write_texts(group: h5py.Group, name: str, texts: Sequence[str]) -> None:
    """Strings of fixed length: HDF5 keeps the other kind in a heap that has no checksum."""
    encoded = np.array([text.encode(errors=_UNDECODABLE) for text in texts], dtype=np.bytes_)
    write_array(group, name, encoded.view(h5py.string_dtype("utf-8", encoded.itemsize)))


def read_array(dataset: h5py.Dataset) -> NDArray[Any]:
    values = np.empty(dataset.shape, dataset.dtype)
    if values.size:
        dataset.read_direct(values)
    if _checksum(values) != dataset.attrs["crc32"]:
        raise ValueError(f"{dataset.name} fails its checksum")
    return values


def read_texts(dataset: h5py.Dataset) -> tuple[str, ...]:
    return tuple(text.decode(errors=_UNDECODABLE) for text in read_array(dataset).tolist())


def check_self_contained(file: h5py.File, file_size: int) -> None:
    """Refuse whatever would make a read open another file, load a filter, or outgrow this file."""
    names: list[bytes] = []
    file.id.links.visit(names.append)  # h5py garbles an error that is raised during a visit.
    for name in map(bytes.decode, names):
        if not isinstance(file.get(name, getlink=True), h5py.HardLink):
            raise ValueError(f"/{name} is a link to something else")
        if isinstance(item := file[name], h5py.Dataset):
            _check_storage(item, file_size)


def _check_storage(dataset: h5py.Dataset, file_size: int) -> None:
    if dataset.external or dataset.is_virtual:
        raise ValueError(f"{dataset.name} points to another file")
    is_whole = dataset.nbytes == dataset.id.get_storage_size() <= file_size
    if dataset.chunks or dataset.dtype.kind not in "biufS" or not is_whole:
        raise ValueError(f"{dataset.name} is not a plain, whole array")


def _checksum(values: NDArray[Any]) -> int:
    return zlib.crc32(values.reshape(-1).view(np.uint8).data)
