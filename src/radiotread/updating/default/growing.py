"""The crowd's final places: its tracks, adjusted to each other and extended past the survey by steps."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from radiotread.core.arrays import Bools, Floats, Ints
from radiotread.core.scans import Scans
from radiotread.fitting.default.grid import stacked
from radiotread.fitting.default.links import Labels, Likeness
from radiotread.fitting.default.lookalikes import Lookalikes, lookalikes
from radiotread.fitting.groups import groups
from radiotread.radio_map import RadioMap, Samples
from radiotread.updating.default.crowd import Crowd
from radiotread.updating.default.graph import Graph, Legs, Ties
from radiotread.updating.default.placing import Placed

_LABEL_M = 0.5
_ON_SURVEY_M = 4.0


@dataclass(frozen=True, eq=False)
class Grown:
    """For each of the crowd's scans. `slack` is how loosely it is tied to the survey, where 1 is as tight as any."""

    labels: Labels
    slack: Floats
    on_survey: Bools


def grown(radio_map: RadioMap, old: Samples, crowd: Crowd, found: Placed, stable: Bools) -> Grown:
    """Old and new are compared by the stable emitters, and new with new by all. The map's first radio decides."""
    layer, scans, first = radio_map.layers[0], crowd.scans, len(old.scans)
    radio = scans.bluetooth == layer.bluetooth

    def alike(among: Scans, emitters: Bools, counted: Bools, party: Ints) -> Lookalikes:
        readings = among.readings.where(emitters[among.readings.emitter] & counted[among.readings.row])
        return lookalikes(readings, len(emitters), layer.settings["memory_ms"], [party])[0]

    survey, sound, group = Labels(old.corrected_xy, old.corrected_floor), old.weight > 0, groups(old.scans)
    likeness = Likeness.measured(alike(old.scans, stable & radio, sound, group), survey, 1.0 * sound)
    both, party = Scans.join([old.scans, scans]), np.append(group, np.full(len(scans), -1))
    to_survey = likeness.links(alike(both, stable & radio, np.append(sound, crowd.open), party))
    to_survey = to_survey[np.arange(first, len(both))]
    among = likeness.links(alike(scans, radio, crowd.open, crowd.source))

    start = Labels(np.nan_to_num(found.xy), found.floor).where(scans.labelled, Labels(scans.xy, scans.floor))
    doubt_m = np.where(scans.labelled, _LABEL_M, np.where(to_survey.present[:, 0], to_survey.scale_m[:, 0], 1e3))
    chains = [rows[~scans.labelled[rows]] for rows in crowd.in_time_order()]
    chains = [rows for rows in chains if len(rows) > 1 and np.isfinite(found.reckoned[rows]).all()]
    before, after = (np.concatenate([np.empty(0, int), *(rows[part] for rows in chains)]) for part in np.s_[:-1, 1:])
    graph = Graph(
        Labels(np.vstack([survey.xy, start.xy]), np.append(survey.floor, start.floor)),
        np.append(np.full(first, _LABEL_M), doubt_m),
        Legs(first + before, first + after, found.reckoned[after] - found.reckoned[before], crowd.source[before]),
        Ties.join(Ties.of(to_survey, first, 0), Ties.of(among, first, first)),
    )
    labels, slack_m = graph.solved(radio_map.gait.learnt)
    labels = labels[np.arange(first, len(both))]
    # A scan of the other radio, with no steps to tie it, has only its own fix to go by.
    unlinked = (doubt_m == 1e3) & ~np.isin(np.arange(len(scans)), [before, after])
    tightest_m = np.hypot(likeness.typical_m[-1] / 1.3, 2)
    other_radio = scans.readings.reduce(np.maximum, radio[scans.readings.emitter]) == 0
    slack = np.where(unlinked & other_radio, 2, slack_m[first:] / tightest_m)
    gap_m = KDTree(stacked(survey.xy, survey.floor)[sound]).query(stacked(labels.xy, labels.floor))[0]
    return Grown(labels, slack, crowd.open & (gap_m < _ON_SURVEY_M))
