"""Choosing settings by grouped cross-validation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from radiotread.core.arrays import OFF_BORDERS_M, Bools, Floats, Ints, codes, lengths
from radiotread.core.model import FLOOR_PENALTY_M, Estimates
from radiotread.core.readings import Readings
from radiotread.fitting.default.grid import Grid, stacked
from radiotread.fitting.default.kriging import Evidence, Settings, build
from radiotread.models.cues import Blend
from radiotread.models.fields import Fields

_MOST_JUDGES = 5000
_MOST_SAMPLES, _MOST_IN_A_CELL, _DISTRICTS = 25_000, 40, 5
_COVERED_M, _REACHED_M = 6.0, 15.0
# The share of error that a cue must save to stray a factor of e from its default. Few places can be fitted by chance.
_CAUTION, _CAUTION_BY_PLACES = 0.006, 0.5
_SETTING_CAUTION = 1.5  # times that, for any other setting


def tuned(evidence: Evidence, as_read: Readings, fold: Ints, grid: Grid) -> tuple[Settings, Estimates]:
    """The settings that place held-out samples best, and where they place them (NaN for those not tried)."""
    settings, held_out = Settings(), Estimates.blank(len(fold))
    rows = _sampled(evidence, grid)
    panels = _panels(evidence[rows], as_read[rows], fold[rows])
    if not panels:
        return settings, held_out
    best = _Trial(panels, grid, settings)
    best.adjust_blend(2.0, 2.0, 1.5)
    choices: dict[str, Any] = {"noise": (0.6, 0.06)}
    if np.ptp(evidence.floor):
        choices["storey_m"] = (14.0,)
    if evidence.readings.age_ms.any():
        choices["memory_ms"] = (10_000.0,)
    for name, values in choices.items():
        for value in values:
            rival = _Trial(panels, grid, replace(best.settings, **{name: value}))
            rival.adjust_blend(1.5)
            if rival.cost < best.cost * (1 - _SETTING_CAUTION * best.caution):
                best = rival
                break
    for panel, fields in zip(panels, best.fields, strict=True):
        held_out.fill(rows[panel.rows], replace(fields, blend=best.settings.blend).estimate(panel.judges.readings))
    return best.settings, held_out


def _sampled(evidence: Evidence, grid: Grid) -> Ints:
    """A large survey is tuned on a few whole districts, which are as dense as it is and cost the same at any size."""
    rows = np.arange(len(evidence.xy))
    if len(rows) <= _MOST_SAMPLES:
        return rows
    rng, cell = np.random.default_rng(0), codes(evidence.floor, *grid.index(evidence.xy).T)
    rows = rows[rng.random(len(rows)) * np.bincount(cell)[cell] < _MOST_IN_A_CELL]
    points = stacked(evidence.xy, evidence.floor, 10.0)[rows]
    away_m = cdist(points, points[rng.integers(len(rows), size=_DISTRICTS)]).min(1)
    return rows[np.sort(np.argsort(away_m, kind="stable")[:_MOST_SAMPLES])]


@dataclass(frozen=True, eq=False)
class _Panel:
    """Held-out samples that judge a map built from the rest."""

    rows: Ints
    judges: Evidence
    rest: Evidence
    covered: Bools


def _panels(evidence: Evidence, as_read: Readings, fold: Ints) -> list[_Panel]:
    trusted = evidence.weight > 0.4
    points, gap_m = stacked(evidence.xy, evidence.floor), np.zeros(len(fold))
    folds = np.unique(fold[trusted])
    if len(folds) < 2:
        return []
    for i in folds:
        gap_m[fold == i] = KDTree(points[trusted & (fold != i)]).query(points[fold == i])[0]
    # Ground that only the held-out walks cover is covered in the finished map, so it must not choose the settings.
    # The radius allows for some of it, since users also go where no surveyor did.
    covered, reached = (gap_m <= max(most_m, np.median(gap_m[trusted])) for most_m in (_COVERED_M, _REACHED_M))
    eligible = np.flatnonzero(trusted & reached)
    eligible = eligible[:: -(-len(eligible) // _MOST_JUDGES)]
    panels = []
    for i in np.unique(fold[eligible]):
        rows = eligible[fold[eligible] == i]
        judges = replace(evidence[rows], readings=as_read[rows])
        panels.append(_Panel(rows, judges, evidence[np.flatnonzero(fold != i)], covered[rows]))
    return panels


class _Trial:
    """Maps built with some settings. Each cue is scored once, so that trying a blend needs no new search."""

    def __init__(self, panels: list[_Panel], grid: Grid, settings: Settings) -> None:
        self.panels, self.settings = panels, settings
        self.fields: list[Fields] = [build(panel.rest, grid, settings) for panel in panels]
        self.cues = []
        for panel, fields in zip(panels, self.fields, strict=True):
            alone = (replace(fields, blend=Blend(*unit.tolist())) for unit in np.eye(len(Blend())))
            cues = [one.scores_as_read(panel.judges.readings) for one in alone]
            self.cues.append((cues[0], np.stack([cue.cells for cue in cues])))
        places = np.vstack([stacked(panel.judges.xy, panel.judges.floor)[panel.covered] for panel in panels])
        self.caution = _CAUTION + _CAUTION_BY_PLACES / len(
            np.unique(codes(*((places - places[0]) / 2 + OFF_BORDERS_M).round().T))
        )
        self.cost = self._cost(settings.blend)

    def adjust_blend(self, *factors: float) -> None:
        """Scale all the weights, then each in turn, by each factor or its inverse, keeping what helps."""
        for factor in factors:
            for cues in (np.ones(len(Blend())), *np.eye(len(Blend()))):
                for change in (factor, 1 / factor):
                    blend = Blend(*(self.settings.blend * change**cues).tolist())
                    if (cost := self._cost(blend)) < self.cost:
                        self.settings, self.cost = replace(self.settings, blend=blend), cost
                        break

    def _cost(self, blend: Blend) -> float:
        errors: list[Floats] = []
        for panel, fields, (scores, cues) in zip(self.panels, self.fields, self.cues, strict=True):
            found = fields.summary(scores._replace(cells=np.tensordot(np.array(blend, np.float32), cues, 1)))
            judges = panel.judges
            error_m = lengths(found.xy - judges.xy) + FLOOR_PENALTY_M * np.abs(found.floor - judges.floor)
            errors.append(error_m[panel.covered])
        strayed = np.log(np.divide(blend, Blend()))
        return float(np.concatenate(errors).mean() * (1 + self.caution * np.abs(strayed).sum()))
