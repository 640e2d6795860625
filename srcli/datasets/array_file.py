"""The images and labels in a `.mat`, `.npz` or `.npy` file."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from srcli import reporting
from srcli.arrays import Images
from srcli.datasets.array_layout import as_stack, dimensions
from srcli.datasets.array_variables import Variables, read_variables
from srcli.datasets.options import ReadOptions
from srcli.errors import SrcliError
from srcli.images.geometry import Crop, Size
from srcli.images.levels import Picture
from srcli.images.reading import blaming

_IMAGE_NAMES = frozenset({"fea", "x", "data", "images", "imgs", "faces", "features", "pixels"})
_LABEL_NAMES = frozenset({"gnd", "y", "label", "labels", "target", "targets", "truth", "classes"})
_VALUES_AT_ONCE = 1 << 20


class ImageArray(NamedTuple):
    """Grey images, (count, height, width), with their labels if the file has any."""

    stack: Picture
    labels: list[str] | None

    @property
    def shape(self) -> Size:
        _, height, width = self.stack.values.shape
        return Size(width, height)

    @property
    def image_count(self) -> int:
        return len(self.stack.values)

    def working(self, size: Size, crop: Crop | None) -> Iterator[Images]:
        """Each image at the working size."""
        values, white = self.stack
        step = max(1, _VALUES_AT_ONCE // max(self.shape.pixels, size.pixels))
        for start in range(0, len(values), step):
            yield from Picture(values[start : start + step], white).cropped(crop).working(size)


def is_array_file(path: Path) -> bool:
    return path.name.lower().endswith((".mat", ".npz", ".npy"))


def numbered(name: str, index: int) -> str:
    """The name of one image in an array file. People count from 1."""
    return f"{name}#{index + 1}"


def read_array_file(path: Path, options: ReadOptions, need_labels: bool) -> ImageArray:
    with blaming(path):
        variables = read_variables(path)
        image_name, label_name = _choose(variables, options.variables, need_labels)
        labels = _label_texts(variables[label_name]) if label_name else None
        matlab = path.suffix.lower() == ".mat"
        stack = as_stack(variables[image_name], len(labels) if labels else None, matlab, options)
        picture = Picture.of_unknown_range(stack)
    if len(variables) > 2 and not options.variables:
        taken = " and ".join(filter(None, (image_name, label_name if need_labels else None)))
        reporting.notice(f"{path}: took {taken} of {len(variables)} variables; see --variables")
    return ImageArray(picture.grey() if stack.ndim == 4 else picture, labels)


def _choose(variables: Variables, named: str | None, need_labels: bool) -> tuple[str, str | None]:
    """The names of the images and, where there are any, of the labels that go with them."""
    given = [name.strip() for name in named.split(",")] if named else []
    if len(given) > 2 or not set(given) <= set(variables):
        raise _refusal(f"--variables {named} does not name one or two of its variables", variables)
    stacks = [name for name in given[:1] or variables if _is_numeric(variables[name])]
    stacks = [name for name in stacks if variables[name].ndim > 1] or _usual(stacks, _IMAGE_NAMES)
    stacks = _usual(stacks, _IMAGE_NAMES)
    # scikit-learn's sets hold their images twice, as pictures and flattened.
    if {"images", "data"} == set(stacks) and variables["images"].size == variables["data"].size:
        stacks = ["images"]
    if len(stacks) != 1:
        raise _refusal("cannot tell which variable holds the images", variables)
    images = variables[stacks[0]]
    lists = [
        name
        for name in given[1:] or variables
        if name != stacks[0] and _could_label(variables[name], images, trusted=name in given)
    ]
    if len(lists := _usual(lists, _LABEL_NAMES)) == 1:
        return stacks[0], lists[0]
    if lists and need_labels:
        raise _refusal("cannot tell which variable holds the labels", variables)
    if need_labels or given[1:]:
        problem = f"found no label for each image of {stacks[0]} (--label NAME gives them one)"
        raise _refusal(problem, variables)
    return stacks[0], None


def _usual(names: list[str], usual: Collection[str]) -> list[str]:
    """Those of `names` that are customary, if any are."""
    return [name for name in names if name.rpartition(".")[2].lower() in usual] or names


def _is_numeric(array: NDArray[Any]) -> bool:
    return array.dtype.kind in "buif" and array.size > 1


def _could_label(labels: NDArray[Any], images: NDArray[Any], trusted: bool) -> bool:
    if labels.ndim > 1 or labels.dtype.kind not in "buifSU":
        return False
    if labels.size == 1:  # More likely a note or a setting than the label of a lone image.
        return images.ndim == 1 or (trusted and images.ndim == 2)
    whole = labels.dtype.kind != "f" or bool((labels == np.rint(labels)).all())
    return images.ndim > 1 and len(labels) in images.shape and whole


def _label_texts(labels: NDArray[Any]) -> list[str]:
    labels = np.atleast_1d(labels)
    if labels.dtype.kind == "S":
        labels = np.strings.decode(labels, "utf-8", "backslashreplace")
    # MATLAB pads the rows of a text matrix, and keeps whole numbers as floats.
    texts = [x.strip() if isinstance(x, str) else str(int(x)) for x in labels.tolist()]
    if not all(texts):
        raise SrcliError(f"image {texts.index('') + 1} has an empty label; give it one")
    return texts


def _refusal(problem: str, variables: Variables) -> SrcliError:
    found = ", ".join(f"{name} ({_describe(array)})" for name, array in variables.items())
    return SrcliError(f"{problem}; it has {found or 'none'}; choose with --variables IMAGES,LABELS")


def _describe(array: NDArray[Any]) -> str:
    if array.dtype.hasobject:
        return "objects, which are not read: save plain numbers or text"
    return dimensions(array) + (" text" if array.dtype.kind in "SU" else "")
