"""Check a command against what is enrolled."""

from pathlib import Path

from srcli.datasets.labelled import LabelledImages
from srcli.datasets.labelling import storable
from srcli.errors import SrcliError, unknown


def enrolled_label(images: LabelledImages, typed: str) -> str:
    """The label that the user means, whichever way its accents were typed."""
    if (label := storable(typed)) not in images.names:
        raise unknown("label", label, images.names)
    return label


def refuse_empty(images: LabelledImages, path: Path) -> None:
    if not images:
        raise SrcliError(f"{path}: the gallery is empty; enroll some images first")
