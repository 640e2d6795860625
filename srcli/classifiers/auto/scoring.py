"""`auto`'s score on crops: how much more like the leader a probe is than a stranger would be.

    level = log(similarity / cohort) + a weighted lead in votes - penalties

The cohort is the probe's mean similarity to the leader's closest rivals. It sinks with damage, and
rises among look-alikes. `python -m benchmarks.rejection.fit` chooses the constants.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from srcli.arrays import Floats, Ints
from srcli.calibration import Prior

RIVALS = 3
# The score is (1 - exp(-level))^3, so that it lies between 0 and 1.
_POWER = 1 / 3
# The correlation area of a face at the default size.
_USUAL_AREA = 2.1


class Evidence(NamedTuple):
    """What is known of each probe and its leading identity."""

    similarity: Floats
    # The probe's mean similarity to the rivals; 0 without any.
    cohort: Floats
    # The same for the leader's own images; 0 where it has too few rivals, or a backdrop.
    own_cohort: Floats
    # The leader's margin in votes, from 0 to 1, and the number of identities that it is among.
    lead: Floats
    identities: Ints
    # How many cells of the leader's image vary together. It is large for plain shapes and strokes.
    correlation_area: Floats
    # How much farther the probe's colours are from the leader's than its own images are, and the
    # mean of the same for the rivals.
    colour_distance: Floats
    cohort_colour_distance: Floats


@dataclass(frozen=True)
class Scoring:
    """The constants of the score, and of its prior."""

    # A stranger's usual similarity. Rivals who are less like the leader's own images than this are
    # of another kind, as from another camera, and so say little of how a stranger would fare.
    usual_cohort: float = 0.29
    cohort_weight: float = 0.9
    lead_weight: float = 1.6
    # A stranger leads a few identities more easily: among so many, a lead counts half.
    few_identities: float = 3
    # The most that a weighted lead counts over rivals of another kind.
    foreign_lead: float = 0.17
    area_weight: float = 0.4
    colour_weight: float = 0.7

    prior_start: float = 0.13
    prior_excess: float = 0.16
    start_weight: float = 7
    excess_weight: float = 55

    @property
    def prior(self) -> Prior:
        return Prior(
            _POWER, self.prior_start, self.prior_excess, self.start_weight, self.excess_weight
        )

    def scores(self, evidence: Evidence) -> Floats:
        foreign = evidence.own_cohort < self.usual_cohort
        # Colour may rule out rivals of the same shape, but must not make a probe seem damaged.
        in_colour = evidence.cohort * np.exp(-self.colour_weight * evidence.cohort_colour_distance)
        least = np.where(foreign, self.usual_cohort, evidence.cohort.clip(0.01, self.usual_cohort))
        cohort = np.maximum(in_colour, least)
        lead = evidence.lead * evidence.identities / (evidence.identities + self.few_identities)
        lead = np.where(foreign, np.minimum(lead, self.foreign_lead), lead)
        levels = (
            np.log(np.maximum(evidence.similarity, 1e-6))
            - self.cohort_weight * np.log(cohort)
            + self.lead_weight * lead
            - self.area_weight * np.log(evidence.correlation_area / _USUAL_AREA)
            - self.colour_weight * evidence.colour_distance
        )
        scores: Floats = (-np.expm1(-np.maximum(levels, 0))) ** (1 / _POWER)
        # However like the leader a probe is, a rival as close leaves the answer open.
        return np.minimum(scores, evidence.lead)
