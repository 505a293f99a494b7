"""Waypoints as evidence for the pose graph."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from radiotread.core.arrays import Bools, Floats, lengths
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.core.walk import Walk
from radiotread.mapping.graph import placed
from radiotread.mapping.graph.nodes import Nodes, Recordings

STRAIGHT_M = (1.0, 2.5)  # from the straight line: within the first it is kept, and past the second the steps are
SURE_M = 12.0  # of walking from a waypoint. Farther on, steps have drifted more than other walks can show


def waypoint_scans(recordings: Sequence[Walk], like: Scans) -> Scans:
    """Each waypoint as a labelled scan that heard nothing."""
    parts = [
        (marks.time_ms, marks.values, *(own[:1].repeat(len(marks)) for own in (walk.scans.walk_id, walk.scans.device)))
        for walk in recordings
        if len(walk.scans) and (marks := walk.waypoints)
    ]
    if not parts:
        return like[:0]
    time_ms, places, walk_id, device = map(np.concatenate, zip(*parts, strict=True))
    silence = Readings.silent(len(time_ms))
    known: dict[str, Any] = {
        "time_ms": time_ms,
        "device": device,
        "walk_id": walk_id,
        "xy": places[:, :2],
        "floor": places[:, 2],
    }
    return Scans.of(silence, like.emitters, bluetooth=like.bluetooth, frame=like.frame, **known)


def joined_by_steps(scans: Scans, recordings: Recordings) -> Scans:
    """Labels along the steps between a walk's waypoints, in place of straight lines. Scans far from any are unlabelled.

    `scans` are those of `recordings`, among others. A walk whose scans have labels of their own keeps them.
    """
    chosen = [
        i for i, walk in enumerate(recordings.walks) if len(recordings.strides[i]) and _labelled_by_waypoints(walk)
    ]
    if not chosen:
        return scans
    walks, strides, size = [recordings.walks[i] for i in chosen], [recordings.strides[i] for i in chosen], len(scans)
    nodes = Nodes.of(scans.appended(waypoint_scans(walks, scans)), Recordings(walks, strides, recordings.gait))
    waypoint = np.arange(len(nodes)) >= size
    rows = np.flatnonzero(nodes.stepped & np.isin(nodes.walk, nodes.walk[waypoint & nodes.stepped]))
    if not len(rows):
        return scans
    nodes, waypoint = nodes[rows], waypoint[rows]
    found = placed(nodes.holding(np.where(waypoint[:, None], nodes.scans.xy, np.nan), nodes.scans.floor), draws=0)
    xy, floor, own = scans.xy.copy(), scans.floor.copy(), rows[~waypoint]
    # A surveyor mostly does walk straight, so a bend counts only as far as it passes the steps' own error.
    bend = np.nan_to_num(found.xy[~waypoint] - xy[own])
    bent = found.xy[~waypoint] - bend * np.interp(lengths(bend), STRAIGHT_M, [1, 0])[:, None]
    xy[own] = np.where(_walked_m(nodes, waypoint)[~waypoint, None] < SURE_M, bent, np.nan)
    floor[own] = found.floor[~waypoint]
    return replace(scans, xy=xy, floor=floor)


def _labelled_by_waypoints(walk: Walk) -> bool:
    if not walk.waypoints or len(walk.waypoints) < 2:
        return False
    own = walk.scans[walk.scans.labelled]
    return bool(np.allclose(own.xy, walk.waypoints.at(own.time_ms)[:, :2], 0, 0.01))


def _walked_m(nodes: Nodes, waypoint: Bools) -> Floats:
    """From each node to the nearest waypoint of its walk."""
    order, walked_m = np.lexsort((nodes.scans.time_ms, nodes.walk)), np.empty(len(nodes))
    along_m = np.append(
        0, np.cumsum(np.abs(np.diff(nodes.reckoned[order])) + SURE_M * (np.diff(nodes.walk[order]) != 0))
    )
    marks_m = np.concatenate([[-np.inf], along_m[waypoint[order]], [np.inf]])
    after = marks_m.searchsorted(along_m)
    walked_m[order] = np.minimum(marks_m[after] - along_m, along_m - marks_m[after - 1])
    return walked_m
