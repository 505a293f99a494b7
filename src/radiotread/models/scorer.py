"""Scoring scans against the cells of tiles. A visit is one scan at one tile."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from radiotread.core.arrays import Floats, Ints, ranges
from radiotread.models.cues import TILE_CELLS, Features, Tile

IMPOSSIBLE = -1e9
_STRAY = 0.004  # the chance of hearing an emitter where the survey never did
_LEVEL_VARIANCE = 36.0
_ALLOWANCE = 0.25
_PATTERN_SHARPNESS = 60.0  # brings the pattern cues to the scale of the others, so that weights are near 1


class Scored(NamedTuple):
    cells: Floats  # (visits, blends, cells) log-likelihoods, up to a constant for each scan
    best: Floats  # (visits, 3) at the first blend's best cell: its score, the patterns' cosine, and the gain in dB


class _Operands(NamedTuple):
    """Some visits to one tile: their pattern, freshness and level, with a column for each row of the table."""

    visits: slice
    features: Floats
    table: Floats


class Scorer:
    """Some blends are folded into a table for each tile, so that its visits cost three matrix products.

    A table is made on first use, so that a process that locates one scan prepares only the tiles it needs.
    """

    def __init__(self, tiles: Sequence[Tile], blends: Floats, emitters: int) -> None:
        self.tiles, self.tables = tiles, dict[int, Floats]()
        direction, distance, self.presence, level, gain = blends.T[:, :, None]
        self.direction, self.distance = _PATTERN_SHARPNESS * direction, _PATTERN_SHARPNESS * distance
        # The level cue forgives a phone's gain, and the gain cue charges for it again.
        self.level, self.gain = level / (2 * _LEVEL_VARIANCE), gain / (2 * _LEVEL_VARIANCE)
        # Each emitter's row in each table. Row 0 is blank, for those not heard there.
        self.slots = np.zeros((len(tiles), emitters), np.min_scalar_type(emitters))
        self.constants = np.zeros((5, len(tiles), len(blends), TILE_CELLS), np.float32)

    def scored(self, features: Features, row: Ints, tile: Ints) -> Scored:
        """Of each scan at each tile. Visits to the same tile must stand together."""
        sums = np.empty((len(row), 3 + len(self.level), TILE_CELLS), np.float32)
        columns = sums.reshape(len(row), sums.shape[1] * TILE_CELLS)
        for visits, (pattern, freshness, level), table in self._operands(features, row, tile):
            np.matmul(pattern, table[:, :TILE_CELLS], sums[visits, 0])
            np.matmul(level, table[:, TILE_CELLS : 2 * TILE_CELLS], sums[visits, 1])
            np.matmul(freshness, table[:, TILE_CELLS:], columns[visits, 2 * TILE_CELLS :])
        product, levels, expected_level, per_reading = sums[:, :1], sums[:, 1:2], sums[:, 2:3], sums[:, 3:]
        inverse, count, level_sum = features.totals.take(row, 1)[..., None, None]
        inverse_length, direction, half_energy, stray, allowance = self.constants.take(tile, 1)

        gain_db = (level_sum - expected_level) / count
        root = np.sqrt(count)  # readings of one scan are far from independent
        squared_gain = root * gain_db**2
        cells = per_reading / root + root * stray + self.level * (levels * (2 / root) + squared_gain) + allowance
        cells += inverse * (product * direction + self.distance * inverse * (product - half_energy))
        # The gain is read where the scan fits best if its gain costs nothing. Else it would hide at the map's edge.
        at = np.arange(len(row)), 0, cells[:, 0].argmax(1)
        best = np.array([cells[at], product[at] * inverse_length[at] * inverse[:, 0, 0], gain_db[at]]).T
        return Scored(cells - self.gain * squared_gain, best)

    def _operands(self, features: Features, row: Ints, tile: Ints) -> Iterator[_Operands]:
        """A lone scan takes the rows of the table that it needs. Several are spread out to match the table."""
        readings = features.readings
        starts = [0, *((tile[1:] != tile[:-1]).nonzero()[0] + 1).tolist(), len(tile)] if len(tile) else []
        for start, stop in pairwise(starts):
            table, slots = self._table(number := int(tile[start])), self.slots[number]
            if stop - start == 1:
                own = slice(readings.offsets[row[start]], readings.offsets[row[start] + 1])
                rows = table.take(slots.take(readings.emitter[own]), 0)
                yield _Operands(slice(start, stop), features.columns[:, None, own], rows)
                continue
            counts = readings.counts.take(row[start:stop])
            picked = ranges(readings.offsets.take(row[start:stop]), counts)
            dense = np.zeros((3, len(counts) * len(table)), np.float32)
            places = slots.take(readings.emitter.take(picked)) + np.arange(0, dense.shape[1], len(table)).repeat(counts)
            for matrix, values in zip(dense, features.columns, strict=True):
                matrix[places] = values.take(picked)
            yield _Operands(slice(start, stop), dense.reshape(3, len(counts), -1), table)

    def _table(self, number: int) -> Floats:
        if number not in self.tables:
            tile = self.tiles[number]
            size, cells = tile.pattern.shape
            self.slots[number, tile.emitters] = np.arange(1, size + 1)
            inverse_length, direction, half_energy, stray, allowance = self.constants[:, number, :, :cells]
            inverse_length[:], half_energy[:] = 1 / np.sqrt(tile.energy), tile.energy / 2
            direction[:] = self.direction / np.sqrt(tile.energy)
            # Which emitters are heard counts, and not how many: that depends on the phone.
            stray[:] = self.presence * -np.log(tile.presence.sum(0) + 2)
            heard = np.log(tile.presence * (1 / _STRAY) + 1)
            # A cell that few samples pin down has a dull pattern, which can match nothing closely.
            allowance[:] = _ALLOWANCE * (self.direction + self.distance) * tile.variance
            self.constants[-1, number, :, cells:] = IMPOSSIBLE
            table = np.zeros((size + 1, 2 + len(self.level), TILE_CELLS), np.float32)
            table[1:, 0, :cells], table[1:, 1, :cells] = tile.pattern, tile.level
            table[1:, 2:, :cells] = self.presence * heard[:, None] - self.level * tile.level[:, None] ** 2
            self.tables[number] = table.reshape(size + 1, -1)
        return self.tables[number]
