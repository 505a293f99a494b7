"""The default method: validate on the survey, and build the model. See docs/method.md."""

import logging
from dataclasses import replace

import numpy as np

from radiotread.core.arrays import Floats
from radiotread.core.model import Learnt
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.mapping.training.fields import build
from radiotread.mapping.training.grid import Grid
from radiotread.mapping.training.samples import TrainingSet
from radiotread.mapping.validation.positions import validated
from radiotread.mapping.validation.splits import groups

log = logging.getLogger(__name__)


def learn(survey: Scans, venue: Venue, seed: int, weight: Floats | None = None) -> Learnt:
    """From positions that are taken as they are, each with its weight: `fit` has placed the scans already."""
    weight = np.ones(len(survey)) if weight is None else weight
    log.info("Validating")
    samples = TrainingSet.of(survey, weight)
    found = validated(samples, survey.readings, groups(survey), seed)

    log.info("Building the map")
    samples = samples[samples.counted]
    model = build(samples, Grid.suiting(samples.xy, samples.floor, found.resolution_m, found.reach_m))
    settings = {name: getattr(found, name) for name in ("resolution_m", "reach_m", "trodden_share")}
    model = replace(model, weights=found.weights, novelty=found.novelty)
    return Learnt(model, survey.xy, survey.floor, weight, settings | found.weights._asdict(), weight, found.calibration)
