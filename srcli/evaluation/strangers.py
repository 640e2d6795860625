"""Keep some identities out of the gallery, so that their probes ought to be rejected."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator

from srcli.arrays import Ints
from srcli.errors import SrcliError
from srcli.specs import Spec, configure, parse_number


@dataclass(frozen=True)
class _Options:
    pick: Literal["random", "last", "spaced"] = "random"
    # With `all`, the images that a stranger would have enrolled are probes too.
    images: Literal["probes", "all"] = "probes"


@dataclass(frozen=True)
class HeldOut:
    # A share of the identities if under 1, else their number.
    amount: float
    options: _Options

    @classmethod
    def parse(cls, text: str) -> "HeldOut":
        """Read `AMOUNT[:key=value...]`."""
        spec = Spec.parse(f"--strangers:{text}")
        amount = parse_number("--strangers", spec.value or text)
        if amount == 0 or (amount > 1 and not amount.is_integer()):
            raise SrcliError(
                f"--strangers takes a share of the identities or a whole number, not '{text}'"
            )
        return cls(amount, configure(_Options, spec))

    def identities(self, total: int, rng: Generator) -> Ints:
        """The classes that are strangers."""
        count = int(self.amount) if self.amount >= 1 else max(1, round(self.amount * total))
        if count >= total:
            raise SrcliError(f"--strangers leaves none of {total:,} identities enrolled; lower it")
        if self.options.pick == "random":
            return rng.permutation(total)[:count]
        if self.options.pick == "last":
            return np.arange(total - count, total)
        return np.arange(1, count + 1) * (total // count) - 1
