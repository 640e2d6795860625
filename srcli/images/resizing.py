"""Area averaging: each new pixel is the mean of the part of the image that it covers."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from srcli.arrays import Floats
from srcli.images.geometry import Size

_MOST_VALUES_AT_ONCE = 1 << 20
_WHOLE_IN_FLOAT32 = 1 << 24


def area_resize(array: NDArray[Any], size: Size) -> NDArray[np.float32]:
    """Stretch the last two axes, of one image or a batch, to `size`."""
    sums, area = area_sums(array, size)
    return np.divide(sums, area, dtype=np.float32)


def area_sums(array: NDArray[Any], size: Size) -> tuple[Floats, int]:
    """The averages as numerators, and their common denominator.

    The weights are whole numbers, so for whole pixels nothing is rounded: a picture gives the same
    bits on every machine and thread count, which is what lets a gallery know it again.
    """
    height, width = array.shape[-2:]
    if (width, height) == size:
        return array.astype(np.result_type(array, np.float32)), 1
    area = height * width
    single = array.dtype == np.float32 or (array.itemsize == 1 and 255 * area < _WHOLE_IN_FLOAT32)
    dtype = np.float32 if single else np.float64
    rows = _sum_rows(array, size.height, dtype)
    sums = _sum_rows(rows.swapaxes(-1, -2), size.width, dtype)
    return np.ascontiguousarray(sums.swapaxes(-1, -2)), area


def _sum_rows(array: NDArray[Any], count: int, dtype: type) -> Floats:
    """Gather the rows into `count` rows, a strip at a time: a photo is never all in floats."""
    *batch, height, width = array.shape
    step = max(1, _MOST_VALUES_AT_ONCE // max(width, count))
    sums: Floats = np.zeros((*batch, count, width), dtype)
    for start in range(0, height, step):
        stop = min(start + step, height)
        covered, weights = _overlaps(height, count, start, stop, dtype)
        sums[..., covered, :] += weights @ array[..., start:stop, :].astype(dtype, copy=False)
    return sums


@lru_cache(maxsize=32)
def _overlaps(old: int, new: int, start: int, stop: int, dtype: type) -> tuple[slice, Floats]:
    """The new cells that old cells `start:stop` touch, and by how much on a line `old*new` long."""
    covered = slice(start * new // old, -(-stop * new // old))
    old_edges = np.arange(start, stop + 1) * new
    new_edges = np.arange(covered.start, covered.stop + 1)[:, None] * old
    return covered, np.diff(np.clip(old_edges, new_edges[:-1], new_edges[1:])).astype(dtype)
