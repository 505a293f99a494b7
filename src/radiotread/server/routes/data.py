"""Storing, exporting and deleting scans."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse

from radiotread.core.errors import RadiotreadError
from radiotread.formats.context import Options, RssUnit
from radiotread.server import errands, intake, packing, shapes
from radiotread.server.routes.access import TAKES_A_FILE, VENUE_PATH, Admin, File, Member
from radiotread.store import records, venues
from radiotread.store.database import now_ms
from radiotread.store.erasing import Selection, erase
from radiotread.store.schema import records as table

router = APIRouter(prefix=VENUE_PATH, tags=["data"])


async def _selection(
    device: shapes.Name | None = None,
    walk_id: shapes.Name | None = None,
    from_ms: shapes.TimeMs | None = None,
    to_ms: shapes.TimeMs | None = None,
) -> Selection:
    return Selection(device, walk_id, from_ms, to_ms)


Selected = Annotated[Selection, Depends(_selection)]


@router.post("/scans")
def store_scans(visit: Member, batch: shapes.Batch) -> shapes.Stored:
    """Store scans, labelled or not. One that is sent again is stored once."""
    scans = intake.scans_of(batch["scans"], device=batch.get("device"), walk_id=batch.get("walk_id"))
    # One time for several scans would pass them off as a single moment of a walk.
    stamp = {"time_ms": now_ms()} if len(scans) == 1 else {}
    return visit.service.store(visit.venue, packing.scan_records(scans, stamp), scans.skipped)


@router.post("/uploads", openapi_extra=TAKES_A_FILE)
async def upload(
    visit: Member,
    file: File,
    name: Annotated[str, Query(pattern=r"^[^./\\\x00-\x1f][^/\\:\x00-\x1f]*$", max_length=60)],
    device: shapes.Name | None = None,
    rss_unit: RssUnit | None = None,
    time_format: shapes.Name | None = None,
    not_heard: shapes.Number | None = None,
    floor_height_m: shapes.Number | None = None,
) -> shapes.Stored:
    """Store a recording or table in any format that `radiotread.read` knows. The body is the file."""
    options = Options(rss_unit=rss_unit, time_format=time_format, not_heard=not_heard, floor_height_m=floor_height_m)
    service = visit.service
    return await service.errands.run(
        errands.store_upload, visit.venue, name, file, device, options, service.settings.update_after
    )


@router.get("/scans", response_class=StreamingResponse)
def export(visit: Admin, selection: Selected, of: Literal["scans", "motion"] = "scans") -> StreamingResponse:
    """Stored data as JSON lines. Those of scans can be read by `radiotread fit`, or uploaded again."""
    venues.current_version(visit.service.engine, visit.venue)
    conditions = table.c.is_scan == (of == "scans"), *selection.of_records()
    pages = records.contents(visit.service.engine, visit.venue, *conditions)
    return StreamingResponse(("\n".join(page) + "\n" for page in pages), media_type="application/jsonl")


@router.delete("/scans")
def delete(visit: Admin, selection: Selected) -> dict[str, int | None]:
    """Delete scans and motion. If the map has learnt from them, a job rebuilds it and drops every earlier version."""
    if selection == Selection():
        raise RadiotreadError("say what to delete: device, walk_id, from_ms or to_ms")
    service = visit.service
    current = service.maps.fresh(visit.venue)
    on_the_map = bool(current and selection.of_scans(current.radio_map.samples.scans).any())
    erased = erase(service.engine, visit.venue, selection, on_the_map)
    if selection.device:
        service.live.forget(visit.venue, selection.device)
    return {"deleted": erased.scans, "job": erased.job}
