"""Work out how an array holds its images, or say which option would settle it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from srcli.datasets.options import ReadOptions
from srcli.errors import SrcliError
from srcli.images.geometry import Size, check_image_size

# Pixels read in the wrong order differ from their neighbours at least this many times more.
_SCRAMBLED = 1.5
_IMAGES_TO_JUDGE_BY = 50


def as_stack(
    array: NDArray[Any], count: int | None, matlab: bool, options: ReadOptions
) -> NDArray[Any]:
    """A view of `array` as (image, row, column), with a last axis of three for colour.

    `count` is the number of labels, if there are any.
    """
    if array.ndim == 1 or (count in (None, 1) and _is_one_image(array, count, options)):
        stack = array[None]
    else:
        stack = np.moveaxis(array, _sample_axis(array, count, matlab, options), 0)
    if stack.ndim == 2:
        stack = _unflattened(stack, matlab, options)
    elif stack.ndim == 4 and stack.shape[1] == 3 and stack.shape[3] != 3:
        stack = np.moveaxis(stack, 1, -1)
    if stack.shape[3:] not in ((), (3,)):
        raise SrcliError(
            f"an array of {dimensions(array)} is not a stack of grey or RGB images; reshape it"
        )
    check_image_size(Size(stack.shape[2], stack.shape[1]))
    return stack


def dimensions(array: NDArray[Any]) -> str:
    return "x".join(map(str, array.shape)) or "1"


def _is_one_image(array: NDArray[Any], count: int | None, options: ReadOptions) -> bool:
    if options.sample_axis is not None or array.shape[2:] not in ((), (3,)):
        return False
    return count == 1 or array.shape[1::-1] == (options.image_shape or options.size)


def _sample_axis(array: NDArray[Any], count: int | None, matlab: bool, options: ReadOptions) -> int:
    axes = [axis for axis, length in enumerate(array.shape) if count in (None, length)]
    if options.sample_axis is not None:
        if options.sample_axis not in axes:
            raise SrcliError(
                f"--sample-axis {options.sample_axis} does not fit an array of {dimensions(array)}"
                f"{f' with {count:,} labels' if count else ''}; give {_either(axes)}"
            )
        return options.sample_axis
    axes = [axis for axis in axes if axis in (0, array.ndim - 1)] or axes
    # The shape that was given, or else the working size, or else a square, shows the image axes.
    for shape in filter(None, (options.image_shape, options.size)):
        axes = [axis for axis in axes if _holds(_without(array, axis), shape)] or axes
    if count is None or array.ndim == 2:
        axes = [axis for axis in axes if _is_square(_without(array, axis))] or axes
    if len(axes) == 1:
        return axes[0]
    if count is None and array.ndim > 2 and array.shape[2:] != (3,):
        return axes[-1] if matlab else axes[0]
    raise SrcliError(
        f"an array of {dimensions(array)} could list its images along axis {_either(axes)}; "
        "say which with --sample-axis (0 is one image a row), or give --image-shape WxH"
    )


def _without(array: NDArray[Any], axis: int) -> tuple[int, ...]:
    return array.shape[:axis] + array.shape[axis + 1 :]


def _holds(lengths: tuple[int, ...], shape: Size) -> bool:
    return lengths == (shape.pixels,) or lengths[:2] == (shape.height, shape.width)


def _is_square(lengths: tuple[int, ...]) -> bool:
    if len(lengths) == 1:
        return math.isqrt(lengths[0]) ** 2 == lengths[0]
    return lengths[0] == lengths[1]


def _either(axes: list[int]) -> str:
    return " or ".join(map(str, axes))


def _unflattened(rows: NDArray[Any], matlab: bool, options: ReadOptions) -> NDArray[Any]:
    shape = _image_shape(rows.shape[1], options)
    stacks = {
        "rows": rows.reshape(-1, shape.height, shape.width),
        "columns": rows.reshape(-1, shape.width, shape.height).swapaxes(1, 2),
    }
    if options.pixel_order:
        return stacks[options.pixel_order]
    usual, other = ("columns", "rows") if matlab else ("rows", "columns")
    if min(shape) > 1 and _roughness(stacks[usual]) > _SCRAMBLED * _roughness(stacks[other]):
        raise SrcliError(
            f"as {shape} stored in {usual}, the images look scrambled; give --pixel-order {other} "
            f"or --image-shape {shape.height}x{shape.width}, or --pixel-order {usual} to insist"
        )
    return stacks[usual]


def _image_shape(length: int, options: ReadOptions) -> Size:
    side = math.isqrt(length)
    for shape in [options.image_shape] if options.image_shape else [Size(side, side), options.size]:
        if shape and shape.pixels == length:
            return shape
    problem = f"does not fit {options.image_shape}" if options.image_shape else "is not a square"
    width = next(width for width in range(side, 0, -1) if length % width == 0)
    raise SrcliError(
        f"each image has {length:,} values, which {problem}; give its shape, width first, "
        f"such as --image-shape {width}x{length // width}"
    )


def _roughness(stack: NDArray[Any]) -> float:
    """The mean step between neighbouring pixels, down and across."""
    sample = stack[:: -(-len(stack) // _IMAGES_TO_JUDGE_BY)].astype(np.float32)
    return float(sum(np.abs(np.diff(sample, axis=axis)).mean() for axis in (1, 2)))
