"""`srcli info`."""

from typing import Annotated

from typer import Option

from srcli.cli import console, options
from srcli.cli.options import Format
from srcli.cli.reading import Reading, gallery_at, holds_images
from srcli.cli.records import Csv, Record, write_json
from srcli.cli.tables import Column, Table
from srcli.cli.text import headcount, plain
from srcli.datasets.identity import image_ids
from srcli.datasets.labelled import LabelledImages
from srcli.gallery.contents import Summary
from srcli.gallery.layout import FORMAT_VERSION
from srcli.gallery.reading import read_summary


def info(
    path: options.GalleryOrFolder,
    *,
    images: Annotated[
        bool, Option("--images", help="List each image, with the id that remove takes.")
    ] = False,
    output: options.OutputFormat = Format.TABLE,
    reading: Reading,
    jobs: options.Jobs = None,
) -> None:
    """Show what is enrolled and stored.

    \b
    Example:
      srcli info people.h5
      srcli info people.h5 --images --format csv
    """
    if not (images or holds_images(path)):
        _print_summary(read_summary(path), output)
        return
    with gallery_at(path, reading) as gallery:
        if images:
            _print_images(gallery.images, output)
        else:
            _print_summary(gallery.summary(), output)


def _print_summary(summary: Summary, output: Format) -> None:
    counts = summary.labels.items()
    if output is Format.JSON:
        write_json([_record(summary)])
    elif output is Format.CSV:
        Csv(["label", "images"]).write({"label": label, "images": n} for label, n in counts)
    else:
        console.write(_overview(summary) + "\n")
        table = Table([Column("Label"), Column("Images", "number")])
        table.write([label, str(count)] for label, count in counts)


def _record(summary: Summary) -> Record:
    return {
        "images": summary.labels.total(),
        "labels": summary.labels,
        "size": summary.size,
        "crop": summary.crop,
        "features": summary.features,
        "calibrations": summary.calibrations,
        "format_version": FORMAT_VERSION,
    }


def _overview(summary: Summary) -> str:
    facts = {
        "Enrolled": [headcount(list(summary.labels.elements()))],
        "Size": [str(summary.size)],
        "Crop": [str(summary.crop)] if summary.crop else [],
        "Features": summary.features or ["none stored"],
        "Calibrations": summary.calibrations or ["none stored"],
        "Format": [f"version {FORMAT_VERSION}"],
    }
    return "".join(
        f"{'' if line else title:<14}{plain(value)}\n"
        for title, values in facts.items()
        for line, value in enumerate(values)
    )


def _print_images(images: LabelledImages, output: Format) -> None:
    fields = ["id", "label", "source"]
    rows = zip(image_ids(images), images.labels, images.sources, strict=True)
    if output is Format.TABLE:
        Table([Column("Id"), Column("Label"), Column("Source", "path")]).write(rows)
    else:
        write = write_json if output is Format.JSON else Csv(fields).write
        write(dict(zip(fields, row, strict=True)) for row in rows)
