"""How often the ranking is right. Only members' probes count, and rejection plays no part."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from srcli.arrays import Floats, Ints
from srcli.evaluation.outcomes import Outcomes

_NORMAL_95 = 1.959964


class Confusion(NamedTuple):
    truth: int
    taken_for: int
    probes: int


def accuracy(outcomes: Outcomes) -> float:
    return float(outcomes.correct[outcomes.member].mean())


def spread(outcomes: Outcomes) -> float | None:
    """The standard deviation of accuracy between repeats or, within a single one, its folds."""
    runs = outcomes.repeat if outcomes.repeat.any() else outcomes.fold
    probes, correct = _tally(runs, outcomes)
    # Folds of one probe each, as in leave-one-out, have no accuracy to speak of.
    if np.count_nonzero(probes) < 2 or (probes.max() == 1 and runs is outcomes.fold):
        return None
    return float(np.std(correct[probes > 0] / probes[probes > 0], ddof=1))


def confidence_interval(outcomes: Outcomes) -> tuple[float, float]:
    """Wilson's 95% interval. A picture counts once: probing it again is no new evidence."""
    share, count = accuracy(outcomes), len(np.unique(outcomes.image[outcomes.member]))
    pull = _NORMAL_95**2 / count
    centre = share + pull / 2
    radius = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (centre - radius) / (1 + pull), (centre + radius) / (1 + pull)
    # Rounding must not push an end past 0, 1 or the accuracy itself.
    return max(0.0, min(low, share)), min(1.0, max(high, share))


def cumulative_match(outcomes: Outcomes, top: int) -> Floats:
    """For k from 1 to `top`, the share of probes whose identity is among the first k."""
    ranks = outcomes.rank[outcomes.member]
    shares: Floats = np.cumsum(np.bincount(ranks, minlength=top + 1)[1 : top + 1]) / len(ranks)
    return shares


def by_class(outcomes: Outcomes, classes: Ints) -> tuple[Ints, Ints]:
    """Each class's number of probes, and of those that were recognised."""
    return _tally(classes[outcomes.image], outcomes)


def confusions(outcomes: Outcomes, classes: Ints) -> list[Confusion]:
    """Every mistake that was made, the commonest first."""
    wrong = outcomes.member & ~outcomes.correct
    pairs = zip(classes[outcomes.image[wrong]].tolist(), outcomes.best[wrong].tolist(), strict=True)
    return [Confusion(*pair, count) for pair, count in Counter(pairs).most_common()]


def _tally(groups: Ints, outcomes: Outcomes) -> tuple[Ints, Ints]:
    probes = np.bincount(groups[outcomes.member])
    return probes, np.bincount(groups[outcomes.correct], minlength=len(probes))
