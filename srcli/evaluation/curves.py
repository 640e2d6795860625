"""What rejection costs: the verification rate against false acceptance, as the threshold falls."""

from typing import NamedTuple

import numpy as np

from srcli.arrays import Flags, Floats
from srcli.evaluation.outcomes import Outcomes


class Curve(NamedTuple):
    """Neither rate ever falls. The first point accepts nothing."""

    thresholds: Floats
    far: Floats
    vr: Floats

    def vr_at(self, far: float) -> float:
        """The best verification rate of any threshold that accepts no more than `far`."""
        return float(self.vr[np.searchsorted(self.far, far, "right") - 1])

    def equal_error_rate(self) -> float:
        """The rate at which FAR meets 1 - VR, on the line between the nearest two points."""
        # Members who are misnamed never pass, so the curve ends level at a FAR of 1.
        far, vr = np.append(self.far, 1), np.append(self.vr, self.vr[-1])
        return float(np.interp(1, far + vr, far))


def far_vr(outcomes: Outcomes) -> Curve:
    """Strangers accepted, against members accepted under their own name, as `verify` would."""
    member = outcomes.member
    return _sweep(outcomes, outcomes.score, (~member, ~member), (outcomes.correct, member))


def paper_validation(outcomes: Outcomes) -> Curve:
    """The SRC paper's curve: strangers accepted, against members accepted under any name."""
    member = outcomes.member
    return _sweep(outcomes, _paper_score(outcomes), (~member, ~member), (member, member))


def appendix_validation(outcomes: Outcomes) -> Curve:
    """The SRC appendix's curve, whose FAR is the share of all probes accepted and misnamed."""
    member, everyone = outcomes.member, np.ones_like(outcomes.member)
    return _sweep(outcomes, _paper_score(outcomes), (~outcomes.correct, everyone), (member, member))


def _paper_score(outcomes: Outcomes) -> Floats:
    """The paper rejects by SCI, and where there is no code by the smallest residual."""
    return np.where(np.isnan(outcomes.sci), -outcomes.residual, outcomes.sci)


def _sweep(
    outcomes: Outcomes, scores: Floats, false: tuple[Flags, Flags], true: tuple[Flags, Flags]
) -> Curve:
    """Each rate is given as the probes that count if accepted, and those it is a share of."""
    telling = (false[0] | true[0]) & outcomes.converged
    thresholds = np.append(np.inf, np.unique(scores[telling])[::-1])

    def rate(counted: Flags, among: Flags) -> Floats:
        passing = np.sort(scores[counted & outcomes.converged])
        shares: Floats = (len(passing) - np.searchsorted(passing, thresholds)) / among.sum()
        return shares

    far, vr = rate(*false), rate(*true)
    # A point inside a level or upright stretch says nothing that its ends do not.
    corner = np.ones(len(thresholds), bool)
    corner[1:-1] = (far[:-2] != far[2:]) & (vr[:-2] != vr[2:])
    return Curve(thresholds[corner], far[corner], vr[corner])
