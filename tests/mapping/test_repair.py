"""Errors are planted in a simulated survey. The fit must find them, and lose little to them."""

from dataclasses import replace

import numpy as np
import pytest

from radiotread import Scans, fit, simulation


def misses_m(radio_map, truth):
    samples = radio_map.samples
    return np.hypot(*(samples.corrected_xy - truth.xy).T) + 15 * abs(samples.corrected_floor - truth.floor)


def untimed(scans):
    return replace(scans, time_ms=np.full(len(scans), np.nan), walk_id=np.full(len(scans), "", object))


def test_right_labels_are_left_alone(office):
    samples = office.radio_map.samples
    assert (samples.reliability > 0.5).mean() > 0.99
    assert np.median(misses_m(office.radio_map, office.survey)) < 0.01


def test_it_beats_nearest_neighbours(office):
    assert office.error_m(office.radio_map) < 0.8 * office.error_m(fit(office.survey, method="wknn"))


@pytest.mark.parametrize("stripped", [lambda scans: scans, untimed])
def test_scattered_labels(office, stripped):
    survey = stripped(simulation.swapped(office.survey, 0.3))
    radio_map = fit(survey)
    wrong = np.hypot(*(survey.xy - office.survey.xy).T) > 12
    assert (radio_map.samples.reliability[wrong] < 0.5).mean() > 0.8
    assert np.median(misses_m(radio_map, office.survey)[wrong]) < 2
    assert office.error_m(radio_map) < min(1.2, office.error_m(fit(office.survey, method="wknn")))


def test_jittered_labels(office):
    survey = simulation.jittered(office.survey, 3.0)
    assert misses_m(fit(survey), office.survey).mean() < 0.6 * np.hypot(*(survey.xy - office.survey.xy).T).mean()


@pytest.mark.parametrize("count", [1, 10])
def test_shifted_walks(office, count):
    survey = simulation.shifted(office.survey, count / 40, 15.0)
    radio_map, wrong = fit(survey), (survey.xy != office.survey.xy).any(1)
    assert ((radio_map.samples.reliability < 0.5) == wrong).mean() > 0.98
    assert misses_m(radio_map, office.survey)[wrong].mean() < 1.5


def test_a_walk_on_the_wrong_floor(office):
    wrong = office.survey.walk_id == office.survey.walk_id[0]
    samples = fit(replace(office.survey, floor=office.survey.floor ^ wrong)).samples
    assert (samples.corrected_floor == office.survey.floor)[wrong].mean() > 0.9


def test_a_device_whose_walks_all_vouch_for_each_other(office):
    survey = simulation.walked_survey(office.building, 40, devices=dict.fromkeys("abcd", 0))
    wrong = survey.device == "d"
    radio_map = fit(replace(survey, xy=survey.xy + wrong[:, None] * [0, 25]))
    assert ((radio_map.samples.reliability < 0.5) == wrong).mean() > 0.98
    assert misses_m(radio_map, survey)[wrong].mean() < 1.5


def test_a_floor_that_one_walk_surveyed_is_kept(office):
    upstairs = office.survey.walk_id[office.survey.floor == 1][0]
    survey = office.survey[(office.survey.floor == 0) | (office.survey.walk_id == upstairs)]
    samples = fit(survey).samples
    assert (samples.reliability[survey.floor == 1] > 0.5).all()


def test_times_that_were_made_up_move_no_label(office):
    survey = simulation.survey(office.building, 800)
    samples = fit(replace(survey, time_ms=1000.0 * np.arange(800))).samples
    assert (samples.corrected_xy == survey.xy).all(1).mean() > 0.97


def test_a_label_left_on_while_the_phone_moves_on(office):
    stay = simulation.scans_at(office.building, np.tile([4.0, 16.0], (30, 1)), seed=7)
    roam = simulation.walked_survey(office.building, 1, duration_s=400, seed=8)
    stuck = Scans.join([stay, roam])
    stuck = replace(
        stuck,
        xy=np.tile([4.0, 16.0], (230, 1)),
        floor=np.zeros(230, int),
        time_ms=2000.0 * np.arange(230),
        walk_id=np.full(230, "stuck", object),
    )
    radio_map = fit([office.survey, stuck])
    reliability, weight = radio_map.samples.reliability[-230:], radio_map.samples.weight[-200:]
    far = np.hypot(*(roam.xy - [4, 16]).T) > 15
    assert (reliability[:30] > 0.5).all()
    assert (reliability[30:][far] < 0.5).mean() > 0.9
    assert weight[far].mean() < 0.1
    assert office.error_m(radio_map) < 1.1 * office.error_m(office.radio_map)


def test_bluetooth_does_not_overrule_a_walk_that_wifi_bears_out(office):
    beacons = simulation.Building.random(floors=2, radio=simulation.BLE, seed=4)
    survey = office.survey
    odd = survey.walk_id == survey.walk_id[0]
    heard = simulation.scans_at(
        beacons, np.where(odd[:, None], np.add(survey.xy, [24, 0]) % 48, survey.xy), survey.floor
    )
    heard = replace(heard, xy=survey.xy, walk_id=survey.walk_id, device=survey.device, time_ms=survey.time_ms + 500)
    assert (fit(heard).samples.reliability[odd] < 0.5).mean() > 0.8
    assert (fit([survey, heard]).samples.reliability[len(survey) :][odd] == 1).all()


def test_one_contributor_with_most_of_the_labels_in_feet_is_outvoted(office):
    honest = simulation.walked_survey(office.building, 21, devices=dict.fromkeys("abc", 0))
    truth = simulation.walked_survey(office.building, 40, devices={"feet": 0}, seed=5)
    truth = replace(truth, walk_id="other " + truth.walk_id)
    radio_map = fit([honest, replace(truth, xy=truth.xy / 0.3048)])
    samples, wrong = radio_map.samples, radio_map.samples.scans.device == "feet"
    assert (samples.reliability[~wrong] > 0.5).mean() > 0.98
    assert (samples.reliability[wrong] < 0.5).mean() > 0.98
    assert office.error_m(radio_map) < 1.25 * office.error_m(office.radio_map)


def test_a_contributor_who_is_alone_in_a_wing_is_believed(office):
    survey = simulation.walked_survey(office.building, 40, devices=dict.fromkeys("abcd", 0))
    survey = survey[(survey.device == "d") == (survey.xy[:, 0] > 30)]
    assert (fit(survey).samples.reliability[survey.device == "d"] > 0.5).mean() > 0.95
