"""Refuse a face that is plainly another enrolled person's, who would then pass under its label."""

from collections.abc import Iterator

import numpy as np

from srcli import reporting
from srcli.arrays import unit_rows
from srcli.errors import SrcliError
from srcli.features.embeddings import SAME_PERSON, is_poor, sums_by_class, unlike_their_label
from srcli.samples import Samples


def without_misfiled_faces(faces: Samples, enrolled: int, skip: bool) -> Samples:
    """The faces, of which the first `enrolled` have passed already. `skip` leaves new ones out."""
    skipped = []
    for stray, other in _misfiled(faces, enrolled):
        problem = (
            f"{faces.sources[stray]} ('{faces.labels[stray]}') is unlike the other faces of its "
            f"label, and shows '{faces.labels[other]}' of {faces.sources[other]}"
        )
        if stray < enrolled:
            raise SrcliError(
                f"the enrolled {problem}",
                f"take it out with srcli remove `image` {faces.ids[stray]}, or keep both with "
                "`allow_conflicts`",
            )
        if not skip:
            raise SrcliError(
                f"{problem}",
                "leave it out with `skip_unreadable` or `exclude`, or keep both with "
                "`allow_conflicts`",
            )
        reporting.notice(f"skipped {problem}")
        skipped.append(stray)
    if not skipped:
        return faces
    # One misfiled face may have made another seem at home.
    rest = faces.select(np.delete(np.arange(len(faces)), skipped))
    return without_misfiled_faces(rest, enrolled, skip)


def _misfiled(faces: Samples, enrolled: int) -> Iterator[tuple[int, int]]:
    """Each clear face that is a stranger to its label and another's match, and that one's face."""
    rows, means = faces.embedding, unit_rows(sums_by_class(faces, ~is_poor(faces)))
    least = SAME_PERSON * faces.threshold
    for stray in np.flatnonzero(unlike_their_label(faces)).tolist():
        cosines = means @ rows[stray]
        cosines[faces.classes[stray]] = -1
        others = faces.members[cosines.argmax()]
        # A conflict between an enrolled face and an enrolled identity was allowed before.
        if cosines.max() >= least and max(stray, others[0]) >= enrolled:
            yield stray, int(others[np.argmax(rows[others] @ rows[stray])])
