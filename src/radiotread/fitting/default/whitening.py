"""Networks of one access point fade together, and a body shades a whole side: that is one piece of evidence each."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy import linalg

from radiotread.core.arrays import Floats, Ints, at_most, members
from radiotread.core.tasks import each
from radiotread.fitting.default.evidence import Evidence
from radiotread.fitting.default.grid import nearest_cells
from radiotread.models.cues import Features, Tile
from radiotread.models.fields import Fields

_STRENGTH = 4.0
_REGION_TILES, _REGION_SAMPLES, _REGION_RANK = 60, 4000, 96


class _Residuals(NamedTuple):
    """Of the samples on one tile, over those of its region's emitters that matter there."""

    region: int
    rows: Ints
    emitters: Ints
    values: Floats


def whitened(fields: Fields, evidence: Evidence) -> Fields:
    """Each region has its own emitters and their noise, so that a large map is whitened as well as a small one."""
    regions = max(1, round(len(fields.tiles) / _REGION_TILES))
    region_of_tile = np.arange(len(fields.tiles)) * regions // len(fields.tiles)
    region = region_of_tile[fields.homes]
    sampled = evidence[at_most(evidence.counted, regions * _REGION_SAMPLES)]
    residuals = _residuals(fields, sampled, region_of_tile, region)
    directions = np.zeros((evidence.emitters, _REGION_RANK), np.float32)
    for emitters, found in each(_directions, ((list(own),) for _, own in groupby(residuals, lambda part: part.region))):
        directions[emitters, : found.shape[1]] = found

    def one(tile: Tile) -> Tile:
        pattern = tile.pattern.copy()
        for rows in members(region[tile.emitters]):
            local = directions[tile.emitters[rows]]
            pattern[rows] -= local @ (local.T @ tile.pattern[rows])
        return replace(tile, pattern=pattern, energy=np.maximum((pattern * tile.pattern).sum(0), 1e-9))

    return replace(fields, tiles=tuple(map(one, fields.tiles)))


def _residuals(fields: Fields, evidence: Evidence, region_of_tile: Ints, region: Ints) -> Iterator[_Residuals]:
    features = Features.of(evidence.readings, fields.emphasis, fields.memory_ms)
    patterns = evidence.readings.matrix(features.pattern, evidence.emitters)
    for number, rows, cells in nearest_cells(fields, evidence.xy, evidence.floor):
        tile, heard = fields.tiles[number], patterns[rows]
        emitters = np.flatnonzero(np.bincount(np.append(tile.emitters, heard.indices)))
        values = heard[:, emitters].toarray()
        values[:, emitters.searchsorted(tile.emitters)] -= tile.pattern[:, cells].T
        values *= np.sqrt(evidence.weight[rows, None])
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
    return emitters, directions * np.sqrt(1 - 1 / (1 + _STRENGTH * variance / typical))
