"""`Gallery.visits`: which sources it takes, and an answer for each visit in them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from srcli.answers import Answer
from srcli.errors import SrcliError, UnreadableError
from srcli.gallery.identification import Identification
from srcli.gallery.index_format import is_index
from srcli.io.files import MemoryFile, as_sources, is_address, is_path, without_password
from srcli.io.folders import find_images
from srcli.io.options import ReadOptions
from srcli.visits import cameras
from srcli.visits.watching import visits_in


def answers_on_visits(identification: Identification, source: Any) -> Iterator[Answer]:
    reading = identification.reading()
    if not reading.faces:
        raise SrcliError("`visits` follows faces", "enroll the photographs with `faces`")
    for name, frames, recorded in _cameras(source, reading):
        earlier = False
        try:
            for probe, fields in visits_in(frames, name, reading, recorded):
                [answer] = identification.answer([probe], reading)
                yield replace(answer, on_faces=True, sequel=earlier, **fields)
                earlier = True
        except UnreadableError as error:
            yield Answer(name, error=str(error.problem), on_faces=True, sequel=earlier)


def _cameras(source: Any, reading: ReadOptions) -> Iterator[tuple[str, cameras.Frames, bool]]:
    """The name and frames of each, and whether it is a recording."""
    if is_path(source) and is_index(Path(source)):
        raise SrcliError(f"{source}: an index has no frames", "give `visits` the video itself")
    if is_address(source):
        name = without_password(source)
        yield name, cameras.frames_at(source.strip(), name, reading.rate), False
    elif is_path(source) or isinstance(source, bytes) or hasattr(source, "read"):
        [given] = as_sources([source])
        found = find_images([given], reading.exclude, True) if isinstance(given, Path) else None
        for file in [given] if found is None else (each.path for each in found):
            recorded = isinstance(file, MemoryFile) or file.is_file()
            yield str(file), cameras.frames_of_file(file, reading.rate), recorded
    elif isinstance(source, Iterable):
        yield "frames", cameras.given_frames(source, reading), False
    else:
        raise SrcliError(f"{type(source).__name__} has no frames", "give a video, or some pictures")
