"""Exact sparse codes from a Gram matrix, by an active-set method after Lawson and Hanson.

Add the atom most correlated with the residual; move towards the best code on the atoms in use,
dropping any whose coefficient reaches zero on the way; stop when no correlation passes the
penalty. The penalty comes down in stages, so that few atoms enter only to leave again.
"""

from typing import NamedTuple

import numpy as np

from srcli.arrays import Floats
from srcli.solvers import pricing
from srcli.solvers import support as in_use
from srcli.solvers.compiled import inner_kernel
from srcli.solvers.pricing import POOL, Pool, empty_pool
from srcli.solvers.problem import Problem, Progress
from srcli.solvers.support import CODE, CORRELATION, PRICE, Support, empty_support

# Each stage's penalty, as a share of the best correlation outside the support.
_STAGE = 0.4
# Price all atoms again once the pool's best excess over the penalty is down to this share.
_STALE = 0.1
_PRECISION = 1e-7


class Products(NamedTuple):
    """The inner products that define a batch of problems, in float64."""

    # A stack of Gram matrices: one for each signal, or one for all.
    grams: Floats
    # For each signal, its inner products with the atoms and with itself.
    correlations: Floats
    energies: Floats


class _Task(NamedTuple):
    problem: Problem
    gram: Floats
    b: Floats
    energy: float


def improve_codes(problem: Problem, products: Products, codes: Floats, rank: int) -> Progress:
    """Turn `codes` into the optimal ones, in place. `rank` bounds that of the atoms."""
    count = codes.shape[1]
    support, pool = empty_support(min(count, rank + POOL)), empty_pool(count)
    progress = np.zeros((len(codes), len(Progress._fields)))
    _solve_each(problem, products, codes, progress, support, pool)
    return Progress(*progress.T)


@inner_kernel
def _solve_each(
    problem: Problem, products: Products, codes: Floats, out: Floats, support: Support, pool: Pool
) -> None:
    grams, correlations, energies = products
    for signal in range(len(codes)):
        task = _Task(problem, grams[signal % len(grams)], correlations[signal], energies[signal])
        size, top = _solve(task, support, _load(task, support, codes[signal]), pool)
        _unload(task, support, size, top, codes[signal], out[signal])


@inner_kernel
def _solve(task: _Task, support: Support, size: int, pool: Pool) -> tuple[int, float]:
    """Returns the size of the support, and the best offer outside it."""
    problem, gram, b, energy = task
    rounds_left = 100 + 4 * support.capacity if energy > problem.radius**2 else 0
    stage = penalty = np.inf
    while True:
        top = pricing.refill(pool, gram, b, support, size, problem.signed)
        on_target = penalty > stage or penalty == problem.penalty
        # If it is the rounds that run out, the gap will show it.
        if rounds_left == 0 or (on_target and top <= _entry_price(problem, penalty)):
            return size, top
        stage = min(stage, _STAGE * top if top > problem.rounding else 0.0)
        size, penalty = _use_pool(task, support, size, pool, stage, top)
        rounds_left -= 1


@inner_kernel
def _use_pool(
    task: _Task, support: Support, size: int, pool: Pool, stage: float, top: float
) -> tuple[int, float]:
    """Add candidates while they are worth it. Returns the support's size and the penalty."""
    for i in range(size):
        pricing.load_row(pool, task.gram, support.atoms[i])
    in_use.refresh(support, size)
    while True:
        size, penalty = _settle(task, support, size, stage)
        place = pricing.best_candidate(pool, support, size, task.problem.signed)
        atom, correlation = np.uint32(pool.atoms[place]), pool.correlations[place]
        worthwhile = max(_entry_price(task.problem, penalty), penalty + _STALE * (top - penalty))
        if place < 0 or abs(correlation) <= worthwhile or size == support.capacity:
            return size, penalty
        pool.offers[place] = 0
        pricing.load_row(pool, task.gram, atom)
        in_use.add(support, size, task.gram, atom, np.sign(correlation), task.b[atom])
        size += 1


@inner_kernel
def _settle(task: _Task, support: Support, size: int, stage: float) -> tuple[int, float]:
    """Reach the best code on the support, or on what is left of it. Returns size and penalty."""
    while True:
        at_radius = in_use.penalty_at_radius(support.values, size, task.energy, task.problem.radius)
        penalty = max(at_radius, task.problem.penalty, stage)
        blocking = in_use.step_towards_minimum(support.values, size, penalty)
        if blocking < 0:
            return size, penalty
        in_use.drop(support, size, blocking)
        size -= 1


@inner_kernel
def _entry_price(problem: Problem, penalty: float) -> float:
    return penalty * (1 + _PRECISION) + problem.rounding


@inner_kernel
def _load(task: _Task, support: Support, code: Floats) -> int:
    """Move a starting code into the support, and return its size."""
    size = 0
    for atom in range(len(code)):
        if code[atom] != 0 and size < support.capacity:
            in_use.add(support, size, task.gram, np.uint32(atom), np.sign(code[atom]), task.b[atom])
            support.values[CODE, size], code[atom] = code[atom], 0
            size += 1
    return size


@inner_kernel
def _unload(
    task: _Task, support: Support, size: int, top: float, code: Floats, out: Floats
) -> None:
    """Write the code and its Progress, and leave the support empty."""
    values = support.values
    y_dot_r = task.energy - in_use.dot(values, size, CODE, CORRELATION)
    r_dot_r = y_dot_r - in_use.dot(values, size, CODE, PRICE)
    l1_norm = 0.0
    for i in range(size):
        code[support.atoms[i]] = values[CODE, i]
        l1_norm += abs(values[CODE, i])
        top = max(top, pricing.offer(values[PRICE, i], task.problem.signed))
        values[CODE, i] = 0
        support.factor[i, : i + 1] = 0
    out[0], out[1], out[2], out[3] = l1_norm, y_dot_r, r_dot_r, top
