"""Contributors whose labels are all wrong together: in feet, or in another frame. Each has one vote, however many
labels it gives."""

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, at_most, group_quantile, lengths, members
from radiotread.core.model import FLOOR_PENALTY_M
from radiotread.mapping.graph.closures import SAME_PLACE
from radiotread.mapping.graph.solver import Factors, solved
from radiotread.mapping.graph.ties import FAMILIAR
from radiotread.mapping.neighbours import Neighbours
from radiotread.mapping.repair.links import Labels, covered
from radiotread.mapping.training.grid import stacked

OUTVOTED = 3.0  # times as far from the others as they are from each other
LEAST_M = 1.0  # that honest contributors differ by
_VOTERS, _LEAST_JUDGED, _MOST_JUDGED = 3, 10, 2000


def realigned(others: Neighbours, given: Labels, contributor: Ints) -> tuple[Labels, Bools]:
    """The labels, with each outvoted contributor's laid on the others' by a similarity transform; and which moved.

    `others` are each scan's best matches, one from each other contributor. Only scans that two others know well are
    judged, since a contributor may be alone in a wing.
    """
    labels, moved = given[np.arange(len(contributor))], np.zeros(len(contributor), bool)
    unlike, known = 1 + SAME_PLACE - others.cosine[:, 1], others.cosine[:, 1] > 0
    if not known.any():
        return given, moved
    usual = np.nanmedian(group_quantile(contributor[known], unlike[known], contributor.max() + 1))
    points = stacked(given.xy, given.floor, FLOOR_PENALTY_M)
    for own in members(contributor):
        if len(own) < _LEAST_JUDGED or len(rows := own[known[own] & (unlike[own] < FAMILIAR * usual)]) < _LEAST_JUDGED:
            continue
        rows = at_most(rows, _MOST_JUDGED)
        voters = np.where(others.cosine[rows, :_VOTERS] > 0, others.rows[rows, :_VOTERS], others.rows[rows, :1])
        away_m = np.linalg.norm(points[voters] - points[rows, None], axis=2)
        apart_m = np.linalg.norm(points[voters] - points[np.roll(voters, 1, 1)], axis=2)
        # Of the pairs of distinct voters, the closest: the others may hold a wrong one.
        apart_m[voters == np.roll(voters, 1, 1)] = np.inf
        agreed = voters[np.arange(len(rows)), apart_m.argmin(1)]
        usual_m = np.median(apart_m.min(1)) + LEAST_M
        if np.median(away_m.min(1)) > OUTVOTED * usual_m and (
            np.median(lengths(given.xy[agreed] - given.xy[rows])) > OUTVOTED * usual_m
            or covered(given[rows], given[np.flatnonzero(contributor != contributor[own[0]])])
        ):
            labels.xy[own], moved[own] = _similar(given.xy[own], given.xy[rows], given.xy[agreed], usual_m), True
            labels.floor[own] += int(np.median(given.floor[agreed] - given.floor[rows]))
    return labels, moved


def _similar(xy: Floats, source: Floats, target: Floats, deviation_m: float) -> Floats:
    """s · z + t for each position z = x + iy, with the s and t that best take the sources to their targets."""
    z, centre, ones = xy @ [1, 1j], source.mean(0) @ [1, 1j], np.ones(len(source), int)
    pairs = Factors.of(2, [(0 * ones, source @ [1, 1j] - centre), (ones, 1.0)], target @ [1, 1j], deviation_m, tail=3)
    scale, shift = solved([pairs], np.array([1, centre]), 8)
    moved = scale * (z - centre) + shift
    return np.column_stack([moved.real, moved.imag])
