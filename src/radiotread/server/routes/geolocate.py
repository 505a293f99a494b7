"""The geolocate request of Ichnaea and Google."""

from typing import Annotated, Any, Literal, NotRequired

from fastapi import APIRouter, Request
from pydantic import Field
from typing_extensions import TypedDict

from radiotread.locating import locate
from radiotread.server import intake, limits, shapes
from radiotread.server.routes.access import VENUE_PATH, Member, visit_to
from radiotread.store.database import Conflict, Missing

router = APIRouter(tags=["geolocate"])


class Network(TypedDict):
    macAddress: shapes.Emitter
    signalStrength: NotRequired[shapes.Number]
    age: NotRequired[shapes.Number]
    ssid: NotRequired[shapes.Emitter]


Networks = Annotated[list[Network], Field(max_length=limits.READINGS)]


class Networked(TypedDict, total=False):
    wifiAccessPoints: Networks
    bluetoothBeacons: Networks


@router.post(VENUE_PATH + "/geolocate")
def geolocate(visit: Member, heard: Networked) -> dict[str, Any]:
    """`accuracy` is the 95% radius. Cell towers and the client's address are not used, and nothing is stored."""
    radio_map = visit.service.maps.require(visit.venue).radio_map
    if radio_map.frame is None:
        raise Conflict("the map has no latitude and longitude: survey in degrees, or use /locate")
    readings = _readings(heard.get("wifiAccessPoints", []), "wifi")
    readings += _readings(heard.get("bluetoothBeacons", []), "bluetooth")
    scan = intake.scans_of([{"readings": readings}])
    # Both services ask for two networks, so that nobody can look up where a single one is.
    if len(scan.emitters) < 2 or (fix := locate(radio_map, scan)[0]).reason:
        raise Missing("Not found")
    return {"location": {"lat": fix.lat, "lng": fix.lon}, "accuracy": fix.radius_m}


@router.post("/v1/geolocate")
@router.post("/geolocation/v1/geolocate")
def geolocate_by_key(request: Request, heard: Networked) -> dict[str, Any]:
    """At the two services' own paths, in the venue of the token given as `key`. The admin's is `default`."""
    return geolocate(visit_to(request, request.auth.venue or "default"), heard)


def _readings(networks: list[Network], radio: Literal["wifi", "bluetooth"]) -> list[shapes.Reading]:
    return [
        {
            "emitter": network["macAddress"],
            "rss_dbm": network.get("signalStrength", 0),
            "age_ms": network.get("age", 0),
            "ssid": network.get("ssid", ""),
            "radio": radio,
        }
        for network in networks
    ]
