"""`auto` on crops: sparse codes on gradient directions, in line with the probe where need be.

Three views vote on the images as they lie. Unless that makes the answer plain, the likeliest images
are aligned and vote again. `scoring` then judges the evidence for the leader.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from srcli.arrays import WHITE, Flags, Floats, Ints, evenly
from srcli.calibration import Impostors, Priors, Refit, in_turns
from srcli.classifiers.auto.alignment import align
from srcli.classifiers.auto.index import NOBODY, Index, Views, describe, largest, sketch
from srcli.classifiers.auto.noise import HEAVY, NOISY, NoiseRemedies
from srcli.classifiers.auto.scoring import RIVALS, Evidence, Scoring
from srcli.classifiers.auto.similarity import Candidates, Similarity
from srcli.classifiers.auto.voting import Shortlists, Tally
from srcli.classifiers.base import Classifier
from srcli.errors import SrcliError
from srcli.features.colour import Palettes, in_colour
from srcli.features.gradients import direction_fields
from srcli.matches import Matches, Workings, concentration
from srcli.reporting import in_batches
from srcli.samples import Samples

# The lead, and the similarity, at which a probe needs no alignment.
_PLAIN_LEAD, _PLAIN_SIMILARITY = 0.4, 0.6
# The most atoms of one class in a shortlist.
ATOMS_A_CLASS = 4
_KEPT_UNMOVED = 12
# The support that the pixel model lends its choice. It decides only when the views cannot.
_PIXEL_SUPPORT = 0.2
# Colour is compared with so many classes, whose votes fall by this power of its distance.
_IN_COLOUR, _VOTE_POWER = 4, 4
# The vote that colour gives a class for which no view speaks.
_FAINT = 1e-3
# Few enough to show progress on.
_ENROLLED_A_BATCH = 32
# Each impostor must be aligned, which is slow, and more than these add nothing to the threshold.
_IMPOSTORS = 64
# An identity's own cohort is the mean over so many of its images.
_IMAGES_FOR_COHORT = 2


@dataclass(frozen=True)
class _Batch:
    """Probes in every view, with their cosines to every atom and their shortlists."""

    probes: Samples
    # From 0 to 1, without their noise; and how noisy they were.
    pictures: Floats
    noisiness: Floats
    coloured: Flags
    signals: Views
    cosines: Views
    shortlists: list[Ints]

    def signal(self, probe: int) -> Views:
        return Views(*(rows[probe] for rows in self.signals))


@dataclass(unsafe_hash=True)
class GradientVoting(Classifier):
    """Parts can be switched off, or widened, to show what each one buys."""

    detail: bool = True
    outline: bool = True
    align: bool = True
    denoise: bool = True
    # The atoms in each code, and the atoms whose poses are searched.
    shortlist: int = 32
    searched: int = 256

    name = "auto"
    scoring = Scoring()
    # Colour rules many strangers out.
    conditions = ("grey", "colour")
    reads = ("grey", "colour")
    usual_features = "pixels"
    batch = 64
    interpreted = True

    def __post_init__(self) -> None:
        if not 2 * ATOMS_A_CLASS <= self.shortlist <= 512:
            raise SrcliError(f"auto:shortlist must be from {2 * ATOMS_A_CLASS} to 512")

    def memory(self, gallery: Samples, dimension: int) -> int:
        # Its views, at three values a pixel, take the room that is allowed for rows of features.
        sketches = 4 * len(gallery) * min(3 * dimension, 6000)
        return sketches + 32 * (self.batch * self.shortlist**2 + 2 * self.shortlist * dimension)

    def fit(self, gallery: Samples) -> Self:
        self.index_ = Index(gallery)
        self.noise_ = NoiseRemedies(self.index_, self.denoise)
        self.similarity_, self.palettes_ = Similarity(self.index_), Palettes(gallery)
        self.own_cohorts_: dict[int, float] = {}
        views = enumerate(Views._fields)
        self.voters_ = [(number, view) for number, view in views if getattr(self, view, True)]
        return self

    def match(self, probes: Samples, top: int) -> Matches:
        return self._scored(*self.rank(probes, top, None))

    def _scored(self, matches: Matches, evidence: Evidence) -> Matches:
        return replace(matches, score=self.scoring.scores(evidence))

    def rank(self, probes: Samples, top: int, hidden: Flags | None) -> tuple[Matches, Evidence]:
        """The closest identities, with no score yet, and the evidence for the first of them.

        A probe is ranked as if the gallery lacked the atoms that its row of `hidden` marks.
        """
        batch, tally = self._describe(probes, hidden), Tally(self.index_, len(probes))
        self._vote_unmoved(tally, batch)
        each = [
            self._plain(tally, batch, probe) or self._closer_look(tally, batch, probe)
            for probe in range(len(probes))
        ]
        masses = np.add.reduceat(tally.codes, self.index_.starts, axis=1)
        matches = Matches.ranked(
            self._residuals(tally, batch, slice(None)),
            top,
            sci=concentration(masses.astype(np.float64)),
            converged=tally.converged,
            gap=tally.gap,
            nonzeros=np.count_nonzero(tally.codes, axis=1),
            codes=tally.codes / tally.rounds.astype(np.float32),
            condition=batch.coloured.astype(int),
        )
        return matches, Evidence(*np.array(each, float).T)

    def explain(self, probe: Samples, match: Matches) -> Workings:
        from srcli.classifiers.auto.recovery import recover

        [cleaned], _ = self.noise_.clean(probe.grey)
        damage, recovered = recover(self.index_, int(match.best[0]), probe.grey[0] / WHITE, cleaned)
        code = super().explain(probe, match).code
        return Workings(code, damage=damage.ravel(), recovered=recovered.ravel())

    def impostors(self, gallery: Samples, refit: Refit) -> Impostors:
        """Nothing is learnt from the gallery, so hiding an identity is the same as lacking it."""
        tried = in_turns(gallery)[: _IMPOSTORS if len(gallery.names) > 1 else 0]
        sides = [gallery.keeping("grey"), gallery][: 2 if self.palettes_.trust > 0 else 1]
        parts = [self.match_enrolled(images, tried, gallery.classes) for images in sides]
        return Impostors.of(np.tile(gallery.classes[tried], len(parts)), Matches.concatenate(parts))

    def priors(self, dimension: int, impostors: Impostors) -> Priors:
        return [self.scoring.prior] * len(self.conditions)

    def match_enrolled(self, gallery: Samples, tried: Ints, groups: Ints) -> Matches:
        """Match enrolled images, each blind to the images of its own group."""
        return self._scored(*self.rank_enrolled(gallery, tried, groups))

    def rank_enrolled(
        self, gallery: Samples, tried: Ints, groups: Ints
    ) -> tuple[Matches, Evidence]:
        if not len(tried):
            return Matches.ranked(np.ones((0, 1)), 1), Evidence(
                *np.zeros((len(Evidence._fields), 0))
            )
        of_atom = groups[self.index_.order]

        def rank(run: slice) -> tuple[Matches, Evidence]:
            hidden = of_atom == groups[tried[run], None]
            matches, evidence = self.rank(gallery.select(tried[run]), 1, hidden)
            return matches.without_codes(), evidence

        parts = in_batches(
            rank, len(tried), _ENROLLED_A_BATCH, "Trying enrolled images", self.interpreted
        )
        matches, evidence = zip(*parts, strict=True)
        return Matches.concatenate(matches), Evidence(*np.hstack(evidence))

    def _describe(self, probes: Samples, hidden: Flags | None) -> _Batch:
        pictures, noisiness = self.noise_.clean(probes.grey)
        signals = describe(direction_fields(pictures * WHITE))
        cosines = self.index_.cosines(signals)
        for each in cosines if hidden is not None else ():
            each[hidden] = -np.inf
        shortlists = [
            self.index_.shortlist(each, self.shortlist, ATOMS_A_CLASS) for each in cosines
        ]
        # Random pixels have random colours.
        coloured = in_colour(probes) & (noisiness <= NOISY)
        coloured &= coloured.any() and self.palettes_.trust > 0
        return _Batch(probes, pictures, noisiness, coloured, signals, cosines, shortlists)

    def _plain(self, tally: Tally, batch: _Batch, probe: int) -> tuple[float, ...] | None:
        """The evidence on a probe that needs no more work: most clean ones."""
        leader = tally.votes[probe, None].argmax(axis=1)
        if tally.lead(leader, [probe]) < _PLAIN_LEAD:
            return None
        image = self._unmoved(batch, probe, leader)
        [similarity] = self._similarities(batch, probe, image)
        if similarity < _PLAIN_SIMILARITY or self._colour(batch, probe, leader)[1].any():
            return None
        # It is so like the leader's image that its cohort is taken to be the leader's own.
        cohort = self._own_cohort(int(leader[0]))
        return self._evidence(tally, batch, probe, image, similarity, cohort, (0, 0))

    def _closer_look(self, tally: Tally, batch: _Batch, probe: int) -> tuple[float, ...]:
        moved = self._vote_aligned(tally, batch, probe)
        if batch.noisiness[probe] > HEAVY:
            # Noise has left no gradients to speak of, so ask the pixels.
            [best_cosines] = self.index_.best_by_class(batch.cosines.shape[probe, None])
            grey, cleaned = batch.probes.grey[probe], batch.pictures[probe]
            tally.least[probe, self.noise_.likeliest_class(grey, cleaned, best_cosines)] = (
                _PIXEL_SUPPORT
            )
        if batch.coloured[probe]:
            self._vote_in_colour(tally, batch, probe)
        leader = int(self._residuals(tally, batch, [probe]).argmin())
        images, similarities = self._leader_and_rivals(batch, probe, leader, moved)
        distances = self._colour(batch, probe, self.index_.classes[images.atoms])[1]
        rivals = max(len(similarities) - 1, 1)
        cohort, colours = (
            similarities[1:].sum() / rivals,
            (distances[0], distances[1:].sum() / rivals),
        )
        image = images.select(np.array([0]))
        return self._evidence(tally, batch, probe, image, similarities[0], cohort, colours)

    def _evidence(
        self,
        tally: Tally,
        batch: _Batch,
        probe: int,
        image: Candidates,
        similarity: float,
        cohort: float,
        colour_distances: tuple[float, float],
    ) -> tuple[float, ...]:
        """One probe's row of `Evidence`, given the leader's best `image` and its similarity."""
        [atom], index = image.atoms.tolist(), self.index_
        leader = index.classes[image.atoms]
        identities = np.isfinite(index.best_by_class(batch.cosines.shape[probe, None])).sum()
        # Rivals show how a stranger would fare only if they were photographed as the leader was.
        # A fixed background is a sign that they were not.
        comparable = identities > RIVALS and self.similarity_.subject(atom) is None
        return (
            similarity,
            self.similarity_.limit(batch.signal(probe), image),
            batch.cosines.outline[probe, atom],
            cohort,
            self._own_cohort(int(leader[0])) if comparable else 0,
            tally.lead(leader, [probe])[0],
            identities,
            self.similarity_.correlation_area(image),
            *colour_distances,
        )

    def _vote_in_colour(self, tally: Tally, batch: _Batch, probe: int) -> None:
        """Weigh the votes of the leaders in shape and in colour by how near their colours are."""
        near: Ints = largest(-self._residuals(tally, batch, [probe])[0], _IN_COLOUR)
        if self.palettes_.telling:
            overlaps = self.palettes_.rough_overlaps(batch.probes.colour[probe])
            near = np.union1d(near, largest(overlaps, _IN_COLOUR))
        # Colour must not bring back an identity that is hidden.
        near = near[self.index_.best_by_class(batch.cosines.shape[probe, None])[0, near] > -np.inf]
        distances, votes = self._colour(batch, probe, near)[0], tally.votes[probe]
        weights = np.exp(-_VOTE_POWER * (distances - distances.min()))
        weighed = (votes[near] + _FAINT * self.palettes_.trust) * weights
        votes *= weights.min()
        votes[near] = weighed

    def _leader_and_rivals(
        self, batch: _Batch, probe: int, leader: int, moved: Candidates
    ) -> tuple[Candidates, Floats]:
        """Each one's most similar image, of two moved and one unmoved, and that similarity."""
        owners = self.index_.classes[moved.atoms]
        labels = np.array([*dict.fromkeys([leader, *owners.tolist()])][: 1 + RIVALS])
        best = np.concatenate([np.flatnonzero(owners == label)[:2] for label in labels])
        candidates = moved.select(best).joined(self._unmoved(batch, probe, labels))
        similarities = self._similarities(batch, probe, candidates)
        of_label = self.index_.classes[candidates.atoms] == labels[:, None]
        chosen = np.where(of_label, similarities, -np.inf).argmax(axis=1)
        return candidates.select(chosen), similarities[chosen]

    def _own_cohort(self, label: int) -> float:
        """The mean similarity of an identity's own images to their rivals, as they lie."""
        index = self.index_
        if label not in self.own_cohorts_ and len(index.counts) > 1:
            atoms = index.starts[label] + evenly(index.counts[label], _IMAGES_FOR_COHORT)
            hidden = np.tile(index.classes == label, (len(atoms), 1))
            batch = self._describe(Samples.unlabelled(grey=index.images(atoms)), hidden)
            count = min(RIVALS, len(index.counts) - 1)
            rivals = largest(index.best_by_class(batch.cosines.shape), count)
            similarities = [
                self._similarities(batch, at, self._unmoved(batch, at, labels))
                for at, labels in enumerate(rivals)
            ]
            self.own_cohorts_[label] = float(np.mean(similarities))
        return self.own_cohorts_.get(label, 0)

    def _similarities(self, batch: _Batch, probe: int, candidates: Candidates) -> Floats:
        return self.similarity_(batch.signal(probe), candidates)

    def _colour(self, batch: _Batch, probe: int, labels: Ints) -> Floats:
        """The distance to each identity, and the part of it that is unusual, times the trust."""
        if not batch.coloured[probe]:
            return np.zeros((2, len(labels)))
        distances = self.palettes_.distances(batch.probes.colour[probe], labels)
        return self.palettes_.trust * np.array(distances)

    def _unmoved(self, batch: _Batch, probe: int, labels: Ints) -> Candidates:
        """The image of each identity that is most like the probe as it lies."""
        index = self.index_
        cosines = batch.cosines.shape[probe] + batch.cosines.detail[probe]
        spans = zip(index.starts[labels], index.counts[labels], strict=True)
        atoms = np.array([at + cosines[at : at + count].argmax() for at, count in spans])
        return Candidates.unmoved(index, atoms)

    def _moved(self, batch: _Batch, probe: int) -> tuple[Candidates, Views | None]:
        """The images most like the probe once they are moved into line, and all their views."""
        if not self.align:
            cosines = batch.cosines.shape[probe]
            atoms: Ints = np.flatnonzero(cosines > -np.inf)
            atoms = atoms[self.index_.leading(atoms, cosines[atoms], _KEPT_UNMOVED, 2)]
            return Candidates.unmoved(self.index_, atoms), None
        shape, cosines = batch.signals.shape[probe], batch.cosines.outline[probe]
        atoms, poses, views = align(self.index_, shape, cosines, self.searched)
        return Candidates(atoms, poses, views.detail, views.shape), views

    def _vote_unmoved(self, tally: Tally, batch: _Batch) -> None:
        lists = []
        for number, view in self.voters_:
            atoms = batch.shortlists[number]
            cosines = np.take_along_axis(batch.cosines[number], atoms, axis=1)
            sketches = (self.index_.sketches[number][own] for own in atoms)
            lists.append(Shortlists(view, atoms, cosines, np.array([a @ a.T for a in sketches])))
        tally.add(np.arange(len(batch.probes)), lists)

    def _vote_aligned(self, tally: Tally, batch: _Batch, probe: int) -> Candidates:
        moved, views = self._moved(batch, probe)
        if views is None:
            return moved
        index, lists = self.index_, []
        for number, view in self.voters_:
            # The unmoved atoms stay in the running: an occlusion can draw a pose astray.
            listed, signal = batch.shortlists[number][probe], batch.signals[number][probe]
            listed = listed[listed != NOBODY]
            exact = np.array([index.views[number][atom] @ signal for atom in listed.tolist()])
            best = index.leading(listed, exact, _KEPT_UNMOVED, 2)
            empty = np.full(_KEPT_UNMOVED - len(best), NOBODY)
            unmoved = np.concatenate([listed[best], empty])
            rows = np.vstack([index.sketches[number][unmoved], sketch(views[number])])
            cosines = np.concatenate([exact[best], empty, views[number] @ signal])
            atoms = np.concatenate([unmoved, moved.atoms])
            lists.append(Shortlists(view, atoms[None], cosines[None], (rows @ rows.T)[None]))
        tally.add(np.array([probe]), lists)
        return moved

    def _residuals(self, tally: Tally, batch: _Batch, probes: slice | list[int]) -> Floats:
        # Classes without a vote are ranked by their closest image.
        best_cosines = self.index_.best_by_class(batch.cosines.shape[probes])
        residuals: Floats = 1 - tally.support(probes) + 1e-3 * (1 - np.maximum(best_cosines, -1))
        return residuals
