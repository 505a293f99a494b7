"""The lengths of a site, measured on its survey: a flat is 9 m across, and a mall 250 m."""

import numpy as np
from scipy.spatial import KDTree

from radiotread.core.arrays import Bools, Floats, Ints, codes, lengths, squares
from radiotread.mapping.neighbours import nearest_neighbours
from radiotread.mapping.training.grid import stacked
from radiotread.mapping.training.samples import TrainingSet

FINEST_M = 0.5  # a person's own width blurs any finer detail
LARGE_SITE_M, _MOST_SQUARES = 3.5, 2000  # a site of more such squares is resolved no finer
REACH = (0.6, 2.5)  # in resolutions: how far past the samples the cells go, at least and at most
REACHED_SHARE = 0.9  # of held-out samples, which the cells of the rest should reach


def resolution_m(samples: TrainingSet, group: Ints) -> float:
    """How far a sample usually is from its nearest neighbour in signal space, among those of other groups."""
    [nearest] = nearest_neighbours(samples.readings, samples.emitters, [group])
    apart_m = lengths(samples.xy[nearest.rows[:, 0]] - samples.xy)[nearest.cosine[:, 0] > 0]
    return max(FINEST_M, float(np.median(apart_m) if len(apart_m) else lengths(samples.xy.std(0))))


def affordable_m(samples: TrainingSet) -> float:
    """The finest resolution worth its memory and time, which only a large and densely surveyed site could pass."""
    area_m2 = (codes(samples.floor, *squares(samples.xy, LARGE_SITE_M)).max() + 1) * LARGE_SITE_M**2
    return min(LARGE_SITE_M, float(np.sqrt(area_m2 / _MOST_SQUARES)))


def gaps_m(samples: TrainingSet, held: Bools) -> Floats:
    """How far each held-out sample is from the rest."""
    points = stacked(samples.xy, samples.floor)
    return np.asarray(KDTree(points[~held], balanced_tree=False).query(points[held])[0])


def reach_m(gaps_m: Floats, resolution_m: float) -> float:
    """Where held-out walks leave the rest of the survey, the next walker will leave the whole of it."""
    usual_m = np.quantile(gaps_m, REACHED_SHARE) if len(gaps_m) else np.inf
    return float(np.clip(usual_m, *np.multiply(REACH, resolution_m)))
