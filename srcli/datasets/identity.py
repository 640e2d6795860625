"""Know a picture again by its pixels, whatever its file is called."""

import numpy as np

from srcli import reporting
from srcli.datasets.labelled import LabelledImages
from srcli.errors import SrcliError

_ID_DIGITS = 12


def image_ids(images: LabelledImages) -> list[str]:
    """A short name for each image. It follows from the pixels alone, so it outlives a rename."""
    return [digest.hex()[:_ID_DIGITS] for digest in images.digests]


def possible_copies(many: LabelledImages, few: LabelledImages) -> LabelledImages:
    """Those of `many` that could be among `few`. A sum is far quicker than a digest."""
    sums = [each.pixels.sum(axis=(1, 2), dtype=np.uint16) for each in (many, few)]
    return many.select(np.flatnonzero(np.isin(sums[0], sums[1])))


def without_repeats(images: LabelledImages, enrolled: int = 0) -> LabelledImages:
    """The first `enrolled` images, and the others that are new under their label."""
    firsts: dict[tuple[bytes, str], int] = {}
    kept = [
        index
        for index, key in enumerate(zip(images.digests, images.labels, strict=True))
        if firsts.setdefault(key, index) == index or index < enrolled
    ]
    if len(kept) == len(images):
        return images
    repeats, new = len(images) - len(kept), len(images) - enrolled
    reporting.notice(f"left out {repeats:,} of {new:,} images: same picture, same label")
    return images.select(np.array(kept, dtype=np.intp))


def refuse_conflicts(images: LabelledImages, enrolled: int = 0) -> None:
    """Refuse one picture under two labels. The first `enrolled` images have passed already."""
    firsts: dict[bytes, int] = {}
    accepted = set(zip(images.digests[:enrolled], images.labels, strict=False))
    for index, (digest, label) in enumerate(zip(images.digests, images.labels, strict=True)):
        first = firsts.setdefault(digest, index)
        if images.labels[first] != label and (digest, label) not in accepted:
            other = "the enrolled " if first < enrolled else ""
            raise SrcliError(
                f"{images.sources[index]} ('{label}') is the same picture as {other}"
                f"{images.sources[first]} ('{images.labels[first]}'); leave one out with "
                "--exclude, or keep both with --allow-conflicts"
            )
