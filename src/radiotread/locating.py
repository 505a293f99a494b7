"""Placing single scans on a map."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from radiotread.core.arrays import Floats, Ints, Texts
from radiotread.core.blas import one_blas_thread
from radiotread.core.emitters import WEAKEST_DBM
from radiotread.core.errors import RadiotreadError
from radiotread.core.fixes import Fix, Fixes
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.radio_map import ROOMS_ONLY, Layer, RadioMap

if TYPE_CHECKING:
    from radiotread.models.rooms import Rooms

_LONE_DBM = -80.0  # one emitter heard more faintly than this could be anywhere for tens of metres
_FEW_SCANS = 4  # BLAS starts no threads for so little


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
        heard = [known_readings(layer, scans) for layer in radio_map.layers]
        return _fixes(radio_map, heard, {"scan_id": scans.scan_id})
    if not isinstance(scans, Mapping):
        raise RadiotreadError(f"cannot locate a {type(scans).__name__}: pass it through radiotread.read first")
    return locate_raw(radio_map, [0, len(scans)], scans, list(scans.values()), np.zeros(len(scans)))[0]


def locate_raw(
    radio_map: RadioMap, offsets: Sequence[int], emitters: Iterable[str], rss_dbm: ArrayLike, age_ms: ArrayLike
) -> Fixes:
    """From columns of readings as a device gave them, without the cost of making `Scans`.

    Scan i has the readings `offsets[i]:offsets[i + 1]`, which are of one radio and of different emitters.
    """
    try:
        names, rss = list(emitters), np.array(rss_dbm, np.float32).reshape(offsets[-1])
        numbers = [
            np.fromiter(map(layer.spellings.__getitem__, names), np.int32, len(names)) for layer in radio_map.layers
        ]
    except (AttributeError, TypeError, ValueError):
        raise RadiotreadError("a scan maps emitter names (text) to signal strengths (numbers, in dBm)") from None
    age, valid = np.maximum(np.array(age_ms, np.float32), 0), (rss < 0) & (rss >= WEAKEST_DBM)
    ends, heard = valid.nonzero()[0].searchsorted(offsets), []
    for emitter in numbers:
        kept = (valid & (emitter >= 0)).nonzero()[0]
        heard.append((Readings(kept.searchsorted(offsets), emitter[kept], rss[kept], age[kept]), ends[1:] - ends[:-1]))
    return _fixes(radio_map, heard, {})


def known_readings(layer: Layer, scans: Scans) -> tuple[Readings, Ints]:
    """The readings of a layer's emitters, and how many readings of its radio each scan has in all."""
    known = scans.readings.renumbered(scans.numbered_by(layer.index))
    mixed = scans.bluetooth.any() and not scans.bluetooth.all()
    heard = scans.count(scans.bluetooth == layer.bluetooth) if mixed else scans.readings.counts
    return known, np.maximum(heard, known.counts)


def named(radio_map: RadioMap, answer: Answer, keys: dict[str, Texts | Floats]) -> Fixes:
    verdict, xy, floor, radius_m, floor_probability = answer
    room, building = radio_map.rooms.at(xy, floor), radio_map.buildings.at(xy, floor)
    if radio_map.leeway:
        radius_m = np.hypot(radius_m, radio_map.leeway.at(xy, floor))
    if (missing := verdict != Verdict.FOUND).any():
        xy[missing] = radius_m[missing] = floor_probability[missing] = np.nan
        room[missing] = building[missing] = ""
    return Fixes(xy, floor, radius_m, floor_probability, room, building, REASONS[verdict], radio_map.frame, keys)


def screened(layer: Layer, readings: Readings, heard: Ints) -> Ints:
    """Each scan's verdict before any search."""
    known = readings.counts
    verdict = np.full(len(known), Verdict.FOUND.value)
    if len(lone := (known == 1).nonzero()[0]):
        verdict[lone[readings.rss_dbm[readings.offsets[lone]] < _LONE_DBM]] = Verdict.FAINT.value
    verdict[known < layer.calibration.least_known_share * heard] = Verdict.FOREIGN.value
    verdict[known == 0] = Verdict.UNKNOWN.value
    verdict[heard == 0] = Verdict.EMPTY.value
    return verdict


def _fixes(radio_map: RadioMap, heard: list[tuple[Readings, Ints]], keys: dict[str, Texts | Floats]) -> Fixes:
    if radio_map.method == ROOMS_ONLY:
        return _in_rooms(radio_map, heard, keys)
    answers = [_answer(layer, *own) for layer, own in zip(radio_map.layers, heard, strict=True)]
    return named(radio_map, _combined(answers), keys)


def _in_rooms(radio_map: RadioMap, heard: list[tuple[Readings, Ints]], keys: dict[str, Texts | Floats]) -> Fixes:
    """Each room's probability is the mean over the radios that match."""
    names, size = radio_map.rooms.names[1:], len(heard[0][1])
    total, furthest = np.zeros((size, len(names))), np.zeros(size, int)
    for layer, (readings, count) in zip(radio_map.layers, heard, strict=True):
        verdict = screened(layer, readings, count)
        if len(rows := np.flatnonzero(verdict == Verdict.FOUND.value)):
            probability, match = cast("Rooms", layer.model).guess(readings[rows])
            matched = match >= layer.calibration.least_match
            total[rows[matched]] += probability[matched]
            verdict[rows[~matched]] = Verdict.UNMATCHED
        furthest = np.maximum(furthest, verdict)
    found, blank = furthest == Verdict.FOUND, np.full(size, np.nan)
    rooms = dict(zip(names, total.T / np.where(found, total.sum(1), np.nan), strict=True))
    place = np.full((size, 2), np.nan), np.zeros(size, np.int64), blank, blank
    room = np.where(found, names[total.argmax(1)], "")
    return Fixes(*place, room, np.full(size, "", object), REASONS[furthest], None, keys, rooms)


def _answer(layer: Layer, readings: Readings, heard: Ints) -> Answer:
    verdict, size = screened(layer, readings, heard), len(readings)
    answer = Answer(verdict, np.zeros((size, 2)), np.zeros(size, np.int64), np.ones(size), np.ones(size))
    rows = np.flatnonzero(verdict == Verdict.FOUND.value)
    if len(rows):
        calibration = layer.calibration
        with one_blas_thread() if len(rows) > _FEW_SCANS else nullcontext():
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
