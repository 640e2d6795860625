"""The steps of `auto`. A probe leaves as soon as its answer is plain."""

from dataclasses import dataclass

import numpy as np

from srcli.arrays import WHITE, Floats, Images, Ints
from srcli.classifiers.auto.alignment import align
from srcli.classifiers.auto.index import Index
from srcli.classifiers.auto.noise import HEAVY, NoiseRemedies
from srcli.classifiers.auto.views import Views, describe
from srcli.classifiers.auto.voting import Tally
from srcli.classifiers.base import Classifier, Method
from srcli.classifiers.matches import Matches, Workings, concentration
from srcli.datasets.labelled import LabelledImages
from srcli.errors import SrcliError
from srcli.features.base import Space
from srcli.features.directions import direction_fields

# The lead at which a probe needs no more work: far beyond what chance gives a stranger.
_PLAIN = 0.4
# The support that the pixel model lends its choice. It decides only when the views cannot.
_PIXEL_SUPPORT = 0.2
_A_CLASS = 4


@dataclass(frozen=True)
class Auto(Method):
    """The options switch parts off, or widen them, to show what each one buys."""

    detail: bool = True
    outline: bool = True
    align: bool = True
    denoise: bool = True
    # The atoms in each code, and the atoms whose poses are searched.
    shortlist: int = 32
    searched: int = 256

    name = "auto"
    default_features = "pixels"
    own_features = True
    batch = 32
    calibration_size = 400

    def __post_init__(self) -> None:
        if not 2 * _A_CLASS <= self.shortlist <= 1024:
            raise SrcliError(f"auto:shortlist must be from {2 * _A_CLASS} to 1024")

    def memory(self, gallery: LabelledImages, dimension: int) -> int:
        # The three values a pixel of its views are the three copies of rows that all are allowed.
        return (
            4 * (self.batch * self.shortlist**2 + (self.shortlist + self.searched) * dimension) * 8
        )

    def fit(self, gallery: LabelledImages, space: Space) -> Classifier:
        return _Classifier(self, gallery)


@dataclass(frozen=True)
class _Batch:
    """Probes in every view, with their likeness to every atom and their shortlists."""

    signals: Views
    likeness: Views
    shortlists: list[Ints]


class _Classifier:
    def __init__(self, options: Auto, gallery: LabelledImages) -> None:
        self.options = options
        self.index = Index(gallery)
        self.noise = NoiseRemedies(self.index, options.denoise)
        self.voters = [
            (number, view)
            for number, view in enumerate(Views._fields)
            if getattr(options, view, True)
        ]

    def __call__(self, probes: Images) -> Matches:
        tally = Tally(self.index, len(probes))
        # 1. Take out random pixels, where there are any.
        pictures, noisiness = self.noise.clean(probes)
        # 2. Code each probe as it lies.
        batch = self._describe(pictures)
        self._vote_unmoved(tally, batch)
        unsure = np.flatnonzero(tally.lead(tally.votes.argmax(axis=1)) < _PLAIN)
        # 3. Code the doubtful ones again, with gallery images moved into line.
        for probe in unsure if self.options.align else ():
            self._vote_aligned(tally, batch, probe)
        # 4. Where noise has left no gradients to speak of, ask the pixels.
        promise = self.index.best_by_class(batch.likeness.shape)
        support = tally.support()
        for probe in unsure[noisiness[unsure] > HEAVY]:
            choice = self.noise.likeliest_class(probes[probe], pictures[probe], promise[probe])
            support[probe, choice] = max(support[probe, choice], _PIXEL_SUPPORT)

        def workings(label: int) -> Workings:
            from srcli.classifiers.auto.recovery import recover

            damage, recovered = recover(self.index, label, probes[0] / WHITE, pictures[0])
            code = tally.codes[0] / tally.ballots[0]
            return Workings(code, damage=damage.ravel(), recovered=recovered.ravel())

        return self._matches(tally, support, promise).showing(workings)

    def _describe(self, pictures: Floats) -> _Batch:
        signals = describe(direction_fields(pictures * WHITE))
        likeness = Views(*(y @ atoms.T for y, atoms in zip(signals, self.index.views, strict=True)))
        length = self.options.shortlist
        shortlists = [self.index.shortlist(each, length, _A_CLASS) for each in likeness]
        return _Batch(signals, likeness, shortlists)

    def _vote_unmoved(self, tally: Tally, batch: _Batch) -> None:
        for number, view in self.voters:
            atoms = batch.shortlists[number]
            rows = (self.index.views[number][own] for own in atoms)
            tally.add(view, np.arange(len(atoms)), batch.signals[number], atoms, rows)

    def _vote_aligned(self, tally: Tally, batch: _Batch, probe: int) -> None:
        shape, likeness = batch.signals.shape[probe], batch.likeness.outline[probe]
        moved = align(self.index, shape, likeness, self.options.searched)
        one = np.array([probe])
        for number, view in self.voters:
            # The unmoved atoms stay in the running: an occlusion can draw a pose astray.
            unmoved = batch.shortlists[number][probe]
            atoms = np.concatenate([unmoved, moved.atoms])
            rows = np.concatenate([self.index.views[number][unmoved], moved.views[number]])
            tally.add(view, one, batch.signals[number][one], atoms[None], [rows])

    def _matches(self, tally: Tally, support: Floats, promise: Floats) -> Matches:
        # Classes without a vote are ranked by their closest image.
        residuals = 1 - support + 1e-3 * (1 - promise)
        masses = np.add.reduceat(tally.codes, self.index.starts, axis=1)
        return Matches(
            residuals,
            score=tally.lead(residuals.argmin(axis=1)),
            sci=concentration(masses.astype(np.float64)),
            converged=tally.converged,
            gap=tally.gap,
            nonzeros=np.count_nonzero(tally.codes, axis=1),
        )
