"""What a gallery holds, in memory."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from srcli.datasets.labelled import LabelledImages
from srcli.images.geometry import Crop, Size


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
    # The region that is kept of each picture that comes later, unless a call names another.
    crop: Crop | None = None

    @property
    def size(self) -> Size:
        _, height, width = self.images.pixels.shape
        return Size(width, height)

    def summary(self) -> "Summary":
        labels = Counter(self.images.labels)
        return Summary(labels, self.size, self.crop, list(self.features), list(self.calibrations))


@dataclass(frozen=True)
class Summary:
    """What can be said of a gallery without its pixels."""

    labels: Counter[str]
    size: Size
    crop: Crop | None
    features: list[str]
    calibrations: list[str]
