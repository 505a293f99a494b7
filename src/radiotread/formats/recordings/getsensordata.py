"""Logs of the GetSensorData app, as the IPIN competitions use."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from radiotread.core.arrays import Floats
from radiotread.core.walk import Motion, Series, Walk
from radiotread.formats.cleaning import note_opt_outs
from radiotread.formats.context import Context
from radiotread.formats.files import plain_name
from radiotread.formats.labels import from_degrees
from radiotread.formats.recordings.assembly import Recording, Timed, burst_ends_ms, gathered, quaternions
from radiotread.formats.recordings.log import DAMAGED, Log, floats

SIGNATURE = re.compile(rb"^(%.*GetSensorData|(ACCE|GYRO|MAGN|AHRS|WIFI|BLE4|POSI);\d+\.\d+;)", re.MULTILINE)
_SENSORS = {"ACCE": (3, 4, 5), "GYRO": (3, 4, 5), "MAGN": (3, 4, 5), "AHRS": (6, 7, 8), "PRES": (3,)}
# Names are not escaped, so the address is found by its pattern, from the right. Older Wi-Fi lines have no frequency.
_NAMED = r"^(?<name>.*);(?<address>(?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}|);(?:\d{4};)?(?<rss>[^;]+);*$"


def read_log(text: bytes, path: Path, context: Context, motion: bool) -> Recording:
    context.note("format", "GetSensorData log: time since the log began, waypoints in degrees")
    log = Log.parse(text, ";", "0", "%", context)
    wifi, classic, ble = log.take("WIFI"), log.take("BLUE"), log.take("BLE4")
    found, named = _named(wifi, 3), _named(classic, 2)
    note_opt_outs(found["name"], found["address"], context)
    time_ms = burst_ends_ms(_times_ms(wifi))
    scans = [Timed(time_ms, found["address"], floats(found["rss"]), _ages_ms(time_ms, floats(wifi["2"]) * 1000))]
    # The oldest layout has a major and a minor where later ones have a kind and an address.
    address = ble.select(
        pl.when(pl.col("2").str.contains(r"^\d+$")).then(pl.col("2") + "/" + pl.col("3")).otherwise("3")
    )
    packets = [
        Timed(_times_ms(ble), address.to_series(), floats(ble["4"])),
        Timed(_times_ms(classic), named["address"], floats(named["rss"])),
    ]
    points = log.series("POSI", 1, 3, 4, 5, ms_per_unit=1000)
    acceleration, gyroscope, magnetic, rotation, pressure = (
        log.series(kind, 1, *fields, ms_per_unit=1000) if motion else None for kind, fields in _SENSORS.items()
    )
    log.close(tuple(_SENSORS))
    markers_ms = np.zeros(0) if points is None else points.time_ms
    waypoints, frame = None, None
    if points is not None:
        xy, frame = from_degrees(points.values[:, 0], points.values[:, 1])
        known = ~np.isnan(xy[:, 0]) & (np.abs(points.values[:, 2]) < 1000)
        marker = ~points.values[:, :2].any(1)
        context.skip("marker without a position", marker.sum())
        context.skip(DAMAGED, (~known & ~marker).sum())
        waypoints = Series(points.time_ms, np.column_stack([xy, points.values[:, 2]]))[known]
    name = plain_name(path).stem
    model = re.search(rb"^% Model:[ \t]*(.*)", text[:4096], re.MULTILINE)
    walk = Walk(
        name,
        gathered(scans, packets, name, model[1].decode(errors="replace").strip() if model else "", context),
        Motion(acceleration, gyroscope, magnetic, quaternions(rotation), pressure),
    )
    return Recording(walk.with_waypoints(waypoints, frame) if waypoints else walk, markers_ms)


def _times_ms(rows: pl.DataFrame) -> Floats:
    return np.round(floats(rows["1"]) * 1000, 3)


def _named(rows: pl.DataFrame, first: int) -> pl.DataFrame:
    rest = pl.concat_str(pl.col(rows.columns[first:]).fill_null(""), separator=";")
    return rows.select(rest.str.extract_groups(_NAMED)).to_series().struct.unnest()


def _ages_ms(time_ms: Floats, last_seen_ms: Floats) -> Floats:
    """Last-seen times count from the phone's boot. No reading is from the future, so the one that has been freshest
    so far gives the best bound on how that clock stands to the log's."""
    times, scan = np.unique(time_ms, return_inverse=True)
    lead, freshest = last_seen_ms - time_ms, np.full(len(times), np.nan)
    np.fmax.at(freshest, scan, lead)
    ages: Floats = np.round(np.fmax.accumulate(freshest)[scan] - lead)
    return ages
