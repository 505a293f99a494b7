"""Why a scan gets no fix."""

from enum import IntEnum

import numpy as np

from radiotread.core.arrays import Ints, Texts
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.radio_map import Layer

LONE_DBM = -80.0  # one emitter heard more faintly than this could be anywhere for tens of metres


class Verdict(IntEnum):
    """How far a scan got, in order."""

    EMPTY = 0
    UNKNOWN = 1
    FOREIGN = 2
    FAINT = 3
    UNMATCHED = 4
    FOUND = 5


FOUND = Verdict.FOUND.value  # NumPy is slow to compare with an enum
REASONS: Texts = np.array(
    [
        "the scan has no usable reading",
        "none of the scan's emitters is on the map",
        "too few of the scan's emitters are on the map",
        "only one weak emitter of the map was heard",
        "the signals match no surveyed place",
        "",
    ],
    object,
)


def known_readings(layer: Layer, scans: Scans) -> tuple[Readings, Ints]:
    """The readings of a layer's emitters, and how many readings of its radio each scan has in all."""
    known = scans.readings.renumbered(scans.numbered_by(layer.index))
    mixed = scans.bluetooth.any() and not scans.bluetooth.all()
    heard = scans.count(scans.bluetooth == layer.bluetooth) if mixed else scans.readings.counts
    return known, np.maximum(heard, known.counts)


def screened(layer: Layer, readings: Readings, heard: Ints) -> Ints:
    """Each scan's verdict before any search."""
    known = readings.counts
    foreign, verdict = known < layer.calibration.least_known_share * heard, np.full(len(known), FOUND)
    if (foreign | (known <= 1)).any():
        # Where most surveyed scans heard one emitter alone, one is as much as a scan can give.
        lone = ((known == 1) & layer.calibration.needs_two).nonzero()[0]
        verdict[lone[readings.rss_dbm[readings.offsets[lone]] < LONE_DBM]] = Verdict.FAINT.value
        verdict[foreign] = Verdict.FOREIGN.value
        verdict[known == 0] = Verdict.UNKNOWN.value
        verdict[heard == 0] = Verdict.EMPTY.value
    return verdict
