"""After the decision: redraw a probe from its class's images, and find where the two differ."""

import numpy as np
from scipy.ndimage import map_coordinates

from srcli.arrays import WHITE, Flags, Floats
from srcli.classifiers.auto.index import Index, describe_images, half_size_fields
from srcli.vision.align import Poses, cell_centres, find_poses
from srcli.vision.geometry import Size
from srcli.vision.occlusion import fit_around_damage

# Enough images to span a face's lights.
_IMAGES = 32
# A pose is taken only if it raises the cosines by this factor: an occlusion can draw it astray.
_GAIN = 1.1


def recover(index: Index, label: int, probe: Floats, cleaned: Floats) -> tuple[Flags, Floats]:
    """The probe's damaged pixels, and the picture that class `label` makes of the others."""
    members = index.starts[label] + np.arange(index.counts[label])
    shape = describe_images(cleaned[None] * WHITE).shape
    [cosines] = shape.cosines_with_listed(index.views.shape, members[None])
    atoms = members[np.argsort(-cosines)[:_IMAGES]]
    fields = half_size_fields(index.views.shape.select(atoms), index.frame)
    target = half_size_fields(shape, index.frame)
    poses = find_poses(fields, target[0], index.frame)
    pictures = np.divide(index.images(atoms), WHITE, dtype=np.float32)
    pictures, seen = _in_line(pictures, poses, cleaned, index.frame)
    return fit_around_damage(pictures, seen, probe.astype(np.float32), cleaned)


def _in_line(pictures: Floats, poses: Poses, probe: Floats, frame: Size) -> tuple[Floats, Flags]:
    """Move all the pictures as the best one must, then each further if that is clearly better.

    A class's images are often in line with each other, and one in a different light from the
    probe's finds its own pose poorly. Also says which pixels the best one still covers.
    """
    target = describe_images(probe[None] * WHITE)

    def cosines(moved: Floats) -> Floats:
        views = describe_images(moved * WHITE)
        return (views.shape.cosines(target.shape) + views.detail.cosines(target.detail))[:, 0]

    own, covered = _moved(pictures, poses, frame)
    at_best = cosines(own)
    leader, seen = at_best.argmax(), np.ones(probe.shape, bool)
    if at_best[leader] > _GAIN * cosines(pictures).max():
        pictures, _ = _moved(pictures, poses.select(np.full(len(own), leader)), frame)
        seen = covered[leader]
    better = at_best > _GAIN * cosines(pictures)
    return np.where(better[:, None, None], own, pictures), seen


def _moved(pictures: Floats, poses: Poses, frame: Size) -> tuple[Floats, Flags]:
    """The pictures under their poses, with edges drawn outwards, and the pixels they cover."""
    sources = poses.turn[:, None, None] * cell_centres(frame, frame) + poses.shift[:, None, None]
    rows, columns = sources.imag + (frame.height - 1) / 2, sources.real + (frame.width - 1) / 2
    moved = [
        map_coordinates(picture, where, order=1, mode="nearest")
        for picture, *where in zip(pictures, rows, columns, strict=True)
    ]
    inside = (abs(sources.real) < frame.width / 2) & (abs(sources.imag) < frame.height / 2)
    return np.array(moved), inside
