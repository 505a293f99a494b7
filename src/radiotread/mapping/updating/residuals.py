"""How each emitter was heard at some places, against how the map expects it there."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from radiotread.core.arrays import Bools, Floats, Ints, distinct, group_quantile, members
from radiotread.core.readings import Readings
from radiotread.mapping.training.grid import stacked
from radiotread.measurement.features import freshness
from radiotread.measurement.model import MeasurementModel
from radiotread.measurement.tiles import CELLS

_AUDIBLE_DB = 6.0  # above a device's faintest readings


@dataclass(frozen=True, eq=False)
class Pairs:
    """Every (scan, emitter) that was heard, or that the map expects where the scan is."""

    scan: Ints
    emitter: Ints
    freshness: Floats  # 0 if not heard
    rss_dbm: Floats
    presence: Floats
    nearby: Floats  # the most presence anywhere on the tile
    expected_dbm: Floats

    @classmethod
    def of(cls, model: MeasurementModel, readings: Readings, xy: Floats, floor: Ints) -> "Pairs":
        parts, tiles = [], model.tiles
        places = stacked(tiles.xy.reshape(-1, 2), tiles.floor.repeat(CELLS))[tiles.exists]
        number, cell = np.divmod(tiles.exists[KDTree(places).query(stacked(xy, floor))[1]], CELLS)
        for rows in members(number):
            (mapped, chance, level), here, cells = tiles.expected(number[rows[0]]), readings[rows], cell[rows]
            emitters = np.union1d(mapped, here.emitter)
            tables = np.zeros((5, len(rows), len(emitters)), np.float32)
            fresh, rss_dbm, presence, nearby, expected_dbm = tables
            at, known = (here.row, emitters.searchsorted(here.emitter)), emitters.searchsorted(mapped)
            fresh[at], rss_dbm[at] = freshness(here.age_ms), here.rss_dbm
            presence[:, known], nearby[:, known] = chance[:, cells].T, chance.max(1)
            expected_dbm[:, known] = level[:, cells].T
            expected_dbm += model.reference_dbm
            i, j = np.nonzero((fresh > 0) | (presence > 0.2))
            parts.append((rows[i], emitters[j], *tables[:, i, j]))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True, eq=False)
class Residuals:
    """(devices, emitters) sums of how each emitter was heard, against how the map expects it."""

    offset_db: Floats
    expected: Floats  # times that it should have been heard
    met: Floats  # and was, which gives the levels compared
    heard: Floats
    stray: Floats  # where the map has nothing like it
    excess_db: Floats
    scatter_db: Floats  # about the map
    range_db: Floats  # about its own mean
    voters: Ints  # for each emitter

    @classmethod
    def of(cls, pairs: Pairs, emitter: Ints, device: Ints, devices: int, voter: Ints, suspect: Bools) -> "Residuals":
        size, device, voter = len(suspect), device[pairs.scan], voter[pairs.scan]
        heard, residual_db = pairs.freshness > 0, pairs.rss_dbm - pairs.expected_dbm
        faintest_dbm = np.nan_to_num(group_quantile(device[heard], pairs.rss_dbm[heard], devices, 0.05))[device]
        offset_db = np.zeros(devices)
        # Only emitters expected well above a device's limit are compared: the rest show when they happen to be loud.
        for _ in range(3):
            audible = (pairs.presence > 0.2) & (pairs.expected_dbm + offset_db[device] > faintest_dbm + _AUDIBLE_DB)
            steady = audible & heard & ~suspect[emitter]
            offset_db = np.nan_to_num(group_quantile(device[steady], residual_db[steady], devices))
        residual_db = residual_db - offset_db[device]

        def summed(values: Floats) -> Floats:
            return np.bincount(device * size + emitter, values, devices * size).reshape(devices, size)

        weight = pairs.freshness * audible
        compared = summed(weight)

        def moments(values: Floats) -> tuple[Floats, Floats]:
            mean, square = (summed(weight * values.astype(float) ** power) / (compared + 1e-9) for power in (1, 2))
            return mean, np.sqrt(np.abs(square - mean**2))

        (excess_db, scatter_db), (_, range_db) = moments(residual_db), moments(pairs.rss_dbm)
        loud = pairs.freshness * (pairs.rss_dbm > faintest_dbm + _AUDIBLE_DB)
        stray = loud * ((pairs.nearby < 0.1) | (residual_db > 20))
        telling = audible | (loud > 0)
        voters = hearers(emitter[telling], voter[telling], size)
        expected = summed(pairs.presence * audible)
        return cls(offset_db, expected, compared, summed(loud), summed(stray), excess_db, scatter_db, range_db, voters)


def hearers(emitter: Ints, party: Ints, emitters: int) -> Ints:
    """How many parties heard each emitter, from the emitter and the party of each reading."""
    return np.bincount(distinct(party * emitters + emitter) % emitters, minlength=emitters)
