"""`auto` on objects: the vectors' codes on an embedding and its colours, with keypoints' votes.

    level = log(the leader's spread / the probe's distance from it) + its share of the code

An identity's spread is how far its pictures are from each other. So a product that always looks
the same must be met more closely than a fruit. `python -m benchmarks.objects` measures it.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from srcli.arrays import Flags, Floats, Ints, evenly, unit_rows
from srcli.calibration import FEWEST_IDENTITIES, Impostors, Prior, Priors, Refit
from srcli.classifiers.auto.vectors import Coding, code_on_closest
from srcli.classifiers.base import Classifier
from srcli.classifiers.dictionary import Dictionary
from srcli.features.colour import is_grey
from srcli.features.keypoints import keypoint_votes
from srcli.matches import Matches, Workings, closest
from srcli.samples import Samples

_COLOUR_WEIGHT = 0.7
_CODED_CLASSES = 12
# Keypoints are matched with so many of the leading identities, in so many of their pictures.
_MATCHED_CLASSES, _MATCHED_PICTURES = 10, 4
_VOTE_WEIGHT = 0.15
# The usual spread is the distance at the embedder's threshold. One picture's distance from its
# nearest fellow counts from the first multiple of that, and up to the second.
_SPREADS = 0.5, 1.15
_PICTURES_FOR_SPREAD = 32
# No more of the code counts than this, since among few identities a stranger gets more.
_MOST_SHARE = 0.8
# Added to the level, so that strangers' levels are seldom below 0.
_OFFSET = 0.2
_PRIOR = Prior(power=1, start=0.5, excess=0.2, start_weight=80, excess_weight=80)


@dataclass(unsafe_hash=True)
class ObjectCoding(Classifier):
    """Parts can be switched off, to show what each one buys."""

    colour: bool = True
    keypoints: bool = True

    name = "auto"
    reads = ("embedding", "palette", "keypoints")
    usual_features = "embedding"
    batch = 16

    def fit(self, gallery: Samples) -> Self:
        self.keypoints_, self.order_ = gallery.keypoints, gallery.atom_order
        self.grey_ = bool(is_grey(gallery.palette).all())
        self.usual_spread_ = math.sqrt(1 - gallery.threshold**2)
        self.dictionary_ = Dictionary.of(described(gallery, self.colour), gallery.classes)
        return self

    def match(self, probes: Samples, top: int) -> Matches:
        coding = self._code(probes, top)
        votes = self._votes(probes, coding) if self.keypoints else 0
        residuals = coding.residuals(_VOTE_WEIGHT * votes)
        return coding.matches(residuals, self._scores(coding, residuals.argmin(axis=1)), top)

    def explain(self, probe: Samples, match: Matches) -> Workings:
        return self._code(probe, 1).workings(len(self.order_))

    def impostors(self, gallery: Samples, refit: Refit) -> Impostors:
        """Too few identities give none, and the prior stands alone."""
        if len(gallery.names) < FEWEST_IDENTITIES:
            return Impostors.of(np.zeros(0, np.intp), Matches.ranked(np.ones((0, 1)), 1))
        return super().impostors(gallery.keeping(*self.reads), refit)

    def priors(self, dimension: int, impostors: Impostors) -> Priors:
        return [_PRIOR]

    def _code(self, probes: Samples, top: int) -> Coding:
        # The shades of a grey picture say nothing of colours, nor the other way round.
        rows = described(probes, self.colour & (is_grey(probes.palette) == self.grey_))
        return code_on_closest(self.dictionary_, unit_rows(rows), _CODED_CLASSES, top)

    def _votes(self, probes: Samples, coding: Coding) -> Floats:
        votes, coded = np.zeros(coding.classes.shape), coding.atoms.shape[1]
        for probe, leaders in enumerate(closest(coding.residuals()[:, :coded], _MATCHED_CLASSES)):
            nearest = coding.atoms[probe, leaders, :_MATCHED_PICTURES]
            theirs = [self.keypoints_[self.order_[atoms[atoms >= 0]]] for atoms in nearest]
            votes[probe, leaders] = keypoint_votes(probes.keypoints[probe], theirs)
        return votes

    def _scores(self, coding: Coding, leaders: Ints) -> Floats:
        best = np.arange(len(leaders)), leaders
        spreads = np.array([self._spread(label) for label in coding.classes[best].tolist()])
        shares = coding.explained[best] / np.maximum(coding.explained.sum(axis=1), 1e-9)
        shares = np.minimum(shares, _MOST_SHARE)
        levels = np.log(spreads / np.maximum(coding.cones[best], 0.01)) + shares + _OFFSET
        scores: Floats = -np.expm1(-np.maximum(levels, 0))
        return scores

    def _spread(self, label: int) -> float:
        """The geometric mean of its pictures' distances to their nearest, and of the usual one."""
        start, stop = self.dictionary_.bounds[label : label + 2]
        if stop - start == 1:
            return self.usual_spread_
        rows, tried = self.dictionary_.atoms[start:stop], evenly(stop - start, _PICTURES_FOR_SPREAD)
        # The highest cosine of each is with itself.
        cosines = np.partition(rows[tried] @ rows.T, -2, axis=1)[:, -2].clip(0, 1)
        multiples = (np.sqrt(1 - cosines**2) / self.usual_spread_).clip(*_SPREADS)
        return self.usual_spread_ * math.exp(np.log(multiples).sum() / (len(tried) + 1))


def described(objects: Samples, with_colour: Flags | bool = True) -> Floats:
    """Each embedding, joined with its picture's colours."""
    weights = np.reshape(_COLOUR_WEIGHT * with_colour, (-1, 1)).astype(np.float32)
    return np.hstack([objects.embedding, weights * objects.palette])
