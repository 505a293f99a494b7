"""Whether a new map may take the place of the one in use."""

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
    """Judge a candidate by the labels that the map in use believes, and by those that were `added` for it.

    With τ the held-out median error of the map in use, a map's loss on a believed sample i is

        e_i = min(|fix_i - label_i| + 15 m · [wrong floor], 10 τ)

    The candidate fails if on any floor, with e' its losses and r = max(mean e, τ),

        mean e' > r + max(r / 4, 1 m) + 2 · sd(e' - e) / √n

    Both maps have learnt these samples, so τ keeps a small map that has learnt them by heart from setting the bar. Each
    map gets a sample's readings as it holds them, since an update rewrites those of changed emitters. On a map of rooms
    the loss is 1 for a wrong room, and it may rise by a half in none.

    It also fails if added scans share no emitter with the map, even through each other, or if it doubts most of many
    new labels. Samples that are `spared`, such as those whose labels were since moved, do not testify.
    """
    old, twin = in_use.samples, _twins(in_use.samples.scans, candidate.samples.scans)
    rooms_only = in_use.method == ROOMS_ONLY
    believed = (old.reliability > 0.5) & old.surveyed & (rooms_only | old.scans.labelled)
    witnesses = np.flatnonzero(believed if spared is None else believed & ~spared)
    part = old.scans.room if rooms_only else old.corrected_floor
    parts = [at_most(witnesses[rows], WITNESSES) for rows in members(codes(part[witnesses]))]
    rows = np.concatenate([np.empty(0, np.int64), *parts])

    typical_m = max(in_use.layers[0].calibration.typical_error_m, LEAST_TOLERANCE_M)
    kept, before, after = twin[rows] >= 0, np.zeros(len(twin)), np.zeros(len(twin))
    for losses, radio_map, scans, own in (
        (before, in_use, old.scans[rows], rows),
        (after, candidate, candidate.samples.scans[twin[rows[kept]]], rows[kept]),
        (after, candidate, old.scans[rows[~kept]], rows[~kept]),
    ):
        if len(own):
            fixes = locate(radio_map, scans)
            xy = reframed(fixes.xy, fixes.frame, in_use.frame)
            error_m = lengths(xy - old.corrected_xy[own]) + FLOOR_PENALTY_M * (fixes.floor != old.corrected_floor[own])
            losses[own] = (
                _other_room(fixes.room, old.scans.room[own]) if rooms_only else np.fmin(error_m, WORST * typical_m)
            )

    reasons = [_foreign(in_use, added)] if added else []
    for own in parts:
        if rooms_only and _worse(before[own], after[own], before[own].mean() + ROOM_TOLERANCE):
            reasons.append(
                f"The new map would miss {after[own].mean():.0%} of the scans of the room {part[own[0]]!r}, "
                f"and the map in use misses {before[own].mean():.0%}."
            )
        bar_m = max(before[own].mean(), typical_m)
        if not rooms_only and _worse(before[own], after[own], bar_m + max(TOLERANCE * bar_m, LEAST_TOLERANCE_M)):
            reasons.append(
                f"The new map would be {after[own].mean():.1f} m off or more on floor {part[own[0]]}, where the map in "
                f"use is {before[own].mean():.1f} m off. Check the new data's units, origin and floors."
            )
    reasons.append(_doubted(candidate, twin) if added else "")
    means = [
        None if rooms_only or not len(rows) else round(float(losses[rows].mean()), 2) for losses in (before, after)
    ]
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


def _worse(before: Floats, after: Floats, bar: float) -> bool:
    return bool(after.mean() > bar + 2 * np.std(after - before) / np.sqrt(len(after)))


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
