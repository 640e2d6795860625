"""Who plays which part in one repeat of an experiment."""

from dataclasses import dataclass

import numpy as np

from srcli import reporting
from srcli.arrays import Flags, Ints
from srcli.datasets.labelled import LabelledImages
from srcli.errors import SrcliError
from srcli.evaluation.splits import ENROLLED, PROBE, UNUSED, Split
from srcli.evaluation.strangers import HeldOut


@dataclass(frozen=True, eq=False)
class Cast:
    """For each image, its role as `splits` defines it, and whether it may ever be enrolled."""

    roles: Ints
    member: Flags

    @classmethod
    def draw(cls, classes: Ints, split: Split, held_out: HeldOut | None, seed: int) -> "Cast":
        rng = np.random.default_rng(seed)
        roles = split.roles(classes, rng)
        member = np.ones(len(classes), bool)
        if held_out:
            member = ~np.isin(classes, held_out.identities(int(classes.max()) + 1, rng))
            spare = PROBE if held_out.options.images == "all" else UNUSED
            roles[~member & (roles == ENROLLED)] = spare
        cast = cls(roles, member)
        if not (cast.folds and cast._probes_a_member(classes)):
            raise SrcliError(
                "no enrolled identity has an image left as a probe; "
                "choose a --split that enrolls fewer, or add images"
            )
        return cast

    @property
    def folds(self) -> list[int]:
        return sorted(set(self.roles.tolist()) - {ENROLLED, UNUSED})

    def gallery(self, fold: int) -> Ints:
        return np.flatnonzero(self.member & (self.roles != fold) & (self.roles != UNUSED))

    def probes(self, fold: int) -> Ints:
        return np.flatnonzero(self.roles == fold)

    def _probes_a_member(self, classes: Ints) -> bool:
        enrolled = classes[self.gallery(self.folds[0])]
        return bool(np.isin(classes[self.roles >= PROBE], enrolled).any())


def first_copies(images: LabelledImages) -> Ints:
    """The first copy of each picture. With the rest left out, none can be on both sides."""
    firsts: dict[bytes, int] = {}
    copies = [
        (index, first)
        for index, digest in enumerate(images.digests)
        if (first := firsts.setdefault(digest, index)) != index
    ]
    if copies:
        copy, original = (images.sources[index] for index in copies[0])
        reporting.notice(
            f"left out {len(copies):,} of {len(images):,} images that repeat a picture, "
            f"as {copy} repeats {original}"
        )
    return np.fromiter(firsts.values(), np.intp)
