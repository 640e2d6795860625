"""What a gallery holds, in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from srcli.datasets.labelled import LabelledImages


@dataclass(frozen=True, eq=False)
class Fitted:
    """Named numeric arrays that were learnt from a gallery when it had `image_count` images."""

    arrays: Mapping[str, NDArray[Any]]
    image_count: int


@dataclass(frozen=True, eq=False)
class Gallery:
    """Enrolled images, and what has been fitted to them under names that the fitter chose."""

    images: LabelledImages
    features: Mapping[str, Fitted] = field(default_factory=dict)
    calibrations: Mapping[str, Fitted] = field(default_factory=dict)
