"""Non-negative sparse representation (He, Hu, Zheng and Guo, 2010, equation 14)."""

from dataclasses import dataclass

from srcli.classifiers.base import RowClassifier, RowMethod
from srcli.classifiers.dictionary import Dictionary


@dataclass(frozen=True)
class NonNegative(RowMethod):
    """min |y - Ax| subject to x >= 0, which is sparse without a penalty."""

    name = "nsr"

    def fit_rows(self, dictionary: Dictionary) -> RowClassifier:
        from srcli.classifiers.coding import judge_codes
        from srcli.solvers.nonnegative import solve_nonnegative

        atoms = dictionary.atoms
        return lambda probes: judge_codes(dictionary, probes, solve_nonnegative(atoms, probes))
