"""Whether a new map may take the place of the one in use."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import block_array
from scipy.sparse.csgraph import connected_components

from radiotread.core.arrays import Bools, Floats, Ints, Texts, at_most, codes, lengths, members
from radiotread.core.frames import reframed
from radiotread.core.model import FLOOR_PENALTY_M
from radiotread.core.readings import CHANCE_READINGS
from radiotread.core.scans import Scans
from radiotread.locating import locate
from radiotread.mapping.screening import LEAST_SCANS
from radiotread.radio_map import ROOMS_ONLY, RadioMap

WITNESSES = 300  # on each floor or in each room, which measures its error to about 5%
FADING_DB, MISSED_SHARE = 4.0, 0.2  # about how two scans at one place differ
TOLERANCE, LEAST_TOLERANCE_M = 0.25, 1.0  # a map of more ground is a little worse on each part of it
WORST = 10.0  # in typical errors: what no fix costs, and the most that a wrong one does
ROOM_TOLERANCE = 0.5  # a new room next door may take some of a room's scans, but not most
DOUBTED_SHARE = 0.2  # of the map's samples: fewer wrong labels than this are for label repair


class Verdict(NamedTuple):
    """`reason` is "" if the new map may be used. The errors are the two maps' means on the same `scans`."""

    reason: str
    scans: int
    before_m: float | None
    after_m: float | None


def succession(
    in_use: RadioMap, candidate: RadioMap, added: Scans | None = None, spared: Bools | None = None
) -> Verdict:
    """Judge a candidate by the labels that the map in use believes, and by the labelled scans `added` for it.

    Both maps know the believed samples by heart, so each sample is heard anew: with 4 dB of noise, and without a fifth
    of its readings. Each map starts from the readings as it holds them, since an update rewrites those of changed
    emitters. With τ the held-out median error of the map in use, a map's loss on sample i is

        e_i = min(|fix_i - label_i| + 15 m · [wrong floor], 10 τ)

    With e' the candidate's losses and r = max(mean e, τ), it fails if on the n samples of any floor

        mean e' > r + max(r / 4, 1 m) + 2 · sd(e' - e) / √n

    On a map of rooms the loss is 1 for a wrong room, and no room's mean may rise by a half.

    It also fails if added scans share no emitter with the map, even through each other, or if it doubts most of many
    new labels. Samples that are `spared`, such as those whose labels have since been moved, are left out.
    """
    old, rooms_only = in_use.samples, in_use.method == ROOMS_ONLY
    believed = (old.reliability > 0.5) & old.surveyed & (rooms_only | old.scans.labelled)
    rows = np.flatnonzero(believed if spared is None else believed & ~spared)
    part = old.scans.room if rooms_only else old.corrected_floor
    parts = [at_most(rows[own], WITNESSES) for own in members(codes(part[rows]))]
    rows = np.concatenate([rows[:0], *parts])

    twin = _twins(old.scans, candidate.samples.scans)
    kept, dropped = rows[twin[rows] >= 0], rows[twin[rows] < 0]
    before, after = np.zeros((2, len(twin)))
    before[rows] = _losses(in_use, old.scans[rows], in_use, rows)
    after[kept] = _losses(candidate, candidate.samples.scans[twin[kept]], in_use, kept)
    after[dropped] = _losses(candidate, old.scans[dropped], in_use, dropped)

    reasons = [_harm(in_use, part[own[0]], before[own], after[own]) for own in parts]
    if added:
        reasons = [_foreign(in_use, added), *reasons, _doubted(candidate, twin)]
    means = [None if rooms_only or not len(rows) else round(float(own[rows].mean()), 2) for own in (before, after)]
    return Verdict(next(filter(None, reasons), ""), len(rows), *means)


def agreement(radio_map: RadioMap, scans: Scans) -> Floats:
    """For each labelled scan: 1 if the map's fix agrees with its label, 0 if not, and NaN if there is no fix."""
    fixes = locate(radio_map, scans)
    if radio_map.method == ROOMS_ONLY:
        agrees = ~_other_room(fixes.room, scans.room)
    else:
        agrees = (lengths(fixes.xy - scans.in_frame(radio_map.frame).xy) <= fixes.radius_m) & (
            fixes.floor == scans.floor
        )
    return np.where(fixes.found, agrees, np.nan)


def _other_room(found: Texts, named: Texts) -> Bools:
    return np.array([one.casefold() != other.casefold() for one, other in zip(found, named, strict=True)], bool)


def _typical_m(radio_map: RadioMap) -> float:
    return max(radio_map.layers[0].calibration.typical_error_m, LEAST_TOLERANCE_M)


def _losses(radio_map: RadioMap, scans: Scans, in_use: RadioMap, rows: Ints) -> Floats:
    """Of a map on some scans, which stand for these rows of the samples in use."""
    if not len(rows):
        return np.empty(0)
    fixes, truth = locate(radio_map, _heard_anew(scans)), in_use.samples
    if in_use.method == ROOMS_ONLY:
        return _other_room(fixes.room, truth.scans.room[rows]).astype(float)
    miss_m = lengths(reframed(fixes.xy, fixes.frame, in_use.frame) - truth.corrected_xy[rows])
    miss_m += FLOOR_PENALTY_M * (fixes.floor != truth.corrected_floor[rows])
    capped_m: Floats = np.fmin(miss_m, WORST * _typical_m(in_use))
    return capped_m


def _heard_anew(scans: Scans) -> Scans:
    readings, rng = scans.readings, np.random.default_rng(0)
    rss_dbm = (readings.rss_dbm + rng.normal(0, FADING_DB, len(readings.emitter))).clip(-127, -1)
    kept = (rng.random(len(rss_dbm)) > MISSED_SHARE) | (readings.counts < CHANCE_READINGS)[readings.row]
    return replace(scans, readings=replace(readings, rss_dbm=rss_dbm.astype(np.float32)).where(kept))


def _harm(in_use: RadioMap, part: object, before: Floats, after: Floats) -> str:
    """On one floor, or in one room."""
    least = after.mean() - 2 * np.std(after - before) / np.sqrt(len(after))
    if in_use.method == ROOMS_ONLY:
        if least <= before.mean() + ROOM_TOLERANCE:
            return ""
        return (
            f"The new map would miss {after.mean():.0%} of the scans of the room {part!r}, where the map in use "
            f"misses {before.mean():.0%}."
        )
    usual_m = max(before.mean(), _typical_m(in_use))
    if least <= usual_m + max(TOLERANCE * usual_m, LEAST_TOLERANCE_M):
        return ""
    return (
        f"The new map would be at least {after.mean():.1f} m off on floor {part}, where the map in use is "
        f"{before.mean():.1f} m off. Check the new data's units, origin and floors."
    )


def _twins(old: Scans, new: Scans) -> Ints:
    """Each old sample's row among the new, or -1. Samples that nothing tells apart are paired in order."""
    texts = (np.concatenate([getattr(old, name), getattr(new, name)]) for name in ("scan_id", "device", "walk_id"))
    key = codes(*texts, np.nan_to_num(np.concatenate([old.time_ms, new.time_ms])))
    key = codes(key, np.concatenate([_occurrences(key[: len(old)]), _occurrences(key[len(old) :])]))
    row = np.full(key.max(initial=0) + 1, -1)
    row[key[len(old) :]] = np.arange(len(new))
    twin: Ints = row[key[: len(old)]]
    return twin


def _occurrences(key: Ints) -> Ints:
    """How often each key has stood before."""
    order, count = np.argsort(key, kind="stable"), np.empty(len(key), np.int64)
    count[order] = np.arange(len(key)) - key[order].searchsorted(key[order])
    return count


def _foreign(in_use: RadioMap, added: Scans) -> str:
    """Scans of a radio that the map lacks, or of too few emitters to be sure of, prove nothing."""
    scans = added.with_emitters(np.isin(added.bluetooth, [layer.bluetooth for layer in in_use.layers]))
    heard = scans.readings.matrix(np.ones(len(scans.readings.emitter)), len(scans.emitters))
    _, island = connected_components(block_array([[None, heard], [heard.T, None]]), directed=False)
    mapped = scans.numbered_by({name: 0 for layer in in_use.layers for name in layer.index}) == 0
    apart = ~np.isin(island[: len(scans)], island[len(scans) :][mapped]) & (scans.readings.counts >= CHANCE_READINGS)
    if apart.sum() < LEAST_SCANS:
        return ""
    return f"{apart.sum():,} new scans share no access point with the map in use: they seem to be from another site."


def _doubted(candidate: RadioMap, twin: Ints) -> str:
    new = candidate.samples.surveyed.copy()
    new[twin[twin >= 0]] = False
    doubted = int((candidate.samples.reliability[new] < 0.5).sum())
    if doubted <= max(new.sum() / 2, DOUBTED_SHARE * len(twin), LEAST_SCANS):
        return ""
    return f"{doubted:,} of the {new.sum():,} new labels contradict the rest. Check their units, origin and floors."
