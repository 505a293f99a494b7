"""What a measurement model is built from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, codes
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.mapping.training.offsets import without_offsets

LEAST_WEIGHT = 0.02  # of a sample that counts at all


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Samples as they are believed: readings with the device's offset removed, at corrected positions."""

    readings: Readings
    emitters: int
    xy: Floats
    floor: Ints
    weight: Floats
    source: Ints  # the same for the samples of one device on one walk

    @classmethod
    def of(cls, survey: Scans, weight: Floats) -> Self:
        readings, source = without_offsets(survey, weight), codes(survey.device, survey.walk_id)
        return cls(readings, len(survey.emitters), survey.xy, survey.floor, weight, source)

    def __len__(self) -> int:
        return len(self.xy)

    def __getitem__(self, rows: Ints | Bools) -> "TrainingSet":
        columns = self.xy, self.floor, self.weight, self.source
        return TrainingSet(self.readings[rows], self.emitters, *(column[rows] for column in columns))

    @property
    def counted(self) -> Ints:
        return np.flatnonzero(self.weight > LEAST_WEIGHT)
