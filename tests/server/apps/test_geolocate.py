import gzip
import json
from dataclasses import replace

import numpy as np
import pytest

from radiotread.core.frames import Frame
from radiotread.server import limits
from radiotread.store import versions

FRAME = Frame(47.0, 8.0)


@pytest.fixture
def client(server, venue, site):
    """As the two services' clients are: with a key in the address, and no header."""
    samples = site.radio_map.samples
    in_degrees = replace(samples, scans=replace(samples.scans, frame=FRAME))
    radio_map = replace(site.radio_map, samples=in_degrees, venue=replace(site.radio_map.venue, frame=FRAME))
    venue.ok("POST", "/versions", content=versions.packed(radio_map))
    keyless = server.client()
    del keyless.headers["Authorization"]
    keyless.params = {"key": venue.ok("POST", "/tokens")["token"]}
    return keyless


def networks(scan):
    return [{"macAddress": one["emitter"].upper(), "signalStrength": one["rss_dbm"]} for one in scan["readings"]]


def miss_m(found, xy):
    return np.hypot(*(FRAME.to_metres(*np.array([found["location"]["lat"], found["location"]["lng"]])) - xy))


def reason(reply):
    return reply.status_code, reply.json()["error"]["errors"][0]["reason"]


def test_it_answers_in_degrees_whatever_is_null_or_gzipped(client, site, sent):
    heard = [network | {"age": None, "ssid": None} for network in networks(sent(site.test[:1])[0])]
    request = {"wifiAccessPoints": [*heard, {}, {"macAddress": None}], "bluetoothBeacons": None, "considerIp": False}
    for path in ("/v1/geolocate", "/geolocation/v1/geolocate"):
        found = client.ok("POST", path, json=request)
        assert miss_m(found, site.test.xy[0]) < found["accuracy"] < 15
    packed = gzip.compress(json.dumps(request).encode())
    assert client.ok("POST", "/v1/geolocate", content=packed, headers={"Content-Encoding": "gzip"}) == found


def test_addresses_without_strengths_give_a_fix_whose_radius_holds(client, site, sent):
    held = []
    for scan, xy in zip(sent(site.test[:40]), site.test.xy, strict=False):
        heard = [{"macAddress": network["macAddress"]} for network in networks(scan)]
        found = client.ok("POST", "/v1/geolocate", json={"wifiAccessPoints": heard})
        held.append(miss_m(found, xy) < found["accuracy"] < 60)
    assert np.mean(held) >= 0.9


def test_it_refuses_as_ichnaea_does(client, server, site, sent):
    lone = {"wifiAccessPoints": [networks(sent(site.test[:1])[0])[0] | {"signalStrength": -40}]}
    for body in (json.dumps(lone), "{}", ""):
        assert reason(client.post("/v1/geolocate", content=body)) == (404, "notFound")
    assert reason(client.post("/v1/geolocate", json=lone, params={"key": "wrong"})) == (400, "keyInvalid")
    assert reason(client.post("/v1/geolocate", content="{")) == (400, "parseError")
    gzipped = {"Content-Encoding": "gzip"}
    assert reason(client.post("/v1/geolocate", content="{}", headers=gzipped)) == (400, "parseError")
    packed = gzip.compress(b" " * (limits.BODY_BYTES + 1))
    assert client.post("/v1/geolocate", content=packed, headers=gzipped).status_code == 413
    assert "latitude" in server.venue("default").post("/geolocate", json={}).json()["error"]["message"]
