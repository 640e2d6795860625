"""What the user asks of a match before it is accepted."""

import math
from dataclasses import dataclass

import numpy as np

from srcli.arrays import Flags, Floats
from srcli.errors import SrcliError
from srcli.matches import Matches

DEFAULT_FAR = 0.01
# The threshold where rejection is switched off.
NO_THRESHOLD = -math.inf


@dataclass(frozen=True)
class Rejection:
    """A false acceptance rate to calibrate for, or else a threshold, or neither."""

    far: float | None = None
    threshold: float | None = None
    # Whether the score is the plain cosine with the best match, whatever the method.
    on_cosine: bool = False

    @classmethod
    def parse(
        cls,
        far: float | None = None,
        threshold: float | None = None,
        no_reject: bool = False,
        min_cosine: float | None = None,
    ) -> "Rejection":
        if sum(each is not None for each in (far, threshold, min_cosine)) + no_reject > 1:
            raise SrcliError(
                "`far`, `min_cosine`, `threshold` and `no_reject` each set the threshold; "
                "give only one"
            )
        if threshold is not None and not math.isfinite(threshold):
            raise SrcliError(f"`threshold` must be a score, such as 0.3, not {threshold}")
        if far is not None and not 0 < far < 1:
            raise SrcliError(f"`far` must lie between 0 and 1 (0.01 is 1%), not {far:g}")
        if min_cosine is not None:
            if not 0 < min_cosine <= 1:
                raise SrcliError(f"`min_cosine` must be over 0 and at most 1, not {min_cosine:g}")
            return cls(threshold=min_cosine, on_cosine=True)
        if no_reject or threshold is not None:
            return cls(threshold=threshold)
        return cls(far or DEFAULT_FAR)


def accepted(matches: Matches, thresholds: Floats) -> Flags:
    """Whose best match stands. A threshold that is NaN is reached by nobody."""
    reached = np.equal(thresholds, NO_THRESHOLD) | (matches.score >= thresholds)
    passed: Flags = matches.converged & reached
    return passed
