"""The default update: find what changed, place the new data by what did not, and learn. See docs/updating.md."""

import logging
from dataclasses import replace

import numpy as np

from radiotread.core.arrays import Bools
from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.mapping.screening import excluded
from radiotread.mapping.updating import rasters
from radiotread.mapping.updating.changes import Detection, changes, detection, refuse_outvoted
from radiotread.mapping.updating.closures import LoopClosures
from radiotread.mapping.updating.crowd import Crowd
from radiotread.mapping.updating.growing import Grown, grown
from radiotread.mapping.updating.layers import rebuilt
from radiotread.mapping.updating.memory import memory_of, remembering
from radiotread.mapping.updating.merging import merged
from radiotread.mapping.updating.placing import placed, without_wrong_labels
from radiotread.mapping.updating.report import Batch, Report, Update
from radiotread.mapping.updating.reporting import reported
from radiotread.measurement.model import MeasurementModel
from radiotread.radio_map import RadioMap, Samples
from radiotread.radio_map.memories import Memory

_MOST_SLACK = 4.0
_PLACED_WEIGHT = 0.5  # a label's is 1
_DEAF_WEIGHT = 0.15

log = logging.getLogger(__name__)


def updated(radio_map: RadioMap, batch: Batch) -> Update:
    if not all(isinstance(layer.model, MeasurementModel) for layer in radio_map.layers):
        raise RadiotreadError(
            f"the default update needs a map of positions fitted by the default method, not {radio_map.method}"
        )
    memory = memory_of(radio_map)
    old, crowd = _pooled(radio_map, batch, memory)
    if not crowd.open.any():
        return Update(radio_map, Report(crowd.reported()))

    log.info("Looking for changed emitters")
    detected = detection(radio_map.layers, old, crowd)
    crowd = without_wrong_labels(radio_map, old, crowd.leveled(detected.offset_db), detected.stable)

    log.info("Placing the new scans")
    closures = LoopClosures.of(radio_map.layers[0], old, crowd, detected.stable)
    tracked = placed(radio_map, old, crowd, detected.stable, closures.familiar)
    at = grown(old, crowd, tracked, closures, radio_map.gait.learnt)
    crowd.refuse(at.slack > _MOST_SLACK, "nothing ties it to the surveyed ground")
    if len(np.unique(crowd.voter[crowd.open])) == 1:
        crowd.refuse(~crowd.scans.labelled, "one walk alone cannot be checked: give it again with others")

    log.info("Learning")
    refuse_outvoted(radio_map.layers[0], crowd, at, detected)
    change = changes(radio_map.layers, old, crowd, at, detected)
    report, news = reported(old, crowd, at, change)
    if not crowd.open.any():
        return Update(radio_map, report)
    new = _as_samples(crowd, at, detected)
    # A scan that only confirms the map would add the error of its place, and nothing else.
    samples = merged(old, new, np.where(news, crowd.source, -1)[crowd.open], change)
    samples = replace(samples, scans=samples.scans.with_emitters((detected.known | change.new) & ~change.gone))
    every: Bools = np.ones(len(samples.scans.emitters), bool)
    layers = tuple(found for layer in radio_map.layers if (found := rebuilt(layer, samples, every)))
    if not layers:
        return Update(radio_map, replace(report, notes=("Too little was heard to rebuild the map, so it was kept.",)))
    memory = remembering(memory, crowd.digest[crowd.open])
    leeway = rasters.leeway(radio_map, samples)
    rooms = rasters.rooms(radio_map, samples)
    return Update(replace(radio_map, layers=layers, samples=samples, rooms=rooms, leeway=leeway, memory=memory), report)


def _pooled(radio_map: RadioMap, batch: Batch, memory: Memory) -> tuple[Samples, Crowd]:
    """The map's samples and the new scans, over one list of emitters."""
    scans = batch.scans.with_emitters(~excluded(batch.scans, radio_map.only, radio_map.ignore))
    radios = [layer.bluetooth for layer in radio_map.layers]
    if radios == [True] and not scans.bluetooth.any():
        scans = replace(scans, bluetooth=~scans.bluetooth)  # a table need not say what kind its emitters are
    size = len(radio_map.samples.scans)
    pool = Scans.join([radio_map.samples.scans, scans])
    crowd = Crowd.of(pool[size:], batch, memory)
    unmapped = ~crowd.scans.hearing(np.isin(pool.bluetooth, radios))
    crowd.refuse(unmapped, f"the map has no {'Wi-Fi' if radios[0] else 'Bluetooth'} layer")
    return replace(radio_map.samples, scans=pool[:size]), crowd


def _as_samples(crowd: Crowd, at: Grown, detected: Detection) -> Samples:
    rows = np.flatnonzero(crowd.open)
    scans, labels = crowd.scans[rows], at.labels[rows]
    weight = np.select([detected.deaf[rows], scans.labelled], [_DEAF_WEIGHT, 1], _PLACED_WEIGHT)
    placed_scans = replace(scans, xy=labels.xy, floor=labels.floor)
    return Samples(placed_scans, np.ones(len(rows)), labels.xy, labels.floor, weight, scans.labelled)
