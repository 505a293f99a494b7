from dataclasses import replace

import numpy as np
import pytest

import radiotread
from radiotread import simulation
from radiotread.core.fixes import Fixes
from radiotread.core.frames import Frame
from radiotread.server.live.zones import Drawn, Presence, Zone, event_of

SQUARE = np.array([[0.0, 0], [4, 0], [4, 4], [0, 4]])


def events(zones, *rows, frame=None):
    """From fixes of (seconds, x, floor, room), each at y = 2."""
    time_s, x_m, floor, room = map(np.array, zip(*rows, strict=True))
    blank, one, xy = np.full(len(rows), "", object), np.ones(len(rows)), np.column_stack([x_m, 2.0 + 0 * x_m])
    fixes = Fixes(xy, floor, one, one, room.astype(object), blank, blank, frame, {"time_ms": 1000.0 * time_s})
    stays = Presence("ann", "admin").follow(fixes, Drawn(zones, frame))
    return [(event["time_ms"] / 1000, event["event"], event["zone"]) for event in map(event_of, stays)]


def test_a_change_counts_once_fixes_agree_and_dates_from_the_first():
    rooms = ["hall"] * 5 + ["den"] * 2 + ["hall"] * 2 + ["den"] * 4
    found = events([], *[(second, 0, 0, room) for second, room in enumerate(rooms)])
    assert found == [(0, "enter", "hall"), (9, "leave", "hall"), (9, "enter", "den")]


def test_a_drawn_zone_is_entered_at_its_edge_and_left_beyond_it_or_on_another_floor():
    desk = [Zone("desk", 0, SQUARE, degrees=False)]
    path = [4.5] * 5 + [3.9] * 5 + [4.9] * 5 + [5.1] * 5
    assert events(desk, *[(s, x, 0, "") for s, x in enumerate(path)]) == [(5, "enter", "desk"), (15, "leave", "desk")]
    assert events(desk, *[(s, 2, s // 5, "") for s in range(10)]) == [(0, "enter", "desk"), (5, "leave", "desk")]


def test_a_zone_in_degrees_stays_put_in_another_maps_frame_and_replaces_its_room():
    drawn_in, frame = Frame(47.0, 8.0), Frame(47.0, 8.001)
    den = [Zone("Den", 0, np.column_stack(drawn_in.to_degrees(SQUARE)[::-1]), degrees=True)]
    x_m = 2 + frame.to_metres(np.array(47.0), np.array(8.0))[0]
    assert events(den, (0, x_m, 0, "den"), (5, x_m, 0, "den"), frame=frame) == [(0, "enter", "Den")]
    assert events(den, (0, 2, 0, "den"), (5, 2, 0, "den"), frame=frame) == []
    assert events(den, (0, 2, 0, ""), (5, 2, 0, "")) == []


def test_a_long_silence_ends_a_stay_at_its_last_fix():
    found = events([], *[(second, 0, 0, "hall") for second in (0, 5, 500, 505)])
    assert found == [(0, "enter", "hall"), (5, "leave", "hall"), (500, "enter", "hall")]


@pytest.mark.parametrize("interval_s", [1, 5])
def test_a_tag_in_a_doorway_gives_few_events(flat, interval_s):
    noisy = replace(flat.building, radio=replace(flat.building.radio, fading_db=5.0))
    still = simulation.scans_at(noisy, [[4, flat.building.layout.corridor_y[0]]] * 100)
    still = replace(still, time_ms=1.7e12 + 1000 * interval_s * np.arange(100))
    fixes = radiotread.Tracker(flat.radio_map).feed(still)
    half = Zone("half", 0, np.array([[4.0, -5], [20, -5], [20, 15], [4, 15]]), degrees=False)
    entered = [stay.zone for stay in Presence("tag", "admin").follow(fixes, Drawn([half], None)) if stay.ongoing]
    single = radiotread.locate(flat.radio_map, still).room
    assert 1 <= len(entered) <= 6 < np.sum(single[1:] != single[:-1]) / 5
