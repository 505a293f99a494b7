import gzip
import re
import subprocess
import sys
from itertools import repeat

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from radiotread.server import limits

FOR_CONTRIBUTORS = {
    "GET ",
    "GET /devices",
    *(f"GET /{name}" for name in ("uploads", "marks", "rooms", "plan-stamps", "zones")),
    *(f"GET /history/{name}" for name in ("events", "dwell", "occupancy", "track")),
    *("POST /heard", "POST /scanner"),
    *("DELETE /uploads/1", "PATCH /marks/1", "DELETE /marks/1"),
    "GET /floors",
    "GET /floors/1/plan",
    *(f"POST /{name}" for name in ("locate", "scans", "uploads", "track", "label", "sensor-logger", "geolocate")),
}


@pytest.fixture(scope="module")
def operations(server):
    paths = server.client().ok("GET", "/openapi.json")["paths"]
    return [(method.upper(), re.sub(r"\{(?!venue)\w+\}", "1", path)) for path in paths for method in paths[path]]


def test_everything_but_the_health_check_needs_a_token(server, operations):
    stranger = server.client(token="wrong")
    for method, path in [*operations, ("GET", "/"), ("GET", "/openapi.json"), ("GET", "/t/wrong/page/main.js")]:
        assert stranger.request(method, path.format(venue="default")).status_code == (200 if path == "/health" else 401)
    with pytest.raises(InvalidStatus, match="401"):
        connect(f"{server.url}/v1/venues/default/devices".replace("http", "ws"), proxy=None)
    assert server.client(token="wrong").get(f"/t/{server.token}", follow_redirects=True).text.startswith("<!doctype")


def test_a_contributor_has_some_routes_of_one_venue(server, venue, operations):
    contributor = server.client(token=venue.ok("POST", "/tokens")["token"])
    for method, path in operations:
        if "{venue}" in path:
            own, other = (
                contributor.request(method, path.format(venue=name), json={"scans": []})
                for name in (venue.name, "default")
            )
            assert (own.status_code != 403) == (f"{method} {path.partition('{venue}')[2]}" in FOR_CONTRIBUTORS), path
            assert other.status_code == 403, path
    assert contributor.ok("GET", "/v1/venues")["venues"] == [venue.name]


def test_a_contributor_cannot_see_feed_or_label_anothers_device_and_can_be_revoked(server, venue):
    grants = [venue.ok("POST", "/tokens") for _ in range(2)]
    ann, bob = (server.venue(venue.name, grant["token"]) for grant in grants)
    ann.ok("POST", "/track", json={"device": "ann"})
    assert [len(client.ok("GET", "/devices")["devices"]) for client in (venue, ann, bob)] == [1, 1, 0]
    assert bob.post("/track", json={"device": "ann"}).status_code == 403
    assert bob.post("/label", json={"device": "ann", "room": "x"}).status_code == 404
    address = f"{server.url}/t/{grants[1]['token']}/v1/venues/{venue.name}/devices".replace("http", "ws")
    with connect(address, proxy=None) as stream:
        assert stream.recv(10) == '{"devices":[]}'
        venue.ok("DELETE", f"/tokens/{grants[1]['id']}")
        with pytest.raises(ConnectionClosed):
            list(map(stream.recv, [10] * 10))
    assert bob.get("/devices").status_code == 401


def test_bodies_unpacked_uploads_and_rates_are_limited(server, venue):
    assert venue.post("/scans", content=b" " * (limits.BODY_BYTES + 1)).status_code == 413
    assert venue.post("/scans", content=repeat(b" " * (limits.BODY_BYTES // 4), 5)).status_code == 413
    packed = gzip.compress(b" " * (limits.UNPACKED_BYTES // 100 + 1)) * 100
    assert f"{limits.UNPACKED_BYTES:,} unpacked" in venue.post("/uploads?name=a.gz", content=packed).json()["detail"]
    contributor = server.venue(venue.name, venue.ok("POST", "/tokens")["token"])
    served = next(count for count in range(2000) if contributor.get("/devices").status_code == 429)
    assert served >= limits.BURST
    venue.ok("GET")


def test_schemathesis_finds_no_server_error(start, map_file, tmp_path):
    server = start("--data", tmp_path, "--map", map_file, "--update-after", 0).ready()
    # Most requests should reach a venue that has a map, and none should leave it refitting.
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.venue" = "default"\n')
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", "--seed=0"]
    command += ["-H", f"Authorization: Bearer {server.token}", "--checks=not_a_server_error", "--max-examples=8"]
    command += ["--phases=fuzzing", "--suppress-health-check=all"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr + server.log.read_text()
    assert int(re.search(r"(\d+) generated", done.stdout)[1]) > 150
