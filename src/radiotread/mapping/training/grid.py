"""The cells that a device may be placed in: a grid near the surveyed places, cut into tiles."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from radiotread.core.arrays import OFF_BORDERS_M, Floats, Ints, distinct
from radiotread.measurement.model import FEW_TILES
from radiotread.measurement.tiles import CELLS

STEPS = (0.25, 0.6)  # in resolutions: the finest worth having, and the coarsest that costs no accuracy
_FULL = 0.8  # of a tile, on average


@dataclass(frozen=True, eq=False)
class Grid:
    origin: Floats
    step_m: float
    reach_m: float  # from a sample to the farthest cell
    resolution_m: float = 0.0

    @classmethod
    def suiting(cls, xy: Floats, floor: Ints, resolution_m: float, reach_m: float) -> Self:
        """A small site gets as fine a grid as can be searched whole."""
        # The grid starts from the data, so that moving the origin changes nothing.
        origin = np.quantile(xy, 0.5, axis=0, method="lower") + OFF_BORDERS_M
        coarse = cls(origin, STEPS[1] * resolution_m, reach_m)
        cells = sum(len(coarse.cells(xy[floor == level])) for level in np.unique(floor))
        step_m = coarse.step_m * np.sqrt(cells / (_FULL * FEW_TILES * CELLS))
        return cls(origin, float(np.clip(step_m, STEPS[0] * resolution_m, coarse.step_m)), reach_m, resolution_m)

    def index(self, xy: Floats, parts: int = 1) -> Ints:
        """Of each position's cell, or of its part if each side is cut in `parts`."""
        index: Ints = np.round((xy - self.origin) * (parts / self.step_m)).astype(np.int64)
        return index

    def cells(self, xy: Floats) -> Floats:
        """The centres of the cells within reach of some places on one floor."""
        index, span = self.index(xy), int(np.ceil(self.reach_m / self.step_m))
        low = index.min(0) - span
        height = index[:, 1].max() + span + 1 - low[1]
        keys = distinct((index - low) @ [height, 1])
        for stride in (height, 1):
            keys = distinct(keys[:, None] + np.arange(-span, span + 1) * stride)
        cells = self.origin + (np.column_stack(np.divmod(keys, height)) + low) * self.step_m
        near: Floats = cells[
            KDTree(xy, balanced_tree=False).query(cells, distance_upper_bound=2 * self.reach_m)[0] <= self.reach_m
        ]
        return near

    def tiles(self, xy: Floats, floor: Ints) -> list[tuple[int, Floats]]:
        """The floor and the cell centres of each tile."""
        levels = np.unique(floor).tolist()
        return [tile for level in levels for tile in self.split(level, self.cells(xy[floor == level]))]

    def split(self, level: int, cells: Floats) -> list[tuple[int, Floats]]:
        return [(level, self.origin + part * self.step_m) for part in _split(self.index(cells))]


def stacked(xy: Floats, floor: Ints, storey_m: float = 1e6) -> Floats:
    """Points in space. By default floors are so far apart that nothing is near across them."""
    return np.column_stack([xy, floor * storey_m])


def _split(index: Ints) -> list[Ints]:
    """Cut across the longer side, at a wide gap if there is one, until every part fits a tile."""
    axis = np.ptp(index, axis=0).argmax()
    index = index[np.argsort(index[:, axis], kind="stable")]
    gaps = np.diff(index[:, axis], prepend=index[0, axis])
    parts = -(-len(index) // CELLS)
    cut = int(gaps.argmax()) if gaps.max() > 10 else len(index) * (parts // 2) // parts
    return _split(index[:cut]) + _split(index[cut:]) if cut else [index]
