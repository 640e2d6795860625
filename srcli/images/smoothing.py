"""Blurring and pooling over the last two axes, each as a matrix on either side."""

from functools import lru_cache

import numpy as np

from srcli.arrays import Floats
from srcli.images.geometry import Size


def blur(planes: Floats, deviation: float) -> Floats:
    """A Gaussian blur, with its standard deviation in pixels."""
    height, width = planes.shape[-2:]
    return _apply(_gaussian(height, deviation), planes, _gaussian(width, deviation))


def pool(planes: Floats, grid: Size) -> Floats:
    """Means over cells that overlap their neighbours by half, so small shifts change little."""
    height, width = planes.shape[-2:]
    return _apply(_tents(height, grid.height), planes, _tents(width, grid.width))


def _apply(down: Floats, planes: Floats, across: Floats) -> Floats:
    narrowed = planes.reshape(-1, planes.shape[-1]) @ across.T
    result: Floats = down @ narrowed.reshape(*planes.shape[:-1], len(across))
    return result


@lru_cache(64)
def _gaussian(length: int, deviation: float) -> Floats:
    distances = np.abs(np.arange(length) - np.arange(length)[:, None]) / deviation
    return _averaging(np.exp(-(distances**2) / 2) * (distances < 4))


@lru_cache(64)
def _tents(length: int, cells: int) -> Floats:
    # Positions of the pixels and of the cells' centres, in cells.
    pixels, centres = (np.arange(length) + 0.5) * cells / length, np.arange(cells) + 0.5
    return _averaging(np.maximum(1 - np.abs(pixels - centres[:, None]), 0))


def _averaging(weights: Floats) -> Floats:
    rows: Floats = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return rows
