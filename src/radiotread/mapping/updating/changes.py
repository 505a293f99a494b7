"""Which emitters no longer agree with the map."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, at_most, codes, members
from radiotread.core.scans import Scans
from radiotread.locating.verdicts import known_readings
from radiotread.mapping.repair.links import Labels
from radiotread.mapping.screening import travelling
from radiotread.mapping.updating.coverage import covered
from radiotread.mapping.updating.crowd import Crowd
from radiotread.mapping.updating.growing import Grown
from radiotread.mapping.updating.layers import rebuilt
from radiotread.mapping.updating.residuals import Pairs, Residuals, hearers
from radiotread.measurement.model import MeasurementModel
from radiotread.radio_map import Layer, Samples

STALE_SHARE = 0.15  # of the readings
_ROUNDS = 4
_MOST_SCANS = 6000
_DISSENT = 0.1  # of a device's emitters
_MISSING = 0.15  # of the times that it was expected
_UPHEAVAL = 0.1  # where this share has moved, a suspicion is more often right than wrong
_HINT, _PROOF = 1.5, 4.0  # the readings that it takes to suspect an emitter, and to call it changed
_SCATTER = 2.0  # about the map, as a multiple of the usual
_POWER_DB = 6.0


@dataclass(frozen=True, eq=False)
class Detection:
    """For each emitter. Only the `stable` ones may place anything."""

    known: Bools
    stable: Bools
    offset_db: Floats  # for each of the crowd's scans, how much higher than the map its device reads

    @property
    def deaf(self) -> Bools:
        """Scans from a phone that reads so low that it misses emitters, and is placed too poorly to accuse any."""
        return self.offset_db < -10


@dataclass(frozen=True, eq=False)
class Changes:
    new: Bools
    waiting: Bools  # new as well, but not yet to be learnt
    gone: Bools
    moved: Bools
    doubted: Bools  # not shown to have changed, but safer learnt afresh
    power_db: Floats

    @property
    def fresh(self) -> Bools:
        """The emitters of which only the new data can tell."""
        return self.new | self.moved | self.doubted


def detection(layers: Sequence[Layer], old: Samples, crowd: Crowd) -> Detection:
    """Place scans by the emitters not under suspicion, compare all emitters with the map there, and repeat."""
    scans, device = crowd.scans, codes(crowd.scans.device)
    found = Detection(*np.zeros((2, len(scans.emitters)), bool), np.zeros(len(scans)))  # type: ignore[call-arg]
    heard = np.bincount(scans.readings.emitter, minlength=len(scans.emitters)) > 0
    for layer in reversed(layers):
        own = scans.numbered_by(layer.index) >= 0
        rows = _spread(crowd.open & scans.hearing(own))
        found.known[own], found.stable[own] = True, heard[own]
        for _ in range(_ROUNDS):
            at = _placed_by(rebuilt(layer, old, own & found.stable), scans[rows], found.offset_db[rows])
            if not len(kept := np.flatnonzero(np.isfinite(at.xy[:, 0]))):
                break
            residuals = _residuals(layer, crowd, rows[kept], at[kept], ~found.stable)
            silent, astray, louder = _findings(residuals, _HINT)
            stable = heard & ~(silent | astray | louder)
            settled = (stable != found.stable)[own].mean() <= 0.01
            found.stable[own] = stable[own]
            np.copyto(found.offset_db, residuals.offset_db[device], where=scans.hearing(own))
            if settled:
                break
    return found


def changes(layers: Sequence[Layer], samples: Samples, crowd: Crowd, at: Grown, detected: Detection) -> Changes:
    """The verdicts: what most devices, and more than one voter, saw from ground that the survey knows."""
    old = samples.scans
    size, scans = len(old.emitters), replace(crowd.scans, xy=at.labels.xy)[crowd.open]
    new = ~detected.known & np.isin(old.bluetooth, [layer.bluetooth for layer in layers])
    # Every labelled scan is a voter.
    voter = np.where(crowd.scans.labelled, len(crowd.voter) + np.arange(len(crowd.voter)), crowd.voter)
    heard_by = hearers(scans.readings.emitter, voter[crowd.open][scans.readings.row], size)
    new &= heard_by > 1
    if new.any():
        new &= ~travelling(scans)
    waiting, gone, moved, doubted = np.zeros((4, size), bool)
    found = Changes(new, waiting, gone, moved, doubted, np.zeros(size))
    hearings = np.bincount(scans.readings.emitter, minlength=size)
    for layer in layers:
        own = old.numbered_by(layer.index) >= 0
        # A labelled scan says where it is even if it hears nothing that the map knows.
        usable = crowd.scans.hearing(own) | (
            crowd.scans.labelled & crowd.scans.hearing(old.bluetooth == layer.bluetooth)
        )
        if not len(rows := _spread(crowd.open & at.on_survey & usable & ~detected.deaf)):
            continue
        residuals = _residuals(layer, replace(crowd, voter=voter), rows, at.labels[rows], ~detected.stable)
        silent, astray, louder = (finding & (residuals.voters > 1) for finding in _findings(residuals, _PROOF))
        # One phone's silence may be a band that it cannot hear, unless it has heard the emitter before.
        misses = (residuals.met < _MISSING * residuals.expected) & (residuals.expected >= _PROOF)
        silent &= (misses.sum(0) > 1) | (misses & _heard_before(old, crowd.scans)).any(0)
        fitful = _fitful(residuals)
        moved = (astray | (silent & (hearings - residuals.met.sum(0) > _PROOF))) & ~fitful
        judged = (residuals.heard >= _PROOF).any(0)
        if (moved & judged).sum() > _UPHEAVAL * judged.sum():
            found.doubted[own] = (~detected.stable & ~fitful & ~silent & ~louder & (heard_by > 1))[own]
        able = residuals.met >= 2 * _PROOF
        power_db = (residuals.excess_db * able).sum(0) / np.maximum(able.sum(0), 1) * (louder & ~moved & ~silent)
        gone = silent & ~moved & ~fitful
        found.gone[own], found.moved[own], found.power_db[own] = gone[own], moved[own], power_db[own]
    # Where much has changed, emitters that are poorly mapped are better than none.
    if not new.any() or found.fresh[scans.readings.emitter].mean() > STALE_SHARE:
        return found
    learnt = new & covered(samples, crowd, at)
    return replace(found, new=learnt, waiting=new & ~learnt)


def refuse_outvoted(layer: Layer, crowd: Crowd, at: Grown, detected: Detection) -> None:
    """A device that alone hears the building differently would pull the map its way by sheer number of scans."""
    device = codes(crowd.scans.device)
    known = crowd.scans.hearing(crowd.scans.numbered_by(layer.index) >= 0)
    if device.max() < 2 or not len(rows := _spread(crowd.open & at.on_survey & known)):
        return
    residuals = _residuals(layer, crowd, rows, at.labels[rows], ~detected.stable)
    opinions = _opinions(residuals, _PROOF)
    outvoted = np.any([says & able & (2 * says.sum(0, where=able) < able.sum(0)) for says, able in opinions], 0)
    share = outvoted.sum(1) / np.maximum(np.any([able for _, able in opinions], 0).sum(1), 1)
    crowd.refuse(((share > _DISSENT) & (share > 3 * np.median(share)))[device], "its device disagrees with the others")


def _placed_by(layer: Layer | None, scans: Scans, offset_db: Floats) -> Labels:
    at = Labels(scans.xy.copy(), scans.floor.copy())
    if layer:
        readings = known_readings(layer, scans)[0]
        if len(loose := np.flatnonzero(~scans.labelled & (readings.counts > 1))):
            found = layer.model.estimate(readings[loose].shifted(-offset_db[loose]))
            # A scan from beyond the survey is placed at its edge, and would accuse every emitter there.
            found.xy[found.off_map > max(0.5, np.median(found.off_map))] = np.nan
            at.xy[loose], at.floor[loose] = found.xy, found.floor
    return at


def _spread(chosen: Bools) -> Ints:
    return at_most(np.flatnonzero(chosen), _MOST_SCANS)


def _residuals(layer: Layer, crowd: Crowd, rows: Ints, at: Labels, suspect: Bools) -> Residuals:
    scans, device = crowd.scans, codes(crowd.scans.device)
    number = scans.numbered_by(layer.index)
    in_crowd = np.flatnonzero(number >= 0)[np.argsort(number[number >= 0])]
    pairs = Pairs.of(cast(MeasurementModel, layer.model), known_readings(layer, scans[rows])[0], at.xy, at.floor)
    return Residuals.of(pairs, in_crowd[pairs.emitter], device[rows], device.max() + 1, crowd.voter[rows], suspect)


def _opinions(residuals: Residuals, least: float) -> list[tuple[Bools, Bools]]:
    """What each device says of each emitter (silent, stray, reshaped, louder), and whether it has enough to go on."""
    compared = residuals.met >= 2 * least
    usual_db = np.quantile(residuals.scatter_db[compared], 0.25) if compared.any() else np.inf
    # Three standard deviations, judged from the closest quarter: most emitters may have changed.
    chance_db = 9.4 * np.quantile(np.abs(residuals.excess_db[compared]), 0.25) if compared.any() else np.inf
    # A loud emitter's level is steep, so misplaced scans scatter about it. The map still explains most of its range.
    unexplained = residuals.scatter_db > 0.9 * residuals.range_db
    louder = np.abs(residuals.excess_db) > max(_POWER_DB, chance_db)
    return [
        (residuals.met < _MISSING * residuals.expected, residuals.expected >= least),
        (residuals.stray > 0.5 * residuals.heard, residuals.heard >= least),
        (((residuals.scatter_db > _SCATTER * usual_db) | louder) & unexplained, compared),
        (louder, compared),
    ]


def _findings(residuals: Residuals, least: float) -> tuple[Bools, Bools, Bools]:
    """Silent, astray, and louder or softer, each by a majority of the devices that can tell."""
    silent, stray, reshaped, louder = (
        2 * (says & able).sum(0) > able.sum(0) for says, able in _opinions(residuals, least)
    )
    return silent, stray | reshaped, louder


def _fitful(residuals: Residuals) -> Bools:
    """Often missed, but heard only where the map has them: these were switched off for a while, and have not moved."""
    met, expected, stray, heard = (
        table.sum(0) for table in (residuals.met, residuals.expected, residuals.stray, residuals.heard)
    )
    fitful: Bools = (met >= _PROOF) & (3 * met < 2 * expected) & (stray < 0.1 * heard)
    return fitful


def _heard_before(old: Scans, new: Scans) -> Bools:
    """(devices, emitters): whether a device of the crowd heard an emitter in the map's own samples."""
    devices = members(codes(new.device))
    heard = np.zeros((len(devices), len(new.emitters)), bool)
    for number, rows in enumerate(devices):
        heard[number, old.readings[old.device == new.device[rows[0]]].emitter] = True
    return heard
