"""Nearest feature line (Li and Lu, 1999): a class is every line through two of its images."""

from dataclasses import dataclass

import numpy as np

from srcli.arrays import Floats, Ints
from srcli.classifiers.base import RowClassifier, RowMethod
from srcli.classifiers.dictionary import Dictionary
from srcli.classifiers.matches import FARTHEST, Matches, Workings
from srcli.datasets.labelled import LabelledImages

# Two images closer than this (squared) differ by rounding, which gives a line no direction.
_COINCIDENT = 1e-10


@dataclass(frozen=True)
class NearestFeatureLine(RowMethod):
    # Lines grow with the square of a class, so it offers only this many images, the nearest.
    neighbors: int = 100

    name = "nfl"
    batch = 64

    def memory(self, gallery: LabelledImages, dimension: int) -> int:
        # The atoms in float64, and a few values for each probe and line of the largest class.
        lines = min(int(np.bincount(gallery.classes).max()), self.neighbors) ** 2 // 2
        return 8 * (len(gallery) * dimension + 4 * self.batch * lines)

    def fit_rows(self, dictionary: Dictionary) -> RowClassifier:
        blocks = np.split(dictionary.atoms, dictionary.bounds[1:-1])
        classes = [atoms[atoms.any(axis=1)].astype(np.float64) for atoms in blocks]

        def classify(probes: Floats) -> Matches:
            precise = probes.astype(np.float64)
            residuals = [self._distances(precise, atoms) for atoms in classes]
            matches = Matches.without_code(np.column_stack(residuals))
            return matches.showing(lambda label: self._workings(dictionary, precise, label))

        return classify

    def _workings(self, dictionary: Dictionary, probes: Floats, label: int) -> Workings:
        """The nearest point of the nearest line, as a code on the line's two images."""
        members = dictionary.members[label]
        atoms = dictionary.atoms[members].astype(np.float64)
        near = np.argsort(_squared_distances(probes, atoms)[0])[: self.neighbors]
        a, b, [heights] = _lines(_squared_distances(probes, atoms[near]), atoms[near])
        code = np.zeros(len(dictionary.atoms))
        if len(heights):
            start, end = near[a[heights.argmin()]], near[b[heights.argmin()]]
            line = atoms[end] - atoms[start]
            along = (probes[0] - atoms[start]) @ line / (line @ line)
            code[members[[start, end]]] = 1 - along, along
        else:
            code[members[near[0]]] = 1
        return Workings(code)

    def _distances(self, probes: Floats, atoms: Floats) -> Floats:
        if not len(atoms):
            return np.full(len(probes), FARTHEST)
        squares = _squared_distances(probes, atoms)
        if len(atoms) <= self.neighbors:
            return _to_nearest_line(squares, atoms)
        nearest = np.argpartition(squares, self.neighbors, axis=1)[:, : self.neighbors]
        pairs = zip(squares, nearest, strict=True)
        return np.concatenate([_to_nearest_line(row[None, at], atoms[at]) for row, at in pairs])


def _squared_distances(first: Floats, second: Floats) -> Floats:
    lengths = np.vecdot(first, first)[:, None] + np.vecdot(second, second)
    squares: Floats = lengths - 2 * (first @ second.T)
    return squares


def _lines(squares: Floats, atoms: Floats) -> tuple[Ints, Ints, Floats]:
    """Each line's two atoms, and each probe's squared height over it, from the squared sides."""
    bases = _squared_distances(atoms, atoms)
    a, b = np.nonzero(np.triu(bases > _COINCIDENT))
    to_a, base = squares[:, a], bases[a, b]
    return a, b, to_a - np.square(to_a - squares[:, b] + base) / (4 * base)


def _to_nearest_line(squares: Floats, atoms: Floats) -> Floats:
    *_, heights = _lines(squares, atoms)
    # A lone image has no line, and stands for itself.
    least = np.minimum(heights.min(axis=1, initial=np.inf), squares.min(axis=1))
    distances: Floats = np.sqrt(np.maximum(least, 0))
    return distances
