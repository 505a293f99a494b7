"""Simulated scans, labelled with the truth."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike

from radiotread.core.arrays import Floats
from radiotread.core.scans import Scans
from radiotread.simulation.building import Building, room_name
from radiotread.simulation.chance import stream
from radiotread.simulation.layout import Layout
from radiotread.simulation.routes import route

# Device names, and how many dB each reads high.
ONE_PHONE: Mapping[str, float] = MappingProxyType({"phone": 0.0})
START_MS = 1_700_000_000_000.0
_BETWEEN_BUILDINGS_M = 100.0


def scans_at(
    building: Building, xy: ArrayLike, floor: ArrayLike = 0, *, gain_db: ArrayLike = 0.0, seed: int = 0
) -> Scans:
    """One scan at each position. A single floor or gain stands for all."""
    points = np.asarray(xy, float).reshape(-1, 2)
    places = np.column_stack([points, np.broadcast_to(floor, len(points))])
    readings = building.hear(places, np.broadcast_to(gain_db, len(points)), stream(seed, "scans"))
    level = places[:, 2].round().astype(int)
    return Scans.of(
        readings,
        building.emitters,
        bluetooth=building.radio.bluetooth,
        scan_id=np.array([f"{seed}-{i}" for i in range(len(points))], object),
        xy=points,
        floor=level,
        room=np.array(list(map(room_name, building.layout.room_at(points), level.tolist())), object),
    )


def survey(
    building: Building, size: int, *, walkable: bool = False, devices: Mapping[str, float] = ONE_PHONE, seed: int = 0
) -> Scans:
    """Scans at independent places, anywhere or only where one can walk. `devices` gives each one's gain in dB."""
    rng = stream(seed, "survey")
    places = np.column_stack([building.layout.points(size, rng, walkable), rng.integers(building.floors, size=size)])
    return _by_devices(building, places, np.arange(size), devices, seed)


def walked_survey(
    building: Building,
    walks: int,
    *,
    duration_s: float = 60.0,
    scan_interval_s: float = 2.0,
    devices: Mapping[str, float] = ONE_PHONE,
    seed: int = 0,
) -> Scans:
    """Scans along walks that each keep to one floor. The devices take turns, and a minute passes between walks."""
    rng, elapsed_ms = stream(seed, "walked survey"), 1000 * np.arange(0, duration_s, scan_interval_s)
    places = np.vstack([route(building, duration_s, rng).at(elapsed_ms) for _ in range(walks)])
    number = np.arange(walks).repeat(len(elapsed_ms))
    return replace(
        _by_devices(building, places, number, devices, seed),
        walk_id=np.array([f"walk-{seed}-{i}" for i in range(walks)], object)[number],
        time_ms=START_MS + number * 1000 * (duration_s + 60) + np.tile(elapsed_ms, walks),
    )


def campus(
    buildings: int = 10, *, floors: int = 5, emitters_per_floor: int = 400, scans_per_floor: int = 20_000, seed: int = 0
) -> Iterator[Scans]:
    """The survey of each of a row of large buildings, one at a time: `Scans.join` makes them one.

    `seed` draws the scans. The buildings are always the same, so another seed gives test scans.
    """
    layout = Layout(240.0, 40.0, rooms_per_side=30)
    for number in range(buildings):
        building = Building.random(layout, floors=floors, emitters_per_floor=emitters_per_floor, seed=number)
        scans = survey(building, floors * scans_per_floor, seed=seed * 2**16 + number)
        name = f"building {number}"
        yield replace(
            scans,
            xy=scans.xy + np.array([0, number * (layout.depth_m + _BETWEEN_BUILDINGS_M)]),
            room=scans.room + f" of {name}",
            building=np.full(len(scans), name, object),
        )


def _by_devices(building: Building, places: Floats, turn: Floats, devices: Mapping[str, float], seed: int) -> Scans:
    device = turn % len(devices)
    scans = scans_at(building, places[:, :2], places[:, 2], gain_db=np.array([*devices.values()])[device], seed=seed)
    return replace(scans, device=np.array([*devices], object)[device])
