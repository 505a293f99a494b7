"""The five schemes of the paper's section 5.1. They differ only in what they make of one subarea's samples."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely
from scipy.spatial import KDTree

from radiotread.core.arrays import Floats, Ints
from radiotread.core.model import Learnt
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.papers.surfacing.partition import partition
from radiotread.papers.surfacing.polynomials import Polynomials, Surfaces, cell_centres, monomials
from radiotread.papers.surfacing.subareas import Subarea, Subareas
from radiotread.papers.surfacing.weights import clusters, emitter_weights, entropies, sample_weights, selected
from radiotread.papers.wknn import averaging, faintest_dbm, reference_points, unheard_dbm

# The repairs, none of which applies as printed.
_LEAST_HEARINGS, _LEAST_SHARE = 3, 0.1  # of a subarea's samples, for an emitter to get a surface
_CLUSTER_SAMPLES = 20
_RIDGE = 0.1
_HEADROOM_DB = 5.0  # above the strongest reading
_SUPPORT_M = 3.0  # how far from a sample a surface is searched


@dataclass(frozen=True, eq=False)
class Samples:
    """The samples of one subarea, as dense matrices over the emitters heard in it."""

    shape: shapely.Geometry
    scans: Scans
    unheard_dbm: float
    printed: bool

    @cached_property
    def emitters(self) -> Ints:
        """A surface through a few chance readings would be noise."""
        heard, times = np.unique(self.scans.readings.emitter, return_counts=True)
        return (
            heard
            if self.printed
            else heard[times >= min(times.max(), max(_LEAST_HEARINGS, _LEAST_SHARE * len(self.scans)))]
        )

    @cached_property
    def heard_dbm(self) -> Floats:
        """NaN where unheard. Weaker readings are raised to the unheard value, or silence would outrank them."""
        number = np.full(len(self.scans.emitters), -1)
        number[self.emitters] = np.arange(len(self.emitters))
        readings = self.scans.readings.renumbered(number)
        return readings.dense(len(self.emitters)).astype(float).clip(self.unheard_dbm)

    @cached_property
    def filled_dbm(self) -> Floats:
        return np.nan_to_num(self.heard_dbm, nan=self.unheard_dbm)

    @cached_property
    def emitter_weights(self) -> tuple[Floats, Floats]:
        """Eq. 13 does not measure how much an emitter varies, so the repaired weights are equal."""
        return emitter_weights(entropies(self.heard_dbm)) if self.printed else (np.ones(len(self.emitters)),) * 2

    @cached_property
    def cells(self) -> Floats:
        return cell_centres(self.shape)

    @cached_property
    def cell(self) -> Ints:
        """The nearest cell to each sample."""
        return np.asarray(KDTree(self.cells).query(self.scans.xy)[1])


# A scheme gives the subarea's model, and each sample's weight.
Scheme = Callable[[Samples, int], tuple[Subarea, Floats | float]]


def learn(scheme: Scheme, survey: Scans, venue: Venue, seed: int, *, printed: bool = False) -> Learnt:
    xy, reliability, subareas, strays = survey.xy.copy(), np.zeros(len(survey)), [], len(survey)
    unheard = unheard_dbm(survey) if printed else faintest_dbm(survey)
    for part in partition(survey, venue, printed):
        subarea, weight = scheme(Samples(part.shape, replace(survey[part.rows], xy=part.xy), unheard, printed), seed)
        xy[part.rows], reliability[part.rows] = part.xy, weight
        subareas.append(subarea)
        strays -= len(part.rows)
    model = Subareas(tuple(subareas), len(survey.emitters), unheard, printed)
    return Learnt(model, xy, survey.floor, reliability, {"subareas": len(subareas), "samples_outside_rooms": strays})


def swsample(samples: Samples, seed: int) -> tuple[Subarea, Floats]:
    """Surfaces through the selected samples, weighted by how well place and signal agree."""
    count = len(samples.cells)
    if not samples.printed:  # a cluster for each cell is often too small to say anything
        count = min(count, max(1, len(samples.scans) // _CLUSTER_SAMPLES))
    physical, signal = (clusters(vectors, count, seed) for vectors in (samples.scans.xy, samples.filled_dbm))
    weight = sample_weights(physical, signal, samples.printed)
    kept = selected(weight)
    chosen = replace(samples, scans=samples.scans[kept])
    return _surfaced(chosen, chosen.scans.xy, chosen.filled_dbm, weight[kept]), weight * kept


def sraw(samples: Samples, seed: int) -> tuple[Subarea, float]:
    """Surfaces through all samples."""
    return _surfaced(samples, samples.scans.xy, samples.filled_dbm), 1.0


def scluster(samples: Samples, seed: int) -> tuple[Subarea, float]:
    """Surfaces through the mean position and signal of each signal cluster."""
    mean = averaging(clusters(samples.filled_dbm, len(samples.cells), seed))
    return _surfaced(samples, mean @ samples.scans.xy, mean @ samples.filled_dbm), 1.0


def sgrid(samples: Samples, seed: int) -> tuple[Subarea, float]:
    """Surfaces through the mean signal of each cell that has samples."""
    return _surfaced(samples, samples.cells[np.unique(samples.cell)], averaging(samples.cell) @ samples.filled_dbm), 1.0


def fgrid(samples: Samples, seed: int) -> tuple[Subarea, float]:
    """No surfaces: the cell whose mean signal is nearest."""
    fingerprint = (averaging(samples.cell) @ samples.filled_dbm).mean(0)
    cells = reference_points(samples.scans, samples.cells[samples.cell], 1, samples.unheard_dbm)
    return Subarea(samples.emitters, fingerprint, samples.emitter_weights[0], cells), 1.0


def fit_polynomials(
    box: Floats,
    xy: Floats,
    dbm: Floats,
    weight: Floats | float = 1.0,
    terms: tuple[int, int] = (3, 3),
    ridge: float = 0.0,
) -> Polynomials:
    """Eqs. 4-11: minimise Σ w²·(phi - r)² + ridge·Σ (i + j)²·a_ij² for each column of `dbm`.

    It is solved by SVD, as eq. 11's matrix is often singular. The paper has no ridge.
    """
    scale, penalty = np.reshape(weight, (-1, 1)), np.diag(np.sqrt(ridge) * np.indices(terms).sum(0).ravel())
    design = np.vstack([scale * monomials(xy, box, terms), penalty])
    solution = np.linalg.lstsq(design, np.pad(scale * dbm, [(0, len(penalty)), (0, 0)]))[0]
    return Polynomials(box, solution.reshape(*terms, -1))


def _surfaced(samples: Samples, xy: Floats, dbm: Floats, weight: Floats | float = 1.0) -> Subarea:
    shape, box = samples.shape, shapely.bounds(samples.shape).reshape(2, 2)
    if samples.printed:
        polynomials = fit_polynomials(box, xy, dbm, weight)
    else:
        limits = np.array([np.full(dbm.shape[1], samples.unheard_dbm), dbm.max(0) + _HEADROOM_DB])
        polynomials = replace(fit_polynomials(box, xy, dbm, weight, ridge=_RIDGE), limits_dbm=limits)
        surveyed = shapely.points(samples.cells[np.unique(samples.cell)])
        shape = shapely.intersection(shape, shapely.union_all(shapely.buffer(surveyed, _SUPPORT_M, quad_segs=2)))
    for_subarea, for_search = samples.emitter_weights
    floor = int(samples.scans.floor[0])
    surfaces = Surfaces(shape, floor, samples.emitters, polynomials, for_search, samples.unheard_dbm, samples.printed)
    fingerprint = polynomials.at(cell_centres(shape)).mean(0)  # eq. 15
    return Subarea(samples.emitters, fingerprint, for_subarea, surfaces)
