"""The walks of a round, and the account of what became of them."""

import numpy as np

from radiotread.core.arrays import Bools, members
from radiotread.core.scans import Scans
from radiotread.core.walk import Walk
from radiotread.mapping.updating.report import Batch, EmitterChange, Patch, Source
from radiotread.mapping.validation.splits import walks as walk_numbers
from radiotread.papers.fingerprint_updating.anchors import Peaks
from radiotread.radio_map import RadioMap

_CHANGED_SHARE = 0.25


def walks_in(batch: Batch) -> tuple[list[Walk], list[Source]]:
    """The recordings and the timed scans of tables as walks, and the refusal of scans that have no time."""
    recorded = {walk.walk_id for walk in batch.walks}
    loose = batch.scans[np.array([name not in recorded for name in batch.scans.walk_id.tolist()], bool)]
    timed = np.flatnonzero(np.isfinite(loose.time_ms))
    scans, walks = loose[timed[np.argsort(loose.time_ms[timed], kind="stable")]], list(batch.walks)
    for rows in members(walk_numbers(scans)):
        walks.append(Walk(scans.walk_id[rows[0]] or scans.device[rows[0]] or "scans", scans[rows]))
    devices = zip(*np.unique(np.delete(loose.device, timed), return_counts=True), strict=True)
    return walks, [Source(name or "scans", name, int(count), 0, "no times to track by") for name, count in devices]


def source_of(name: str, tracked: Scans, valid: Bools, peaks: Peaks, peak_dbm: float) -> Source:
    if not tracked.labelled.any():
        reason = "no usable scan"
    elif not len(peaks.valid):
        reason = f"no anchor peaked above {peak_dbm:.0f} dBm"
    elif valid.all():
        reason = ""
    elif peaks.valid.all():
        reason = "stretches far from any anchor's peak, or off the track"
    else:
        reason = f"the track was far from the anchor at {(~peaks.valid).sum()} of {len(peaks.valid)} peaks"
    return Source(name, "".join(tracked.device[:1]), len(tracked), int(valid.sum()), reason)


def is_stale(emitters: tuple[EmitterChange, ...], patches: tuple[Patch, ...]) -> bool:
    changed = [patch.change == "changed" for patch in patches if patch.change != "held"]
    return bool(emitters) or sum(changed) > _CHANGED_SHARE * len(changed)


def unused(radio_map: RadioMap, scans: Scans) -> list[str]:
    heard = set(scans.emitters[np.unique(scans.readings.emitter)])
    unknown = heard.difference(*(layer.index for layer in radio_map.layers))
    counts = {
        "emitters are not on the map, and this method learns no new ones": len(unknown),
        "scans have labels, which this method does not learn from": int(scans.labelled.sum()),
    }
    return [f"{count:,} {text}." for text, count in counts.items() if count]
