"""Naming the room, on a map that has no positions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from radiotread.core.arrays import Floats, Ints, Texts
from radiotread.core.calibration import on_map
from radiotread.core.fixes import Fixes
from radiotread.core.readings import Readings
from radiotread.locating.verdicts import FOUND, REASONS, Verdict, screened
from radiotread.radio_map import RadioMap

if TYPE_CHECKING:
    from radiotread.measurement.rooms import RoomModel

SURELY_OFF_MAP = 0.999  # a room has no radius to widen, so such a scan gets no fix
UNFORESEEN = 0.02  # a survey shows little of other days and other phones, so no room is ever certain


class RoomAnswer(NamedTuple):
    verdict: Ints
    probability: Floats  # (scans, rooms), if the scan is from one of them
    on_map: Floats  # the chance of that


def room_answer(radio_map: RadioMap, heard: Sequence[tuple[Readings, Ints]]) -> RoomAnswer:
    """The radios' probabilities are averaged, so that a disagreement shows."""
    size = len(heard[0][1])
    furthest, total, known = np.zeros(size, int), np.zeros((size, len(radio_map.rooms.names) - 1)), np.zeros(size)
    for layer, (readings, count) in zip(radio_map.layers, heard, strict=True):
        verdict = screened(layer, readings, count)
        if len(rows := np.flatnonzero(verdict == FOUND)):
            probability, off_map = cast("RoomModel", layer.model).posterior(readings[rows])
            total[rows] += probability * on_map(off_map)[:, None]
            known[rows] = np.maximum(known[rows], on_map(off_map))
            verdict[rows[off_map > SURELY_OFF_MAP]] = Verdict.UNMATCHED
        furthest = np.maximum(furthest, verdict)
    return RoomAnswer(furthest, total / np.where(furthest == FOUND, total.sum(1), np.nan)[:, None], known)


def room_fixes(radio_map: RadioMap, answer: RoomAnswer, keys: dict[str, Texts | Floats]) -> Fixes:
    """The probabilities fall short of 1 by the chance of a room that was not learnt."""
    names, size = radio_map.rooms.names[1:], len(answer.verdict)
    probability = (1 - UNFORESEEN) * answer.probability + UNFORESEEN / len(names)
    rooms = dict(zip(names, answer.on_map * probability.T, strict=True))
    place = np.full((size, 2), np.nan), np.zeros(size, np.int64), np.full(size, np.nan), np.full(size, np.nan)
    room = np.where(answer.verdict == FOUND, names[answer.probability.argmax(1)], "")
    return Fixes(*place, room, np.full(size, "", object), REASONS[answer.verdict], None, keys, rooms)
