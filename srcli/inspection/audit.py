"""Find enrolled images that look duplicated, badly cropped or mislabelled."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from srcli.arrays import Floats, Ints, unit_rows
from srcli.classifiers.auto.crops import GradientVoting
from srcli.features.embeddings import is_poor, unlike_their_label
from srcli.inspection.duplicates import originals
from srcli.inspection.neighbours import near_neighbours
from srcli.rejection import DEFAULT_FAR
from srcli.samples import Samples

_NEIGHBOURS = 3
_SAME_VECTOR = 0.99999
# An outline is out of place if its likeness to the nearest is under this share of the usual.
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


class _Suspect(NamedTuple):
    problem: Problem
    image: int
    like: int | None


def audit(samples: Samples) -> list[Finding]:
    """At most one finding for each sample, in the gallery's order."""

    def described(index: int | None) -> tuple[Any, Any, Any]:
        if index is None:
            return None, None, None
        one = samples.select(slice(index, index + 1))
        return one.ids[0], one.labels[0], one.sources[0]

    suspects: Iterable[_Suspect]
    if len(samples) < 2:
        suspects = [_Suspect("poor", 0, None)] if is_poor(samples).any() else []
    else:
        suspects = _among_pictures(samples) if samples.kind == "images" else _among_rows(samples)
    return [
        Finding(problem, *described(image), *described(like), (image, like))
        for problem, image, like in sorted(suspects, key=lambda suspect: suspect.image)
    ]


def _among_rows(samples: Samples) -> Iterator[_Suspect]:
    """Rows that repeat an earlier one, lie among another label's, or are poor or strange faces."""
    rows = unit_rows(samples.descriptions())
    near, classes = near_neighbours(rows, _NEIGHBOURS), samples.classes
    counts = np.bincount(classes)
    # Only an embedder says how alike strangers are.
    strange = unlike_their_label(samples) if samples.kind == "faces" else np.zeros(len(rows), bool)
    poor = is_poor(samples)
    for image, others in enumerate(near.tolist()):
        nearest, theirs = others[0], classes[others[: counts[classes[others[0]]]]]
        if nearest < image and rows[image] @ rows[nearest] > _SAME_VECTOR:
            yield _Suspect("duplicate", image, nearest)
        elif poor[image]:
            yield _Suspect("poor", image, None)
        elif counts[classes[image]] > 1 and set(theirs) == {theirs[0]} != {classes[image]}:
            yield _Suspect("mislabelled", image, nearest)
        elif strange[image]:
            yield _Suspect("unmatched", image, None)


def _among_pictures(images: Samples) -> list[_Suspect]:
    auto = GradientVoting().fit(images)
    index = auto.index_
    outlines = index.views.outline[np.argsort(index.order)]
    near = near_neighbours(outlines, _NEIGHBOURS)
    found: dict[int, _Suspect] = {}
    for finding in (*_duplicates(images), *_outliers(outlines, near[:, 0])):
        found.setdefault(finding.image, finding)
    has_company = np.bincount(images.classes)[images.classes] > 1
    strays = np.flatnonzero(has_company & (images.classes[near[:, 0]] != images.classes))
    copied = [finding.like for finding in found.values() if finding.like is not None]
    strays = np.setdiff1d(strays, [*found, *copied])
    return [*found.values(), *_mislabelled(images, auto, strays.astype(np.intp), outlines)]


def _duplicates(images: Samples) -> Iterator[_Suspect]:
    """Copies of an earlier picture, under any label."""
    for image, first in enumerate(originals(images, np.zeros(len(images), np.intp)).tolist()):
        if first != image:
            yield _Suspect("duplicate", image, first)


def _outliers(outlines: Floats, nearest: Ints) -> Iterator[_Suspect]:
    """Images that are framed like no other, by the gallery's own standard."""
    likeness = np.vecdot(outlines, outlines[nearest])
    low, usual, high = np.quantile(likeness, [0.25, 0.5, 0.75])
    # Tukey's outer fence allows for galleries in which the framing varies anyway.
    for image in np.flatnonzero(likeness < min(_UNLIKE * usual, low - 3 * (high - low))):
        yield _Suspect("badly cropped", int(image), None)


def _mislabelled(
    images: Samples, auto: GradientVoting, suspects: Ints, outlines: Floats
) -> Iterator[_Suspect]:
    """Those of the suspects that the rest of the gallery does not know by their label."""
    if not len(suspects):
        return
    alone = np.arange(len(images))
    matches = auto.match_enrolled(images, suspects, alone)
    best, scores = matches.best, matches.score
    wrong = best != images.classes[suspects]
    convincing = auto.scoring.prior.expected.threshold(DEFAULT_FAR)
    rare = np.sum(wrong & (scores < convincing)) <= max(_RARE * len(images), 1)
    for image, label, score in zip(suspects[wrong], best[wrong], scores[wrong], strict=True):
        if score >= convincing:
            members = np.flatnonzero(images.classes == label)
            like = members[np.argmax(outlines[members] @ outlines[image])]
            yield _Suspect("mislabelled", int(image), int(like))
        elif rare:
            yield _Suspect("unmatched", int(image), None)
