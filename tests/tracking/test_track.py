from dataclasses import fields, replace
from itertools import pairwise

import numpy as np
import pytest

from radiotread import Motion, Scans, Tracker, Venue, Walk, fit, locate, simulation, track


@pytest.fixture(scope="module")
def walks(office):
    return [simulation.walk(office.building, seed=seed) for seed in range(100, 106)]


def misses_m(fixes, walk):
    truth = walk.waypoints.at(fixes.keys["time_ms"])
    return np.hypot(*(fixes.xy - truth[:, :2]).T) + 15 * abs(fixes.floor - truth[:, 2].round())


def error_m(radio_map, walks, **options):
    return np.nanmean(np.concatenate([misses_m(track(radio_map, walk, **options), walk) for walk in walks]))


def between(walk, start_s, end_s):
    def kept(time_ms):
        elapsed_s = (time_ms - walk.scans.time_ms[0]) / 1000
        return (elapsed_s >= start_s) & (elapsed_s < end_s)

    sensors = (getattr(walk.motion, field.name) for field in fields(Motion))
    return replace(
        walk, scans=walk.scans[kept(walk.scans.time_ms)], motion=Motion(*(s and s[kept(s.time_ms)] for s in sensors))
    )


def test_steps_improve_on_scans_and_hindsight_on_that(office, walks):
    alone = office.error_m(office.radio_map, Scans.join([walk.scans for walk in walks]))
    live, smoothed = error_m(office.radio_map, walks, live=True), error_m(office.radio_map, walks)
    assert smoothed < live < alone
    assert smoothed < 0.65 * alone


@pytest.mark.parametrize("live", [False, True])
def test_the_radius_holds(office, walks, live):
    tracks = [track(office.radio_map, walk, live=live) for walk in walks]
    inside = np.concatenate([(misses_m(t, w) <= t.radius_m)[t.found] for t, w in zip(tracks, walks, strict=True)])
    assert inside.mean() > 0.9
    assert np.nanmedian(tracks[0].radius_m) < 2.5


@pytest.mark.parametrize("method", ["default", "kalman"])
def test_cutting_a_walk_short_leaves_earlier_rows_unchanged(office, walks, method):
    whole, short = (
        track(office.radio_map, w, live=True, method=method).to_polars() for w in (walks[0], between(walks[0], 0, 31.3))
    )
    assert 40 < len(short) < len(whole)
    assert short.equals(whole.head(len(short)))


def test_a_stream_gives_the_live_track(office, walks):
    tracker = Tracker(office.radio_map)
    pieces = [between(walks[0], *span) for span in pairwise(np.arange(0, 62, 0.7))]
    xy = np.vstack([tracker.feed(piece.scans, piece.motion).xy for piece in pieces])
    np.testing.assert_array_equal(xy, track(office.radio_map, walks[0], live=True).xy)


def test_without_motion_it_still_improves_on_scans(office, walks):
    alone = office.error_m(office.radio_map, Scans.join([walk.scans for walk in walks]))
    assert error_m(office.radio_map, [replace(walk, motion=Motion()) for walk in walks]) < alone


def test_one_scan_in_30_seconds(office):
    walks = [simulation.walk(office.building, 120, scan_interval_s=30, seed=seed) for seed in range(4)]
    assert error_m(office.radio_map, walks) < 2


def test_an_unknown_north_is_found_on_the_way(office):
    walks = [simulation.walk(office.building, 90, north_offset_deg=120, seed=seed) for seed in range(4)]
    assert error_m(office.radio_map, walks) < office.error_m(office.radio_map)


@pytest.mark.parametrize("live", [False, True])
def test_it_recovers_from_a_wrong_start(office, walks, live):
    walk = walks[0]
    elsewhere = simulation.scans_at(
        office.building, np.tile([48, 20] - walk.scans.xy[0], (3, 1)), 1 - walk.scans.floor[0]
    )
    scans = replace(
        walk.scans, readings=Scans.join([elsewhere, walk.scans[3:]]).readings, emitters=np.sort(walk.scans.emitters)
    )
    fixes = track(office.radio_map, replace(walk, scans=scans), live=live)
    assert misses_m(fixes, walk)[fixes.keys["time_ms"] > scans.time_ms[0] + 25_000].mean() < 2


@pytest.mark.parametrize("barometer", [True, False])
def test_it_follows_the_stairs(office, barometer):
    walk = simulation.walk(office.building, 240, stairs=0.7, seed=1)
    walk = walk if barometer else replace(walk, motion=replace(walk.motion, pressure=None))
    fixes = track(office.radio_map, walk, live=True)
    truth = walk.waypoints.at(fixes.keys["time_ms"])[:, 2].round()
    assert np.abs(np.diff(truth)).sum() >= 2
    assert (fixes.floor == truth).mean() > 0.9


def test_a_floor_plan_keeps_it_off_the_desks(office, walks):
    import shapely

    def off_ground(radio_map):
        return 1 - shapely.intersects_xy(office.building.layout.walkable, *track(radio_map, walks).xy.T).mean()

    sparse = fit(simulation.survey(office.building, 150, walkable=True), office.building.venue)
    assert off_ground(sparse) < 0.7 * off_ground(replace(sparse, venue=Venue()))


def test_a_still_device_in_a_doorway_stays_still(office):
    noisy = replace(office.building, radio=replace(office.building.radio, fading_db=5))
    scans = replace(simulation.scans_at(noisy, np.tile([20, 11.5], (100, 1))), time_ms=2000.0 * np.arange(100))
    single, tracked = locate(office.radio_map, scans), track(office.radio_map, Walk("still", scans), live=True)
    single_m, tracked_m = (np.hypot(*np.diff(fixes.xy, axis=0).T).sum() for fixes in (single, tracked))
    assert tracked_m < single_m / 2
    assert (tracked.room[1:] != tracked.room[:-1]).sum() <= 5 < (single.room[1:] != single.room[:-1]).sum()


def test_a_walk_with_no_usable_scan_gets_a_reason_and_the_rest_are_tracked(office, walks):
    foreign = simulation.walk(simulation.Building.random(seed=8), 10, seed=1)
    table = track(office.radio_map, [foreign, Walk("empty", foreign.scans[:0]), walks[0]]).to_polars()
    assert set(table.select("walk_id", "reason").iter_rows()) == {
        ("walk-1", "no usable scan: none of the scan's emitters is on the map"),
        ("empty", "no usable scan"),
        ("walk-100", None),
    }


def test_a_map_of_another_method_is_tracked_by_the_kalman_filter(office, walks):
    radio_map = fit(office.survey[:100], method="wknn")
    assert track(radio_map, walks[0]).to_polars().equals(track(radio_map, walks[0], method="kalman").to_polars())


@pytest.fixture(scope="module")
def west(office):
    """A map of the western half alone, which knows its north."""
    walks = [simulation.walk(office.building, seed=seed) for seed in range(30)]
    return fit([replace(walk, scans=walk.scans[walk.scans.xy[:, 0] < 24]) for walk in walks])


def test_steps_carry_a_track_off_the_survey_with_a_growing_radius(office, west):
    columns = []
    for seed in range(100, 112):
        walk = simulation.walk(office.building, 90, seed=seed)
        if walk.scans.xy[0, 0] < 20:
            fixes = track(west, walk, live=True).at_times(walk.scans.time_ms)
            alone = locate(west, walk.scans)
            columns.append([walk.scans.xy[:, 0], *(np.hypot(*(f.xy - walk.scans.xy).T) for f in (fixes, alone))])
            columns[-1].append(fixes.radius_m)
    x_m, tracked_m, alone_m, radius_m = np.hstack(columns)
    off = x_m > 32
    assert np.nanmean(tracked_m[off]) < np.nanmean(alone_m[off])
    assert np.mean(tracked_m[off] <= radius_m[off]) > 0.85
    assert np.median(radius_m[off]) > 2 * np.median(radius_m[x_m < 18])


@pytest.mark.parametrize("live", [False, True])
def test_headings_that_are_a_steady_90_degrees_off(office, live):
    radio_map = fit([simulation.walk(office.building, seed=seed) for seed in range(30)])
    walks = [simulation.walk(office.building, 90, north_offset_deg=90, seed=seed) for seed in range(100, 104)]
    alone = office.error_m(radio_map, Scans.join([walk.scans for walk in walks]))
    assert radio_map.gait.learnt and error_m(radio_map, walks, live=live) < 1.1 * alone


@pytest.mark.parametrize("back_s", [10, 3600])
@pytest.mark.parametrize("steps", [True, False])
def test_a_clock_that_steps_back(office, walks, back_s, steps):
    def set_back(rows):
        return rows and replace(rows, time_ms=rows.time_ms - 1000 * back_s)

    walk, tracker, missed_m = walks[1], Tracker(office.radio_map), []
    for start_s in range(0, 60, 2):
        piece = between(walk, start_s, start_s + 2)
        scans, motion = piece.scans, piece.motion if steps else Motion()
        if start_s >= 20:
            scans, motion = set_back(scans), Motion(*map(set_back, vars(motion).values()))
        missed_m.append(np.hypot(*(tracker.feed(scans, motion).at_times(scans.time_ms).xy - scans.xy).T))
    assert np.mean(missed_m[10:]) < 1.3


def test_without_steps_a_live_track_stays_in_a_small_flat():
    flat = simulation.Building.random(simulation.Layout(10, 8, rooms_per_side=2), emitters_per_floor=6)
    radio_map = fit(simulation.walked_survey(flat, 10))
    scans = simulation.walk(flat, 200, scan_interval_s=0.5, seed=50).scans
    fixes, alone = track(radio_map, Walk("tag", scans), live=True), locate(radio_map, scans)
    tracked_m, alone_m = (np.hypot(*(each.xy - scans.xy).T) for each in (fixes, alone))
    assert ((fixes.xy > -0.5) & (fixes.xy < [10.5, 8.5])).all()
    assert tracked_m.mean() < alone_m.mean()
    assert np.mean(tracked_m <= fixes.radius_m) > 0.88
