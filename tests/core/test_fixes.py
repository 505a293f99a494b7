import numpy as np
import pytest

from radiotread import RadiotreadError, Walk, locate, simulation, track


def test_a_track_has_no_position_before_it_begins(site):
    fixes = track(site.radio_map, Walk("walk", simulation.walked_survey(site.building, 1)))
    first_ms, second_ms, last_ms = fixes.keys["time_ms"][[0, 1, -1]]
    found = fixes.at_times([first_ms - 1, np.nan, first_ms, second_ms - 1, last_ms + 1])
    assert found.reason.tolist() == ["the track has not begun"] * 2 + [""] * 3
    np.testing.assert_equal(found.xy, [[np.nan] * 2] * 2 + fixes.xy[[0, 0, -1]].tolist())
    assert found.to_polars()["time_ms"].null_count() == 2


def test_only_one_walk_s_track_has_times(site):
    scans = simulation.walked_survey(site.building, 1)
    for fixes in (locate(site.radio_map, scans), track(site.radio_map, [Walk("a", scans), Walk("b", scans)])):
        with pytest.raises(RadiotreadError, match="one walk"):
            fixes.at_times([0])
