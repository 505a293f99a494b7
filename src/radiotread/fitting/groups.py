"""Which samples belong together. Neighbouring scans are near copies, so they must not vouch for each other."""

import numpy as np

from radiotread.core.arrays import Ints, codes, squares
from radiotread.core.scans import Scans

_PAUSE_MS = 120_000  # a longer silence ends a session
_STRETCH_MS = 300_000
_PLACE_M = 2.0
_ENOUGH, _PLENTY = 5, 40


def walks(scans: Scans) -> Ints:
    """Number the walks. A timed scan with no walk_id goes with its device's session; any other gets -1."""
    owner = codes(scans.walk_id, scans.device)
    named, timed = scans.walk_id != "", np.isfinite(scans.time_ms)
    order = np.lexsort((scans.time_ms, owner))
    session = np.empty(len(scans), np.int64)
    session[order] = np.cumsum(np.diff(scans.time_ms[order], prepend=-np.inf) > _PAUSE_MS)
    return np.where(named | timed, codes(owner, np.where(named, 0, session)), -1)


def groups(scans: Scans) -> Ints:
    """Number the groups: walks, with long ones cut into stretches, or else places."""
    walk = walks(scans)
    place = codes(scans.floor, *squares(scans.xy, _PLACE_M))
    time_ms = np.nan_to_num(scans.time_ms)
    start_ms = np.full(len(scans) + 1, np.inf)
    np.minimum.at(start_ms, walk, time_ms)
    for stretch_ms in (_STRETCH_MS, _STRETCH_MS / 10):
        group = codes(walk, np.where(walk < 0, place, (time_ms - start_ms[walk]) // stretch_ms))
        # Holding out a long stretch of a single pass leaves a wider hole than any that the finished map has.
        if group.max() + 1 >= (_PLENTY if stretch_ms == _STRETCH_MS and group.max() > walk.max() else _ENOUGH):
            return group
    return place


def folds(group: Ints, count: int, seed: int) -> Ints:
    """Deal whole groups into at most `count` folds."""
    dealt: Ints = np.random.default_rng(seed).permutation(group.max() + 1)[group] % count
    return dealt
