"""Fisherfaces (Belhumeur, Hespanha and Kriegman, 1997): classes far apart and each one tight."""

import numpy as np

from srcli.arrays import Floats, Ints, members_by_class
from srcli.datasets.labelled import LabelledImages
from srcli.features.base import Limit
from srcli.features.embedding import Embedding


class Fisher(Embedding):
    name = "fisher"

    def limit(self, images: LabelledImages) -> Limit:
        by_classes = Limit(len(images.names) - 1, "one less than the identities")
        return min(by_classes, super().limit(images), key=lambda limit: limit.dimension)

    def scatters(self, points: Floats, classes: Ints) -> tuple[Floats, Floats]:
        means = np.array([points[members].mean(axis=0) for members in members_by_class(classes)])
        between = means[classes]
        within = points - between
        return between.T @ between, within.T @ within
