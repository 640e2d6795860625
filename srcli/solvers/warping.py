"""Shift, turn and scale fields of direction vectors.

Points and vectors are complex numbers, x + iy. A point is measured from the image's centre, in
pixels of the working size whatever the size of the array, so that one pose serves at every scale.
"""

from typing import NamedTuple

import numpy as np

from srcli.arrays import Complexes, Floats, Ints
from srcli.images.geometry import Size


class Poses(NamedTuple):
    """For each field, the point p of the result shows its point turn * p + shift."""

    turn: Complexes
    shift: Complexes

    def select(self, indices: Ints) -> "Poses":
        return Poses(self.turn[indices], self.shift[indices])


def to_vectors(planes: Floats) -> Complexes:
    """From (count, 2, height, width) to (count, height, width)."""
    return np.stack([planes[:, 0], planes[:, 1]], axis=-1).view(np.complex64)[..., 0]


def to_planes(vectors: Complexes) -> Floats:
    return np.stack([vectors.real, vectors.imag], axis=1)


def cell_centres(grid: Size, frame: Size, margin: int = 0) -> Complexes:
    """The points of a grid laid over the frame, with `margin` more cells on every side."""
    x, y = (
        (np.arange(-margin, cells + margin) + 0.5) * length / cells - length / 2
        for cells, length in zip(grid, frame, strict=True)
    )
    points: Complexes = (x + 1j * y[:, None]).astype(np.complex64)
    return points


class Warper:
    """Bilinear sampling of a stack of fields that span `frame`. Outside it, they are zero."""

    def __init__(self, planes: Floats, frame: Size) -> None:
        self.frame = frame
        self.padded = np.pad(to_vectors(planes), [(0, 0), (1, 2), (1, 2)])

    def __call__(self, poses: Poses, points: Complexes) -> Complexes:
        """The fields at `points` under `poses`: one for each field, or many for a lone field."""
        turn, shift = (part.astype(np.complex64)[:, None, None] for part in poses)
        count, height, width = self.padded.shape
        sources = turn * points + shift
        left, across = _cell_and_fraction(sources.real, self.frame.width, width - 3)
        top, down = _cell_and_fraction(sources.imag, self.frame.height, height - 3)
        index = (top * width + left).astype(np.intp)
        index += np.arange(count)[:, None, None] * (height * width)
        flat = self.padded.ravel()
        upper = _mix(flat.take(index), flat[1:].take(index), across)
        lower = _mix(flat[width:].take(index), flat[width + 1 :].take(index), across)
        values = _mix(upper, lower, down)
        # Turning a picture turns its gradients too.
        values *= turn.conj() / np.abs(turn)
        return values


def _cell_and_fraction(positions: Floats, length: int, cells: int) -> tuple[Floats, Floats]:
    padded = np.clip(positions * (cells / length) + (cells + 1) / 2, 0, cells + 1)
    whole = np.floor(padded)
    return whole, padded - whole


def _mix(first: Complexes, second: Complexes, share: Floats) -> Complexes:
    second -= first
    second *= share
    second += first
    return second
