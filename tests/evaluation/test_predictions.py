from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from radiotread import RadiotreadError, evaluate, from_arrays, locate, score

SCANS = from_arrays([[-50]] * 4, xy=[[0, 0], [10, 0], [20, 0], [30, 0]], floor=[0, 0, 1, 1], scan_id=list("abcd"))


def test_an_array_is_scored_in_order_and_has_no_score_for_what_it_lacks():
    scores = score([[3, 4], [10, 1], [np.nan, np.nan], [30, 0]], SCANS).scores
    assert (scores.mean_m, scores.no_fix, scores.floor_hit, scores.radius_coverage) == (2, 0.25, None, None)
    assert score([[0, 0, 0], [10, 0, 0], [20, 0, 0], [30, 0, 1]], SCANS).scores.floor_hit == 0.75


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_a_table_is_matched_by_scan_id(frame):
    found = score(frame({"scan_id": ["d", "z", "a"], "X": [30, 0, 3], "Y": [1, 0, 4], "radius_m": [2, 2, 2]}), SCANS)
    np.testing.assert_equal(found.error_m, [5, np.nan, np.nan, 1])
    assert (found.scores.radius_coverage, found.skipped) == (0.5, {"predictions for other scans": 1})


def test_our_own_fixes_score_as_evaluate_scores_them(site, tmp_path):
    test = replace(site.test, xy=np.where(np.arange(len(site.test))[:, None] == 3, np.nan, site.test.xy))
    fixes, expected = locate(site.radio_map, test), evaluate(site.radio_map, test).scores
    fixes.to_polars().reverse().write_csv(tmp_path / "fixes.csv", separator=";")
    for given in (fixes, tmp_path / "fixes.csv"):
        assert score(given, test, site.radio_map.venue).scores == pytest.approx(expected, abs=0.002)


def test_degrees_are_taken_into_the_frame_of_the_scans():
    scans = from_arrays([[-50]] * 2, lat=[50, 50.001], lon=[8, 8])
    found = score(pl.DataFrame({"lat": [50.0001, 50.001], "lon": [8.0, 8]}), scans)
    assert found.error_m == pytest.approx([11.12, 0], abs=0.01)


@pytest.mark.parametrize(
    ("predictions", "cause"),
    [
        ([[0, 0]], "1 predictions for 4 scans"),
        ([0, 0, 0, 0], "a row of x, y and perhaps floor"),
        (None, "a row of x, y and perhaps floor"),
        (pl.DataFrame({"scan_id": ["a", "a"], "x_m": [0, 5], "y_m": [0, 5]}), "two predictions have the scan_id 'a'"),
        (pl.DataFrame({"scan_id": ["x"], "x_m": [0], "y_m": [0]}), "no prediction has the scan_id of a scan"),
        (pl.DataFrame({"scan_id": ["a"], "guess": [0]}), "need x_m and y_m"),
        ("absent.csv", "absent.csv"),
    ],
)
def test_what_cannot_be_matched_is_refused(predictions, cause):
    with pytest.raises(RadiotreadError, match=cause):
        score(predictions, SCANS)
