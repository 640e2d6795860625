"""`auto` on crops: sparse codes on gradient directions, in line with the probe where need be.

Three views vote on the images as they lie. Unless that makes the answer plain, the likeliest images
are aligned and vote again. `scoring` then judges the evidence for the leader.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from srcli.arrays import WHITE, Flags, Floats, Ints, evenly
from srcli.byte_rows import ByteRows
from srcli.calibration import Impostors, Priors, Refit, in_turns
from srcli.classifiers.auto.alignment import ALIGNED, align
from srcli.classifiers.auto.index import (
    NOBODY,
    Cosines,
    Index,
    Views,
    describe_images,
    largest,
    ranks,
)
from srcli.classifiers.auto.noise import HEAVY, NOISY, NoiseRemedies
from srcli.classifiers.auto.scoring import RIVALS, Evidence, Scoring
from srcli.classifiers.auto.similarity import Candidates, Similarity
from srcli.classifiers.auto.voting import Shortlists, Tally
from srcli.classifiers.base import Classifier
from srcli.errors import SrcliError
from srcli.features.colour import Palettes, in_colour
from srcli.matches import Matches, Workings, closest, concentration
from srcli.parallel import chunks, in_batches
from srcli.samples import Samples

# The lead, and the similarity, at which a probe needs no alignment.
_PLAIN_LEAD, _PLAIN_SIMILARITY = 0.4, 0.6
# The most atoms of one class in a shortlist.
ATOMS_A_CLASS = 4
_KEPT_UNMOVED = 12
# So many probes in doubt are aligned together.
_IN_DOUBT_A_RUN = 8
# A contender's votes grow by a factor of e with each such step in similarity.
_SIMILARITY_STEP = 0.05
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
    cosines: Cosines
    # (probes, classes): the best cosine in shape. It is -inf for a class that is hidden.
    best_cosines: Floats
    # For each view, (probes, places): its shortlisted atoms, and their exact cosines.
    shortlists: list[tuple[Ints, Floats]]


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

    def __post_init__(self) -> None:
        if not 2 * ATOMS_A_CLASS <= self.shortlist <= 512:
            raise SrcliError(f"auto:shortlist must be from {2 * ATOMS_A_CLASS} to 512")

    def memory(self, gallery: Samples, dimension: int) -> int:
        # Its views, at three bytes a pixel, are within the room that is allowed for features.
        return 32 * self.batch * self.shortlist**2 + 16 * self.batch * dimension

    def fit(self, gallery: Samples) -> Self:
        self.index_ = Index(gallery)
        self.noise_ = NoiseRemedies(self.index_, self.denoise)
        self.similarity_, self.palettes_ = Similarity(self.index_), Palettes(gallery)
        # Each is worked out when it is first needed. One identity has no rivals.
        self.own_cohorts_ = np.full(len(gallery.names), np.nan if len(gallery.names) > 1 else 0.0)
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
        evidence = np.empty((len(Evidence._fields), len(probes)))
        plain, found = self._plain(tally, batch)
        evidence[:, plain] = found
        in_doubt = np.delete(np.arange(len(probes)), plain)
        for run in chunks(len(in_doubt), _IN_DOUBT_A_RUN):
            evidence[:, in_doubt[run]] = self._closer_look(tally, batch, in_doubt[run])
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
        return matches, Evidence(*evidence)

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
            return Matches.ranked(np.ones((0, 1)), 1), Evidence.of_nobody()
        of_atom = groups[self.index_.order]

        def rank(run: slice) -> tuple[Matches, Evidence]:
            hidden = of_atom == groups[tried[run], None]
            matches, evidence = self.rank(gallery.select(tried[run]), 1, hidden)
            return matches.without_codes(), evidence

        parts = in_batches(rank, len(tried), _ENROLLED_A_BATCH, "Trying enrolled images")
        matches, evidence = zip(*parts, strict=True)
        return Matches.concatenate(matches), Evidence(*np.hstack(evidence))

    def _describe(self, probes: Samples, hidden: Flags | None) -> _Batch:
        pictures, noisiness = self.noise_.clean(probes.grey)
        signals = describe_images(pictures * WHITE)
        cosines = self.index_.cosines(signals)
        for each in cosines if hidden is not None else ():
            each[hidden] = -np.inf
        shortlists = []
        for signal, rough, atoms in zip(signals, cosines, self.index_.views, strict=True):
            listed = self.index_.shortlist(rough, self.shortlist, ATOMS_A_CLASS)
            shortlists.append((listed, signal.cosines_with_listed(atoms, listed)))
        # Random pixels have random colours.
        coloured = in_colour(probes) & (noisiness <= NOISY)
        coloured &= coloured.any() and self.palettes_.trust > 0
        best = self.index_.best_by_class(cosines.shape)
        return _Batch(probes, pictures, noisiness, coloured, signals, cosines, best, shortlists)

    def _plain(self, tally: Tally, batch: _Batch) -> tuple[Ints, Evidence]:
        """The probes that need no more work, as most clean ones, and the evidence on them."""
        leaders = tally.votes().argmax(axis=1)
        if not len(probes := np.flatnonzero(tally.lead(leaders) >= _PLAIN_LEAD)):
            return probes, Evidence.of_nobody()
        images = self._unmoved(batch, probes, leaders[probes])
        similarities = self.similarity_(batch.signals, images)
        plain = similarities >= _PLAIN_SIMILARITY
        for place in np.flatnonzero(plain & batch.coloured[probes]):
            plain[place] = not self._colour(batch, probes[place], leaders[probes[place], None])[1]
        images = images.select(np.flatnonzero(plain))
        # A probe is so like the leader's image that its cohort is taken to be the leader's own.
        cohorts = self._own_cohorts(leaders[images.probes])
        colours = np.zeros((2, len(cohorts)))
        evidence = self._evidence(tally, batch, images, similarities[plain], cohorts, colours)
        return images.probes, evidence

    def _closer_look(self, tally: Tally, batch: _Batch, probes: Ints) -> Evidence:
        moved = self._vote_aligned(tally, batch, probes)
        for probe in probes[batch.noisiness[probes] > HEAVY]:
            # Noise has left no gradients to speak of, so ask the pixels.
            grey, cleaned = batch.probes.grey[probe], batch.pictures[probe]
            likeliest = self.noise_.likeliest_class(grey, cleaned, batch.best_cosines[probe])
            tally.least[probe, likeliest] = _PIXEL_SUPPORT
        for probe in probes[batch.coloured[probes]]:
            self._vote_in_colour(tally, batch, probe)
        images, similarities = self._contenders(tally, batch, probes, moved)
        labels, leaders = self.index_.classes[images.atoms], np.empty(len(probes), np.intp)
        cohorts, colours = np.zeros(len(probes)), np.zeros((2, len(probes)))
        for place, probe in enumerate(probes.tolist()):
            own = np.flatnonzero(images.probes == probe)
            tally.weigh_by_similarity(probe, labels[own], -similarities[own] / _SIMILARITY_STEP)
            [residuals] = self._residuals(tally, batch, np.array([probe]))
            leads = own == own[residuals[labels[own]].argmin()]
            rivals = ~leads / max(len(own) - 1, 1)
            [leaders[place]], cohorts[place] = own[leads], similarities[own] @ rivals
            # Nothing speaks for a leader that was no contender.
            similarities[leaders[place]] *= labels[leaders[place]] == residuals.argmin()
            colours[:, place] = [leads, rivals] @ self._colour(batch, probe, labels[own])[1]
        images, similarities = images.select(leaders), similarities[leaders]
        return self._evidence(tally, batch, images, similarities, cohorts, colours)

    def _evidence(
        self,
        tally: Tally,
        batch: _Batch,
        images: Candidates,
        similarities: Floats,
        cohorts: Floats,
        colour_distances: Floats,
    ) -> Evidence:
        """Given each probe's leader's best image, and its similarity."""
        probes, atoms, leaders = images.probes, images.atoms, self.index_.classes[images.atoms]
        identities = np.isfinite(batch.best_cosines[probes]).sum(axis=1)
        # Rivals show how a stranger would fare only if they were photographed as the leader was.
        # A fixed background is a sign that they were not.
        whole = np.array([self.similarity_.subject(atom) is None for atom in atoms.tolist()], bool)
        own_cohorts, comparable = np.zeros(len(probes)), whole & (identities > RIVALS)
        own_cohorts[comparable] = self._own_cohorts(leaders[comparable])
        return Evidence(
            similarities,
            self.similarity_.limits(batch.signals, images),
            batch.cosines.outline[probes, atoms],
            cohorts,
            own_cohorts,
            tally.lead(leaders, probes),
            identities,
            self.similarity_.correlation_areas(atoms),
            *colour_distances,
        )

    def _vote_in_colour(self, tally: Tally, batch: _Batch, probe: int) -> None:
        """Weigh the votes of the leaders in shape and in colour by how near their colours are."""
        near: Ints = largest(-self._residuals(tally, batch, np.array([probe]))[0], _IN_COLOUR)
        if self.palettes_.telling:
            overlaps = self.palettes_.rough_overlaps(batch.probes.colour[probe])
            near = np.union1d(near, largest(overlaps, _IN_COLOUR))
        # Colour must not bring back an identity that is hidden.
        near = near[batch.best_cosines[probe, near] > -np.inf]
        penalties = _VOTE_POWER * self._colour(batch, probe, near)[0]
        tally.weigh_by_colour(probe, near, penalties, _FAINT * self.palettes_.trust)

    def _contenders(
        self, tally: Tally, batch: _Batch, probes: Ints, moved: Candidates
    ) -> tuple[Candidates, Floats]:
        """For each probe, the two leading identities and those that moved into line the best.

        Each is given by its most similar image, of two moved and one unmoved, and that similarity.
        """
        index, count = self.index_, len(self.index_.counts)
        leaders = closest(self._residuals(tally, batch, probes), 2).tolist()
        moved_labels, owners, labels = index.classes[moved.atoms], [], []
        for probe, first in zip(probes.tolist(), leaders, strict=True):
            own = dict.fromkeys([*first, *moved_labels[moved.probes == probe].tolist()])
            seen = [label for label in own if batch.best_cosines[probe, label] > -np.inf]
            labels += seen[: 1 + RIVALS]
            owners += [probe] * len(seen[: 1 + RIVALS])
        unmoved = self._unmoved(batch, np.array(owners), np.array(labels))
        in_order = -np.arange(len(moved.atoms), dtype=float)
        best = index.leading(moved.probes, moved.atoms, in_order, ALIGNED, 2)
        keys = moved.probes[best] * count + moved_labels[best]
        images = moved.select(best[np.isin(keys, unmoved.probes * count + labels)]).joined(unmoved)
        images = images.select(np.argsort(images.probes, kind="stable"))
        similarities = self.similarity_(batch.signals, images)
        chosen = index.leading(images.probes, images.atoms, similarities, 1 + RIVALS, 1)
        return images.select(chosen), similarities[chosen]

    def _own_cohorts(self, labels: Ints) -> Floats:
        """The mean similarity of each identity's own images to their rivals, as they lie."""
        index, count = self.index_, min(RIVALS, len(self.index_.counts) - 1)
        new = sorted(set(labels[np.isnan(self.own_cohorts_[labels])].tolist()))
        if new:
            tried = (index.starts[at] + evenly(index.counts[at], _IMAGES_FOR_COHORT) for at in new)
            atoms = np.concatenate(list(tried))
            owners = index.classes[atoms]
            images = Samples.unlabelled(grey=index.images(atoms))
            batch = self._describe(images, owners[:, None] == index.classes)
            rivals = largest(batch.best_cosines, count).ravel()
            unmoved = self._unmoved(batch, np.arange(len(atoms)).repeat(count), rivals)
            similarities = self.similarity_(batch.signals, unmoved).reshape(-1, count)
            self.own_cohorts_[new] = [similarities[owners == label].mean() for label in new]
        return self.own_cohorts_[labels]

    def _colour(self, batch: _Batch, probe: int, labels: Ints) -> Floats:
        """The distance to each identity, and the part of it that is unusual, times the trust."""
        if not batch.coloured[probe]:
            return np.zeros((2, len(labels)))
        distances = self.palettes_.distances(batch.probes.colour[probe], labels)
        return self.palettes_.trust * np.array(distances)

    def _unmoved(self, batch: _Batch, probes: Ints, labels: Ints) -> Candidates:
        """For pairs of a probe and an identity, the image most like the probe as it lies."""
        index, (detail, shape, _), atoms = self.index_, batch.cosines, []
        for probe, start, count in zip(
            probes, index.starts[labels], index.counts[labels], strict=True
        ):
            own = probe, slice(start, start + count)
            atoms.append(start + (shape[own] + detail[own]).argmax())
        return Candidates.unmoved(index, probes, np.array(atoms))

    def _vote_unmoved(self, tally: Tally, batch: _Batch) -> None:
        lists = []
        for number, view in self.voters_:
            atoms, cosines = batch.shortlists[number]
            lists.append(
                Shortlists(view, atoms, cosines, self.index_.sketches[number].grams(atoms))
            )
        tally.add(np.arange(len(batch.probes)), lists)

    def _vote_aligned(self, tally: Tally, batch: _Batch, probes: Ints) -> Candidates:
        """Vote on the images most like each probe once moved into line, and return them."""
        index, lists = self.index_, []
        if not self.align:
            return Candidates.unmoved(index, *self._best_listed(batch, probes, 1)[:2])
        shapes, outlines = batch.signals.shape.select(probes), batch.cosines.outline[probes]
        moved = align(index, shapes, outlines, self.searched)
        moved, sketches = moved._replace(probes=probes[moved.probes]), moved.views.sketched()
        for number, view in self.voters_:
            # The unmoved atoms stay in the running: an occlusion can draw a pose astray.
            owners, atoms, cosines = self._best_listed(batch, probes, number)
            rows = ByteRows.joined([index.sketches[number].select(atoms), sketches[number]])
            every = np.arange(len(moved.atoms))
            in_line = batch.signals[number].paired_cosines(moved.probes, moved.views[number], every)
            # Each probe's row of places among the unmoved and the moved, one after the other.
            places = np.full((len(probes), _KEPT_UNMOVED + ALIGNED), NOBODY)
            listed = np.searchsorted(probes, np.hstack([owners, moved.probes]))
            columns = np.hstack([ranks(owners), _KEPT_UNMOVED + ranks(moved.probes)])
            places[listed, columns] = np.arange(len(listed))
            atoms, cosines = np.hstack([atoms, moved.atoms, NOBODY]), np.hstack([cosines, in_line])
            lists.append(Shortlists(view, atoms[places], cosines[places], rows.grams(places)))
        tally.add(probes, lists)
        return moved

    def _best_listed(self, batch: _Batch, probes: Ints, view: int) -> tuple[Ints, Ints, Floats]:
        """The best of each probe's shortlist in one view, as pairs: probes, atoms and cosines."""
        atoms, cosines = batch.shortlists[view]
        rows, places = np.nonzero(atoms[probes] != NOBODY)
        owners = probes[rows]
        atoms, cosines = atoms[owners, places], cosines[owners, places]
        best = self.index_.leading(owners, atoms, cosines, _KEPT_UNMOVED, 2)
        return owners[best], atoms[best], cosines[best]

    def _residuals(self, tally: Tally, batch: _Batch, probes: slice | Ints) -> Floats:
        # Classes without a vote are ranked by their closest image.
        best_cosines = batch.best_cosines[probes]
        residuals: Floats = 1 - tally.support(probes) + 1e-3 * (1 - np.maximum(best_cosines, -1))
        return residuals
