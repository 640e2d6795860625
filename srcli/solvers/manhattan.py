"""All l1 distances between two sets of rows, which no matrix product can give."""

import numpy as np

from srcli.arrays import Floats
from srcli.solvers.compiled import jitted


@jitted
def manhattan_distances(probes: Floats, atoms: Floats) -> Floats:
    distances = np.empty((len(probes), len(atoms)), np.float32)
    for atom in range(len(atoms)):
        for probe in range(len(probes)):
            total = np.float32(0)
            for i in range(atoms.shape[1]):
                total += abs(probes[probe, i] - atoms[atom, i])
            distances[probe, atom] = total
    return distances
