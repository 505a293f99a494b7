"""A raster of each floor that tells, for many positions at once, what the map knows of the ground there."""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy.spatial import KDTree

from radiotread.core.arrays import Floats, Ints
from radiotread.core.venue import Floor
from radiotread.models.cues import TILE_CELLS
from radiotread.models.fields import Fields
from radiotread.radio_map import RadioMap

_PAGE_BITS = 5
_PAGE = 2**_PAGE_BITS
_PIXEL_M = 0.5
_MARGIN_M = 12.0
_PATH_M = 1.5  # how far to the side of a surveyor others walk
_UNTRODDEN_COST = 0.06
_WALL_COST = 1.0
_CORNER_M, _ANYWHERE = 1.4, 0.3


class Terrain:
    """Positions are x + iy about `origin`, and a storey is an index into `levels`.

    For each pixel: `cost` is minus the log-likelihood of walking a metre there, `turning` the log-likelihood of turning
    there, and `nearest` each layer's nearest cell. Pixels are kept in pages, and only near the survey, so memory
    follows the surveyed area and not its bounds. The first page stands for everywhere else.
    """

    def __init__(self, radio_map: RadioMap, models: Sequence[Fields]) -> None:
        tiles = [tile for model in models for tile in model.tiles]
        cells = np.concatenate([tile.xy for tile in tiles])
        page_m = _PAGE * _PIXEL_M
        self.levels = np.unique([tile.floor for tile in tiles])
        self.origin = cells.min(0) - _MARGIN_M - page_m
        self._shape = ((cells.max(0) - self.origin + _MARGIN_M) // page_m + 2).astype(int).tolist()
        self._pages = np.zeros((len(self.levels), *self._shape), np.int32)
        within = (np.mgrid[:_PAGE, :_PAGE].reshape(2, -1).T + 0.5) * _PIXEL_M
        around = _MARGIN_M * (np.mgrid[:3, :3].reshape(2, -1).T - 1)
        samples, corners = radio_map.samples, radio_map.gait.corners
        tables = [np.full((2 + len(models), _PAGE**2), -1, np.float32)]
        for storey, level in enumerate(self.levels.tolist()):
            here = np.concatenate([tile.xy for tile in tiles if tile.floor == level])
            pages = np.unique((here[:, None] + around - self.origin).reshape(-1, 2) // page_m, axis=0).astype(int)
            self._pages[storey, *pages.T] = sum(table.shape[1] for table in tables) + _PAGE**2 * np.arange(len(pages))
            pixels = (self.origin + pages[:, None] * page_m + within).reshape(-1, 2)
            trodden = samples.corrected_xy[samples.corrected_floor == level]
            corner_m = _distance_m(pixels, corners[corners[:, 2] == level, :2])
            columns = [
                _cost(pixels, trodden, radio_map.venue.floor(level)),
                np.log1p(np.exp(-0.5 * (corner_m / _CORNER_M) ** 2) / _ANYWHERE),
                *(_nearest_cells(pixels, model, level) for model in models),
            ]
            tables.append(np.array(columns, np.float32))
        table = np.concatenate(tables, 1)
        self.cost, self.turning, self.nearest = table[0], table[1], table[2:].astype(np.int32)
        self.cost[: _PAGE**2], self.turning[: _PAGE**2] = self.cost.max(), 0

    def pixels(self, position: Floats, storey: Ints) -> Ints:
        width, height = self._shape
        x = (position.real * (1 / _PIXEL_M)).clip(0, width * _PAGE - 1).astype(np.int32)
        y = (position.imag * (1 / _PIXEL_M)).clip(0, height * _PAGE - 1).astype(np.int32)
        page = self._pages.take((storey * width + (x >> _PAGE_BITS)) * height + (y >> _PAGE_BITS))
        pixels: Ints = page + ((x & (_PAGE - 1)) << _PAGE_BITS) + (y & (_PAGE - 1))
        return pixels


def _distance_m(pixels: Floats, places: Floats) -> Floats:
    return np.minimum(KDTree(places).query(pixels, distance_upper_bound=_MARGIN_M)[0], _MARGIN_M)


def _cost(pixels: Floats, trodden: Floats, floor: Floor) -> Floats:
    """People mostly walk where the surveyors did, and never through walls."""
    places = np.unique(trodden.round(), axis=0)
    spacing_m = np.median(np.minimum(KDTree(places).query(places, [2])[0], _MARGIN_M))
    away_m = _distance_m(pixels, trodden)
    cost: Floats = _UNTRODDEN_COST * np.log1p((away_m / max(_PATH_M, 0.6 * spacing_m)) ** 3)
    if floor.walkable is not None:
        # Ground that a surveyor stood on can be stood on, whatever the plan says.
        cost += _WALL_COST * (~shapely.intersects_xy(floor.walkable, *pixels.T) & (away_m > _PIXEL_M))
    return cost


def _nearest_cells(pixels: Floats, fields: Fields, level: int) -> Ints:
    """Tile number * TILE_CELLS + cell, or -1."""
    here = [(i, tile) for i, tile in enumerate(fields.tiles) if tile.floor == level]
    numbers = np.concatenate([*(i * TILE_CELLS + np.arange(len(tile.xy)) for i, tile in here), [-1]])
    tree = KDTree(np.concatenate([np.empty((0, 2)), *(tile.xy for _, tile in here)]))
    nearest: Ints = numbers[tree.query(pixels, distance_upper_bound=_MARGIN_M)[1]]
    return nearest
