"""Dividing a survey into subareas."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from radiotread.core.arrays import Floats, Ints, codes, members
from radiotread.core.scans import Scans
from radiotread.core.venue import Floor, Venue
from radiotread.papers.surfacing.polynomials import CELL_M

_SNAP_M = 2.0
_STRAY_SHARE = 0.1
_TILE_M = 15.0
_LARGEST_ROOM_M2 = 2500.0  # clustering costs samples times area


@dataclass(frozen=True, eq=False)
class Part:
    """A subarea's outline, the survey's rows that belong to it, and their positions inside it."""

    shape: shapely.Geometry
    rows: Ints
    xy: Floats


def partition(survey: Scans, venue: Venue, printed: bool = True) -> Iterator[Part]:
    """The rooms that hold samples, and tiles where rooms do not cover a floor. Strays belong to no part."""
    for rows in members(survey.floor):
        yield from _divided(venue.floor(int(survey.floor[rows[0]])), rows, survey.xy[rows], printed)


def _divided(floor: Floor, rows: Ints, xy: Floats, printed: bool) -> Iterator[Part]:
    # Smallest first, so that a room drawn inside another gets its samples.
    rooms = sorted((room for room in floor.rooms.values() if shapely.area(room) > 0), key=shapely.area)
    points = np.asarray(shapely.points(xy))
    (point, near), metres = shapely.STRtree(rooms).query_nearest(points, _SNAP_M, return_distance=True)
    room, distance = np.full(len(xy), len(rooms)), np.full(len(xy), np.inf)
    np.minimum.at(room, point, near)
    distance[point] = metres

    # A few labels far from every room are mistakes. Many, or any on walkable ground, show space that no room covers.
    far = np.isinf(distance)
    uncovered = far.mean() > _STRAY_SHARE or shapely.intersects(floor.walkable, points[far]).any()
    too_large = np.append(shapely.area(rooms) > _LARGEST_ROOM_M2, False)
    tiled = ((distance > 0) & uncovered) | too_large[room]
    roomed = np.flatnonzero(~tiled & ~far)
    for group in members(room[roomed]):
        shape, here = rooms[room[roomed[group[0]]]], roomed[group]
        part = Part(shape, rows[here], shapely.get_coordinates(shapely.shortest_line(shape, points[here]))[::2])
        # One quadratic cannot follow a long corridor.
        long = not printed and np.ptp(shapely.bounds(shape).reshape(2, 2), axis=0).max() > _TILE_M
        yield from _tiles(part.rows, part.xy) if long else [part]
    if tiled.any():
        yield from _tiles(rows[tiled], xy[tiled])


def _tiles(rows: Ints, xy: Floats) -> Iterator[Part]:
    """Equal tiles, each shrunk to its samples' hull, since a polynomial means nothing far from its samples."""
    extent = np.ptp(xy, axis=0) + CELL_M
    tile = (xy - xy.min(0) + CELL_M / 2) // (extent / np.ceil(extent / _TILE_M))
    for here in members(codes(*tile.T)):
        hull = shapely.MultiPoint(xy[here]).convex_hull
        yield Part(shapely.buffer(hull, CELL_M / 2, quad_segs=2), rows[here], xy[here])
