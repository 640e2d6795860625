"""`srcli.group`: read the samples, find their groups, and number those."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from srcli import parallel
from srcli.answers import face_places, place_fields
from srcli.arrays import Ints
from srcli.errors import SrcliError
from srcli.inspection.sorting import Sorter, check_room_for_groups, sort_groups
from srcli.io.files import PathLike, Sources, as_path, as_sources
from srcli.io.options import ReadOptions, UnlabelledOptions
from srcli.io.sources import Unread
from srcli.keywords import with_keywords
from srcli.kinds import asked_for, kind_of, read_probes
from srcli.parallel.options import Jobs
from srcli.samples import Samples


@dataclass(frozen=True)
class Grouped:
    """One probe's group. Its attributes are the fields of a line of JSON."""

    probe: str
    # From 1, largest first. None for a loner, a blank frame, or a photograph without a face.
    group: int | None = None
    box: tuple[int, int, int, int] | None = None
    time: float | None = None
    error: str | None = None
    # As in `Answer`.
    on_faces: bool = field(default=False, repr=False)
    sequel: bool = field(default=False, repr=False)
    prominence: float = field(default=0, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The line that the command prints as JSON."""
        names = ["probe", "group", *place_fields(self.on_faces, self.time)]
        if self.error is not None:
            names.append("error")
        return {name: getattr(self, name) for name in names}


@with_keywords
def group(
    images: Sources,
    *,
    groups: int | None = None,
    into: PathLike | None = None,
    loners: bool = False,
    reading: UnlabelledOptions,
    work: Jobs,
) -> list[Grouped]:
    """Sort unlabelled pictures, faces or vectors by identity.

    Parameters
    ----------
    images : path, bytes, file, array, or a list of them
        What to sort. One that cannot be read gets an `error`.
    groups : int, optional
        How many identities there are. Without it, one identity is rather split than two merged.
    into : path, optional
        Copy the images to this folder, sorted by group.
    loners : bool, default=False
        With `into`, also copy the images that are in no group.

    Returns
    -------
    list of Grouped
        One for each probe, in order.
    """
    if groups is not None and not (isinstance(groups, int | np.integer) and groups > 0):
        raise SrcliError("`groups` must be a whole number from 1 up")
    if loners and into is None:
        raise SrcliError("`loners` says what `into` writes", "give `into` a folder")
    if into is not None:
        check_room_for_groups(as_path(into))
    with parallel.using(work.jobs):
        runs = list(read_probes(as_sources(images), reading))
        if not runs:
            raise SrcliError("found no images", "check the paths, and any `exclude`")
        found: list[Grouped] = []
        if readable := [run for run in runs if isinstance(run, Samples)]:
            samples = Samples.joined(readable)
            sorter = None if into is None else Sorter(as_path(into), samples)
            numbers = _numbered(samples, groups, reading)
            if sorter:
                sort_groups(sorter, samples, numbers, loners)
            lines = zip(samples.sources, numbers.tolist(), face_places(samples), strict=True)
            found = [Grouped(name, number or None, **place) for name, number, place in lines]
    kind = asked_for(reading)
    return list(_in_order(runs, iter(found), on_faces=bool(kind and kind.located)))


def _in_order(
    runs: Sequence[Samples | Unread], found: Iterator[Grouped], on_faces: bool
) -> Iterator[Grouped]:
    for run in runs:
        if isinstance(run, Unread):
            yield Grouped(run.name, error=run.error, on_faces=on_faces)
        else:
            yield from (next(found) for _ in range(len(run)))


def _numbered(samples: Samples, wanted: int | None, reading: ReadOptions) -> Ints:
    """Each sample's group, from 1 for the largest; 0 for none."""
    kind = kind_of(samples)
    # A copy would take the whole of its original's code, so only the first of each is grouped.
    shown, originals = ~samples.blank(), kind.originals(samples)
    distinct = np.unique(originals[shown])
    if wanted and wanted > len(distinct):
        raise SrcliError(
            f"`groups` is {wanted:,}, and only {len(distinct):,} of the probes differ", "give fewer"
        )
    found = np.zeros(len(samples), np.intp)
    if len(distinct) > 1:
        chosen = samples if len(distinct) == len(samples) else samples.select(distinct)
        found[distinct] = kind.group(chosen, wanted, reading)
    _, starts, groups, sizes = np.unique_all(found[originals[shown]])
    ranks = np.argsort(np.lexsort((starts, -sizes))) + 1
    numbers = np.zeros(len(samples), np.intp)
    numbers[shown] = (ranks if wanted else np.where(sizes > 1, ranks, 0))[groups]
    return numbers
