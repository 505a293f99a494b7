"""Rasters of room and building names, from a venue's polygons or else from the samples' own labels."""

import numpy as np
import shapely
from scipy.spatial import KDTree

from radiotread.core.arrays import OFF_BORDERS_M, Bools, Floats, Ints, Texts, codes, firsts, members
from radiotread.core.places import CELL_M, Places, cell_keys
from radiotread.core.tasks import each
from radiotread.core.venue import Venue
from radiotread.mapping.training.grid import Grid

REACH_M = 6.0
_VOTERS = 9


def places(xy: Floats, floor: Ints, names: Texts, venue: Venue, old: Places | None = None) -> Places:
    """Name the cells within reach of the samples. No fix falls farther out. Other cells keep their `old` names."""
    origin = old.origin if old else xy[0] + OFF_BORDERS_M
    storeys = ((int(floor[rows[0]]), rows) for rows in members(floor))
    tasks = (
        (origin, level, xy[rows], names[rows], rooms)
        for level, rows in storeys
        if (rooms := venue.floor(level).rooms) or (names[rows] != "").any()
    )
    parts = [(np.empty(0, np.int64), np.empty(0, object)), *each(_named_cells, tasks)]
    key, name = map(np.concatenate, zip(*parts, strict=True))
    if old:
        kept = ~np.isin(old.keys, key[name != ""])
        key, name = np.append(key, old.keys[kept]), np.append(name, old.names[old.numbers[kept]])
    order = np.flatnonzero(name != "")[np.argsort(key[name != ""])]
    numbers = codes(name[order])
    distinct = np.array(["", *name[order[firsts(numbers)]]], object)
    return Places(origin, key[order], (numbers + 1).astype(np.int32), distinct)


def inherited(names: Texts, xy: Floats, labelled: Bools) -> Texts:
    """With each blank name of a sample that no label placed taken from the nearest that one did."""
    blank, names = ~labelled & (names == ""), names.copy()
    if blank.any() and (names[labelled] != "").any():
        names[blank] = names[labelled][KDTree(xy[labelled]).query(xy[blank])[1]]
    return names


def _named_cells(
    origin: Floats, level: int, xy: Floats, names: Texts, rooms: dict[str, shapely.Geometry]
) -> tuple[Ints, Texts]:
    cells = Grid(origin, CELL_M, REACH_M).cells(xy)
    keys = cell_keys(cells - origin, np.full(len(cells), level))
    return keys, rooms_at(cells, rooms) if rooms else _voted(cells, xy, names)


def rooms_at(cells: Floats, rooms: dict[str, shapely.Geometry]) -> Texts:
    names = np.full(len(cells), "", object)
    # The smaller room wins where one lies in another.
    for name, room in sorted(rooms.items(), key=lambda item: -shapely.area(item[1])):
        names[shapely.intersects_xy(room, *cells.T)] = name
    return names


def _voted(cells: Floats, xy: Floats, names: Texts) -> Texts:
    """The commonest name among each sample's nearest, which outvotes stray labels; then the nearest sample's."""
    tree = KDTree(xy, balanced_tree=False)
    nearest, cell = np.unique(tree.query(cells)[1], return_inverse=True)
    distance_m, near = map(np.asarray, tree.query(xy[nearest], range(1, min(_VOTERS, len(xy)) + 1)))
    number = codes(names)[near]
    votes = ((number[:, :, None] == number[:, None]) / (1 + distance_m[:, None])).sum(2)
    agreed: Texts = names[near[np.arange(len(near)), votes.argmax(1)]][cell]
    return agreed
