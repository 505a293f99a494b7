import json
from dataclasses import replace

import numpy as np
import pytest
from websockets.sync.client import connect

import radiotread
from radiotread import simulation
from radiotread.core.walk import Motion
from radiotread.server import intake, limits
from radiotread.server.errors import Refusal
from radiotread.server.live import Live
from radiotread.simulation.surveys import START_MS
from radiotread.store import versions
from radiotread.store.tokens import ADMIN


def pieces(walk, step_ms=4000):
    for from_ms in np.arange(START_MS, walk.scans.time_ms[-1] + 1, step_ms):
        scans = walk.scans[(walk.scans.time_ms - from_ms) // step_ms == 0]
        yield scans, intake.sensed(intake.between(walk.motion, from_ms, from_ms + step_ms))


def socket(server, path):
    return connect(f"{server.url}/t/{server.token}{path}".replace("http", "ws"), proxy=None)


def miss_m(fix, walk):
    return np.hypot(*((fix["x_m"], fix["y_m"]) - walk.scans.xy[-1]))


def test_a_tracked_device_follows_the_librarys_live_track_and_is_streamed(server, mapped, site, sent):
    walk, messages = simulation.walk(site.building, 40, seed=5), []
    for scans, motion in pieces(walk):
        rows = {name: np.column_stack([own.time_ms, own.values]).tolist() for name, own in motion.items()}
        messages.append({"device": "walker", "scans": sent(scans, "time_ms"), "motion": rows})
        fix = mapped.ok("POST", "/track", json=messages[-1])["fix"]
    track = radiotread.track(site.radio_map, walk, live=True)
    assert (fix["x_m"], fix["y_m"]) == pytest.approx(track.xy[-1], abs=0.5)
    late = mapped.ok("POST", "/track", json=messages[-3])
    assert (late["stored"], late["fix"]) == (0, fix)
    with socket(server, f"/v1/venues/{mapped.name}/devices") as stream:
        first, second = (json.loads(stream.recv(10))["devices"][0] for _ in range(2))
    assert first["fix"] == fix
    assert second["age_s"] > first["age_s"]
    assert len(mapped.get("/scans?of=motion").text.splitlines()) >= len(messages)


def test_a_device_whose_clock_is_set_back_a_little_is_still_followed(site):
    walk, device = simulation.walk(site.building, 50, seed=5), Live().admit("v", "walker", ADMIN)
    for row in range(len(walk.scans)):
        scan = walk.scans[row : row + 1]
        device.feed(site.radio_map, replace(scan, time_ms=scan.time_ms - 40_000 * (row > 15)), radiotread.Motion())
    assert miss_m(device.fix._asdict(), walk) < 3 < np.hypot(*(walk.scans.xy[15] - walk.scans.xy[-1]))


def test_a_silent_device_goes_away_and_frees_its_place():
    live = Live()
    devices = [live.admit("v", str(number), ADMIN) for number in range(limits.LIVE_DEVICES)]
    with pytest.raises(Refusal, match="429"):
        live.admit("v", "one more", ADMIN)
    devices[0].seen_s -= limits.SILENT_S + 1
    live.drop_silent()
    live.admit("v", "one more", ADMIN)
    assert set(live.visible("v", ADMIN)) == {"one more", *map(str, range(1, limits.LIVE_DEVICES))}


def test_a_device_in_a_doorway_seldom_changes_room_on_a_map_of_rooms(site):
    survey = simulation.survey(site.building, 800)
    radio_map = radiotread.fit(replace(survey, xy=np.full_like(survey.xy, np.nan)))
    noisy = replace(site.building, radio=replace(site.building.radio, fading_db=5.0))
    still = simulation.scans_at(noisy, [[12, site.building.layout.corridor_y[0]]] * 100)
    still = replace(still, time_ms=1.7e12 + 2000 * np.arange(100))
    device, rooms = Live().admit("v", "still", ADMIN), []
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


def test_sensor_logger_pushes_give_a_position_from_beacons_and_steps(venue):
    building = simulation.Building.random(floors=1, radio=simulation.BLE, emitters_per_floor=24)
    venue.ok(
        "POST", "/versions", content=versions.packed(radiotread.fit(simulation.survey(building, 400), method="wknn"))
    )
    walk = simulation.walk(building, 30, scan_interval_s=1)
    names = {"acceleration": ("totalacceleration", "xyz"), "orientation": ("orientation", ("qx", "qy", "qz", "qw"))}
    for number, (scans, motion) in enumerate(pieces(walk)):
        payload = [{"name": "bluetoothmetadata", "time": int(START_MS) * 10**6, "values": {"id": "x", "rssi": -40}}]
        for sensor, (name, fields) in names.items():
            for time_ms, row in zip(motion[sensor].time_ms, motion[sensor].values.tolist(), strict=True):
                payload.append(
                    {"name": name, "time": int(time_ms) * 10**6, "values": dict(zip(fields, row, strict=True))}
                )
        for row, emitter, rss in zip(scans.readings.row, scans.readings.emitter, scans.readings.rss_dbm, strict=True):
            name = "bluetooth-" + scans.emitters[emitter].replace(":", "").upper()
            payload.append({"name": name, "time": int(scans.time_ms[row]) * 10**6, "values": {"rssi": int(rss)}})
        message = {"messageId": number, "sessionId": "s", "deviceId": "phone", "payload": payload}
        fix = venue.ok("POST", "/sensor-logger", json=message)["fix"]
    assert miss_m(fix, walk) < 6
    assert venue.ok("POST", "/sensor-logger", json=message)["stored"] == 0
    assert venue.ok("GET")["scan_count"] == len(walk.scans)
    assert set(json.loads(venue.get("/scans?of=motion").text.splitlines()[0])["motion"]) == set(names)
    refused = venue.post("/sensor-logger", json={"deviceId": "phone"})
    assert (refused.status_code, "payload" in refused.text) == (499, True)


def test_find3_scanners_teach_rooms_and_get_guesses(server, venue, site, until):
    scanner = server.client(f"/t/{venue.ok('POST', '/tokens')['token']}", token="none in the header")

    def scan(xy, seed, room="", family=venue.name):
        scans = simulation.scans_at(site.building, xy, seed=seed)
        wifi = dict(zip(scans.emitters[scans.readings.emitter], scans.readings.rss_dbm.tolist(), strict=True))
        record = {"t": 0, "f": family.upper(), "d": " My-Laptop", "l": room, "s": {"wifi": wifi}, "gps": {}}
        return scanner.ok("POST", "/data", content=json.dumps(record))

    def guesses():
        return scanner.ok("GET", f"/api/v1/location/{venue.name}/My-Laptop")["analysis"]["guesses"]

    for seed in range(10):
        assert scan([4, 4], seed, "Living Room")["success"]
        if seed == 0:
            assert guesses() == [{"location": "?", "probability": 1}]
        assert scan([40, 16], seed, "kitchen")["success"]
    until(lambda: venue.ok("GET")["method"] == "rooms")
    with socket(server, f"/ws?family={venue.name}&device=my-laptop") as stream:
        scan([4, 4], 20)
        message = json.loads(stream.recv(10))
    assert (message["location"], message["sensors"]["s"]["bluetooth"]) == ("living room", {})
    assert [guess["location"] for guess in guesses()] == ["living room", "kitchen"]
    assert "The map" in venue.get("/versions/1/report").text

    assert scan([4, 4], 0, family="default") == {
        "success": False,
        "message": f"this token is for the venue {venue.name!r}",
    }
    assert scanner.ok("POST", "/data", content="{}")["success"] is False
    assert scanner.ok("GET", f"/api/v1/location/{venue.name}/nobody")["success"] is False


def test_find3_names_the_room_on_a_map_with_positions(server, mapped, site):
    scans = simulation.scans_at(site.building, [4, 4])
    wifi = dict(zip(scans.emitters[scans.readings.emitter], scans.readings.rss_dbm.tolist(), strict=True))
    server.client().ok("POST", "/data", json={"f": mapped.name, "d": "d", "s": {"wifi": wifi}})
    guesses = server.client().ok("GET", f"/api/v1/location/{mapped.name}/d")["analysis"]["guesses"]
    assert scans.room[0] in [guess["location"] for guess in guesses[:2]]
    assert sum(guess["probability"] for guess in guesses) <= 1.001
