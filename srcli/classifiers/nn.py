"""Nearest neighbour: a class is as far away as its nearest images."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from srcli.arrays import Floats
from srcli.classifiers.base import RowClassifier, RowMethod
from srcli.classifiers.dictionary import Dictionary
from srcli.classifiers.matches import CANCELLED, FARTHEST, Matches, Workings


@dataclass(frozen=True)
class NearestNeighbour(RowMethod):
    # A class's residual is the mean distance to its k nearest images.
    k: int = 1
    distance: Literal["l2", "l1"] = "l2"

    name = "nn"
    default_features = "pixels"
    batch = 256

    def fit_rows(self, dictionary: Dictionary) -> RowClassifier:
        measure = euclidean if self.distance == "l2" else _manhattan
        blank = np.flatnonzero(dictionary.lengths == 0)

        def classify(probes: Floats) -> Matches:
            distances = measure(probes, dictionary.atoms)
            distances[:, blank] = distances[~probes.any(axis=1)] = FARTHEST
            matches = Matches.without_code(_mean_of_nearest(distances, dictionary, self.k))
            return matches.showing(lambda _: Workings(distances=distances[0]))

        return classify


def euclidean(probes: Floats, atoms: Floats) -> Floats:
    """All distances between two sets of unit rows."""
    # |y - a|^2 = 2 - 2 y.a, worked in place on the one large array.
    squares = (-2 * probes) @ atoms.T
    squares += 2
    for probe in np.flatnonzero(squares.min(axis=1) < CANCELLED):
        close = squares[probe] < CANCELLED
        differences = atoms[close] - probes[probe]
        squares[probe, close] = np.vecdot(differences, differences)
    distances: Floats = np.sqrt(squares, out=squares)
    return distances


def _manhattan(probes: Floats, atoms: Floats) -> Floats:
    from srcli.solvers.manhattan import manhattan_distances

    distances = manhattan_distances(probes, atoms)
    # On this scale they are no larger than Euclidean ones, as the score expects.
    distances /= np.sqrt(atoms.shape[1])
    return distances


def _mean_of_nearest(distances: Floats, dictionary: Dictionary, k: int) -> Floats:
    if k == 1:
        return dictionary.by_class(np.minimum, distances)
    nearest = (np.sort(distances[:, members])[:, :k] for members in dictionary.members)
    return np.column_stack([block.mean(axis=1) for block in nearest])
