"""The fitted map, whatever method made it."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Self

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, Texts
from radiotread.core.calibration import Calibration
from radiotread.core.emitters import Spellings
from radiotread.core.errors import RadiotreadError
from radiotread.core.frames import Frame
from radiotread.core.gait import Gait
from radiotread.core.model import Model
from radiotread.core.places import Leeway, Places
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.radio_map import storage

if TYPE_CHECKING:
    import polars as pl

ROOMS_ONLY = "rooms"  # the method of a map fitted on room names alone


@dataclass(frozen=True, eq=False)
class Layer:
    """The map of one radio. Wi-Fi and Bluetooth are kept apart, since a device may scan for only one of them."""

    bluetooth: bool
    emitters: Texts
    model: Model
    calibration: Calibration
    settings: dict[str, float]

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.emitters.tolist())}

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.index)


@dataclass(frozen=True, eq=False)
class Samples:
    """The scans that a map was fitted on, as given, with the chance that each label is right and its correction."""

    scans: Scans
    reliability: Floats
    corrected_xy: Floats
    corrected_floor: Ints
    weight: Floats  # what each counts for at its corrected position
    surveyed: Bools  # False for those that an update placed

    @classmethod
    def unjudged(cls, survey: Scans) -> Self:
        size = len(survey)
        return cls(survey, np.zeros(size), survey.xy.copy(), survey.floor.copy(), np.zeros(size), np.ones(size, bool))

    def to_polars(self) -> "pl.DataFrame":
        from radiotread.core.tables import position_columns, table

        scans = self.scans
        return table(
            {"scan_id": scans.scan_id, "walk_id": scans.walk_id, "device": scans.device}
            | position_columns(scans.xy, scans.floor, scans.frame)
            | {"reliability": self.reliability.round(3)}
            | position_columns(self.corrected_xy, self.corrected_floor, scans.frame, "corrected_")
        )


@dataclass(frozen=True, eq=False, repr=False)
class RadioMap:
    """`samples.scans.skipped` counts what the fit left out, and `notes` holds what its user should know."""

    method: str
    layers: tuple[Layer, ...]
    samples: Samples
    venue: Venue
    rooms: Places
    buildings: Places
    gait: Gait
    notes: tuple[str, ...] = ()
    only: tuple[str, ...] | None = None  # the fit's allow and deny lists, which updates keep to
    ignore: tuple[str, ...] = ()
    leeway: Leeway | None = None
    memory: object = None  # what the last update's method left for its next round

    @property
    def frame(self) -> Frame | None:
        return self.samples.scans.frame

    def __repr__(self) -> str:
        emitters = sum(len(layer.emitters) for layer in self.layers)
        return f"<RadioMap: {self.method}, {len(self.samples.scans)} samples, {emitters} emitters>"

    def require_positions(self, purpose: str) -> None:
        if self.method == ROOMS_ONLY:
            raise RadiotreadError(f"{purpose} needs a map with positions, and this one was fitted on room names alone")

    def save(self, path: str | PathLike[str]) -> None:
        storage.save(self, path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "RadioMap":
        return storage.load(cls, path)
