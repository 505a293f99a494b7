"""Networks of one access point fade together, and a body shades a whole side: that is one piece of evidence each."""

from dataclasses import replace

import numpy as np
from scipy import linalg

from radiotread.core.arrays import Floats, at_most
from radiotread.fitting.default.evidence import Evidence
from radiotread.fitting.default.grid import nearest_cells
from radiotread.models.cues import Features, Tile
from radiotread.models.fields import Fields

_RANK = 96
_MOST_SAMPLES = 4000
_STRENGTH = 4.0


def noise_directions(evidence: Evidence, fields: Fields) -> Floats:
    """D such that I - DDᵀ is the shrunken inverse covariance of patterns about their fields."""
    evidence = evidence[at_most(evidence.counted, _MOST_SAMPLES)]
    features = Features.of(evidence.readings, fields.emphasis, fields.memory_ms)
    patterns = evidence.readings.matrix(features.pattern, evidence.emitters)
    # The residuals are kept as a dense block for each tile, over the emitters that matter there.
    blocks = []
    for tile, rows, cells in nearest_cells(fields, evidence.xy, evidence.floor):
        own = patterns[rows]
        emitters = np.flatnonzero(np.bincount(np.append(tile.emitters, own.indices)))
        residuals = own[:, emitters].toarray()
        residuals[:, emitters.searchsorted(tile.emitters)] -= tile.pattern[:, cells].T
        blocks.append((rows, emitters, residuals * np.sqrt(evidence.weight[rows, None]).astype(np.float32)))

    def mixed(span: Floats) -> Floats:
        total = np.zeros((evidence.emitters, span.shape[1]), np.float32)
        for rows, emitters, residuals in blocks:
            total[emitters] += residuals.T @ span[rows]
        return total

    # A randomised SVD. It starts from mixtures of samples, not of emitters, so their order changes nothing.
    span = np.random.default_rng(0).standard_normal((len(evidence), min(_RANK, *patterns.shape)), np.float32)
    mixtures = mixed(span)
    for rows, emitters, residuals in blocks:
        span[rows] = residuals @ mixtures[emitters]
    directions, singular, _ = linalg.svd(mixed(linalg.qr(span, mode="economic")[0]), full_matrices=False)
    variance, total = singular.astype(float) ** 2, sum(float(np.vdot(block, block)) for *_, block in blocks)
    typical = (variance**2).sum() / (total + 1e-12) + 1e-12
    scaled: Floats = directions * np.sqrt(1 - 1 / (1 + _STRENGTH * variance / typical)).astype(np.float32)
    return np.ascontiguousarray(scaled)


def whitened(fields: Fields, directions: Floats) -> Fields:
    def one(tile: Tile) -> Tile:
        local = directions[tile.emitters]
        pattern = tile.pattern - local @ (local.T @ tile.pattern)
        return replace(tile, pattern=pattern, energy=np.maximum((pattern * tile.pattern).sum(0), 1e-9))

    return replace(fields, tiles=tuple(map(one, fields.tiles)))
