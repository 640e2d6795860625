"""What a classifier finds for a batch of probes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from srcli.arrays import Flags, Floats, Ints

# The distance between opposite unit rows. A blank row has no direction, and is this far from all.
FARTHEST = 2.0
# A squared distance under this has lost half its digits, if it came from float32 inner products.
CANCELLED = 1e-4


class Workings(NamedTuple):
    """How a method came to its answer for one probe. It gives only the parts that it has."""

    # A value for each gallery image, in the gallery's `atom_order`.
    code: Floats | None = None
    distances: Floats | None = None
    # A value for each feature. Without `recovered`, the code says how the probe should look.
    damage: Flags | None = None
    recovered: Floats | None = None


@dataclass(frozen=True, eq=False)
class Matches:
    """One row a probe in every array."""

    # (probes, classes): lower is closer.
    residuals: Floats
    # From 0 to 1: higher is surer that the best match is right.
    score: Floats
    # The sparsity concentration index; NaN without a code, or with one class.
    sci: Floats
    converged: Flags
    # How far the solve may be from optimal, relative to its objective; 0 for closed forms.
    gap: Floats
    nonzeros: Ints
    # For the first probe, given the class that it is taken for. It does no work until called.
    workings: Callable[[int], Workings] | None = None

    def __getstate__(self) -> dict[str, Any]:
        # Its workings stay where they are: they hold the whole gallery.
        return vars(self) | {"workings": None}

    def showing(self, workings: Callable[[int], Workings]) -> "Matches":
        """With `workings` if there is one probe. A batch must not keep its large arrays alive."""
        return replace(self, workings=workings if len(self.score) == 1 else None)

    @classmethod
    def without_code(cls, residuals: Floats) -> "Matches":
        """The matches of a method that only measures distances."""
        count = len(residuals)
        return cls(
            residuals,
            score=margin(residuals),
            sci=np.full(count, np.nan),
            converged=np.ones(count, bool),
            gap=np.zeros(count),
            nonzeros=np.zeros(count, int),
        )

    @classmethod
    def concatenate(cls, parts: Sequence["Matches"]) -> "Matches":
        """The probes of all `parts`, in order."""
        if len(parts) == 1:
            return parts[0]
        names = (field.name for field in fields(cls) if field.name != "workings")
        return cls(**{name: _joined(parts, name) for name in names})

    @classmethod
    def average(cls, views: Sequence["Matches"]) -> "Matches":
        """The joint opinion of several classifiers on the same probes."""

        def workings(label: int) -> Workings:
            each = [view.workings(label) for view in views if view.workings]
            parts = zip(*each, strict=True)
            return Workings(*(None if part[0] is None else np.mean(part, axis=0) for part in parts))

        if len(views) == 1:
            return views[0]
        return cls(
            residuals=np.mean([view.residuals for view in views], axis=0),
            score=np.mean([view.score for view in views], axis=0),
            sci=np.mean([view.sci for view in views], axis=0),
            converged=np.all([view.converged for view in views], axis=0),
            gap=np.max([view.gap for view in views], axis=0),
            nonzeros=np.sum([view.nonzeros for view in views], axis=0) // len(views),
        ).showing(workings)

    def ranking(self, top: int) -> Ints:
        """The `top` closest classes of each probe, closest first."""
        return np.argsort(self.residuals, axis=1, kind="stable")[:, :top]


def _joined(parts: Sequence[Matches], name: str) -> Any:
    return np.concatenate([getattr(part, name) for part in parts])


def margin(residuals: Floats) -> Floats:
    """1 - r1 / r2 for the two smallest residuals: 0 for a tie, 1 for a perfect, lone fit."""
    if residuals.shape[1] == 1:
        # With no rival, the yardstick is explaining nothing of a unit probe.
        residuals = np.column_stack([residuals, np.maximum(residuals, 1)])
    best, second = np.partition(residuals, 1, axis=1)[:, :2].T.astype(np.float64)
    # The floor keeps two fits that are both perfect, but for rounding, a tie.
    lead: Floats = (second - best) / np.maximum(second, 0.01)
    return lead


def concentration(masses: Floats) -> Floats:
    """The sparsity concentration index, from each class's share of a code's l1 norm.

    SCI = (k max share - 1) / (k - 1) over k classes: 0 if spread evenly, 1 if all on one.
    """
    count = masses.shape[1]
    if count == 1:
        return np.full(len(masses), np.nan)
    share = masses.max(axis=1) / np.maximum(masses.sum(axis=1), 1e-30)
    index: Floats = np.maximum(count * share - 1, 0) / (count - 1)
    return index
