"""Which emitters no longer agree with the map."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.spatial import KDTree

from radiotread.core.arrays import Bools, Floats, Ints, at_most, codes, firsts, members
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.mapping.graph.closures import COUNT, SAME_PLACE, sharp
from radiotread.mapping.graph.ties import FAMILIAR
from radiotread.mapping.neighbours import nearest_neighbours
from radiotread.mapping.screening import travelling
from radiotread.mapping.training.grid import stacked
from radiotread.mapping.updating.crowd import Crowd
from radiotread.mapping.updating.residuals import Residuals, hearers, offsets_db, reference_matrix
from radiotread.mapping.updating.verdicts import Verdicts
from radiotread.mapping.validation.splits import groups
from radiotread.radio_map import Layer

SET_ASIDE = 0.9  # the confidence in a change at which an emitter no longer places scans
DOUBTED = 0.8  # and at which it is learnt afresh
DISSENT = 0.1  # of a contributor's emitters
DEAF_SHARE = 0.8  # a device that hears fewer emitters than this share of the survey's may lack a band
_ROUNDS, _MOST_SCANS = 4, 6000


class Detection(NamedTuple):
    stable: Bools  # the emitters that may place scans
    offset_db: Floats  # for each new scan, how much higher than the map its device reads


@dataclass(frozen=True, eq=False)
class Changes:
    """For each emitter."""

    new: Bools
    gone: Bools
    moved: Bools
    doubted: Bools  # probably changed, and so learnt afresh, but not sure enough to report
    power_db: Floats
    confidence: Floats

    @classmethod
    def none(cls, size: int) -> Self:
        new, gone, moved, doubted = np.zeros((4, size), bool)
        return cls(new, gone, moved, doubted, np.zeros(size), np.zeros(size))

    @property
    def fresh(self) -> Bools:
        """The emitters of which only the new data can tell."""
        return self.new | self.moved | self.doubted

    @property
    def altered(self) -> Bools:
        altered: Bools = self.fresh | self.gone | (self.power_db != 0)
        return altered


def detection(layers: Sequence[Layer], old: Scans, crowd: Crowd) -> Detection:
    """Match new scans to old by the emitters not under suspicion, compare all emitters between those, and repeat."""
    scans, group, device = crowd.scans, groups(old), codes(crowd.scans.device)
    stable, offset_db = np.zeros(len(scans.emitters), bool), np.zeros(len(scans))
    heard = np.bincount(scans.readings.emitter, crowd.open[scans.readings.row], len(stable)) > 0
    for layer in reversed(layers):
        own = scans.numbered_by(layer.index) >= 0
        rows, trusted = at_most(np.flatnonzero(crowd.open & scans.hearing(own)), _MOST_SCANS), own & heard
        level_db = np.zeros(device.max() + 1)
        for _ in range(_ROUNDS):
            both = Readings.join([old.readings, scans.readings[rows].shifted(-level_db[device[rows]])])
            party = np.append(group, np.full(len(rows), -1))
            [found] = nearest_neighbours(both.where(trusted[both.emitter]), len(own), [party], sharp, party < 0)
            like, cosine = found.rows[len(old) :, :COUNT], found.cosine[len(old) :, :COUNT]
            unlike = 1 + SAME_PLACE - cosine
            if not cosine.any():
                break
            kept = (cosine[:, 0] > 0) & (unlike[:, 0] < FAMILIAR * np.median(unlike[cosine[:, 0] > 0, 0]))
            reference = reference_matrix(like[kept], (cosine > 0)[kept] / unlike[kept] ** 3, len(old))
            found_db = offsets_db(scans.readings[rows[kept]], old.readings, reference, device[rows[kept]], trusted)
            level_db[: len(found_db)] = found_db
            levelled = crowd.levelled(level_db[device])
            verdicts = Verdicts.of(_residuals(old, levelled, rows[kept], reference, group[like[kept, 0]], own), trusted)
            trusted, before = (
                own & ~(verdicts.disputed & (verdicts.confidence > SET_ASIDE)) & (heard | ~verdicts.suspect),
                trusted,
            )
            if (trusted != before).sum() <= 0.01 * own.sum():
                break
        stable |= trusted
        np.copyto(offset_db, level_db[device], where=scans.hearing(own))
    return Detection(stable, offset_db)


def changes(layers: Sequence[Layer], old: Scans, crowd: Crowd, placed: Scans, stable: Bools) -> Changes:
    """The verdicts, from the scans that were `placed` on surveyed ground. Contributors who dissent are refused."""
    size, group = len(old.emitters), groups(old)
    found, contributor = Changes.none(size), codes(placed.device)
    for layer in layers:
        own, radio = old.numbered_by(layer.index) >= 0, old.bluetooth == layer.bluetooth
        rows = at_most(np.flatnonzero(crowd.open & placed.hearing(radio)), _MOST_SCANS)
        rows, like, weight = _beside(old, group, np.flatnonzero(old.hearing(own)), placed, rows, layer)
        if len(rows):
            reference = reference_matrix(like, weight, len(old))
            verdicts = Verdicts.of(_residuals(old, crowd, rows, reference, group[like[:, 0]], own), stable & own)
            dissent = np.bincount(np.arange(len(verdicts.dissent)), verdicts.dissent, contributor.max() + 1)
            if layer is layers[0] and len(np.unique(contributor[rows])) > 2:
                outvoted = (dissent > DISSENT) & (dissent > 3 * np.median(dissent[np.unique(contributor[rows])]))
                crowd.refuse(outvoted[contributor], "its device disagrees with the others")
        readings = placed.readings[crowd.open]
        witnesses = hearers(readings.emitter, crowd.witness[crowd.open][readings.row], size)
        found.new[:] |= radio & ~own & (witnesses > 1)
        found.confidence[radio & ~own] = 1 - 0.5 ** witnesses[radio & ~own]
        if len(rows):
            proven, silent = verdicts.proven, witnesses < 2
            expected = (reference @ old.count(radio)).mean()
            audible = _audible(old, placed[rows], placed[rows].count(radio).mean() / max(expected, 1))
            reshaped = (verdicts.power_db == 0) & ~verdicts.fitful
            found.gone[:] |= proven & silent & reshaped & audible
            found.moved[:] |= proven & ~silent & reshaped
            found.doubted[:] |= (
                own
                & ~proven
                & verdicts.suspect
                & (verdicts.confidence > DOUBTED)
                & reshaped
                & (~silent | verdicts.disputed & audible)
            )
            found.power_db[own] = (verdicts.power_db * proven)[own]
            found.confidence[own] = verdicts.confidence[own]
    return replace(found, new=found.new & ~travelling(placed[crowd.open])) if found.new.any() else found


def _beside(old: Scans, group: Ints, known: Ints, placed: Scans, rows: Ints, layer: Layer) -> tuple[Ints, Ints, Floats]:
    """Those of some new scans that are within a resolution of `known` old ones, the nearest of these, and weights."""
    resolution_m, places = layer.settings["resolution_m"], stacked(old.xy, old.floor)
    # Many samples of one visit would else be all that a scan is compared with.
    spot = codes(group[known], *(places[known] // (resolution_m / 2)).T) if len(known) else known
    known = known[np.concatenate([at_most(own, 2) for own in members(spot)] or [spot])]
    tree, ranks = KDTree(places[known]), range(1, 2 * COUNT + 1)
    away_m, like = map(
        np.asarray, tree.query(stacked(placed.xy, placed.floor)[rows], ranks, distance_upper_bound=2 * resolution_m)
    )
    near = away_m[:, 0] < resolution_m
    return rows[near], np.append(known, 0)[like[near]], 1 / (1 + (2 * away_m[near] / resolution_m) ** 4)


def _residuals(old: Scans, crowd: Crowd, rows: Ints, reference: Any, place: Ints, emitters: Bools) -> Residuals:
    """A stretch of walk has one vote. So have a device's scans at one place of the survey, if they are on no walk."""
    nodes, contributor = crowd.nodes, codes(crowd.scans.device)[rows]
    walked = (nodes.scans.walk_id != "")[rows]
    voter = codes(contributor, walked, np.where(walked, nodes.stretch[rows], place))
    new, known = (own.where(emitters[own.emitter]) for own in (nodes.scans.readings[rows], old.readings))
    return Residuals.of(new, known, reference, voter, contributor, place, len(emitters))


def _audible(old: Scans, new: Scans, heard_share: float) -> Bools:
    """The emitters whose silence means something. One phone may be deaf to a band, unless it has heard them before."""
    if len(firsts(codes(new.device))) > 1 or heard_share > DEAF_SHARE:
        return np.ones(len(old.emitters), bool)
    return np.bincount(old.readings[old.device == new.device[0]].emitter, minlength=len(old.emitters)) > 0
