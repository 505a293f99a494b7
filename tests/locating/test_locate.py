from dataclasses import replace

import numpy as np
import pytest

from radiotread import RadiotreadError, Scans, fit, from_records, locate, simulation
from radiotread.core.frames import Frame
from radiotread.core.readings import Readings


def as_dict(scans, row):
    one = scans.readings[row : row + 1]
    return dict(zip(scans.emitters[one.emitter], one.rss_dbm.tolist(), strict=True))


def test_the_radius_floor_and_room_hold(office):
    fixes, test = locate(office.radio_map, office.test), office.test
    assert 0.9 < (np.hypot(*(fixes.xy - test.xy).T) <= fixes.radius_m).mean() < 0.99
    assert (fixes.floor == test.floor).all()
    assert fixes.floor_probability.mean() > 0.95
    assert (fixes.room == test.room).mean() > 0.85


def test_one_scan_gets_the_batch_s_answer_however_it_is_spelt(office):
    scan = {name.upper().replace(":", "-"): dbm for name, dbm in as_dict(office.test, 5).items()}
    assert locate(office.radio_map, scan | {"hidden": 127}) == pytest.approx(
        locate(office.radio_map, office.test)[5], abs=1e-3
    )


def test_no_fix_comes_with_its_reason(office):
    known = office.survey.emitters[0]
    strangers = {f"stranger {i}": -60 for i in range(30)}
    scans = {
        "no usable reading": {known: 0},
        "none of the scan's emitters": strangers,
        "too few of the scan's emitters": strangers | {known: -70},
        "one weak emitter": {known: -88},
    }
    batch = locate(office.radio_map, from_records([{"wifi": scan} for scan in scans.values()]))
    for row, (reason, scan) in enumerate(scans.items()):
        fix = locate(office.radio_map, scan)
        assert reason in fix.reason
        assert fix.x_m is None
        assert batch[row] == fix


def test_signals_that_fit_nowhere_get_a_wider_radius(office):
    number = np.random.default_rng(0).permutation(40)
    shuffled = locate(office.radio_map, replace(office.test, readings=office.test.readings.renumbered(number)))
    assert np.nanmedian(shuffled.radius_m) > 1.3 * np.median(locate(office.radio_map, office.test).radius_m)


def misled(fixes, truth):
    missed = np.hypot(*(fixes.xy - truth.xy).T) > fixes.radius_m
    return np.mean(fixes.found & (missed | ((fixes.floor != truth.floor) & (fixes.floor_probability > 0.9))))


def test_scans_from_a_wing_that_was_not_surveyed_admit_it(office):
    radio_map, test = fit(office.survey[office.survey.xy[:, 0] < 32]), office.test
    wing, inside = test[test.xy[:, 0] > 37], test[test.xy[:, 0] < 27]
    assert misled(locate(radio_map, wing), wing) < 0.1
    assert np.median(locate(radio_map, inside).radius_m) < 3


def test_scans_from_a_floor_that_was_not_surveyed_admit_it(office):
    radio_map, test = fit(office.survey[office.survey.floor == 0]), office.test
    assert misled(locate(radio_map, test[test.floor == 1]), test[test.floor == 1]) < 0.25
    assert np.mean(locate(radio_map, test[test.floor == 0]).floor_probability > 0.9) > 0.9


def test_a_dead_emitter_of_six_costs_little():
    building = simulation.Building.random(simulation.Layout(12, 9, rooms_per_side=2), emitters_per_floor=6)
    radio_map, test = fit(simulation.survey(building, 800)), simulation.survey(building, 200, seed=1)
    whole, *silenced = (locate(radio_map, test.with_emitters(np.arange(6) != dead)) for dead in range(-1, 6))
    errors_m = np.array([np.hypot(*(fixes.xy - test.xy).T) for fixes in silenced])
    assert np.nanmean(errors_m) < 1.35 * np.hypot(*(whole.xy - test.xy).T).mean()
    assert np.mean(errors_m <= [fixes.radius_m for fixes in silenced]) > 0.88


def test_the_radius_holds_between_the_points_of_a_survey_made_standing():
    building, rng = simulation.Building.random(), np.random.default_rng(0)
    survey = simulation.scans_at(building, building.layout.points(40, rng).repeat(100, 0))
    radio_map = fit(replace(survey, time_ms=2000.0 * np.arange(len(survey))))
    test = simulation.survey(building, 300, seed=1)
    assert misled(locate(radio_map, test), test) < 0.1


def test_fixes_go_on_when_half_the_emitters_vanish(office):
    test = simulation.scans_at(office.building.changed(removed=0.5), office.test.xy, office.test.floor)
    fixes = locate(office.radio_map, test)
    assert fixes.found.mean() > 0.9
    assert (np.hypot(*(fixes.xy - test.xy).T) <= fixes.radius_m)[fixes.found].mean() > 0.8


def test_a_scan_must_be_names_and_numbers(office):
    with pytest.raises(RadiotreadError, match="emitter names"):
        locate(office.radio_map, {"a": "loud"})


def test_fixes_hold_on_a_phone_that_reads_20_db_low(office):
    low = simulation.scans_at(office.building, office.test.xy, office.test.floor, gain_db=-20, seed=2)
    assert office.error_m(office.radio_map, low) < min(4, office.error_m(fit(office.survey, method="wknn"), low) / 2)


def test_floors_that_differ_by_10_db():
    building = simulation.Building.random(floors=2, emitters_per_floor=8, radio=replace(simulation.WIFI, floor_db=10))
    test = simulation.survey(building, 400, seed=1)
    fixes = locate(fit(simulation.survey(building, 900)), test)
    assert (fixes.floor == test.floor).mean() > 0.97
    assert fixes.floor_probability.mean() == pytest.approx((fixes.floor == test.floor).mean(), abs=0.03)


def test_old_readings_count_for_less(office):
    here, there = (simulation.scans_at(office.building, [xy]).readings for xy in ((6, 10), (40, 10)))
    left_over = there.where(~np.isin(there.emitter, here.emitter[here.rss_dbm > -75]))
    here = here.where(~np.isin(here.emitter, left_over.emitter))

    def x_m(age_ms):
        ages = np.append(here.age_ms, left_over.age_ms + age_ms)
        both = Readings(
            np.array([0, len(ages)]),
            np.append(here.emitter, left_over.emitter),
            np.append(here.rss_dbm, left_over.rss_dbm),
            ages,
        )
        return locate(office.radio_map, Scans.of(both, office.survey.emitters)).xy[0, 0]

    fresh_m = locate(office.radio_map, Scans.of(here, office.survey.emitters)).xy[0, 0]
    assert abs(x_m(60_000) - fresh_m) < 0.01 < 0.1 < abs(x_m(0) - fresh_m)


def test_each_radio_works_alone_and_both_do_better():
    wifi, ble = (
        simulation.Building.random(radio=r, emitters_per_floor=10, seed=i)
        for i, r in enumerate((simulation.WIFI, simulation.BLE))
    )

    def heard(xy, seed):
        parts = Scans.join([simulation.scans_at(building, xy, seed=seed + i) for i, building in enumerate((wifi, ble))])
        readings = parts.readings
        both = Readings.from_rows(len(xy), readings.row % len(xy), readings.emitter, readings.rss_dbm)
        return replace(parts[: len(xy)], readings=both)

    radio_map, test = fit(heard(simulation.survey(wifi, 700).xy, 0)), heard(simulation.survey(wifi, 400, seed=1).xy, 2)
    both, *alone = (
        np.nanmean(np.hypot(*(locate(radio_map, test.with_emitters(kept)).xy - test.xy).T))
        for kept in (test.bluetooth | True, test.bluetooth, ~test.bluetooth)
    )
    assert both < min(alone) <= max(alone) < 6


def test_a_georeferenced_map_answers_in_degrees(office):
    frame = Frame(49.46, 11.11)
    fix = locate(fit(replace(office.survey[:300], frame=frame), method="wknn"), as_dict(office.survey, 0))
    assert frame.to_metres(fix.lat, fix.lon) == pytest.approx(office.survey.xy[0], abs=0.5)


def test_radios_that_disagree_say_so():
    wifi, ble = (
        simulation.Building.random(floors=2, radio=radio, emitters_per_floor=10, seed=seed)
        for seed, radio in enumerate((simulation.WIFI, simulation.BLE))
    )
    radio_map = fit([simulation.survey(wifi, 700), simulation.survey(ble, 700)])

    def heard(wifi_at, ble_at):
        scans = (simulation.scans_at(one, [at[:2]], at[2]) for one, at in ((wifi, wifi_at), (ble, ble_at)))
        scans = Scans.join(list(scans))
        both = replace(scans.readings, offsets=scans.readings.offsets[[0, 2]])
        return locate(radio_map, replace(scans[:1], readings=both))[0]

    assert heard((8, 10, 0), (8, 10, 0)).floor_probability > 0.9
    assert heard((8, 10, 0), (8, 10, 1)).floor_probability < 0.7
    assert heard((8, 10, 0), (8, 10, 0)).radius_m < 8 < 16 < heard((8, 10, 0), (42, 10, 0)).radius_m


def test_emitters_that_are_seldom_heard_still_count_beside_a_steady_one():
    building = simulation.Building.random(radio=simulation.BLE, emitters_per_floor=200)

    def fitful(scans):
        readings = scans.readings
        heard = (np.random.default_rng(0).random(len(readings.emitter)) < 0.08) | (readings.emitter == 0)
        return replace(scans, readings=readings.where(heard))

    survey, test = fitful(simulation.survey(building, 3000)), fitful(simulation.survey(building, 300, seed=1))
    ours, plain = (locate(fit(survey, method=method), test) for method in ("default", "wknn"))
    assert np.nanmean(np.hypot(*(ours.xy - test.xy).T)) < 0.75 * np.nanmean(np.hypot(*(plain.xy - test.xy).T))
