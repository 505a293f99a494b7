"""What the likelihood reads of a scan."""

from typing import NamedTuple

import numpy as np

from radiotread.core.arrays import Floats
from radiotread.core.readings import Readings

SILENT_DBM = -105.0  # just under the weakest reading that receivers give
MEMORY_MS = 8000.0  # Android repeats old readings, and in this time a walker is some ten metres on


def strength(rss_dbm: Floats) -> Floats:
    """(dB above silence)^1.5, since strong readings say more about place than weak ones."""
    height = np.maximum(rss_dbm, SILENT_DBM + 1) - SILENT_DBM
    powered: Floats = height * np.sqrt(height)
    return powered


def freshness(age_ms: Floats) -> Floats:
    """exp(-age / memory), kept clear of denormal numbers, which are slow."""
    fresh: Floats = np.exp(np.maximum(age_ms * (-1 / MEMORY_MS), -10))
    return fresh


class Features(NamedTuple):
    """Of each reading: its pattern z, its freshness f, and f times its level l."""

    readings: Readings
    columns: Floats  # (3, readings): z, f, f·l
    totals: Floats  # (4, scans): Σz², Σf, Σf·l, Σf·l²

    @property
    def pattern(self) -> Floats:
        pattern: Floats = self.columns[0]
        return pattern


def features(readings: Readings, reference_dbm: float) -> Features:
    """z ∝ strength · f², and l = dBm - reference. No scan may be empty.

    That an emitter was heard stays true for longer than how loud it was, so z fades twice as fast as f. It is scaled
    half-way to unit length: a loud phone is mostly evened out, and a loud place still shows.
    """
    starts, fresh, level = readings.offsets[:-1], freshness(readings.age_ms), readings.rss_dbm - reference_dbm
    pattern, weighted = strength(readings.rss_dbm) * (fresh * fresh), fresh * level
    columns = np.array([pattern, fresh, weighted, weighted * level])
    pattern *= pattern
    length = np.sqrt(np.add.reduceat(pattern, starts))
    totals = np.add.reduceat(columns, starts, 1)
    columns[0] /= np.sqrt(length).repeat(readings.counts)
    totals[0] = length
    return Features(readings, columns[:3], totals)
