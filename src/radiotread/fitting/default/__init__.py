"""The default method: repair the labels, tune on the survey, and fit signal fields. See docs/method.md."""

import logging
from dataclasses import replace

import numpy as np

from radiotread.core.arrays import Bools, codes
from radiotread.core.model import Learnt
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.fitting.default.evidence import Evidence, Settings
from radiotread.fitting.default.gains import without_gains
from radiotread.fitting.default.grid import Grid
from radiotread.fitting.default.kriging import build
from radiotread.fitting.default.links import Labels
from radiotread.fitting.default.repair import Repair, repair
from radiotread.fitting.default.tuning import tuned
from radiotread.fitting.groups import folds, groups

_FOLDS = 5

log = logging.getLogger(__name__)


def learn(survey: Scans, venue: Venue, seed: int, vouched: Bools | None = None) -> Learnt:
    """Labels that are `vouched` for are kept as they are."""
    log.info("Checking labels")
    repaired = repair(survey, Settings.memory_ms)
    if vouched is not None:
        labels = repaired.labels.where(vouched, Labels(survey.xy, survey.floor))
        repaired = Repair(labels, np.maximum(repaired.weight, vouched), np.maximum(repaired.reliability, vouched))
    xy, floor = repaired.labels.xy, repaired.labels.floor
    evidence = Evidence(survey.readings, len(survey.emitters), xy, floor, repaired.weight)
    evidence = without_gains(evidence, codes(survey.device))

    log.info("Choosing settings")
    grid = Grid.suiting(xy, floor)
    fold = folds(groups(replace(survey, xy=xy, floor=floor)), _FOLDS, seed)
    settings, held_out = tuned(evidence, survey.readings, fold, grid)

    log.info("Building the map")
    return Learnt(
        build(evidence, grid, settings), xy, floor, repaired.reliability, settings.flat(), repaired.weight, held_out
    )
