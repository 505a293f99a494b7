"""An update's report: which emitters changed, and where."""

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, codes, members
from radiotread.core.scans import Scans
from radiotread.mapping.updating.changes import Changes
from radiotread.mapping.updating.crowd import Crowd
from radiotread.mapping.updating.merging import UPHEAVAL
from radiotread.mapping.updating.report import EmitterChange, Kind, Patch, Report

_PATCH_M = 6.0


def reported(old: Scans, crowd: Crowd, placed: Scans, beyond: Bools, change: Changes) -> Report:
    """`beyond` are the new scans that lie off the old samples' ground."""
    wrong, judged = outdated(old, placed, change), crowd.open & ~beyond
    # Where there is Wi-Fi it decides, since many Bluetooth addresses come and go with people.
    if (judged & (wifi := placed.hearing(~placed.bluetooth))).any():
        judged &= wifi
    stale = bool(judged.any() and wrong[judged].mean() > UPHEAVAL)
    return Report(
        crowd.reported(), _emitters(old, placed[crowd.open], change), _patches(crowd, placed, beyond, wrong), stale
    )


def outdated(old: Scans, new: Scans, change: Changes) -> Floats:
    """For each new scan, about what share of the air around it the map has wrong."""
    changed = new.count(change.new | change.moved | (change.power_db != 0)) / np.maximum(new.readings.counts, 1)
    share: Floats = changed + change.gone[old.readings.emitter].sum() / max(len(old.readings.emitter), 1)
    return share


def _emitters(old: Scans, new: Scans, change: Changes) -> tuple[EmitterChange, ...]:
    place = np.where(change.gone[:, None], _loudest(old, change.gone), _loudest(new, change.altered))

    def one(number: int, kind: Kind) -> EmitterChange:
        power_db = round(float(change.power_db[number]), 1) if kind == "power" else None
        x_m, y_m, floor = place[number].round(1).tolist()
        return EmitterChange(
            old.emitters[number], kind, power_db, round(float(change.confidence[number]), 3), x_m, y_m, int(floor)
        )

    kinds: dict[Kind, Bools] = {
        "new": change.new,
        "gone": change.gone,
        "moved": change.moved,
        "power": change.power_db != 0,
    }
    return tuple(one(number, kind) for kind, which in kinds.items() for number in np.flatnonzero(which).tolist())


def _loudest(scans: Scans, emitters: Bools) -> Floats:
    """(emitters, 3): the x, y and floor of the loudest reading of each of some emitters."""
    readings, place = scans.readings.where(emitters[scans.readings.emitter]), np.zeros((len(scans.emitters), 3))
    order = np.argsort(readings.rss_dbm, kind="stable")
    place[readings.emitter[order]] = np.column_stack([scans.xy, scans.floor])[readings.row[order]]
    return place


def _patches(crowd: Crowd, placed: Scans, beyond: Bools, wrong: Floats) -> tuple[Patch, ...]:
    square = placed.xy // _PATCH_M

    def patch(rows: Ints) -> Patch:
        x_m, y_m = ((square[rows[0]] + 0.5) * _PATCH_M).tolist()
        place, used = (x_m, y_m, int(placed.floor[rows[0]]), _PATCH_M), rows[still[rows]]
        if not len(used):
            return Patch(*place, "held")
        if beyond[used].mean() > 0.5:
            return Patch(*place, "grown")
        return Patch(*place, "changed" if wrong[used].mean() > UPHEAVAL else "refreshed")

    rows, still = np.flatnonzero(placed.labelled), crowd.open
    return tuple(patch(rows[group]) for group in members(codes(placed.floor[rows], *square[rows].T)))
