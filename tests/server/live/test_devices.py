import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import radiotread
from radiotread import simulation
from radiotread.core.walk import Motion
from radiotread.server import limits
from radiotread.server.errors import Refusal
from radiotread.server.live.devices import Live
from radiotread.simulation.surveys import START_MS
from radiotread.store.database import now_ms
from radiotread.store.tokens import ADMIN


def miss_m(fix, walk):
    return np.hypot(*((fix["x_m"], fix["y_m"]) - walk.scans.xy[-1]))


def test_a_tracked_device_follows_the_librarys_live_track_and_is_streamed(mapped, site, sent, pieces, socket):
    walk, messages = simulation.walk(site.building, 40, seed=5), []
    for scans, motion in pieces(walk):
        rows = {name: np.column_stack([own.time_ms, own.values]).tolist() for name, own in motion.items()}
        messages.append({"device": "walker", "scans": sent(scans, "time_ms"), "motion": rows})
        fix = mapped.ok("POST", "/track", json=messages[-1])["fix"]
    track = radiotread.track(site.radio_map, walk, live=True)
    assert (fix["x_m"], fix["y_m"]) == pytest.approx(track.xy[-1], abs=0.5)
    late = mapped.ok("POST", "/track", json=messages[-3])
    assert (late["stored"], late["fix"]) == (0, fix)
    with socket(f"/v1/venues/{mapped.name}/devices") as stream:
        first, second = (json.loads(stream.recv(10))["devices"][0] for _ in range(2))
    assert first["fix"] == fix
    assert second["age_s"] > first["age_s"]
    assert len(mapped.get("/scans?of=motion").text.splitlines()) >= len(messages)


def test_a_device_whose_clock_is_set_back_a_little_is_still_followed(site):
    walk, device = simulation.walk(site.building, 50, seed=5), Live().admit("v", "walker", ADMIN.id)
    for row in range(len(walk.scans)):
        scan = walk.scans[row : row + 1]
        device.feed(site.radio_map, replace(scan, time_ms=scan.time_ms - 40_000 * (row > 15)), radiotread.Motion())
    assert miss_m(device.fix._asdict(), walk) < 3 < np.hypot(*(walk.scans.xy[15] - walk.scans.xy[-1]))


def test_a_backlog_that_arrives_after_a_dropped_connection_does_not_move_the_device_back(site):
    walk, device = simulation.walk(site.building, 80, seed=5), Live().admit("v", "walker", ADMIN.id)
    for row in [*range(10), *range(30, 40)]:
        device.feed(site.radio_map, walk.scans[row : row + 1], Motion())
    fix = device.fix
    for row in range(10, 30):
        device.feed(site.radio_map, walk.scans[row : row + 1], Motion())
    assert device.fix == fix


def test_a_device_that_scans_somewhere_else_loses_its_fix_and_leaves_its_room(site):
    device, told = (live := Live()).admit("v", "phone", ADMIN.id), []
    here = simulation.scans_at(site.building, [[4, 4]] * 30)
    here = replace(here, time_ms=START_MS + 10_000 * np.arange(30))
    away = replace(here, emitters=here.emitters + " at work")
    with live.listening("v", lambda _, events: told.extend(event["event"] for event in events)):
        for row in range(30):
            device.feed(site.radio_map, (here if row < 5 else away)[row : row + 1], Motion())
    assert "none of the scan's emitters" in device.fix.reason
    assert (device.zones, told[0], told[-1]) == ([], "enter", "leave")


def test_a_silent_device_or_one_of_a_withdrawn_token_goes_away_and_frees_its_place():
    live = Live()
    devices = [live.admit("v", str(number), ADMIN.id) for number in range(limits.LIVE_DEVICES)]
    with pytest.raises(Refusal, match="429"):
        live.admit("v", "one more", ADMIN.id)
    devices[0].seen_s -= limits.SILENT_S + 1
    live.admit("other", "phone", "withdrawn")
    live.drop_gone(lambda token: token == ADMIN.id)
    live.admit("v", "one more", ADMIN.id)
    assert {device.name for device in live.everyone()} == {"one more", *map(str, range(1, limits.LIVE_DEVICES))}


def test_one_contributor_cannot_keep_the_others_out():
    live = Live()
    for number in range(limits.LIVE_DEVICES):
        live.admit("v", f"greedy {number}", "greedy")
    for number in range(limits.LIVE_DEVICES // 2):
        live.admit("v", f"ann {number}", "ann")
    for token in ("greedy", "ann"):
        with pytest.raises(Refusal, match="429"):
            live.admit("v", "one more", token)
    live.admit("v", "bob", "bob")
    live.admit("v", "tag", ADMIN.id)
    assert live.count("v") == limits.LIVE_DEVICES


@pytest.mark.parametrize("ahead_ms", [150_000, -150_000])
def test_scans_without_times_go_by_the_clock_of_the_motion(mapped, site, sent, pieces, ahead_ms):
    walk, start_ms = simulation.walk(site.building, 12, seed=5), now_ms() + ahead_ms - 12_000
    for scans, motion in pieces(walk, 2000):
        rows = {name: np.column_stack([own.time_ms + start_ms - START_MS, own.values]) for name, own in motion.items()}
        message = {"device": "d", "scans": sent(scans), "motion": {name: own.tolist() for name, own in rows.items()}}
        assert mapped.ok("POST", "/track", json=message)["fix"]["reason"] is None
    mapped.ok("POST", "/label", json={"device": "d", "room": "hall"})
    assert mapped.ok("POST", "/track", json={"device": "d", "scans": sent(site.test[:1])})["labelled"] == 1
    last = json.loads(mapped.get("/scans").text.splitlines()[-1])
    assert last["time_ms"] == pytest.approx(now_ms() + ahead_ms, abs=30_000)


def test_requests_that_share_a_commit_each_get_their_own_answer_and_survive_a_kill(start, tmp_path, site, sent):
    home = (server := start("--data", tmp_path, "--update-after", 0).ready()).venue("default")
    scans = sent(site.test[:2])
    home.ok("POST", "/scans", json={"scans": [scans[0] | {"x_m": 0, "y_m": 0}]})

    def send(number):
        label = {"lat": 47, "lon": 8} if number % 10 == 0 else {}
        timed = [scan | label | {"time_ms": START_MS + row} for row, scan in enumerate(scans)]
        replies = [home.post("/track", json={"device": str(number), "scans": own}) for own in (timed[:1], timed)]
        return [(reply.status_code, reply.json().get("stored"), reply.json().get("duplicates")) for reply in replies]

    with ThreadPoolExecutor(30) as pool:
        replies = list(pool.map(send, range(30)))
    server.kill()
    assert replies == [[(200, 1, 0), (200, 1, 1)] if number % 10 else [(409, None, None)] * 2 for number in range(30)]
    assert start("--data", tmp_path).ready().venue("default").ok("GET")["scan_count"] == 1 + 27 * 2


def test_a_scanners_own_output_is_stored_labelled_and_tracked(mapped, site, sent):
    [scan] = sent(site.test[:1])
    networks = [{"bssid": one["emitter"], "rssi": round(one["rss_dbm"]), "timestamp": 5} for one in scan["readings"]]
    networks = [network | {"frequency_mhz": 2412} for network in networks]
    reply = mapped.ok("POST", "/scanner?device=ann&room=Den", json=networks)
    assert reply["stored"] == 1
    assert np.hypot(*((reply["fix"]["x_m"], reply["fix"]["y_m"]) - site.test.xy[0])) < reply["fix"]["radius_m"]
    assert mapped.ok("POST", "/scanner?device=ann&room=Den", json=networks)["duplicates"] == 1  # Android's cache
    stored = json.loads(mapped.get("/scans").text)
    assert (stored["device"], stored["room"], len(stored["wifi"])) == ("ann", "Den", len(networks))
    assert "nmcli" in mapped.post("/scanner?device=ann", content="command not found").json()["detail"]


def test_a_device_in_a_doorway_seldom_changes_room_on_a_map_of_rooms(site):
    survey = simulation.survey(site.building, 800)
    radio_map = radiotread.fit(replace(survey, xy=np.full_like(survey.xy, np.nan)))
    noisy = replace(site.building, radio=replace(site.building.radio, fading_db=5.0))
    still = simulation.scans_at(noisy, [[12, site.building.layout.corridor_y[0]]] * 100)
    still = replace(still, time_ms=1.7e12 + 2000 * np.arange(100))
    device, rooms = Live().admit("v", "still", ADMIN.id), []
    for row in range(len(still)):
        device.feed(radio_map, still[row : row + 1], Motion())
        rooms.append(device.fix.room)
    single = radiotread.locate(radio_map, still).room
    assert np.sum(np.array(rooms[1:]) != rooms[:-1]) < np.sum(single[1:] != single[:-1]) / 2


def test_a_label_holds_for_its_time_and_no_longer(venue, site, sent):
    def send(row):
        return venue.ok("POST", "/track", json={"device": "d", "scans": sent(site.test[row : row + 1])})

    assert venue.post("/label", json={"device": "d", "room": "hall"}).status_code == 404
    assert send(0)["fix"]["reason"] == "the venue has no map yet"
    venue.ok("POST", "/label", json={"device": "d", "x_m": 3, "y_m": 4, "floor": 1})
    assert [send(row)["labelled"] for row in (0, 1)] == [0, 1]
    venue.ok("POST", "/label", json={"device": "d", "room": "hall", "seconds": 1e-6})
    send(2)
    stored = [json.loads(line) for line in venue.get("/scans").text.splitlines()]
    assert [(scan.get("x_m"), scan.get("floor"), scan.get("room")) for scan in stored] == [
        (None, None, None),
        (3, 1, None),
        (None, None, None),
    ]
