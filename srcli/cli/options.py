"""Arguments and options that several commands share, as annotations for their parameters."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from srcli import parallel


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def _use_jobs(count: int | None) -> int | None:
    parallel.set_jobs(count)
    return count


# `readable=False` leaves each path to the code that reads it, which says more and fails less.
GalleryFile = Annotated[
    Path, Argument(metavar="GALLERY", readable=False, help="A gallery file, such as people.h5.")
]
GalleryOrFolder = Annotated[
    Path,
    Argument(
        metavar="GALLERY", readable=False, help="A gallery file, or a folder of labelled images."
    ),
]
_IMAGES = Argument(
    metavar="IMAGES",
    readable=False,
    help="Images, folders and array files; - reads paths from standard input.",
)
ImagePaths = Annotated[list[Path], _IMAGES]
# For commands where --labels FILE may name the images.
ImagePathsOrNone = Annotated[list[Path] | None, _IMAGES]
ProbePaths = Annotated[
    list[Path],
    Argument(
        metavar="PROBES",
        readable=False,
        help="Images and folders; - reads paths from standard input.",
    ),
]

OutputFormat = Annotated[Format, Option("--format", help="json is one object a line.")]
Seed = Annotated[
    int, Option("--seed", metavar="N", min=0, max=2**32 - 1, help="Seed of everything random.")
]
# Takes effect as it is parsed: a command need only declare it.
Jobs = Annotated[
    int | None,
    Option(
        "--jobs",
        metavar="N",
        min=1,
        max=1024,
        callback=_use_jobs,
        help="Threads to use. Default: one for each CPU.",
    ),
]
Top = Annotated[
    int | None,
    Option(
        "--top",
        metavar="N",
        min=1,
        help="Length of the ranking. Default: 5, or 1 in a long table.",
    ),
]
