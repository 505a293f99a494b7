"""From a tracker's raw rows to fixes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from radiotread.core.fixes import Fixes
from radiotread.locating import named
from radiotread.locating.fusion import Answer
from radiotread.locating.verdicts import Verdict
from radiotread.radio_map import RadioMap

_DOORWAY = 1.0 * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])


class Row(NamedTuple):
    x_m: float
    y_m: float
    floor: int
    radius_m: float
    floor_probability: float


class Rows:
    """Names one walk's rows, which may come in pieces."""

    def __init__(self, radio_map: RadioMap, walk_id: str) -> None:
        self.radio_map, self.walk_id, self.room = radio_map, walk_id, ""

    def fixes(self, times_ms: Sequence[float], rows: Sequence[Row | None], reason: str) -> Fixes:
        table = np.array([row or (0.0,) * 5 for row in rows]).reshape(-1, 5)
        verdict = np.array([Verdict.FOUND.value if row else Verdict.EMPTY.value for row in rows], int)
        keys = {"walk_id": np.full(len(rows), self.walk_id, object), "time_ms": np.array(times_ms, float)}
        fixes = named(self.radio_map, Answer(verdict, table[:, :2], table[:, 2].astype(int), *table[:, 3:].T), keys)
        fixes.reason[verdict != Verdict.FOUND.value] = reason
        for i, room in enumerate(fixes.room.tolist()):
            # Someone in a doorway stays in the room they were in until they are clearly out of it.
            if room != self.room and self.room and rows[i]:
                nearby = self.radio_map.rooms.at(fixes.xy[i] + _DOORWAY, fixes.floor[i].repeat(len(_DOORWAY)))
                fixes.room[i] = room = self.room if self.room in nearby else room
            self.room = room
        return fixes
