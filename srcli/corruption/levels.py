"""Pixels of any depth and colour, and the shades from 0 to 1 that damage is worked out in."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from srcli.arrays import Floats

# Grey, (height, width), or colour, (height, width, 3): unsigned integers, or floats from 0 to 1.
Pixels: TypeAlias = NDArray[Any]


def white(image: Pixels) -> int:
    """The top of the image's range."""
    return int(np.iinfo(image.dtype).max) if image.dtype.kind == "u" else 1


def channels(image: Pixels) -> int:
    return int(np.atleast_3d(image).shape[2])


def to_shades(image: Pixels) -> Floats:
    """The image as (height, width, channels), from 0 to 1."""
    shades: Floats = np.multiply(np.atleast_3d(image), 1 / white(image), dtype=np.float32)
    return shades


def to_levels(shades: Floats, like: Pixels) -> Pixels:
    """Shades as the nearest values that `like` can hold."""
    levels = np.clip(shades, 0, 1) * white(like)
    return (levels.round() if like.dtype.kind == "u" else levels).astype(like.dtype)


def random_levels(shape: tuple[int, ...], like: Pixels, rng: np.random.Generator) -> Pixels:
    """Values spread evenly over the whole range of `like`."""
    if like.dtype.kind == "u":
        return rng.integers(white(like), size=shape, dtype=like.dtype, endpoint=True)
    return rng.random(shape).astype(like.dtype)
