"""How like the survey, and like each other, the new scans sound."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints
from radiotread.core.scans import Scans
from radiotread.mapping.neighbours import Neighbours, nearest_neighbours
from radiotread.mapping.repair.links import Labels, Likeness, Links
from radiotread.mapping.updating.crowd import Crowd
from radiotread.mapping.validation.splits import groups
from radiotread.radio_map import Layer, Samples

UNRELATED_M = 1e3
_FAMILIAR = 2.0
_MOST_LOST = 0.15  # of the cosine, from one day to another


@dataclass(frozen=True, eq=False)
class LoopClosures:
    """Links from each new scan, by the map's first radio. `tightest_m` is the scale of the closest link there is."""

    to_survey: Links
    among: Links
    tightest_m: float
    other_radio: Bools

    @classmethod
    def of(cls, layer: Layer, old: Samples, crowd: Crowd, stable: Bools) -> Self:
        """Old and new are compared by the stable emitters, and new with new by all."""
        scans, first = crowd.scans, len(old.scans)
        radio = scans.bluetooth == layer.bluetooth

        def alike(among: Scans, emitters: Bools, counted: Bools, party: Ints) -> Neighbours:
            readings = among.readings.where(emitters[among.readings.emitter] & counted[among.readings.row])
            return nearest_neighbours(readings, len(emitters), [party])[0]

        survey, sound, group = Labels(old.corrected_xy, old.corrected_floor), old.weight > 0, groups(old.scans)
        within = alike(old.scans, stable & radio, sound, group)
        likeness = Likeness.measured(within, survey, 1.0 * sound)
        both, party = Scans.join([old.scans, scans]), np.append(group, np.full(len(scans), -1))
        across = alike(both, stable & radio, np.append(sound, crowd.open), party)
        to_survey = likeness.links(_as_on_one_day(Neighbours(across.rows[first:], across.cosine[first:]), within))
        among = likeness.links(alike(scans, radio, crowd.open, crowd.source))
        tightest_m = float(likeness.scale_m(likeness.cosine).min())
        return cls(to_survey, among, tightest_m, ~scans.hearing(radio))

    @property
    def deviation_m(self) -> Floats:
        """How far from the survey each scan sounds."""
        return np.where(self.to_survey.present[:, 0], self.to_survey.scale_m[:, 0], UNRELATED_M)

    @property
    def familiar(self) -> Bools:
        return self.deviation_m < _FAMILIAR * self.tightest_m


def _as_on_one_day(across: Neighbours, within: Neighbours) -> Neighbours:
    """A survey made in one session is more like itself than any later scan can be, even from the same spot."""
    best = [alike.cosine[alike.cosine[:, 0] > 0, 0] for alike in (within, across)]
    lost = np.quantile(best[0], 0.8) - np.quantile(best[1], 0.8) if all(map(len, best)) else 0
    return Neighbours(across.rows, across.cosine + np.clip(lost, 0, _MOST_LOST) * (across.cosine > 0))
