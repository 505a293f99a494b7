"""Fitting the likelihood's weights to held-out samples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize

from radiotread.core.arrays import Bools, Floats, Ints
from radiotread.core.readings import Readings
from radiotread.measurement.features import features
from radiotread.measurement.likelihood import Weights, terms
from radiotread.measurement.model import SEARCH_DEPTH, MeasurementModel, Scores
from radiotread.measurement.tiles import CELLS, IMPOSSIBLE

# What another day brings: the deviations of a phone's offset and of each level's drift, and the emitters switched off.
DEVICE_DB, DRIFT_DB, DROPOUT = 3.0, 2.0, 0.08
JUDGES = 600  # scans of a fold or a region
RIDGE = 0.002  # the share of the loss that a weight must save to stray a factor of e from the usual
RIDGE_GROUPS = 20  # with this few groups that doubles, since they can be fitted by chance
PRESENCE_RIDGE = 10.0  # times that: what is heard varies by phone and day, which one survey cannot show

# From (scans, candidates) probabilities: the summed loss, and its gradient by them.
Loss = Callable[[Floats], tuple[float, Floats]]


def as_on_another_day(readings: Readings, seed: int) -> Readings:
    """Each scan gets an offset, drift and dropout, mostly mild and at worst of the sizes above."""
    rng, size = np.random.default_rng(seed), len(readings)
    # Draws go by a reading's level, so that the order and the names of emitters change nothing.
    at = readings.row, np.abs(readings.rss_dbm).astype(int) % 128
    severity = rng.random((size, 1)) ** 2
    change_db = severity * (rng.normal(0, DEVICE_DB, (size, 1)) + rng.normal(0, DRIFT_DB, (size, 128)))
    kept = (rng.random((size, 128)) >= severity * DROPOUT)[at]
    kept |= (np.bincount(readings.row, kept, size) == 0)[readings.row]
    return replace(readings, rss_dbm=readings.rss_dbm + change_db[at].astype(np.float32)).where(kept)


@dataclass(frozen=True, eq=False)
class Trial:
    """Held-out scans scored by each term, so that trying other weights needs no new search."""

    model: MeasurementModel
    rows: Ints  # of the survey
    tiles: Ints  # (scans, tiles)
    terms: Floats  # (terms, scans, tiles · CELLS)

    @classmethod
    def of(cls, model: MeasurementModel, readings: Readings, rows: Ints, seed: int) -> Self | None:
        """Of some rows of a survey's readings, which the model has not seen. None if it knows no emitter of theirs."""
        readings = readings[rows]
        readings = readings.where(np.isin(readings.emitter, model.tiles.emitter))
        if not (heard := readings.counts > 0).any():
            return None
        observed = features(as_on_another_day(readings[heard], seed), model.reference_dbm)
        tiles, scan, rank = model.visits(observed, SEARCH_DEPTH)
        found = np.zeros((len(model.weights), *tiles.shape, CELLS), np.float32)
        found[-1] = IMPOSSIBLE
        found[:, scan, rank] = terms(model.tiles, observed, scan, tiles[scan, rank])[0]
        return cls(model, rows[heard], tiles, found.reshape(len(found), len(tiles), -1))

    def scores(self, weights: Weights) -> Scores:
        scan, rank = np.indices(self.tiles.shape).reshape(2, -1)
        found = self.terms.reshape(len(weights), -1, CELLS)
        return Scores.of(self.tiles, scan, rank, found, np.array(weights, np.float32))

    def posterior(self, weights: Floats) -> Floats:
        """(scans, tiles · CELLS)."""
        cells = np.tensordot(weights.astype(np.float32), self.terms, 1)
        odds = np.exp(np.maximum(cells - cells.max(1, keepdims=True), -60))
        probability: Floats = odds / odds.sum(1, keepdims=True)
        return probability


def fits(trials: Sequence[Trial], weights: Weights, chosen: Bools | None = None) -> Floats:
    """The (scans, terms) fit of all the trials' scans, or of those in the chosen rows of the survey."""
    parts = [one.scores(weights).fit[slice(None) if chosen is None else chosen[one.rows]] for one in trials]
    return np.vstack([np.empty((0, len(weights))), *parts])


def tuned(trials: Sequence[tuple[Trial, Loss]], usual: Weights, groups: int, unjudged: Sequence[str] = ()) -> Weights:
    """The weights w that minimise log(loss) + Σ ridge · log²(w / usual).

    Terms that the trials cannot judge are left out of them, and keep their usual weights.
    """
    names = np.array(Weights._fields)
    ridge = RIDGE * (1 + RIDGE_GROUPS / groups) * np.where(names == "presence", PRESENCE_RIDGE, 1)
    start = np.where(np.isin(names, unjudged), 0, usual)

    def objective(change: Floats) -> tuple[float, Floats]:
        weights, total, gradient = start * np.exp(change), 1e-9, np.zeros(len(start))
        for trial, loss in trials:
            probability = trial.posterior(weights)
            value, slope = loss(probability)
            slope = probability * (slope - np.einsum("sc,sc->s", probability, slope)[:, None])
            total, gradient = total + value, gradient + trial.terms.reshape(len(start), -1) @ slope.ravel()
        return np.log(total) + ridge @ change**2, gradient * weights / total + 2 * ridge * change

    bounds = [(-4.0, 4.0)] * len(start)
    best = minimize(
        objective, 0 * start, jac=True, method="L-BFGS-B", bounds=bounds, options={"gtol": 1e-3, "maxfun": 20}
    )
    return Weights(*(np.array(usual) * np.exp(best.x)).tolist())
