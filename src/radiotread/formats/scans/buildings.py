"""Telling a campus in one frame from buildings that each have coordinates of their own."""

import numpy as np

from radiotread.core.arrays import Floats, Ints, codes, group_quantile, lengths, members
from radiotread.core.errors import RadiotreadError
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans

_LEAST_SCANS, _LEAST_SPOTS = 4, 3
_SCANS_AT_ONCE = 20_000
_SPOT_M = 15.0
_WALL_M = 1.0
_INTRUDING = 0.35  # of a building's spots


def refuse_stacked(scans: Scans) -> None:
    """Refuse buildings that take up the same ground on the same floor."""
    if len(set(scans.building.tolist()) - {""}) < 2:
        return
    import shapely  # slow to import, and most surveys name one building or none

    usable = np.flatnonzero(scans.labelled & (scans.building != "") & (scans.readings.counts > 0))
    if not len(usable):
        return
    names, building = np.unique(scans.building, return_inverse=True)
    rows, xy = _spots(scans, usable, building)
    building, floor, points = building[rows], scans.floor[rows], np.asarray(shapely.points(xy))
    tree, spots = shapely.STRtree(points), np.bincount(building)
    for host in members(building):
        intruders = [np.zeros(0, int)]
        for own in (host[part] for part in members(floor[host]) if len(part) >= _LEAST_SPOTS):
            # The hull alone would take in a building that stands in another's courtyard.
            ground = shapely.MultiPoint(xy[own])
            inside = tree.query(ground.convex_hull.buffer(_WALL_M), "contains")
            inside = inside[(floor[inside] == floor[own[0]]) & (building[inside] != building[own[0]])]
            intruders.append(building[inside[shapely.dwithin(ground, points[inside], _SPOT_M)]])
        guests, counts = np.unique(np.concatenate(intruders), return_counts=True)
        if len(stacked := guests[counts >= np.maximum(_LEAST_SPOTS, _INTRUDING * spots[guests])]):
            raise RadiotreadError(
                f"buildings {names[building[host[0]]]!r} and {names[stacked[0]]!r} lie on top of one another: "
                "give all positions in one frame, or make a map for each building"
            )


def _spots(scans: Scans, usable: Ints, building: Ints) -> tuple[Ints, Floats]:
    """Where each emitter is the loudest: one scan there, and the median place, which wrong labels hardly move."""
    groups = np.array_split(usable, len(usable) // _SCANS_AT_ONCE + 1)
    row, emitter = np.concatenate([_loudest(scans.readings, rows) for rows in groups], axis=1)
    spot = codes(emitter, building[row], scans.floor[row])
    _, first, counts = np.unique(spot, return_index=True, return_counts=True)
    xy = np.column_stack([group_quantile(spot, axis, len(first)) for axis in scans.xy[row].T])
    tight = group_quantile(spot, lengths(scans.xy[row] - xy[spot]), len(first)) < _SPOT_M
    sound = tight & (counts >= _LEAST_SCANS) & (2 * counts > np.bincount(emitter)[emitter[first]])
    return row[first[sound]], xy[sound]


def _loudest(readings: Readings, rows: Ints) -> tuple[Ints, Ints]:
    """The scan and the emitter of the strongest readings of some scans."""
    readings = readings[rows]
    top = np.flatnonzero(readings.rss_dbm == readings.spread(readings.reduce(np.maximum, readings.rss_dbm)))
    return rows[readings.row[top]], readings.emitter[top]
