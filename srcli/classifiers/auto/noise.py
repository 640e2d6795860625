"""Probes with random pixels: clean them, and where little is left, ask the pixels themselves."""

from statistics import median

import numpy as np

from srcli.arrays import WHITE, Floats, Images, as_rows, unit_rows
from srcli.classifiers.auto.index import Index, largest
from srcli.solvers.principal import principal_directions
from srcli.vision.denoise import log_likelihoods, remove_impulses, spike_share

# Shares of spikes. Replacing a sixth of the pixels gives about the first, two thirds the second.
NOISY = 0.15
HEAVY = 0.55
_GALLERY_SAMPLE = 16
_FITTED_CLASSES = 48
_RANK = 9


class NoiseRemedies:
    def __init__(self, index: Index, wanted: bool) -> None:
        self.index = index
        sample = np.linspace(0, len(index.classes) - 1, _GALLERY_SAMPLE).astype(int)
        # In a gallery of tiny or grainy pictures, spikes are part of what is shown.
        self.natural = median(spike_share(_pictures(index.images(sample))).tolist())
        if not wanted:
            self.natural = 1.0
        self._bases: dict[int, Floats] = {}

    def clean(self, probes: Images) -> tuple[Floats, Floats]:
        """The probes, from 0 to 1 and without their noise, and how noisy each was."""
        pictures = _pictures(probes)
        noisiness = spike_share(pictures) - self.natural
        for probe in np.flatnonzero(noisiness > NOISY):
            reach = 2.5 if noisiness[probe] > HEAVY else 1.5
            pictures[probe] = remove_impulses(pictures[probe], reach)
        return pictures, noisiness

    def likeliest_class(self, probe: Images, cleaned: Floats, cosines: Floats) -> int:
        """Of the classes of highest `cosines`, the one whose subspace explains most pixels."""
        classes = largest(cosines, _FITTED_CLASSES)
        for label in set(classes.tolist()) - self._bases.keys():
            self._bases[label] = self._class_basis(label)
        bases = np.stack([self._bases[label] for label in classes.tolist()])
        return int(
            classes[log_likelihoods(bases, as_rows(probe[None])[0], cleaned.ravel()).argmax()]
        )

    def _class_basis(self, label: int) -> Floats:
        start = self.index.starts[label]
        rows = unit_rows(as_rows(self.index.images(slice(start, start + self.index.counts[label]))))
        basis = principal_directions(rows.astype(np.float64), _RANK).basis.astype(np.float32)
        return np.pad(basis, [(0, _RANK - len(basis)), (0, 0)])


def _pictures(images: Images) -> Floats:
    return np.divide(images, WHITE, dtype=np.float32)
