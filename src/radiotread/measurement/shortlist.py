"""The coarse search: which tiles are worth scoring, by a cheap bound on how well any of their cells can match."""

import numpy as np

from radiotread.core.arrays import Floats, Ints, batches
from radiotread.measurement.features import Features

_MOST_TILES = 6  # searched for one scan
_TELLING_SHARE = 0.3  # only the readings with this share of the scan's strongest are used
_BLOCK, _MOST_BLOCKS = 16, 6
_FEW_TILES = 200
_AT_ONCE = 32  # scans, whose rows of the outline then stay in the processor's cache


class Outlines:
    """A large map is bounded in blocks of tiles first, so that a scan's cost hardly grows with the map."""

    def __init__(self, outline: Floats) -> None:
        self.tiles = tiles = outline.shape[1]
        self.coarse, self.fine = outline, None
        if tiles > _FEW_TILES:
            # Filling the last block with less than nothing keeps the tiles that do not exist off every shortlist.
            self.fine = np.pad(outline, [(0, 0), (0, -tiles % _BLOCK)], constant_values=-1).reshape(-1, _BLOCK)
            self.coarse = np.maximum.reduceat(outline, np.arange(0, tiles, _BLOCK), 1)

    def shortlist(self, features: Features) -> tuple[Ints, Floats]:
        """The best few tiles for each scan, and their bounds."""
        readings, pattern = features.readings, features.pattern
        strongest = np.maximum.reduceat(pattern, readings.offsets[:-1])
        telling = (pattern >= readings.spread(_TELLING_SHARE * strongest)).nonzero()[0]
        emitter, weight = readings.emitter.take(telling), pattern.take(telling)
        if len(readings) == 1:
            return self._best(emitter[None], weight[None])
        ends = telling.searchsorted(readings.offsets)
        counts = np.diff(ends)
        order, shape = counts.argsort(), (len(counts), min(self.tiles, _MOST_TILES))
        tiles, bounds = np.empty(shape, np.intp), np.empty(shape, np.float32)
        for some in batches(len(order), _AT_ONCE):
            # Scans with about as many readings are padded to the same number, with weights of 0.
            rows = order[some, None]
            ranks = np.arange(counts[rows[-1, 0]])
            picked = np.minimum(ends[rows] + ranks, ends[rows + 1] - 1)
            tiles[order[some]], bounds[order[some]] = self._best(
                emitter[picked], weight[picked] * (ranks < counts[rows])
            )
        return tiles, bounds

    def _best(self, emitter: Ints, weight: Floats) -> tuple[Ints, Floats]:
        """From a row of readings for each scan."""
        scans = np.arange(len(emitter))[:, None]

        def ranked(terms: Floats, count: int) -> tuple[Ints, Floats]:
            bounds = (weight[:, None] @ terms)[:, 0]
            chosen = (-bounds).argsort(1)[:, :count]
            return chosen, bounds[scans, chosen]

        if self.fine is None:
            return ranked(self.coarse.take(emitter, 0), _MOST_TILES)
        blocks, _ = ranked(self.coarse.take(emitter, 0), _MOST_BLOCKS)
        rows = blocks[:, None] + emitter[..., None] * np.intp(self.coarse.shape[1])
        chosen, bounds = ranked(self.fine.take(rows, 0).reshape(*emitter.shape, -1), _MOST_TILES)
        return blocks[scans, chosen // _BLOCK] * _BLOCK + chosen % _BLOCK, bounds
