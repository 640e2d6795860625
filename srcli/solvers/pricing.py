"""Find the atoms that a sparse code lacks: those most correlated with its residual.

Correlating every atom is the costly step, so each such pass picks a small pool of candidates,
and many atoms are then added from the pool alone.
"""

from typing import NamedTuple

import numpy as np

from srcli.arrays import Floats, Ints
from srcli.solvers.compiled import kernel
from srcli.solvers.support import CODE, Support

POOL = 32


class Pool(NamedTuple):
    atoms: Ints
    # What each candidate offered when it was picked; 0 once it is used, and for an empty place.
    offers: Floats
    # For each atom of the support, its inner products with the candidates.
    gram: Floats
    correlations: Floats


def empty_pool(capacity: int) -> Pool:
    return Pool(
        np.zeros(POOL, np.uint64), np.zeros(POOL), np.zeros((capacity, POOL)), np.zeros(POOL)
    )


@kernel
def correlate(gram: Floats, b: Floats, support: Support, size: int, out: Floats) -> None:
    """Set out = b - G x, each atom's correlation with the residual."""
    atoms, x = support.atoms, support.values[CODE]
    for j in range(len(b)):
        out[j] = b[j]
    whole = size - size % 4
    # Four rows at a time share their loads and stores of `out`.
    for i in range(0, whole, 4):
        p, q, r, s = atoms[i], atoms[i + 1], atoms[i + 2], atoms[i + 3]
        xp, xq, xr, xs = x[i], x[i + 1], x[i + 2], x[i + 3]
        for j in range(len(b)):
            out[j] -= xp * gram[p, j] + xq * gram[q, j] + xr * gram[r, j] + xs * gram[s, j]
    for i in range(whole, size):
        p, xp = atoms[i], x[i]
        for j in range(len(b)):
            out[j] -= xp * gram[p, j]


@kernel
def offer(correlation: float, nonnegative: bool) -> float:
    """How fast an atom would lower the squared residual, with the sign that it may take."""
    return correlation if nonnegative else abs(correlation)


@kernel
def pick(pool: Pool, correlations: Floats, nonnegative: bool) -> float:
    """Fill the pool and return the best offer. The length of `correlations` is a multiple of POOL."""
    # Place i takes the best of every POOL-th atom from i: no sorting, and a class's atoms,
    # which lie together, don't compete for a place.
    atoms, offers = pool.atoms, pool.offers
    atoms[:] = 0
    offers[:] = 0
    for start in range(0, len(correlations), POOL):
        run = correlations[start:]
        for i in range(len(offers)):
            value = offer(run[i], nonnegative)
            atoms[i] = np.uint64(start + i) if value > offers[i] else atoms[i]
            offers[i] = value if value > offers[i] else offers[i]
    return float(offers.max())


@kernel
def load_row(pool: Pool, position: int, gram: Floats, atom: int) -> None:
    """Note the inner products of the candidates with the support's `atom` at `position`."""
    for i in range(POOL):
        pool.gram[position, i] = gram[atom, pool.atoms[i]]


@kernel
def drop_row(pool: Pool, size: int, position: int) -> None:
    for row in range(position, size - 1):
        for i in range(POOL):
            pool.gram[row, i] = pool.gram[row + 1, i]


@kernel
def best_candidate(pool: Pool, b: Floats, x: Floats, size: int, nonnegative: bool) -> int:
    """Bring the candidates' correlations up to date; return the place of the best unused, or -1."""
    atoms, offers, gram, correlations = pool
    for i in range(POOL):
        correlations[i] = b[atoms[i]]
    for row in range(size):
        weight = x[row]
        for i in range(len(correlations)):
            correlations[i] -= weight * gram[row, i]
    best, place = 0.0, -1
    for i in range(POOL):
        if offers[i] > 0 and offer(correlations[i], nonnegative) > best:
            best, place = offer(correlations[i], nonnegative), i
    return place
