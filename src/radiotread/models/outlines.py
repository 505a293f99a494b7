"""The coarse search: which tiles are worth scoring, by a cheap bound on how well any of their cells can match."""

import numpy as np

from radiotread.core.arrays import Floats, Ints
from radiotread.models.cues import Features

_MOST_TILES = 6
_TELLING_SHARE = 0.3  # only the readings with this share of the scan's strongest are used
_BLOCK, _MOST_BLOCKS = 16, 6
_FEW_TILES = 200


class Outlines:
    """A large map is bounded in blocks of tiles first, so that a scan's cost hardly grows with the map."""

    def __init__(self, outline: Floats) -> None:
        self.tiles = outline.shape[1]
        self.coarse, self.fine = outline, None
        if self.tiles > _FEW_TILES:
            # Filling the last block with less than nothing keeps the tiles that do not exist off every shortlist.
            self.fine = np.pad(outline, [(0, 0), (0, -self.tiles % _BLOCK)], constant_values=-1).reshape(-1, _BLOCK)
            self.coarse = np.maximum.reduceat(outline, np.arange(0, self.tiles, _BLOCK), 1)

    def shortlist(self, features: Features) -> tuple[Ints, Floats]:
        """The best few tiles for each scan, and their bounds."""
        readings, pattern = features.readings, features.pattern
        strongest = np.maximum.reduceat(pattern, readings.offsets[:-1])
        telling = (pattern >= readings.spread(_TELLING_SHARE * strongest)).nonzero()[0]
        emitter, weight = readings.emitter.take(telling), pattern.take(telling)
        ends, scans = telling.searchsorted(readings.offsets), np.arange(len(readings))[:, None]

        def best(terms: Floats, count: int) -> tuple[Ints, Floats]:
            terms *= weight[:, None]
            bounds = np.add.reduceat(terms, ends[:-1])
            chosen = (-bounds).argsort(1)[:, :count]
            return chosen, bounds[scans, chosen]

        if self.fine is None:
            return best(self.coarse.take(emitter, 0), _MOST_TILES)
        blocks, _ = best(self.coarse.take(emitter, 0), _MOST_BLOCKS)
        rows = blocks.repeat(ends[1:] - ends[:-1], 0) + emitter[:, None] * np.intp(self.coarse.shape[1])
        chosen, bounds = best(self.fine.take(rows, 0).reshape(len(rows), -1), _MOST_TILES)
        return blocks[scans, chosen // _BLOCK] * _BLOCK + chosen % _BLOCK, bounds
