"""Samples of the faces in photographs and videos: found, aligned and embedded."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from srcli import reporting
from srcli.arrays import Floats, unit_rows
from srcli.errors import SrcliError
from srcli.io import video
from srcli.io.formats import is_video
from srcli.io.images import Photograph, UnreadableError, as_photograph, read_photograph
from srcli.io.levels import Picture
from srcli.io.loading import settle
from srcli.io.options import ReadOptions
from srcli.io.sources import Part, Unread, labelled_parts, probe_parts
from srcli.parallel import thread_map
from srcli.samples import Samples
from srcli.vision import faces
from srcli.vision.detect import detect, find_faces
from srcli.vision.geometry import Size
from srcli.vision.models import FACE_SIDE, Models
from srcli.vision.poor_faces import poorness

_FACE = Size(FACE_SIDE, FACE_SIDE)
# The cosine that settles which face is a label's, as a multiple of the embedder's threshold.
_SAME_PERSON = 1.3
_PHOTOGRAPHS_TO_ASK = 32


class Shot(NamedTuple):
    """A photograph or a frame, which may still have to be decoded."""

    name: str
    content: Path | Picture
    time: float = np.nan
    # How many frames its file has.
    among: int = 1

    def photograph(self) -> Photograph:
        content = self.content
        return read_photograph(content) if isinstance(content, Path) else as_photograph(content)


class Found(NamedTuple):
    """The faces of one shot, and the size of the region in which they were sought."""

    faces: Samples
    frame: Size
    # Their boxes within that region.
    boxes: Floats

    def after(self, others: bool) -> Samples:
        """The faces, which may follow `others` from the same file."""
        return self.faces.with_arrays(sequel=others | (np.arange(len(self.faces)) > 0))

    def only(self, place: int) -> Samples:
        return self.faces.select(slice(place, place + 1))


def models_for(options: ReadOptions) -> Models:
    """The networks, ready to run, if their embeddings can be compared with the gallery's."""
    if options.size not in (None, _FACE) or options.vectors:
        option = "vectors" if options.vectors else "size"
        raise SrcliError(f"`faces` keeps aligned faces of {_FACE}; leave out `{option}`")
    models = Models.find(options.models)
    if options.embedder and options.embedder["fingerprint"] != models.fingerprint:
        raise SrcliError(
            f"the gallery was embedded by {options.embedder['name']}, which differs from this "
            f"{models.embedder.name} in its weights or settings; give its folder as `models`, or "
            "embed the gallery again with: srcli features GALLERY embedding"
        )
    models.length  # noqa: B018 (a fault in a network must not be blamed on a photograph)
    return models


def read_faces(sources: Iterable[Any], options: ReadOptions) -> Iterator[Samples | Unread]:
    """The faces of each photograph or frame. A file without any is `Unread`, with no error."""
    results = _searched(probe_parts(sources, options, videos=True), options, videos=True)
    for _, of_one_file in groupby(results, itemgetter(0)):
        faceless, answered = None, False
        for _, found in of_one_file:
            if isinstance(found, Unread) and found.error is None:
                faceless = found
            else:
                yield found.after(answered) if isinstance(found, Found) else found
                answered = True
        if faceless and not answered:
            yield faceless


def read_subjects(sources: Iterable[Any], options: ReadOptions) -> Iterator[Found | Unread]:
    """The faces of each photograph, for those who want one of them. A video is an error."""
    return (found for _, found in _searched(probe_parts(sources, options), options))


def load_faces(sources: Sequence[Any], options: ReadOptions, enrolled: Samples | None) -> Samples:
    """One face of each labelled photograph: its evident subject, or the one like its label's."""
    parts, models = labelled_parts(sources, options), models_for(options)
    labels = [label for part in parts for label in part.labels or ()]
    names = [name for part in parts for name in part.names]
    photographs: dict[str, dict[int, Found]] = defaultdict(dict)
    shown, problems = [], {}
    with reporting.progress("Finding faces", len(names)) as advance:
        for place, found in _searched(parts, options):
            shown.append(found.name if isinstance(found, Unread) else found.faces.sources[0])
            if isinstance(found, Unread):
                problems[place] = found.error or "found no face"
            else:
                photographs[labels[place]][place] = found
            advance(1)
    chosen = {}
    for label, own in photographs.items():
        known = np.empty((0, models.length), np.float32)
        if enrolled and label in enrolled.names:
            known = enrolled.arrays["embedding"][enrolled.classes == enrolled.names.index(label)]
        subjects = _subjects(list(own.values()), known, _SAME_PERSON * models.threshold)
        for (place, found), subject in zip(own.items(), subjects, strict=True):
            if subject is None:
                problems[place] = f"cannot tell which of {len(found.faces)} faces is '{label}'"
            else:
                chosen[place] = replace(
                    found.only(subject), labels=(label,), sources=(names[place],)
                )
    named = [f"{shown[place]}: {problems[place]}" for place in sorted(problems)]
    settle(named, options.skip_unreadable, any_left=bool(chosen))
    return for_gallery(Samples.joined([chosen[place] for place in sorted(chosen)]), models)


def for_gallery(samples: Samples, models: Models) -> Samples:
    """The faces with all that a gallery keeps of them, which follows from their pixels alone."""

    def embed(run: slice) -> Floats:
        views = ([face, face[:, ::-1], *faces.covered(face)] for face in samples.select(run).colour)
        return np.stack([models.embed(each) for each in views])

    rows = np.empty((0, 2 + len(faces.COVERS), models.length), np.float32)
    rows = np.concatenate([rows, *reporting.in_batches(embed, len(samples), 8, "Embedding")])
    arrays = {name: samples.arrays[name] for name in ("grey", "colour") if name in samples.arrays}
    embeddings = unit_rows(rows[:, 0] + rows[:, 1])
    return replace(samples, arrays=arrays).with_arrays(
        embedding=embeddings,
        poorness=poorness(embeddings, models),
        covered=rows[:, 2:].astype(np.float16),
        coincidence=np.full(len(samples), models.threshold, np.float32),
    )


def rated(samples: Samples, models: Models) -> Samples:
    """The faces with their poorness."""
    return samples.with_arrays(poorness=poorness(samples.arrays["embedding"], models))


def clarities(samples: Samples, models: Models) -> Floats:
    """How surely the detector sees each aligned face, from 0 to 1."""

    def clarity(face: NDArray[np.uint8]) -> float:
        return max((each.score for each in detect(face, models, 0.5)), default=0)

    return np.fromiter(thread_map(clarity, samples.colour), np.float32)


def embedded_again(samples: Samples, models: Models) -> Samples:
    """Probes whose aligned faces have been changed, as by damage, with embeddings to match."""

    def embed(face: NDArray[np.uint8]) -> Floats:
        return _embedding(np.asarray(faces.denoised(Image.fromarray(face))), True, models)

    return samples.with_arrays(embedding=np.stack(list(thread_map(embed, samples.colour))))


def array_shots(sources: Iterable[Any], options: ReadOptions) -> dict[str, Shot]:
    """The pictures that are in arrays, by their names as probes."""
    parts = (part for part in probe_parts(sources, options) if isinstance(part, Part))
    return {shot.name: shot for part in parts for shot in _items(part) if isinstance(shot, Shot)}


def _searched(
    parts: Iterable[Iterator[Path] | Part | Unread], options: ReadOptions, videos: bool = False
) -> Iterator[tuple[int, Found | Unread]]:
    """What each photograph or frame shows, after the number of its source."""
    models = models_for(options)

    def search(job: tuple[int, Shot | Unread]) -> tuple[int, Found | Unread]:
        number, shot = job
        return number, _found(shot, options, models) if isinstance(shot, Shot) else shot

    items = enumerate(item for part in parts for item in _items(part))
    return thread_map(search, ((n, shot) for n, item in items for shot in _frames(item, videos)))


def _frames(item: Shot | Unread, videos: bool) -> Iterator[Shot | Unread]:
    """Those of a video; anything else as it is."""
    if not (isinstance(item, Shot) and isinstance(item.content, Path) and is_video(item.content)):
        yield item
    elif not videos:
        yield Unread(item.name, "a video can only be a probe; save a frame of it as a picture")
    else:
        try:
            for pixels, time, among in video.read_frames(item.content):
                yield Shot(item.name, Picture(pixels, 255), time, among)
        except UnreadableError as error:
            yield Unread(item.name, error.reason)


def _items(part: Iterator[Path] | Part | Unread) -> Iterator[Shot | Unread]:
    if isinstance(part, Unread):
        yield part
    elif not isinstance(part, Part):
        yield from (Shot(str(path), path) for path in part)
    elif isinstance(stack := part.content, Picture):
        for name, values in zip(part.names, stack.values, strict=True):
            yield Shot(name, Picture(values, stack.white))
    elif isinstance(stack, list):
        yield from (Shot(str(path), path) for path in stack)
    else:
        yield from (Unread(name, "this is a vector, not a photograph") for name in part.names)


def _found(shot: Shot, options: ReadOptions, models: Models) -> Found | Unread:
    try:
        image, size = shot.photograph()
    except UnreadableError as error:
        return Unread(shot.name, error.reason)
    left = top = 0
    if options.crop:
        rows, columns = options.crop.slices(size)
        left, top = columns.start, rows.start
        image = image.crop((left, top, columns.stop, rows.stop))
    in_colour = image.mode != "L" and not options.grey
    image = image if in_colour else image.convert("L")
    image = faces.denoised(image if image.mode == "RGB" else image.convert("RGB"))
    if not (seen := find_faces(image, models)):
        return Unread(shot.name, None)
    aligned = np.stack([faces.aligned(image, face.points) for face in seen])
    boxes = np.clip([face.box for face in seen], 0, 2 * image.size)
    embeddings = [
        _embedding(each, face.hidden, models) for each, face in zip(aligned, seen, strict=True)
    ]
    samples = Samples.unlabelled(
        [shot.name] * len(seen),
        grey=np.array([Image.fromarray(each).convert("L") for each in aligned]) * np.uint16(257),
        **({"colour": aligned} if in_colour else {}),
        embedding=np.stack(embeddings),
        coincidence=np.full(len(seen), models.threshold, np.float32),
        box=np.rint(boxes + np.tile([left, top], 2)).astype(int),
        time=np.full(len(seen), shot.time),
        chances=np.full(len(seen), len(seen) * shot.among),
    )
    return Found(samples, Size(*image.size), boxes)


def _embedding(face: NDArray[np.uint8], hidden: bool, models: Models) -> Floats:
    """A face that may be partly hidden gets a second view."""
    # Sunglasses hide much, yet leave the detector sure.
    hidden = hidden or faces.has_dark_glasses(face)
    return unit_rows(
        models.embed([face, faces.stepped_back(face)] if hidden else [face]).sum(axis=0)
    )


def _subjects(photographs: list[Found], known: Floats, least: float) -> Iterator[int | None]:
    """Which face in each of one label's photographs is that person's, of whom `known` are too."""
    embeddings = [found.faces.arrays["embedding"] for found in photographs]
    evident = [faces.evident_subject(found.boxes, found.frame) for found in photographs]
    subjects = [
        0 * e[0] if at is None else e[at] for e, at in zip(embeddings, evident, strict=True)
    ]
    total = known.sum(axis=0) + np.sum(subjects, axis=0)
    settled = len(known) + sum(at is not None for at in evident)
    for place, (own, first) in enumerate(zip(embeddings, evident, strict=True)):
        if len(own) == 1:
            yield 0
            continue
        if settled > (first is not None):
            alike = own @ unit_rows(total - subjects[place]) >= least
        else:
            # Only group photographs: the person is whoever recurs in most of them.
            others = (embeddings[:place] + embeddings[place + 1 :])[:_PHOTOGRAPHS_TO_ASK]
            recurrences = sum((own @ other.T).max(axis=1) >= least for other in others)
            alike = np.broadcast_to(recurrences > len(others) / 2, len(own))
        # The other photographs overrule the layout.
        matching = np.flatnonzero(alike).tolist()
        if len(matching) == 1:
            yield matching[0]
        else:
            yield first if not matching or first in matching else None
