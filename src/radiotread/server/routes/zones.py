"""Zones, and the stream of devices that enter and leave them."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, NotRequired

import numpy as np
import shapely
from fastapi import APIRouter, Path, Request, WebSocket
from fastapi.responses import StreamingResponse
from pydantic import Field
from pydantic_core import to_json

from radiotread.core.errors import RadiotreadError
from radiotread.server import limits, shapes
from radiotread.server.live.devices import Device
from radiotread.server.live.zones import Event
from radiotread.server.routes.access import VENUE_PATH, Admin, Member, Visit
from radiotread.server.routes.floors import ON_CURRENT_PLAN
from radiotread.server.routes.live import stream
from radiotread.store import schema, venues, watchlist
from radiotread.store.tokens import ADMIN

router = APIRouter(prefix=VENUE_PATH, tags=["zones"])
ZoneName = Annotated[shapes.Device, Path()]
_EVERY_S, _KEEP_ALIVE_ROUNDS = 0.2, 75
_UNSENT = 10_000  # events, past which a client that does not read loses the oldest


class Drawing(shapes.Strict):
    """Corners are x_m and y_m, or with `degrees` longitude and latitude."""

    polygon: Annotated[list[tuple[shapes.Metres, shapes.Metres]], Field(min_length=3, max_length=limits.CORNERS)]
    floor: NotRequired[shapes.Level]
    degrees: NotRequired[bool]


@router.get("/zones")
def list_zones(visit: Member) -> dict[str, list[dict[str, Any]]]:
    """The map's rooms and the drawn zones, each with the `devices` in it now that this token may see."""
    service, frame = visit.service, visit.frame()
    current, devices = service.maps.get(visit.venue), service.live.visible(visit.venue, visit.grant).values()
    zones: dict[str, dict[str, Any]] = {}
    for room in current.radio_map.rooms.names[1:] if current else ():
        zones[room.casefold()] = {"zone": room, "kind": "room", "floor": None, "polygon": None}
    for zone in service.live.watchlist[visit.venue].zones:
        corners = zone.corners(frame).round(3).tolist() or None
        zones[zone.name.casefold()] = {"zone": zone.name, "kind": "drawn", "floor": zone.floor, "polygon": corners}
    inside = {name: list[str]() for name in zones}
    for device in devices:
        for name in device.zones:
            inside.get(name.casefold(), []).append(device.name)
    return {"zones": [zones[name] | {"devices": inside[name]} for name in sorted(zones)]}


@router.put("/zones/{zone:path}", dependencies=[ON_CURRENT_PLAN], status_code=204)
def draw_zone(visit: Admin, zone: ZoneName, drawing: Drawing) -> None:
    """It takes the place of a zone or a room of the same name."""
    if not shapely.Polygon(drawing["polygon"]).is_valid:
        raise RadiotreadError("the polygon has no area or crosses itself: give its corners in order around it")
    if drawing.get("degrees") and (np.abs(drawing["polygon"]) > [180, 90]).any():
        raise RadiotreadError("a corner in degrees is a longitude up to 180 and then a latitude up to 90")
    venues.create(visit.service.engine, visit.venue)
    polygon, degrees = drawing["polygon"], drawing.get("degrees", False)
    if not degrees and (frame := visit.frame()):  # a later map may have other metres
        polygon, degrees = np.column_stack(frame.to_degrees(np.array(polygon))[::-1]).tolist(), True
    row = {"name": zone, "floor": drawing.get("floor", 0), "polygon": polygon, "degrees": degrees}
    watchlist.put(visit.service.engine, schema.zones, visit.venue, zone.casefold(), **row)
    visit.service.live.watchlist.refresh(visit.service.engine)


@router.delete("/zones/{zone:path}", status_code=204)
def remove_zone(visit: Admin, zone: ZoneName) -> None:
    """Its history stays."""
    watchlist.remove(visit.service.engine, schema.zones, visit.venue, zone.casefold())
    visit.service.live.watchlist.refresh(visit.service.engine)


@router.websocket("/events")
async def stream_events(socket: WebSocket, visit: Member) -> None:
    with _news(visit) as news:
        await stream(socket, _EVERY_S, news)


@router.get("/events", response_class=StreamingResponse, include_in_schema=False)  # it never ends
async def send_events(request: Request, visit: Member) -> StreamingResponse:
    """Server-sent events, until the token is revoked or the server stops."""

    async def lines() -> AsyncIterator[bytes]:
        with _news(visit) as news:
            while True:
                yield b":\n\n"  # a comment, which keeps proxies from hanging up
                for _ in range(_KEEP_ALIVE_ROUNDS):
                    if not visit.service.keys.is_valid(visit.grant.id) or request.app.state.stopping():
                        return
                    for event in news():
                        yield b"data: %s\n\n" % to_json(event)
                    await asyncio.sleep(_EVERY_S)

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(lines(), headers=headers, media_type="text/event-stream")


@contextmanager
def _news(visit: Visit) -> Iterator[Callable[[], list[Event]]]:
    """A function that gives the events since it was last called."""
    unsent = deque[Event](maxlen=_UNSENT)

    def note(device: Device, events: Sequence[Event]) -> None:
        if visit.grant.id in (ADMIN.id, device.owner):
            unsent.extend(events)

    with visit.service.live.listening(visit.venue, note):
        yield lambda: [unsent.popleft() for _ in range(len(unsent))]
