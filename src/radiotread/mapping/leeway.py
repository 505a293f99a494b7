"""How far a map's own geometry is in doubt, as a raster."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from radiotread.core.arrays import OFF_BORDERS_M, Floats, members
from radiotread.core.places import CELL_M, DEVIATIONS, Leeway, cell_keys
from radiotread.mapping.training.grid import Grid
from radiotread.radio_map import Layer, Samples

LEAST_M = 0.25  # no label is surer


def leeway(samples: Samples, deviation_m: Floats, layers: Sequence[Layer]) -> Leeway | None:
    """Wherever a fix can fall, from the standard deviation of the nearest sample's position."""
    if not ((deviation_m > LEAST_M) & (samples.weight > 0)).any():
        return None
    xy, floor, deviation_m = (
        column[samples.weight > 0] for column in (samples.corrected_xy, samples.corrected_floor, deviation_m)
    )
    reach_m = 2 * max(layer.settings["reach_m"] for layer in layers)
    grid, parts = Grid(xy[0] + OFF_BORDERS_M, max(CELL_M, reach_m / 8), max(reach_m, CELL_M)), []
    for rows in members(floor):
        if len(doubted := rows[deviation_m[rows] > LEAST_M]):
            cells = grid.cells(xy[doubted])
            keys = cell_keys((cells - grid.origin) * (CELL_M / grid.step_m), floor[rows[0]])
            parts.append((keys, DEVIATIONS * deviation_m[rows[KDTree(xy[rows]).query(cells)[1]]]))
    keys, metres = map(np.concatenate, zip(*parts, strict=True))
    return Leeway(grid.origin, np.sort(keys), metres[keys.argsort()].astype(np.float32), grid.step_m)
