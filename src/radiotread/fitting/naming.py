"""Rasters of room and building names, from a venue's polygons or else from the samples' own labels."""

import numpy as np
import shapely
from scipy.spatial import KDTree

from radiotread.core.arrays import OFF_BORDERS_M, Floats, Ints, Texts, codes
from radiotread.core.places import CELL_M, Places, cell_keys
from radiotread.core.venue import Venue
from radiotread.fitting.default.grid import Grid

REACH_M = 6.0
_VOTERS = 9


def places(xy: Floats, floor: Ints, names: Texts, venue: Venue) -> Places:
    """Name the cells within reach of the samples. No fix falls farther out."""
    origin = xy[0] + OFF_BORDERS_M
    keys, found = [np.empty(0, np.int64)], [np.empty(0, object)]
    for level in np.unique(floor).tolist():
        rows, rooms = np.flatnonzero(floor == level), venue.floor(level).rooms
        if rooms or (names[rows] != "").any():
            cells = Grid(origin, CELL_M, REACH_M).cells(xy[rows])
            keys.append(cell_keys(cells - origin, np.full(len(cells), level)))
            found.append(rooms_at(cells, rooms) if rooms else _voted(cells, xy[rows], names[rows]))
    key, name = np.concatenate(keys), np.concatenate(found)
    distinct = ["", *sorted(set(name.tolist()) - {""})]
    number = {text: i for i, text in enumerate(distinct)}
    numbers = np.array([number[text] for text in name.tolist()], np.int32)
    kept = np.flatnonzero(numbers)[np.argsort(key[numbers > 0])]
    return Places(origin, key[kept], numbers[kept], np.array(distinct, object))


def rooms_at(cells: Floats, rooms: dict[str, shapely.Geometry]) -> Texts:
    names = np.full(len(cells), "", object)
    # The smaller room wins where one lies in another.
    for name, room in sorted(rooms.items(), key=lambda item: -shapely.area(item[1])):
        names[shapely.intersects_xy(room, *cells.T)] = name
    return names


def _voted(cells: Floats, xy: Floats, names: Texts) -> Texts:
    """The commonest name among each sample's nearest, which outvotes stray labels; then the nearest sample's."""
    tree, number = KDTree(xy), codes(names)
    distance_m, near = map(np.asarray, tree.query(xy, range(1, min(_VOTERS, len(xy)) + 1)))
    votes = ((number[near][:, :, None] == number[near][:, None]) / (1 + distance_m[:, None])).sum(2)
    agreed: Texts = names[near[np.arange(len(xy)), votes.argmax(1)]][tree.query(cells)[1]]
    return agreed
