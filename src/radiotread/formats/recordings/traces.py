"""Traces of the Indoor Location Competition 2.0."""

import re
from pathlib import Path

import numpy as np

from radiotread.core.walk import Motion, Series, Walk
from radiotread.formats.cleaning import note_opt_outs
from radiotread.formats.context import Context
from radiotread.formats.files import plain_name
from radiotread.formats.recordings.assembly import Recording, Timed, gathered, quaternions
from radiotread.formats.recordings.log import Log
from radiotread.formats.tables.labels import level

SIGNATURE = re.compile(rb"^(\d+\tTYPE_[A-Z]|#\tstartTime:)", re.MULTILINE)
_SENSORS = ("TYPE_ACCELEROMETER", "TYPE_GYROSCOPE", "TYPE_MAGNETIC_FIELD", "TYPE_ROTATION_VECTOR")
_RUN_ON = re.compile(rb"(?<=[^\n])(?=\d{13}\tTYPE_)")


def read_trace(text: bytes, path: Path, context: Context, motion: bool) -> Recording:
    context.note("format", "Indoor Location Competition trace: Unix time in ms, waypoints in metres")
    log = Log(_separated(text), "\t", "nkttn-n-t", context)
    wifi, beacons, others = log.take("TYPE_WIFI"), log.take("TYPE_BEACON"), log.take("TYPE_BLUE")
    time_ms, bssid = log.numbers(0, wifi), log.texts(3, wifi)
    note_opt_outs(log.texts(2, wifi), bssid, context)
    scans = [Timed(time_ms, bssid, log.numbers(4, wifi), time_ms - log.numbers(6, wifi))]
    # Beacons are keyed on their address: hundreds may share one uuid, major and minor.
    packets = [
        Timed(log.numbers(0, beacons), log.texts(8, beacons), log.numbers(6, beacons)),
        Timed(log.numbers(0, others), log.texts(3, others), log.numbers(4, others)),
    ]
    points = log.series(log.take("TYPE_WAYPOINT"), 0, 2, 3)
    acceleration, gyroscope, magnetic, rotation = [
        log.series(lines, 0, 2, 3, 4) if motion else None for lines in map(log.take, _SENSORS)
    ]
    log.close(r"TYPE_[A-Z\d_]+")
    name = plain_name(path).stem
    walk = Walk(
        name,
        gathered(scans, packets, name, _header(text, "Model"), context),
        Motion(acceleration, gyroscope, magnetic, quaternions(rotation)),
    )
    if points is None:
        return Recording(walk)
    floor = np.full(len(points), _floor(text, path, context))
    return Recording(walk.with_waypoints(Series(points.time_ms, np.column_stack([points.values, floor])), None))


def _separated(text: bytes) -> bytes:
    """Some published traces lack the line break between two records."""
    data = np.frombuffer(text, np.uint8)
    marks = np.flatnonzero(data[18:] == ord("_"))  # the end of a 13-digit time, a tab and TYPE_
    marks = marks[(data[marks + 14] == ord("T")) & (data[marks + 13] == ord("\t")) & (marks > 0)]
    return text if (data[marks - 1] == ord("\n")).all() else _RUN_ON.sub(b"\n", text)


def _header(text: bytes, name: str) -> str:
    found = re.search(rf"^#.*?\t{name}:([^\t\r\n]*)".encode(), text[:4096], re.MULTILINE)
    return found[1].decode(errors="replace").strip() if found else ""


def _floor(text: bytes, path: Path, context: Context) -> int:
    if name := _header(text, "FloorName"):
        floor = level(name, context)
        context.note("floors", f"{name} as {floor}")
        return floor
    if path.absolute().parent.name == "path_data_files":
        floor = level(name := path.absolute().parents[1].name, context)
        context.note("floors", f"folder {name} as {floor}")
        return floor
    context.note("floors", "not named, so 0")
    return 0
