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
    """What the cues need of each reading, and of each scan."""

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
        length = np.sqrt(np.sqrt(readings.reduce(np.add, pattern * pattern, 1.0)))
        return cls(readings, freshness, pattern / readings.spread(length), length)

    @cached_property
    def level(self) -> Floats:
        return self.freshness * (self.readings.rss_dbm - FAINT_DBM)

    @cached_property
    def level_sum(self) -> Floats:
        return self.readings.reduce(np.add, self.level)

    @cached_property
    def count(self) -> Floats:
        return self.readings.reduce(np.add, self.freshness) + 1e-3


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
        slots = np.full(emitters, len(self.emitters), np.int32)
        slots[self.emitters] = np.arange(len(self.emitters))
        return slots


class Scorer:
    """A tile with a blend folded into its tables, so that a batch of scans costs a few matrix products."""

    def __init__(self, tile: Tile, blend: Blend, emitters: int) -> None:
        self.slots, self.width = tile.slots(emitters), len(tile.emitters) + 1
        self.blend, self.energy = blend, tile.energy
        self.inverse_length = 1 / np.sqrt(tile.energy)
        # A cell that few samples pin down has a dull pattern, which can match nothing closely.
        self.allowance = _ALLOWANCE * _PATTERN_SHARPNESS * (blend.direction + blend.distance) * tile.variance
        self.pattern = _with_blank_row(tile.pattern)
        presence, self.level = _with_blank_row(tile.presence), _with_blank_row(tile.level)
        # Which emitters are heard counts, and not how many: that depends on the phone.
        self.per_reading = blend.presence * np.log1p(presence / _STRAY)
        self.crowding = blend.presence * np.log(presence.sum(0) + 2)
        self.per_reading -= blend.level / (2 * _LEVEL_VARIANCE) * self.level**2

    def scores(self, features: Features, rows: Ints, picked: Ints) -> tuple[Floats, Floats]:
        """(scans, cells) log-likelihoods, up to a constant for each scan, and how many dB each scan reads above its
        best cell. `picked` are the readings of `rows`."""
        blend, readings, size = self.blend, features.readings, len(rows) * self.width
        places = np.arange(0, size, self.width).repeat(readings.counts[rows])
        places += self.slots.take(readings.emitter.take(picked))

        def dense(values: Floats) -> Floats:
            matrix = np.zeros(size, np.float32)
            matrix[places] = values.take(picked)
            return matrix.reshape(len(rows), -1)

        inverse = 1 / features.pattern_length[rows, None]
        product = dense(features.pattern) @ self.pattern
        scores: Floats = product * (blend.direction * self.inverse_length + blend.distance * inverse)
        scores -= (blend.distance / 2 * inverse) * self.energy
        scores *= _PATTERN_SHARPNESS * inverse
        freshness, count = dense(features.freshness), features.count[rows, None]
        gain_db = (features.level_sum[rows, None] - freshness @ self.level) / count
        levels = freshness @ self.per_reading - count * self.crowding
        levels += blend.level / _LEVEL_VARIANCE * (dense(features.level) @ self.level)
        # The level cue forgives a phone's gain, and the gain cue charges for it again.
        levels += (blend.level - blend.gain) / (2 * _LEVEL_VARIANCE) * count * gain_db**2
        # Readings of one scan are far from independent.
        scores += levels / np.sqrt(count) + self.allowance
        return scores, gain_db[np.arange(len(rows)), scores.argmax(1)]


def _with_blank_row(table: Floats) -> Floats:
    padded = np.zeros((len(table) + 1, table.shape[1]), np.float32)
    padded[:-1] = table
    return padded
