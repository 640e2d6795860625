"""`auto` on the user's own vectors.

Each of the closest classes codes the probe on its own few nearest atoms, with non-negative
weights, and the residual is what that leaves. So a class is the cone of its neighbourhood: it
fills the gaps between samples on a curved manifold, and averages the noise of scattered ones.
"""

from dataclasses import dataclass, replace

import numpy as np

from srcli.arrays import Flags, Floats, Ints, row_norms, unit_rows
from srcli.classifiers.base import RowClassifier
from srcli.matches import Matches, Workings
from srcli.samples import Samples
from srcli.solvers.ridge_nonnegative import solve_ridge_nonnegative

_ATOMS_A_CLASS = 8
# As a share of the squared distance to the class, so that it suits tight and loose data alike.
_RIDGE = 0.1


@dataclass(unsafe_hash=True)
class NearestCones(RowClassifier):
    # Four times the number of classes that code the probe.
    shortlist: int = 32

    name = "auto"
    batch = 256

    def probe_memory(self, gallery: Samples) -> int:
        return 4 * len(gallery)

    def match_rows(self, probes: Floats, top: int) -> Matches:
        return self._match(probes, top)[0]

    def explain_row(self, probe: Floats, match: Matches) -> Workings:
        _, atoms, weights = self._match(probe[None], 1)
        code = np.zeros(len(self.dictionary_.atoms))
        np.add.at(code, atoms[0], weights[0])
        return Workings(code)

    def _match(self, probes: Floats, top: int) -> tuple[Matches, Ints, Floats]:
        """The matches, and the atoms and weights of each probe's code on its best class."""
        dictionary, coded = self.dictionary_, self.shortlist // 4
        classes, cosines = dictionary.closest_classes(probes, max(top, coded))
        # The others keep the residual of their one nearest atom, which no coded class exceeds.
        residuals = np.sqrt(1 - np.square(cosines.clip(0, 1), dtype=np.float64))
        atoms = dictionary.nearest_members(probes, classes[:, :coded], _ATOMS_A_CLASS)
        weights, left, converged = _cone_fit(dictionary.atoms, atoms, probes)
        residuals[:, :coded] = np.minimum(left, residuals[:, :coded])
        places = Matches.ranked(residuals, top, converged=converged)
        best = np.arange(len(probes)), places.best
        matches = replace(
            places,
            classes=np.take_along_axis(classes, places.classes, axis=1),
            nonzeros=np.count_nonzero(weights[best], axis=1),
        )
        return matches, atoms[best], weights[best]


def _cone_fit(dictionary: Floats, atoms: Ints, probes: Floats) -> tuple[Floats, Floats, Flags]:
    """Weights and residuals for (probes, classes, atoms), in which -1 marks an empty place."""
    rows = (dictionary[atoms] * (atoms >= 0)[..., None]).astype(np.float64)
    grams, cosines = rows @ rows.mT, np.vecdot(rows, probes[:, None, None])
    ridge = _RIDGE * np.maximum(2 - 2 * cosines.max(axis=2), 0)
    count = atoms.shape[2]
    grams += ridge[..., None, None] * np.eye(count)
    solution = solve_ridge_nonnegative(
        grams.reshape(-1, count, count), cosines.reshape(-1, count), 1e-6
    )
    weights: Floats = solution.codes.reshape(atoms.shape)
    # The ridge chooses the mixture, and must not shorten it.
    mixtures = unit_rows((weights[..., None, :] @ rows)[..., 0, :])
    along = np.vecdot(mixtures, probes[:, None]).clip(0)
    left = row_norms(probes[:, None] - along[..., None] * mixtures)
    return weights, left, np.asarray(solution.converged.reshape(len(probes), -1).all(axis=1))
