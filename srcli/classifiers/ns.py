"""Nearest subspace (Lee, Ho and Kriegman, 2005): each class is a low-dimensional subspace."""

from dataclasses import dataclass

import numpy as np

from srcli.arrays import Floats
from srcli.classifiers.base import RowClassifier, RowMethod
from srcli.classifiers.dictionary import Dictionary
from srcli.classifiers.matches import CANCELLED, Matches, Workings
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
        return subspace_classifier(dictionary, spanning_rows(dictionary, rank))


def spanning_rows(dictionary: Dictionary, rank: int) -> list[Floats]:
    """Each class's leading `rank` directions, or as many as it has."""
    blocks = np.split(dictionary.atoms, dictionary.bounds[1:-1])
    return [principal_directions(atoms.astype(np.float64), rank).basis for atoms in blocks]


def subspace_classifier(dictionary: Dictionary, bases: list[Floats]) -> RowClassifier:
    """Classify by the distance to the span of each class's orthonormal rows."""
    # A class of blank images spans nothing, and holds its place with a row of zeros.
    bases = [basis if len(basis) else np.zeros((1, basis.shape[1])) for basis in bases]
    stacked = np.concatenate(bases, dtype=np.float32)
    bounds = np.cumsum([0, *map(len, bases)])

    def classify(probes: Floats) -> Matches:
        coordinates = probes @ stacked.T
        squares = 1 - np.add.reduceat(np.square(coordinates), bounds[:-1], axis=1)
        for probe, label in np.argwhere(squares < CANCELLED):
            rows = slice(bounds[label], bounds[label + 1])
            misfit = probes[probe] - coordinates[probe, rows] @ stacked[rows]
            squares[probe, label] = misfit @ misfit

        def workings(label: int) -> Workings:
            projection = probes[0] @ bases[label].T @ bases[label]
            return Workings(dictionary.code_for(projection, dictionary.members[label]))

        return Matches.without_code(np.sqrt(squares)).showing(workings)

    return classify
