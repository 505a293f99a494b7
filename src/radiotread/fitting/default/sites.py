"""Samples averaged cell by cell, so that the cost of a tile does not grow with their number."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from radiotread.core.arrays import Floats, Ints, codes, offsets_of
from radiotread.fitting.default.evidence import Evidence, Settings
from radiotread.fitting.default.grid import Grid, stacked
from radiotread.models.cues import Features

_AT_ONCE = 20_000  # samples


@dataclass(frozen=True, eq=False)
class Sites:
    points: Floats
    noise: Floats
    tables: tuple[sparse.csr_array, ...]  # (sites, emitters): the mean pattern, freshness and level

    @classmethod
    def of(cls, evidence: Evidence, emphasis: Floats, grid: Grid, settings: Settings) -> Self:
        rows = evidence.counted
        site = codes(evidence.floor[rows], *grid.index(evidence.xy[rows]).T)
        order = np.argsort(site, kind="stable")
        rows, site, starts = rows[order], site[order], offsets_of(np.bincount(site))[:-1]
        weight = np.bincount(site, evidence.weight[rows])
        share = evidence.weight[rows] / weight[site]
        points = stacked(evidence.xy[rows], evidence.floor[rows], settings.storey_m)
        parts = []
        for piece in np.split(np.arange(len(rows)), np.unique(starts[site[::_AT_ONCE]])[1:]):
            ends = offsets_of(np.bincount(site[piece] - site[piece[0]])).astype(np.int32)
            mean = sparse.csr_array((share[piece].astype(np.float32), np.arange(len(piece), dtype=np.int32), ends))
            features = Features.of(evidence.readings[rows[piece]], emphasis, settings.memory_ms)
            parts.append([mean @ features.readings.matrix(values, evidence.emitters) for values in features.columns])
        tables = tuple(sparse.vstack(part, "csr") for part in zip(*parts, strict=True))
        # Part of the noise belongs to the spot itself, and no number of samples averages it away.
        return cls(np.add.reduceat(share[:, None] * points, starts), settings.noise * (0.1 + 0.9 / weight), tables)

    def __getitem__(self, rows: Ints) -> "Sites":
        return Sites(self.points[rows], self.noise[rows], tuple(table[rows] for table in self.tables))
