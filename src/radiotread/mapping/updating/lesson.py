"""What an update would teach a map, how that is validated, and the map that has learnt it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from radiotread.core.arrays import Bools, Floats, Ints
from radiotread.core.places import DEVIATIONS
from radiotread.core.venue import Venue
from radiotread.mapping.leeway import leeway
from radiotread.mapping.naming import places
from radiotread.mapping.training.grid import stacked
from radiotread.mapping.updating.changes import Changes
from radiotread.mapping.updating.checks import checked
from radiotread.mapping.updating.layers import patched, rebuilt
from radiotread.mapping.updating.merging import Donors, renewed, staying
from radiotread.mapping.updating.report import Check
from radiotread.mapping.validation.splits import FOLDS, folds, groups
from radiotread.radio_map import Layer, RadioMap, Samples

SURVEY_CHECK, CROWD_CHECK = "surveyed samples", "new scans"
# A larger map has more to confuse the old ground with. This much of the new scans' gain makes up for that: no more,
# since the graph that placed them also taught the map.
CREDIT = 0.25


@dataclass(frozen=True, eq=False)
class Lesson:
    """The changes, the new samples that tell of them, and which of those join the map's own."""

    layers: tuple[Layer, ...]
    new: Samples
    deviation_m: Floats  # of each new sample that lies off the old ones' ground
    independent: Bools  # placed by a label or by steps, and not by the map alone
    joins: Bools
    change: Changes

    @property
    def empty(self) -> bool:
        return not (self.joins.any() or self.change.altered.any())

    def checks(self, old: Samples, witness: Ints) -> list[Check]:
        """A fifth of the surveyed groups and of the witnesses are held out, and located with and without the rest."""
        if self.empty:
            return []
        group, layer = groups(old.believed), self.layers[0]
        surveyed, unseen = old.surveyed & (folds(group, FOLDS, 0) == 0), folds(witness, FOLDS, 0) == 0
        rest = replace(self, new=self.new[~unseen], joins=self.joins[~unseen])
        today = rest._renewed(old, np.arange(len(group)))
        before, after = (
            rebuilt(layer, old[~surveyed]),
            rebuilt(layer, self._known(today[~surveyed].appended(rest.new[rest.joins]))),
        )
        # A place that the old map gave shares its errors, so a fix may leave it by that much and be no worse.
        shared_m = layer.calibration.typical_error_m * (~self.independent).mean()
        crowd = checked(CROWD_CHECK, self.new.scans[unseen], witness[unseen], before, after, shared_m)
        credit_m = CREDIT * sum(max(check.before_m - check.after_m, 0) for check in crowd)
        return [*checked(SURVEY_CHECK, today.believed[surveyed], group[surveyed], before, after, credit_m), *crowd]

    def taught(self, radio_map: RadioMap, samples: Samples, district: Ints) -> RadioMap | None:
        """Only the tiles around the samples that changed are built again. None if no layer would be left."""
        if self.empty:
            return radio_map
        # The samples that can change go last, and are the only ones whose readings are worked on.
        altered, near = samples.scans.hearing(self.change.altered), np.isin(np.arange(len(samples.weight)), district)
        rest, size = samples[~(altered | near)], len(samples.weight)
        today = self._renewed(samples[altered | near], np.flatnonzero(near[altered | near]))
        district = len(rest.weight) + np.flatnonzero(near[altered | near])
        altered = np.append(
            np.zeros(len(rest.weight), bool), altered[altered | near] | today.scans.hearing(self.change.altered)
        )
        merged = self._known(rest.appended(today.appended(self.new[self.joins])))
        xy, floor, kept = merged.corrected_xy, merged.corrected_floor, np.ones(len(merged.weight), bool)
        nearby = np.append(district, np.arange(size, len(kept)))
        kept[nearby] = staying(merged[nearby])
        touched = np.column_stack([xy, floor])[np.append(altered, np.ones(len(kept) - size, bool)) | ~kept]

        # New ground is as much in doubt as the old ground that placed it, and then some.
        doubt_m = radio_map.leeway.at(xy, floor) / DEVIATIONS if radio_map.leeway else np.zeros(len(kept))
        nearest = district[KDTree(stacked(xy, floor)[district]).query(stacked(xy, floor)[size:])[1]]
        doubt_m[size:] = np.hypot(self.deviation_m[self.joins], doubt_m[nearest]) * ~merged.surveyed[size:]
        if self.joins.any():
            radio_map = _named(radio_map, merged[nearby])
        merged = merged if kept.all() else merged[kept]
        if not (layers := tuple(found for layer in self.layers if (found := patched(layer, merged, touched)))):
            return None
        return replace(radio_map, layers=layers, samples=merged, leeway=leeway(merged, doubt_m[kept], layers))

    def _renewed(self, samples: Samples, rows: Ints) -> Samples:
        """With today's readings. Only some `rows` are near enough to take any."""
        donors = Donors.of(self.layers, samples.believed[rows], self.new.scans, self.change)
        donors = donors._replace(taker=rows[donors.taker])
        readings = renewed(samples.scans.readings, self.new.scans, donors, self.change)
        return replace(samples, scans=replace(samples.scans, readings=readings))

    def _known(self, samples: Samples) -> Samples:
        """Without the emitters that are gone, and those that new samples heard and the map does not learn."""
        mapped = np.any([samples.scans.numbered_by(layer.index) >= 0 for layer in self.layers], 0)
        kept = (mapped | self.change.fresh) & ~self.change.gone
        return replace(samples, scans=samples.scans.with_emitters(kept))


def _named(radio_map: RadioMap, samples: Samples) -> RadioMap:
    """Buildings and a venue's rooms extend over new ground. Rooms that came from labels stay where those are."""
    xy, floor, scans = samples.corrected_xy, samples.corrected_floor, samples.scans
    rows = samples.surveyed | np.isin(floor, [own.level for own in radio_map.venue.floors if own.rooms])
    rooms = places(xy[rows], floor[rows], scans.room[rows], radio_map.venue, radio_map.rooms)
    return replace(radio_map, rooms=rooms, buildings=places(xy, floor, scans.building, Venue(), radio_map.buildings))
