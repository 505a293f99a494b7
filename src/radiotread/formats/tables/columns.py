"""One vocabulary of column names for every table."""

import re
import shlex
from collections.abc import Mapping, Sequence
from functools import lru_cache

from radiotread.core.errors import RadiotreadError

TITLE_LINES = 50  # how far down a header is looked for

# Each role's other names, as `key` spells them. Where a table has several, the earliest wins.
_NAMES = {
    "scan_id": "scan scanno scannumber fingerprintid sampleid sample measurementid",
    "emitter": "bssid mac macaddress macaddr emitterid apid ap accesspoint beaconid beacon bleid address",
    "receiver": "receiverid receivermac gateway gatewayid gatewaymac gw scanner scannerid node nodeid reader readerid "
    "sensorid anchor anchorid",
    "rss_dbm": "rss rssi rssidbm dbm signal signaldbm signalstrength signallevel strength rsspercent signalpercent",
    "ssid": "essid",
    "radio": "technology",
    "age_ms": "age",
    "time_ms": "timestampms tms timestamp datetime time t ts epoch unixtime times timestamps timesec timeseconds "
    "timeus timestampus timens timestampns timeutc timestamputc seconds secondselapsed",
    "date": "",
    "device": "deviceid phoneid phone devicename",
    "walk_id": "walk traceid trace trackid pathid sessionid session",
    "x_m": "x posx xpos positionx xcoord xcoordinate coordx easting",
    "y_m": "y posy ypos positiony ycoord ycoordinate coordy northing",
    "z_m": "z posz zpos positionz zcoord zcoordinate coordz",
    "lat": "latitude latdeg latitudedeg",
    "lon": "lng long longitude londeg longitudedeg",
    "floor": "floorid floorno floornumber floorname floorlevel storey level",
    "room": "roomid roomname spaceid zone location label",
    "building": "buildingid buildingname",
    "speed_mps": "speed speedms",
    "heading_deg": "headingdegrees heading bearing course azimuth",
    "heading_rad": "headingradians",
    **{f"acc_{axis}": f"a{axis} accel{axis} acceleration{axis} accelerometer{axis}" for axis in "xyz"},
    **{f"gyro_{axis}": f"g{axis} gyr{axis} gyroscope{axis}" for axis in "xyz"},
    **{f"mag_{axis}": f"m{axis} magn{axis} magnetic{axis} magnetometer{axis}" for axis in "xyz"},
    **{f"q{axis}": f"quat{axis}" for axis in "xyzw"},
    "pressure_hpa": "pressure",
}
_EMITTER = re.compile(r"(rssi?)?([0-9a-f]{12}|[0-9a-f]{32}\d{0,10}|(w?ap|mac|bssid|beacon|ble|b|rssi?)\d+)")


@lru_cache(1 << 12)  # a wide table's headers are looked at many times
def key(header: str) -> str:
    """A header without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", header.lower())


_ROLES = {name: (role, rank) for role, names in _NAMES.items() for rank, name in enumerate([key(role), *names.split()])}


def advice(*roles: str) -> str:
    return "set columns to " + " and ".join(shlex.quote(role) if "=" in role else f"{role}=HEADER" for role in roles)


def names_emitter(header: str) -> bool:
    return bool(_EMITTER.fullmatch(key(header)))


def is_known(header: str, chosen: Mapping[str, str]) -> bool:
    return bool(_role(header)) or names_emitter(header) or key(header) in map(key, chosen.values())


def roles(headers: Sequence[str], chosen: Mapping[str, str]) -> dict[str, int]:
    """The column that has each role. Choosing "" for a role leaves it without one.

    A choice does not bind a table that lacks the header, since files that are read together may differ.
    """
    ranked: dict[str, list[tuple[int, int]]] = {}
    wanted = {_chosen_role(role): key(header) for role, header in chosen.items()}
    if wanted:
        wanted = {role: name for role, name in wanted.items() if not name or name in map(key, headers)}
    for column, header in enumerate(headers):
        if picked := [role for role, name in wanted.items() if name and name == key(header)]:
            ranked.setdefault(picked[0], []).append((0, column))
        elif (found := _role(header)) and found[0] not in wanted:
            ranked.setdefault(found[0], []).append((found[1], column))
    # Android calls the signal strength "level". Beside another signal column it is the floor.
    if "emitter" in ranked and "rss_dbm" not in ranked and "floor" not in wanted:
        floors = ranked.pop("floor", [])
        for rank, column in floors:
            role = "rss_dbm" if key(headers[column]).startswith("level") else "floor"
            ranked.setdefault(role, []).append((rank, column))
    for role, candidates in ranked.items():
        candidates.sort()
        if len(candidates) > 1 and candidates[0][0] == candidates[1][0]:
            raise RadiotreadError(f"two columns named {headers[candidates[0][1]]!r} could be {role}: rename one")
    return {role: candidates[0][1] for role, candidates in ranked.items()}


def _role(header: str) -> tuple[str, int] | None:
    return _ROLES.get(key(header)) or _ROLES.get(key(re.sub(_UNIT, "", header.lower())))


_UNIT = r"[(\[] *(dbm|db|%|m|met(er|re)s|deg|degrees|°|utc|m/s|m/s2|m/s\^2|m/s²|rad/s|[uµ]t|hpa) *[)\]]"


def _chosen_role(role: str) -> str:
    if key(role) not in _ROLES:
        raise RadiotreadError(f"{role!r} is not a role that a column can have; the roles are {', '.join(_NAMES)}")
    return _ROLES[key(role)][0]
