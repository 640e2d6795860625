"""`srcli.group`: read the samples, find their groups, and number those."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import numpy as np

from srcli import parallel
from srcli.answers import face_places
from srcli.arrays import Floats, Ints, unit_rows
from srcli.classifiers.auto.crops import GradientVoting
from srcli.errors import SrcliError
from srcli.features import parse_features
from srcli.features.colour import histograms, in_colour, thumbnails
from srcli.features.embeddings import SAME_PERSON, quality
from srcli.grouping.links import picture_links
from srcli.grouping.merging import PICTURES, merge_by_links, merge_by_means
from srcli.grouping.vectors import group_vectors
from srcli.inspection.duplicates import originals
from srcli.inspection.sorting import Sorter, check_room_for_groups, sort_groups
from srcli.io.loading import Unread, read_probes
from srcli.io.options import PathLike, Reading, ReadOptions, Sources, as_path, as_sources
from srcli.memory import check_memory
from srcli.samples import Samples

# Pictures that are copies in grey must overlap this much in colour.
_SAME_COLOURS = 0.9


@dataclass(frozen=True)
class Grouped:
    """One probe's group. Its attributes are the fields of a line of JSON."""

    probe: str
    # From 1, largest first. None for a loner, a blank frame, or a photograph without a face.
    group: int | None = None
    box: tuple[int, int, int, int] | None = None
    time: float | None = None
    error: str | None = None
    on_faces: bool = field(default=False, repr=False)
    sequel: bool = field(default=False, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The line that the command prints as JSON."""
        names = ["probe", "group", *["box"] * self.on_faces]
        names += [name for name in ("time", "error") if getattr(self, name) is not None]
        return {name: getattr(self, name) for name in names}


def group(
    images: Sources,
    *,
    groups: int | None = None,
    into: PathLike | None = None,
    jobs: int | None = None,
    **reading: Unpack[Reading],
) -> list[Grouped]:
    """Sort unlabelled pictures, faces or vectors by identity, into `groups` or as many as show.

    `into` is a folder for copies. A probe that cannot be read gets an `error`.
    """
    if groups is not None and not (isinstance(groups, int | np.integer) and groups > 0):
        raise SrcliError("`groups` must be a whole number from 1 up")
    options = ReadOptions.parse(**reading)
    if into is not None:
        check_room_for_groups(as_path(into))
    with parallel.using(jobs):
        runs = list(read_probes(as_sources(images), options))
        if not runs:
            raise SrcliError("found no images; check the paths, and any `exclude`")
        found: list[Grouped] = []
        if readable := [run for run in runs if isinstance(run, Samples)]:
            samples = _joined(readable)
            if options.faces:
                from srcli.io.photographs import clarities, models_for, rated

                samples = rated(samples, models := models_for(options))
                if into is not None:
                    samples = samples.with_arrays(clarity=clarities(samples, models))
            sorter = None if into is None else Sorter(as_path(into), samples)
            numbers = _numbered(samples, groups)
            if sorter:
                sort_groups(sorter, samples, numbers)
            found = list(_answers(samples, numbers))
    answers = iter(found)
    return [
        Grouped(run.name, error=run.error, on_faces=options.faces)
        if isinstance(run, Unread)
        else next(answers)
        for run in runs
        for _ in range(1 if isinstance(run, Unread) else len(run))
    ]


def _joined(runs: Sequence[Samples]) -> Samples:
    kinds = {
        f"vectors of {run.length:,} values" if run.kind == "vectors" else "pictures": run.sources[0]
        for run in runs
    }
    if len(kinds) > 1:
        found = " and ".join(f"{kind} ({name})" for kind, name in kinds.items())
        raise SrcliError(f"cannot group {found} together; give only one kind")
    return Samples.joined(runs)


def _answers(samples: Samples, numbers: Ints) -> Iterator[Grouped]:
    answers = map(Grouped, samples.sources, (number or None for number in numbers.tolist()))
    if samples.kind != "faces":
        return answers
    return (replace(a, **place) for a, place in zip(answers, face_places(samples), strict=True))


def _numbered(samples: Samples, wanted: int | None) -> Ints:
    """Each sample's group, from 1 for the largest; 0 for none."""
    if samples.kind == "images" and "colour" in samples.arrays:
        samples = samples.with_arrays(histogram=_histograms(samples))
    shown, firsts = ~samples.blank(), _originals(samples)
    distinct = np.unique(firsts[shown])
    if wanted and wanted > len(distinct):
        raise SrcliError(
            f"`groups` is {wanted:,}, and only {len(distinct):,} of the probes differ; give fewer"
        )
    found = np.zeros(len(samples), np.intp)
    if len(distinct) > 1:
        whole = len(distinct) == len(samples)
        found[distinct] = _groups(samples if whole else samples.select(distinct), wanted)
    _, starts, groups, sizes = np.unique(found[firsts[shown]], True, True, True)
    ranks = np.argsort(np.lexsort((starts, -sizes))) + 1
    numbers = np.zeros(len(samples), np.intp)
    numbers[shown] = (ranks if wanted else ranks * (sizes > 1))[groups]
    return numbers


def _histograms(samples: Samples) -> Floats:
    def of(run: slice) -> Floats:
        part = samples.select(run)
        rows = histograms(thumbnails(part.colour))
        return np.where(in_colour(part)[:, None], rows, np.nan).astype(np.float32)

    return np.vstack(list(parallel.thread_map(of, parallel.chunks(len(samples), 64))))


def _originals(samples: Samples) -> Ints:
    """For each sample, the first of which it is a copy. A copy would take the whole of a code."""
    seen: dict[bytes, int] = {}
    firsts = np.array([seen.setdefault(digest, at) for at, digest in enumerate(samples.digests)])
    if samples.kind != "images":
        return firsts
    distinct = np.unique(firsts)
    pictures = samples.select(distinct)
    earlier = originals(pictures, np.zeros(len(distinct), np.intp))
    if (colours := pictures.arrays.get("histogram")) is not None:
        unlike = np.vecdot(colours, colours[earlier]) < _SAME_COLOURS
        earlier = np.where(unlike, np.arange(len(distinct)), earlier)
    return distinct[earlier][np.searchsorted(distinct, firsts)]


def _groups(samples: Samples, wanted: int | None) -> Ints:
    if samples.kind == "faces":
        # An embedding has a known scale, and `auto` compares it with each identity's mean.
        rows, alone = samples.arrays["embedding"], np.arange(len(samples))
        if wanted:
            return merge_by_means(rows, alone, wanted)
        least = SAME_PERSON * samples.arrays["coincidence"][0]
        return merge_by_means(rows * quality(samples)[:, None], alone, None, least)
    if samples.kind == "vectors":
        groups = group_vectors(unit_rows(samples.rows()), wanted)
    else:
        check_memory(GradientVoting(), parse_features("pixels", 0), samples, stored=False)
        links = picture_links(samples, samples.arrays.get("histogram"))
        groups = merge_by_links(links, wanted, PICTURES)
    if wanted and groups.max() >= wanted:  # No link leads from one of them to another.
        groups = merge_by_means(unit_rows(samples.rows()), groups, wanted)
    return groups
