"""Tracks against the surveyed points of their walks."""

from collections import Counter
from dataclasses import replace

import numpy as np

from radiotread.core.arrays import Floats
from radiotread.core.errors import RadiotreadError
from radiotread.core.fixes import Fixes
from radiotread.core.walk import Walk
from radiotread.evaluation.scoring import Evaluation, Trail, Truth
from radiotread.locating import locate, named
from radiotread.locating.fusion import Answer
from radiotread.locating.verdicts import Verdict
from radiotread.radio_map import RadioMap
from radiotread.tracking import METHODS, tracks

UNTRACKED = "scans"  # the baseline: each scan located on its own
TRACKED = (*METHODS, UNTRACKED)


def scored_at_waypoints(radio_map: RadioMap, walks: list[Walk], method: str, live: bool) -> Evaluation:
    """A walk's first waypoint is left out, since a live track has nothing to go on by then."""
    if method not in TRACKED:
        raise RadiotreadError(f"there is no tracking method {method!r}: choose from {', '.join(TRACKED)}")
    radio_map.require_positions("scoring tracks")
    walks = [walk.in_frame(radio_map.frame) for walk in walks]
    skipped = sum((Counter(walk.scans.skipped) for walk in walks), Counter[str]())
    surveyed = {walk: walk.waypoints for walk in walks if walk.waypoints and len(walk.waypoints) > 1}
    skipped += Counter({"walks with fewer than two waypoints": len(walks) - len(surveyed)})
    if not surveyed:
        raise RadiotreadError(f"none of the {len(walks)} walks has two waypoints, which scoring a track needs")
    if method == UNTRACKED:
        found = [replace(locate(radio_map, walk.scans), keys={"time_ms": walk.scans.time_ms}) for walk in surveyed]
    else:
        found = tracks(radio_map, list(surveyed), method, live)
    trails = [Trail(walk.walk_id, surveyed[walk], fixes) for walk, fixes in zip(surveyed, found, strict=True)]
    fixes = Fixes.join([_at_waypoints(radio_map, trail, live) for trail in trails])
    places = np.vstack([trail.waypoints.values[1:] for trail in trails])
    truth = Truth.at(places[:, :2], places[:, 2].astype(np.int64), radio_map.venue)
    devices = np.array([next(iter(walk.scans.device), "") for walk in surveyed], object)
    device = devices.repeat([len(trail.waypoints) - 1 for trail in trails])
    truth = replace(truth, building=radio_map.buildings.at(truth.xy, truth.floor), device=device)
    return Evaluation(fixes, truth, dict(skipped), trails=tuple(trails))


def _at_waypoints(radio_map: RadioMap, trail: Trail, live: bool) -> Fixes:
    """The last fix by each time, which is moved towards the next unless the track is live."""
    fixes, wanted_ms = trail.fixes, trail.waypoints.time_ms[1:]
    time_ms = fixes.keys["time_ms"][fixes.found].astype(float)
    table = np.column_stack([fixes.xy, fixes.floor, fixes.radius_m, fixes.floor_probability])[fixes.found]
    count = time_ms.searchsorted(wanted_ms, "right")
    found = count > 0 if live else np.full(len(count), len(table) > 0)
    rows = np.zeros((len(count), 5))
    rows[found] = table[(count[found] - 1).clip(0)]
    if found.any() and not live:
        rows[:, :2] = np.column_stack([np.interp(wanted_ms, time_ms, axis) for axis in table.T[:2]])
    keys: dict[str, Floats] = {"walk_id": np.full(len(count), trail.walk_id, object), "time_ms": wanted_ms}
    verdict = np.where(found, Verdict.FOUND, Verdict.EMPTY)
    read = named(radio_map, Answer(verdict, rows[:, :2], rows[:, 2].astype(np.int64), *rows[:, 3:].T), keys)
    read.reason[~found] = "no usable scan" + " yet" * live
    return read
