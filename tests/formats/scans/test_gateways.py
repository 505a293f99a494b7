import numpy as np
import polars as pl
import pytest

from radiotread.core import limits
from radiotread.formats import read, read_batches, read_walks

TAG, OTHER = "c3:00:00:00:00:01", "c3:00:00:00:00:02"
LEVELS = {"hall": -50, "den": -60, "porch": -70}


def log(tags=(TAG,), seconds=range(20)):
    """Each receiver hears each tag once a second, at a time of its own. A second tag is 5 dB weaker."""
    rows = [
        (second * 1000 + 100 * turn + weaker, receiver, tag, dbm - 5 * weaker)
        for second in seconds
        for turn, (receiver, dbm) in enumerate(LEVELS.items())
        for weaker, tag in enumerate(tags)
    ]
    return pl.DataFrame(rows, ["time_ms", "receiver", "mac", "rssi"], orient="row")


@pytest.mark.parametrize(
    "headers",
    [{}, {"receiver": "Gateway", "mac": "Tag ID"}, {"receiver": "anchor"}, {"receiver": "node", "mac": "device"}],
)
def test_receivers_are_the_emitters_and_tags_the_devices(headers, heard):
    scans = read(log([TAG, OTHER.upper()]).rename(headers).sample(fraction=1, shuffle=True, seed=0))
    weaker = {receiver: dbm - 5 for receiver, dbm in LEVELS.items()}
    assert heard(scans) == [LEVELS, weaker] * (len(scans) // 2)
    assert scans.device[-20:].tolist() == [TAG, OTHER] * 10
    assert scans.time_ms[-20::2].tolist() == list(range(11_000, 21_000, 1000))


def test_each_tag_is_a_walk():
    assert [walk.walk_id for walk in read_walks(log([TAG, OTHER]))] == [TAG, OTHER]


def test_a_moving_tag_s_scan_is_where_its_messages_were():
    scans = read(log().with_columns(x=pl.col("time_ms") / 1000, y=2))
    assert scans.xy[-10:, 0] == pytest.approx(np.arange(10, 20) + 0.1)


def test_no_reading_is_held_over_to_the_next_surveyed_point(heard):
    second = log(seconds=range(20, 40)).filter(pl.col("receiver") != "hall")
    scans = read(pl.concat([log().with_columns(x=0, y=0), second.with_columns(x=9, y=0)]))
    assert {(x, len(own)) for x, own in zip(scans.xy[:, 0], heard(scans), strict=True)} == {(0, 3), (9, 2)}


def test_a_file_for_each_gateway(tmp_path, summary):
    whole = log([TAG, OTHER]).rename({"receiver": "gateway"})
    for (name,), own in whole.group_by("gateway"):
        own.write_csv(tmp_path / f"{name}.csv")
    assert summary(read(tmp_path)) == summary(read(whole))


def test_a_large_log_gives_the_same(saved, summary, monkeypatch):
    whole = read(path := saved(log().write_csv()))
    monkeypatch.setattr(limits, "BATCH_BYTES", 300)
    assert [summary(batch) for batch in read_batches(path)] == [summary(whole)]


def test_scan_ids_or_the_order_of_rows_stand_in_for_times(heard):
    with_ids = log().select("receiver", "mac", "rssi", scan=pl.col("time_ms") // 1000)
    assert heard(read(with_ids)) == heard(read(with_ids.drop("scan"))) == [LEVELS] * 20


def test_an_identity_key_is_not_shown():
    assert "00ff" not in read(log(["irk:" + "00ff" * 8])).device[0]


@pytest.mark.parametrize(("column", "apart_ms"), [("receiver", 60_000), ("node", 60_000), ("scanner", 1)])
def test_a_receiver_that_was_carried_is_no_emitter(column, apart_ms, heard):
    rows = [
        (step * 7000 + apart_ms * phone, f"p{phone}", beacon, -50 - phone, 20 * phone + step, 0)
        for phone in range(3)
        for step in range(4)
        for beacon in (TAG, OTHER)
    ]
    frame = pl.DataFrame(rows, ["time_ms", column, "mac", "rssi", "x", "y"], orient="row")
    assert heard(read(frame))[0] == {TAG: -50, OTHER: -50}
    assert read(frame, columns={"receiver": column}).emitters.tolist() == ["p0", "p1", "p2"]


def test_the_caller_can_say_that_receivers_were_carried():
    assert read(log(), columns={"device": "receiver"}).emitters.tolist() == [TAG]


def test_neighbours_that_reach_one_receiver_do_not_hide_that_they_are_fixed():
    neighbours = log([f"n{i}" for i in range(6)]).filter(pl.col("receiver") == "porch")
    assert read(pl.concat([log(), neighbours]).sort("receiver")).emitters.tolist() == sorted(LEVELS)
