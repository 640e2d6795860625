"""Read probes as a stream."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from srcli.arrays import Images
from srcli.datasets.discovery import find_images
from srcli.datasets.options import ReadOptions
from srcli.errors import SrcliError
from srcli.images.reading import read_grey


class Probe(NamedTuple):
    name: str
    pixels: Images | None
    error: str | None = None


def read_probes(paths: Iterable[Path], options: ReadOptions) -> Iterator[Probe]:
    assert options.size is not None
    for path, _ in find_images(paths, options.exclude):
        try:
            yield Probe(str(path), read_grey(path, options.size, options.crop))
        except SrcliError as error:
            yield Probe(str(path), None, str(error))
