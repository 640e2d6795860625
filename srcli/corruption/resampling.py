"""Bilinear resampling at any depth, one channel at a time, through Pillow's float images."""

import numpy as np

from srcli.arrays import Floats
from srcli.corruption.levels import Pixels


def stretch(shades: Floats, height: int, width: int) -> Floats:
    """Scale (height, width, channels) to a new height and width."""
    from PIL import Image

    stretched = np.empty((height, width, shades.shape[2]), np.float32)
    for channel in range(shades.shape[2]):
        plane = Image.fromarray(shades[..., channel])
        resized = plane.resize((width, height), Image.Resampling.BILINEAR)
        stretched[..., channel] = np.asarray(resized)
    return stretched


def warp(image: Pixels, matrix: Floats, offset: Floats) -> Pixels:
    """The image whose point p = (x, y) shows what was at `matrix @ p + offset`.

    Past the border, edge pixels repeat for one more length of the image; beyond that is black.
    """
    from PIL import Image

    height, width = image.shape[:2]
    size = np.array([width, height])
    corners = size * [[0, 0], [0, 1], [1, 0], [1, 1]] @ matrix.T + offset
    overhang = np.maximum(-corners, corners - size).max(axis=0)
    across, down = margins = np.clip(overhang + 1, 0, size).astype(int)
    mapping = np.column_stack([matrix, offset + margins]).ravel().tolist()

    planes = np.atleast_3d(image)
    warped = np.empty(planes.shape, image.dtype)
    for channel in range(planes.shape[2]):
        padded = np.pad(planes[..., channel], [(down, down), (across, across)], "edge")
        moved = Image.fromarray(padded.astype(np.float32)).transform(
            (width, height), Image.Transform.AFFINE, mapping, Image.Resampling.BILINEAR
        )
        values = np.asarray(moved)
        warped[..., channel] = values.round() if image.dtype.kind == "u" else values
    return warped.reshape(image.shape)
