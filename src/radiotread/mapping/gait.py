"""What labelled walks with motion teach about walking in this building."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from radiotread.core.arrays import Floats
from radiotread.core.gait import Gait
from radiotread.core.walk import Series, Walk
from radiotread.motion.strides import Strides

_LEAST_WALK_M = 10.0
_LEAST_WALKS = 3
_STRAIGHT_M = 0.2


def learnt_gait(walks: Sequence[Walk], strides: Sequence[Strides]) -> Gait:
    corners = [_corners(walk.waypoints) for walk in walks if walk.waypoints and len(walk.waypoints) > 1]
    return replace(_scaled_and_turned(walks, strides), corners=np.unique(np.vstack([Gait().corners, *corners]), axis=0))


def _corners(waypoints: Series) -> Floats:
    return shapely.get_coordinates(
        shapely.simplify(shapely.linestrings(waypoints.values), _STRAIGHT_M, preserve_topology=False), include_z=True
    )


def _scaled_and_turned(walks: Sequence[Walk], strides: Sequence[Strides]) -> Gait:
    """The middle of the rotations and scales that best lay each walk's dead reckoning on its legs."""
    unit, ratios, metric = Gait(metres_per_size=1.0), [], []
    for walk, own in zip(walks, strides, strict=True):
        if walk.waypoints and len(own):
            reckoned = np.cumsum(np.nan_to_num(unit.moves(own.size, own.heading, own.metric)))
            sensed = np.diff(np.interp(walk.waypoints.time_ms, own.time_ms, reckoned))
            legs = np.diff(walk.waypoints.values[:, :2] @ [1, 1j])
            if np.abs(legs).sum() >= _LEAST_WALK_M and abs(overlap := np.vdot(sensed, legs)) > 0:
                ratios.append(overlap / abs(overlap) * np.abs(legs).sum() / np.abs(sensed).sum())
                metric.append(own.metric[0])
    if not ratios:
        return Gait()
    ratio, stepped = np.array(ratios), ~np.array(metric)
    turn = np.angle(np.sum(ratio / np.abs(ratio)))
    turn += np.median(np.angle(ratio * np.exp(-1j * turn)))
    scale = float(np.median(np.abs(ratio[stepped]))) if stepped.any() else Gait.metres_per_size
    gait = Gait(scale, float(-turn), learnt=True)
    if len(ratio) < _LEAST_WALKS:
        return gait
    strays = np.log(ratio / np.where(stepped, scale, 1) * np.exp(-1j * turn))
    scale_spread, north_spread = (1.48 * float(np.median(np.abs(part))) for part in (strays.real, strays.imag))
    # The next walker is not one of the surveyors, however well those agree.
    return replace(gait, scale_spread=max(scale_spread, 0.1), north_spread=max(north_spread, 0.12))
