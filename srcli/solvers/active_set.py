"""Exact sparse codes from a Gram matrix, by an active-set method in the manner of Lawson and Hanson.

Add the atom most correlated with the residual; move towards the best code on the atoms in use,
dropping any whose coefficient reaches zero on the way; stop when no correlation passes the
penalty. The penalty comes down in stages, so that few atoms enter only to leave again.
"""

import numpy as np

from srcli.arrays import Floats
from srcli.solvers import pricing
from srcli.solvers import support as in_use
from srcli.solvers.compiled import kernel
from srcli.solvers.pricing import POOL, Pool, empty_pool
from srcli.solvers.problem import Problem, Progress
from srcli.solvers.support import CODE, CORRELATION, Support, empty_support

# Each stage's penalty, as a share of the best correlation outside the support.
_STAGE = 0.4
# Price all atoms again once the pool's best excess over the penalty is down to this share.
_STALE = 0.1
_PRECISION = 1e-7


def improve_codes(
    problem: Problem,
    grams: Floats,
    correlations: Floats,
    energies: Floats,
    codes: Floats,
    rank: int,
) -> Progress:
    """Turn `codes` into the optimal ones, in place.

    `grams` is a stack of AA' for each signal, or of one for all; `correlations` holds Ay and
    `energies` |y|^2; `rank` bounds the rank of A. All are float64.
    """
    count = codes.shape[1]
    capacity = min(count, rank + POOL)
    progress = np.zeros((len(codes), len(Progress._fields)))
    work = empty_support(capacity), empty_pool(capacity), np.zeros(count + -count % POOL)
    _solve_each(problem, grams, correlations, energies, codes, progress, *work)
    return Progress(*progress.T)


@kernel
def _solve_each(
    problem: Problem,
    grams: Floats,
    correlations: Floats,
    energies: Floats,
    codes: Floats,
    progress: Floats,
    support: Support,
    pool: Pool,
    prices: Floats,
) -> None:
    for signal in range(len(codes)):
        gram, b, energy = grams[signal % len(grams)], correlations[signal], energies[signal]
        size = 0
        if energy > problem.radius**2:
            size = _load(support, gram, b, codes[signal])
            size = _solve(problem, gram, b, energy, support, size, pool, prices)
        pricing.correlate(gram, b, support, size, prices)
        top = pricing.pick(pool, prices, problem.nonnegative)
        _unload(support, size, prices, energy, top, codes[signal], progress[signal])


@kernel
def _solve(
    problem: Problem,
    gram: Floats,
    b: Floats,
    energy: float,
    support: Support,
    size: int,
    pool: Pool,
    prices: Floats,
) -> int:
    """Returns the size of the support. If the rounds run out, the gap will show it."""
    stage = penalty = np.inf
    for _ in range(100 + 4 * len(support.atoms)):
        top = _price(gram, b, support, size, pool, prices, problem.nonnegative)
        on_target = penalty > stage or penalty == problem.penalty
        if on_target and top <= _entry_price(problem, penalty):
            break
        stage = min(stage, _STAGE * top if top > problem.rounding else 0.0)
        size, penalty = _use_pool(problem, gram, b, energy, support, size, pool, stage, top)
    return size


@kernel
def _price(
    gram: Floats,
    b: Floats,
    support: Support,
    size: int,
    pool: Pool,
    prices: Floats,
    nonnegative: bool,
) -> float:
    """Refill the pool from all atoms outside the support, and return the best offer."""
    pricing.correlate(gram, b, support, size, prices)
    for i in range(size):
        prices[support.atoms[i]] = 0
    return pricing.pick(pool, prices, nonnegative)


@kernel
def _use_pool(
    problem: Problem,
    gram: Floats,
    b: Floats,
    energy: float,
    support: Support,
    size: int,
    pool: Pool,
    stage: float,
    top: float,
) -> tuple[int, float]:
    """Add candidates while they are worth it. Returns the support's size and the penalty."""
    for i in range(size):
        pricing.load_row(pool, i, gram, support.atoms[i])
    in_use.refresh(support, size)
    while True:
        size, penalty = _settle(problem, energy, support, size, pool, stage)
        place = pricing.best_candidate(pool, b, support.values[CODE], size, problem.nonnegative)
        atom, correlation = np.uint32(pool.atoms[place]), pool.correlations[place]
        worthwhile = max(_entry_price(problem, penalty), penalty + _STALE * (top - penalty))
        if place < 0 or abs(correlation) <= worthwhile or size == len(support.atoms):
            return size, penalty
        pool.offers[place] = 0
        pricing.load_row(pool, size, gram, atom)
        in_use.add(support, size, gram, atom, np.sign(correlation), b[atom])
        size += 1


@kernel
def _settle(
    problem: Problem, energy: float, support: Support, size: int, pool: Pool, stage: float
) -> tuple[int, float]:
    """Reach the best code on the support, or on what is left of it. Returns its size and penalty."""
    while True:
        at_radius = in_use.penalty_at_radius(support.values, size, energy, problem.radius)
        penalty = max(at_radius, problem.penalty, stage)
        blocking = in_use.step_towards_minimum(support.values, size, penalty)
        if blocking < 0:
            return size, penalty
        in_use.drop(support, size, blocking)
        pricing.drop_row(pool, size, blocking)
        size -= 1


@kernel
def _entry_price(problem: Problem, penalty: float) -> float:
    return penalty * (1 + _PRECISION) + problem.rounding


@kernel
def _load(support: Support, gram: Floats, b: Floats, code: Floats) -> int:
    size = 0
    for atom in range(len(code)):
        if code[atom] != 0 and size < len(support.atoms):
            in_use.add(support, size, gram, np.uint32(atom), np.sign(code[atom]), b[atom])
            support.values[CODE, size], code[atom] = code[atom], 0
            size += 1
    return size


@kernel
def _unload(
    support: Support,
    size: int,
    prices: Floats,
    energy: float,
    top: float,
    code: Floats,
    out: Floats,
) -> None:
    """Write the code and its Progress, and leave the support empty."""
    l1_norm, y_dot_r, ax_dot_r = 0.0, energy, 0.0
    for i in range(size):
        atom, x = support.atoms[i], support.values[CODE, i]
        code[atom] = x
        l1_norm += abs(x)
        y_dot_r -= x * support.values[CORRELATION, i]
        ax_dot_r += x * prices[atom]
        support.factor[i, : i + 1] = 0
    out[0], out[1], out[2], out[3] = l1_norm, y_dot_r, y_dot_r - ax_dot_r, top
