"""For each scan, the scans that sound most like it. Labels play no part, so they can be judged by this."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from radiotread.core.arrays import Floats, Ints, members
from radiotread.core.readings import Readings
from radiotread.models.cues import Features

_COUNT = 8
_MOST_CANDIDATES = 1500
_BLOCK = 500


@dataclass(frozen=True, eq=False)
class Lookalikes:
    """(scans, count) rows and their cosines, best first. The cosine is 0 where there are too few."""

    rows: Ints
    cosine: Floats


def lookalikes(readings: Readings, emitters: int, memory_ms: float, parties: list[Ints]) -> list[Lookalikes]:
    """For each way of dividing the scans into parties, the best scan of each of the best few other parties."""
    if not (heard := readings.counts > 0).all():
        rows = np.flatnonzero(heard)
        found = _blank(len(readings), len(parties))
        if len(rows):
            for whole, part in zip(
                found, lookalikes(readings[rows], emitters, memory_ms, [party[rows] for party in parties]), strict=True
            ):
                whole.rows[rows], whole.cosine[rows] = rows[part.rows] * (part.cosine > 0), part.cosine
        return found
    features = Features.of(readings, np.ones(emitters, np.float32), memory_ms)
    unit = features.pattern / readings.spread(features.pattern_length)
    patterns = sparse.csr_array((unit, readings.emitter, readings.offsets), (len(readings), emitters))
    hearers = patterns.tocsc()
    found = _blank(len(readings), len(parties))
    # Whatever sounds like a scan hears its most telling emitter, so only those scans need comparing.
    telling = unit * np.minimum(np.diff(hearers.indptr) / 30, 1)[readings.emitter]
    loudest = readings.emitter[np.lexsort((telling, readings.row))[readings.offsets[1:] - 1]]
    for alike in members(loudest):
        emitter = loudest[alike[0]]
        candidates = hearers.indices[hearers.indptr[emitter] : hearers.indptr[emitter + 1]]
        loudness = hearers.data[hearers.indptr[emitter] : hearers.indptr[emitter + 1]]
        for rows in np.array_split(alike, -(-len(alike) // _BLOCK)):
            dense = patterns[rows].toarray().T
            own = np.median(dense[emitter])
            near = candidates[np.argsort(np.abs(loudness - own), kind="stable")[:_MOST_CANDIDATES]]
            cosine = (patterns[near] @ dense).T
            for party, result in zip(parties, found, strict=True):
                _keep_best(result, rows, near, cosine * (party[rows, None] != party[near]), party[near])
    return found


def _blank(scans: int, count: int) -> list[Lookalikes]:
    shape = (scans, _COUNT)
    return [Lookalikes(np.zeros(shape, np.int64), np.zeros(shape, np.float32)) for _ in range(count)]


def _keep_best(result: Lookalikes, rows: Ints, candidates: Ints, cosine: Floats, party: Ints) -> None:
    order = np.argsort(party, kind="stable")
    # Packing the candidate under its cosine lets one reduction find both.
    keys = (cosine[:, order] * 2**16).astype(np.int64) << 32 | candidates[order]
    best = np.maximum.reduceat(keys, np.unique(party[order], return_index=True)[1], axis=1)
    best = np.sort(best, 1)[:, : -_COUNT - 1 : -1]
    result.rows[rows, : best.shape[1]] = (best & 0xFFFFFFFF) * (best >> 32 > 0)
    result.cosine[rows, : best.shape[1]] = (best >> 32) / 2**16
