"""Following devices, and labelling what they send."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from radiotread.core.errors import RadiotreadError
from radiotread.server import intake, shapes
from radiotread.server.routes.access import VENUE_PATH, Member, Visit, service_of

router = APIRouter(prefix=VENUE_PATH, tags=["live"])


@router.post("/track")
def track(visit: Member, sensing: shapes.Sensing) -> shapes.Tracked:
    """Store what a device has sensed since its last request, and give its position."""
    name, sent = sensing["device"], sensing.get("scans", [])
    if any(scan.get("device") not in (None, name) for scan in sent):
        raise RadiotreadError(f"a scan names another device than {name!r}: send each device's on its own")
    scans, motion = intake.scans_of(sent, device=name), intake.motion_of(sensing.get("motion", {}))
    device = visit.service.live.admit(visit.venue, name, visit.grant)
    return visit.service.sense(visit.venue, device, sensing.get("walk_id"), scans, motion)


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
        while socket.auth in service_of(socket).keys.grants:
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
