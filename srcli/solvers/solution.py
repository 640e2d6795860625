"""What a sparse solver returns."""

from typing import NamedTuple

from srcli.arrays import Flags, Floats


class Solution(NamedTuple):
    """One row a signal."""

    codes: Floats
    # How far from optimal each code may be, relative to the size of its problem.
    gap: Floats
    converged: Flags
