"""Sparse representation-based classification (Wright, Yang, Ganesh, Sastry and Ma, 2009)."""

from dataclasses import dataclass

from srcli.classifiers.base import RowClassifier, RowMethod
from srcli.classifiers.dictionary import Dictionary
from srcli.datasets.labelled import LabelledImages
from srcli.errors import SrcliError
from srcli.solvers.principal import principal_memory
from srcli.solvers.problem import basis_pursuit, lasso

_USUAL_EPSILON = 0.05


@dataclass(frozen=True)
class SparseRepresentation(RowMethod):
    # min |x|_1 subject to |y - Ax| <= epsilon; 0 asks for equality.
    epsilon: float = _USUAL_EPSILON
    # Above 0, the lasso instead: min |y - Ax|^2 / 2 + lambda |x|_1.
    lambda_: float = 0.0

    name = "src"

    def __post_init__(self) -> None:
        if self.lambda_ and self.epsilon != _USUAL_EPSILON:
            raise SrcliError("src takes epsilon or lambda, not both; keep one")
        if max(self.epsilon, self.lambda_) >= 1:
            raise SrcliError("src's epsilon and lambda must be under 1, or every code is zero")

    def memory(self, gallery: LabelledImages, dimension: int) -> int:
        # The atoms in float64, and their span.
        return 8 * len(gallery) * dimension + principal_memory((len(gallery), dimension), dimension)

    def fit_rows(self, dictionary: Dictionary) -> RowClassifier:
        from srcli.classifiers.coding import judge_codes
        from srcli.solvers.l1 import L1Solver

        problem = lasso(self.lambda_) if self.lambda_ else basis_pursuit(self.epsilon)
        solver = L1Solver(problem, dictionary.atoms)
        return lambda probes: judge_codes(dictionary, probes, solver.solve(probes))
