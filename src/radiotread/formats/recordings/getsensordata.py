"""Logs of the GetSensorData app, as the IPIN competitions use."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from radiotread.core.arrays import Floats, Ints
from radiotread.core.walk import Motion, Series, Walk
from radiotread.formats.cleaning import note_opt_outs
from radiotread.formats.context import Context
from radiotread.formats.files import plain_name
from radiotread.formats.recordings.assembly import DAMAGED, Recording, Timed, burst_ends_ms, gathered, quaternions
from radiotread.formats.recordings.log import Log, floats
from radiotread.formats.tables.labels import from_degrees

SIGNATURE = re.compile(rb"^(%.*GetSensorData|(ACCE|GYRO|MAGN|AHRS|WIFI|BLE4|POSI);\d+\.\d+;)", re.MULTILINE)
_FIELDS = 12
_SENSORS = {"ACCE": (3, 4, 5), "GYRO": (3, 4, 5), "MAGN": (3, 4, 5), "AHRS": (6, 7, 8), "PRES": (3,)}
# Names are not escaped, so the address is found by its pattern, from the right. Older Wi-Fi lines have no frequency.
_NAMED = r"^(?<name>.*);(?<address>(?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}|);(?:\d{4};)?(?<rss>[^;]+);*$"


def read_log(text: bytes, path: Path, context: Context, motion: bool) -> Recording:
    context.note("format", "GetSensorData log: time since the log began, waypoints in degrees")
    log = Log(text, ";", "kn" + "t" * (_FIELDS - 2), context)
    wifi, classic, ble = log.take("WIFI"), log.take("BLUE"), log.take("BLE4")
    found, named = _named(log, wifi, 3), _named(log, classic, 2)
    note_opt_outs(found["name"], found["address"], context)
    time_ms = burst_ends_ms(log.numbers(1, wifi) * 1000)
    scans = [Timed(time_ms, found["address"], floats(found["rss"]), _ages_ms(time_ms, log.numbers(2, wifi) * 1000))]
    # The oldest layout has a major and a minor where later ones have a kind and an address.
    kind, address = log.texts(2, ble), log.texts(3, ble)
    address = (kind + "/" + address).zip_with(kind.str.contains(r"^\d+$"), address)
    packets = [
        Timed(log.numbers(1, ble) * 1000, address, log.numbers(4, ble)),
        Timed(log.numbers(1, classic) * 1000, named["address"], floats(named["rss"])),
    ]
    points = log.series(log.take("POSI"), 1, 3, 4, 5, ms_per_unit=1000)
    acceleration, gyroscope, magnetic, rotation, pressure = [
        log.series(lines, 1, *fields, ms_per_unit=1000) if motion else None
        for lines, fields in zip(map(log.take, _SENSORS), _SENSORS.values(), strict=True)
    ]
    log.close(r"[A-Z][A-Z\d]{3}")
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


def _named(log: Log, lines: Ints, first: int) -> pl.DataFrame:
    fields = pl.DataFrame([log.texts(field, lines) for field in range(first, _FIELDS)])
    rest = pl.concat_str(pl.all().fill_null(""), separator=";")
    return fields.select(rest.str.extract_groups(_NAMED)).to_series().struct.unnest()


def _ages_ms(time_ms: Floats, last_seen_ms: Floats) -> Floats:
    """Last-seen times count from the phone's boot. No reading is from the future, so the one that has been freshest
    so far gives the best bound on how that clock stands to the log's."""
    times, scan = np.unique(time_ms, return_inverse=True)
    lead, freshest = last_seen_ms - time_ms, np.full(len(times), np.nan)
    np.fmax.at(freshest, scan, lead)
    ages: Floats = np.round(np.fmax.accumulate(freshest)[scan] - lead)
    return ages
