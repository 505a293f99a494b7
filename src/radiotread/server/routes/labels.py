"""Marks, which say where a live device is for a while, and the rooms that labels name."""

import time
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Body
from sqlalchemy import Row

from radiotread.core.errors import RadiotreadError
from radiotread.core.frames import Frame
from radiotread.server import shapes
from radiotread.server.routes.access import VENUE_PATH, Admin, Member, Visit
from radiotread.server.routes.data import reply_to_deletion
from radiotread.server.routes.floors import ON_CURRENT_PLAN
from radiotread.store import marks, rooms
from radiotread.store.database import Missing, now_ms
from radiotread.store.labels import AXES, Label

router = APIRouter(prefix=VENUE_PATH, tags=["labels"])
_POSITION = {name for axes in AXES.values() for name in axes}


@router.post("/label", dependencies=[ON_CURRENT_PLAN])
def label(visit: Member, labelling: shapes.Labelling) -> shapes.Marking:
    """Label the scans that a live device takes in the next `seconds`. 0 stops it.

    Unless given, that is 30, or longer for FIND3's slow scanners.
    It runs out by itself, since labelling left on is the commonest way to spoil a survey.
    """
    device = visit.service.live.find(visit.venue, labelling["device"], visit.grant)
    seconds = labelling.get("seconds", device.usual_label_s)
    place = label_of(visit, labelling) if seconds else Label()
    number = marks.add(visit.service.engine, visit.venue, device.name, visit.grant.id, place, device.ahead_ms, seconds)
    device.label_until_s = time.monotonic() + seconds
    return {**device.shown(), "mark": number}


@router.get("/marks")
def list_marks(visit: Member) -> dict[str, Any]:
    """The oldest first, each with the number of scans that have its label. A contributor sees its own."""
    frame = visit.frame()
    return {"marks": [_shown(mark, frame) for mark in marks.listed(visit.service.engine, visit.venue, visit.grant.id)]}


@router.patch("/marks/{mark}", dependencies=[ON_CURRENT_PLAN])
def move_mark(visit: Member, mark: shapes.Serial, changes: shapes.Label) -> dict[str, Any]:
    """Change the fields given. Its scans follow, and wait for the next fit."""
    old = Label.in_row(_found(visit, mark)).fields()
    kept = {name: value for name, value in old.items() if not (name in _POSITION and _POSITION & changes.keys())}
    _move(visit, mark, label_of(visit, kept | changes))
    return _shown(_found(visit, mark), visit.frame())


@router.delete("/marks/{mark}", status_code=204)
def take_back(visit: Member, mark: shapes.Serial) -> None:
    """Its scans stay, without its label."""
    found = _found(visit, mark)
    _move(visit, mark, Label())
    if _seconds_left(found) and (device := visit.service.live.visible(visit.venue, visit.grant).get(found.device)):
        device.label_until_s = 0


@router.get("/rooms")
def list_rooms(visit: Member) -> dict[str, Any]:
    return {"rooms": rooms.listed(visit.service.engine, visit.venue)}


@router.patch("/rooms/{name:path}")
def rename_room(visit: Admin, name: shapes.Room, room: Annotated[shapes.Room, Body(embed=True)]) -> dict[str, Any]:
    """Under the name of another room, the two become one. The `job` renames it in the map."""
    return {"job": rooms.rename(visit.service.engine, visit.venue, name, room), **list_rooms(visit)}


@router.delete("/rooms/{name:path}")
def delete_room(visit: Admin, name: shapes.Room, preview: bool = False) -> shapes.Erased:
    """Scans that have no label but this room are deleted. Those with a position only lose its name."""
    return reply_to_deletion(visit, rooms.delete(visit.service.engine, visit.venue, name, preview))


def label_of(visit: Visit, fields: Any) -> Label:
    """On a map in degrees, x_m and y_m are in that map's metres."""
    if not (place := Label.of(fields)).label:
        raise RadiotreadError("a label needs x_m and y_m, lat and lon, or a room")
    if place.label == "metres" and (frame := visit.frame()):
        lat, lon = map(float, frame.to_degrees(np.array([place.x, place.y])))
        return place._replace(label="degrees", x=lon, y=lat)
    return place


def _found(visit: Visit, number: int) -> Row[Any]:
    if not (found := marks.listed(visit.service.engine, visit.venue, visit.grant.id, number)):
        raise Missing(f"there is no mark {number}")
    return found[0]


def _move(visit: Visit, number: int, place: Label) -> None:
    marks.move(visit.service.engine, visit.venue, visit.grant.id, number, place, visit.service.settings.update_after)


def _seconds_left(mark: Row[Any]) -> float:
    return max(0.0, round(float(mark.created_ms + mark.to_ms - mark.from_ms - now_ms()) / 1000, 1))


def _shown(mark: Row[Any], frame: Frame | None) -> dict[str, Any]:
    place = dict.fromkeys(shapes.Label.__annotations__) | Label.in_row(mark).fields()
    if frame and mark.label == "degrees":
        place["x_m"], place["y_m"] = frame.to_metres(np.array(mark.y), np.array(mark.x)).round(3).tolist()
    about = {name: getattr(mark, name) for name in ("id", "device", "scans", "created_ms")}
    return about | place | {"seconds_left": _seconds_left(mark)}
