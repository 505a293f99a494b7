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
    assert np.nanmedian(np.sum(list(fixes.room_probabilities.values()), 0)) == pytest.approx(1)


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


def stays(levels, count=30, start_ms=0.0, seed=0):
    """Timed scans in each room, from {room: {emitter: dBm}}, with 3 dB of noise."""
    rng = np.random.default_rng(seed)
    visits = [(room, heard) for room, heard in levels.items() for _ in range(count)]
    return radiotread.from_records(
        {
            "room": room,
            "time_ms": 1.8e12 + start_ms + 5000 * row,
            "wifi": {name: round(dbm + rng.normal(0, 3)) for name, dbm in heard.items()},
        }
        for row, (room, heard) in enumerate(visits)
    )


def test_one_router_tells_rooms_apart_by_level():
    levels = {"near": {"a": -42}, "middle": {"a": -60}, "far": {"a": -84}}
    assert hits(radiotread.fit(stays(levels)), stays(levels, seed=1)) > 0.95


def test_rooms_learnt_again_under_new_emitters_are_not_doubted():
    def levels(second, third):
        rows = {"kitchen": (-45, -70, -68), "hall": (-62, -48, -72), "bedroom": (-66, -69, -46)}
        return {room: dict(zip(("a", second, third), row, strict=True)) for room, row in rows.items()}

    radio_map = radiotread.fit([stays(levels("b", "c")), stays(levels("d", "e"), start_ms=1e9, seed=1)])
    assert (radio_map.samples.reliability > 0.5).mean() > 0.97
    assert hits(radio_map, stays(levels("d", "e"), seed=2)) > 0.97


HOME = {"office": {"a": -45, "b": -70, "c": -66}, "kitchen": {"a": -68, "b": -46, "c": -71}}


def test_a_room_that_was_not_learnt_gets_no_confident_name():
    fixes = radiotread.locate(radiotread.fit(stays(HOME)), stays({"shed": {"a": -66, "b": -85, "c": -48}}))
    assert not (np.max(list(fixes.room_probabilities.values()), 0) > 0.6).any()


def test_allow_and_deny_lists_are_kept():
    radio_map = radiotread.fit(stays(HOME), only=["a", "b"], ignore=["b"])
    assert (radio_map.only, radio_map.ignore, list(radio_map.layers[0].emitters)) == (("a", "b"), ("b",), ["a"])


def test_cross_validation_names_the_rooms_that_are_confused():
    [evaluation] = radiotread.compare(stays(HOME | {"pantry": {"a": -69, "b": -48, "c": -71}})).values()
    assert 0.6 < evaluation.scores.room_hit < 0.95
    assert {pair[:2] for pair in evaluation.confusions} == {("kitchen", "pantry"), ("pantry", "kitchen")}
    assert sum(pair.positions for pair in evaluation.confusions) == round(90 * (1 - evaluation.scores.room_hit))


@pytest.mark.parametrize("live", [False, True])
def test_a_track_changes_room_about_as_often_as_the_device(live):
    levels = {"kitchen": {"a": -60, "b": -52}, "pantry": {"a": -64, "b": -56}}
    radio_map = radiotread.fit(stays(levels, 100))
    scans = radiotread.Scans.join([stays(levels, 40, start_ms=4e5 * lap, seed=lap + 1) for lap in range(3)])
    scans = replace(scans, time_ms=1000.0 * np.arange(len(scans)))
    alone, tracked = (
        radiotread.locate(radio_map, scans),
        radiotread.track(radio_map, radiotread.Walk("tag", scans), live=live),
    )
    changes = [(fixes.room[1:] != fixes.room[:-1]).sum() for fixes in (alone, tracked)]
    assert changes[0] > 30 and 5 <= changes[1] <= 7
    assert np.mean(tracked.room == scans.room) >= np.mean(alone.room == scans.room)
