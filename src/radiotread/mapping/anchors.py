"""Placing scans by emitters whose places are known, with a path loss model that the scans themselves calibrate."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import shapely
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from radiotread.core.arrays import Bools, Floats, Ints, at_most, batches, codes, members, ranges
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.mapping.graph.nodes import Fixed
from radiotread.mapping.screening import enough, excluded
from radiotread.mapping.training.grid import Grid, stacked

LEAST_ANCHORS = 3
LOSS_DB = 25.0  # for each factor of ten in distance, indoors
SLAB_DB = 15.0  # for each floor between
HEIGHT_M = 1.5  # of an anchor above or below the device, so that nothing is nearer
USUAL_DBM = -50.0  # at one metre, between Wi-Fi's -40 and Bluetooth's -60
FAINTEST_DBM = -95.0
NOISE_DB = 3.5  # less than shadowing: a sharp fix of each scan, smoothed by the graph, is drawn less to the middle
SHADOWING_DB, GAIN_DB = 5.0, 8.0  # of a modelled reading, and of all those of a modelled scan
POWER_TRUST = 0.7  # of an anchor's mean residual, once all ground is visited. The rest is where the scans were taken
MARGIN, REACH, STEP = 0.15, 2.5, 1 / 8  # in spacings: around the anchors' bounds, from an anchor, and between cells
_ROUNDS, _MOST_SCANS, _MOST_MODELLED = 10, 3000, 20_000


class _Posterior(NamedTuple):
    """Of each scan."""

    xy: Floats
    floor: Ints
    deviation_m: Floats
    residual_db: Floats  # of each reading, from the mean of its expected level


@dataclass(frozen=True, eq=False)
class Anchors:
    """The log-distance model, with a power P for each anchor and an offset b for each device:

        dBm = P + b - LOSS · log₁₀ √(distance² + HEIGHT²) - SLAB · floors between + noise

    Devices are anywhere in the `cells`: the walkable ground near anchors, or else the ground within their bounds.
    """

    emitters: Ints  # among those of the scans
    places: Floats  # (anchors, 3): x, y and floor
    spacing_m: float  # from an anchor to its second nearest
    cells: Floats  # (cells, 3)
    power_dbm: Floats

    @classmethod
    def of(cls, venue: Venue, scans: Scans) -> Self | None:
        """Those that the scans name. None if they are too few to place anything."""
        index = {name: i for i, name in enumerate(scans.emitters.tolist())}
        known = {
            index[name]: (*xy, own.level) for own in venue.floors for name, xy in own.anchors.items() if name in index
        }
        places = np.array(list(known.values()))
        if len(spots := np.unique(places, axis=0)) < LEAST_ANCHORS:
            return None
        spots = stacked(spots[:, :2], spots[:, 2], SLAB_DB)
        spacing_m = max(float(np.median(np.asarray(KDTree(spots).query(spots, [3])[0]))), HEIGHT_M)
        cells = np.vstack([_cells(own, venue, spacing_m) for own in (places[rows] for rows in members(places[:, 2]))])
        return cls(np.array(list(known)), places, spacing_m, cells, np.full(len(places), USUAL_DBM))

    def among(self, scans: Scans) -> Bools:
        return np.isin(np.arange(len(scans.emitters)), self.emitters)

    def needed_by(self, scans: Scans) -> bool:
        """Whether labels leave most of the ground bare. With labels, most readings must be of anchors too."""
        if not enough(labelled := scans[scans.labelled]):
            return True
        heard = self.among(scans)[labelled.readings.emitter].mean()
        return bool(heard > 0.5 and 2 * len(self.unvisited(labelled.xy, labelled.floor)) > len(self.cells))

    def fixes(self, scans: Scans) -> tuple[Self, Fixed]:
        """The powers by expectation maximisation, and a fix for each unlabelled scan that hears an anchor."""
        number = np.full(len(scans.emitters), -1)
        number[self.emitters] = np.arange(len(self.emitters))
        scans = replace(scans, readings=scans.readings.renumbered(number))
        heard, device = np.flatnonzero(scans.readings.counts), codes(scans.device)
        if not len(heard):
            return self, Fixed.none()
        some, model, offset_db = at_most(heard, _MOST_SCANS), self, np.zeros(device.max(initial=0) + 1)
        readings, owner = scans.readings[some], device[some][scans.readings[some].row]
        for _ in range(_ROUNDS):
            xy, floor, _, residual_db = model._posterior(scans[some], offset_db[device[some]])
            visited = 1 - len(self.unvisited(xy, floor)) / len(self.cells)
            step_db = np.bincount(owner, residual_db, len(offset_db)) / (np.bincount(owner, None, len(offset_db)) + 1)
            offset_db += step_db
            excess_db = residual_db - step_db[owner] + (model.power_dbm - USUAL_DBM)[readings.emitter]
            counts = np.bincount(readings.emitter, None, len(self.places))
            mean_db = np.bincount(readings.emitter, excess_db, len(counts)) / (counts + 10)
            model = replace(model, power_dbm=USUAL_DBM + POWER_TRUST * visited * mean_db)
        rows = heard[~scans.labelled[heard]]
        found = model._posterior(scans[rows], offset_db[device[rows]])
        fixed = Fixed(rows, found.xy, found.floor, found.deviation_m, np.ones(len(rows)))
        return replace(model, power_dbm=model.power_dbm + offset_db[owner].mean()), fixed

    def unvisited(self, xy: Floats, floor: Ints) -> Floats:
        """The cells that are over half a spacing from all of some places."""
        away_m = KDTree(stacked(xy, floor)).query(stacked(self.cells[:, :2], self.cells[:, 2]))[0]
        cells: Floats = self.cells[np.asarray(away_m) > self.spacing_m / 2]
        return cells

    def modelled(self, cells: Floats, like: Scans) -> Scans:
        """Scans as the model would have them in some cells, by devices of all kinds."""
        rng, parts = np.random.default_rng(0), []
        cells = cells[at_most(np.arange(len(cells)).repeat(2), _MOST_MODELLED)]
        for some in batches(len(cells), 1000):
            dbm = self.power_dbm - self._loss_db(cells[some], self.places)
            dbm += rng.normal(0, SHADOWING_DB, dbm.shape) + rng.normal(0, GAIN_DB, (len(dbm), 1))
            parts.append(Readings.from_dense(np.where(dbm > FAINTEST_DBM, dbm.clip(max=-1).round(), np.nan)))
        readings = Readings.join(parts).renumbered(self.emitters)
        xy = cells[:, :2] + rng.normal(0, 0.05, (len(cells), 2))  # or it would pass for a survey made standing
        made = Scans.of(
            readings, like.emitters, bluetooth=like.bluetooth, scan_id="", xy=xy, floor=cells[:, 2], frame=like.frame
        )
        return made[readings.counts > 0]

    def _posterior(self, scans: Scans, offset_db: Floats) -> _Posterior:
        readings, size = scans.readings, len(scans)
        found = _Posterior(scans.xy.copy(), scans.floor.copy(), np.zeros(size), np.zeros(len(readings.emitter)))
        excess_db = readings.rss_dbm - readings.spread(offset_db) - self.power_dbm[readings.emitter]
        for rows, cells in self._candidates(readings):
            at = ranges(readings.offsets[rows], readings.counts[rows])
            anchors, column = np.unique(readings.emitter[at], return_inverse=True)
            heard, excess = np.zeros((2, len(rows), len(anchors)))
            row = readings[rows].row
            heard[row, column], excess[row, column] = 1, excess_db[at]
            loss = self._loss_db(cells, self.places[anchors])
            # Each scan has an offset of its own too, as a body gives it, which is worth one reading.
            total = excess.sum(1, keepdims=True) + heard @ loss.T
            squares = 2 * excess @ loss.T + heard @ (loss**2).T - total**2 / (heard.sum(1, keepdims=True) + 1)
            odds = np.exp((squares.min(1, keepdims=True) - squares) / (2 * NOISE_DB**2))
            levels, level = np.unique(cells[:, 2], return_inverse=True)
            floor = levels[(odds @ np.eye(len(levels))[level]).argmax(1)]
            odds *= cells[:, 2] == floor[:, None]
            odds /= odds.sum(1, keepdims=True)
            local, free = cells[:, :2] - cells[0, :2], ~scans.labelled[rows]
            mean, expected = odds @ local, odds @ loss
            found.xy[rows[free]], found.floor[rows[free]] = (mean + cells[0, :2])[free], floor[free]
            found.deviation_m[rows] = np.sqrt(
                np.abs(odds @ (local**2).sum(1) - (mean**2).sum(1)) / 2 + (STEP * self.spacing_m) ** 2
            )
            labels = np.column_stack([scans.xy, scans.floor])[rows[~free]]
            expected[~free] = self._loss_db(labels, self.places[anchors])
            found.residual_db[at] = (excess + expected)[row, column]
        return found

    def _candidates(self, readings: Readings) -> Iterator[tuple[Ints, Floats]]:
        """Scans with the same loudest anchor, and the cells around that on its floor and the next ones."""
        loudest = readings.emitter[readings.largest(readings.rss_dbm)]
        for rows in members(loudest):
            away = self.cells - self.places[loudest[rows[0]]]
            cells = self.cells[(np.hypot(*away.T[:2]) <= 2 * REACH * self.spacing_m) & (np.abs(away[:, 2]) <= 1)]
            yield from ((rows[some], cells) for some in batches(len(rows), 1000))

    @staticmethod
    def _loss_db(cells: Floats, places: Floats) -> Floats:
        squared_m2 = cdist(cells[:, :2], places[:, :2], "sqeuclidean") + HEIGHT_M**2
        loss_db: Floats = LOSS_DB / 2 * np.log10(squared_m2) + SLAB_DB * np.abs(cells[:, 2, None] - places[:, 2])
        return loss_db


def with_anchors(scans: Scans, venue: Venue, only: Collection[str] | None, ignore: Collection[str]) -> Scans:
    """With the anchors that no scan heard among the emitters too, unless there is a survey to show them silent."""
    names = sorted({name for floor in venue.floors for name in floor.anchors}.difference(scans.emitters.tolist()))
    if not names or enough(scans[scans.labelled]):
        return scans
    bluetooth = scans.bluetooth.any() and scans.bluetooth.all()
    silent = Scans.of(Readings.silent(), names, bluetooth=bluetooth)
    return replace(Scans.join([scans, silent.with_emitters(~excluded(silent, only, ignore))]), frame=scans.frame)


def unheard(venue: Venue, scans: Scans) -> list[str]:
    """A note, if the venue's anchors and the scans' emitters seem to be named in different ways."""
    anchors = {name for floor in venue.floors for name in floor.anchors}
    if not (anchors and len(scans.emitters) and anchors.isdisjoint(scans.emitters.tolist())):
        return []
    return [
        f"No scan heard any of the venue's anchors: they have names like {min(anchors)}, "
        f"and the emitters like {scans.emitters[0]}."
    ]


def _cells(places: Floats, venue: Venue, spacing_m: float) -> Floats:
    """Of one floor's anchors."""
    xy, level, step_m = places[:, :2], int(places[0, 2]), STEP * spacing_m
    middle, half_m = (xy.min(0) + xy.max(0)) / 2, np.ptp(xy, axis=0) / 2 + MARGIN * spacing_m
    cells = Grid(middle, step_m, REACH * spacing_m).cells(xy)
    inside = (np.abs(cells - middle) <= np.maximum(half_m, spacing_m / 2)).all(1)
    if (area := venue.floor(level).walkable) is not None and (walkable := shapely.intersects_xy(area, *cells.T)).any():
        inside = walkable
    return np.column_stack([cells[inside], np.full(inside.sum(), level)])
