"""Move the gallery images that could match a probe into line with it, each by its own pose.

Moving the gallery's images, not the probe, mends a badly cropped gallery too. Each step looks more
closely than the one before, at fewer images.
"""

import numpy as np

from srcli.arrays import Floats
from srcli.byte_rows import ByteRows
from srcli.classifiers.auto.index import (
    Index,
    Views,
    describe,
    half_size_fields,
    largest,
    runs_in_cache,
)
from srcli.classifiers.auto.similarity import Candidates
from srcli.features.gradients import direction_fields
from srcli.vision.align import CLOSE, ROUGH, refine_closely, refine_roughly, warp

_SEARCHED_CLOSELY = 64
_REFINED = 24
ALIGNED = 12
_A_CLASS = 3


def align(index: Index, shapes: ByteRows, cosines: Floats, searched: int) -> Candidates:
    """For each probe, search the poses of the `searched` atoms of most `cosines` with it.

    The candidates come by probe, and then best first.
    """
    frame, targets = index.frame, half_size_fields(shapes, index.frame)
    near = largest(cosines, searched)
    probes, places = np.nonzero(np.take_along_axis(cosines, near, axis=1) > -np.inf)
    atoms = near[probes, places]

    if near.shape[1] > _SEARCHED_CLOSELY:
        _, correlations = ROUGH.best_poses(index.search_rows[ROUGH], atoms, probes, targets, frame)
        best = index.leading(probes, atoms, correlations, _SEARCHED_CLOSELY, _SEARCHED_CLOSELY)
        probes, atoms = probes[best], atoms[best]

    poses, correlations = CLOSE.best_poses(index.search_rows[CLOSE], atoms, probes, targets, frame)
    best = index.leading(probes, atoms, correlations, _REFINED, _A_CLASS)
    probes, atoms, poses = probes[best], atoms[best], poses.select(best)

    fields = half_size_fields(index.views.shape.select(atoms), frame)
    poses, correlations = refine_roughly(fields, probes, targets, frame, poses)
    best = index.leading(probes, atoms, correlations, ALIGNED, _A_CLASS)
    probes, atoms = probes[best], atoms[best]

    poses = refine_closely(fields[best], probes, targets, frame, poses.select(best))
    moved = (
        warp(direction_fields(index.images(atoms[run])), poses.select(run), frame, frame)
        for run in runs_in_cache(len(atoms), frame)
    )
    return Candidates(probes, atoms, poses, Views.joined(list(map(describe, moved))))
