"""The held-out samples that settings are judged by."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from radiotread.core.arrays import Bools, Ints, at_most, codes
from radiotread.core.readings import Readings
from radiotread.fitting.default.evidence import Evidence
from radiotread.fitting.default.grid import Grid, stacked

_MOST_JUDGES = 5000
_MOST_SAMPLES, _MOST_IN_A_CELL, _DISTRICTS = 25_000, 40, 5
_COVERED_M, _REACHED_M = 6.0, 15.0


@dataclass(frozen=True, eq=False)
class Panel:
    """Some rows of the survey, which judge a map built from the rest."""

    rows: Ints
    judges: Evidence
    rest: Evidence
    covered: Bools  # the judges that stand on ground that the rest surveyed


def panels_of(evidence: Evidence, as_read: Readings, fold: Ints, grid: Grid) -> list[Panel]:
    sampled = _sampled(evidence, grid)
    trusted, fold = evidence.weight[sampled] > 0.4, fold[sampled]
    points, gap_m = stacked(evidence.xy, evidence.floor)[sampled], np.zeros(len(fold))
    if len(folds := np.unique(fold[trusted])) < 2:
        return []
    for i in folds:
        gap_m[fold == i] = KDTree(points[trusted & (fold != i)]).query(points[fold == i])[0]
    # Ground that only the held-out walks cover is covered in the finished map, so it must not choose the settings.
    # The radius allows for some of it, since users also go where no surveyor did.
    covered, reached = (gap_m <= max(most_m, np.median(gap_m[trusted])) for most_m in (_COVERED_M, _REACHED_M))
    eligible = at_most(np.flatnonzero(trusted & reached), _MOST_JUDGES)
    panels = []
    for i in np.unique(fold[eligible]):
        own = eligible[fold[eligible] == i]
        judges = replace(evidence[sampled[own]], readings=as_read[sampled[own]])
        panels.append(Panel(sampled[own], judges, evidence[sampled[fold != i]], covered[own]))
    return panels


def _sampled(evidence: Evidence, grid: Grid) -> Ints:
    """A large survey is tuned on a few whole districts, which are as dense as it is and cost the same at any size."""
    rows = np.arange(len(evidence))
    if len(rows) <= _MOST_SAMPLES:
        return rows
    rng, cell = np.random.default_rng(0), codes(evidence.floor, *grid.index(evidence.xy).T)
    rows = rows[rng.random(len(rows)) * np.bincount(cell)[cell] < _MOST_IN_A_CELL]
    points = stacked(evidence.xy, evidence.floor, 10.0)[rows]
    away_m = cdist(points, points[rng.integers(len(rows), size=_DISTRICTS)]).min(1)
    return rows[np.sort(np.argsort(away_m, kind="stable")[:_MOST_SAMPLES])]
