"""Find the atoms that a sparse code lacks: those most correlated with its residual.

Correlating every atom is the costly step, so each such pass picks a small pool of candidates,
and many atoms are then added from the pool alone.
"""

from typing import NamedTuple

import numpy as np

from srcli.arrays import Floats, Ints
from srcli.solvers.compiled import aligned_zeros, inner_kernel
from srcli.solvers.support import CODE, PRICE, Support

POOL = 32


class Pool(NamedTuple):
    # Every atom's correlation with the residual, padded with zeros to a multiple of POOL.
    prices: Floats
    # The candidates, and what each offered when it was picked: 0 once used, or for nobody.
    atoms: Ints
    offers: Floats
    # The candidates' columns of the Gram matrix (in the support's rows alone) and of b = Ay.
    gram: Floats
    b: Floats
    correlations: Floats


def empty_pool(atom_count: int) -> Pool:
    prices = aligned_zeros(atom_count + -atom_count % POOL)
    offers, b, correlations = aligned_zeros(3, POOL)
    gram = aligned_zeros(atom_count, POOL)
    return Pool(prices, np.zeros(POOL, np.uint64), offers, gram, b, correlations)


@inner_kernel
def refill(pool: Pool, gram: Floats, b: Floats, support: Support, size: int, signed: bool) -> float:
    """Price all atoms, pick candidates from outside the support, and return the best offer."""
    _correlate(gram, b, support, size, pool.prices)
    for i in range(size):
        support.values[PRICE, i] = pool.prices[support.atoms[i]]
        pool.prices[support.atoms[i]] = 0
    _pick(pool.prices, pool.atoms, pool.offers, signed)
    top = 0.0
    for place in range(POOL):
        pool.b[place] = b[pool.atoms[place]]
        top = max(top, pool.offers[place])
    return top


@inner_kernel
def load_row(pool: Pool, gram: Floats, atom: np.uint32) -> None:
    """Note the inner products of the candidates with an atom of the support."""
    for place in range(POOL):
        pool.gram[atom, place] = gram[atom, pool.atoms[place]]


@inner_kernel
def best_candidate(pool: Pool, support: Support, size: int, signed: bool) -> int:
    """Bring the candidates' correlations up to date; return the place of the best unused, or -1."""
    _correlate(pool.gram, pool.b, support, size, pool.correlations)
    best, best_place = 0.0, -1
    for place in range(POOL):
        value = offer(pool.correlations[place], signed) if pool.offers[place] > 0 else 0.0
        if value > best:
            best, best_place = value, place
    return best_place


@inner_kernel
def offer(correlation: float, signed: bool) -> float:
    """How fast an atom would lower the squared residual, with the sign that it may take."""
    return abs(correlation) if signed else correlation


@inner_kernel
def _correlate(gram: Floats, b: Floats, support: Support, size: int, out: Floats) -> None:
    """Set out = b - G x."""
    atoms, x = support.atoms, support.values[CODE]
    for j in range(len(b)):
        out[j] = b[j]
    # Four rows at a time share their loads and stores of `out`. Past the support, x is zero.
    for i in range(0, size, 4):
        p, q, r, s = atoms[i], atoms[i + 1], atoms[i + 2], atoms[i + 3]
        xp, xq, xr, xs = x[i], x[i + 1], x[i + 2], x[i + 3]
        for j in range(len(b)):
            out[j] -= xp * gram[p, j] + xq * gram[q, j] + xr * gram[r, j] + xs * gram[s, j]


@inner_kernel
def _pick(prices: Floats, atoms: Ints, offers: Floats, signed: bool) -> None:
    # Place i takes the best of every POOL-th atom from i: no sorting, and a class's atoms,
    # which lie together, don't compete for a place.
    atoms[:] = 0
    offers[:] = 0
    for start in range(0, len(prices), POOL):
        run = prices[start:]
        for i in range(len(offers)):
            value = offer(run[i], signed)
            atoms[i] = np.uint64(start + i) if value > offers[i] else atoms[i]
            offers[i] = value if value > offers[i] else offers[i]
