"""Validating an update before it is accepted, with no new labels."""

from collections.abc import Sequence

import numpy as np

from radiotread.core.arrays import Floats, Ints, at_most, codes, lengths
from radiotread.core.model import FLOOR_PENALTY_M
from radiotread.core.scans import Scans
from radiotread.locating.verdicts import known_readings
from radiotread.mapping.updating.report import Check
from radiotread.radio_map import Layer

TOLERATED = 0.01  # of the error
NEVER_TOLERATED = 0.15  # however few the groups
_MOST_SCANS, _LEAST_GROUPS = 2000, 2


def checked(
    name: str, held_out: Scans, group: Ints, before: Layer | None, after: Layer | None, credit_m: float = 0
) -> Sequence[Check]:
    """It fails if the mean error grows by more than is tolerated, and than its standard error over the groups.

    `credit_m` is harm that is not counted. There is no check if too little was held out.
    """
    if not (before and after and len(held_out)):
        return []
    rows = at_most(np.arange(len(held_out)), _MOST_SCANS)
    before_m, after_m = (_errors_m(layer, held_out[rows]) for layer in (before, after))
    both = np.isfinite(before_m + after_m)
    if len(np.unique(group[rows][both])) < _LEAST_GROUPS:
        return []
    before_m, after_m, group = before_m[both], after_m[both], codes(group[rows][both])
    harm_m, count = (after_m - before_m).mean(), group.max() + 1
    error_m = (
        np.linalg.norm(np.bincount(group, after_m - before_m - harm_m)) / len(group) * np.sqrt(count / (count - 1))
    )
    passed = harm_m - credit_m <= np.clip(error_m, TOLERATED * before_m.mean(), NEVER_TOLERATED * before_m.mean())
    return [Check(name, len(group), float(before_m.mean()), float(after_m.mean()), bool(passed))]


def _errors_m(layer: Layer, scans: Scans) -> Floats:
    """NaN where the layer knows none of a scan's emitters."""
    readings, errors_m = known_readings(layer, scans)[0], np.full(len(scans), np.nan)
    if len(rows := np.flatnonzero(readings.counts)):
        found = layer.model.estimate(readings[rows])
        errors_m[rows] = lengths(found.xy - scans.xy[rows]) + FLOOR_PENALTY_M * np.abs(found.floor - scans.floor[rows])
    return errors_m
