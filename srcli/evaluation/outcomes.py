"""What became of each probe."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from srcli.arrays import Flags, Floats, Ints

STRANGER = 0


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One entry a probe in every array."""

    # Its position among the experiment's images.
    image: Ints
    repeat: Ints
    fold: Ints
    # Where its own identity stands in the ranking, from 1; STRANGER if that is not enrolled.
    rank: Ints
    # The first of the ranking, as a class of the experiment's images, and its residual.
    best: Ints
    residual: Floats
    score: Floats
    sci: Floats
    converged: Flags
    nonzeros: Ints
    # NaN where none was set.
    threshold: Floats
    accepted: Flags
    # An even share of its batch's time; fitting and calibration are not counted.
    seconds: Floats
    # The size of the gallery and of its feature space.
    enrolled: Ints
    dimension: Ints

    @property
    def member(self) -> Flags:
        return np.not_equal(self.rank, STRANGER)

    @property
    def correct(self) -> Flags:
        return np.equal(self.rank, 1)

    @classmethod
    def concatenate(cls, parts: Sequence["Outcomes"]) -> "Outcomes":
        names = (field.name for field in fields(cls))
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))
