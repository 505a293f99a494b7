"""The default update: find what changed, place the new data by what did not, validate, and learn."""

import logging
from dataclasses import replace

import numpy as np

from radiotread.core.arrays import Bools
from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.mapping.graph.nodes import Nodes, Recordings
from radiotread.mapping.naming import inherited
from radiotread.mapping.repair import PLACED_WEIGHT
from radiotread.mapping.screening import excluded
from radiotread.mapping.updating.changes import Changes, changes, detection
from radiotread.mapping.updating.crowd import Crowd
from radiotread.mapping.updating.district import district
from radiotread.mapping.updating.layers import rebuilt
from radiotread.mapping.updating.lesson import CROWD_CHECK, SURVEY_CHECK, Lesson
from radiotread.mapping.updating.memory import memory_of, remembering
from radiotread.mapping.updating.merging import Donors, joining
from radiotread.mapping.updating.placing import UNMATCHED, Placed, placed, without_wrong_labels
from radiotread.mapping.updating.report import Batch, Check, Report, Update
from radiotread.mapping.updating.reporting import outdated, reported
from radiotread.mapping.waypoints import joined_by_steps
from radiotread.measurement.model import MeasurementModel
from radiotread.motion.strides import strides_of
from radiotread.radio_map import Layer, RadioMap, Samples

NEWS = 0.4  # of a scan's readings that the map had wrong. Below it, the old samples carry the change better
DEAF_DB = -10.0  # a phone that reads this low misses emitters, and would teach their silence
_PASSES, _MISLEADING = 3, 0.04  # the share of the stable emitters that is worth another pass
_LENIENT_SHARE = 0.02  # of a scan's emitters that must be known, when most are set aside

log = logging.getLogger(__name__)


def updated(radio_map: RadioMap, batch: Batch) -> Update:
    if not all(isinstance(layer.model, MeasurementModel) for layer in radio_map.layers):
        raise RadiotreadError(
            f"the default update needs a map of positions fitted by the default method, not {radio_map.method}"
        )
    (everything, nodes), layers = _pooled(radio_map, batch), radio_map.layers
    local = everything[nearby := district(everything, nodes.scans, layers[0])]
    old, memory = local.believed, memory_of(radio_map, local.scans)
    crowd, radios = Crowd.of(nodes, memory), [layer.bluetooth for layer in layers]
    unmapped = ~nodes.scans.hearing(np.isin(old.bluetooth, radios))
    crowd.refuse(unmapped, f"the map has no {'Wi-Fi' if radios[0] else 'Bluetooth'} layer")
    crowd.refuse(np.full(len(nodes), not len(nearby)), UNMATCHED)
    if not crowd.open.any():
        return Update(radio_map, Report(crowd.reported()))

    log.info("Looking for changed emitters")
    stable, offset_db = detection(layers, old, crowd)
    crowd = without_wrong_labels(old, crowd.levelled(offset_db), stable)

    log.info("Placing the new scans")
    crowd, at, change = _placed_and_judged(radio_map, local, crowd, stable)
    teachers = crowd.open & ((offset_db > DEAF_DB) | ~crowd.nodes.free)
    lesson, notes = _lesson(layers, old, crowd, at, change, teachers)
    report = reported(old, crowd, at.scans, at.beyond, lesson.change)

    log.info("Validating")
    checks = lesson.checks(local, crowd.witness[teachers])
    lesson, reasons = _as_far_as_valid(lesson, checks)
    report = replace(report, checks=tuple(checks), notes=(*reasons, *notes))
    if (reasons and lesson.empty and change.altered.any()) or not crowd.open.any():
        return Update(radio_map, report)

    log.info("Learning")
    if not (taught := lesson.taught(radio_map, everything, nearby)):
        return Update(radio_map, replace(report, notes=("Too little was heard to rebuild the map, so it was kept.",)))
    return Update(replace(taught, memory=remembering(memory, crowd.digest[crowd.open])), report)


def _pooled(radio_map: RadioMap, batch: Batch) -> tuple[Samples, Nodes]:
    """The map's samples and the new scans, over one list of emitters."""
    scans = batch.scans.with_emitters(~excluded(batch.scans, radio_map.only, radio_map.ignore))
    if [layer.bluetooth for layer in radio_map.layers] == [True] and not scans.bluetooth.any():
        scans = replace(scans, bluetooth=~scans.bluetooth)  # a table need not say what kind its emitters are
    recordings = Recordings(batch.walks, [strides_of(walk.motion) for walk in batch.walks], radio_map.gait)
    # New names go last, so that the map's own readings need no copy.
    old = radio_map.samples.scans
    number = scans.numbered_by({name: i for i, name in enumerate(old.emitters.tolist())})
    unseen = number < 0
    number[unseen] = len(old.emitters) + np.arange(unseen.sum())
    emitters, bluetooth = (
        np.append(old.emitters, scans.emitters[unseen]),
        np.append(old.bluetooth, scans.bluetooth[unseen]),
    )
    old = replace(old, emitters=emitters, bluetooth=bluetooth)
    scans = replace(scans, readings=scans.readings.renumbered(number), emitters=emitters, bluetooth=bluetooth)
    return replace(radio_map.samples, scans=old), Nodes.of(joined_by_steps(scans, recordings), recordings)


def _placed_and_judged(
    radio_map: RadioMap, local: Samples, crowd: Crowd, stable: Bools
) -> tuple[Crowd, Placed, Changes]:
    """Among few emitters, one that moved can pass for stable until the scans are placed. They are then placed again."""
    old = local.believed
    for _ in range(_PASSES):
        judged = replace(crowd, refusal=crowd.refusal.copy())
        at = placed(_stable_map(radio_map, local, stable), old, judged, stable)
        change = changes(radio_map.layers, old, judged, at.scans, stable)
        if (misleading := stable & (change.moved | (change.power_db != 0))).sum() <= _MISLEADING * stable.sum():
            break
        stable = stable & ~misleading
    return judged, at, change


def _stable_map(radio_map: RadioMap, local: Samples, stable: Bools) -> RadioMap:
    """The district as its stable emitters alone describe it."""
    layers = []
    for layer in radio_map.layers:
        suspect = (~stable & (local.scans.numbered_by(layer.index) >= 0))[local.scans.readings.emitter].any()
        if rest := rebuilt(layer, local, stable) if suspect else layer:
            layers.append(replace(rest, calibration=replace(rest.calibration, least_known_share=_LENIENT_SHARE)))
    return replace(radio_map, layers=tuple(layers), leeway=None)


def _lesson(
    layers: tuple[Layer, ...], old: Scans, crowd: Crowd, at: Placed, change: Changes, teachers: Bools
) -> tuple[Lesson, list[str]]:
    scans, labelled, beyond = at.scans[teachers], ~crowd.nodes.free[teachers], at.beyond[teachers]
    waiting = Donors.of(layers, old, scans, change).waiting(scans, change.new)
    change = replace(change, new=change.new & ~waiting)
    note = f"{waiting.sum():,} more new emitters are not learnt yet: too little ground around them was walked."
    # A scan that only confirms the map, or that the map alone placed, would add the error of its place and no more.
    independent = labelled | crowd.nodes.stepped[teachers]
    news = labelled | (independent & (beyond | (outdated(old, scans, change) > NEWS)))
    known = np.append(np.ones(len(old), bool), labelled)
    building = inherited(np.append(old.building, scans.building), np.vstack([old.xy, scans.xy]), known)
    scans = replace(scans, building=building[len(old) :])
    new = Samples(scans, np.ones(len(scans)), scans.xy, scans.floor, np.where(labelled, 1, PLACED_WEIGHT), labelled)
    joins = news & joining(new, crowd.source[teachers])
    return Lesson(layers, new, at.deviation_m[teachers] * beyond, independent, joins, change), [note] * bool(
        waiting.any()
    )


def _as_far_as_valid(lesson: Lesson, checks: list[Check]) -> tuple[Lesson, list[str]]:
    """The surveyed samples show harm that new samples do to the geometry, and the new scans any other."""
    failed, alone = {check.name for check in checks if not check.passed}, replace(lesson, joins=lesson.joins & False)
    if CROWD_CHECK in failed or (failed and not lesson.joins.any()):
        nothing = replace(alone, change=Changes.none(len(lesson.change.new)))
        return nothing, ["The map was kept as it was: with this update, held-out scans were harder to locate."]
    if SURVEY_CHECK in failed:
        return alone, ["No new scans joined the map's samples: they made held-out surveyed ones harder to locate."]
    return lesson, []
