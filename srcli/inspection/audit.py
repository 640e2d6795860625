"""Find enrolled images that look duplicated, badly cropped or mislabelled."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from srcli.arrays import Floats, Ints, unit_rows
from srcli.features.embeddings import is_poor, unlike_their_label
from srcli.inspection.comparing import CropComparer
from srcli.inspection.duplicates import originals
from srcli.inspection.neighbours import near_neighbours
from srcli.samples import Samples

_NEIGHBOURS = 3
_SAME_VECTOR = 0.99999
# An outline is out of place if its cosine to the nearest is under this share of the usual.
_UNLIKE = 0.7
# That an image fails to match its own label says something only where this share at most do.
_RARE = 0.02


Problem = Literal["duplicate", "badly cropped", "poor", "mislabelled", "unmatched"]


class Finding(NamedTuple):
    """A sample that deserves a look, and the one that it repeats or whose identity it shows."""

    problem: Problem
    id: str
    label: str
    source: str
    like_id: str | None
    like_label: str | None
    like_source: str | None
    # Of both, in the gallery.
    positions: tuple[int, int | None]


class Suspect(NamedTuple):
    problem: Problem
    image: int
    like: int | None


def findings(samples: Samples, suspects: Iterable[Suspect]) -> list[Finding]:
    """The first problem of each suspect, in the gallery's order."""

    def described(index: int | None) -> tuple[Any, Any, Any]:
        if index is None:
            return None, None, None
        one = samples.one(index)
        return one.ids[0], one.labels[0], one.sources[0]

    first: dict[int, Suspect] = {}
    for suspect in suspects:
        first.setdefault(suspect.image, suspect)
    return [
        Finding(problem, *described(image), *described(like), (image, like))
        for problem, image, like in map(first.__getitem__, sorted(first))
    ]


def among_rows(samples: Samples) -> Iterator[Suspect]:
    """Vectors or embeddings that repeat an earlier one, or lie among those of another label."""
    if len(samples) < 2:
        return
    rows, classes = unit_rows(samples.descriptions()), samples.classes
    counts = np.bincount(classes)
    for image, others in enumerate(near_neighbours(rows, _NEIGHBOURS).tolist()):
        nearest, label = others[0], classes[others[0]]
        surrounded = (classes[others[: counts[label]]] == label).all()
        if nearest < image and rows[image] @ rows[nearest] > _SAME_VECTOR:
            yield Suspect("duplicate", image, nearest)
        elif counts[classes[image]] > 1 and label != classes[image] and surrounded:
            yield Suspect("mislabelled", image, nearest)


def among_faces(faces: Samples) -> Iterator[Suspect]:
    """A poor face is listed as that, and not for the label that it seems to lack."""
    suspects = list(among_rows(faces))
    yield from (suspect for suspect in suspects if suspect.problem == "duplicate")
    yield from (Suspect("poor", at, None) for at in np.flatnonzero(is_poor(faces)).tolist())
    yield from suspects
    strays = np.flatnonzero(unlike_their_label(faces)).tolist()
    yield from (Suspect("unmatched", at, None) for at in strays)


def among_crops(images: Samples) -> list[Suspect]:
    if len(images) < 2:
        return []
    compare = CropComparer(images)
    nearest = near_neighbours(compare.outlines, 1)[:, 0]
    found = [*_duplicates(images), *_outliers(compare.outlines, nearest)]
    # Only an image whose outline is nearest to another label's is worth the full comparison.
    has_company = np.bincount(images.classes)[images.classes] > 1
    strays = has_company & (images.classes[nearest] != images.classes)
    strays[[at for suspect in found for at in suspect[1:] if at is not None]] = False
    return [*found, *_mislabelled(images, compare, np.flatnonzero(strays))]


def _duplicates(images: Samples) -> Iterator[Suspect]:
    """Copies of an earlier picture, under any label."""
    for image, first in enumerate(originals(images, np.zeros(len(images), np.intp)).tolist()):
        if first != image:
            yield Suspect("duplicate", image, first)


def _outliers(outlines: Floats, nearest: Ints) -> Iterator[Suspect]:
    """Images that are framed like no other, by the gallery's own standard."""
    cosine = np.vecdot(outlines, outlines[nearest])
    low, usual, high = np.quantile(cosine, [0.25, 0.5, 0.75])
    # Tukey's outer fence allows for galleries in which the framing varies anyway.
    for image in np.flatnonzero(cosine < min(_UNLIKE * usual, low - 3 * (high - low))):
        yield Suspect("badly cropped", int(image), None)


def _mislabelled(images: Samples, compare: CropComparer, strays: Ints) -> Iterator[Suspect]:
    """Those of the strays whose best match has another label."""
    groups = np.arange(len(images))
    strays = strays[images.classes[compare(strays, groups).nearest] != images.classes[strays]]
    # A misfiled image is the best match of sound ones too, so the strays must not see each other.
    if len(strays) < len(images):
        groups[strays] = -1
    nearest, same, *_ = compare(strays, groups)
    wrong = images.classes[nearest] != images.classes[strays]
    rare = np.sum(wrong & ~same) <= max(_RARE * len(images), 1)
    for image, like, sure in zip(strays[wrong], nearest[wrong], same[wrong], strict=True):
        if sure:
            yield Suspect("mislabelled", int(image), int(like))
        elif rare:
            yield Suspect("unmatched", int(image), None)
