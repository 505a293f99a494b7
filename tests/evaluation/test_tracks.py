from dataclasses import replace

import numpy as np
import pytest

from radiotread import RadiotreadError, Series, evaluate, locate, simulation


@pytest.fixture(scope="module")
def walk(site):
    return simulation.walk(site.building, 30, seed=5)


def test_a_live_track_is_read_at_its_last_row_and_any_other_between_rows(site, walk):
    times_ms = walk.scans.time_ms[0] + np.array([-2000, -1000, 2000, 3000])
    marked = replace(walk, waypoints=Series(times_ms, walk.waypoints.at(times_ms)))
    first, second, third = locate(site.radio_map, walk.scans[:3]).xy
    live, later = (evaluate(site.radio_map, marked, method="scans", live=live) for live in (True, False))
    np.testing.assert_allclose(live.fixes.xy, [(np.nan, np.nan), second, second], atol=1e-3)
    np.testing.assert_allclose(later.fixes.xy, [first, second, (second + third) / 2], atol=1e-3)
    np.testing.assert_equal(later.truth.xy, marked.waypoints.values[1:, :2])
    assert live.fixes.reason[0] == "no usable scan yet"


def test_tracking_beats_single_scans(site, walk):
    walks = [walk, *(simulation.walk(site.building, 30, seed=seed) for seed in (6, 7))]
    tracked, alone = (evaluate(site.radio_map, walks, method=method).scores for method in ("default", "scans"))
    assert tracked.mean_m < alone.mean_m


@pytest.mark.parametrize("method", ["default", "kalman", "scans"])
def test_walks_that_cannot_be_scored_or_tracked_are_counted(site, walk, method):
    foreign = simulation.walk(simulation.Building.random(seed=1), 5)
    result = evaluate(site.radio_map, [walk, foreign, replace(walk, waypoints=None)], method=method)
    assert result.skipped == {"walks with fewer than two waypoints": 1}
    assert (~result.fixes.found).sum() == len(foreign.waypoints) - 1


def test_what_makes_no_sense_is_refused(site, walk):
    for data, options, cause in (
        (replace(walk, waypoints=None), {}, "two waypoints"),
        (walk, {"method": "wknn"}, "default, kalman, scans"),
        (site.test, {"live": True}, "only walks"),
        ([walk, site.test], {}, "apart"),
    ):
        with pytest.raises(RadiotreadError, match=cause):
            evaluate(site.radio_map, data, **options)
