"""Storing, exporting, restoring and deleting scans."""

import json
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends
from fastapi.responses import StreamingResponse

from radiotread.core.errors import RadiotreadError
from radiotread.server import intake, packing, shapes
from radiotread.server.routes.access import VENUE_PATH, Admin, Member, Visit
from radiotread.store import devices, erasing, records, tokens, venues
from radiotread.store.database import now_ms
from radiotread.store.schema import records as table
from radiotread.store.selection import Selection

router = APIRouter(prefix=VENUE_PATH, tags=["data"])


async def _selection(
    device: shapes.Name | None = None,
    walk_id: shapes.Name | None = None,
    room: shapes.Room | None = None,
    upload: shapes.Serial | None = None,
    contributor: shapes.Name | None = None,
    state: Literal["waiting", "learnt", "rejected"] | None = None,
    from_ms: shapes.TimeMs | None = None,
    to_ms: shapes.TimeMs | None = None,
) -> Selection:
    return Selection(device, walk_id, from_ms, to_ms, room, upload, contributor, state)


Selected = Annotated[Selection, Depends(_selection)]


@router.post("/scans")
def store_scans(visit: Member, batch: shapes.Batch) -> shapes.Stored:
    """Store scans, labelled or not. One that is sent again is stored once."""
    scans = intake.scans_of(batch["scans"], device=batch.get("device"), walk_id=batch.get("walk_id"))
    # One time for several scans would pass them off as a single moment of a walk.
    offered = packing.scan_records(scans, visit.grant.id, {"time_ms": now_ms()} if len(scans) == 1 else {})
    devices.claim(visit.service.engine, visit.venue, {record.device for record in offered}, visit.grant.id)
    return visit.service.store(visit.venue, offered, scans.skipped)


@router.get("/scans", response_class=StreamingResponse)
def export(
    visit: Admin, selection: Selected, of: Literal["scans", "motion", "waypoints"] = "scans"
) -> StreamingResponse:
    """Stored data as JSON lines. Those of scans can be read by `radiotread fit`, or uploaded again."""
    engine = visit.service.engine
    venues.current_version(engine, visit.venue)
    kind = {
        "scans": table.c.is_scan,
        "motion": ~table.c.is_scan & table.c.x.is_(None),
        "waypoints": ~table.c.is_scan & table.c.x.is_not(None),
    }
    pages = records.pages(engine, records.ids(engine, visit.venue, kind[of], *selection.of_records(visit.venue)))
    lines = ("".join(json.dumps(packing.entry_of(row), separators=(",", ":")) + "\n" for row in page) for page in pages)
    return StreamingResponse(lines, media_type="application/jsonl")


@router.delete("/scans")
def delete(visit: Admin, selection: Selected, preview: bool = False) -> shapes.Erased:
    """Delete scans and motion, and the versions that hold them. A `preview` only says what would go."""
    if selection == Selection():
        raise RadiotreadError("say what to delete: device, walk_id, room, upload, contributor, state, from_ms or to_ms")
    return reply_to_deletion(visit, erasing.erase(visit.service.engine, visit.venue, selection, preview))


@router.get("/data")
def overview(visit: Admin, selection: Selected) -> dict[str, Any]:
    """How many of each device's scans are waiting, learnt or rejected, and why."""
    engine = visit.service.engine
    venues.current_version(engine, visit.venue)
    names = tokens.names(engine, visit.venue)
    return {
        "data": [row | {"who": names[row["contributor"]]} for row in records.overview(engine, visit.venue, selection)]
    }


@router.post("/data/restore")
def restore(visit: Admin, selection: Selected) -> dict[str, int]:
    """Let rejected data wait for the next fit or update: all of it, unless some is selected."""
    return {
        "restored": records.restore(visit.service.engine, visit.venue, selection, visit.service.settings.update_after)
    }


def reply_to_deletion(visit: Visit, erased: erasing.Erased) -> shapes.Erased:
    visit.service.forget_erased()
    return {"deleted": erased.deleted, "devices": erased.devices, "versions": erased.versions, "job": erased.job}
