from dataclasses import replace

import numpy as np
import pytest

from radiotread import RadioMap, Venue, evaluate, fit, locate, simulation, update
from radiotread.evaluation.trials import unlabelled

RADIO = replace(simulation.BLE, fading_db=3.0, missed=0.0)  # too quiet for the paper's -55 dBm
BUILDING = simulation.Building.random(simulation.Layout.hall(36, 12), emitters_per_floor=12, radio=RADIO, seed=2)
CHANGED = BUILDING.changed(moved=2 / 12)
SURVEY = simulation.scans_at(BUILDING, np.mgrid[0.5:36:2, 0.5:12:2].reshape(2, -1).T.repeat(5, axis=0))


def crowd(building, seeds=range(12)):
    return [unlabelled(simulation.walk(building, 300, scan_interval_s=1.0, seed=seed)) for seed in seeds]


def error_m(radio_map, building):
    return evaluate(radio_map, simulation.survey(building, 400, walkable=True, seed=1)).scores.mean_m


@pytest.fixture(scope="module")
def radio_map():
    return fit(SURVEY, BUILDING.venue, "wknn")


@pytest.fixture(scope="module")
def walks():
    return crowd(CHANGED)


@pytest.mark.parametrize(("method", "venue"), [("default", BUILDING.venue), ("wknn:k=6", Venue())])
def test_a_stale_map_gets_better_and_keeps_its_method_with_or_without_anchors(walks, method, venue):
    stale = fit(SURVEY, venue, method)
    renewed, report = update(stale, walks, "dbscan")
    assert error_m(renewed, CHANGED) < 0.95 * error_m(stale, CHANGED)
    assert renewed.method == method and report.stale and [check.passed for check in report.checks] == [True]
    np.testing.assert_equal(renewed.samples.scans.xy, stale.samples.scans.xy)


def test_a_building_that_has_not_changed_keeps_its_map(radio_map):
    renewed, report = update(radio_map, crowd(BUILDING), "dbscan")
    assert error_m(renewed, BUILDING) == pytest.approx(error_m(radio_map, BUILDING), rel=0.01)
    assert not report.stale and sum(patch.change == "refreshed" for patch in report.patches) > 20


def test_a_louder_phone_is_no_change(radio_map):
    def louder(scans):
        return replace(scans, readings=scans.readings.shifted(np.full(len(scans), 6)))

    report = update(radio_map, [replace(walk, scans=louder(walk.scans)) for walk in crowd(BUILDING)], "dbscan").report
    changes = [patch.change for patch in report.patches]
    assert changes.count("changed") < 0.15 * changes.count("refreshed")


def test_a_refit_that_is_worse_on_the_held_out_stretches_is_left_out(radio_map, walks):
    renewed, report = update(replace(radio_map, method="swsample:printed"), walks, "dbscan")
    assert renewed.layers == radio_map.layers and [check.passed for check in report.checks] == [False]
    assert "changed" not in {patch.change for patch in report.patches}


def test_candidates_wait_in_the_file_and_walks_given_twice_count_once(radio_map, walks, tmp_path):
    first = update(radio_map, walks[:2], "dbscan").radio_map
    assert first.layers == radio_map.layers
    first.save(tmp_path / "map")
    first = RadioMap.load(tmp_path / "map")
    assert len(update(first, walks[:2], "dbscan").radio_map.memory.candidates) == len(first.memory.candidates) > 0
    in_two, at_once = update(first, walks[2:], "dbscan").radio_map, update(radio_map, walks, "dbscan").radio_map
    np.testing.assert_allclose(locate(in_two, SURVEY).xy, locate(at_once, SURVEY).xy, atol=1e-3)


def test_what_cannot_be_checked_is_refused_with_a_reason(radio_map):
    foreign, untimed = crowd(simulation.Building.random(seed=1), [1]), simulation.survey(BUILDING, 5)
    for data, reason in (foreign, "no usable scan"), (untimed, "no times to track by"):
        renewed, report = update(radio_map, data, "dbscan")
        assert [(source.used, source.reason) for source in report.sources] == [(0, reason)]
        assert renewed.layers == radio_map.layers
