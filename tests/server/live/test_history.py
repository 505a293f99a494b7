import csv
import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from websockets.sync.client import connect

import radiotread
from radiotread import simulation
from radiotread.server.live import history
from radiotread.store.database import now_ms

WEST, EAST = [[-1, -1], [8, -1], [8, 11], [-1, 11]], [[8, -1], [17, -1], [17, 11], [8, 11]]


def test_occupancy_and_dwell_agree_with_counting_each_second():
    rng, rows = np.random.default_rng(0), []
    for device in "abcde":
        for from_s, to_s in pairwise(np.unique(rng.integers(300, size=20)).tolist()):
            rows += [(device, str(zone), 1000.0 * from_s, 1000.0 * to_s, False) for zone in rng.integers(3, size=1)]
    found = pl.DataFrame(rows, ["device", "zone", "from_ms", "to_ms", "ongoing"], orient="row")

    def inside(zone, second):
        return {row[0] for row in rows if row[1] == zone and row[2] <= 1000 * second < row[3] and second < 250}

    expected = []
    for zone, start in ((zone, start) for zone in "012" for start in range(10, 250, 7)):
        if devices := set().union(*(seconds := [inside(zone, second) for second in range(start, start + 7)])):
            counts = list(map(len, seconds))
            expected.append((zone, 1000 * start, len(devices), pytest.approx(np.mean(counts), abs=1e-3), max(counts)))
    assert history.occupancy(found, 10_000, 250_000, 7000).rows() == expected
    for device, zone, _, dwell_s in history.dwell(found, 10_000, 250_000).rows():
        assert dwell_s == sum(device in inside(zone, second) for second in range(10, 250))
    assert history.occupancy(found[:0], 0, 1e12, 1000).is_empty()


@pytest.fixture
def home(venue, flat):
    venue.ok("POST", "/versions", content=flat.file)
    venue.ok("PUT", "/zones/=West", json={"polygon": WEST})
    venue.ok("PUT", "/zones/East/side", json={"polygon": EAST})
    return venue


def stand(client, flat, sent, device, xy, from_ms, seconds):
    scans = simulation.scans_at(flat.building, [xy] * seconds, seed=seconds)
    for second, scan in enumerate(sent(scans)):
        reply = client.ok(
            "POST", "/track", json={"device": device, "scans": [scan | {"time_ms": from_ms + 1000 * second}]}
        )
    return reply


def test_crossing_zones_gives_events_dwell_and_occupancy_that_only_the_owner_and_admin_see(server, home, flat, sent):
    tokens = [home.ok("POST", "/tokens")["token"] for _ in range(2)]
    ann, bob = (server.venue(home.name, token) for token in tokens)
    start_ms, address = now_ms(), f"{server.url}/t/{tokens[1]}/v1/venues/{home.name}/events".replace("http", "ws")
    with home.stream("GET", "/events") as stream, connect(address, proxy=None) as bobs:
        lines = stream.iter_lines()
        assert (next(lines), stream.headers["content-type"]) == (":", "text/event-stream; charset=utf-8")
        stand(ann, flat, sent, "ann", [3, 2], start_ms, 30)
        assert stand(ann, flat, sent, "ann", [13, 8], start_ms + 30_000, 21)["zones"][1:] == ["East/side"]
        stand(bob, flat, sent, "bob", [13, 8], start_ms + 40_000, 6)
        assert json.loads(bobs.recv(10))["device"] == "bob"
        events = home.ok("GET", "/history/events")["events"]
        streamed = (json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data"))
        assert {tuple(next(streamed).values()) for _ in events} == {tuple(event.values()) for event in events}

    west = home.ok("GET", "/history/events", params={"zone": "=West"})["events"]
    assert [(event["event"], (event["time_ms"] - start_ms) / 1000) for event in west] == [
        ("enter", 0),
        ("leave", pytest.approx(32, abs=2)),
    ]
    dwell = {row["zone"]: row for row in ann.ok("GET", "/history/dwell")["dwell"]}
    assert (dwell["=West"]["dwell_s"], dwell["East/side"]["dwell_s"]) == pytest.approx((32, 18), abs=2)
    asked = {"zone": "East/side", "from_ms": start_ms, "step_s": 60}
    [step] = home.ok("GET", "/history/occupancy", params=asked)["occupancy"]
    assert (step["devices"], step["peak"], step["mean"]) == (2, 2, pytest.approx((18 + 5) / 60, abs=0.04))
    assert {zone["zone"]: zone["devices"] for zone in home.ok("GET", "/zones")["zones"]}["East/side"] == ["ann", "bob"]
    assert "'=West" in [row["zone"] for row in csv.DictReader(home.get("/history/dwell?format=csv").text.splitlines())]

    for path in ("events", "dwell", "occupancy", "track"):
        assert ann.ok("GET", f"/history/{path}?device=ann")[path]
        assert bob.ok("GET", f"/history/{path}?device=ann") == {path: []}
    assert "ann" not in bob.get("/zones").text

    home.ok("DELETE", "/scans?device=ann")
    for path in ("events", "track"):
        assert home.ok("GET", f"/history/{path}?device=ann") == {path: []}
    assert {event["device"] for event in home.ok("GET", "/history/events")["events"]} == {"bob"}


def test_a_past_track_is_the_librarys_smoothed_one(home, flat, sent):
    walk = simulation.walk(flat.building, 40, scan_interval_s=1, seed=2)
    motion = {name: getattr(walk.motion, name) for name in ("acceleration", "orientation")}
    rows = {name: np.column_stack([own.time_ms, own.values]).tolist() for name, own in motion.items()}
    home.ok("POST", "/track", json={"device": "ann", "scans": sent(walk.scans, "time_ms"), "motion": rows})
    track = pl.DataFrame(home.ok("GET", "/history/track?device=ann")["track"])
    expected = radiotread.track(flat.radio_map, radiotread.Walk("", walk.scans, radiotread.Motion(**motion)))
    at_scans = expected.at_times(track["time_ms"].to_numpy())
    assert len(track) > 2 * len(walk.scans)
    assert np.hypot(*(track["x_m", "y_m"].to_numpy() - at_scans.xy).T).mean() < 0.4
    span = {"device": "ann", "from_ms": walk.scans.time_ms[10], "to_ms": walk.scans.time_ms[20]}
    times_ms = [row["time_ms"] for row in home.ok("GET", "/history/track", params=span)["track"]]
    assert (times_ms[0], times_ms[-1]) == (span["from_ms"], span["to_ms"])


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_home_from_receivers_places_outlasts_a_restart_and_its_history_expires(
    inline, request, flat, reports, database
):
    server = inline(request.getfixturevalue("postgres").new_database()) if database == "postgres" else inline()
    home = server.venue()
    for receiver, (x_m, y_m, _) in zip(flat.building.emitters, flat.building.places.tolist(), strict=True):
        home.ok("PUT", f"/receivers/{receiver}", json={"x_m": x_m, "y_m": y_m})
    home.ok("PUT", "/zones/West", json={"polygon": WEST})
    home.ok("PUT", "/tags/keys")
    server.work()
    scans = replace(simulation.scans_at(flat.building, [[3, 2]] * 20), time_ms=1.8e12 + 1000 * np.arange(20))
    messages = [{"receiver": name, "tag": "keys", "rss_dbm": dbm, "time_ms": ms} for ms, name, dbm in reports(scans)]
    home.ok("POST", "/heard", json={"messages": messages})
    server.service.following.close()
    server.restart()
    server.service.live.watchlist.refresh(server.engine)
    assert [tag["id"] for tag in home.ok("GET", "/tags")["tags"]] == ["keys"]
    events = home.ok("GET", "/history/events")["events"]
    assert [(event["event"], event["zone"]) for event in events] == [("enter", "West"), ("leave", "West")]
    assert len(home.ok("GET", "/history/track?device=keys")["track"]) == 18

    server.service.settings = replace(server.service.settings, keep_days=0)
    for chore, every_s in server.service.chores:
        if every_s == 60:
            chore()
    assert home.ok("GET", "/history/events")["events"] == home.ok("GET", "/history/track?device=keys")["track"] == []


def test_a_zone_that_is_no_polygon_is_refused(home):
    for polygon in ([[0, 0], [1, 1], [2, 2]], [[0, 0], [1, 1], [1, 0], [0, 1]], [[0, 0], [1, 1]]):
        assert home.put("/zones/bad", json={"polygon": polygon}).status_code == 422
    home.ok("DELETE", "/zones/=west")
    assert home.delete("/zones/=West").status_code == 404
    assert [zone["zone"] for zone in home.ok("GET", "/zones")["zones"] if zone["kind"] == "drawn"] == ["East/side"]
