"""The default model: signal fields on a grid, searched coarse to fine."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from radiotread.core.arrays import Floats, Ints
from radiotread.core.model import Estimates
from radiotread.core.readings import Readings
from radiotread.models.cues import FAINT_DBM, TILE_CELLS, Blend, Features, Tile
from radiotread.models.outlines import Outlines
from radiotread.models.scorer import IMPOSSIBLE, Scorer

_RIVAL_SHARE = 0.8  # a tile is searched if its outline scores this share of the best
_ODD_GAIN_DB = 9.0
_BATCH = 4096


class Scores(NamedTuple):
    """For each scan, a shortlist of tiles and the log-likelihood of each of their cells."""

    tiles: Ints  # (scans, tiles)
    cells: Floats  # (scans, tiles, cells); IMPOSSIBLE where there is no cell or it was not searched
    match: Floats  # the cosine of the scan's pattern and its best cell's
    gain_db: Floats  # how much higher than the map the scan reads at its best cell


@dataclass(frozen=True, eq=False)
class Fields:
    tiles: tuple[Tile, ...]
    outline: Floats  # (emitters, tiles): the most that an emitter takes of any cell's unit pattern
    emphasis: Floats
    memory_ms: float
    step_m: float
    blend: Blend

    def estimate(self, readings: Readings) -> Estimates:
        if len(readings) <= _BATCH:
            return self.summary(self.scores(readings))
        # Scans from one part of the map go together, so that a tile is fetched from memory for many at once.
        order = np.argsort(self.homes[readings.emitter[readings.largest(readings.rss_dbm)]], kind="stable")
        estimates = Estimates.blank(len(readings))
        for rows in np.array_split(order, -(-len(order) // _BATCH)):
            estimates.fill(rows, self.estimate(readings[rows]))
        return estimates

    def surface(self, emitter: int) -> tuple[Floats, Ints, Floats]:
        parts = [np.empty((0, 4))]
        for tile in self.tiles:
            for row in np.flatnonzero(tile.emitters == emitter):
                cells = np.column_stack([tile.xy, np.full(len(tile.xy), tile.floor), FAINT_DBM + tile.level[row]])
                parts.append(cells[tile.presence[row] > 0.05])
        cells = np.concatenate(parts)
        return cells[:, :2], cells[:, 2].astype(int), cells[:, 3]

    def scores(self, readings: Readings, share: float = _RIVAL_SHARE, tries: int = 2) -> Scores:
        """A scan that reads far above or below the map is scored again with that gain removed."""
        scores = self._scores_as_read(readings, share)
        odd = np.flatnonzero(np.abs(scores.gain_db) > _ODD_GAIN_DB)
        if tries and len(odd):
            gain_db = scores.gain_db[odd]
            again = self.scores(readings[odd].shifted(-gain_db), share, tries - 1)
            for column, values in zip(scores, again, strict=True):
                column[odd] = values
            scores.gain_db[odd] += gain_db
        return scores

    def scores_by_cue(self, readings: Readings) -> Scores:
        """With `cells` for each cue at a weight of 1, along a first axis."""
        units = np.eye(len(self.blend), dtype=np.float32)
        return self._search(readings, _RIVAL_SHARE, Scorer(self.tiles, units, len(self.emphasis)))

    def _scores_as_read(self, readings: Readings, share: float) -> Scores:
        tiles, cells, match, gain_db = self._search(readings, share, self._scorer)
        return Scores(tiles, cells[0], match, gain_db)

    def _search(self, readings: Readings, share: float, scorer: Scorer) -> Scores:
        features = Features.of(readings, self.emphasis, self.memory_ms)
        tiles, bounds = self._outlines.shortlist(features)
        row, rank = (bounds >= share * bounds[:, :1]).nonzero()
        order = tiles[row, rank].argsort(kind="stable")
        visit = row, rank = row[order], rank[order]
        scored = scorer.scored(features, row, tiles[visit])
        cells = np.full((scored.cells.shape[1], *tiles.shape, TILE_CELLS), IMPOSSIBLE, np.float32)
        best = np.full((*tiles.shape, 3), IMPOSSIBLE, np.float32)
        cells[:, row, rank], best[visit] = scored.cells.swapaxes(0, 1), scored.best
        _, match, gain_db = best[np.arange(len(best)), best[..., 0].argmax(1)].T
        return Scores(tiles, cells, match, gain_db)

    def summary(self, scores: Scores) -> Estimates:
        """The likeliest floor, and the mean and spread of the posterior on it."""
        scans = np.arange(len(scores.tiles))
        # The cut-off keeps the exponential clear of denormal numbers, which are slow.
        posterior = np.exp(np.maximum(scores.cells - scores.cells.max((1, 2), keepdims=True), -60))
        moments = (posterior[:, :, None] @ self._moments[scores.tiles])[:, :, 0].astype(float)
        mass, floors = moments[..., 0], self.floors[scores.tiles]
        together = floors[:, :, None] == floors[:, None]
        best = (together * mass[:, None]).sum(2).argmax(1)
        on_floor = together[scans, best]
        floor_mass = (mass * on_floor).sum(1)
        share = on_floor / floor_mass[:, None]
        centres = self._centres[scores.tiles]
        xy = (share[..., None] * (mass[..., None] * centres + moments[..., 1:3])).sum(1)
        away = centres - xy[:, None]
        squares = moments[..., 3] + (away * (2 * moments[..., 1:3] + mass[..., None] * away)).sum(2)
        spread_m = np.sqrt(np.abs((share * squares).sum(1)))
        return Estimates(xy, floors[scans, best], floor_mass / mass.sum(1), spread_m, scores.match)

    def cell_xy(self, tile: Ints, cell: Ints) -> Floats:
        xy: Floats = self._centres[tile] + self._moments[tile, cell, 1:3]
        return xy

    @cached_property
    def floors(self) -> Ints:
        return np.array([tile.floor for tile in self.tiles])

    @cached_property
    def _outlines(self) -> Outlines:
        return Outlines(self.outline)

    @cached_property
    def homes(self) -> Ints:
        """The tile where each emitter stands out most."""
        homes: Ints = self.outline.argmax(1)
        return homes

    @cached_property
    def _centres(self) -> Floats:
        return np.array([tile.xy.mean(0) for tile in self.tiles])

    @cached_property
    def _moments(self) -> Floats:
        """1, x, y and x² + y² of each cell, about its tile's centre so that float32 will do."""
        moments = np.zeros((len(self.tiles), TILE_CELLS, 4), np.float32)
        for table, tile, centre in zip(moments, self.tiles, self._centres, strict=True):
            xy = tile.xy - centre
            table[: len(xy)] = np.column_stack([np.ones(len(xy)), xy, (xy**2).sum(1)])
        return moments

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.tiles, np.array([self.blend], np.float32), len(self.emphasis))
