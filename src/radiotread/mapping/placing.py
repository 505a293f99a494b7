"""Where each scan of a survey was taken, from whatever evidence there is. See docs/method.md."""

import logging
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from radiotread.core.arrays import Bools, Floats, Texts
from radiotread.core.errors import RadiotreadError
from radiotread.core.gait import Gait
from radiotread.core.places import DEVIATIONS
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.mapping.anchors import Anchors, with_anchors
from radiotread.mapping.graph import Placement, placed_if_tied
from radiotread.mapping.graph.closures import Closures
from radiotread.mapping.graph.nodes import Fixed, Nodes, Recordings
from radiotread.mapping.naming import inherited
from radiotread.mapping.repair import PLACED_WEIGHT, repair
from radiotread.mapping.screening import (
    LEAST_PLACES,
    by_radio,
    canonical_order,
    enough,
    require_labels,
    sufficient,
    usable,
    without,
)
from radiotread.mapping.waypoints import joined_by_steps, waypoint_scans
from radiotread.radio_map import Samples

MARK_M = 1.0  # how exactly people mark where they stand
MODELLED_WEIGHT = 0.25
_LOOSE = "; unlabelled scans count only if they have steps, or hear a venue's anchors"

log = logging.getLogger(__name__)


class Surveyed(NamedTuple):
    samples: Samples
    deviation_m: Floats  # of each sample's position
    gait: Gait
    notes: list[str]


def surveyed(
    scans: Scans, recordings: Recordings, venue: Venue, only: Collection[str] | None, ignore: Collection[str]
) -> Surveyed:
    """Labels are checked and then held, and the pose graph places the unlabelled scans that have steps or anchors."""
    marks = waypoint_scans([walk for walk in recordings.walks if walk.waypoints and len(walk.waypoints) == 1], scans)
    kept = usable(replace(joined_by_steps(scans, recordings), frame=venue.frame), only, ignore)
    kept = with_anchors(kept, venue, only, ignore)
    anchors = found if (found := Anchors.of(venue, kept)) and found.needed_by(kept) else None
    if not (anchors or len(marks)):
        require_labels(scans)
    nodes = Nodes.of(kept, recordings)
    loose = nodes.free & ~nodes.stepped & ~(kept.hearing(anchors.among(kept)) if anchors else np.False_)
    if loose.any():
        nodes = replace(nodes[~loose], scans=without(kept, loose, "scans without a position"))
    if not anchors and not nodes.free.any():
        sufficient(nodes.scans, _LOOSE * bool(loose.any()))

    log.info("Checking labels")
    survey, fixes = Surveyed(_repaired(nodes), np.zeros(len(nodes)), recordings.gait, []), Fixed.none()
    if anchors:
        anchors, fixes = anchors.fixes(survey.samples.believed)
    if nodes.free.any():
        log.info("Placing unlabelled scans")
        survey = _with_unlabelled(survey, marks, fixes, recordings, venue)
    if anchors:
        survey = _with_modelled(survey, anchors)
    sufficient(survey.samples.scans)
    return survey


def _repaired(nodes: Nodes) -> Samples:
    """Each radio in turn. A later one is the poorer witness, and may not overrule a walk whose labels all stood."""
    samples, judged = Samples.unjudged(nodes.scans), np.zeros(len(nodes), bool)
    samples.reliability[:] = samples.weight[:] = ~nodes.free
    order, walk = canonical_order(nodes.scans), nodes.walk + 1
    for _, rows, part in by_radio(nodes.scans, order[~nodes.free[order]]):
        if enough(part):
            stood = (samples.reliability > 0.5) & (samples.corrected_xy == nodes.scans.xy).all(1)
            vouched = (walk > 0) & ((np.bincount(walk, judged) > 1) & (np.bincount(walk, judged & ~stood) == 0))[walk]
            found, new = repair(Nodes(part, nodes.walk[rows], nodes.reckoned[rows]), vouched[rows]), ~judged[rows]
            samples.record(
                rows[new], found.labels.xy[new], found.labels.floor[new], found.reliability[new], found.weight[new]
            )
            judged[rows] = True
    return samples


def _with_unlabelled(survey: Surveyed, marks: Scans, fixes: Fixed, recordings: Recordings, venue: Venue) -> Surveyed:
    samples, size, count = survey.samples, len(survey.deviation_m), len(marks)
    held = replace(samples.believed, xy=np.where(samples.weight[:, None] > 0, samples.corrected_xy, np.nan))
    nodes = Nodes.of(held.appended(replace(marks, xy=marks.xy * np.nan)), recordings)
    fixed = Fixed.join(
        Fixed(size + np.arange(count), marks.xy, marks.floor, np.full(count, MARK_M), np.ones(count)), fixes
    )
    known = np.vstack([marks.xy, held.xy[held.labelled]])
    if not len(fixes.node) and (places := len(np.unique(known.round(), axis=0))) < LEAST_PLACES:
        raise RadiotreadError(
            f"{places} places are marked, and walks need at least {LEAST_PLACES} to be laid on the building: "
            "mark about eight on each floor, far apart"
        )
    walking, gait = (nodes.stepped & nodes.free).any(), survey.gait
    closures = Closures.by_best_radio(nodes, nodes.stepped | ~nodes.free) if walking else Closures.none()
    knows_north = gait.learnt or venue.frame is not None or not walking
    found, lost = placed_if_tied(nodes, fixed, closures, venue, knows_north=knows_north)
    notes = _remarks(nodes, fixed.where(np.arange(count)), found, lost)

    free = ~samples.scans.labelled
    rows, lost = np.flatnonzero(free & ~lost[:size]), free & lost[:size]
    samples.record(rows, found.xy[rows], found.floor[rows], 1.0, PLACED_WEIGHT)
    xy = np.where(free[:, None], samples.corrected_xy, samples.scans.xy)
    floor = np.where(free, samples.corrected_floor, samples.scans.floor)
    building = inherited(samples.scans.building, np.nan_to_num(xy), ~free)
    scans = without(
        replace(samples.scans, xy=xy, floor=floor, building=building), lost, "scans that nothing ties to a known place"
    )
    deviation_m = found.deviation_m[:size] * free
    # The errors of fixes from anchors belong to the place, so no number of scans averages them away.
    deviation_m[fixes.node] = fixes.deviation_m
    gait = replace(gait, north=gait.north - float(np.angle(found.transform)), learnt=gait.learnt or not knows_north)
    return Surveyed(replace(samples[~lost], scans=scans), deviation_m[~lost], gait, notes)


def _with_modelled(survey: Surveyed, anchors: Anchors) -> Surveyed:
    samples = survey.samples
    if not len(cells := anchors.unvisited(samples.corrected_xy, samples.corrected_floor)):
        return survey
    made = Samples.unjudged(anchors.modelled(cells, samples.scans))
    made.reliability[:], made.weight[:], made.surveyed[:] = 1, MODELLED_WEIGHT, False
    deviation_m = np.append(survey.deviation_m, np.full(len(made.weight), anchors.spacing_m / DEVIATIONS))
    note = (
        f"{max(len(cells) / len(anchors.cells), 0.01):.0%} of the ground is mapped by the anchors' places alone. "
        "Carry a device over it, with or without labels, and fit again."
    )
    return Surveyed(samples.appended(made), deviation_m, survey.gait, [*survey.notes, note])


def _remarks(nodes: Nodes, marks: Fixed, found: Placement, lost: Bools) -> list[str]:
    notes, names = [], nodes.scans.walk_id
    if (lost := lost & nodes.stepped).any():
        notes.append(
            f"Some walks do not sound like any known place, and may be from another floor: {_listed(names[lost])}. "
            "Mark places on a few of them."
        )
    if (wrong := found.wrong[: len(marks.node)]).any():
        notes.append(f"The other walks contradict the mark on {_listed(names[marks.node[wrong]])}, so it is unused.")
    return notes


def _listed(names: Texts) -> str:
    distinct = sorted(set(names.tolist()))
    return ", ".join(distinct[:3]) + f" and {len(distinct) - 3} more" * (len(distinct) > 3)
