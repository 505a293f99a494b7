"""The tiled, batched model against its equations, written out for one scan and one cell at a time."""

import numpy as np
import pytest

from radiotread.core.readings import Readings
from radiotread.measurement.features import features
from radiotread.measurement.likelihood import Weights, terms
from radiotread.measurement.model import MeasurementModel
from radiotread.measurement.tiles import Tile, Tiles

EMITTERS, REFERENCE_DBM = 12, -75.0
RNG = np.random.default_rng(0)


def on_steps(values):
    """As tiles round each row, so that the equations can be held to exactly."""
    least = values.min(1, keepdims=True, initial=0)
    step = (values.max(1, keepdims=True, initial=0) - least) / 255
    return least + np.rint((values - least) / step) * step


def random_tile(floor, cells, fingerprints):
    emitters = np.sort(RNG.permutation(EMITTERS)[:8])
    pattern, known = RNG.random((8, cells)), on_steps(15 * RNG.random((8, fingerprints)))
    return Tile(
        floor,
        RNG.uniform(0, 20, (cells, 2)) + np.array([0, 4e6]),
        -RNG.random((2, cells)),
        emitters,
        on_steps(pattern / np.linalg.norm(pattern, axis=0)),
        0.004 * np.expm1(on_steps(np.log1p(RNG.random((8, cells)) / 0.004))),
        on_steps(RNG.normal(0, 6, (8, cells))),
        known,
        (known**2).sum(0),
        np.exp(-RNG.integers(40, size=(fingerprints, cells)) / 12),
    )


TILES = [random_tile(0, 96, 7), random_tile(0, 5, 2), random_tile(1, 40, 9)]
WEIGHTS = Weights(2.0, 0.5, 1.0, 0.5, 0.2, 1.0, 0.5)
MODEL = MeasurementModel(
    Tiles.of(TILES, EMITTERS), np.ones((EMITTERS, 3)), REFERENCE_DBM, 1.0, WEIGHTS, RNG.normal(0, 0.2, 8)
)
ROW, EMITTER = np.nonzero(RNG.random((6, EMITTERS)) < 0.7)
SCANS = Readings.from_rows(6, ROW, EMITTER, RNG.normal(-75, 6, len(ROW)), RNG.uniform(0, 9000, len(ROW)))


def plain_terms(scan):
    """(cells of all tiles, terms)."""
    f, level = np.exp(-scan.age_ms.astype(float) / 8000), scan.rss_dbm - REFERENCE_DBM
    z = (scan.rss_dbm + 105) ** 1.5 * f**2
    z, n, rows = z / np.linalg.norm(z) ** 0.5, f.sum(), []
    for tile in TILES:

        def heard(column, tile=tile):
            return np.array([dict(zip(tile.emitters, column, strict=True)).get(e, 0) for e in scan.emitter])

        distances = [1.001 - 2 * z @ heard(x) / (z @ z + x @ x) for x in tile.fingerprints.T]
        for cell in range(len(tile.xy)):
            p, residual = tile.presence[:, cell], level - heard(tile.level[:, cell])
            b, v = f @ residual / n, f @ residual**2 / n
            pattern = n**0.5 * z @ heard(tile.pattern[:, cell]) / np.linalg.norm(z)
            presence = f @ np.log((1 + heard(p) / 0.004) / (p.sum() + 2)) / n**0.5
            votes = tile.kernel[:, cell] @ np.power(distances, -6)
            rows.append([pattern, presence, -np.log(v - b**2 + 4), -np.log(v + 4), votes, *tile.prior[:, cell]])
    rows = np.array(rows)
    rows[:, 4] = np.log(rows[:, 4] + 1e-4 * rows[:, 4].max())
    return rows


@pytest.mark.parametrize("scans", [SCANS, SCANS[2:3]], ids=["a batch", "one scan"])
def test_the_terms_are_those_of_the_equations(scans):
    observed = features(scans, REFERENCE_DBM)
    tiles, scan, rank = MODEL.visits(observed, 1.0)
    found = terms(MODEL.tiles, observed, scan, tiles[scan, rank])[0]
    for row in range(len(scans)):
        own = found[:, scan == row].reshape(len(WEIGHTS), -1)[:, MODEL.tiles.exists]
        assert pytest.approx(plain_terms(scans[row : row + 1]), abs=2e-4) == own.T


def test_an_estimate_is_the_posterior_s_mean_on_its_likeliest_floor():
    xy = np.vstack([tile.xy for tile in TILES])
    floor = np.concatenate([np.full(len(tile.xy), tile.floor) for tile in TILES])
    found = MODEL.summary(MODEL.scores(SCANS, tries=0))
    for row in range(len(SCANS)):
        plain = plain_terms(SCANS[row : row + 1])
        posterior = np.exp(plain @ WEIGHTS) / np.exp(plain @ WEIGHTS).sum()
        level = np.bincount(floor, posterior).argmax()
        there = posterior * (floor == level)
        mean = there @ xy / there.sum()
        spread_m = np.sqrt(there @ ((xy - mean) ** 2).sum(1) / there.sum())
        off_map = 1 / (1 + np.exp(-MODEL.novelty @ [*posterior @ plain, 1]))
        assert found.xy[row] == pytest.approx(mean, abs=1e-3)
        answer = found.floor[row], found.floor_probability[row], found.spread_m[row], found.off_map[row]
        assert answer == pytest.approx((level, there.sum(), spread_m, off_map), abs=1e-3)


def test_levels_are_kept_to_a_tenth_of_a_decibel():
    level = np.random.default_rng(1).uniform(-20, 30, (8, 96))
    assert Tiles.of([TILES[0]._replace(level=level)], EMITTERS).expected(0)[2] == pytest.approx(level, abs=0.1)


def test_no_scan_is_more_like_a_rounded_or_padded_fingerprint_than_like_itself():
    known = np.random.default_rng(1).uniform(10, 15, (8, 2))
    tiles = Tiles.of([TILES[1]._replace(fingerprints=known, energy=(known**2).sum(0)), TILES[2]], EMITTERS)
    assert (tiles.table([0])[: tiles.starts[1], 96:105] ** 2).sum(0) == pytest.approx(tiles.energy[0], rel=1e-5)
