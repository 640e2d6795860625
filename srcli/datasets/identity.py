"""Know a picture again by its pixels, whatever its file is called."""

import hashlib

import numpy as np

from srcli import reporting
from srcli.arrays import Images
from srcli.datasets.labelled import LabelledImages
from srcli.datasets.options import ReadOptions
from srcli.errors import SrcliError

_ID_DIGITS = 12


def picture_digests(pixels: Images) -> list[bytes]:
    """A digest of each image, equal exactly where the pixels are."""
    return [hashlib.sha256(image.data).digest() for image in np.ascontiguousarray(pixels, "<u2")]


def image_ids(images: LabelledImages) -> list[str]:
    """A short name for each image. It follows from the pixels alone, so it outlives a rename."""
    return [digest.hex()[:_ID_DIGITS] for digest in picture_digests(images.pixels)]


def merge(old: LabelledImages | None, new: LabelledImages, options: ReadOptions) -> LabelledImages:
    """All of `old`, then those of `new` that are not there yet under the same label."""
    images = new if old is None else LabelledImages.joined([old, new])
    known = len(images) - len(new)
    digests = picture_digests(images.pixels)
    if not options.allow_conflicts:
        refuse_conflicts(images, digests, known)
    firsts: dict[tuple[bytes, str], int] = {}
    kept = [
        index
        for index, key in enumerate(zip(digests, images.labels, strict=True))
        if firsts.setdefault(key, index) == index or index < known
    ]
    if len(kept) == len(images):
        return images
    repeats = len(images) - len(kept)
    reporting.notice(f"left out {repeats:,} of {len(new):,} images: same picture, same label")
    return images.select(np.array(kept, dtype=np.intp))


def refuse_conflicts(images: LabelledImages, digests: list[bytes], enrolled: int = 0) -> None:
    """Refuse one picture under two labels. The first `enrolled` images have passed already."""
    firsts: dict[bytes, int] = {}
    accepted = set(zip(digests[:enrolled], images.labels, strict=False))
    for index, (digest, label) in enumerate(zip(digests, images.labels, strict=True)):
        first = firsts.setdefault(digest, index)
        if images.labels[first] != label and (digest, label) not in accepted:
            other = "the enrolled " if first < enrolled else ""
            raise SrcliError(
                f"{images.sources[index]} ('{label}') is the same picture as {other}"
                f"{images.sources[first]} ('{images.labels[first]}'); leave one out with "
                "--exclude, or keep both with --allow-conflicts"
            )
