"""What several commands take, each defined once."""

import codecs
import functools
import glob
import inspect
import io
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, Literal, cast

from typer import Argument, BadParameter, Context, Option

from srcli.cli import process
from srcli.errors import SrcliError


@dataclass(frozen=True)
class Group:
    """`Annotated[T, Group(build)]` has `build`'s parameters as options, and gets its result."""

    build: Callable[..., Any]


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer must see it, with each group replaced by its options."""
    builders: dict[str, Callable[..., Any]] = {}
    flat: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        match getattr(parameter.annotation, "__metadata__", None):
            case [Group(build)]:
                builders[parameter.name] = build
                flat += inspect.signature(build).parameters.values()
            case _:
                flat.append(parameter)

    @functools.wraps(command)
    def expanded(**values: Any) -> None:
        groups = {
            name: build(**{key: values.pop(key) for key in inspect.signature(build).parameters})
            for name, build in builders.items()
        }
        command(**values, **groups)

    by_keyword = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flat]
    expanded.__signature__ = inspect.Signature(by_keyword)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return expanded


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def _use_jobs(context: Context, count: int | None) -> int | None:
    context.with_resource(process.using(count))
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

Models = Annotated[
    Path | None,
    Option(
        "--models",
        metavar="FOLDER",
        parser=path,
        help="Face networks and models.toml. Default: $SRCLI_MODELS, or download them once.",
    ),
]

Into = Annotated[
    Path | None,
    Option(
        "--into", metavar="FOLDER", parser=path, help="Copy the probes here, sorted in folders."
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


STANDARD_INPUT = Path("-")


def all_paths(arguments: Sequence[Path]) -> list[Path]:
    """Every path, once standard input has ended."""
    paths = [path for waiting in waiting_paths(arguments) for path in waiting]
    if arguments and not paths:
        raise SrcliError("standard input named no images")
    return paths


def waiting_paths(arguments: Sequence[Path]) -> Iterator[list[Path]]:
    """The paths in order, in runs that are at hand without waiting for more input."""
    for from_input, paths in groupby(arguments, lambda path: path == STANDARD_INPUT):
        if from_input:
            for lines in _waiting_lines(cast(io.BufferedReader, sys.stdin.buffer)):
                yield [Path(os.fsdecode(name)) for name in map(_name_on, lines) if name]
        else:
            yield [match for path in paths for match in expanded(path)]


def expanded(path: Path) -> list[Path]:
    """The files that a wildcard stands for: the shells of Windows leave that to the program."""
    if not {"*", "?"} & set(str(path)) or os.path.lexists(path):
        return [path]
    # Brackets are no wildcards there.
    return [Path(name) for name in sorted(glob.glob(str(path).replace("[", "[[]")))] or [path]


def _waiting_lines(stream: io.BufferedReader) -> Iterator[list[bytes]]:
    unfinished = b""
    while arrived := stream.read1(1 << 16):
        if b"\0" in arrived:
            raise SrcliError(
                "standard input must list one path a line, as UTF-8 and without -print0; "
                "to pipe in an image itself, write /dev/stdin in place of -"
            )
        finished, _, unfinished = (unfinished + arrived).rpartition(b"\n")
        yield finished.splitlines()
    yield unfinished.splitlines()


def _name_on(line: bytes) -> bytes:
    """A line without padding, or the quotes of Windows' "Copy as path", unless a file has them."""
    bare = line.removeprefix(codecs.BOM_UTF8).strip()
    bare = bare[1:-1] if bare[:1] == bare[-1:] == b'"' else bare
    return line if bare != line and os.path.lexists(line) else bare


def _reading(
    label: Annotated[
        str | None,
        Option(metavar="NAME", help="All the images show NAME. Default: their folder's name."),
    ] = None,
    label_pattern: Annotated[
        str | None,
        Option(metavar="REGEX", help="The label is the first group found in the file name."),
    ] = None,
    labels: Annotated[
        Path | None,
        Option(
            metavar="FILE", parser=path, help="A table of paths and labels, or labels in order."
        ),
    ] = None,
    label_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Tables: a heading, or a number from 1.")
    ] = None,
    path_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Tables: a heading, or a number from 1.")
    ] = None,
    exclude: Exclude = None,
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
    grey: Annotated[bool, Option("--grey", help="Keep no colour in a new gallery.")] = False,
    vectors: Annotated[
        bool, Option("--vectors", help="Rows of arrays and CSV files are vectors, not pictures.")
    ] = False,
    faces: Annotated[
        bool, Option("--faces", help="Find, align and embed the faces in photographs.")
    ] = False,
    models: Models = None,
    skip_unreadable: Annotated[
        bool,
        Option(
            "--skip-unreadable",
            help="Enroll without damaged files, blank frames and misfiled faces.",
        ),
    ] = False,
    allow_conflicts: Annotated[
        bool, Option("--allow-conflicts", help="Let one picture or face have two labels.")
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
    label_axis: Annotated[
        int | None,
        Option(metavar="N", min=0, help="Array files: the axis that lists the identities."),
    ] = None,
    pixel_order: Annotated[
        Literal["rows", "columns"] | None, Option(help="Array files: how images were flattened.")
    ] = None,
) -> dict[str, Any]:
    return locals()


# Each of these reaches a command as the keyword arguments of the Python interface.
Reading = Annotated[dict[str, Any], Group(_reading)]


def _some_of_reading(*names: str) -> Group:
    def build(**given: Any) -> dict[str, Any]:
        return given

    parameters = inspect.signature(_reading).parameters
    build.__signature__ = inspect.Signature([parameters[name] for name in names])  # type: ignore
    return Group(build)


# Those of them that bear on a single picture, and on samples without labels.
_OF_A_PICTURE = "size", "crop", "grey", "faces", "models"
_OF_ARRAYS = "vectors", "image_shape", "variables", "sample_axis", "pixel_order"
Picturing = Annotated[dict[str, Any], _some_of_reading(*_OF_A_PICTURE, "vectors")]
Unlabelled = Annotated[dict[str, Any], _some_of_reading("exclude", *_OF_A_PICTURE, *_OF_ARRAYS)]
