"""What the user can say about how files become labelled images."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from srcli.images.geometry import Crop, Size


@dataclass(frozen=True)
class ReadOptions:
    # --label NAME: every image shows NAME.
    label: str | None = None
    # --label-pattern REGEX: the label is the first group found in the file name.
    label_pattern: str | None = None
    # --labels FILE: a CSV of path and label.
    labels: Path | None = None
    # --exclude GLOB: leave out matching files and folders.
    exclude: tuple[str, ...] = ()
    # --size WxH: the working size; None picks it from the images.
    size: Size | None = None
    # --crop LEFT,TOP,RIGHT,BOTTOM: the region to keep, in shares of the image.
    crop: Crop | None = None
    # --skip-unreadable: leave out damaged files and blank frames, and go on.
    skip_unreadable: bool = False
    # --allow-conflicts: keep a picture that appears under two labels, under both.
    allow_conflicts: bool = False
    # --image-shape WxH: the shape of the flattened images in an array file.
    image_shape: Size | None = None
    # --variables IMAGES[,LABELS]: the variables to take from an array file.
    variables: str | None = None
    # --sample-axis N: the axis, from 0, along which an array file lists its images.
    sample_axis: int | None = None
    # --pixel-order rows|columns: how an array file's images were flattened.
    pixel_order: Literal["rows", "columns"] | None = None
