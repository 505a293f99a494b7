"""Trying labelled data on a map that has not seen it."""

from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from radiotread.core.arrays import batches
from radiotread.core.errors import RadiotreadError
from radiotread.core.fixes import Fixes
from radiotread.core.scans import Scans
from radiotread.core.tasks import each, working_on
from radiotread.core.walk import Data, Walk, gathered
from radiotread.core.walk import unlabelled as unlabelled
from radiotread.evaluation.scoring import Evaluation, Truth
from radiotread.evaluation.tracks import scored_at_waypoints
from radiotread.locating import locate
from radiotread.mapping.screening import without
from radiotread.radio_map import ROOMS_ONLY, RadioMap

_TASK = 100_000  # scans, which is enough to pay for sending the map


def evaluate(
    radio_map: RadioMap, data: Data, *, method: str = "default", live: bool = False, executor: Executor | None = None
) -> Evaluation:
    """Score the fixes of labelled scans, or the tracks of walks at their waypoints.

    `method` and `live` are those of `track`. The method "scans" locates each scan of a walk on its own.
    """
    scans, walks = gathered(data)
    with working_on(executor):
        if radio_map.method == ROOMS_ONLY:
            return _in_rooms(radio_map, scans)
        return _in_metres(radio_map, scans, walks, method, live)


def labelled(scans: Scans) -> Scans:
    if not scans.labelled.any():
        raise RadiotreadError(
            f"none of the {len(scans)} scans is labelled: scoring needs x_m and y_m, lat and lon, or waypoints"
        )
    return without(scans, ~scans.labelled, "scans without a position")


def _in_metres(radio_map: RadioMap, scans: Scans, walks: list[Walk], method: str, live: bool) -> Evaluation:
    if walks and len(scans) > sum(len(walk.scans) for walk in walks):
        raise RadiotreadError("walks and loose scans are scored differently: evaluate them apart")
    if not walks and (live or method != "default"):
        raise RadiotreadError("only walks can be tracked: read them with radiotread.read_walks")
    scans = (scans[scans.labelled] if walks else labelled(scans)).in_frame(radio_map.frame)
    if walks:
        evaluation = scored_at_waypoints(radio_map, walks, method, live)
    else:
        evaluation = Evaluation(_located(radio_map, scans), Truth.of(scans, radio_map.venue), scans.skipped)
    return replace(evaluation, notes=_seen_before(radio_map, scans))


def _in_rooms(radio_map: RadioMap, scans: Scans) -> Evaluation:
    if not (named := without(scans, scans.room == "", "scans without a room")):
        raise RadiotreadError(f"none of the {len(scans)} scans names its room, and this map has only rooms to score")
    truth = Truth(named.xy, np.zeros_like(named.floor), named.room, device=named.device)
    return Evaluation(_located(radio_map, named), truth, named.skipped, _seen_before(radio_map, named))


def _seen_before(radio_map: RadioMap, scans: Scans) -> tuple[str, ...]:
    seen = len(_identities(scans) & _identities(radio_map.samples.scans))
    notes = (f"The map was fitted on {seen:,} of these scans, so the errors are too low. Test on other walks.",)
    return notes if seen else ()


def _located(radio_map: RadioMap, scans: Scans) -> Fixes:
    tasks = ((radio_map, scans[rows]) for rows in batches(len(scans), _TASK))
    return Fixes.join(list(each(locate, tasks, threaded=False)))


def _identities(scans: Scans) -> set[tuple[object, ...]]:
    """Ids alone repeat between files, and so do surveyed places."""
    time_ms, loudest = np.nan_to_num(scans.time_ms), scans.readings.reduce(np.maximum, scans.readings.rss_dbm)
    return set(
        zip(*(column.tolist() for column in (scans.scan_id, time_ms, loudest, *np.nan_to_num(scans.xy).T)), strict=True)
    )
