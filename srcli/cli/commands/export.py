"""`srcli export`."""

from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument

from srcli import reporting
from srcli.cli.arguments import options
from srcli.cli.arguments.enrolled import chosen_images, refuse_empty
from srcli.cli.arguments.reading import Reading, gallery_at
from srcli.cli.output import console
from srcli.cli.output.records import csv_text
from srcli.cli.output.text import headcount, plain
from srcli.datasets.exporting import LIST_NAME, export_images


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
    rows = list(zip(export_images(images, folder), images.labels, strict=True))
    if changed := next((label for name, label in rows if name.split("/")[0] != label), None):
        (folder / LIST_NAME).write_text(csv_text([("path", "label"), *rows]), "utf-8")
        reporting.notice(
            f"a label such as '{changed}' cannot name a folder; to enroll the images under their "
            f"own labels, give --labels {folder / LIST_NAME}"
        )
    console.write(f"Exported {headcount(images.labels)} to {plain(str(folder))}.\n")
