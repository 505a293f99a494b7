"""Emitters at known places: their path loss (eq. 13), and checking a track where it passes them."""

from collections import defaultdict
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import median_filter
from scipy.signal import find_peaks

from radiotread.core.arrays import Bools, Floats, Ints, Texts, firsts, lengths, members
from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.core.venue import Floor, Venue

PEAK_DBM = -55.0
_NEAREST_M = 0.1
_VOUCHES_MS = 15_000
_LEAST_WITNESSES = 3
_MEDIAN_MS, _APART_MS, _PROMINENCE_DB = 2000, 5000, 6.0


class Anchors(NamedTuple):
    """For each of some emitters, where it is. `xy` is NaN for one that is no anchor."""

    xy: Floats
    floor: Ints

    @classmethod
    def among(cls, emitters: Texts, venue: Venue) -> Self:
        known = {name: (*xy, floor.level) for floor in venue.floors for name, xy in floor.anchors.items()}
        places = np.array([known.get(name, (np.nan, np.nan, 0)) for name in emitters.tolist()], float).reshape(-1, 3)
        return cls(places[:, :2], places[:, 2].astype(np.int64))

    def distance_m(self, emitter: Ints, xy: Floats, floor: Ints) -> Floats:
        """Not finite from another floor, or where either position is unknown."""
        return np.where(self.floor[emitter] == floor, lengths(self.xy[emitter] - xy), np.inf)


class PathLoss(NamedTuple):
    """Eq. 13 with its sign corrected: RSS = A - 10·n·log10(d)."""

    at_1_m_dbm: float
    exponent: float

    @classmethod
    def fitted(cls, survey: Scans, venue: Venue) -> Self:
        """By least squares, over every reading of an anchor on its own floor."""
        readings, distance_m = survey.readings, _distances_m(survey, venue)
        known = np.isfinite(distance_m)
        if len(np.unique(loss := _decibels(distance_m[known]))) < 2:
            raise RadiotreadError(
                "the printed dbscan method needs anchors that the survey heard on their own floor, and this map has "
                "none: fit it with a venue that lists emitters' positions, or use another method"
            )
        slope, at_1_m_dbm = np.polyfit(loss, readings.rss_dbm[known].astype(float), 1)
        return cls(float(at_1_m_dbm), float(-slope))

    def __str__(self) -> str:
        return (
            f"The survey gives {self.at_1_m_dbm:.1f} dBm at 1 m from an anchor, and a path-loss exponent of "
            f"{self.exponent:.2f}."
        )

    def dbm(self, distance_m: float) -> float:
        return self.at_1_m_dbm - self.exponent * float(_decibels(np.array(distance_m)))


class Peaks(NamedTuple):
    """The moments at which a walk passed an anchor, in order, and whether its track agreed."""

    time_ms: Floats
    anchor: Texts
    distance_m: Floats  # from the track to the anchor
    valid: Bools

    @classmethod
    def along(
        cls, tracked: Scans, anchors: Anchors, spacing_m: float, peak_dbm: float = PEAK_DBM, printed: bool = True
    ) -> Self:
        """From one walk's scans, labelled by its track, which must be within two spacings of the anchor."""
        readings = tracked.readings
        loud = np.bincount(readings.emitter[readings.rss_dbm > peak_dbm], minlength=len(tracked.emitters)) > 0
        readings = readings.where((loud & np.isfinite(anchors.xy[:, 0]))[readings.emitter])
        maxima = [np.empty(0, int)]
        for heard in members(readings.emitter):
            dbm, time_ms = readings.rss_dbm[heard], tracked.time_ms[readings.row[heard]]
            maxima.append(heard[find_peaks(dbm)[0] if printed else _passes(dbm, time_ms)])
        peaks = np.sort(np.concatenate(maxima))
        peaks = peaks[readings.rss_dbm[peaks] > peak_dbm]
        row, emitter = readings.row[peaks], readings.emitter[peaks]
        distance_m = anchors.distance_m(emitter, tracked.xy[row], tracked.floor[row])
        return cls(tracked.time_ms[row], tracked.emitters[emitter], distance_m, distance_m <= 2 * spacing_m)

    def mostly_vouch_for(self, time_ms: Floats, ignored: list[str]) -> Bools:
        """The times near which some peaks agree with the track, and no more disagree."""
        counted = ~np.isin(self.anchor, ignored)
        good, bad = (
            times.searchsorted(time_ms + _VOUCHES_MS, "right") - times.searchsorted(time_ms - _VOUCHES_MS)
            for times in (self.time_ms[counted & self.valid], self.time_ms[counted & ~self.valid])
        )
        vouched: Bools = good >= np.maximum(bad, 1)
        return vouched

    def vouch_for(self, time_ms: Floats) -> Bools:
        """Each time takes the verdict of the nearest peak, and is refused if that is far off."""
        if not len(self.time_ms):
            return np.zeros(len(time_ms), bool)
        nearest = ((self.time_ms[1:] + self.time_ms[:-1]) / 2).searchsorted(time_ms)
        vouched: Bools = self.valid[nearest] & (np.abs(self.time_ms[nearest] - time_ms) <= _VOUCHES_MS)
        return vouched


def _passes(dbm: Floats, time_ms: Floats) -> Ints:
    """Fading makes a dozen local maxima of one pass, so these are the prominent ones of a running median."""
    interval_ms = max(float(np.median(np.diff(time_ms))), 1) if len(time_ms) > 1 else np.inf
    steady = median_filter(dbm, int(_MEDIAN_MS / interval_ms) | 1, mode="nearest")
    return np.asarray(find_peaks(steady, prominence=_PROMINENCE_DB, distance=max(1, _APART_MS / interval_ms))[0])


def with_anchors(venue: Venue, survey: Scans) -> Venue:
    """If it lists none that the survey heard, the louder half of the emitters stand in, each where it was loudest."""
    if np.isfinite(_distances_m(survey, venue)).any():
        return venue
    readings = survey.readings
    order = np.argsort(-readings.rss_dbm, kind="stable")
    loudest = order[firsts(readings.emitter[order])]
    loudest = loudest[readings.rss_dbm[loudest] >= np.median(readings.rss_dbm[loudest])]
    floors = {level: Floor(level) for level in np.unique(survey.floor).tolist()}
    for row, name in zip(readings.row[loudest], survey.emitters[readings.emitter[loudest]], strict=True):
        floors[survey.floor[row]].anchors[name] = survey.xy[row]
    return Venue(tuple(floors.values()))


def moved(passes: list[Peaks], survey: Scans, venue: Venue, peak_dbm: float) -> list[str]:
    """Anchors that peaked, on nearly every walk, only farther away than the survey ever heard them so loud."""
    readings, distance_m = survey.readings, _distances_m(survey, venue)
    loud, reach_m = (readings.rss_dbm > peak_dbm) & np.isfinite(distance_m), np.zeros(len(survey.emitters))
    np.maximum.at(reach_m, readings.emitter[loud], distance_m[loud])
    reach_of, met = dict(zip(survey.emitters, reach_m, strict=True)), defaultdict(list)
    for peaks in passes:
        for name in set(peaks.anchor) & reach_of.keys():
            met[name].append((peaks.valid | (peaks.distance_m <= reach_of[name]))[peaks.anchor == name].any())
    shares = {name: np.mean(near) for name, near in met.items() if len(near) >= _LEAST_WITNESSES}
    # If most anchors are missed, it is the tracks that are wrong.
    trusted = shares and np.median(list(shares.values())) >= 0.5
    return sorted(name for name, share in shares.items() if trusted and share < 0.2)


def _distances_m(survey: Scans, venue: Venue) -> Floats:
    """For each reading, from its label to its anchor."""
    row = survey.readings.row
    return Anchors.among(survey.emitters, venue).distance_m(survey.readings.emitter, survey.xy[row], survey.floor[row])


def _decibels(distance_m: Floats) -> Floats:
    decibels: Floats = 10 * np.log10(np.maximum(distance_m, _NEAREST_M))
    return decibels
