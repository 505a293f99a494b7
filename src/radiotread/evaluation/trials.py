"""Locating labelled scans on maps that have not seen them."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from radiotread.core.arrays import Ints
from radiotread.core.errors import RadiotreadError
from radiotread.core.fixes import Fixes
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.evaluation.scoring import Evaluation, Truth
from radiotread.fitting import METHODS, fit
from radiotread.fitting.groups import folds as dealt
from radiotread.fitting.groups import groups
from radiotread.locating import locate
from radiotread.radio_map import RadioMap

COMPARED = ("default", "swsample", "wknn")
_PER_FIX = ("xy", "floor", "radius_m", "floor_probability", "room", "building", "reason")
_OWN_LABELS = "Errors are measured against the survey's own labels, so wrong labels count against every method."

log = logging.getLogger(__name__)


def evaluate(radio_map: RadioMap, scans: Scans) -> Evaluation:
    """Locate the labelled scans, and score the fixes against their labels."""
    scans = _labelled(scans).in_frame(radio_map.frame)
    seen = len(_identities(scans) & _identities(radio_map.samples.scans))
    notes = (f"The map was fitted on {seen:,} of these scans, so the errors are too low. Test on other walks.",)
    truth = Truth.at(scans.xy, scans.floor, radio_map.venue, scans.room)
    return Evaluation(locate(radio_map, scans), truth, scans.skipped, notes if seen else ())


def compare(
    scans: Scans, venue: Venue | None = None, methods: Sequence[str] = COMPARED, folds: int = 5, *, seed: int = 0
) -> dict[str, Evaluation]:
    """Each method's evaluation by cross-validation, in which a walk, or else a place, is held out whole."""
    if unknown := [method for method in methods if method not in METHODS]:
        raise RadiotreadError(f"there is no method {unknown[0]!r}: choose from {', '.join(METHODS)}")
    if folds < 2:
        raise RadiotreadError(f"cross-validation needs at least 2 folds, not {folds}")
    scans = _labelled(scans)
    fold = dealt(groups(scans), folds, seed)
    truth = Truth.at(scans.xy, scans.floor, venue.in_frame(scans.frame) if venue else Venue(), scans.room)
    return {
        method: Evaluation(_held_out(scans, fold, venue, method, seed), truth, scans.skipped, (_OWN_LABELS,))
        for method in dict.fromkeys(methods)
    }


def _held_out(scans: Scans, fold: Ints, venue: Venue | None, method: str, seed: int) -> Fixes:
    parts, count = [], fold.max() + 1
    for number in range(count):
        log.info("Fitting %s, fold %d of %d", method, number + 1, count)
        try:
            radio_map = fit(scans[fold != number], venue, method, seed=seed)
        except RadiotreadError as error:
            raise RadiotreadError(f"with fold {number + 1} of {count} held out, {error}") from None
        parts.append(locate(radio_map, scans[fold == number]))
    back = fold.argsort(kind="stable").argsort()
    columns = {name: np.concatenate([getattr(part, name) for part in parts])[back] for name in _PER_FIX}
    return Fixes(**columns, frame=scans.frame, keys={"scan_id": scans.scan_id})


def _labelled(scans: Scans) -> Scans:
    if not scans.labelled.any():
        raise RadiotreadError(
            f"none of the {len(scans)} scans is labelled: scoring needs x_m and y_m, lat and lon, or waypoints"
        )
    unlabelled = int((~scans.labelled).sum())
    more = {"scans without a position": unlabelled} if unlabelled else {}
    return replace(scans[scans.labelled], skipped=scans.skipped | more)


def _identities(scans: Scans) -> set[tuple[object, ...]]:
    """Ids alone repeat between files, and so do surveyed places."""
    time_ms, loudest = np.nan_to_num(scans.time_ms), scans.readings.reduce(np.maximum, scans.readings.rss_dbm)
    return set(zip(*(column.tolist() for column in (scans.scan_id, time_ms, loudest, *scans.xy.T)), strict=True))
