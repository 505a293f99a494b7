"""The cells that a device may be placed in: a grid near the surveyed places, cut into tiles."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from radiotread.core.arrays import OFF_BORDERS_M, Floats, Ints, codes, distinct, firsts, members, offsets_of
from radiotread.models.cues import TILE_CELLS
from radiotread.models.fields import Fields

_STEPS_M = (0.5, 1.0, 2.0)
_FEW_CELLS = 1500  # a small venue can afford a finer grid
_REACH_M = (2.0, 6.0)


@dataclass(frozen=True, eq=False)
class Grid:
    origin: Floats
    step_m: float
    reach_m: float

    @classmethod
    def suiting(cls, xy: Floats, floor: Ints) -> Self:
        # The grid starts from the data, so that moving the origin changes nothing.
        origin = np.quantile(xy, 0.5, axis=0, method="lower") + OFF_BORDERS_M
        first = firsts(codes(floor, *np.round(xy - origin).T))
        places = stacked(xy[first], floor[first])
        spacing_m = np.median(KDTree(places).query(places, [2])[0])
        coarse = cls(origin, _STEPS_M[-1], float(np.clip(0.75 * spacing_m, *_REACH_M)))
        area_m2 = sum(len(cells) for _, cells in coarse.tiles(xy, floor)) * coarse.step_m**2
        step_m = next((step for step in _STEPS_M if area_m2 / step**2 <= _FEW_CELLS), coarse.step_m)
        return cls(origin, step_m, coarse.reach_m)

    def index(self, xy: Floats) -> Ints:
        index: Ints = np.round((xy - self.origin) / self.step_m).astype(np.int64)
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
        return [
            (level, self.origin + part * self.step_m)
            for level in np.unique(floor).tolist()
            for part in _split(self.index(self.cells(xy[floor == level])))
        ]


def stacked(xy: Floats, floor: Ints, storey_m: float = 1e6) -> Floats:
    """Points in space. By default floors are so far apart that nothing is near across them."""
    return np.column_stack([xy, floor * storey_m])


def nearest_cells(fields: Fields, xy: Floats, floor: Ints) -> Iterator[tuple[int, Ints, Ints]]:
    """The number of each tile that is nearest to some positions, their rows, and its nearest cell to each."""
    sizes = [len(tile.xy) for tile in fields.tiles]
    cells = stacked(np.concatenate([tile.xy for tile in fields.tiles]), fields.floors.repeat(sizes))
    cell, starts = np.asarray(KDTree(cells).query(stacked(xy, floor))[1]), offsets_of(np.array(sizes))
    owner = starts.searchsorted(cell, "right") - 1
    for rows in members(owner):
        yield int(owner[rows[0]]), rows, cell[rows] - starts[owner[rows[0]]]


def _split(index: Ints) -> list[Ints]:
    """Cut across the longer side, at a wide gap if there is one, until every part fits a tile."""
    axis = np.ptp(index, axis=0).argmax()
    index = index[np.argsort(index[:, axis], kind="stable")]
    gaps = np.diff(index[:, axis], prepend=index[0, axis])
    parts = -(-len(index) // TILE_CELLS)
    cut = int(gaps.argmax()) if gaps.max() > 10 else len(index) * (parts // 2) // parts
    return _split(index[:cut]) + _split(index[cut:]) if cut else [index]
