"""A raster of each floor that tells, for many positions at once, what the map knows of the ground there."""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy.spatial import KDTree

from radiotread.core.arrays import Floats, Ints
from radiotread.measurement.model import MeasurementModel
from radiotread.measurement.tiles import CELLS
from radiotread.radio_map import RadioMap

PATH_M = 1.5  # how far to the side of a surveyor others walk, and turn
UNTRODDEN_COST = 0.06  # nats a metre, for each factor of e in the cube of the distance from a path
TRODDEN_GAIN = 0.2  # nats a metre on a path, over a walker who keeps to none
WALL_COST = 1.0  # nats a metre
TURNS_ANYWHERE, TURN_COST = 0.3, 0.55  # the odds of a turn away from a surveyor's corner, and the nats that it costs
_PAGE_BITS = 5
_PAGE = 2**_PAGE_BITS
_MOST_PAGES = 1e8  # over the bounds, which only small sites that lie kilometres apart could reach
_PIXELS_IN_A_CELL = 4  # along its side


class Terrain:
    """Positions are x + iy about `origin`, and a storey is an index into `levels`.

    For each pixel, `cost` and `walls` are minus the log-likelihood of walking a metre there, and `turning` the
    log-likelihood of turning there. For each layer, `nearest` is the nearest cell and `beyond` the nats for being
    outside it, one for each cell's width. Pixels are kept in pages, and only near the survey, so memory follows the
    surveyed area and not its bounds. The first page stands for everywhere else.
    """

    def __init__(self, radio_map: RadioMap, models: Sequence[MeasurementModel]) -> None:
        xy = np.concatenate([model.tiles.xy.reshape(-1, 2) for model in models])
        floor = np.concatenate([model.tiles.floor.repeat(CELLS) for model in models])
        self.trodden_share = max(layer.settings["trodden_share"] for layer in radio_map.layers)
        least_m = np.sqrt(np.ptp(xy, axis=0).max() ** 2 * len(np.unique(floor)) / _MOST_PAGES) / _PAGE
        self._pixel_m = max(min(model.step_m for model in models) / _PIXELS_IN_A_CELL, float(least_m))
        page_m = _PAGE * self._pixel_m
        self.levels, self.origin, self._margin_m = np.unique(floor), xy.min(0) - 2 * page_m, page_m / 2
        self._shape = ((xy.max(0) - self.origin) // page_m + 3).astype(int).tolist()
        self._pages = np.zeros((len(self.levels), *self._shape), np.int32)
        within = (np.mgrid[:_PAGE, :_PAGE].reshape(2, -1).T + 0.5) * self._pixel_m
        around = self._margin_m * (np.mgrid[:3, :3].reshape(2, -1).T - 1)
        tables = [np.zeros((3 + 2 * len(models), _PAGE**2), np.float32)]
        for storey, level in enumerate(self.levels.tolist()):
            corners = (xy[floor == level, None] + around - self.origin).reshape(-1, 2)
            pages = np.unique(corners // page_m, axis=0).astype(int)
            self._pages[storey, *pages.T] = sum(table.shape[1] for table in tables) + _PAGE**2 * np.arange(len(pages))
            pixels = (self.origin + pages[:, None] * page_m + within).reshape(-1, 2)
            nearest, beyond = zip(*(self._nearest_cells(pixels, model, level) for model in models), strict=True)
            tables.append(np.array([*self._ground(pixels, radio_map, level), *nearest, *beyond], np.float32))
        table = np.concatenate(tables, 1)
        self.cost, self.walls, self.turning = table[:3]
        self.nearest, self.beyond = table[3 : 3 + len(models)].astype(np.int32), table[3 + len(models) :]
        elsewhere = slice(_PAGE**2)
        self.cost[elsewhere], self.walls[elsewhere] = self.cost.max(), self.walls.max()
        self.turning[elsewhere] = self.turning.min()
        self.nearest[:, elsewhere], self.beyond[:, elsewhere] = -1, self.beyond.max()

    def pixels(self, position: Floats, storey: Ints) -> Ints:
        width, height = self._shape
        x = (position.real * (1 / self._pixel_m)).clip(0, width * _PAGE - 1).astype(np.int32)
        y = (position.imag * (1 / self._pixel_m)).clip(0, height * _PAGE - 1).astype(np.int32)
        page = self._pages.take((storey * width + (x >> _PAGE_BITS)) * height + (y >> _PAGE_BITS))
        pixels: Ints = page + ((x & (_PAGE - 1)) << _PAGE_BITS) + (y & (_PAGE - 1))
        return pixels

    def _distance_m(self, pixels: Floats, places: Floats) -> Floats:
        return np.asarray(KDTree(places).query(pixels, distance_upper_bound=self._margin_m)[0]).clip(max=self._margin_m)

    def _ground(self, pixels: Floats, radio_map: RadioMap, level: int) -> tuple[Floats, Floats, Floats]:
        """People mostly walk and turn where the surveyors did, and never through walls."""
        samples, corners, walkable = radio_map.samples, radio_map.gait.corners, radio_map.venue.floor(level).walkable
        trodden = samples.corrected_xy[samples.corrected_floor == level]
        away_m, places = self._distance_m(pixels, trodden), np.unique(trodden.round(), axis=0)
        spacing_m = np.median(np.minimum(KDTree(places).query(places, [2])[0], self._margin_m))
        cost = UNTRODDEN_COST * np.log1p((away_m / max(PATH_M, 0.6 * spacing_m)) ** 3)
        # Ground that a surveyor stood on can be stood on, whatever the plan says.
        walled = (
            0 * away_m if walkable is None else ~shapely.intersects_xy(walkable, *pixels.T) & (away_m > self._pixel_m)
        )
        corner_m = self._distance_m(pixels, corners[corners[:, 2] == level, :2])
        return (
            cost - TRODDEN_GAIN,
            WALL_COST * walled,
            np.log1p(np.exp(-0.5 * (corner_m / PATH_M) ** 2) / TURNS_ANYWHERE) - TURN_COST * bool(len(corners)),
        )

    def _nearest_cells(self, pixels: Floats, model: MeasurementModel, level: int) -> tuple[Ints, Floats]:
        """The cell is -1 where there is none within the margin."""
        tiles = model.tiles
        here = tiles.exists[tiles.floor[tiles.exists // CELLS] == level]
        away_m, cell = KDTree(tiles.xy.reshape(-1, 2)[here]).query(pixels, distance_upper_bound=self._margin_m)
        return np.append(here, -1)[cell], np.maximum(np.minimum(away_m, self._margin_m) / model.step_m - 0.5**0.5, 0)
