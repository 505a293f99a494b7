import numpy as np
import pytest

from radiotread.core.errors import RadiotreadError
from radiotread.formats import read, read_walks

T = 1_600_000_000_000
A, B, C = (f"aa:00:00:00:00:0{i}" for i in (1, 2, 3))
RECORDS = [
    f"{T}\tTYPE_WAYPOINT\t10\t20",
    f"{T + 20}\tTYPE_ACCELEROMETER\t0.1\t0.2\t9.8\t3",
    f"{T + 20}\tTYPE_ROTATION_VECTOR\t0\t0\t-0.70711\t3",
    f"{T + 40}\tTYPE_ACCELEROMETER\t0.3\t0.4\t9.7\t3",
    f"{T + 100}\tTYPE_BEACON\tuuid\t0\t0\t-56\t-90\t4.5\t{C.upper()}\t{T + 100}",
    f"{T + 700}\tTYPE_BLUE\t\t{C}\t-80",
    f"{T + 1000}\tTYPE_WIFI\t\t{A}\t-50\t2412\t{T + 400}",
    f'{T + 1000}\tTYPE_WIFI\t"咖啡 2\t{B}\t-60\t2412\t{T - 9000}',
    f"{T + 1500}\tTYPE_DIST1\t1\t2\t3",
    f"{T + 4000}\tTYPE_WAYPOINT\t18\t20",
    f"{T + 5000}\tTYPE_BLUE\t\t{C}\t-75",
]


def trace(records=RECORDS, header="#\tSiteID:1\tFloorName:B1\n#\tBrand:Acme\tModel:M1\t\n"):
    return f"#\tstartTime:{T}\n{header}" + "".join(f"{record}\n" for record in records)


def test_a_trace(saved, heard):
    (walk,) = read_walks(saved(trace() + f"#\tendTime:{T + 6000}\n", "walk 1.txt"))
    scans = walk.scans
    assert heard(scans) == [{A: -50, B: -60}, {C: -85}, {C: -75}]
    assert (scans.time_ms - T).tolist() == [1000, 1000, 6000]
    assert (scans.readings.age_ms[:2].tolist(), scans.bluetooth.tolist()) == ([600, 10_000], [False, False, True])
    assert np.array_equal(scans.xy, [[12, 20], [12, 20], [np.nan] * 2], equal_nan=True)
    assert (walk.walk_id, scans.device[0], scans.floor[0]) == ("walk 1", "M1", -1)
    assert walk.motion.acceleration.values.tolist() == [[0.1, 0.2, 9.8], [0.3, 0.4, 9.7]]
    assert walk.motion.orientation.values[0] == pytest.approx([0, 0, -0.70711, 0.70711], abs=1e-4)
    assert scans.skipped == {"record of a type that is not used": 1}


@pytest.mark.parametrize("seed", range(5))
def test_unordered_and_run_on_lines_change_nothing(seed, saved, summary):
    rng = np.random.default_rng(seed)
    text = trace([]) + "".join(record + rng.choice(["", "\n", "\r\n"]) for record in rng.permutation(RECORDS)) + "\n"
    (walk,) = read_walks(saved(text, "a/w.txt"))
    assert summary(walk.scans) == summary(read(saved(trace(), "b/w.txt")))
    assert (walk.motion.acceleration.time_ms - T).tolist() == [20, 40]


def test_spaces_at_the_ends_of_lines_change_nothing(saved, summary):
    for text in trace(), LOG:
        assert summary(read(saved(text.replace("\n", "  \n")))) == summary(read(saved(text)))


def test_a_trace_cut_anywhere_keeps_its_complete_scans(saved, heard):
    text = trace().encode()
    whole = heard(read(saved(text)))
    for end in range(text.index(b"TYPE_DIST1"), len(text) - 1, 3):
        assert heard(read(saved(text[:end]))) == whole[:2]
    assert read(saved(text[:-2])).skipped["last line cut short"] == 1
    assert heard(read(saved(text[:-1]))) == whole


def test_a_trace_without_scans_or_labels_is_still_a_walk(saved):
    for records in RECORDS[1:4], []:
        (walk,) = read_walks(saved(trace(records, header="")))
        assert (len(walk.scans), walk.waypoints, bool(walk.motion.acceleration)) == (0, None, bool(records))


def test_a_floor_comes_from_the_folder_when_the_header_lacks_it(saved):
    assert read(saved(trace(header=""), "F3/path_data_files/w.txt")).floor[0] == 2


LOG = f"""% LogFile created by the 'GetSensorData' App for Android.
% Model:      \tSM-1

POSI;0.000;1;49.4610;11.1110;-2;0
ACCE;0.020;500.020;0.1;0.2;9.8;3
AHRS;0.020;500.020;0;0;-90;0;0;-0.70711;3
PRES;0.030;500.030;990.5;3
WIFI;1.000;501.000;a;b;{A};2412;-50
WIFI;1.002;498.002;;{B};-60
WIFI;1.002;501.000;mine_nomap;aa:00:00:00:00:09;2412;-40
BLE4;1.200;iBeacon;{C};-80;0;1;1;uuid
BLE4;1.300;7;8;-70
WIFI;3.000;501.000;a;b;{A};2412;-50
POSI;4.000;2;49.4611;11.1110;-2;0
"""


def test_a_getsensordata_log(saved, heard):
    (walk,) = read_walks(saved(LOG, "logfile.txt"))
    scans = walk.scans
    assert heard(scans) == [{A: -50, B: -60}, {C: -80, "7/8": -70}, {A: -50}]
    assert scans.time_ms.tolist() == [1002, 2000, 3000]
    assert scans.readings.age_ms.tolist() == pytest.approx([0, 3000, 0, 0, 2000], abs=3)
    assert scans.frame.to_degrees(scans.xy[2]) == pytest.approx((49.461075, 11.111), abs=1e-9)
    assert (scans.device[0], scans.floor[0], walk.motion.pressure.values.tolist()) == ("SM-1", -2, [[990.5]])
    assert walk.motion.orientation.values[0] == pytest.approx([0, 0, -0.70711, 0.70711], abs=1e-4)


def test_markers_take_their_positions_from_a_table(saved):
    log = saved(LOG.replace("49.4610;11.1110", "0;0").replace("49.4611;11.1110", "0;0"), "logfile.txt")
    assert read_walks(log)[0].waypoints is None
    (walk,) = read_walks(log, waypoints=saved("x,y\n0,0\n8,0\n"))
    assert walk.scans.xy[1:].tolist() == [[4, 0], [6, 0]]
    with pytest.raises(RadiotreadError, match="has 2 markers"):
        read_walks(log, waypoints=saved("x,y\n0,0\n"))


def test_damaged_lines_are_counted_apart_from_unused_ones(saved):
    text = trace([*RECORDS[:5], "", "\x7f?? garbage", "# a comment", f"{T}\tTYP", *RECORDS[5:]])
    assert read(saved(text)).skipped == {"record of a type that is not used": 1, "damaged line": 2}


def test_a_single_waypoint_is_kept_with_its_floor(saved):
    (walk,) = read_walks(saved(trace(RECORDS[:9])))
    assert (walk.waypoints.time_ms.tolist(), walk.waypoints.values.tolist()) == ([T], [[10, 20, -1]])
    assert walk.scans.floor.tolist() == [-1, -1] and not walk.scans.labelled.any()
