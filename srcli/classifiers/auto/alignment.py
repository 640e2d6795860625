"""Move the gallery images that could match a probe into line with it, each by its own pose.

Moving the gallery's images, not the probe, mends a badly cropped gallery too. Each step looks more
closely than the one before, at fewer images.
"""

from typing import NamedTuple

import numpy as np

from srcli.arrays import Floats, Ints
from srcli.classifiers.auto.index import Index, Views, describe, half_size_fields, largest
from srcli.features.gradients import direction_fields
from srcli.vision.align import CLOSE, ROUGH, Poses, Warper, refine_closely, refine_roughly

_SEARCHED_CLOSELY = 64
_REFINED = 24
_ALIGNED = 12
_A_CLASS = 3


class Aligned(NamedTuple):
    atoms: Ints
    poses: Poses
    views: Views


def align(index: Index, shape: Floats, cosines: Floats, searched: int) -> Aligned:
    """Search the poses of the `searched` atoms of most `cosines` to a probe of this `shape`."""
    frame = index.frame
    [target] = half_size_fields(shape[None], frame)
    atoms = largest(cosines, searched)
    atoms = atoms[cosines[atoms] > -np.inf]

    if len(atoms) > _SEARCHED_CLOSELY:
        _, correlations = ROUGH.best_poses(index.search_rows[ROUGH][atoms], target, frame)
        atoms = atoms[largest(correlations, _SEARCHED_CLOSELY)]

    poses, correlations = CLOSE.best_poses(index.search_rows[CLOSE][atoms], target, frame)
    best = index.leading(atoms, correlations, _REFINED, _A_CLASS)
    atoms = atoms[best]

    fields = half_size_fields(index.views.shape, frame)[atoms]
    poses, correlations = refine_roughly(fields, target, frame, poses.select(best))
    best = index.leading(atoms, correlations, _ALIGNED, _A_CLASS)
    atoms = atoms[best]

    poses = refine_closely(fields[best], target, frame, poses.select(best))
    moved = Warper(direction_fields(index.images(atoms)), frame)(poses, frame)
    return Aligned(atoms, poses, describe(moved))
