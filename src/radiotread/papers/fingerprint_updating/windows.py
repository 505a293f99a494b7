"""The repaired database: each reference point has its latest candidates, and the survey changes where they agree."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, codes, firsts, lengths, members
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.core.stored import stored
from radiotread.papers.fingerprint_updating.clustering import NOISE_DB, majority
from radiotread.papers.fingerprint_updating.database import nearest_points, reference_points
from radiotread.papers.wknn import faintest_dbm

LATEST = 30  # candidates at a point
LEAST_WALKS = 3
_SIGNIFICANT = 3.0  # standard errors


@stored
@dataclass(frozen=True, eq=False)
class Window:
    """What a map keeps between rounds: the latest candidates, oldest first, with a number for each walk's name."""

    candidates: Scans


class Points(NamedTuple):
    """The reference points of one radio's survey. Scans that are matched with them have its emitters."""

    survey: Scans
    of_sample: Ints
    xy: Floats
    floor: Ints
    fingerprints: Readings
    spacing_m: float

    @classmethod
    def of(cls, survey: Scans, least_spacing_m: float) -> Self:
        xy, spacing_m = reference_points(survey.xy, survey.floor, least_spacing_m)
        first = firsts(point := codes(survey.floor, *xy.T))
        fingerprints = merged(survey.readings, point, len(survey.emitters))
        return cls(survey, point, xy[first], survey.floor[first], fingerprints, spacing_m)

    def near(self, scans: Scans) -> Ints:
        """Eqs. 14-15, but -1 farther than one spacing from any point."""
        point = nearest_points(self.xy, self.floor, scans.xy, scans.floor)
        return np.where(lengths(self.xy[point] - scans.xy) <= self.spacing_m, point, -1)


class Renewal(NamedTuple):
    """A survey's new readings, and what became of each of its points."""

    readings: Readings
    clustered: Bools
    changed: Bools


def merged(readings: Readings, group: Ints, emitter_count: int) -> Readings:
    """The mean of what each group heard, without the emitters that under half of its scans did."""
    _, group, sizes = np.unique(group, return_inverse=True, return_counts=True)
    pairs, pair, times = np.unique(group[readings.row] * emitter_count + readings.emitter, False, True, True)
    (row, emitter), dbm = np.divmod(pairs, emitter_count), np.bincount(pair, readings.rss_dbm) / times
    kept = 2 * times >= sizes[row]
    return Readings.from_rows(len(sizes), row[kept], emitter[kept], dbm[kept])


def candidates(points: Points, walk: Scans) -> Scans:
    """One for each pass by a point, so that a phone that stands still cannot outvote the others."""
    point = points.near(walk)
    walk, point = walk[point >= 0], point[point >= 0]
    first = firsts(number := np.cumsum(np.diff(point, prepend=-1) != 0))
    readings = merged(walk.readings, number, len(walk.emitters))
    return replace(walk[first], readings=readings, xy=points.xy[point[first]])


def offset_db(points: Points, walk: Scans) -> float:
    """How much louder a walk's device reads than the survey, as a median over the readings that they share."""
    point, size = points.near(walk), len(walk.emitters)
    new, old = walk.readings[point >= 0], points.fingerprints[point[point >= 0]]
    _, new_at, old_at = np.intersect1d(*(own.row * size + own.emitter for own in (new, old)), return_indices=True)
    return float(np.median(new.rss_dbm[new_at] - old.rss_dbm[old_at])) if len(new_at) else 0.0


def latest(points: Points, pooled: Scans) -> Scans:
    """The last few at each point, and one of any that were given twice."""
    pooled = pooled[np.sort(firsts(codes(pooled.walk_id, pooled.time_ms)))]
    pooled = pooled[np.argsort(pooled.time_ms, kind="stable")]
    return pooled[
        np.sort(np.concatenate([np.empty(0, int), *(rows[-LATEST:] for rows in members(points.near(pooled)))]))
    ]


def renewed(points: Points, pooled: Scans) -> Renewal:
    """Where most candidates form one cluster, its level of an emitter replaces the samples' if noise cannot explain
    the difference. So a map of a building that has not changed stays as it was surveyed."""
    survey, point, silent_dbm = points.survey, points.near(pooled), faintest_dbm(points.survey)
    size, samples_at = len(survey.emitters), members(points.of_sample)
    clustered, changed = np.zeros((2, len(points.xy)), bool)
    parts, source = [survey.readings], np.arange(len(survey))
    for rows in members(point):
        if (number := point[rows[0]]) < 0 or len(rows) < LEAST_WALKS:
            continue
        new = pooled.readings[rows].dense(size)
        if len(set(pooled.walk_id[rows[agreed := majority(new)]])) < LEAST_WALKS:
            continue
        old, new = survey.readings[samples := samples_at[number]].dense(size), new[agreed]
        levels = np.fmax(old, silent_dbm), np.fmax(new, silent_dbm)
        error_db = np.sqrt(sum(np.maximum(part.var(0), NOISE_DB**2) / len(part) for part in levels))
        differs = np.abs(levels[1].mean(0) - levels[0].mean(0)) > _SIGNIFICANT * error_db
        clustered[number], changed[number] = True, differs.any()
        if changed[number]:
            mean = merged(Readings.from_dense(new), np.zeros(len(new), int), size).dense(size)
            source[samples] = sum(map(len, parts)) + np.arange(len(samples))
            parts.append(Readings.from_dense(np.where(differs, mean, old)))
    return Renewal(Readings.join(parts)[source], clustered, changed)
