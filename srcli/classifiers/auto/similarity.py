"""How like an enrolled image a probe is, on a scale that holds for any gallery and working size.

    similarity = atanh(p) n^(1/4) + d n^(1/2)

p is the cosine in the shape view, less its local mean (the broad shape that all faces share), with
each patch free to shift a little. d is the cosine in the detail view. Neither counts the
background.
n is the number of cells that do count, over 2,000: fewer cells agree more easily by chance.
Unrelated pictures get about 0.15, strangers 0.25 to 0.45, and members mostly over 0.55.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from srcli.arrays import Flags, Floats, Ints, evenly
from srcli.classifiers.auto.index import Index, Views, half_size_fields, shape_grid
from srcli.features.gradients import HARMONICS
from srcli.vision.align import Poses, Warper, cell_centres, grid_of
from srcli.vision.geometry import Size
from srcli.vision.resampling import blur, pool

_ONES = np.ones(HARMONICS, np.float32)
_CELLS = 2000
# In cells: the deviation of the local mean, and how far a patch may shift each way.
_LOCAL, _REACH = 1.1, 2
_PATCHES_A_SIDE, _LEAST_PATCH = 6.3, 4

# An image's background is looked for in this many others of its identity.
_OTHER_IMAGES = 6
# A cell is still if it changes by under this share of what the liveliest cells do.
_STILL = 0.07
# Still cells are a background if they fill this share of the frame, and their gradients agree this
# much better than the others'. Shadows and plain skin are still too, but do not pass.
_LEAST_BACKGROUND, _BETTER = 0.1, 0.2
# An identity needs so many images to show its background surely, and outlines under this cosine.
_IMAGES_TO_SHOW_BACKGROUND, _SAME_POSE = 3, 0.95
# The middle of a picture ends, and its rim begins, at these shares of the way to the edges.
_MIDDLE, _RIM = 0.45, 0.6
# A rim may be a background if its cosine passes the middle's by this much.
_RIM_BETTER = 0.1


class Candidates(NamedTuple):
    """Gallery images, as they were moved to meet a probe."""

    atoms: Ints
    poses: Poses
    detail: Floats
    shape: Floats

    @classmethod
    def unmoved(cls, index: Index, atoms: Ints) -> "Candidates":
        poses = Poses(np.ones(len(atoms), np.complex64), np.zeros(len(atoms), np.complex64))
        return cls(atoms, poses, index.views.detail[atoms], index.views.shape[atoms])

    def select(self, which: Ints) -> "Candidates":
        poses = self.poses.select(which)
        return Candidates(self.atoms[which], poses, self.detail[which], self.shape[which])

    def joined(self, other: "Candidates") -> "Candidates":
        atoms = np.concatenate([self.atoms, other.atoms])
        detail, shape = np.vstack([self.detail, other.detail]), np.vstack([self.shape, other.shape])
        return Candidates(atoms, Poses(*np.hstack([self.poses, other.poses])), detail, shape)


class Similarity:
    def __init__(self, index: Index) -> None:
        self.index = index
        self._shape_grid = shape_grid(index.frame)
        self._grid = grid_of(np.empty(self._shape_grid[::-1]), 1.05 * math.sqrt(_CELLS))
        side = max(round(math.sqrt(self._grid.pixels) / _PATCHES_A_SIDE), _LEAST_PATCH)
        self._patch = Size(min(side, self._grid.width), min(side, self._grid.height))
        radii = abs(cell_centres(self._grid, Size(2, 2)))
        self._middle_and_rim = np.array([radii <= max(_MIDDLE, radii.min()), radii > _RIM])
        self._subjects: dict[int, Flags | None] = {}

    def __call__(self, probe: Views, candidates: Candidates) -> Floats:
        """The similarity of one probe, whose views are single rows, to each candidate."""
        return self._compare(probe, candidates, self._moved_subjects(candidates))[0]

    def limit(self, probe: Views, image: Candidates) -> float:
        """The most that the similarity to one image may count, given that it may have a background.

        One or two images cannot show what is background, nor can more of one pose. So where a probe
        agrees with the rim and less with the middle, as a stranger in the same place would, only
        the middle counts.
        """
        if self._could_show_background(self.index.classes[image.atoms[0]]):
            return math.inf
        regions = self._moved_subjects(image) * self._middle_and_rim
        twice = image.select(np.zeros(2, np.intp))
        (similarity, _), (middle, rim), (cells, _) = self._compare(probe, twice, regions)
        # A middle that is mostly blank, as a drawing's is, is no subject before a background.
        filled = cells > self._middle_and_rim[0].sum() / 2
        return float(similarity) if filled and rim > middle + _RIM_BETTER else math.inf

    def correlation_area(self, image: Candidates) -> float:
        """How many cells of one image vary together: the sum of its squared autocorrelations.

        The variance of its cosine with a picture that is like it only by chance grows with this
        (Bartlett's formula).
        """
        [planes] = self._bands(image.shape) * self._moved_subjects(image)
        power = np.square(abs(np.fft.fft2(planes))).sum(axis=0, dtype=np.float64)
        return float(np.square(power).mean() / power.mean() ** 2) if power.any() else 1

    def _could_show_background(self, label: int) -> bool:
        count = self.index.counts[label]
        outlines = self.index.views.outline[self.index.starts[label] + evenly(count, _OTHER_IMAGES)]
        moves = (outlines @ outlines[0]).min() < _SAME_POSE
        return bool(count >= _IMAGES_TO_SHOW_BACKGROUND and moves)

    def _compare(
        self, probe: Views, candidates: Candidates, masks: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Within each candidate's mask: the similarity, the patches' cosine, the cells counted."""
        planes = self._bands(np.vstack([probe.shape, candidates.shape]))
        patches, cells = _patch_cosines(planes[0], planes[1:], masks, self._patch)
        detail = self._detail_cosines(probe.detail, candidates.detail, masks)
        size = cells / _CELLS
        return np.arctanh(patches.clip(0, 0.995)) * size**0.25 + detail * size**0.5, patches, cells

    def subject(self, atom: int) -> Flags | None:
        """The cells of an enrolled image that are not background; None if all."""
        if atom not in self._subjects:
            self._subjects[atom] = self._find_subject(atom)
        return self._subjects[atom]

    def _bands(self, shapes: Floats) -> Floats:
        planes = shapes.reshape(len(shapes), HARMONICS, *self._shape_grid[::-1])
        planes = planes if self._grid == self._shape_grid else pool(planes, self._grid)
        return planes - blur(planes, _LOCAL)

    def _moved_subjects(self, candidates: Candidates) -> Floats:
        subjects = np.ones((len(candidates.atoms), *self._grid[::-1]), np.float32)
        masks = list(map(self.subject, candidates.atoms.tolist()))
        if which := [place for place, mask in enumerate(masks) if mask is not None]:
            # The warper takes vectors. A mask is their length, which turning leaves alone.
            fields = np.array([[masks[place]] * 2 for place in which], np.float32)
            warp = Warper(fields, self.index.frame)
            moved = warp(candidates.poses.select(np.array(which)), self._grid)
            subjects[which] = moved.any(axis=1)
        return subjects

    def _detail_cosines(self, probe: Floats, details: Floats, subjects: Floats) -> Floats:
        cosines: Floats = details @ probe
        for place in np.flatnonzero(~subjects.all(axis=(1, 2))):
            mask = _stretched(subjects[place], self.index.frame).ravel()
            y, a = probe.reshape(2, -1) * mask, details[place].reshape(2, -1) * mask
            cosines[place] = np.vdot(y, a) / math.sqrt(np.vdot(y, y) * np.vdot(a, a) + 1e-20)
        return cosines

    def _find_subject(self, atom: int) -> Flags | None:
        """A background is what stays still while the rest changes, among an identity's images."""
        index, label = self.index, self.index.classes[atom]
        start, count = index.starts[label], index.counts[label]
        if count == 1:
            return None
        atoms = start + (atom - start + evenly(count, _OTHER_IMAGES + 1)) % count
        # The root keeps highlights from setting the scale.
        still = _still(np.sqrt(pool(index.images(atoms).astype(np.float32), self._grid) + 2000))
        # With many other images, one alone may be still by chance.
        needed = 1 if len(still) < _OTHER_IMAGES - 1 else 2
        shows = still.mean(axis=(1, 2)) > _LEAST_BACKGROUND
        if shows.sum() >= needed:
            fields = pool(half_size_fields(index.views.shape[atoms], index.frame), self._grid)
            shows &= _agreement(fields, still) > _agreement(fields, ~still) + _BETTER
        if shows.sum() < needed:
            return None
        return np.less(blur(still[shows].any(axis=0).astype(np.float32), 1), 0.25)


def _stretched(mask: NDArray[Any], grid: Size) -> NDArray[Any]:
    rows, columns = (
        np.arange(new) * old // new for old, new in zip(mask.shape, grid[::-1], strict=True)
    )
    stretched: NDArray[Any] = mask[rows][:, columns]
    return stretched


def _still(pictures: Floats) -> Flags:
    """Where each later picture is the same as the first, but for its exposure."""

    def quantile(planes: Floats, share: float) -> Floats:
        values = np.sort(planes.reshape(len(planes), -1)[:, ::5], axis=1)
        return values[:, int(share * values.shape[1]), None, None]

    first, others = pictures[0], pictures[1:]
    change = blur(np.abs(first - others * quantile(first / others, 0.5)), 1)
    still: Flags = np.less(change, _STILL * quantile(change, 0.95))
    return still


def _agreement(fields: Floats, where: Flags) -> Floats:
    """How well each later field agrees with the first, in its own region: 1 if they are equal."""
    energies = np.square(fields).sum(axis=1)
    products = ((fields[1:] * fields[0]).sum(axis=1) * where).sum(axis=(1, 2))
    agreement: Floats = 2 * products / (((energies[1:] + energies[0]) * where).sum((1, 2)) + 1e-20)
    return agreement


def _patch_cosines(
    probe: Floats, images: Floats, subjects: Floats, patch: Size
) -> tuple[Floats, Floats]:
    """Each image's cosine with the probe, with each patch at its best shift; the cells counted."""
    _, height, width = probe.shape
    cells, shifted = _patches(Size(width, height), patch)
    padded = np.zeros((height + 2 * _REACH, width + 2 * _REACH, HARMONICS), np.float32)
    padded[_REACH:-_REACH, _REACH:-_REACH] = probe.transpose(1, 2, 0)
    padded = padded.reshape(-1, HARMONICS)
    # Each of these is (images or shifts, patches, values).
    masks = subjects.reshape(len(images), -1).take(cells, axis=1)
    tiles = np.stack([*(images * subjects[:, None]).swapaxes(0, 1)], axis=-1)
    tiles = tiles.reshape(len(images), -1, HARMONICS).take(cells, axis=1)
    windows = padded.take(shifted, axis=0).reshape(*shifted.shape[:2], -1)
    products = tiles.reshape(*masks.shape[:2], -1).swapaxes(0, 1) @ windows.mT
    energies = masks.swapaxes(0, 1) @ (np.square(padded) @ _ONES).take(shifted).mT
    best = (products / np.sqrt(energies + 1e-20)).argmax(axis=2)[..., None]
    product, energy = (np.take_along_axis(x, best, 2).sum((0, 2)) for x in (products, energies))
    own = (np.square(tiles).reshape(-1, HARMONICS) @ _ONES).reshape(len(images), -1)
    total = own.sum(axis=1) + 1e-20
    # A cell that is blank, as paper is, is no evidence.
    usual = np.vecdot(own, own) / total
    counted = np.count_nonzero(own > 0.02 * usual[:, None], axis=1) * (height * width / cells.size)
    return product / np.sqrt(energy * total + 1e-20), counted


@lru_cache(16)
def _patches(grid: Size, patch: Size) -> tuple[Ints, Ints]:
    """Each patch's cells on the grid, and (patches, shifts, cells) on the grid with a margin."""
    rows, columns = (
        np.arange(length // side * side).reshape(-1, side) + length % side // 2
        for length, side in zip(grid[::-1], patch[::-1], strict=True)
    )

    def numbered(width: int) -> Ints:
        cells: Ints = rows[:, None, :, None] * width + columns[:, None]
        return cells.reshape(-1, patch.pixels)

    steps, wider = np.arange(2 * _REACH + 1), grid.width + 2 * _REACH
    return numbered(grid.width), numbered(wider)[:, None] + (
        steps[:, None] * wider + steps
    ).reshape(-1, 1)
