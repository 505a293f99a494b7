import numpy as np
import pytest
import shapely
from scipy.signal import find_peaks
from scipy.spatial.transform import Rotation

from radiotread.core.arrays import lengths
from radiotread.simulation import Building, Layout, Phone, walk

BUILDING = Building.random(floors=3)
EXACT = Phone(gyroscope_bias=0, heading_error_deg=0, heading_drift_deg=0, disturbance_ut=0)


def azimuth(orientation):
    x, y, z, w = orientation.T
    return np.arctan2(2 * (x * y - z * w), 1 - 2 * (x * x + z * z))


@pytest.mark.parametrize("layout", [Layout(), Layout.hall()])
@pytest.mark.parametrize("seed", range(4))
def test_walks_keep_to_the_walkable_area(layout, seed):
    recorded = walk(Building.random(layout, floors=2), 300, stairs=0.3, seed=seed)
    assert layout.walkable.buffer(1e-3).contains(shapely.LineString(recorded.waypoints.values[:, :2]))


def test_scans_come_at_the_interval_and_lie_on_the_waypoints():
    recorded = walk(BUILDING, 90, scan_interval_s=30)
    assert np.diff(recorded.scans.time_ms).tolist() == [30_000] * 3
    assert recorded.waypoints.at(recorded.scans.time_ms)[:, :2] == pytest.approx(recorded.scans.xy)


@pytest.mark.parametrize("rate_hz", [20, 100])
def test_the_accelerometer_bounces_once_a_step_and_rests_in_pauses(rate_hz):
    recorded = walk(BUILDING, 120, phone=Phone(rate_hz=rate_hz), step_m=0.6, pauses=1)
    legs = lengths(np.diff(recorded.waypoints.values, axis=0))
    steps, _ = find_peaks(np.linalg.norm(recorded.motion.acceleration.values, axis=1), 11, distance=0.3 * rate_hz)
    assert (legs == 0).sum() > 10
    assert len(steps) == pytest.approx(legs.sum() / 0.6, rel=0.03)


def test_orientation_points_along_the_way_plus_the_north_offset():
    recorded = walk(BUILDING, 120, phone=EXACT, pauses=0, north_offset_deg=30)
    orientation = recorded.motion.orientation
    way = np.diff(recorded.waypoints.at(orientation.time_ms)[:, :2], axis=0)
    offset = np.angle(np.exp(1j * (azimuth(orientation.values)[1:] - np.arctan2(*way.T))), deg=True)
    assert np.quantile(offset, [0.25, 0.75]) == pytest.approx(30, abs=1)


def test_raw_sensors_agree_with_the_orientation():
    motion = walk(BUILDING, 30, phone=EXACT).motion
    attitude = Rotation.from_quat(motion.orientation.values)
    assert attitude.apply(motion.acceleration.values).mean(0) == pytest.approx([0, 0, 9.81], abs=0.1)
    assert attitude.apply(motion.magnetic.values).mean(0) == pytest.approx([0, 22, -42], abs=0.1)
    integrated = attitude[0]
    for turn in Rotation.from_rotvec(motion.gyroscope.values[:-1] / 50):
        integrated = integrated * turn
    assert (integrated.inv() * attitude[-1]).magnitude() < 0.05


def test_heading_drifts_by_the_stated_amount():
    def last_heading(phone, seed):
        return azimuth(walk(BUILDING, 60, scan_interval_s=60, phone=phone, seed=seed).motion.orientation.values)[-1]

    phones = [Phone(rate_hz=5, heading_error_deg=0, heading_drift_deg=drift) for drift in (0, 10)]
    drift = [np.angle(np.exp(1j * np.diff([last_heading(p, seed) for p in phones])), deg=True) for seed in range(40)]
    assert np.std(drift) == pytest.approx(10, rel=0.3)


def test_pressure_falls_on_the_way_upstairs():
    recorded = walk(BUILDING, 240, stairs=1)
    floor, pressure = recorded.scans.floor, recorded.motion.pressure.at(recorded.scans.time_ms)[:, 0]
    assert np.abs(np.diff(floor)).max() == 1
    assert np.polyfit(floor, pressure, 1)[0] == pytest.approx(-0.42, abs=0.06)
