import numpy as np
import pytest
import shapely

from radiotread.core.arrays import lengths
from radiotread.core.scans import Scans
from radiotread.simulation import Building, campus, jittered, shifted, survey, swapped, walked_survey

BUILDING = Building.random(floors=2)


def test_a_seed_fixes_the_survey():
    first, again, other = (survey(Building.random(), 50, seed=seed).readings.dense(24, 0) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_walkable_survey_keeps_off_the_desks():
    anywhere, aisles = (survey(BUILDING, 500, walkable=only) for only in (False, True))
    assert shapely.contains_xy(BUILDING.layout.walkable, aisles.xy).all()
    assert shapely.contains_xy(BUILDING.layout.walkable, anywhere.xy).mean() < 0.8


def test_each_walk_has_one_device_with_its_gain():
    level, uneven = (walked_survey(BUILDING, 4, devices={"a": 0, "b": gain}) for gain in (0, 6))
    assert len(set(zip(uneven.walk_id, uneven.device, uneven.floor, strict=True))) == 4
    assert (np.diff(uneven.time_ms) > 0).all()
    louder = uneven.readings.reduce(np.maximum, uneven.readings.rss_dbm) - level.readings.reduce(
        np.maximum, level.readings.rss_dbm
    )
    assert [np.median(louder[uneven.device == name]) for name in "ab"] == pytest.approx([0, 6], abs=1.5)


def test_a_campus_joins_buildings_that_share_nothing():
    scans = Scans.join(list(campus(3, floors=2, emitters_per_floor=50, scans_per_floor=100)))
    assert (len(set(scans.scan_id)), len(scans.emitters), len(set(scans.building))) == (600, 300, 3)
    assert scans.xy[:200, 1].max() < scans.xy[200:, 1].min()


def test_label_errors_have_the_size_asked_for():
    scans = survey(BUILDING, 2000)
    assert (jittered(scans, 1.2).xy - scans.xy).std(0) == pytest.approx(1.2, rel=0.05)
    wrong = swapped(scans, 0.3)
    assert (wrong.xy != scans.xy).any(1).sum() == 600
    assert sorted(zip(wrong.xy[:, 0], wrong.floor, strict=True)) == sorted(
        zip(scans.xy[:, 0], scans.floor, strict=True)
    )


def test_shifted_walks_move_whole():
    scans = walked_survey(BUILDING, 10)
    moved = (shifted(scans, 0.3, 8).xy - scans.xy).reshape(10, -1, 2)
    assert np.ptp(moved, axis=1).max() < 1e-9
    assert sorted(lengths(moved[:, 0])) == pytest.approx([0] * 7 + [8] * 3)
