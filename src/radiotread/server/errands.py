"""Work that a request waits for, and that is too heavy for the serving process."""

import re
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from sqlalchemy import Engine, func, select

from radiotread.core.arrays import Bools, lengths
from radiotread.core.errors import RadiotreadError
from radiotread.core.frames import reframed
from radiotread.core.limits import lowered
from radiotread.core.scans import Scans
from radiotread.core.walk import Walk
from radiotread.formats import Options, read_data
from radiotread.locating import locate
from radiotread.radio_map import storage
from radiotread.server import limits, packing, shapes
from radiotread.store import devices, jobs, plans, pseudonyms, publishing, uploads, venues, versions
from radiotread.store.schema import imports
from radiotread.store.tokens import ADMIN, Grant

_COMPARED_SCANS = 2000
_LONGEST_NAME = 60  # characters, of up to 4 bytes


def store_upload(
    engine: Engine,
    venue: str,
    grant: Grant,
    name: str,
    file: bytes,
    device: str | None,
    columns: dict[str, str],
    options: Options,
    update_after: int,
) -> shapes.Uploaded:
    offered, left_out = [], Counter[str]()
    for part in _read(name, file, columns, options):
        scans = part.scans if isinstance(part, Walk) else part
        scans = replace(scans, device=np.full(len(scans), device, object)) if device else scans
        left_out.update(scans.skipped)
        if isinstance(part, Walk):
            offered += packing.walk_records(replace(part, scans=scans), grant.id)
        else:
            offered += packing.scan_records(scans, grant.id, from_file=True)
    if grant != ADMIN and not device:  # a recording may name the phone's model, which others have too
        owners = devices.owners(engine, venue, {record.device for record in offered})
        called = {name: f"{name} ({grant.name or grant.id})" for name, owner in owners.items() if owner != grant.id}
        offered = [record._replace(device=called.get(record.device, record.device)) for record in offered]
    devices.claim(engine, venue, {record.device for record in offered}, grant.id)
    number, added = uploads.add(engine, venue, name, grant.id, offered, packing.emitters_in, update_after)
    return {**packing.receipt(offered, added, dict(left_out)), "upload": number}


def _read(name: str, file: bytes, columns: dict[str, str], options: Options) -> list[Scans | Walk]:
    """The readers go by a file's endings, and call a walk after the rest, so the copy keeps what any disk allows."""
    plain = re.sub(r'[<>:"|?*]', "_", name).strip(". ") or "upload"
    plain = plain if len(plain) <= _LONGEST_NAME else plain[: _LONGEST_NAME - 16] + plain[-16:]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, plain)).write_bytes(file)
        try:
            with lowered(unpacked_bytes=limits.UNPACKED_BYTES, cells=limits.CELLS):
                return read_data(path, columns=columns, **options)
        except RadiotreadError as error:
            raise RadiotreadError(str(error).replace(str(path), name)) from None


def import_map(engine: Engine, venue: str, name: str, file: bytes, again: bool = False) -> None:
    """A file that was the last brought in may have been updated since, so it is used `again` only on request."""
    if not publishing.is_imported(engine, venue, file, ever=not again):
        from radiotread.server.summaries import summary

        publishing.bring_in(engine, venue, file, versions.unpacked(file, name), summary, once=not again)


def rescue_imported_surveys(engine: Engine) -> None:
    """Release 0.1.0 could be left with an imported map's survey and no sound version. That becomes an upload."""
    with engine.connect() as connection:
        left = connection.execute(select(imports).where(func.length(imports.c.content) > 0)).all()
    for row in left:
        scans = storage.load(tuple, "the imported survey", row.content)[0]
        uploads.add(
            engine,
            row.venue,
            "the imported map's survey",
            ADMIN.id,
            packing.scan_records(scans, ADMIN.id, from_file=True),
            packing.emitters_in,
            0,
        )
        with venues.locked(engine, row.venue) as (connection, _):
            connection.execute(imports.update().filter_by(venue=row.venue).values(content=b""))
            jobs.enqueue(connection, row.venue, "fit")


def map_file(engine: Engine, venue: str, version: int) -> bytes:
    return versions.packed(versions.load(engine, venue, version))


def report_page(engine: Engine, venue: str, version: int, emitters: list[str]) -> bytes:
    from radiotread.mapping.updating import Report
    from radiotread.reports.documents import map_report, update_report
    from radiotread.reports.page import write_page

    radio_map = versions.load(engine, venue, version)
    radio_map = replace(radio_map, venue=plans.laid_over(engine, venue, radio_map.venue))
    with engine.connect() as connection:
        row = versions.row_of(connection, venue, version, "kind", "report")
    if row.kind == "update" and row.report and not emitters:
        report = TypeAdapter(Report).validate_python(pseudonyms.spell_out(engine, venue, row.report))
        sections = update_report(report, radio_map, {})
    else:
        sections = map_report(radio_map, emitters)
    with tempfile.TemporaryDirectory() as folder:
        write_page(path := Path(folder, "report.html"), venue, f"Version {version}", sections)
        return path.read_bytes()


def comparison(engine: Engine, venue: str, version: int, other: int) -> dict[str, Any]:
    """How `version` differs from `other`, on samples of both. It cannot tell which of the two is right."""
    maps = versions.load(engine, venue, version), versions.load(engine, venue, other)
    new, old = ({name for layer in radio_map.layers for name in layer.index} for radio_map in maps)
    both = [radio_map.samples.scans for radio_map in maps]
    both = [replace(scans[:: 2 * len(scans) // _COMPARED_SCANS + 1], frame=None) for scans in both]
    now, before = (locate(radio_map, Scans.join(both)) for radio_map in maps)
    shift_m, found = lengths(now.xy - reframed(before.xy, before.frame, now.frame)), now.found & before.found
    p50_m, p95_m = np.nanpercentile(shift_m, [50, 95]).round(2).tolist() if np.isfinite(shift_m).any() else (None, None)
    other_floor, other_room = found & (now.floor != before.floor), found & (now.room != before.room)

    def share(chosen: Bools) -> float:
        return round(float(chosen.mean()), 4)

    return {
        "scans": len(shift_m),
        "shift_p50_m": p50_m,
        "shift_p95_m": p95_m,
        "other_room_or_floor": share(other_floor | other_room | (now.found != before.found)),
        "other_floor": share(other_floor) if len({*now.floor[found], *before.floor[found]}) > 1 else None,
        "other_room": share(other_room) if any(now.room) or any(before.room) else None,
        "fixes_lost": share(before.found & ~now.found),
        "fixes_gained": share(now.found & ~before.found),
        "emitters_added": sorted(new - old),
        "emitters_removed": sorted(old - new),
    }
