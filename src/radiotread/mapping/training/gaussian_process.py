"""Gaussian process regression over a building's floors (Rasmussen and Williams, 2006, eq. 2.25)."""

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from radiotread.core.arrays import Floats

STOREY_M = 20.0  # a floor slab weakens a signal about as much as this much ground
ROUGH_RANGE = 25.0  # in resolutions: so long that shadowing is like a random walk across a tile
TREND_RANGE, TREND_VARIANCE = 3.0, 0.3  # path loss, which is smooth, and so carries on past the last sample
NOISE = 0.12  # one sample's variance, over the rough part's
LASTING_NOISE = 0.1  # the share of that which belongs to the spot, and which more samples do not average away


def covariance(distance: Floats) -> Floats:
    """k(d) = exp(-d / ROUGH_RANGE) + TREND_VARIANCE · exp(-(d / TREND_RANGE)² / 2), with d in resolutions."""
    trend = np.exp(np.maximum(distance * distance * (-0.5 / TREND_RANGE**2), -30))
    both: Floats = np.exp(distance * (-1 / ROUGH_RANGE)) + TREND_VARIANCE * trend
    return both


def smoother(sites: Floats, weight: Floats, cells: Floats) -> Floats:
    """(K + N)⁻¹ K*, of shape (sites, cells): the posterior mean at the cells is the sites' values times this.

    `sites` and `cells` are points in resolutions, and `weight` counts the samples that each site is the mean of.
    """
    prior = covariance(cdist(sites, sites).astype(np.float32))
    prior[np.diag_indices_from(prior)] += NOISE * (LASTING_NOISE + (1 - LASTING_NOISE) / weight)
    factor = linalg.cho_factor(prior.T, overwrite_a=True, check_finite=False)
    mix: Floats = linalg.cho_solve(factor, covariance(cdist(sites, cells).astype(np.float32)), check_finite=False)
    return mix
