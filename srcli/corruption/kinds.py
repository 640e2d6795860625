"""The kinds of damage, one a function. None changes the image that it is given."""

import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator

from srcli.arrays import Flags, Ints
from srcli.corruption import levels
from srcli.corruption.levels import Pixels
from srcli.corruption.pictures import Occluder, fitted, texture
from srcli.corruption.resampling import warp

Fill: TypeAlias = Literal["texture", "white", "black", "noise"]

_DARK = 0.1  # the brightest shade of sunglasses and scarves
_VALUES_A_STRIP = 1 << 20


class Damaged(NamedTuple):
    """A damaged image. Outside the mask, (height, width), every pixel is the original's."""

    image: Pixels
    mask: Flags


def undamaged(image: Pixels) -> Damaged:
    return Damaged(image.copy(), np.zeros(image.shape[:2], bool))


def pixels(image: Pixels, share: float, rng: Generator) -> Damaged:
    """Replace pixels by values drawn evenly from the full range, each channel on its own."""
    chosen = _choose_pixels(image, share, rng)
    shape = (len(chosen), levels.channels(image))
    return _scatter(image, chosen, levels.random_levels(shape, image, rng))


def salt_pepper(image: Pixels, share: float, rng: Generator) -> Damaged:
    """Replace pixels by black or white, with even odds."""
    chosen = _choose_pixels(image, share, rng)
    return _scatter(image, chosen, levels.white(image) * rng.integers(2, size=(len(chosen), 1)))


def block(image: Pixels, share: float, rng: Generator, fill: Fill | Occluder) -> Damaged:
    """Cover the largest square within `share` of the area, or full rows where it would not fit."""
    height, width = image.shape[:2]
    # Without the rounding, 0.29 of 100 pixels would be 28.
    area = math.floor(round(share * height * width, 6))
    side = math.isqrt(area)
    rows, columns = (side, side) if side <= min(height, width) else (area // width, width)
    if rows == 0:
        return undamaged(image)
    top, left = rng.integers([height - rows, width - columns], endpoint=True)
    return _cover(image, top, left, _filling(fill, rows, columns, image, rng))


def sunglasses(image: Pixels, share: float, rng: Generator, eyes: float) -> Damaged:
    """Cover the rows around the eyes, which lie a share `eyes` of the height from the top."""
    height, width = image.shape[:2]
    rows = round(share * height)
    if rows == 0:
        return undamaged(image)
    top = min(max(round(eyes * height - rows / 2), 0), height - rows)
    return _cover(image, top, 0, levels.to_levels(_DARK * texture(rows, width, rng), image))


def scarf(image: Pixels, share: float, rng: Generator) -> Damaged:
    """Cover the lowest rows."""
    return sunglasses(image, share, rng, eyes=1)


def gaussian(image: Pixels, deviation: float, rng: Generator) -> Damaged:
    """Add normal noise to every colour value, and clip to the range."""
    noisy = image.copy()
    # In strips, so that a large photograph is never all in floats.
    for strip in np.array_split(np.atleast_3d(noisy), 1 + image.size // _VALUES_A_STRIP):
        noise = deviation * rng.standard_normal(strip.shape, np.float32)
        strip[:] = levels.to_levels(levels.to_shades(strip) + noise, image)
    return Damaged(noisy, np.ones(image.shape[:2], bool))


def jitter(image: Pixels, largest: float, rng: Generator) -> Damaged:
    """Turn and scale about the centre, then shift; edge pixels repeat into what is uncovered."""
    height, width = image.shape[:2]
    right, down, turn, growth = rng.uniform(-largest, largest, 4)
    cos, sin = math.cos(math.radians(100 * turn)), math.sin(math.radians(100 * turn))
    # These take each new point (x, y) back to where it came from.
    matrix = np.array([[cos, -sin], [sin, cos]]) / (1 + growth)
    centre = np.array([width, height]) / 2
    offset = centre - matrix @ (centre + width * np.array([right, down]))
    return Damaged(warp(image, matrix, offset), np.ones((height, width), bool))


def _choose_pixels(image: Pixels, share: float, rng: Generator) -> Ints:
    area: int = image.shape[0] * image.shape[1]
    return rng.choice(area, round(share * area), replace=False, shuffle=False)


def _filling(
    fill: Fill | Occluder, rows: int, columns: int, like: Pixels, rng: Generator
) -> Pixels:
    channels = levels.channels(like)
    if isinstance(fill, Occluder):
        return levels.to_levels(fitted(fill, rows, columns, channels), like)
    if fill == "texture":
        return levels.to_levels(texture(rows, columns, rng), like)
    if fill == "noise":
        return levels.random_levels((rows, columns, channels), like, rng)
    return np.full((rows, columns, 1), levels.white(like) if fill == "white" else 0, like.dtype)


def _scatter(image: Pixels, chosen: Ints, values: Pixels) -> Damaged:
    """Put one row of `values` at each of the flat indices `chosen`."""
    damaged = undamaged(image)
    damaged.image.reshape(damaged.mask.size, -1)[chosen] = values
    damaged.mask.reshape(-1)[chosen] = True
    return damaged


def _cover(image: Pixels, top: int, left: int, patch: Pixels) -> Damaged:
    damaged = undamaged(image)
    region = np.s_[top : top + patch.shape[0], left : left + patch.shape[1]]
    np.atleast_3d(damaged.image)[region] = patch
    damaged.mask[region] = True
    return damaged
