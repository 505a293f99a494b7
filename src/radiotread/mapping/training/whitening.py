"""Networks of one access point fade together, and a body shades a whole side: that is one piece of evidence each."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy import linalg

from radiotread.core.arrays import Floats, Ints, at_most, members, offsets_of
from radiotread.core.tasks import each
from radiotread.mapping.training.samples import TrainingSet
from radiotread.measurement.features import features
from radiotread.measurement.tiles import Tile

SHRINKAGE = 2.5  # a direction of typical noise counts 1 / (1 + this)
_REGION_TILES, _REGION_SAMPLES, _REGION_RANK = 60, 4000, 96


class _Residuals(NamedTuple):
    """Of the samples on one tile, over those of its region's emitters that matter there."""

    region: int
    rows: Ints
    emitters: Ints
    values: Floats


def whitened(tiles: list[Tile], home: Ints, samples: TrainingSet, cell: Ints) -> list[Tile]:
    """Each pattern m becomes Σ⁻¹m / √(mᵀΣ⁻¹m), where Σ is the covariance of the samples about their cells' patterns.

    Σ has a block for each region of tiles, over the emitters whose `home` tile is there, so that a large map is
    whitened as well as a small one.
    """
    regions = max(1, round(len(tiles) / _REGION_TILES))
    region_of_tile = np.arange(len(tiles)) * regions // len(tiles)
    region, rows = region_of_tile[home], at_most(samples.counted, regions * _REGION_SAMPLES)
    residuals = _residuals(tiles, samples[rows], cell[rows], region_of_tile, region)
    directions = np.zeros((samples.emitters, _REGION_RANK), np.float32)
    for emitters, found in each(_directions, ((list(own),) for _, own in groupby(residuals, lambda part: part.region))):
        directions[emitters, : found.shape[1]] = found

    def one(tile: Tile) -> Tile:
        pattern = tile.pattern.copy()
        for rows in members(region[tile.emitters]):
            local = directions[tile.emitters[rows]]
            pattern[rows] -= local @ (local.T @ tile.pattern[rows])
        return tile._replace(pattern=pattern / np.sqrt(np.maximum((pattern * tile.pattern).sum(0), 1e-12)))

    return list(map(one, tiles))


def _residuals(
    tiles: list[Tile], samples: TrainingSet, cell: Ints, region_of_tile: Ints, region: Ints
) -> Iterator[_Residuals]:
    patterns = samples.readings.matrix(features(samples.readings, 0).pattern, samples.emitters)
    starts = offsets_of(np.array([len(tile.xy) for tile in tiles]))
    owner = starts.searchsorted(cell, "right") - 1
    for rows in members(owner):
        tile, heard = tiles[number := owner[rows[0]]], patterns[rows]
        emitters = np.flatnonzero(np.bincount(np.append(tile.emitters, heard.indices)))
        values = heard[:, emitters].toarray()
        values[:, emitters.searchsorted(tile.emitters)] -= tile.pattern[:, cell[rows] - starts[number]].T
        values *= np.sqrt(samples.weight[rows, None])
        if (own := region[emitters] == region_of_tile[number]).any():
            yield _Residuals(region_of_tile[number], rows, emitters[own], values.compress(own, 1))


def _directions(parts: list[_Residuals]) -> tuple[Ints, Floats]:
    """A region's emitters, and D such that I - DDᵀ is the shrunken inverse covariance of their residuals."""
    rows, emitters = (np.unique(np.concatenate(column)) for column in list(zip(*parts, strict=True))[1:3])
    blocks = [(rows.searchsorted(part.rows), emitters.searchsorted(part.emitters), part.values) for part in parts]

    def mixed(span: Floats) -> Floats:
        total = np.zeros((len(emitters), span.shape[1]), np.float32)
        for samples, columns, values in blocks:
            total[columns] += values.T @ span[samples]
        return total

    # A randomised SVD. It starts from mixtures of samples, not of emitters, so their order changes nothing.
    span = np.random.default_rng(0).standard_normal(
        (len(rows), min(_REGION_RANK, len(rows), len(emitters))), np.float32
    )
    mixtures = mixed(span)
    for samples, columns, values in blocks:
        span[samples] = values @ mixtures[columns]
    directions, singular, _ = linalg.svd(mixed(linalg.qr(span, mode="economic")[0]), full_matrices=False)
    variance, total = singular.astype(float) ** 2, sum(float(np.vdot(part.values, part.values)) for part in parts)
    typical = (variance**2).sum() / (total + 1e-12) + 1e-12
    return emitters, directions * np.sqrt(1 - 1 / (1 + SHRINKAGE * variance / typical))
