"""Weighted k nearest neighbours, the usual baseline."""

import numpy as np
from scipy.sparse import csr_array

from radiotread.core.arrays import Floats, Ints, codes, firsts
from radiotread.core.errors import RadiotreadError
from radiotread.core.model import Learnt
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.papers.wknn.neighbours import MOST_NEIGHBOURS, Neighbours, above_unheard


def wknn(survey: Scans, venue: Venue, seed: int, *, k: int = 4) -> Learnt:
    """Samples with the same label make one reference point."""
    if not 1 <= k <= MOST_NEIGHBOURS:
        raise RadiotreadError(f"k must be from 1 to {MOST_NEIGHBOURS}, not {k}")
    model = reference_points(survey, survey.xy, k, unheard_dbm(survey))
    return Learnt(model, survey.xy, survey.floor, np.ones(len(survey)), {"neighbours": k})


def reference_points(survey: Scans, xy: Floats, neighbours: int, unheard: float) -> Neighbours:
    """The mean fingerprint of the samples at each distinct floor and position, given a position for each sample."""
    point = codes(survey.floor, *xy.T)
    first = firsts(point)
    means = (averaging(point) @ above_unheard(survey.readings, len(survey.emitters), unheard)).tocoo()
    fingerprints = Readings.from_rows(len(first), means.row, means.col, means.data + unheard)
    return Neighbours(fingerprints, xy[first], survey.floor[first], len(survey.emitters), unheard, neighbours)


def averaging(code: Ints) -> csr_array:
    """The matrix that takes the mean of the rows under each distinct code."""
    _, group, sizes = np.unique(code, return_inverse=True, return_counts=True)
    return csr_array((1 / sizes[group], (group, np.arange(len(code)))), (len(sizes), len(code)))


def unheard_dbm(survey: Scans) -> float:
    """What stands for silence: the surfacing paper's -90 dBm, but lower for Bluetooth, which is often weaker."""
    return -105.0 if survey.bluetooth.any() else -90.0


def faintest_dbm(survey: Scans) -> float:
    """What stands for silence on these receivers: just under all but a hundredth of their readings."""
    return float(np.quantile(survey.readings.rss_dbm, 0.01)) - 1
