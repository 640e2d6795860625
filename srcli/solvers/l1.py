"""The l1 problems of SRC, for many signals on one dictionary."""

import numpy as np

from srcli.arrays import Floats
from srcli.solvers.active_set import Products, improve_codes
from srcli.solvers.principal import principal_directions
from srcli.solvers.problem import Problem, optimality_gap
from srcli.solvers.solution import Solution
from srcli.solvers.working_set import solve_by_working_sets

TOLERANCE = 1e-3
# Up to here, the Gram matrix of all atoms (128 MB) is worth computing once for every signal.
_MOST_SHARED_ATOMS = 4096


class L1Solver:
    """Solves `problem` for each signal's projection on the span of the atoms.

    What lies outside the span no code can fit, so a radius is allowed on top of it.
    """

    def __init__(self, problem: Problem, atoms: Floats) -> None:
        self.problem = problem
        precise = atoms.astype(np.float64)
        self.span = principal_directions(precise, min(atoms.shape)).basis
        shared = len(atoms) <= _MOST_SHARED_ATOMS
        self.gram = precise @ precise.T if shared else None
        self.atoms = precise if shared else atoms

    def solve(self, signals: Floats) -> Solution:
        signals = signals.astype(np.float64)
        if len(self.span) < signals.shape[1]:
            signals = (signals @ self.span.T) @ self.span
        codes = np.zeros((len(signals), len(self.atoms)))
        if self.gram is None:
            gap = solve_by_working_sets(self.problem, self.atoms, signals, codes)
        else:
            products = Products(
                self.gram[None], signals @ self.atoms.T, np.vecdot(signals, signals)
            )
            progress = improve_codes(self.problem, products, codes, len(self.span))
            gap = optimality_gap(self.problem, progress)
        return Solution(codes, gap, gap <= TOLERANCE)
