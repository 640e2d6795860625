"""What Fisher and Laplacian features share: a ratio of scatters in a principal subspace."""

from abc import abstractmethod

import numpy as np

from srcli.arrays import Floats, Ints
from srcli.datasets.labelled import LabelledImages
from srcli.features.eigen import Eigen, centred_rows, eigenfaces
from srcli.solvers.scatter_ratio import best_ratio_directions, usable_components


class Embedding(Eigen):
    @abstractmethod
    def scatters(self, points: Floats, classes: Ints) -> tuple[Floats, Floats]:
        """The scatter to spread out and the scatter to shrink, for centred `points`."""

    def basis(self, images: LabelledImages) -> Floats:
        principal = eigenfaces(images, max(self.dimension, usable_components(len(images))))
        points = (centred_rows(images) @ principal.T).astype(np.float64)
        directions = best_ratio_directions(*self.scatters(points, images.classes), self.dimension)
        return directions.astype(np.float32) @ principal
