"""The update of Tian, Cong and Zhou, repaired so that it does no harm. See docs/fingerprint-updating.md."""

import logging
import zlib
from dataclasses import replace

import numpy as np

from radiotread.core.arrays import Bools, Ints, lengths
from radiotread.core.model import FLOOR_PENALTY_M
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.core.walk import Walk
from radiotread.locating import locate
from radiotread.locating.verdicts import known_readings
from radiotread.mapping.fitting import fit
from radiotread.mapping.updating.report import Batch, Check, EmitterChange, Patch, Report, Update
from radiotread.papers.fingerprint_updating import windows
from radiotread.papers.fingerprint_updating.anchors import Anchors, PathLoss, Peaks, moved, with_anchors
from radiotread.papers.fingerprint_updating.smoothing import tracked
from radiotread.papers.fingerprint_updating.sources import is_stale, source_of, unused, walks_in
from radiotread.papers.fingerprint_updating.windows import LEAST_WALKS, Points, Renewal, Window
from radiotread.radio_map import Layer, RadioMap

_PASSING_M = 3.0  # an anchor counts as passed at the level that it has this far away
_STRETCH_MS, _HELD_OUT = 60_000, 4  # one stretch in so many is kept for the check
_MOST_TRACKINGS, _LEAST_OFFSET_DB = 4, 1.0
_LEAST_CHECKED = 20

log = logging.getLogger(__name__)


def updated(radio_map: RadioMap, batch: Batch) -> Update:
    """One round. The map keeps its method, and is fitted again only if its survey changes."""
    samples = radio_map.samples
    believed = np.flatnonzero(samples.weight > 0)
    survey = replace(samples.scans, xy=samples.corrected_xy, floor=samples.corrected_floor)[believed]
    # A track is no better than the map, so points closer than its error could not be told apart.
    spacing_m = min(layer.calibration.typical_error_m for layer in radio_map.layers)
    radios = [Points.of(_heard(survey, layer), spacing_m) for layer in radio_map.layers]

    log.info("Tracking and checking walks")
    walks, report = _vouched(radio_map, batch, survey, radios)
    learnt_from = [walk[~_held_out(walk)] for walk in walks]

    log.info("Clustering fingerprints")
    earlier = radio_map.memory.candidates if isinstance(radio_map.memory, Window) else survey[:0]
    scans, kept, patches = samples.scans, [], list[Patch]()
    for layer, points in zip(radio_map.layers, radios, strict=True):
        new = [windows.candidates(points, _heard(walk, layer)) for walk in learnt_from]
        kept.append(windows.latest(points, _heard(Scans.join([earlier, *new]), layer)))
        renewal = windows.renewed(points, kept[-1])
        scans = _with_readings(scans, believed[survey.hearing(survey.numbered_by(layer.index) >= 0)], layer, renewal)
        patches += _patches(points, renewal, np.unique(points.near(Scans.join([survey[:0], *new]))))
    radio_map = replace(radio_map, memory=Window(Scans.join(kept)))
    report = replace(report, patches=tuple(patches))
    if not any(patch.change == "changed" for patch in patches):
        return Update(radio_map, report)

    log.info("Fitting and checking the map")
    refitted = fit(replace(scans[believed], xy=survey.xy, floor=survey.floor), radio_map.venue, radio_map.method)
    new_map = replace(radio_map, layers=refitted.layers, samples=replace(samples, scans=scans))
    held_out = Scans.join([walk[_held_out(walk)] for walk in walks])
    before_m, after_m = _errors_m(held_out, radio_map, new_map)
    check = Check(
        "renewed points", len(held_out), before_m, after_m, len(held_out) >= _LEAST_CHECKED and after_m < before_m
    )
    if check.passed:
        return Update(new_map, replace(report, stale=is_stale(report.emitters, report.patches), checks=(check,)))
    patches = [patch._replace(change="held") if patch.change == "changed" else patch for patch in patches]
    return Update(radio_map, replace(report, patches=tuple(patches), checks=(check,)))


def _vouched(radio_map: RadioMap, batch: Batch, survey: Scans, radios: list[Points]) -> tuple[list[Scans], Report]:
    """Of each walk, the scans that anchors vouch for, labelled by its track and with a number for its name."""
    venue, spacing_m = with_anchors(radio_map.venue, survey), radios[0].spacing_m
    path_loss = PathLoss.fitted(survey, venue)
    peak_dbm = path_loss.dbm(_PASSING_M)
    walks, sources = walks_in(batch)
    tracks = [_levelled(radio_map, walk, radios) for walk in walks]
    passes = [
        Peaks.along(own, Anchors.among(own.emitters, venue), spacing_m, peak_dbm, printed=False) for own in tracks
    ]
    astray, vouched = moved(passes, survey, venue, peak_dbm), []
    for walk, scans, peaks in zip(walks, tracks, passes, strict=True):
        valid = peaks.mostly_vouch_for(scans.time_ms, astray) & scans.labelled
        sources.append(source_of(walk.walk_id, scans, valid, peaks, peak_dbm))
        name = zlib.crc32(f"{walk.walk_id} {scans.time_ms[:1]}".encode())
        vouched.append(
            Scans.of(
                scans.readings,
                scans.emitters,
                bluetooth=scans.bluetooth,
                time_ms=scans.time_ms,
                walk_id=str(name),
                xy=scans.xy,
                floor=scans.floor,
                frame=scans.frame,
            )[valid]
        )
    notes = [
        f"{path_loss} A peak must exceed {peak_dbm:.0f} dBm.",
        *["The venue has no anchors, so the loudest emitters stand in for them."] * (venue is not radio_map.venue),
        f"Reference points are {spacing_m:.1f} m apart. One is held until {LEAST_WALKS} walks agree on it.",
        *unused(radio_map, batch.scans),
    ]
    # Where a stand-in was loudest is too rough a place to show that it has moved.
    emitters = tuple(EmitterChange(name, "moved") for name in astray if venue is radio_map.venue)
    return vouched, Report(tuple(sources), emitters, stale=bool(emitters), notes=tuple(notes))


def _levelled(radio_map: RadioMap, walk: Walk, radios: list[Points]) -> Scans:
    """Tracked, and without its device's offsets. Those bend the track that they are measured on, so both repeat."""
    for _ in range(_MOST_TRACKINGS):
        scans = tracked(radio_map, walk)
        offsets_db = np.zeros(len(scans.emitters), np.float32)
        for layer, points in zip(radio_map.layers, radios, strict=True):
            offsets_db[scans.bluetooth == layer.bluetooth] = windows.offset_db(
                points, _heard(scans[scans.labelled], layer)
            )
        if np.abs(offsets_db).max(initial=0) < _LEAST_OFFSET_DB:
            break
        readings = replace(scans.readings, rss_dbm=scans.readings.rss_dbm - offsets_db[scans.readings.emitter])
        walk = replace(walk, scans=(scans := replace(scans, readings=readings)))
    return scans


def _held_out(walk: Scans) -> Bools:
    held: Bools = (walk.time_ms // _STRETCH_MS + walk.walk_id.astype(np.int64)) % _HELD_OUT == 0
    return held


def _heard(scans: Scans, layer: Layer) -> Scans:
    """Those that heard a layer, with its emitters alone."""
    readings, bluetooth = known_readings(layer, scans)[0], np.full(len(layer.emitters), layer.bluetooth)
    return replace(scans, readings=readings, emitters=layer.emitters, bluetooth=bluetooth)[readings.counts > 0]


def _with_readings(scans: Scans, rows: Ints, layer: Layer, renewal: Renewal) -> Scans:
    """With a layer's readings of some rows replaced."""
    old, new, number = scans.readings, renewal.readings, scans.numbered_by(layer.index)
    old = old.where((number[old.emitter] < 0) | ~np.isin(old.row, rows))
    own = np.argsort(number)[-len(layer.emitters) :]
    columns = (
        (old.row, rows[new.row]),
        (old.emitter, own[new.emitter]),
        (old.rss_dbm, new.rss_dbm),
        (old.age_ms, new.age_ms),
    )
    return replace(scans, readings=Readings.from_rows(len(scans), *map(np.concatenate, columns)))


def _patches(points: Points, renewal: Renewal, visited: Ints) -> list[Patch]:
    patches = []
    for point in np.union1d(visited, np.flatnonzero(renewal.changed)):
        x_m, y_m = points.xy[point].tolist()
        patch = Patch(x_m, y_m, int(points.floor[point]), points.spacing_m, "held")
        if renewal.clustered[point]:
            patch = patch._replace(change="changed" if renewal.changed[point] else "refreshed")
        patches.append(patch)
    return patches


def _errors_m(tracked: Scans, *maps: RadioMap) -> list[float]:
    """How far each map's fixes are from the tracks. No fix counts as the worst error of any."""
    found = [locate(radio_map, tracked) for radio_map in maps]
    errors = np.array([lengths(own.xy - tracked.xy) + FLOOR_PENALTY_M * (own.floor != tracked.floor) for own in found])
    errors[np.isnan(errors)] = np.nan_to_num(errors).max(initial=0)
    return [float(own.sum() / max(len(own), 1)) for own in errors]
