"""Scoring positions that something else predicted."""

from collections import Counter
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from radiotread.core.arrays import Floats
from radiotread.core.errors import RadiotreadError
from radiotread.core.fixes import Fixes
from radiotread.core.frames import reframed
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.core.walk import Data, gathered
from radiotread.evaluation.scoring import Evaluation, Truth
from radiotread.evaluation.trials import labelled
from radiotread.formats import files
from radiotread.formats.context import Context, naming
from radiotread.formats.reading.recognition import parsed_table
from radiotread.formats.tables.labels import labels
from radiotread.formats.tables.table import Table

_UNANSWERED = "no prediction"


def score(predictions: Any, scans: Data, venue: Venue | None = None) -> Evaluation:
    """Against the labels of some scans. Rooms that are not given come from the venue's polygons.

    `predictions` is a file or frame with the columns that `locate` writes, of which only a position is needed, or an
    array with a row of x, y and perhaps floor. Rows are matched by scan_id if they have one, or else in order.
    """
    scans = gathered(scans)[0]
    if isinstance(predictions, str | PathLike):
        with naming(path := Path(predictions)):
            fixes = _in_table(parsed_table(files.contents(path), Context().of_places()))
    elif isinstance(predictions, Fixes):
        fixes = predictions
    else:
        fixes = (
            _in_table(Table.of(predictions, Context()))
            if hasattr(predictions, "columns")
            else _in_array(predictions, scans)
        )
    fixes, unmatched = _for_each(scans, fixes)
    fixes, scans = fixes.picked(np.flatnonzero(scans.labelled)), labelled(scans)
    venue = venue.in_frame(scans.frame) if venue else Venue()
    xy = reframed(fixes.xy, fixes.frame, scans.frame)
    floor = np.where(np.isnan(fixes.floor_probability), scans.floor, fixes.floor)
    fixes = replace(fixes, xy=xy, floor=floor, room=Truth.at(xy, floor, venue, fixes.room).room, frame=scans.frame)
    skipped = scans.skipped | ({"predictions for other scans": unmatched} if unmatched else {})
    return Evaluation(fixes, Truth.of(scans, venue), skipped)


def _in_array(predictions: Any, scans: Scans) -> Fixes:
    try:
        rows = np.array(predictions, float)
    except (TypeError, ValueError):
        rows = np.empty(0)
    if rows.ndim != 2 or rows.shape[1] not in (2, 3):
        raise RadiotreadError("predictions are a file, a data frame, or an array with a row of x, y and perhaps floor")
    return replace(_placed(rows[:, :2], rows[:, 2] if rows.shape[1] == 3 else None), frame=scans.frame)


def _in_table(table: Table) -> Fixes:
    place = labels(table)
    if np.isnan(place.xy).all():
        raise RadiotreadError("predictions need x_m and y_m, or lat and lon")
    fixes = replace(_placed(place.xy, place.floor if "floor" in table else None), frame=place.frame)
    if radius := table.headed("radiusm", "radius"):
        fixes = replace(fixes, radius_m=table.numbers(radius))
    return replace(
        fixes, room=table.texts("room"), keys={"scan_id": table.texts("scan_id")} if "scan_id" in table else {}
    )


def _placed(xy: Floats, floor: Floats | None) -> Fixes:
    """A floor that was not predicted has no probability."""
    found = np.isfinite(xy).all(1) & (floor is None or np.isfinite(floor))
    fixes = Fixes.none(len(xy), _UNANSWERED)
    fixes.xy[found], fixes.reason[found] = xy[found], ""
    if floor is not None:
        fixes.floor[found], fixes.floor_probability[found] = np.round(floor[found]), 1
    return fixes


def _for_each(scans: Scans, fixes: Fixes) -> tuple[Fixes, int]:
    """A row for each scan, and how many predictions are for none of them."""
    if "scan_id" not in fixes.keys or np.array_equal(fixes.keys["scan_id"], scans.scan_id):
        if len(fixes) != len(scans):
            raise RadiotreadError(
                f"there are {len(fixes):,} predictions for {len(scans):,} scans: give one for each, or a scan_id column"
            )
        return replace(fixes, keys={"scan_id": scans.scan_id}), 0
    names = fixes.keys["scan_id"].tolist()
    for kind, listed in ("predictions", names), ("scans", scans.scan_id.tolist()):
        if repeated := [name for name, count in Counter(listed).items() if count > 1]:
            raise RadiotreadError(f"two {kind} have the scan_id {repeated[0]!r}")
    row_of = {name: row for row, name in enumerate(names)}
    rows = np.array([row_of.get(name, -1) for name in scans.scan_id.tolist()])
    if not (matched := int((rows >= 0).sum())):
        raise RadiotreadError(f"no prediction has the scan_id of a scan, such as {scans.scan_id[0]!r}")
    return replace(fixes.picked_or_none(rows, _UNANSWERED), keys={"scan_id": scans.scan_id}), len(names) - matched
