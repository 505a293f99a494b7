"""Choosing settings by grouped cross-validation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from radiotread.core.arrays import OFF_BORDERS_M, Floats, codes, lengths
from radiotread.core.model import FLOOR_PENALTY_M, Estimates
from radiotread.core.tasks import each
from radiotread.fitting.default.evidence import Evidence, Settings
from radiotread.fitting.default.grid import Grid, stacked
from radiotread.fitting.default.kriging import kriged
from radiotread.fitting.default.panels import Panel
from radiotread.fitting.default.whitening import noise_directions, whitened
from radiotread.models.cues import Blend
from radiotread.models.fields import Fields, Scores

# The share of error that a cue must save to stray a factor of e from its default. Few places can be fitted by chance.
_CAUTION, _CAUTION_BY_PLACES = 0.006, 0.5
_SETTING_CAUTION = 1.5  # times that, for any other setting
_HEAT_JUDGES = 1200  # a rival that does no better for this many is not tried on the rest


class _Hearing(NamedTuple):
    """One panel's map, and its covered judges' scores by each cue, so that trying a blend needs no new search."""

    fields: Fields
    directions: Floats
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


def tuned(panels: list[Panel], grid: Grid, size: int) -> tuple[Settings, Estimates]:
    """The settings that place held-out samples best, and where they place them (NaN for those not tried)."""
    held_out = Estimates.blank(size)
    if not panels:
        return Settings(), held_out
    first = list(each(_heard, ((panel, grid, Settings(), None) for panel in panels)))
    best, cost = _Trial(Settings(), first, _caution(panels)).adjusted(2.0, 2.0, 1.5)
    heat = int(np.cumsum([panel.covered.sum() for panel in panels]).searchsorted(_HEAT_JUDGES)) + 1

    def heard(settings: Settings, numbers: range) -> list[_Hearing]:
        # The noise is the survey's, and hardly depends on the settings.
        return list(each(_heard, ((panels[i], grid, settings, first[i].directions) for i in numbers)))

    for name, values in _choices(panels):
        for value in values:
            settings, every = replace(best.settings, **{name: value}), range(len(panels))
            rival = _Trial(settings, heard(settings, every[:heat]), best.caution)
            if heat < len(panels) and rival.cost() >= replace(best, hearings=best.hearings[:heat]).cost():
                continue
            rival, rival_cost = replace(rival, hearings=[*rival.hearings, *heard(settings, every[heat:])]).adjusted(1.5)
            if rival_cost < cost * (1 - _SETTING_CAUTION * best.caution):
                best, cost = rival, rival_cost
                break
    for panel, hearing in zip(panels, best.hearings, strict=True):
        held_out.fill(panel.rows, replace(hearing.fields, blend=best.settings.blend).estimate(panel.judges.readings))
    return best.settings, held_out


def _choices(panels: list[Panel]) -> Iterator[tuple[str, tuple[Any, ...]]]:
    yield "noise", (0.6, 0.06)
    if any(np.ptp(panel.rest.floor) for panel in panels):
        yield "storey_m", (14.0,)
    if any(panel.rest.readings.age_ms.any() for panel in panels):
        yield "memory_ms", (10_000.0,)


def _caution(panels: list[Panel]) -> float:
    places = np.vstack([stacked(panel.judges.xy, panel.judges.floor)[panel.covered] for panel in panels])
    place = codes(*((places - places[0]) / 2 + OFF_BORDERS_M).round().T)
    return _CAUTION + _CAUTION_BY_PLACES / (int(place.max()) + 1)


def _heard(panel: Panel, grid: Grid, settings: Settings, directions: Floats | None) -> _Hearing:
    fields, judges = kriged(panel.rest, grid, settings), panel.judges[panel.covered]
    directions = noise_directions(panel.rest, fields) if directions is None else directions
    fields = whitened(fields, directions)
    return _Hearing(fields, directions, fields.scores_by_cue(judges.readings), judges)
