import json
import socket
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import radiotread
from radiotread import simulation
from radiotread.store import versions


@pytest.fixture(scope="module")
def beacons():
    building = simulation.Building.random(floors=1, radio=simulation.BLE, emitters_per_floor=24)
    return simulation.walk(building, 30, scan_interval_s=1), radiotread.fit(
        simulation.survey(building, 400), method="wknn"
    )


def pushes(pieces, walk, iphone=False):
    """An iPhone has gravity apart, with the other sign, and an attitude from north and west."""
    for number, (scans, motion) in enumerate(pieces(walk, 2000)):
        acceleration, orientation = motion["acceleration"], motion["orientation"]
        sensors = {"totalacceleration": acceleration, "orientation": orientation}
        if iphone:
            attitude = Rotation.from_quat(orientation.values)
            gravity = replace(orientation, values=attitude.inv().apply([0, 0, -9.81]))
            linear = replace(acceleration, values=-acceleration.values - gravity.values)
            turned = replace(orientation, values=(Rotation.from_euler("z", -np.pi / 2) * attitude).as_quat())
            sensors = {"accelerometer": linear, "gravity": gravity, "orientation": turned}
        samples = [("bluetoothmetadata", scans.time_ms[0], {"id": "x", "rssi": -40})]
        for name, rows in sensors.items():
            fields = ("qx", "qy", "qz", "qw") if name == "orientation" else "xyz"
            values = (dict(zip(fields, row, strict=True)) for row in rows.values.tolist())
            samples += zip([name] * len(rows), rows.time_ms, values, strict=True)
        for row, emitter, rss in zip(scans.readings.row, scans.readings.emitter, scans.readings.rss_dbm, strict=True):
            name = "bluetooth-" + scans.emitters[emitter].replace(":", "").upper()
            samples.append((name, scans.time_ms[row], {"rssi": int(rss)}))
        payload = [{"name": name, "time": int(time_ms) * 10**6, "values": own} for name, time_ms, own in samples]
        yield {"messageId": number, "sessionId": "s", "deviceId": "phone", "payload": payload}


@pytest.mark.parametrize("iphone", [False, True])
def test_pushes_give_a_position_though_some_are_cut_late_or_repeated(server, venue, beacons, pieces, iphone):
    walk, radio_map = beacons
    venue.ok("POST", "/versions", content=versions.packed(radio_map))
    messages, token = list(pushes(pieces, walk, iphone)), venue.ok("POST", "/tokens")["token"]
    app = server.client(f"/t/{token}")
    del app.headers["Authorization"]
    with socket.create_connection(("127.0.0.1", app.base_url.port)) as cut:
        body = json.dumps(messages[5]).encode()
        cut.sendall(b"POST /t/%s/data HTTP/1.1\r\nHost: x\r\n" % token.encode())
        cut.sendall(b"Content-Length: %d\r\n\r\n%s" % (len(body), body[:500]))
    for message in messages[:5] + messages[8:]:
        fix = app.ok("POST", "/data", json=message)["fix"]
    assert np.hypot(*((fix["x_m"], fix["y_m"]) - walk.scans.xy[-1])) < 6
    late = [app.ok("POST", f"/v1/venues/{venue.name}/sensor-logger", json=message) for message in messages[5:9]]
    assert [(reply["stored"], reply["fix"]) for reply in late] == [(2, fix)] * 3 + [(0, fix)]
    assert venue.ok("GET")["scan_count"] == len(walk.scans)

    stored = json.loads(venue.get("/scans?of=motion").text.splitlines()[3])["motion"]
    assert set(stored) == {"acceleration", "orientation"}
    time_ms, *acceleration = stored["acceleration"][0]
    assert acceleration == pytest.approx(walk.motion.acceleration.at(np.array([time_ms]))[0], abs=0.011)
    assert abs(walk.motion.orientation.at(np.array([time_ms]))[0] @ stored["orientation"][0][1:]) > 0.999


def test_a_beacon_may_be_a_sensor_of_its_own_name(venue):
    payload = [{"name": "BluetoothRuuvi38EF", "time": 17 * 10**17, "values": {"rssi": -60}}]
    venue.ok("POST", "/sensor-logger", json={"deviceId": "phone", "payload": payload})
    assert json.loads(venue.get("/scans").text)["bluetooth"] == {"ruuvi38ef": -60}


def test_a_refusal_has_the_status_whose_text_the_app_shows(server, venue):
    app, token = server.client(), venue.ok("POST", "/tokens")["token"]
    del app.headers["Authorization"]
    empty = {"deviceId": "phone", "payload": []}
    venue.ok("POST", "/track", json={"device": "phone"})
    for path, message, cause in (
        (f"/t/{token}/v1/venues/{venue.name}/sensor-logger", {"deviceId": "phone"}, "payload"),
        (f"/t/{token}/data", {"payload": []}, "deviceId"),
        (f"/t/{token}/data", empty, "another token"),
        (f"/t/{token}/v1/venues/default/sensor-logger", empty, "this token is for"),
        (f"/t/wrong/v1/venues/{venue.name}/sensor-logger", empty, "valid token"),
    ):
        refused = app.post(path, json=message)
        assert (refused.status_code, cause in refused.text) == (499, True), refused.text
