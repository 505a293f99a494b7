import polars as pl
import pytest

from radiotread.core.emitters import matching
from radiotread.formats import explain, read


@pytest.mark.parametrize(
    ("headers", "kept"),
    [
        (["rssi_A", "rssi_B", "rssiA_mean", "rssiA_min", "Mean B"], ["rssi_a", "rssi_b"]),
        (["hall_min", "hall_avg", "den_min", "den_avg", "den_std"], ["den_avg", "hall_avg"]),
        (["ap1", "ap2", "max_rssi", "mean"], ["ap1", "ap2"]),
        (["admin", "maxwell", "hall_max"], ["admin", "hall_max", "maxwell"]),
    ],
)
def test_each_emitter_has_one_column(headers, kept, caplog):
    frame = pl.DataFrame({"x": 1, "y": 2} | dict.fromkeys(headers, -50))
    assert read(frame).emitters.tolist() == kept
    notes, derived = dict(explain(frame)), [header for header in headers if header.lower() not in kept]
    assert sorted(notes["emitter columns"].lower().split(", ")) == kept
    assert all(header in notes["warning"] and header in caplog.text for header in derived)


def test_positive_numbers_are_strengths_only_where_the_headers_say_so():
    frame = pl.DataFrame({"RSSI A": 50, "RSSI B": 60, "humidity": 45})
    assert read(frame, rss_unit="negated").emitters.tolist() == ["rssi a", "rssi b"]


def test_anchors_are_matched_to_their_columns():
    emitters = read(pl.DataFrame({"rssi_1": -50, "Hall RSSI": -60, "b": -70, "rssi_b": -70})).emitters
    assert matching(["1", "hall", "b", "c"], emitters) == {"1": "rssi_1", "hall": "hall rssi", "b": "b", "c": "c"}
