"""Validating a map of rooms: its weights and novelty, and which labels the other samples bear out."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import median_filter

from radiotread.core.arrays import Bools, Floats, Ints, at_most, batches, codes, firsts, members
from radiotread.core.calibration import OFF_MAP_SHARE, on_map
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.mapping.training.rooms import build
from radiotread.mapping.training.samples import TrainingSet
from radiotread.mapping.validation.calibrating import novelty
from radiotread.mapping.validation.splits import FOLDS, blocks, visits
from radiotread.mapping.validation.tuning import JUDGES, Loss, Trial, fits, tuned
from radiotread.measurement.likelihood import Weights
from radiotread.measurement.rooms import RoomModel

STRETCH = 9  # scans: labelling left on spoils at least so many in a row
# Scans of one room differ by more than those of one cell, and no neighbouring cell makes up for a poor fit.
USUAL = Weights(pattern=1.5, presence=0.3, shape=0.8, level=0.6, neighbours=0.3, proximity=0.3)
WRONG_SHARE, LEAST_WRONG_SHARE = 0.1, 0.01  # of the labels: until it is measured, and after
_ROUNDS, _AT_ONCE = 3, 4096


@dataclass(frozen=True, eq=False)
class _Round:
    """Models of the samples that are trusted so far."""

    survey: Scans
    room: Ints
    room_count: int
    trusted: Bools

    def model(self, kept: Bools, least: int = 1) -> RoomModel | None:
        """Of the kept samples, in rooms that have the `least` of them."""
        kept = kept & self.trusted
        if not len(rows := np.flatnonzero(kept & (np.bincount(self.room, kept)[self.room] >= least))):
            return None
        readings, nowhere = self.survey.readings[rows], np.zeros(len(rows), int)
        samples = TrainingSet(
            readings, len(self.survey.emitters), np.zeros((len(rows), 2)), nowhere, 1.0 + nowhere, nowhere
        )
        return build(samples, self.room[rows], self.room_count)

    def trials(self, fold: Ints) -> dict[Trial, RoomModel]:
        held = (at_most(np.flatnonzero(fold == number), JUDGES) for number in range(FOLDS))
        return {
            trial: model
            for number, rows in enumerate(held)
            if (model := self.model(fold != number))
            and (trial := Trial.of(model.cells, self.survey.readings, rows, number))
        }

    def chance(self, fold: Ints, least: int, weights: Weights, coefficients: Floats) -> Floats:
        """Of each sample's own room, on a model without its fold."""
        chance = np.full(len(fold), 1 / self.room_count)
        for number in range(FOLDS):
            if (held := fold == number).any() and (model := self.model(~held, least)):
                likelihood = weights._replace(proximity=0)  # a label is no likelier for being common
                model = replace(model, cells=replace(model.cells, weights=likelihood, novelty=coefficients))
                chance[held] = _chance_of(model, self.survey.readings[held], self.room[held])
        return chance


def validated(survey: Scans, room: Ints, room_count: int) -> tuple[RoomModel, Floats]:
    """The model, and the chance that each label is right. Each round learns from the labels that the last trusted.

    Blocks of time are held out to fit the weights and to judge the labels, and whole rooms to fit the novelty. A label
    left on vouches for itself all along its visit, so once scattered slips are gone, whole visits are held out too.
    """
    visit, block, timed = visits(survey), blocks(survey, FOLDS), np.isfinite(survey.time_ms)
    turn, reliability, wrong_share = np.full(len(survey), -1), np.ones(len(survey)), WRONG_SHARE
    for _ in range(_ROUNDS):
        known = _Round(survey, room, room_count, reliability >= min(0.5, reliability.max()))
        near, far = known.trials(block), known.trials(codes(room) % FOLDS)
        losses = [(trial, _log_loss(model, trial, room, wrong_share)) for trial, model in near.items()]
        weights = tuned(losses, USUAL, FOLDS * (visit.max() + 1), unjudged=["proximity"])
        coefficients = novelty(fits(list(near), weights), fits(list(far), weights), OFF_MAP_SHARE)
        chances = known.chance(block, 1, weights, coefficients), known.chance(turn, FOLDS, weights, coefficients)
        reliability = _reliability(np.array(chances), room_count, visit, timed)
        wrong_share = max(float(1 - reliability.mean()), LEAST_WRONG_SHARE)
        turn = np.where(timed, _turns(visit, room, survey.time_ms) % FOLDS, -1)
    model = replace(known, trusted=reliability >= min(0.5, reliability.max())).model(np.ones(len(survey), bool))
    assert model
    return replace(model, cells=replace(model.cells, weights=weights, novelty=coefficients)), reliability


def _turns(visit: Ints, room: Ints, time_ms: Floats) -> Ints:
    """For each scan, how many visits to its room came before its own."""
    first = firsts(visit)
    order = np.lexsort((time_ms[first], room[first]))
    ordered = room[first][order]
    turns: Ints = (np.arange(len(order)) - ordered.searchsorted(ordered))[order.argsort()][visit]
    return turns


def _log_loss(model: RoomModel, trial: Trial, room: Ints, wrong_share: float) -> Loss:
    """Of labels, some of which name any room at all."""
    named = model.room[trial.tiles].reshape(len(trial.rows), -1) == room[trial.rows, None]
    least = np.float32(wrong_share / model.room_count)

    def loss(probability: Floats) -> tuple[float, Floats]:
        chance = (probability * named).sum(1, keepdims=True) + least
        # One nat more for each scan, or a survey with no mistakes would sharpen the weights without end.
        return float((1 - np.log(chance)).sum()), named / -chance

    return loss


def _chance_of(model: RoomModel, readings: Readings, room: Ints) -> Floats:
    """Of each scan's own room. It is that of any room where the model lacks the room, or most of the emitters."""
    known = readings.where(np.isin(readings.emitter, model.cells.tiles.emitter))
    chance, share = np.full(len(room), 1 / model.room_count), (3 * known.counts / readings.counts - 1).clip(0, 1)
    judged = np.flatnonzero((share > 0) & np.isin(room, model.room))
    for rows in (judged[some] for some in batches(len(judged), _AT_ONCE)):
        probability, off_map = model.posterior(known[rows])
        chance[rows] += share[rows] * on_map(off_map) * (probability[np.arange(len(rows)), room[rows]] - chance[rows])
    return chance


def _reliability(chance: Floats, room_count: int, visit: Ints, timed: Bools) -> Floats:
    """(1 - ε)·r / ((1 - ε)·r + ε), where ε is the wrong share of the sample's visit, found by EM.

    r is the chance of the label's room over that of any other, by the first judge, or by the second where that is
    against it. Labelling left on spoils a whole stretch, so a label is also no better than its stretch as a whole.
    """
    ratio = chance * (room_count - 1) / (1 - chance + 1e-9)
    ratio = np.where(ratio[1] < 0.99, ratio.min(0), ratio[0])
    for rows in members(visit):
        if timed[rows[0]]:
            ratio[rows] = np.minimum(ratio[rows], median_filter(ratio[rows], STRETCH))
    wrong_share = np.full(len(visit), WRONG_SHARE)
    for _ in range(10):
        reliability: Floats = 1 / (1 + wrong_share / ((1 - wrong_share) * ratio + 1e-30))
        wrong = np.bincount(visit, 1 - reliability) + STRETCH * (1 - reliability.mean())
        wrong_share = (wrong / (np.bincount(visit) + STRETCH)).clip(LEAST_WRONG_SHARE, 0.5)[visit]
    return reliability
