"""What requests and replies hold. Typed dictionaries are checked several times faster than models."""

from typing import Annotated, Literal, NotRequired

from fastapi import Path
from pydantic import AfterValidator, Field, StringConstraints, with_config
from typing_extensions import TypedDict

from radiotread.server import limits

VENUE = r"^\w[\w .-]{0,63}$"


def _not_seconds(time_ms: float) -> float:
    if 9.4e8 < time_ms < 4.2e9:
        raise ValueError("this is a Unix time in seconds: send milliseconds")
    return time_ms


Venue = Annotated[str, StringConstraints(pattern=VENUE)]
VenueName = Annotated[str, Path(pattern=VENUE)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Device = Annotated[Name, StringConstraints(min_length=1)]
Room = Device
Serial = Annotated[int, Field(ge=1, lt=2**31)]  # of a version, an upload or a mark
Emitter = Annotated[str, StringConstraints(max_length=200)]
Number = Annotated[float, Field(ge=-1e12, le=1e12)]
Metres = Annotated[float, Field(ge=-4e7, le=4e7)]
Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
Level = Annotated[int, Field(ge=-999, le=999)]
_Time = Annotated[float, Field(ge=0, le=4.2e12)]
TimeMs = Annotated[_Time, AfterValidator(_not_seconds)]
Sensed = Annotated[float, Field(ge=-1e5, le=1e5)]


@with_config(extra="forbid")
class Strict(TypedDict):
    """A misspelt field is refused, and not dropped in silence."""


class Reading(TypedDict):
    emitter: Emitter
    rss_dbm: Number
    age_ms: NotRequired[Number]
    radio: NotRequired[Literal["wifi", "bluetooth"]]
    ssid: NotRequired[Emitter]


class Label(Strict, total=False):
    x_m: Metres | None
    y_m: Metres | None
    lat: Latitude | None
    lon: Longitude | None
    floor: Level | None
    room: Name | None
    building: Name | None


class Scan(Label):
    readings: Annotated[list[Reading], Field(max_length=limits.READINGS)]
    scan_id: NotRequired[Name | int | None]
    time_ms: NotRequired[TimeMs | None]
    device: NotRequired[Name | None]
    walk_id: NotRequired[Name | None]


class Sensors(Strict, total=False):
    """Each row is a time in ms and the values, in Android's axes and units."""

    acceleration: list[tuple[_Time, Sensed, Sensed, Sensed]]
    gyroscope: list[tuple[_Time, Sensed, Sensed, Sensed]]
    magnetic: list[tuple[_Time, Sensed, Sensed, Sensed]]
    orientation: list[tuple[_Time, Sensed, Sensed, Sensed, Sensed]]
    pressure: list[tuple[_Time, Sensed]]
    velocity: list[tuple[_Time, Annotated[float, Field(ge=0, le=50)], Sensed]]


def _in_milliseconds(sensors: dict[str, list[tuple[float, ...]]]) -> object:
    """A call for each row would take as long as parsing it."""
    for rows in filter(None, sensors.values()):
        _not_seconds(min(rows)[0])
    return sensors


Scans = Annotated[list[Scan], Field(max_length=limits.SCANS)]


class Batch(Strict):
    """`device` and `walk_id` stand for those of each scan that has none."""

    scans: Scans
    device: NotRequired[Name | None]
    walk_id: NotRequired[Name | None]


class Sensing(Strict):
    device: Device
    walk_id: NotRequired[Name | None]
    scans: NotRequired[Scans]
    motion: NotRequired[Annotated[Sensors, AfterValidator(_in_milliseconds)]]


class Labelling(Label):
    device: Device
    seconds: NotRequired[Annotated[float, Field(ge=0, le=600)]]


class Position(TypedDict):
    """With no fix, `reason` says why. A map of rooms gives no position, but a probability for each room."""

    x_m: float | None
    y_m: float | None
    lat: float | None
    lon: float | None
    floor: int | None
    radius_m: float | None
    floor_probability: float | None
    room: str | None
    building: str | None
    reason: str | None
    scan_id: NotRequired[str]
    room_probability: NotRequired[float]
    room_probabilities: NotRequired[dict[str, float]]


class Located(TypedDict):
    fixes: list[Position]
    version: int


class Stored(TypedDict):
    stored: int
    duplicates: int
    left_out: dict[str, int]


class Uploaded(Stored):
    upload: int | None


class Erased(TypedDict):
    """`versions` go, but the one in use locates until the `job` has replaced it."""

    deleted: int
    devices: list[str]
    versions: list[int]
    job: int | None


class LiveDevice(TypedDict):
    device: str
    name: str | None
    age_s: float
    scans: int
    scan_interval_s: float | None
    labelled: int
    labelling_s: float
    fix: Position
    zones: list[str]


class Marking(LiveDevice):
    mark: int | None


class Tracked(Stored, LiveDevice):
    pass


class Problem(TypedDict):
    detail: str
