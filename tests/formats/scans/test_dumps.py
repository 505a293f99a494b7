import json

from radiotread.formats import read

FIND3 = [
    {
        "t": 1_700_000_000_000,
        "f": "home",
        "d": " Phone",
        "l": "Living Room",
        "s": {"wifi": {"A": -50}, "bluetooth": {"b": -70}},
    },
    {"t": 0, "f": "home", "d": "phone", "s": {"wifi": {}}, "gps": {}},
]


def test_find3(saved, heard, summary):
    lines = "\r\n\r\n".join(map(json.dumps, FIND3))
    scans = read(saved("// home\n" + lines + '\n{"t": 17', "dump.jsons"))
    assert heard(scans) == [{"a": -50, "b": -70}, {}]
    assert (scans.room.tolist(), scans.device.tolist()) == (["living room", ""], ["phone"] * 2)
    assert not scans.labelled.any() and scans.skipped == {"line that is not JSON": 2}
    assert summary(read(saved(json.dumps(FIND3, indent=2).encode("utf-16")))) == summary(scans)


def test_json_rows_and_records(saved, heard):
    rows = [{"scan_id": 1, "bssid": "a", "rssi": -50}, {"scan_id": 1, "bssid": "b", "rssi": "-60"}]
    for content in rows, {"wifi": {"a": -50, "b": -60}}:
        assert heard(read(saved(json.dumps(content)))) == [{"a": -50, "b": -60}]


def test_anyplace(saved, heard):
    line = "{} 35.12973 33.37135 181.5 00:90:d0:00:00:0{} -6{} 1 building_7\n"
    lines = [line.format(1429981086108, 1, 1), line.format(1429981086108, 2, 2), line.format(1429981087000, 1, 3)]
    scans = read(
        saved("# Timestamp, X, Y, HEADING, MAC Address of AP, RSS, Floor\n" + "".join(lines) + "14299", "rss-log")
    )
    assert [list(scan.values()) for scan in heard(scans)] == [[-61, -62], [-63]]
    assert (scans.frame.lat, scans.floor.tolist(), scans.skipped) == (35.12973, [1, 1], {"damaged record": 1})
