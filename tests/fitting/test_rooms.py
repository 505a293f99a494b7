from dataclasses import replace

import numpy as np
import pytest

import radiotread
from radiotread import simulation
from radiotread.reports.documents import evaluation_report

BUILDING = simulation.Building.random(floors=1, emitters_per_floor=16)


def named_only(scans):
    return replace(scans, xy=np.full_like(scans.xy, np.nan))


@pytest.fixture(scope="module")
def survey():
    return named_only(simulation.survey(BUILDING, 600))


@pytest.fixture(scope="module")
def unseen():
    return named_only(simulation.survey(BUILDING, 300, devices={"weak": -8}, seed=1))


def hits(radio_map, scans):
    return np.mean(radiotread.locate(radio_map, scans).room == scans.room)


def test_rooms_are_told_apart_with_probabilities_that_hold(survey, unseen, tmp_path):
    radiotread.fit(survey).save(tmp_path / "rooms.radiomap")
    fixes = radiotread.locate(radiotread.RadioMap.load(tmp_path / "rooms.radiomap"), unseen)
    table, hit = fixes.to_polars(), np.mean(fixes.room == unseen.room)
    assert hit > 0.7
    assert table["room_probability"].mean() == pytest.approx(hit, abs=0.15)
    assert table["x_m"].null_count() == table["floor"].null_count() == len(unseen)
    fix = fixes[0]
    assert next(iter(fix.room_probabilities)) == fix.room
    assert sum(fix.room_probabilities.values()) == pytest.approx(1)


def test_one_mapping_gives_the_batch_answer_and_foreign_scans_none(survey, unseen):
    radio_map, readings = radiotread.fit(survey), unseen.readings[:1]
    scan = dict(zip(unseen.emitters[readings.emitter], readings.rss_dbm, strict=True))
    assert radiotread.locate(radio_map, scan) == radiotread.locate(radio_map, unseen[:1])[0]
    foreign = {f"elsewhere {i}": -50 for i in range(30)} | {survey.emitters[0]: -60}
    for scan in ({}, foreign, {survey.emitters[0]: -90}):
        fix = radiotread.locate(radio_map, scan)
        assert fix.reason
        assert fix.room is None


def test_swapped_names_are_doubted_and_cost_little(survey, unseen):
    rng, room = np.random.default_rng(0), survey.room.copy()
    swapped = np.flatnonzero(rng.random(len(room)) < 0.25)
    room[swapped] = rng.permutation(room[swapped])
    radio_map = radiotread.fit(replace(survey, room=room))
    assert np.mean(radio_map.samples.reliability[room != survey.room] < 0.5) > 0.75
    assert hits(radio_map, unseen) > hits(radiotread.fit(survey), unseen) - 0.08


def test_labelling_left_on_is_flagged_and_the_true_scans_are_kept(survey, unseen):
    name = survey.room[0]
    wander = named_only(simulation.walked_survey(BUILDING, 1, duration_s=400, seed=2))
    left_on = replace(wander, room=np.full(len(wander), name, object))
    radio_map = radiotread.fit([survey, left_on])
    trusted, scans = radio_map.samples.reliability >= 0.5, radio_map.samples.scans
    assert trusted[np.isin(scans.scan_id, wander.scan_id[wander.room != name])].mean() < 0.1
    assert trusted[(scans.room == name) & (scans.walk_id == "")].mean() > 0.8
    assert hits(radio_map, unseen) > hits(radiotread.fit(survey), unseen) - 0.05


def test_one_room_is_refused_with_what_is_missing(survey):
    with pytest.raises(radiotread.RadiotreadError, match="each of 2 rooms"):
        radiotread.fit(survey[survey.room == survey.room[0]])


def test_a_map_of_rooms_is_scored_by_rooms(survey, unseen):
    radio_map = radiotread.fit(survey)
    evaluation = radiotread.evaluate(radio_map, unseen)
    assert evaluation.scores.room_hit == pytest.approx(hits(radio_map, unseen), abs=0.02)
    assert evaluation.scores.mean_m is evaluation.scores.floor_hit is None
    assert evaluation_report({"rooms": evaluation}, radio_map.venue, radio_map)[0].title == "Accuracy"
