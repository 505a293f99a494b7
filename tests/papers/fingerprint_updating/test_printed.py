from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import radiotread
from radiotread import RadioMap, RadiotreadError, Venue, evaluate, fit, locate, simulation
from radiotread.evaluation.trials import unlabelled

update = partial(radiotread.update, method="dbscan:printed")
RADIO = replace(simulation.BLE, power_dbm=-47.0, fading_db=3.0, missed=0.0)
BUILDING = simulation.Building.random(simulation.Layout.hall(24, 10), emitters_per_floor=8, radio=RADIO)
GRID = np.mgrid[0.5:24:2, 0.5:10:2].reshape(2, -1).T


@pytest.fixture(scope="module")
def radio_map():
    """From a hasty survey: one scan at each point."""
    return fit(simulation.scans_at(BUILDING, GRID), BUILDING.venue, "wknn")


def crowd(seeds, building=BUILDING):
    return [unlabelled(simulation.walk(building, 200, scan_interval_s=1.0, seed=seed)) for seed in seeds]


def test_a_round_mends_a_wrong_fingerprint():
    point = np.flatnonzero((GRID == (12.5, 2.5)).all(1))[0]
    taken = np.where(np.arange(len(GRID))[:, None] == point, (0.5, 8.5), GRID)
    wrong = fit(replace(simulation.scans_at(BUILDING, taken), xy=GRID), BUILDING.venue, "wknn")
    mended, report = update(wrong, crowd(range(6)))
    truth = BUILDING.expected_dbm(np.array([[12.5, 2.5, 0]]))[0]
    order = np.argsort(BUILDING.emitters)

    def error_db(each):
        layer = each.layers[0]
        return np.abs(layer.model.fingerprints.dense(8)[point][np.argsort(layer.emitters)] - truth[order]).mean()

    assert error_db(mended) < 0.4 * error_db(wrong)
    assert (12.5, 2.5, 0, 2.0, "changed") in report.patches


def test_rounds_go_on_from_a_file_and_leave_the_given_map_alone(radio_map, tmp_path):
    test, old = simulation.survey(BUILDING, 100), radio_map.layers[0].model.fingerprints.rss_dbm.copy()
    first, report = update(radio_map, crowd(range(4)))
    assert (report.stale, report.emitters) == (False, ())
    assert {patch.change for patch in report.patches} >= {"refreshed", "held"}
    first.save(tmp_path / "map")
    walks = crowd([4, 5])
    second, again = (update(each, walks).radio_map for each in (first, RadioMap.load(tmp_path / "map")))
    np.testing.assert_equal(locate(second, test).xy, locate(again, test).xy)
    forgetful = update(replace(first, memory=None), walks).radio_map
    assert (locate(second, test).xy != locate(forgetful, test).xy).any()
    np.testing.assert_equal(radio_map.layers[0].model.fingerprints.rss_dbm, old)


def test_a_moved_anchor_is_reported(radio_map):
    places = BUILDING.places.copy()
    places[0, :2] = (places[0, 0] + 12) % 24, 1.5
    report = update(radio_map, crowd(range(5), replace(BUILDING, places=places))).report
    assert (report.stale, [change[:2] for change in report.emitters]) == (True, [(BUILDING.emitters[0], "moved")])


def test_what_cannot_be_checked_is_refused_with_a_reason(radio_map):
    [walk], [foreign] = crowd([0]), crowd([1], simulation.Building.random(seed=1))
    quiet = replace(walk.scans, readings=walk.scans.readings.shifted(np.full(len(walk.scans), -25)))
    untimed = simulation.survey(BUILDING, 5)
    new_map, report = update(radio_map, [foreign, quiet, untimed])
    assert {source.name: source[2:] for source in report.sources} == {
        "walk-1": (201, 0, "no usable scan"),
        "walk-0": (201, 0, "no anchor peaked above -55 dBm"),
        "phone": (5, 0, "no times to track by"),
    }
    assert all(text in " ".join(report.notes) for text in ["24 emitters are not on the map", "5 scans have labels"])
    np.testing.assert_equal(locate(new_map, untimed).xy, locate(radio_map, untimed).xy)


def test_a_map_of_any_method_becomes_reference_points(site):
    new_map, report = update(site.radio_map, unlabelled(site.test))
    assert new_map.method == "wknn"
    assert sum(source.scans for source in report.sources) == len(site.test)
    assert evaluate(new_map, site.test).scores.p50_m < 5


def test_a_map_without_anchors_is_refused(radio_map):
    with pytest.raises(RadiotreadError, match="needs anchors"):
        update(replace(radio_map, venue=Venue()), crowd([0]))
