"""Whether the crowd went to enough places to learn an emitter from."""

import numpy as np
from scipy.spatial import KDTree

from radiotread.core.arrays import Bools, Floats, codes, firsts
from radiotread.mapping.training.grid import stacked
from radiotread.mapping.updating.crowd import Crowd
from radiotread.mapping.updating.growing import Grown
from radiotread.radio_map import Samples

_CELL_M, _VISITED_M, _AROUND_M = 2.0, 4.0, 20.0
_ENOUGH = 0.8


def covered(old: Samples, crowd: Crowd, at: Grown) -> Bools:
    """The emitters around whose hearers the crowd visited most of the surveyed ground.

    Any other would be mapped as silent wherever the crowd did not go, and would draw fixes to where it did.
    """
    readings, places = crowd.scans.readings[crowd.open], stacked(at.labels.xy, at.labels.floor)[crowd.open]
    ground = stacked(old.corrected_xy, old.corrected_floor)[old.weight > 0]
    ground = ground[firsts(codes(*(ground // _CELL_M).T))]
    visited = np.isfinite(KDTree(places).query(ground, distance_upper_bound=_VISITED_M)[0])

    def around(cells: Floats) -> Floats:
        return np.asarray(KDTree(cells).query_ball_point(places, _AROUND_M, return_length=True)) + 1

    share = np.where(at.beyond[crowd.open], 1, around(ground[visited]) / around(ground))
    enough: Bools = np.bincount(readings.emitter, readings.spread(share - _ENOUGH), len(old.scans.emitters)) > 0
    return enough
