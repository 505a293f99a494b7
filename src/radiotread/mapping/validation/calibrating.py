"""Measuring, on held-out samples, how far a model's confidence can be believed."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from radiotread.core.arrays import Floats, Ints, lengths
from radiotread.core.calibration import COVERAGE, OFF_MAP_SHARE, Calibration
from radiotread.core.model import Estimates

ENOUGH_JUDGES = 20  # with fewer, not even the worst error seen is a 95% bound
NOVELTY_RIDGE = 0.003  # keeps the odds finite where held-out regions are told apart without fail


def calibrated(held_out: Estimates, xy: Floats, floor: Ints, off_map_m: float = 0.0) -> Calibration:
    """The radius's scale is a split conformal quantile, and the floor's sharpness minimises the log loss."""
    tried = np.flatnonzero(np.isfinite(held_out.xy[:, 0]))
    if len(tried) < ENOUGH_JUDGES:
        extent_m = float(lengths(np.ptp(xy, axis=0)))
        return Calibration(1.0, extent_m, extent_m / 2, floor_sharpness=0.1)
    found = held_out[tried]
    error_m = lengths(found.xy - xy[tried])
    # The base keeps a sharp posterior from giving a tiny radius.
    typical_m, spread_m = (float(np.median(values)) + 0.1 for values in (error_m, found.spread_m))
    share, needed = min(1.0, COVERAGE * (1 + 1 / len(tried))), error_m / np.hypot(found.spread_m, typical_m)
    scale = np.quantile(needed, share, weights=1.001 - found.off_map, method="inverted_cdf")
    radius = Calibration(float(scale), typical_m, typical_m, typical_m / spread_m, off_map_m)

    def log_loss(calibration: Calibration) -> float:
        probability = calibration.floor_probability(found)
        return float(-np.log(np.where(found.floor == floor[tried], probability, 1 - probability) + 1e-4).sum())

    return min((replace(radius, floor_sharpness=0.7**power) for power in range(7)), key=log_loss)


def novelty(on_map: Floats, off_map: Floats, share: float) -> Floats:
    """Logistic regression from the (scans, terms) fits of held-out scans to the log odds of being off the map.

    `share` is the prior. Returns a coefficient for each term, and the intercept.
    No coefficient is positive: a better fit never makes a scan more foreign.
    """
    size = on_map.shape[1]
    if min(len(on_map), len(off_map)) < ENOUGH_JUDGES / 2:
        return np.append(np.zeros(size), logit(OFF_MAP_SHARE))
    fits, foreign = np.vstack([on_map, off_map]).astype(float), np.arange(len(on_map) + len(off_map)) >= len(on_map)
    mean, deviation = fits.mean(0), fits.std(0) + 0.01
    design = np.column_stack([(fits - mean) / deviation, np.ones(len(fits))])
    weight, ridge = 0.5 / np.bincount(foreign)[1 * foreign], np.append(np.full(size, NOVELTY_RIDGE), 0)

    def objective(coefficients: Floats) -> tuple[float, Floats]:
        odds = design @ coefficients
        loss = weight @ (np.logaddexp(0, odds) - foreign * odds) + ridge @ coefficients**2
        return loss, (weight * (expit(odds) - foreign)) @ design + 2 * ridge * coefficients

    bounds = [(-np.inf, 0.0)] * size + [(-np.inf, np.inf)]
    best = minimize(objective, np.zeros(size + 1), jac=True, method="L-BFGS-B", bounds=bounds).x
    slopes = best[:-1] / deviation
    return np.append(slopes, best[-1] - slopes @ mean + logit(share))
