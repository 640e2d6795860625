"""`srcli corrupt`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from typer import Argument, Exit, Option

from srcli import parallel, reporting
from srcli.cli import console, options
from srcli.cli.status import Status
from srcli.cli.text import counted
from srcli.corruption.levels import Pixels
from srcli.corruption.spec import Corruption, rng_for
from srcli.datasets.copies import make_room, place_copies
from srcli.datasets.discovery import FoundFile, find_images
from srcli.errors import SrcliError
from srcli.images.geometry import Size
from srcli.images.reading import read_full
from srcli.images.resizing import area_resize
from srcli.images.writing import write_image

_FILES_A_TASK = 8


def corrupt(
    spec: Annotated[
        str, Argument(metavar="CORRUPTION", help="KIND:AMOUNT[:key=value...], chained with +.")
    ],
    source: Annotated[
        Path, Argument(metavar="SOURCE", readable=False, help="An image, or a folder tree.")
    ],
    dest: Annotated[
        Path, Argument(metavar="DEST", readable=False, help="A folder, or a file for one image.")
    ],
    masks: Annotated[
        Path | None,
        Option(metavar="DEST", readable=False, help="Write the true masks here; white is damage."),
    ] = None,
    occluder: Annotated[
        Path | None, Option(metavar="PICTURE", readable=False, help="Fill blocks with this.")
    ] = None,
    size: Annotated[
        str | None, Option(metavar="WxH", help="Stretch to this size before the damage.")
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Leave out matching files.")
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace files in DEST; never the source.")
    ] = False,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
) -> None:
    """Write damaged copies of an image or a folder tree.

    Copies are lossless and keep their names, colour and depth. An AMOUNT is a share from 0 to 1,
    or a range such as 0.05-0.4 that is drawn afresh for each image.

    \b
    Kinds:
      pixels, salt-pepper  share of pixels replaced
      block                share of the area; fill=texture|white|black|noise
      sunglasses, scarf    share of the area; 0.2 and 0.4 by default
      gaussian             standard deviation, as a share of the full range
      jitter               largest shift and scale; 0.08 also turns 8 degrees

    \b
    Example:
      srcli corrupt block:0.3+pixels:0.1 sample_data/gallery damaged --masks masks
    """
    damage = _Damage(_corruption(spec, occluder), Size.parse(size) if size else None, seed)
    tasks = _plan(source, exclude or [], dest, masks)
    targets = [path for task in tasks for path in (task.copy, task.mask) if path]
    inputs = [task.file.path for task in tasks] + ([occluder] if occluder else [])
    make_room(targets, source, inputs, overwrite=overwrite)
    written = _write_all(damage, tasks)
    if written:
        reporting.notice(f"wrote {counted(written, 'image')} with {damage.corruption} to {dest}")
    if written < len(tasks):
        raise Exit(Status.ERROR)


class _Task(NamedTuple):
    file: FoundFile
    copy: Path
    mask: Path | None


@dataclass(frozen=True)
class _Damage:
    corruption: Corruption
    size: Size | None
    seed: int

    def write(self, task: _Task) -> SrcliError | None:
        """Write one copy, or return what is wrong with its file, so that the rest go on."""
        try:
            image = read_full(task.file.path)
            rng = rng_for(self.seed, task.file.relative.as_posix())
            damaged = self.corruption.apply(_resized(image, self.size) if self.size else image, rng)
            write_image(task.copy, damaged.image)
        except SrcliError as error:
            return error
        if task.mask:
            write_image(task.mask, damaged.mask * np.uint8(255))
        return None


def _corruption(spec: str, occluder: Path | None) -> Corruption:
    corruption = Corruption.parse(spec, read_full(occluder) if occluder else None)
    if occluder and not corruption.takes_occluder:
        raise SrcliError(f"--occluder would not show in '{spec}'; add a block with no other fill")
    return corruption


def _plan(source: Path, exclude: list[str], dest: Path, masks: Path | None) -> list[_Task]:
    if not source.exists():
        raise SrcliError(f"{source}: no such file or folder")
    files = list(find_images([source], exclude))
    if not files:
        raise SrcliError(f"{source}: no images found; check the path and --exclude")
    copies = place_copies(source, files, dest)
    mask_paths = place_copies(source, files, masks, [".png"]) if masks else [None] * len(files)
    return list(map(_Task, files, copies, mask_paths))


def _write_all(damage: _Damage, tasks: list[_Task]) -> int:
    """Name each file that fails, and return the number that did not."""
    written = 0
    runs = (tasks[run] for run in parallel.chunks(len(tasks), _FILES_A_TASK))
    with reporting.progress("Corrupting", len(tasks)) as advance:
        for outcomes in parallel.thread_map(lambda run: list(map(damage.write, run)), runs):
            for error in filter(None, outcomes):
                console.error(str(error))
            written += outcomes.count(None)
            advance(len(outcomes))
    return written


def _resized(image: Pixels, size: Size) -> Pixels:
    planes = area_resize(np.moveaxis(np.atleast_3d(image), 2, 0), size)
    means = np.moveaxis(planes, 0, 2).reshape(size.height, size.width, *image.shape[2:])
    return (means.round() if image.dtype.kind == "u" else means).astype(image.dtype)
