"""The unknowns and the factors of the pose graph."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, codes
from radiotread.mapping.graph.closures import Closures
from radiotread.mapping.graph.nodes import Fixed, Nodes
from radiotread.mapping.graph.solver import Factors

STEP_VARIANCE = 0.03  # m² on each axis, for each metre walked
SPEED_M_S = 2.0  # looser than a walker, since steadiness asks the same again
SWERVE = 0.35  # m/s that a velocity wanders in a second, as a random walk
SWAY_M = 0.05  # of a phone that is held still
GAIT_DEVIATION = 0.2  # between stretches, as a share of the step and in radians
TIED_GAIT_DEVIATION = 0.05  # loop closures only pull, and would shrink walks that were as free as that
CLOSURE_SHARE = 0.1  # successive scans err together
OTHER_FLOOR_SHARE = 1e-4  # floors need not be drawn over one another
TAIL = 3.0  # degrees of freedom of a walk without steps, whose times may be wrong
FAR_TAIL = 30.0  # of labels and closures: one that is metres off is seldom false, and is what holds a sparse part


@dataclass(frozen=True, eq=False)
class Graph:
    """The unknowns are each node's position z = x + iy about `origin`, each stretch's similarity transform s, and
    last the transform r that all stretches share. The factors are, in this order,

        label or fix    zᵢ ≈ where it says
        odometry        zⱼ - zᵢ ≈ s · steps       for successive nodes of a walk with steps
        smoothness      zⱼ - zᵢ ≈ 0               for those of a walk without
        steadiness      vⱼ - vᵢ ≈ 0               for the velocities between those
        gait            s ≈ r
        loop closure    zⱼ - zᵢ ≈ 0               for scans of different stretches that sound alike
    """

    factors: list[Factors]
    start: Floats
    free: Bools
    origin: complex  # among the known places, so that the solver's tolerance does not depend on the frame
    nodes: int

    @classmethod
    def of(cls, nodes: Nodes, floor: Ints, fixed: Fixed, closures: Closures) -> Self:
        scans, size, (before, after) = nodes.scans, len(nodes), nodes.successive
        origin = complex(np.vstack([scans.xy[~nodes.free], fixed.xy]).mean(0) @ [1, 1j])
        steps = nodes.reckoned[after] - nodes.reckoned[before]
        stepped = np.isfinite(steps) & (np.bincount(nodes.stretch, nodes.free) > 0)[nodes.stretch[before]]
        transform = size + codes(nodes.stretch[before[stepped]])
        common = transform.max(initial=size - 1) + 1
        transforms, factors = np.arange(size, common), partial(Factors.of, common + 1)

        joined = np.where(floor[before] == floor[after], 1, OTHER_FLOOR_SHARE)
        step_m = np.sqrt(STEP_VARIANCE * np.abs(steps) + SWAY_M**2)
        gap_s = (scans.time_ms[after] - scans.time_ms[before]) / 1000 + SWAY_M / SPEED_M_S
        odometry = [(after[stepped], 1.0), (before[stepped], -1.0), (transform, -steps[stepped])]
        smoothness = [(after[~stepped], 1.0), (before[~stepped], -1.0)]
        bend = np.flatnonzero(
            (after[:-1] == before[1:]) & ~stepped[:-1] & ~stepped[1:] & (joined[:-1] + joined[1:] == 2)
        )
        early, late = 1 / gap_s[bend], 1 / gap_s[bend + 1]
        steadiness = [(before[bend], early), (after[bend], -early - late), (after[bend + 1], late)]
        gait = [(transforms, 1.0), (np.full(len(transforms), common), -1.0)]
        one, other, _, apart_m, share = closures
        share = share * np.where(floor[one] == floor[other], 1, OTHER_FLOOR_SHARE)
        return cls(
            [
                factors(
                    [(fixed.node, 1.0)], fixed.xy @ [1, 1j] - origin, fixed.deviation_m, fixed.share, tail=FAR_TAIL
                ),
                factors(odometry, 0, step_m[stepped], joined[stepped]),
                factors(smoothness, 0, SPEED_M_S * gap_s[~stepped], joined[~stepped], tail=TAIL),
                factors(steadiness, 0, SWERVE * np.sqrt(gap_s[bend] + gap_s[bend + 1]), tail=TAIL),
                factors(gait, 0, TIED_GAIT_DEVIATION if len(one) else GAIT_DEVIATION),
                factors([(one, 1.0), (other, -1.0)], 0, apart_m, CLOSURE_SHARE * share, tail=FAR_TAIL, chain=False),
            ],
            np.append(np.nan_to_num(scans.xy @ [1, 1j] - origin), np.ones(len(transforms) + 1)),
            np.concatenate([nodes.free, np.ones(len(transforms), bool), [False]]),
            origin,
            size,
        )

    def transformed(self, transform: complex) -> Self:
        start = self.start.copy()
        start[self.nodes :] = transform
        return replace(self, start=start)
