"""`srcli info`."""

from typing import Annotated

from typer import Option

from srcli.cli.arguments import options
from srcli.cli.arguments.enrolled import refuse_empty
from srcli.cli.arguments.options import Format
from srcli.cli.arguments.reading import Reading, gallery_at, holds_images
from srcli.cli.drawing.figures import PlotFile
from srcli.cli.output import console
from srcli.cli.output.records import Csv, Record, write_json
from srcli.cli.output.tables import Column, Table
from srcli.cli.output.text import headcount, plain
from srcli.datasets.identity import image_ids
from srcli.datasets.labelled import LabelledImages
from srcli.errors import SrcliError
from srcli.gallery.contents import Summary
from srcli.gallery.layout import FORMAT_VERSION
from srcli.gallery.reading import read_summary


def info(
    path: options.GalleryOrFolder,
    *,
    images: Annotated[
        bool, Option("--images", help="List each image, with the id that remove takes.")
    ] = False,
    check: Annotated[
        bool, Option("--check", help="Find images that look mislabelled, repeated or ill cropped.")
    ] = False,
    sheet: Annotated[bool, Option("--sheet", help="Draw a contact sheet.")] = False,
    basis: Annotated[
        str | None, Option(metavar="KIND[:DIM]", help="Draw the basis images of these features.")
    ] = None,
    seed: options.Seed = 0,
    output: options.OutputFormat = Format.TABLE,
    plot: PlotFile = None,
    reading: Reading,
    jobs: options.Jobs = None,
) -> None:
    """Show what is enrolled and stored.

    Pictures are drawn in the terminal, or with --plot in a file.

    \b
    Example:
      srcli info people.h5
      srcli info people.h5 --images --format csv
      srcli info people.h5 --check
      srcli info people.h5 --basis eigen:20 --plot eigenfaces.png
    """
    if images + check + sheet + (basis is not None) > 1:
        raise SrcliError("give only one of --images, --check, --sheet and --basis")
    looking = check or sheet or basis is not None or plot
    if looking and not check and (images or output is not Format.TABLE):
        raise SrcliError("a picture is no list; leave out --images and --format, or the picture")
    if not (images or looking or holds_images(path)):
        _print_summary(read_summary(path), output)
        return
    with gallery_at(path, reading) as gallery:
        if looking:
            # Imported here so that a plain `info` does not wait for the recognition code.
            from srcli.cli import inspecting

            refuse_empty(gallery.images, path)
            if check:
                inspecting.check(gallery.images, output, plot)
            else:
                inspecting.draw(gallery, basis, seed, plot)
        elif images:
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
