"""A gallery in every view, and the shortlists that are drawn from it."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from srcli.arrays import Flags, Floats, Images, Ints, row_norms, unit_rows
from srcli.errors import NotApplicableError
from srcli.features.gradients import HARMONICS, direction_fields, fine_detail, pooled_harmonics
from srcli.parallel import chunks, thread_map
from srcli.samples import Samples
from srcli.vision.align import CLOSE, ROUGH, grid_of
from srcli.vision.geometry import Size
from srcli.vision.resampling import pool

_OUTLINE_CELLS = 9
_SKETCH = 2048
# A large value, in root mean squares, and the cosine for each unit of agreement in such signs.
_LARGE, _COSINE_A_SIGN = 0.6, 0.8


class Views(NamedTuple):
    """A unit row for each image, in each view."""

    # Sees through large occlusions, even by another face, but only when exactly in line.
    detail: Floats
    # Withstands light and noise.
    shape: Floats
    # Withstands pose and expression.
    outline: Floats


def describe(fields: Floats) -> Views:
    count, _, height, width = fields.shape
    shape = pooled_harmonics(fields, shape_grid(Size(width, height)))
    planes = fine_detail(fields), shape, pool(shape, grid_of(shape, _OUTLINE_CELLS))
    views = Views(*(each.reshape(count, -1) for each in planes))
    for rows in views:
        rows *= 1 / np.maximum(row_norms(rows), 1e-12)[:, None]
    return views


def sketch(rows: Floats) -> Floats:
    """A spread of each row's values, which tells the angles between long rows nearly as well."""
    return unit_rows(rows.take(_sketched(rows.shape[1]), axis=1))


@lru_cache(16)
def _sketched(length: int) -> Ints:
    # Steps by the golden ratio leave no gap, and line up with no row or column.
    return np.sort(np.argsort(np.arange(length) * 0.6180339887 % 1)[:_SKETCH])


def half_size_fields(shapes: Floats, frame: Size) -> Floats:
    """The direction fields, pooled and scaled, that are the first half of rows of `shape`."""
    grid = shape_grid(frame)
    return shapes.reshape(len(shapes), HARMONICS, grid.height, grid.width)[:, :2]


def shape_grid(frame: Size) -> Size:
    return Size(max(frame.width // 2, 1), max(frame.height // 2, 1))


# Images are described this many pixels at a time, to stay in cache.
_PIXELS_A_RUN = 2**16
# A batch pads every class to the largest. Past this many places, probes go one at a time.
_MOST_PADDED = 2**20
# Marks the places in a shortlist that a small class leaves empty.
NOBODY = -1
# Signs are compared this many 64-bit words at a time, to stay in cache.
_WORDS_A_RUN = 2**15


class Index:
    """The atoms are the gallery's images, in their `atom_order`."""

    def __init__(self, gallery: Samples) -> None:
        self._pixels = gallery.grey
        self.order = gallery.atom_order
        self.classes = gallery.classes[self.order]
        self.counts = np.bincount(self.classes)
        self.starts = np.cumsum(self.counts) - self.counts
        self.frame = Size(gallery.grey.shape[2], gallery.grey.shape[1])
        if min(self.frame) < 2:
            raise NotApplicableError(
                f"images of {self.frame} have no gradient directions", "use `method` src or nn"
            )
        self.usual_count = int(np.median(self.counts))
        # One image shows how long each kind of row is.
        rows = [np.empty((len(gallery), r.shape[1]), r.dtype) for r in self._rows(slice(1))]

        def fill(run: slice) -> None:
            for whole, part in zip(rows, self._rows(run), strict=True):
                whole[run] = part

        list(thread_map(fill, chunks(len(gallery), max(_PIXELS_A_RUN // self.frame.pixels, 1))))
        signs, rough, close, *views = rows
        self.signs, self.search_rows = signs.T.copy(), {ROUGH: rough, CLOSE: close}
        self.views, self.sketches = Views(*views[:3]), Views(*views[3:])

    def _rows(self, atoms: slice) -> list[NDArray[Any]]:
        views = describe(direction_fields(self.images(atoms)))
        fields = half_size_fields(views.shape, self.frame)
        signs = _bits(views.detail > 0)
        return [signs, ROUGH.rows(fields), CLOSE.rows(fields), *views, *map(sketch, views)]

    def images(self, atoms: Ints | slice) -> Images:
        return self._pixels[self.order[atoms]]

    def cosines(self, probes: Views) -> Views:
        """Each probe's cosine with every atom, to about 0.02: whole rows take too long to read."""
        detail = self._agreement(probes.detail)
        pairs = zip(probes[1:], self.sketches[1:], strict=True)
        return Views(detail, *((atoms @ sketch(rows).T).T.copy() for rows, atoms in pairs))

    def _agreement(self, details: Floats) -> Floats:
        """By the signs of all the larger values, since an occlusion may leave only a few right."""
        signs, large = _bits(details > 0), _bits(abs(details) > _LARGE / details.shape[1] ** 0.5)
        wrong = np.zeros((len(details), len(self.classes)), np.float32)
        step = min(max(_WORDS_A_RUN // len(self.classes), 1), 512)
        for words in (slice(start, start + step) for start in range(0, len(self.signs), step)):
            for probe, tally in enumerate(wrong):
                differing = self.signs[words] ^ signs[probe, words, None]
                differing &= large[probe, words, None]
                tally += np.bitwise_count(differing).sum(axis=0, dtype=np.uint16)
        counts = np.bitwise_count(large).sum(axis=1, keepdims=True, dtype=np.float32)
        cosines: Floats = (counts - 2 * wrong) * (_COSINE_A_SIGN / np.maximum(counts, 1))
        return cosines

    def best_by_class(self, cosines: Floats) -> Floats:
        """From (probes, atoms) to (probes, classes)."""
        best: Floats = np.maximum.reduceat(cosines, self.starts, axis=1)
        return best

    def shortlist(self, cosines: Floats, length: int, a_class: int) -> Ints:
        """For each probe, about `length` atoms: the best few of each of the best classes.

        The limit on each class keeps rivals in the list, however many images the leader has.
        """
        a_class = min(a_class, self.usual_count)
        classes = largest(self.best_by_class(cosines), length // a_class)
        widest = self.counts[classes].max()
        if len(classes) > 1 and classes.size * widest > _MOST_PADDED:
            return np.vstack([self.shortlist(row[None], length, a_class) for row in cosines])
        places = np.arange(max(widest, a_class))
        present = places < self.counts[classes, None]
        atoms = np.where(present, self.starts[classes, None] + places, NOBODY)
        values = np.where(present, cosines[np.arange(len(atoms))[:, None, None], atoms], -np.inf)
        atoms[values == -np.inf] = NOBODY
        chosen = np.take_along_axis(atoms, largest(values, a_class), axis=2)
        return chosen.reshape(len(atoms), -1)

    def leading(self, atoms: Ints, cosines: Floats, length: int, a_class: int) -> Ints:
        """Where the `length` best of `atoms` are, with no more than `a_class` of one class."""
        by_class = np.lexsort((-cosines, self.classes[atoms]))
        classes = self.classes[atoms[by_class]]
        allowed = by_class[np.arange(len(atoms)) - np.searchsorted(classes, classes) < a_class]
        return allowed[np.argsort(-cosines[allowed], kind="stable")[:length]]


def _bits(flags: Flags) -> NDArray[np.uint64]:
    packed = np.packbits(flags, axis=1)
    return np.hstack([packed, np.zeros((len(flags), -packed.shape[1] % 8), np.uint8)]).view("u8")


def largest(values: Floats, count: int) -> Ints:
    """Where the `count` largest values are along the last axis, in no order."""
    count = min(count, values.shape[-1])
    return np.argpartition(values, -count, axis=-1)[..., -count:]
