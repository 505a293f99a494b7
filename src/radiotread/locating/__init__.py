"""Placing single scans on a map."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from radiotread.core.arrays import Floats, Ints, Texts
from radiotread.core.blas import one_blas_thread
from radiotread.core.emitters import WEAKEST_DBM
from radiotread.core.errors import RadiotreadError
from radiotread.core.fixes import Fix, Fixes
from radiotread.core.model import Estimates
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.locating.fusion import Answer, fused
from radiotread.locating.rooms import room_answer, room_fixes
from radiotread.locating.verdicts import FOUND, REASONS, Verdict, known_readings, screened
from radiotread.radio_map import ROOMS_ONLY, Layer, RadioMap

_FEW_SCANS = 4  # BLAS starts no threads for so little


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


def named(radio_map: RadioMap, answer: Answer, keys: dict[str, Texts | Floats]) -> Fixes:
    verdict, xy, floor, radius_m, floor_probability = answer
    room, building = radio_map.rooms.at(xy, floor), radio_map.buildings.at(xy, floor)
    if radio_map.leeway:
        radius_m = np.hypot(radius_m, radio_map.leeway.at(xy, floor))
    if (missing := verdict != FOUND).any():
        xy[missing] = radius_m[missing] = floor_probability[missing] = np.nan
        room[missing] = building[missing] = ""
    return Fixes(xy, floor, radius_m, floor_probability, room, building, REASONS[verdict], radio_map.frame, keys)


def _fixes(radio_map: RadioMap, heard: list[tuple[Readings, Ints]], keys: dict[str, Texts | Floats]) -> Fixes:
    with one_blas_thread() if len(heard[0][1]) > _FEW_SCANS else nullcontext():
        if radio_map.method == ROOMS_ONLY:
            return room_fixes(radio_map, room_answer(radio_map, heard), keys)
        answers = [_answer(layer, *own) for layer, own in zip(radio_map.layers, heard, strict=True)]
    return named(radio_map, fused(answers), keys)


def _answer(layer: Layer, readings: Readings, heard: Ints) -> Answer:
    verdict = screened(layer, readings, heard)
    if len(rows := (verdict == FOUND).nonzero()[0]) == len(verdict) > 0:
        found = layer.model.estimate(readings)
    else:
        found = Estimates.blank(len(verdict))
        if len(rows):
            found.fill(rows, layer.model.estimate(readings[rows]))
    if (unmatched := np.isnan(found.xy[:, 0])).any():
        found.xy[unmatched] = 0
        verdict[unmatched] = np.minimum(verdict[unmatched], Verdict.UNMATCHED.value)
    calibration = layer.calibration
    return Answer(verdict, found.xy, found.floor, calibration.radius_m(found), calibration.floor_probability(found))
