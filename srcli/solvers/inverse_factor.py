"""A lower triangle M with M'M = inverse(G), updated as the Gram matrix G gains and loses atoms.

With the inverse of the Cholesky factor, a solve is one pass over the rows, none of which waits for
another. Everything outside the triangle is zero, for SLACK rows and columns past its end.
"""

import numpy as np

from srcli.arrays import Floats
from srcli.solvers.compiled import inner_kernel

SLACK = 4
# An atom inside the span of the others is treated as lying this far out (squared). The step that
# follows is then a long one along the dependency, which ends by exchanging it for another atom.
_LEAST_PIVOT = 1e-11


@inner_kernel
def solve(factor: Floats, size: int, vector: Floats, result: Floats) -> float:
    """Set result = inverse(G) vector, and return vector . result."""
    result[: size + SLACK] = 0
    total = 0.0
    # Four rows at a time share their loads of `vector` and `result`.
    for a in range(0, size, 4):
        b, c, d = a + 1, a + 2, a + 3
        wa = wb = wc = wd = 0.0
        for j in range(a + 4):
            wa += factor[a, j] * vector[j]
            wb += factor[b, j] * vector[j]
            wc += factor[c, j] * vector[j]
            wd += factor[d, j] * vector[j]
        for j in range(a + 4):
            result[j] += (
                wa * factor[a, j] + wb * factor[b, j] + wc * factor[c, j] + wd * factor[d, j]
            )
        total += wa * wa + wb * wb + wc * wc + wd * wd
    return total


@inner_kernel
def append(factor: Floats, size: int, column: Floats, change: Floats) -> None:
    """Give G a last `column`, of size + 1 entries. Its inverse gains change change'."""
    explained = solve(factor, size, column, change)
    scale = 1 / np.sqrt(max(column[size] - explained, _LEAST_PIVOT))
    change[size] = -1
    for j in range(size + 1):
        change[j] *= -scale
        factor[size, j] = change[j]


@inner_kernel
def delete(factor: Floats, size: int, position: int, change: Floats) -> None:
    """Take an atom out of G. Its inverse loses change change', in the old numbering."""
    for j in range(size):
        change[j] = factor[position, j]
    # Givens rotations gather the atom's column into `change` while the rows move up and close up.
    for row in range(position + 1, size):
        length = np.sqrt(change[position] ** 2 + factor[row, position] ** 2)
        cos, sin = change[position] / length, factor[row, position] / length
        change[position] = length
        _rotate(factor[row], change, factor[row - 1], position, cos, sin)
        after = position + 1
        moved = factor[row - 1, position:]
        _rotate(factor[row, after:], change[after:], moved, row - position, cos, sin)
    factor[size - 1, :size] = 0


@inner_kernel
def _rotate(row: Floats, carry: Floats, out: Floats, count: int, cos: float, sin: float) -> None:
    for j in range(count):
        value = row[j]
        out[j] = cos * value - sin * carry[j]
        carry[j] = cos * carry[j] + sin * value
