"""`srcli remove`."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from typer import Argument, Option

from srcli.cli.arguments import options
from srcli.cli.arguments.enrolled import chosen_images
from srcli.cli.output import console
from srcli.cli.output.text import headcount, plain
from srcli.errors import SrcliError
from srcli.gallery.contents import Gallery
from srcli.gallery.writing import update_gallery
from srcli.recognition.upkeep import refit_all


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
        chosen = chosen_images(gallery.images, labels or [], ids or [])
        erased.extend(gallery.images.labels[index] for index in np.flatnonzero(chosen))
        kept = gallery.images.select(np.flatnonzero(~chosen))
        if not kept:
            return Gallery(kept, crop=gallery.crop)
        return refit_all(replace(gallery, images=kept))

    holding = headcount(update_gallery(path, erase).images.labels)
    console.write(f"Removed {headcount(erased)}. {plain(str(path))} holds {holding}.\n")
