from dataclasses import replace

import numpy as np
import pytest

import radiotread
from radiotread import simulation
from radiotread.mapping.validation.succession import succession

BUILDING = simulation.Building.random(simulation.Layout(24, 12, 3), emitters_per_floor=10)


def walks(count, seed, building=BUILDING):
    return simulation.walked_survey(building, count, scan_interval_s=6, devices={str(seed): 0}, seed=seed)


def verdict(survey, added):
    return succession(radiotread.fit(survey), radiotread.fit([survey, added]), added)


@pytest.mark.parametrize("seed", [2, 3, 5])
def test_labels_in_feet_fail_though_the_candidate_still_knows_the_old_samples_by_heart(seed):
    added = walks(10, seed)
    assert "units" in verdict(walks(10, 1), replace(added, xy=added.xy * 3.28)).reason


def test_a_survey_may_grow_from_two_walks_and_into_new_ground():
    assert verdict(walks(2, 1), walks(30, 2)).reason == ""
    survey = walks(30, 1)
    west = survey.xy[:, 0] < 8
    found = verdict(survey[west], survey[~west])
    assert (found.reason, found.scans) == ("", pytest.approx(west.sum(), abs=5))


def test_another_sites_scans_fail_and_those_of_another_radio_do_not():
    survey, beacons = walks(10, 1), simulation.Building.random(BUILDING.layout, radio=simulation.BLE, seed=4)
    assert "another site" in verdict(survey, walks(5, 2, simulation.Building.random(seed=3))).reason
    assert verdict(survey, walks(10, 2, beacons)).reason == ""


def test_a_room_may_be_added_but_not_overrun():
    def stay(xy, room, count):
        scans = simulation.scans_at(BUILDING, [xy] * count, seed=count)
        return replace(
            scans, xy=scans.xy * np.nan, room=np.full(count, room, object), device=np.full(count, room, object)
        )

    survey = radiotread.Scans.join([stay((2, 2), "kitchen", 20), stay((22, 10), "study", 21)])
    assert verdict(survey, stay((22, 2), "hall", 22)).reason == ""
    assert "'kitchen'" in verdict(survey, stay((2, 2), "hall", 200)).reason
