"""The crowd's final places: its tracks, adjusted to each other and extended past the survey by steps."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from radiotread.core.arrays import Bools, Floats
from radiotread.mapping.repair.links import Labels
from radiotread.mapping.training.grid import stacked
from radiotread.mapping.updating.closures import LoopClosures
from radiotread.mapping.updating.crowd import Crowd
from radiotread.mapping.updating.graph import Graph, Odometry, Ties
from radiotread.mapping.updating.placing import Placed
from radiotread.radio_map import Samples

_LABEL_M = 0.5
_ON_SURVEY_M = 4.0


@dataclass(frozen=True, eq=False)
class Grown:
    """For each of the crowd's scans. `slack` is how loosely it is tied to the survey, where 1 is as tight as any."""

    labels: Labels
    slack: Floats
    on_survey: Bools
    beyond: Bools  # both placed and sounding as if from ground that was not surveyed
    placed: Bools


def grown(old: Samples, crowd: Crowd, found: Placed, closures: LoopClosures, knows_north: bool) -> Grown:
    """The graph's places are the old samples, which stay put, and then the crowd's scans."""
    scans, first = crowd.scans, len(old.scans)
    start = Labels(np.nan_to_num(found.xy), found.floor).where(scans.labelled, Labels(scans.xy, scans.floor))
    chains = [rows[~scans.labelled[rows]] for rows in crowd.in_time_order()]
    chains = [rows for rows in chains if len(rows) > 1 and np.isfinite(found.reckoned[rows]).all()]
    before, after = (np.concatenate([np.empty(0, int), *(rows[part] for rows in chains)]) for part in np.s_[:-1, 1:])
    surveyed = KDTree(stacked(old.corrected_xy, old.corrected_floor)[old.weight > 0])
    ties = Ties.join(Ties.of(closures.to_survey, first, 0), Ties.of(closures.among, first, first))
    graph = Graph(
        Labels(np.vstack([old.corrected_xy, start.xy]), np.append(old.corrected_floor, start.floor)),
        np.append(np.full(first, _LABEL_M), np.where(scans.labelled, _LABEL_M, closures.deviation_m)),
        Odometry(first + before, first + after, found.reckoned[after] - found.reckoned[before], crowd.source[before]),
        ties.where(np.append(np.ones(first, bool), crowd.open)[ties.other]),
        closures.tightest_m,
    )
    labels, chain_m = graph.solved(knows_north)
    labels, slack = labels[first + np.arange(len(scans))], chain_m[first:] / closures.tightest_m
    # A scan of the other radio, with no steps to tie it, has only its own fix to go by.
    slack[closures.other_radio & np.isnan(found.reckoned)] = 1
    near = np.asarray(surveyed.query(stacked(labels.xy, labels.floor))[0]) < _ON_SURVEY_M
    on_survey = near & (closures.familiar | closures.other_radio | scans.labelled)
    return Grown(labels, slack, on_survey, ~near & ~closures.familiar, np.isfinite(found.xy[:, 0]) | scans.labelled)
