"""Which samples belong together. Neighbouring scans are near copies, so they must not vouch for each other."""

import numpy as np

from radiotread.core.arrays import Floats, Ints, codes, members, squares
from radiotread.core.scans import Scans

FOLDS = 5
PAUSE_MS = 120_000  # a longer silence ends a session
_STRETCH_MS = 300_000
_PLACE_M = 2.0
_ENOUGH, _PLENTY = 5, 40


def walks(scans: Scans) -> Ints:
    """Number the walks. A timed scan with no walk_id goes with its device's session; any other gets -1."""
    owner = codes(scans.walk_id, scans.device)
    named, timed = scans.walk_id != "", np.isfinite(scans.time_ms)
    order = np.lexsort((scans.time_ms, owner))
    session = np.empty(len(scans), np.int64)
    session[order] = np.cumsum(np.diff(scans.time_ms[order], prepend=-np.inf) > PAUSE_MS)
    return np.where(named | timed, codes(owner, np.where(named, 0, session)), -1)


def points(xy: Floats, floor: Ints) -> Ints | None:
    """Number the points of a survey that was made standing, with several scans at each. None for any other."""
    point = codes(floor, *(xy - xy[:1]).round(2).T)
    return point if np.median(np.bincount(point)[point]) > 2 else None


def groups(scans: Scans) -> Ints:
    """Number the groups: the points of a survey made standing; else walks, with long ones cut up; or else places."""
    if (
        point := points(scans.xy, scans.floor)
    ) is not None:  # devices will be between the points, so none may judge itself
        return point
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


def visits(scans: Scans) -> Ints:
    """Number the stays of each walk in each named room. A room's scans that are on no walk make one."""
    return codes(scans.room, walks(scans))


def blocks(scans: Scans, count: int) -> Ints:
    """Cut each visit into `count` blocks of successive scans: in order of time, or else as they stand."""
    block = np.empty(len(scans), np.int64)
    for rows in members(visits(scans)):
        block[rows[np.argsort(scans.time_ms[rows], kind="stable")]] = np.arange(len(rows)) * count // len(rows)
    return block
