"""Group crops, by the links between them in `auto`'s views and by their colours."""

import numpy as np

from srcli import parallel
from srcli.arrays import Floats, Ints, unit_rows
from srcli.classifiers.auto.crops import GradientVoting
from srcli.features.colour import histograms, in_colour, thumbnails
from srcli.features.pixels import Pixels
from srcli.grouping.links import picture_links
from srcli.grouping.merging import PICTURES, merge_by_links, merged_down_to
from srcli.inspection.duplicates import originals
from srcli.memory import check_memory
from srcli.samples import Samples

# Pictures that are copies in grey must overlap this much in colour.
_SAME_COLOURS = 0.9


def group_crops(samples: Samples, wanted: int | None) -> Ints:
    check_memory(GradientVoting(), Pixels(), samples, stored=False)
    links = picture_links(samples, _histograms(samples) if samples.has("colour") else None)
    groups = merge_by_links(links, wanted, PICTURES)
    return merged_down_to(wanted, unit_rows(samples.rows()), groups) if wanted else groups


def originals_in_colour(samples: Samples) -> Ints:
    """For each picture, the first of which it is an exact, resized or recompressed copy."""
    distinct = np.unique(samples.firsts)
    pictures = samples.select(distinct)
    earlier = originals(pictures, np.zeros(len(distinct), np.intp))
    copies = np.flatnonzero(earlier != np.arange(len(distinct)))
    if pictures.has("colour") and len(copies):
        colours = (_histograms(pictures.select(which)) for which in (copies, earlier[copies]))
        unlike = copies[np.vecdot(*colours) < _SAME_COLOURS]
        earlier[unlike] = unlike
    return distinct[earlier][np.searchsorted(distinct, samples.firsts)]


def _histograms(samples: Samples) -> Floats:
    """A row for each picture, of NaN if it is grey."""

    def of(run: slice) -> Floats:
        part = samples.select(run)
        rows = histograms(thumbnails(part.colour))
        return np.where(in_colour(part)[:, None], rows, np.nan).astype(np.float32)

    return np.vstack(list(parallel.ordered_map(of, parallel.chunks(len(samples), 64))))
