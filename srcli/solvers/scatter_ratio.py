"""The directions v with the largest ratio v'Sv / v'Nv of two scatter matrices."""

import numpy as np

from srcli.arrays import Floats, Ints, members_by_class
from srcli.runtime.parallel import factorising

_SHRINKAGE = 0.01
_MOST_COMPONENTS = 512


def usable_components(samples: int) -> int:
    """In how many principal components to take the scatters of this many samples."""
    # A scatter matrix needs more samples than dimensions, or its weakest directions are chance.
    return min(samples // 2, _MOST_COMPONENTS)


def class_scatters(points: Floats, classes: Ints) -> tuple[Floats, Floats]:
    """The scatter of centred `points` between their classes, and within them."""
    means = np.array([points[members].mean(axis=0) for members in members_by_class(classes)])
    between = means[classes]
    within = points - between
    return between.T @ between, within.T @ within


def best_ratio_directions(signal: Floats, noise: Floats, count: int) -> Floats:
    """The `count` best directions as rows, scaled so that the noise is equal along each."""
    # 1. Shrink the noise towards a sphere: a few images a class leave it singular.
    level = _SHRINKAGE * np.trace(noise) + 1e-6 * np.trace(signal) + 1e-30
    shrunk = noise + level / len(noise) * np.eye(len(noise))
    with factorising(len(noise)):
        # 2. Whiten it, which turns the ratio into a plain eigenproblem.
        whitening = np.linalg.inv(np.linalg.cholesky(shrunk))
        # 3. Take the leading eigenvectors of the whitened signal.
        vectors = np.linalg.eigh(whitening @ signal @ whitening.T).eigenvectors
    directions: Floats = vectors.T[::-1][:count] @ whitening
    return directions
