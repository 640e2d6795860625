"""Nearest subspace (Lee, Ho and Kriegman, 2005): each class is a low-dimensional subspace."""

from dataclasses import dataclass

import numpy as np

from srcli.arrays import Floats
from srcli.classifiers.base import RowClassifier, RowMethod
from srcli.classifiers.dictionary import Dictionary
from srcli.classifiers.matches import Matches
from srcli.errors import NotApplicableError
from srcli.solvers.principal import principal_directions

# Nine dimensions hold nearly all that light can do to a matte object (Basri and Jacobs, 2003).
_USUAL_RANK = 9


@dataclass(frozen=True)
class NearestSubspace(RowMethod):
    rank: int | None = None

    name = "ns"
    batch = 256

    def fit_rows(self, dictionary: Dictionary) -> RowClassifier:
        dimension = dictionary.dimension
        rank = self.rank or max(1, min(_USUAL_RANK, dimension // 3))
        if rank >= dimension:
            raise NotApplicableError(
                f"a subspace of rank {rank} fills the {dimension} feature dimensions, so every "
                "class would fit every probe; use a lower ns:rank or more dimensions"
            )
        return subspace_classifier(dictionary, rank)


def class_bases(dictionary: Dictionary, rank: int) -> Floats:
    """(classes, rank, dimension) orthonormal rows, and zeros where a class spans less."""
    rank = min(rank, max(map(len, dictionary.members)))
    bases = np.zeros((len(dictionary.members), rank, dictionary.dimension), np.float32)
    for basis, members in zip(bases, dictionary.members, strict=True):
        found = principal_directions(dictionary.atoms[members].astype(np.float64), rank).basis
        basis[: len(found)] = found
    return bases


def subspace_classifier(dictionary: Dictionary, rank: int) -> RowClassifier:
    """Classify by the distance to each class's leading `rank` directions."""
    bases = class_bases(dictionary, rank)
    stacked = bases.reshape(-1, dictionary.dimension)

    def classify(probes: Floats) -> Matches:
        coordinates = (probes @ stacked.T).reshape(len(probes), len(bases), -1)
        explained = np.einsum("pcr,pcr->pc", coordinates, coordinates)
        return Matches.without_code(np.sqrt(np.maximum(1 - explained, 0)))

    return classify
