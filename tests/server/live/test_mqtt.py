import json
import re
import shutil
import subprocess
import time

import numpy as np
import pytest

from radiotread import simulation
from radiotread.core.errors import RadiotreadError
from radiotread.server import limits
from radiotread.server.live import home_assistant
from radiotread.server.live.devices import Live
from radiotread.server.live.mqtt import PASSWORD, Bridge, Broker
from radiotread.server.live.receivers import Receivers
from radiotread.server.live.watchlist import Tag, Watched

KEY = "00112233445566778899aabbccddeeff"
BEACON = "iBeacon:00000000-0000-0000-0000-000000000001-1-2"
STATUS = "radiotread/default/server/status"


def test_tags_are_followed_from_both_firmwares_through_a_restart_of_the_broker(start, broker, flat, reports, until):
    server = start("--data", broker.folder / "data", "--mqtt", f"mqtt://127.0.0.1:{broker.port}").ready()
    home = server.venue("default")
    assert "refused" in until(lambda: home.ok("GET", "/receivers")["mqtt"]["problem"])
    home.ok("POST", "/versions", content=flat.file)
    home.ok("PUT", f"/tags/{BEACON}", json={"name": "Keys"})
    phone = home.ok("PUT", f"/tags/irk:{KEY}")["id"]
    topic, seeds, everything = f"radiotread/default/{BEACON}", iter(range(10_000)), []

    def connected():
        broker.start()
        client = broker.client()
        until(lambda: b"online" in client.on(STATUS) and home.ok("GET", "/receivers")["mqtt"]["connected"])
        return client

    def arrives(client, xy):
        """One more message from each receiver, and whether the fix has got there."""
        scan = simulation.scans_at(flat.building, xy, seed=next(seeds))
        for number, (_, receiver, rssi) in enumerate(reports(scan)):
            if number % 2:
                beacon = {"id": "7A:00:00:00:00:01", "uuid": "0" * 31 + "1", "major": 1, "minor": 2, "rssi": rssi}
                client.publish(f"home/{receiver}/BTtoMQTT/7A0000000001", json.dumps(beacon))
            else:
                client.publish(f"espresense/devices/{BEACON}/{receiver}", json.dumps({"id": BEACON, "rssi": rssi}))
            for tag in (f"irk:{KEY}", f"irk:{KEY[::-1]}", "next-door"):
                client.publish(
                    f"espresense/devices/{tag}/{receiver}", json.dumps({"id": tag, "irk": KEY, "rssi": rssi})
                )
            client.publish(f"espresense/devices/{BEACON}/{receiver}", b'\xff{"rssi": ')
        time.sleep(0.2)
        fix = (client.json_on(topic) or [{"zones": []}])[-1]
        return fix["zones"] == [scan.room[0]] and np.hypot(fix["x_m"] - xy[0], fix["y_m"] - xy[1]) < 2.5 and fix

    client = connected()
    first = until(lambda: arrives(client, [3, 2]))
    assert (first["device"], first["name"], first["heard"], first["reason"]) == (BEACON, "Keys", True, None)
    everything += client.got
    broker.stop()
    until(lambda: not home.ok("GET", "/receivers")["mqtt"]["connected"])
    client = connected()
    second = until(lambda: arrives(client, [13, 8]))
    events = [(event["event"], event["zone"]) for event in client.json_on(f"{topic}/events")]
    assert (events[0], events[-1]) == (("leave", first["zones"][0]), ("enter", second["zones"][0]))

    # What a Home Assistant that starts now would find.
    late = broker.client()
    until(lambda: sum(retained for *_, retained in late.got) == 3)
    configs = {json.loads(payload)["state_topic"]: topic for topic, payload, _ in late.got if "/config" in topic}
    assert set(configs) == {topic, f"radiotread/default/{phone}"}
    config = late.json_on(configs[topic])[0]
    assert (config["device"]["name"], config["availability_topic"]) == ("Keys", STATUS)
    home.ok("DELETE", f"/tags/{BEACON}")
    until(lambda: b"" in late.on(configs[topic]))

    listed = home.get("/tags")
    assert {tag["id"][:8] for tag in listed.json()["heard"]} >= {"next-doo", "private-"}
    assert {json.loads(line)["device"] for line in home.get("/scans").text.splitlines()} == {BEACON, phone}
    server.kill()
    until(lambda: b"offline" in late.on(STATUS))
    stored = b"".join(file.read_bytes() for file in (broker.folder / "data").iterdir())
    told = repr([*everything, *client.got, server.log.read_text(), stored])
    assert not re.search(f"{KEY[:12]}|{KEY[::-1][:12]}", told + listed.text)
    assert "next-door" not in told
    assert "Traceback" not in server.log.read_text()


def test_tls_and_a_password_from_the_environment(start, broker, until, require, monkeypatch):
    require(shutil.which("openssl") and shutil.which("mosquitto_passwd"), "openssl and mosquitto_passwd")
    key, certificate, users = (broker.folder / name for name in ("key.pem", "certificate.pem", "users"))
    words = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-subj",
        "/CN=broker",
        "-days",
        "1",
    ]
    words += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(words, check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-b", "-c", users, "ann", "p@ss word"], check=True, capture_output=True)
    broker.start(f"certfile {certificate}", f"keyfile {key}", f"password_file {users}")
    url = f"mqtts://ann@127.0.0.1:{broker.port}"

    def problem(password):
        bridge = Bridge(Broker.at(url, password), "default", live := Live(), Receivers(live.watchlist))
        with bridge.running():
            return until(lambda: bridge.problem)

    assert "certificate" in problem("p@ss word")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert "authorized" in problem("wrong")
    monkeypatch.setenv(PASSWORD, "p@ss word")
    server = start("--data", broker.folder / "data", "--mqtt", url, "--mqtt-venue", "Our home").ready()
    until(lambda: server.venue("Our home").ok("GET", "/receivers")["mqtt"]["connected"])
    assert server.venue("default").ok("GET", "/receivers")["mqtt"] is None


def test_a_sensor_left_from_a_removed_tag_is_cleared_and_a_silent_tag_is_away(broker, until, monkeypatch):
    broker.start()
    client, live, watched = broker.client(), Live(), Watched()
    stale, others = (home_assistant.discovery_topic(venue, "gone") for venue in ("default", "other"))
    for topic in (stale, others):
        client.publish(topic, "{}", qos=1, retain=True).wait_for_publish()
    watched.tags, live.watchlist._venues = {"keys": Tag("keys", None)}, {"default": watched}
    bridge = Bridge(Broker.at(f"mqtt://127.0.0.1:{broker.port}", None), "default", live, Receivers(live.watchlist))
    with bridge.running():
        until(lambda: b"" in client.on(stale))
        bridge.announce()
        until(lambda: client.on(home_assistant.discovery_topic("default", "keys")))
        monkeypatch.setattr(limits, "SILENT_S", 0)
        bridge.announce()
    until(lambda: b"offline" in client.on(STATUS))
    [away] = client.json_on("radiotread/default/keys")
    assert (away["heard"], away["room"], away["zones"]) == (False, None, [])
    assert client.on(others) == [b"{}"]


def test_no_name_can_change_a_topic_or_share_one():
    names = ["a/b", "a%2Fb", "a_2Fb", "a+", "#", "a b", "A b", "Zoë", "\x7f\uffff", "a/events", "server/status", "_"]
    for topic_of, shape in (
        (home_assistant.fix_topic, r"radiotread/[^/+#]+/[^/+#\x7f\uffff]+"),
        (home_assistant.discovery_topic, r"homeassistant/sensor/[\w-]+/[\w-]+/config"),
    ):
        topics = {topic_of(venue, name) for venue in ("Café 1", "Café_201") for name in names}
        assert len(topics) == 2 * len(names)
        assert all(re.fullmatch(shape, topic, re.ASCII) for topic in topics)


@pytest.mark.parametrize(
    ("url", "password", "cause"),
    [
        ("broker:1883", None, "looks like"),
        ("http://broker:80", None, "looks like"),
        ("mqtt://broker:port", None, "looks like"),
        ("mqtt://a..b", None, "looks like"),
        ("mqtt://ann:secret@broker", None, PASSWORD),
        ("mqtt://broker", "secret", "needs a user"),
    ],
)
def test_a_wrong_url_is_refused_without_its_password(url, password, cause):
    with pytest.raises(RadiotreadError, match=cause) as refusal:
        Broker.at(url, password)
    assert "secret" not in str(refusal.value)
