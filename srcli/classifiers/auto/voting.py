"""Each view codes the probe on a shortlist of atoms, and votes for the classes in its code."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from srcli.arrays import Floats, Ints
from srcli.classifiers.auto.index import NOBODY, Index
from srcli.solvers.ridge_nonnegative import class_gains, solve_ridge_nonnegative

_RIDGE = 0.1
# A class's vote is share^3 * cosine^power: its share of what the code explains, and its best atom's
# cosine. Coarse views give impostors high cosines too, so their cosine is raised to a higher power.
_SHARE_POWER = 3
_COSINE_POWERS = {"detail": 0.5, "shape": 2, "outline": 8}
# Unrelated details have cosines of up to this over the root of their length, which does not count.
_CHANCE = 5


class Shortlists(NamedTuple):
    """One view's shortlists, a row for each probe: the atoms, their A'y and their A'A."""

    view: str
    atoms: Ints
    cosines: Floats
    grams: Floats


class Tally:
    """The votes so far on a batch of probes."""

    def __init__(self, index: Index, count: int) -> None:
        self.index = index
        # (2, probes, classes): the votes of the coarser views, and those of the detail view.
        self._votes = np.zeros((2, count, len(index.counts)))
        # How many codes have voted on each probe.
        self.rounds = np.zeros((count, 1))
        # Support that a class has whatever its votes.
        self.least = np.zeros_like(self._votes[0])
        # The sum of all codes, (probes, atoms).
        self.codes = np.zeros((count, len(index.classes)), np.float32)
        self.gap = np.zeros(count)
        self.converged = np.ones(count, bool)

    def votes(self, probes: slice | Ints = slice(None)) -> Floats:
        """(probes, classes): the mean vote."""
        means: Floats = self._votes[:, probes].sum(axis=0) / self.rounds[probes]
        return means

    def support(self, probes: slice | Ints) -> Floats:
        """(probes, classes): the mean vote, brought back to the scale of a share."""
        shares: Floats = self.votes(probes) ** (1 / _SHARE_POWER)
        return np.asarray(np.maximum(shares, self.least[probes]))

    def lead(self, leaders: Ints, probes: slice | Ints = slice(None)) -> Floats:
        """How far each probe's leader is ahead of its best rival, on the scale of `support`."""
        rivals, where = self.votes(probes), (range(len(leaders)), leaders)
        own, rivals[where] = rivals[where], 0
        margin = np.maximum(own - rivals.max(axis=1), 0)
        lead: Floats = margin ** (1 / _SHARE_POWER)
        return lead

    def weigh_by_colour(self, probe: int, labels: Ints, penalties: Floats, least: float) -> None:
        """Each of `labels` first gets the `least` vote, so that colour alone can speak for it."""
        self._votes[0, probe, labels] += least
        _weigh(self._votes[:, probe], labels, penalties)

    def weigh_by_similarity(self, probe: int, labels: Ints, penalties: Floats) -> None:
        """Similarity does not see through a large occlusion, so the detail view's votes stand."""
        _weigh(self._votes[:1, probe], labels, penalties)

    def add(self, probes: Ints, shortlists: Sequence[Shortlists]) -> None:
        """Let some views vote on some probes. All their shortlists are equally long."""
        views, *parts = zip(*shortlists, strict=True)
        atoms, cosines, grams = map(np.concatenate, parts)
        present = atoms != NOBODY
        cosines = np.where(present, cosines, 0).astype(np.float64)
        grams = (grams * (present[:, :, None] & present[:, None])).astype(np.float64)
        codes, gap, converged = solve_ridge_nonnegative(grams, cosines, _RIDGE)
        classes = self.index.classes[atoms]

        explained, closest = np.zeros((2, len(atoms), len(self.index.counts)))
        where = np.arange(len(atoms))[:, None], classes
        np.add.at(explained, where, class_gains(grams, cosines, codes, classes))
        in_detail = np.repeat([view == "detail" for view in views], len(probes))
        chance = in_detail[:, None] * min(_CHANCE / self.index.views.detail.length**0.5, 0.9)
        np.maximum.at(closest, where, np.minimum((cosines - chance) / (1 - chance), 1))
        shares = explained / np.maximum(explained.sum(axis=1, keepdims=True), 1e-30)
        powers = np.repeat([_COSINE_POWERS[view] for view in views], len(probes))
        voters = np.tile(probes, len(views))
        votes = shares**_SHARE_POWER * closest ** powers[:, None]
        np.add.at(self._votes, (in_detail.astype(int), voters), votes)
        self.rounds[probes] += len(views)
        np.add.at(self.codes, (voters[:, None], atoms), codes)
        np.maximum.at(self.gap, voters, gap)
        self.converged[voters[~converged]] = False


def _weigh(votes: Floats, labels: Ints, penalties: Floats) -> None:
    """Divide some classes' votes by exp(penalty - the least). The rest fare as the worst does."""
    weights = np.exp(penalties.min() - penalties)
    weighed = votes[:, labels] * weights
    votes *= weights.min()
    votes[:, labels] = weighed
