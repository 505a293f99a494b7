"""Choosing settings by grouped cross-validation."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from radiotread.core.arrays import OFF_BORDERS_M, Floats, Ints, codes, lengths
from radiotread.core.model import FLOOR_PENALTY_M, Estimates
from radiotread.core.readings import Readings
from radiotread.core.tasks import each
from radiotread.fitting.default.evidence import Evidence, Settings
from radiotread.fitting.default.grid import Grid, stacked
from radiotread.fitting.default.kriging import build
from radiotread.fitting.default.panels import Panel, districts, panels_of
from radiotread.models.cues import Blend
from radiotread.models.fields import Fields, Scores

# The share of error that a cue must save to stray a factor of e from its default. Few places can be fitted by chance.
_CAUTION, _CAUTION_BY_PLACES = 0.006, 0.5
_SETTING_CAUTION = 1.5  # times that, for any other setting
_HEAT_JUDGES = 1200  # a rival that does no better for this many is not tried on the rest


class _Hearing(NamedTuple):
    """One panel's map, and its covered judges' scores by each cue, so that trying a blend needs no new search."""

    fields: Fields
    scores: Scores
    truth: Evidence

    def errors_m(self, blend: Blend) -> Floats:
        cells = np.tensordot(np.array(blend, np.float32), self.scores.cells, 1)
        found = self.fields.summary(self.scores._replace(cells=cells))
        errors_m: Floats = lengths(found.xy - self.truth.xy) + FLOOR_PENALTY_M * np.abs(found.floor - self.truth.floor)
        return errors_m


@dataclass(frozen=True, eq=False)
class _Trial:
    settings: Settings
    hearings: Sequence[_Hearing]
    caution: float

    def cost(self, blend: Blend | None = None) -> float:
        blend = blend or self.settings.blend
        error_m = np.concatenate([hearing.errors_m(blend) for hearing in self.hearings]).mean()
        return float(error_m * (1 + self.caution * np.abs(np.log(np.divide(blend, Blend()))).sum()))

    def adjusted(self, *factors: float) -> tuple["_Trial", float]:
        """Scale all the weights, then each in turn, by each factor or its inverse, keeping what helps."""
        best, least = self.settings.blend, self.cost()
        tried = {best}
        for factor in factors:
            for cues in (np.ones(len(best)), *np.eye(len(best))):
                for change in (factor, 1 / factor):
                    if (blend := Blend(*(best * change**cues).tolist())) not in tried:
                        tried.add(blend)
                        if (cost := self.cost(blend)) < least:
                            best, least = blend, cost
                            break
        return replace(self, settings=replace(self.settings, blend=best)), least


def tuned(evidence: Evidence, as_read: Readings, fold: Ints, grid: Grid) -> tuple[Settings, Estimates]:
    """The settings that place held-out samples best, and where they place them (NaN for those not tried)."""
    if len(rows := districts(evidence, grid)) == len(evidence):
        settings, maps = _best(panels := panels_of(evidence, as_read, fold), grid)
    else:
        settings, _ = _best(panels_of(evidence[rows], as_read[rows], fold[rows]), grid)
        # How well scans match depends on the map's extent, so the radius has to be measured on all of it.
        panels = panels_of(evidence, as_read, fold, most=1)
        maps = [build(panel.rest, grid, settings) for panel in panels]
    held_out = Estimates.blank(len(evidence))
    for panel, fields in zip(panels, maps, strict=True):
        held_out.fill(panel.rows, fields.estimate(panel.judges.readings))
    return settings, held_out


def _best(panels: list[Panel], grid: Grid) -> tuple[Settings, Iterable[Fields]]:
    """Also, each panel's map with those settings."""
    if not panels:
        return Settings(), []

    def heard(settings: Settings, some: list[Panel]) -> list[_Hearing]:
        return list(each(_heard, ((panel, grid, settings) for panel in some)))

    best, cost = _Trial(Settings(), heard(Settings(), panels), _caution(panels)).adjusted(2.0, 2.0, 1.5)
    heat = int(np.cumsum([panel.covered.sum() for panel in panels]).searchsorted(_HEAT_JUDGES)) + 1
    for name, values in _choices(panels[0].rest):
        for value in values:
            settings = replace(best.settings, **{name: value})
            rival = _Trial(settings, heard(settings, panels[:heat]), best.caution)
            if heat < len(panels) and rival.cost() >= replace(best, hearings=best.hearings[:heat]).cost():
                continue
            rival, rival_cost = replace(rival, hearings=[*rival.hearings, *heard(settings, panels[heat:])]).adjusted(
                1.5
            )
            if rival_cost < cost * (1 - _SETTING_CAUTION * best.caution):
                best, cost = rival, rival_cost
                break
    return best.settings, (replace(hearing.fields, blend=best.settings.blend) for hearing in best.hearings)


def _choices(evidence: Evidence) -> Iterator[tuple[str, tuple[Any, ...]]]:
    yield "noise", (0.6, 0.06)
    if np.ptp(evidence.floor):
        yield "storey_m", (14.0,)
    if evidence.readings.age_ms.any():
        yield "memory_ms", (10_000.0,)


def _caution(panels: list[Panel]) -> float:
    places = np.vstack([stacked(panel.judges.xy, panel.judges.floor)[panel.covered] for panel in panels])
    place = codes(*((places - places[0]) / 2 + OFF_BORDERS_M).round().T)
    return _CAUTION + _CAUTION_BY_PLACES / (int(place.max()) + 1)


def _heard(panel: Panel, grid: Grid, settings: Settings) -> _Hearing:
    fields, judges = build(panel.rest, grid, settings), panel.judges[panel.covered]
    return _Hearing(fields, fields.scores_by_cue(judges.readings), judges)
