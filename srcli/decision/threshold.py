"""From strangers' scores to the threshold for a false acceptance rate."""

import numpy as np

from srcli import reporting
from srcli.arrays import Floats
from srcli.decision.calibration import Strangers
from srcli.errors import NotApplicableError

# The share of scores that counts as the tail.
_TAIL = 0.2
# The tail's reach is multiplied by _CAUTION + _DOUBT / identities.
_CAUTION, _DOUBT = 1.1, 6
# An exponential tail passes this many times the spread below it once in 50,000 scores.
_FAR_OUT = 10
_LEAST_THRESHOLD = 0.01
_PERFECT = 0.999


def threshold_for(strangers: Strangers, far: float) -> float:
    """The score that a share `far` of unseen strangers would reach.

    A plain quantile cannot see rates below one in the sample, and it trusts a few people to stand
    for everyone. So an exponential tail is fitted to the highest scores (peaks over a threshold),
    and lengthened the more, the fewer identities it rests on.
    """
    # On this scale scores have no ceiling, so the threshold stays under 1.
    stretched = _without_misfiled(-np.log1p(-np.minimum(strangers.scores, _PERFECT)))
    start = np.quantile(stretched, 1 - max(far, _TAIL))
    mean_excess = np.mean(stretched[stretched >= start] - start)
    caution = _CAUTION + _DOUBT / len(set(strangers.identities.tolist()))
    reach = caution * mean_excess * np.log(max(_TAIL / far, 1))
    threshold = max(float(-np.expm1(-(start + reach))), _LEAST_THRESHOLD)
    if (perfect := np.mean(strangers.scores >= max(threshold, _PERFECT))) > far:
        raise NotApplicableError(
            f"{perfect:.1%} of strangers get a perfect score, so no threshold keeps to --far "
            f"{far:g}; look for one person under two labels, use other --features, or raise --far"
        )
    return threshold


def _without_misfiled(scores: Floats) -> Floats:
    """Someone who is enrolled under a second label is no stranger, and would lock everyone out."""
    middle, high = np.quantile(scores, [0.5, 1 - _TAIL])
    misfiled = (scores > high + _FAR_OUT * (high - middle)) & (high > middle)
    if misfiled.any():
        reporting.notice(
            "some enrolled images match another label too well to stand for strangers, and play "
            "no part in the threshold; srcli info --check looks for misfiled ones"
        )
    return np.compress(~misfiled, scores)
