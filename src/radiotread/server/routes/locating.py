"""Locating scans, of which nothing is stored."""

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse

from radiotread.core.fixes import Fix
from radiotread.locating import locate
from radiotread.radio_map import RadioMap
from radiotread.server import intake, shapes
from radiotread.server.positions import position
from radiotread.server.routes.access import VENUE_PATH, visit_to

router = APIRouter(prefix=VENUE_PATH, tags=["locating"])


@router.post("/locate", response_model=shapes.Located)
async def locate_scans(request: Request, venue: shapes.VenueName, batch: shapes.Batch) -> JSONResponse:
    """A fix for each scan, on its own. Nothing is stored."""
    maps, scans = visit_to(request, venue).service.maps, batch["scans"]
    version, radio_map = maps.loaded.get(venue) or await run_in_threadpool(maps.require, venue)
    # One plain scan takes less time than handing it to a thread would.
    if len(scans) == 1 and (fix := _directly(radio_map, scans[0]["readings"])):
        fixes = [fix]
    else:
        fixes = await run_in_threadpool(_in_a_batch, radio_map, scans)
    names = (row if scan.get("scan_id") is None else scan["scan_id"] for row, scan in enumerate(scans))
    positions = [position(fix, scan_id=str(name)) for name, fix in zip(names, fixes, strict=True)]
    return JSONResponse({"fixes": positions, "version": version})


def _directly(radio_map: RadioMap, readings: list[shapes.Reading]) -> Fix | None:
    """None for a scan that needs cleaning: one with two radios, or an emitter named twice."""
    scan = {reading["emitter"]: reading["rss_dbm"] for reading in readings}
    if len(scan) < len(readings) or len({reading.get("radio") for reading in readings}) > 1:
        return None
    return locate(radio_map, scan, [reading.get("age_ms", 0) for reading in readings])


def _in_a_batch(radio_map: RadioMap, scans: list[shapes.Scan]) -> list[Fix]:
    fixes = locate(radio_map, intake.scans_of([{"readings": scan["readings"]} for scan in scans]))
    return [fixes[row] for row in range(len(fixes))]
