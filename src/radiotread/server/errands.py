"""Work that a request waits for, and that is too heavy for the serving process."""

import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import Engine

from radiotread.core.arrays import lengths
from radiotread.core.errors import RadiotreadError
from radiotread.core.frames import reframed
from radiotread.core.walk import Walk
from radiotread.formats import Options, read_data
from radiotread.locating import locate
from radiotread.mapping.updating import Report
from radiotread.server import packing, shapes
from radiotread.store import plans, records, versions

_COMPARED_SCANS = 2000


def store_upload(
    engine: Engine, venue: str, name: str, file: bytes, device: str | None, options: Options, update_after: int
) -> shapes.Stored:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_bytes(file)
        try:
            data = read_data(path, **options)
        except RadiotreadError as error:
            raise RadiotreadError(str(error).replace(str(path), name)) from None
    offered, left_out = [], Counter[str]()
    for part in data:
        scans = part.scans if isinstance(part, Walk) else part
        scans = replace(scans, device=np.full(len(scans), device, object)) if device else scans
        offered += (own := packing.scan_records(scans, {}))
        left_out.update(scans.skipped)
        if isinstance(part, Walk) and own:
            label = max((record.label for record in own if record.label != "room"), default="")
            offered += packing.motion_records(part.motion, scans.device[0], part.walk_id, label)
    return packing.receipt(offered, records.add(engine, venue, offered, update_after), dict(left_out))


def import_map(engine: Engine, venue: str, name: str, file: bytes) -> None:
    from radiotread.server.learning import summary

    radio_map = versions.unpacked(file, name)
    versions.bring_in(engine, venue, file, radio_map, summary(radio_map, Report()))


def report_page(engine: Engine, venue: str, version: int) -> bytes:
    from radiotread.reports.documents import map_report
    from radiotread.reports.page import write_page

    radio_map = versions.load(engine, venue, version)
    radio_map = replace(radio_map, venue=plans.laid_over(engine, venue, radio_map.venue))
    with tempfile.TemporaryDirectory() as folder:
        write_page(path := Path(folder, "report.html"), venue, f"Version {version}", map_report(radio_map))
        return path.read_bytes()


def comparison(engine: Engine, venue: str, version: int, other: int) -> dict[str, Any]:
    """How `version` differs from `other`, on samples of both. It cannot tell which of the two is right."""
    maps = versions.load(engine, venue, version), versions.load(engine, venue, other)
    new, old = ({name for layer in radio_map.layers for name in layer.index} for radio_map in maps)
    shift_m, elsewhere = [], []
    for scans in (radio_map.samples.scans for radio_map in maps):
        now, before = (locate(radio_map, scans[:: 2 * len(scans) // _COMPARED_SCANS + 1]) for radio_map in maps)
        shift_m += lengths(now.xy - reframed(before.xy, before.frame, now.frame)).tolist()
        elsewhere += ((now.floor != before.floor) | (now.room != before.room) | (now.found != before.found)).tolist()
    p50_m, p95_m = np.nanpercentile(shift_m, [50, 95]).round(2).tolist() if np.isfinite(shift_m).any() else (None, None)
    return {
        "scans": len(shift_m),
        "shift_p50_m": p50_m,
        "shift_p95_m": p95_m,
        "other_room_or_floor": round(float(np.mean(elsewhere)), 4),
        "emitters_added": sorted(new - old),
        "emitters_removed": sorted(old - new),
    }
