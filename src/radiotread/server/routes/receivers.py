"""Fixed receivers, and the tags that they hear."""

from typing import Annotated, Any, NotRequired

import numpy as np
from fastapi import APIRouter, Depends, Path
from pydantic import Field

from radiotread.core.emitters import normalised
from radiotread.core.errors import RadiotreadError
from radiotread.core.receivers import tag_id, without_key
from radiotread.server import limits, shapes
from radiotread.server.live.receivers import Status
from radiotread.server.routes.access import VENUE_PATH, Admin, Member, Visit
from radiotread.server.routes.floors import ON_CURRENT_PLAN
from radiotread.server.routes.labels import label_of
from radiotread.store import jobs, receivers, schema, venues, watchlist
from radiotread.store.database import Missing, now_ms
from radiotread.store.receivers import Place

router = APIRouter(prefix=VENUE_PATH, tags=["receivers and tags"])
_LEAST_RECEIVERS = 3


class Placing(shapes.Strict, total=False):
    x_m: shapes.Metres
    y_m: shapes.Metres
    lat: shapes.Latitude
    lon: shapes.Longitude
    floor: shapes.Level


class Hearing(shapes.Strict):
    receiver: shapes.Device
    tag: shapes.Device
    rss_dbm: shapes.Number
    time_ms: NotRequired[shapes.TimeMs | None]


class Hearings(shapes.Strict):
    messages: Annotated[list[Hearing], Field(max_length=limits.SCANS)]


class Adoption(shapes.Strict, total=False):
    name: shapes.Name | None


async def _receiver(receiver: Annotated[shapes.Device, Path()]) -> str:
    if not (name := normalised(receiver)):
        raise RadiotreadError("that address is a placeholder, and names no receiver")
    return name


async def _tag(tag: Annotated[shapes.Device, Path()]) -> str:
    if not tag_id(tag):
        raise RadiotreadError("that address is a placeholder, and names no tag")
    return without_key(tag)


Receiver = Annotated[str, Depends(_receiver)]
Tag = Annotated[str, Depends(_tag)]


@router.post("/heard", status_code=202)
def heard(visit: Member, hearings: Hearings) -> dict[str, dict[str, int]]:
    """What fixed receivers heard. An adopted tag's messages are gathered into scans, which are then as /track's."""
    messages = sorted(hearings["messages"], key=lambda one: one.get("time_ms") or np.inf)
    sent = [(one["receiver"], [one["tag"]], one["rss_dbm"], one.get("time_ms") or None) for one in messages]
    return {"left_out": visit.service.following.hear(visit.venue, sent)}


@router.get("/receivers")
def list_receivers(visit: Admin) -> dict[str, Any]:
    """Those that are placed or have been heard from, and the state of the link to the venue's MQTT broker."""
    bridge = visit.service.bridge if visit.venue == visit.service.settings.broker_venue else None
    link = bridge and {"connected": bridge.connected, "problem": bridge.problem}
    return {"receivers": list(_receivers(visit).values()), "mqtt": link}


@router.put("/receivers/{receiver:path}", dependencies=[ON_CURRENT_PLAN])
def place_receiver(visit: Admin, receiver: Receiver, placing: Placing) -> dict[str, Any]:
    """Say where a receiver is, and fit the map again. Three places are enough for a first map."""
    venues.create(visit.service.engine, visit.venue)
    if not (placing.keys() - {"floor"} and (label := label_of(visit, placing)).position):
        raise RadiotreadError("a place is either x_m and y_m, or lat and lon")
    x, y, floor = label.position
    receivers.put(visit.service.engine, visit.venue, receiver, Place(floor, x, y, label.label == "degrees"))
    return _receivers(visit)[receiver] | {"job": _refit(visit)}


@router.delete("/receivers/{receiver:path}")
def remove_receiver(visit: Admin, receiver: Receiver) -> dict[str, int | None]:
    """Forget its place. One that still reports is listed again."""
    known = visit.service.following.receivers.forget_receiver(visit.venue, receiver)
    if receivers.remove(visit.service.engine, visit.venue, receiver):
        return {"job": _refit(visit)}
    if not known:
        raise Missing(f"the venue has no receiver {receiver!r}")
    return {"job": None}


@router.get("/tags")
def list_tags(visit: Admin) -> dict[str, Any]:
    """The adopted `tags`, and the others `heard` lately, loudest first. Those are in memory alone."""
    return {
        "tags": [_adopted(visit, key) for key in visit.service.live.watchlist[visit.venue].tags],
        "heard": [
            {"id": message.ids[0], "name": message.name or None, "age_s": _age_s(time_ms)}
            | {"receiver": message.receiver, "rss_dbm": message.rss_dbm}
            for message, time_ms in visit.service.following.receivers.strangers(visit.venue)
        ],
    }


@router.put("/tags/{tag:path}")
def adopt_tag(visit: Admin, tag: Tag, adoption: Adoption | None = None) -> dict[str, Any]:
    """From now on it is stored, tracked and published, as a device of this id. Adopting it again renames it."""
    service, key, name = visit.service, tag_id(tag), (adoption or {}).get("name")
    service.live.watchlist.refresh(service.engine)
    before = service.live.watchlist[visit.venue].tags.get(key)
    row = {"id": before.id if before else tag, "name": without_key(name) if name else None}
    watchlist.put(service.engine, schema.tags, visit.venue, key, **row)
    service.live.watchlist.refresh(service.engine)
    return _adopted(visit, key)


@router.delete("/tags/{tag:path}", status_code=204)
def remove_tag(visit: Admin, tag: Tag) -> None:
    """It is no longer followed. What is stored of it stays until it is deleted or expires."""
    service = visit.service
    adopted = service.live.watchlist[visit.venue].tags.get(tag_id(tag))
    watchlist.remove(service.engine, schema.tags, visit.venue, tag_id(tag))
    service.live.watchlist.refresh(service.engine)
    service.live.forget(visit.venue, adopted.id if adopted else tag)


def _refit(visit: Visit) -> int | None:
    engine = visit.service.engine
    enough = visit.service.maps.get(visit.venue) or len(receivers.placed(engine, visit.venue)) >= _LEAST_RECEIVERS
    return jobs.request(engine, visit.venue, "fit") if enough else None


def _receivers(visit: Visit) -> dict[str, dict[str, Any]]:
    places, frame = receivers.placed(visit.service.engine, visit.venue), visit.frame()
    statuses, shown = visit.service.following.receivers.statuses(visit.venue), {}
    for name in sorted(places.keys() | statuses.keys()):
        place, status = places.get(name), statuses.get(name, Status())
        xy = place.xy(frame) if place else np.full(2, np.nan)
        x_m, y_m = xy.round(3).tolist() if np.isfinite(xy).all() else (None, None)
        lat, lon = (place.y, place.x) if place and place.degrees else (None, None)
        shown[name] = {"receiver": name, "x_m": x_m, "y_m": y_m, "lat": lat, "lon": lon, "floor": place and place.floor}
        shown[name] |= {"online": status.online if name in statuses else None, "age_s": _age_s(status.heard_ms)}
    return shown


def _adopted(visit: Visit, key: str) -> dict[str, Any]:
    if (tag := visit.service.live.watchlist[visit.venue].tags.get(key)) is None:
        raise Missing("the tag has just been removed")
    device = visit.service.live.get(visit.venue, tag.id)
    return tag._asdict() | {"age_s": device and device.shown()["age_s"]}


def _age_s(time_ms: float) -> float | None:
    return round((now_ms() - time_ms) / 1000, 1) if time_ms > 0 else None
