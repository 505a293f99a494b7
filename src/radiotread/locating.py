"""Placing single scans on a map."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple, overload

import numpy as np

from radiotread.core.arrays import Floats, Ints, Texts
from radiotread.core.emitters import WEAKEST_DBM, normalised
from radiotread.core.errors import RadiotreadError
from radiotread.core.fixes import Fix, Fixes
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.radio_map import Layer, RadioMap

_LONE_DBM = -80.0  # one emitter heard more faintly than this could be anywhere for tens of metres


class Verdict(IntEnum):
    """How far a scan got, in order."""

    EMPTY = 0
    UNKNOWN = 1
    FOREIGN = 2
    FAINT = 3
    UNMATCHED = 4
    FOUND = 5


REASONS: Texts = np.array(
    [
        "the scan has no usable reading",
        "none of the scan's emitters is on the map",
        "too few of the scan's emitters are on the map",
        "only one weak emitter of the map was heard",
        "the signals match no surveyed place",
        "",
    ],
    object,
)


class Answer(NamedTuple):
    """Positions without names. Only the rows whose verdict is FOUND mean anything."""

    verdict: Ints
    xy: Floats
    floor: Ints
    radius_m: Floats
    floor_probability: Floats


@overload
def locate(radio_map: RadioMap, scans: Scans) -> Fixes: ...
@overload
def locate(radio_map: RadioMap, scans: Mapping[str, float]) -> Fix: ...
def locate(radio_map: RadioMap, scans: Scans | Mapping[str, float]) -> Fixes | Fix:
    """Locate each scan on its own. One `{emitter: dBm}` gives one `Fix`."""
    if isinstance(scans, Scans):
        answers = [_answer(layer, *known_readings(layer, scans)) for layer in radio_map.layers]
        return named(radio_map, _combined(answers), {"scan_id": scans.scan_id})
    if not isinstance(scans, Mapping):
        raise RadiotreadError(f"cannot locate a {type(scans).__name__}: pass it through radiotread.read first")
    return named(radio_map, _combined([_answer(layer, *_one_scan(layer, scans)) for layer in radio_map.layers]), {})[0]


def known_readings(layer: Layer, scans: Scans) -> tuple[Readings, Ints]:
    """The readings of a layer's emitters, and how many readings of its radio each scan has in all."""
    readings = scans.readings
    known = readings.renumbered(scans.numbered_by(layer.index))
    if scans.bluetooth.any() and not scans.bluetooth.all():
        readings = readings.where(scans.bluetooth[readings.emitter] == layer.bluetooth)
    return known, np.maximum(readings.counts, known.counts)


def named(radio_map: RadioMap, answer: Answer, keys: dict[str, Texts | Floats]) -> Fixes:
    verdict, xy, floor, radius_m, floor_probability = answer
    room, building = radio_map.rooms.at(xy, floor), radio_map.buildings.at(xy, floor)
    if (missing := verdict != Verdict.FOUND).any():
        xy[missing] = radius_m[missing] = floor_probability[missing] = np.nan
        room[missing] = building[missing] = ""
    return Fixes(xy, floor, radius_m, floor_probability, room, building, REASONS[verdict], radio_map.frame, keys)


def screened(layer: Layer, readings: Readings, heard: Ints) -> Ints:
    """Each scan's verdict before any search."""
    known = readings.counts
    verdict = np.full(len(known), Verdict.FOUND.value)
    doubtful = np.flatnonzero((known <= 1) | (known < layer.calibration.least_known_share * heard))
    if len(doubtful):
        known, heard = known[doubtful], heard[doubtful]
        faint = readings[doubtful].reduce(np.maximum, readings[doubtful].rss_dbm) < _LONE_DBM
        failures = [heard == 0, known == 0, known < layer.calibration.least_known_share * heard, faint]
        verdict[doubtful] = np.select(failures, range(len(failures)), Verdict.FOUND)
    return verdict


def _one_scan(layer: Layer, scan: Mapping[str, float]) -> tuple[Readings, Ints]:
    index = layer.index
    try:
        numbers = [index[name] if name in index else index.get(normalised(name), -1) for name in scan]
        rss_dbm = np.fromiter(scan.values(), np.float32, len(scan))
    except (AttributeError, TypeError, ValueError):
        raise RadiotreadError("a scan maps emitter names (text) to signal strengths (numbers, in dBm)") from None
    emitter = np.array(numbers, np.int32)
    valid = (rss_dbm < 0) & (rss_dbm >= WEAKEST_DBM)
    kept = np.flatnonzero(valid & (emitter >= 0))
    readings = Readings(np.array([0, len(kept)]), emitter[kept], rss_dbm[kept], np.zeros(len(kept), np.float32))
    return readings, valid.sum(keepdims=True)


def _answer(layer: Layer, readings: Readings, heard: Ints) -> Answer:
    verdict, size = screened(layer, readings, heard), len(readings)
    answer = Answer(verdict, np.zeros((size, 2)), np.zeros(size, np.int64), np.ones(size), np.ones(size))
    rows = np.flatnonzero(verdict == Verdict.FOUND.value)
    if len(rows):
        calibration = layer.calibration
        found = layer.model.estimate(readings if len(rows) == size else readings[rows])
        unmatched = np.isnan(found.xy[:, 0]) | (found.match < calibration.least_match)
        found.xy[unmatched] = 0
        verdict[rows[unmatched]] = Verdict.UNMATCHED
        answer.xy[rows], answer.floor[rows] = found.xy, found.floor
        answer.radius_m[rows] = calibration.radius_m(found)
        answer.floor_probability[rows] = calibration.floor_probability(found)
    return answer


def _combined(answers: list[Answer]) -> Answer:
    """For each scan the tighter radio's answer, drawn towards the other's where the two agree."""
    if len(answers) == 1:
        return answers[0]
    first, second = answers
    both = (first.verdict == Verdict.FOUND) & (second.verdict == Verdict.FOUND)
    swap = (second.verdict > first.verdict) | (both & (second.radius_m < first.radius_m))
    best = Answer(*(np.where(swap, b.T, a.T).T for a, b in zip(first, second, strict=True)))
    agree = both & (first.floor == second.floor)
    share = (first.radius_m**2 / (first.radius_m**2 + second.radius_m**2))[agree, None]
    best.xy[agree] = (1 - share) * first.xy[agree] + share * second.xy[agree]
    return best
