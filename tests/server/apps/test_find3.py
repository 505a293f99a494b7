import json
import time
from socket import create_connection

import numpy as np
import pytest

from radiotread import simulation
from radiotread.store.database import now_ms


def record(site, family, device, xy=(4, 4), seed=0, **more):
    scans = simulation.scans_at(site.building, xy, seed=seed)
    wifi = dict(zip(scans.emitters[scans.readings.emitter], scans.readings.rss_dbm.round().tolist(), strict=True))
    return {"t": 0, "f": family, "d": device, "s": {"wifi": wifi}, "gps": {}} | more


def test_find3_scanners_teach_rooms_and_get_guesses(server, venue, site, until, socket):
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
    with socket(f"/ws?family={venue.name}&device=my-laptop") as stream:
        assert json.loads(stream.recv(10))["sensors"]["l"] == "kitchen"  # the last, at once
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


def test_the_app_works_with_the_address_and_family_in_lower_case(start, tmp_path, site):
    server = start("--data", tmp_path, token=(token := "An-Admin-Token-With-Capitals")).ready()
    (home := server.venue("Our Home", token)).ok("PUT")
    app = server.client(f"/t/{token.lower()}", token="none in the header")
    assert (app.get("/ping").text, int(app.get("/now").text)) == ("pong", pytest.approx(now_ms(), abs=30_000))
    assert app.ok("POST", "/data", json=record(site, "our home", "phone"))["success"]
    assert home.ok("GET")["scan_count"] == 1
    link = app.get("/view/location/our home/phone", follow_redirects=True)
    assert link.text.startswith("<!doctype")
    assert link.history[0].headers["location"].endswith("#Our%20Home")
    assert server.client(token=token.lower()).get("/ping").status_code == 401


def test_late_repeated_and_cut_requests_leave_the_last_location_until_it_is_deleted(server, mapped, site, socket):
    client, start_ms = server.client(), now_ms()
    records = [record(site, mapped.name, "d", (4 + 8 * n, 4), n, t=start_ms + 10_000 * n) for n in range(4)]
    body = json.dumps(records[1]).encode()
    with create_connection(("127.0.0.1", client.base_url.port)) as cut:
        cut.sendall(b"POST /t/%s/data HTTP/1.1\r\nHost: x\r\n" % server.token.encode())
        cut.sendall(b"Content-Length: %d\r\n\r\n%s" % (len(body), body[:50]))
    for number in (0, 2, 3, 1, 2):
        assert client.ok("POST", "/data", json=records[number])["success"]
    client.ok("POST", "/data?justsave=1", json=records[0] | {"d": "from a dump"})
    assert mapped.ok("GET")["scan_count"] == 5
    assert client.ok("GET", f"/api/v1/location/{mapped.name}/d")["sensors"]["s"]["wifi"] == records[3]["s"]["wifi"]
    with socket(f"/ws?family={mapped.name}&device=all") as stream:
        assert json.loads(stream.recv(10))["time"] == records[3]["t"]
        client.ok("POST", "/data", json=records[0] | {"d": "other"})
        assert json.loads(stream.recv(10))["sensors"]["d"] == "other"
    mapped.ok("DELETE", "/scans?device=d")
    assert client.ok("GET", f"/api/v1/location/{mapped.name}/d")["success"] is False


def test_a_label_takes_the_slow_scans_that_begin_within_it(server, venue, site):
    def scan(seed, began_ms):
        server.client().ok("POST", "/data", json=record(site, venue.name, "pi", seed=seed, t=began_ms))

    scan(0, now_ms() - 40_000)
    assert venue.ok("POST", "/label", json={"device": "pi", "room": "den"})["labelling_s"] > 60
    for seed, seconds in enumerate([-20, 1, 20, 40, 60], 1):
        scan(seed, now_ms() + 1000 * seconds)
    assert [json.loads(line).get("room") for line in venue.get("/scans").text.splitlines()] == [None] * 2 + ["den"] * 4


def test_rooms_are_listed_renamed_and_deleted(server, venue, site):
    admin, contributor = server.client(), server.client(token=venue.ok("POST", "/tokens")["token"])
    for seed, room in enumerate(["den", "hall", "hall", "up/down"]):
        contributor.ok("POST", "/data", json=record(site, venue.name, "d", seed=seed, l=room))
    path = f"/api/v1/location/{venue.name}"
    assert contributor.ok("DELETE", f"{path}/hall") == {"success": False, "message": "this needs the admin token"}
    assert admin.ok("PATCH", f"{path}/den", json={"location": "hall"})["success"]
    assert [admin.ok("DELETE", f"{path}/up/down")["success"] for _ in range(2)] == [True, False]
    assert contributor.ok("GET", f"/api/v1/rooms/{venue.name}")["rooms"] == [{"location": "hall", "scans": 3}]


def test_passive_scanners_locate_an_adopted_phone_and_store_no_other(server, mapped, site, until):
    client, phone = server.client(), "wifi-60:57:18:00:00:01"
    mapped.ok("PUT", f"/tags/{phone}")

    def heard():
        for scanner, rss_dbm in record(site, "", "")["s"]["wifi"].items():
            tags = {"wifi": {"60:57:18:00:00:01": rss_dbm, "60:57:18:00:00:02": rss_dbm}}
            assert client.ok("POST", "/passive", json={"t": 1, "f": mapped.name, "d": scanner, "s": tags})["success"]
        time.sleep(0.2)
        return [device for device in mapped.ok("GET", "/devices")["devices"] if device["scans"] > 2]

    [device] = until(heard)
    assert np.hypot(device["fix"]["x_m"] - 4, device["fix"]["y_m"] - 4) < device["fix"]["radius_m"] < 15
    assert client.ok("GET", f"/api/v1/location/{mapped.name}/{phone}")["analysis"]["guesses"][0]["location"] != "?"
    assert {json.loads(line)["device"] for line in mapped.get("/scans").text.splitlines()} == {phone}
