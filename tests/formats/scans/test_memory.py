import numpy as np
import pytest

from radiotread.core.errors import RadiotreadError
from radiotread.formats import from_arrays, from_records


def test_a_matrix(heard):
    scans = from_arrays(
        [[-50, 100], [np.nan, 0], [-70, -60]], xy=[[0, 1], [np.nan] * 2, [5.5, 0]], floor="B1", device=7
    )
    assert heard(scans) == [{"ap0000": -50}, {}, {"ap0000": -70, "ap0001": -60}]
    assert np.array_equal(scans.xy, [[0, 1], [np.nan] * 2, [5.5, 0]], equal_nan=True)
    assert (scans.floor.tolist(), scans.device.tolist(), scans.skipped) == ([-1] * 3, ["7"] * 3, {})


def test_a_matrix_with_names_and_degrees(heard):
    scans = from_arrays(
        [[-50, -60, -70]], ["AABBCC000001", "aa:bb:cc:00:00:01", "B"], lat=49.5, lon=11, bluetooth=[0, 0, 1]
    )
    assert heard(scans) == [{"aa:bb:cc:00:00:01": -50, "b": -70}]
    assert (scans.frame.lat, scans.bluetooth.tolist()) == (49.5, [False, True])


def test_records(heard):
    wifi = {"A": -50, "b": {"rss_dbm": -60, "age_ms": 900}, "c": {"rss_dbm": -9, "ssid": "x_nomap"}, "": -40, "d": None}
    scans = from_records([{"wifi": wifi, "bluetooth": {"e": -80}, "x_m": 1, "y_m": 2, "time_ms": 5}, {"scan_id": "x"}])
    assert heard(scans) == [{"a": -50, "b": -60, "e": -80}, {}]
    assert (scans.readings.age_ms.tolist(), scans.bluetooth.tolist()) == ([0, 900, 0], [False, False, True])
    assert (scans.scan_id.tolist(), scans.labelled.tolist(), scans.time_ms[0]) == (["0", "x"], [True, False], 5)
    assert sum(scans.skipped.values()) == 3
    assert len(from_records([])) == 0


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: from_arrays([[-50]], ["a", "b"]), "1 columns but there are 2"),
        (lambda: from_arrays([[-50]], xy=[[0, 0], [1, 1]]), "cannot use xy"),
        (lambda: from_arrays([["loud"]]), "cannot use rss"),
        (lambda: from_records([{"aa:bb:cc:00:00:01": -50}]), "not one of wifi"),
        (lambda: from_records([{"wifi": [1]}]), "not a mapping"),
        (lambda: from_records([{"time_ms": 1_700_000_000}]), "Unix seconds"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(RadiotreadError, match=cause):
        call()


@pytest.mark.parametrize("label", [{"floor": "LM"}, {"lat": 120.5, "lon": 30.2}])
def test_no_option_is_advised_that_records_lack(label):
    with pytest.raises(RadiotreadError, match=r"(is|one site)$"):
        from_records([{"wifi": {"a": -50}} | label])
