"""A map's rasters, extended over the ground that an update added."""

import numpy as np
from scipy.spatial import KDTree

from radiotread.core.places import CELL_M, Leeway, Places, cell_keys
from radiotread.mapping.naming import REACH_M, places
from radiotread.mapping.training.grid import Grid
from radiotread.radio_map import RadioMap, Samples

_DRIFT = 0.4  # of the way from the survey
_MOST_DRIFT = 3.0  # times the typical error


def leeway(radio_map: RadioMap, samples: Samples) -> Leeway:
    """Ground that an update added drifts with its distance from the survey."""
    origin, most_m = radio_map.rooms.origin, _MOST_DRIFT * radio_map.layers[0].calibration.typical_error_m
    keys, metres = [], []
    for level in np.unique(samples.corrected_floor[samples.weight > 0]).tolist():
        here = (samples.weight > 0) & (samples.corrected_floor == level)
        cells = Grid(origin, CELL_M, REACH_M).cells(samples.corrected_xy[here])
        floor = np.full(len(cells), level)
        gap_m = np.asarray(KDTree(samples.corrected_xy[here & samples.surveyed]).query(cells)[0])
        keys.append(cell_keys(cells - origin, floor))
        metres.append((_DRIFT * (gap_m - 2)).clip(0, most_m))
    order = np.argsort(np.concatenate(keys))
    return Leeway(origin, np.concatenate(keys)[order], np.concatenate(metres)[order].astype(np.float32))


def rooms(radio_map: RadioMap, samples: Samples) -> Places:
    """A venue's rooms extend over new ground. Names that came from labels stay where they were."""
    drawn = [floor.level for floor in radio_map.venue.floors if floor.rooms]
    rows = (samples.weight > 0) & (samples.surveyed | np.isin(samples.corrected_floor, drawn))
    return places(samples.corrected_xy[rows], samples.corrected_floor[rows], samples.scans.room[rows], radio_map.venue)
