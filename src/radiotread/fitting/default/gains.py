"""Phones that read high or low."""

from dataclasses import replace

import numpy as np

from radiotread.core.arrays import Ints, codes, firsts, squares
from radiotread.fitting.default.evidence import Evidence


def without_gains(evidence: Evidence, device: Ints) -> Evidence:
    """Each device's readings, less how far it reads above others that heard the same emitters at the same places."""
    if not device.any():
        return evidence
    readings, devices = evidence.readings, device.max() + 1
    # Weak readings are left out: whether they appear at all depends on the gain.
    least_dbm = np.where(evidence.weight > 0.5, readings.reduce(np.maximum, readings.rss_dbm) - 15, np.inf)
    readings = readings.where(readings.rss_dbm >= readings.spread(least_dbm))
    place = codes(evidence.floor, *squares(evidence.xy, 4))
    spot = codes(place[readings.row], readings.emitter)
    pair = codes(spot, device[readings.row])
    first = firsts(pair)
    mean_dbm = np.bincount(pair, readings.rss_dbm) / np.bincount(pair)
    spot, owner = spot[first], device[readings.row[first]]
    shared = np.bincount(spot)[spot] > 1
    spot, owner, mean_dbm = codes(spot[shared]), owner[shared], mean_dbm[shared]
    gain_db = np.zeros(devices)
    for _ in range(20 * shared.any()):
        level_dbm = np.bincount(spot, mean_dbm - gain_db[owner]) / np.bincount(spot)
        gain_db = np.bincount(owner, mean_dbm - level_dbm[spot], devices) / (np.bincount(owner, None, devices) + 5)
    return replace(evidence, readings=evidence.readings.shifted(np.median(gain_db[device]) - gain_db[device]))
