from dataclasses import replace

import numpy as np
import pytest
import shapely

from radiotread.simulation import BLE, WIFI, Building, Layout, scans_at, survey

CLEAR = replace(WIFI, shadowing_db=0, fading_db=0, missed=0, power_spread_db=0)


@pytest.mark.parametrize("layout", [Layout(), Layout.hall(), Layout(30, 9, 4, two_sided=False)])
def test_walls_counted_are_those_that_a_line_crosses(layout):
    start, end = layout.points(600, np.random.default_rng(0)).reshape(2, -1, 2)
    walls = shapely.union_all([room.boundary for room in layout.rooms.values()])
    crossings = shapely.intersection(shapely.linestrings(np.stack([start, end], 1)), walls)
    assert layout.walls_between(start, end).tolist() == shapely.get_num_coordinates(crossings).tolist()


def test_signal_falls_with_distance_walls_and_floors():
    building = Building.random(floors=2, emitters_per_floor=1, radio=CLEAR)
    building = replace(building, places=np.array([[4.0, 15, 0], [4, 15, 1]]))
    under, next_door = building.expected_dbm(np.array([[4.0, 15, 0], [4 + 99**0.5, 15, 0]]))
    assert under == pytest.approx([-38, -38 - 28 * np.log10(4.5) - 15], abs=1e-3)
    assert next_door[0] == pytest.approx(-38 - 28 - 4, abs=1e-3)


def test_shadowing_has_its_size_and_is_shared_only_by_near_places():
    building = Building.random(emitters_per_floor=200)
    places = np.column_stack([building.layout.points(300, np.random.default_rng(0)), np.zeros(300)])

    def shadow(offset):
        return building.expected_dbm(places + offset) - replace(building, radio=CLEAR).expected_dbm(places + offset)

    near, far, above = (np.mean(shadow(0) * shadow(o)) / 16 for o in ([0.5, 0, 0], [30, 0, 0], [0, 0, 1]))
    assert shadow(0).std() == pytest.approx(4, rel=0.1)
    assert near > 0.85
    assert max(abs(far), abs(above)) < 0.25


def test_scans_at_one_place_fade_and_miss_about_the_expected_signal():
    building = Building.random()
    expected = building.expected_dbm(np.array([[20.0, 10, 0]]))[0]
    strong = expected > -80
    dbm = scans_at(building, [[20, 10]] * 2000, gain_db=5).readings.dense(24)[:, strong]
    assert np.nanmean(dbm, 0) == pytest.approx(expected[strong] + 5, abs=0.3)
    assert np.nanstd(dbm, 0) == pytest.approx(3, abs=0.2)
    assert np.isnan(dbm).mean() == pytest.approx(0.1, abs=0.01)


def test_leaving_out_distant_emitters_loses_next_to_no_reading():
    building = Building.random(Layout(200, 30, 25), floors=3, radio=replace(WIFI, fading_db=0, missed=0))
    scans = survey(building, 1500)
    expected = building.expected_dbm(np.column_stack([scans.xy, scans.floor])).round()
    assert (scans.readings.dense(72, -93) != expected.clip(-93)).mean() < 1e-4


def test_venue_holds_rooms_and_anchors_of_each_floor():
    building = Building.random(floors=2, emitters_per_floor=5, radio=BLE)
    scans = survey(building, 200)
    assert scans.bluetooth.all()
    assert list(building.venue.floor(1).anchors) == building.emitters[5:].tolist()
    for xy, floor, room in zip(scans.xy, scans.floor, scans.room, strict=True):
        assert shapely.contains_xy(building.venue.floor(floor).rooms[room], *xy)


def test_a_change_touches_only_its_shares_of_emitters():
    before = Building.random(emitters_per_floor=40)
    after = before.changed(removed=0.1, moved=0.2, repowered=0.3, replaced=0.15)
    place = np.array([[20.0, 10, 0], [5, 5, 0]])
    old, new = (dict(zip(b.emitters, b.expected_dbm(place).T, strict=True)) for b in (before, after))
    change = np.array([new[name] - old[name] for name in old.keys() & new.keys()])
    even = np.abs(change[:, 0] - change[:, 1]) < 1e-3
    assert (len(old.keys() - new.keys()), len(new.keys() - old.keys())) == (4 + 6, 6)
    assert (~even).sum() == 8
    assert (np.abs(change[even, 0]) >= 6).sum() == 12
    assert (np.abs(change[even, 0]) < 1e-3).sum() == 10
    with pytest.raises(ValueError, match="more than 1"):
        before.changed(removed=0.6, moved=0.6)
