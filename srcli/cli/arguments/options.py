"""Arguments and options that several commands share, as annotations for their parameters."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from srcli.runtime import parallel


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def _use_jobs(count: int | None) -> int | None:
    parallel.set_jobs(count)
    return count


def path(text: str) -> Path:
    """Read a path, and leave its checks to the code that opens it, which can say more."""
    # Path("") is the current folder, and everything below it.
    if not text:
        raise BadParameter("the path is empty; is a shell variable unset?")
    return Path(text)


GalleryFile = Annotated[
    Path, Argument(metavar="GALLERY", parser=path, help="A gallery file, such as people.h5.")
]
GalleryOrFolder = Annotated[
    Path,
    Argument(
        metavar="GALLERY", parser=path, help="A gallery file, or a folder of labelled images."
    ),
]
_IMAGES = Argument(
    metavar="IMAGES",
    parser=path,
    help="Images, folders and array files; - reads paths from standard input.",
)
# None where --labels FILE names the images.
ImagePaths = Annotated[list[Path] | None, _IMAGES]
ProbePaths = Annotated[
    list[Path],
    Argument(
        metavar="PROBES",
        parser=path,
        help="Images and folders; - reads paths from standard input.",
    ),
]

Exclude = Annotated[
    list[str] | None,
    Option("--exclude", metavar="GLOB", help="Leave out matching files and folders."),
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
        help="Threads or processes to use. Default: one for each CPU.",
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
