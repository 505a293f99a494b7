"""Measuring, on held-out samples, how far a model's confidence can be believed."""

from dataclasses import replace
from itertools import product

import numpy as np

from radiotread.core.arrays import Floats, Ints, lengths
from radiotread.core.calibration import COVERAGE, Calibration
from radiotread.core.model import Estimates

_ENOUGH = 20  # with fewer, not even the worst error seen is a 95% bound


def calibrated(held_out: Estimates, xy: Floats, floor: Ints, least_known_share: float) -> Calibration:
    tried = np.flatnonzero(np.isfinite(held_out.xy[:, 0]))
    if len(tried) < _ENOUGH:
        extent_m = float(lengths(np.ptp(xy, axis=0)))
        return Calibration(1.0, extent_m, extent_m / 2, floor_sharpness=0.1, least_known_share=least_known_share)
    found = held_out[tried]
    error_m = lengths(found.xy - xy[tried])

    def scaled(shape: Calibration) -> Calibration:
        share = min(1.0, COVERAGE * (1 + 1 / len(tried)))
        return replace(shape, scale=float(np.quantile(error_m / shape.radius_m(found), share, method="higher")))

    def pinball_loss(calibration: Calibration) -> float:
        excess_m = error_m - calibration.radius_m(found)
        return float(np.maximum(COVERAGE * excess_m, (COVERAGE - 1) * excess_m).sum())

    def log_loss(calibration: Calibration) -> float:
        probability = calibration.floor_probability(found)
        return float(-np.log(np.where(found.floor == floor[tried], probability, 1 - probability) + 1e-4).sum())

    # The base keeps a sharp posterior from giving a tiny radius. Doubt is never 0, because a survey shows little
    # of the poor matches that come as the building changes.
    typical_m = float(np.median(error_m)) + 0.1
    overconfidence = typical_m / (float(np.median(found.spread_m)) + 0.1)
    best_match = float(np.quantile(found.match, 0.99))
    choices = product((0.5, 1, 2, 8), (0.5, 0.8))
    shapes = (
        Calibration(1.0, base * typical_m, typical_m, overconfidence, doubt, best_match=best_match)
        for base, doubt in choices
    )
    best = min(map(scaled, shapes), key=pinball_loss)
    best = min((replace(best, floor_sharpness=sharpness) for sharpness in (1.0, 0.7, 0.5, 0.3, 0.15)), key=log_loss)
    least_match = float(np.quantile(found.match, 0.01)) * 0.45
    return replace(best, least_match=least_match, least_known_share=least_known_share)
