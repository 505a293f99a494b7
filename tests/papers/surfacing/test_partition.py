import numpy as np
import pytest
import shapely

from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.core.venue import Floor, Venue
from radiotread.papers.surfacing.partition import partition

ROOM = shapely.box(0, 0, 10, 10)
INSIDE = [[5, 5]] * 20


def parts(xy, *rooms, walkable=None, floor=0):
    scans = Scans.of(Readings.from_dense(np.full((len(xy), 1), -60.0)), ["a"], xy=xy, floor=floor)
    return list(partition(scans, Venue((Floor(0, walkable=walkable, rooms=dict(enumerate(rooms))),))))


def test_a_near_label_is_snapped_and_a_far_one_dropped():
    (part,) = parts([*INSIDE, [11.5, 3], [12.5, 3]], ROOM)
    assert part.rows.tolist() == list(range(21))
    assert part.xy.tolist() == [*INSIDE, [10, 3]]


@pytest.mark.parametrize(("count", "walkable"), [(5, None), (1, shapely.box(10, 0, 16, 10))])
def test_space_that_no_room_covers_gets_its_own_subarea(count, walkable):
    outside = [[11, 3]] + [[14, 3]] * count
    assert [part.xy.tolist() for part in parts(INSIDE + outside, ROOM, walkable=walkable)] == [INSIDE, outside]


def test_a_room_within_a_room_keeps_its_samples():
    assert [part.shape.area for part in parts([[1, 1], [5, 5]], ROOM, shapely.box(4, 4, 6, 6))] == [4, 100]


@pytest.mark.parametrize("rooms", [(), (shapely.box(0, 0, 100, 100),)])
def test_without_rooms_of_a_usable_size_each_floor_is_tiled(rooms):
    xy, floor = np.random.default_rng(0).uniform(0, (40, 20), (600, 2)), np.arange(600) % 2
    tiles = parts(xy, *rooms, floor=floor)
    assert len(tiles) == 2 * 3 * 2
    assert sorted(np.concatenate([tile.rows for tile in tiles])) == list(range(600))
    for tile in tiles:
        assert len(set(floor[tile.rows])) == 1
        assert shapely.contains_xy(tile.shape, xy[tile.rows]).all()
