"""Load labelled images from files and folders."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from srcli.datasets.discovery import composed, find_images
from srcli.datasets.labelled import LabelledImages
from srcli.datasets.options import ReadOptions
from srcli.errors import SrcliError
from srcli.images.geometry import Size, default_size
from srcli.images.reading import read_full, read_grey


def load_labelled(paths: Sequence[Path], options: ReadOptions) -> LabelledImages:
    files = [found.path for found in find_images(paths, options.exclude)]
    if not files:
        raise SrcliError("found no images")
    size = options.size or default_size([Size(*read_full(f).shape[1::-1]) for f in files[:9]])
    return LabelledImages(
        np.stack([read_grey(file, size, options.crop) for file in files]),
        tuple(composed(_label(file, options)) for file in files),
        tuple("/".join(file.absolute().parts[-2:]) for file in files),
    )


def _label(file: Path, options: ReadOptions) -> str:
    if options.label_pattern is None:
        return options.label or file.absolute().parent.name
    if match := re.search(options.label_pattern, file.name):
        return match[1]
    raise SrcliError(f"{file}: --label-pattern finds no label in this name")
