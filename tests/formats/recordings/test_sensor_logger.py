import csv
import io
import json
import zipfile

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from radiotread.core.walk import Series
from radiotread.formats import read_walks
from radiotread.formats.recordings.sensor_logger import motion_of

T = 1_600_000_000_000
NS = T * 10**6
A, C = "aa:00:00:00:00:01", "aa:00:00:00:00:03"
# A phone that is tilted and points 30 degrees east of north, and the same attitude in iOS's north, west, up.
ATTITUDE = Rotation.from_euler("ZX", [-30, 20], degrees=True)
IOS_ATTITUDE = Rotation.from_matrix([[0, 1, 0], [-1, 0, 0], [0, 0, 1]]) * ATTITUDE


def export(platform="android", standardised=False, version="1.60"):
    as_ios = platform == "ios" and not standardised
    sign = -1 if as_ios else 1
    x, y, z, w = (IOS_ATTITUDE if as_ios or (platform == "ios" and version < "1.51") else ATTITUDE).as_quat()
    about = f"3,Phone 9,{platform},{str(standardised).lower()},{version}"
    return {
        "Metadata.csv": f"version,device name,platform,standardisation,appVersion\n{about}\n",
        "Accelerometer.csv": f"time,seconds_elapsed,z,y,x\n{NS},0,{sign * 1},0,{sign * 2}\n",
        "Gravity.csv": f"time,seconds_elapsed,z,y,x\n{NS},0,{sign * 9.5},0,0\n",
        "Orientation.csv": f"time,seconds_elapsed,yaw,qx,qz,roll,qw,qy,pitch\n{NS},0,0,{x},{z},0,{w},{y},0\n",
        "WiFi.csv": f"time,seconds_elapsed,ssid,bssid,frequency,level\n{NS + 5 * 10**8},0.5,shop,{A},2412,-50\n",
        "Bluetooth.csv": f"time,seconds_elapsed,rssi,id\n{NS + 10**8},0.1,-80,{C}\n{NS + 2 * 10**8},0.2,,{C}\n",
        "BluetoothMetadata.csv": "time,id,name\n",
        "Annotation.csv": "",
    }


@pytest.fixture
def stored(saved):
    def store(files, form="folder"):
        if form == "folder":
            return [saved(text, f"walk/{name}") for name, text in files.items()][0].parent  # noqa: RUF015
        if form == "json":
            tables = {name.removesuffix(".csv"): csv.DictReader(io.StringIO(text)) for name, text in files.items()}
            return saved(json.dumps([{"sensor": name} | row for name in tables for row in tables[name]]), "walk.json")
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w") as archive:
            for name, text in files.items():
                archive.writestr(name, text)
        return saved(data.getvalue(), "walk.zip")

    return store


@pytest.mark.parametrize("form", ["folder", "zip", "json"])
@pytest.mark.parametrize("phone", [("android",), ("ios", False), ("ios", True), ("ios", True, "1.40")], ids=str)
def test_every_phone_and_form_gives_the_same_walk(phone, form, stored, heard):
    (walk,) = read_walks(stored(export(*phone), form))
    assert (walk.walk_id, heard(walk.scans)) == ("walk", [{A: -50}, {C: -80}])
    assert ((walk.scans.time_ms - T).tolist(), walk.scans.device[0]) == ([500, 1000], "Phone 9")
    assert walk.motion.acceleration.values.tolist() == [[2, 0, 10.5]]
    assert Rotation.from_quat(walk.motion.orientation.values[0]).approx_equal(ATTITUDE)
    assert not walk.scans.labelled.any()


def test_an_iphone_without_gravity_has_its_uncalibrated_acceleration(stored):
    files = export("ios") | {"Gravity.csv": "", "AccelerometerUncalibrated.csv": f"time,z,y,x\n{NS},-1,0,0.1\n"}
    assert read_walks(stored(files))[0].motion.acceleration.values[0] == pytest.approx([-0.98, 0, 9.81], abs=0.01)


@pytest.mark.parametrize("ios", [False, True])
def test_without_metadata_the_platform_is_told_however_the_phone_is_held(ios):
    for attitude in Rotation.random(20, rng=0):
        up = attitude.inv().apply([0, 0, 9.8])
        rows = {
            "accelerometer": np.zeros(3),
            "gravity": -up if ios else up,
            "orientation": (IOS_ATTITUDE * ATTITUDE.inv() * attitude if ios else attitude).as_quat(),
        }
        sensors = {name: Series(np.zeros(1), row[None]) for name, row in rows.items()}
        motion = motion_of(lambda name, _, sensors=sensors: sensors.get(name), {})
        assert motion.acceleration.values[0] == pytest.approx(up)
        assert Rotation.from_quat(motion.orientation.values[0]).approx_equal(attitude)


@pytest.mark.parametrize("form", ["folder", "zip", "json"])
def test_beacons_that_are_sensors_of_their_own(form, stored, heard):
    files = {
        "Metadata.csv": export()["Metadata.csv"],
        "BluetoothRuuvi38EF.csv": f"time,seconds_elapsed,rssi,id\n{NS},0,-60,{A}\n",
        "bluetooth-AA0000000003.csv": f"time,seconds_elapsed,rssi\n{NS},0,-70\n",
        "BluetoothThermometer.csv": f"time,seconds_elapsed,celsius\n{NS},0,21\n",
    }
    (walk,) = read_walks(stored(files, form))
    assert (heard(walk.scans), walk.scans.bluetooth.all()) == ([{A: -60, C: -70}], True)
    assert walk.scans.skipped == {"Bluetooth record without a signal strength": 1}


def test_annotations_are_markers_unless_they_count_from_boot(stored, saved):
    marks = "time,text\n{},start\n{},end\n"
    files = export() | {"Annotation.csv": marks.format(NS, NS + 2 * 10**9)}
    (walk,) = read_walks(stored(files), waypoints=saved("x,y\n0,0\n8,0\n"))
    assert walk.scans.xy[:, 0].tolist() == [2, 4]
    (walk,) = read_walks(stored(files | {"Annotation.csv": marks.format(3 * 10**12, 5 * 10**14)}))
    assert (len(walk.scans), walk.scans.skipped["annotation that is not on the recording's clock"]) == (2, 2)
