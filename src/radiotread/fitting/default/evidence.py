"""What the fields are built from."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints
from radiotread.core.readings import Readings
from radiotread.models.cues import Blend

LEAST_WEIGHT = 0.02  # of a sample that counts at all


@dataclass(frozen=True)
class Settings:
    noise: float = 0.25  # a sample's variance over the field's; more gives smoother fields
    storey_m: float = 25.0  # how far apart floors count; past the margin they share nothing
    memory_ms: float = 4000.0  # the age at which a reading counts 1/e
    blend: Blend = field(default_factory=Blend)

    def flat(self) -> dict[str, float]:
        return {"noise": self.noise, "storey_m": self.storey_m, "memory_ms": self.memory_ms} | self.blend._asdict()

    @classmethod
    def from_flat(cls, flat: dict[str, float]) -> Self:
        return cls(flat["noise"], flat["storey_m"], flat["memory_ms"], Blend(*(flat[cue] for cue in Blend._fields)))


@dataclass(frozen=True, eq=False)
class Evidence:
    """Samples as they are believed: readings with the device's gain removed, at repaired positions."""

    readings: Readings
    emitters: int
    xy: Floats
    floor: Ints
    weight: Floats

    def __len__(self) -> int:
        return len(self.xy)

    def __getitem__(self, rows: Ints | Bools) -> "Evidence":
        return Evidence(self.readings[rows], self.emitters, self.xy[rows], self.floor[rows], self.weight[rows])

    @property
    def counted(self) -> Ints:
        return np.flatnonzero(self.weight > LEAST_WEIGHT)
