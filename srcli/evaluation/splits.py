"""Ways to divide labelled images between the gallery and the probes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from srcli.arrays import Ints, members_by_class
from srcli.errors import SrcliError, unknown
from srcli.specs import Spec, parse_count, parse_number

# An image's role is one of these, or the number from 0 of the one fold in which it is a probe.
# In every other fold such an image is enrolled.
ENROLLED = -1
UNUSED = -2
PROBE = 0

DEFAULT_SPLIT = "random:0.5"


class Split(Protocol):
    def roles(self, classes: Ints, rng: Generator) -> Ints:
        """The role of each image, given its class."""


@dataclass(frozen=True, eq=False)
class Given:
    """Roles that were settled beforehand, as by a separate set of probes."""

    settled: Ints

    def roles(self, classes: Ints, rng: Generator) -> Ints:
        return self.settled.copy()


class _Rule(NamedTuple):
    # From the number of an identity's images and the split's value, which of them to enroll.
    enrolled: Callable[[int, float], slice]
    shuffled: bool


_RULES = {
    # Without the rounding, 0.29 of 100 images would be 28.
    "random": _Rule(lambda count, share: slice(max(1, math.floor(round(share * count, 6)))), True),
    "per-class": _Rule(lambda count, number: slice(int(number)), True),
    "hold-out": _Rule(lambda count, number: slice(max(1, count - int(number))), True),
    "first": _Rule(lambda count, number: slice(int(number)), False),
    "every": _Rule(lambda count, step: slice(None, None, int(step)), False),
}


@dataclass(frozen=True)
class Holdout:
    """One fold: a rule says which of each identity's images are enrolled."""

    rule: str
    value: float

    def roles(self, classes: Ints, rng: Generator) -> Ints:
        enrolled, shuffled = _RULES[self.rule]
        roles = np.full(len(classes), PROBE)
        for members in members_by_class(classes):
            order = rng.permutation(members) if shuffled else members
            roles[order[enrolled(len(members), self.value)]] = ENROLLED
        return roles


@dataclass(frozen=True)
class Folds:
    """Each image is a probe once. Without a count, each has a fold to itself."""

    count: int | None = None

    def roles(self, classes: Ints, rng: Generator) -> Ints:
        roles = np.full(len(classes), ENROLLED)
        # Dealt like cards, identity by identity, so that every fold gets its share of each.
        # An identity's only image stays enrolled: as a probe it would be a stranger.
        dealt = 0
        for members in members_by_class(classes):
            if len(members) > 1:
                turns = dealt + np.arange(len(members))
                roles[rng.permutation(members)] = turns % (self.count or len(classes))
                dealt += len(members)
        return roles


def parse_split(text: str) -> Split:
    """Read `KIND[:VALUE]`."""
    spec = Spec.parse(text)
    if spec.name not in (kinds := [*_RULES, "k-fold", "leave-one-out"]):
        raise unknown("split", spec.name, kinds)
    if spec.options or (spec.name == "leave-one-out" and spec.value):
        raise SrcliError(f"cannot read the split '{text}'; leave out its last part")
    if spec.name == "leave-one-out":
        return Folds()
    if spec.name == "random":
        if not 0 < (share := parse_number("the share in random:SHARE", spec.value or "0.5")) < 1:
            raise SrcliError(f"in '{text}', give the share to enroll, between 0 and 1")
        return Holdout(spec.name, share)
    count = parse_count(f"the N in {spec.name}:N", spec.value or "")
    if count == 1 and spec.name in ("k-fold", "every"):
        raise SrcliError(f"'{text}' divides nothing; give 2 or more")
    return Folds(count) if spec.name == "k-fold" else Holdout(spec.name, count)
