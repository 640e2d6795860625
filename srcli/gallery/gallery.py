"""The public class. Each method does what the command of its name does."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, Unpack

import numpy as np

from srcli import parallel
from srcli.answers import Answer, Verification
from srcli.errors import SrcliError
from srcli.features import parse_features
from srcli.gallery import edit, fitting
from srcli.gallery.contents import FORMAT_VERSION, Contents, Info
from srcli.gallery.format import not_a_gallery, read_info
from srcli.gallery.identification import Identification, explanations
from srcli.gallery.options import Matching, MatchOptions, Options, listed, read_options
from srcli.gallery.storage import Storage
from srcli.io.formats import SUFFIXES
from srcli.io.options import PathLike, ReadOptions, Sources, as_path, as_sources
from srcli.recognizer import Recipe
from srcli.samples import Samples
from srcli.vision.models import Models
from srcli.workers import workers_at

if TYPE_CHECKING:
    from srcli.inspection.audit import Finding
    from srcli.inspection.explanation import Explanation
    from srcli.inspection.sheets import Sheet

_Answer = TypeVar("_Answer", bound=Answer)


class Change(NamedTuple):
    """How many samples of how many identities a call has touched, and the gallery afterwards."""

    images: int
    identities: int
    info: Info


class Entry(NamedTuple):
    id: str
    label: str
    source: str


class Gallery:
    """Labelled samples to recognise probes by.

    `path` is a gallery file, which the first `enroll` creates, or else a folder or array file of
    labelled samples to be enrolled in memory. Without one, the gallery lives in memory alone.
    `options` hold for every call. No file stays open, and each call sees the file as it is then.
    """

    def __init__(self, path: PathLike | None = None, **options: Unpack[Matching]) -> None:
        self.path = None if path is None else as_path(path)
        self._options = options
        self._storage = Storage(self.path)

    def __repr__(self) -> str:
        return f"Gallery({str(self.path)!r})" if self.path else "Gallery()"

    def enroll(self, images: Sources = (), **options: Unpack[Options]) -> Change:
        """Add labelled samples. If anything fails, nothing is stored."""
        if self.path and self.path.suffix.lower() in SUFFIXES:
            raise not_a_gallery(self.path)
        sources, known = as_sources(images), 0

        def extend(contents: Contents) -> Contents:
            nonlocal known
            known = len(contents.samples)
            return edit.enrolled(contents, sources, reading)

        with self._working(options) as reading:
            after = self._storage.update(
                extend, lambda: fitting.after_enroll(edit.created(sources, reading))
            )
        return _change(after.samples.labels[known:], after)

    def remove(
        self, *labels: str, image: str | Sequence[str] | None = None, jobs: int | None = None
    ) -> Change:
        """Erase identities, or the samples with the ids `image`, and every trace of them."""
        if not (labels or image):
            raise SrcliError("name the labels to remove, or give `image` ID")
        return self._edit(labels, image, edit.removed, jobs)

    def rename(
        self,
        label: str,
        new: str,
        *,
        image: str | Sequence[str] | None = None,
        merge: bool = False,
        jobs: int | None = None,
    ) -> Change:
        """Give an identity, or its samples with the ids `image`, another label."""
        relabel = partial(edit.renamed, new=str(new), merge=merge or bool(image))
        return self._edit([label], image, relabel, jobs)

    def features(
        self,
        *features: str,
        method: str | Sequence[str] = (),
        seed: int = 0,
        models: PathLike | None = None,
        jobs: int | None = None,
    ) -> list[str]:
        """Fit and store feature spaces, and each `method`'s calibration. Returns their names.

        Naming `embedding` embeds a gallery of faces again, if `models` are not its own.
        """
        if not (features or method):
            raise SrcliError("name the features to store, such as eigen:120, or give `method`")
        spaces = [parse_features(text, seed) for text in features]
        names: list[str] = []

        def store(contents: Contents) -> Contents:
            kind = self._storage.filled(contents).samples.kind
            if kind == "faces" and any(space.name == "embedding" for space in spaces):
                contents = edit.embedded(contents, Models.find(reading.models))
            if contents.unrated:
                contents = fitting.refit_all(edit.rated(contents, reading))
            texts: Sequence[str | None] = features or (None,)
            recipes = [Recipe.parse(m, text, seed, kind) for m in listed(method) for text in texts]
            names.extend([space.stored_name for space in spaces] + [each.name for each in recipes])
            return fitting.refitted(contents, spaces, recipes)

        given: Options = {"jobs": jobs, "models": models or self._options.get("models")}
        with self._working(given) as reading:
            self._storage.update(store)
        return list(dict.fromkeys(names))

    def identify(self, probes: Sources, **options: Unpack[Matching]) -> list[Answer]:
        """Say who each probe shows, if anyone. One that cannot be read gets an `error`."""
        return [answer for batch in self.stream([probes], **options) for answer in batch]

    def verify(self, claim: str, probes: Sources, **options: Unpack[Matching]) -> list[Answer]:
        """Say whether each probe shows the identity `claim`. The list is true only if all do."""
        if claim is None:  # To `stream` that means anyone who is enrolled.
            raise SrcliError("the claim is None; give the label that the probes should show")
        batches = self.stream([probes], claim, **options)
        return Verification(answer for batch in batches for answer in batch)

    def stream(
        self, groups: Iterable[Sources], claim: str | None = None, **options: Unpack[Matching]
    ) -> Iterator[list[Answer]]:
        """Identify, or verify `claim`, in batches; each group is taken only when it is due."""
        parsed = MatchOptions.parse({**self._options, **options})
        with workers_at(parsed.scheduler) as workers:
            identification = Identification(self._storage, parsed, claim, workers)
            yield from _stepwise(identification.run(map(as_sources, groups)), self._jobs(options))

    def explain(self, probes: Sources, **options: Unpack[Matching]) -> "list[Explanation]":
        """The answers of `identify`, each with what it rests on: one for each probe and method."""
        return [each for probe in self.explanations([probes], **options) for each in probe]

    def explanations(
        self, groups: Iterable[Sources], **options: Unpack[Matching]
    ) -> "Iterator[list[Explanation]]":
        """Probe by probe, as they are due: an explanation by each `method`, such as src,crc."""
        parsed = MatchOptions.parse({**self._options, **options})
        probes = explanations(self._storage, parsed, map(as_sources, groups))
        return _stepwise(probes, self._jobs(options))

    def info(self, **options: Unpack[Options]) -> Info:
        """What is enrolled and stored."""
        if self._storage.file:
            return read_info(self._storage.file)
        with self._open(options) as contents:
            return contents.info()

    def samples(self, **options: Unpack[Options]) -> Samples:
        """Everything that is enrolled."""
        with self._open(options) as contents:
            return contents.samples

    def images(self, **options: Unpack[Options]) -> list[Entry]:
        """Each enrolled sample's id, label and source."""
        samples = self.samples(**options)
        return list(map(Entry, samples.ids, samples.labels, samples.sources))

    def check(self, **options: Unpack[Options]) -> "list[Finding]":
        """The samples that look mislabelled, repeated or badly cropped."""
        from srcli.inspection.audit import audit

        with self._working(options) as reading, self._storage.open(reading) as contents:
            return audit(edit.rated(self._storage.filled(contents), reading).samples)

    def sheet(
        self,
        basis: str | None = None,
        *,
        columns: int = 10,
        seed: int = 0,
        **options: Unpack[Options],
    ) -> "Sheet":
        """Rows of captioned pictures: each identity's, or the basis images of some features."""
        from srcli.inspection.sheets import basis_sheet, contact_sheet

        with self._open(options) as contents:
            samples = self._storage.filled(contents).samples
            if basis is None:
                return contact_sheet(samples, columns)
            space = fitting.recognizer_for(contents, Recipe.parse("nn", basis, seed)).space
            return basis_sheet(space, samples.size, columns)

    def export(self, folder: PathLike, *names: str, **options: Unpack[Options]) -> Change:
        """Write everyone's samples, or those with the labels `names`, in a new folder."""
        from srcli.io.exporting import export_samples

        with self._open(options) as contents:
            which = edit.chosen(self._storage.filled(contents).samples, names)
            samples = contents.samples.select(np.flatnonzero(which))
            export_samples(samples, as_path(folder))
            return _change(samples.labels, contents)

    def _jobs(self, options: Options) -> int | None:
        return options.get("jobs") or self._options.get("jobs")

    @contextmanager
    def _working(self, options: Options) -> Iterator[ReadOptions]:
        read_options(options)  # The gallery may hold options of matching, but not this call.
        every: Matching = {**self._options, **options}
        with parallel.using(self._jobs(options)):
            yield read_options(every, Matching)

    @contextmanager
    def _open(self, options: Options) -> Iterator[Contents]:
        with self._working(options) as reading, self._storage.open(reading) as contents:
            yield contents

    def _edit(
        self,
        labels: Sequence[str],
        ids: str | Sequence[str] | None,
        change: Callable[[Contents, Any], Contents],
        jobs: int | None,
    ) -> Change:
        if ids is not None and not len(ids):  # It must not come to mean the whole identity.
            raise SrcliError("`image` is empty; give ids, or leave it out for the whole identity")
        touched: list[str] = []

        def apply(contents: Contents) -> Contents:
            which = edit.chosen(contents.samples, labels, () if ids is None else listed(ids))
            touched.extend(contents.samples.labels[index] for index in np.flatnonzero(which))
            return change(contents, which)

        with self._working({"jobs": jobs}):
            after = self._storage.update(apply)
        return _change(touched, after)


def _change(labels: Sequence[str], after: Contents) -> Change:
    return Change(
        len(labels), len(set(labels)), replace(after.info(), format_version=FORMAT_VERSION)
    )


def _stepwise(batches: Iterator[list[_Answer]], jobs: int | None) -> Iterator[list[_Answer]]:
    """The limit on threads must not outlast a step: the caller works in between."""
    for number in count():
        with parallel.using(jobs):
            answers = next(batches, None)
        if answers is None:
            if number == 0:
                raise SrcliError("found no probes; check the paths, and any `exclude`")
            return
        yield answers
