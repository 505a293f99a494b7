"""The measurement model of a survey that has no positions: each cell is a room."""

from dataclasses import dataclass

import numpy as np

from radiotread.core.arrays import Floats, Ints, batches
from radiotread.core.model import Estimates
from radiotread.core.readings import Readings
from radiotread.measurement.model import MeasurementModel

_BATCH = 1024


@dataclass(frozen=True, eq=False)
class RoomModel:
    cells: MeasurementModel
    room: Ints  # (tiles, CELLS): each cell's, or room_count for padding
    room_count: int

    def posterior(self, readings: Readings) -> tuple[Floats, Floats]:
        """p(room | scan, in a room that was learnt) as (scans, rooms), and the chance of being in none of them."""
        odds, off_map = np.zeros((len(readings), self.room_count + 1)), np.empty(len(readings))
        for rows in batches(len(readings), _BATCH):
            scores = self.cells.scores(readings[rows])
            odds[rows][np.arange(len(scores.tiles))[:, None, None], self.room[scores.tiles]] = scores.odds
            off_map[rows] = self.cells.off_map(scores)
        return odds[:, :-1] / odds[:, :-1].sum(1, keepdims=True), off_map

    def estimate(self, readings: Readings) -> Estimates:
        return Estimates.blank(len(readings))

    def surface(self, emitter: int) -> tuple[Floats, Ints, Floats]:
        return np.empty((0, 2)), np.empty(0, int), np.empty(0)
