"""Images of one size, each with a label and the name of its source."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from srcli.arrays import Images, Ints


@dataclass(frozen=True, eq=False)
class LabelledImages:
    pixels: Images
    labels: tuple[str, ...]
    sources: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The distinct labels, in order of first appearance."""
        return tuple(dict.fromkeys(self.labels))

    @cached_property
    def classes(self) -> Ints:
        """For each image, the position of its label in `names`."""
        positions = {name: position for position, name in enumerate(self.names)}
        return np.array([positions[label] for label in self.labels], dtype=np.intp)

    @cached_property
    def atom_order(self) -> Ints:
        """The images as every code lists them: each class's together, classes in rising order."""
        return np.argsort(self.classes, kind="stable")

    @cached_property
    def digests(self) -> list[bytes]:
        """A digest of each image, equal exactly where the pixels are."""
        pixels = np.ascontiguousarray(self.pixels, "<u2")
        return [hashlib.sha256(image.data).digest() for image in pixels]

    def select(self, indices: Ints) -> "LabelledImages":
        """The images at `indices`, in that order."""
        return LabelledImages(
            self.pixels[indices],
            tuple(self.labels[index] for index in indices),
            tuple(self.sources[index] for index in indices),
        )

    @staticmethod
    def joined(parts: Sequence["LabelledImages"]) -> "LabelledImages":
        """The images of all `parts`, one after another."""
        if len(parts) == 1:
            return parts[0]
        return LabelledImages(
            np.concatenate([part.pixels for part in parts]),
            tuple(label for part in parts for label in part.labels),
            tuple(source for part in parts for source in part.sources),
        )
