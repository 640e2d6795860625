"""The table of samples that every stage reads and adds to."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from srcli import reporting
from srcli.arrays import Flags, Floats, Images, Ints, NamedArrays, as_rows, members_by_class
from srcli.errors import NotApplicableError, SrcliError
from srcli.vision.geometry import Size

Kind = Literal["images", "vectors", "faces"]

_ID_DIGITS = 12


@dataclass(frozen=True, eq=False)
class Samples:
    """Each sample has a label (empty for a probe), the name of its source, and a row of each array.

    ==========  ==========================  ===========================================
    grey        (n, height, width) uint16   the picture, or aligned face, at the working size
    colour      (n, height, width, 3) uint8 the same in RGB; absent where all are grey
    vector      (n, length) floats          the user's own numbers, in place of a picture
    embedding   (n, length) float32         a network's description of a face
    covered     (n, 4, length) float16      the same under painted covers, for a gallery's faces
    poorness    (n,) float32                how much of an embedding any blurred face would share
    coincidence (n,) float32                the cosine that 1 in 1,000 pairs of strangers reach
    box, time   (n, 4), (n,)                where and when in its source a face was found
    chances     (n,)                        about how many faces its file has
    sequel      (n,) bool                   whether its file has had a face before it
    features    (n, dimension) float32      added by a feature space, for a classifier
    ==========  ==========================  ===========================================
    """

    arrays: NamedArrays
    labels: tuple[str, ...]
    sources: tuple[str, ...]

    @classmethod
    def unlabelled(cls, sources: Sequence[str] = (), **arrays: NDArray[Any]) -> "Samples":
        blank = ("",) * len(next(iter(arrays.values())))
        return cls(arrays, blank, tuple(sources) or blank)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def kind(self) -> Kind:
        if "vector" in self.arrays:
            return "vectors"
        return "faces" if "embedding" in self.arrays else "images"

    @property
    def grey(self) -> Images:
        if "grey" not in self.arrays:
            raise NotApplicableError("this needs pictures, and the samples are vectors")
        return self.arrays["grey"]

    @property
    def colour(self) -> NDArray[np.uint8]:
        """The pictures in RGB, grey ones too."""
        if "colour" in self.arrays:
            return self.arrays["colour"]
        shades = np.rint(self.grey * np.float32(1 / 257)).astype(np.uint8)
        return np.repeat(shades[..., None], 3, axis=-1)

    @property
    def size(self) -> Size:
        _, height, width = self.grey.shape
        return Size(width, height)

    @property
    def length(self) -> int:
        """The number of values in each of `rows`."""
        return int(self.arrays["vector"].shape[1]) if self.kind == "vectors" else self.size.pixels

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())

    def rows(self) -> Floats:
        """A new float32 row a sample: its vector, or its grey pixels from 0 to 1."""
        if self.kind == "vectors":
            return self.arrays["vector"].astype(np.float32)
        return as_rows(self.grey)

    def descriptions(self) -> Floats:
        """A row a sample, alike for one identity: a face's embedding, or else its `rows`."""
        return self.arrays["embedding"] if self.kind == "faces" else self.rows()

    def blank(self) -> Flags:
        """Which samples show nothing: a frame of one value, or a vector of zeros."""
        if self.kind == "vectors":
            return ~np.asarray(self.arrays["vector"].any(axis=1))
        return np.asarray(np.ptp(self.grey, axis=(1, 2)) == 0)

    def picture(self, index: int) -> NDArray[Any]:
        """One picture as it is known: 8-bit RGB if it has any colour, else 16-bit grey."""
        if "colour" in self.arrays:
            rgb: NDArray[Any] = self.arrays["colour"][index]
            if (rgb[..., 0] != rgb[..., 1]).any() or (rgb[..., 1] != rgb[..., 2]).any():
                return rgb
        grey: NDArray[Any] = self.grey[index]
        return grey

    def shades(self, index: int) -> Floats:
        """One `picture`, from 0 to 1."""
        picture = self.picture(index)
        return np.asarray(picture / np.iinfo(picture.dtype).max)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The distinct labels, in order of first appearance."""
        return tuple(dict.fromkeys(self.labels))

    @cached_property
    def classes(self) -> Ints:
        """For each sample, the position of its label in `names`."""
        positions = {name: position for position, name in enumerate(self.names)}
        return np.fromiter(map(positions.__getitem__, self.labels), np.intp, len(self))

    @cached_property
    def members(self) -> list[Ints]:
        """For each class, the positions of its samples."""
        return members_by_class(self.classes)

    @cached_property
    def atom_order(self) -> Ints:
        """The samples as every code lists them: each class's together, classes in rising order."""
        return np.argsort(self.classes, kind="stable")

    @cached_property
    def ids(self) -> list[str]:
        """A short name for each sample. It follows from the values, so it outlives a rename."""
        return [digest.hex()[:_ID_DIGITS] for digest in self.digests]

    @cached_property
    def digests(self) -> list[bytes]:
        """Equal exactly where the pictures, or the vectors, are."""
        if self.kind == "vectors":
            contents = (row.astype("<f8") for row in self.arrays["vector"])
        else:
            pictures = map(self.picture, range(len(self)))
            contents = (np.ascontiguousarray(p, p.dtype.newbyteorder("<")) for p in pictures)
        return [hashlib.sha256(content.data).digest() for content in contents]

    def with_arrays(self, **arrays: NDArray[Any]) -> "Samples":
        return replace(self, arrays={**self.arrays, **arrays})

    def select(self, which: Ints | slice) -> "Samples":
        """Some of the samples, in the order given."""
        arrays = {name: array[which] for name, array in self.arrays.items()}
        if isinstance(which, slice):
            return Samples(arrays, self.labels[which], self.sources[which])
        places = which.tolist()
        labels, sources = (tuple(map(t.__getitem__, places)) for t in (self.labels, self.sources))
        return Samples(arrays, labels, sources)

    @staticmethod
    def joined(parts: Sequence["Samples"]) -> "Samples":
        """The samples of all `parts`, one after another, with the arrays that all can give."""
        if len(parts) == 1:
            return parts[0]
        arrays = {
            name: np.concatenate([part.arrays[name] for part in parts])
            for name in parts[0].arrays
            if name != "colour" and all(name in part.arrays for part in parts)
        }
        if any("colour" in part.arrays for part in parts):
            arrays["colour"] = np.concatenate([part.colour for part in parts])
        labels = tuple(label for part in parts for label in part.labels)
        return Samples(arrays, labels, tuple(name for part in parts for name in part.sources))


def extended(old: Samples, new: Samples, allow_conflicts: bool) -> Samples:
    """All of `old`, then those of `new` that are not there yet under the same label."""
    # A sum is far quicker than a digest, and rules out nearly all of a large gallery.
    old_sums, new_sums = _checksums(old), _checksums(new)
    values, counts = np.unique(new_sums, return_counts=True)
    suspects = np.flatnonzero(np.isin(new_sums, values[counts > 1]) | np.isin(new_sums, old_sums))
    alike = old.select(np.flatnonzero(np.isin(old_sums, values)))
    both = Samples.joined([alike, new.select(suspects)]) if alike else new.select(suspects)
    if not allow_conflicts:
        refuse_conflicts(both, enrolled=len(alike))
    repeats = _repeats(both) - len(alike)
    kept = _without(new, suspects[repeats[repeats >= 0]])
    return Samples.joined([old, kept]) if old else kept


def without_repeats(samples: Samples) -> Samples:
    return _without(samples, _repeats(samples))


def _repeats(samples: Samples) -> Ints:
    """The samples that an earlier one with the same label equals."""
    firsts: dict[tuple[bytes, str], int] = {}
    keys = enumerate(zip(samples.digests, samples.labels, strict=True))
    return np.array([at for at, key in keys if firsts.setdefault(key, at) != at], np.intp)


def _without(samples: Samples, repeats: Ints) -> Samples:
    if not len(repeats):
        return samples
    counts = f"{len(repeats):,} of {len(samples):,}"
    reporting.notice(f"left out {counts} images: same picture, same label")
    return samples.select(np.delete(np.arange(len(samples)), repeats))


def refuse_conflicts(samples: Samples, enrolled: int = 0) -> None:
    """Refuse one picture under two labels. The first `enrolled` samples have passed already."""
    firsts: dict[bytes, int] = {}
    accepted = set(zip(samples.digests[:enrolled], samples.labels, strict=False))
    for index, (digest, label) in enumerate(zip(samples.digests, samples.labels, strict=True)):
        first = firsts.setdefault(digest, index)
        if samples.labels[first] != label and (digest, label) not in accepted:
            other = "the enrolled " if first < enrolled else ""
            what = "vector" if samples.kind == "vectors" else "picture"
            raise SrcliError(
                f"{samples.sources[index]} ('{label}') is the same {what} as {other}"
                f"{samples.sources[first]} ('{samples.labels[first]}'); leave one out with "
                "`exclude`, or keep both with `allow_conflicts`"
            )


def _checksums(samples: Samples) -> NDArray[Any]:
    """Equal wherever the digests are."""
    if samples.kind == "vectors":
        # Column by column, so that equal rows round alike whatever their type.
        columns = samples.arrays["vector"][:, :: -(-samples.length // 8)].T
        return np.asarray(sum(at * column.astype(float) for at, column in enumerate(columns, 1)))
    sums: NDArray[Any] = samples.grey.sum(axis=(1, 2), dtype=np.uint32)
    # A colour picture is known by its colours alone: its grey may differ by rounding.
    for index in range(len(samples)) if "colour" in samples.arrays else ():
        sums[index] = samples.picture(index).sum(dtype=np.uint32)
    return sums
