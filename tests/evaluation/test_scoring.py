from dataclasses import replace

import numpy as np
import pytest
import shapely

from radiotread.core.fixes import Fixes
from radiotread.core.venue import Floor, Venue
from radiotread.evaluation import Evaluation, Truth


def texts(*values):
    return np.array(values, object)


TRUTH = Truth(np.zeros((4, 2)), np.zeros(4, int), texts("a", "a", "", "a"))
FIXES = Fixes(
    xy=np.array([[3, 4], [0, 1], [0, 3], [np.nan, np.nan]]),
    floor=np.array([0, 1, 0, 0]),
    radius_m=np.array([4, 4, 4, np.nan]),
    floor_probability=np.ones(4),
    room=texts("a", "a", "b", ""),
    building=texts("", "", "", ""),
    reason=texts("", "", "", "nothing heard"),
    frame=None,
    keys={},
)


def test_worked_example():
    assert Evaluation(FIXES, TRUTH).scores._asdict() == pytest.approx(
        {"positions": 4, "no_fix": 0.25, "mean_m": 3, "p50_m": 3, "p75_m": 4, "p90_m": 4.6, "p95_m": 4.8}
        | {"floor_hit": 2 / 3, "room_hit": 0.5, "radius_coverage": 2 / 3}
    )


def test_without_any_fix_there_is_no_error_figure():
    scores = Evaluation(replace(FIXES, xy=np.full((4, 2), np.nan)), TRUTH).scores
    assert scores == (4, 1.0, *[None] * 8)


def test_fixes_that_name_no_room_have_no_room_score():
    assert Evaluation(replace(FIXES, room=FIXES.building), TRUTH).scores.room_hit is None


def test_true_rooms_come_from_labels_and_then_from_polygons():
    venue = Venue((Floor(0, rooms={"hall": shapely.box(0, 0, 2, 2)}),))
    xy, floor = np.array([[1, 1], [1, 1], [5, 5], [1, 1]]), np.array([0, 0, 0, 1])
    assert Truth.at(xy, floor, venue, texts("given", "", "", "")).room.tolist() == ["given", "hall", "", ""]
