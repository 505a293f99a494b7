import json

import polars as pl
import pytest

from radiotread.core import limits
from radiotread.core.scans import Scans
from radiotread.formats import read, read_batches

A, B, C = (f"aa:00:00:00:00:0{i}" for i in (1, 2, 3))
HEARD = [{A: -50, B: -60}, {}, {B: -70}]
PLACES = [[1, 2], [3, 4], [5, 6]]


def scans(make, emitter="bssid", strength="rssi"):
    return [
        make(x, y, [{emitter: name, strength: dbm} for name, dbm in own.items()], own)
        for (x, y), own in zip(PLACES, HEARD, strict=True)
    ]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


PLAIN = scans(lambda x, y, listed, _: {"x": x, "y": y, "networks": listed})
FORMS = {
    "an array": json.dumps(PLAIN, indent=1),
    "lines": lines(PLAIN),
    "under wifi": lines(scans(lambda x, y, listed, _: {"x_m": x, "y_m": y, "wifi": listed}, "BSSID", "level")),
    "the server's own": json.dumps(
        {"scans": scans(lambda x, y, listed, _: {"x_m": x, "y_m": y, "readings": listed}, "emitter", "rss_dbm")}
    ),
    "a pose beside an acceleration": lines(
        scans(
            lambda x, y, aps, _: {"acc": {"x": 0, "y": 9}, "pose": {"position": {"x": x, "y": y}}, "scan": {"aps": aps}}
        )
    ),
    "a mapping": lines(scans(lambda x, y, _, own: {"position": [x, y], "signals": own})),
    "a mapping of objects": lines(
        scans(lambda x, y, _, own: {"x": x, "y": y, "wifi": {k: {"rssi": v} for k, v in own.items()}})
    ),
    "pairs": lines(scans(lambda x, y, _, own: {"x": x, "y": y, "aps": list(own.items())})),
    "receivers": lines(scans(lambda x, y, listed, _: {"x": x, "y": y, "heard_by": listed}, "gateway")),
    "Python in a cell": pl.DataFrame([row | {"networks": str(row["networks"])} for row in PLAIN]).write_csv(),
    "a cell among semicolons": pl.DataFrame([row | {"networks": str(row["networks"])} for row in PLAIN]).write_csv(
        separator=";"
    ),
    "JSON in a cell": pl.DataFrame(scans(lambda x, y, _, own: {"x": x, "y": y, "rssi": json.dumps(own)})).write_csv(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_scans(form, saved, heard):
    found = read(saved(FORMS[form]))
    assert (heard(found), found.xy.tolist(), found.skipped) == (HEARD, PLACES, {})


def test_lists_in_a_frame(heard):
    assert heard(read(pl.DataFrame(PLAIN))) == HEARD


def test_each_list_has_its_radio_and_its_own_names(saved, heard):
    request = {
        "timestamp": 1_700_000_000_000,
        "position": {"latitude": 49.5, "longitude": 11.5},
        "wifiAccessPoints": [
            {"macAddress": A, "signalStrength": -50, "age": 900},
            {"mac": C, "rssi": -9, "ssid": "_nomap"},
        ],
        "bluetoothBeacons": [{"id": B, "rssi": -60}],
        "cellTowers": [{"cellId": 7, "signalStrength": -80}],
    }
    found = read(saved(json.dumps({"device": "ann", "items": [request]})))
    assert (heard(found), found.bluetooth.tolist()) == ([{A: -50, B: -60}], [False, True])
    assert (found.readings.age_ms.tolist(), found.device[0], found.frame.lat) == ([900, 0], "ann", 49.5)


def test_android_s_stamps_are_ages_and_no_scan_s_time(saved):
    listed = [{"bssid": name, "rssi": -50, "frequency_mhz": 2412, "timestamp": us} for name, us in ((A, 9e6), (B, 7e6))]
    found = read(saved(lines([{"room": "hall", "wifi": listed}])))
    assert (len(found), found.readings.age_ms.tolist()) == (1, [0, 2000])


def test_a_list_of_a_table_s_rows_is_that_table(saved, heard):
    rows = [{"x": x, "y": 0, "mac": A, "rssi": -50 - x} for x in (1, 2)]
    assert heard(read(saved(json.dumps({"site": "a", "data": rows})))) == [{A: -51}, {A: -52}]


def test_a_damaged_cell_is_counted_and_never_run(saved, heard):
    found = read(saved(FORMS["Python in a cell"] + "7,8,[{exit()}]\n"))
    assert (heard(found), found.skipped) == ([*HEARD, {}], {"damaged list of readings": 1})


@pytest.mark.parametrize("form", ["lines", "Python in a cell"])
def test_batches_give_the_same(form, saved, summary, monkeypatch):
    header, body = ("", FORMS[form]) if form == "lines" else FORMS[form].split("\n", 1)
    whole = read(path := saved((header and header + "\n") + body * 40))
    monkeypatch.setattr(limits, "BATCH_BYTES", 4000)
    batches = list(read_batches(path))
    assert len(batches) > 1 and summary(Scans.join(batches)) == summary(whole)
