from dataclasses import replace

import numpy as np
import pytest

from radiotread import RadiotreadError, Scans, fit, locate, simulation
from radiotread.core.readings import Readings
from radiotread.mapping.validation.splits import folds, groups


@pytest.fixture(scope="module")
def small(office):
    survey = simulation.swapped(office.survey[:600], 0.1)
    return survey, locate(fit(survey), office.test).xy


def with_extra(scans, names, row, emitter, rss_dbm):
    old, first = scans.readings, len(scans.emitters)
    columns = (old.row, row), (old.emitter, first + emitter), (old.rss_dbm, np.broadcast_to(rss_dbm, len(row)))
    readings = Readings.from_rows(len(scans), *map(np.concatenate, columns))
    emitters = np.append(scans.emitters, np.array(names, object))
    return replace(scans, readings=readings, emitters=emitters, bluetooth=np.zeros(len(emitters), bool))


def test_row_order_changes_nothing(office, small):
    survey, expected = small
    shuffled = survey[np.random.default_rng(0).permutation(len(survey))]
    np.testing.assert_array_equal(locate(fit(shuffled), office.test).xy, expected)


def test_emitter_names_change_nothing(office, small):
    survey, expected = small
    number = np.random.default_rng(0).permutation(len(survey.emitters))

    def renamed(scans):
        names = np.array([f"ap{i:03}" for i in range(len(number))], object)
        return replace(scans, readings=scans.readings.renumbered(number), emitters=names)

    np.testing.assert_allclose(locate(fit(renamed(survey)), renamed(office.test)).xy, expected, atol=0.02)


def test_the_origin_changes_nothing(office, small):
    survey, expected = small
    offset = np.array([-7_541.26, 4_864_920.77])
    np.testing.assert_allclose(
        locate(fit(replace(survey, xy=survey.xy + offset)), office.test).xy - offset, expected, atol=0.02
    )


def test_a_walk_is_never_split_between_folds(office):
    fold = folds(groups(office.survey), 5, seed=0)
    assert len(set(zip(office.survey.walk_id, fold, strict=True))) == 40
    assert set(fold) == set(range(5))


def test_a_hotspot_that_travels_with_the_surveyor_is_ignored(office):
    rows = np.flatnonzero(office.survey.walk_id == office.survey.walk_id[0])
    radio_map = fit(with_extra(office.survey, ["hotspot"], rows, 0 * rows, -40))
    assert list(radio_map.layers[0].emitters) == list(office.radio_map.layers[0].emitters)
    assert radio_map.samples.scans.skipped["emitters that move"] == 1


def test_rotating_addresses_leave_the_map_as_it_was(office):
    each = np.arange(6000)
    radio_map = fit(with_extra(office.survey, [f"once{i}" for i in each], each % len(office.survey), each, -70))
    assert radio_map.samples.scans.skipped["emitters seen once"] == 6000
    np.testing.assert_array_equal(locate(radio_map, office.test).xy, locate(office.radio_map, office.test).xy)


def test_allow_and_deny_lists(office):
    names = list(office.survey.emitters)
    radio_map = fit(office.survey[:300], method="wknn", only=[name.upper() for name in names[:10]], ignore=names[:2])
    assert set(radio_map.layers[0].emitters) == set(names[2:10])


def test_a_throttled_phone_s_repeats_count_once_and_are_named(office):
    survey = simulation.walked_survey(office.building, 12, duration_s=150, scan_interval_s=3)
    radio_map = fit(replace(survey, readings=survey.readings[np.arange(len(survey)) // 10 * 10]))
    np.testing.assert_array_equal(radio_map.samples.scans.xy, survey.xy[::10])
    assert "throttling" in radio_map.notes[0]


def test_phones_that_read_high_or_low_make_one_map(office):
    survey = simulation.walked_survey(office.building, 40, devices={"low": -8, "plain": 0, "high": 8})
    assert office.error_m(fit(survey)) < 1.25 * office.error_m(office.radio_map)


def test_two_buildings_go_in_one_map(office):
    other = simulation.walked_survey(simulation.Building.random(seed=9), 15, seed=5)
    other = replace(other, xy=other.xy + 3000, building=np.full(len(other), "annex", object))
    fixes = locate(fit([office.survey, other]), Scans.join([office.test[:50], other[:50]]))
    assert fixes.building.tolist() == [""] * 50 + ["annex"] * 50


def test_a_label_far_away_is_left_out(office):
    xy = office.survey.xy[:300].copy()
    xy[0], xy[1] = 1e6, np.nan
    skipped = fit(replace(office.survey[:300], xy=xy)).samples.scans.skipped
    assert skipped == {"scans without a position": 1, "scans labelled over 20 km from the rest": 1}


def test_too_few_samples_say_what_is_missing(office):
    with pytest.raises(RadiotreadError, match="3 usable scans at 3 places were accepted, and a map needs at least 10"):
        fit(simulation.survey(office.building, 3))


def test_samples_on_one_line_make_a_map_and_a_note(office):
    radio_map = fit(simulation.scans_at(office.building, [(x, 10) for x in range(2, 46)]))
    assert "one line" in radio_map.notes[0]
    assert office.error_m(radio_map, simulation.scans_at(office.building, [(x, 10) for x in range(5, 40)], seed=1)) < 2


@pytest.mark.parametrize("size", [10, 14, 25, 60])
def test_a_tiny_survey_gives_a_radius_that_holds(office, size):
    building = simulation.Building.random(seed=size)
    test = simulation.survey(building, 200, seed=1)
    fixes = locate(fit(simulation.survey(building, size)), test)
    assert (np.hypot(*(fixes.xy - test.xy).T) <= fixes.radius_m)[fixes.found].mean() > 0.85


def test_a_few_stays_make_a_map():
    building = simulation.Building.random(emitters_per_floor=12)
    xy = building.layout.points(4, np.random.default_rng(0)).repeat(5, 0)
    stays = replace(simulation.scans_at(building, xy), time_ms=np.arange(20) // 5 * 60_000.0 + np.arange(20) * 3000)
    assert np.hypot(*(locate(fit(stays), simulation.scans_at(building, xy, seed=1)).xy - xy).T).mean() < 4
