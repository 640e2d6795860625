"""From strangers' scores to the threshold for a false acceptance rate."""

import numpy as np

from srcli.decision.calibration import Strangers


def threshold_for(strangers: Strangers, far: float) -> float:
    return float(np.quantile(strangers.scores, 1 - far))
