"""Score strangers without having any: enrolled identities take turns at being left out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from srcli import reporting
from srcli.arrays import Floats, Images, Ints, members_by_class
from srcli.datasets.labelled import LabelledImages

FEWEST_IDENTITIES = 5
_FOLDS = 5


class Strangers(NamedTuple):
    """Scores of images against a gallery that lacked their identity, and that identity's number."""

    scores: Floats
    identities: Ints


def score_strangers(
    gallery: LabelledImages, count: int, score: Callable[[Ints], Floats]
) -> Strangers:
    """Have `score` treat up to `count` enrolled images as strangers."""
    identities = _identities(gallery)
    tried = _even_sample(identities, count)
    return Strangers(score(tried), identities[tried])


def score_by_refitting(
    gallery: LabelledImages, tried: Ints, fit_and_score: Callable[[LabelledImages, Images], Floats]
) -> Floats:
    """Leave out a fifth of the identities at a time, from features and classifier alike."""
    folds = _identities(gallery) % _FOLDS
    scores = np.zeros(len(tried))
    with reporting.progress("Calibrating", _FOLDS) as advance:
        for fold in np.unique(folds[tried]):
            strangers = folds[tried] == fold
            members = gallery.select(np.flatnonzero(folds != fold))
            scores[strangers] = fit_and_score(members, gallery.pixels[tried[strangers]])
            advance(1)
    return scores


def _identities(gallery: LabelledImages) -> Ints:
    # Numbering by name makes the outcome independent of the order of enrolment.
    return np.unique(gallery.labels, return_inverse=True)[1]


def _even_sample(identities: Ints, count: int) -> Ints:
    """Up to `count` images, one of every identity before a second of any."""
    rng = np.random.default_rng(0)
    turns = np.empty(len(identities))
    for members in members_by_class(identities):
        turns[members] = rng.permutation(len(members)) + rng.random()
    return np.sort(np.argsort(turns)[:count])
