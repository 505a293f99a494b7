"""The tiles of a map of rooms: each cell expects the mean of its room's samples."""

import numpy as np

from radiotread.core.arrays import Ints, at_most, members
from radiotread.mapping.training.assembly import assembled, reference_level, tile_of
from radiotread.mapping.training.samples import TrainingSet
from radiotread.mapping.training.sites import Sites
from radiotread.measurement.features import features
from radiotread.measurement.rooms import RoomModel
from radiotread.measurement.tiles import CELLS

_MOST_FINGERPRINTS = 1500  # of a tile


def build(samples: TrainingSet, room: Ints, room_count: int) -> RoomModel:
    """Rooms with the same loudest emitter go in the same tile.

    A room's `neighbours` term is the mean over its own scans, and its `proximity` the log of its share of all scans.
    """
    (present, site), reference_dbm = np.unique(room, return_inverse=True), reference_level(samples)
    sites, scans_of = Sites.of(samples, np.arange(len(samples)), site, reference_dbm), members(site)
    order = np.argsort(sites.tables[0].argmax(axis=1), kind="stable")
    parts = np.array_split(order, -(-len(order) // CELLS))
    tiles, room_of = [], np.full((len(parts), CELLS), room_count)
    for number, part in enumerate(parts):
        chosen = [at_most(scans_of[one], _MOST_FINGERPRINTS // len(part)) for one in part]
        readings, columns, totals = features(samples.readings[np.concatenate(chosen)], reference_dbm)
        emitters = np.unique(sites.tables[1][part].indices)
        counts, identity = np.array(list(map(len, chosen))), np.eye(len(part), dtype=np.float32)
        fingerprints = readings.matrix(columns[0], samples.emitters)[:, emitters].toarray()
        means = [table[part][:, emitters].toarray() for table in sites.tables]
        prior = np.array([np.log(sites.weight[part] / len(samples)), np.zeros(len(part))])
        own = fingerprints, totals[0], (identity / counts).repeat(counts, 0)
        tiles.append(tile_of(0, np.zeros((len(part), 2)), prior, emitters, means, identity, *own))
        room_of[number, : len(part)] = present[part]
    return RoomModel(assembled(tiles, samples, order.argsort()[site], reference_dbm, 1.0), room_of, room_count)
