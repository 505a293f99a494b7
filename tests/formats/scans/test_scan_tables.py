import numpy as np
import pytest

from radiotread.core.errors import RadiotreadError
from radiotread.formats import read


def test_every_skipped_row_is_counted_and_its_scan_stays(saved, heard):
    rows = ["1,a,-50,x", "1,A,-60,x", "2,,-50,x", "2,02:00:00:00:00:00,-50,x", "3,b,0,x", "3,c,127,x", "3,d,-32768,x"]
    rows += ["4,e,weak,x", "5,f,-50,home_nomap", "6,f,-55,renamed"]
    scans = read(saved("\n".join(["scan_id,bssid,rssi,ssid", *rows])))
    assert heard(scans) == [{"a": -50}, {}, {}, {}, {}, {}]
    assert scans.emitters.tolist() == ["a"]
    assert scans.skipped == {
        "emitter repeated within a scan": 1,
        "blank or hidden address": 2,
        "marked as not heard": 1,
        "signal strength out of range": 2,
        "signal strength missing or not a number": 1,
        "network opted out with _nomap": 2,
    }


def test_the_freshest_of_repeated_readings_is_kept_with_its_age(saved, heard):
    scans = read(saved("scan_id,emitter,rss_dbm,age_ms\n1,a,-40,9000\n1,a,-60,200\n1,b,-70,\n"))
    assert heard(scans) == [{"a": -60, "b": -70}]
    assert scans.readings.age_ms.tolist() == [200, 0]


def test_two_devices_in_one_millisecond_are_two_scans(saved, heard):
    scans = read(saved("time_ms,device,mac,rssi\n5,p,a,-50\n5,q,a,-60\n5,p,b,-51\n5,q,b,-61\n"))
    assert heard(scans) == [{"a": -50, "b": -51}, {"a": -60, "b": -61}]
    assert scans.device.tolist() == ["p", "q"]


def test_ids_that_restart_with_each_walk_do_not_merge_scans(saved):
    scans = read(saved("scan_id,walk_id,mac,rssi\n1,u,a,-50\n1,v,a,-60\n"))
    assert (scans.scan_id.tolist(), scans.walk_id.tolist()) == (["1", "1"], ["u", "v"])


def test_without_ids_or_times_a_scan_ends_at_a_repeat_or_a_move(saved, heard):
    scans = read(saved("x,y,mac,rssi\n0,0,a,-50\n0,0,b,-51\n0,0,a,-52\n5,0,b,-53\n"))
    assert heard(scans) == [{"a": -50, "b": -51}, {"a": -52}, {"b": -53}]
    assert heard(read(saved("mac,rssi\na,-50\nb,-51\n"))) == [{"a": -50, "b": -51}]


def test_packets_are_gathered_apart_from_wifi(saved, heard):
    rows = "1100,ble,b,-60\n1500,wifi,w,-40\n1500,WiFi,v,-45\n1900,BLE,b,-70\n2000,ble,b,-80\n"
    scans = read(saved("time_ms,radio,mac,rssi\n" + rows))
    assert heard(scans) == [{"b": -65}, {"v": -45, "w": -40}, {"b": -80}]
    assert scans.time_ms.tolist() == [2000, 1500, 3000]
    assert (scans.emitters[scans.bluetooth].tolist(), scans.skipped) == (["b"], {})


def test_readings_that_each_have_their_own_time_are_packets(saved, heard):
    assert heard(read(saved("time_ms,mac,rssi\n100,a,-60\n350,b,-50\n900,a,-70\n"))) == [{"a": -65, "b": -50}]


@pytest.mark.parametrize("mark", ["", "100", "0", "-110", "-200", "NaN", "n/a"])
def test_marks_for_not_heard(mark, saved, heard):
    scans = read(saved(f"x,y,lobby,cafe,temperature\n0,0,-50,{mark},21\n5,0,{mark},{mark},22\n9,0,-99,-60,20\n"))
    assert heard(scans) == [{"lobby": -50}, {}, {"lobby": -99, "cafe": -60}]
    assert scans.skipped == {}


def test_a_blank_row_among_emitters_alone_is_an_empty_scan(saved, heard):
    assert heard(read(saved("ap1,ap2\n,\n-50,\n,\n\n"))) == [{}, {"ap1": -50}, {}]


def test_a_doubtful_constant_must_be_named(saved):
    path = saved("ap1,ap2\n" + "-50,-95\n" * 30)
    with pytest.raises(RadiotreadError, match="set not_heard to -95"):
        read(path)
    assert read(path, not_heard=-95).emitters.tolist() == ["ap1"]
    assert read(path, not_heard=0).emitters.tolist() == ["ap1", "ap2"]


def test_positive_strengths_must_be_named(saved, heard):
    path = saved("ap1,ap2,ap3\n60,100,0\n")
    with pytest.raises(RadiotreadError, match="set rss_unit"):
        read(path)
    assert heard(read(path, rss_unit="negated")) == [{"ap1": -60}]
    assert heard(read(path, rss_unit="percent")) == [{"ap1": -70, "ap2": -50}]


def test_ujiindoorloc(saved, heard):
    header = "WAP001,WAP002,LONGITUDE,LATITUDE,FLOOR,BUILDINGID,SPACEID,RELATIVEPOSITION,USERID,PHONEID,TIMESTAMP\n"
    scans = read(
        saved(
            header
            + "100,-80,-7500.25,4864900.125,2,1,106,2,2,23,1371713733\n100,100,-7400,4864800,0,0,0,0,0,0,1371713734\n"
        )
    )
    assert heard(scans) == [{"wap002": -80}, {}]
    assert scans.frame is None and np.array_equal(scans.xy[0], [-7500.25, 4864900.125])
    assert (scans.room.tolist(), scans.building.tolist(), scans.device.tolist()) == (
        ["106", ""],
        ["1", "0"],
        ["23", "0"],
    )
    assert scans.time_ms[0] == 1371713733000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("scan_id,mac,rssi\n1,1.23457E+11,-50\n", "turned an address into the number 1.23457E"),
        ("scan_id,mac,rssi\n1,1122334455,-50\n1,00aa22334455,-50\n", "into the number 1122334455"),
        ("scan_id,mac,rssi,x,y\n1,a,-50,0,0\n1,b,-50,9,0\n", "scan '1' is at more than one place"),
        ("scan_id,mac,rssi,time_ms\n1,a,-50,0\n1,b,-50,900000\n", "more than one place, room or time"),
        ("scan_id,mac,rssi\n,a,-50\n", "first row has no scan_id"),
        ("mac,rssi\na,-50\na,-51\n", "nothing tells the scans apart"),
        ("scan_id,mac,rssi,radio\n1,a,-50,lte\n", "radio 'lte'"),
        ("scan_id,mac,power\n1,a,-50\n", "no column for rss_dbm"),
    ],
)
def test_refusals(text, cause, saved):
    with pytest.raises(RadiotreadError, match=cause):
        read(saved(text))


def test_the_rows_of_a_scan_may_spell_its_place_differently(saved):
    scans = read(saved("scan_id,mac,rssi,x,y,room\n1,a,-50,n/a,2, Hall \n1,b,-50,1.0,2,Hall\n1,c,-50,1,2,Hall\n"))
    assert (scans.xy.tolist(), scans.room.tolist()) == ([[1, 2]], ["Hall"])


def test_a_column_may_stop_being_whole_numbers_far_down(saved):
    rows = "".join(f"{i},{1000 * i},a,-50,1\n" for i in range(5000))
    scans = read(saved(f"scan_id,time_ms,mac,rssi,floor\n{rows}last,0.5,a,-60.5,B1\n"))
    assert (scans.time_ms[-1], scans.readings.rss_dbm[-1], scans.floor[-1]) == (0.5, -60.5, -1)
