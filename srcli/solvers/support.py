"""The atoms in use in a sparse code, and the best code on them.

With their Gram matrix G, their correlations b with the signal and their signs s all fixed, the
minimum of |y - Ax|^2 / 2 + penalty |x|_1 is at x = fit - penalty * slope, where G fit = b and
G slope = s. The kernels here take the number of atoms in use as `size`.
"""

from typing import NamedTuple

import numpy as np

from srcli.arrays import Floats, Ints
from srcli.solvers import inverse_factor
from srcli.solvers.compiled import aligned_zeros, inner_kernel

# Rows of Support.values. CORRELATION is with the signal, PRICE with the residual when last priced.
CODE, SIGN, CORRELATION, FIT, SLOPE, PRICE, _COLUMN, _CHANGE = range(8)


class Support(NamedTuple):
    capacity: int
    atoms: Ints
    # The rows named above, with a column for each atom in use.
    values: Floats
    factor: Floats


def empty_support(capacity: int) -> Support:
    # Whole cache lines, and an odd number of them, so that rows don't evict each other.
    room = ((capacity + inverse_factor.SLACK + 7) // 8 | 1) * 8
    atoms = np.zeros(room, np.uint32)
    return Support(capacity, atoms, aligned_zeros(8, room), aligned_zeros(room, room))


@inner_kernel
def dot(values: Floats, size: int, first: int, second: int) -> float:
    """The inner product of two rows of a support's values."""
    total = 0.0
    for i in range(size):
        total += values[first, i] * values[second, i]
    return total


@inner_kernel
def add(support: Support, size: int, gram: Floats, atom: np.uint32, sign: float, b: float) -> None:
    """Put `atom`, whose correlation with the signal is `b`, at the end with a code of zero."""
    _, atoms, values, factor = support
    atoms[size] = atom
    for i in range(size + 1):
        values[_COLUMN, i] = gram[atom, atoms[i]]
    inverse_factor.append(factor, size, values[_COLUMN], values[_CHANGE])
    values[SIGN, size], values[CORRELATION, size] = sign, b
    values[CODE, size] = values[FIT, size] = values[SLOPE, size] = 0
    to_fit = dot(values, size + 1, _CHANGE, CORRELATION)
    to_slope = dot(values, size + 1, _CHANGE, SIGN)
    _shift(values, size + 1, to_fit, to_slope)


@inner_kernel
def drop(support: Support, size: int, position: int) -> None:
    """Take out the atom at `position`; those after it move down."""
    _, atoms, values, factor = support
    inverse_factor.delete(factor, size, position, values[_CHANGE])
    pivot = values[_CHANGE, position]
    _shift(values, size, -values[FIT, position] / pivot, -values[SLOPE, position] / pivot)
    for i in range(position, size - 1):
        atoms[i] = atoms[i + 1]
        for row in range(SLOPE + 1):
            values[row, i] = values[row, i + 1]
    values[CODE, size - 1] = 0


@inner_kernel
def _shift(values: Floats, size: int, to_fit: float, to_slope: float) -> None:
    for i in range(size):
        values[FIT, i] += to_fit * values[_CHANGE, i]
        values[SLOPE, i] += to_slope * values[_CHANGE, i]


@inner_kernel
def refresh(support: Support, size: int) -> None:
    """Solve for the fit and the slope afresh, shedding the rounding of many updates."""
    values, factor = support.values, support.factor
    inverse_factor.solve(factor, size, values[CORRELATION], values[FIT])
    inverse_factor.solve(factor, size, values[SIGN], values[SLOPE])


@inner_kernel
def penalty_at_radius(values: Floats, size: int, energy: float, radius: float) -> float:
    """The penalty at which |y - Ax| = radius, for |y|^2 = energy; 0 if it is out of reach."""
    # |y - Ax|^2 = (energy - b.fit) + penalty^2 s.slope
    spare = radius**2 - energy + dot(values, size, CORRELATION, FIT)
    if radius == 0 or size == 0 or spare <= 0:
        return 0.0
    return float(np.sqrt(spare / dot(values, size, SIGN, SLOPE)))


@inner_kernel
def step_towards_minimum(values: Floats, size: int, penalty: float) -> int:
    """Move the code until a coefficient reaches zero, and return its position; -1 if none did."""
    step, blocking = 1.0, -1
    for i in range(size):
        goal = values[FIT, i] - penalty * values[SLOPE, i]
        if goal * values[SIGN, i] < 0 and values[CODE, i] / (values[CODE, i] - goal) < step:
            step, blocking = values[CODE, i] / (values[CODE, i] - goal), i
    for i in range(size):
        values[CODE, i] += step * (values[FIT, i] - penalty * values[SLOPE, i] - values[CODE, i])
    return blocking
