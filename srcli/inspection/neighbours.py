"""Near neighbours in n log n time, by random projection trees (Dasgupta and Freund, 2008)."""

from collections.abc import Iterator

import numpy as np

from srcli.arrays import Floats, Ints

# Up to this many rows, the search is exact.
_LEAF = 1024
_TREES = 6


def near_neighbours(rows: Floats, count: int) -> Ints:
    """For each unit row, about the `count` closest others in order; itself where none is left."""
    rng = np.random.default_rng(0)
    found = np.repeat(np.arange(len(rows))[:, None], count, axis=1)
    likeness = np.full(found.shape, -2, np.float32)
    for _ in range(_TREES if len(rows) > _LEAF else 1):
        for leaf in _leaves(rows, np.arange(len(rows)), rng):
            products = rows[leaf] @ rows[leaf].T
            np.fill_diagonal(products, -np.inf)
            # Those that an earlier tree found must not be listed twice.
            places = np.searchsorted(leaf, found[leaf]).clip(max=len(leaf) - 1)
            row, column = np.nonzero(leaf[places] == found[leaf])
            products[row, places[row, column]] = -np.inf
            values = np.hstack([likeness[leaf], products])
            names = np.hstack([found[leaf], np.broadcast_to(leaf, products.shape)])
            best = np.argpartition(-values, count - 1, axis=1)[:, :count]
            likeness[leaf], found[leaf] = (np.take_along_axis(a, best, 1) for a in (values, names))
    return np.take_along_axis(found, np.argsort(-likeness, axis=1), 1)


def _leaves(rows: Floats, members: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    """Halve the members across the line between two of them, until the parts are small."""
    if len(members) <= _LEAF:
        yield np.sort(members)
        return
    first, second = rows[rng.choice(members, 2, replace=False)]
    for half in np.array_split(members[np.argsort(rows[members] @ (first - second))], 2):
        yield from _leaves(rows, half, rng)
