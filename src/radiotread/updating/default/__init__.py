"""The default update: find what changed, place the new data by what did not, and learn. See docs/updating.md."""

import logging
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from radiotread.core.arrays import Bools, codes
from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.fitting.default.repair import repair
from radiotread.fitting.naming import places
from radiotread.fitting.screening import travelling
from radiotread.models.fields import Fields
from radiotread.radio_map import Layer, RadioMap, Samples
from radiotread.updating.default import merging
from radiotread.updating.default.changes import Changes, changes, suspicion
from radiotread.updating.default.crowd import Crowd
from radiotread.updating.default.growing import Grown, grown
from radiotread.updating.default.layers import rebuilt
from radiotread.updating.default.memory import Memory
from radiotread.updating.default.placing import placed
from radiotread.updating.default.telling import STALE_SHARE, emitter_changes, patches
from radiotread.updating.report import Batch, Report, Update

_MOST_SLACK = 6.0
_WEIGHT, _DEAF_DB = 0.5, -8.0

log = logging.getLogger(__name__)
DBG = {}


def updated(radio_map: RadioMap, batch: Batch) -> Update:
    if not all(isinstance(layer.model, Fields) for layer in radio_map.layers):
        raise RadiotreadError(f"the default update needs a map of positions fitted by the default method, not {radio_map.method}")
    old, crowd = _pooled(radio_map, batch)
    with threadpool_limits(1):
        return _learnt(radio_map, old, crowd) if crowd.open.any() else Update(radio_map, Report(crowd.reported()))


def _pooled(radio_map: RadioMap, batch: Batch) -> tuple[Samples, Crowd]:
    """The map's samples and the new scans, over one list of emitters."""
    scans, radios = batch.scans, [layer.bluetooth for layer in radio_map.layers]
    if radios == [True] and not scans.bluetooth.any():
        scans = replace(scans, bluetooth=~scans.bluetooth)  # a table need not say what kind its emitters are
    size = len(radio_map.samples.scans)
    pool = Scans.join([radio_map.samples.scans, scans])
    crowd = Crowd.of(pool[size:], batch, Memory.of(radio_map))
    readings = crowd.scans.readings
    mapped = readings.reduce(np.maximum, np.isin(pool.bluetooth, radios)[readings.emitter])
    crowd.refuse(mapped == 0, f"the map has no {'Wi-Fi' if radios[0] else 'Bluetooth'} layer")
    return replace(radio_map.samples, scans=pool[:size]), crowd


def _learnt(radio_map: RadioMap, old: Samples, crowd: Crowd) -> Update:
    log.info("Looking for changed emitters")
    layers = radio_map.layers
    known = np.any([old.scans.numbered_by(layer.index) >= 0 for layer in layers], 0)
    suspected = [suspicion(layer, old, crowd) for layer in layers]
    stable = known & ~np.any([one.suspect for one in suspected], 0)
    readings = crowd.scans.readings
    in_first = readings.reduce(np.maximum, (old.scans.bluetooth == layers[0].bluetooth)[readings.emitter]) > 0
    gain_db = np.where(in_first, suspected[0].gain_db, suspected[-1].gain_db)
    crowd = crowd.leveled(gain_db)
    _check_labels(old, crowd, stable, layers[0])

    log.info("Placing the new scans")
    trusted = tuple(_lenient(found) for layer in layers if (found := rebuilt(layer, old, stable)))
    tracked = placed(replace(radio_map, layers=trusted), crowd)
    was_placed = crowd.open
    at = grown(radio_map, old, crowd, tracked, stable)
    crowd.refuse(at.slack > _MOST_SLACK, "nothing ties it to the surveyed ground")
    if crowd.open.any() and not crowd.scans.labelled[crowd.open].any() and np.ptp(crowd.voter[crowd.open]) == 0:
        crowd.refuse(crowd.open, "one walk alone cannot be checked: send it again with others")
    if not crowd.open.any():
        held = patches(old, crowd, at.labels, was_placed, np.zeros(len(was_placed)))
        return Update(radio_map, Report(crowd.reported(), patches=held))

    log.info("Learning")
    each = [changes(layer, old.scans, crowd, at.labels, at.on_survey & crowd.open, one) for layer, one in zip(layers, suspected, strict=True)]
    change = Changes(*(np.sum(column, 0, column[0].dtype) for column in zip(*(vars(one).values() for one in each), strict=True)))
    new = _as_samples(crowd, at, np.where(gain_db < _DEAF_DB, _WEIGHT / 3, _WEIGHT))
    arrived = _arrivals(crowd, new.scans) & ~known & np.isin(old.scans.bluetooth, [layer.bluetooth for layer in layers])
    DBG.update(locals())
    samples = merging.merged(old, new, crowd.source[crowd.open], change, arrived)
    samples = replace(samples, scans=samples.scans.with_emitters((known | arrived) & ~change.gone))
    everything = np.ones(len(samples.scans.emitters), bool)
    rebuilt_layers = tuple(found for layer in layers if (found := rebuilt(layer, samples, everything)))

    wrong = change.moved | (change.power_db != 0) | arrived
    share = readings.reduce(np.add, 1.0 * wrong[readings.emitter]) / np.maximum(readings.counts, 1)
    lost = change.gone[old.scans.readings.emitter].mean()
    stale = bool(lost + share[at.on_survey & crowd.open].sum() / max(1, (at.on_survey & crowd.open).sum()) > STALE_SHARE)
    report = Report(crowd.reported(), emitter_changes(old.scans.emitters, change, arrived), patches(old, crowd, at.labels, was_placed, share + lost), stale)
    rooms = radio_map.rooms
    if any(floor.rooms for floor in radio_map.venue.floors):
        named = samples.scans.room != ""
        counted = (samples.weight > 0) & (named | np.isin(samples.corrected_floor, [f.level for f in radio_map.venue.floors if f.rooms]))
        rooms = places(samples.corrected_xy[counted], samples.corrected_floor[counted], samples.scans.room[counted], radio_map.venue)
    memory = Memory.of(radio_map).after(crowd.digest)
    return Update(replace(radio_map, layers=rebuilt_layers, samples=samples, rooms=rooms, memory=memory), report)


def _check_labels(old: Samples, crowd: Crowd, stable: Bools, layer: Layer) -> None:
    """New labels are no more to be taken on trust than a survey's."""
    if not len(rows := np.flatnonzero(crowd.open & crowd.scans.labelled)):
        return
    believed = replace(old.scans, xy=old.corrected_xy, floor=old.corrected_floor)[old.weight > 0]
    both = Scans.join([believed, crowd.scans[rows]]).with_emitters(stable)
    heard = np.flatnonzero(both.readings.counts > 0)
    if len(heard) and (heard >= len(believed)).any():
        doubted = heard[repair(both[heard], layer.settings["memory_ms"]).reliability < 0.5] - len(believed)
        crowd.scans.xy[rows[doubted[doubted >= 0]]] = np.nan


def _lenient(layer: Layer) -> Layer:
    """With most emitters set aside, a scan from this very building can look foreign."""
    return replace(layer, calibration=replace(layer.calibration, least_match=layer.calibration.least_match / 2, least_known_share=0.02))


def _as_samples(crowd: Crowd, at: Grown, weight: np.ndarray) -> Samples:
    rows = np.flatnonzero(crowd.open)
    scans, labels = crowd.scans[rows], at.labels[rows]
    weight = np.where(scans.labelled, 1, weight[rows])
    return Samples(replace(scans, xy=labels.xy, floor=labels.floor), np.ones(len(rows)), labels.xy, labels.floor, weight, scans.labelled)


def _arrivals(crowd: Crowd, new: Scans) -> Bools:
    """Emitters that stay put, and that more than one voter heard."""
    readings, size = new.readings, len(new.emitters)
    voters = np.bincount(np.unique(crowd.voter[crowd.open][readings.row] * size + readings.emitter) % size, minlength=size)
    surveyed = np.bincount(readings.emitter, new.labelled[readings.row] & crowd.scans.labelled[crowd.open][readings.row], size)
    return ((voters > 1) | (surveyed > 1)) & ~travelling(new)
