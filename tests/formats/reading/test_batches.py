"""A large file gives in batches what it gives whole. Here a batch is a few hundred bytes."""

import io
import json

import numpy as np
import polars as pl
import pytest

from radiotread import RadiotreadError, Scans
from radiotread.core import limits
from radiotread.formats import explain, read, read_batches

SCANS = range(120)


def table(header, row, heard=3):
    """`row` gives the text for a scan and an emitter."""
    return "\n".join([header, *(row(i, k) for i in SCANS for k in range(heard))]) + "\n"


def late(i, usual, odd):
    return usual if i < 100 else odd


def parquet(text):
    data = io.BytesIO()
    pl.read_csv(text.encode()).write_parquet(data, row_group_size=50)
    return data.getvalue()


PLAIN = table("scan_id,mac,rssi,x,y,floor", lambda i, k: f"s{i},ap{(i + k) % 7},-{40 + i % 30 + k},{i},2.5,{i // 50}")
HEADER, *ROWS = PLAIN.splitlines(keepends=True)
BY_EMITTER = HEADER + "".join(sorted(ROWS, key=lambda row: row.split(",")[1]))
ROOMS = table("scan_id,mac,rssi,room", lambda i, k: f"{i},ap{k},-50,{late(i, 'Hall', 'Büro')}")
STREAMED = {
    "plain": PLAIN,
    "parquet": parquet(PLAIN),
    "no last line break": PLAIN.rstrip(),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "filler": f"Survey\n\n{HEADER},,dBm,m,m,\n" + "\n# note\n".join(ROWS[:99]) + PLAIN.replace("s", "t")[len(HEADER) :],
    "repeated header and totals": PLAIN.replace("s60,", HEADER + "s60,", 1) + "Total,,-9,1,1,\n",
    "scans named like totals": table("scan_id,mac,rssi,walk", lambda i, k: f"total,ap{k},-50,{i}"),
    "utf-8 far down": ROOMS.encode("utf-8-sig"),
    "windows far down": ROOMS.replace("\n", "\r\n").encode("cp1252"),
    "line breaks in cells": table("scan_id,mac,rssi,ssid", lambda i, k: f'{i},ap{k},-50,"a\n""b"",\nc"'),
    "merged cells": table("scan_id,mac,rssi,x,y", lambda i, k: f",ap{k},-50,," if k else f"{i},ap,-60,{i},0"),
    "damage": table(
        "scan_id,mac,rssi,age,x,y", lambda i, k: f"{i},a{k % 2},{late(i, -50, 'x')},nan,{late(i, i, 'y')},0"
    ),
    "bad labels": table(
        "scan_id,mac,rssi,x,y,time_ms", lambda i, k: f"{i},a{k},-50,{i % 2 or 'x'},0,{k * late(i, 0, 1)}"
    ),
    "opting out at the end": table("scan_id,mac,rssi,ssid", lambda i, k: f"{i},ap{k},-50,a") + "z,ap1,-50,a_nomap\n",
    "radio named at the end": table("scan_id,mac,rssi,radio", lambda i, k: f"{i},ap{k},-50,{late(i, '', 'ble')}"),
    "two phones in turns": table("time_ms,device,mac,rssi", lambda i, k: f"{i},p{k % 2},ap{k // 2},-50", heard=6),
    "packets": table("time_ms,mac,rssi", lambda i, k: f"{500 * i + k},ap{k % 2},-{50 + k}"),
    "neither ids nor times": table("x,y,mac,rssi", lambda i, k: f"{i // 9},0,ap{k},-50"),
    # A damaged cell has its block parsed as text, and the next as numbers.
    "places as text": table("x,y,mac,rssi", lambda i, k: f"{i},0.50,ap{k},{'x' if i % 30 == 9 else -50}"),
    "timed places as text": table("t,x,y,mac,rssi", lambda i, k: f"0,{i},0.50,ap{k},{'x' if i % 30 == 9 else -50}"),
    "degrees": table("scan_id,mac,rssi,lat,lon", lambda i, k: f"{i},ap{k},-50,{48 + i / 1e5},11"),
    "wide": table("x,y,ap1,ap2,cafe", lambda i, _: f"{i},0,-{50 + i % 9},{late(i, -110, '-110 dBm')},-60", heard=1),
    "wide and bare": table("ap1,ap2", lambda i, k: "-50,-60" if (i + k) % 4 == 3 or i == 119 else "", heard=6),
    "json lines": "".join(json.dumps({"wifi": {f"ap{i % 5}": -50}, "room": 'a"'}) + "\n" for i in SCANS),
}
# Batches of these would be wrong, each in its own way.
WHOLE = {
    "sorted by emitter": (BY_EMITTER, "sort a file this large by scan"),
    "parquet sorted by emitter": (parquet(BY_EMITTER), "sort a file this large by scan"),
    "one stray row": (PLAIN + "s0,ap9,-70,0,2.5,0\n", "sort a file this large by scan"),
    "times that come again": (table("time_ms,mac,rssi", lambda i, k: f"{i % 100},ap{k},-50"), "sort a file"),
    "not heard": (
        table("scan_id,mac,rssi", lambda i, k: f"{i},a{k},{late(i, -50, -100 + k * 9 + i % 4)}"),
        "not_heard",
    ),
    "decimal mark": (table("scan_id|mac|rssi|age", lambda i, k: f"{i}|a{k}|-50|{late(i, '1.200', '1,5')}"), "mark"),
    "encoding": (ROOMS.encode().replace(b"Hall", b"Caf\xe9", 3), "encoding"),
    "clock": (table("time_ms,mac,rssi", lambda i, k: f"{late(i, 0, 1_700_000_000) + i},ap{k},-50"), "time_format"),
    "day first": (table("time,mac,rssi", lambda i, k: f"{late(i, 1, 25)}/02/2024 {i // 9}:0{i % 9},a{k},-50"), "time_"),
    "heights": (table("scan_id,mac,rssi,x,y,z", lambda i, k: f"{i},ap{k},-50,{i},0,{late(i, 0, 3)}"), "floor_height_m"),
    "floors": (table("scan_id,mac,rssi,x,y,floor", lambda i, k: f"{i},a{k},-50,{i},0,{late(i, '', 1)}"), "have floors"),
    "late emitter": (table("ap1,cafe", lambda i, _: f"-50,{late(i, '', -60)}"), "columns that hold"),
}


@pytest.fixture
def everything(summary):
    def known(scans):
        degrees = scans.frame and np.round(scans.frame.to_degrees(scans.xy), 9).tolist()
        bluetooth = scans.emitters[scans.bluetooth].tolist()
        return summary(scans) | {"skipped": scans.skipped, "ble": bluetooth} | ({"xy": degrees} if degrees else {})

    return known


@pytest.mark.parametrize("name", [*STREAMED, *WHOLE])
def test_batches_give_what_the_whole_file_gives(name, saved, everything, monkeypatch):
    path = saved(STREAMED.get(name) or WHOLE[name][0])
    whole = everything(read(path))
    for size in 611, 950:
        monkeypatch.setattr(limits, "BATCH_BYTES", size)
        batches = list(read_batches(path))
        assert everything(Scans.join(batches)) == everything(read(path)) == whole
        assert (len(batches) > 1) == (name in STREAMED)
        assert all(each.bluetooth.tolist() == [name in whole["ble"] for name in each.emitters] for each in batches)


@pytest.fixture
def too_large(monkeypatch):
    monkeypatch.setattr(limits, "BATCH_BYTES", 600)
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)


@pytest.mark.parametrize("name", WHOLE)
def test_a_file_that_can_be_read_neither_way_is_refused_before_any_batch(name, saved, too_large):
    content, cause = WHOLE[name]
    with pytest.raises(RadiotreadError, match=rf"survey\.csv: .*{cause}"):
        read_batches(saved(content))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PLAIN + "z,ap1,-50,0,0,0,0\n", "line 362 has more cells"),
        (PLAIN.replace("s9,", '"s9,', 1), "does not end"),
        (PLAIN.replace("\n", "\r"), "does not end"),
        (PLAIN.replace(",0\n", ",G\n").replace(",2\n", ",1F\n"), "would both be 0"),
    ],
    ids=range(4),
)
def test_faults_far_down_are_named(content, cause, saved, too_large):
    with pytest.raises(RadiotreadError, match=cause):
        read_batches(saved(content))


def test_limits_apply_to_what_is_held_at_once(saved, too_large, monkeypatch):
    monkeypatch.setattr(limits, "CELLS", 300)
    for content in PLAIN, parquet(PLAIN):
        assert sum(map(len, read_batches(saved(content)))) == 120
        with pytest.raises(RadiotreadError, match="limit of 300 readings"):
            read(saved(content))
    monkeypatch.setattr(limits, "CELLS", 200)
    with pytest.raises(RadiotreadError, match="limit of 2,000 cells"):
        read(saved(parquet(PLAIN)))


def test_a_folder_gives_the_same_ids_and_counts(saved, tmp_path, everything, monkeypatch):
    saved(PLAIN, "a.csv")
    saved("mac,x,y\na,0,0\n", "anchors.csv")
    saved(parquet(PLAIN.replace("ap", "other")), "b.parquet")
    saved("scan_id,mac,rssi,ssid\ns7,ap1,-50,a_nomap\nown,ap2,-50,\n", "c.csv")
    whole = everything(read(tmp_path))
    assert (whole["scan_id"][-2:], len(whole["skipped"])) == (["c:s7", "own"], 2)
    monkeypatch.setattr(limits, "BATCH_BYTES", 600)
    assert everything(Scans.join(list(read_batches(tmp_path)))) == whole


def test_explain_says_the_same_or_why_it_read_the_whole(saved, monkeypatch):
    whole = explain(saved(PLAIN))
    monkeypatch.setattr(limits, "BATCH_BYTES", 600)
    assert explain(saved(PLAIN)) == whole
    assert "far apart" in dict(explain(saved(BY_EMITTER)))["not read in batches"]


def test_no_row_is_lost_after_a_block_that_holds_only_the_header(tmp_path, monkeypatch):
    (path := tmp_path / "scans.csv").write_text(HEADER.replace(",", " " * 22 + ",") + "".join(ROWS))
    whole = read(path)
    monkeypatch.setattr(limits, "BATCH_BYTES", 100)
    assert Scans.join(list(read_batches(path))).readings.counts.tolist() == whole.readings.counts.tolist()
