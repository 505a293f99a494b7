"""The part of a map that new data can bear on. An update looks at nothing else."""

from dataclasses import replace

import numpy as np

from radiotread.core.arrays import Ints
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.mapping.training.offsets import LOUD_DB
from radiotread.mapping.updating.layers import around
from radiotread.radio_map import Layer, Samples


def district(samples: Samples, new: Scans, layer: Layer) -> Ints:
    """The samples around the new labels, and around those samples that share a loud emitter with the new scans."""
    old, counted = samples.believed, samples.weight > 0
    loud = np.bincount(_loud(new.readings).emitter, minlength=len(old.emitters)) > 0
    shared = np.flatnonzero(counted & old.hearing(loud))
    shared = shared[replace(old[shared], readings=_loud(old.readings[shared])).hearing(loud)]
    points = np.column_stack([old.xy, old.floor])
    seeds = np.vstack([points[shared], np.column_stack([new.xy, new.floor])[new.labelled]])
    return np.flatnonzero(counted & around(points, seeds, layer))


def _loud(readings: Readings) -> Readings:
    return readings.where(readings.rss_dbm >= readings.spread(readings.reduce(np.maximum, readings.rss_dbm) - LOUD_DB))
