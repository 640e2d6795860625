"""The options and inputs that `evaluate` and `reproduce` have in common."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from srcli.cli.arguments import options
from srcli.cli.arguments.enrolled import refuse_empty
from srcli.cli.arguments.reading import gallery_at, reading_for
from srcli.corruption.levels import Pixels
from srcli.datasets.array_file import is_array_file
from srcli.datasets.labelled import LabelledImages
from srcli.datasets.loading import load_labelled
from srcli.datasets.options import ReadOptions
from srcli.errors import SrcliError
from srcli.evaluation.experiment import MOST_REPEATS
from srcli.evaluation.grid import Cell
from srcli.gallery.contents import Gallery
from srcli.images.formats import starts_like_image
from srcli.images.reading import read_full

Repeats = Annotated[
    int,
    Option(
        "--repeats",
        metavar="N",
        min=1,
        max=MOST_REPEATS,
        help="Average this many runs, each with the next seed.",
    ),
]
OccluderFile = Annotated[
    Path | None,
    Option("--occluder", metavar="PICTURE", parser=options.path, help="Fill blocks with this."),
]


def read_occluder(path: Path, cells: Sequence[Cell]) -> Pixels:
    if not any(cell.corruption.takes_occluder for cell in cells):
        raise SrcliError("--occluder would not show: no corruption has a block without a fill")
    return read_full(path)


def read_images(paths: Sequence[Path], reading: ReadOptions) -> tuple[LabelledImages, ReadOptions]:
    """Labelled images or a gallery's, and the options that make further images like them."""
    if len(paths) == 1 and _is_gallery(paths[0]):
        # What the file has fitted stays behind: it has seen the images that will be probes.
        with gallery_at(paths[0], reading) as stored:
            gallery = Gallery(stored.images, crop=stored.crop)
        refuse_empty(gallery.images, paths[0])
    else:
        gallery = Gallery(load_labelled(paths, reading))
    return gallery.images, reading_for(gallery, reading)


def _is_gallery(path: Path) -> bool:
    return path.is_file() and not is_array_file(path) and not starts_like_image(path)
