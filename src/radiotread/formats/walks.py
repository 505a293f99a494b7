"""Walks from recordings and tables, with waypoints and motion from companion tables."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from radiotread.core.arrays import Floats, Ints, codes, members
from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.core.walk import Motion, Series, Walk
from radiotread.formats import files
from radiotread.formats.cleaning import also_skipped
from radiotread.formats.columns import key
from radiotread.formats.context import Context, Options, naming
from radiotread.formats.labels import labels
from radiotread.formats.recordings.assembly import Recording, quaternions, series
from radiotread.formats.sources import Part, Source, joined, parts, unique
from radiotread.formats.table import Table
from radiotread.formats.times import times_ms

_GYROSCOPE_RANGE = 35  # rad/s: 2,000 degrees a second, the most that phones measure


def read_walks(
    *sources: Source,
    waypoints: Source | None = None,
    motion: Source | None = None,
    columns: Mapping[str, str] | None = None,
    **options: Unpack[Options],
) -> list[Walk]:
    """A walk for each recording, and for each walk_id, or else device, of a table. Times are on each one's own clock.

    `waypoints` and `motion` are tables, as files or frames, whose walk_id or device says which walk a row is for.
    """
    context = Context(columns or {}, options)
    given = [(source, attach) for source, attach in ((motion, _moving), (waypoints, _surveyed)) if source is not None]
    companions = [(_table(source, context), source, attach) for source, attach in given]
    beside = [Path(source).resolve() for source, _ in given if isinstance(source, files.PATH_TYPES)]
    found = [(part.name, each) for part in parts(sources, context, motion=True, beside=beside) for each in _split(part)]
    recordings = [recording for _, recording in found]
    for table, source, attach in companions:
        with naming(source if isinstance(source, files.PATH_TYPES) else "frame"):
            for i, rows in _shares(table, [recording.walk for recording in recordings]).items():
                recordings[i] = replace(recordings[i], walk=attach(recordings[i], table[rows]))
    walks = _named([(name, recording.walk) for (name, _), recording in zip(found, recordings, strict=True)])
    skipped = sum((table.context.skipped for table, *_ in companions), Counter[str]())
    walks[0] = replace(walks[0], scans=also_skipped(walks[0].scans, skipped))
    return walks


def read_data(
    *sources: Source,
    waypoints: Source | None = None,
    motion: Source | None = None,
    columns: Mapping[str, str] | None = None,
    **options: Unpack[Options],
) -> list[Scans | Walk]:
    """What `fit` and `update` can use: recordings as walks, and tables as scans unless they have companions."""
    if waypoints is not None or motion is not None:
        return [*read_walks(*sources, waypoints=waypoints, motion=motion, columns=columns, **options)]
    found = parts(sources, Context(columns or {}, options), motion=True)
    tables = [part for part in found if part.recording is None]
    walks = _named([(part.name, each.walk) for part in found if part.recording is not None for each in _split(part)])
    return [*([joined(tables)] if tables else []), *walks]


def _named(found: list[tuple[str, Walk]]) -> list[Walk]:
    """Walks whose ids clash take their source's name too."""
    names = unique([walk.walk_id for _, walk in found], [name * (name != walk.walk_id) for name, walk in found])
    return [
        replace(walk, walk_id=name, scans=replace(walk.scans, walk_id=np.full(len(walk.scans), name, object)))
        for (_, walk), name in zip(found, names, strict=True)
    ]


def _table(source: Source, context: Context) -> Table:
    context = replace(context, skipped=Counter())
    if not isinstance(source, files.PATH_TYPES):
        return Table.of(source, context)
    with naming(source):
        return Table.parse(files.contents(Path(source)), context)


def _split(part: Part) -> list[Recording]:
    """The labelled scans of a table stand for its waypoints."""
    if part.recording is not None:
        return [replace(part.recording, walk=replace(part.recording.walk, scans=part.scans))]
    timed = ~np.isnan(part.scans.time_ms)
    if len(timed) and not timed.any():
        raise RadiotreadError(f"{part.name}: a walk needs times; name a time_ms with the columns option")
    scans = also_skipped(part.scans[timed], {"scan without a time": int((~timed).sum())})
    names = np.where(scans.walk_id != "", scans.walk_id, np.where(scans.device != "", scans.device, part.name))
    recordings: list[Recording] = []
    for rows in sorted(members(codes(names)), key=lambda rows: rows[0]):
        own = scans[rows[np.argsort(scans.time_ms[rows], kind="stable")]]
        own = replace(own, skipped={}) if recordings else own
        points = Series(own.time_ms, np.column_stack([own.xy, own.floor]))[own.labelled]
        recordings.append(Recording(Walk(names[rows[0]], own, waypoints=points or None)))
    return recordings or [Recording(Walk(part.name, scans))]


def _shares(table: Table, walks: list[Walk]) -> dict[int, Ints]:
    """The rows of a companion table that belong to each walk."""
    if not len(table):
        raise RadiotreadError("it has no rows")
    role = next((role for role in ("walk_id", "device") if role in table), None)
    if role is None:
        if len(walks) > 1:
            raise RadiotreadError(f"there are {len(walks)} walks: add a walk_id column to say which each row is for")
        return {0: np.arange(len(table))}
    names = table.texts(role)
    rows = {names[group[0]]: group for group in members(codes(names))}
    wanted = [walk.walk_id if role == "walk_id" else _device(walk.scans) for walk in walks]
    shares = {i: rows[name] for i, name in enumerate(wanted) if name in rows}
    if len({wanted[i] for i in shares}) < len(shares):
        raise RadiotreadError(f"several walks have the same {role}: give each a walk_id or file name of its own")
    if not shares:
        raise RadiotreadError(f"its {role} {names[0]!r} is not that of any walk, such as {wanted[0]!r}")
    table.context.skip("waypoint or motion of another walk", len(table) - sum(map(len, shares.values())))
    return shares


def _device(scans: Scans) -> str:
    return str(scans.device[0]) if len(scans) else ""


def _surveyed(recording: Recording, table: Table) -> Walk:
    """Waypoints without times are the positions of the recording's markers, in order."""
    walk, place = recording.walk, labels(table)
    if np.isnan(place.xy).all():
        raise RadiotreadError("waypoints need x_m and y_m, or lat and lon: name them with the columns option")
    if "time_ms" not in table and len(table) != len(recording.markers_ms):
        raise RadiotreadError(
            f"{len(table)} waypoints have no time_ms, and {walk.walk_id!r} has {len(recording.markers_ms)} markers: "
            "give one waypoint for each marker, or add times"
        )
    time_ms = _on_clock(table, walk) if "time_ms" in table else recording.markers_ms
    points = series(time_ms, np.column_stack([place.xy, place.floor]), table.context)
    return walk if points is None else walk.with_waypoints(points, place.frame)


def _moving(recording: Recording, table: Table) -> Walk:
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
            raise RadiotreadError(f"{header!r} may be in radians: name it heading_rad, or else heading_deg")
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
