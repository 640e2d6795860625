"""Code each sample on its nearest others, as in sparse subspace clustering (Elhamifar and Vidal).

A sample's link to another is that one's share of its code, if they are more alike than strangers.
So the only sample of an identity is coded like any other, but hardly linked.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from srcli.arrays import WHITE, Floats, Ints
from srcli.classifiers.auto.alignment import align
from srcli.classifiers.auto.index import Index, Views, largest
from srcli.classifiers.auto.noise import NoiseRemedies
from srcli.classifiers.auto.similarity import Candidates, Similarity
from srcli.inspection.neighbours import near_neighbours
from srcli.parallel import chunks, in_batches
from srcli.samples import Samples
from srcli.solvers.ridge_nonnegative import solve_ridge_nonnegative

_NEIGHBOURS, _VECTOR_NEIGHBOURS, _LINKED = 32, 16, 12
# More than identification takes: it spreads a code over more of the sample's identity.
_RIDGE = 0.3
# A picture with no neighbour this close in detail is coded again, on others moved into line.
_IN_LINE, _SEARCHED, _MOVED_PART = 0.3, 256, 2 / 3
# What unrelated pictures get. The similarities below are counted from it.
_UNRELATED = 0.15
# The similarity that strangers seldom pass. Where an identity is uniform, so are strangers: it
# rises to this share of a usual picture's best, up to a limit. A link has its full weight a little
# above.
_STRANGERS, _OF_BEST, _LOOK_ALIKES, _RAMP = 0.37, 0.4, 0.6, 0.1
# The share of a similar picture that the code had no need of.
_LEAST_SHARE = 0.03
# Unrelated vectors have cosines of this many standard deviations, each 1 / root of their length.
_DEVIATIONS = 2.5
# A trace of every link is kept, to guide the merges that a given number of groups forces.
_TRACE = 0.01


def vector_links(rows: Floats) -> csr_array:
    """(samples, samples), for unit rows."""
    near = near_neighbours(rows, min(_VECTOR_NEIGHBOURS, len(rows) - 1))
    chance = min(_DEVIATIONS / rows.shape[1] ** 0.5, 0.5)

    def weigh(run: slice) -> Floats:
        atoms = rows[near[run]]
        cosines = np.vecdot(atoms, rows[run, None])
        # Vectors have no known scale of similarity, so the ridge follows their distances.
        ridges = _RIDGE * (2 - 2 * cosines.max(axis=1)).clip(1e-4)
        above = (cosines - chance).clip(0) / (1 - chance)
        shares = _shares(atoms @ atoms.mT, cosines, ridges)
        shares *= above + _TRACE * cosines.clip(0)
        return shares

    most = max(2**17 // rows.shape[1], 1)
    weights = np.vstack(in_batches(weigh, len(rows), most, "Coding"))
    coded, places = np.nonzero(weights)
    return csr_array((weights[coded, places], (coded, near[coded, places])), (len(rows),) * 2)


def picture_links(samples: Samples, colours: Floats | None) -> csr_array:
    """(samples, samples), from the views of `auto`. `colours` are histograms, NaN if grey."""
    coder, count = _PictureCoder(samples), len(samples)
    runs = in_batches(lambda run: list(map(coder, range(count)[run])), count, 16, "Coding")
    others, shares, similarities = zip(*(each for run in runs for each in run), strict=True)
    one = np.repeat(np.arange(count), list(map(len, others)))
    other, share, similarity = map(np.concatenate, (others, shares, similarities))
    similarity = (similarity - _UNRELATED).clip(0)
    if colours is not None:
        # Colour counts against a link as far as it differs more than is usual along the links.
        overlaps = np.concatenate([colours[own] @ colours[at] for at, own in enumerate(others)])
        usual = np.nansum(overlaps * share) / max(share @ ~np.isnan(overlaps), 1e-9)
        similarity *= np.fmin(overlaps / max(usual, 1e-9), 1) ** 2
    best = np.zeros(count)
    np.maximum.at(best, one, similarity)
    least = np.clip(_OF_BEST * np.median(best), _STRANGERS, _LOOK_ALIKES)
    above = ((similarity - least) / _RAMP).clip(0, 1) + _TRACE * similarity
    return csr_array(((share + _LEAST_SHARE) * above, (one, other)), (count, count))


class _PictureCoder:
    def __init__(self, samples: Samples) -> None:
        self.index = _cleaned_index(replace(samples, labels=tuple(map(str, range(len(samples))))))
        self.similarity = Similarity(self.index)
        count = min(_NEIGHBOURS, len(samples) - 1)
        self.near = [near_neighbours(rows.floats(), count) for rows in self.index.views]

    def __call__(self, picture: int) -> tuple[Ints, Floats, Floats]:
        """The others that carry a picture's codes, their mean shares, and their similarities."""
        index, near = self.index, np.array([each[picture] for each in self.near])
        own = index.views.select(slice(picture, picture + 1))
        shares, similarities = np.zeros((2, len(index.classes)))
        np.add.at(shares, near, _code(own, index.views, near))
        heaviest = largest(shares, _LINKED)
        heaviest = heaviest[heaviest != picture]
        unmoved = Candidates.unmoved(index, 0 * heaviest, heaviest)
        similarities[unmoved.atoms] = self.similarity(own, unmoved)
        if own.detail.cosines_with_listed(index.views.detail, near[:1, :1]) < _IN_LINE:
            cosines = own.outline.cosines(index.views.outline)
            cosines[0, picture] = -np.inf
            moved = align(index, own.shape, cosines, _SEARCHED)
            atoms, every = moved.atoms, np.tile(np.arange(len(moved.atoms)), (len(own), 1))
            shares *= 1 - _MOVED_PART
            shares[atoms] += _MOVED_PART * _code(own, moved.views, every).sum(axis=0)
            similarities[atoms] = np.maximum(similarities[atoms], self.similarity(own, moved))
        others = np.flatnonzero(similarities)
        return others, shares[others] / len(own), similarities[others]


def _cleaned_index(samples: Samples) -> Index:
    index = Index(samples)
    remedies, grey = NoiseRemedies(index, wanted=True), samples.grey.copy()
    for run in chunks(len(grey), 256):
        grey[run] = np.rint(remedies.clean(grey[run])[0].clip(0, 1) * WHITE)
    if np.array_equal(grey, samples.grey):
        return index
    del index, remedies  # Two need not fit in memory together.
    return Index(samples.with_arrays(grey=grey))


def _code(signals: Views, views: Views, atoms: Ints) -> Floats:
    """(views, atoms): the share of the code that each atom in a view's own list has."""
    each = list(zip(signals, views, atoms[:, None], strict=True))
    grams = np.vstack([rows.grams(listed) for _, rows, listed in each])
    cosines = np.vstack([signal.cosines_with_listed(rows, listed) for signal, rows, listed in each])
    return _shares(grams, cosines, np.full(len(signals), _RIDGE))


def _shares(grams: Floats, cosines: Floats, ridges: Floats) -> Floats:
    codes = solve_ridge_nonnegative(grams, cosines, ridges).codes
    shares: Floats = codes / codes.sum(axis=1, keepdims=True).clip(1e-30)
    return shares
