"""The fitted map, whatever method made it."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np

from radiotread.core.arrays import Bools, Floats, FloatsOrNaN, Ints, Texts
from radiotread.core.calibration import Calibration
from radiotread.core.emitters import Spellings
from radiotread.core.errors import RadiotreadError
from radiotread.core.frames import Frame
from radiotread.core.gait import Gait
from radiotread.core.methods import ROOMS_ONLY as ROOMS_ONLY
from radiotread.core.model import Model
from radiotread.core.places import Leeway, Places
from radiotread.core.scans import Scans
from radiotread.core.stored import FLOORS, SITE_M, stored, within
from radiotread.core.venue import Venue
from radiotread.measurement.model import MeasurementModel
from radiotread.measurement.rooms import RoomModel
from radiotread.radio_map import storage
from radiotread.radio_map.memories import Memory

if TYPE_CHECKING:
    import polars as pl

_MOST_SPANNED_M2 = 2e10  # the bounds of a map, times its floors


@stored
@dataclass(frozen=True, eq=False)
class Layer:
    """The map of one radio. Wi-Fi and Bluetooth are kept apart, since a device may scan for only one of them."""

    bluetooth: bool
    emitters: Annotated[Texts, "emitters"]
    model: Model
    calibration: Calibration
    settings: dict[str, float]

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.emitters.tolist())}

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.index)

    def invariants(self) -> Iterator[bool]:
        yield len(self.index) == len(self.emitters) > 0 and self.model.suits(len(self.emitters))
        if isinstance(self.model, MeasurementModel):  # an update builds the model again from these
            resolution_m, reach_m = self.settings["resolution_m"], self.settings["reach_m"]
            yield 0.1 <= resolution_m <= SITE_M and resolution_m / 2 <= reach_m <= 3 * resolution_m
            yield self.model.step_m >= resolution_m / 10 and 0 <= self.settings["trodden_share"] <= 1


@stored
@dataclass(frozen=True, eq=False)
class Samples:
    """The scans that a map was fitted on, as given, with the chance that each label is right and its correction."""

    scans: Scans
    reliability: Annotated[Floats, "samples"]
    corrected_xy: Annotated[FloatsOrNaN, "samples", 2]
    corrected_floor: Annotated[Ints, "samples"]
    weight: Annotated[Floats, "samples"]  # what each counts for at its corrected position
    surveyed: Annotated[Bools, "samples"]  # False for those that an update placed, or that a model of anchors made

    @classmethod
    def unjudged(cls, survey: Scans) -> Self:
        size = len(survey)
        return cls(survey, np.zeros(size), survey.xy.copy(), survey.floor.copy(), np.zeros(size), np.ones(size, bool))

    def appended(self, more: "Samples") -> "Samples":
        """With more samples, whose emitters are numbered the same."""
        columns = (np.concatenate([getattr(self, own.name), getattr(more, own.name)]) for own in fields(self)[1:])
        return Samples(self.scans.appended(more.scans), *columns)

    def __getitem__(self, rows: Ints | Bools) -> "Samples":
        return Samples(*(getattr(self, column.name)[rows] for column in fields(self)))

    def record(self, rows: Ints, xy: Floats, floor: Ints, reliability: Floats | float, weight: Floats | float) -> None:
        """Set what is believed of some samples, while a map is being made."""
        self.corrected_xy[rows], self.corrected_floor[rows] = xy, floor
        self.reliability[rows], self.weight[rows] = reliability, weight

    @property
    def believed(self) -> Scans:
        """The scans at their corrected positions."""
        return replace(self.scans, xy=self.corrected_xy, floor=self.corrected_floor)

    def to_polars(self) -> "pl.DataFrame":
        from radiotread.core.tables import position_columns, table

        scans = self.scans
        return table(
            {"scan_id": scans.scan_id, "walk_id": scans.walk_id, "device": scans.device}
            | position_columns(scans.xy, scans.floor, scans.frame)
            | {"reliability": self.reliability.round(3)}
            | position_columns(self.corrected_xy, self.corrected_floor, scans.frame, "corrected_")
        )

    def invariants(self) -> Iterator[bool]:
        yield len(self.scans) == len(self.weight) > 0 and within(self.corrected_floor, -FLOORS, FLOORS)
        yield within(self.reliability, 0, 1.001) and within(self.weight, 0, 1e6) and bool(self.weight.any())


@stored
@dataclass(frozen=True, eq=False, repr=False)
class RadioMap:
    """`samples.scans.skipped` counts what the fit left out, and `notes` holds what its user should know."""

    method: str  # with any parameters, as in wknn:k=5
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
    memory: Memory | object = None  # what the last update's method left for its next round

    @property
    def frame(self) -> Frame | None:
        return self.samples.scans.frame

    @property
    def to_mark(self) -> Floats:
        """Where one more marked place would help most, best first: rows of x, y, floor, and the standard deviation of
        the map's own geometry there, in metres. Empty for a map that was surveyed throughout."""
        return (
            self.leeway.worst(self.samples.corrected_xy, self.samples.corrected_floor)
            if self.leeway
            else np.empty((0, 4))
        )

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

    def invariants(self) -> Iterator[bool]:
        layers, samples, models = self.layers, self.samples, [layer.model for layer in self.layers]
        yield len({layer.bluetooth for layer in layers}) == len(layers) and len(set(map(type, models))) == 1
        yield all(set(samples.scans.emitters.tolist()).issuperset(layer.index) for layer in layers)
        yield len(self.buildings.keys) > 0 or len(self.buildings.names) == 1
        yield not hasattr(self.memory, "suits") or self.memory.suits(layers)
        room_counts = {model.room_count for model in models if isinstance(model, RoomModel)}
        if room_counts or self.method == ROOMS_ONLY:
            yield self.method == ROOMS_ONLY and room_counts == {len(self.rooms.names) - 1}
            yield max(room_counts) <= len(samples.scans)
            return
        yield len(self.rooms.keys) > 0 or len(self.rooms.names) == 1
        tiles = [model.tiles for model in models if isinstance(model, MeasurementModel)]
        cells = [own.xy.reshape(-1, 2) for own in tiles]
        xy = np.concatenate([samples.corrected_xy, samples.scans.xy, self.rooms.origin[None], *cells])
        sides_m, floors = np.array([np.ptp(axis) for axis in xy.T]), {floor for own in tiles for floor in own.floor}
        yield sides_m.max() <= SITE_M and sides_m.prod() * len(floors) <= _MOST_SPANNED_M2
