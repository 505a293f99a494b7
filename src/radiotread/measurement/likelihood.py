"""The terms of a cell's log posterior, and their weights."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from radiotread.core.arrays import Floats, Ints
from radiotread.core.stored import stored, within
from radiotread.measurement.features import Features
from radiotread.measurement.tiles import CELLS, Tiles

UNSURVEYED_EMITTERS = 2.0  # that a scan may hear anywhere, besides those expected
LEAST_VARIANCE_DB2 = 4.0  # a still receiver's levels waver by about 2 dB
LEAST_DISTANCE = 1e-3  # between the patterns of two scans at one spot
LEAST_VOTES = 1e-4  # of the best cell's: what a cell gets that no fingerprint speaks for


@stored
class Weights(NamedTuple):
    """log p(cell | scan) = Σ weight · term + a constant. These are the usual weights; each survey fits its own."""

    pattern: float = 9.0
    presence: float = 0.85
    shape: float = 2.9
    level: float = 1.5
    neighbours: float = 0.27
    proximity: float = 4.5
    interior: float = 2.4

    def invariants(self) -> Iterator[bool]:
        yield within(np.array(self), 1e-3, 1e4)


def terms(tiles: Tiles, observed: Features, scan: Ints, tile: Ints) -> tuple[Floats, Floats]:
    """The (7, visits, CELLS) terms, and the (visits, CELLS) offsets b, of each scan at each tile.

    Sums run over the scan's readings, and n = Σf. A cell expects the pattern m, the presence p and the level μ, and
    x is the pattern of a surveyed fingerprint. Readings err together, so n of them count as √n.

        pattern    = √n · zᵀΣ⁻¹m / (|z| · √(mᵀΣ⁻¹m))          von Mises-Fisher: does the scan point the cell's way?
        presence   = Σ f · log((STRAY + p) / (Σp + 2)) / √n    multinomial: are these the emitters heard here?
        shape      = -log(v - b² + 4)                          Student's t, for a device with any offset
        level      = -log(v + 4)                               Student's t, for a device with none
        neighbours = log Σ kernel(x, cell) / distance(z, x)⁶   a kernel density over the survey itself

    Here b = Σ f·(l - μ) / n, v = Σ f·(l - μ)² / n, and distance = |z - x|² / (|z|² + |x|²). The level terms ask only
    about what was heard, so a dead emitter costs them nothing. The last two terms are the tile's prior.
    """
    sums, lone = tiles.sums(observed, scan, tile), len(observed.readings) == 1
    totals = observed.totals[:, 0].tolist() if lone else observed.totals.take(scan, 1)[..., None]
    energy, count, level_sum, squared_sum = totals
    found = np.empty((len(Weights._fields), len(scan), CELLS), np.float32)
    pattern, presence, shape, level, neighbours = found[:5]

    np.multiply(sums.pattern, (count / energy) ** 0.5, pattern)

    audible = np.log(tiles.audible.take(tile, 0) + UNSURVEYED_EMITTERS)
    np.multiply(sums.presence - count * audible, count**-0.5, presence)

    offset_db = (level_sum - sums.level) / count
    np.divide(sums.squared_level - 2 * sums.levels + (squared_sum + LEAST_VARIANCE_DB2 * count), count, level)
    np.subtract(level, offset_db * offset_db, shape)

    nearness = 1 / (1 + LEAST_DISTANCE - 2 * sums.fingerprints / (tiles.energy.take(tile, 0) + energy))
    nearness *= nearness
    votes = tiles.smoothed(nearness * nearness * nearness, tile, lone)
    np.add(votes, LEAST_VOTES * (votes.max(initial=1) if lone else _most(votes, scan)), neighbours)

    np.log(found[2:5], found[2:5])
    found[2:4] *= -1
    tiles.prior.take(tile, 1, found[5:], "clip")
    return found, offset_db


def _most(votes: Floats, scan: Ints) -> Floats:
    """(visits, 1): the most that any cell gets from each visit's scan."""
    most = np.ones(scan.max() + 1, np.float32)
    np.maximum.at(most, scan, votes.max(1))
    return most.take(scan)[:, None]
