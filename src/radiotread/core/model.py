"""The part that each method plugs into a map."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from radiotread.core.arrays import Bools, Floats, Ints
from radiotread.core.readings import Readings
from radiotread.core.stored import stored

if TYPE_CHECKING:
    from radiotread.core.calibration import Calibration

FLOOR_PENALTY_M = 15.0  # what a missed floor adds to an error, as in the IPIN competitions


@dataclass(frozen=True, eq=False)
class Estimates:
    """A model's answer for each scan, before calibration. `xy` is NaN where it has none."""

    xy: Floats
    floor: Ints
    floor_probability: Floats
    spread_m: Floats  # the model's own idea of its error, on any scale; 0 if it has none
    off_map: Floats  # the chance that the scan is from none of the model's places; 0 if it cannot tell

    def __getitem__(self, rows: Ints | Bools) -> "Estimates":
        return Estimates(*(getattr(self, column.name)[rows] for column in fields(self)))

    @classmethod
    def blank(cls, size: int) -> Self:
        return cls(np.full((size, 2), np.nan), np.zeros(size, np.int64), np.ones(size), np.zeros(size), np.zeros(size))

    @classmethod
    def at(
        cls, xy: ArrayLike, floor: ArrayLike = 0, *, floor_probability: ArrayLike = 1.0, spread_m: ArrayLike = 0.0
    ) -> Self:
        """From a row of x and y for each scan. A single value of anything else stands for every scan."""
        estimates = cls.blank(len(xy := np.asarray(xy)))
        estimates.xy[:], estimates.floor[:] = xy, floor
        estimates.floor_probability[:], estimates.spread_m[:] = floor_probability, spread_m
        return estimates

    def fill(self, rows: Ints | Bools | slice, part: "Estimates") -> None:
        for column in fields(self):
            getattr(self, column.name)[rows] = getattr(part, column.name)


class Model(ABC):
    """What a method learns of one radio. Emitters are numbered as in the survey that it was fitted on.

    It can be saved if it is a dataclass of arrays, numbers, texts and geometries, or of tuples, lists, dictionaries
    and `stored` classes of those.
    """

    def __init_subclass__(cls) -> None:
        stored(cls)

    @abstractmethod
    def estimate(self, readings: Readings) -> Estimates:
        """Where each scan was taken. Every scan has at least one reading."""

    def surface(self, emitter: int) -> tuple[Floats, Ints, Floats]:
        """Positions, their floors, and the dBm expected at each, wherever the emitter is modelled."""
        return np.empty((0, 2)), np.empty(0, int), np.empty(0)

    def suits(self, emitter_count: int) -> bool:
        """Whether it can be the model of so many emitters, which is checked when a map is loaded."""
        return True


@dataclass(frozen=True, eq=False)
class Learnt:
    """What a method makes of a survey: a model, and for each sample the position used and a reliability from 0 to 1."""

    model: Model
    xy: Floats
    floor: Ints
    reliability: Floats
    settings: dict[str, float] = field(default_factory=dict)
    weight: Floats | None = None  # what each position used counted for, if not the reliability
    calibration: "Calibration | None" = None  # if the method measured its own
