"""Simulated recordings: scans and raw sensors along a route."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from radiotread.core.arrays import Floats, lengths
from radiotread.core.walk import Motion, Series, Walk
from radiotread.simulation.building import FLOOR_HEIGHT_M, Building
from radiotread.simulation.chance import stream
from radiotread.simulation.routes import route
from radiotread.simulation.surveys import START_MS, scans_at

_GRAVITY = 9.81
_EARTH_FIELD_UT = np.array([0.0, 22.0, -42.0])  # east, north and up, at middle northern latitudes
_HPA_PER_M = 0.12
_TURN_S = 0.2
_WAYPOINTS_APART_MS = 500


@dataclass(frozen=True)
class Phone:
    """A device held in front of the walker, screen up and top forward. Errors are standard deviations."""

    name: str = "phone"
    gain_db: float = 0.0
    rate_hz: float = 50.0
    gyroscope_bias: float = 0.003  # rad/s, constant over a walk
    heading_error_deg: float = 5.0  # of its own orientation, at the start
    heading_drift_deg: float = 5.0  # what a minute adds to that, as a random walk
    disturbance_ut: float = 4.0  # of the magnetic field, fixed for a place


def walk(
    building: Building,
    duration_s: float = 60.0,
    *,
    scan_interval_s: float = 2.0,
    phone: Phone = Phone(),
    step_m: float = 0.7,
    pauses: float = 0.2,
    stairs: float = 0.0,
    north_offset_deg: float = 0.0,
    seed: int = 0,
) -> Walk:
    """A stroll with every raw sensor. Scans are labelled with the truth, and waypoints give it twice a second.

    At each destination, `pauses` is the chance of standing a while and `stairs` that of changing floor next.
    `north_offset_deg` is the compass bearing of the map's y axis.
    """
    rng, walk_id, end_ms = stream(seed, "walk"), f"walk-{seed}", 1000 * duration_s
    corners = route(building, duration_s, rng, pauses=pauses, stairs=stairs)
    corners = Series(START_MS + corners.time_ms, corners.values)

    def every(interval_ms: float) -> Floats:
        return START_MS + interval_ms * np.arange(end_ms // interval_ms + 1)

    scan_ms = every(1000 * scan_interval_s)
    places = corners.at(scan_ms)
    scans = replace(
        scans_at(building, places[:, :2], places[:, 2], gain_db=phone.gain_db, seed=seed),
        time_ms=scan_ms,
        device=np.full(len(places), phone.name, object),
        walk_id=np.full(len(places), walk_id, object),
    )
    waypoint_ms = np.union1d(every(_WAYPOINTS_APART_MS), corners.time_ms.clip(max=START_MS + end_ms))
    waypoints = corners.at(waypoint_ms)
    waypoints[:, 2] = waypoints[:, 2].round()
    motion = _sensed(building, corners, every(1000 / phone.rate_hz), phone, step_m, north_offset_deg, rng)
    return Walk(walk_id, scans, motion, Series(waypoint_ms, waypoints))


def _sensed(
    building: Building,
    corners: Series,
    time_ms: Floats,
    phone: Phone,
    step_m: float,
    north_offset_deg: float,
    rng: np.random.Generator,
) -> Motion:
    places, count, zeros = corners.at(time_ms), len(time_ms), np.zeros(len(time_ms))
    speed, heading = _gait(corners, time_ms, phone.rate_hz)
    phase = 2 * np.pi * np.cumsum(speed) / phone.rate_hz / step_m
    facing = _turn(heading + np.radians(north_offset_deg))
    # The hand tilts the screen towards the face, and rolls once in two steps.
    tilt = np.column_stack([zeros + rng.uniform(0.1, 0.6), 0.03 * speed * np.sin(phase / 2)])
    attitude = facing * Rotation.from_euler("XY", tilt)

    bounce = np.column_stack([zeros, 0.7 * speed * np.cos(phase), _GRAVITY + 2 * speed * np.sin(phase)])
    turning = (attitude[:-1].inv() * attitude[1:]).as_rotvec() * phone.rate_hz
    field = _EARTH_FIELD_UT + phone.disturbance_ut * building.magnetism.at(places)
    error_deg = rng.normal(0, phone.heading_error_deg) + _wander(phone.heading_drift_deg, count, phone.rate_hz, rng)
    weather_hpa = rng.normal(1013, 5) + _wander(0.02, count, phone.rate_hz, rng)

    def noisy(values: Floats, noise: float) -> Series:
        return Series(time_ms, rng.normal(values, noise))

    return Motion(
        acceleration=noisy(attitude.inv().apply(facing.apply(bounce)), 0.15),
        gyroscope=noisy(np.vstack([turning, turning[-1:]]) + rng.normal(0, phone.gyroscope_bias, 3), 0.01),
        magnetic=noisy(attitude.inv().apply(field), 0.5),
        orientation=Series(time_ms, (_turn(np.radians(error_deg)) * attitude).as_quat()),
        pressure=noisy((weather_hpa - _HPA_PER_M * FLOOR_HEIGHT_M * places[:, 2])[:, None], 0.02),
    )


def _gait(corners: Series, time_ms: Floats, rate_hz: float) -> tuple[Floats, Floats]:
    """Speed, and heading clockwise from the map's y axis, with turns rounded off. A pause keeps the heading."""
    legs = np.diff(corners.values[:, :2], axis=0)
    speed = 1000 * lengths(legs) / np.diff(corners.time_ms)
    last_walked = np.maximum.accumulate(np.arange(len(legs)) * (speed > 0))
    heading = np.unwrap(np.arctan2(*legs[last_walked].T))
    leg = corners.time_ms[1:-1].searchsorted(time_ms)
    return gaussian_filter1d(speed[leg], _TURN_S * rate_hz), gaussian_filter1d(heading[leg], _TURN_S * rate_hz)


def _turn(clockwise: Floats) -> Rotation:
    return Rotation.from_rotvec(np.outer(clockwise, [0, 0, -1]))


def _wander(in_a_minute: float, count: int, rate_hz: float, rng: np.random.Generator) -> Floats:
    return np.cumsum(rng.normal(0, in_a_minute / np.sqrt(60 * rate_hz), count))
