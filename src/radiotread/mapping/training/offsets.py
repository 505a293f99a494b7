"""Phones that read high or low."""

import numpy as np

from radiotread.core.arrays import Floats, codes, firsts, squares
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans

LOUD_DB = 15.0  # below a scan's loudest. Whether a weaker reading appears at all depends on the offset
PLACE_M = 4.0  # within which two devices should read alike
PRIOR_PAIRS = 5  # a device with this few comparisons keeps half its measured offset
_ROUNDS = 20


def without_offsets(survey: Scans, weight: Floats) -> Readings:
    """The readings less each device's offset b, from dBm = level(place, emitter) + b(device) by backfitting."""
    if not (device := codes(survey.device)).any():
        return survey.readings
    readings, devices = survey.readings, device.max() + 1
    least_dbm = np.where(weight > 0.5, readings.reduce(np.maximum, readings.rss_dbm) - LOUD_DB, np.inf)
    readings = readings.where(readings.rss_dbm >= readings.spread(least_dbm))
    place = codes(survey.floor, *squares(survey.xy, PLACE_M))
    spot = codes(place[readings.row], readings.emitter)
    pair = codes(spot, device[readings.row])
    first = firsts(pair)
    mean_dbm = np.bincount(pair, readings.rss_dbm) / np.bincount(pair)
    spot, owner = spot[first], device[readings.row[first]]
    shared = np.bincount(spot)[spot] > 1
    spot, owner, mean_dbm = codes(spot[shared]), owner[shared], mean_dbm[shared]
    offset_db, pairs = np.zeros(devices), np.bincount(owner, None, devices)
    for _ in range(_ROUNDS * shared.any()):
        level_dbm = np.bincount(spot, mean_dbm - offset_db[owner]) / np.bincount(spot)
        offset_db = np.bincount(owner, mean_dbm - level_dbm[spot], devices) / (pairs + PRIOR_PAIRS)
    return survey.readings.shifted(np.median(offset_db[device]) - offset_db[device])
