"""The update of Tian, Cong and Zhou, as printed. See docs/fingerprint-updating.md."""

import logging
from dataclasses import replace

import numpy as np

from radiotread.core.scans import Scans
from radiotread.mapping.updating.report import Batch, EmitterChange, Patch, Report, Update
from radiotread.papers.fingerprint_updating.anchors import PEAK_DBM, Anchors, PathLoss, Peaks, moved
from radiotread.papers.fingerprint_updating.database import ENOUGH, MOST, Round, as_database, points_of, refreshed
from radiotread.papers.fingerprint_updating.sources import is_stale, source_of, unused, walks_in
from radiotread.radio_map import RadioMap
from radiotread.tracking import tracks

_CHANGED_DB = 10.0

log = logging.getLogger(__name__)


def updated(radio_map: RadioMap, batch: Batch) -> Update:
    """One round, which gives a `wknn` map of reference points."""
    samples = radio_map.samples
    survey = replace(samples.scans, xy=samples.corrected_xy, floor=samples.corrected_floor)
    path_loss = PathLoss.fitted(survey, radio_map.venue)
    database, pools = as_database(radio_map)

    log.info("Tracking and checking walks")
    walks, sources = walks_in(batch)
    passes, candidates = [], [survey[:0]]
    for walk, fixes in zip(walks, tracks(database, walks, "kalman"), strict=True):
        at = fixes.at_times(walk.scans.time_ms)
        tracked = replace(walk.scans, xy=at.xy, floor=at.floor, frame=database.frame)
        peaks = Peaks.along(tracked, Anchors.among(tracked.emitters, radio_map.venue), pools.spacing_m)
        valid = peaks.vouch_for(tracked.time_ms) & tracked.labelled
        sources.append(source_of(walk.walk_id, tracked, valid, peaks, PEAK_DBM))
        passes.append(peaks)
        candidates.append(tracked[valid])

    log.info("Clustering fingerprints")
    joined = Scans.join(candidates)
    rounds = [refreshed(layer, pool, joined) for layer, pool in zip(database.layers, pools.layers, strict=True)]
    layers, carried = tuple(each.layer for each in rounds), tuple(each.pool for each in rounds)

    emitters = tuple(EmitterChange(name, "moved") for name in moved(passes, survey, radio_map.venue, PEAK_DBM))
    patches = _patches(rounds, pools.spacing_m)
    notes = [
        f"{path_loss} A peak must exceed {PEAK_DBM:.0f} dBm.",
        f"Reference points are {pools.spacing_m:.1f} m apart. One with under {ENOUGH} new fingerprints is held.",
        *unused(radio_map, batch.scans),
    ]
    if thinned := sum(each.thinned for each in rounds):
        notes.append(f"{thinned:,} fingerprints were left out at points that had over {MOST:,}.")
    report = Report(tuple(sources), emitters, patches, is_stale(emitters, patches), tuple(notes))
    return Update(replace(database, layers=layers, memory=replace(pools, layers=carried)), report)


def _patches(rounds: list[Round], spacing_m: float) -> tuple[Patch, ...]:
    patches = []
    for each in rounds:
        model = points_of(each.layer)
        for point in np.union1d(np.flatnonzero(each.clustered), each.pool.point[each.pool.waiting]):
            x_m, y_m = model.xy[point].tolist()
            patch = Patch(x_m, y_m, int(model.floor[point]), spacing_m, "held")
            if each.clustered[point]:
                patch = patch._replace(change="changed" if each.shift_db[point] > _CHANGED_DB else "refreshed")
            patches.append(patch)
    return tuple(patches)
