"""From matches to answers: who each probe shows, if anyone."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby
from typing import Any, NamedTuple

import numpy as np

from srcli.arrays import Floats, Ints
from srcli.io.loading import Unread
from srcli.matches import Matches
from srcli.recognizer import Recognizer
from srcli.rejection import Rejection, accepted
from srcli.samples import Samples

DEFAULT_TOP = 5


class Ranked(NamedTuple):
    label: str
    residual: float


@dataclass(frozen=True)
class Answer:
    """The decision on one probe. Its attributes are the fields of a line of JSON."""

    probe: str
    # The identity, if the probe was accepted.
    label: str | None = None
    accepted: bool = False
    claim: str | None = None
    ranking: tuple[Ranked, ...] = ()
    score: float | None = None
    threshold: float | None = None
    sci: float | None = None
    converged: bool | None = None
    gap: float | None = None
    nonzeros: int | None = None
    # Why the probe could not be answered. It then has no figures.
    error: str | None = None
    # A face's left, top, right and bottom in its upright photograph, and its second in a video.
    box: tuple[int, int, int, int] | None = None
    time: float | None = None
    # Whether the gallery is of faces, and whether the answer before this one is on the same file.
    on_faces: bool = field(default=False, repr=False)
    sequel: bool = field(default=False, repr=False)

    def __bool__(self) -> bool:
        """Any other object is true, so `if compare(a, b):` would let every stranger in."""
        return self.accepted

    def to_dict(self) -> dict[str, Any]:
        """The line that the command prints as JSON."""
        names = ["probe", "label", "accepted", *(["claim"] if self.claim is not None else [])]
        names += ["box"] * self.on_faces + ["time"] * (self.time is not None)
        if self.error is not None:
            return {name: getattr(self, name) for name in (*names, "error")}
        names += ["score", "threshold", "sci", "converged", "gap", "nonzeros"]
        ranking = [each._asdict() for each in self.ranking]
        return {name: getattr(self, name) for name in names} | {"ranking": ranking}


class Verification(list[Answer]):
    """The answers of `verify`. True where the command exits with 0: every file was accepted."""

    def __bool__(self) -> bool:
        return len(self) > 0 and all(map(any, by_file(self)))


def by_file(answers: Sequence[Answer]) -> Iterator[list[Answer]]:
    """The answers on each probe: one, or one for each face of a photograph or video."""
    files = accumulate(not answer.sequel for answer in answers)
    return (list(of_file) for _, of_file in groupby(answers, lambda _: next(files)))


def decide(
    recognizer: Recognizer,
    probes: Samples,
    matches: Matches,
    rejection: Rejection,
    claim: str | None = None,
) -> list[Answer]:
    """Accept a probe whose score reaches its threshold, if its best match is any `claim`."""
    matches = recognizer.scored(probes, matches, rejection)
    names, thresholds = recognizer.gallery.names, recognizer.thresholds(matches, rejection)
    if claim is not None and "chances" in probes.arrays:
        thresholds = _for_whole_files(recognizer, probes.arrays["chances"], matches, rejection)
    passed = accepted(matches, thresholds).tolist()
    figures = matches.score, thresholds, matches.sci, matches.converged, matches.gap
    columns = [[_known(value) for value in each.tolist()] for each in (*figures, matches.nonzeros)]
    rankings = (
        tuple(map(Ranked, map(names.__getitem__, classes), residuals))
        for classes, residuals in zip(
            matches.classes.tolist(), matches.residuals.tolist(), strict=True
        )
    )
    answers = []
    for probe, stands, ranking, *values in zip(
        probes.sources, passed, rankings, *columns, strict=True
    ):
        stands = stands and claim in (None, ranking[0].label)
        label = ranking[0].label if stands else None
        answers.append(Answer(probe, label, stands, claim, ranking, *values))
    if "box" not in probes.arrays:
        return answers
    return [replace(a, **place) for a, place in zip(answers, face_places(probes), strict=True)]


def _for_whole_files(
    recognizer: Recognizer, chances: Ints, matches: Matches, rejection: Rejection
) -> Floats:
    """A file passes if any of its faces does, so they share the rate of false acceptance."""
    thresholds = np.empty(len(matches))
    for count in np.unique(chances).tolist():
        rows = np.flatnonzero(chances == count)
        shared = replace(rejection, far=rejection.far and rejection.far / count)
        thresholds[rows] = recognizer.thresholds(matches.select(rows), shared)
    return thresholds


def face_places(faces: Samples) -> list[dict[str, Any]]:
    """The fields of an answer that say where each face is."""
    places = zip(*(faces.arrays[name].tolist() for name in ("box", "time", "sequel")), strict=True)
    return [
        {"box": tuple(box), "time": _known(round(time, 3)), "on_faces": True, "sequel": sequel}
        for box, time, sequel in places
    ]


def in_order(
    runs: Iterable[Samples | Unread], answers: Iterable[Answer], claim: str | None, faces: bool
) -> Iterator[Answer]:
    """The answers for the samples among `runs`, with one in its place for each unread probe."""
    decided = iter(answers)
    for run in runs:
        if isinstance(run, Unread):
            yield Answer(run.name, claim=claim, error=run.error, on_faces=faces)
        else:
            yield from (next(decided) for _ in range(len(run)))


def _known(value: Any) -> Any:
    return value if math.isfinite(value) else None
