"""Phones that read high or low."""

import numpy as np

from radiotread.core.arrays import Floats, Ints, codes, squares
from radiotread.fitting.default.kriging import Evidence


def device_gains(evidence: Evidence, device: Ints) -> Floats:
    """For each sample, how far its device reads above others that heard the same emitters at the same places."""
    readings, devices = evidence.readings, device.max() + 1
    gain_db = np.zeros(devices)
    if devices == 1:
        return gain_db[device]
    # Weak readings are left out: whether they appear at all depends on the gain.
    loud = readings.rss_dbm >= readings.spread(readings.reduce(np.maximum, readings.rss_dbm)) - 15
    readings = readings.where(loud & (evidence.weight > 0.5)[readings.row])
    place = codes(evidence.floor, *squares(evidence.xy, 4))
    spot = codes(place[readings.row], readings.emitter)
    pair = codes(spot, device[readings.row])
    first = np.unique(pair, return_index=True)[1]
    mean_dbm = np.bincount(pair, readings.rss_dbm) / np.bincount(pair)
    spot, owner = spot[first], device[readings.row[first]]
    shared = np.bincount(spot)[spot] > 1
    spot, owner, mean_dbm = codes(spot[shared]), owner[shared], mean_dbm[shared]
    for _ in range(20 * shared.any()):
        level_dbm = np.bincount(spot, mean_dbm - gain_db[owner]) / np.bincount(spot)
        gain_db = np.bincount(owner, mean_dbm - level_dbm[spot], devices) / (np.bincount(owner, None, devices) + 5)
    gains: Floats = gain_db[device] - np.median(gain_db[device])
    return gains
