"""Which emitters no longer agree with the map."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, codes, members
from radiotread.core.scans import Scans
from radiotread.fitting.default.links import Labels
from radiotread.locating import known_readings
from radiotread.models.fields import Fields
from radiotread.radio_map import Layer, Samples
from radiotread.updating.default.crowd import Crowd
from radiotread.updating.default.layers import rebuilt
from radiotread.updating.default.tally import Pairs, Tally

_ROUNDS = 4
_MOST_SCANS = 6000
_POWER_DB = 6.0
_HINT, _PROOF = 1.5, 4.0  # readings
_UPHEAVAL = 0.1


@dataclass(frozen=True, eq=False)
class Suspicion:
    """`astray` emitters were heard where the map has no trace of them. `gain_db` is for each of the crowd's scans."""

    suspect: Bools
    astray: Bools
    gain_db: Floats


@dataclass(frozen=True, eq=False)
class Changes:
    gone: Bools
    moved: Bools
    power_db: Floats


def suspicion(layer: Layer, old: Samples, crowd: Crowd) -> Suspicion:
    """Place scans by the emitters not under suspicion, compare all emitters with the map there, and repeat."""
    known, device = crowd.scans.numbered_by(layer.index) >= 0, codes(crowd.scans.device)
    rows = _spread(np.flatnonzero(crowd.open & (known_readings(layer, crowd.scans)[0].counts > 0)))
    scans = crowd.scans[rows]
    unheard = known & (np.bincount(crowd.scans.readings.emitter, minlength=len(known)) == 0)
    found = Suspicion(unheard, np.zeros(len(known), bool), np.zeros(len(device)))
    for _ in range(_ROUNDS):
        at = Labels(scans.xy.copy(), scans.floor.copy())
        if trusted := rebuilt(layer, old, known & ~found.suspect):
            readings = known_readings(trusted, scans)[0]
            if len(loose := np.flatnonzero(~scans.labelled & (readings.counts > 1))):
                placed = trusted.model.estimate(readings[loose].shifted(-found.gain_db[rows[loose]]))
                # A scan from beyond the survey is placed at its edge, and would accuse every emitter there.
                placed.xy[placed.match < 0.8 * np.quantile(placed.match, 0.7)] = np.nan
                at.xy[loose], at.floor[loose] = placed.xy, placed.floor
        if not len(kept := np.flatnonzero(np.isfinite(at.xy[:, 0]))):
            break
        tally = _tally(layer, crowd, rows[kept], at[kept], found.suspect)
        silent, astray, louder = _findings(tally, _HINT)
        before, found = found, Suspicion(unheard | silent | astray | louder, astray, tally.gain_db[device])
        if (found.suspect != before.suspect).sum() <= 0.01 * known.sum():
            break
    return found


def changes(layer: Layer, old: Scans, crowd: Crowd, at: Labels, on_survey: Bools, suspected: Suspicion) -> Changes:
    """The verdicts: what most devices, and more than one voter, saw from ground that the survey knows."""
    rows = _spread(np.flatnonzero(on_survey & (known_readings(layer, crowd.scans)[0].counts > 0)))
    if not len(rows):
        return Changes(*np.zeros((2, len(old.emitters)), bool), np.zeros(len(old.emitters)))  # type: ignore[call-arg]
    tally = _tally(layer, crowd, rows, at[rows], suspected.suspect)
    silent, astray, louder = (finding & (tally.voters > 1) for finding in _findings(tally, _PROOF))
    # One phone's silence may be a band that it cannot hear, unless it has heard the emitter before.
    misses = (tally.met < 0.15 * tally.expected) & (tally.expected >= _PROOF)
    silent &= (misses.sum(0) > 1) | (misses & _heard_before(old, crowd.scans)).any(0)
    elsewhere = np.bincount(crowd.scans.readings[crowd.open].emitter, minlength=len(silent)) - tally.met.sum(0) > 4
    moved = astray | (silent & elsewhere)
    judged = (tally.heard >= _PROOF).any(0)
    if (moved & judged).sum() > _UPHEAVAL * judged.sum():
        # Where so many have moved, a hint is more often right than wrong.
        moved |= suspected.astray
    able = tally.met >= 2 * _PROOF
    power_db = (tally.excess_db * able).sum(0) / np.maximum(able.sum(0), 1)
    return Changes(silent & ~moved, moved, power_db * (louder & ~moved & ~silent))


def _spread(rows: Ints) -> Ints:
    return rows[:: len(rows) // _MOST_SCANS + 1]


def _tally(layer: Layer, crowd: Crowd, rows: Ints, at: Labels, suspect: Bools) -> Tally:
    scans, device = crowd.scans, codes(crowd.scans.device)
    number = scans.numbered_by(layer.index)
    in_crowd = np.flatnonzero(number >= 0)[np.argsort(number[number >= 0])]
    pairs = Pairs.of(cast(Fields, layer.model), known_readings(layer, scans[rows])[0], at.xy, at.floor)
    return Tally.of(pairs, in_crowd[pairs.emitter], device[rows], device.max() + 1, crowd.voter[rows], suspect)


def _findings(tally: Tally, least: float) -> tuple[Bools, Bools, Bools]:
    """Silent, astray, and louder or softer, each by a majority of the devices with that many readings to go on."""

    def most(says: Bools, able: Bools) -> Bools:
        majority: Bools = 2 * (says & able).sum(0) > able.sum(0)
        return majority

    compared = tally.met >= 2 * least
    usual_db = np.median(tally.scatter_db[compared]) if compared.any() else np.inf
    return (
        most(tally.met < 0.15 * tally.expected, tally.expected >= least),
        most(tally.stray > 0.5 * tally.heard, tally.heard >= least) | most(tally.scatter_db > 2 * usual_db, compared),
        most(np.abs(tally.excess_db) > _POWER_DB, compared),
    )


def _heard_before(old: Scans, new: Scans) -> Bools:
    """(devices, emitters): whether a device of the crowd heard an emitter in the map's own samples."""
    devices = members(codes(new.device))
    heard = np.zeros((len(devices), len(new.emitters)), bool)
    for number, rows in enumerate(devices):
        heard[number, old.readings[old.device == new.device[rows[0]]].emitter] = True
    return heard
