import numpy as np
import pytest

from radiotread.core.readings import Readings
from radiotread.papers.surfacing.subareas import Subarea, Subareas
from radiotread.papers.wknn.neighbours import Neighbours


def subareas(*fingerprints, emitter_count=12, printed=True):
    """Equal weights. Subarea i is the single point (i, 0)."""
    parts = []
    for i, fingerprint in enumerate(fingerprints):
        emitters, dbm = np.array(list(fingerprint)), np.array(list(fingerprint.values()), float)
        readings = Readings.from_rows(1, np.zeros(len(dbm), int), emitters, dbm)
        point = Neighbours(readings, np.array([[i, 0.0]]), np.zeros(1, int), emitter_count, -90.0, 1)
        parts.append(Subarea(emitters, dbm, np.full(len(dbm), 1 / len(dbm) if printed else 1.0), point))
    return Subareas(tuple(parts), emitter_count, -90.0, printed)


def scan(*dbm):
    return Readings.from_dense(np.array([dbm], float))


def test_the_printed_distance_favours_subareas_rich_in_emitters():
    model = subareas(dict.fromkeys(range(2), -53), dict.fromkeys(range(10), -56))
    assert model.distances(scan(*[-50] * 10))[0] == pytest.approx([1.0607, 0.1897], abs=1e-4)


def test_one_lucky_shared_emitter_wins():
    model = subareas({0: -53, 1: -64}, {0: -50, 2: -70})
    assert model.distances(scan(-50, -60))[0] == pytest.approx([1.25, 0])
    assert model.estimate(scan(-50, -60)).xy.tolist() == [[1, 0]]


def test_the_repaired_distance_charges_for_emitters_that_are_not_shared():
    model = subareas({0: -53, 1: -64}, {0: -50, 2: -70}, printed=False)
    assert model.distances(scan(-50, -60))[0] / np.sqrt([2, 3]) == pytest.approx([3.5355, 20.8167], abs=1e-4)
    assert model.estimate(scan(-50, -60)).xy[0] == pytest.approx([0, 0], abs=1e-4)


def test_two_equally_good_subareas_share_the_answer():
    found = subareas({0: -53}, {0: -47}, printed=False).estimate(scan(-50))
    assert (found.xy.tolist(), found.spread_m.tolist()) == ([[0.5, 0]], [0.5])


def test_a_reading_weaker_than_the_unheard_value_is_shared_at_that_value():
    assert subareas({0: -86}).distances(scan(-99))[0] == pytest.approx([4])


@pytest.mark.parametrize("printed", [True, False])
def test_a_scan_that_shares_nothing_has_no_answer(printed):
    assert np.isnan(subareas({0: -50}, {1: -50}, printed=printed).estimate(scan(np.nan, np.nan, -50)).xy).all()
