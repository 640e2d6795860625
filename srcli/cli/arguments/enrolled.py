"""Check a command against what is enrolled."""

from pathlib import Path

import numpy as np

from srcli.arrays import Flags
from srcli.datasets.identity import image_ids
from srcli.datasets.labelled import LabelledImages
from srcli.datasets.labelling import storable
from srcli.errors import SrcliError, unknown


def enrolled_label(images: LabelledImages, typed: str) -> str:
    """The label that the user means, whichever way its accents were typed."""
    if (label := storable(typed)) not in images.names:
        raise unknown("label", label, images.names)
    return label


def chosen_images(images: LabelledImages, labels: list[str], ids: list[str]) -> Flags:
    """Which images have one of the labels, if any are given, and likewise one of the ids."""
    names = {enrolled_label(images, label) for label in labels} or set(images.names)
    chosen = np.array([label in names for label in images.labels], dtype=bool)
    if not ids:
        return chosen
    enrolled = np.array(image_ids(images), dtype=str)
    if missing := set(ids).difference(enrolled[chosen].tolist()):
        where = " under the given labels" if labels else ""
        raise SrcliError(f"no image{where} has the id '{min(missing)}'; see srcli info --images")
    chosen &= np.isin(enrolled, ids)
    if not labels and chosen.sum() > len(set(ids)):
        raise SrcliError("such a picture is under several labels; name the labels to take it from")
    return chosen


def refuse_empty(images: LabelledImages, path: Path) -> None:
    if not images:
        raise SrcliError(f"{path}: the gallery is empty; enroll some images first")
