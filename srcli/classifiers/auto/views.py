"""Three descriptions of a direction field, from fine and exacting to coarse and forgiving."""

import math
from typing import NamedTuple

from srcli.arrays import Floats, unit_rows
from srcli.features.directions import HARMONICS, fine_detail, pooled_harmonics
from srcli.images.geometry import Size
from srcli.images.smoothing import pool

_OUTLINE_CELLS = 9


class Views(NamedTuple):
    """A unit row for each image, in each view."""

    # Sees through large occlusions, even by another face, but only when exactly in line.
    detail: Floats
    # Withstands light and noise.
    shape: Floats
    # Withstands pose and expression.
    outline: Floats


def describe(fields: Floats) -> Views:
    count, _, height, width = fields.shape
    shape = pooled_harmonics(fields, shape_grid(Size(width, height)))
    planes = fine_detail(fields), shape, pool(shape, _outline_grid(Size(width, height)))
    return Views(*(unit_rows(each.reshape(count, -1)) for each in planes))


def half_size_fields(shapes: Floats, frame: Size) -> Floats:
    """The direction fields, pooled and scaled, that are the first half of rows of `shape`."""
    grid = shape_grid(frame)
    return shapes.reshape(len(shapes), HARMONICS, grid.height, grid.width)[:, :2]


def shape_grid(frame: Size) -> Size:
    return Size(max(frame.width // 2, 1), max(frame.height // 2, 1))


def _outline_grid(frame: Size) -> Size:
    grid = shape_grid(frame)
    shrink = min(_OUTLINE_CELLS / math.sqrt(grid.width * grid.height), 1)
    return Size(max(round(grid.width * shrink), 1), max(round(grid.height * shrink), 1))
