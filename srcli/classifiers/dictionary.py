"""A gallery in a feature space."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from srcli.arrays import Floats, Ints, members_by_class


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Unit-length rows, the atoms, with each class's together and classes in rising order."""

    atoms: Floats
    classes: Ints
    # The length of each row before it was made an atom.
    lengths: Floats

    @property
    def dimension(self) -> int:
        return int(self.atoms.shape[1])

    @cached_property
    def members(self) -> list[Ints]:
        """The atoms of each class."""
        return members_by_class(self.classes)

    @cached_property
    def bounds(self) -> Ints:
        """Class c has the atoms from bounds[c] up to bounds[c + 1]."""
        return np.concatenate([[0], np.cumsum(np.bincount(self.classes))])

    def code_for(self, row: Floats, among: Ints) -> Floats:
        """The least-squares code of `row` that uses only the atoms `among`."""
        code = np.zeros(len(self.atoms))
        code[among] = np.linalg.lstsq(self.atoms[among].T, row)[0]
        return code

    def by_class(self, reduction: np.ufunc, values: Floats) -> Floats:
        """Reduce (probes, atoms) values to (probes, classes)."""
        reduced: Floats = reduction.reduceat(values, self.bounds[:-1], axis=1)
        return reduced
