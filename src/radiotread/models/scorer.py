"""Scoring scans against the cells of one tile."""

from typing import NamedTuple

import numpy as np

from radiotread.core.arrays import Floats, Ints
from radiotread.models.cues import Features, Tile

_STRAY = 0.004  # the chance of hearing an emitter where the survey never did
_LEVEL_VARIANCE = 36.0
_ALLOWANCE = 0.25
_PATTERN_SHARPNESS = 60.0  # brings the pattern cues to the scale of the others, so that weights are near 1


class Scored(NamedTuple):
    cells: Floats  # (scans, blends, cells) log-likelihoods, up to a constant for each scan
    best: Floats  # (scans, 3) at the first blend's best cell: its score, the patterns' cosine, and the gain in dB


class Scorer:
    """A tile with some blends folded into one table, so that a batch of scans costs three matrix products."""

    def __init__(self, tile: Tile, blends: Floats, emitters: int) -> None:
        direction, distance, presence, level, gain = blends.T[:, :, None]
        size, self.cells = tile.pattern.shape
        # The last row stands for the emitters that are not heard here.
        self.slots = np.full(emitters, size, np.min_scalar_type(size))
        self.slots[tile.emitters] = np.arange(size)
        self.inverse_length = 1 / np.sqrt(tile.energy)
        self.direction = _PATTERN_SHARPNESS * direction * self.inverse_length
        self.distance, self.half_energy = _PATTERN_SHARPNESS * distance, tile.energy / 2
        # A cell that few samples pin down has a dull pattern, which can match nothing closely.
        self.allowance = _ALLOWANCE * _PATTERN_SHARPNESS * (direction + distance) * tile.variance
        self.level_weight = level / _LEVEL_VARIANCE
        # The level cue forgives a phone's gain, and the gain cue charges for it again.
        self.gain_weight = gain / (2 * _LEVEL_VARIANCE)
        # Which emitters are heard counts, and not how many: that depends on the phone.
        self.stray = presence * -np.log(tile.presence.sum(0) + 2)
        heard = np.log(tile.presence * (1 / _STRAY) + 1)
        table = np.zeros((size + 1, 2 + len(blends), self.cells), np.float32)
        table[:-1, 0], table[:-1, 1] = tile.pattern, tile.level
        table[:-1, 2:] = presence * heard[:, None] - self.level_weight / 2 * tile.level[:, None] ** 2
        self.table = table.reshape(size + 1, -1)

    def scored(self, features: Features, rows: Ints | slice, picked: Ints | slice) -> Scored:
        """`picked` are the readings of `rows`."""
        (inverse, count, level_sum), width = features.totals[:, rows, None, None], self.cells
        table, (pattern, freshness, level) = self._operands(features, rows, picked)
        product, levels = (pattern @ table[:, :width])[:, None], (level @ table[:, width : 2 * width])[:, None]
        sums = (freshness @ table[:, width:]).reshape(len(count), -1, width)

        gain_db = (level_sum - sums[:, :1]) / count
        root = np.sqrt(count)  # readings of one scan are far from independent
        squared_gain = root * gain_db**2
        cells = (sums[:, 1:] + self.level_weight * levels) / root + root * self.stray
        cells += self.level_weight / 2 * squared_gain + self.allowance
        cells += inverse * (product * self.direction + self.distance * inverse * (product - self.half_energy))
        # The gain is read where the scan fits best if its gain costs nothing. Else it would hide at the map's edge.
        at = np.arange(len(count)), 0, cells[:, 0].argmax(1)
        best = np.array([cells[at], product[at] * self.inverse_length[at[2]] * inverse[:, 0, 0], gain_db[at]]).T
        return Scored(cells - self.gain_weight * squared_gain, best)

    def _operands(self, features: Features, rows: Ints | slice, picked: Ints | slice) -> tuple[Floats, list[Floats]]:
        """One scan takes the table's rows that it needs. Several are spread out to match the table."""
        counts, slots = features.readings.counts[rows], self.slots.take(features.readings.emitter[picked])
        columns = [values[picked] for values in (features.pattern, features.freshness, features.level)]
        if len(counts) == 1:
            return self.table.take(slots, 0), [values[None] for values in columns]
        dense = np.zeros((3, len(counts) * len(self.table)), np.float32)
        places = slots + np.arange(0, dense.shape[1], len(self.table)).repeat(counts)
        for matrix, values in zip(dense, columns, strict=True):
            matrix[places] = values
        return self.table, list(dense.reshape(3, len(counts), -1))
