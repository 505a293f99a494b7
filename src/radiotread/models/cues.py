"""The kinds of evidence that a scan gives about each cell of a tile. docs/method.md derives them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from radiotread.core.arrays import Floats, Ints
from radiotread.core.readings import Readings

FAINT_DBM = -92.0  # what an emitter is expected to read where it is hardly ever heard
_SILENT_DBM = -105.0
_STRAY = 0.004  # the chance of hearing an emitter where the survey never did
_LEVEL_VARIANCE = 36.0
_ALLOWANCE = 0.25
_PATTERN_SHARPNESS = 60.0  # brings the pattern cues to the scale of the others, so that weights are near 1


class Blend(NamedTuple):
    """The weight of each cue in a cell's score."""

    direction: float = 1.0
    distance: float = 0.8
    presence: float = 0.5
    level: float = 0.5
    gain: float = 0.15


def strength(rss_dbm: Floats) -> Floats:
    """A power of the height above silence: strong readings say more about place than weak ones."""
    height = np.maximum(rss_dbm - _SILENT_DBM, 0.01) * 0.02
    powered: Floats = height * np.sqrt(height)
    return powered


@dataclass(frozen=True, eq=False)
class Features:
    """What the cues need of each reading, and of each scan. No scan may be empty."""

    readings: Readings
    freshness: Floats
    pattern: Floats
    pattern_length: Floats

    @classmethod
    def of(cls, readings: Readings, emphasis: Floats, memory_ms: float) -> Self:
        freshness = np.exp(np.maximum(readings.age_ms * (-0.5 / memory_ms), -10))
        # That an emitter was heard stays true for longer than how loud it was.
        pattern = strength(readings.rss_dbm) * freshness * freshness * emphasis.take(readings.emitter)
        # Half-way to unit length: a loud phone is mostly evened out, and a loud place still shows.
        length = np.sqrt(np.sqrt(np.add.reduceat(pattern * pattern, readings.offsets[:-1])))
        return cls(readings, freshness, pattern / readings.spread(length), length)

    @cached_property
    def level(self) -> Floats:
        return self.freshness * (self.readings.rss_dbm - FAINT_DBM)

    @cached_property
    def totals(self) -> Floats:
        """For each scan: 1 / pattern_length, and the sums of freshness and level."""
        starts = self.readings.offsets[:-1]
        return np.array(
            [1 / self.pattern_length, *(np.add.reduceat(each, starts) for each in (self.freshness, self.level))]
        )


@dataclass(frozen=True, eq=False)
class Tile:
    """Some neighbouring cells of one floor. The tables have a row for each emitter that is heard there."""

    floor: int
    xy: Floats
    emitters: Ints
    pattern: Floats  # the expected pattern, times the inverse of the covariance of patterns about it
    energy: Floats  # for each cell, that times the expected pattern
    presence: Floats  # the expected freshness: the chance of being heard, where readings have no age
    level: Floats  # dB above FAINT_DBM, when heard
    variance: Floats  # for each cell, the share of the fields' variance that the samples leave open

    def slots(self, emitters: int) -> Ints:
        """The table row of every emitter in the map; one past the end for those not heard here."""
        slots = np.full(emitters, len(self.emitters), np.intp)
        slots[self.emitters] = np.arange(len(self.emitters))
        return slots


class Scored(NamedTuple):
    cells: Floats  # (scans, cells) log-likelihoods, up to a constant for each scan
    best: Floats  # (scans, 3) at the best cell: its score, the cosine of the patterns, and the scan's gain in dB


class Scorer:
    """A tile with a blend folded into its tables, so that a batch of scans costs three matrix products."""

    def __init__(self, tile: Tile, blend: Blend, emitters: int) -> None:
        self.slots, self.width = tile.slots(emitters), len(tile.emitters) + 1
        pattern, presence, level = map(_with_blank_row, (tile.pattern, tile.presence, tile.level))
        self.inverse_length = 1 / np.sqrt(tile.energy)
        self.direction = _PATTERN_SHARPNESS * blend.direction * self.inverse_length
        self.distance, self.half_energy = _PATTERN_SHARPNESS * blend.distance, tile.energy / 2
        # A cell that few samples pin down has a dull pattern, which can match nothing closely.
        self.allowance = _ALLOWANCE * _PATTERN_SHARPNESS * (blend.direction + blend.distance) * tile.variance
        # Which emitters are heard counts, and not how many: that depends on the phone.
        heard = np.log((presence + _STRAY) / (_STRAY * (presence.sum(0) + 2)))
        self.level_weight = blend.level / _LEVEL_VARIANCE
        self.pattern, self.level = pattern, level
        self.per_reading = blend.presence * heard - self.level_weight / 2 * level**2
        self.stray = self.per_reading[-1].copy()
        self.per_reading -= self.stray
        # The level cue forgives a phone's gain, and the gain cue charges for it again.
        self.gain_weight = blend.gain / (2 * _LEVEL_VARIANCE)

    def scored(self, features: Features, rows: Ints, picked: Ints | slice) -> Scored:
        """`picked` are the readings of `rows`."""
        readings, size = features.readings, len(rows)
        places = self.slots.take(readings.emitter[picked])
        if size > 1:
            places = places + np.arange(0, size * self.width, self.width).repeat(readings.counts[rows])
        dense = np.zeros((3, size * self.width), np.float32)
        for matrix, values in zip(dense, (features.pattern, features.freshness, features.level), strict=True):
            matrix[places] = values[picked]
        dense = dense.reshape(3 * size, -1)
        product, levels = dense[:size] @ self.pattern, dense[size:] @ self.level
        inverse, count, level_sum = features.totals[:, rows, None]

        gain_db = (level_sum - levels[:size]) / count
        cells = dense[size : 2 * size] @ self.per_reading + self.level_weight * levels[size:]
        root = np.sqrt(count)  # readings of one scan are far from independent
        squared_gain = root * gain_db**2
        cells = cells / root + root * self.stray + self.level_weight / 2 * squared_gain + self.allowance
        cells += inverse * (product * self.direction + self.distance * inverse * (product - self.half_energy))
        # The gain is read where the scan fits best if its gain costs nothing. Else it would hide at the map's edge.
        at = np.arange(size), cells.argmax(1)
        best = np.array([cells[at], product[at] * self.inverse_length[at[1]] * inverse[:, 0], gain_db[at]]).T
        return Scored(cells - self.gain_weight * squared_gain, best)


def _with_blank_row(table: Floats) -> Floats:
    padded = np.zeros((len(table) + 1, table.shape[1]), np.float32)
    padded[:-1] = table
    return padded
