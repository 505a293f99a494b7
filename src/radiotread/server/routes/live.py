"""Following devices."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from fastapi import APIRouter, Request, WebSocket, WebSocketDisconnect
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import Response
from pydantic_core import to_json

from radiotread.core.errors import RadiotreadError
from radiotread.formats import scanner_scan
from radiotread.server import intake, limits, shapes
from radiotread.server.live.following import Sensed
from radiotread.server.live.pacing import in_step
from radiotread.server.routes.access import TAKES_A_FILE, VENUE_PATH, File, Member, Visit, service_of
from radiotread.server.routes.parsing import Paced

router = APIRouter(prefix=VENUE_PATH, tags=["live"])
_LITTLE_BYTES, _LITTLE_SCANS = 100_000, 5  # some seconds' worth


async def track(request: Request, visit: Member, body: shapes.Sensing) -> Response:
    """Store what a device has sensed since its last request, and give its position."""
    venue, name, sent = visit.venue, body["device"], body.get("scans", [])
    if any(scan.get("device") not in (None, name) for scan in sent):
        raise RadiotreadError(f"a scan names another device than {name!r}: send each device's on its own")

    def sensed() -> Sensed:
        return Sensed(intake.scans_of(sent, device=name), intake.motion_of(body.get("motion", {})), body.get("walk_id"))

    following = visit.service.following
    if len(await request.body()) <= _LITTLE_BYTES and len(sent) <= _LITTLE_SCANS:
        tracked = await following.sense_little(venue, name, visit.grant, await in_step(sensed))
    else:
        tracked = await run_in_threadpool(lambda: following.sense(venue, name, visit.grant, sensed()))
    return Response(to_json(tracked), media_type="application/json")


router.add_api_route("/track", track, methods=["POST"], response_model=shapes.Tracked, route_class_override=Paced)


@router.post("/scanner", openapi_extra=TAKES_A_FILE)
def scanner(
    visit: Member,
    output: File,
    device: shapes.Device,
    room: shapes.Name | None = None,
    x_m: shapes.Metres | None = None,
    y_m: shapes.Metres | None = None,
    lat: shapes.Latitude | None = None,
    lon: shapes.Longitude | None = None,
    floor: shapes.Level | None = None,
) -> shapes.Tracked:
    """As /track, for one scan as iw, iwlist, nmcli, netsh or termux-wifi-scaninfo printed it. It may have a label."""
    heard, label = scanner_scan(output), {"room": room, "x_m": x_m, "y_m": y_m, "lat": lat, "lon": lon, "floor": floor}
    if len(heard.emitters) > limits.READINGS:
        raise RadiotreadError(f"the scan is over the limit of {limits.READINGS:,} readings")
    about = intake.cleaned([{"device": device} | {name: value for name, value in label.items() if value is not None}])
    scan = replace(about, **{name: getattr(heard, name) for name in ("readings", "emitters", "bluetooth", "skipped")})
    return visit.service.following.sense(visit.venue, device, visit.grant, Sensed(scan))


@router.get("/devices")
async def devices(visit: Member) -> dict[str, list[shapes.LiveDevice]]:
    """The live devices that this token may see. A WebSocket to this path sends the same twice a second."""
    return _shown(visit)


@router.websocket("/devices")
async def stream_devices(socket: WebSocket, visit: Member) -> None:
    await stream(socket, 0.5, lambda: [_shown(visit)])


async def stream(socket: WebSocket, every_s: float, messages: Callable[[], Iterable[object]]) -> None:
    """Until the client leaves, or its token is revoked."""
    await socket.accept()
    with suppress(WebSocketDisconnect):
        while service_of(socket).keys.is_valid(socket.auth.id):
            for message in messages():
                await socket.send_json(message)
            with suppress(TimeoutError):
                async with asyncio.timeout(every_s):
                    while (await socket.receive())["type"] != "websocket.disconnect":
                        pass
                    return
        await socket.close(1008)


def _shown(visit: Visit) -> dict[str, list[shapes.LiveDevice]]:
    return {"devices": [device.shown() for device in visit.service.live.visible(visit.venue, visit.grant).values()]}
