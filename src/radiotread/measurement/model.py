"""The measurement model: for each scan, a posterior over the cells, and the chance that it is from none of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np

from radiotread.core.arrays import Floats, Ints
from radiotread.core.model import Estimates, Model
from radiotread.core.readings import Readings
from radiotread.core.stored import SITE_M, within
from radiotread.measurement.features import Features, features
from radiotread.measurement.likelihood import Weights, terms
from radiotread.measurement.shortlist import Outlines
from radiotread.measurement.tiles import CELLS, IMPOSSIBLE, Tiles

SEARCH_DEPTH = 1.7  # a tile is searched if its bound is within this / √n of the best, as a share, for n readings
FEW_TILES = 12  # so small a map is searched whole
ODD_OFFSET_DB, ODD_OFFSET_NATS = 11.0, 3.0  # one phone in twenty reads this far from the others
_LEAST_READINGS = 45  # a scan with fewer is searched no deeper, which would cost much and find little
_BATCH = 2048


class Scores(NamedTuple):
    """For each scan, the tiles searched and the log posterior of their cells, up to a constant."""

    tiles: Ints  # (scans, tiles)
    cells: Floats  # (scans, tiles, CELLS); about IMPOSSIBLE where there is no cell or it was not searched
    odds: Floats  # of each against the best
    fit: Floats  # (scans, terms): the posterior mean of each

    @classmethod
    def of(cls, tiles: Ints, scan: Ints, rank: Ints, terms: Floats, weights: Floats) -> Self:
        """From the (terms, visits, CELLS) terms of each scan `scan[v]` at the tile `tiles[scan[v], rank[v]]`."""
        cells = np.full((*tiles.shape, CELLS), IMPOSSIBLE, np.float32)
        cells[scan, rank] = (weights @ terms.reshape(len(terms), -1)).reshape(-1, CELLS)
        cells -= cells.max((1, 2), keepdims=True)
        odds = np.exp(np.maximum(cells, -60))  # clear of denormal numbers, which are slow
        sums = np.zeros((*tiles.shape, len(terms)), np.float32)
        sums[scan, rank] = (terms.swapaxes(0, 1) @ odds[scan, rank, :, None])[..., 0]
        return cls(tiles, cells, odds, sums.sum(1) / odds.sum((1, 2))[:, None])


@dataclass(frozen=True, eq=False)
class MeasurementModel(Model):
    """With the `terms` of `likelihood`, and their posterior means as a scan's fit,

    p(cell | scan, on the map) ∝ exp(weights · terms)
    logit p(off the map | scan) = novelty · (fit, 1)
    """

    tiles: Tiles
    outline: Annotated[Floats, "emitters", "tiles"]  # the most that an emitter takes of any cell's unit pattern
    reference_dbm: float  # the level expected of an emitter where the survey never heard it
    step_m: float
    weights: Weights
    novelty: Annotated[Floats, len(Weights._fields) + 1]

    def estimate(self, readings: Readings) -> Estimates:
        if len(readings) <= _BATCH:
            return self.summary(self.scores(readings))
        # Scans from one part of the map go together, so that a tile is fetched from memory for many at once.
        order = np.argsort(self._homes[readings.emitter[readings.largest(readings.rss_dbm)]], kind="stable")
        estimates = Estimates.blank(len(readings))
        for rows in np.array_split(order, -(-len(order) // _BATCH)):
            estimates.fill(rows, self.estimate(readings[rows]))
        return estimates

    def surface(self, emitter: int) -> tuple[Floats, Ints, Floats]:
        tiles, parts = self.tiles, [np.empty((0, 4))]
        for number in tiles.starts.searchsorted(np.flatnonzero(tiles.emitter == emitter), "right") - 1:
            emitters, presence, level = tiles.expected(number)
            dbm, heard = self.reference_dbm + level[emitters == emitter][0], presence[emitters == emitter][0] > 0.05
            parts.append(np.column_stack([tiles.xy[number], np.full(CELLS, tiles.floor[number]), dbm])[heard])
        cells = np.concatenate(parts)
        return cells[:, :2], cells[:, 2].astype(int), cells[:, 3]

    def suits(self, emitter_count: int) -> bool:
        return self.tiles.emitter_count == emitter_count

    def scores(self, readings: Readings, depth: float = SEARCH_DEPTH, tries: int = 2) -> Scores:
        """A scan that reads far above or below the map is scored again without that offset, in case it fits better."""
        observed = features(readings, self.reference_dbm)
        tiles, scan, rank = self.visits(observed, depth)
        found, offset_db = terms(self.tiles, observed, scan, tiles[scan, rank])
        scores = Scores.of(tiles, scan, rank, found, self._weights)
        if tries:
            # It is read where the scan fits best by the terms that ignore it. Else it would hide at the map's edge.
            blind = (self._blind_weights @ found.reshape(len(found), -1)).reshape(-1, CELLS)
            at = np.arange(len(scan)), blind.argmax(1)
            best = np.full((*tiles.shape, 2), IMPOSSIBLE, np.float32)
            best[scan, rank, 0], best[scan, rank, 1] = blind[at], offset_db[at]
            offset_db = best[np.arange(len(tiles)), best[..., 0].argmax(1), 1]
            if len(odd := (np.abs(offset_db) > ODD_OFFSET_DB).nonzero()[0]):
                again = self.scores(readings[odd].shifted(-offset_db[odd]), depth, tries - 1)
                better = (again.fit - scores.fit[odd]) @ self._weights > ODD_OFFSET_NATS
                for column, values in zip(scores, again, strict=True):
                    column[odd[better]] = values[better]
        return scores

    def visits(self, observed: Features, depth: float) -> tuple[Ints, Ints, Ints]:
        """Each scan's (scans, ranks) tiles, and the scan and rank of those to search, in order of tiles."""
        scans, count = len(observed.readings), len(self.tiles)
        if count <= FEW_TILES:
            rank, scan = np.divmod(np.arange(scans * count), scans)
            return np.arange(count)[None].repeat(scans, 0), scan, rank
        tiles, bounds = self._outlines.shortlist(observed)
        share = 1 - depth / np.sqrt(np.maximum(observed.totals[1, :, None], _LEAST_READINGS))
        scan, rank = (bounds >= share * bounds[:, :1]).nonzero()
        if scans == 1:
            return tiles, scan, rank
        order = tiles[scan, rank].argsort(kind="stable")
        return tiles, scan[order], rank[order]

    def off_map(self, scores: Scores) -> Floats:
        probability: Floats = 0.5 + 0.5 * np.tanh(0.5 * (scores.fit @ self.novelty[:-1] + self.novelty[-1]))
        return probability

    def summary(self, scores: Scores) -> Estimates:
        """The likeliest floor, and the mean and spread of the posterior on it."""
        tiles, (local, to_site, origin) = scores.tiles, self._moments
        moments = (scores.odds[:, :, None] @ local.take(tiles, 0) @ to_site.take(tiles, 0))[:, :, 0]
        floors = self.tiles.floor.take(tiles)
        by_floor = (floors[:, :, None] == floors[:, None]) @ moments
        best = np.arange(len(tiles)), by_floor[..., 0].argmax(1)
        chosen = by_floor[best]
        mean = chosen[:, 1:] / chosen[:, :1]
        spread_m = np.sqrt(np.abs(mean[:, 2] - mean[:, 0] ** 2 - mean[:, 1] ** 2))
        share = chosen[:, 0] / moments[..., 0].sum(1)
        return Estimates(mean[:, :2] + origin, floors[best], share, spread_m, self.off_map(scores))

    @cached_property
    def _homes(self) -> Ints:
        homes: Ints = self.outline.argmax(1)
        return homes

    @cached_property
    def _weights(self) -> Floats:
        return np.array(self.weights, np.float32)

    @cached_property
    def _blind_weights(self) -> Floats:
        return np.array(self.weights._replace(level=0, neighbours=0), np.float32)

    @cached_property
    def _outlines(self) -> Outlines:
        return Outlines(self.outline)

    @cached_property
    def _moments(self) -> tuple[Floats, Floats, Floats]:
        """1, x, y and x² + y² of each cell about its tile's first, so that float32 will do; the matrices that take
        those to one origin; and that origin."""
        origin = self.tiles.xy[0, 0]
        xy, corner = self.tiles.xy - self.tiles.xy[:, :1], self.tiles.xy[:, 0] - origin
        local = np.dstack([np.ones(xy.shape[:2]), xy, (xy**2).sum(2)]).astype(np.float32)
        to_site = np.eye(4)[None].repeat(len(xy), 0)
        to_site[:, 0, 1:3], to_site[:, 0, 3], to_site[:, 1:3, 3] = corner, (corner**2).sum(1), 2 * corner
        return local, to_site, origin

    def invariants(self) -> Iterator[bool]:
        yield self.outline.shape == (self.tiles.emitter_count, len(self.tiles)) and within(self.outline, 0, 1e6)
        yield 0.01 <= self.step_m <= SITE_M and -300 < self.reference_dbm < 100
