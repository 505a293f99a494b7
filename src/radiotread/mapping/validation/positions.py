"""Validating a map of positions on what the future will be like: other walks and places, and ground never surveyed."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from radiotread.core.arrays import Bools, Floats, Ints, at_most, lengths
from radiotread.core.calibration import Calibration
from radiotread.core.model import FLOOR_PENALTY_M, Estimates
from radiotread.core.readings import Readings
from radiotread.core.tasks import each
from radiotread.mapping.training.fields import build
from radiotread.mapping.training.gaussian_process import STOREY_M
from radiotread.mapping.training.grid import Grid, stacked
from radiotread.mapping.training.samples import TrainingSet
from radiotread.mapping.validation.calibrating import calibrated, novelty
from radiotread.mapping.validation.scale import affordable_m, gaps_m, reach_m, resolution_m
from radiotread.mapping.validation.splits import FOLDS, folds, points
from radiotread.mapping.validation.tuning import JUDGES, Loss, Trial, fits, tuned
from radiotread.measurement.likelihood import Weights
from radiotread.measurement.tiles import CELLS

TRODDEN = 0.5  # in resolutions: a held-out sample this near the rest is on their paths
ON_MAP = 4.0  # in resolutions: a held-out sample farther from the rest is itself off their map
UNSURVEYED_SHARE = 0.12  # of future scans. Held-out regions end more sharply than real ones, so this errs high
WING_SHARE = 0.25  # of the samples, held out as a region
OFF_MAP_QUANTILE = 0.7  # of the errors there, which sets the scale of a radius off the map
_MOST_SAMPLES, _DISTRICTS = 25_000, 3


class Validated(NamedTuple):
    resolution_m: float
    reach_m: float
    trodden_share: float  # of held-out samples, on ground that the rest covered
    weights: Weights
    novelty: Floats
    calibration: Calibration


def validated(samples: TrainingSet, as_read: Readings, group: Ints, seed: int) -> Validated:
    """`as_read` has the devices' offsets still in, as later scans will."""
    rows, finest_m = _districts(samples), affordable_m(samples[samples.counted])
    samples, as_read, group = samples[rows], as_read[rows], group[rows]
    resolution = max(resolution_m(samples, group), finest_m)
    fold = folds(np.unique(group, return_inverse=True)[1], FOLDS, seed)
    gap_m = np.zeros(len(samples))
    for number in range(fold.max() + 1) if fold.any() else ():
        gap_m[fold == number] = gaps_m(samples, fold == number)
    reach = reach_m(gap_m, resolution)
    grid = Grid.suiting(samples.xy, samples.floor, resolution, reach)

    # No more folds are built than it takes to have enough judges.
    needed = np.bincount(fold).clip(max=JUDGES).cumsum().searchsorted(2 * JUDGES) + 1
    kept_out = [(fold == number, fold == number) for number in np.unique(fold)[:needed] if fold.any()]
    tasks = [*kept_out, *_regions(samples, resolution)]
    found = list(each(_trial, ((samples, as_read, grid, *task, seed + i) for i, task in enumerate(tasks))))
    near, far = ([trial for trial in part if trial] for part in (found[: len(kept_out)], found[len(kept_out) :]))

    # A held-out point leaves a hole that the finished map lacks, and always belies the terms that favour samples.
    unjudged = ("neighbours", "proximity") if points(samples.xy, samples.floor) is not None else ()
    losses = [(trial, _error_m(trial, samples[trial.rows])) for trial in near]
    weights = tuned(losses, Weights(), len(np.unique(group)), unjudged)

    on_map = gap_m <= ON_MAP * resolution
    coefficients = novelty(fits(near, weights, on_map), fits(far, weights), UNSURVEYED_SHARE)

    def located(trials: list[Trial]) -> Estimates:
        estimates = Estimates.blank(len(samples))
        for trial in trials:
            estimates.fill(trial.rows, replace(trial.model, novelty=coefficients).summary(trial.scores(weights)))
        return estimates

    astray_m = lengths(located(far).xy - samples.xy)
    off_map_m = float(np.nanquantile(astray_m, OFF_MAP_QUANTILE)) if far else 0.0
    calibration = calibrated(located(near)[on_map], samples.xy[on_map], samples.floor[on_map], off_map_m)
    return Validated(
        resolution, reach, float(np.mean(gap_m <= TRODDEN * resolution)), weights, coefficients, calibration
    )


def _districts(samples: TrainingSet) -> Ints:
    """All of a small survey. Of a large one, a few whole districts, which cost the same at any size."""
    rows = samples.counted
    places = stacked(samples.xy[rows], samples.floor[rows], STOREY_M)
    away_m = cdist(places, np.random.default_rng(0).choice(places, _DISTRICTS)).min(1)
    return np.sort(rows[np.argsort(away_m, kind="stable")[:_MOST_SAMPLES]])


def _regions(samples: TrainingSet, resolution_m: float) -> Iterator[tuple[Bools, Bools]]:
    """A wing at each end of the site, with the top or the bottom floor: all its samples, and those well inside."""
    xy = samples.xy - samples.xy.mean(0)
    axis = np.linalg.eigh(xy.T @ xy)[1][:, 1]
    for sign in (1, -1):
        along, height = sign * np.sign(axis.sum()) * (xy @ axis).round(3), sign * samples.floor
        held = along > np.quantile(along, 1 - WING_SHARE)
        if (height < height.max()).mean() > WING_SHARE:
            held |= height == height.max()
        if 0 < held.mean() < 1:
            inside, gap_m = held.copy(), gaps_m(samples, held)
            inside[held] = gap_m >= min(resolution_m, np.median(gap_m))
            yield held, inside


def _trial(samples: TrainingSet, as_read: Readings, grid: Grid, held: Bools, judges: Bools, seed: int) -> Trial | None:
    return Trial.of(build(samples[~held], grid), as_read, at_most(np.flatnonzero(judges), JUDGES), seed)


def _error_m(trial: Trial, truth: TrainingSet) -> Loss:
    """The distance from the posterior's mean to the truth, and a penalty for its mass on other floors."""
    tiles = trial.model.tiles
    away = (tiles.xy[trial.tiles] - truth.xy[:, None, None]).reshape(len(truth), -1, 2).astype(np.float32)
    storeys = np.abs(tiles.floor[trial.tiles] - truth.floor[:, None]).astype(np.float32)
    penalty_m = (FLOOR_PENALTY_M / 2 * storeys).repeat(CELLS, 1)  # half, since a fix takes the likeliest floor

    def loss(probability: Floats) -> tuple[float, Floats]:
        miss = probability[:, None] @ away
        miss_m = lengths(miss) + 1e-3
        slope = (away @ miss.swapaxes(1, 2))[..., 0] / miss_m + penalty_m
        return float(miss_m.sum() + np.vdot(probability, penalty_m)), slope

    return loss
