"""What an update did and what it refused, whatever the method."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from radiotread.core.scans import Scans
from radiotread.core.walk import Walk
from radiotread.radio_map import RadioMap

Kind = Literal["new", "gone", "moved", "power"]


class Source(NamedTuple):
    """One walk, or one device's loose scans. `reason` says why some or all of it was refused, and is else ""."""

    name: str
    device: str
    scans: int
    used: int
    reason: str


class EmitterChange(NamedTuple):
    """`confidence` is the chance that it did change. The place is where it is loudest, or was if it is gone."""

    emitter: str
    change: Kind
    power_db: float | None = None  # for a change of power
    confidence: float | None = None
    x_m: float | None = None
    y_m: float | None = None
    floor: int | None = None


class Patch(NamedTuple):
    """A square of a floor, by its centre. It was "held" if there was new data that could not be shown to be sound."""

    x_m: float
    y_m: float
    floor: int
    side_m: float
    change: Literal["refreshed", "changed", "grown", "held"]


class Check(NamedTuple):
    """The mean error of some held-out scans, without and with a part of the update. One that fails is left out."""

    name: str
    scans: int
    before_m: float
    after_m: float
    passed: bool


@dataclass(frozen=True)
class Report:
    """`stale` says whether the data disagrees enough with the old map to have cost accuracy."""

    sources: tuple[Source, ...] = ()
    emitters: tuple[EmitterChange, ...] = ()
    patches: tuple[Patch, ...] = ()
    stale: bool = False
    notes: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()


class Update(NamedTuple):
    radio_map: RadioMap
    report: Report


class Batch(NamedTuple):
    """New data in the map's frame: all its scans, and the walks that some of them came from."""

    scans: Scans
    walks: list[Walk]
