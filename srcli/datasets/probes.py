"""Read probes as a stream, in which one bad file does not stop the rest."""

from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from srcli.arrays import Images
from srcli.datasets.array_file import is_array_file, numbered, read_array_file
from srcli.datasets.discovery import find_images
from srcli.datasets.options import ReadOptions
from srcli.images.batches import read_each
from srcli.images.geometry import Size
from srcli.images.reading import UnreadableError


class Probe(NamedTuple):
    """A probe's pixels at the working size, or else why it has none."""

    name: str
    pixels: Images | None
    error: str | None = None


def read_probes(paths: Iterable[Path], options: ReadOptions) -> Iterator[Probe]:
    """Yield the probes in order, at `options.size`.

    A list of paths is read ahead. An iterator may be a pipe whose writer awaits the answer, so
    each of its paths is finished before the next is asked for.
    """
    size = options.size
    assert size is not None, "probes take their size from a gallery"
    for batch in [paths] if isinstance(paths, Collection) else ([path] for path in paths):
        files = (file.path for file in find_images(batch, options.exclude))
        for in_arrays, run in groupby(files, is_array_file):
            yield from (_from_arrays if in_arrays else _from_images)(run, size, options)


def _from_images(paths: Iterable[Path], size: Size, options: ReadOptions) -> Iterator[Probe]:
    for path, image in read_each(paths, size, options.crop):
        if isinstance(image, UnreadableError):
            yield Probe(str(path), None, image.reason)
        else:
            yield Probe(str(path), image)


def _from_arrays(paths: Iterable[Path], size: Size, options: ReadOptions) -> Iterator[Probe]:
    for path in paths:
        try:
            array = read_array_file(path, options, need_labels=False)
        except UnreadableError as error:
            yield Probe(str(path), None, error.reason)
            continue
        for index, image in enumerate(array.working(size, options.crop)):
            yield Probe(numbered(str(path), index), image)
