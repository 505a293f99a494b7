"""The protocol of FIND3's scanners. A family is a venue."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any, NotRequired
from urllib.parse import quote

import numpy as np
from fastapi import APIRouter, Body, Depends, Request, WebSocket
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse, RedirectResponse
from pydantic import Field, TypeAdapter, ValidationError
from starlette.requests import HTTPConnection
from typing_extensions import TypedDict

from radiotread.core.errors import RadiotreadError
from radiotread.core.receivers import tag_id
from radiotread.core.scans import Scans
from radiotread.formats import find3_record
from radiotread.locating import locate
from radiotread.radio_map import RadioMap
from radiotread.server import errors, intake, limits, packing, shapes
from radiotread.server.live.devices import Device
from radiotread.server.live.following import Sensed
from radiotread.server.routes import labels, sensor_logger
from radiotread.server.routes.access import Visit, as_admin, service_of, visit_to
from radiotread.server.routes.live import stream
from radiotread.server.routes.page import PRIVATE
from radiotread.store import devices, rooms, venues
from radiotread.store.database import Missing, now_ms

router = APIRouter(tags=["FIND3"])
Heard = Annotated[dict[shapes.Emitter, shapes.Number], Field(max_length=limits.READINGS)]
_SCATTER = np.random.default_rng(0).normal(size=(200, 2)) / 2.45  # 95% of these are within 1 of the centre
_LAG_MS = 60_000  # its scanner dates a scan from the start, and a Bluetooth scan lasts 40 s
_PUSH = TypeAdapter(sensor_logger.Push)


class Find3Radios(TypedDict, total=False):
    wifi: Heard | None
    bluetooth: Heard | None


class Find3Record(TypedDict):
    f: shapes.Name
    d: shapes.Device
    s: Find3Radios
    l: NotRequired[shapes.Name | None]  # noqa: E741
    t: NotRequired[shapes.TimeMs | None]


def _visit(connection: HTTPConnection, family: shapes.Name) -> Visit:
    """Its clients put the family in lower case."""
    if not re.fullmatch(shapes.VENUE, family):
        raise RadiotreadError("the family is a venue's name: up to 64 letters, digits, spaces, dots or dashes")
    own = connection.auth.venue
    names = [own] if own else venues.current_versions(service_of(connection).engine)
    return visit_to(connection, max((name for name in names if name.lower() == family.lower()), default=family.lower()))


Family = Annotated[Visit, Depends(_visit)]
_RECORD = TypeAdapter(Find3Record)


@router.post("/data")
def data(request: Request, body: dict[str, Any], justsave: str = "", device: shapes.Device | None = None) -> object:
    """Store a scan, as a label for the room `l` if there is one, and follow its device.

    Sensor Logger's manual suggests this path too, so its pushes are passed on.
    """
    try:
        if "payload" in body:
            request.scope[errors.SENSOR_LOGGER] = True
            visit = visit_to(request, request.auth.venue or "default")
            return sensor_logger.push(visit, _PUSH.validate_python(body), device)
        record = _RECORD.validate_python(body)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None
    visit, entry = _visit(request, record["f"]), find3_record(record)
    service, scans = visit.service, intake.cleaned([entry])
    if justsave == "1":
        devices.claim(service.engine, visit.venue, [entry["device"]], visit.grant.id)
        service.store(visit.venue, packing.scan_records(scans, visit.grant.id, {"time_ms": now_ms()}), {})
    else:
        service.following.sense(visit.venue, entry["device"], visit.grant, Sensed(scans, lag_ms=_LAG_MS))
    return _done("inserted data")


@router.post("/passive")
def passive(request: Request, record: Find3Record) -> dict[str, Any]:
    """`d` is a fixed receiver, and `s` has the tags that it heard. Its clock is not relied on."""
    visit, entry = _visit(request, record["f"]), find3_record(record)
    sent = [
        (record["d"], [address, f"{radio}-{address}"], rss_dbm, None)
        for radio in ("wifi", "bluetooth")
        for address, rss_dbm in (entry[radio] or {}).items()
    ]
    visit.service.following.hear(visit.venue, sent)
    return _done(f"inserted {len(sent)} fingerprints for {visit.venue}")


@router.get("/api/v1/location/{family}/{device}")
def location(visit: Family, device: shapes.Name) -> dict[str, Any]:
    """A device's last scan, and the rooms that it may be from."""
    for found in _named(visit, device):
        with suppress(IndexError):
            echo = _echo(found, found.latest[-1][1])
            return _done("got location", sensors=echo["sensors"], analysis={"guesses": echo["guesses"]})
    raise Missing(f"the device {device!r} has sent no scan in the last {limits.SILENT_S:.0f} s")


@router.websocket("/ws")
async def stream_guesses(socket: WebSocket, visit: Family, device: shapes.Name) -> None:
    """Each device's last scan at once, and then every new one."""
    sent: dict[Device, int] = {}

    def news() -> Iterator[object]:
        nonlocal sent
        everyone = device.lower() == "all"
        found = visit.service.live.visible(visit.venue, visit.grant).values() if everyone else _named(visit, device)
        before, sent = sent, {}
        for one in found:
            for number, scans in (latest := one.latest.copy()):
                sent[one] = number
                if number > before.get(one, latest[-1][0] - 1):
                    yield _echo(one, scans)

    await stream(socket, 0.2, news)


@router.get("/api/v1/rooms/{family}")
def list_rooms(visit: Family) -> dict[str, Any]:
    listed = rooms.listed(visit.service.engine, visit.venue)
    return _done("got rooms", rooms=[{"location": room["room"], "scans": room["scans"]} for room in listed])


@router.patch("/api/v1/location/{family}/{room:path}")
def rename_room(visit: Family, room: shapes.Room, location: Annotated[shapes.Room, Body(embed=True)]) -> dict[str, Any]:
    labels.rename_room(as_admin(visit), room, location)
    return _done(f"renamed location '{room}' to '{location}' for {visit.venue}")


@router.delete("/api/v1/location/{family}/{room:path}")
def delete_room(visit: Family, room: shapes.Room, preview: bool = False) -> dict[str, Any]:
    erased = labels.delete_room(as_admin(visit), room, preview)
    return _done(f"{'would delete' if preview else 'deleted'} location '{room}' for {visit.venue}", **erased)


@router.get("/ping", response_class=PlainTextResponse)
async def ping() -> str:
    return "pong"


@router.get("/now", response_class=PlainTextResponse)
async def now() -> str:
    """The server's time in ms, by which a scanner sets its clock."""
    return str(now_ms())


@router.get("/view/location/{family}/{device}", include_in_schema=False)
def view(visit: Family) -> RedirectResponse:
    """The app links here. The address is relative, so that it keeps the token."""
    return RedirectResponse(f"../../../#{quote(visit.venue)}", headers=PRIVATE)


def _done(message: str, **more: object) -> dict[str, Any]:
    return {"success": True, "message": message, **more}


def _named(visit: Visit, name: str) -> list[Device]:
    """FIND3 ignores case, and calls a passive tag by its radio and address."""
    meant = {tag_id(name), tag_id(re.sub(r"(?i)^(wifi|bluetooth)-", "", name))}
    return [one for one in visit.service.live.visible(visit.venue, visit.grant).values() if one.key in meant]


def _echo(device: Device, scans: Scans) -> dict[str, Any]:
    """Of the last scan. The Android app reads both radios without looking whether they are there."""
    scan, heard = scans[len(scans) - 1 :], {"wifi": dict[str, int](), "bluetooth": {}}
    for emitter, rss_dbm in zip(scan.readings.emitter, scan.readings.rss_dbm.tolist(), strict=True):
        heard["bluetooth" if scan.bluetooth[emitter] else "wifi"][scan.emitters[emitter]] = round(rss_dbm)
    time_ms, radio_map = int(scan.time_ms[0]), device.radio_map
    guesses = [
        {"location": room or "?", "probability": round(probability, 4)}
        for room, probability in ((radio_map and _rooms(radio_map, scan)) or {"": 1}).items()
    ]
    sensors = {"t": time_ms, "f": device.venue.lower(), "d": device.name, "l": scan.room[0], "s": heard, "gps": {}}
    return {"sensors": sensors, "guesses": guesses, "location": guesses[0]["location"], "time": time_ms}


def _rooms(radio_map: RadioMap, scan: Scans) -> dict[str, float] | None:
    """On a map with positions, a room's probability is its share of the fix's circle of doubt."""
    fix = locate(radio_map, scan)[0]
    if fix.radius_m is None:
        return fix.room_probabilities
    rooms = radio_map.rooms.at(
        np.array([fix.x_m, fix.y_m]) + fix.radius_m * _SCATTER, np.full(len(_SCATTER), fix.floor)
    )
    return {room: hits / len(rooms) * (fix.floor_probability or 1) for room, hits in Counter(rooms).most_common()}
