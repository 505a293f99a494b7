"""Placing the crowd with the pose graph, on the part of the map that still holds, and checking each walk."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from radiotread.core.arrays import Bools, Floats, Ints, lengths, members
from radiotread.core.fixes import Fixes
from radiotread.core.places import DEVIATIONS
from radiotread.core.scans import Scans
from radiotread.locating import locate
from radiotread.locating.verdicts import known_readings
from radiotread.mapping.graph import placed_if_tied
from radiotread.mapping.graph.closures import Closures
from radiotread.mapping.graph.nodes import Fixed, Nodes, Recordings
from radiotread.mapping.graph.ties import companies
from radiotread.mapping.repair import repair
from radiotread.mapping.repair.paths import Paths
from radiotread.mapping.screening import by_radio
from radiotread.mapping.training.grid import stacked
from radiotread.mapping.updating.crowd import Crowd
from radiotread.radio_map import Layer, RadioMap

BEYOND, LEAST_BEYOND_M = 0.5, 2.0  # from the nearest old sample to new ground: in resolutions, and at least
FIX_SHARE = 0.2  # of a fix on a walk with steps: successive fixes err together, and loop closures say much the same
DOUBT_POWER = 8  # a fix that leans off the map at all is drawn to its edge
ASTRAY = 1.5  # radii, from a scan's own fix to its place on the walk
ASTRAY_SHARE = 0.3  # of its neighbours in time, which condemn a scan with them
LEANS_OFF_MAP = 0.25  # twice the prior
LEAST_WALK_M = 3.0
TELLING = 1.5  # times the typical error: a shorter walk cannot show which way it points
MOST_TURN = np.radians(50)
UNMATCHED, OFF_MAP = "it matches nothing on the map", "it is from off the map"
FOREIGN_SHARES, FOREIGN_SCANS = (0.25, 0.5), 5  # that lean off the map: in a suspect crowd, in another, and by chance


@dataclass(frozen=True, eq=False)
class Placed:
    """The crowd's scans at their places, with no label where there is none, and each one's standard deviation."""

    scans: Scans
    deviation_m: Floats
    beyond: Bools  # carried off the ground of the old samples, by steps or a label


def without_wrong_labels(old: Scans, crowd: Crowd, stable: Bools) -> Crowd:
    """New labels are repaired as a survey's are, against the map's. A scan that loses its label is placed anew."""
    scans, size = crowd.scans, len(old)
    if not (labelled := crowd.open & scans.labelled).any():
        return crowd
    nodes, xy, floor = Nodes.of(old, Recordings()).joined(crowd.nodes), scans.xy.copy(), scans.floor.copy()
    rows = np.append(np.arange(size), size + np.flatnonzero(labelled))
    for _, own, part in reversed(list(by_radio(nodes.scans.with_emitters(stable), rows))):
        if (new := own >= size).any():
            found = repair(Nodes(part, nodes.walk[own], nodes.reckoned[own]), ~new)
            xy[own[new] - size] = np.where(found.reliability[new, None] < 0.5, np.nan, found.labels.xy[new])
            floor[own[new] - size] = found.labels.floor[new]
    return crowd.with_scans(replace(scans, xy=xy, floor=floor))


def placed(radio_map: RadioMap, old: Scans, crowd: Crowd, stable: Bools) -> Placed:
    """`radio_map` knows the stable emitters alone, and may have no layers left."""
    scans, nodes, size = crowd.scans, crowd.nodes, len(old)
    if not radio_map.layers:
        crowd.refuse(nodes.free, UNMATCHED)
        return Placed(scans, np.zeros(len(scans)), np.zeros(len(scans), bool))
    fixes, off_map = locate(radio_map, scans), _off_map(radio_map, scans)
    crowd.refuse(nodes.free & ~fixes.found & (~nodes.stepped | ~_any_of_walk(nodes, fixes.found)), UNMATCHED)
    # With no steps to carry it there, such a scan would be put on the nearest ground, and be learnt as changes to it.
    crowd.refuse(((off_map > 0.5) | crowd.mostly(off_map > LEANS_OFF_MAP)) & nodes.free & ~nodes.stepped, OFF_MAP)
    sure = fixes.found & (off_map < LEANS_OFF_MAP)
    knows_north = radio_map.gait.learnt or radio_map.frame is not None
    _check_steps(crowd, fixes, sure, TELLING * radio_map.layers[0].calibration.typical_error_m, knows_north)

    xy, floor, deviation_m = scans.xy.copy(), scans.floor.copy(), np.zeros(len(scans))
    company = np.zeros(len(scans), int)
    if len(rows := np.flatnonzero(crowd.open)) and nodes.free[rows].any():
        graph = Nodes.of(old, Recordings()).joined(nodes[rows])
        share = np.where(nodes.stepped, FIX_SHARE * (1 - off_map) ** DOUBT_POWER, 1) * fixes.found * nodes.free
        fixed = Fixed(
            size + np.arange(len(rows)),
            fixes.xy[rows],
            fixes.floor[rows],
            fixes.radius_m[rows] / DEVIATIONS,
            share[rows],
        )
        closures, stepping = Closures.none(), (graph.stepped & graph.free).any()
        if stepping:
            closures = Closures.by_best_radio(graph, graph.stepped | ~graph.free, stable)
        found, lost = placed_if_tied(
            graph, fixed.where(fixed.share > 0), closures, radio_map.venue, knows_north=knows_north or not stepping
        )
        xy[rows], floor[rows], deviation_m[rows] = found.xy[size:], found.floor[size:], found.deviation_m[size:]
        xy[rows[lost[size:]]] = np.nan
        company[rows] = companies(graph, closures)[size:]
        crowd.refuse(rows[lost[size:]], "nothing ties it to the surveyed ground")
    at = replace(scans, xy=xy, floor=floor)
    # Off the survey, a fix can only name the nearest ground that was surveyed.
    beyond = _beyond(old, at, radio_map.layers[0]) & (nodes.stepped | ~nodes.free)
    if len(np.unique(crowd.witness[crowd.open])) == 1:
        crowd.refuse(nodes.free, "one walk alone cannot be checked: give it again with others")
    walking = crowd.open & nodes.free & nodes.stepped
    telling = walking & ~beyond & scans.hearing(scans.bluetooth == radio_map.layers[0].bluetooth)
    crowd.refuse(walking & _foreign(company, telling, off_map > LEANS_OFF_MAP), OFF_MAP)
    astray = sure & nodes.free & ~beyond & (lengths(fixes.xy - xy) > ASTRAY * fixes.radius_m + DEVIATIONS * deviation_m)
    astray = nodes.free & (astray | (Paths.of(nodes).mean(1.0 * astray) > ASTRAY_SHARE))
    crowd.refuse(astray & nodes.stepped, "its steps and its signals disagree")
    crowd.refuse(astray, "its signals jump farther than anyone walks")
    return Placed(at, deviation_m, beyond)


def _foreign(company: Ints, on_ground: Bools, leaning: Bools) -> Bools:
    """Walks that land on surveyed ground and often lean off the map there are from another floor.

    Where that is so of the whole crowd, a company of walks must show that it is not.
    """
    landed, leant = (np.bincount(company, counted) for counted in (on_ground, on_ground & leaning))
    if leant.sum() > FOREIGN_SHARES[0] * landed.sum():
        found = leant + FOREIGN_SCANS > FOREIGN_SHARES[0] * landed
    else:
        found = leant - FOREIGN_SCANS > FOREIGN_SHARES[1] * landed
    return found[company]


def _beyond(old: Scans, new: Scans, layer: Layer) -> Bools:
    gap_m = np.zeros(len(new))
    gap_m[new.labelled] = KDTree(stacked(old.xy, old.floor)).query(stacked(new.xy, new.floor)[new.labelled])[0]
    beyond: Bools = gap_m > max(BEYOND * layer.settings["resolution_m"], LEAST_BEYOND_M)
    return beyond


def _any_of_walk(nodes: Nodes, true: Bools) -> Bools:
    found: Bools = np.isin(nodes.walk, nodes.walk[true])
    return found


def _off_map(radio_map: RadioMap, scans: Scans) -> Floats:
    off_map = np.ones(len(scans))
    for layer in radio_map.layers:
        readings = known_readings(layer, scans)[0]
        if len(rows := np.flatnonzero(readings.counts)):
            off_map[rows] = np.minimum(off_map[rows], layer.model.estimate(readings[rows]).off_map)
    return off_map


def _check_steps(crowd: Crowd, fixes: Fixes, sure: Bools, least_m: float, knows_north: bool) -> None:
    """Refuse walks that go nowhere, and those whose steps point another way than their fixes when most do not."""
    nodes, (before, after) = crowd.nodes, crowd.nodes.successive
    walked_m = np.bincount(
        crowd.source[before],
        np.nan_to_num(np.abs(nodes.reckoned[after] - nodes.reckoned[before])),
        crowd.source.max() + 1,
    )
    crowd.refuse(nodes.stepped & nodes.free & (walked_m[crowd.source] < LEAST_WALK_M), "the phone did not move")
    rows, turns = (
        np.flatnonzero(crowd.open & nodes.stepped & nodes.free & sure & crowd.mostly(sure)),
        list[tuple[Ints, complex]](),
    )
    for seen in (rows[own] for own in members(nodes.walk[rows]) if len(own) > 4):
        steps, places = (z - z.mean() for z in (nodes.reckoned[seen], fixes.xy[seen] @ [1, 1j]))
        if steps.std() > least_m and abs(fit := np.mean(steps.conj() * places)) > 0.7 * steps.std() * places.std():
            turns.append((seen, fit / abs(fit)))
    usual = 1 if knows_north else sum(turn for _, turn in turns)
    for seen, turn in turns:
        if abs(off := np.angle(turn * np.conj(usual))) > MOST_TURN:
            crowd.refuse(nodes.walk == nodes.walk[seen[0]], f"its headings are {abs(np.degrees(off)):.0f}° off")
