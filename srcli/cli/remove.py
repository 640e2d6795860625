"""`srcli remove`."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from typer import Argument, Option

from srcli.arrays import Flags
from srcli.cli import console, options
from srcli.cli.enrolled import enrolled_label
from srcli.cli.text import headcount, plain
from srcli.datasets.identity import image_ids
from srcli.datasets.labelled import LabelledImages
from srcli.errors import SrcliError
from srcli.gallery.contents import Gallery
from srcli.gallery.writing import update_gallery
from srcli.recognition.upkeep import after_remove


def remove(
    path: options.GalleryFile,
    labels: Annotated[
        list[str] | None,
        Argument(metavar="LABEL", help="Whom to erase; with --image, where to look for it."),
    ] = None,
    ids: Annotated[
        list[str] | None,
        Option(
            "--image", metavar="ID", help="Erase one image; see info --images. May be repeated."
        ),
    ] = None,
    jobs: options.Jobs = None,
) -> None:
    """Erase identities, or single images.

    Stored features and calibrations are fitted again, so that no trace stays in the file.

    \b
    Example:
      srcli remove people.h5 person03 person07
    """
    if not (labels or ids):
        raise SrcliError("name the labels to remove, or give --image ID")
    erased: list[str] = []

    def erase(gallery: Gallery) -> Gallery:
        chosen = _chosen(gallery.images, labels or [], ids or [])
        erased.extend(gallery.images.labels[index] for index in np.flatnonzero(chosen))
        kept = gallery.images.select(np.flatnonzero(~chosen))
        if not kept:
            return Gallery(kept, crop=gallery.crop)
        return after_remove(replace(gallery, images=kept))

    holding = headcount(update_gallery(path, erase).images.labels)
    console.write(f"Removed {headcount(erased)}. {plain(str(path))} holds {holding}.\n")


def _chosen(images: LabelledImages, labels: list[str], ids: list[str]) -> Flags:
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
    return chosen
