"""Eigenfaces (Turk and Pentland, 1991): the gallery's principal directions."""

from weakref import WeakKeyDictionary

import numpy as np

from srcli.arrays import Floats, as_rows
from srcli.datasets.labelled import LabelledImages
from srcli.features.base import Limit, Projection, pixel_limit
from srcli.solvers.principal import principal_directions, principal_memory

# Eigen, Laplacian and Fisher features of many sizes start from the same decomposition.
_BLOCK = 512
_decompositions: WeakKeyDictionary[LabelledImages, dict[int, Floats]] = WeakKeyDictionary()


class Eigen(Projection):
    name = "eigen"

    def limit(self, images: LabelledImages) -> Limit:
        return min(Limit(len(images) - 1, "one less than the images"), pixel_limit(images))

    def memory(self, images: LabelledImages) -> int:
        shape = len(images), images.pixels[0].size
        return 4 * images.pixels.size + principal_memory(shape, _rounded_up(self.dimension))

    def basis(self, images: LabelledImages) -> Floats:
        return eigenfaces(images, self.dimension)


def centred_rows(images: LabelledImages) -> Floats:
    """The images less their mean."""
    rows = as_rows(images.pixels)
    rows -= rows.mean(axis=0)
    return rows


def eigenfaces(images: LabelledImages, count: int) -> Floats:
    """The `count` leading principal directions, with rows of zeros past the images' rank."""
    known = _decompositions.setdefault(images, {})
    rounded_up = _rounded_up(count)
    if rounded_up not in known:
        known[rounded_up] = principal_directions(centred_rows(images), rounded_up).basis
    basis = known[rounded_up][:count]
    return np.pad(basis, [(0, count - len(basis)), (0, 0)])


def _rounded_up(count: int) -> int:
    return -(-count // _BLOCK) * _BLOCK
