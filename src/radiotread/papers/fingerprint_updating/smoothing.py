"""The repaired filter: the state is the position alone, steps drive it, and a backward pass smooths it."""

from dataclasses import replace

import numpy as np

from radiotread.core.arrays import Bools, Floats
from radiotread.core.scans import Scans
from radiotread.core.walk import Walk
from radiotread.locating import locate
from radiotread.motion.strides import strides_of
from radiotread.papers.fingerprint_updating.kalman import RADIUS_95
from radiotread.radio_map import RadioMap

_STEP_M = 0.3  # the error of one step, on each axis
_SPEED_M_S = 1.0  # without steps, on each axis
_GATE = 9.21  # chi-squared with two degrees of freedom, at 99%
_MOST_REJECTED = 5
_FLOOR_SCANS = 5


def smoothed(fixes: Floats, variance: Floats, moves: Floats, drift: Floats) -> tuple[Floats, Bools, float]:
    """Positions as x + iy, which fixes were accepted, and the negative log likelihood of the fixes.

    Kalman's filter with F = H = I, R = variance·I and Q = drift·I, and `moves` as its control input, then the
    Rauch-Tung-Striebel smoother. A fix outside the gate is rejected, and the filter restarts after several.
    """
    state, covariance, accepted = fixes.copy(), variance.copy(), np.ones(len(fixes), bool)
    gain, rejected, cost = np.zeros(len(fixes)), 0, 0.0
    for now in range(1, len(fixes)):
        if rejected == _MOST_REJECTED:
            rejected = 0
            continue
        state[now], covariance[now] = state[now - 1] + moves[now], covariance[now - 1] + drift[now]
        gain[now - 1] = covariance[now - 1] / covariance[now]
        innovation, total = fixes[now] - state[now], covariance[now] + variance[now]
        cost += min(distance := abs(innovation) ** 2 / total, _GATE) / 2 + np.log(total)
        accepted[now] = distance <= _GATE
        rejected = 0 if accepted[now] else rejected + 1
        if accepted[now]:
            state[now] += covariance[now] / total * innovation
            covariance[now] *= variance[now] / total
    for now in reversed(range(len(fixes) - 1)):
        state[now] += gain[now] * (state[now + 1] - state[now] - moves[now + 1])
    return state, accepted, cost


def tracked(radio_map: RadioMap, walk: Walk) -> Scans:
    """A walk's scans, labelled by its track but for those whose own fix is off it. Steps count unless the fixes are
    likelier without them, as when the map's north is not known."""
    fixes, xy = locate(radio_map, walk.scans), np.full((len(walk.scans), 2), np.nan)
    if len(rows := np.flatnonzero(fixes.found)):
        time_ms, floor = walk.scans.time_ms[rows], fixes.floor[rows]
        heard = fixes.xy[rows] @ [1, 1j], (fixes.radius_m[rows] / RADIUS_95) ** 2 + _STEP_M**2
        tries = (smoothed(*heard, *motion) for motion in _motions(radio_map, walk, time_ms))
        track, accepted, _ = min(tries, key=lambda tried: tried[2])
        nearby = np.lib.stride_tricks.sliding_window_view(np.pad(floor, _FLOOR_SCANS // 2, "reflect"), _FLOOR_SCANS)
        accepted &= floor == np.median(nearby, 1)
        xy[rows[accepted]] = np.column_stack([track.real, track.imag])[accepted]
    return replace(walk.scans, xy=xy, floor=fixes.floor, frame=radio_map.frame)


def _motions(radio_map: RadioMap, walk: Walk, time_ms: Floats) -> list[tuple[Floats, Floats]]:
    """The moves and drifts up to each time: of a random walk, and of the steps if there are any."""
    wander = _SPEED_M_S**2 * np.diff(time_ms, prepend=time_ms[0]) / 1000
    strides = strides_of(walk.motion)
    moves = radio_map.gait.moves(strides.size, strides.heading, strides.metric)
    known = np.isfinite(moves)
    before = time_ms.searchsorted(strides.time_ms[known])
    count, east, north = (
        np.bincount(before, part, len(time_ms) + 1)[:-1] for part in (None, moves[known].real, moves[known].imag)
    )
    stepped = east + 1j * north, np.where(count > 0, count * _STEP_M**2, wander)
    return [(np.zeros(len(time_ms), complex), wander), *[stepped] * bool(known.any())]
