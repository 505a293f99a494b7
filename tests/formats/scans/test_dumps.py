import json

import pytest

from radiotread.core.errors import RadiotreadError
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


def test_a_matrix_with_companions(saved, heard, tmp_path):
    saved("100,-50\n-60.5,100\n", "Training_rss_1.csv")
    saved("1.5,2,3.7\n4,5,0\n", "Training_coordinates_1.csv")
    saved("2017-08-19 15:52:25\n2017-08-19 15:52:26\n", "Training_date_1.csv")
    devices = saved("LGE Nexus 5\niPhone8,1\n", "Training_device_1.csv")
    scans = read(tmp_path)
    assert heard(scans) == [{"ap0001": -50}, {"ap0000": -60.5}]
    assert (scans.xy.tolist(), scans.floor.tolist(), scans.skipped) == ([[1.5, 2], [4, 5]], [1, 0], {})
    assert scans.device.tolist() == ["LGE Nexus 5", "iPhone8,1"] and scans.time_ms[1] - scans.time_ms[0] == 1000
    devices.write_text("LGE Nexus 5\n")
    with pytest.raises(RadiotreadError, match=r"Training_device_1\.csv: it has 1 rows for 2 scans"):
        read(tmp_path)


@pytest.mark.parametrize("first", ['"-50","-60"', "\u221250,\u221260", "(50),(60)"])
def test_a_matrix_s_first_row_is_never_taken_for_a_header(saved, heard, first):
    text = f"{first}\n-70,-80\n"
    saved("1,2,0,\n3,4,0,\n", "coordinates.csv")
    scans = read(saved(text, "rss.csv"))
    assert heard(scans)[0] == {"ap0000": -50, "ap0001": -60} and scans.xy.tolist() == [[1, 2], [3, 4]]
    with pytest.raises(RadiotreadError, match="no header"):
        read(saved(text, "survey.csv"))
