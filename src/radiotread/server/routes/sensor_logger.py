"""The HTTP push of the Sensor Logger app."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, NotRequired

import numpy as np
import polars as pl
from fastapi import APIRouter
from pydantic import Field
from typing_extensions import TypedDict

from radiotread.core.arrays import Floats
from radiotread.core.scans import Scans
from radiotread.core.walk import Motion, Series
from radiotread.formats.cleaning import note_opt_outs, without_opt_outs
from radiotread.formats.context import Context
from radiotread.formats.recordings.assembly import Timed, burst_ends_ms, gathered, series
from radiotread.formats.recordings.sensor_logger import motion_of
from radiotread.server import shapes
from radiotread.server.live.following import Sensed
from radiotread.server.routes.access import VENUE_PATH, Member

router = APIRouter(prefix=VENUE_PATH, tags=["Sensor Logger"])
_BLUETOOTH = re.compile(r"bluetooth(?!metadata)-?(.*)")
_LARGEST = 1e5


class Sample(TypedDict):
    name: shapes.Name
    time: Annotated[int, Field(ge=0, le=42 * 10**17, description="Unix time in ns")]
    values: NotRequired[Any]


class Push(TypedDict):
    deviceId: shapes.Device
    sessionId: NotRequired[shapes.Name]
    payload: list[Sample]


@router.post("/sensor-logger")
def push(visit: Member, message: Push, device: shapes.Device | None = None) -> shapes.Tracked:
    """As /track. `device` gives a name in place of the app's own identifier."""
    name, context, by_sensor = device or message["deviceId"], Context(), defaultdict(list)
    for sample in message["payload"]:
        if isinstance(values := sample.get("values"), dict):
            sensor = sample["name"].lower()
            if address := _BLUETOOTH.fullmatch(sensor):
                sensor, values = "bluetooth", {"id": address[1]} | values
            by_sensor[sensor].append(values | {"time": sample["time"] // 1_000_000})
    motion = _motion(by_sensor, context)
    sensed = Sensed(_scans(by_sensor, name, context), motion, message.get("sessionId"))
    return visit.service.following.sense(visit.venue, name, visit.grant, sensed)


def _scans(by_sensor: dict[str, list[dict[str, Any]]], device: str, context: Context) -> Scans:
    wifi, packets = by_sensor["wifi"], by_sensor["bluetooth"]
    note_opt_outs(_texts(wifi, "ssid"), _texts(wifi, "bssid"), context)
    bursts = Timed(burst_ends_ms(_times_ms(wifi)), _texts(wifi, "bssid"), _numbers(wifi, "level"))
    beacons = Timed(_times_ms(packets), _texts(packets, "id"), _numbers(packets, "rssi"))
    scans = without_opt_outs(gathered([bursts], [beacons], "", device, context), context)
    return replace(scans, scan_id=np.full(len(scans), "", object))


def _motion(by_sensor: dict[str, list[dict[str, Any]]], context: Context) -> Motion:
    def sensor(name: str, fields: Sequence[str]) -> Series | None:
        rows = by_sensor[name]
        return series(_times_ms(rows), np.column_stack([_numbers(rows, field) for field in fields]), context)

    return motion_of(sensor, {})


def _times_ms(rows: list[dict[str, Any]]) -> Floats:
    return np.array([row["time"] for row in rows], float)


def _numbers(rows: list[dict[str, Any]], field: str) -> Floats:
    values = (row.get(field) for row in rows)
    return np.array(
        [value if isinstance(value, int | float) and abs(value) < _LARGEST else np.nan for value in values], float
    )


def _texts(rows: list[dict[str, Any]], field: str) -> pl.Series:
    return pl.Series(
        [str(row.get(field) or "")[:200].encode(errors="replace").decode() for row in rows], dtype=pl.String
    )
