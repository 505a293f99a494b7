"""Growing past the survey: walks are held in shape by their steps, and tied together where they sound alike."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import LinearOperator, cg, splu

from radiotread.core.arrays import Bools, Floats, Ints, codes
from radiotread.mapping.repair.links import TAIL, Labels, Links

_ROUNDS = 8
_STEP_VARIANCE = 0.1  # m² for each metre walked
_TRANSFORM_VARIANCE = 0.003
# Successive scans err together, so each tie counts for a small share of what its scale suggests.
_TIE_SHARE, _HOLD_SHARE = 1 / 40, 1 / 12
_RANGE = 1.3  # a tie's length, for each metre of scale past the tightest
_NEAR = 0.7
_SURVEY_PULL = 2.5
_SAME_FLOOR = 15.0  # a leg's say in the floor, where a close tie has 1/4


class Ties(NamedTuple):
    """Pairs of places that are about `scale_m` apart."""

    one: Ints
    other: Ints
    scale_m: Floats

    @classmethod
    def of(cls, links: Links, first: int, first_other: int) -> Self:
        """From links whose two ends are numbered from these places."""
        row, rank = np.nonzero(links.present)
        return cls(first + row, first_other + links.rows[row, rank], links.scale_m[row, rank])

    @classmethod
    def join(cls, *parts: "Ties") -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, kept: Bools) -> "Ties":
        return Ties(*(column[kept] for column in self))


class Odometry(NamedTuple):
    """Successive places of a walk, and the steps between them as x + iy."""

    before: Ints
    after: Ints
    steps: Floats
    walk: Ints

    @property
    def variance(self) -> Floats:
        return _STEP_VARIANCE * (np.abs(self.steps) + 0.2)


@dataclass(frozen=True, eq=False)
class Graph:
    """Places at their first guess, which is `deviation_m` from the survey. Only those on a leg may move."""

    start: Labels
    deviation_m: Floats
    odometry: Odometry
    ties: Ties
    tightest_m: float

    @property
    def close_m(self) -> float:
        return 1.4 * self.tightest_m

    def solved(self, knows_north: bool) -> tuple[Labels, Floats]:
        """The places, and how long a chain of steps and loop closures joins each to the survey."""
        if not len(self.odometry.walk):
            return self.start, self.deviation_m
        free = np.isin(np.arange(len(self.deviation_m)), [self.odometry.before, self.odometry.after])
        ties = self.ties.where(free[self.ties.one])
        floor = self._floors(free, ties)
        ties = ties.where(floor[ties.one] == floor[ties.other])
        return Labels(self._places(free, ties, floor, knows_north), floor), self._chain_m(ties)

    def _floors(self, free: Bools, ties: Ties) -> Ints:
        """Belief in each floor spreads from the well-placed scans along steps and loop closures."""
        size, odometry = len(free), self.odometry
        levels, index = np.unique(self.start.floor, return_inverse=True)
        along = _normal(
            _rows(size, (odometry.before, 1), (odometry.after, -1)), np.full(len(odometry.walk), _SAME_FLOOR)
        )
        across = _normal(_rows(size, (ties.one, 1), (ties.other, -1)), (self.close_m / ties.scale_m) ** 6 / 4)
        own = (self.close_m / self.deviation_m) ** 6 + 1e-9
        moving = np.flatnonzero(free)
        starts = [1.0 * (index == level) for level in range(len(levels))]
        beliefs = [_solved(along + sparse.diags_array(own), across, own * start, start, moving) for start in starts]
        floor: Ints = levels[np.argmax(beliefs, 0)]
        return floor

    def _places(self, free: Bools, ties: Ties, floor: Ints, knows_north: bool) -> Floats:
        """Reweighted least squares over the places and, for each walk, a rotation and scale of its steps."""
        odometry, size = self.odometry, len(free)
        walk = codes(odometry.walk)
        walks = int(walk.max()) + 1
        origin = self.start.xy[free].mean(0)
        start = (self.start.xy - origin) @ [1, 1j]
        level = floor[odometry.before] == floor[odometry.after]  # floors need not be drawn over one another
        strides = _rows(size + walks, (odometry.after, 1), (odometry.before, -1), (size + walk, -odometry.steps))
        stiffness = _normal(strides, level / odometry.variance)
        spans = _rows(size + walks, (ties.one, 1), (ties.other, -1))
        overlap = np.vdot(odometry.steps * level, start[odometry.after] - start[odometry.before])
        guess = np.append(start, np.full(walks, 1 if knows_north or not overlap else overlap / abs(overlap)))
        hold_share = _HOLD_SHARE * (floor == self.start.floor) * (self.close_m / self.deviation_m) ** 4 + 1e-7
        tie_share = _TIE_SHARE * (self.close_m / ties.scale_m) ** 2 * np.where(free[ties.other], 1, _SURVEY_PULL)
        # Scans that are only somewhat alike are some way apart. Ties that only pulled would shrink the map.
        length_m = _RANGE * (ties.scale_m - _NEAR * self.tightest_m).clip(0)
        moving, solved = np.flatnonzero(np.append(free, np.ones(walks, bool))), guess
        for round_ in range(_ROUNDS):
            firm = round_ > 1  # the first rounds must be free to undo a bad start
            apart = spans @ solved
            span = apart * np.minimum(length_m / (np.abs(apart) + 1e-6), 3)
            tie = tie_share * _robust(apart - span, ties.scale_m, firm)
            hold = hold_share * _robust(solved[:size] - start, self.close_m, firm)
            hold = np.append(hold, np.full(walks, 1 / _TRANSFORM_VARIANCE))
            force = spans.T @ (tie * span) + hold * guess
            solved = _solved(stiffness + sparse.diags_array(hold), _normal(spans, tie), force, solved, moving)
        xy: Floats = np.column_stack([solved[:size].real, solved[:size].imag]) + origin
        return xy

    def _chain_m(self, ties: Ties) -> Floats:
        odometry, size = self.odometry, len(self.deviation_m)
        variances = np.concatenate([odometry.variance, ties.scale_m**2, self.deviation_m**2])
        ends = (
            np.concatenate([odometry.before, ties.one, np.full(size, size)]),
            np.concatenate([odometry.after, ties.other, np.arange(size)]),
        )
        edges: Any = sparse.csr_array((variances, ends), (size + 1, size + 1))
        chain_m: Floats = np.sqrt(dijkstra(edges, directed=False, indices=[size])[0, :size])
        return chain_m


def _rows(width: int, *terms: tuple[Ints, Floats | int]) -> sparse.csr_array:
    """A matrix with a row for each edge, from the column and the factor of each of its terms."""
    height = len(terms[0][0])
    values = np.concatenate([np.broadcast_to(factor, height) for _, factor in terms])
    at = np.tile(np.arange(height), len(terms)), np.concatenate([columns for columns, _ in terms])
    return sparse.csr_array((values, at), (height, width))


def _normal(rows: sparse.csr_array, weight: Floats) -> Any:
    return rows.conj().T @ (rows * weight[:, None])


def _solved(chains: Any, ties: Any, force: Floats, start: Floats, moving: Ints) -> Floats:
    """Solve (chains + ties) x = force for the moving unknowns.

    Factorising ties would take time cubic in the crowd's density. Chains factorise in linear time and are the stiff
    part, so they precondition conjugate gradients.
    """
    normal = (chains + ties).tocsr()[moving]
    stiff: Any = splu((chains + sparse.diags_array(ties.diagonal())).tocsr()[moving][:, moving].tocsc())
    inverse = LinearOperator(stiff.shape, matvec=stiff.solve, dtype=start.dtype)  # type: ignore[call-overload]
    solved = start.copy()
    solved[moving] += cg(normal[:, moving], force[moving] - normal @ start, rtol=1e-3, maxiter=100, M=inverse)[0]
    return solved


def _robust(miss: Floats, scale_m: Floats | float, firm: bool) -> Floats:
    weight: Floats = 1 / (scale_m**2 + firm * np.abs(miss) ** 2 / TAIL)
    return weight
