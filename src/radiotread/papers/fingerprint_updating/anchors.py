"""Emitters at known places: their path loss (eq. 13), and checking a track where it passes them."""

from collections import defaultdict
from typing import NamedTuple, Self

import numpy as np
from scipy.signal import find_peaks

from radiotread.core.arrays import Bools, Floats, Ints, Texts, lengths, members
from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue

PEAK_DBM = -55.0
_NEAREST_M = 0.1
_VOUCHES_MS = 15_000
_LEAST_WITNESSES = 3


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
                "the dbscan method needs anchors that the survey heard on their own floor, and this map has none: "
                "fit it with a venue that lists emitters' positions, or use the default method"
            )
        slope, at_1_m_dbm = np.polyfit(loss, readings.rss_dbm[known].astype(float), 1)
        return cls(float(at_1_m_dbm), float(-slope))

    def dbm(self, distance_m: float) -> float:
        return self.at_1_m_dbm - self.exponent * float(_decibels(np.array(distance_m)))


class Peaks(NamedTuple):
    """The moments at which a walk passed an anchor, in order, and whether its track agreed."""

    time_ms: Floats
    anchor: Texts
    distance_m: Floats  # from the track to the anchor
    valid: Bools

    @classmethod
    def along(cls, tracked: Scans, anchors: Anchors, spacing_m: float, peak_dbm: float = PEAK_DBM) -> Self:
        """From one walk's scans, labelled by its track, which must be within two spacings of the anchor."""
        readings = tracked.readings.where(np.isfinite(anchors.xy[tracked.readings.emitter, 0]))
        maxima = [heard[find_peaks(readings.rss_dbm[heard])[0]] for heard in members(readings.emitter)]
        peaks = np.sort(np.concatenate([np.empty(0, int), *maxima]))
        peaks = peaks[readings.rss_dbm[peaks] > peak_dbm]
        row, emitter = readings.row[peaks], readings.emitter[peaks]
        distance_m = anchors.distance_m(emitter, tracked.xy[row], tracked.floor[row])
        return cls(tracked.time_ms[row], tracked.emitters[emitter], distance_m, distance_m <= 2 * spacing_m)

    def vouch_for(self, time_ms: Floats) -> Bools:
        """Each time takes the verdict of the nearest peak, and is refused if that is far off."""
        if not len(self.time_ms):
            return np.zeros(len(time_ms), bool)
        nearest = ((self.time_ms[1:] + self.time_ms[:-1]) / 2).searchsorted(time_ms)
        vouched: Bools = self.valid[nearest] & (np.abs(self.time_ms[nearest] - time_ms) <= _VOUCHES_MS)
        return vouched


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
