from dataclasses import replace

import numpy as np
import pytest

from radiotread import RadioMap, Scans, Series, fit, locate, simulation, update
from radiotread.mapping.updating.changes import Changes

PHONES = [simulation.Phone(name, gain_db, rate_hz=25) for name, gain_db in (("a", 0), ("b", -3), ("c", 3))]


def unlabelled(scans):
    return replace(scans, xy=np.full_like(scans.xy, np.nan), room=np.full(len(scans), "", object))


def crowd(building, seeds, duration_s=60, phones=PHONES, **options):
    walks = (
        simulation.walk(building, duration_s, phone=phones[i % len(phones)], seed=1000 + i, **options) for i in seeds
    )
    return [replace(walk, scans=unlabelled(walk.scans), waypoints=None) for walk in walks]


def named(report, change):
    return {found.emitter for found in report.emitters if found.change == change}


def on_a_desk(building, seed):
    walk = crowd(building, [seed], 30)[0]
    scans = simulation.scans_at(building, np.tile([20, 15], (len(walk.scans), 1)), seed=seed)
    still = Series(walk.motion.acceleration.time_ms, 0 * walk.motion.acceleration.values + [0, 0, 9.81])
    return replace(
        walk, scans=replace(walk.scans, readings=scans.readings), motion=replace(walk.motion, acceleration=still)
    )


def replayed(walk):
    scans = replace(walk.scans, walk_id=walk.scans.walk_id + " again", time_ms=walk.scans.time_ms + 1e6)
    return replace(walk, walk_id=walk.walk_id + " again", scans=scans)


@pytest.fixture(scope="module")
def walked_map(office):
    """Fitted from walks with motion, so that it knows its north."""
    return fit(
        [simulation.walk(office.building, phone=PHONES[0], seed=seed) for seed in range(30)], office.building.venue
    )


@pytest.fixture(scope="module")
def refit(office):
    building = office.building.changed(removed=0.1, moved=0.25, repowered=0.1, replaced=0.25)
    return building, simulation.walked_survey(building, 16, seed=1)


@pytest.mark.parametrize("kind", ["steps", "scans", "loose"])
def test_unlabelled_data_mends_a_map_after_70_percent_changed(office, refit, kind):
    building, test = refit
    walks = crowd(building, range(30))
    scans = Scans.join([walk.scans for walk in walks])
    loose = replace(scans, time_ms=scans.time_ms * np.nan, walk_id=np.full(len(scans), "", object))
    radio_map, report = update(office.radio_map, {"steps": walks, "scans": scans, "loose": loose}[kind])
    fresh_m = office.error_m(fit(simulation.walked_survey(building, 30), method="wknn"), test)
    assert report.stale
    assert office.error_m(radio_map, test) < office.error_m(office.radio_map, test) * 0.65
    assert office.error_m(radio_map, test) < (1.2 if kind == "steps" else 2.5) * fresh_m


def test_the_report_names_what_changed(office, refit):
    before, after = office.building, refit[0]
    report = update(office.radio_map, crowd(after, range(30))).report
    was = dict(zip(before.emitters, zip(before.places, before.power_dbm, strict=True), strict=True))
    kept = [
        (name, np.hypot(*(at - was[name][0])[:2]), dbm - was[name][1])
        for name, at, dbm in zip(after.emitters, after.places, after.power_dbm, strict=True)
        if name in was
    ]
    assert named(report, "new") == set(after.emitters) - set(was)
    assert named(report, "gone") == set(was) - set(after.emitters)
    assert np.mean([name in named(report, "moved") for name, away_m, _ in kept if away_m > 12]) > 0.6
    assert not (named(report, "moved") | named(report, "power")) & {
        name for name, away_m, db in kept if not (away_m or db)
    }
    power_db = {found.emitter: found.power_db for found in report.emitters if found.change == "power"}
    turned = {name: db for name, _, db in kept if abs(db) > 7}
    assert turned
    assert {name: power_db.get(name) for name in turned} == pytest.approx(turned, abs=2.5)


def test_another_phone_is_not_a_change_in_the_building(office):
    radio_map, report = update(
        office.radio_map, crowd(office.building, range(12), phones=[simulation.Phone("deaf", -20)])
    )
    assert (report.emitters, report.stale) == ((), False)
    assert office.error_m(radio_map) < 1.03 * office.error_m(office.radio_map)


def test_one_device_cannot_outvote_the_rest(office):
    tampered = office.building.changed(moved=0.2, removed=0.1)
    data = crowd(office.building, range(12)) + crowd(
        tampered, range(20, 60), phones=[simulation.Phone("loud", rate_hz=25)]
    )
    radio_map, report = update(office.radio_map, data)
    assert report.emitters == ()
    assert office.error_m(radio_map) < 1.03 * office.error_m(office.radio_map)


def test_one_walk_alone_changes_nothing(office, refit):
    radio_map, report = update(office.radio_map, crowd(refit[0], [0], 200))
    assert radio_map is office.radio_map
    assert "one walk alone" in report.sources[0].reason
    assert {patch.change for patch in report.patches} == {"held"}


def test_the_same_data_twice_changes_nothing(office, tmp_path):
    walks, before = crowd(office.building, range(4)), locate(office.radio_map, office.test).to_polars()
    update(office.radio_map, walks).radio_map.save(tmp_path / "once")
    once = RadioMap.load(tmp_path / "once")
    twice, report = update(once, walks)
    assert twice is once
    assert {source.reason for source in report.sources} == {"already learnt from"}
    assert locate(office.radio_map, office.test).to_polars().equals(before)


def test_bad_walks_are_refused_with_reasons(office, walked_map):
    good = crowd(office.building, range(4))
    bad = {
        "matches nothing": crowd(simulation.Building.random(seed=8), [10])[0],
        "° off": crowd(office.building, [11], north_offset_deg=90)[0],
        "did not move": on_a_desk(office.building, 12),
        "repeats other scans": replayed(good[0]),
    }
    sources = {source.name: source for source in update(walked_map, good + list(bad.values())).report.sources}
    assert all(sources[walk.walk_id].used > 25 for walk in good)
    for reason, walk in bad.items():
        assert (sources[walk.walk_id].used, reason in sources[walk.walk_id].reason) == (0, True)


def test_a_stretch_from_elsewhere_is_refused_and_the_rest_kept(office):
    walks = crowd(office.building, range(4), 120)
    truth = simulation.walk(office.building, 120, seed=1000).scans
    rows = np.arange(len(truth))
    astray = (rows >= 30) & (rows < 34)
    heard = simulation.scans_at(
        office.building, np.where(astray[:, None], (truth.xy + 24) % [48, 20], truth.xy), truth.floor
    )
    walks[0] = replace(walks[0], scans=replace(walks[0].scans, readings=heard.readings))
    source = next(one for one in update(office.radio_map, walks).report.sources if one.name == walks[0].walk_id)
    assert "steps and its signals disagree" in source.reason
    assert astray.sum() <= source.scans - source.used < 15


def test_the_map_grows_where_the_survey_did_not_go(office):
    walks = [simulation.walk(office.building, phone=PHONES[0], seed=seed) for seed in range(30)]
    west = fit([replace(walk, scans=walk.scans[walk.scans.xy[:, 0] < 24]) for walk in walks])
    east = office.test[office.test.xy[:, 0] > 30]
    radio_map, report = update(west, crowd(office.building, range(40)))
    assert office.error_m(radio_map, east) < min(3, office.error_m(west, east) / 3)
    assert np.mean([patch.change == "grown" for patch in report.patches if patch.x_m > 30]) > 0.9


def test_labelled_data_mends_a_map_that_has_nothing_left(office):
    building = office.building.changed(replaced=1.0)
    radio_map = update(office.radio_map, simulation.walked_survey(building, 30, seed=4)).radio_map
    assert office.error_m(radio_map, simulation.walked_survey(building, 10, seed=1)) < 1.3


@pytest.mark.parametrize("with_bad_walks", [False, True])
def test_30_rounds_do_no_harm(office, walked_map, with_bad_walks):
    radio_map, elsewhere = walked_map, simulation.Building.random(seed=8)
    for first in range(0, 300, 10):
        walks = crowd(office.building, range(first, first + 4), 30)
        if with_bad_walks:
            turned = crowd(office.building, [first + 4], 30, north_offset_deg=90)[0]
            bad = [
                crowd(elsewhere, [first + 5], 30)[0],
                turned,
                on_a_desk(office.building, first + 6),
                replayed(walks[0]),
            ]
            walks += bad[first // 10 % 2 :: 2]
        radio_map = update(radio_map, walks).radio_map
    assert office.error_m(radio_map) < 1.03 * office.error_m(walked_map)


def test_a_map_stays_bounded_while_the_building_keeps_changing():
    building = simulation.Building.random(simulation.Layout(16, 12, rooms_per_side=2))
    radio_map, sizes = fit(simulation.walked_survey(building, 8)), []
    for round_ in range(14):
        building = building.changed(replaced=0.5, seed=round_)
        radio_map = update(radio_map, crowd(building, range(8 * round_, 8 * round_ + 8))).radio_map
        sizes.append(len(radio_map.samples.scans))
    assert sizes[0] < sizes[6] <= sizes[-1] < 1.15 * sizes[6]
    assert len(radio_map.layers[0].emitters) <= 26
    test = simulation.walked_survey(building, 4, seed=1)
    assert np.nanmean(np.hypot(*(locate(radio_map, test).xy - test.xy).T)) < 3


def test_an_ignored_emitter_stays_ignored(office, tmp_path):
    name = office.survey.emitters[0]
    fit(office.survey[:300], ignore=[name.upper()]).save(tmp_path / "map")
    radio_map = update(RadioMap.load(tmp_path / "map"), crowd(office.building, range(8))).radio_map
    assert radio_map.memory is not None
    assert name not in radio_map.layers[0].emitters


def test_emitters_that_were_off_for_most_of_the_time_stay_on_the_map_as_they_were(office):
    scans = Scans.join([walk.scans for walk in crowd(office.building, range(30))])
    off = np.arange(len(scans.emitters)) % 5 == 0
    silenced = off[scans.readings.emitter] & (scans.readings.row > 0.12 * len(scans))
    radio_map, report = update(office.radio_map, replace(scans, readings=scans.readings.where(~silenced)))
    assert len((named(report, "gone") | named(report, "moved")) & set(scans.emitters[off])) <= 1
    assert office.error_m(radio_map) < 1.05 * office.error_m(office.radio_map)


def test_a_survey_made_standing_in_one_session_recognises_another_day(office):
    building, rng = office.building, np.random.default_rng(0)
    spots = simulation.survey(building, 150, walkable=True)
    survey = spots[np.arange(len(spots)).repeat(20)]  # a spot's fading stays the same throughout a session
    noisy = survey.readings.rss_dbm + rng.normal(0, 0.3, len(survey.readings.rss_dbm)).astype(np.float32)
    survey = replace(survey, readings=replace(survey.readings, rss_dbm=noisy), time_ms=3000.0 * np.arange(len(survey)))
    scans = unlabelled(simulation.scans_at(building, spots.xy.repeat(4, 0), spots.floor.repeat(4), seed=9))
    report = update(fit(survey), scans).report
    assert sum(source.used for source in report.sources) > 0.9 * len(scans)
    assert (report.emitters, report.stale) == ((), False)


def test_a_new_emitter_waits_until_the_ground_around_it_is_walked(office):
    name = office.survey.emitters[3]
    radio_map = fit(office.survey.with_emitters(office.survey.emitters != name))
    walks = crowd(office.building, range(30))
    few = [
        walk for walk in crowd(office.building, range(12), 12) if walk.scans.hearing(walk.scans.emitters == name).any()
    ]
    report = update(radio_map, few[:2]).report
    assert (named(report, "new"), len(report.notes)) == (set(), 1)
    assert name in update(radio_map, walks).radio_map.layers[0].index


def test_scans_from_a_floor_that_was_not_surveyed_are_refused(office):
    radio_map, test = fit(office.survey[office.survey.floor == 0]), office.test[office.test.floor == 0]
    updated, report = update(radio_map, unlabelled(office.survey[office.survey.floor == 1]))
    assert report.emitters == ()
    assert np.mean(["off the map" in source.reason for source in report.sources]) > 0.8
    assert office.error_m(updated, test) < 1.01 * office.error_m(radio_map, test)


def test_a_phone_outside_the_building_does_no_harm(office):
    along = np.column_stack([np.tile(np.linspace(0, 48, 40), 8), np.full(320, -5.0)])
    street = replace(unlabelled(simulation.scans_at(office.building, along, seed=3)), time_ms=2000.0 * np.arange(320))
    radio_map, report = update(office.radio_map, street)
    assert office.error_m(radio_map) < 1.02 * office.error_m(office.radio_map)
    assert "grown" not in {patch.change for patch in report.patches}
    assert not [source for source in report.sources if "steps" in source.reason]


def test_one_device_with_most_of_the_labels_in_feet_is_not_believed(office):
    honest = simulation.walked_survey(office.building, 21, devices=dict.fromkeys("abc", 0), seed=6)
    feet = simulation.walked_survey(office.building, 40, devices={"feet": 0}, seed=5)
    radio_map, report = update(office.radio_map, [honest, replace(feet, xy=feet.xy / 0.3048)])
    assert office.error_m(radio_map) < office.error_m(office.radio_map)
    assert all(source.used > 0.9 * source.scans for source in report.sources if source.device != "feet")


def test_phones_that_share_a_walk_id_keep_their_own_steps(office, walked_map):
    phones = [simulation.Phone(f"phone {i}", rate_hz=25) for i in range(6)]
    walks = [
        replace(walk, walk_id="tour", scans=replace(walk.scans, walk_id=np.full(len(walk.scans), "tour", object)))
        for walk in crowd(office.building, range(6), phones=phones)
    ]
    assert [source.used for source in update(walked_map, walks).report.sources] == [31] * 6


def test_grown_ground_is_in_the_building_beside_it(office):
    west = office.survey[office.survey.xy[:, 0] < 24]
    radio_map = fit(replace(west, building=np.full(len(west), "annex", object)))
    fixes = locate(update(radio_map, crowd(office.building, range(30))).radio_map, office.test)
    assert set(fixes.building[fixes.xy[:, 0] > 36]) == {"annex"}


def test_verdicts_have_a_confidence_and_a_place_and_are_not_repeated(office, refit):
    building = refit[0]
    radio_map, report = update(office.radio_map, crowd(building, range(30)))
    place = dict(zip(building.emitters, building.places, strict=True))
    there = [found for found in report.emitters if found.change in ("new", "moved")]
    assert min(found.confidence for found in report.emitters) > 0.5
    assert np.median([np.hypot(*(place[found.emitter][:2] - [found.x_m, found.y_m])) for found in there]) < 5
    assert [check.passed and check.after_m < check.before_m for check in report.checks] == [True, True]
    assert len(update(radio_map, crowd(building, range(30, 60))).report.emitters) <= 1


def test_an_update_that_fails_its_checks_is_not_learnt(office, monkeypatch):
    def mistaken(layers, old, *_):
        found = Changes.none(len(old.emitters))
        return replace(found, gone=np.arange(len(old.emitters)) % 4 > 0)

    monkeypatch.setattr("radiotread.mapping.updating.default.changes", mistaken)
    radio_map, report = update(office.radio_map, crowd(office.building, range(20)))
    assert radio_map is office.radio_map
    assert [check.name for check in report.checks if not check.passed] == ["new scans"]
    assert "kept as it was" in report.notes[0]


def test_only_the_floors_near_a_change_are_built_again(tmp_path):
    before = simulation.Building.random(floors=8, emitters_per_floor=12)
    radio_map, test = fit(simulation.walked_survey(before, 120)), simulation.walked_survey(before, 40, seed=1)
    more = simulation.walked_survey(before, 120, seed=2)
    update(radio_map, more[more.floor == 0]).radio_map.save(tmp_path / "map")
    updated = RadioMap.load(tmp_path / "map")

    def errors_m(own):
        return np.hypot(*(locate(own, test).xy - test.xy).T)

    assert errors_m(updated)[test.floor > 2] == pytest.approx(errors_m(radio_map)[test.floor > 2], abs=1e-3)
    assert errors_m(updated)[test.floor == 0].mean() < errors_m(radio_map)[test.floor == 0].mean()


def test_walks_with_steps_from_a_floor_that_was_not_surveyed_are_refused(office):
    radio_map, test = fit(office.survey[office.survey.floor == 0]), office.test[office.test.floor == 0]
    walks = [simulation.walk(office.building, phone=PHONES[seed % 3], seed=seed) for seed in range(1000, 1030)]
    upstairs = {walk.walk_id for walk in walks if walk.scans.floor[0] == 1}
    updated, report = update(radio_map, [replace(walk, scans=unlabelled(walk.scans), waypoints=None) for walk in walks])
    assert {source.name for source in report.sources if not source.used} == upstairs
    assert report.emitters == ()
    assert office.error_m(updated, test) < 1.02 * office.error_m(radio_map, test)
