"""An update's report: which emitters changed, and where."""

import numpy as np
from scipy.spatial import KDTree

from radiotread.core.arrays import Bools, Floats, Texts, codes, members
from radiotread.fitting.default.grid import stacked
from radiotread.fitting.default.links import Labels
from radiotread.radio_map import Samples
from radiotread.updating.default.changes import Changes
from radiotread.updating.default.crowd import Crowd
from radiotread.updating.report import EmitterChange, Patch

_PATCH_M = 6.0
STALE_SHARE = 0.15  # of the readings


def emitter_changes(names: Texts, change: Changes, new: Bools) -> tuple[EmitterChange, ...]:
    louder = np.flatnonzero(change.power_db)
    return (
        *(EmitterChange(name, "new") for name in names[new]),
        *(EmitterChange(name, "gone") for name in names[change.gone]),
        *(EmitterChange(name, "moved") for name in names[change.moved]),
        *(EmitterChange(names[i], "power", round(float(change.power_db[i]), 1)) for i in louder),
    )


def patches(old: Samples, crowd: Crowd, at: Labels, placed: Bools, changed_share: Floats) -> tuple[Patch, ...]:
    """`changed_share` is, for each of the crowd's scans, the share of its readings that the old map had wrong."""
    rows = np.flatnonzero(placed)
    square = at.xy[rows] // _PATCH_M
    tree = KDTree(stacked(old.corrected_xy, old.corrected_floor)[old.weight > 0])
    beyond = np.asarray(tree.query(stacked(at.xy[rows], at.floor[rows]))[0]) > _PATCH_M / 2

    def patch(group: Floats) -> Patch:
        used = group[crowd.open[rows[group]]]
        x_m, y_m = ((square[group[0]] + 0.5) * _PATCH_M).tolist()
        place = x_m, y_m, int(at.floor[rows[group[0]]]), _PATCH_M
        if not len(used):
            return Patch(*place, "held")
        if beyond[used].mean() > 0.5:
            return Patch(*place, "grown")
        return Patch(*place, "changed" if changed_share[rows[used]].mean() > STALE_SHARE else "refreshed")

    return tuple(map(patch, members(codes(at.floor[rows], *square.T))))
