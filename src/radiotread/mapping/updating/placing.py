"""Placing the crowd's scans on the part of the map that still holds, and checking each walk as it is placed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, lengths
from radiotread.core.scans import Scans
from radiotread.core.walk import Motion, Walk
from radiotread.locating import locate
from radiotread.locating.verdicts import known_readings
from radiotread.mapping.graph.nodes import Nodes, Recordings
from radiotread.mapping.repair import repair
from radiotread.mapping.updating.crowd import Crowd
from radiotread.mapping.updating.layers import rebuilt
from radiotread.motion.strides import strides_of
from radiotread.radio_map import Layer, RadioMap, Samples
from radiotread.tracking import tracks

_LINKED_MS = 15_000  # scans farther apart than this, with no steps between, are placed one by one
_LEANS_OFF_MAP = 0.25  # twice the prior
_UNMATCHED = "it matches nothing on the map"
_LEAST_WALK_M = 3.0
_TELLING_M = 1.5  # times the typical error: a shorter walk cannot show which way it points
_MOST_TURN = np.radians(50)
_AT_ANCHOR_DBM, _AT_ANCHOR_M = -50.0, 8.0


@dataclass(frozen=True, eq=False)
class Placed:
    """For each scan of the crowd. `reckoned` is its place by steps alone as x + iy, or NaN without steps."""

    xy: Floats
    floor: Ints
    radius_m: Floats
    reckoned: Floats


def without_wrong_labels(radio_map: RadioMap, old: Samples, crowd: Crowd, stable: Bools) -> Crowd:
    """New labels are judged as a survey's are. A scan that loses its label is placed like the others."""
    rows = np.flatnonzero(crowd.open & crowd.scans.labelled & crowd.scans.hearing(stable))
    if not len(rows):
        return crowd
    believed = replace(old.scans, xy=old.corrected_xy, floor=old.corrected_floor)
    believed = believed[(old.weight > 0) & believed.hearing(stable)]
    both = Scans.join([believed, crowd.scans[rows]]).with_emitters(stable)
    xy = crowd.scans.xy.copy()
    xy[
        rows[
            repair(Nodes.of(both, Recordings()), np.arange(len(both)) < len(believed)).reliability[len(believed) :]
            < 0.5
        ]
    ] = np.nan
    return replace(crowd, scans=replace(crowd.scans, xy=xy))


def placed(radio_map: RadioMap, old: Samples, crowd: Crowd, stable: Bools, familiar: Bools) -> Placed:
    """Only `familiar` scans can show that a walk is wrong: the fixes of the others are themselves in doubt."""
    scans = crowd.scans
    layers = tuple(_lenient(rest) for layer in radio_map.layers if (rest := rebuilt(layer, old, stable)))
    if not layers:
        crowd.refuse(~scans.labelled, _UNMATCHED)
        return Placed(scans.xy, scans.floor, np.zeros(len(scans)), np.full(len(scans), np.nan + 0j))
    radio_map = replace(radio_map, layers=layers, leeway=None)
    single = locate(radio_map, scans)
    found = Placed(single.xy.copy(), single.floor.copy(), single.radius_m.copy(), np.full(len(scans), np.nan + 0j))
    walks = list(_trackable(radio_map, crowd, single.found))
    for (rows, _, reckoned), fixes in zip(walks, tracks(radio_map, [walk for _, walk, _ in walks]), strict=True):
        at = fixes.at_times(scans.time_ms[rows])
        found.xy[rows], found.floor[rows], found.radius_m[rows] = at.xy, at.floor, at.radius_m
        found.reckoned[rows] = reckoned
    crowd.refuse(~scans.labelled & np.isnan(found.xy[:, 0]), _UNMATCHED)
    crowd.refuse(_off_map(layers, crowd) & np.isnan(found.reckoned) & ~scans.labelled, "it is from off the map")
    telling_xy = np.where(familiar[:, None], single.xy, np.nan)
    _check_headings(radio_map, crowd, found, telling_xy)
    apart_m = lengths(telling_xy - found.xy) - single.radius_m - found.radius_m
    crowd.refuse(_in_stretches(crowd, apart_m > 0) & ~scans.labelled, "its steps and its signals disagree")
    crowd.refuse(
        _in_stretches(crowd, _misses_anchor(radio_map, crowd, found)), "it misses an anchor that it heard up close"
    )
    return found


def _off_map(layers: Sequence[Layer], crowd: Crowd) -> Bools:
    """The scans that the unchanged emitters put on no surveyed ground, and all of a source that mostly leans so.

    With no steps to carry them there, they would be placed on the nearest ground, and be learnt as changes to it.
    """
    off_map = np.ones(len(crowd.scans))
    for layer in layers:
        readings = known_readings(layer, crowd.scans)[0]
        if len(rows := np.flatnonzero(readings.counts)):
            off_map[rows] = np.minimum(off_map[rows], layer.model.estimate(readings[rows]).off_map)
    return (off_map > 0.5) | crowd.mostly(off_map > _LEANS_OFF_MAP)


def _trackable(radio_map: RadioMap, crowd: Crowd, located: Bools) -> Iterator[tuple[Ints, Walk, Floats | float]]:
    """Each source whose scans are linked by steps or in time: its rows, the walk, and its places by steps alone."""
    scans = crowd.scans
    for rows in crowd.in_time_order():
        time_ms, motion = scans.time_ms[rows], crowd.motion.get(scans.walk_id[rows[0]], Motion())
        if scans.labelled[rows].all() or len(rows) < 2 or np.isnan(time_ms).any() or not located[rows].any():
            continue
        strides = strides_of(motion)
        moves = radio_map.gait.moves(strides.size, strides.heading, strides.metric)
        stepped = len(strides) > 0 and np.isfinite(moves).all() and np.diff(strides.time_ms).max(initial=0) < 3000
        if stepped and np.abs(moves).sum() < _LEAST_WALK_M:
            crowd.refuse(rows, "the phone did not move")
        elif stepped or 0 < np.median(np.diff(time_ms)) <= _LINKED_MS:
            reckoned = np.interp(time_ms, strides.time_ms, np.cumsum(moves)) if stepped else np.nan
            yield rows, Walk("", scans[rows], motion), reckoned


def _lenient(layer: Layer) -> Layer:
    """With most emitters set aside, a scan from this very building can look foreign."""
    return replace(layer, calibration=replace(layer.calibration, least_known_share=0.02))


def _check_headings(radio_map: RadioMap, crowd: Crowd, found: Placed, single_xy: Floats) -> None:
    """Refuse walks whose steps point another way than their scans, when those of most walks do not."""
    least_m = _TELLING_M * radio_map.layers[0].calibration.typical_error_m
    walks, turns = [], []
    for rows in crowd.in_time_order():
        seen = rows[np.isfinite(found.reckoned[rows]) & np.isfinite(single_xy[rows, 0])]
        if len(seen) > 4:
            steps, fixes = (z - z.mean() for z in (found.reckoned[seen], single_xy[seen] @ [1, 1j]))
            if steps.std() > least_m and abs(fit := np.mean(steps.conj() * fixes)) > 0.7 * steps.std() * fixes.std():
                walks.append(rows)
                turns.append(fit / abs(fit))
    usual = 1 if radio_map.gait.learnt or radio_map.frame else np.sum(turns)
    for rows, turn in zip(walks, turns, strict=True):
        if abs(off := np.angle(turn * np.conj(usual))) > _MOST_TURN:
            crowd.refuse(rows, f"its headings are {abs(np.degrees(off)):.0f}° off")


def _misses_anchor(radio_map: RadioMap, crowd: Crowd, found: Placed) -> Bools:
    """An anchor is an emitter whose place the venue gives, or else one that the survey passed right by."""
    readings, index = crowd.scans.readings, {name: i for i, name in enumerate(crowd.scans.emitters.tolist())}
    loud = readings.where(readings.rss_dbm > _AT_ANCHOR_DBM + 10)
    given = {name: xy for floor in radio_map.venue.floors for name, xy in floor.anchors.items()}
    place = np.full((len(index), 2), np.nan)
    for layer in radio_map.layers:
        for name in set(crowd.scans.emitters[loud.emitter].tolist()) & layer.index.keys():
            xy, _, dbm = layer.model.surface(layer.index[name])
            if name in given or dbm.max(initial=-np.inf) > _AT_ANCHOR_DBM:
                place[index[name]] = given[name] if name in given else xy[dbm.argmax()]
    away_m = lengths(place[loud.emitter] - found.xy[loud.row]) - found.radius_m[loud.row]
    missed: Bools = loud.reduce(np.maximum, away_m > _AT_ANCHOR_M) > 0
    return missed & ~crowd.scans.labelled


def _in_stretches(crowd: Crowd, failed: Bools) -> Bools:
    """The scans among whose neighbours in time a good share failed: one odd scan condemns nothing but itself."""
    spread = failed.copy()
    for rows in crowd.in_time_order():
        if failed[rows].any() and np.isfinite(crowd.scans.time_ms[rows]).all():
            spread[rows] |= np.convolve(failed[rows], np.ones(7))[3:-3] >= 3
    return spread
