"""Randomfaces: projections on Gaussian images, which need no training."""

import numpy as np

from srcli.arrays import Floats, unit_rows
from srcli.datasets.labelled import LabelledImages
from srcli.features.base import Projection


class Random(Projection):
    name = "random"
    seeded = True

    def memory(self, images: LabelledImages) -> int:
        return 2 * 4 * self.views * self.dimension * int(images.pixels[0].size)

    def basis(self, images: LabelledImages) -> Floats:
        shape = (self.views * self.dimension, images.pixels[0].size)
        return unit_rows(np.random.default_rng(self.seed).standard_normal(shape, np.float32))


class Ensemble(Random):
    """Five projections, whose class residuals are averaged."""

    name = "ensemble"
    usual_dimension = 120
    views = 5
