"""Tables of waypoints or of motion, which are given beside the walks that they belong to."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from radiotread.core.arrays import Floats, Ints, codes, members
from radiotread.core.errors import RadiotreadError
from radiotread.core.walk import Motion, Series, Walk
from radiotread.formats import files
from radiotread.formats.cleaning import also_skipped
from radiotread.formats.context import Context, naming
from radiotread.formats.reading.recognition import parsed_table
from radiotread.formats.reading.search import Source
from radiotread.formats.recordings.assembly import Recording, quaternions, series
from radiotread.formats.tables.columns import advice, key
from radiotread.formats.tables.labels import labels
from radiotread.formats.tables.table import Table
from radiotread.formats.tables.times import times_ms

_GYROSCOPE_RANGE = 35  # rad/s: 2,000 degrees a second, the most that phones measure


class Companion:
    """A file or a frame, and how to `attach` some of its rows to a recording."""

    def __init__(self, source: Source, attach: Callable[[Recording, Table], Walk], context: Context) -> None:
        is_file, own = isinstance(source, files.PATH_TYPES), context.of_places()
        self._name, self._attach = source if is_file else "frame", attach
        with naming(self._name):
            self._table = parsed_table(files.contents(Path(source)), own) if is_file else Table.of(source, own)

    def attached_to(self, recordings: list[Recording]) -> list[Recording]:
        """The first walk reports what was left out of the table."""
        walks = [recording.walk for recording in recordings]
        with naming(self._name):
            for i, rows in _shares(self._table, walks, shareable=self._attach is with_waypoints).items():
                walks[i] = self._attach(recordings[i], self._table[rows])
        walks[0] = replace(walks[0], scans=also_skipped(walks[0].scans, self._table.context.skipped))
        return [replace(recording, walk=walk) for recording, walk in zip(recordings, walks, strict=True)]


def _shares(table: Table, walks: list[Walk], shareable: bool) -> dict[int, Ints]:
    """The rows of a companion table that belong to each walk. Phones that walked together may share them."""
    if not len(table):
        raise RadiotreadError("it has no rows")
    wanted = {"walk_id": [walk.walk_id for walk in walks], "device": [device_of(walk).lower() for walk in walks]}
    roles = [role for role in wanted if role in table]
    together = len(set(wanted["walk_id"])) < len(set(zip(*wanted.values(), strict=True)))
    if len(roles) == 2 and not together:
        roles.pop()
    if not roles:
        if len(walks) > 1 and not (shareable and together and len(set(wanted["walk_id"])) == 1):
            role = "device" if together else "walk_id"
            raise RadiotreadError(f"there are {len(walks)} walks: add a {role} column to say which each row is for")
        return dict.fromkeys(range(len(walks)), np.arange(len(table)))
    cells = [table.texts(role) for role in roles]
    rows: dict[tuple[str, ...], Ints] = {}
    for group in members(codes(*cells)):
        name = tuple(
            own[group[0]].lower() if role == "device" else own[group[0]] for role, own in zip(roles, cells, strict=True)
        )
        rows[name] = np.append(rows.get(name, group[:0]), group)
    names = list(zip(*(wanted[role] for role in roles), strict=True))
    shares = {i: np.sort(rows[name]) for i, name in enumerate(names) if name in rows}
    if not shares:
        raise RadiotreadError(f"its {roles[0]} {cells[0][0]!r} is not that of any walk, such as {names[0][0]!r}")
    used = {names[i] for i in shares}
    if len(used) < len(shares):
        if len({(wanted["walk_id"][i], wanted["device"][i]) for i in shares}) < len(shares):
            raise RadiotreadError("several walks have the same walk_id: give each a walk_id or file name of its own")
        if not (shareable and roles == ["walk_id"]):
            other = "device" if roles == ["walk_id"] else "walk_id"
            raise RadiotreadError(
                f"several walks have the same {roles[0]}: add a {other} column to say which each row is for"
            )
    table.context.skip("waypoint or motion of another walk", len(table) - sum(len(rows[name]) for name in used))
    return shares


def device_of(walk: Walk) -> str:
    return str(walk.scans.device[0]) if len(walk.scans) else ""


def with_waypoints(recording: Recording, table: Table) -> Walk:
    """Waypoints without times are the positions of the recording's markers, in order."""
    walk, place = recording.walk, labels(table)
    if np.isnan(place.xy).all():
        raise RadiotreadError(f"waypoints need x_m and y_m, or lat and lon: {advice('x_m', 'y_m')}")
    if "time_ms" not in table and len(table) != len(recording.markers_ms):
        raise RadiotreadError(
            f"{len(table)} waypoints have no time_ms, and {walk.walk_id!r} has {len(recording.markers_ms)} markers: "
            "give one waypoint for each marker, or add times"
        )
    time_ms = _on_clock(table, walk) if "time_ms" in table else recording.markers_ms
    points = series(time_ms, np.column_stack([place.xy, place.floor]), table.context)
    return walk if points is None else walk.with_waypoints(points, place.frame)


def with_motion(recording: Recording, table: Table) -> Walk:
    table.require("time_ms")
    time_ms = _on_clock(table, recording.walk)

    def sensor(*roles: str) -> Series | None:
        if not any(role in table for role in roles):
            return None
        table.require(*roles)
        values = np.column_stack([table.numbers(role) for role in roles]).astype(float)
        rows = ~np.isnan(values).all(1)  # sensors with rates of their own leave each other's cells blank
        return series(time_ms[rows], values[rows], table.context)

    acceleration, gyroscope, magnetic = (
        sensor(*(f"{name}_{axis}" for axis in "xyz")) for name in ("acc", "gyro", "mag")
    )
    if acceleration and not 7 < (size := np.median(np.linalg.norm(acceleration.values, axis=1))) < 14:
        raise RadiotreadError(f"acceleration is typically {size:.1f}: give it in m/s², gravity included")
    if gyroscope and np.quantile(np.abs(gyroscope.values), 0.999) > _GYROSCOPE_RANGE:
        raise RadiotreadError("the gyroscope turns too fast for rad/s: convert it from degrees a second")
    if (pressure := sensor("pressure_hpa")) and not 300 < np.median(pressure.values) < 1200:
        raise RadiotreadError(f"pressure is typically {np.median(pressure.values):g}: give it in hPa")
    velocity = sensor("speed_mps", "heading_rad" if "heading_rad" in table else "heading_deg")
    if velocity and "heading_rad" not in table:
        header, heading = table.headers["heading_deg"], velocity.values[:, 1]
        told = "deg" in key(header) or "°" in header or key(header) in map(key, table.context.columns.values())
        if not told and 0 < np.abs(heading).max() <= 2 * np.pi:
            raise RadiotreadError(
                f"{header!r} may be in radians: if so {advice(f'heading_rad={header}')}, "
                f"and if not {advice(f'heading_deg={header}')}"
            )
        velocity = Series(velocity.time_ms, np.column_stack([velocity.values[:, 0], np.radians(heading)]))
    found = Motion(acceleration, gyroscope, magnetic, quaternions(sensor("qx", "qy", "qz", "qw")), pressure, velocity)
    if not (sensors := {name: rows for name, rows in vars(found).items() if rows}):
        raise RadiotreadError("motion needs speed_mps and heading_deg, or acc_x, acc_y and acc_z")
    return replace(recording.walk, motion=replace(recording.walk.motion, **sensors))


def _on_clock(table: Table, walk: Walk) -> Floats:
    """A companion's times, which must be on the same clock as the walk's."""
    time_ms, own = times_ms(table), walk.scans.time_ms
    known = time_ms[~np.isnan(time_ms)]
    if len(own) and len(known) and max(known.min() - own[-1], own[0] - known.max()) > 60_000:
        raise RadiotreadError(
            f"its times start at {known.min():.0f} ms and the scans of {walk.walk_id!r} at {own[0]:.0f} ms: "
            "use one clock, unit and time zone for both"
        )
    return time_ms
