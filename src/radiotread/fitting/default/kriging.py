"""Signal fields from weighted samples, by Gaussian process regression around each tile."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import linalg, sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from radiotread.core.arrays import Floats, Ints, codes, members
from radiotread.core.readings import Readings
from radiotread.fitting.default.grid import Grid, stacked
from radiotread.models.cues import Blend, Features, Tile, strength
from radiotread.models.fields import Fields

_RANGE_M = 100.0
_MARGIN_M = 24.0
_MOST_SITES = 500
_LEAST_PRESENCE = 0.05
_NOISE_RANK = 96
_NOISE_SAMPLES = 4000
_WHITENING = 4.0


@dataclass(frozen=True)
class Settings:
    noise: float = 0.25  # a sample's variance over the field's; more gives smoother fields
    storey_m: float = 25.0  # how far apart floors count; past the margin they share nothing
    memory_ms: float = 4000.0  # the age at which a reading counts 1/e
    blend: Blend = field(default_factory=Blend)

    def flat(self) -> dict[str, float]:
        return {"noise": self.noise, "storey_m": self.storey_m, "memory_ms": self.memory_ms} | self.blend._asdict()

    @classmethod
    def from_flat(cls, flat: dict[str, float]) -> "Settings":
        return cls(flat["noise"], flat["storey_m"], flat["memory_ms"], Blend(*(flat[cue] for cue in Blend._fields)))


@dataclass(frozen=True, eq=False)
class Evidence:
    """Samples as they are believed: readings with the device's gain removed, at repaired positions."""

    readings: Readings
    emitters: int
    xy: Floats
    floor: Ints
    weight: Floats

    def __getitem__(self, rows: Ints) -> "Evidence":
        return Evidence(self.readings[rows], self.emitters, self.xy[rows], self.floor[rows], self.weight[rows])


def build(evidence: Evidence, grid: Grid, settings: Settings) -> Fields:
    evidence = evidence[np.flatnonzero(evidence.weight > 0.02)]
    readings = evidence.readings
    loudest = np.zeros(evidence.emitters, np.float32)
    np.maximum.at(loudest, readings.emitter, strength(readings.rss_dbm))
    # An emitter that is never loud is still worth hearing at its loudest.
    emphasis = (loudest + 0.1) ** -0.5
    features = Features.of(readings, emphasis, settings.memory_ms)
    sites = _Sites(evidence, features, grid, settings)
    tiles = [sites.tile(floor, xy) for floor, xy in grid.tiles(evidence.xy, evidence.floor)]
    outline = np.zeros((evidence.emitters, len(tiles)), np.float32)
    for i, tile in enumerate(tiles):
        outline[tile.emitters, i] = (tile.pattern / np.sqrt(tile.energy)).max(1).clip(0)
    directions = _noise_directions(evidence, features, tiles)
    whitened = tuple(_whitened(tile, directions) for tile in tiles)
    return Fields(whitened, outline, emphasis, settings.memory_ms, grid.step_m, settings.blend)


class _Sites:
    """Samples averaged cell by cell, so that the cost of a tile does not grow with their number."""

    def __init__(self, evidence: Evidence, features: Features, grid: Grid, settings: Settings) -> None:
        site = codes(evidence.floor, *grid.index(evidence.xy).T)
        weight = np.bincount(site, evidence.weight)
        mean = sparse.csr_array((evidence.weight / weight[site], (site, np.arange(len(site)))))
        self.storey_m = settings.storey_m
        self.points = mean @ stacked(evidence.xy, evidence.floor, self.storey_m)
        self.tree = KDTree(self.points)
        # Part of the noise belongs to the spot itself, and no number of samples averages it away.
        self.noise = settings.noise * (0.1 + 0.9 / weight)
        self.tables = [
            mean.astype(np.float32) @ _matrix(evidence, values)
            for values in (features.pattern, features.freshness, features.level)
        ]

    def tile(self, floor: int, xy: Floats) -> Tile:
        cells = stacked(xy, np.full(len(xy), floor), self.storey_m)
        near = self._near(cells)
        covariance = np.exp(cdist(self.points[near], self.points[near]) / -_RANGE_M) + np.diag(self.noise[near])
        towards = np.exp(cdist(self.points[near], cells) / -_RANGE_M)
        mix = linalg.cho_solve(linalg.cho_factor(covariance), towards).astype(np.float32)
        tables = [table[near] for table in self.tables]
        heard = np.flatnonzero(np.bincount(tables[1].indices))
        pattern, presence, level = (table[:, heard].toarray().T @ mix for table in tables)
        kept = presence.max(1) >= _LEAST_PRESENCE * presence.max(initial=0)
        pattern, presence = pattern[kept], presence[kept].clip(0, 1)
        level = level[kept] / (presence + 0.01)
        emitters = heard[kept].astype(np.int32)
        energy, variance = (pattern**2).sum(0) + 1e-9, 1 - (mix * towards).sum(0, dtype=np.float32)
        return Tile(floor, xy, emitters, pattern, energy, presence, level.clip(-20, 92), variance)

    def _near(self, cells: Floats) -> Ints:
        centre = cells.mean(0)
        around = np.sort(self.tree.query_ball_point(centre, cdist([centre], cells).max() + _MARGIN_M))
        distance = cdist(self.points[around], cells).min(1)
        nearest = np.argsort(distance, kind="stable")[:_MOST_SITES]
        near: Ints = around[nearest[distance[nearest] < _MARGIN_M]]
        return near


def _matrix(evidence: Evidence, values: Floats) -> sparse.csr_array:
    readings = evidence.readings
    return sparse.csr_array((values, readings.emitter, readings.offsets), (len(readings), evidence.emitters))


def _noise_directions(evidence: Evidence, features: Features, tiles: list[Tile]) -> Floats:
    """D such that I - DDᵀ is the shrunken inverse covariance of patterns about their fields.

    Networks of one access point fade together, and a body shades a whole side: that is one piece of evidence each.
    """
    rows = np.arange(0, len(evidence.xy), -(-len(evidence.xy) // _NOISE_SAMPLES))
    residuals = _matrix(evidence, features.pattern)[rows].toarray()
    sizes = [len(tile.xy) for tile in tiles]
    owner, within = np.repeat(np.arange(len(tiles)), sizes), np.concatenate([np.arange(size) for size in sizes])
    cells = np.concatenate([stacked(tile.xy, np.full(len(tile.xy), tile.floor)) for tile in tiles])
    cell = np.asarray(KDTree(cells).query(stacked(evidence.xy[rows], evidence.floor[rows]))[1])
    for group in members(owner[cell]):
        tile = tiles[owner[cell[group[0]]]]
        residuals[np.ix_(group, tile.emitters)] -= tile.pattern[:, within[cell[group]]].T
    residuals *= np.sqrt(evidence.weight[rows, None]).astype(np.float32)
    # A randomised SVD. It starts from mixtures of samples, not of emitters, so their order changes nothing.
    span = np.random.default_rng(0).standard_normal((len(rows), min(_NOISE_RANK, *residuals.shape)), np.float32)
    span = linalg.qr(residuals @ (residuals.T @ span), mode="economic")[0]
    directions, singular, _ = linalg.svd(residuals.T @ span, full_matrices=False)
    variance = singular.astype(float) ** 2
    typical = (variance**2).sum() / (np.vdot(residuals, residuals) + 1e-12) + 1e-12
    scaled: Floats = directions * np.sqrt(1 - 1 / (1 + _WHITENING * variance / typical)).astype(np.float32)
    return scaled


def _whitened(tile: Tile, directions: Floats) -> Tile:
    local = directions[tile.emitters]
    pattern = tile.pattern - local @ (local.T @ tile.pattern)
    energy = np.maximum((pattern * tile.pattern).sum(0), 1e-9)
    return replace(tile, pattern=pattern, energy=energy)
