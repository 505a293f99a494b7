"""The crowd's final places: its tracks, adjusted to each other and extended past the survey by steps."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from radiotread.core.arrays import Bools, Floats
from radiotread.mapping.repair.links import Labels
from radiotread.mapping.training.grid import stacked
from radiotread.mapping.updating.crowd import Crowd
from radiotread.mapping.updating.graph import Graph, Legs, Ties
from radiotread.mapping.updating.kinship import Kinship
from radiotread.mapping.updating.placing import Placed
from radiotread.radio_map import Samples

_LABEL_M = 0.5
_ON_SURVEY_M, _TRODDEN_M = 4.0, 2.0
_TELLING_M = 30.0


@dataclass(frozen=True, eq=False)
class Grown:
    """For each of the crowd's scans. `slack` is how loosely it is tied to the survey, where 1 is as tight as any."""

    labels: Labels
    slack: Floats
    on_survey: Bools
    beyond: Bools  # both placed and sounding as if from ground that was not surveyed
    placed: Bools


def grown(old: Samples, crowd: Crowd, found: Placed, kinship: Kinship, knows_north: bool) -> Grown:
    """The graph's places are the old samples, which stay put, and then the crowd's scans."""
    scans, first = crowd.scans, len(old.scans)
    start = Labels(np.nan_to_num(found.xy), found.floor).where(scans.labelled, Labels(scans.xy, scans.floor))
    chains = [rows[~scans.labelled[rows]] for rows in crowd.in_time_order()]
    chains = [rows for rows in chains if len(rows) > 1 and np.isfinite(found.reckoned[rows]).all()]
    before, after = (np.concatenate([np.empty(0, int), *(rows[part] for rows in chains)]) for part in np.s_[:-1, 1:])
    surveyed = KDTree(stacked(old.corrected_xy, old.corrected_floor)[old.weight > 0])
    trodden = np.asarray(surveyed.query(stacked(start.xy, start.floor))[0]) < _TRODDEN_M
    settled = np.zeros(len(scans), bool)
    for rows in chains:
        # A long walk can be laid on the survey's own paths in one way only, and neighbours know no better.
        walked_m = np.abs(np.diff(found.reckoned[rows])).sum()
        recognised = kinship.familiar[rows].sum() >= 0.1 * (~kinship.other_radio[rows]).sum()
        settled[rows] = walked_m > _TELLING_M and trodden[rows].mean() > 0.85 and recognised
    ties = Ties.join(Ties.of(kinship.to_survey, first, 0), Ties.of(kinship.among, first, first))
    graph = Graph(
        Labels(np.vstack([old.corrected_xy, start.xy]), np.append(old.corrected_floor, start.floor)),
        np.append(np.full(first, _LABEL_M), np.where(scans.labelled, _LABEL_M, kinship.doubt_m)),
        np.append(np.zeros(first, bool), settled),
        Legs(first + before, first + after, found.reckoned[after] - found.reckoned[before], crowd.source[before]),
        ties.where(np.append(np.ones(first, bool), crowd.open)[ties.other]),
        kinship.tightest_m,
    )
    labels, slack_m = graph.solved(knows_north)
    labels, slack = labels[first + np.arange(len(scans))], slack_m[first:] / kinship.tightest_m
    # A scan of the other radio, with no steps to tie it, has only its own fix to go by.
    slack[kinship.other_radio & np.isnan(found.reckoned)] = 1
    near = np.asarray(surveyed.query(stacked(labels.xy, labels.floor))[0]) < _ON_SURVEY_M
    on_survey = near & (kinship.familiar | kinship.other_radio | scans.labelled)
    return Grown(labels, slack, on_survey, ~near & ~kinship.familiar, np.isfinite(found.xy[:, 0]) | scans.labelled)
