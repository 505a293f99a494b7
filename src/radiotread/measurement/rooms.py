"""The measurement model of a survey that has no positions: each cell is a room."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from radiotread.core.arrays import Floats, Ints, batches
from radiotread.core.model import Estimates, Model
from radiotread.core.readings import Readings
from radiotread.core.stored import indexes
from radiotread.measurement.model import MeasurementModel
from radiotread.measurement.tiles import CELLS

_BATCH = 1024


@dataclass(frozen=True, eq=False)
class RoomModel(Model):
    cells: MeasurementModel
    room: Annotated[Ints, "tiles", CELLS]  # each cell's, or room_count for padding
    room_count: int

    def posterior(self, readings: Readings) -> tuple[Floats, Floats]:
        """p(room | scan, in a room that was learnt) as (scans, rooms), and the chance of being in none of them."""
        odds, off_map = np.zeros((len(readings), self.room_count + 1)), np.empty(len(readings))
        for rows in batches(len(readings), _BATCH):
            scores = self.cells.scores(readings[rows])
            odds[rows][np.arange(len(scores.tiles))[:, None, None], self.room[scores.tiles]] = scores.odds
            off_map[rows] = self.cells.off_map(scores)
        return odds[:, :-1] / odds[:, :-1].sum(1, keepdims=True), off_map

    def suits(self, emitter_count: int) -> bool:
        return self.cells.suits(emitter_count)

    def estimate(self, readings: Readings) -> Estimates:
        return Estimates.blank(len(readings))

    def invariants(self) -> Iterator[bool]:
        yield len(self.room) == len(self.cells.tiles) and indexes(self.room, self.room_count + 1)
