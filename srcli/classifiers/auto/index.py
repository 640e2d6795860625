"""A gallery in every view, and the shortlists that are drawn from it."""

import numpy as np

from srcli.arrays import Floats, Images, Ints
from srcli.classifiers.auto.views import Views, describe
from srcli.datasets.labelled import LabelledImages
from srcli.errors import NotApplicableError
from srcli.features.directions import direction_fields
from srcli.images.geometry import Size
from srcli.runtime.parallel import chunks, thread_map

# Images are described this many pixels at a time, to stay in cache.
_PIXELS_A_RUN = 2**16
# A batch pads every class to the largest. Past this many places, probes go one at a time.
_MOST_PADDED = 2**20
# Marks the places in a shortlist that a small class leaves empty.
NOBODY = -1


class Index:
    """The atoms are the gallery's images, in their `atom_order`."""

    def __init__(self, gallery: LabelledImages) -> None:
        self._pixels = gallery.pixels
        self.order = gallery.atom_order
        self.classes = gallery.classes[self.order]
        self.counts = np.bincount(self.classes)
        self.starts = np.cumsum(self.counts) - self.counts
        self.frame = Size(gallery.pixels.shape[2], gallery.pixels.shape[1])
        if min(self.frame) < 2:
            raise NotApplicableError(
                f"images of {self.frame} have no gradient directions; use --method src or nn"
            )
        widths = (rows.shape[1] for rows in describe(direction_fields(gallery.pixels[:1])))
        self.views = Views(*(np.empty((len(gallery), width), np.float32) for width in widths))
        run_length = max(_PIXELS_A_RUN // gallery.pixels[0].size, 1)
        list(thread_map(self._describe, chunks(len(gallery), run_length)))

    def _describe(self, run: slice) -> None:
        for whole, part in zip(
            self.views, describe(direction_fields(self.images(run))), strict=True
        ):
            whole[run] = part

    def images(self, atoms: Ints | slice) -> Images:
        return self._pixels[self.order[atoms]]

    def best_by_class(self, likeness: Floats) -> Floats:
        """From (probes, atoms) to (probes, classes)."""
        best: Floats = np.maximum.reduceat(likeness, self.starts, axis=1)
        return best

    def shortlist(self, likeness: Floats, length: int, a_class: int) -> Ints:
        """For each probe, about `length` atoms: the best few of each of the best classes.

        The limit on each class keeps rivals in the list, however many images the leader has.
        """
        a_class = min(a_class, int(np.median(self.counts)))
        classes = largest(self.best_by_class(likeness), length // a_class)
        widest = self.counts[classes].max()
        if len(classes) > 1 and classes.size * widest > _MOST_PADDED:
            return np.vstack([self.shortlist(row[None], length, a_class) for row in likeness])
        places = np.arange(max(widest, a_class))
        present = places < self.counts[classes, None]
        atoms = np.where(present, self.starts[classes, None] + places, NOBODY)
        values = np.where(present, likeness[np.arange(len(atoms))[:, None, None], atoms], -np.inf)
        atoms[values == -np.inf] = NOBODY
        chosen = np.take_along_axis(atoms, largest(values, a_class), axis=2)
        return chosen.reshape(len(atoms), -1)


def largest(values: Floats, count: int) -> Ints:
    """Where the `count` largest values are along the last axis, in no order."""
    count = min(count, values.shape[-1])
    return np.argpartition(values, -count, axis=-1)[..., -count:]
