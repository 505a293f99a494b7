"""Trying labelled data on maps that have not seen it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import overload

import numpy as np

from radiotread.core.arrays import Ints
from radiotread.core.errors import RadiotreadError
from radiotread.core.fixes import Fixes
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.core.walk import Data, Walk, gathered
from radiotread.evaluation.scoring import Evaluation, Truth
from radiotread.evaluation.tracks import scored_at_waypoints
from radiotread.fitting import METHODS, fit
from radiotread.fitting.groups import folds as dealt
from radiotread.fitting.groups import groups
from radiotread.locating import locate
from radiotread.radio_map import ROOMS_ONLY, RadioMap

COMPARED = ("default", "swsample", "wknn")
_PER_FIX = ("xy", "floor", "radius_m", "floor_probability", "room", "building", "reason")
_OWN_LABELS = "Errors are measured against the survey's own labels, so wrong labels count against every method."

log = logging.getLogger(__name__)


def evaluate(radio_map: RadioMap, data: Data, *, method: str = "default", live: bool = False) -> Evaluation:
    """Score the fixes of labelled scans, or the tracks of walks at their waypoints.

    `method` and `live` are those of `track`. The method "scans" locates each scan of a walk on its own.
    """
    scans, walks = gathered(data)
    if radio_map.method == ROOMS_ONLY:
        return _in_rooms(radio_map, scans)
    if walks and len(scans) > sum(len(walk.scans) for walk in walks):
        raise RadiotreadError("walks and loose scans are scored differently: evaluate them apart")
    if not walks and (live or method != "default"):
        raise RadiotreadError("only walks can be tracked: read them with radiotread.read_walks")
    scans = (scans[scans.labelled] if walks else _labelled(scans)).in_frame(radio_map.frame)
    if walks:
        evaluation = scored_at_waypoints(radio_map, walks, method, live)
    else:
        truth = Truth.at(scans.xy, scans.floor, radio_map.venue, scans.room)
        evaluation = Evaluation(locate(radio_map, scans), truth, scans.skipped)
    return replace(evaluation, notes=_seen_before(radio_map, scans))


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


@overload
def unlabelled(data: Scans) -> Scans: ...
@overload
def unlabelled(data: Walk) -> Walk: ...
def unlabelled(data: Scans | Walk) -> Scans | Walk:
    """With the answers withheld, as a crowd would give it."""
    if isinstance(data, Walk):
        return replace(data, scans=unlabelled(data.scans), waypoints=None)
    blank = np.full(len(data), "", object)
    return replace(data, xy=np.full_like(data.xy, np.nan), floor=np.zeros_like(data.floor), room=blank, building=blank)


def _in_rooms(radio_map: RadioMap, scans: Scans) -> Evaluation:
    if not (named := scans[scans.room != ""]):
        raise RadiotreadError(f"none of the {len(scans)} scans names its room, and this map has only rooms to score")
    more = {"scans without a room": len(scans) - len(named)} if len(named) < len(scans) else {}
    truth = Truth(named.xy, np.zeros_like(named.floor), named.room)
    return Evaluation(locate(radio_map, named), truth, scans.skipped | more, _seen_before(radio_map, named))


def _seen_before(radio_map: RadioMap, scans: Scans) -> tuple[str, ...]:
    seen = len(_identities(scans) & _identities(radio_map.samples.scans))
    notes = (f"The map was fitted on {seen:,} of these scans, so the errors are too low. Test on other walks.",)
    return notes if seen else ()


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
    return Fixes(**columns, frame=scans.frame, keys={"scan_id": scans.scan_id}, room_probabilities={})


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
    return set(
        zip(*(column.tolist() for column in (scans.scan_id, time_ms, loudest, *np.nan_to_num(scans.xy).T)), strict=True)
    )
