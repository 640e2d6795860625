"""`auto` as a method: its options, and how it scores strangers."""

from dataclasses import dataclass, replace

import numpy as np

from srcli import reporting
from srcli.arrays import Floats, Ints
from srcli.classifiers.auto.cascade import A_CLASS, PLAIN, Cascade, Parts
from srcli.classifiers.auto.index import Index
from srcli.classifiers.base import Classifier, Method
from srcli.datasets.labelled import LabelledImages
from srcli.errors import SrcliError
from srcli.features.base import Space
from srcli.runtime.parallel import chunks, thread_map

# A gallery is in line if this share of a sample of its images is plain without moving any.
_IN_LINE = 0.85
_SAMPLE = 32
# Each batch reads every view of the gallery from memory once, so few large ones are quickest.
_ENROLLED_A_BATCH = 150


@dataclass(frozen=True)
class Auto(Parts, Method):
    name = "auto"
    default_features = "pixels"
    own_features = True
    batch = 64
    calibration_size = 300

    def __post_init__(self) -> None:
        if not 2 * A_CLASS <= self.shortlist <= 512:
            raise SrcliError(f"auto:shortlist must be from {2 * A_CLASS} to 512")

    def memory(self, gallery: LabelledImages, dimension: int) -> int:
        # Its views, at three values a pixel, take the room that is allowed for rows of features.
        searched = min(self.searched, len(gallery))
        return 32 * (self.batch * self.shortlist**2 + (self.shortlist + searched) * dimension)

    def fit(self, gallery: LabelledImages, space: Space) -> Classifier:
        return Cascade(self, Index(gallery))

    def score_as_strangers(self, gallery: LabelledImages, tried: Ints) -> Floats:
        """Nothing is learnt from the gallery, so hiding an identity is the same as lacking it."""
        index = Index(gallery)
        unmoved = Cascade(replace(self, align=False), index)
        sample = tried[:: -(-len(tried) // _SAMPLE)]
        alone = np.arange(len(gallery))
        _, as_members = match_enrolled(unmoved, gallery, sample, alone, "Calibrating")
        # Images that are in line already score no higher for the costly search.
        cascade = unmoved if np.mean(as_members >= PLAIN) >= _IN_LINE else Cascade(self, index)
        return match_enrolled(cascade, gallery, tried, gallery.classes, "Calibrating")[1]


def match_enrolled(
    cascade: Cascade, gallery: LabelledImages, tried: Ints, groups: Ints, activity: str
) -> tuple[Ints, Floats]:
    """The best class and score of enrolled images, each blind to the images of its own group."""
    of_atom = groups[cascade.index.order]

    def match(run: slice) -> tuple[Ints, Floats]:
        matches = cascade(gallery.pixels[tried[run]], of_atom == groups[tried[run], None])
        return matches.residuals.argmin(axis=1), matches.score

    parts = []
    with reporting.progress(activity, len(tried)) as advance:
        for part in thread_map(match, chunks(len(tried), _ENROLLED_A_BATCH)):
            parts.append(part)
            advance(len(part[0]))
    best, scores = map(np.concatenate, zip(*parts, strict=True))
    return best, scores
