"""Read an image file."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from srcli.arrays import Images
from srcli.errors import SrcliError
from srcli.images.geometry import Crop, Size
from srcli.images.resizing import area_resize


def read_full(path: Path) -> NDArray[Any]:
    try:
        with Image.open(path) as image:
            upright = ImageOps.exif_transpose(image)
            return np.array(upright if upright.mode == "L" else upright.convert("RGB"))
    except (OSError, ValueError) as error:
        raise SrcliError(f"{path}: {error}") from error


def read_grey(path: Path, size: Size, crop: Crop | None = None) -> Images:
    grey = np.asarray(Image.fromarray(read_full(path)).convert("L"))
    if crop:
        grey = grey[crop.slices(Size(*grey.shape[::-1]))]
    return np.rint(area_resize(grey, size) * 257).astype(np.uint16)
