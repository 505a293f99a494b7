"""Which scans and emitters of a survey are fit to learn from, whatever the method."""

import zlib
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from radiotread.core.arrays import Bools, Ints, codes, firsts, group_quantile, lengths
from radiotread.core.calibration import Calibration
from radiotread.core.emitters import normalised
from radiotread.core.errors import RadiotreadError
from radiotread.core.readings import CHANCE_READINGS
from radiotread.core.scans import Scans
from radiotread.mapping.validation.splits import walks

LEAST_SCANS, LEAST_PLACES = 10, 3
MOST_DISTANCE_M = 20_000.0
_NEAR_DBM, _NEAR_M = -50.0, 15.0  # even in free space, no ordinary emitter is this loud farther away
_KNOWN_SHARE = 0.2  # of the usual share of known emitters: a scan with less is from next door
_THROTTLED_MS = 20_000


def screened(scans: Scans, only: Collection[str] | None, ignore: Collection[str]) -> Scans:
    """The usable labelled scans, with what was left out counted in `skipped`."""
    require_labels(scans)
    return sufficient(usable(without(scans, ~scans.labelled, "scans without a position"), only, ignore))


def require_labels(scans: Scans) -> None:
    if not scans.labelled.any():
        raise RadiotreadError(
            f"none of the {len(scans)} scans is labelled: a survey needs x_m and y_m, lat and lon, or waypoints; "
            "the default method also takes room names, or the places of three anchors that are heard"
        )


def sufficient(scans: Scans, advice: str = "") -> Scans:
    if not enough(scans):
        left_out = "".join(f"; left out: {count} {reason}" for reason, count in scans.skipped.items())
        raise RadiotreadError(
            f"{len(scans)} usable scans at {_places(scans)} places were accepted, and a map needs at least "
            f"{LEAST_SCANS} at {LEAST_PLACES} places{left_out}{advice}"
        )
    return scans


def remarks(survey: Scans) -> list[str]:
    """What the user of a survey should know."""
    notes = _throttling(survey)
    if np.linalg.eigvalsh(np.cov(survey.xy.T))[0] < 0.01:
        notes.append("All labels lie on one line, so fixes will too. Survey beside it to place devices off it.")
    return notes


def usable(scans: Scans, only: Collection[str] | None, ignore: Collection[str]) -> Scans:
    """Without the scans and emitters that no kind of map should learn from."""
    if scans.labelled.any():
        middle = np.quantile(scans.xy[scans.labelled], 0.5, axis=0, method="lower")
        far = lengths(scans.xy - middle) > MOST_DISTANCE_M
        scans = without(scans, far, f"scans labelled over {MOST_DISTANCE_M / 1000:.0f} km from the rest")
    content = digests(scans)
    copies = _copies(scans, content)
    scans = without(scans, copies, "scans given twice")
    scans = without(scans, _repeats(scans, content[~copies]), "scans that repeat the one before")
    scans = _deaf_to(scans, excluded(scans, only, ignore), "emitters excluded by name")
    hearings = _hearings(scans)
    scans = _counted(scans.with_emitters(hearings > 1), hearings == 1, "emitters seen once")
    scans = _deaf_to(scans, travelling(scans), "emitters that move")
    return without(scans, scans.readings.counts == 0, "scans with no usable reading")


def by_radio(survey: Scans, order: Ints) -> Iterator[tuple[bool, Ints, Scans]]:
    """Wi-Fi and then Bluetooth: the rows that hear it, in the given order, and those scans with its emitters alone."""
    for bluetooth in (False, True):
        radio = survey.bluetooth == bluetooth
        if radio.any() and len(rows := order[survey.hearing(radio)[order]]):
            yield bluetooth, rows, survey.with_emitters(radio)[rows]


def screening_for(calibration: Calibration, scans: Scans, kept: Scans, bluetooth: bool) -> Calibration:
    """What to ask of a scan before searching: about as much as the survey's own scans, as they came, could give."""
    radio, known = scans.bluetooth == bluetooth, scans.numbered_by(dict.fromkeys(kept.emitters.tolist(), 0)) == 0
    heard, recognised = scans.count(radio), scans.count(radio & known)
    usual_share = float(np.median(recognised[recognised > 0] / heard[recognised > 0])) if recognised.any() else 0.0
    needs_two = bool(np.median(kept.readings.counts) > 1)
    return replace(calibration, least_known_share=_KNOWN_SHARE * usual_share, needs_two=needs_two)


def enough(scans: Scans) -> bool:
    return len(scans) >= LEAST_SCANS and _places(scans) >= LEAST_PLACES


def canonical_order(scans: Scans) -> Ints:
    """An order that depends on what the scans hold, and not on their order in a file or their emitters' names."""
    readings = scans.readings
    total = readings.reduce(np.add, (readings.rss_dbm.round(1) ** 2).astype(float)).round(2)
    return np.lexsort((total, *scans.xy.T, scans.floor, scans.time_ms, codes(scans.walk_id, scans.device)))


def _places(scans: Scans) -> int:
    return int(codes(scans.floor, *scans.xy.round(1).T).max(initial=-1)) + 1


def without(scans: Scans, dropped: Bools, reason: str) -> Scans:
    return _counted(scans[~dropped], dropped, reason) if dropped.any() else scans


def _deaf_to(scans: Scans, dropped: Bools, reason: str) -> Scans:
    return _counted(scans.with_emitters(~dropped), dropped, reason)


def _counted(scans: Scans, dropped: Bools, reason: str) -> Scans:
    more = {reason: scans.skipped.get(reason, 0) + int(dropped.sum())} if dropped.any() else {}
    return replace(scans, skipped=scans.skipped | more)


def excluded(scans: Scans, only: Collection[str] | None, ignore: Collection[str]) -> Bools:
    return _listed(scans, ignore) | (False if only is None else ~_listed(scans, only))


def _listed(scans: Scans, names: Collection[str]) -> Bools:
    listed: Bools = scans.numbered_by({normalised(name): 0 for name in names}) == 0
    return listed


def _hearings(scans: Scans) -> Ints:
    return np.bincount(scans.readings.emitter, minlength=len(scans.emitters))


def _copies(scans: Scans, content: Ints) -> Bools:
    """Scans with the time and the readings of another, under whatever name. A labelled copy is the one that stays."""
    rows = np.flatnonzero(np.isfinite(scans.time_ms) & (scans.readings.counts >= CHANCE_READINGS))
    rows, copies = rows[np.argsort(~scans.labelled[rows], kind="stable")], np.zeros(len(scans), bool)
    copies[rows] = True
    copies[rows[firsts(codes(scans.time_ms[rows], content[rows]))]] = False
    return copies


def digests(scans: Scans) -> Ints:
    """A hash of each scan's readings, whatever their order."""
    readings = scans.readings
    names = np.array([zlib.crc32(name.encode()) for name in scans.emitters.tolist()], np.uint64)
    mixed = (names[readings.emitter] << 16 | np.round(readings.rss_dbm * -10).astype(np.uint64)) * 0x9E3779B97F4A7C15
    mixed = (mixed ^ mixed >> 31) * 0xBF58476D1CE4E5B9
    return np.diff(np.append(np.uint64(0), np.cumsum(mixed ^ mixed >> 29))[readings.offsets])


def _repeats(scans: Scans, content: Ints) -> Bools:
    """Scans with exactly the readings of the same radio's previous one: a cached result under a new time."""
    readings = scans.readings
    radio = scans.hearing(scans.bluetooth)
    order = canonical_order(scans)
    order = order[np.argsort(radio[order], kind="stable")]
    walk = walks(scans)
    # So few readings that they can recur by chance must repeat the time too. Without times, nothing shows a cache.
    untimed, few = np.isnan(scans.time_ms), readings.counts < CHANCE_READINGS
    key = codes(content, walk, np.where(untimed, np.arange(len(scans)), np.where(few, scans.time_ms, -1)))
    repeats = np.zeros(len(scans), bool)
    repeats[order[1:]] = key[order[1:]] == key[order[:-1]]
    return repeats & (readings.counts > 0)


def _throttling(scans: Scans) -> list[str]:
    """Of scans whose repeats are already left out."""
    rows = np.flatnonzero(scans.hearing(~scans.bluetooth) & (scans.walk_id != "") & np.isfinite(scans.time_ms))
    walk, time_ms = walks(scans)[rows], scans.time_ms[rows]
    order = np.lexsort((time_ms, walk))
    gaps_ms = np.diff(time_ms[order])[np.diff(walk[order]) == 0]
    if not len(gaps_ms) or np.median(gaps_ms) < _THROTTLED_MS:
        return []
    return [
        f"Walks have a new Wi-Fi scan only every {np.median(gaps_ms) / 1000:.0f} s, which looks like Android's scan "
        "throttling. Turn it off in the developer options while surveying."
    ]


def travelling(scans: Scans) -> Bools:
    """Emitters that are nearly always loud, and in places far apart or along a single walk: hotspots."""
    readings, size = scans.readings, len(scans.emitters)
    loud = readings.where((readings.rss_dbm >= _NEAR_DBM) & scans.labelled.repeat(readings.counts))
    count = np.bincount(loud.emitter, minlength=size)
    xy = scans.xy[loud.row]
    centre = np.column_stack([group_quantile(loud.emitter, axis, size) for axis in xy.T])
    away_m = group_quantile(loud.emitter, lengths(xy - centre[loud.emitter]), size)
    walk = walks(scans)
    first, last = np.full(size, len(scans)), np.full(size, -1)
    for operation, bound in (np.minimum, first), (np.maximum, last):
        operation.at(bound, readings.emitter, walk.repeat(readings.counts))
    carried = (first == last) & (first >= 0) & (walk.max(initial=0) >= 2) & (away_m > 1)
    placed = np.bincount(readings.emitter, scans.labelled.repeat(readings.counts), size)
    moving: Bools = (count >= 4) & (count > 0.7 * placed) & ((away_m > _NEAR_M) | carried)
    return moving
