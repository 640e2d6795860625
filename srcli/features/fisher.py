"""Fisherfaces (Belhumeur, Hespanha and Kriegman, 1997): classes far apart and each one tight."""

from srcli.arrays import Floats, Ints
from srcli.datasets.labelled import LabelledImages
from srcli.features.base import Limit
from srcli.features.embedding import Embedding
from srcli.solvers.scatter_ratio import class_scatters


class Fisher(Embedding):
    name = "fisher"

    def limit(self, images: LabelledImages) -> Limit:
        by_classes = Limit(len(images.names) - 1, "one less than the identities")
        return min(by_classes, super().limit(images), key=lambda limit: limit.dimension)

    def scatters(self, points: Floats, classes: Ints) -> tuple[Floats, Floats]:
        return class_scatters(points, classes)
