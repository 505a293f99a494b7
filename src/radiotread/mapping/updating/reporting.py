"""An update's report: which emitters changed, and where."""

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, codes, members
from radiotread.core.scans import Scans
from radiotread.mapping.updating.changes import STALE_SHARE, Changes
from radiotread.mapping.updating.crowd import Crowd
from radiotread.mapping.updating.growing import Grown
from radiotread.mapping.updating.report import EmitterChange, Patch, Report
from radiotread.mapping.updating.residuals import hearers
from radiotread.mapping.validation.splits import groups
from radiotread.radio_map import Samples

_PATCH_M = 6.0
_NEWS_SHARE = 0.7  # below this, the surveyed samples carry the change better
_WELL_KNOWN = 3  # groups of samples


def reported(old: Samples, crowd: Crowd, at: Grown, change: Changes) -> tuple[Report, Bools]:
    """Also, which scans bring news: those from new ground, or of whose readings the map had much wrong."""
    # An emitter that the old map barely knew is learnt afresh like any other, but that is no news about the building.
    readings = old.scans.readings
    known = hearers(readings.emitter, groups(old.scans)[readings.row], len(old.scans.emitters)) >= _WELL_KNOWN
    moved, louder, names = change.moved & known, (change.power_db != 0) & known, old.scans.emitters
    emitters = (
        *(EmitterChange(name, "new") for name in names[change.new]),
        *(EmitterChange(name, "gone") for name in names[change.gone]),
        *(EmitterChange(name, "moved") for name in names[moved]),
        *(EmitterChange(names[i], "power", round(float(change.power_db[i]), 1)) for i in np.flatnonzero(louder)),
    )
    wrong = _share(crowd.scans, moved | louder | change.new) + _share(old.scans, change.gone).mean()
    # Where there is Wi-Fi it decides, since many Bluetooth addresses come and go with people.
    judged = crowd.open & at.on_survey
    if (judged & (wifi := crowd.scans.hearing(~crowd.scans.bluetooth))).any():
        judged &= wifi
    stale = bool(judged.any() and wrong[judged].mean() > STALE_SHARE)
    news = at.beyond | (wrong > _NEWS_SHARE)
    note = f"{change.waiting.sum():,} more new emitters are not learnt yet: too little ground around them was walked."
    notes = (note,) if change.waiting.any() else ()
    return Report(crowd.reported(), emitters, _patches(crowd, at, wrong), stale, notes), news


def _share(scans: Scans, emitters: Bools) -> Floats:
    share: Floats = scans.count(emitters) / np.maximum(scans.readings.counts, 1)
    return share


def _patches(crowd: Crowd, at: Grown, wrong: Floats) -> tuple[Patch, ...]:
    square = at.labels.xy // _PATCH_M

    def patch(rows: Ints) -> Patch:
        x_m, y_m = ((square[rows[0]] + 0.5) * _PATCH_M).tolist()
        place, used = (x_m, y_m, int(at.labels.floor[rows[0]]), _PATCH_M), rows[crowd.open[rows]]
        if not len(used):
            return Patch(*place, "held")
        if at.beyond[used].mean() > 0.5:
            return Patch(*place, "grown")
        return Patch(*place, "changed" if wrong[used].mean() > STALE_SHARE else "refreshed")

    rows = np.flatnonzero(at.placed)
    return tuple(patch(rows[group]) for group in members(codes(at.labels.floor[rows], *square[rows].T)))
