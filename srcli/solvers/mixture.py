"""How well each of several subspaces explains a picture most of whose pixels are random."""

import numpy as np

from srcli.arrays import Floats
from srcli.solvers.impulses import agreement

# The model: this share of pixels lies near the subspace, and the rest is uniform from 0 to 1.
_TRUE_SHARE = 0.15
# Narrowing the Gaussian step by step leads the fit past poor local optima.
_DEVIATIONS = np.geomspace(0.1, 0.03, 12)
_OVER_RELAXATION = 1.8


def log_likelihoods(bases: Floats, pixels: Floats, start: Floats) -> Floats:
    """For each of the orthonormal `bases`, the log odds of its best fit against pure noise."""
    coefficients = bases @ start
    for deviation in _DEVIATIONS:
        errors = pixels - (coefficients[:, None] @ bases)[:, 0]
        peak = _TRUE_SHARE / (1 - _TRUE_SHARE) / (deviation * np.sqrt(2 * np.pi))
        odds = np.float32(peak) * agreement(errors, deviation)
        weights = odds / (1 + odds)
        # True pixels are scattered evenly, so the weighted normal matrix is about mean(w) I.
        pull = (bases @ (weights * errors)[..., None])[..., 0]
        coefficients += _OVER_RELAXATION * pull / weights.mean(axis=1, keepdims=True)
    total: Floats = np.log1p(odds).sum(axis=1)
    return total
