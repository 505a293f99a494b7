import json

import pytest

from radiotread.formats import read

TAG = "aa:bb:cc:00:00:01"
LEVELS = {"hall": -50.5, "living_room": -70}
FIRMWARES = {
    "espresense": lambda node, dbm: (
        f"espresense/devices/{TAG}/{node}",
        {"mac": "5e0000000001", "id": TAG, "rssi": dbm, "distance": 2},
    ),
    "theengs": lambda node, dbm: (f"home/{node}/BTtoMQTT/AABBCC000001", {"id": TAG.upper(), "rssi": dbm}),
}
FORMS = {
    "%U %t %p": lambda s, topic, fields: f"17000000{s:02}.25 {topic} {json.dumps(fields)}",
    "%I %t %p": lambda s, topic, fields: f"2023-11-14T23:13:{s:02}+0100 {topic} {json.dumps(fields)}",
    "%J": lambda s, topic, fields: json.dumps(
        {"tst": f"2023-11-14T23:13:{s:02}.25Z+0100", "topic": topic, "payload": fields}
    ),
    "%j": lambda s, topic, fields: json.dumps({"tst": 1700000000 + s, "topic": topic, "payload": json.dumps(fields)}),
    "-v": lambda s, topic, fields: f"{topic} {json.dumps(fields)}",
}


@pytest.mark.parametrize("firmware", FIRMWARES)
@pytest.mark.parametrize("form", FORMS)
def test_a_log_with_topics(firmware, form, saved, heard):
    lines = [FORMS[form](s, *FIRMWARES[firmware](*pair)) for s in (20, 30, 40) for pair in LEVELS.items()]
    scans = read(saved("\n".join(["espresense/rooms/hall/status online", *lines])))
    assert (heard(scans), set(scans.device)) == ([LEVELS] * 3, {TAG})
    assert scans.skipped == {"message that is not a reading": 1}


@pytest.mark.parametrize("firmware", FIRMWARES)
def test_without_topics_each_file_is_a_receiver(firmware, saved, heard, tmp_path, caplog):
    for node, dbm in LEVELS.items():
        fields = FIRMWARES[firmware](node, dbm)[1]
        saved("\n".join(json.dumps(fields | {"time": 1700000000 + s}) for s in (0, 10)), f"{node}.jsonl")
    assert heard(read(tmp_path)) == [LEVELS] * 2
    assert caplog.text.count("names its receiver") == 1
    assert read(tmp_path, columns={"emitter": "id"}).emitters.tolist() == [TAG]
