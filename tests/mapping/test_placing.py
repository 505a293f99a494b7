"""Maps with almost no survey, on simulated buildings."""

from dataclasses import replace

import numpy as np
import pytest

from radiotread import RadioMap, RadiotreadError, Scans, Series, Venue, fit, locate, simulation
from radiotread.core.frames import Frame
from radiotread.evaluation import describe
from radiotread.evaluation.trials import unlabelled

PHONE = simulation.Phone(rate_hz=25)


@pytest.fixture(scope="module")
def walks(office):
    return [simulation.walk(office.building, phone=PHONE, seed=seed) for seed in range(36)]


def marked(walk, shift=(0, 0, 0)):
    """With its middle waypoint alone."""
    middle = len(walk.waypoints) // 2
    mark = walk.waypoints[middle : middle + 1]
    return replace(unlabelled(walk), waypoints=Series(mark.time_ms, mark.values + shift))


def seeded(walks, each_floor=4, floors=(0, 1)):
    chosen = [walk for floor in floors for walk in [own for own in walks if own.scans.floor[0] == floor][:each_floor]]
    return [marked(walk) if walk in chosen else unlabelled(walk) for walk in walks]


def misses_m(radio_map, walks):
    """Of the samples, from where they were really taken."""
    truth, scans = Scans.join([walk.scans for walk in walks]), radio_map.samples.believed
    row = {key: i for i, key in enumerate(zip(truth.walk_id, truth.time_ms, strict=True))}
    truth = truth[np.array([row[key] for key in zip(scans.walk_id, scans.time_ms, strict=True)])]
    return np.hypot(*(scans.xy - truth.xy).T) + 15 * abs(scans.floor - truth.floor)


def covered(radio_map, test):
    fixes = locate(radio_map, test)
    return np.mean(np.hypot(*(fixes.xy - test.xy).T) <= fixes.radius_m)


def test_four_marks_on_each_floor_make_a_map(office, walks, tmp_path):
    fit(seeded(walks)).save(tmp_path / "map")
    radio_map = RadioMap.load(tmp_path / "map")
    assert misses_m(radio_map, walks).mean() < 1.5
    assert office.error_m(radio_map) < 2 * office.error_m(office.radio_map)
    assert covered(radio_map, office.test) > 0.9


def test_a_plan_that_is_not_drawn_north_up(office):
    walks = [simulation.walk(office.building, phone=PHONE, seed=seed, north_offset_deg=120) for seed in range(36)]
    radio_map = fit(seeded(walks))
    assert np.degrees(radio_map.gait.north) == pytest.approx(-120, abs=6)
    assert misses_m(radio_map, walks).mean() < 1.5


def test_a_wrong_mark_is_outweighed_and_named(walks):
    data = seeded(walks)
    wrong = next(i for i, walk in enumerate(data) if walk.waypoints)
    data[wrong] = marked(walks[wrong], (40, 30, 0))
    radio_map = fit(data)
    assert misses_m(radio_map, walks).mean() < 2
    assert [note for note in radio_map.notes if "contradict" in note and walks[wrong].walk_id in note]


def test_a_floor_without_a_mark_is_left_out_and_asked_for(walks):
    radio_map = fit(seeded(walks, floors=[0]))
    assert misses_m(radio_map, walks).mean() < 2
    assert [note for note in radio_map.notes if "another floor" in note]


def test_it_asks_for_a_mark_where_there_is_none(walks):
    def in_the_west(walk):
        return walk.waypoints.values[len(walk.waypoints) // 2, 0] < 20

    radio_map = fit([marked(walk) if in_the_west(walk) else unlabelled(walk) for walk in walks])
    assert radio_map.to_mark[0, 0] > 24
    assert "One more marked place" in describe(radio_map).notes[-1]


def test_a_full_survey_asks_for_no_mark(office):
    assert office.radio_map.to_mark.shape == (0, 4)


def test_with_too_little_it_says_what_is_missing(walks):
    with pytest.raises(RadiotreadError, match="2 places are marked"):
        fit(seeded(walks, 1))
    with pytest.raises(RadiotreadError, match="only if they have steps"):
        fit([replace(walk, motion=type(walk.motion)()) for walk in seeded(walks)])


def test_sparse_waypoints_are_joined_by_steps(walks):
    sparse = [unlabelled(walk).with_waypoints(walk.waypoints[::40], None) for walk in walks]
    straight = fit([walk.scans for walk in sparse], method="wknn")
    assert misses_m(fit(sparse), walks).mean() < min(0.6, misses_m(straight, walks).mean() / 3)


def test_unlabelled_walks_extend_a_survey(office, walks):
    west, east = office.survey[office.survey.xy[:, 0] < 24], office.test[office.test.xy[:, 0] > 30]
    radio_map = fit([replace(west, walk_id="west " + west.walk_id), *map(unlabelled, walks)])
    assert office.error_m(radio_map, east) < min(3, office.error_m(fit(west), east) / 3)
    assert covered(radio_map, east) > 0.88


@pytest.fixture(scope="module")
def anchors(office):
    building = office.building
    places = dict(zip(building.emitters, building.places, strict=True))
    floors = [
        replace(floor, walkable=None, anchors={name: at[:2] for name, at in places.items() if at[2] == floor.level})
        for floor in building.venue.floors
    ]
    return Venue(tuple(floors))


def test_anchors_alone_make_a_map_that_data_and_labels_improve(office, anchors, tmp_path):
    fit([], anchors).save(tmp_path / "map")
    alone, walked = RadioMap.load(tmp_path / "map"), fit(unlabelled(office.survey), anchors)
    labelled = fit([office.survey[:400], unlabelled(office.survey[400:])], anchors)
    assert office.error_m(labelled) < office.error_m(walked) < office.error_m(alone) < 5
    assert min(covered(radio_map, office.test) for radio_map in (alone, walked)) > 0.88


def test_scans_from_one_corner_do_not_shrink_a_map_of_anchors(office, anchors):
    radio_map = fit(unlabelled(office.survey[office.survey.xy[:, 0] < 8]), anchors)
    assert office.error_m(radio_map) < 1.1 * office.error_m(fit([], anchors))
    assert [note for note in radio_map.notes if "anchors' places alone" in note]


def test_marks_in_latitude_and_longitude(office, walks):
    frame = Frame(61.45, 23.86)
    between = [
        replace(walk, waypoints=walk.waypoints and Series(walk.waypoints.time_ms + 1, walk.waypoints.values))
        for walk in seeded(walks)
    ]
    radio_map = fit(
        [replace(walk, scans=replace(walk.scans, frame=frame if walk.waypoints else None)) for walk in between]
    )
    assert radio_map.frame == frame
    assert misses_m(radio_map, walks).mean() < 1.5


def test_anchors_that_are_named_otherwise_are_pointed_out(office, anchors):
    renamed = replace(office.survey, emitters="ap " + office.survey.emitters)
    assert [note for note in fit(unlabelled(renamed), anchors).notes if "No scan heard any" in note]
