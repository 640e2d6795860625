"""`auto`'s score on crops: how much more like the leader a probe is than a stranger would be.

    level = log(similarity / cohort) + a weighted lead in votes - penalties

The cohort is the probe's mean similarity to the leader's closest rivals. It sinks with damage, and
rises among look-alikes. `python -m benchmarks.rejection.fit` fits the weights and the prior.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from srcli.arrays import Floats, Ints
from srcli.calibration import Prior

RIVALS = 3
# The score is (1 - exp(-level))^5, from 0 to 1. The exponent changes no decision under `far`. It
# keeps strangers' scores low, so that a fixed `threshold` of any release stays as safe.
_EXPONENT = 5
# The correlation area of a face at the default size, and the most that counts.
_USUAL_AREA, _LARGEST_AREA = 2.1, 2.8


class Evidence(NamedTuple):
    """What is known of each probe and its leading identity."""

    # With the leader's best image; and the most of it that counts, if that may have a background.
    similarity: Floats
    most_similarity: Floats
    # The cosine of the two outlines, which is high where pose, framing and light are the same.
    framing: Floats
    # The probe's mean similarity to the rivals; 0 without any.
    cohort: Floats
    # The same for the leader's own images; 0 where it has too few rivals, or a background.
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

    @classmethod
    def of_nobody(cls) -> "Evidence":
        return cls(*np.zeros((len(cls._fields), 0)))

    def without_rivals(self) -> "Evidence":
        """As it would be if the leader were the only identity."""
        none, one = np.zeros(len(self.lead)), np.ones(len(self.lead), int)
        return self._replace(
            cohort=none, own_cohort=none, lead=none + 1, identities=one, cohort_colour_distance=none
        )


@dataclass(frozen=True)
class Scoring:
    """The constants of the score, and of its prior."""

    # Rivals who are less like the leader's own images than this are foreign, as from another
    # camera, and say little of how a stranger would fare. A stranger's usual cohort then stands in.
    comparable_cohort: float = 0.26
    usual_cohort: float = 0.29
    # With no rival at all, it is at least this share of the framing: light can make strangers
    # alike.
    framing_share: float = 0.42
    lead_weight: float = 1.6
    # A stranger leads a few identities more easily: among so many, a lead counts half.
    few_identities: float = 2.4
    # The most that a lead adds: less over foreign rivals, whom a stranger leads as easily.
    most_lead: float = 0.5
    most_foreign_lead: float = 0.26
    # Chance agreement grows with the root of the correlation area.
    area_weight: float = 0.5
    colour_weight: float = 2.1

    prior_start: float = 0.183
    prior_excess: float = 0.181
    start_weight: float = 5.9
    excess_weight: float = 18

    @property
    def prior(self) -> Prior:
        weights = self.start_weight, self.excess_weight
        return Prior(1 / _EXPONENT, self.prior_start, self.prior_excess, *weights)

    def scores(self, evidence: Evidence) -> Floats:
        foreign = evidence.own_cohort < self.comparable_cohort
        # Colour may rule out rivals of the same shape, but must not make a probe seem damaged.
        in_colour = evidence.cohort * np.exp(-self.colour_weight * evidence.cohort_colour_distance)
        alone = evidence.identities == 1
        usual = np.maximum(self.usual_cohort, alone * self.framing_share * evidence.framing)
        least = np.where(foreign, usual, evidence.cohort.clip(0.01, self.usual_cohort))
        cohort = np.maximum(in_colour, least)
        share = evidence.identities / (evidence.identities + self.few_identities)
        lead = self.lead_weight * share * evidence.lead
        lead = np.minimum(lead, np.where(foreign, self.most_foreign_lead, self.most_lead))
        area = np.minimum(evidence.correlation_area, _LARGEST_AREA) / _USUAL_AREA
        levels = (
            np.log(evidence.similarity.clip(1e-6, evidence.most_similarity.clip(1e-6)) / cohort)
            + lead
            - self.area_weight * np.log(area)
            - self.colour_weight * evidence.colour_distance
        )
        # However like the leader a probe is, a rival as close leaves the answer open.
        confidence: Floats = np.minimum(-np.expm1(-np.maximum(levels, 0)), np.cbrt(evidence.lead))
        return confidence**_EXPONENT
