"""The options that say how images are read, and galleries that may be folders of images."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from srcli.cli.arguments import options
from srcli.cli.arguments.groups import Group
from srcli.datasets.array_file import is_array_file
from srcli.datasets.identity import without_repeats
from srcli.datasets.options import ReadOptions
from srcli.errors import SrcliError
from srcli.gallery.contents import Gallery
from srcli.gallery.reading import open_gallery
from srcli.images.geometry import Crop, Size


def _read_options(
    label: Annotated[
        str | None,
        Option(metavar="NAME", help="All the images show NAME. Default: their folder's name."),
    ] = None,
    label_pattern: Annotated[
        str | None,
        Option(metavar="REGEX", help="The label is the first group found in the file name."),
    ] = None,
    labels: Annotated[
        Path | None, Option(metavar="FILE", parser=options.path, help="A CSV of path and label.")
    ] = None,
    exclude: options.Exclude = None,
    size: Annotated[
        str | None,
        Option(metavar="WxH", help="Working size of a new gallery. Default: about 8,000 pixels."),
    ] = None,
    crop: Annotated[
        str | None,
        Option(
            metavar="L,T,R,B",
            help="Keep this region, in shares of the image: 0.1,0,0.9,1. A gallery remembers it.",
        ),
    ] = None,
    skip_unreadable: Annotated[
        bool, Option("--skip-unreadable", help="Enroll without damaged files and blank frames.")
    ] = False,
    allow_conflicts: Annotated[
        bool, Option("--allow-conflicts", help="Let one picture have two labels.")
    ] = False,
    image_shape: Annotated[
        str | None, Option(metavar="WxH", help="Array files: the shape of a flattened image.")
    ] = None,
    variables: Annotated[
        str | None, Option(metavar="IMAGES[,LABELS]", help="Array files: the variables to take.")
    ] = None,
    sample_axis: Annotated[
        int | None,
        Option(metavar="N", min=0, help="Array files: the axis, from 0, that lists the images."),
    ] = None,
    pixel_order: Annotated[
        Literal["rows", "columns"] | None, Option(help="Array files: how images were flattened.")
    ] = None,
) -> ReadOptions:
    return ReadOptions(
        label=label,
        label_pattern=label_pattern,
        labels=labels,
        exclude=tuple(exclude or ()),
        size=None if size is None else Size.parse(size),
        crop=None if crop is None else Crop.parse(crop),
        skip_unreadable=skip_unreadable,
        allow_conflicts=allow_conflicts,
        image_shape=None if image_shape is None else Size.parse(image_shape),
        variables=variables,
        sample_axis=sample_axis,
        pixel_order=pixel_order,
    )


Reading = Annotated[ReadOptions, Group(_read_options)]


def holds_images(path: Path) -> bool:
    """Whether a GALLERY argument names labelled images, to be enrolled in memory."""
    return path.is_dir() or is_array_file(path)


def new_gallery(paths: Sequence[Path], reading: ReadOptions) -> Gallery:
    """The labelled images at `paths`, enrolled in memory."""
    # Imported here so that `info` on a gallery file does not wait for it.
    from srcli.datasets.loading import load_labelled

    return Gallery(without_repeats(load_labelled(paths, reading)), crop=reading.crop)


@contextmanager
def gallery_at(path: Path, reading: ReadOptions) -> Iterator[Gallery]:
    """The gallery in a file, or the one that a folder or an array file would make."""
    if holds_images(path):
        yield new_gallery([path], reading)
    else:
        with open_gallery(path) as gallery:
            yield gallery


def reading_for(gallery: Gallery, reading: ReadOptions) -> ReadOptions:
    """The options that make further images like the gallery's own."""
    if reading.size not in (None, gallery.size):
        raise SrcliError(
            f"the gallery's size was fixed at {gallery.size} when it was created; "
            "leave out --size, or enroll into a new file"
        )
    return replace(reading, size=gallery.size, crop=reading.crop or gallery.crop)
