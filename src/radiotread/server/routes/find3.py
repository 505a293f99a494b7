"""The protocol of FIND3's scanners. A family is a venue."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import count
from typing import Annotated, Any, NotRequired

import numpy as np
from fastapi import APIRouter, Request, WebSocket
from pydantic import Field
from starlette.requests import HTTPConnection
from typing_extensions import TypedDict

from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.core.walk import Motion
from radiotread.formats import find3_record
from radiotread.locating import locate
from radiotread.radio_map import RadioMap
from radiotread.server import intake, limits, shapes
from radiotread.server.routes.access import Visit, visit_to
from radiotread.server.routes.live import stream
from radiotread.store.database import Missing, now_ms

router = APIRouter(tags=["FIND3"])
Heard = Annotated[dict[shapes.Emitter, shapes.Number], Field(max_length=limits.READINGS)]
_SCATTER = np.random.default_rng(0).normal(size=(200, 2)) / 2.45  # 95% of these are within 1 of the centre
_numbers = count(1)


class Find3Radios(TypedDict, total=False):
    wifi: Heard | None
    bluetooth: Heard | None


class Find3Record(TypedDict):
    f: shapes.Name
    d: shapes.Device
    s: Find3Radios
    l: NotRequired[shapes.Name | None]  # noqa: E741
    t: NotRequired[shapes.TimeMs | None]


@router.post("/data")
def data(request: Request, record: Find3Record) -> dict[str, Any]:
    """Store a scan, as a label for the room `l` if there is one, and follow its device."""
    visit, entry = _visit(request, record["f"]), find3_record(record)
    service, scans = visit.service, intake.cleaned([entry])
    device = service.live.admit(visit.venue, entry["device"], visit.grant)
    service.sense(visit.venue, device, None, scans, Motion())

    current, time_ms = service.maps.get(visit.venue), int(entry["time_ms"] or now_ms())
    guesses = [
        {"location": room or "?", "probability": round(probability, 4)}
        for room, probability in ((current and _rooms(current.radio_map, scans)) or {"": 1}).items()
    ]
    # The Android app reads both radios without looking whether they are there.
    heard = {radio: entry[radio] or {} for radio in ("wifi", "bluetooth")}
    sensors = {"t": time_ms, "f": visit.venue, "d": device.name, "l": entry["room"], "s": heard, "gps": {}}
    echo = {"sensors": sensors, "guesses": guesses, "location": guesses[0]["location"], "time": time_ms}
    device.echoes.append((next(_numbers), echo))
    return {"success": True, "message": "inserted data"}


@router.get("/api/v1/location/{family}/{device}")
async def location(request: Request, family: shapes.Name, device: shapes.Name) -> dict[str, Any]:
    """A device's last scan, and the rooms that it may be from."""
    visit = _visit(request, family)
    if not (echoes := visit.service.live.find(visit.venue, device.lower(), visit.grant).echoes):
        raise Missing(f"the device {device!r} is not a FIND3 scanner")
    _, echo = echoes[-1]
    analysis = {"guesses": echo["guesses"]}
    return {"success": True, "message": "got location", "sensors": echo["sensors"], "analysis": analysis}


@router.websocket("/ws")
async def stream_guesses(socket: WebSocket, family: shapes.Name, device: shapes.Name) -> None:
    visit, sent = _visit(socket, family), next(_numbers)

    def news() -> Iterator[object]:
        nonlocal sent
        own = visit.service.live.visible(visit.venue, visit.grant).get(device.lower())
        for number, echo in own.echoes.copy() if own else ():
            if number > sent:
                sent = number
                yield echo

    await stream(socket, 0.2, news)


def _visit(connection: HTTPConnection, family: str) -> Visit:
    if not re.fullmatch(shapes.VENUE, family):
        raise RadiotreadError("the family is a venue's name: up to 64 letters, digits, spaces, dots or dashes")
    return visit_to(connection, family.lower())


def _rooms(radio_map: RadioMap, scan: Scans) -> dict[str, float] | None:
    """On a map with positions, a room's probability is its share of the fix's circle of doubt."""
    fix = locate(radio_map, scan)[0]
    if fix.radius_m is None:
        return fix.room_probabilities
    rooms = radio_map.rooms.at(
        np.array([fix.x_m, fix.y_m]) + fix.radius_m * _SCATTER, np.full(len(_SCATTER), fix.floor)
    )
    return {room: hits / len(rooms) * (fix.floor_probability or 1) for room, hits in Counter(rooms).most_common()}
