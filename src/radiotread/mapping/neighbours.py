"""For each scan, the scans that sound most like it. Labels play no part, so they can be judged by this."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from radiotread.core.arrays import Bools, Floats, Ints, batches, members
from radiotread.core.readings import Readings
from radiotread.core.tasks import each
from radiotread.measurement.features import features

_COUNT = 8
_MOST_CANDIDATES, _CANDIDATE_BITS = 1500, 11
_BLOCK, _TASK = 500, 2000  # scans


@dataclass(frozen=True, eq=False)
class Neighbours:
    """(scans, count) rows and their cosines, best first. The cosine is 0 where there are too few."""

    rows: Ints
    cosine: Floats


class _Block(NamedTuple):
    """Scans that are all compared with the same candidates, which are in ascending order."""

    rows: Ints
    candidates: Ints


def _likelihoods(readings: Readings) -> Floats:
    return features(readings, 0).pattern


def nearest_neighbours(
    readings: Readings,
    emitters: int,
    parties: list[Ints],
    pattern: Callable[[Readings], Floats] = _likelihoods,
    asking: Bools | None = None,
) -> list[Neighbours]:
    """For each way of dividing the scans into parties, the best scan of each of the best few other parties.

    If only some scans are `asking`, only they get neighbours, and only among the rest.
    """
    shape = (len(parties), len(readings), _COUNT)
    found, cosine = np.zeros(shape, np.int64), np.zeros(shape, np.float32)
    if len(heard := np.flatnonzero(readings.counts)):
        readings = replace(readings, offsets=np.append(0, readings.offsets[1:][heard]))
        patterns, party = readings.matrix(_unit_patterns(readings, pattern), emitters), np.array(parties)
        tasks = (
            (heard[rows], patterns[rows], party[:, heard[rows]], blocks)
            for rows, blocks in _tasks(readings, patterns, None if asking is None else asking[heard])
        )
        for rows, *best in each(_compared, tasks):
            found[:, rows], cosine[:, rows] = best
    return list(map(Neighbours, found, cosine))


def _unit_patterns(readings: Readings, pattern: Callable[[Readings], Floats]) -> Floats:
    def unit(piece: Readings) -> Floats:
        values = pattern(piece)
        return values / piece.spread(np.sqrt(piece.reduce(np.add, values * values)))

    return np.concatenate([unit(readings[rows]) for rows in batches(len(readings), _TASK)])


def _tasks(readings: Readings, patterns: sparse.csr_array, asking: Bools | None) -> Iterator[tuple[Ints, list[_Block]]]:
    """Some blocks at a time: the scans that they need, and the blocks as numbered among those."""
    # The order of a survey's rows keeps neighbours together, so successive blocks share most of their candidates.
    blocks = sorted(_blocks(readings, patterns, asking), key=lambda block: block.rows.min())
    for numbers in members(np.cumsum([len(block.rows) for block in blocks]) // _TASK):
        needed = np.zeros(len(readings), bool)
        needed[np.concatenate([part for i in numbers for part in blocks[i]])] = True
        rows = np.flatnonzero(needed)
        yield rows, [_Block(*(rows.searchsorted(part) for part in blocks[i])) for i in numbers]


def _blocks(readings: Readings, patterns: sparse.csr_array, asking: Bools | None) -> Iterator[_Block]:
    """Whatever sounds like a scan hears its most telling emitter about as loud, so only those scans need comparing."""
    offered = readings if asking is None else readings.where(~asking.repeat(readings.counts))
    values = patterns.data if asking is None else patterns.data[~asking.repeat(readings.counts)]
    hearers = offered.matrix(values, patterns.shape[1]).tocsc()
    commonness = np.minimum(np.diff(hearers.indptr) / 30, 1).astype(np.float32)
    telling = readings.largest(patterns.data * commonness[readings.emitter])
    loudest, own = readings.emitter[telling], patterns.data[telling]
    askers = np.flatnonzero((np.diff(hearers.indptr)[loudest] > 0) & (asking is None or asking))
    for alike in (askers[rows] for rows in members(loudest[askers])):
        span = slice(*hearers.indptr[loudest[alike[0]] :][:2])
        candidates, loudness = hearers.indices[span], hearers.data[span]
        if len(candidates) > _MOST_CANDIDATES:
            order = np.argsort(loudness, kind="stable")
            candidates, loudness = candidates[order], loudness[order]
        # Half-way between each candidate and the one that would take its place in a window.
        middles = (loudness[:-_MOST_CANDIDATES] + loudness[_MOST_CANDIDATES:]) / 2
        for rows in np.array_split(alike, -(-len(alike) // _BLOCK)):
            start = middles.searchsorted(np.median(own[rows])) if len(middles) else 0
            yield _Block(rows, np.sort(candidates[start : start + _MOST_CANDIDATES]))


def _compared(
    numbers: Ints, patterns: sparse.csr_array, parties: Ints, blocks: list[_Block]
) -> tuple[Ints, Ints, Floats]:
    """The rows of some blocks, and for each way of dividing them their neighbours and cosines."""
    patterns = sparse.csr_array(patterns[:, np.flatnonzero(np.bincount(patterns.indices))])
    found, cosines = [], []
    for rows, candidates in blocks:
        cosine = (patterns[candidates] @ patterns[rows].toarray("F").T).T
        # Packing the candidate under its cosine lets one reduction find both.
        keys = (cosine * 2**16).astype(np.int32, "C") << _CANDIDATE_BITS | np.arange(len(candidates), dtype=np.int32)
        best = np.array([_best_of_others(keys, party[rows], party[candidates]) for party in parties])
        cosines.append((best >> _CANDIDATE_BITS) / np.float32(2**16))
        found.append(numbers[candidates][best % 2**_CANDIDATE_BITS] * (cosines[-1] > 0))
    return numbers[np.concatenate([block.rows for block in blocks])], np.hstack(found), np.hstack(cosines)


def _best_of_others(keys: Ints, own: Ints, party: Ints) -> Ints:
    order = np.argsort(party)
    starts = np.flatnonzero(np.diff(party[order], prepend=party[order[0]] - 1))
    if len(starts) < len(party):
        keys, party = np.maximum.reduceat(keys.take(order, 1), starts, axis=1), party[order[starts]]
    best = np.zeros((len(keys), _COUNT + len(party)), np.int32)
    np.multiply(keys, own[:, None] != party, out=best[:, _COUNT:])
    best.partition(-_COUNT)
    return np.sort(best[:, -_COUNT:])[:, ::-1]
