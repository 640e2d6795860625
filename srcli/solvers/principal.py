"""The leading right singular vectors of a matrix, from the smaller of its two Gram matrices."""

from typing import NamedTuple

import numpy as np

from srcli.arrays import Floats, unit_rows
from srcli.runtime.parallel import factorising

_SKETCH_MARGIN = 20
_SKETCH_ROUNDS = 6


class Directions(NamedTuple):
    """Orthonormal rows, strongest first, and the sum of squares along each."""

    basis: Floats
    energies: Floats


def principal_directions(rows: Floats, count: int) -> Directions:
    """The `count` directions that hold most of `rows`; fewer where the rank is lower."""
    if _worth_sketching(rows.shape, count):
        rows = _sketch(rows, count + _SKETCH_MARGIN)
    wide = len(rows) < rows.shape[1]
    gram = rows @ rows.T if wide else rows.T @ rows
    with factorising(len(gram)):
        energies, vectors = np.linalg.eigh(gram.astype(np.float64, copy=False))
    # Below this, an eigenvalue is the rounding of the Gram matrix or of float32 data.
    noise = max(np.finfo(rows.dtype).eps, 1e-13) * energies[-1]
    kept = np.flatnonzero(energies > noise)[::-1][:count]
    leading = vectors.T[kept].astype(rows.dtype)
    return Directions(unit_rows(leading @ rows) if wide else leading, energies[kept])


def principal_memory(shape: tuple[int, int], count: int) -> int:
    """Roughly the bytes that `principal_directions` needs for rows of this shape."""
    side = count + _SKETCH_MARGIN if _worth_sketching(shape, count) else min(shape)
    # LAPACK holds the Gram matrix, its eigenvectors and two more as large.
    return 8 * (5 * side**2 + 2 * min(count, side) * shape[1])


def _worth_sketching(shape: tuple[int, ...], count: int) -> bool:
    return 10 * (count + _SKETCH_MARGIN) < min(shape)


def _sketch(rows: Floats, count: int) -> Floats:
    """A few mixtures of `rows` with the same leading directions, by subspace iteration."""
    sketch: Floats = np.random.default_rng(0).standard_normal((count, rows.shape[1]), np.float32)
    for _ in range(_SKETCH_ROUNDS):
        coordinates = sketch @ rows.T
        with factorising(count):
            mixtures = np.linalg.qr(coordinates.T).Q
        sketch = mixtures.T @ rows
    return sketch
