"""What the survey leads one to expect in each cell, laid out so that scoring scans is a few matrix products."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Annotated, NamedTuple, Self

import numpy as np

from radiotread.core.arrays import Bytes, Floats, Ints, offsets_of, ranges
from radiotread.core.stored import FLOORS, stored, within
from radiotread.measurement.features import Features

CELLS = 96  # in a tile: enough to pay for a matrix product, and few enough to share most of their emitters
STRAY = 0.004  # the chance of hearing an emitter where the survey never did
IMPOSSIBLE = -1e6  # a log probability
_KERNELS = np.append(0, np.exp(np.arange(-254, 1) / 12)).astype(np.float32)  # what each byte of a kernel stands for


class Tile(NamedTuple):
    """Up to CELLS neighbouring cells of one floor, or rooms, and the surveyed fingerprints among them."""

    floor: int
    xy: Floats  # (cells, 2)
    prior: Floats  # (2, cells): the `proximity` and `interior` terms
    emitters: Ints  # (n,) those heard here
    pattern: Floats  # (n, cells): the expected z
    presence: Floats  # (n, cells): the expected f, which is the chance of being heard if readings have no age
    level: Floats  # (n, cells): the expected l, when heard
    fingerprints: Floats  # (n, fingerprints): their z
    energy: Floats  # (fingerprints,): their Σz²
    kernel: Floats  # (fingerprints, cells): how much each speaks for each cell


class Sums(NamedTuple):
    """Sums over a scan's readings, each (visits, cells) or (visits, fingerprints)."""

    pattern: Floats  # Σ z·(the cell's unit pattern)
    fingerprints: Floats  # Σ z·(the fingerprint's z)
    levels: Floats  # Σ f·l·μ, where μ is the cell's level
    level: Floats  # Σ f·μ
    squared_level: Floats  # Σ f·μ²
    presence: Floats  # Σ f·log(1 + presence / STRAY)


@stored
@dataclass(frozen=True, eq=False)
class Tiles:
    """All tiles, padded to one size. A visit is one scan at one tile.

    Tile t has the rows `starts[t]:starts[t + 1]` of `table`. The first is blank, and stands for any emitter that is
    not heard there. The columns are those of `Sums`, less `levels`.

    A value is kept in one byte, as a step between the least and the most of its row's part, which makes a map a fifth
    of the size. Rounding when the tiles are made, and not when they are saved, leaves a saved map's answers the same.
    """

    floor: Annotated[Ints, "tiles"]
    size: Annotated[Ints, "tiles"]  # the cells that exist
    xy: Annotated[Floats, "tiles", CELLS, 2]
    prior: Annotated[Floats, 2, "tiles", CELLS]
    audible: Annotated[Floats, "tiles", CELLS]  # Σ presence
    energy: Annotated[Floats, "tiles", "fingerprints"]
    kernel_steps: Annotated[Bytes, "tiles", "fingerprints", CELLS]
    starts: Annotated[Ints, "tiles + 1"]
    emitter: Annotated[Ints, "rows"]  # -1 in a blank row
    steps: Annotated[Bytes, "rows", "fingerprints + 3 CELLS"]  # the parts: pattern, fingerprints, level and presence
    scales: Annotated[Floats, "rows", 4, 2]  # each part's least value and step
    emitter_count: int

    @classmethod
    def of(cls, tiles: Sequence[Tile], emitter_count: int) -> Self:
        """Each tile's pattern must be scaled as the likelihood wants it."""
        count, width = len(tiles), max(len(tile.energy) for tile in tiles)
        starts = offsets_of(np.array([len(tile.emitters) + 1 for tile in tiles]))
        packed = cls(
            np.array([tile.floor for tile in tiles]),
            np.array([len(tile.xy) for tile in tiles]),
            np.array([np.pad(tile.xy, [(0, CELLS - len(tile.xy)), (0, 0)], "edge") for tile in tiles]),
            np.zeros((2, count, CELLS), np.float32),
            np.zeros((count, CELLS), np.float32),
            np.zeros((count, width), np.float32),
            np.zeros((count, width, CELLS), np.uint8),
            starts,
            np.concatenate([np.append(-1, tile.emitters) for tile in tiles]).astype(np.int32),
            np.zeros((starts[-1], width + 3 * CELLS), np.uint8),
            np.zeros((starts[-1], 4, 2), np.float32),
            emitter_count,
        )
        packed.prior[-1] = IMPOSSIBLE
        for number, tile in enumerate(tiles):
            own, cells = tile.kernel.shape
            packed.prior[:, number, :cells], packed.audible[number, :cells] = tile.prior, tile.presence.sum(0)
            packed.kernel_steps[number, :own, :cells] = np.searchsorted((_KERNELS[1:] + _KERNELS[:-1]) / 2, tile.kernel)
            rows = slice(starts[number] + 1, starts[number + 1])
            parts = tile.pattern, tile.fingerprints, tile.level, np.log1p(tile.presence / STRAY)
            for part, (values, steps) in enumerate(zip(parts, packed._parts(packed.steps[rows]), strict=True)):
                steps[:, : values.shape[1]], packed.scales[rows, part] = _rounded(values)
            # With the energy of the unrounded fingerprints, a scan's distance from its like could be negative.
            rounded = packed.steps[rows, CELLS : CELLS + own] * packed.scales[rows, 1, 1:] + packed.scales[rows, 1, :1]
            packed.energy[number, :own] = tile.energy + (rounded**2 - tile.fingerprints**2).sum(0)
        return packed

    def __len__(self) -> int:
        return len(self.floor)

    def table(self, tiles: Sequence[int]) -> Floats:
        """(rows, fingerprints + 4 CELLS), in which at least these tiles' rows are filled in. One scan needs few."""
        table, missing = self._expanded
        for number in missing.intersection(tiles):
            rows = slice(*self.starts[number : number + 2])
            pattern, fingerprints, level, squared, presence = (table[rows, columns] for columns in self._columns)
            parts = zip((pattern, fingerprints, level, presence), self._parts(self.steps[rows]), strict=True)
            for part, (values, steps) in enumerate(parts):
                np.add(steps * self.scales[rows, part, 1:], self.scales[rows, part, :1], values)
            np.square(level, squared)
            missing.discard(number)
        return table

    @cached_property
    def kernel(self) -> Floats:
        return _KERNELS.take(self.kernel_steps)

    @cached_property
    def exists(self) -> Ints:
        """The numbers of the cells that are no padding. Cell c of tile t is t · CELLS + c."""
        return np.flatnonzero(np.arange(CELLS) < self.size[:, None])

    def expected(self, number: int) -> tuple[Ints, Floats, Floats]:
        """A tile's emitters, and their presence and level as (emitters, CELLS)."""
        rows, (*_, level, _, presence) = slice(self.starts[number] + 1, self.starts[number + 1]), self._columns
        table = self.table([number])
        return self.emitter[rows], STRAY * np.expm1(table[rows, presence]), table[rows, level]

    def sums(self, features: Features, scan: Ints, tile: Ints) -> Sums:
        """Visits to the same tile must stand together."""
        pattern, fingerprints, level, squared, presence = self._columns
        whole = self.table(tile.tolist())
        if len(features.readings) == 1:
            # A lone scan takes only the rows that it needs.
            rows = self._slots.take(tile, 0).take(features.readings.emitter, 1) + self.starts.take(tile)[:, None]
            by_pattern, by_freshness, by_level = (features.columns @ whole.take(rows, 0)).swapaxes(0, 1)
        else:
            by_pattern = by_freshness = np.empty((len(scan), presence.stop), np.float32)
            by_level = np.empty((len(scan), level.stop), np.float32)
            for visits, number in _runs(tile):
                table = whole[self.starts[number] : self.starts[number + 1]]
                z, f, fl = self._spread_out(features, scan[visits], number)
                np.matmul(z, table[:, : level.start], by_pattern[visits, : level.start])
                np.matmul(f, table[:, level.start :], by_freshness[visits, level.start :])
                np.matmul(fl, table[:, level], by_level[visits, level])
        return Sums(
            by_pattern[:, pattern],
            by_pattern[:, fingerprints],
            by_level[:, level],
            by_freshness[:, level],
            by_freshness[:, squared],
            by_freshness[:, presence],
        )

    def smoothed(self, votes: Floats, tile: Ints, lone: bool) -> Floats:
        """(visits, CELLS), from the (visits, fingerprints) votes of the tiles' fingerprints."""
        if lone:
            density: Floats = (votes[:, None] @ self.kernel.take(tile, 0))[:, 0]
            return density
        density = np.empty((len(tile), CELLS), np.float32)
        for visits, number in _runs(tile):
            np.matmul(votes[visits], self.kernel[number], density[visits])
        return density

    def _spread_out(self, features: Features, scans: Ints, number: int) -> Floats:
        """(3, scans, rows of the tile)."""
        readings, rows = features.readings, self.starts[number + 1] - self.starts[number]
        counts = readings.counts.take(scans)
        picked = ranges(readings.offsets.take(scans), counts)
        dense = np.zeros((3, len(scans) * rows), np.float32)
        places = np.arange(0, dense.shape[1], rows).repeat(counts)
        places += self._slots[number].take(readings.emitter.take(picked))
        for matrix, values in zip(dense, features.columns, strict=True):
            matrix[places] = values.take(picked)
        return dense.reshape(3, len(scans), rows)

    def _parts(self, steps: Bytes) -> list[Bytes]:
        return np.split(steps, [CELLS, steps.shape[1] - 2 * CELLS, steps.shape[1] - CELLS], 1)

    @cached_property
    def _expanded(self) -> tuple[Floats, set[int]]:
        """The table, which takes no memory until it is written to, and the tiles that it lacks."""
        return np.zeros((len(self.steps), self.steps.shape[1] + CELLS), np.float32), set(range(len(self)))

    @cached_property
    def _columns(self) -> list[slice]:
        widths = np.array([CELLS, self.energy.shape[1], CELLS, CELLS, CELLS])
        return [slice(*span) for span in pairwise(offsets_of(widths).tolist())]

    @cached_property
    def _slots(self) -> Ints:
        """(tiles, emitters): each emitter's row in each tile, counted from the blank one."""
        counts = np.diff(self.starts)
        slots = np.zeros((len(self), self.emitter_count + 1), np.min_scalar_type(counts.max()))
        slots[np.arange(len(self)).repeat(counts), self.emitter] = ranges(np.zeros_like(counts), counts)
        return slots

    def invariants(self) -> Iterator[bool]:
        yield len(self.starts) == len(self) + 1 > 1 and self.steps.shape[1] == self.energy.shape[1] + 3 * CELLS
        yield self.starts[0] == 0 and self.starts[-1] == len(self.emitter) and bool((np.diff(self.starts) > 0).all())
        yield within(self.size, 1, CELLS) and within(self.emitter, -1, self.emitter_count - 1)
        yield within(self.audible, 0, 1e9) and within(self.energy, 0, 1e9) and within(self.scales, -1e4, 1e4)
        yield within(self.floor, -FLOORS, FLOORS)


def _rounded(values: Floats) -> tuple[Floats, Floats]:
    """Each row as whole steps from 0 to 255, and its least value and step. A row of fingerprints starts at 0, which
    its padding must be."""
    least = values.min(1, initial=0)
    step = (values.max(1, initial=0) - least) / 255
    return np.rint((values - least[:, None]) / np.maximum(step, 1e-30)[:, None]), np.column_stack([least, step])


def _runs(tile: Ints) -> Iterator[tuple[slice, int]]:
    starts = np.flatnonzero(np.diff(tile, prepend=-1)).tolist()
    return ((slice(start, stop), int(tile[start])) for start, stop in pairwise([*starts, len(tile)]))
