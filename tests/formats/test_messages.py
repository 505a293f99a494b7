import json

import pytest

from radiotread.core.receivers import tag_id
from radiotread.formats.messages import Message, reading_in, status_in

BEACON = "iBeacon:00000000-0000-0000-0000-000000000001-1-2"


def read(topic, **fields):
    return reading_in(topic, json.dumps(fields).encode())


def test_both_firmwares_give_a_beacon_the_same_ids():
    node = read(f"espresense/devices/{BEACON}/kitchen", id=BEACON, mac="aabbcc000001", rssi=-70.5, name="Keys")
    assert node == Message("kitchen", (BEACON, "aabbcc000001"), -70.5, "Keys")
    beacon = {"uuid": "0" * 31 + "1", "major": 1, "minor": 2}
    gateway = read("home/Hall/BTtoMQTT/AABBCC000001", id="AA:BB:CC:00:00:01", rssi=-78, **beacon)
    assert (gateway.receiver, gateway.rss_dbm) == ("hall", -78)
    assert list(map(tag_id, gateway.ids)) == list(map(tag_id, node.ids))


def test_an_identity_key_is_in_no_part_of_a_reading():
    key = "00112233445566778899aabbccddeeff"
    message = read(f"espresense/devices/irk:{key}/hall", id=f"irk:{key}", irk=key, name=f"irk:{key}", rssi=-60)
    assert message.ids == (tag_id(f"irk:{key}"),)
    assert key[:8] not in repr(message)


@pytest.mark.parametrize(
    "payload",
    [
        b"",
        b"\xff\xfe{",
        b"[1]",
        b"[" * 5000,
        b'{"id": "a", "presence": "absent"}',
        b'{"rssi": -60}',
        b'{"id": ["a"], "rssi": -60}',
        b'{"id": "\\ud800", "rssi": -60}',
        b'{"id": "00:00:00:00:00:00", "rssi": -60}',
        *(
            b'{"id": "a", "rssi": %s}' % rssi
            for rssi in (b"NaN", b"0", b"true", b'"-60"', b"-1e999", b"-" + b"9" * 400)
        ),
    ],
    ids=lambda payload: str(payload[:30]),
)
def test_a_malformed_message_is_no_reading(payload):
    assert reading_in("home/hall/BTtoMQTT/a", payload) is None


def test_other_topics_are_no_readings():
    for topic in ("espresense/devices/a/hall/battery", "espresense/rooms/a/telemetry", "home/a/BTtoMQTT/undecoded"):
        assert read(topic, id="a", rssi=-60) is None


def test_receivers_say_whether_they_are_online():
    assert status_in("espresense/rooms/kitchen/status", b"offline") == ("kitchen", False)
    assert status_in("home/Hall/LWT", b"online") == ("hall", True)
    assert status_in("home/Hall/LWT", b"") is None
