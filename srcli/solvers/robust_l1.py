"""Sparse codes under sparse errors: min |x|_1 + |e|_1 subject to Ax + e = y, or its lasso form.

Most pixels end up in e, far too many atoms for an active-set method. Douglas-Rachford splitting
(ADMM) takes a few hundred rounds instead, each of them matrix products over the whole batch.
"""

import numpy as np

from srcli.arrays import Floats
from srcli.solvers.problem import relative_gap
from srcli.solvers.solution import Solution

TOLERANCE = 0.005
_MOST_CHECKS = 250
_ROUNDS_A_CHECK = 20
# These three change the number of rounds, not the answer: the step for e times the root of the
# number of atoms, the step for x as a multiple of that, and the over-relaxation.
_STEP = 0.16
_CODE_STEP = 6.0
_RELAXATION = 1.8


class RobustL1Solver:
    """For signals of unit length. With a penalty: min |y - Ax - e|^2 / 2 + penalty |x, e|_1."""

    def __init__(self, atoms: Floats, penalty: float = 0.0) -> None:
        self.atoms = atoms
        self.penalty = penalty
        self.step = _STEP / len(atoms) ** 0.5
        self.softness = 1 + penalty / self.step
        self.weight = _CODE_STEP / self.softness
        # Either Gram matrix gives the projection; the smaller is cheaper.
        self.few_atoms = len(atoms) < atoms.shape[1]
        side = (atoms if self.few_atoms else atoms.T).astype(np.float64)
        inverse = np.linalg.inv(np.eye(len(side)) + self.weight * (side @ side.T))
        self.inverse = inverse.astype(np.float32)

    def solve(self, signals: Floats) -> Solution:
        codes = np.zeros((len(signals), len(self.atoms)), np.float32)
        gap = np.ones(len(signals))
        live = np.arange(len(signals))
        y, x, e = signals, codes.copy(), np.zeros_like(signals)
        for _ in range(_MOST_CHECKS):
            for _ in range(_ROUNDS_A_CHECK):
                multipliers = self._advance(y, x, e)
            codes[live] = shrink(x, _CODE_STEP * self.step)
            gap[live] = self._gap(y, codes[live], multipliers)
            unfinished = gap[live] > TOLERANCE
            live, y, x, e = live[unfinished], y[unfinished], x[unfinished], e[unfinished]
            if not len(live):
                break
        return Solution(codes, gap, gap <= TOLERANCE)

    def errors(self, signals: Floats, codes: Floats) -> Floats:
        """The best e for each code."""
        return shrink(signals - codes @ self.atoms, self.penalty)

    def _advance(self, y: Floats, x: Floats, e: Floats) -> Floats:
        """One round, in place on the split variables; returns the estimate of the dual solution."""
        x_cut = np.clip(x, -_CODE_STEP * self.step, _CODE_STEP * self.step)
        e_cut = np.clip(e, -self.step, self.step)
        x_move, e_move = self._project(x - 2 * x_cut, y - e + 2 * e_cut)
        x += _RELAXATION * (x_move - x_cut)
        e += _RELAXATION * (e_move - e_cut)
        return e_move / self.step

    def _project(self, x: Floats, target: Floats) -> tuple[Floats, Floats]:
        """The least moves of x and of e that make Ax meet `target`, which is y - e."""
        if self.few_atoms:
            moved = (x + self.weight * (target @ self.atoms.T)) @ self.inverse
            return moved - x, (target - moved @ self.atoms) / self.softness
        shortfall = (target - x @ self.atoms) @ self.inverse
        return self.weight * (shortfall @ self.atoms.T), shortfall / self.softness

    def _gap(self, y: Floats, codes: Floats, v: Floats) -> Floats:
        # The dual is max y.v - penalty |v|^2 / 2 subject to |v| <= 1 and |A'v| <= 1.
        misfit = np.abs(y - codes @ self.atoms)
        # A pixel costs its misfit less half the penalty, or the square over twice the penalty.
        quadratic = np.minimum(misfit, self.penalty)
        smoothing = np.vecdot(quadratic, quadratic) / (2 * self.penalty or 1)
        primal = np.abs(codes).sum(axis=1) + (misfit - quadratic).sum(axis=1) + smoothing
        excess = np.maximum(np.abs(v).max(axis=1), np.abs(v @ self.atoms.T).max(axis=1))
        v = v / np.maximum(excess, 1)[:, None]
        return relative_gap(primal, np.vecdot(y, v) - self.penalty / 2 * np.vecdot(v, v))


def shrink(values: Floats, amount: float) -> Floats:
    """Soft thresholding, the proximal map of the l1 norm."""
    return values - np.clip(values, -amount, amount)
