"""The held-out samples that settings are judged by."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from radiotread.core.arrays import Bools, Ints, at_most, codes, firsts, squares
from radiotread.core.readings import Readings
from radiotread.fitting.default.evidence import Evidence
from radiotread.fitting.default.grid import Grid, stacked

_MOST_JUDGES = 5000
_MOST_SAMPLES, _MOST_IN_A_CELL, _DISTRICTS = 25_000, 40, 5
_MOST_CELLS, _MOST_SQUARES, _SQUARE_M = 6000, 1000, 10.0  # that hold samples
_COVERED_M, _REACHED_M = 6.0, 15.0


@dataclass(frozen=True, eq=False)
class Panel:
    """Some rows of the survey, which judge a map built from the rest."""

    rows: Ints
    judges: Evidence
    rest: Evidence
    covered: Bools  # the judges that stand on ground that the rest surveyed


def panels_of(evidence: Evidence, as_read: Readings, fold: Ints, most: int | None = None) -> list[Panel]:
    """One for each fold, or for the first few."""
    trusted, points = evidence.weight > 0.4, stacked(evidence.xy, evidence.floor)
    if len(folds := np.unique(fold[trusted])) < 2:
        return []
    gap_m = np.full(len(fold), np.nan)
    for i in folds[:most]:
        own = trusted & (fold == i)
        gap_m[own] = KDTree(points[trusted & ~own], balanced_tree=False).query(points[own])[0]
    # Ground that only the held-out walks cover is covered in the finished map, so it must not choose the settings.
    # The radius allows for some of it, since users also go where no surveyor did.
    covered, reached = (gap_m <= max(most_m, np.nanmedian(gap_m)) for most_m in (_COVERED_M, _REACHED_M))
    eligible = at_most(np.flatnonzero(reached), _MOST_JUDGES)
    panels = []
    for i in np.unique(fold[eligible]):
        rows = eligible[fold[eligible] == i]
        judges, rest = replace(evidence[rows], readings=as_read[rows]), evidence.weight * (fold != i)
        panels.append(Panel(rows, judges, replace(evidence, weight=rest), covered[rows]))
    return panels


def districts(evidence: Evidence, grid: Grid) -> Ints:
    """All of a small survey. Of a large one, a few whole districts, which cost the same at any size."""
    rows, cell = np.arange(len(evidence)), codes(evidence.floor, *grid.index(evidence.xy).T)
    square = codes(evidence.floor, *squares(evidence.xy, _SQUARE_M))
    if len(rows) <= _MOST_SAMPLES and cell.max() < _MOST_CELLS and square.max() < _MOST_SQUARES:
        return rows
    rng = np.random.default_rng(0)
    rows = rows[rng.random(len(rows)) * np.bincount(cell)[cell] < _MOST_IN_A_CELL]
    points = stacked(evidence.xy, evidence.floor, 10.0)[rows]
    away_m = cdist(points, points[rng.integers(len(rows), size=_DISTRICTS)]).min(1)
    rows = rows[np.argsort(away_m, kind="stable")[:_MOST_SAMPLES]]
    for place, most in (cell, _MOST_CELLS), (square, _MOST_SQUARES):
        if len(reached := np.sort(firsts(place[rows]))) > most:
            rows = rows[: reached[most]]
    return np.sort(rows)
