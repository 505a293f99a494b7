"""Samples averaged in groups, so that the cost of a tile does not grow with their number."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from radiotread.core.arrays import Floats, Ints, offsets_of
from radiotread.mapping.training.samples import TrainingSet
from radiotread.measurement.features import features

_AT_ONCE = 20_000  # samples


@dataclass(frozen=True, eq=False)
class Sites:
    """The weighted mean of each group."""

    xy: Floats
    floor: Ints
    weight: Floats  # of all its samples
    tables: tuple[sparse.csr_array, ...]  # (sites, emitters): the mean of z, and perhaps of f and f·l

    @classmethod
    def of(cls, samples: TrainingSet, rows: Ints, site: Ints, reference_dbm: float, tables: int = 3) -> Self:
        """From some rows, and the site of each, numbered from 0."""
        order = np.argsort(site, kind="stable")
        rows, site, starts = rows[order], site[order], offsets_of(np.bincount(site))[:-1]
        weight = np.bincount(site, samples.weight[rows])
        share = samples.weight[rows] / weight[site]
        parts = []
        for piece in np.split(np.arange(len(rows)), np.unique(starts[site[::_AT_ONCE]])[1:]):
            ends = offsets_of(np.bincount(site[piece] - site[piece[0]])).astype(np.int32)
            mean = sparse.csr_array((share[piece].astype(np.float32), np.arange(len(piece), dtype=np.int32), ends))
            readings, columns, _ = features(samples.readings[rows[piece]], reference_dbm)
            parts.append([mean @ readings.matrix(values, samples.emitters) for values in columns[:tables]])
        xy = np.add.reduceat(share[:, None] * samples.xy[rows], starts)
        stacked = tuple(sparse.vstack(part, "csr") for part in zip(*parts, strict=True))
        return cls(xy, samples.floor[rows[starts]], weight, stacked)

    def __getitem__(self, rows: Ints) -> "Sites":
        return Sites(self.xy[rows], self.floor[rows], self.weight[rows], tuple(table[rows] for table in self.tables))
