import numpy as np
import pytest

from radiotread import Scans, fit
from radiotread.core.readings import Readings
from radiotread.papers.fingerprint_updating import database
from radiotread.papers.fingerprint_updating.database import as_database, nearest_points, reference_points, refreshed


def heard(dbm, xy):
    return Scans.of(Readings.from_dense(np.array(dbm, float)[:, None]), ["anchor"], xy=xy)


@pytest.fixture
def start():
    """Points at x = 0, 2 and 4, whose four fingerprints each average -61.5, -71.5 and -81.5."""
    dbm = np.add.outer([-60, -70, -80], [0, -1, -2, -3]).ravel()
    radio_map, pools = as_database(fit(heard(dbm, np.repeat([(0, 0), (2, 0), (4, 0)], 4, axis=0)), method="wknn"))
    return radio_map.layers[0], pools.layers[0]


def test_a_position_goes_to_the_nearest_point_of_its_floor(start):
    assert nearest_points(
        start[0].model.xy, start[0].model.floor, np.array([(1.2, 0.5)] * 2), np.array([0, 1])
    ).tolist() == [1, -1]


def test_surveyed_points_stand_and_a_dense_walk_is_gathered():
    points, walk = np.array([(0.0, 0), (0, 0), (3, 0), (6, 0)]), np.column_stack([np.arange(0, 4, 0.5), np.zeros(8)])
    np.testing.assert_equal(reference_points(points, np.zeros(4, int)), (points, 3))
    np.testing.assert_equal(reference_points(walk, np.zeros(8, int)), ([(0.75, 0)] * 4 + [(2.75, 0)] * 4, 2))


def test_candidates_wait_until_there_are_enough_and_noise_is_dropped(start):
    first = refreshed(*start, heard([-50, -51, -52] * 3, (0.1, 0)))
    assert first.layer.model.fingerprints.rss_dbm.tolist() == [-61.5, -71.5, -81.5]
    assert first.pool.waiting.sum() == 9
    second = refreshed(first.layer, first.pool, heard([-51], (0.1, 0)))
    assert second.layer.model.fingerprints.rss_dbm.tolist() == [-51, -71.5, -81.5]
    assert second.shift_db.tolist() == [10.5, 0, 0]
    assert (np.bincount(second.pool.point).tolist(), second.pool.waiting.any()) == ([10, 4, 4], False)


def test_a_crowded_point_is_thinned_and_counted(start, monkeypatch):
    monkeypatch.setattr(database, "MOST", 20)
    done = refreshed(*start, heard(-60 - np.arange(46) % 4, (0, 0)))
    assert done.thinned == 30
    assert 0 < (done.pool.point == 0).sum() <= 20
