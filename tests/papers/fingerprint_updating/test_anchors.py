from dataclasses import replace

import numpy as np
import pytest

from radiotread import Scans, Venue
from radiotread.core.readings import Readings
from radiotread.core.venue import Floor
from radiotread.papers.fingerprint_updating.anchors import Anchors, PathLoss, Peaks

VENUE = Venue((Floor(0, anchors={"anchor": np.array([10.0, 0])}),))


def heard(dbm, xy, emitter="anchor", floor=0):
    readings = Readings.from_dense(np.array(dbm, float)[:, None])
    return Scans.of(readings, [emitter], xy=xy, floor=floor, time_ms=1000 * np.arange(len(dbm)))


def peaks(scans):
    return Peaks.along(scans, Anchors.among(scans.emitters, VENUE), spacing_m=2.0)


def test_path_loss_falls_from_its_level_at_one_metre():
    assert PathLoss(-59, 2).dbm(10) == pytest.approx(-79)
    assert PathLoss(-59, 2).dbm(0) == pytest.approx(-39)
    survey = heard([-59, -79, -100], [(11, 0), (10, 10), (10, 1)], floor=[0, 0, 1])
    assert PathLoss.fitted(survey, VENUE) == pytest.approx((-59, 2))


@pytest.mark.parametrize(("xy", "floor", "valid"), [((13, 2), 0, True), ((14, 3), 0, False), ((10, 0), 1, False)])
def test_a_track_must_pass_within_two_spacings(xy, floor, valid):
    assert peaks(heard([-70, -50, -70], xy, floor=floor)).valid.tolist() == [valid]


def test_a_peak_is_an_anchors_local_maximum_above_the_threshold():
    dbm = [-50, -60, -55, -60, -54, np.nan, -52, -53, -70, -40]
    assert peaks(heard(dbm, (10, 0))).time_ms.tolist() == [6000]
    assert peaks(heard(dbm, (10, 0), "other")).time_ms.tolist() == []


def test_a_scan_takes_the_verdict_of_the_nearest_peak_within_15_s():
    found = Peaks(np.array([20e3, 30e3]), None, None, np.array([True, False]))
    assert found.vouch_for(np.array([4e3, 5e3, 24e3, 26e3])).tolist() == [False, True, True, False]


def test_a_noisy_pass_gives_one_repaired_peak():
    distance_m = np.hypot(np.linspace(-15, 15, 150), 1.5)
    dbm = -45 - 20 * np.log10(distance_m) + np.random.default_rng(0).normal(0, 4, 150)
    scans = replace(heard(dbm, (10, 0)), time_ms=200.0 * np.arange(150))
    anchors = Anchors.among(scans.emitters, VENUE)
    assert len(peaks(scans).valid) > 3
    assert Peaks.along(scans, anchors, 2.0, -60, printed=False).time_ms == pytest.approx([15_000], abs=2000)
