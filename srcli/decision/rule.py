"""Accept or reject."""

from srcli.arrays import Flags
from srcli.classifiers.matches import Matches


def accepted(matches: Matches, threshold: float | None) -> Flags:
    """Whose best match stands. Without a threshold, all do whose solve converged."""
    if threshold is None:
        return matches.converged
    return matches.converged & (matches.score >= threshold)
