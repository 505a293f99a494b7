"""Where each scan of a survey was taken, from whatever evidence there is. See docs/method.md."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, lengths
from radiotread.core.errors import RadiotreadError
from radiotread.core.gait import Gait
from radiotread.core.places import DEVIATIONS
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.core.walk import Walk
from radiotread.mapping.anchors import Anchors, with_anchors
from radiotread.mapping.graph import Placement, placed
from radiotread.mapping.graph.closures import Closures
from radiotread.mapping.graph.nodes import Fixed, Nodes
from radiotread.mapping.graph.ties import overlaid, untied
from radiotread.mapping.repair import PLACED_WEIGHT, repair
from radiotread.mapping.screening import (
    LEAST_PLACES,
    by_radio,
    canonical_order,
    enough,
    screened,
    sufficient,
    usable,
    without,
)
from radiotread.mapping.waypoints import appended, joined_by_steps, waypoint_scans
from radiotread.motion.strides import Strides
from radiotread.radio_map import Samples

MARK_M = 1.0  # how exactly people mark where they stand
MODELLED_WEIGHT = 0.25

log = logging.getLogger(__name__)


class Surveyed(NamedTuple):
    samples: Samples
    deviation_m: Floats  # of each sample's position
    gait: Gait
    notes: list[str]


def surveyed(
    scans: Scans,
    recordings: Sequence[Walk],
    strides: Sequence[Strides],
    gait: Gait,
    venue: Venue,
    only: Collection[str] | None,
    ignore: Collection[str],
) -> Surveyed:
    """Labels are checked and then held, and the pose graph places the unlabelled scans that have steps or anchors."""
    log.info("Checking labels")
    scans = replace(joined_by_steps(scans, recordings, strides, gait), frame=venue.frame)
    marked = [walk for walk in recordings if walk.waypoints and len(walk.waypoints) == 1]
    kept = usable(scans, only, ignore)
    anchors = Anchors.of(venue, kept := with_anchors(kept, venue, only, ignore))
    anchors = anchors if anchors and anchors.needed_by(kept) else None
    if not (anchors or marked or scans.labelled.any()):
        screened(scans, only, ignore)  # which says what is missing
    nodes = Nodes.of(kept, recordings, strides, gait)
    loose = ~(kept.labelled | nodes.stepped | (kept.hearing(anchors.among(kept)) if anchors else False))
    nodes = replace(nodes[~loose], scans=without(kept, loose, "scans without a position")) if loose.any() else nodes
    samples, deviation_m, notes = _repaired(nodes), np.zeros(len(nodes)), list[str]()

    if nodes.free.any():
        log.info("Placing unlabelled scans")
        anchors, fixes = anchors.fixes(samples.believed) if anchors else (None, Fixed.none())
        xy = np.where(samples.weight[:, None] > 0, samples.corrected_xy, np.nan)
        scans = appended(replace(samples.believed, xy=xy), marks := waypoint_scans(marked, nodes.scans))
        scans.xy[len(nodes) :] = np.nan
        count, size = len(marks), len(nodes)
        fixed = Fixed.join(
            Fixed(size + np.arange(count), marks.xy, marks.floor, np.full(count, MARK_M), np.ones(count)), fixes
        )
        graph = Nodes.of(scans, recordings, strides, gait)
        _check_marks(graph, fixed, gait)
        found, lost = _placed(graph, fixed, venue, gait.learnt or venue.frame is not None)
        notes += _remarks(graph, fixed, found, lost, count)
        rows, lost = np.flatnonzero(nodes.free & ~lost[:size]), nodes.free & lost[:size]
        for column in samples.scans.xy, samples.corrected_xy:
            column[rows] = found.xy[rows]
        samples.scans.floor[rows] = samples.corrected_floor[rows] = found.floor[rows]
        samples.reliability[rows], samples.weight[rows], deviation_m[rows] = 1, PLACED_WEIGHT, found.deviation_m[rows]
        if anchors:
            deviation_m[fixes.node] = np.maximum(deviation_m[fixes.node], fixes.deviation_m)
        samples = replace(
            samples[~lost], scans=without(samples.scans, lost, "scans that nothing ties to a known place")
        )
        deviation_m = deviation_m[~lost]
        gait = replace(gait, north=gait.north - found.turn, learnt=gait.learnt or bool(found.turn))

    if anchors and len(cells := anchors.unvisited(samples.corrected_xy, samples.corrected_floor)):
        made = Samples.unjudged(anchors.modelled(cells, samples.scans))
        made = made[made.scans.readings.counts > 0]
        made.reliability[:], made.weight[:], made.surveyed[:] = 1, MODELLED_WEIGHT, False
        samples = Samples.join([samples, made])
        deviation_m = np.append(deviation_m, np.full(len(made.weight), anchors.spacing_m / DEVIATIONS))
        notes.append(
            f"{len(cells) / len(anchors.cells):.0%} of the ground is mapped by the anchors' places alone. "
            "Carry a device over it, with or without labels, and fit again."
        )
    sufficient(
        samples.scans, "; unlabelled scans count only if they have steps, or hear a venue's anchors" * bool(loose.any())
    )
    return Surveyed(samples, deviation_m, gait, notes)


def _repaired(nodes: Nodes) -> Samples:
    """Each radio in turn. A later one is the poorer witness, and may not overrule a walk whose labels all stood."""
    samples, judged = Samples.unjudged(nodes.scans), np.zeros(len(nodes), bool)
    samples = replace(samples, scans=replace(nodes.scans, xy=nodes.scans.xy.copy(), floor=nodes.scans.floor.copy()))
    samples.reliability[:] = samples.weight[:] = ~nodes.free
    order, walk = canonical_order(nodes.scans), nodes.walk + 1
    for _, rows, part in by_radio(nodes.scans, order[~nodes.free[order]]):
        if enough(part):
            stood = (samples.reliability > 0.5) & (samples.corrected_xy == nodes.scans.xy).all(1)
            vouched = (walk > 0) & ((np.bincount(walk, judged) > 1) & (np.bincount(walk, judged & ~stood) == 0))[walk]
            found, new = repair(Nodes(part, nodes.walk[rows], nodes.reckoned[rows]), vouched[rows]), ~judged[rows]
            rows, judged[rows] = rows[new], True
            samples.corrected_xy[rows], samples.corrected_floor[rows] = found.labels.xy[new], found.labels.floor[new]
            samples.reliability[rows], samples.weight[rows] = found.reliability[new], found.weight[new]
    return samples


def _placed(nodes: Nodes, fixed: Fixed, venue: Venue, knows_north: bool) -> tuple[Placement, Bools]:
    """Also, the free nodes that could not be placed."""
    closures = Closures.by_best_radio(nodes, (nodes.stepped | ~nodes.free) & (nodes.stepped & nodes.free).any())
    lost = untied(nodes, fixed, closures)
    while True:
        closures = closures.where(~lost[closures.one] & ~lost[closures.other])
        found = placed(nodes, fixed, closures, venue, knows_north=knows_north or not (nodes.stepped & nodes.free).any())
        more = overlaid(nodes, fixed, closures, found.xy, found.floor) & ~lost
        if not more.any():
            return found, lost
        lost |= more


def _check_marks(nodes: Nodes, fixed: Fixed, gait: Gait) -> None:
    known = np.vstack([fixed.xy, nodes.scans.xy[~nodes.free]])
    if (count := len(np.unique(known.round(), axis=0))) < LEAST_PLACES:
        raise RadiotreadError(
            f"{count} places are marked, and walks need at least {LEAST_PLACES} to be laid on the building: "
            "mark about eight on each floor, far apart"
        )


def _remarks(nodes: Nodes, fixed: Fixed, found: Placement, lost: Bools, marks: int) -> list[str]:
    notes, names = [], nodes.scans.walk_id
    if (lost := lost & nodes.stepped).any():
        notes.append(
            f"Some walks do not sound like any known place, and may be from another floor: {_listed(names[lost])}. "
            "Mark places on a few of them."
        )
    node = fixed.node[:marks]
    if (wrong := lengths(found.xy[node] - fixed.xy[:marks]) > 10 * MARK_M).any():
        notes.append(
            f"The other walks contradict the place marked on {_listed(names[node[wrong]])}, so it counts for little."
        )
    return notes


def _listed(names: Ints) -> str:
    distinct = sorted(set(names.tolist()))
    return ", ".join(distinct[:3]) + f" and {len(distinct) - 3} more" * (len(distinct) > 3)
