"""What maps of positions and maps of rooms share: from averaged samples to a measurement model."""

from collections.abc import Sequence

import numpy as np

from radiotread.core.arrays import Floats, Ints, at_most
from radiotread.mapping.training.samples import TrainingSet
from radiotread.mapping.training.whitening import whitened
from radiotread.measurement.likelihood import Weights
from radiotread.measurement.model import MeasurementModel
from radiotread.measurement.tiles import Tile, Tiles

# An emitter that is rarer than this all over a tile costs time and adds nothing, unless the usual presence is lower.
LEAST_PRESENCE, USUAL_PRESENCE = 0.25, 0.77
REFERENCE_QUANTILE = 0.28  # of the survey's levels: an emitter heard where the survey never heard it is fairly faint
LEVEL_PRIOR = 0.015  # the presence at which a level is drawn half-way to that reference


def reference_level(samples: TrainingSet) -> float:
    return float(np.quantile(at_most(samples.readings.rss_dbm, 100_000), REFERENCE_QUANTILE))


def tile_of(
    floor: int,
    xy: Floats,
    prior: Floats,
    emitters: Ints,
    means: Sequence[Floats],
    mix: Floats,
    fingerprints: Floats,
    energy: Floats,
    kernel: Floats,
) -> Tile:
    """`means` are the (sites, emitters) means of z, f and f·l, and `mix` takes sites to cells."""
    presence = means[1].T @ mix
    most = presence.max(1).clip(0, 1)
    usual = most @ most / (most.sum() + 1e-9)  # low for Bluetooth, whose beacons are all heard fitfully
    kept = np.flatnonzero(most >= LEAST_PRESENCE * min(usual / USUAL_PRESENCE, 1) ** 2)
    pattern, level = (means[i].take(kept, 1).T @ mix for i in (0, 2))
    presence = presence[kept].clip(0, 1)
    level = level / (presence + LEVEL_PRIOR)
    return Tile(
        floor, xy, prior, emitters[kept], pattern, presence, level, fingerprints.take(kept, 1).T, energy, kernel
    )


def assembled(
    tiles: list[Tile], samples: TrainingSet, cell: Ints, reference_dbm: float, step_m: float
) -> MeasurementModel:
    """`cell` is each sample's, counted through all the tiles. Validation has yet to set the weights and the novelty."""
    outline = np.zeros((samples.emitters, len(tiles)), np.float32)
    for i, tile in enumerate(tiles):
        outline[tile.emitters, i] = (tile.pattern / np.sqrt((tile.pattern**2).sum(0) + 1e-12)).max(1).clip(0)
    tiles = whitened(tiles, outline.argmax(1), samples, cell)
    return MeasurementModel(
        Tiles.of(tiles, samples.emitters), outline, reference_dbm, step_m, Weights(), np.zeros(len(Weights()) + 1)
    )
