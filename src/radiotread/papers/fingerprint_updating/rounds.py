"""The update of Tian, Cong and Zhou, as printed. See docs/fingerprint-updating.md."""

import logging
from dataclasses import replace

import numpy as np

from radiotread.core.arrays import members
from radiotread.core.scans import Scans
from radiotread.core.walk import Walk
from radiotread.mapping.updating.report import Batch, EmitterChange, Patch, Report, Source, Update
from radiotread.mapping.validation.splits import walks as walk_numbers
from radiotread.papers.fingerprint_updating.anchors import PEAK_DBM, Anchors, PathLoss, Peaks, moved
from radiotread.papers.fingerprint_updating.database import ENOUGH, MOST, Round, as_database, points_of, refreshed
from radiotread.radio_map import RadioMap
from radiotread.tracking import tracks

_CHANGED_DB = 10.0
_CHANGED_SHARE = 0.25

log = logging.getLogger(__name__)


def updated(radio_map: RadioMap, batch: Batch, peak_dbm: float = PEAK_DBM) -> Update:
    """One round. `peak_dbm` is the level above which an anchor counts as passed, which depends on its hardware."""
    samples = radio_map.samples
    survey = replace(samples.scans, xy=samples.corrected_xy, floor=samples.corrected_floor)
    path_loss = PathLoss.fitted(survey, radio_map.venue)
    database, pools = as_database(radio_map)

    log.info("Tracking and checking walks")
    walks, sources = _walks(batch)
    passes, candidates = [], [survey[:0]]
    for walk, fixes in zip(walks, tracks(database, walks, "kalman"), strict=True):
        at = fixes.at_times(walk.scans.time_ms)
        tracked = replace(walk.scans, xy=at.xy, floor=at.floor, frame=database.frame)
        peaks = Peaks.along(tracked, Anchors.among(tracked.emitters, radio_map.venue), pools.spacing_m, peak_dbm)
        valid = peaks.vouch_for(tracked.time_ms) & tracked.labelled
        reason = "" if valid.all() and valid.any() else _reason(tracked, peaks, peak_dbm)
        sources.append(Source(walk.walk_id, "".join(tracked.device[:1]), len(tracked), int(valid.sum()), reason))
        passes.append(peaks)
        candidates.append(tracked[valid])

    log.info("Clustering fingerprints")
    joined = Scans.join(candidates)
    rounds = [refreshed(layer, pool, joined) for layer, pool in zip(database.layers, pools.layers, strict=True)]
    layers, carried = tuple(each.layer for each in rounds), tuple(each.pool for each in rounds)

    emitters = tuple(EmitterChange(name, "moved") for name in moved(passes, survey, radio_map.venue, peak_dbm))
    patches = _patches(rounds, pools.spacing_m)
    changed = [patch.change == "changed" for patch in patches if patch.change != "held"]
    stale = bool(emitters) or sum(changed) > _CHANGED_SHARE * len(changed)
    notes = [
        f"The survey gives {path_loss.at_1_m_dbm:.1f} dBm at 1 m from an anchor, and a path-loss exponent of "
        f"{path_loss.exponent:.2f}. A peak must exceed {peak_dbm:.0f} dBm.",
        f"Reference points are {pools.spacing_m:.1f} m apart. One with under {ENOUGH} new fingerprints is held.",
        *_set_aside(radio_map, batch.scans, rounds),
    ]
    report = Report(tuple(sources), emitters, patches, stale, tuple(notes))
    return Update(replace(database, layers=layers, memory=replace(pools, layers=carried)), report)


def _walks(batch: Batch) -> tuple[list[Walk], list[Source]]:
    """The recordings and the timed scans of tables as walks, and the refusal of scans that have no time."""
    recorded = {walk.walk_id for walk in batch.walks}
    loose = batch.scans[np.array([name not in recorded for name in batch.scans.walk_id.tolist()], bool)]
    timed = np.flatnonzero(np.isfinite(loose.time_ms))
    scans, walks = loose[timed[np.argsort(loose.time_ms[timed], kind="stable")]], list(batch.walks)
    for rows in members(walk_numbers(scans)):
        walks.append(Walk(scans.walk_id[rows[0]] or scans.device[rows[0]] or "scans", scans[rows]))
    devices = zip(*np.unique(np.delete(loose.device, timed), return_counts=True), strict=True)
    return walks, [Source(name or "scans", name, int(count), 0, "no times to track by") for name, count in devices]


def _reason(tracked: Scans, peaks: Peaks, peak_dbm: float) -> str:
    if not tracked.labelled.any():
        return "no usable scan"
    if not len(peaks.valid):
        return f"no anchor peaked above {peak_dbm:.0f} dBm"
    if peaks.valid.all():
        return "stretches far from any anchor's peak"
    return f"the track was far from the anchor at {(~peaks.valid).sum()} of {len(peaks.valid)} peaks"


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


def _set_aside(radio_map: RadioMap, scans: Scans, rounds: list[Round]) -> list[str]:
    heard = set(scans.emitters[np.unique(scans.readings.emitter)])
    counts = {
        "emitters are not on the map, and this method learns no new ones": len(
            heard.difference(*(layer.index for layer in radio_map.layers))
        ),
        "scans have labels, which this method does not use": int(scans.labelled.sum()),
        f"fingerprints were left out at points that had over {MOST:,}": sum(each.thinned for each in rounds),
    }
    return [f"{count:,} {text}." for text, count in counts.items() if count]
