"""`srcli export`."""

from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument

from srcli.cli.arguments import options
from srcli.cli.arguments.enrolled import chosen_images, refuse_empty
from srcli.cli.arguments.reading import Reading, gallery_at
from srcli.cli.output import console
from srcli.cli.output.text import headcount, plain
from srcli.datasets.exporting import export_images


def export(
    path: options.GalleryOrFolder,
    folder: Annotated[
        Path, Argument(metavar="FOLDER", parser=options.path, help="A new or empty folder.")
    ],
    names: Annotated[
        list[str] | None, Argument(metavar="LABEL", help="Whom to export. Default: everyone.")
    ] = None,
    *,
    reading: Reading,
    jobs: options.Jobs = None,
) -> None:
    """Write the enrolled images as PNG files, a folder a label.

    They are as the gallery holds them: grey, cropped and at the working size.

    \b
    Example:
      srcli export people.h5 exported
    """
    with gallery_at(path, reading) as gallery:
        refuse_empty(gallery.images, path)
        images = gallery.images.select(
            np.flatnonzero(chosen_images(gallery.images, names or [], []))
        )
    export_images(images, folder)
    console.write(f"Exported {headcount(images.labels)} to {plain(str(folder))}.\n")
