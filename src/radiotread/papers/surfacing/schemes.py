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
from radiotread.papers.wknn import averaging, reference_points, unheard_dbm


@dataclass(frozen=True, eq=False)
class Samples:
    """The samples of one subarea, as dense matrices over the emitters heard in it."""

    shape: shapely.Geometry
    scans: Scans

    @cached_property
    def emitters(self) -> Ints:
        return np.unique(self.scans.readings.emitter)

    @cached_property
    def heard_dbm(self) -> Floats:
        """NaN where unheard. Weaker readings are raised to the unheard value, or silence would outrank them."""
        readings = self.scans.readings
        readings = replace(readings, emitter=self.emitters.searchsorted(readings.emitter))
        return readings.dense(len(self.emitters)).astype(float).clip(unheard_dbm(self.scans))

    @cached_property
    def filled_dbm(self) -> Floats:
        return np.nan_to_num(self.heard_dbm, nan=unheard_dbm(self.scans))

    @cached_property
    def cells(self) -> Floats:
        return cell_centres(self.shape)

    @cached_property
    def cell(self) -> Ints:
        """The nearest cell to each sample."""
        return np.asarray(KDTree(self.cells).query(self.scans.xy)[1])

    def cluster(self, vectors: Floats, seed: int) -> Ints:
        """Into as many clusters as there are cells."""
        return clusters(vectors, len(self.cells), seed)


# A scheme gives the subarea's model, and each sample's weight.
Scheme = Callable[[Samples, int], tuple[Subarea, Floats | float]]


def learn(scheme: Scheme, survey: Scans, venue: Venue, seed: int) -> Learnt:
    xy, reliability, subareas, strays = survey.xy.copy(), np.zeros(len(survey)), [], len(survey)
    for part in partition(survey, venue):
        subarea, weight = scheme(Samples(part.shape, replace(survey[part.rows], xy=part.xy)), seed)
        xy[part.rows], reliability[part.rows] = part.xy, weight
        subareas.append(subarea)
        strays -= len(part.rows)
    model = Subareas(tuple(subareas), len(survey.emitters), unheard_dbm(survey))
    return Learnt(model, xy, survey.floor, reliability, {"subareas": len(subareas), "samples_outside_rooms": strays})


def swsample(samples: Samples, seed: int) -> tuple[Subarea, Floats]:
    """Surfaces through the selected samples, weighted by how well place and signal agree."""
    weight = sample_weights(samples.cluster(samples.scans.xy, seed), samples.cluster(samples.filled_dbm, seed))
    kept = selected(weight)
    chosen = Samples(samples.shape, samples.scans[kept])
    return _surfaced(chosen, chosen.scans.xy, chosen.filled_dbm, weight[kept]), weight * kept


def sraw(samples: Samples, seed: int) -> tuple[Subarea, float]:
    """Surfaces through all samples."""
    return _surfaced(samples, samples.scans.xy, samples.filled_dbm), 1.0


def scluster(samples: Samples, seed: int) -> tuple[Subarea, float]:
    """Surfaces through the mean position and signal of each signal cluster."""
    mean = averaging(samples.cluster(samples.filled_dbm, seed))
    return _surfaced(samples, mean @ samples.scans.xy, mean @ samples.filled_dbm), 1.0


def sgrid(samples: Samples, seed: int) -> tuple[Subarea, float]:
    """Surfaces through the mean signal of each cell that has samples."""
    return _surfaced(samples, samples.cells[np.unique(samples.cell)], averaging(samples.cell) @ samples.filled_dbm), 1.0


def fgrid(samples: Samples, seed: int) -> tuple[Subarea, float]:
    """No surfaces: the cell whose mean signal is nearest."""
    fingerprint = (averaging(samples.cell) @ samples.filled_dbm).mean(0)
    for_subarea, _ = emitter_weights(entropies(samples.heard_dbm))
    cells = reference_points(samples.scans, samples.cells[samples.cell], neighbours=1)
    return Subarea(samples.emitters, fingerprint, for_subarea, cells), 1.0


def fit_polynomials(
    box: Floats, xy: Floats, dbm: Floats, weight: Floats | float = 1.0, terms: tuple[int, int] = (3, 3)
) -> Polynomials:
    """Eqs. 4-11: minimise Σ w²·(phi - r)² for each column of `dbm`, by SVD, as eq. 11's matrix is often singular."""
    scale = np.reshape(weight, (-1, 1))
    solution = np.linalg.lstsq(scale * monomials(xy, box, terms), scale * dbm)[0]
    return Polynomials(box, solution.reshape(*terms, -1))


def _surfaced(samples: Samples, xy: Floats, dbm: Floats, weight: Floats | float = 1.0) -> Subarea:
    shape, scans = samples.shape, samples.scans
    polynomials = fit_polynomials(shapely.bounds(shape).reshape(2, 2), xy, dbm, weight)
    for_subarea, for_search = emitter_weights(entropies(samples.heard_dbm))
    surfaces = Surfaces(shape, int(scans.floor[0]), samples.emitters, polynomials, for_search, unheard_dbm(scans))
    fingerprint = polynomials.at(samples.cells).mean(0)  # eq. 15
    return Subarea(samples.emitters, fingerprint, for_subarea, surfaces)
