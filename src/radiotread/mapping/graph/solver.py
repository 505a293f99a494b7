"""Robust linear least squares over complex unknowns. A position is x + iy, so a rotation and scale is one factor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg, splu

from radiotread.core.arrays import Bools, Floats, Ints

DAMPING = 1e-9  # per m²: keeps an unknown that nothing ties down where it started
_TOLERANCE, _MOST_ITERATIONS = 1e-3, 300


@dataclass(frozen=True, eq=False)
class Factors:
    """Measurements `terms @ unknowns ≈ target`, each with Student's t noise on both axes.

    Measurements that err together each count for a `share` of one.
    """

    terms: sparse.csr_array  # (measurements, unknowns)
    target: Floats
    deviation: Floats
    share: Floats
    tail: float  # degrees of freedom; infinite for Gaussian noise
    chain: bool  # whether they join only neighbours along a walk

    @classmethod
    def of(
        cls,
        unknowns: int,
        terms: Sequence[tuple[Ints, Floats | float]],
        target: Floats | complex,
        deviation: Floats | float,
        share: Floats | float = 1.0,
        *,
        tail: float = np.inf,
        chain: bool = True,
    ) -> Self:
        """Each term gives, for every measurement, an unknown and its coefficient."""
        size = len(terms[0][0])
        values = np.column_stack([np.broadcast_to(coefficient, size) for _, coefficient in terms]).ravel()
        columns = np.column_stack([unknown for unknown, _ in terms]).ravel()
        matrix = sparse.csr_array((values, columns, np.arange(size + 1) * len(terms)), (size, unknowns))
        targets, deviations, shares = (np.broadcast_to(column, size) for column in (target, deviation, share))
        return cls(matrix, targets, deviations, shares, tail, chain)

    def precision(self, unknowns: Floats | None) -> Floats:
        """share / (deviation² + |residual|² / tail), which is Gaussian while there is no estimate."""
        residual = 0 if unknowns is None else np.abs(self.terms @ unknowns - self.target)
        precision: Floats = self.share / (self.deviation**2 + residual**2 / self.tail)
        return precision

    def given(self, unknowns: Floats, free: Bools) -> "Factors":
        """Over the free unknowns alone, with the others held at these values."""
        terms: Any = self.terms[:, np.flatnonzero(free)]
        rows, target = np.flatnonzero(np.diff(terms.indptr)), self.target - self.terms @ np.where(free, 0, unknowns)
        return replace(
            self, terms=terms[rows], target=target[rows], deviation=self.deviation[rows], share=self.share[rows]
        )


class NormalEquations:
    """AᴴWA x = AᴴW b, for the factors' terms A, targets b, and precisions W at some estimate.

    Factorising loop closures would take time cubic in the crowd's density. Chains factorise in linear time and are the
    stiff part, so they precondition conjugate gradients.
    """

    def __init__(self, factors: Sequence[Factors], estimate: Floats | None) -> None:
        self.precision = np.concatenate([some.precision(estimate) for some in factors])
        self.target = np.concatenate([some.target for some in factors])
        chain = np.concatenate([np.full(len(some.target), some.chain) for some in factors])
        terms: Any = sparse.vstack([some.terms for some in factors], "csr")
        self._terms, self._adjoint = terms, terms.conj().T.tocsr()
        chains, closures = (self._adjoint @ (terms * (self.precision * part)[:, None]) for part in (chain, ~chain))
        self._matrix = chains + closures + sparse.eye_array(terms.shape[1]) * DAMPING
        stiff: Any = (chains + sparse.diags_array(closures.diagonal() + DAMPING)).tocsc()
        stiff = splu(stiff, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})  # this order fills in least
        self._inverse = LinearOperator(stiff.shape, matvec=stiff.solve, dtype=self._matrix.dtype)  # type: ignore[call-overload]

    def solved(self, start: Floats, target: Floats | None = None, tolerance: float = _TOLERANCE) -> Floats:
        force = self._adjoint @ (self.precision * (self.target if target is None else target)) + DAMPING * start
        # The chains alone take up the large forces first, which would else hide the weak ones from the tolerance.
        start = start + self._inverse @ (force - self._matrix @ start)
        rest = force - self._matrix @ start
        solved: Floats = start + cg(self._matrix, rest, rtol=tolerance, maxiter=_MOST_ITERATIONS, M=self._inverse)[0]
        return solved

    def misfit(self, estimate: Floats, target: Floats) -> Floats:
        """Each measurement's precision · |residual|²."""
        misfit: Floats = self.precision * np.abs(self._terms @ estimate - target) ** 2
        return misfit

    def noises(self, count: int) -> Iterator[Floats]:
        """Errors of the measurements, each as large as its standard deviation and in any direction."""
        rng, scale = np.random.default_rng(0), 1 / np.sqrt(self.precision + 1e-30)
        return (scale * np.exp(2j * np.pi * rng.random(len(scale))) for _ in range(count))


def solved(factors: Sequence[Factors], start: Floats, rounds: int) -> Floats:
    """Iteratively reweighted least squares, with the weights of the first round taken at the start."""
    for _ in range(rounds):
        start = NormalEquations(factors, start).solved(start)
    return start
