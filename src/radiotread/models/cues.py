"""The kinds of evidence that a scan gives about each cell of a tile. docs/method.md derives them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from radiotread.core.arrays import Floats, Ints
from radiotread.core.readings import Readings

TILE_CELLS = 96
FAINT_DBM = -92.0  # what an emitter is expected to read where it is hardly ever heard
_SILENT_DBM = -105.0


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


def freshness(age_ms: Floats, memory_ms: float) -> Floats:
    """How much it still counts that an emitter was heard."""
    fresh: Floats = np.exp(np.maximum(age_ms * (-0.5 / memory_ms), -10))
    return fresh


@dataclass(frozen=True, eq=False)
class Features:
    """What the cues need of each reading, and of each scan. No scan may be empty."""

    readings: Readings
    freshness: Floats
    pattern: Floats
    pattern_length: Floats

    @classmethod
    def of(cls, readings: Readings, emphasis: Floats, memory_ms: float) -> Self:
        fresh = freshness(readings.age_ms, memory_ms)
        # That an emitter was heard stays true for longer than how loud it was.
        pattern = strength(readings.rss_dbm) * fresh * fresh * emphasis.take(readings.emitter)
        # Half-way to unit length: a loud phone is mostly evened out, and a loud place still shows.
        length = np.sqrt(np.sqrt(np.add.reduceat(pattern * pattern, readings.offsets[:-1])))
        return cls(readings, fresh, pattern / readings.spread(length), length)

    @cached_property
    def columns(self) -> Floats:
        """For each reading: its pattern, its freshness, and its level times that."""
        return np.array([self.pattern, self.freshness, self.freshness * (self.readings.rss_dbm - FAINT_DBM)])

    @cached_property
    def totals(self) -> Floats:
        """For each scan: 1 / pattern_length, and the sums of freshness and level."""
        sums = np.add.reduceat(self.columns[1:], self.readings.offsets[:-1], 1)
        return np.concatenate([1 / self.pattern_length[None], sums])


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
