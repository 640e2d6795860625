"""The directions v with the largest ratio v'Sv / v'Nv of two scatter matrices."""

import numpy as np

from srcli.arrays import Floats

_SHRINKAGE = 0.01


def best_ratio_directions(signal: Floats, noise: Floats, count: int) -> Floats:
    """The `count` best directions as rows, scaled so that the noise is equal along each."""
    # 1. Shrink the noise towards a sphere: a few images a class leave it singular.
    level = _SHRINKAGE * np.trace(noise) + 1e-6 * np.trace(signal) + 1e-30
    shrunk = noise + level / len(noise) * np.eye(len(noise))
    # 2. Whiten it, which turns the ratio into a plain eigenproblem.
    whitening = np.linalg.inv(np.linalg.cholesky(shrunk))
    # 3. Take the leading eigenvectors of the whitened signal.
    vectors = np.linalg.eigh(whitening @ signal @ whitening.T).eigenvectors
    directions: Floats = vectors.T[::-1][:count] @ whitening
    return directions
