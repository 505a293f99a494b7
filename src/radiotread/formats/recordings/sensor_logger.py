"""Recordings of the Sensor Logger app: a CSV file for each sensor, or one JSON array of all their rows."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from radiotread.core.arrays import Floats
from radiotread.core.walk import Motion, Series, Walk
from radiotread.formats.cleaning import note_opt_outs
from radiotread.formats.context import Context, naming
from radiotread.formats.files import parsed_json, plain_name, utf8
from radiotread.formats.recordings.assembly import Recording, Timed, burst_ends_ms, gathered, quaternions, series
from radiotread.formats.tables.cells import strings
from radiotread.formats.tables.delimited import delimited
from radiotread.formats.tables.table import Table
from radiotread.formats.tables.times import times_ms

FILES = re.compile(
    r"(metadata|annotation|wifi|bluetooth(?!metadata).*|accelerometer(uncalibrated)?|totalacceleration|gravity"
    r"|gyroscope|magnetometer|orientation|barometer)\.csv"
)
JSON_SIGNATURE = re.compile(rb'\A\s*\[\s*\{(?=[^{}]*"sensor"\s*:)[^{}]*"(seconds_elapsed|recording time|appVersion)"')
_ROLES = {"x": "x_m", "y": "y_m", "z": "z_m", "pressure": "pressure_hpa"}  # that columns of these names get
_G = 9.80665
_STANDARD_QUATERNIONS_FROM = (1, 51)
_MARKER_SLACK_MS = 600_000  # a marker further than this from all readings is on another clock

Sensor = Callable[[str, Sequence[str]], Series | None]  # some fields of a sensor, by the app's names in lower case


def read_export(files: Mapping[str, bytes], name: str, context: Context) -> Recording:
    """From the export's files, by lower-case name."""
    tables = {}
    for file, data in files.items():
        if data.strip():
            with naming(file):
                own = _own(file, context)
                tables[file.removesuffix(".csv")] = delimited(utf8(data, own), own)
    return _recording(tables, name, context)


def read_json_export(text: bytes, path: Path, context: Context) -> Recording:
    rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for row in parsed_json(text):
        if isinstance(row, dict) and FILES.fullmatch((sensor := str(row.pop("sensor", "")).strip().lower()) + ".csv"):
            rows[sensor].append(row)
        else:
            context.skip("record of a type that is not used")
    tables = {sensor: Table.of_rows(own, _own(sensor, context)) for sensor, own in rows.items()}
    return _recording(tables, plain_name(path).stem, context)


def motion_of(sensor: Sensor, about: Mapping[str, str]) -> Motion:
    """In Android's conventions. `about` is the export's metadata, which a push lacks.

    Unless it is told to standardise, the app passes on what iOS gives: accelerations of the opposite sign, the
    uncalibrated one in g, and an attitude whose x axis points north. Without metadata, those first two give it away.
    """
    orientation = quaternions(sensor("orientation", ("qx", "qy", "qz", "qw")))
    acceleration, in_g = sensor("totalacceleration", "xyz"), False
    if not acceleration and (linear := sensor("accelerometer", "xyz")) and (gravity := sensor("gravity", "xyz")):
        acceleration = Series(linear.time_ms, linear.values + gravity.at(linear.time_ms))
    if not acceleration and (acceleration := sensor("accelerometeruncalibrated", "xyz")):
        in_g = bool(np.median(np.linalg.norm(acceleration.values, axis=1)) < _G / 3)
    if platform := about.get("platform", "").lower():
        as_ios = platform == "ios" and about.get("standardisation", "").lower() != "true"
        version = tuple(map(int, re.findall(r"\d{1,9}", about.get("appversion", ""))))
        x_north = as_ios or (platform == "ios" and () < version < _STANDARD_QUATERNIONS_FROM)
    else:
        x_north = as_ios = in_g or bool(acceleration and _upward(acceleration, orientation) < 0)
    if acceleration:
        acceleration = Series(acceleration.time_ms, acceleration.values * (_G if in_g else 1) * (-1 if as_ios else 1))
    if orientation and x_north:
        # A quarter turn about the vertical takes north, west, up to east, north, up.
        x, y, z, w = orientation.values.T
        orientation = Series(orientation.time_ms, np.column_stack([x - y, x + y, w + z, w - z]) / np.sqrt(2))
    gyroscope, magnetic = sensor("gyroscope", "xyz"), sensor("magnetometer", "xyz")
    return Motion(acceleration, gyroscope, magnetic, orientation, sensor("barometer", ["pressure"]))


def _upward(acceleration: Series, orientation: Series | None) -> float:
    """The mean acceleration along the vertical. With no attitude, the phone is taken to face up."""
    if not orientation:
        return float(acceleration.values[:, 2].mean())
    latest = (orientation.time_ms.searchsorted(acceleration.time_ms, "right") - 1).clip(0)
    x, y, z, w = orientation.values[latest].T
    up = np.column_stack([2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)])
    return float((up * acceleration.values).sum(1).mean())


def _own(sensor: str, context: Context) -> Context:
    return context.plain({"emitter": "id"} if sensor.startswith("bluetooth") else None)


def _recording(tables: Mapping[str, Table], name: str, context: Context) -> Recording:
    context.note("format", "Sensor Logger export: Unix time in ns")

    def sensor(kind: str, fields: Sequence[str]) -> Series | None:
        if not (table := tables.get(kind)):
            return None
        with naming(kind):
            roles = [_ROLES.get(field, field) for field in fields]
            table.require("time_ms", *roles, nameable=False)
            return series(times_ms(table), np.column_stack([table.numbers(role) for role in roles]), context)

    wifi, packets = [], []
    for kind, table in tables.items():
        with naming(kind):
            if kind == "wifi":
                table.require("time_ms", "emitter", "rss_dbm", nameable=False)
                emitter = strings(table.cells["emitter"])
                if "ssid" in table:
                    note_opt_outs(table.cells["ssid"], emitter, context)
                wifi.append(Timed(burst_ends_ms(times_ms(table)), emitter, table.numbers("rss_dbm")))
            elif kind.startswith("bluetooth"):
                packets += _packets(kind, table, context)

    about = {}
    if metadata := tables.get("metadata"):
        about = {header.lower(): str(metadata.texts(column)[0]) for column, header in metadata.headers.items()}
    walk = Walk(name, gathered(wifi, packets, name, about.get("device name", ""), context), motion_of(sensor, about))
    markers_ms = _markers_ms(marks, walk, context) if (marks := tables.get("annotation")) else np.zeros(0)
    return Recording(replace(walk, scans=replace(walk.scans, skipped=dict(context.skipped))), markers_ms)


def _packets(sensor: str, table: Table, context: Context) -> list[Timed]:
    """A beacon may be a sensor of its own, named after it."""
    if "rss_dbm" not in table:
        context.skip("Bluetooth record without a signal strength", len(table))
        return []
    beacon = sensor.removeprefix("bluetooth").strip("-")
    table.require("time_ms", *["emitter"] * (not beacon), nameable=False)
    emitter = strings(table.cells["emitter"]) if "emitter" in table else pl.repeat(beacon, len(table), eager=True)
    return [Timed(times_ms(table), emitter, table.numbers("rss_dbm"))]


def _markers_ms(marks: Table, walk: Walk, context: Context) -> Floats:
    """Some phones stamp annotations from when they were switched on, and nothing says when that was."""
    with naming("annotation"):
        marks.require("time_ms", nameable=False)
        time_ms = times_ms(replace(marks, context=replace(marks.context, options={"time_format": "ns"})))
    span = np.concatenate([walk.scans.time_ms, *(rows.time_ms for rows in vars(walk.motion).values() if rows)])
    near = (time_ms > span.min(initial=np.inf) - _MARKER_SLACK_MS) & (time_ms < span.max(initial=0) + _MARKER_SLACK_MS)
    context.skip("annotation that is not on the recording's clock", (~near).sum())
    return np.sort(time_ms[near])
