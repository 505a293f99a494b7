import numpy as np
import pytest

from radiotread import Scans
from radiotread.core.readings import Readings
from radiotread.papers.fingerprint_updating.windows import Points, candidates, latest, merged, offset_db, renewed

PLACES = np.repeat([(0.0, 0), (2, 0), (4, 0)], 10, axis=0)


def heard(rows, xy, **more):
    return Scans.of(Readings.from_dense(np.array(rows, float)), ["a", "b", "c"], xy=xy, **more)


POINTS = Points.of(heard([[-60, -70, -90]] * 30, PLACES), 0)


def passes(dbm, start=0):
    numbers = start + np.arange(len(dbm))
    return heard([[a, -70, -90] for a in dbm], (0, 0), time_ms=numbers, walk_id=numbers.astype(str))


def test_a_mean_is_of_what_was_heard_and_lacks_what_most_missed():
    readings = Readings.from_dense(np.array([[-60, -70, np.nan], [-62, np.nan, np.nan], [-64, -80, -50]]))
    np.testing.assert_allclose(merged(readings, np.zeros(3, int), 3).dense(3), [[-62, -75, np.nan]], atol=1e-4)


def test_each_pass_is_one_candidate_and_a_device_s_offset_is_a_median():
    xy = [(0, 0), (0.2, 0), (1.2, 0.5), (0, 0), (9, 0)]
    found = candidates(POINTS, walk := heard([[a, -65, -85] for a in (-50, -52, -55, -55, -55)], xy))
    assert offset_db(POINTS, walk) == pytest.approx(5, abs=1e-3)
    assert found.xy.tolist() == [[0, 0], [2, 0], [0, 0]]
    assert found.readings.dense(3)[:, 0].tolist() == [-51, -55, -55]


def test_a_change_wins_once_it_fills_most_of_the_window():
    pooled, published = passes([-60] * 30), []
    for start in (30, 40):
        pooled = latest(POINTS, Scans.join([pooled, passes([-80] * 10, start)]))
        published.append(renewed(POINTS, pooled).readings.dense(3))
    assert len(pooled) == 30
    assert [rows[0].tolist() for rows in published] == [[-60, -70, -90], pytest.approx([-80, -70, -90])]
    assert published[1][10:].tolist() == [[-60, -70, -90]] * 20


@pytest.mark.parametrize("dbm", [[-80, -80], [-62] * 10], ids=["two walks", "within the noise"])
def test_weak_evidence_changes_nothing(dbm):
    assert not renewed(POINTS, passes(dbm)).changed.any()
