"""The geolocate request of Ichnaea and Google."""

from itertools import islice
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Request
from pydantic import Field
from typing_extensions import TypedDict

from radiotread.core.arrays import lengths
from radiotread.core.fixes import Fix
from radiotread.core.scans import Scans
from radiotread.locating import locate
from radiotread.radio_map import RadioMap
from radiotread.server import intake, limits, shapes
from radiotread.server.routes.access import VENUE_PATH, Member, visit_to
from radiotread.store.database import Conflict, Missing

router = APIRouter(tags=["geolocate"])
_USUAL_DBM = -70.0
_MOST_AREAS = 20


class Network(TypedDict, total=False):
    """Every field of a request may be missing or null."""

    macAddress: shapes.Emitter | None
    signalStrength: shapes.Number | None
    age: shapes.Number | None
    ssid: shapes.Emitter | None


Networks = Annotated[list[Network], Field(max_length=limits.READINGS)]


class Networked(TypedDict, total=False):
    wifiAccessPoints: Networks | None
    bluetoothBeacons: Networks | None


@router.post(VENUE_PATH + "/geolocate")
def geolocate(visit: Member, heard: Networked | None = None) -> dict[str, Any]:
    """`accuracy` is the 95% radius. Cell towers and the client's address are not used, and nothing is stored."""
    radio_map = visit.service.maps.require(visit.venue).radio_map
    if radio_map.frame is None:
        raise Conflict("the map has no latitude and longitude: survey in degrees, or use /locate")
    scan = intake.scans_of([{"readings": _readings(heard or {}, 0)}])
    if guessed := len(scan.emitters) < 2:
        scan = intake.scans_of([{"readings": _readings(heard or {}, _USUAL_DBM)}])
    # Both services ask for two networks, so that nobody can look up where a single one is.
    if len(scan.emitters) < 2 or (fix := locate(radio_map, scan)[0]).reason:
        raise Missing("Not found")
    accuracy = max(fix.radius_m or 0, _reach_m(radio_map, scan, fix)) if guessed else fix.radius_m
    return {"location": {"lat": fix.lat, "lng": fix.lon}, "accuracy": accuracy}


@router.post("/v1/geolocate")
@router.post("/geolocation/v1/geolocate")
def geolocate_by_key(request: Request, heard: Networked | None = None) -> dict[str, Any]:
    """At the two services' own paths, in the venue of the token given as `key`. The admin's is `default`."""
    return geolocate(visit_to(request, request.auth.venue or "default"), heard)


def _readings(heard: Networked, unstated_dbm: float) -> list[shapes.Reading]:
    radios: dict[Literal["wifi", "bluetooth"], Networks | None]
    radios = {"wifi": heard.get("wifiAccessPoints"), "bluetooth": heard.get("bluetoothBeacons")}
    return [
        {
            "emitter": network.get("macAddress") or "",
            "rss_dbm": network.get("signalStrength") or unstated_dbm,
            "age_ms": network.get("age") or 0,
            "ssid": network.get("ssid") or "",
            "radio": radio,
        }
        for radio, networks in radios.items()
        for network in networks or ()
    ]


def _reach_m(radio_map: RadioMap, scan: Scans, fix: Fix) -> float:
    """Without strengths, the device may be anywhere that the least widespread of its networks is heard."""
    areas = (
        layer.model.surface(layer.index[name])[0]
        for layer in radio_map.layers
        for name in scan.emitters
        if name in layer.index
    )
    away_m = (lengths(xy - np.array([fix.x_m, fix.y_m])) for xy in islice(filter(len, areas), _MOST_AREAS))
    return min((float(np.quantile(own, 0.95)) for own in away_m), default=0)
